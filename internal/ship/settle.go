package ship

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"bronzed/internal/ledger"
	"bronzed/internal/loader"
	"bronzed/internal/retry"
)

const (
	settleEvery = 10 * time.Second // unless the loader says
	// On a stop there is time to submit the last batch, but not to see it loaded.
	stopGrace = 10 * time.Second
	lookEvery = 10 * time.Millisecond // at the queue
)

// Tend does what follows shipping, apart from it, so that a warehouse that is
// down holds nothing up: it settles published batches, and sweeps up after other
// processes. It ends soon after stop. What is unfinished stays in pending/.
func (s *Shipper) Tend(ctx context.Context, stop <-chan struct{}) {
	var others sync.WaitGroup
	defer others.Wait()
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	others.Go(func() { s.keepSweeping(ctx) })
	others.Go(func() {
		defer cancel()
		select {
		case <-stop:
			_ = retry.Sleep(ctx, stopGrace)
		case <-ctx.Done():
		}
	})

	for stopping := false; ctx.Err() == nil; {
		pause, err := s.Settle(ctx)
		if err != nil && ctx.Err() == nil {
			s.log.Warn("loading failed; trying again", "error", err)
		}
		if stopping {
			return
		}
		select {
		case <-s.unsettled.grown:
		case <-time.After(pause):
		case <-stop:
			stopping = true
		case <-ctx.Done():
		}
	}
}

// Settle lets the loader work on the published batches, and strikes those that
// are loaded off the to-do list. It says when to call it again. While Tend runs,
// nothing else may call it.
func (s *Shipper) Settle(ctx context.Context) (pause time.Duration, err error) {
	waiting, mark := s.unsettled.list()
	progress, err := s.loader.Advance(ctx, waiting)
	for _, entry := range waiting {
		if loads, loaded := progress.Loaded[entry.Number]; loaded {
			err = errors.Join(err, s.strikeOff(ctx, entry, loads))
		}
	}
	s.unsettled.setProgress(progress, mark)
	return cmp.Or(progress.AskAgainIn, settleEvery), err
}

func (s *Shipper) strikeOff(ctx context.Context, entry *ledger.Entry, loads []ledger.Load) error {
	// A crash here leaves a batch that the next process finds to be loaded.
	if err := s.ledger.WriteReceipt(ctx, entry.Number, s.loader.Kind(), loads...); err != nil {
		return err
	}
	// A crash here leaves one that a sweep only deletes.
	if err := s.clear(ctx, entry.ID, entry.Batch.Files); err != nil {
		return fmt.Errorf("tidy up after batch %s: %w", entry.ID, err)
	}
	s.unsettled.remove(entry)
	if len(loads) > 0 {
		s.log.Info("loaded", "entry", entry.Number, "batch", entry.ID, "files", len(loads), "took", time.Since(entry.Time).Round(time.Millisecond))
	}
	return nil
}

// Backlog counts the files that this process waits to see loaded.
func (s *Shipper) Backlog() loader.Backlog {
	_, progress, _ := s.unsettled.state()
	return progress.Backlog
}

// Unsettled returns the entries that this process waits for, in order.
func (s *Shipper) Unsettled() []*ledger.Entry {
	entries, _ := s.unsettled.list()
	return entries
}

// Stuck returns, by number, the entries that wait for nothing but files that have failed.
func (s *Shipper) Stuck() map[int64]loader.Stuck {
	_, progress, _ := s.unsettled.state()
	return progress.Stuck
}

// ErrLoadsFailed means that nothing is left to wait for but files that will not load.
var ErrLoadsFailed = errors.New("the log has the reasons, and `bronzed replay --failed` loads them anew")

// AwaitReceipts returns once Tend has settled every batch that it knows of, or has only failures left.
func (s *Shipper) AwaitReceipts(ctx context.Context, patience time.Duration) error {
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	for ; ; _ = retry.Sleep(ctx, lookEvery) {
		switch batches, progress, current := s.unsettled.state(); {
		case batches == 0:
			return nil
		case current && len(progress.Stuck) == batches:
			return fmt.Errorf("all is published, but files failed to load (%d); %w", progress.Backlog.Failed, ErrLoadsFailed)
		case ctx.Err() != nil:
			return fmt.Errorf("all is published, but batches have no receipt yet (%d); the next run goes on loading them, "+
				"and `bronzed doctor` may say what holds them up", batches)
		}
	}
}

// AwaitReceipt takes an entry through the commit's last step, so that nothing of it is
// left in pending/ or on its way into a table. Tend must be running.
func (s *Shipper) AwaitReceipt(ctx context.Context, entry *ledger.Entry, patience time.Duration) error {
	if pending, err := s.ledger.IsPending(ctx, entry.ID); !pending || err != nil {
		return err
	}
	if !s.unsettled.has(entry) {
		if err := errors.Join(s.adopt(ctx, entry), s.CheckTarget(entry)); err != nil {
			return err
		}
	}
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	for s.unsettled.has(entry) {
		if _, failed := s.Stuck()[entry.Number]; failed {
			return fmt.Errorf("entry %d has files that failed to load; %w", entry.Number, ErrLoadsFailed)
		}
		if _ = retry.Sleep(ctx, lookEvery); errors.Is(ctx.Err(), context.DeadlineExceeded) {
			return fmt.Errorf("entry %d has no receipt yet, and its files cannot be replaced until it has; `bronzed doctor` may say why", entry.Number)
		} else if ctx.Err() != nil {
			return ctx.Err()
		}
	}
	// A full queue does not take the entry.
	if settled, err := s.ledger.HasReceipt(ctx, entry.Number); settled || err != nil {
		return err
	}
	return fmt.Errorf("entry %d has no receipt, and too many others wait for theirs", entry.Number)
}
