// Package ledger keeps a source's history as a gapless sequence of entries,
// each created once and never changed. It alone says what has landed.
// It also names every key in the stores: see keys.go.
package ledger

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"sync/atomic"

	"bronzed/internal/lake/store"
	"bronzed/internal/sys/retry"
)

// Ledger reads and appends to the ledger of one source. It is safe for concurrent use.
type Ledger struct {
	store  store.Store
	source string
	newest atomic.Pointer[Entry] // the highest entry seen; entries never change, so it is a safe start
	// checkpointed is the last entry that a checkpoint is known to cover.
	checkpointed atomic.Int64
	checkpoint   atomic.Pointer[checkpoint] // the one that was last read
}

// New returns the ledger of source in the main store.
func New(main store.Store, source string) *Ledger {
	l := &Ledger{store: main, source: source}
	l.newest.Store(new(Entry))
	return l
}

// Source names the source whose ledger this is.
func (l *Ledger) Source() string { return l.source }

// EntryError says which entry could not be read.
type EntryError struct {
	Number int64
	Err    error
}

func (e EntryError) Error() string { return e.Err.Error() }
func (e EntryError) Unwrap() error { return e.Err }

// Entry reads one entry. Its error is an EntryError, which wraps store.ErrNotFound if the entry is absent.
func (l *Ledger) Entry(ctx context.Context, number int64) (*Entry, error) {
	entry := new(Entry)
	if err := readJSON(ctx, l.store, l.EntryKey(number), entry, &entry.Format); err != nil {
		return nil, EntryError{Number: number, Err: err}
	}
	if entry.Number != number || !entry.isValid() {
		err := fmt.Errorf("%s is damaged: it is incomplete, or is not entry %d", l.EntryKey(number), number)
		return nil, EntryError{Number: number, Err: retry.Final(err)}
	}

	l.remember(entry)
	return entry, nil
}

// remember keeps the entry if it is the highest so far.
func (l *Ledger) remember(entry *Entry) {
	for {
		newest := l.newest.Load()
		if entry.Number <= newest.Number || l.newest.CompareAndSwap(newest, entry) {
			return
		}
	}
}

// Seen returns the highest entry that this process has read or written, without I/O.
func (l *Ledger) Seen() *Entry { return l.newest.Load() }

// Last returns the last entry, or the zero Entry if there is none. It probes
// ahead by doubling and then bisects: a listing is slow, and may be stale.
// The caller must not change the entry.
func (l *Ledger) Last(ctx context.Context) (*Entry, error) {
	known := l.Seen()
	present := known.Number
	absent := int64(-1) // until a probe finds no entry
	for step := int64(1); absent != present+1; step *= 2 {
		probe := present + step
		if absent >= 0 {
			probe = (present + absent) / 2
		}
		exists, err := store.Exists(ctx, l.store, l.EntryKey(probe))
		if err != nil {
			return nil, fmt.Errorf("look for %s: %w", l.EntryKey(probe), err)
		}
		if exists {
			present = probe
		} else {
			absent = probe
		}
	}
	if present == 0 {
		return known, nil
	}

	// Read it even if it was seen before. If it has gone, the ledger has been replaced, and that must be an error.
	return l.Entry(ctx, present)
}

// CheckOpened returns an error if no entry has been seen. It is for a command
// that would otherwise find nothing wrong in a mistyped store.
func (l *Ledger) CheckOpened() error {
	if l.Seen().Number == 0 {
		return fmt.Errorf("%s has no ledger for %s; check store.url", l.store, l.source)
	}
	return nil
}

// Append tries to make entry the next one. It returns once an entry of that number exists, and reports whether
// that is this one. An error other than a final one means that ctx ended, and that the entry may still be stored.
func (l *Ledger) Append(ctx context.Context, log *slog.Logger, entry *Entry) (won bool, err error) {
	key := l.EntryKey(entry.Number)
	err = retry.Forever(ctx, log, "writing to the ledger", func() error {
		failure := createJSON(ctx, l.store, key, entry)
		if failure == nil {
			won = true
			l.remember(entry)
			return nil
		}

		// Even "exists" may be our own earlier try, whose answer was lost.
		stored, err := l.Entry(ctx, entry.Number)
		if errors.Is(err, store.ErrNotFound) {
			return failure
		}
		if err != nil {
			return err
		}
		won = stored.ID == entry.ID
		return nil
	})
	return won, err
}

func createJSON(ctx context.Context, s store.Store, key string, value any) error {
	text, err := json.Marshal(value)
	if err != nil {
		return retry.Final(fmt.Errorf("encode %s: %w", key, err))
	}
	if err := s.Create(ctx, key, bytes.NewReader(append(text, '\n'))); err != nil {
		return fmt.Errorf("create %s: %w", key, err)
	}
	return nil
}

// readJSON decodes an object into value, of which format is a field.
func readJSON(ctx context.Context, s store.Store, key string, value any, format *int) error {
	text, err := store.ReadAll(ctx, s, key)
	if err != nil {
		return fmt.Errorf("read %s: %w", key, err)
	}

	// A later format may not decode, so the version is checked before the error.
	err = json.Unmarshal(text, value)
	if *format > FormatVersion {
		return retry.Final(fmt.Errorf("%s has format %d, and this release reads up to %d; upgrade bronzed",
			key, *format, FormatVersion))
	}
	if err != nil {
		return retry.Final(fmt.Errorf("%s is damaged: %w", key, err))
	}
	return nil
}
