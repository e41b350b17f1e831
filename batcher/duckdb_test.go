//go:build cgo

package batcher

import (
	"database/sql"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/apache/arrow/go/v17/arrow"

	"bronzed/internal/sandbox/duck"
	"bronzed/schemas"
	"bronzed/test/harness/must"
)

// landForDuckDB returns a bronze file of several row groups, and a database.
func (r *rig) landForDuckDB(message func(row int) string) (*File, *sql.DB) {
	batch := r.open()
	messages := make([]string, 3000)
	for i := range messages {
		messages[i] = message(i)
	}
	r.check(r.add(batch, nil, messages...))
	r.check(batch.Seal(SealAge))
	if groups := len(footerOf(batch.Files[0]).RowGroups); groups < 3 {
		r.Fatalf("there are only %d row groups", groups)
	}

	db := must.Get(duck.Open(r.TempDir()))
	r.Cleanup(func() { _ = db.Close() })
	return batch.Files[0], db
}

// save returns the path of a new file, as SQL.
func (r *rig) save(content []byte) string {
	path := filepath.Join(r.TempDir(), "file.parquet")
	r.check(os.WriteFile(path, content, 0o600))
	return duck.PathLiteral(path)
}

func (r *rig) queryText(db *sql.DB, query string) (text string) {
	r.Helper()
	r.check(db.QueryRowContext(r.Context(), query).Scan(&text))
	return text
}

func TestDuckDBFindsTheStatisticsAndFieldIDsRight(t *testing.T) {
	r := newRig(t, 1e6, 1.4e6)
	f, db := r.landForDuckDB(func(int) string { return r.everyType() })
	path := r.save(must.Get(io.ReadAll(f.Reader())))

	for name, sqlType := range map[string]string{
		"kind": "VARCHAR", "text": "VARCHAR", "count": "BIGINT", "score": "DOUBLE", "money": "DECIMAL(38,9)",
		"flag": "BOOLEAN", "day": "DATE", "at": "TIMESTAMPTZ", "_ingested_at": "TIMESTAMPTZ", "_revision": "BIGINT",
	} {
		claimed := r.queryText(db, fmt.Sprintf(`
			SELECT list((stats_min_value::%[1]s, stats_max_value::%[1]s, stats_null_count) ORDER BY row_group_id)::TEXT
			FROM parquet_metadata(%s) WHERE path_in_schema = '%s'`, sqlType, path, name))
		found := r.queryText(db, fmt.Sprintf(`
			WITH groups AS (
				SELECT sum(row_group_num_rows) OVER (ORDER BY row_group_id) AS group_end
				FROM parquet_metadata(%[1]s) WHERE column_id = 0
			), bounds AS (
				SELECT group_end, (min("%[2]s"), max("%[2]s"), count(*) - count("%[2]s")) AS found
				FROM read_parquet(%[1]s, file_row_number = true) ASOF JOIN groups ON file_row_number < group_end
				GROUP BY group_end
			)
			SELECT list(found ORDER BY group_end)::TEXT FROM bounds`, path, name))
		must.Equal(t, name, claimed, found)
	}

	var want []string
	for _, column := range r.contract.Lanes()[0].Schema.Fields() {
		want = append(want, fmt.Sprint(column.Name, "=", schemas.FieldID(column)))
		if column.Type.ID() == arrow.LIST {
			want = append(want, fmt.Sprint("element=", schemas.ElementID(column)))
		}
	}
	got := r.queryText(db, `SELECT string_agg(name || '=' || field_id, ' ') FROM parquet_schema(`+path+`)`)
	must.Equal(t, "the field ids", got, strings.Join(want, " "))
}

func TestDuckDBSkipsRowGroupsByTime(t *testing.T) {
	r := newRig(t, 1e6, 1.4e6)
	f, db := r.landForDuckDB(func(row int) string { return fmt.Sprintf(`{"text":"a","at":%d}`, 1_700_000_000+row) })

	// With all row groups but the last destroyed, only a query that skips them can succeed.
	content := must.Get(io.ReadAll(f.Reader()))
	groups := footerOf(f).RowGroups
	clear(content[len(magic):groups[len(groups)-1].GetFileOffset()])
	query := `SELECT count(text) FROM ` + r.save(content) + ` WHERE "at" >= to_timestamp(%d)`

	must.Equal(t, "the last rows", r.queryText(db, fmt.Sprintf(query, 1_700_002_998)), "2")
	if _, err := db.ExecContext(t.Context(), fmt.Sprintf(query, 1_700_000_001)); err == nil {
		t.Error("the destroyed row groups could be read")
	}
}
