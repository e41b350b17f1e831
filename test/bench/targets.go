package main

import (
	"fmt"
	"math"
	"slices"
	"strings"
)

// A target is a figure that bronzed aims to keep on one side of a bound.
type target struct {
	name         string
	value, bound float64
	atLeast      bool
}

func (t target) met() bool {
	if t.atLeast {
		return t.value >= t.bound
	}
	return t.value <= t.bound
}

// targets returns those for which enough was run.
func (all results) targets() []target {
	whole, copying := all.work(fans, wholeJob, bronzed), all.work(fans, plainCopy, bronzed)
	wholePeer, wholeBest := all.bestPeer(wholeJob)
	copyPeer, copyBest := all.bestPeer(plainCopy)
	peak, tenfoldPeak := all.median(fans, wholeJob, bronzed, peakMB), all.median(tenfold, wholeJob, bronzed, peakMB)
	highest := math.NaN()
	for _, r := range all {
		if mb := all.median(r.workload, r.job.name, bronzed, peakMB); mb > highest || math.IsNaN(highest) {
			highest = mb
		}
	}
	targets := []target{
		{name: "CPU, whole job ÷ reference loop", value: whole / all.work(fans, wholeJob, reference), bound: 2.5},
		{name: "CPU, whole job ÷ best peer's (" + wholePeer + ")", value: whole / wholeBest, bound: 0.5},
		{name: "CPU, whole job ÷ Bento's", value: whole / all.work(fans, wholeJob, bento), bound: 0.1},
		{name: "CPU, whole job ÷ Bento's plain copy", value: whole / all.work(fans, plainCopy, bento), bound: 1},
		{name: "CPU, plain copy ÷ best peer's (" + copyPeer + ")", value: copying / copyBest, bound: 1},
		{name: "CPU, CSV ÷ the same rows as JSON", value: all.work(boxOffice, fromCSV, bronzed) / all.work(boxOffice, fromJSON, bronzed), bound: 1},
		{
			name: "Throughput, two cores ÷ one", bound: 1.7, atLeast: true,
			value: all.median(scaling, oneCore, bronzed, wall) / all.median(scaling, twoCores, bronzed, wall),
		},
		{name: "Peak MB, in the job that takes most", value: highest, bound: 300},
		// The same, but for the luck of when the collector runs.
		{name: "Peak memory, ten times the backlog ÷ once", value: tenfoldPeak / peak, bound: 1.1},
	}
	for _, r := range all {
		if r.contender.name == baseline {
			for _, f := range []struct {
				name string
				of   figure
			}{{"CPU", cpu}, {"Bytes", writtenMB}} {
				targets = append(targets, target{
					name: fmt.Sprintf("%s ÷ baseline's: %s, %s", f.name, r.workload, r.job.name), bound: 1,
					value: all.median(r.workload, r.job.name, bronzed, f.of) / all.median(r.workload, r.job.name, baseline, f.of),
				})
			}
		}
	}
	return slices.DeleteFunc(targets, func(t target) bool { return math.IsNaN(t.value) })
}

// bestPeer returns the peer that does a job on the fans in the fewest CPU-seconds.
func (all results) bestPeer(job string) (name string, seconds float64) {
	seconds = math.NaN()
	for _, peer := range peers {
		if work := all.work(fans, job, peer); work < seconds || math.IsNaN(seconds) {
			name, seconds = peer, work
		}
	}
	return name, seconds
}

func targetTable(targets []target) string {
	if len(targets) == 0 {
		return ""
	}
	var text strings.Builder
	text.WriteString("\n## Targets\n\nFrom medians, with Flink's start-up taken off. Bento cannot be set to zstd level 1.\n\n| | Measured | Target | |\n|---|--:|--:|---|\n")
	for _, t := range targets {
		side, verdict := "at most", "missed"
		if t.atLeast {
			side = "at least"
		}
		if t.met() {
			verdict = "met"
		}
		fmt.Fprintf(&text, "| %s | %.4g | %s %g | %s |\n", t.name, t.value, side, t.bound, verdict)
	}
	return text.String()
}
