package pipeline

import "sync"

// waitingRows counts the memory of the rows that workers have encoded, and that no sequencer has written yet.
// Workers add to it, and sequencers take away. Each worker may pass the limit by what it has in hand.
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

func (w *waitingRows) held() int64 {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.bytes
}

// whenFreed returns nil if there is room, and else a channel that is closed once there is.
func (w *waitingRows) whenFreed() <-chan struct{} {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.bytes < w.limit {
		return nil
	}
	return w.freed
}
