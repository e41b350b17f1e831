// Package pipeline turns records into sealed batches, on all cores and in order.
//
//	Submit ─▶ workers ─────────▶ sequencer ──▶ shipper
//	          route, encode,     append, seal  one batch at a time
//	          compress
//
// Every queue is bounded, so a slow shipper ends up blocking Submit.
package pipeline

import (
	"cmp"
	"context"
	"runtime"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"
	"golang.org/x/sync/semaphore"

	"bronzed/batcher"
	"bronzed/internal/source/registry"
	"bronzed/internal/sys/panics"
	"bronzed/router"
	"bronzed/schemas"
)

// Config is what a Pipeline works with.
type Config struct {
	Contract *schemas.Contract
	Routing  router.Options
	Batcher  *batcher.Batcher
	Origin   batcher.Origin
	// Registry, if set, has the schemas by which records are decoded before they are routed.
	Registry *registry.Client
	// Stop, once closed, makes an outage of the registry end the pipeline.
	Stop <-chan struct{}
	// OneBatch leaves all sealing to Flush.
	OneBatch bool
	// Ship gets each sealed batch, in order. An error ends the pipeline.
	Ship func(context.Context, *batcher.Batch) error
	// Workers are shared with the process's other pipelines. With nil, there are none.
	Workers *Workers
	// Meter, if set, shows what the pipeline does. It may serve one pipeline after another.
	Meter *Meter
}

// ChunkBytes is about how much a Chunk should hold.
const ChunkBytes = 1 << 20

// Only a huge record makes a chunk this large.
const hugeChunkBytes = 16 << 20

// Chunk is records, and the offsets that they account for.
type Chunk struct {
	Records []router.Record
	Ranges  []batcher.Range
	Bytes   int // that the records keep in memory
	// Due, if set, is when these records should have been sealed the first time that they were read.
	Due time.Time
	// Routed, if set, is called when the records' memory is no longer needed.
	Routed func()
}

// Pipeline runs until its context ends or a step fails. Then it drops all that it holds.
type Pipeline struct {
	cfg     Config
	ctx     context.Context //nolint:containedctx // the pipeline's life, which Submit and Flush must notice
	stages  *errgroup.Group
	budget  *semaphore.Weighted // bytes of chunks between Submit and the sequencer's end
	limit   int64
	toRoute chan *step
	inOrder chan *step
	sealed  chan shipment

	spareTools                  sync.Pool
	idleRouters, routersToStart atomic.Int64 // goroutines
	waiting                     *waitingRows

	// The deadlines of batches that were dropped. The sequencer and the shipper each write one as they end.
	droppedOpen, droppedSealed time.Time
}

// step is a chunk on its way, or a request to flush.
type step struct {
	chunk Chunk
	rows  chan queuedRows // closed by the worker
	tally tally           // taken before the records' memory is given back

	awaited    chan struct{} // see worker
	hasSchemas chan struct{} // closed by the worker; nil without a registry

	reason  batcher.SealReason
	shipped chan struct{} // closed by the shipper
}

// queuedRows is some of a chunk's rows, and what they count for among the waiting ones.
type queuedRows struct {
	rows   *batcher.Encoded
	memory int64
}

// Start starts a pipeline.
func Start(ctx context.Context, cfg Config) (*Pipeline, error) {
	cfg.Meter = cmp.Or(cfg.Meter, new(Meter))
	cfg.Routing.PortionBytes = cfg.Batcher.PortionBytes()

	if cfg.Workers == nil {
		cfg.Workers = NewWorkers(cfg.Batcher.Memory())
	}

	chunks := 2 * (cfg.Workers.Count() + 1) // enough that no stage waits for another
	limit := int64(chunks) * ChunkBytes
	p := &Pipeline{
		cfg:     cfg,
		budget:  semaphore.NewWeighted(limit),
		limit:   limit,
		toRoute: make(chan *step, chunks),
		inOrder: make(chan *step, chunks),
		// With one batch being shipped, the sequencer stops at the second.
		sealed: make(chan shipment),
		// A source that is stuck leaves the other half to the rest.
		waiting: newWaitingRows(cfg.Workers.waiting.limit / 2),
	}

	first, err := p.takeTools() // so that a fault of the contract or the key shows now
	if err != nil {
		return nil, err
	}
	p.spareTools.Put(first)

	p.stages, p.ctx = errgroup.WithContext(ctx)
	p.routersToStart.Store(int64(cfg.Workers.Count() - 1))
	p.startRouter()
	p.startStage(p.sequence)
	p.startStage(p.ship)
	return p, nil
}

func (p *Pipeline) startStage(stage func() error) {
	p.stages.Go(func() error { return panics.Catch(stage) })
}

// Submit queues a chunk, waiting while the pipeline is full. Submit and Flush
// must not be called at the same time. It fails only if the pipeline has ended.
func (p *Pipeline) Submit(chunk Chunk) error {
	s := &step{chunk: chunk, rows: make(chan queuedRows, 4), awaited: make(chan struct{}, 1), tally: tallyOf(chunk)}
	if p.cfg.Registry != nil {
		s.hasSchemas = make(chan struct{})
	}
	p.cfg.Meter.submitted(s.tally)
	if p.budget.Acquire(p.ctx, p.cost(chunk)) != nil {
		return context.Cause(p.ctx)
	}
	if err := send(p.ctx, p.inOrder, s); err != nil {
		return err
	}
	if err := send(p.ctx, p.toRoute, s); err != nil {
		return err
	}
	if int64(chunk.Bytes) < min(p.limit, hugeChunkBytes) {
		return nil
	}
	// The caller must not fetch another huge record while this one is in memory several times over.
	err := p.Drain()
	if int64(chunk.Bytes) > p.cfg.Batcher.Memory().LargestBatch()/4 {
		runtime.GC() // left to itself, the collector would start only once the next was there too
	}
	return err
}

// Drain waits until all that was submitted is in a batch. It must not be called at the same time as Submit.
func (p *Pipeline) Drain() error {
	if p.budget.Acquire(p.ctx, p.limit) != nil {
		return context.Cause(p.ctx)
	}
	p.budget.Release(p.limit)
	return nil
}

// cost is what a chunk takes of the budget. One that is larger than the whole budget goes through alone.
func (p *Pipeline) cost(chunk Chunk) int64 { return min(int64(chunk.Bytes), p.limit) }

// Flush seals the open batch, and waits until all that was submitted is shipped.
func (p *Pipeline) Flush(reason batcher.SealReason) error {
	s := &step{reason: reason, shipped: make(chan struct{})}
	if err := send(p.ctx, p.inOrder, s); err != nil {
		return err
	}
	_, _, err := receive(p.ctx, s.shipped)
	return err
}

// Context ends with the pipeline, and its cause says why.
func (p *Pipeline) Context() context.Context { return p.ctx }

// Wait returns when every stage has stopped.
func (p *Pipeline) Wait() {
	_ = p.stages.Wait() // the context has the error
	p.countWaiting(-p.waiting.held())
	p.cfg.Meter.dropAll()
}

// Dropped returns the earliest deadline of the batches that were never shipped, or zero. Call it after Wait.
func (p *Pipeline) Dropped() time.Time { return earlier(p.droppedOpen, p.droppedSealed) }

func send[T any](ctx context.Context, to chan<- T, value T) error {
	select {
	case to <- value:
		return nil
	case <-ctx.Done():
		return context.Cause(ctx)
	}
}

func receive[T any](ctx context.Context, from <-chan T) (value T, open bool, err error) {
	select {
	case value, open = <-from:
		return value, open, nil
	case <-ctx.Done():
		return value, false, context.Cause(ctx)
	}
}
