package standin

import (
	"cmp"
	"context"
	"database/sql"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"bronzed/internal/sandbox/duck"
)

// engine is the DuckDB that holds the tables.
type engine struct {
	db *sql.DB
	// inbox is the one file that DuckDB can open. It exists only during a load.
	inbox string
}

// macros are the functions of Snowflake that DuckDB lacks, or means differently.
const macros = `
CREATE MACRO snowflake_array(v) AS CASE WHEN json_type(v) <> 'ARRAY' THEN json_array(v) ELSE v END;
CREATE MACRO snowflake_fit_varchar(s, n) AS
	CASE WHEN length(s) > n THEN error('String ''' || left(s, 200) || ''' is too long and would be truncated') ELSE s END;
CREATE MACRO snowflake_fit_blob(b, n) AS
	CASE WHEN octet_length(b) > n THEN error('Binary value is too long and would be truncated') ELSE b END;
CREATE MACRO snowflake_parse_json(s) AS CAST(snowflake_checked_json(nullif(trim(CAST(s AS VARCHAR)), '')) AS JSON);
CREATE MACRO convert_timezone(zone, instant) AS timezone(zone, instant);
CREATE MACRO dateadd(unit, n, moment) AS moment + CAST(n || ' ' || unit AS INTERVAL);
CREATE MACRO snowflake_typeof(v) AS CASE json_type(v)
	WHEN 'BIGINT' THEN 'INTEGER' WHEN 'UBIGINT' THEN 'INTEGER' WHEN 'NULL' THEN 'NULL_VALUE'
	WHEN 'DOUBLE' THEN if(contains(lower(CAST(v AS VARCHAR)), 'e'), 'DOUBLE', 'DECIMAL') ELSE json_type(v) END;
`

func openEngine(scratch string) (*engine, error) {
	db, err := duck.Open(scratch)
	if err != nil {
		return nil, err
	}
	db.SetMaxOpenConns(1) // a transaction spans several calls
	e := &engine{db, filepath.Join(scratch, "inbox", "file.parquet")}
	if err := e.prepare(context.Background()); err != nil {
		return nil, errors.Join(err, db.Close())
	}
	return e, nil
}

func (e *engine) prepare(ctx context.Context) error {
	if err := os.Mkdir(filepath.Dir(e.inbox), 0o700); err != nil {
		return err
	}
	conn, err := e.db.Conn(ctx)
	if err != nil {
		return err
	}
	defer conn.Close()
	if err := registerJSONCheck(conn); err != nil {
		return err
	}
	// The cache would take the inbox for the file that was there before.
	_, err = conn.ExecContext(ctx, macros+`
		SET GLOBAL TimeZone = 'UTC';
		SET GLOBAL threads = 1;
		SET GLOBAL enable_external_file_cache = false;
		SET GLOBAL allowed_directories = [`+duck.Literal(filepath.Dir(e.inbox))+`];
		SET GLOBAL enable_external_access = false;
		SET GLOBAL lock_configuration = true`)
	return err
}

// exec returns the number of rows that a statement changed.
func (e *engine) exec(ctx context.Context, statement string) (int64, error) {
	done, err := e.db.ExecContext(ctx, statement)
	if err != nil {
		return 0, engineError(err)
	}
	return done.RowsAffected()
}

func (e *engine) rows(ctx context.Context, query string) ([][]any, error) {
	rows, err := e.db.QueryContext(ctx, query)
	if err != nil {
		return nil, engineError(err)
	}
	defer rows.Close()
	columns, err := rows.Columns()
	var all [][]any
	for err == nil && rows.Next() {
		row, targets := make([]any, len(columns)), make([]any, len(columns))
		for i := range row {
			targets[i] = &row[i]
		}
		err = rows.Scan(targets...)
		all = append(all, row)
	}
	return all, errors.Join(err, rows.Err())
}

// storedColumn is a column as DuckDB has it.
type storedColumn struct{ name, storedType string }

func (e *engine) describe(ctx context.Context, query string) ([]storedColumn, error) {
	rows, err := e.rows(ctx, "DESCRIBE "+query)
	columns := make([]storedColumn, len(rows))
	for i, row := range rows {
		columns[i] = storedColumn{fmt.Sprint(row[0]), fmt.Sprint(row[1])}
	}
	return columns, err
}

// query has DuckDB print the cells, which keeps every digit of a number.
func (e *engine) query(ctx context.Context, query string) (result, error) {
	columns, err := e.describe(ctx, query)
	if err != nil {
		return result{}, err
	}
	var r result
	var cells []string
	for i, column := range columns {
		driverType, format := presentation(column.storedType)
		r.columns = append(r.columns, resultColumn{column.name, driverType})
		cells = append(cells, fmt.Sprintf(format, i+1))
	}
	r.rows, err = e.rows(ctx, fmt.Sprintf("SELECT %s FROM (%s)", strings.Join(cells, ", "), query))
	return r, err
}

// presentation returns the driver's name for a type, and how to select a column of it by position.
func presentation(stored string) (driverType, format string) {
	const printed = "CAST(#%d AS VARCHAR)"
	switch {
	case stored == "DATE":
		return "date", "#%d"
	case stored == "TIMESTAMP":
		return "timestamp_ntz", "#%d"
	case stored == "TIMESTAMP WITH TIME ZONE":
		return "timestamp_ltz", "#%d"
	case stored == storedBytes:
		return "binary", "hex(#%d)"
	case stored == storedJSON:
		return "variant", printed
	case stored == "BOOLEAN":
		return "boolean", printed
	case stored == "DOUBLE":
		return "real", printed
	case stored == "INTEGER", strings.HasSuffix(stored, "INT"), strings.HasPrefix(stored, "DECIMAL"):
		return "fixed", printed
	}
	return "text", printed
}

// engineError keeps the first line, as the others quote the translated SQL.
func engineError(err error) error {
	line, _, _ := strings.Cut(err.Error(), "\n")
	class, message, _ := strings.Cut(line, " Error: ")
	switch class {
	case "Parser":
		return compilationError("001003", "42000", "%s", message)
	case "Binder", "Catalog":
		return compilationError("000904", "42000", "%s", message)
	}
	if _, reason, ok := strings.Cut(line, jsonErrorPrefix); ok {
		return &Error{"100069", "22P02", jsonErrorPrefix + reason}
	}
	return &Error{"100038", "22018", cmp.Or(message, line)}
}
