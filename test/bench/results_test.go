package main

import (
	"encoding/xml"
	"slices"
	"strings"
	"testing"
)

var sample = &backlog{}

// ran returns a result in which each run took these seconds, of CPU and of the clock.
func ran(workload, jobName, name string, seconds ...float64) *result {
	r := &result{workload: workload, job: job{name: jobName, backlog: sample}, contender: contender{name: name}}
	for _, s := range seconds {
		r.costs = append(r.costs, cost{CPU: s, Wall: s, Peak: 200e6})
	}
	return r
}

func TestACellHasTheMedianAndTheSpread(t *testing.T) {
	for want, seconds := range map[string][]float64{
		"2.0 (1.0–9.0)": {9, 1, 2},
		"3.0 (1.0–9.0)": {4, 9, 1, 2},
		"7.0":           {7},
		"":              {0, 0},
	} {
		if got := ran(fans, wholeJob, bronzed, seconds...).cell(cpu, 1); got != want {
			t.Errorf("%v gives %q, want %q", seconds, got, want)
		}
	}
}

func TestTargetsCoverWhatWasRun(t *testing.T) {
	got := targetTable(results{
		ran(fans, wholeJob, reference, 2),
		ran(fans, wholeJob, bronzed, 4, 5, 60),
		ran(fans, wholeJob, pyarrow, 10),
		ran(fans, wholeJob, flink, 14),
		ran(fans, wholeJob, flinkStart, 6),
		ran(scaling, oneCore, bronzed, 8),
		ran(scaling, twoCores, bronzed, 5),
	}.targets())
	want := `---|
| CPU, whole job ÷ reference loop | 2.5 | at most 2.5 | met |
| CPU, whole job ÷ best peer's (flink) | 0.625 | at most 0.5 | missed |
| Throughput, two cores ÷ one | 1.6 | at least 1.7 | missed |
| Peak MB, in the job that takes most | 200 | at most 300 | met |
`
	if !strings.HasSuffix(got, want) {
		t.Errorf("got\n%s\nwant it to end in\n%s", got, want)
	}
}

func TestBarsAreToScale(t *testing.T) {
	var svg struct {
		Bars []struct {
			Width float64 `xml:"width,attr"`
		} `xml:"rect"`
	}
	chart := results{ran(fans, wholeJob, bronzed, 2), ran(fans, wholeJob, flink, 14), ran(fans, wholeJob, flinkStart, 6)}.chart()
	if err := xml.Unmarshal([]byte(chart), &svg); err != nil {
		t.Fatal(err)
	}
	var widths []float64
	for _, bar := range svg.Bars {
		widths = append(widths, bar.Width)
	}
	if want := []float64{longestBar / 4.0, longestBar}; !slices.Equal(widths, want) {
		t.Errorf("the bars are %v wide, want %v", widths, want)
	}
}
