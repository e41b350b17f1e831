package warehouse

import (
	"crypto/sha256"
	_ "embed"
	"fmt"
	"slices"
	"strings"
	"text/template"

	"bronzed/schemas"
)

// CurrentView is the view with a row for each live key of a source. docs/guides/cdc.md has its rules.
type CurrentView struct {
	Name     Name
	Contract *schemas.Contract
	// Reads are the source's bronze landings.
	Reads []Landing

	env Environment
}

// CurrentView returns that of a source that has a key.
func (e Environment) CurrentView(c *schemas.Contract) CurrentView {
	return CurrentView{Name: e.bronze(c, c.CurrentTable()), Contract: c, Reads: e.BronzeLandings(c), env: e}
}

func (v CurrentView) hasChanges() bool { return v.Contract.Envelope == schemas.Debezium }

// eventColumns returns the columns of bronze that say which event a row is from.
func (v CurrentView) eventColumns() []string {
	var names []string
	if v.hasChanges() {
		names = []string{schemas.OperationColumn, schemas.PositionColumn, schemas.SourceTimeColumn}
	}
	return append(names, schemas.StreamColumn, schemas.PartitionColumn, schemas.OffsetColumn, schemas.RowColumn,
		schemas.KafkaTimestampColumn, schemas.LaneColumn)
}

// ColumnNames returns the view's columns, in lower case. Each has the name and the type of one in bronze.
func (v CurrentView) ColumnNames() []string {
	var names []string
	for _, field := range v.Contract.Fields {
		names = append(names, field.Name)
	}
	return append(names, v.eventColumns()...)
}

// MayBeUnchanged reports whether the view may take a field's value from an earlier event than the row's.
func (v CurrentView) MayBeUnchanged(field schemas.Field) bool {
	canBeLarge := field.Type.IsText() || field.Type == schemas.JSON || field.Type == schemas.List
	return v.hasChanges() && canBeLarge && !slices.Contains(v.Contract.Key, field.Name)
}

// Layout returns the view's columns. Only numbers have a size, as the others' are Snowflake's choice.
func (v CurrentView) Layout() Layout {
	layout := Layout{Name: v.Name}
	shown := v.ColumnNames()
	for _, c := range v.Reads[0].Columns {
		if !slices.Contains(shown, strings.ToLower(c.Name)) {
			continue
		}
		kind, _, _ := strings.Cut(c.Type, "(")
		if kind != "NUMBER" {
			c.Type = kind
		}
		layout.Columns = append(layout.Columns, c)
	}
	return layout
}

// TableName is how a SELECT names a landing's table, unless dbt is to do that.
func TableName(l Landing) string { return l.Table.String() }

// SnowflakeSelect returns the view's query, in which nameOf gives each table its name.
func (v CurrentView) SnowflakeSelect(nameOf func(Landing) string) string {
	return v.render(snowflakeSpelling, nameOf)
}

// DuckDBSelect is SnowflakeSelect for DuckDB.
func (v CurrentView) DuckDBSelect(nameOf func(Landing) string) string {
	return v.render(duckDBSpelling, nameOf)
}

const currentCommentPrefix = "bronzed keeps one row for each live key, by definition "

// Comment tells this definition of the view from any other.
func (v CurrentView) Comment() string {
	sum := sha256.Sum256([]byte(v.SnowflakeSelect(TableName)))
	return fmt.Sprintf("%s%x", currentCommentPrefix, sum[:8])
}

// IsCurrentViewComment reports whether a view's comment says that bronzed has made it.
func IsCurrentViewComment(comment string) bool {
	return strings.HasPrefix(comment, currentCommentPrefix)
}

// CreateStep makes the view, unless it exists. It comes after BronzeSteps.
func (v CurrentView) CreateStep() Step {
	about := "The current rows of " + v.Contract.Name + ": one for each live key."
	return v.step(about, "CREATE VIEW IF NOT EXISTS "+v.Name.String())
}

// ReplaceStep gives the view today's definition, and keeps its grants. The tables must have today's columns.
func (v CurrentView) ReplaceStep() Step {
	about := "Replace " + v.Name.String() + ", as its definition has changed."
	return v.step(about, "CREATE OR REPLACE VIEW "+v.Name.String()+" COPY GRANTS")
}

func (v CurrentView) step(about, opening string) Step {
	create := fmt.Sprintf("%s\n  COMMENT = %s AS\n%s", opening, Literal(v.Comment()), v.SnowflakeSelect(TableName))
	grant := v.env.Grant("SELECT", "VIEW "+v.Name.String(), Analyst)
	return Step{About: about, Statements: []string{create, grant}}
}

// spelling is all that Snowflake and DuckDB write differently in the view.
type spelling struct {
	letterCase  func(string) string // of a column's name
	instantType string
	// These are formats, of a field's name and of an expression.
	isUnchanged, firstNotNull string
}

var (
	snowflakeSpelling = spelling{
		letterCase:   strings.ToUpper,
		instantType:  "timestamp_ltz",
		isUnchanged:  "array_contains(to_variant('%s'), _unchanged)",
		firstNotNull: "first_value(%s) ignore nulls",
	}
	duckDBSpelling = spelling{
		letterCase:   strings.ToLower,
		instantType:  "timestamptz",
		isUnchanged:  "list_contains(_unchanged, '%s')",
		firstNotNull: "first_value(%s ignore nulls)",
	}
)

// column quotes every field's name, as each dialect has its own reserved words.
func (s spelling) column(field string) string { return `"` + s.letterCase(field) + `"` }

//go:embed current.sql
var currentSQL string

var currentTemplate = template.Must(template.New("current.sql").Funcs(template.FuncMap{
	"join":  strings.Join,
	"lines": func(columns []string) string { return strings.Join(columns, ",\n        ") },
}).Parse(currentSQL))

// currentQuery is what current.sql is filled with. The columns that it adds start with _, as no field's name can.
type currentQuery struct {
	Tables      []string
	Fields      []currentField
	Key, HasKey string
	HasChanges  bool
	// These are lists of columns: what is read of bronze, what says which event a row is from, and the view's.
	Reads, OfEvent, Shows []string

	spelling spelling
}

type currentField struct {
	Name, Column   string
	MayBeUnchanged bool
}

// InstantType returns the type of the timestamps.
func (q currentQuery) InstantType() string { return q.spelling.instantType }

// IsUnchanged returns the condition that an event leaves a field out. It may be NULL.
func (q currentQuery) IsUnchanged(field string) string {
	return fmt.Sprintf(q.spelling.isUnchanged, field)
}

// FirstNotNull returns a window function for the first value that is not NULL.
func (q currentQuery) FirstNotNull(value string) string {
	return fmt.Sprintf(q.spelling.firstNotNull, value)
}

func (v CurrentView) render(s spelling, nameOf func(Landing) string) string {
	q := currentQuery{HasChanges: v.hasChanges(), OfEvent: v.eventColumns(), spelling: s}
	for _, l := range v.Reads {
		q.Tables = append(q.Tables, nameOf(l))
	}

	for _, field := range v.Contract.Fields {
		column := s.column(field.Name)
		q.Fields = append(q.Fields, currentField{field.Name, column, v.MayBeUnchanged(field)})
		q.Shows = append(q.Shows, column)
	}
	q.Shows = append(q.Shows, q.OfEvent...)
	q.Reads = slices.Concat(q.Shows, []string{schemas.RevisionColumn, schemas.TombstoneColumn})
	if q.HasChanges {
		q.Reads = append(q.Reads, schemas.UnchangedColumn)
	}

	var key []string
	for _, field := range v.Contract.Key {
		key = append(key, s.column(field))
	}
	q.Key = strings.Join(key, ", ")
	q.HasKey = strings.Join(key, " is not null and ") + " is not null"

	var sql strings.Builder
	if err := currentTemplate.Execute(&sql, q); err != nil {
		panic(err) // only a fault in the template could cause it
	}
	return strings.TrimSpace(sql.String())
}
