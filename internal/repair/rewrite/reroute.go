package rewrite

import (
	"context"
	"crypto/sha256"
	"fmt"
	"slices"

	"go.yaml.in/yaml/v3"

	"bronzed/batcher"
	"bronzed/internal/lake/ledger"
	"bronzed/router"
	"bronzed/router/reject"
)

// RerouteOptions are those of Reroute.
type RerouteOptions struct {
	Route RouteOptions
	// Force also re-routes a batch whose last re-route had the same contract, key and limits.
	Force bool
}

// Reroute restores the chosen batches' records, and routes them under today's contract and key.
func Reroute(ctx context.Context, cfg Config, choice Choice, opts RerouteOptions) (Changes, error) {
	return routeEach(ctx, cfg, "re-routing", choice, func(a *Attempt) error {
		if !opts.Force && lastRoutingHash(a.Batch) == a.job.routingHash() {
			return ErrUnchanged
		}
		return a.reroute(ctx, opts.Route)
	})
}

// UndateImports re-routes the chosen imports as if they had been given no date.
func UndateImports(ctx context.Context, cfg Config, choice Choice, opts RouteOptions) (Changes, error) {
	return routeEach(ctx, cfg, "re-routing", choice, func(a *Attempt) error {
		origin := a.Batch.Origin
		if origin.Rewrite == nil || router.IsUndated(origin.Rewrite.Import.AsOf) {
			return ErrUnchanged
		}
		a.files.UndatedSince = origin.Batch.Opened
		return a.reroute(ctx, opts)
	})
}

func (a *Attempt) reroute(ctx context.Context, opts RouteOptions) error {
	return a.route(ctx, a.Batch.Files, opts, func(ctx context.Context, batch *batcher.Batch) error {
		lost := batch.Quarantined[reject.Erased] - a.Batch.Quarantined()[reject.Erased]
		if lost > 0 && !opts.AllowErasing {
			return fmt.Errorf("under this contract, an earlier erasure covers %d more of its rows, "+
				"which would be lost for good. That happens to a row that fails the contract and mentions an erased "+
				"person. Fix the contract, or give --allow-erasing", lost)
		}

		change := ledger.Rewrite{Cause: ledger.CauseReroute, RoutingHash: a.job.routingHash()}
		return a.replace(ctx, a.Batch.Files, batch, change)
	})
}

// searchVersion rises when the router learns to find more personal data, so that a re-route is worth repeating.
const searchVersion = 3

// routingHash covers all that decides what rows a record gives.
func (j *Job) routingHash() string {
	contract, _ := yaml.Marshal(j.source.Contract) // it was read from YAML
	sum := sha256.Sum256(fmt.Append(contract, string(j.key), j.source.Routing.Limits, searchVersion))
	return fmt.Sprintf("%x", sum[:8])
}

// lastRoutingHash returns the one that all of a batch's rows were routed under, or "" if that is not known.
func lastRoutingHash(batch ledger.BatchFiles) string {
	writer := lastRouted(batch)
	if writer.Rewrite == nil {
		return ""
	}
	return writer.Rewrite.RoutingHash
}

// lastRouted returns the latest entry that routed rows of a batch. The other rewrites only copy them.
func lastRouted(batch ledger.BatchFiles) *ledger.Entry {
	rewrites := batch.Writers[1:]
	for _, writer := range slices.Backward(rewrites) {
		cause := writer.Rewrite.Cause
		if cause == ledger.CauseReroute || cause == ledger.CauseRedrive {
			return writer
		}
	}
	return batch.Origin
}
