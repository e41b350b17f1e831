// Package loader gets published files into the warehouse, each once.
// docs/design.md gives the argument.
package loader

import (
	"context"
	"time"

	"bronzed/internal/ledger"
)

// Loader is the seam to the warehouse. Only Advance is limited to one goroutine at a time.
type Loader interface {
	// Kind names the loader in settings and receipts.
	Kind() string
	// Target is what a batch's entry says of where it goes. It may be nil.
	Target() *ledger.Target
	// Advance does what is due for the published entries that have no receipt,
	// and waits for no load. Other processes may be given the same entries.
	// The Progress counts even with an error.
	Advance(ctx context.Context, waiting []*ledger.Entry) (Progress, error)
}

// Progress is how far the waiting entries have come.
type Progress struct {
	// Loaded holds, by number, the entries whose files are all in their tables.
	Loaded map[int64][]ledger.Load
	// Stuck holds those that wait for nothing but files that have failed.
	Stuck   map[int64]Stuck
	Backlog Backlog
	// AskAgainIn is 0 if the loader does not care.
	AskAgainIn time.Duration
}

// Stuck is an entry's files: those that are loaded, and the others.
type Stuck struct {
	Loads  []ledger.Load
	Failed []ledger.File
}

// Backlog counts the files that are published and not known to be loaded.
type Backlog struct {
	Waiting, Overdue, Failed int
	// Oldest is when the earliest of their batches was opened.
	Oldest time.Time
}

// None is for a lake that something else reads: publishing is all there is to do.
type None struct{}

// Kind implements Loader.
func (None) Kind() string { return "none" }

// Target implements Loader.
func (None) Target() *ledger.Target { return nil }

// Advance implements Loader.
func (None) Advance(_ context.Context, waiting []*ledger.Entry) (Progress, error) {
	progress := Progress{Loaded: map[int64][]ledger.Load{}}
	for _, entry := range waiting {
		progress.Loaded[entry.Number] = nil
	}
	return progress, nil
}
