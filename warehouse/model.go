package warehouse

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
)

// kind says what keeps a model's rows in Snowflake.
type kind string

const (
	seedKind    kind = "seed" // filled once from the CSV file beside it, then the user's
	taskKind    kind = "task"
	dynamicKind kind = "dynamic table"
	viewKind    kind = "view"
)

// model is a file sql/models/<database>/<schema>/<name>.sql.
type model struct {
	sqlFile
	database, schema string
	kind             kind
	columns          []modelColumn
	reads            []*model
	// inTaskGraph is true of the tasks' tables and all that they are made from. dbt never owns these.
	inTaskGraph bool
}

type modelColumn struct{ name, about string }

var (
	lastSelectPattern = regexp.MustCompile(`(?ms).*^select\n(.*?)\nfrom `)
	columnNamePattern = regexp.MustCompile(`(\w+),?$`)
)

// parseModel takes a model's columns from its last SELECT, which has one on each line.
func parseModel(f sqlFile) (*model, error) {
	folders, list := strings.Split(strings.ToUpper(f.path), "/"), lastSelectPattern.FindStringSubmatch(f.body)
	m := &model{sqlFile: f, kind: kind(f.setting("kind"))}
	switch {
	case len(folders) != 4:
		return nil, errors.New("a model lives in models/<database>/<schema>/")
	case !slices.Contains([]kind{seedKind, taskKind, dynamicKind, viewKind}, m.kind):
		return nil, errors.New("the kind must be seed, task, dynamic table or view")
	case (m.kind == dynamicKind) != (f.setting("lag") != ""):
		return nil, errors.New("a dynamic table has a lag, and nothing else does")
	case f.setting("grain") == "" || list == nil:
		return nil, errors.New("a model has a grain, and ends in a select with a column on each line")
	}
	m.database, m.schema = folders[1], folders[2]
	for line := range strings.SplitSeq(list[1], "\n") {
		expression, about, _ := strings.Cut(line, " -- ")
		name := columnNamePattern.FindStringSubmatch(expression)
		if name == nil {
			return nil, fmt.Errorf("%q does not end in a column's name", line)
		}
		m.columns = append(m.columns, modelColumn{name[1], about})
	}
	return m, nil
}

func (m *model) columnNames() []string {
	names := make([]string, len(m.columns))
	for i, c := range m.columns {
		names[i] = c.name
	}
	return names
}

func (m *model) grain() []string { return strings.Split(m.setting("grain"), ", ") }

// summary says what the model is, and what its grain is.
func (m *model) summary() string { return m.about + "\nOne row per " + m.setting("grain") + "." }

// aboutColumn lets a column that is only passed on go without a comment of its own.
func aboutColumn(name string, inputs []*model) string {
	for _, input := range inputs {
		for _, c := range input.columns {
			if c.name == name {
				return c.about
			}
		}
	}
	return lineageColumns[name]
}

var lineageColumns = map[string]string{
	"_stream":          "Identity of the bronze row: the life of a topic, or an import.",
	"_partition":       "Identity of the bronze row: the Kafka partition.",
	"_offset":          "Identity of the bronze row: the Kafka offset.",
	"_row":             "Identity of the bronze row: its place in the message.",
	"_revision":        "Of the bronze row. A rewrite raises it.",
	"_kafka_timestamp": "Decides which row is the latest.",
}

// models returns those that the environment has, each after those that it reads.
func (e Environment) models() []*model {
	return slices.DeleteFunc(slices.Clone(sqlLibrary.models), func(m *model) bool { return m.schema == dataVaultSchema && !e.DataVault })
}
