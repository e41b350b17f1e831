package iceberg

import (
	"cmp"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/apache/arrow/go/v17/arrow"
	spec "github.com/apache/iceberg-go"

	"bronzed/internal/lake/ledger"
	"bronzed/schemas"
)

// partitionColumn stands for schemas.PartitionColumn. Iceberg reserves that name, and Spark reads no table that has it.
const partitionColumn = "_kafka_partition"

// storedName returns what files call a column that columnsOf has returned.
func storedName(column spec.NestedField) string {
	if column.Name == partitionColumn {
		return schemas.PartitionColumn
	}
	return column.Name
}

// columnsOf converts a lane's schema. All columns are optional, as other files may lack them.
// The type of one that no lane has is nil.
func columnsOf(schema *arrow.Schema) []spec.NestedField {
	columns := make([]spec.NestedField, schema.NumFields())
	for i, field := range schema.Fields() {
		columns[i] = spec.NestedField{ID: int(schemas.FieldID(field)), Name: field.Name, Type: primitiveOf(field.Type)}
		if field.Name == schemas.PartitionColumn {
			columns[i].Name = partitionColumn
		}
		if list, ok := field.Type.(*arrow.ListType); ok && primitiveOf(list.Elem()) != nil {
			columns[i].Type = &spec.ListType{
				ElementID: int(schemas.ElementID(field)),
				Element:   primitiveOf(list.Elem()),
			}
		}
	}
	return columns
}

type primitive struct {
	inFile  arrow.DataType
	inTable spec.Type
}

var primitives = []primitive{
	{inFile: arrow.BinaryTypes.String, inTable: spec.PrimitiveTypes.String},
	{inFile: arrow.BinaryTypes.Binary, inTable: spec.PrimitiveTypes.Binary},
	{inFile: arrow.FixedWidthTypes.Boolean, inTable: spec.PrimitiveTypes.Bool},
	{inFile: arrow.PrimitiveTypes.Int32, inTable: spec.PrimitiveTypes.Int32},
	{inFile: arrow.PrimitiveTypes.Int64, inTable: spec.PrimitiveTypes.Int64},
	{inFile: arrow.PrimitiveTypes.Float64, inTable: spec.PrimitiveTypes.Float64},
	{inFile: arrow.FixedWidthTypes.Date32, inTable: spec.PrimitiveTypes.Date},
	{inFile: arrow.FixedWidthTypes.Timestamp_us, inTable: spec.PrimitiveTypes.TimestampTz},
}

func primitiveOf(t arrow.DataType) spec.Type {
	if decimal, ok := t.(*arrow.Decimal128Type); ok {
		return spec.DecimalTypeOf(int(decimal.Precision), int(decimal.Scale))
	}
	for _, p := range primitives {
		if p.inFile.ID() == t.ID() {
			return p.inTable
		}
	}
	return nil
}

// placeholder is the column that a table is created with in a catalog that would number the real ones itself.
var placeholder = spec.NestedField{ID: 1, Name: "_placeholder", Type: spec.PrimitiveTypes.Bool}

func isPlaceholder(columns []spec.NestedField) bool {
	return len(columns) == 1 && columns[0].Name == placeholder.Name
}

// areSameColumns ignores their comments, which are the users'.
func areSameColumns(a, b []spec.NestedField) bool {
	return slices.EqualFunc(a, b, func(x, y spec.NestedField) bool {
		return x.Name == y.Name && slices.Equal(idsOf(x), idsOf(y)) && x.Type.Equals(y.Type)
	})
}

// idsOf returns a column's field id, and then its element's if it is a list.
func idsOf(column spec.NestedField) []int {
	if list, ok := column.Type.(*spec.ListType); ok {
		return []int{column.ID, list.ElementID}
	}
	return []int{column.ID}
}

// leafID returns the id under which a manifest has a column's metrics.
func leafID(column spec.NestedField) int {
	ids := idsOf(column)
	return ids[len(ids)-1]
}

// foundColumns is the columns of some files. The zero value has none.
type foundColumns struct {
	inOrder []*foundColumn
	byName  map[string][]*foundColumn
}

type foundColumn struct {
	field  spec.NestedField
	latest time.Time // of the rows that have it
	// file is the key of the first file that was found with it, and fileWithoutID of the first without its id, if any.
	file, fileWithoutID string
}

func (f *foundColumns) any() bool { return len(f.inOrder) > 0 }

func (f *foundColumns) add(file ledger.File, described description) {
	if f.byName == nil {
		f.byName = map[string][]*foundColumn{}
	}
	ingested := lastIngested(described.dataFile)
	for _, field := range described.columns {
		column := f.find(field)
		if ingested.After(column.latest) {
			column.latest = ingested
		}
		column.file = cmp.Or(column.file, file.Key)
		if !described.hasIDs {
			column.fileWithoutID = cmp.Or(column.fileWithoutID, file.Key)
		}
	}
}

func (f *foundColumns) find(field spec.NestedField) *foundColumn {
	for _, column := range f.byName[field.Name] {
		if column.field.Type.Equals(field.Type) {
			return column
		}
	}
	column := &foundColumn{field: field}
	f.inOrder = append(f.inOrder, column)
	f.byName[field.Name] = append(f.byName[field.Name], column)
	return column
}

// extend returns a table's columns with those that it lacks. A new type takes the name from the old one.
// A type that the table already has gets it back only through renameColumns.
func (f *foundColumns) extend(columns []spec.NestedField) ([]spec.NestedField, error) {
	columns = slices.Clone(columns)
	known := len(columns)
	newestFirst := slices.Clone(f.inOrder)
	slices.SortStableFunc(newestFirst, func(a, b *foundColumn) int { return b.latest.Compare(a.latest) })

	for _, found := range newestFirst {
		field := found.field
		isPresent, err := hasColumn(columns, field)
		if err != nil {
			return nil, blame(err, found.file)
		}
		if isPresent {
			continue
		}

		holder := indexOfName(columns, field.Name)
		switch {
		case holder >= known:
			field.Name = formerName(columns, field)
		case holder >= 0:
			columns[holder].Name = formerName(columns, columns[holder])
		}
		columns = append(columns, field)
	}
	return columns, nil
}

// hasColumn fails if another column has one of the field's ids.
func hasColumn(columns []spec.NestedField, field spec.NestedField) (bool, error) {
	ids := idsOf(field)
	for _, column := range columns {
		if !slices.ContainsFunc(idsOf(column), func(id int) bool { return slices.Contains(ids, id) }) {
			continue
		}
		hasItsName := column.Name == field.Name || strings.HasPrefix(column.Name, field.Name+typeSuffix(field))
		if column.ID == field.ID && column.Type.Equals(field.Type) && hasItsName {
			return true, nil
		}
		return false, refusal("the table's column %s has the field id of the files' column %s, so a reader would "+
			"take one for the other; if it was renamed in the table, undo that; otherwise rename the contract's "+
			"field, and run `bronzed replay --reroute`", column.Name, field.Name)
	}
	return false, nil
}

func indexOfName(columns []spec.NestedField, name string) int {
	return slices.IndexFunc(columns, func(column spec.NestedField) bool { return column.Name == name })
}

// formerName returns a free name for a column that another type has replaced, such as price__long.
func formerName(columns []spec.NestedField, column spec.NestedField) string {
	name := column.Name + typeSuffix(column)
	for indexOfName(columns, name) >= 0 {
		name += "_"
	}
	return name
}

func typeSuffix(column spec.NestedField) string {
	switch t := column.Type.(type) {
	case *spec.ListType:
		return "__list"
	case spec.DecimalType:
		return fmt.Sprintf("__decimal_%d", t.Scale())
	}
	return "__" + column.Type.String()
}

// formerColumns returns the names of the columns that hold another's values of another type.
func formerColumns(columns []spec.NestedField) []string {
	var names []string
	for _, column := range columns {
		if plainName(column) != column.Name {
			names = append(names, column.Name)
		}
	}
	return names
}

// nameMapping returns the property by which readers find the columns of files without field ids, if it must change.
func (f *foundColumns) nameMapping(base *metadata, table ledger.IcebergKeys) (map[string]string, error) {
	var mapping spec.NameMapping
	if text := base.Properties[nameMappingProperty]; text != "" && base.current().count(totalFilesKey) > 0 {
		if err := json.Unmarshal([]byte(text), &mapping); err != nil {
			return nil, refusal("its property %s is damaged: %v; %s", nameMappingProperty, err, rebuildRemedy(table))
		}
	}

	known := len(mapping)
	for _, found := range f.inOrder {
		if found.fileWithoutID == "" {
			continue
		}
		field := found.field
		at := slices.IndexFunc(
			mapping,
			func(m spec.MappedField) bool { return slices.Contains(m.Names, storedName(field)) },
		)
		if at < 0 {
			mapping = append(mapping, mappedField(field))
		} else if mapping[at].ID() != field.ID {
			return nil, f.refuseTwoTypes(found, table.Source)
		}
	}

	changed := map[string]string{}
	if len(mapping) == known {
		return changed, nil
	}
	encoded, err := json.Marshal(mapping)
	changed[nameMappingProperty] = string(encoded)
	return changed, err
}

func (f *foundColumns) refuseTwoTypes(found *foundColumn, source string) error {
	var keys []string
	for _, namesake := range f.byName[found.field.Name] {
		keys = append(keys, namesake.fileWithoutID)
	}
	return blame(refusal("files of an early release, such as %s, have no field ids and differ in the type of %s, "+
		"which Iceberg cannot read; write them anew with `bronzed replay --source %s --reroute`",
		found.fileWithoutID, found.field.Name, source), keys...)
}

func mappedField(field spec.NestedField) spec.MappedField {
	mapped := spec.MappedField{Names: []string{storedName(field)}, FieldID: &field.ID}
	if list, ok := field.Type.(*spec.ListType); ok {
		mapped.Fields = []spec.MappedField{{Names: []string{"element"}, FieldID: &list.ElementID}}
	}
	return mapped
}
