package duckwarehouse

import (
	"bufio"
	"encoding/json"
	"fmt"
	"io"
	"strings"
)

// Output receives a result. End is called only if the result is whole.
type Output interface {
	Begin(columns []Column)
	Row(cells []*string) error // nil is NULL
	End() error
}

// NewOutput returns an Output that prints a table, csv or json.
func NewOutput(format string, to io.Writer) (Output, error) {
	// A bufio.Writer repeats its first error, so one check a row is enough.
	w := bufio.NewWriterSize(to, 64<<10)
	switch format {
	case "table":
		return &tableOutput{w: w}, nil
	case "csv":
		return &csvOutput{w: w}, nil
	case "json":
		return &jsonOutput{w: w}, nil
	}
	return nil, fmt.Errorf("%q is not one of: table, csv, json", format)
}

// csvOutput prints NULL as nothing and empty text as "", which encoding/csv cannot.
type csvOutput struct {
	w *bufio.Writer
}

func (o *csvOutput) Begin(columns []Column) { _ = o.Row(names(columns)) }

func (o *csvOutput) Row(cells []*string) error {
	fields := make([]string, len(cells))
	for i, cell := range cells {
		switch {
		case cell == nil && len(cells) > 1:
		case cell == nil: // readers skip an empty line
			fields[i] = `""`
		case *cell == "" || strings.ContainsAny(*cell, ",\"\r\n"):
			fields[i] = `"` + strings.ReplaceAll(*cell, `"`, `""`) + `"`
		default:
			fields[i] = *cell
		}
	}
	_, err := fmt.Fprintln(o.w, strings.Join(fields, ","))
	return err
}

func (o *csvOutput) End() error { return o.w.Flush() }

func names(columns []Column) []*string {
	cells := make([]*string, len(columns))
	for i := range columns {
		cells[i] = &columns[i].Name
	}
	return cells
}

// jsonOutput prints an object a line. Decimals are strings, which no reader rounds.
type jsonOutput struct {
	w       *bufio.Writer
	columns []Column
}

func (o *jsonOutput) Begin(columns []Column) { o.columns = columns }

func (o *jsonOutput) Row(cells []*string) error {
	members := make([]string, len(cells))
	for i, cell := range cells {
		members[i] = jsonString(o.columns[i].Name) + ":" + jsonValue(o.columns[i].kind, cell)
	}
	_, err := fmt.Fprintf(o.w, "{%s}\n", strings.Join(members, ","))
	return err
}

func (o *jsonOutput) End() error { return o.w.Flush() }

func jsonValue(k kind, cell *string) string {
	switch {
	case cell == nil:
		return "null"
	case (k == boolean || k == number || k == nested) && json.Valid([]byte(*cell)): // nan is not
		return *cell
	}
	return jsonString(*cell)
}

func jsonString(text string) string {
	var quoted strings.Builder
	encoder := json.NewEncoder(&quoted)
	encoder.SetEscapeHTML(false)
	_ = encoder.Encode(text) // never fails on a string
	return strings.TrimSuffix(quoted.String(), "\n")
}

// Rows is an Output that keeps a small result: each row by column name, without its NULLs.
type Rows struct {
	All     []map[string]string
	columns []Column
}

// Begin implements Output.
func (r *Rows) Begin(columns []Column) { r.columns = columns }

// Row implements Output.
func (r *Rows) Row(cells []*string) error {
	row := map[string]string{}
	for i, cell := range cells {
		if cell != nil {
			row[r.columns[i].Name] = *cell
		}
	}
	r.All = append(r.All, row)
	return nil
}

// End implements Output.
func (*Rows) End() error { return nil }
