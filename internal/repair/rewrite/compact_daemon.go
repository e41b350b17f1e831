package rewrite

import (
	"context"
	"errors"
	"math/rand/v2"
	"time"

	"bronzed/internal/lake/ledger"
	"bronzed/internal/lake/ship"
	"bronzed/internal/sys/retry"
)

// repairQuiet is how long after a repair's last step a daemon takes it to have ended.
const repairQuiet = 10 * time.Minute

// KeepCompacting compacts a source at about the given interval, until ctx ends. It is for a daemon, whose
// shipper is at work already. It holds a token in turn while it merges, which bounds the process's memory.
func KeepCompacting(ctx context.Context, cfg Config, every time.Duration, turn chan struct{}) {
	const mostRetries = 2 // other sources wait for the turn
	c := newCompactor(mostRetries)
	// Daemons of one source that started together would void each other's work.
	for retry.Sleep(ctx, every*3/4+rand.N(every/2)) == nil {
		err := withTurn(ctx, turn, func() error { return c.roundUnlessRepairing(ctx, cfg) })
		if c.result.FilesWritten > 0 {
			cfg.Log.Info("compacted", "files", c.result.FilesMerged, "into", c.result.FilesWritten,
				"bytes", c.result.BytesWritten)
		}
		if err != nil && ctx.Err() == nil && !errors.Is(err, ship.ErrOvertaken) {
			cfg.Log.Warn("compacting failed; the next round tries again", "error", err)
		}
	}
}

func withTurn(ctx context.Context, turn chan struct{}, work func() error) error {
	select {
	case turn <- struct{}{}:
		defer func() { <-turn }()
		return work()
	case <-ctx.Done():
		return ctx.Err()
	}
}

func (c *compactor) roundUnlessRepairing(ctx context.Context, cfg Config) error {
	c.result = Compacted{}

	last, err := cfg.Source.Ledger.Last(ctx)
	if err != nil || last.Number == c.checked && c.isIdle {
		return err
	}
	isRepairing, err := isBeingRepaired(ctx, cfg.Source.Ledger, last)
	if err != nil || isRepairing {
		return err
	}

	if err := cfg.Shipper.CheckFollower(ctx); err != nil {
		return err
	}

	job, err := newJobSince(ctx, cfg, c.next)
	if err != nil {
		return err
	}
	err = c.round(ctx, job)
	c.checked = last.Number
	c.isIdle = err == nil && c.result.Waiting == 0
	return err
}

// isBeingRepaired reports whether a repair seems to be at work. To merge its files would only make it split them again.
func isBeingRepaired(ctx context.Context, l *ledger.Ledger, last *ledger.Entry) (bool, error) {
	for event, err := range l.Events(ctx, last) {
		if err != nil || time.Since(event.Time) > repairQuiet {
			return false, err
		}
		isSplit := event.Compaction != nil && event.Compaction.IsSplit
		if isSplit || event.Suppression != nil || len(event.Retired()) > 0 {
			return true, nil
		}
	}
	return false, nil
}
