package main

import (
	"context"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"bronzed/internal/lake/files/readback"
	"bronzed/internal/repair/erase"
	"bronzed/internal/repair/rewrite"
	"bronzed/test/harness"
	"bronzed/test/harness/faulty"
	"bronzed/test/harness/must"
)

const baskets = `{name: baskets, format: json, pii: {subject: [user]}, fields: [
	{name: user, type: string, required: true}, {name: email, type: string, pii: email}, {name: note, type: string},
	{name: total, type: decimal}, {name: weight, type: float}, {name: gift, type: boolean}, {name: day, type: date},
	{name: tags, type: list}, {name: extra, type: json}%s]}`

// newBaskets has a batch for each of some people: so many rows of every type, and a bad one.
func newBaskets(t *testing.T, batches, rows int) lake {
	t.Helper()
	l := newLake(t, "baskets")
	l.contract(fmt.Sprintf(baskets, ""))
	l.importBaskets(0, batches, rows)
	return l
}

func (l lake) importBaskets(first, batches, rows int) {
	var files []string
	for batch := first; batch < first+batches; batch++ {
		var lines strings.Builder
		for row := range rows {
			fmt.Fprintf(&lines, `{"user":"u%d","email":"u%[1]d@mail.example",%s}`+"\n", batch, []string{
				fmt.Sprintf(`"note":"n%x","total":%d.25,"weight":-0.5,"tags":["a",""]`, row*batch*7919, row),
				`"note":"","gift":true,"day":"2026-03-04","tags":[],"extra":{"a":[1]}`,
				`"gift":false`,
			}[(batch+row)%3])
		}
		fmt.Fprintf(&lines, `{"note":"nobody's %d"}`+"\n", batch)
		files = append(files, l.write(fmt.Sprintf("%04d.jsonl", batch), lines.String()))
	}
	l.try("import "+strings.Join(files, " "), "").expect(l.t, 0)
}

// storedRows returns every row of every Parquet file on disk with all its columns, whatever the ledger says.
func (l lake) storedRows() (all []string) {
	read := l.harness.Lake()
	stored := read.Stored()
	must.Equal(l.t, "files on disk", len(must.Get(filepath.Glob("data/*/*/baskets/*/*/*.parquet")))+
		len(must.Get(filepath.Glob("data/*/*/baskets/*/*.parquet"))), len(stored))
	for _, file := range stored {
		must.Succeed(l.t, read.EachRow(l.t.Context(), file, func(row readback.Row) error {
			all = append(all, string(must.Get(json.Marshal(row.Map()))))
			return nil
		}))
	}
	slices.Sort(all)
	return all
}

func TestCompactionChangesNoValueOfAnyContractVersion(t *testing.T) {
	l := newBaskets(t, 3, 4)
	l.contract(fmt.Sprintf(baskets, ", {name: coupon, type: string}"))
	l.importBaskets(3, 2, 4)
	l.contract(fmt.Sprintf(baskets, ""))
	l.importBaskets(5, 1, 4)
	before := l.storedRows()
	shown := l.do("quarantine show").stdout

	l.do("compact --dry-run", "Would merge 18 small files")
	l.do("compact", "Merged 18 small files", "into 4 files", "too few others to merge with: 4 files")
	l.wantRows(l.storedRows(), before...)
	must.Equal(t, "quarantine", l.do("quarantine show").stdout, shown)
	l.do("audit", "6 batches, 4 files")
	l.do("compact", "Nothing is worth merging")
}

func TestALedgerKeepsItsFormatUntilSomethingIsMerged(t *testing.T) {
	l := newBaskets(t, 1, 1)
	l.do("compact --iceberg.catalog store", "Nothing is worth merging")
	must.Equal(t, "the format", l.harness.LastEntry().Format, 2)
}

const smallSizes = " --batch.min_size 30KB --batch.max_size 75KB"

func TestCompactionFillsFilesAndEveryRepairWorksOnThem(t *testing.T) {
	l := newBaskets(t, 16, 90)
	before := l.rows()
	l.do("compact" + smallSizes)
	var bytes, inFullFiles int64
	for _, file := range l.harness.Lake().Stored() {
		bytes += file.Bytes
		if file.Bytes >= 30_000 {
			inFullFiles += file.Bytes
		}
		if file.Bytes > 75_000 {
			t.Errorf("%s has %d bytes", file.Key, file.Bytes)
		}
	}
	if inFullFiles*10 < bytes*9 {
		t.Errorf("%d of %d bytes are in files of full size", inFullFiles, bytes)
	}

	l.do("replay --reroute --batch 3-8", "Re-routed 6 batches")
	l.wantRows(l.rows(), before...)
	l.do("compact" + smallSizes)

	must.Equal(t, "exported rows", strings.Count(l.do("export --email u11@mail.example").stdout, "\n"), 90)
	l.do("erase --yes --events --email u11@mail.example --email u13@mail.example")
	stored := strings.Join(l.storedRows(), "\n")
	if strings.Contains(stored, "u11@") || strings.Contains(stored, `"u13"`) || !strings.Contains(stored, "u12@") {
		t.Error("the erasure has left its people, or taken another")
	}

	l.contract(strings.Replace(fmt.Sprintf(baskets, ""), ", required: true", "", 1))
	l.do("redrive", "rows of 16 batches")
	must.Equal(t, "rows", l.harness.Lake().RowCounts()["main"], 14*90+16)
	l.do("compact" + smallSizes)
	l.do("expire --yes --before 2100-01-01", "Expired 16 batches")
	l.wantRows(l.storedRows())
}

func TestAMergedFileHasAnIndexThatSparesReadingIt(t *testing.T) {
	l := newBaskets(t, 8, 100)
	l.do("compact")
	must.Equal(t, "indexes", len(must.Get(filepath.Glob("data/vault/index/baskets/*/*"))), 3)

	var parquetReads atomic.Int64
	l.harness.Contract = harness.ParseContract(fmt.Sprintf(baskets, ""))
	source := l.harness.Repair(l.harness.Setup("export", func(_ context.Context, call faulty.Call) error {
		if strings.HasSuffix(call.Key, ".parquet") {
			parquetReads.Add(1)
		}
		return call.Do()
	})).Source
	export := func(id string) (rows int) {
		count := func(erase.ExportedRow) error { rows++; return nil }
		must.Get(erase.Export(t.Context(), []rewrite.Source{source}, erase.People{IDs: []string{id}}, false, count))
		return rows
	}

	must.Equal(t, "a stranger's rows", export("nobody"), 0)
	must.Equal(t, "reads of files", parquetReads.Load(), 0)
	must.Equal(t, "a customer's rows", export("u7"), 100)
}

func TestADamagedFileIsLeftAndTheOthersAreMerged(t *testing.T) {
	l := newBaskets(t, 4, 3)
	damaged := must.Get(filepath.Glob("data/store/bronze/baskets/*/*/*.parquet"))[1]
	content := must.Get(os.ReadFile(damaged))
	content[10] ^= 1
	l.write(damaged, string(content))

	l.try("compact", "").expect(t, 1, "Merged 11 small files", filepath.Base(damaged)+" is damaged")
	must.Equal(t, "its content", string(must.Get(os.ReadFile(damaged))), string(content))
}

func TestTheAuditFindsAMergedFileThatIsDamagedOrMissing(t *testing.T) {
	l := newBaskets(t, 4, 3)
	l.do("compact")
	merged := must.Get(filepath.Glob("data/store/bronze/baskets/*/*/*.parquet"))[0]
	content := must.Get(os.ReadFile(merged))
	content[10] ^= 1
	l.write(merged, string(content))
	l.try("audit --deep", "").expect(t, 1, filepath.Base(merged)+" is damaged")
	l.try("audit --deep --since 6", "").expect(t, 1, filepath.Base(merged)+" is damaged")

	must.Succeed(t, os.Remove(merged))
	l.try("audit", "").expect(t, 1, "missing_file", filepath.Base(merged))
}

func TestACommandWithoutTheIcebergSettingsLeavesTheTablesWhole(t *testing.T) {
	l := newBaskets(t, 2, 3)
	l.do("compact --iceberg.catalog store", "The replaced bronze files stay for 1h")
	l.try("expire --yes --before 2100-01-01", "").expect(t, 1, "has Iceberg tables, which this command could break")
	l.try("erase --yes --email u1@mail.example --iceberg.catalog http://127.0.0.1:1", "").
		expect(t, 1, `the settings say "rest bronze"`)
	l.do("audit --iceberg.catalog store", "2 replaced files are kept")

	// An erasure waits for no grace.
	l.do("erase --yes --email u1@mail.example --iceberg.catalog store")
	must.Equal(t, "stored rows", len(l.storedRows()), 2*3+3+2)
}
