package audit

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"text/tabwriter"
	"time"

	"github.com/dustin/go-humanize"

	"bronzed/internal/sys/words"
)

// The text shows no more than this. The JSON form has the rest.
const (
	maxPartitionsShown = 24
	maxEventsShown     = 10
	maxLostShown       = 3
)

// String is the report for a person: paragraphs, of which the last is the verdict.
func (r *Report) String() string {
	paragraphs := []string{r.totals()}
	for _, s := range r.Streams {
		paragraphs = append(paragraphs, s.table())
	}
	paragraphs = append(paragraphs, r.history(), strings.Join(r.Notes, "\n"), r.faults(), r.verdict())
	return strings.Join(slices.DeleteFunc(paragraphs, func(p string) bool { return p == "" }), "\n\n") + "\n"
}

func (r *Report) totals() string {
	switch {
	case r.LastEntry == 0:
		return fmt.Sprintf("The ledger of %s is empty: nothing has landed, or store.url is wrong.", r.Source)
	case r.FirstEntry > r.LastEntry:
		return fmt.Sprintf("%s has no entry that recent: its last is %d.", r.Source, r.LastEntry)
	}

	text := fmt.Sprintf(
		"%s, entries %d-%d: %s in %s, %s, %s",
		r.Source,
		r.FirstEntry,
		r.LastEntry,
		words.Plural(r.Records, "record", "records"),
		words.Plural(r.Batches, "batch", "batches"),
		words.Plural(r.Files, "file", "files"),
		words.Bytes(r.Bytes),
	)

	text += counts("\nRows: ", r.Rows)
	text += counts("\nQuarantined: ", r.Quarantined)
	return text + r.Warehouse.summary() + r.icebergSummary()
}

func (l *Loaded) summary() string {
	if l == nil {
		return ""
	}
	return fmt.Sprintf(
		"\nIn Snowflake: %s of %s; %s on the way",
		words.Plural(l.Rows, "row", "rows"),
		words.Plural(l.Files, "file", "files"),
		words.Plural(l.Waiting, "file", "files"),
	)
}

func counts(label string, byName map[string]int64) string {
	if len(byName) == 0 {
		return ""
	}
	return label + words.Counts(byName)
}

func (s *Stream) table() string {
	var text strings.Builder
	fmt.Fprintf(&text, "Stream %s: %s\n", s.ID, describeTopic(s.Stream))
	table := tabwriter.NewWriter(&text, 0, 0, 2, ' ', tabwriter.AlignRight)
	row := func(name, start, next any, p *Partition) {
		lag := "-"
		if p.Lag != nil {
			lag = humanize.Comma(*p.Lag)
		}

		fmt.Fprintf(
			table,
			"%v\t%v\t%v\t%s\t%s\t%s\t\n",
			name,
			start,
			next,
			humanize.Comma(p.Records),
			humanize.Comma(p.Lost),
			lag,
		)
	}

	fmt.Fprint(table, "PARTITION\tSTART\tNEXT\tRECORDS\tLOST\tLAG\t\n")
	shown := s.Partitions[:min(len(s.Partitions), maxPartitionsShown)]
	for _, p := range shown {
		row(p.Partition, p.Start, p.Next, p)
	}

	rest := s.Partitions[len(shown):]
	if len(rest) > 0 {
		row(fmt.Sprintf("%d more", len(rest)), "", "", sum(rest))
	}
	if len(s.Partitions) > 1 {
		row("all", "", "", sum(s.Partitions))
	}

	_ = table.Flush() // writing to a Builder cannot fail
	return strings.TrimSuffix(text.String(), "\n")
}

// sum adds up partitions. The total has a lag only if every partition has one.
func sum(partitions []*Partition) *Partition {
	total := &Partition{Lag: new(int64)}
	for _, p := range partitions {
		total.Records += p.Records
		total.Lost += p.Lost
		if p.Lag == nil {
			total.Lag = nil
		} else if total.Lag != nil {
			*total.Lag += *p.Lag
		}
	}
	return total
}

func (r *Report) history() string {
	var lines []string
	shown := r.Events[max(0, len(r.Events)-maxEventsShown):]
	if len(shown) < len(r.Events) {
		lines = append(lines, "Earlier events are in --json.")
	}

	for _, e := range shown {
		line := fmt.Sprintf(
			"Entry %d, %s: %s",
			e.Entry,
			e.Time.UTC().Format(time.RFC3339),
			cmp.Or(e.Note, string(e.Kind)),
		)

		for _, lost := range e.Lost[:min(len(e.Lost), maxLostShown)] {
			line += "; " + lost.String()
		}

		if len(e.Lost) > maxLostShown {
			line += fmt.Sprintf("; %d more", len(e.Lost)-maxLostShown)
		}
		if e.AcceptedBy > 0 {
			line += fmt.Sprintf(" (accepted by entry %d)", e.AcceptedBy)
		}
		lines = append(lines, line)
	}
	return strings.Join(lines, "\n")
}

// faults lists the findings. Consecutive findings with the same remedy have it once, below the last.
func (r *Report) faults() string {
	var lines []string
	for i, finding := range r.Findings {
		lines = append(lines, finding.String())
		if i+1 == len(r.Findings) || r.Findings[i+1].Remedy != finding.Remedy {
			lines = append(lines, "  "+finding.Remedy)
		}
	}
	if r.FindingsOmitted > 0 {
		lines = append(lines, words.Plural(r.FindingsOmitted, "more finding is", "more findings are")+" left out.")
	}
	return strings.Join(lines, "\n")
}

func (r *Report) verdict() string {
	switch {
	case !r.Passed:
		return "FAILED"
	case r.FirstEntry > r.LastEntry:
		return ""
	case r.Deep:
		return "PASSED: every offset is accounted for, and every file holds the rows that the ledger says."
	}
	return "PASSED: every offset is accounted for, and every file is there at its size. --deep also reads the files."
}
