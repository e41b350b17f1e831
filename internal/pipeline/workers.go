package pipeline

import (
	"cmp"
	"context"
	"runtime"

	"golang.org/x/sync/semaphore"

	"bronzed/internal/source/registry"
	"bronzed/internal/sys/memory"
	"bronzed/router"
)

// Workers is the pool that all pipelines of a process work on. It serves them in the order in which they ask.
// A chunk has a worker only while it computes, so a source that waits for its store or its schemas holds none.
type Workers struct {
	busy chan struct{} // has an element for each worker at work

	// A worker with a large message also takes some of these bytes.
	large      *semaphore.Weighted
	largeBytes int64

	waiting *waitingRows // of all pipelines
}

// NewWorkers returns a pool with a worker for each core, as far as memory allows.
func NewWorkers(budget memory.Budget) *Workers {
	return &Workers{
		busy:       make(chan struct{}, min(runtime.GOMAXPROCS(0), budget.Workers())),
		large:      semaphore.NewWeighted(budget.LargeRows()),
		largeBytes: budget.LargeRows(),
		waiting:    newWaitingRows(budget.WaitingRows()),
	}
}

// Count is the size of the pool.
func (w *Workers) Count() int { return cap(w.busy) }

// largeBytesFor returns what routing some records may take, or 0 if a worker's own memory will do.
func (w *Workers) largeBytesFor(records []router.Record) int64 {
	largest := 0
	for i := range records {
		largest = max(largest, records[i].Bytes())
	}

	// A token may be eight times as long as its value, and a row is held as JSON, as cells and as pages.
	// That ends at the limit on a row's size.
	const (
		growth = 40
		most   = 80_000_000
	)
	needed := growth * int64(largest)
	if needed <= memory.PerWorker {
		return 0
	}
	return min(needed, most, w.largeBytes)
}

// worker is one chunk's claim on the pool.
type worker struct {
	pool    *Workers
	waiting *waitingRows // of its own pipeline
	// awaited has a signal once the sequencer has run out of the chunk's rows.
	awaited <-chan struct{}

	isBusy bool
	large  int64 // that it holds
}

// start waits until the worker may make rows of some records. While too many rows wait, only the chunks
// that the sequencers are waiting for go on: the others' rows could not be written anyway.
func (w *worker) start(ctx context.Context, records []router.Record) error {
	for isAwaited := false; ; {
		if err := w.takeCore(ctx); err != nil {
			return err
		}
		if err := w.takeLargeFor(ctx, records); err != nil {
			return err
		}
		freed := cmp.Or(w.waiting.whenFreed(), w.pool.waiting.whenFreed())
		if freed == nil || isAwaited {
			return nil
		}

		w.rest()
		select {
		case <-freed:
		case <-w.awaited:
			isAwaited = true
		case <-ctx.Done():
			return context.Cause(ctx)
		}
	}
}

func (w *worker) takeCore(ctx context.Context) error {
	if w.isBusy {
		return nil
	}
	err := send(ctx, w.pool.busy, struct{}{})
	w.isBusy = err == nil
	return err
}

// takeLargeFor keeps its core while it waits. Those that it waits for are all at work, so they will finish.
func (w *worker) takeLargeFor(ctx context.Context, records []router.Record) error {
	bytes := w.pool.largeBytesFor(records)
	if bytes == w.large {
		return nil
	}

	w.releaseLarge()
	if bytes > 0 && w.pool.large.Acquire(ctx, bytes) != nil {
		return context.Cause(ctx)
	}
	w.large = bytes
	return nil
}

func (w *worker) releaseLarge() {
	w.pool.large.Release(w.large)
	w.large = 0
}

func (w *worker) rest() {
	if w.isBusy {
		w.releaseLarge()
		<-w.pool.busy
		w.isBusy = false
	}
}

// tools is what routing a chunk takes. They are kept in a sync.Pool, so those of an idle source are freed.
type tools struct {
	router  *router.Router
	decoder *registry.Decoder // nil without a registry
}

func (p *Pipeline) takeTools() (*tools, error) {
	if spare, found := p.spareTools.Get().(*tools); found {
		return spare, nil
	}

	r, err := router.New(p.cfg.Contract, p.cfg.Routing)
	if err != nil {
		return nil, err
	}
	t := &tools{router: r}
	if p.cfg.Registry != nil {
		t.decoder = p.cfg.Registry.NewDecoder(p.cfg.Contract, r.Limits())
	}
	return t, nil
}
