// Package rewrite is the one mechanism by which stored files change: a ledger entry that adds files
// and retires others. docs/design.md gives its argument. It works beside running daemons, and
// whatever uses it can be killed and run again.
//
// A Reader goes through a source's batches. A Job adds the means to commit, and gives a repair an
// Attempt at each batch. Reroute, Redrive, Reload and Expire are the repairs that need nothing else.
package rewrite

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"sync"
	"time"

	"bronzed/batcher"
	"bronzed/internal/lake/ledger"
	"bronzed/internal/lake/ship"
	"bronzed/internal/snowflake"
	"bronzed/internal/sys/retry"
	"bronzed/internal/vault"
	"bronzed/router"
	"bronzed/warehouse"
)

// minReceiptTimeout is the shortest wait for a receipt that the work cannot do without.
const minReceiptTimeout = time.Minute

// ErrDeclined means that a person said no.
var ErrDeclined = errors.New("nothing was changed")

// Config is what a command that changes a source works with.
type Config struct {
	Source   Source
	Batching batcher.Options
	Vault    *vault.Vault
	Shipper  *ship.Shipper
	Log      *slog.Logger

	Warehouse *Warehouse // nil if nothing is loaded
	// LoadTimeout is for how long to wait for a receipt. With 0, the last ones are left to other processes.
	LoadTimeout time.Duration
	// DryRun does the work, and stores none of it.
	DryRun bool
}

// Warehouse is a source's tables.
type Warehouse struct {
	Environment warehouse.Environment
	Landings    []warehouse.Landing
	// Admin may change the tables. It is nil for a command that only adds files.
	Admin *snowflake.Login
}

// Job is one command at work.
type Job struct {
	Reader *Reader
	// Expects, if set, reports whether the job is likely to retire a file of a batch that it has yet to get to.
	Expects func(ledger.CommittedFile) bool

	cfg     Config
	source  Source
	key     vault.Fingerprint
	batcher *batcher.Batcher
	changes Changes
	// finished has the numbers of the compactions that are known to have left pending/.
	finished map[int64]bool
	// expectsFew is true if most of the expected files may turn out to need nothing.
	expectsFew bool
	splits     int // that it has made
	// isLoaded says whether the latest batch has a warehouse, and is nil until that is known.
	isLoaded *bool

	erased      vault.Suppressions
	erasedEpoch int64 // a suppression raises the epoch, so the list holds until that changes
}

// NewJob reads the ledger, which may be empty.
func NewJob(ctx context.Context, cfg Config) (*Job, error) { return newJobSince(ctx, cfg, 1) }

// newJobSince returns a job that knows only the files of the entries from first on.
func newJobSince(ctx context.Context, cfg Config, first int64) (*Job, error) {
	b, err := batcher.New(cfg.Source.Contract, cfg.Batching)
	if err != nil {
		return nil, err
	}
	reader, err := newReader(ctx, cfg.Source, first)
	if err != nil {
		return nil, err
	}

	return &Job{
		Reader:      reader,
		cfg:         cfg,
		source:      cfg.Source,
		key:         vault.FingerprintOf(cfg.Source.Contract, cfg.Source.Routing.TokenKey),
		batcher:     b,
		changes:     newChanges(),
		finished:    map[int64]bool{},
		erasedEpoch: -1,
	}, nil
}

// OpenJob is NewJob for a command that makes no sense without a ledger.
func OpenJob(ctx context.Context, cfg Config) (*Job, error) {
	job, err := NewJob(ctx, cfg)
	if err != nil {
		return nil, err
	}
	if err := cfg.Source.Ledger.CheckOpened(); err != nil {
		return nil, err
	}
	return job, nil
}

// Run runs work that may write to the ledger, with the loader beside it.
// Before and after, it finishes whatever a killed command has left.
func (j *Job) Run(ctx context.Context, work func() error) error {
	if err := j.Check(ctx); err != nil {
		return err
	}
	if j.cfg.DryRun {
		return work()
	}
	shipper := j.cfg.Shipper

	stop := make(chan struct{})
	var loading sync.WaitGroup
	loading.Go(func() {
		if err := shipper.RunLoader(ctx, stop); err != nil {
			// The wait for the receipts then fails.
			j.cfg.Log.Error("the loader has stopped with an error", "error", err)
		}
	})
	defer loading.Wait()
	defer close(stop)

	if err := shipper.Sweep(ctx, 0); err != nil {
		return err
	}
	if err := work(); err != nil {
		return err
	}

	loadErr := j.awaitRewrites(ctx)
	shipper.CatchUp(ctx)
	// The work's commits have overtaken the drafts that a killed run left, so those can go now.
	sweepErr := shipper.Sweep(ctx, 0)
	retiredErr := shipper.SweepRetired(ctx, 0)
	return errors.Join(loadErr, sweepErr, retiredErr)
}

// awaitRewrites waits for the receipt of each rewrite that this command can finish.
func (j *Job) awaitRewrites(ctx context.Context) error {
	if j.cfg.LoadTimeout == 0 {
		return nil
	}

	mayDeleteRows := j.cfg.Warehouse == nil || j.cfg.Warehouse.Admin != nil
	var rewrites []int64 // numbers, as there may be more entries than memory should hold
	for entry, err := range j.cfg.Shipper.AwaitingReceipts(ctx) {
		if err != nil {
			return err
		}
		if entry.Rewrite != nil && (mayDeleteRows || len(entry.FilesToUnload()) == 0) {
			rewrites = append(rewrites, entry.Number)
		}
	}

	deadline := time.Now().Add(j.cfg.LoadTimeout)
	for i, number := range rewrites {
		j.source.ShowProgress("loading", int64(i), int64(len(rewrites)))
		entry, err := j.source.Ledger.Entry(ctx, number)
		if err != nil {
			return err
		}
		if err := j.cfg.Shipper.AwaitReceipt(ctx, entry, time.Until(deadline)); err != nil {
			return fmt.Errorf("the files are in place, but the warehouse has not caught up: %w. "+
				"If its tables and pipes have yet to be made, run `bronzed warehouse apply`. "+
				"Run this again to go on, with a longer loader.wait if loading is slow", err)
		}
	}
	return nil
}

func (j *Job) receiptTimeout() time.Duration { return max(j.cfg.LoadTimeout, minReceiptTimeout) }

// CompareTarget says how the settings' warehouse differs from the latest batch's, if it does.
// A rewrite under such settings would leave the batch's warehouse with the old rows, and without the new.
func (j *Job) CompareTarget(ctx context.Context) (mismatch, err error) {
	entry, err := j.source.Ledger.LatestWithFiles(ctx, j.Reader.View.Last())
	if err != nil || entry.Batch == nil {
		return nil, err
	}
	return j.cfg.Shipper.CheckTarget(entry), nil
}

// Check fails if the settings lead to another warehouse, past the Iceberg tables, or to stores that are not fit.
// Run calls it too.
func (j *Job) Check(ctx context.Context) error {
	if err := j.requireTarget(ctx); err != nil || j.cfg.DryRun {
		return err
	}
	if err := j.cfg.Shipper.CheckFollower(ctx); err != nil {
		return err
	}
	return j.cfg.Shipper.CheckStores(ctx)
}

func (j *Job) requireTarget(ctx context.Context) error {
	mismatch, err := j.CompareTarget(ctx)
	if err != nil {
		return err
	}
	return mismatch
}

// RecordKey tells the ledger of a source's first key, as a daemon would. Call it before making tokens.
func (j *Job) RecordKey(ctx context.Context) error {
	if !j.source.Contract.HasVault() || j.cfg.DryRun {
		return nil
	}
	if err := j.cfg.Vault.RecordKey(ctx, j.cfg.Log, j.key); err != nil {
		return err
	}
	_, err := j.Reader.View.Update(ctx)
	return err
}

// Routing returns how to route a batch's rows as of an entry. Origin is nil for rows that are being imported.
func (j *Job) Routing(ctx context.Context, snapshot, origin *ledger.Entry) (router.Options, error) {
	if err := j.key.Check(j.source.Contract.Name, snapshot); err != nil {
		return router.Options{}, err
	}
	if snapshot.Epoch != j.erasedEpoch {
		erased, err := j.cfg.Vault.Suppressions(ctx, snapshot)
		if err != nil {
			return router.Options{}, err
		}
		j.erased = erased
		j.erasedEpoch = snapshot.Epoch
	}

	options := j.source.Routing
	options.Erased = j.erased.ForBatch(origin)
	return options, nil
}

// Commit ships a sealed batch as a rewrite. Snapshot is the last entry as it was before any file was read.
// It returns the snapshot for a further rewrite. If another got in first, the error wraps ship.ErrOvertaken.
func (j *Job) Commit(
	ctx context.Context, batch *batcher.Batch, snapshot *ledger.Entry, change *ledger.Rewrite,
) (*ledger.Entry, error) {
	if j.cfg.DryRun {
		return snapshot, nil
	}
	entry, err := j.cfg.Shipper.Rewrite(ctx, batch, snapshot, change)
	if err != nil {
		return nil, err
	}

	j.cfg.Log.Debug("rewritten",
		"entry", entry.Number, "cause", change.Cause, "added", len(batch.Files), "retired", len(change.Retired))
	return entry, nil
}

// RetryOvertaken calls try until no other rewrite and no new epoch comes between its reading and its commit.
func RetryOvertaken(ctx context.Context, try func() error) error {
	var contention retry.Backoff
	for {
		if err := try(); !errors.Is(err, ship.ErrOvertaken) {
			return err
		}
		if err := contention.Wait(ctx); err != nil {
			return err
		}
	}
}
