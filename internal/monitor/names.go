package monitor

import (
	"context"
	"maps"
	"sync"
	"time"

	"bronzed/internal/inspect/drift"
	"bronzed/internal/inspect/status"
)

// strayNames caches the names of the recent batches' strays. They are read from files, which is slow, so that
// happens only while someone looks at the page, in one goroutine, and once for each batch with a new name.
type strayNames struct {
	mu       sync.Mutex // never held across I/O
	names    drift.Names
	revision int64         // of the ledger; a later one may have erased or expired a name's row
	through  int64         // the latest entry whose names were looked for
	failedAt time.Time     // zero unless a file could not be read
	running  chan struct{} // closed when the look-up ends; nil if there is none
}

const (
	namesTimeout    = 5 * time.Minute
	namesRetryAfter = 5 * time.Minute
)

// nameStrays returns the names that are known after a short wait, and a sentence if some are lacking.
func (m *Monitor) nameStrays(ctx context.Context, batches []status.Batch) (names drift.Names, state string) {
	n := &m.names
	if running := m.startLookup(ctx, batches); running != nil {
		select {
		case <-running:
		case <-ctx.Done():
		case <-time.After(recentTimeout):
		}
	}

	n.mu.Lock()
	defer n.mu.Unlock()
	switch {
	case n.running != nil:
		state = "New names are being read from their rows."
	case !n.failedAt.IsZero():
		state = "Some names could not be read from their rows."
	}
	return maps.Clone(n.names), state
}

// startLookup returns nil unless it has started one. The batches are the newest first.
func (m *Monitor) startLookup(ctx context.Context, batches []status.Batch) <-chan struct{} {
	n := &m.names
	n.mu.Lock()
	defer n.mu.Unlock()

	revision := m.cfg.History.Ledger.Seen().Revision
	if revision != n.revision {
		n.revision = revision
		n.names = nil
		n.through = 0
	}
	if n.running != nil || len(batches) == 0 {
		return nil
	}
	if n.through == 0 || !n.failedAt.IsZero() && time.Since(n.failedAt) > namesRetryAfter {
		n.failedAt = time.Time{}
		n.through = 0
	}

	n.names = namesIn(batches, n.names)
	lookup := drift.NewLookup(m.cfg.Contract, n.names)
	for _, batch := range batches {
		if batch.Entry > n.through {
			lookup.Note(batch.Entry, &batch.Census)
		}
	}
	n.through = batches[0].Entry
	if lookup.IsEmpty() {
		return nil
	}

	n.running = make(chan struct{})
	go m.lookUp(context.WithoutCancel(ctx), lookup, revision)
	return n.running
}

// namesIn returns those of the names that the batches have.
func namesIn(batches []status.Batch, names drift.Names) drift.Names {
	kept := drift.Names{}
	for _, batch := range batches {
		for _, stray := range batch.Census.Strays {
			if name, ok := names[stray.Hash]; ok {
				kept[stray.Hash] = name
			}
		}
	}
	return kept
}

func (m *Monitor) lookUp(ctx context.Context, lookup *drift.Lookup, revision int64) {
	ctx, cancel := context.WithTimeout(ctx, namesTimeout)
	defer cancel()
	found, err := lookup.Run(ctx, m.cfg.Files)

	n := &m.names
	n.mu.Lock()
	defer n.mu.Unlock()
	if revision == n.revision {
		maps.Copy(n.names, found)
	}
	if err != nil {
		n.failedAt = time.Now()
	}
	close(n.running)
	n.running = nil
}
