package duckwarehouse

import (
	"fmt"
	"slices"
	"strings"
	"unicode"

	"bronzed/internal/sandbox/duck"
	"bronzed/warehouse"
)

// name is a table's three-part name. DuckDB, like Snowflake, ignores its case.
type name = warehouse.Name

// local is the environment that the sandbox stands in for: the one with no prefix, and every layer.
var local = warehouse.Environment{DataVault: true}

// appearsIn reports whether SQL may read the table. A word in a comment counts
// too, which costs only time.
func appearsIn(sql string, n name) bool {
	words := strings.FieldsFunc(sql, func(r rune) bool { return r != '_' && !unicode.IsLetter(r) && !unicode.IsDigit(r) })
	return slices.ContainsFunc(words, func(word string) bool { return strings.EqualFold(word, n.Object) })
}

// view is a SELECT under a name.
type view struct {
	name name
	sql  string
}

// create returns the statements that make the view, and its database and schema if need be.
func (v view) create() string {
	return fmt.Sprintf(`
		ATTACH IF NOT EXISTS ':memory:' AS %[1]s;
		CREATE SCHEMA IF NOT EXISTS %[1]s.%[2]s;
		CREATE OR REPLACE VIEW %[1]s.%[2]s.%[3]s AS %[4]s`,
		duck.Identifier(v.name.Database), duck.Identifier(v.name.Schema), duck.Identifier(v.name.Object), v.sql)
}
