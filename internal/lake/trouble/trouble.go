// Package trouble lets a daemon tell `bronzed status` what holds a source up. It keeps
// a note in the main store for as long as that lasts. Nothing depends on a note.
package trouble

import (
	"bytes"
	"cmp"
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"log/slog"
	"maps"
	"os"
	"slices"
	"sync"
	"time"

	"bronzed/internal/lake/ledger"
	"bronzed/internal/lake/store"
)

// Kind is a kind of trouble. Its values are in the metrics, and in the JSON of `status`.
type Kind string

// The kinds, the worst first.
const (
	// BadContract means that the source has no valid contract, and does not run.
	BadContract Kind = "bad_contract"
	// Stopped means that the source has failed, and is tried again now and then.
	Stopped Kind = "stopped"
	// Spool means that files cannot be written to the spool, and the daemon keeps trying.
	Spool Kind = "spool"
	// RefusedContract means that the source runs on, under another contract than its file has.
	RefusedContract Kind = "refused_contract"
)

// Kinds returns them all, the worst first.
func Kinds() []Kind { return []Kind{BadContract, Stopped, Spool, RefusedContract} }

// Trouble is one thing that waits for a person. Like any error, its cause has no personal value.
type Trouble struct {
	Kind  Kind      `json:"kind"`
	Cause string    `json:"cause"`
	Since time.Time `json:"since"`
	Host  string    `json:"host"`
}

const (
	renewEvery = time.Minute
	// An older note is that of a process which was killed.
	noteLife = 3 * renewEvery
	// A note is worth no long wait, least of all at a stop.
	storeTimeout = 5 * time.Second
	// So many versions of a note can be younger than noteLife, if only renewals replace it.
	mostKeys = int(noteLife/renewEvery) + 1
)

// Board has one source's present troubles in one process. It is safe for concurrent use.
type Board struct {
	changed chan struct{}

	mu       sync.Mutex // never held across I/O
	troubles map[Kind]Trouble
}

// NewBoard returns an empty one.
func NewBoard() *Board { return &Board{changed: make(chan struct{}, 1), troubles: map[Kind]Trouble{}} }

// Raise reports whether the trouble or its cause is new.
func (b *Board) Raise(kind Kind, cause error) bool {
	b.mu.Lock()
	defer b.mu.Unlock()
	t, isKnown := b.troubles[kind]
	if isKnown && t.Cause == cause.Error() {
		return false
	}

	if !isKnown {
		host, _ := os.Hostname() // without one, the note says a little less
		t = Trouble{Kind: kind, Since: time.Now().UTC(), Host: host}
	}
	t.Cause = cause.Error()
	b.troubles[kind] = t
	b.signal()
	return true
}

// Clear reports whether there was such a trouble.
func (b *Board) Clear(kind Kind) bool {
	b.mu.Lock()
	defer b.mu.Unlock()
	_, isKnown := b.troubles[kind]
	if isKnown {
		delete(b.troubles, kind)
		b.signal()
	}
	return isKnown
}

func (b *Board) signal() {
	select {
	case b.changed <- struct{}{}:
	default:
	}
}

// List returns the troubles, the worst first.
func (b *Board) List() []Trouble {
	b.mu.Lock()
	defer b.mu.Unlock()
	return slices.SortedFunc(maps.Values(b.troubles), worstFirst)
}

func worstFirst(a, b Trouble) int {
	return cmp.Or(slices.Index(Kinds(), a.Kind)-slices.Index(Kinds(), b.Kind), a.Since.Compare(b.Since))
}

// Publish keeps a note of the troubles in the store until ctx ends, and then removes it.
// While there are none, it makes no request.
func (b *Board) Publish(ctx context.Context, in store.Store, source string, log *slog.Logger) {
	n := note{store: in, folder: ledger.TroubleFolder(source)}
	hasWarned := false
	for ctx.Err() == nil {
		var renewal <-chan time.Time
		if len(b.List()) > 0 || len(n.keys) > 0 {
			renewal = time.After(renewEvery)
		}
		var troubles []Trouble
		select {
		case <-b.changed:
			troubles = b.List()
		case <-renewal:
			troubles = b.List()
		case <-ctx.Done():
		}

		if err := n.replace(context.WithoutCancel(ctx), troubles); err != nil && !hasWarned {
			hasWarned = true
			log.Warn("updating this source's error report in the store failed, "+
				"so `bronzed status` may not show its problems", "folder", n.folder, "error", err)
		}
	}
	_ = n.replace(context.WithoutCancel(ctx), nil) // one that is left soon counts for nothing
}

// note is a process's object in a source's folder. A store replaces no object, so each version has a new name.
type note struct {
	store  store.Store
	folder string
	keys   []string // that are yet to be deleted
}

func (n *note) replace(ctx context.Context, troubles []Trouble) error {
	ctx, cancel := context.WithTimeout(ctx, storeTimeout)
	defer cancel()

	outdated := n.keys
	n.keys = nil
	var errs []error
	if len(troubles) > 0 {
		content, _ := json.Marshal(troubles) // which has only strings and times
		key := n.folder + rand.Text() + ".json"
		err := n.store.Create(ctx, key, bytes.NewReader(content))
		if err != nil {
			n.keys = outdated
			return err
		}
		n.keys = []string{key}
		if len(outdated) == 0 {
			outdated = n.abandoned(ctx)
		}
	}

	for _, key := range outdated {
		if err := n.store.Delete(ctx, key); err != nil {
			errs = append(errs, err)
			n.keys = append(n.keys, key)
		}
	}
	// A store that refuses every deletion must not make the list grow.
	n.keys = n.keys[:min(len(n.keys), mostKeys)]
	return errors.Join(errs...)
}

// abandoned returns the notes of killed processes, as far as they can be listed.
func (n *note) abandoned(ctx context.Context) (keys []string) {
	for object, err := range n.store.List(ctx, n.folder) {
		// By a clock that is ahead of the store's, even this process's new note is old.
		if err == nil && time.Since(object.Modified) > noteLife && !slices.Contains(n.keys, object.Key) {
			keys = append(keys, object.Key)
		}
	}
	return keys
}

// Read returns what a source's running daemons have to report, the worst first.
func Read(ctx context.Context, in store.Store, source string) ([]Trouble, error) {
	var all []Trouble
	for object, err := range in.List(ctx, ledger.TroubleFolder(source)) {
		if err != nil {
			return nil, err
		}
		if time.Since(object.Modified) > noteLife {
			continue
		}
		content, err := store.ReadAll(ctx, in, object.Key)
		if errors.Is(err, store.ErrNotFound) {
			continue // it was renewed or withdrawn just now
		}
		if err != nil {
			return nil, err
		}
		var troubles []Trouble
		if json.Unmarshal(content, &troubles) == nil { // anything else is not ours
			all = append(all, troubles...)
		}
	}

	slices.SortFunc(all, worstFirst)
	isSame := func(a, b Trouble) bool { return a.Kind == b.Kind && a.Host == b.Host && a.Since.Equal(b.Since) }
	return slices.CompactFunc(all, isSame), nil
}
