package iceberg

import (
	"context"
	"slices"
	"strings"

	"github.com/apache/arrow/go/v17/arrow"

	"bronzed/internal/lake/ledger"
)

// laneSet is some bronze lanes. If it is empty, it stands for all of them.
type laneSet []string

var everyLane laneSet

func parseLanes(property string) laneSet {
	if property == "" {
		return everyLane
	}
	return strings.Split(property, ",")
}

func (s laneSet) property() string { return strings.Join(s, ",") }

func (s laneSet) has(lane string) bool { return len(s) == 0 || slices.Contains(s, lane) }

func (s laneSet) takes(file ledger.File) bool {
	return file.IsBronze() && !file.InVault && s.has(file.Lane)
}

func (s laneSet) isChangedBy(entry *ledger.Entry) bool {
	return slices.ContainsFunc(entry.Added(), s.takes) || slices.ContainsFunc(entry.Removed(), s.takes)
}

// definition is what the contract says of a table.
type definition struct {
	keys ledger.IcebergKeys
	// columns are for a table without files. They are nil if the contract does not have the table.
	columns *arrow.Schema
	lane    string // "" if it takes every bronze lane
	// otherLanes are those that the contract gives to other tables.
	otherLanes []string
}

// definitions returns the contract's tables, and then any others that have a folder. Those are
// from another version of the contract, and would break if files were deleted from under them.
func (c Config) definitions(ctx context.Context) ([]definition, error) {
	source := c.Ledger.Source()
	var all []definition
	for i, name := range c.Contract.Tables() {
		d := definition{
			keys:    ledger.IcebergKeys{Source: source, Table: strings.ToLower(name)},
			columns: c.Contract.Lanes()[i].Schema,
		}
		if c.Contract.HasLaneTables() {
			d.lane = c.Contract.Rules[i].Name
			for _, rule := range c.Contract.Rules {
				if rule.Name != d.lane {
					d.otherLanes = append(d.otherLanes, rule.Name)
				}
			}
		}
		all = append(all, d)
	}

	objects, err := list(ctx, c.Stores.Main, ledger.IcebergFolder(source))
	if err != nil {
		return nil, err
	}
	for _, object := range objects {
		name, ok := ledger.IcebergTableOf(source, object.Key)
		if ok && !slices.ContainsFunc(all, func(d definition) bool { return d.keys.Table == name }) {
			all = append(all, definition{keys: ledger.IcebergKeys{Source: source, Table: name}})
		}
	}
	return all, nil
}

// lanes returns those whose files the current snapshot has.
func (t *table) lanes() laneSet {
	if t.version == nil {
		return parseLanes(t.definition.lane)
	}
	return parseLanes(t.version.metadata.Properties[laneProperty])
}

// wantedLanes adds the contract's lane. A table never loses one, so a renamed lane's old rows stay in it.
func (t *table) wantedLanes() laneSet {
	lanes := t.lanes()
	switch {
	case t.definition.columns == nil || lanes.has(t.definition.lane):
		return lanes
	case t.definition.lane == "":
		return everyLane
	}
	return append(lanes, t.definition.lane)
}

func (t *table) lacksLane() bool { return !slices.Equal(t.lanes(), t.wantedLanes()) }
