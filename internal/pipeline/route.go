package pipeline

import (
	"context"
	"iter"
	"slices"
	"time"

	"bronzed/batcher"
	"bronzed/internal/source/registry"
	"bronzed/router"
	"bronzed/schemas"
)

// How long a stop leaves a registry to answer. What waits for it then is dropped, to be read again.
const registryGrace = 3 * time.Second

// untilStopped returns the context of one wait for the registry. Each has its
// own grace, as a chunk may first ask long after the stop.
func (p *Pipeline) untilStopped() (context.Context, context.CancelFunc) {
	ctx, cancel := context.WithCancel(p.ctx)
	go func() {
		defer cancel()
		_, _, _ = receive(ctx, p.cfg.Stop) // the pipeline's end is for its stages to report
		_, _, _ = receive(ctx, time.After(registryGrace))
	}()
	return ctx, cancel
}

// decode returns a chunk's records as the router takes them. Without a decoder, that is as they are.
func (p *Pipeline) decode(d *registry.Decoder, s *step) (iter.Seq[[]router.Record], error) {
	if d == nil {
		return slices.Values([][]router.Record{s.chunk.Records}), nil
	}
	ctx, cancel := p.untilStopped()
	defer cancel()
	p.cfg.Meter.addAtRegistry(1)
	defer p.cfg.Meter.addAtRegistry(-1)
	portions, err := d.Decode(ctx, s.chunk.Records)
	if err == nil {
		close(s.hasSchemas)
	}
	return portions, err
}

// route routes and encodes one chunk after another, until the pipeline ends. The last idle goroutine to take a chunk
// starts another like itself. So hundreds of quiet sources do not each have one for every core.
func (p *Pipeline) route() error {
	for {
		s, _, err := receive(p.ctx, p.toRoute)
		if err != nil {
			return err
		}
		if p.idleRouters.Add(-1) == 0 && p.routersToStart.Add(-1) >= 0 {
			p.startRouter()
		}

		if err := p.routeChunk(s); err != nil {
			return err
		}
		if s.chunk.Routed != nil {
			s.chunk.Routed()
		}
		p.idleRouters.Add(1)
		close(s.rows)
	}
}

func (p *Pipeline) startRouter() {
	p.idleRouters.Add(1)
	p.startStage(p.route)
}

func (p *Pipeline) routeChunk(s *step) error {
	t, err := p.takeTools()
	if err != nil {
		return err
	}
	portions, err := p.decode(t.decoder, s)
	if err != nil {
		return err
	}

	w := worker{pool: p.cfg.Workers, waiting: p.waiting, awaited: s.awaited}
	defer w.rest()
	if err := w.start(p.ctx, s.chunk.Records); err != nil {
		return err
	}
	encoded := p.cfg.Batcher.NewEncoded()
	for records := range portions {
		if t.decoder != nil { // the records have grown
			if err := w.takeLargeFor(p.ctx, records); err != nil {
				return err
			}
		}
		for rows := range t.router.Route(records) {
			// A chunk's last rows are queued only once the router has let go of its buffers.
			if encoded.IsFull() {
				if err := p.queueAndResume(s, encoded, &w, records, rows); err != nil {
					return err
				}
				encoded = p.cfg.Batcher.NewEncoded()
			}
			encoded.Add(rows)
			rows.Release()
		}
	}
	p.spareTools.Put(t)
	return p.queueRows(s, encoded, &w)
}

// queueRows finishes rows, and queues them for the sequencer.
func (p *Pipeline) queueRows(s *step, rows *batcher.Encoded, w *worker) error {
	rows.Finish()
	next := queuedRows{rows: rows, memory: rows.Memory()}
	p.countWaiting(next.memory)
	if len(s.rows) == cap(s.rows) {
		w.rest()
	}
	return send(p.ctx, s.rows, next)
}

// queueAndResume is for the middle of a chunk. The rows that the worker has in hand meanwhile count as waiting too.
func (p *Pipeline) queueAndResume(
	s *step, full *batcher.Encoded, w *worker, records []router.Record, inHand *schemas.Rows,
) error {
	held := int64(inHand.Bytes())
	p.countWaiting(held)
	defer p.countWaiting(-held)
	if err := p.queueRows(s, full, w); err != nil {
		return err
	}
	return w.start(p.ctx, records)
}

// countWaiting takes a negative number for rows that are gone.
func (p *Pipeline) countWaiting(bytes int64) {
	p.waiting.add(bytes)
	p.cfg.Workers.waiting.add(bytes)
}
