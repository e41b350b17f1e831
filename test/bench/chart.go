package main

import (
	"fmt"
	"slices"
	"strings"
)

// The colours are mid-tones, to be read on a light page and on a dark one.
const (
	inkColour   = "#737c87"
	ownColour   = "#c67a2e"
	otherColour = "#8c959f"
)

// Sizes, in pixels.
const (
	chartWidth = 640
	labelWidth = 180
	longestBar = 410
	lineHeight = 22
	barHeight  = 15
)

var chartLabels = map[string]string{
	reference: "reference loop",
	bronzed:   "bronzed",
	baseline:  "bronzed, earlier build",
	rust:      "Rust, librdkafka, arrow-rs",
	pyarrow:   "confluent-kafka, pyarrow",
	flink:     "Flink, less start-up",
	bento:     "Bento",
}

// chart draws the CPU-seconds as bars, job by job, on one scale.
func (all results) chart() string {
	seconds := func(r *result) float64 { return max(0, all.work(r, cpu)) }
	bars := slices.DeleteFunc(slices.Clone(all), func(r *result) bool { return r.contender.name == flinkStart })
	var most float64
	for _, r := range bars {
		most = max(most, seconds(r))
	}

	var body strings.Builder
	y := lineHeight
	title := fmt.Sprintf("CPU-seconds for %d messages; less is better", all[0].job.backlog.sent.Messages)
	fmt.Fprintf(&body, `<text x="8" y="%d">%s</text>`+"\n", y, title)

	for i, r := range bars {
		if i == 0 || r.job.name != bars[i-1].job.name {
			y += lineHeight * 3 / 2
			heading := strings.ToUpper(r.job.name[:1]) + r.job.name[1:]
			fmt.Fprintf(&body, `<text x="8" y="%d" font-weight="bold">%s</text>`+"\n", y, heading)
		}
		y += lineHeight

		colour := otherColour
		if r.contender.name == bronzed {
			colour = ownColour
		}
		length := longestBar * seconds(r) / most
		fmt.Fprintf(&body, `<text x="8" y="%d">%s</text>`, y, chartLabels[r.contender.name])
		fmt.Fprintf(&body, `<rect x="%d" y="%d" width="%.1f" height="%d" rx="2" fill="%s"/>`,
			labelWidth, y-barHeight+3, length, barHeight, colour)
		fmt.Fprintf(&body, `<text x="%.1f" y="%d">%.1f</text>`+"\n", labelWidth+length+6, y, seconds(r))
	}

	const svg = `<svg xmlns="http://www.w3.org/2000/svg" width="%d" height="%d" viewBox="0 0 %[1]d %[2]d" ` +
		`role="img" font-family="sans-serif" font-size="13" fill="%s">` + "\n<title>%s</title>\n%s</svg>\n"
	return fmt.Sprintf(svg, chartWidth, y+lineHeight/2, inkColour, title, &body)
}
