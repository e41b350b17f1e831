package ship

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"bronzed/internal/ledger"
	"bronzed/internal/store"
)

const (
	sweepEvery = time.Minute
	// A younger batch is most likely in its owner's hands. Sweeping it is
	// safe, but would do the work twice.
	staleAfter = 10 * time.Minute
)

// Tend does what follows shipping: it settles the batches that Ship published,
// and sweeps up after other processes. Once stop is closed, it settles what is
// waiting and returns. What fails stays in pending/ for a later sweep.
func (s *Shipper) Tend(ctx context.Context, stop <-chan struct{}) {
	sweeps := time.NewTicker(sweepEvery)
	defer sweeps.Stop()
	settle := func(entry *ledger.Entry) {
		if err := s.settle(ctx, entry); err != nil {
			s.log.Warn("a published batch is left for the sweeper", "batch", entry.ID, "error", err)
		}
	}
	for {
		select {
		case entry := <-s.unsettled:
			settle(entry)
		case <-sweeps.C:
			if err := s.Sweep(ctx, staleAfter); err != nil {
				s.log.Warn("sweeping failed; the next sweep tries again", "error", err)
			}
		case <-stop:
			for len(s.unsettled) > 0 && ctx.Err() == nil {
				settle(<-s.unsettled)
			}
			return
		}
	}
}

// leftover is what a listing showed of one batch in pending/.
type leftover struct {
	objects []located
	newest  time.Time
}

type located struct {
	store store.Store
	key   string
}

// Sweep finishes the committed batches in pending/, and deletes those that can
// never be committed. It passes over batches touched within minAge, and is safe
// beside any other process at any step.
func (s *Shipper) Sweep(ctx context.Context, minAge time.Duration) error {
	leftovers, err := s.listPending(ctx)
	if err != nil || len(leftovers) == 0 {
		return err
	}
	// One entry for all judgements: "not committed up to here" and "overtaken
	// here" only add up to "never" if here is the same place.
	last, err := s.ledger.Last(ctx)
	if err != nil {
		return err
	}
	var errs []error
	for id, batch := range leftovers {
		if minAge > 0 && time.Since(batch.newest) < minAge {
			continue
		}
		if err := s.sweepBatch(ctx, id, batch, last); err != nil {
			errs = append(errs, fmt.Errorf("sweep batch %s: %w", id, err))
		}
	}
	return errors.Join(errs...)
}

func (s *Shipper) listPending(ctx context.Context) (map[string]*leftover, error) {
	leftovers, folder := map[string]*leftover{}, s.ledger.PendingFolder()
	for _, in := range s.storesInUse() {
		for object, err := range in.List(ctx, folder) {
			if err != nil {
				return nil, fmt.Errorf("list %s: %w", folder, err)
			}
			id, _, inFolder := strings.Cut(strings.TrimPrefix(object.Key, folder), "/")
			if !inFolder {
				continue // not ours
			}
			if leftovers[id] == nil {
				leftovers[id] = new(leftover)
			}
			batch := leftovers[id]
			// A draft that was listed and then is gone is no orphan to delete.
			if object.Key != s.ledger.DraftKey(id) {
				batch.objects = append(batch.objects, located{in, object.Key})
			}
			if object.Modified.After(batch.newest) {
				batch.newest = object.Modified
			}
		}
	}
	return leftovers, nil
}

func (s *Shipper) sweepBatch(ctx context.Context, id string, batch *leftover, last *ledger.Entry) error {
	draft, err := s.ledger.Draft(ctx, id)
	if errors.Is(err, store.ErrNotFound) {
		// The draft is written first and deleted last, and these were listed
		// before it was found absent: nobody will come back for them.
		for _, orphan := range batch.objects {
			s.log.Info("deleting a pending file that has no draft", "key", orphan.key)
			if err := orphan.store.Delete(ctx, orphan.key); err != nil {
				return err
			}
		}
		return nil
	} else if err != nil {
		return err
	}

	decider, err := s.ledger.Search(ctx, draft.Base, last, draft.OvertakenBy)
	switch {
	case err != nil:
		return err
	case decider == nil && !draft.OvertakenBy(last):
		return nil // it may yet get in
	case decider == nil || decider.ID != id:
		s.log.Info("deleting a batch that can never be committed", "batch", id)
		return s.clear(ctx, id, draft.Batch.Files)
	}
	return s.finish(ctx, decider)
}

// finish does for a committed batch whatever its owner did not get to.
func (s *Shipper) finish(ctx context.Context, entry *ledger.Entry) error {
	settled, err := s.ledger.HasReceipt(ctx, entry.Number)
	if err != nil {
		return err
	}
	if settled {
		return s.clear(ctx, entry.ID, entry.Batch.Files)
	}
	s.log.Info("finishing a committed batch", "batch", entry.ID, "entry", entry.Number)
	if err := s.publish(ctx, entry); err != nil {
		return err
	}
	return s.settle(ctx, entry)
}
