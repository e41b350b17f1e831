package main

import (
	"encoding/json"
	"os"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"testing"
)

type routedRow struct {
	Lane     string
	Fields   map[string]any
	RawJSON  string `json:"raw_json"`
	Problems []string
	Detail   string
	Names    string // in a case: what the detail must mention
}

func decodeRows(t *testing.T, output string) (rows []routedRow) {
	t.Helper()
	for line := range strings.Lines(output) {
		var row routedRow
		if err := json.Unmarshal([]byte(line), &row); err != nil {
			t.Fatalf("%v: %s", err, line)
		}
		rows = append(rows, row)
	}
	return rows
}

// Each file in testdata/cases must give the rows that want.json lists for it.
func TestCases(t *testing.T) {
	var cases map[string]struct {
		Source     string
		Rows       []routedRow
		Never, Raw []string
	}
	text, err := os.ReadFile("testdata/cases/want.json")
	if err == nil {
		err = json.Unmarshal(text, &cases)
	}
	if files, _ := os.ReadDir("testdata/cases"); err != nil || len(cases) != len(files)-1 {
		t.Fatalf("%d cases for %d files: %v", len(cases), len(files)-1, err)
	}
	for name, want := range cases {
		t.Run(name, func(t *testing.T) {
			status := 0
			if slices.ContainsFunc(want.Rows, func(r routedRow) bool { return r.Lane == "quarantine" }) {
				status = 1
			}
			r := call(t, "", "route", "--source", want.Source, "testdata/cases/"+name).expect(t, status)
			rows, raw := decodeRows(t, r.stdout), ""
			if len(rows) != len(want.Rows) {
				t.Fatalf("got %d rows, want %d:\n%s", len(rows), len(want.Rows), r.stdout)
			}
			for i, row := range rows {
				if raw += row.RawJSON; !row.meets(want.Rows[i]) {
					t.Errorf("row %d:\n got %+v\nwant %+v", i, row, want.Rows[i])
				}
			}
			for _, secret := range want.Never {
				// A token's hex digits may spell a short number by chance.
				if strings.Contains(anyToken.ReplaceAllString(strings.ToLower(r.stdout+r.stderr), ""), secret) {
					t.Errorf("%q leaks", secret)
				}
			}
			for _, part := range want.Raw {
				if !strings.Contains(raw, part) {
					t.Errorf("raw_json lacks %q", part)
				}
			}
		})
	}
}

var anyToken = regexp.MustCompile(`tok_[0-9a-f]{8}_[0-9a-f]{32}`)

func (r routedRow) meets(want routedRow) bool {
	for name, value := range want.Fields {
		got := r.Fields[name]
		if text, ok := got.(string); ok {
			got = anyToken.ReplaceAllString(text, "TOKEN")
		}
		if !reflect.DeepEqual(got, value) {
			return false
		}
	}
	return r.Lane == want.Lane && slices.Equal(r.Problems, want.Problems) && strings.Contains(r.Detail, want.Names)
}

func TestRouteCutsAFileIntoMessages(t *testing.T) {
	const a, b = `{"imdb_id":"a"}`, `{"imdb_id":"b"}`
	for file, want := range map[string][]string{
		a + "\n" + b + "\n":                    {a, b},
		"\ufeff" + a + "\r\n\r\n" + b + "\r\n": {a, b},
		a + "\r" + b:                           {a, b},
		"{\n \"imdb_id\": \"a\"\n}\n":          {"{\n \"imdb_id\": \"a\"\n}"},
	} {
		var got []string
		for _, row := range decodeRows(t, call(t, file, "route", "--source", "title_metadata", "-").expect(t, 0).stdout) {
			got = append(got, row.RawJSON)
		}
		if !slices.Equal(got, want) {
			t.Errorf("%q gave %q", file, got)
		}
	}
}
