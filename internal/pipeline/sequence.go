package pipeline

import (
	"context"
	"time"

	"bronzed/batcher"
	"bronzed/internal/sys/panics"
)

// sequencer owns the open batch. It takes chunks in the order of their
// submission, and only ever seals between two.
type sequencer struct {
	pipeline *Pipeline
	open     *batcher.Batch   // nil until there is something to put in one
	aged     <-chan time.Time // fires at the open batch's deadline
}

// sequence runs the sequencer until the pipeline ends, and then drops the open batch.
func (p *Pipeline) sequence() error {
	q := sequencer{pipeline: p}
	defer func() {
		if q.open != nil {
			p.droppedOpen = q.open.Deadline
			q.open.Close()
		}
	}()
	return q.run()
}

func (q *sequencer) run() error {
	p := q.pipeline
	for {
		var err error
		select {
		case s := <-p.inOrder:
			if s.shipped != nil {
				err = q.flush(s)
			} else {
				err = q.write(s)
			}
		case <-q.aged:
			err = q.seal(batcher.SealAge)
		case <-q.squeezed():
			err = q.open.KeepToBudget()
		case <-p.ctx.Done():
			err = context.Cause(p.ctx)
		}
		if err != nil {
			return err
		}
	}
}

// flush seals the open batch, and has the shipper answer the step once that is shipped.
func (q *sequencer) flush(s *step) error {
	if err := q.seal(s.reason); err != nil {
		return err
	}
	return send(q.pipeline.ctx, q.pipeline.sealed, shipment{shipped: s.shipped})
}

// write puts a chunk in the open batch, and seals that if it is due.
func (q *sequencer) write(s *step) error {
	p := q.pipeline
	if err := q.awaitSchemas(s); err != nil {
		return err
	}

	if q.open == nil {
		// The clock starts now. If it started when the chunk arrived, a wait behind a slow
		// shipper would make every batch due as soon as it was opened, and so tiny.
		q.open = p.cfg.Batcher.Open(p.cfg.Origin, time.Now())
		q.watchDeadline()
	}
	if !s.chunk.Due.IsZero() && q.open.AdvanceDeadline(s.chunk.Due, time.Now()) {
		q.watchDeadline()
	}

	if err := q.addRows(s); err != nil {
		return err
	}
	p.budget.Release(p.cost(s.chunk))
	for _, r := range s.chunk.Ranges {
		if err := q.open.Cover(r); err != nil {
			return err
		}
	}
	p.cfg.Meter.wrote(q.open, s.tally)

	reason := q.open.DueToSeal()
	if reason != "" && !p.cfg.OneBatch {
		return q.seal(reason)
	}
	return nil
}

// addRows adds a chunk's rows to the open batch as its worker makes them.
func (q *sequencer) addRows(s *step) error {
	for {
		if len(s.rows) == 0 {
			select {
			case s.awaited <- struct{}{}:
			default: // the worker has not needed the last signal
			}
		}
		next, more, err := receive(q.pipeline.ctx, s.rows)
		if err != nil {
			return err
		}
		if !more {
			return nil
		}

		if err := q.open.Add(next.rows); err != nil {
			return err
		}
		next.rows.Release()
		q.pipeline.countWaiting(-next.memory)
	}
}

// awaitSchemas waits until a chunk's worker has its schemas. Meanwhile it still seals the open batch on time.
func (q *sequencer) awaitSchemas(s *step) error {
	if s.hasSchemas == nil {
		return nil
	}
	ctx := q.pipeline.ctx
	for {
		select {
		case <-s.hasSchemas:
			return nil
		case <-q.aged:
			if err := q.seal(batcher.SealAge); err != nil {
				return err
			}
		case <-q.squeezed():
			if err := q.open.KeepToBudget(); err != nil {
				return err
			}
		case <-ctx.Done():
			return context.Cause(ctx)
		}
	}
}

func (q *sequencer) squeezed() <-chan struct{} {
	if q.open == nil {
		return nil
	}
	return q.open.Squeezed()
}

func (q *sequencer) watchDeadline() {
	if !q.pipeline.cfg.OneBatch {
		q.aged = time.After(time.Until(q.open.Deadline))
	}
}

// seal seals the open batch, if there is one, and waits until the shipper takes it.
func (q *sequencer) seal(reason batcher.SealReason) error {
	if q.open == nil {
		return nil
	}

	p := q.pipeline
	p.cfg.Meter.sealing()
	if err := q.open.Seal(reason); err != nil {
		return err
	}
	p.cfg.Meter.sealed(q.open)

	if err := send(p.ctx, p.sealed, shipment{batch: q.open}); err != nil {
		return err
	}
	q.open = nil
	q.aged = nil
	return nil
}

// shipment is a sealed batch, or else a channel to close once all before it is shipped.
type shipment struct {
	batch   *batcher.Batch
	shipped chan struct{}
}

// ship is the shipper. It ships what the sequencer seals, one batch at a time.
func (p *Pipeline) ship() error {
	for {
		next, _, err := receive(p.ctx, p.sealed)
		if err != nil {
			return err
		}
		if next.batch == nil {
			close(next.shipped)
			continue
		}

		err = panics.Catch(func() error { return p.cfg.Ship(p.ctx, next.batch) })
		next.batch.Close()
		p.cfg.Meter.shipped()
		if err != nil {
			p.droppedSealed = next.batch.Deadline
			return err
		}
	}
}
