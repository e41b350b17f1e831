package rewrite

import (
	"context"
	"slices"

	"bronzed/batcher"
	"bronzed/internal/lake/ledger"
	"bronzed/schemas"
)

// Redrive routes quarantined rows again. A batch in which none passes stays as it is.
func Redrive(ctx context.Context, cfg Config, choice Choice, opts RouteOptions) (Changes, error) {
	choice.Lanes = []string{schemas.QuarantineLane}
	return routeEach(ctx, cfg, "redriving", choice, func(a *Attempt) error {
		a.job.expectsFew = true // in most batches, no row may pass
		return a.redrive(ctx, opts)
	})
}

func (a *Attempt) redrive(ctx context.Context, opts RouteOptions) error {
	quarantined := a.Batch.Select(ledger.File.IsQuarantine)
	return a.route(ctx, quarantined, opts, func(ctx context.Context, batch *batcher.Batch) error {
		hasPassed := func(file *batcher.File) bool { return file.Lane != schemas.QuarantineLane }
		if !slices.ContainsFunc(batch.Files, hasPassed) {
			return ErrUnchanged
		}
		return a.replace(ctx, quarantined, batch, ledger.Rewrite{Cause: ledger.CauseRedrive})
	})
}
