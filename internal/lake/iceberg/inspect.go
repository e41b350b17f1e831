package iceberg

import (
	"context"
	"errors"
	"fmt"
	"iter"
	"slices"
	"strings"
	"time"

	spec "github.com/apache/iceberg-go"

	"bronzed/internal/lake/ledger"
	"bronzed/internal/lake/store"
	"bronzed/internal/sys/words"
)

// LongLag is more than a working follower is behind, even if an entry's own process has died before publishing it.
const LongLag = 15 * time.Minute

// State is a table at one moment.
type State struct {
	Table string `json:"table"`
	// Address is what readers call it: its location with the store's catalog, and otherwise its full name.
	Address string `json:"address"`
	// Metadata is the URL of the current metadata file. It is empty until the table is made.
	Metadata string `json:"metadata,omitempty"`
	// Entry is the last one that the current snapshot includes.
	Entry int64 `json:"entry"`
	Files int64 `json:"files"`
	Rows  int64 `json:"rows"`
	// BehindSince is the time of the first entry that changes the table, and is not in it yet.
	BehindSince time.Time `json:"behind_since,omitzero"`
	// Notes are what a reader of the table should know.
	Notes []string `json:"notes,omitempty"`
	// Fault says why it cannot be read or followed. The other fields then say little.
	Fault string `json:"fault,omitempty"`

	table *table
}

// Inspect returns the state of each table, and writes nothing. An error is the store's, or is about all tables.
func Inspect(ctx context.Context, c Config) ([]*State, error) {
	if _, err := c.checkCatalog(ctx); err != nil {
		return nil, err
	}
	definitions, err := c.definitions(ctx)
	if err != nil {
		return nil, err
	}
	first, err := c.Ledger.Entry(ctx, 1)
	if errors.Is(err, store.ErrNotFound) {
		first = &ledger.Entry{ID: "none"}
	} else if err != nil {
		return nil, err
	}

	var states []*State
	for _, d := range definitions {
		t := &table{config: c, tail: &tail{ledger: c.Ledger, stores: c.Stores}, definition: d, ledgerID: first.ID}
		state := &State{Table: d.keys.Table, table: t}
		if err := state.Refresh(ctx); err != nil {
			return nil, err
		}
		if d.columns != nil || state.Metadata != "" || state.Fault != "" {
			states = append(states, state)
		}
	}
	return states, nil
}

// Refresh reads the state again. A fault of the catalog is no error.
func (s *State) Refresh(ctx context.Context) error {
	t := s.table
	keys := t.definition.keys
	*s = State{Table: s.Table, Address: t.config.Catalog.address(keys, t.ownLocation()), table: t}

	loaded, err := t.load(ctx)
	if err == nil {
		err = t.adopt(ctx, loaded)
	}
	if err == nil {
		_, err = t.checkClaim(ctx)
	}
	switch {
	case errors.Is(err, errNoTable):
		t.version = nil
	case err != nil:
		s.Fault = err.Error()
		return nil //nolint:nilerr // the state says so
	default:
		s.describeVersion()
	}

	last, err := t.config.Ledger.Last(ctx)
	if err != nil {
		return err
	}
	lacking, err := s.firstLacking(ctx, last.Number)
	if lacking != nil {
		s.BehindSince = lacking.Time
	}
	return err
}

// firstLacking returns the first entry that changes the table and is not in it, or nil.
func (s *State) firstLacking(ctx context.Context, last int64) (*ledger.Entry, error) {
	t := s.table
	if t.lacksLane() {
		isOfNewLane := func(file ledger.File) bool { return s.WillTake(file) && !s.Takes(file) }
		addsToNewLane := func(entry *ledger.Entry) bool { return slices.ContainsFunc(entry.Added(), isOfNewLane) }
		passedOver, err := t.tail.find(ctx, 1, s.Entry, addsToNewLane)
		if err != nil || passedOver != nil {
			return passedOver, err
		}
	}
	return t.tail.find(ctx, s.Entry+1, last, t.wantedLanes().isChangedBy)
}

func (s *State) describeVersion() {
	t := s.table
	m := t.version.metadata
	s.Address = t.config.Catalog.address(t.definition.keys, m.Location)
	s.Metadata = t.version.location
	s.Entry = m.current().entry()
	s.Files = m.current().count(totalFilesKey)
	s.Rows = m.current().count(totalRowsKey)

	if former := formerColumns(m.columns()); len(former) > 0 {
		s.Notes = append(s.Notes, fmt.Sprintf("A column of %s has had several types, so some of its values are in %s.",
			s.Table, strings.Join(former, ", ")))
	}
	if t.root != t.config.Root {
		s.Notes = append(s.Notes, fmt.Sprintf("Readers of %s must find the store at %s. If it has moved, %s.",
			s.Table, t.root, rebuildRemedy(t.definition.keys)))
	}
}

// Lag returns for how long the table has lacked an entry.
func (s *State) Lag() time.Duration {
	if s.BehindSince.IsZero() {
		return 0
	}
	return time.Since(s.BehindSince)
}

// String describes the state in a line.
func (s *State) String() string {
	switch {
	case s.Fault != "":
		return s.Address + ", state unknown"
	case s.Metadata == "":
		return s.Address + ", not made yet"
	}
	lag := "up to date"
	if !s.BehindSince.IsZero() {
		lag = words.Span(s.Lag()) + " behind"
	}
	return fmt.Sprintf("%s, %s: %s in %s at entry %d", s.Address, lag,
		words.Plural(s.Rows, "row", "rows"), words.Plural(s.Files, "file", "files"), s.Entry)
}

// Takes reports whether a file is of the current snapshot's lanes.
func (s *State) Takes(file ledger.File) bool { return s.table.lanes().takes(file) }

// WillTake also counts the contract's lane, which the table may not have yet.
func (s *State) WillTake(file ledger.File) bool { return s.table.wantedLanes().takes(file) }

// MisnamedColumns returns the columns that have the newest rows' values, and that should have got the plain name
// long ago. It reads the manifests if any column has had several types.
func (s *State) MisnamedColumns(ctx context.Context) ([]string, error) {
	t := s.table
	if t.version == nil {
		return nil, nil
	}
	history := t.version.metadata.history()
	if len(history) == 0 || time.Since(time.UnixMilli(commitTimes(history)[len(history)-1])) <= LongLag {
		return nil, nil
	}

	renames, err := t.dueRenames(ctx, time.Now().Add(-LongLag))
	var names []string
	for _, r := range renames {
		names = append(names, t.version.metadata.columns()[r.newest].Name)
	}
	return names, err
}

// RebuildRemedy says how to have the table made anew.
func (s *State) RebuildRemedy() string { return rebuildRemedy(s.table.definition.keys) }

// ReadFiles yields the key, the rows and the bytes of each file that a reader gets, the younger ones sooner.
// It ends after an error.
func (s *State) ReadFiles(ctx context.Context) iter.Seq2[ledger.File, error] {
	stopped := errors.New("the caller has had enough")
	return func(yield func(ledger.File, error) bool) {
		t := s.table
		if t.version == nil || t.version.metadata.current() == nil {
			return
		}
		err := t.forEachFile(ctx, t.version.metadata.current(), func(entry spec.ManifestEntry) error {
			listed := entry.DataFile()
			file := ledger.File{Key: t.keyOf(listed.FilePath()), Rows: listed.Count(), Bytes: listed.FileSizeBytes()}
			if !yield(file, nil) {
				return stopped
			}
			return nil
		})
		if err != nil && !errors.Is(err, stopped) {
			yield(ledger.File{}, err)
		}
	}
}

func (t *table) forEachFile(ctx context.Context, s *snapshot, visit func(spec.ManifestEntry) error) error {
	manifests, err := t.readManifestList(ctx, s)
	if err != nil {
		return err
	}
	sortYoungestFirst(manifests)
	for _, manifest := range manifests {
		content, err := t.readManifest(ctx, manifest)
		if err != nil {
			return err
		}
		if err := content.forEachFile(visit); err != nil {
			return err
		}
	}
	return nil
}
