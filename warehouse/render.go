package warehouse

import (
	"encoding/csv"
	"fmt"
	"slices"
	"strings"

	"bronzed/schemas"
)

// Model is a silver, gold or governance table or view, as one SELECT.
type Model struct {
	Name Name
	// Kind says what keeps its rows in Snowflake: seed, task, dynamic table or view.
	Kind   string
	Select string
	// Reads lists the landing tables and models that Select names.
	Reads []Name
}

// Models returns every model, each after those that it reads. It fails as CheckCatalog does.
func (e Environment) Models(catalog schemas.Catalog, dialect Dialect) ([]Model, error) {
	if err := CheckCatalog(catalog); err != nil {
		return nil, err
	}
	var models []Model
	for _, m := range e.models() {
		var reads []Name
		r := renderer{env: e, catalog: catalog, dialect: dialect, onRead: func(n Name) {
			if !slices.Contains(reads, n) {
				reads = append(reads, n)
			}
		}}
		sql, err := r.render(m.sqlFile, m.body, nil)
		if err != nil {
			return nil, err
		}
		models = append(models, Model{e.nameOf(m), string(m.kind), sql, reads})
	}
	return models, nil
}

// ModelNames returns the names of Models, whatever the catalog.
func (e Environment) ModelNames() []Name {
	var names []Name
	for _, m := range e.models() {
		names = append(names, e.nameOf(m))
	}
	return names
}

func (e Environment) nameOf(m *model) Name {
	return e.name(m.database, m.schema, strings.ToUpper(m.name))
}

// renderer turns templates into the SQL of one environment and dialect.
type renderer struct {
	env     Environment
	catalog schemas.Catalog // has passed CheckCatalog
	dialect Dialect
	// standIns has what to read in place of an input: a model, or "group.source".
	standIns map[string]string
	onRead   func(Name) // may be nil
}

// render expands a template, which is all or part of a file's body.
func (r renderer) render(f sqlFile, template string, values map[string]string) (string, error) {
	sql, err := expander{r.dialect, sqlLibrary.macros, map[string]function{
		"ref":       {1, r.ref},
		"source":    {2, r.source},
		"seed_rows": {0, func([]string) (string, error) { return r.seedRows(f) }},
		// Only for tasks, which dbt never sees:
		"object":          {1, r.object},
		"columns_of":      {1, columnList},
		"select_of":       {3, r.selectOf},
		"whole_select_of": {1, func(args []string) (string, error) { return r.selectOf(append(args, "", "")) }},
	}}.expand(template, values)
	if err != nil {
		return "", fmt.Errorf("%s: %w", f.path, err)
	}
	return sql, nil
}

// reading returns a renderer that reads standIn in place of an input.
func (r renderer) reading(standIn, input string) renderer {
	r.standIns = map[string]string{input: standIn}
	return r
}

func (r renderer) read(input string, name Name) string {
	if standIn, found := r.standIns[input]; found {
		return standIn
	}
	if r.onRead != nil {
		r.onRead(name)
	}
	return name.String()
}

func (r renderer) ref(args []string) (string, error) {
	m, err := sqlLibrary.model(args[0])
	if err != nil {
		return "", err
	}
	return r.read(m.name, r.env.nameOf(m)), nil
}

func (r renderer) source(args []string) (string, error) {
	group, source := args[0], args[1]
	if _, isChecked := neededFields[source]; isChecked {
		for _, l := range r.env.Landings(r.catalog[source]) {
			if groupOf(l) == group {
				return r.read(group+"."+source, l.Table), nil
			}
		}
	}
	return "", fmt.Errorf("%s.%s is no source that CheckCatalog knows", group, source)
}

// groupOf returns the first argument of source() for a landing.
func groupOf(l Landing) string {
	if l.InVault {
		return "vault"
	}
	return "bronze"
}

func (r renderer) object(args []string) (string, error) {
	name, found := r.env.taskObjects()[args[0]]
	if !found {
		return "", fmt.Errorf("the tasks have no object %s", args[0])
	}
	return name.String(), nil
}

// selectOf renders a model, but for one input, which a task narrows to what has changed.
func (r renderer) selectOf(args []string) (string, error) {
	m, err := sqlLibrary.model(args[0])
	if err != nil {
		return "", err
	}
	return r.reading(args[2], args[1]).render(m.sqlFile, m.body, nil)
}

func columnList(args []string) (string, error) {
	m, err := sqlLibrary.model(args[0])
	if err != nil {
		return "", err
	}
	const columnsPerLine = 6
	var lines []string
	for names := range slices.Chunk(m.columnNames(), columnsPerLine) {
		lines = append(lines, strings.Join(names, ", "))
	}
	return strings.Join(lines, ",\n"), nil
}

func (r renderer) seedRows(f sqlFile) (string, error) {
	records, err := csv.NewReader(strings.NewReader(sqlLibrary.texts[f.seedPath()])).ReadAll()
	if err != nil {
		return "", err
	} else if len(records) < 2 {
		return "", fmt.Errorf("%s needs a header and a row", f.seedPath())
	}
	var rows []string
	for _, cells := range records[1:] {
		for i := range cells {
			cells[i] = r.dialect.literal(cells[i])
		}
		rows = append(rows, "    ("+strings.Join(cells, ", ")+")")
	}
	return "(values\n" + strings.Join(rows, ",\n") + "\n) as seed_rows (" + strings.Join(records[0], ", ") + ")", nil
}
