package ship

import (
	"cmp"
	"maps"
	"slices"
	"sync"

	"bronzed/internal/ledger"
	"bronzed/internal/loader"
)

// Past this many entries waiting for the loader, later sweeps find the rest.
const maxUnsettled = 10_000

// queue is the published entries that have no receipt. Ship and Sweep add to
// it. Settle, Sweep and a reload take from it. Settle alone writes the progress.
type queue struct {
	grown chan struct{} // holds a signal if an entry was added

	mu       sync.Mutex // never held across I/O
	entries  map[int64]*ledger.Entry
	added    int // ever
	counted  int // of those, the ones that progress knows of
	progress loader.Progress
}

func newQueue() *queue {
	return &queue{grown: make(chan struct{}, 1), entries: map[int64]*ledger.Entry{}}
}

func (q *queue) add(entry *ledger.Entry) {
	q.mu.Lock()
	defer q.mu.Unlock()
	if len(q.entries) < maxUnsettled {
		q.entries[entry.Number] = entry
		q.added++
	}
	select {
	case q.grown <- struct{}{}:
	default:
	}
}

func (q *queue) remove(entry *ledger.Entry) {
	q.mu.Lock()
	defer q.mu.Unlock()
	delete(q.entries, entry.Number)
}

// list returns the entries in order, and a mark for setProgress.
func (q *queue) list() (entries []*ledger.Entry, mark int) {
	q.mu.Lock()
	defer q.mu.Unlock()
	return slices.SortedFunc(maps.Values(q.entries), func(a, b *ledger.Entry) int { return cmp.Compare(a.Number, b.Number) }), q.added
}

func (q *queue) setProgress(progress loader.Progress, mark int) {
	q.mu.Lock()
	defer q.mu.Unlock()
	q.progress, q.counted = progress, mark
}

// state says how many entries wait, and whether the progress covers them all.
func (q *queue) state() (entries int, progress loader.Progress, current bool) {
	q.mu.Lock()
	defer q.mu.Unlock()
	return len(q.entries), q.progress, q.counted == q.added
}

func (q *queue) has(entry *ledger.Entry) bool {
	q.mu.Lock()
	defer q.mu.Unlock()
	return q.entries[entry.Number] != nil
}
