package main

import (
	"fmt"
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

// results are those of one workload.
type results []*result

// A figure picks one number from a cost.
type figure func(cost) float64

func cpu(c cost) float64       { return c.CPU }
func wall(c cost) float64      { return c.Wall }
func broker(c cost) float64    { return c.BrokerCPU }
func peakMB(c cost) float64    { return c.Peak / 1e6 }
func writtenMB(c cost) float64 { return c.Written / 1e6 }
func records(c cost) float64   { return c.Records }

func (r *result) spread(of figure) (median, least, most float64) {
	values := make([]float64, len(r.costs))
	for i, c := range r.costs {
		values[i] = of(c)
	}
	slices.Sort(values)

	middle := len(values) / 2
	median = values[middle]
	if len(values)%2 == 0 {
		median = (values[middle-1] + values[middle]) / 2
	}
	return median, values[0], values[len(values)-1]
}

func (r *result) median(of figure) float64 {
	median, _, _ := r.spread(of)
	return median
}

// find returns a contender's result for a job, or nil.
func (all results) find(job, contender string) *result {
	for _, r := range all {
		if r.job.name == job && r.contender.name == contender {
			return r
		}
	}
	return nil
}

// work returns the median of a figure. For Flink, that is without its start-up.
func (all results) work(r *result, of figure) float64 {
	if r.contender.name == flink {
		return r.median(of) - all.find(r.job.name, flinkStart).median(of)
	}
	return r.median(of)
}

// table lays the results out in Markdown.
func (all results) table() string {
	var text strings.Builder
	fmt.Fprintf(&text, "\n## %s\n\n", all[0].workload)

	described := map[*backlog]bool{}
	for _, r := range all {
		if described[r.job.backlog] {
			continue
		}
		described[r.job.backlog] = true
		sent := r.job.backlog.sent
		fmt.Fprintf(&text, "%d messages, %.0f MB. ", sent.Messages, float64(sent.Bytes)/1e6)
	}
	fmt.Fprintf(&text, "Runs: %d.\n\n", len(all[0].costs))

	text.WriteString("| Job | Contender | CPU-seconds | Wall seconds | Peak MB | Written MB | Broker's CPU-seconds |\n")
	text.WriteString("|---|---|--:|--:|--:|--:|--:|\n")
	for _, r := range all {
		fmt.Fprintf(&text, "| %s | %s | %s | %s | %s | %s | %s |\n", r.job.name, r.contender.name,
			r.cell(cpu, 2), r.cell(wall, 2), r.cell(peakMB, 0), r.cell(writtenMB, 1), r.cell(broker, 1))
		if r.contender.name == flinkStart {
			whole := all.find(r.job.name, flink)
			fmt.Fprintf(&text, "| %s | flink, less start-up | %.2f | %.2f | | | |\n",
				r.job.name, all.work(whole, cpu), all.work(whole, wall))
		}
	}
	return text.String()
}

// ratios lays out bronzed's medians as multiples of each rival's. It is empty if bronzed had no rival.
func (all results) ratios() string {
	var rows strings.Builder
	for _, rival := range all {
		own := all.find(rival.job.name, bronzed)
		if own == nil || own == rival || rival.contender.name == flinkStart {
			continue
		}
		fmt.Fprintf(&rows, "| %s | %s | %s | %s | %s |\n", rival.job.name, rival.contender.name,
			ratio(own.median(cpu), all.work(rival, cpu)),
			ratio(own.median(peakMB), rival.median(peakMB)),
			ratio(own.median(writtenMB), rival.median(writtenMB)))
	}

	if rows.Len() == 0 {
		return ""
	}
	return "\n| Job | Ratio of bronzed to | CPU | Peak | Written |\n|---|---|--:|--:|--:|\n" + rows.String()
}

func ratio(own, rival float64) string {
	if rival <= 0 {
		return ""
	}
	return fmt.Sprintf("%.2f", own/rival)
}

func (r *result) cell(of figure, decimals int) string {
	median, least, most := r.spread(of)
	if most == 0 {
		return ""
	}

	number := func(value float64) string { return fmt.Sprintf("%.*f", decimals, value) }
	if number(least) == number(most) {
		return number(median)
	}
	return fmt.Sprintf("%s (%s–%s)", number(median), number(least), number(most))
}
