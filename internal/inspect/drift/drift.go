// Package drift reads the censuses in a ledger. It finds where the data differs from
// its contract, and where it differs from its own past.
package drift

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	"bronzed/internal/inspect/infer"
	"bronzed/internal/lake/files/restore"
	"bronzed/internal/lake/ledger"
	"bronzed/schemas"
)

// The kinds of finding that take more than one batch to see. The others are a census's strays,
// which are the ways in which one batch's rows differ from the contract.
const (
	goneMissing schemas.StrayKind = "gone_missing"
	shifted     schemas.StrayKind = "shifted"
)

// Finding is one way in which the data has changed.
type Finding struct {
	Kind  schemas.StrayKind `json:"kind"`
	Field string            `json:"field,omitempty"`
	Name  string            `json:"name,omitempty"` // the undeclared key, or the value
	// Hash stands for the name in the ledger and in metrics, on a source with a vault.
	Hash string `json:"hash,omitempty"`

	Rows  int64   `json:"rows"`
	Share float64 `json:"share"`
	// Before is the share on earlier days, for a shift or a field gone missing.
	Before *float64 `json:"share_before,omitempty"`

	First    Occurrence `json:"first_seen"`
	LastSeen time.Time  `json:"last_seen"`

	Reaches []string `json:"reaches"`
	Accept  Advice   `json:"accept"`

	sentAs   string
	addition infer.Addition // for an undeclared key
}

// Occurrence is the batch in which something was seen, and for a stray its first row there.
type Occurrence struct {
	Entry int64     `json:"entry"`
	Time  time.Time `json:"time"`
	At    string    `json:"at,omitempty"` // partition:offset
	// OrEarlier is set for the first batch that was read, if the ledger has more.
	OrEarlier bool `json:"or_earlier,omitempty"`
}

// Survey takes in batches, oldest first, in memory that grows only with the hours they span.
type Survey struct {
	// Unreadable says why ReadNames could not read some of the names. Those are counted as withheld.
	Unreadable error

	contract *schemas.Contract
	names    Names
	unread   *Lookup // of the names that those lack
	entries  entries
	batches  int
	total    schemas.Census
	seen     map[strayID]*span
	fills    map[string]*fill
	hours    map[time.Time]*period
	rows     [][]byte // that have the undeclared keys, once ReadValues has run
}

// entries is the part of a ledger that a survey reads.
type entries struct {
	ledger      *ledger.Ledger
	first, last int64
	progress    func(done, total int64)
}

// isPartial reports whether earlier batches are left out. The first entry only opens the stream.
func (e entries) isPartial() bool { return e.first > 2 }

func idOf(stray schemas.Stray) strayID {
	return strayID{kind: stray.Kind, field: stray.Field, name: stray.Name}
}

// strayID is what makes the strays of different batches the same one.
type strayID struct {
	kind        schemas.StrayKind
	field, name string
}

// span is when a stray was seen.
type span struct {
	first      Occurrence
	last       time.Time
	lastEntry  int64
	rowsBefore int64
}

// NewSurvey returns a Survey that compares with the given contract. What was drift under an
// earlier contract, and is accepted by this one, is left out.
func NewSurvey(c *schemas.Contract, names Names) *Survey {
	return &Survey{
		contract: c,
		names:    names,
		unread:   NewLookup(c, names),
		seen:     map[strayID]*span{},
		fills:    map[string]*fill{},
		hours:    map[time.Time]*period{},
	}
}

// Read surveys a ledger's batches and imports. Rewrites hold rows that were counted before.
func Read(
	ctx context.Context,
	l *ledger.Ledger,
	c *schemas.Contract,
	since ledger.Since,
	progress func(done, total int64),
) (*Survey, error) {
	last, err := l.Last(ctx)
	if err != nil {
		return nil, err
	}
	if err := l.CheckOpened(); err != nil {
		return nil, err
	}

	s := NewSurvey(c, nil)
	first, err := l.Search(ctx, 0, last, since.Includes)
	if err != nil {
		return nil, err
	}
	if first == nil {
		return s, nil
	}

	s.entries = entries{ledger: l, first: first.Number, last: last.Number, progress: progress}
	return s, s.readEntries(ctx)
}

func (s *Survey) readEntries(ctx context.Context) error {
	e := s.entries
	for entry, err := range e.ledger.Entries(ctx, e.first, e.last) {
		if err != nil {
			return err
		}
		e.progress(entry.Number-e.first, e.last-e.first+1)
		if entry.IsOrigin() {
			s.Add(entry.Number, entry.Time, &entry.Batch.Census)
		}
	}
	return nil
}

// ReadNames reads the names that the ledger has only hashes of. Names decide what is still drift, and no
// census was kept, so it returns another survey of the same entries.
func (s *Survey) ReadNames(ctx context.Context, files restore.Reader) (*Survey, error) {
	names, unreadable := s.unread.Run(ctx, files)
	if len(names) == 0 {
		s.Unreadable = unreadable
		return s, ctx.Err()
	}

	named := NewSurvey(s.contract, names)
	named.Unreadable = unreadable
	named.entries = s.entries
	return named, named.readEntries(ctx)
}

// LacksNames reports whether ReadNames has anything to read.
func (s *Survey) LacksNames() bool { return !s.unread.IsEmpty() }

// Add takes in the census of a ledger entry.
func (s *Survey) Add(entry int64, committed time.Time, census *schemas.Census) {
	if census.Rows == 0 {
		return
	}

	s.unread.Note(entry, census)
	census = s.names.fill(census)

	here := Occurrence{Entry: entry, Time: committed}
	for _, stray := range census.Strays {
		if !isStillDrift(s.contract, &stray) || s.mayBeAccepted(&stray) {
			continue
		}
		if stray.Name == "" && stray.Hash != "" {
			stray = stray.WithoutName()
		}
		s.total.AddStray(stray)
		id := idOf(stray)
		if s.seen[id] == nil {
			first := here
			first.At = fmt.Sprintf("%d:%d", stray.Partition, stray.Offset)
			first.OrEarlier = s.entries.isPartial() && s.batches == 0
			s.seen[id] = &span{first: first, rowsBefore: s.total.Rows}
		}
		s.seen[id].last = committed
		s.seen[id].lastEntry = entry
	}

	s.mergeUnnamed()

	date := census.Newest
	if date.IsZero() || date.After(committed) { // a producer's clock may be anywhere
		date = committed
	}

	filled := s.filledToday(census)
	s.addFills(here, date, census.Rows, filled)
	s.addHour(here, date, census, filled)
	s.batches++
	s.total.Rows += census.Rows
}

// mergeUnnamed follows the census, which keeps only so many names. When it has dropped a stray's name,
// that stray's span becomes part of the span without a name.
func (s *Survey) mergeUnnamed() {
	for id, seen := range s.seen {
		if slices.ContainsFunc(s.total.Strays, func(kept schemas.Stray) bool { return idOf(kept) == id }) {
			continue
		}

		delete(s.seen, id)
		id.name = ""
		unnamed := cmp.Or(s.seen[id], seen)
		if seen.first.Entry < unnamed.first.Entry {
			unnamed.first = seen.first
			unnamed.rowsBefore = seen.rowsBefore
		}

		s.seen[id] = unnamed
		if seen.last.After(unnamed.last) {
			unnamed.last = seen.last
		}
	}
}

// mayBeAccepted is true of a name whose rows are gone, once the rules that it broke have changed. Nothing can tell
// whether they accept it now, and nobody could act on the finding. If they do not, its next row brings it back.
func (s *Survey) mayBeAccepted(stray *schemas.Stray) bool {
	if !s.names.isGone(stray.Hash) {
		return false
	}
	return stray.RuleChecksum != s.contract.RuleChecksum(stray.Kind, s.contract.FieldIndex(stray.Field))
}

// isStillDrift takes a stray whose name is not known for drift, unless the contract accepts any name there.
func isStillDrift(c *schemas.Contract, stray *schemas.Stray) bool {
	field := c.FieldIndex(stray.Field)
	switch {
	case stray.Kind == schemas.Undeclared:
		t := c.At(c.PathOf(cmp.Or(stray.Name, schemas.KeyName(stray.In, ""))))
		return t.IsDrift && !leadsInto(t.Inside, stray.Shape)
	case field < 0:
		return false
	case stray.Kind == schemas.UnknownValue:
		known := c.Fields[field].Known
		return len(known) > 0 && c.Fields[field].PII == "" && !slices.Contains(known, stray.Name)
	}
	return stray.RuleChecksum == c.RuleChecksum(stray.Kind, field)
}

// leadsInto reports whether today's paths would enter a value. One without a shape was sent before there were any.
func leadsInto(inside *schemas.Place, shape schemas.Shape) bool {
	switch shape {
	case schemas.ObjectShape:
		return inside.OpensObject()
	case schemas.ListShape:
		return inside.OpensList()
	case schemas.ScalarShape:
		return false
	}
	return inside.OpensObject() || inside.OpensList()
}

// Findings returns what has changed, the newest first. Report adds the advice.
func (s *Survey) Findings() []Finding {
	findings := slices.Concat(s.strays(), s.gone(), s.shifts())
	slices.SortFunc(findings, func(a, b Finding) int {
		return cmp.Or(cmp.Compare(b.First.Entry, a.First.Entry), cmp.Compare(b.Rows, a.Rows),
			cmp.Compare(a.Kind, b.Kind), cmp.Compare(a.Field, b.Field), cmp.Compare(a.Name, b.Name))
	})
	return findings
}

// strays gives each stray its share of the rows since it was first seen, so that a long past does not dilute it.
func (s *Survey) strays() (findings []Finding) {
	for _, stray := range s.total.Strays {
		seen := s.seen[idOf(stray)]
		since := s.total.Rows - seen.rowsBefore
		rows := min(stray.Rows, since) // a row may have had several that are now unnamed
		findings = append(findings, Finding{
			Kind:     stray.Kind,
			Field:    stray.Field,
			Name:     stray.Name,
			Hash:     stray.Hash,
			Rows:     rows,
			Share:    share(rows, since),
			First:    seen.first,
			LastSeen: seen.last,
			sentAs:   stray.SentAs,
		})
	}
	return findings
}

func share(part, whole int64) float64 { return min(1, float64(part)/float64(whole)) }
