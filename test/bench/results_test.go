package main

import (
	"testing"

	"bronzed/test/harness/must"
)

var sample = &backlog{}

// ran returns a result in which each run took these seconds, of CPU and of the clock.
func ran(name string, seconds ...float64) *result {
	r := &result{workload: fans, job: job{name: wholeJob, backlog: sample}, contender: contender{name: name}}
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
		if got := ran(bronzed, seconds...).cell(cpu, 1); got != want {
			t.Errorf("%v gives %q, want %q", seconds, got, want)
		}
	}
}

func TestFlinksWorkIsWithoutItsStartUp(t *testing.T) {
	all := results{
		ran(bronzed, 2),
		ran(flink, 14),
		ran(flinkStart, 6),
	}
	must.Equal(t, "bronzed", all.work(all[0], cpu), 2)
	must.Equal(t, "Flink", all.work(all[1], cpu), 8)
}

func TestRatiosAreOfBronzedToEachRival(t *testing.T) {
	all := results{
		ran(bronzed, 2),
		ran(rust, 1, 2.5, 9),
		ran(flink, 14),
		ran(flinkStart, 6),
	}
	const want = `
| Job | Ratio of bronzed to | CPU | Peak | Written |
|---|---|--:|--:|--:|
| whole job | rust | 0.80 | 1.00 |  |
| whole job | flink | 0.25 | 1.00 |  |
`
	must.Equal(t, "with rivals", all.ratios(), want)
	must.Equal(t, "bronzed alone", all[:1].ratios(), "")
	must.Equal(t, "rivals alone", all[1:].ratios(), "")
}
