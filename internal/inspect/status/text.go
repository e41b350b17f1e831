package status

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/dustin/go-humanize"

	"bronzed/internal/sys/words"
)

// The text shows no more partitions than this. The JSON form has them all.
const maxPartitionsShown = 12

// String is the report for a person. What to do comes last, so that it stays on the screen.
func (r *Report) String() string {
	var text strings.Builder
	text.WriteString(words.Table(r.figures()))
	if r.Topic != nil {
		text.WriteString("\n" + r.Topic.partitionTable())
	}

	for _, note := range r.Notes {
		text.WriteString("\n" + note.paragraph("Note"))
	}

	for _, problem := range r.Problems {
		text.WriteString("\n" + problem.paragraph("Problem"))
	}

	if len(r.Problems) == 0 {
		text.WriteString("\nNothing is stuck.\n")
	}
	return text.String()
}

func (p Problem) paragraph(label string) string {
	return fmt.Sprintf("%s: %s\n  Next: %s\n", label, p.What, p.Next)
}

func (r *Report) figures() [][]string {
	rows := [][]string{{"Source", fmt.Sprintf("%s, at entry %d", r.Source, r.LastEntry)}}
	t := r.Topic
	if t != nil {
		rows = append(rows, []string{
			"Topic",
			t.Name + ", " + words.Plural(len(t.Partitions)+len(t.Unavailable), "partition", "partitions"),
		})
		if t.Members != nil {
			rows = append(rows, []string{"Group", t.Group + ", " + words.Plural(*t.Members, "member", "members")})
		}
		rows = append(rows, []string{"Lag", t.lag(r.Time)}, []string{"Retention", t.retention()})
	}

	rows = append(rows, []string{"Last batch", r.lastBatch()}, []string{
		"Pending",
		words.Plural(r.Pending, "batch", "batches"),
	})
	for _, table := range r.Iceberg {
		rows = append(rows, []string{"Iceberg", table.String()})
	}
	return rows
}

func (r *Report) lastBatch() string {
	b := r.LastBatch
	if b == nil {
		return "none found"
	}

	return fmt.Sprintf(
		"entry %d, %s ago: %s in %s of %s, sealed by %s, %s",
		b.Entry,
		words.Span(r.Time.Sub(b.Time)),
		words.Plural(b.Records, "record", "records"),
		words.Plural(b.Files, "file", "files"),
		words.Bytes(b.Bytes),
		b.Cause,
		b.Load,
	)
}

func (t *Topic) lag(now time.Time) string {
	if t.Oldest == nil {
		return words.Plural(t.Lag, "offset", "offsets")
	}
	return fmt.Sprintf(
		"%s; the oldest record has waited %s",
		words.Plural(t.Lag, "offset", "offsets"),
		words.Span(now.Sub(*t.Oldest)),
	)
}

func (t *Topic) retention() string {
	if t.RetentionSeconds == nil {
		return "no time limit is known"
	}
	text := words.Span(time.Duration(*t.RetentionSeconds) * time.Second)
	if t.HeadroomSeconds != nil {
		text += ", of which that record has " + words.Span(time.Duration(*t.HeadroomSeconds)*time.Second) + " left"
	}
	return text
}

func (t *Topic) partitionTable() string {
	shown := slices.Clone(t.Partitions)
	if len(shown) > maxPartitionsShown {
		slices.SortStableFunc(shown, func(a, b Partition) int { return cmp.Compare(b.Lag, a.Lag) })
		shown = shown[:maxPartitionsShown]
	}

	rows := [][]string{{"PARTITION", "LOG START", "NEXT", "LOG END", "LAG", "HEADROOM"}}
	for _, p := range shown {
		rows = append(rows, []string{
			fmt.Sprint(p.Partition),
			fmt.Sprint(p.Start),
			fmt.Sprint(p.Next),
			fmt.Sprint(p.End),
			humanize.Comma(p.Lag),
			humanize.Comma(p.Headroom),
		})
	}

	rest := len(t.Partitions) - len(shown)
	if rest > 0 {
		rows = append(rows, []string{fmt.Sprintf("and %d more with no more lag than these", rest)})
	}

	for _, partition := range t.Unavailable {
		rows = append(rows, []string{fmt.Sprint(partition), "unavailable"})
	}
	return words.Table(rows)
}
