package schemas_test

import (
	"os"
	"path/filepath"
	"testing"

	"bronzed/router"
	"bronzed/schemas"
)

// A contract that loads must be one that the router can work with.
func FuzzParse(f *testing.F) {
	for _, tc := range faultyContracts {
		f.Add([]byte(tc.text))
	}
	paths, _ := filepath.Glob("../packs/*/contracts/*.yaml")
	if len(paths) == 0 {
		f.Fatal("the packs' contracts are gone")
	}
	for _, path := range paths {
		text, err := os.ReadFile(path)
		if err != nil {
			f.Fatal(err)
		}
		f.Add(text)
	}
	f.Add([]byte(`{name: a, format: csv, key: x, fields: [{name: x, type: integer}], ` +
		`dialect: {encoding: utf-16, separator: "\t", decimal: comma}}`))
	records := []router.Record{{Value: []byte(`{"x":"1","email":"a"}`)}, {Value: []byte("x,y\n1,\xff\n")},
		{Key: []byte("k")}}

	f.Fuzz(func(t *testing.T, text []byte) {
		c, err := schemas.Parse(text)
		if err != nil {
			return
		}
		r, err := router.New(c, router.Options{TokenKey: make([]byte, 32)})
		if err != nil {
			t.Fatal(err)
		}
		rows := 0
		for portion := range r.Route(records) {
			for i, lane := range c.Lanes() {
				for _, row := range lane.Decode(&portion.Lanes[i]) {
					rows++
					if len(row) != lane.BlockColumns {
						t.Fatalf("lane %s has %d columns, and a row %v", lane.Name, lane.BlockColumns, row)
					}
				}
			}
		}
		if rows < len(records) {
			t.Fatalf("%d records gave %d rows", len(records), rows)
		}
	})
}
