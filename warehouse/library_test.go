package warehouse

import (
	"regexp"
	"slices"
	"strings"
	"testing"
	"testing/fstest"
)

func TestEveryModelIsDocumented(t *testing.T) {
	for _, m := range sqlLibrary.models {
		for _, c := range m.columns {
			if c.about == "" {
				t.Errorf("%s: %s has no comment, here or in an input", m.path, c.name)
			}
		}
		for _, column := range m.grain() {
			if !slices.Contains(m.columnNames(), column) {
				t.Errorf("%s: the grain has %s, which is no column", m.path, column)
			}
		}
	}
}

func TestCheckCatalogKnowsEveryFieldThatTheSQLReads(t *testing.T) {
	for source, contract := range embeddedCatalog(t) {
		var needed []string
		for _, names := range neededFields[source] {
			needed = append(needed, strings.Fields(names)...)
		}
		for path, text := range sqlLibrary.texts {
			for _, field := range contract.Fields {
				isRead := strings.Contains(text, "'"+source+"')") && regexp.MustCompile(`\b`+field.Name+`\b`).MatchString(text)
				if isRead && !slices.Contains(needed, field.Name) {
					t.Errorf("%s reads %s of %s", path, field.Name, source)
				}
			}
		}
	}
}

func TestAFaultyModelIsRefused(t *testing.T) {
	const header = "-- About.\n-- kind: view\n-- grain: a\n\n"
	for text, want := range map[string]string{
		header + "select\n    a\nfrom {{ ref('absent') }}":             "absent, which is no model",
		header + "select\n    a\nfrom {{ ref('m') }}":                  "reads itself",
		header + "select a from t":                                     "a column on each line",
		header + "select\n    count(a)\nfrom t":                        "does not end in a column's name",
		"-- kind: table\n-- grain: a\n\nselect\n    a\nfrom t":         "the kind must be",
		"-- kind: dynamic table\n-- grain: a\n\nselect\n    a\nfrom t": "has a lag",
	} {
		_, err := readLibrary(fstest.MapFS{"sql/models/gold/x/m.sql": {Data: []byte(text)}})
		if err == nil || !strings.Contains(err.Error(), want) || !strings.Contains(err.Error(), "m.sql") {
			t.Errorf("%q: got %v", text, err)
		}
	}
}

func TestWhatCannotBeExpandedIsAnError(t *testing.T) {
	r := renderer{catalog: embeddedCatalog(t)}
	for _, template := range []string{
		"{{ absent }}", "{{ absent() }}", "{{ utc() }}", "{{ ref('absent') }}", "{{ source('vault', 'box_office') }}",
		"{{ref('dim_fans_scd2')}}", "{% if x %}", "{# note #}",
	} {
		if sql, err := r.render(sqlFile{}, template, nil); err == nil {
			t.Errorf("%s gave %s", template, sql)
		}
	}
}

func TestAParameterIsCheckedAndQuoted(t *testing.T) {
	for _, tc := range []struct {
		kind, value string
		dialect     Dialect
		want        string // empty if it is refused
	}{
		{"text", `it's \ {{ utc_now() }}`, Snowflake, `'it''s \\ {{ utc_now() }}'`},
		{"text", `it's \ {{ utc_now() }}`, DuckDB, `'it''s \ {{ utc_now() }}'`},
		{"text", "two\nlines", DuckDB, ""},
		{"text", "\xff", DuckDB, ""},
		{"text", "", DuckDB, ""},
		{"count", "12", DuckDB, "12"},
		{"count", "0", DuckDB, ""},
		{"count", "1 or true", DuckDB, ""},
		{"number", "-0.5", DuckDB, "-0.5"},
		{"number", "NaN", DuckDB, ""},
		{"date", "2026-02-28", Snowflake, "date '2026-02-28'"},
		{"date", "2026-02-30", Snowflake, ""},
	} {
		q := Question{Parameters: []Parameter{{Name: "p", Type: tc.kind}}, file: sqlFile{body: "{{ p }}"}}
		got, err := Environment{}.QuestionSQL(q, map[string]string{"p": tc.value}, embeddedCatalog(t), tc.dialect)
		if got != tc.want || (err != nil) != (tc.want == "") {
			t.Errorf("%s %q: got %q, %v", tc.kind, tc.value, got, err)
		}
	}
	if _, err := (Environment{}).QuestionSQL(Questions()[0], map[string]string{"day": "1"}, embeddedCatalog(t), DuckDB); err == nil {
		t.Error("an unknown parameter passed")
	}
}
