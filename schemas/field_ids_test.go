package schemas_test

import (
	"testing"

	"bronzed/schemas"
	"bronzed/test/harness/must"
)

// Files hold these ids. They were worked out with Python's hashlib.
func TestFieldIDsNeverChange(t *testing.T) {
	for fieldType, want := range map[string]int32{
		"string":            276083908,
		"code":              276083908,
		"json":              276083908,
		"integer":           508836459,
		"float":             380383919,
		"decimal":           358981207,
		"decimal, scale: 2": 670420094,
		"boolean":           310575287,
		"date":              597403750,
		"timestamp":         344176499,
		"list":              570378372,
	} {
		c := must.Get(schemas.Parse([]byte(`{name: s, format: json, fields: [{name: a, type: ` + fieldType + `}]}`)))
		column := c.Lanes()[0].Schema.Field(0)
		must.Equal(t, fieldType, schemas.FieldID(column), want)
		if fieldType == "list" {
			must.Equal(t, "its element", schemas.ElementID(column), 262238856)
		}
	}

	lane := must.Get(schemas.Parse([]byte(`{name: s, format: json}`))).Lanes()[0]
	for name, want := range map[string]int32{schemas.PartitionColumn: 57143085, schemas.KeyColumn: 126197458} {
		columns, _ := lane.Schema.FieldsByName(name)
		must.Equal(t, name, schemas.FieldID(columns[0]), want)
	}
}
