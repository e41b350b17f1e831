package rewrite

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"time"

	"bronzed/batcher"
	"bronzed/internal/lake/ledger"
	"bronzed/internal/lake/ship"
)

// maxBatchesPerExpiry keeps an entry to a megabyte or two. With fewer, more merged files would be split.
const maxBatchesPerExpiry = 2000

// Expire deletes the files of the batches that were first ingested before a
// time, and keeps their rows in the warehouse. It asks confirm first.
func Expire(ctx context.Context, cfg Config, before time.Time, confirm func(Changes) bool) (Changes, error) {
	job, err := OpenJob(ctx, cfg)
	if err != nil {
		return Changes{}, err
	}
	// Run checks this too, but by then a person has been asked.
	if err := job.requireTarget(ctx); err != nil {
		return Changes{}, err
	}

	var origins []*ledger.Entry
	planned := newChanges()
	err = job.Reader.All(ctx, "looking", Choice{Before: before}, func(batch ledger.BatchFiles) error {
		origins = append(origins, batch.Origin)
		planned.addBatch(nil, ledger.Files(batch.Files))
		return nil
	})
	if err != nil || cfg.DryRun {
		return planned, err
	}
	if len(origins) > 0 && !confirm(planned) {
		return job.changes, ErrDeclined
	}

	err = job.Run(ctx, func() error {
		for first := 0; first < len(origins); first += maxBatchesPerExpiry {
			cfg.Source.ShowProgress("expiring", int64(job.changes.Batches), int64(len(origins)))
			if err := RetryOvertaken(ctx, func() error { return job.expire(ctx, origins[first:]) }); err != nil {
				return err
			}
		}
		return nil
	})
	return job.changes, err
}

// expire retires with one entry the files of the first of the batches that are left, as many as it can hold.
func (j *Job) expire(ctx context.Context, left []*ledger.Entry) error {
	snapshot, err := j.Reader.View.Update(ctx)
	if err != nil {
		return err
	}

	var retired [][]ledger.CommittedFile // by batch
	for _, origin := range left[:min(len(left), maxBatchesPerExpiry)] {
		// This waits for the receipts: a file that is not loaded yet would be lost.
		attempt := j.newAttempt(origin, snapshot)
		if _, err := attempt.prepare(ctx); err != nil {
			return err
		}
		if len(attempt.Batch.Files) > 0 {
			retired = append(retired, attempt.Batch.Files)
		}
	}
	if len(retired) == 0 {
		return nil
	}

	all := slices.Concat(retired...)
	removed, shared := storedFiles(all)
	if len(shared) > 0 {
		err := j.splitEach(ctx, shared, func(merged *ledger.Merged) ([][]ledger.CommittedFile, error) {
			return j.piecesByExpiry(ctx, merged, left)
		})
		if j.Reader.View.IsOutdated(ctx, snapshot, err) {
			return ship.ErrOvertaken
		}
		return err
	}

	empty := j.batcher.Open(batcher.Origin{}, time.Now())
	if err := empty.Seal(batcher.SealRewrite); err != nil {
		return err
	}
	change := &ledger.Rewrite{Cause: ledger.CauseExpire, Retired: ledger.Files(all), Removed: removed}
	if _, err := j.Commit(ctx, empty, snapshot, change); err != nil {
		return err
	}

	for _, files := range retired {
		j.changes.addBatch(nil, ledger.Files(files))
	}
	return nil
}

// piecesByExpiry groups a merged file's parts by the entry that is to retire them, so that it is split only once.
func (j *Job) piecesByExpiry(
	ctx context.Context, merged *ledger.Merged, origins []*ledger.Entry,
) ([][]ledger.CommittedFile, error) {
	byNumber := func(origin *ledger.Entry, number int64) int { return cmp.Compare(origin.Number, number) }
	pieces, err := j.groupParts(ctx, merged, func(part ledger.CommittedFile) (int, bool) {
		i, expires := slices.BinarySearchFunc(origins, part.Writer.Origin(), byNumber)
		return i / maxBatchesPerExpiry, expires
	})
	return slices.Collect(maps.Values(pieces)), err
}
