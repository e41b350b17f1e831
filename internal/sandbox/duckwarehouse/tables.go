package duckwarehouse

import (
	"context"
	"database/sql"
	"fmt"
	"slices"
	"strings"
	"unicode"

	"bronzed/internal/lake/ledger"
	"bronzed/internal/sandbox/duck"
	"bronzed/schemas"
	"bronzed/warehouse"
)

// table is where some of a source's lanes land.
type table struct {
	name name
	lane schemas.Lane // any of those lanes: they have the same columns
	// takes reports whether a file belongs in the table.
	takes func(ledger.File) bool
}

// TableName returns the default three-part name of the table that one of a contract's lanes lands in.
func TableName(c *schemas.Contract, lane schemas.Lane) string {
	return tableOf(warehouse.Environment{}, c, lane).name.String()
}

func tablesOf(env warehouse.Environment, c *schemas.Contract) []table {
	var tables []table
	for _, lane := range c.Lanes() {
		tables = append(tables, tableOf(env, c, lane))
	}
	return slices.CompactFunc(tables, func(a, b table) bool { return a.name == b.name })
}

func tableOf(env warehouse.Environment, c *schemas.Contract, lane schemas.Lane) table {
	for _, l := range env.Landings(c) {
		if l.TakesLane(lane.Name) {
			return table{name: l.Table, lane: lane, takes: func(f ledger.File) bool { return l.TakesLane(f.Lane) }}
		}
	}

	// Snowflake has no table for quarantine.
	n := env.BronzeLandings(c)[0].Table
	if lane.InVault {
		n = env.Secure("")
	}
	n.Object = c.Table + "_QUARANTINE"
	hasOneInEachStore := c.HasVault() && !c.MarksPII()
	if hasOneInEachStore && lane.InVault {
		n.Object = c.Table + "_VAULT_QUARANTINE" // so that a query of the other needs no access to the vault
	}
	takes := func(f ledger.File) bool { return f.IsQuarantine() && (f.InVault == lane.InVault || !hasOneInEachStore) }
	return table{name: n, lane: lane, takes: takes}
}

// ownFiles returns those of a source's files that belong to the table.
func (t table) ownFiles(files []ledger.File) []ledger.File {
	return slices.DeleteFunc(slices.Clone(files), func(f ledger.File) bool { return !t.takes(f) })
}

// viewOver returns the table as a view of Parquet files.
func (t table) viewOver(paths []string) view {
	if len(paths) == 0 {
		return view{name: t.name, sql: warehouse.DuckDBNulls(t.lane.Schema) + " WHERE false"}
	}
	literals := make([]string, len(paths))
	for i, path := range paths {
		literals[i] = duck.PathLiteral(path)
	}
	// Without the last option, a folder named like a=b would become a column.
	files := "SELECT * FROM read_parquet([" + strings.Join(literals, ", ") +
		"], union_by_name = true, hive_partitioning = false)"
	return view{name: t.name, sql: warehouse.DuckDBOverFiles(t.lane.Schema, files)}
}

// placeholder returns a view that SHOW ALL TABLES can list. Reading it fails, so that it is not taken for empty.
func (t table) placeholder() view {
	message := "to read " + t.name.String() + ", the query must spell out its name"
	return view{name: t.name, sql: warehouse.DuckDBNulls(t.lane.Schema) + " WHERE error(" + duck.Literal(message) + ")"}
}

// name is a table's three-part name. DuckDB, like Snowflake, ignores its case.
type name = warehouse.Name

// Local returns an environment as the sandbox has it: with its names, no prefix, and every layer.
func Local(env warehouse.Environment) warehouse.Environment {
	env.Prefix = ""
	env.DataVault = true
	return env
}

// appearsIn reports whether SQL may read the table. A word in a comment counts
// too, which costs only time.
func appearsIn(sql string, n name) bool {
	words := strings.FieldsFunc(sql, func(r rune) bool {
		return r != '_' && !unicode.IsLetter(r) && !unicode.IsDigit(r)
	})
	return slices.ContainsFunc(words, func(word string) bool { return strings.EqualFold(word, n.Object) })
}

// view is a SELECT under a name.
type view struct {
	name name
	sql  string
}

// create makes the view, and its database and schema if need be. The lines in an error are those of its SELECT.
func (v view) create(ctx context.Context, conn *sql.Conn) error {
	home := fmt.Sprintf("ATTACH IF NOT EXISTS ':memory:' AS %[1]s; CREATE SCHEMA IF NOT EXISTS %[1]s.%[2]s",
		duck.Identifier(v.name.Database), duck.Identifier(v.name.Schema))
	if _, err := conn.ExecContext(ctx, home); err != nil {
		return err
	}
	_, err := conn.ExecContext(ctx, "CREATE OR REPLACE VIEW "+quoted(v.name)+" AS "+v.sql)
	return err
}

func quoted(n name) string {
	return duck.Identifier(n.Database) + "." + duck.Identifier(n.Schema) + "." + duck.Identifier(n.Object)
}

func createAll(ctx context.Context, conn *sql.Conn, views []view) error {
	for _, v := range views {
		if err := v.create(ctx, conn); err != nil {
			return fmt.Errorf("define %s: %w", v.name, err)
		}
	}
	return nil
}
