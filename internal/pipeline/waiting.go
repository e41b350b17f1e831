package pipeline

import "sync"

// waitingRows counts the memory of the rows that workers have encoded, and that no sequencer has written yet.
type waitingRows struct {
	limit int64

	mu    sync.Mutex
	bytes int64
	freed chan struct{} // is closed, and replaced, when bytes falls below the limit
}

func newWaitingRows(limit int64) *waitingRows {
	return &waitingRows{limit: limit, freed: make(chan struct{})}
}

// add takes a negative number for rows that are gone.
func (w *waitingRows) add(bytes int64) {
	w.mu.Lock()
	defer w.mu.Unlock()
	wasFull := w.bytes >= w.limit
	w.bytes += bytes
	if wasFull && w.bytes < w.limit {
		close(w.freed)
		w.freed = make(chan struct{})
	}
}

// isFull also returns a channel that is closed once that is no longer so.
func (w *waitingRows) isFull() (freed <-chan struct{}, isFull bool) {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.freed, w.bytes >= w.limit
}
