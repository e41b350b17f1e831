package starter

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"bronzed/internal/inspect/infer"
	"bronzed/internal/sys/words"
	"bronzed/schemas"
)

// Report is what Init has done. It quotes no sampled value.
type Report struct {
	Topics []*Topic `json:"topics"`
	Files  []string `json:"files"` // that were written
	Notes  []string `json:"notes"`
	Next   []string `json:"next"` // commands
}

// Status is what has become of a topic.
type Status string

// The statuses.
const (
	Written Status = "written"
	Kept    Status = "kept"    // it has a contract already
	Skipped Status = "skipped" // a * matches it, and it is some tool's own
	Failed  Status = "failed"
)

// Topic is the outcome of one topic, or of a pattern that matches none.
type Topic struct {
	Topic  string `json:"topic"`
	Status Status `json:"status"`
	Reason string `json:"reason,omitzero"` // why it was skipped, or has failed
	Source string `json:"source,omitzero"`

	// These are of a contract that was written.
	File     string           `json:"file,omitzero"`
	Sampled  int              `json:"sampled,omitzero"`
	Format   schemas.Format   `json:"format,omitzero"`
	Envelope schemas.Envelope `json:"envelope,omitzero"`
	Key      []string         `json:"key,omitzero"`
	Subject  []string         `json:"subject,omitzero"`
	Columns  []Column         `json:"columns,omitzero"`
	Doubts   []string         `json:"doubts,omitzero"`

	isNamed      bool // in full, and not by a *
	yaml         []byte
	sampleDoubts []string // those of Doubts that are about the sample
}

// Column is a field of an inferred contract.
type Column struct {
	Name string       `json:"name"`
	Type schemas.Type `json:"type"`
	Path []string     `json:"path,omitzero"`
	PII  schemas.PII  `json:"pii,omitzero"`
}

func (t *Topic) describe(c *schemas.Contract) {
	t.Format = c.Format
	t.Envelope = c.Envelope
	t.Key = c.Key
	t.Subject = c.Privacy.Subject
	for _, field := range c.Fields {
		t.Columns = append(t.Columns, Column{Name: field.Name, Type: field.Type, Path: field.Path, PII: field.PII})
	}
}

// AddNote adds a sentence for the report's reader.
func (r *Report) AddNote(format string, args ...any) {
	r.Notes = append(r.Notes, fmt.Sprintf(format, args...))
}

func (r *Report) with(status Status) (topics []*Topic) {
	for _, topic := range r.Topics {
		if topic.Status == status {
			topics = append(topics, topic)
		}
	}
	return topics
}

// Err is nil if every topic that was asked for has a contract, and there is one.
func (r *Report) Err() error {
	failed := r.with(Failed)
	asked := len(r.Topics) - len(r.with(Skipped))
	switch {
	case asked == 0:
		return errors.New("only internal topics match; to take one of them, name it in full")
	case len(failed) == 1:
		return fmt.Errorf("no contract for %s: %s", failed[0].Topic, words.Printable(failed[0].Reason))
	case len(failed) > 1:
		return fmt.Errorf("no contract for %d of %d topics", len(failed), asked)
	default:
		return nil
	}
}

// mostInFull is how many contracts are shown column by column. More get a line each.
const mostInFull = 3

func (r *Report) String() string {
	var paragraphs []string
	if written := r.with(Written); len(written) > mostInFull {
		paragraphs = append(paragraphs, contractTable(written), sampleDoubts(written))
	} else {
		for _, topic := range written {
			paragraphs = append(paragraphs, topic.contractText())
		}
	}

	var others strings.Builder
	if kept := r.with(Kept); len(kept) > mostInFull {
		fmt.Fprintf(&others, "%s: kept, as they have contracts\n", topicNames(kept))
	} else {
		for _, topic := range kept {
			fmt.Fprintf(&others, "%s: kept, as source %s\n", topic.Topic, topic.Source)
		}
	}
	for _, topic := range r.with(Skipped) {
		fmt.Fprintf(&others, "%s: skipped, as it is %s\n", topic.Topic, topic.Reason)
	}
	for _, topic := range r.with(Failed) {
		fmt.Fprintf(&others, "%s: no contract: %s\n", topic.Topic, words.Printable(topic.Reason))
	}
	if others.Len() > 0 {
		paragraphs = append(paragraphs, others.String())
	}

	paragraphs = append(paragraphs, strings.Join(append([]string{r.filesText()}, r.Notes...), "\n")+"\n")
	if len(r.Next) > 0 {
		paragraphs = append(paragraphs,
			"Read the contracts, especially which fields are personal, and then run:\n"+
				indent(strings.Join(r.Next, "\n")+"\n"))
	}
	return strings.Join(paragraphs, "\n")
}

func (r *Report) filesText() string {
	contracts := r.with(Written)
	isContract := func(name string) bool {
		return slices.ContainsFunc(contracts, func(t *Topic) bool { return t.File == name })
	}
	written := slices.DeleteFunc(slices.Clone(r.Files), isContract)
	if len(contracts) > 0 {
		written = append(written, words.Plural(len(contracts), "contract", "contracts"))
	}
	if len(written) == 0 {
		return "Nothing was written."
	}
	return "Wrote " + strings.Join(written, ", ") + "."
}

func topicNames(topics []*Topic) string {
	var names []string
	for _, topic := range topics {
		names = append(names, topic.Topic)
	}
	return schemas.ListNames(names)
}

func contractTable(topics []*Topic) string {
	rows := [][]string{{"TOPIC", "FILE", "FORMAT", "COLUMNS", "TO CHECK", "PERSONAL"}}
	for _, t := range topics {
		var personal []string
		for _, column := range t.Columns {
			if column.PII != "" {
				personal = append(personal, column.Name)
			}
		}
		rows = append(rows, []string{
			t.Topic, t.File, t.kind(), fmt.Sprint(len(t.Columns)), fmt.Sprint(len(t.Doubts)),
			cmp.Or(schemas.ListNames(personal), "no column"),
		})
	}
	return words.Table(rows)
}

// sampleDoubts lists the doubts that the contracts' files lack, each once.
func sampleDoubts(topics []*Topic) string {
	having := map[string][]*Topic{}
	for _, topic := range topics {
		for _, doubt := range topic.sampleDoubts {
			having[doubt] = append(having[doubt], topic)
		}
	}

	text := "What to check in a contract is in its comments.\n"
	for _, doubt := range slices.Sorted(maps.Keys(having)) {
		text += fmt.Sprintf("%s: check: %s\n", topicNames(having[doubt]), words.Printable(doubt))
	}
	return text
}

func (t *Topic) kind() string {
	if t.Envelope == "" {
		return string(t.Format)
	}
	return string(t.Format) + ", " + string(t.Envelope)
}

func (t *Topic) contractText() string {
	heading := fmt.Sprintf("%s: %s (%s), from %s\n",
		t.Topic, words.Printable(t.File), t.kind(), words.Plural(t.Sampled, "record", "records"))

	rows := [][]string{{"COLUMN", "TYPE", "PATH"}}
	for _, column := range t.Columns {
		path := strings.Join(column.Path, ", ")
		if path == "" {
			path = "-"
		}
		rows = append(rows, []string{column.Name, string(column.Type), path})
	}
	text := words.Table(rows)

	if len(t.Key) > 0 {
		text += "key: " + strings.Join(t.Key, ", ") + "\n"
	}
	if personal := t.personal(); len(personal) > 0 {
		text += "personal: " + strings.Join(personal, ", ") + "\n"
	} else {
		text += "personal: no column, so only what the daemon finds by name or by value goes to the vault\n"
	}
	if len(t.Subject) > 0 {
		text += "subject: " + strings.Join(t.Subject, ", ") + " (" + infer.SubjectNote(t.Subject) + ")\n"
	}
	for _, doubt := range t.Doubts {
		text += "check: " + words.Printable(doubt) + "\n"
	}
	return heading + indent(text)
}

// personal lists the personal columns, each with its kind.
func (t *Topic) personal() (columns []string) {
	for _, column := range t.Columns {
		if column.PII != "" {
			columns = append(columns, fmt.Sprintf("%s (%s)", column.Name, column.PII))
		}
	}
	return columns
}

func indent(text string) string {
	var indented strings.Builder
	for line := range strings.Lines(text) {
		indented.WriteString("  " + line)
	}
	return indented.String()
}
