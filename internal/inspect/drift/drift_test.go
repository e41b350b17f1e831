package drift

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"
	"time"

	"bronzed/router"
	"bronzed/schemas"
	"bronzed/test/harness/must"
)

var start = time.Date(2026, 3, 1, 0, 0, 0, 0, time.UTC)

func parse(t *testing.T, fields string) *schemas.Contract {
	t.Helper()
	c, err := schemas.Parse([]byte("{name: a, format: json, fields: [" + fields + "]}"))
	if err != nil {
		t.Fatal(err)
	}
	return c
}

func headlines(s *Survey) string {
	var lines []string
	for _, f := range s.Findings() {
		lines = append(lines, fmt.Sprintf("%s, from entry %d", f.Headline(), f.First.Entry))
	}
	return strings.Join(lines, "; ")
}

func TestChangesAgainstThePast(t *testing.T) {
	type day struct{ a, note float64 } // the shares of value A, and of rows with a note
	usual := day{0.1, 0.6}
	for _, tc := range []struct {
		name string
		rows int // in each of a day's four batches
		days []day
		want string
	}{
		{"chance is no shift", 100, []day{usual, usual, usual, usual}, ""},
		{"nor is a slope", 5000, []day{usual, {0.12, 0.55}, {0.14, 0.5}, {0.17, 0.45}}, ""},
		{"one day has no past", 5000, []day{{0.9, 0.1}}, ""},
		{"a few rows prove nothing", 10, []day{usual, usual, {0.9, 0.6}}, ""},
		{
			"a sharp rise",
			1000,
			[]day{usual, usual, {0.35, 0.6}},
			"kind is B in a sharply different share, from entry 9; kind is A in a sharply different share, " +
				"from entry 9",
		},
		{
			"a rare value that stops",
			1000,
			[]day{{0.02, 0.6}, {0, 0.6}},
			"kind is B in a sharply different share, from entry 5; kind is A in a sharply different share, " +
				"from entry 5",
		},
		{"an odd day in the past is not the measure", 1000, []day{usual, {0.9, 0.6}, usual, usual}, ""},
		{"a field that stops", 100, []day{usual, usual, {0.1, 0}, {0.1, 0}}, "note has gone missing, from entry 9"},
		{
			"a field that most producers drop",
			1000,
			[]day{usual, usual, {0.1, 0.1}},
			"note has gone missing, from entry 9",
		},
		{"a field that came back", 1000, []day{usual, usual, {0.1, 0}, usual}, ""},
		{"a field that was never sent", 1000, []day{{0.1, 0}, {0.1, 0}}, ""},
	} {
		t.Run(tc.name, func(t *testing.T) {
			dice := rand.New(rand.NewPCG(1, 1))
			draw := func(share float64) (n int64) {
				for range tc.rows {
					if dice.Float64() < share {
						n++
					}
				}
				return n
			}
			s := NewSurvey(parse(t, "{name: kind, type: code, known: [A, B]}, {name: note, type: string}"), nil)
			for i := range 4 * len(tc.days) {
				rows := int64(tc.rows)
				a := draw(tc.days[i/4].a)
				// All are committed at once, as a backlog is.
				s.Add(int64(i+1), start.AddDate(1, 0, 0), &schemas.Census{
					Rows:   rows,
					Newest: start.Add(time.Duration(6*i) * time.Hour),
					Filled: map[string]int64{"kind": rows, "note": draw(tc.days[i/4].note)},
					Known:  map[string]map[string]int64{"kind": {"A": a, "B": rows - a}},
				})
			}
			if got := headlines(s); got != tc.want {
				t.Errorf("got  %s\nwant %s", got, tc.want)
			}
		})
	}
}

func TestAShiftIsFirstSeenWhereItStarts(t *testing.T) {
	s := NewSurvey(parse(t, "{name: kind, type: code, known: [A]}"), nil)
	for i, a := range []int64{100, 100, 100, 100, 100, 110, 90, 800} {
		s.Add(int64(i+1), start.Add(time.Duration(6*i)*time.Hour), &schemas.Census{
			Rows: 1000, Filled: map[string]int64{"kind": 1000}, Known: map[string]map[string]int64{"kind": {"A": a}},
		})
	}
	if got := headlines(s); got != "kind is A in a sharply different share, from entry 8" {
		t.Error(got)
	}
}

func TestAStraysShareIsOfTheRowsSinceItCame(t *testing.T) {
	s := NewSurvey(parse(t, "{name: b, type: string}"), nil)
	s.Add(1, start, &schemas.Census{Rows: 1e6})
	for entry := range int64(2) {
		s.Add(entry+2, start.Add(time.Duration(entry)*time.Hour), &schemas.Census{
			Rows:   100,
			Strays: []schemas.Stray{{Kind: schemas.Undeclared, Name: "c", Rows: 25, Partition: 3, Offset: 7 + entry}},
		})
	}
	f := s.Findings()[0]
	if f.Rows != 50 || f.Share != 0.25 || f.First != (Occurrence{2, start, "3:7", false}) ||
		!f.LastSeen.Equal(start.Add(time.Hour)) {
		t.Errorf("got %+v", f)
	}
}

func TestASurveyOfEndlessNamesStaysSmall(t *testing.T) {
	s := NewSurvey(parse(t, "{name: b, type: string}"), nil)
	for entry := range int64(2000) {
		s.Add(
			entry+1,
			start,
			&schemas.Census{
				Rows:   1e6,
				Strays: []schemas.Stray{{Kind: schemas.Undeclared, Name: fmt.Sprint("k", entry), Rows: entry + 1}},
			},
		)
	}
	var rows int64
	findings := s.Findings()
	for _, f := range findings {
		rows += f.Rows
	}
	unnamed := findings[len(findings)-1]
	if len(s.seen) != schemas.MaxStrayNames+1 || rows != 2000*2001/2 || unnamed.Name != "" || unnamed.First.Entry != 1 {
		t.Errorf("%d names with %d rows; the last is %+v", len(s.seen), rows, unnamed)
	}
}

func TestAnObjectThatBecomesOneValueIsDrift(t *testing.T) {
	withPath := parse(t, "{name: id, type: string}, {name: city, type: string, path: clinic.city}")
	surveyOf := func(landedUnder *schemas.Contract, message string) string {
		r := must.Get(router.New(landedUnder, router.Options{TokenKey: make([]byte, router.KeyBytes)}))
		s := NewSurvey(withPath, nil)
		for rows := range r.Route([]router.Record{{Value: []byte(message)}}) {
			for i := range rows.Census.Strays {
				rows.Census.Strays[i].Name = "clinic" // as it is read from bronze
			}
			s.Add(1, start, &rows.Census)
		}
		return headlines(s)
	}

	const object = `{"id":"1","clinic":{"city":"Leeds"}}`
	must.Equal(
		t,
		"one value",
		surveyOf(withPath, `{"id":"1","clinic":"South"}`),
		"undeclared field clinic, from entry 1",
	)
	must.Equal(t, "an object", surveyOf(withPath, object), "")
	must.Equal(t, "an object, before its path was added", surveyOf(parse(t, "{name: id, type: string}"), object), "")
}
