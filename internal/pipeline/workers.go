package pipeline

import (
	"context"
	"runtime"

	"golang.org/x/sync/semaphore"

	"bronzed/internal/source/registry"
	"bronzed/internal/sys/memory"
	"bronzed/router"
)

// Workers is the pool that all pipelines of a process work on. It serves them in the order in which they ask.
// A chunk has a worker only while it computes, so a source that waits for its store or its schemas holds up no other.
type Workers struct {
	count int
	// The workers divide the memory evenly, and one with a large message takes the shares of several.
	memory *semaphore.Weighted
	whole  int64
}

// What a worker may need: for rows of ordinary size, and for the largest, which it holds several times over.
const (
	leastWorkerBytes = 20_000_000
	mostWorkerBytes  = 80_000_000
)

// NewWorkers returns a pool with a worker for each core, as far as memory allows.
func NewWorkers(budget memory.Budget) *Workers {
	whole := budget.Workers()
	count := min(runtime.GOMAXPROCS(0), int(whole/leastWorkerBytes))
	return &Workers{count: count, memory: semaphore.NewWeighted(whole), whole: whole}
}

// Count is the size of the pool.
func (w *Workers) Count() int { return w.count }

// shareFor returns how much of the memory a worker takes to route some records.
func (w *Workers) shareFor(records []router.Record) int64 {
	largest := 0
	for i := range records {
		largest = max(largest, records[i].Bytes())
	}
	// A token may be eight times as long as its value, and a row is held as JSON, as cells and as pages.
	const growth = 40
	needed := min(growth*int64(largest), mostWorkerBytes, w.whole)
	return max(needed, w.whole/int64(w.count))
}

// worker is one goroutine's claim on the pool.
type worker struct {
	pool   *Workers
	share  int64
	isBusy bool
}

// startOn waits until the worker may route some records.
func (w *worker) startOn(ctx context.Context, records []router.Record) error {
	share := w.pool.shareFor(records)
	if share != w.share {
		w.rest()
		w.share = share
	}
	return w.resume(ctx)
}

func (w *worker) resume(ctx context.Context) error {
	if w.isBusy {
		return nil
	}
	if w.pool.memory.Acquire(ctx, w.share) != nil {
		return context.Cause(ctx)
	}
	w.isBusy = true
	return nil
}

func (w *worker) rest() {
	if w.isBusy {
		w.pool.memory.Release(w.share)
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
