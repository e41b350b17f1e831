// Package graph exports silver's fans, titles, people, franchises and regions as a Cypher script.
package graph

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"math"
	"strconv"
	"time"

	"bronzed/internal/cypher"
	"bronzed/schemas"
	"bronzed/warehouse"
)

// Query runs a SELECT, and gives out each row as it comes: its cells by their column's name, without the NULLs.
type Query func(sql string, visit func(row map[string]string) error) error

// Neo4j indexes no value of more than about 8 KB, and one such id would stop every load.
const maxIDBytes = 4000

var errEmpty = errors.New("silver has no fan and no title; loading that would only empty the graph")

// Export writes the script. If it fails, what it has written deletes nothing.
func Export(to io.Writer, parts []warehouse.GraphPart, query Query, log *slog.Logger) error {
	script := cypher.NewScript(to, "bronzed's graph", time.Now().UTC().Format(time.RFC3339Nano))
	total := 0
	for _, part := range parts {
		set, columns := start(script, part)
		written, leftOut := 0, 0
		err := query(part.Select, func(row map[string]string) error {
			if max(len(row["id"]), len(row["from_id"]), len(row["to_id"])) > maxIDBytes {
				leftOut++
				return nil
			}
			values, err := valuesOf(row, columns)
			if err != nil {
				return err
			}
			written++
			set.Add(values...)
			return script.Err()
		})
		if err != nil {
			return fmt.Errorf("export %s: %w", part.Name, err)
		}
		if leftOut > 0 {
			log.Warn("left out rows with an id that is too long for Neo4j", "part", part.Name, "rows", leftOut, "max_bytes", maxIDBytes)
		}
		log.Info("exported", "part", part.Name, "rows", written)
		total += written
	}
	if total == 0 {
		return errEmpty
	}
	return script.End(true)
}

// start returns a part's set, and the columns that make a row of it.
func start(script *cypher.Script, part warehouse.GraphPart) (*cypher.Set, []warehouse.GraphProperty) {
	var names []string
	for _, p := range part.Properties {
		names = append(names, p.Name)
	}
	if part.From == "" {
		return script.Nodes(part.Name, names...), append([]warehouse.GraphProperty{{Name: "id"}}, part.Properties...)
	}
	return script.Edges(part.From, part.Name, part.To, names...),
		append([]warehouse.GraphProperty{{Name: "from_id"}, {Name: "to_id"}}, part.Properties...)
}

func valuesOf(row map[string]string, columns []warehouse.GraphProperty) (values []any, err error) {
	values = make([]any, len(columns))
	for i, c := range columns {
		if cell, found := row[c.Name]; found {
			if values[i], err = parse(cell, c.Type); err != nil {
				return nil, fmt.Errorf("a value of %s is no %s", c.Name, c.Type) // err would quote it
			}
		}
	}
	return values, nil
}

// parse reads a cell as Snowflake's driver or the sandbox spells it.
func parse(cell string, t schemas.Type) (any, error) {
	switch t {
	case schemas.Boolean:
		return strconv.ParseBool(cell)
	case schemas.Integer:
		return strconv.ParseInt(cell, 10, 64)
	case schemas.Float:
		number, err := strconv.ParseFloat(cell, 64)
		if math.IsNaN(number) || math.IsInf(number, 0) {
			err = strconv.ErrRange
		}
		return number, err
	case schemas.Date: // the driver adds a midnight
		day, err := time.Parse(time.DateOnly, cell[:min(len(cell), len(time.DateOnly))])
		return cypher.Date(day), err
	case schemas.Timestamp:
		return time.Parse(time.RFC3339, cell)
	case schemas.List:
		var items []string
		err := json.Unmarshal([]byte(cell), &items)
		return items, err
	default:
		return cell, nil
	}
}
