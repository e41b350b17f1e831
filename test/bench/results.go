package main

import (
	"fmt"
	"math"
	"slices"
	"strings"
)

// A result is what one contender spent on one job, run by run.
type result struct {
	workload  string
	job       job
	contender contender
	costs     []cost
}

type results []*result

// A figure picks one number from a cost.
type figure func(cost) float64

func cpu(c cost) float64       { return c.CPU }
func wall(c cost) float64      { return c.Wall }
func broker(c cost) float64    { return c.BrokerCPU }
func peakMB(c cost) float64    { return c.Peak / 1e6 }
func writtenMB(c cost) float64 { return c.Written / 1e6 }

func (r *result) spread(of figure) (median, least, most float64) {
	values := make([]float64, len(r.costs))
	for i, c := range r.costs {
		values[i] = of(c)
	}
	slices.Sort(values)
	n := len(values)
	return (values[(n-1)/2] + values[n/2]) / 2, values[0], values[n-1]
}

// median is NaN for what was not run, and so is whatever is worked out from it.
func (all results) median(workload, job, contender string, of figure) float64 {
	for _, r := range all {
		if r.workload == workload && r.job.name == job && r.contender.name == contender {
			median, _, _ := r.spread(of)
			return median
		}
	}
	return math.NaN()
}

// work returns a contender's CPU-seconds, which for Flink are without its start-up.
func (all results) work(workload, job, contender string) float64 {
	seconds := all.median(workload, job, contender, cpu)
	if contender == flink {
		seconds -= all.median(workload, job, flinkStart, cpu)
	}
	return seconds
}

// table lays out the results of one workload.
func (all results) table() string {
	var text strings.Builder
	fmt.Fprintf(&text, "\n## %s\n\n", all[0].workload)
	for i, r := range all {
		if sent := r.job.backlog.sent; !slices.ContainsFunc(all[:i], func(o *result) bool { return o.job.backlog == r.job.backlog }) {
			fmt.Fprintf(&text, "%d messages, %.0f MB. ", sent.Messages, float64(sent.Bytes)/1e6)
		}
	}
	fmt.Fprintf(&text, "Runs: %d.\n\n", len(all[0].costs))
	text.WriteString("| Job | Contender | CPU-seconds | Wall seconds | Peak MB | Written MB | Broker's CPU-seconds |\n|---|---|--:|--:|--:|--:|--:|\n")
	for _, r := range all {
		fmt.Fprintf(&text, "| %s | %s | %s | %s | %s | %s | %s |\n", r.job.name, r.contender.name,
			r.cell(cpu, 2), r.cell(wall, 2), r.cell(peakMB, 0), r.cell(writtenMB, 1), r.cell(broker, 1))
		if r.contender.name == flinkStart {
			fmt.Fprintf(&text, "| %s | flink, less start-up | %.2f | %.2f | | | |\n", r.job.name, all.work(r.workload, r.job.name, flink),
				all.median(r.workload, r.job.name, flink, wall)-all.median(r.workload, r.job.name, flinkStart, wall))
		}
	}
	return text.String()
}

func (r *result) cell(of figure, decimals int) string {
	median, least, most := r.spread(of)
	number := func(value float64) string { return fmt.Sprintf("%.*f", decimals, value) }
	switch {
	case most == 0:
		return ""
	case number(least) == number(most):
		return number(median)
	}
	return fmt.Sprintf("%s (%s–%s)", number(median), number(least), number(most))
}
