package drift

import (
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/dustin/go-humanize"

	"bronzed/internal/inspect/infer"
	"bronzed/internal/sys/words"
	"bronzed/schemas"
)

// Report is what `bronzed drift` prints.
type Report struct {
	Source   string    `json:"source"`
	Batches  int       `json:"batches"`
	Rows     int64     `json:"rows"`
	Findings []Finding `json:"findings"`
	// Minor counts the findings that are left out for their small share.
	Minor int `json:"minor,omitempty"`
	// Written is set by Write.
	Written *Written `json:"written,omitempty"`

	commands commands
}

// Warehouse is what a report asks about the tables downstream.
type Warehouse struct {
	// IsLoaded is true if a loader fills tables in Snowflake, which must then get each new column.
	IsLoaded bool
	Reaches  func(c *schemas.Contract, field string) []string
	// Builds reports whether silver and gold can be built on a contract.
	Builds func(*schemas.Contract) bool
}

// Report lists the findings that touch at least a share of the rows.
// The commands that it advises get the settings, which are flags written for a shell.
func (s *Survey) Report(minShare float64, w Warehouse, settings []string) (*Report, error) {
	additions, err := s.additions()
	if err != nil {
		return nil, err
	}

	r := &Report{Source: s.contract.Name, Batches: s.batches, Rows: s.total.Rows, Findings: []Finding{}}
	r.commands = commands{source: s.contract.Name, settings: settings, isLoaded: w.IsLoaded}
	for _, f := range s.Findings() {
		change := f.Share
		if f.Before != nil {
			change = math.Abs(f.Share - *f.Before)
		}
		if change < minShare {
			r.Minor++
			continue
		}

		if f.Kind == schemas.Undeclared {
			f.addition = additions[f.Name]
		}
		f.Accept = advise(s.contract, &f, r.commands)
		f.Reaches = w.Reaches(s.contract, f.Field)
		if f.Accept.change != nil && w.Builds(s.contract) {
			f.Accept.Breaks = !w.Builds(f.Accept.applyTo(s.contract, f.Field))
		}
		r.Findings = append(r.Findings, f)
	}
	return r, nil
}

// Err is nil unless there is drift.
func (r *Report) Err() error {
	if len(r.Findings) == 0 {
		return nil
	}
	return errors.New("the data has drifted: " + words.Plural(len(r.Findings), "finding", "findings"))
}

// Headline says in a few words what was found.
func (f Finding) Headline() string {
	switch {
	case f.Kind == schemas.Undeclared && f.Name == "":
		return "undeclared fields whose names are withheld"
	case f.Kind == schemas.Undeclared:
		return "undeclared field " + infer.Scalar(f.Name)
	case f.Kind == schemas.UnknownValue && f.Name == "":
		return f.Field + " has unknown values that are withheld"
	case f.Kind == schemas.UnknownValue:
		return f.Field + " has the unknown value " + infer.Scalar(f.Name)
	case f.Kind == schemas.WrongType:
		return f.Field + " is of the wrong type"
	case f.Kind == schemas.Missing:
		return f.Field + " is required, and missing"
	case f.Kind == goneMissing:
		return f.Field + " has gone missing"
	}
	return f.Field + " is " + infer.Scalar(f.Name) + " in a sharply different share"
}

func (r *Report) String() string {
	var text strings.Builder
	for _, f := range r.Findings {
		text.WriteString(f.paragraph() + "\n")
	}

	if r.Written != nil {
		text.WriteString(r.Written.String() + "\n")
	}

	verdict := "No drift"
	if len(r.Findings) > 0 {
		verdict = words.Plural(len(r.Findings), "finding", "findings")
	}

	fmt.Fprintf(
		&text,
		"%s in %s of %s, in %s.",
		verdict,
		words.Plural(r.Rows, "row", "rows"),
		r.Source,
		words.Plural(r.Batches, "batch", "batches"),
	)

	if r.Minor > 0 {
		fmt.Fprintf(&text, " %d more under --min-share.", r.Minor)
	}

	isWithheld := func(f Finding) bool {
		return f.Name == "" && (f.Kind == schemas.Undeclared || f.Kind == schemas.UnknownValue)
	}
	if slices.ContainsFunc(r.Findings, isWithheld) {
		text.WriteString("\nA name is withheld if it might be personal, is one of very many, " +
			"or its rows are gone or cannot be read. Look at its first row in bronze.")
	}
	return text.String() + "\n"
}

func (f Finding) paragraph() string {
	var text strings.Builder
	line := func(label, format string, args ...any) {
		fmt.Fprintf(&text, "  %-8s %s\n", label, fmt.Sprintf(format, args...))
	}

	text.WriteString(f.Headline() + "\n")
	if f.Before == nil {
		line("rows", "%s (%s of the rows since it was first seen)", humanize.Comma(f.Rows), words.Percent(f.Share))
	} else {
		line("rows", "%s, or %s; before, %s", humanize.Comma(f.Rows), words.Percent(f.Share), words.Percent(*f.Before))
	}

	first := fmt.Sprintf("%s, entry %d", f.First.Time.Format(time.RFC3339), f.First.Entry)
	if f.First.At != "" {
		first += ", at " + f.First.At
	}
	if f.First.OrEarlier {
		first += ", or before --since"
	}

	line("first", "%s", first)
	if f.LastSeen.After(f.First.Time) {
		line("last", "%s", f.LastSeen.Format(time.RFC3339))
	}

	line("reaches", "%s", strings.Join(f.Reaches, "\n           "))
	advice := func(label string, a *Advice) {
		line(label, "%s", a.How)
		for yaml := range strings.Lines(a.YAML) {
			line("", "  %s", strings.TrimSuffix(yaml, "\n"))
		}
		if a.Backfill != "" {
			line("backfill", "%s", a.Backfill)
		}
	}

	advice("accept", &f.Accept)
	if f.Accept.Expose != nil {
		advice("or", f.Accept.Expose)
	}
	if f.Accept.Breaks {
		line("but", "silver and gold need %s as it is declared: unless an alias will do, fix the producer", f.Field)
	}
	return text.String()
}
