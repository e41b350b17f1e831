package ship

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"iter"
	"time"

	"golang.org/x/sync/errgroup"

	"bronzed/internal/lake/ledger"
	"bronzed/internal/sys/panics"
	"bronzed/internal/sys/retry"
)

const (
	advanceEvery = 10 * time.Second // unless the loader asks for another interval
	// With nothing to load, a loader has only its housekeeping to do.
	idleAdvanceEvery = time.Minute
	// On a stop there is time to submit the last batch, but not to see it loaded.
	stopGrace = 10 * time.Second
)

// pauseOfWait returns how long a wait for receipts sleeps between two looks at the queue. A long wait looks less often.
func pauseOfWait(began time.Time) time.Duration {
	return min(max(10*time.Millisecond, time.Since(began)/20), time.Second)
}

// ErrLoadsFailed means that nothing is left to wait for but files that will not load.
var ErrLoadsFailed = errors.New("the log has the reasons, and `bronzed replay --failed` loads them again")

// RunLoader loads published batches, writes their receipts, and sweeps up after other processes.
// It runs beside shipping, so that a warehouse that is down holds nothing up.
// It ends soon after stop is closed. What is unfinished stays in pending/. Only a panic makes it fail.
func (s *Shipper) RunLoader(ctx context.Context, stop <-chan struct{}) error {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()

	var parts errgroup.Group
	start := func(part func()) {
		parts.Go(func() error {
			defer cancel() // the first to end ends the others
			return panics.Catch(func() error {
				part()
				return nil
			})
		})
	}
	start(func() { s.keepSweeping(ctx) })
	if s.Follower != nil {
		start(func() { s.keepFollowing(ctx) })
	}
	start(func() {
		s.keepLoading(ctx, stop)
		s.followOrWarn(ctx) // so that the table has the last batch
	})
	start(func() {
		select {
		case <-stop:
			_ = retry.Sleep(ctx, stopGrace)
		case <-ctx.Done():
		}
	})
	return parts.Wait()
}

func (s *Shipper) keepLoading(ctx context.Context, stop <-chan struct{}) {
	isLastRound := false
	for ctx.Err() == nil {
		pause, err := s.AdvanceLoads(ctx)
		if err != nil && ctx.Err() == nil {
			s.log.Warn("loading failed; trying again", "error", err)
		}
		if isLastRound {
			return
		}
		if state := s.queue.state(); err == nil && state.queued+state.overflowed == 0 {
			pause = max(pause, idleAdvanceEvery)
		}

		select {
		case <-s.queue.changed:
		case <-time.After(pause):
		case <-stop:
			isLastRound = true
		case <-ctx.Done():
		}
	}
}

// AdvanceLoads lets the loader work on the committed batches, and writes the receipts of those that
// are loaded. It says when to call it again. While RunLoader runs, nothing else may call it.
func (s *Shipper) AdvanceLoads(ctx context.Context) (pause time.Duration, err error) {
	refillErr := s.refillQueue(ctx)

	waiting, added := s.queue.list()
	progress, loadErr := s.loader.Advance(ctx, waiting, s.publish)

	errs := []error{refillErr, loadErr}
	for _, entry := range waiting {
		if loads, ok := progress.Loaded[entry.Number]; ok {
			errs = append(errs, s.writeReceipt(ctx, entry, loads))
		}
	}
	s.queue.setProgress(progress, added)
	if progress.NoVault != nil {
		s.queue.setAside(progress.AwaitVault)
	} else {
		s.queue.recall()
	}
	return cmp.Or(progress.AskAgainIn, advanceEvery), errors.Join(errs...)
}

// refillQueue reads from the ledger the entries that have waited for room, the earliest first.
func (s *Shipper) refillQueue(ctx context.Context) error {
	for {
		number, found := s.queue.nextToPromote()
		if !found {
			return nil
		}
		entry, err := s.ledger.Entry(ctx, number)
		if err != nil {
			return err
		}
		if err := s.promote(ctx, entry); err != nil {
			return err
		}
	}
}

// promote gives the loader an entry that has waited for room, unless another process has written its receipt.
func (s *Shipper) promote(ctx context.Context, entry *ledger.Entry) error {
	hasReceipt, err := s.ledger.HasReceipt(ctx, entry.Number)
	if err != nil {
		return err
	}
	if !hasReceipt {
		s.queue.promote(entry)
		return nil
	}

	if err := s.deletePending(ctx, entry.ID, entry.Batch.Files); err != nil {
		return err
	}
	s.queue.remove(entry)
	return nil
}

// writeReceipt is the commit's last step. It also takes the batch out of pending/ and the queue.
func (s *Shipper) writeReceipt(ctx context.Context, entry *ledger.Entry, loads []ledger.Load) error {
	// A crash here leaves a batch that the next process finds to be loaded.
	if err := s.ledger.WriteReceipt(ctx, entry.Number, s.loader.Kind(), loads...); err != nil {
		return err
	}

	// A crash here leaves one that a sweep only deletes.
	if err := s.deletePending(ctx, entry.ID, entry.Added()); err != nil {
		return fmt.Errorf("tidy up after batch %s: %w", entry.ID, err)
	}
	s.queue.remove(entry)

	if len(loads) > 0 {
		took := time.Since(entry.Time).Round(time.Millisecond)
		s.log.Info("loaded", "entry", entry.Number, "batch", entry.ID, "files", len(loads), "took", took)
	}
	return nil
}

// Backlog counts the files that this process waits to see loaded.
func (s *Shipper) Backlog() Backlog { return s.queue.state().progress.Backlog }

// Stuck returns, by number, the entries that wait for nothing but files that have failed.
func (s *Shipper) Stuck() map[int64]Stuck { return s.queue.state().progress.Stuck }

// AwaitingReceipts yields the entries that this process waits for when the loop starts.
func (s *Shipper) AwaitingReceipts(ctx context.Context) iter.Seq2[*ledger.Entry, error] {
	return func(yield func(*ledger.Entry, error) bool) {
		queued, overflowed := s.queue.snapshot()
		for _, entry := range queued {
			if !yield(entry, nil) {
				return
			}
		}

		for number := range overflowed.BitLen() {
			if overflowed.Bit(number) == 0 {
				continue
			}
			entry, err := s.ledger.Entry(ctx, int64(number))
			if !yield(entry, err) {
				return
			}
		}
	}
}

// AwaitReceipts returns once RunLoader has written the receipt of every batch that it knows of,
// or has only failures left.
func (s *Shipper) AwaitReceipts(ctx context.Context, timeout time.Duration) error {
	began := time.Now()
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	for {
		state := s.queue.state()
		batches := state.queued + state.overflowed
		if batches == 0 {
			return nil
		}
		if state.isStuck {
			return stuckError(state)
		}
		if ctx.Err() != nil {
			err := fmt.Errorf("everything is committed, but some batches are not confirmed as loaded yet (%d); "+
				"the next run continues loading them, and `bronzed doctor` may say what delays them", batches)
			return withMisfit(err, state)
		}

		_ = retry.Sleep(ctx, pauseOfWait(began)) // after a timeout, the queue gets one more look
	}
}

func stuckError(state queueState) error {
	failed := state.progress.Backlog.Failed
	if state.overflowed > 0 {
		// Not ErrLoadsFailed: a reload of the failed files would leave work undone.
		return fmt.Errorf("everything is committed, but files failed to load (%d), "+
			"and more batches wait behind them (%d); run `bronzed replay --failed` until it succeeds",
			failed, state.overflowed)
	}
	err := fmt.Errorf("everything is committed, but files failed to load (%d); %w", failed, ErrLoadsFailed)
	return withMisfit(err, state)
}

// withMisfit adds to an error why files are held back from their pipe, if any are.
func withMisfit(err error, state queueState) error {
	if state.progress.Misfit != nil {
		return fmt.Errorf("%w. Files are held back, as %w", err, state.progress.Misfit)
	}
	if state.progress.NoVault != nil {
		return fmt.Errorf("%w. For now %w", err, state.progress.NoVault)
	}
	return err
}

// AwaitReceipt takes an entry through the commit's last step, so that nothing of it is
// left in pending/ or on its way into a table. RunLoader must be running.
func (s *Shipper) AwaitReceipt(ctx context.Context, entry *ledger.Entry, timeout time.Duration) error {
	isPending, err := s.ledger.IsPending(ctx, entry.ID)
	if err != nil || !isPending {
		return err
	}
	if !s.queue.has(entry) {
		// Adopting only logs that an entry has another target. Here that is an error.
		if err := errors.Join(s.adopt(ctx, entry), s.CheckMayLoad(entry)); err != nil {
			return err
		}
	}
	// This goes past the queue's limit, as the entries that fill it may never leave.
	if err := s.promote(ctx, entry); err != nil {
		return err
	}

	began := time.Now()
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	for s.queue.has(entry) {
		state := s.queue.state()
		if _, ok := state.progress.Stuck[entry.Number]; ok {
			err := fmt.Errorf("entry %d has files that failed to load; %w", entry.Number, ErrLoadsFailed)
			return withMisfit(err, state)
		}

		if errors.Is(ctx.Err(), context.DeadlineExceeded) {
			err := fmt.Errorf("entry %d is not confirmed as loaded yet, so its files cannot be replaced; "+
				"`bronzed doctor` may say why", entry.Number)
			return withMisfit(err, state)
		}
		if ctx.Err() != nil {
			return ctx.Err()
		}

		_ = retry.Sleep(ctx, pauseOfWait(began)) // after a timeout, the queue gets one more look
	}
	return nil
}
