package ship

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"bronzed/internal/lake/ledger"
	"bronzed/internal/lake/store"
	"bronzed/internal/sys/retry"
)

const (
	sweepEvery = time.Minute
	// A younger batch is most likely still being shipped. Sweeping it is
	// safe, but would do the work twice.
	staleAfter = 10 * time.Minute
)

// ErrUnpublished means that a sweep has left a committed batch unpublished.
var ErrUnpublished = errors.New("it is committed, but cannot be published")

// keepSweeping looks less often while there is nothing to sweep up. That delays nothing, as
// whatever is left after one sweep becomes stale no sooner than the next.
func (s *Shipper) keepSweeping(ctx context.Context) {
	pause := sweepEvery
	for retry.Sleep(ctx, pause) == nil {
		isEmpty, sweepErr := s.sweep(ctx, staleAfter)
		err := errors.Join(sweepErr, s.SweepRetired(ctx, staleAfter), s.ledger.WriteCheckpoints(ctx))
		if err != nil && ctx.Err() == nil {
			s.log.Warn("cleaning up after unfinished batches failed; it will be retried", "error", err)
		}

		last := s.ledger.Seen()
		mayHaveRetired := last.FilesChangedSince(new(ledger.Entry)) && time.Since(last.Time) < 2*staleAfter
		pause = sweepEvery
		if isEmpty && err == nil && !mayHaveRetired {
			pause = staleAfter
		}
	}
}

// leftover is what a listing showed of one batch in pending/.
type leftover struct {
	objects []storedObject
	newest  time.Time
}

type storedObject struct {
	store store.Store
	key   string
}

// Sweep publishes the committed batches in pending/, for AdvanceLoads to load, and
// deletes those that can never be committed. It passes over batches touched
// within minAge, and is safe beside any other process at any step.
func (s *Shipper) Sweep(ctx context.Context, minAge time.Duration) error {
	_, err := s.sweep(ctx, minAge)
	return err
}

// sweep also reports whether pending/ was empty.
func (s *Shipper) sweep(ctx context.Context, minAge time.Duration) (isEmpty bool, err error) {
	queued, _ := s.queue.list() // first, so that the listing is of a later time
	leftovers, kept, err := s.listPending(ctx)
	if err != nil {
		return false, err
	}
	isEmpty = len(leftovers)+len(kept) == 0
	errs := []error{s.releaseDue(ctx, kept)}

	for _, entry := range queued {
		if leftovers[entry.ID] == nil {
			s.queue.remove(entry) // another process has written its receipt
		}
		delete(leftovers, entry.ID)
	}
	if len(leftovers) == 0 {
		return isEmpty, errors.Join(errs...)
	}

	// Compare all with one entry. With two reads, a batch that was committed in
	// between would look overtaken, and be deleted.
	last, err := s.ledger.Last(ctx)
	if err != nil {
		return false, err
	}
	for id, batch := range leftovers {
		if minAge > 0 && time.Since(batch.newest) < minAge {
			continue
		}
		if err := s.sweepBatch(ctx, id, batch, last); err != nil {
			errs = append(errs, fmt.Errorf("sweep batch %s: %w", id, err))
		}
	}
	return false, errors.Join(errs...)
}

// listPending returns the batches by id, and the numbers of the entries whose removed files are kept.
func (s *Shipper) listPending(ctx context.Context) (leftovers map[string]*leftover, kept []int64, err error) {
	leftovers = map[string]*leftover{}
	folder := s.ledger.PendingFolder()
	for _, in := range s.vault.StoresInUse() {
		for object, err := range in.List(ctx, folder) {
			if err != nil {
				return nil, nil, fmt.Errorf("list %s: %w", folder, err)
			}
			if number, isKept := s.ledger.EntryOfKept(object.Key); isKept {
				kept = append(kept, number)
			}
			id, ok := s.ledger.BatchOfPending(object.Key)
			if !ok {
				continue // not ours
			}
			if leftovers[id] == nil {
				leftovers[id] = new(leftover)
			}
			batch := leftovers[id]

			// The draft is left out. If it is gone later, it must not be deleted as an orphan.
			if object.Key != s.ledger.DraftKey(id) {
				batch.objects = append(batch.objects, storedObject{store: in, key: object.Key})
			}
			if object.Modified.After(batch.newest) {
				batch.newest = object.Modified
			}
		}
	}
	slices.Sort(kept)
	return leftovers, kept, nil
}

func (s *Shipper) sweepBatch(ctx context.Context, id string, batch *leftover, last *ledger.Entry) error {
	draft, err := s.ledger.Draft(ctx, id)
	if errors.Is(err, store.ErrNotFound) {
		// The draft is written first and deleted last, and these were listed
		// before it was found absent: nobody will come back for them.
		for _, orphan := range batch.objects {
			s.log.Info("deleting a file in pending/ that belongs to no batch", "key", orphan.key)
			if err := orphan.store.Delete(ctx, orphan.key); err != nil {
				return err
			}
		}
		return nil
	}
	if err != nil {
		return err
	}

	// The first entry that overtakes the draft is the batch's own, if it has one.
	overtaker, err := s.ledger.Search(ctx, draft.Base, last, draft.OvertakenBy)
	if err != nil {
		return err
	}
	if overtaker == nil && !draft.OvertakenBy(last) {
		if !draft.IsOfTopic() && time.Since(batch.newest) > abandonedAfter {
			return s.void(ctx, last)
		}
		return nil // it may yet be committed
	}
	if overtaker == nil || overtaker.ID != id {
		s.log.Info("deleting a batch that can never be committed", "batch", id)
		return s.discard(ctx, draft)
	}
	if s.queue.has(overtaker) {
		return nil // it waits for room in the queue
	}
	return s.adopt(ctx, overtaker)
}

// adopt does for a committed batch whatever its owner did not get to.
func (s *Shipper) adopt(ctx context.Context, entry *ledger.Entry) error {
	hasReceipt, err := s.ledger.HasReceipt(ctx, entry.Number)
	if err != nil {
		return err
	}
	if hasReceipt {
		return s.deletePending(ctx, entry.ID, entry.Added())
	}

	if err := s.publishUnlessHeld(ctx, entry); err != nil {
		return fmt.Errorf("%w: %w", ErrUnpublished, err)
	}
	if entry.Compaction != nil {
		s.log.Info("finishing a committed compaction", "entry", entry.Number)
		return s.writeReceipt(ctx, entry, nil)
	}
	if err := s.CheckMayLoad(entry); err != nil {
		if !s.warnedOfOtherTarget.Swap(true) {
			s.log.Warn("a batch is left waiting to be loaded", "entry", entry.Number, "cause", err)
		}
		return nil
	}

	s.log.Info("finishing a committed batch", "batch", entry.ID, "entry", entry.Number)
	s.queue.add(entry)
	return nil
}

// CheckMayLoad returns nil if this process may load a batch, and write its receipt. A backlog follows its tables
// to their new names. But a process that was started without the loader's settings must not record it as loaded.
func (s *Shipper) CheckMayLoad(entry *ledger.Entry) error {
	wanted := entry.Batch.Target
	if wanted != nil && s.loader.Replaces(wanted) {
		return nil
	}
	return s.CheckTarget(entry)
}

// CheckTarget returns nil if a batch was written for just the tables that this process has.
func (s *Shipper) CheckTarget(entry *ledger.Entry) error {
	wanted := entry.Batch.Target
	if wanted == nil || s.TakeOver || wanted.Name == s.loader.TargetName() {
		return nil
	}
	return fmt.Errorf("entry %d was written for %s, but these settings do not load there; "+
		"use the loader.kind and snowflake settings that it was written with, or set loader.take_over",
		entry.Number, wanted.Name)
}
