package status

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"text/tabwriter"
	"time"

	"github.com/dustin/go-humanize"

	"bronzed/internal/words"
)

// The rest is left to the JSON form.
const mostPartitionsShown = 12

// String is the report for a person. What to do comes last, where the eye is.
func (r *Report) String() string {
	var text strings.Builder
	table := tabwriter.NewWriter(&text, 0, 0, 2, ' ', 0)
	fmt.Fprintf(table, "Source\t%s, at entry %d\n", r.Source, r.LastEntry)
	if t := r.Topic; t != nil {
		fmt.Fprintf(table, "Topic\t%s, %s\n", t.Name, words.Plural(len(t.Partitions), "partition", "partitions"))
		if t.Members != nil {
			fmt.Fprintf(table, "Group\t%s, %s\n", t.Group, words.Plural(*t.Members, "member", "members"))
		}
		fmt.Fprintf(table, "Lag\t%s\nRetention\t%s\n", t.lag(r.Time), t.retention())
	}
	fmt.Fprintf(table, "Last batch\t%s\nPending\t%s\n", r.lastBatch(), words.Plural(r.Pending, "batch", "batches"))
	if r.Topic != nil {
		r.Topic.writePartitions(table)
	}
	_ = table.Flush() // it writes to memory

	for _, note := range r.Notes {
		fmt.Fprintf(&text, "\nNote: %s\n  Next: %s\n", note.What, note.Next)
	}
	for _, problem := range r.Problems {
		fmt.Fprintf(&text, "\nProblem: %s\n  Next: %s\n", problem.What, problem.Next)
	}
	if len(r.Problems) == 0 {
		text.WriteString("\nNothing is stuck.\n")
	}
	return text.String()
}

func (r *Report) lastBatch() string {
	b := r.LastBatch
	if b == nil {
		return "none found"
	}
	return fmt.Sprintf("entry %d, %s ago: %s in %s of %s, sealed by %s, %s", b.Entry, words.Span(r.Time.Sub(b.Time)),
		words.Plural(b.Records, "record", "records"), words.Plural(b.Files, "file", "files"), words.Bytes(b.Bytes), b.Cause, b.Load)
}

func (t *Topic) lag(now time.Time) string {
	if t.Oldest == nil {
		return words.Plural(t.Lag, "offset", "offsets")
	}
	return fmt.Sprintf("%s; the oldest record has waited %s", words.Plural(t.Lag, "offset", "offsets"), words.Span(now.Sub(*t.Oldest)))
}

func (t *Topic) retention() string {
	if t.RetentionSeconds == nil {
		return "no limit of age is known"
	}
	text := words.Span(time.Duration(*t.RetentionSeconds) * time.Second)
	if t.HeadroomSeconds != nil {
		text += ", of which that record has " + words.Span(time.Duration(*t.HeadroomSeconds)*time.Second) + " left"
	}
	return text
}

func (t *Topic) writePartitions(table *tabwriter.Writer) {
	shown := slices.Clone(t.Partitions)
	if len(shown) > mostPartitionsShown {
		slices.SortStableFunc(shown, func(a, b Partition) int { return cmp.Compare(b.Lag, a.Lag) })
		shown = shown[:mostPartitionsShown]
	}
	fmt.Fprint(table, "\nPARTITION\tLOG START\tNEXT\tLOG END\tLAG\tHEADROOM\n")
	for _, p := range shown {
		fmt.Fprintf(table, "%d\t%d\t%d\t%d\t%s\t%s\n", p.Partition, p.Start, p.Next, p.End, humanize.Comma(p.Lag), humanize.Comma(p.Headroom))
	}
	if rest := len(t.Partitions) - len(shown); rest > 0 {
		fmt.Fprintf(table, "and %d more that lag no further\n", rest)
	}
}
