package replay

import (
	"context"
	"errors"
	"slices"

	"bronzed/internal/ledger"
	"bronzed/internal/loader"
	"bronzed/internal/ship"
)

// Reload gives the files whose load failed new names, since a pipe never tries
// a name twice. With reroute, their batches are routed anew as well.
func (c Config) Reload(ctx context.Context, choice Choice, reroute bool) (Changes, error) {
	j, err := c.newJobOnLedger(ctx)
	if err != nil {
		return Changes{}, err
	}
	// Only the loader can tell which have failed, so even a dry run lets it work.
	isDryRun := j.DryRun
	j.DryRun = false
	err = j.change(ctx, func() error {
		waiting := j.Shipper.AwaitReceipts(ctx, j.patience())
		if errors.Is(waiting, ship.ErrLoadsFailed) {
			waiting = nil
		}
		if j.DryRun = isDryRun; reroute {
			if err := j.recordKey(ctx); err != nil {
				return err
			}
		}
		stuck := j.Shipper.Stuck()
		err := j.all(ctx, "reloading", choice, func(h ledger.Holding) error {
			if len(failedIn(h, stuck)) == 0 {
				return nil
			}
			return j.rewrite(ctx, h.Origin, func(a *attempt) error {
				failed := failedIn(a.Holding, stuck)
				switch a.stuck = stuck; {
				case len(failed) == 0:
					return errUnchanged
				case reroute:
					return a.reroute(ctx)
				}
				return a.copyFiles(ctx, ledger.CauseReload, failed, nil)
			})
		})
		return errors.Join(err, waiting)
	})
	return j.changes, err
}

func failedIn(h ledger.Holding, stuck map[int64]loader.Stuck) []ledger.Held {
	return slices.DeleteFunc(slices.Clone(h.Files), func(f ledger.Held) bool { return !slices.Contains(stuck[f.Writer.Number].Failed, f.File) })
}
