package audit

import (
	"fmt"

	"github.com/dustin/go-humanize"

	"bronzed/internal/inspect/overview"
	"bronzed/internal/sys/words"
)

// Columns names the cells of a Summary.
func Columns() []string { return []string{"FAULTS", "RECORDS", "FILES", "SIZE", "LAG"} }

// Summary implements overview.Report.
func (r *Report) Summary() overview.Summary {
	faults := int64(len(r.Findings)) + r.FindingsOmitted
	s := overview.Summary{
		State:  "ok",
		Weight: faults,
		Cells: []string{
			humanize.Comma(faults), humanize.Comma(r.Records), humanize.Comma(r.Files), words.Bytes(r.Bytes), r.lag(),
		},
	}
	if r.Passed {
		return s
	}

	const maxFindingsShown = 5
	brief := *r
	brief.Findings = r.Findings[:min(len(r.Findings), maxFindingsShown)]
	brief.FindingsOmitted = faults - int64(len(brief.Findings))
	detail := brief.faults()
	if brief.FindingsOmitted > 0 {
		detail += fmt.Sprintf("\n  To see them all, run this again with --source %s.", r.Source)
	}
	s.State = "failed"
	s.Details = []string{detail}
	return s
}

// lag is that of the stream which the broker has now. No other has one.
func (r *Report) lag() string {
	for _, s := range r.Streams {
		total := sum(s.Partitions)
		if len(s.Partitions) > 0 && total.Lag != nil {
			return humanize.Comma(*total.Lag)
		}
	}
	return "-"
}
