package status

import (
	"fmt"
	"slices"

	"github.com/dustin/go-humanize"

	"bronzed/internal/inspect/overview"
	"bronzed/internal/sys/words"
)

// Columns names the cells of a Summary.
func Columns() []string { return []string{"LAG", "OLDEST", "LAST BATCH", "PENDING"} }

// problemKinds has the worst last: those that lose records, after those that keep them from landing.
var problemKinds = []string{
	"refused_contract",
	"iceberg",
	"erasure",
	"rewrite",
	"unloaded",
	"unpublished",
	"no_ledger",
	"unavailable",
	"broker",
	"recreated",
	"not_running",
	"not_landing",
	"spool",
	"stopped",
	"halted",
	"bad_contract",
	"gap",
	"retention",
}

// Summary implements overview.Report. The state is the kind of the worst problem.
func (r *Report) Summary() overview.Summary {
	s := overview.Summary{State: "ok", Cells: r.cells()}
	if len(r.Problems) == 0 {
		if r.Topic != nil {
			s.Weight = r.Topic.Lag
		}
		return s
	}

	rank := func(p Problem) int { return slices.Index(problemKinds, p.Kind) }
	worst := slices.MaxFunc(r.Problems, func(a, b Problem) int { return rank(a) - rank(b) })
	s.State = worst.Kind
	if worst.Kind == "broker" && r.lacksTopic {
		s.State = "no_topic"
	}
	s.Weight = int64(rank(worst))
	for _, problem := range r.Problems {
		s.Details = append(s.Details, problem.paragraph("Problem"))
	}
	for _, note := range r.Notes {
		s.Details = append(s.Details, note.paragraph("Note"))
	}
	return s
}

func (r *Report) cells() []string {
	lag := "-"
	oldest := "-"
	if r.Topic != nil {
		lag = humanize.Comma(r.Topic.Lag)
		if r.Topic.Oldest != nil {
			oldest = words.Span(r.Time.Sub(*r.Topic.Oldest))
		}
	}
	lastBatch := "-"
	if r.LastBatch != nil {
		lastBatch = words.Span(r.Time.Sub(r.LastBatch.Time)) + " ago"
	}
	return []string{lag, oldest, lastBatch, fmt.Sprint(r.Pending)}
}
