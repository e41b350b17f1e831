package rewrite

import (
	"context"
	"errors"
	"slices"

	"bronzed/batcher"
	"bronzed/internal/lake/files/restore"
	"bronzed/internal/lake/ledger"
	"bronzed/internal/lake/ship"
)

// ErrUnchanged ends an attempt that finds nothing to do.
var ErrUnchanged = errors.New("unchanged")

// Changes is what a command did to the files, or would do.
type Changes struct {
	Batches int `json:"batches"`
	// Added and Retired count rows by lane.
	Added        map[string]int64 `json:"added"`
	Retired      map[string]int64 `json:"retired"`
	FilesAdded   int              `json:"files_added"`
	FilesRetired int              `json:"files_retired"`
	// Unchanged counts the chosen batches that needed nothing.
	Unchanged int `json:"unchanged"`
	// Undecided counts, in a dry run of a reload, the files whose load may yet fail.
	Undecided int `json:"undecided,omitempty"`
}

func newChanges() Changes { return Changes{Added: map[string]int64{}, Retired: map[string]int64{}} }

func (c *Changes) addBatch(added []*batcher.File, retired []ledger.File) {
	c.Batches++
	c.FilesAdded += len(added)
	c.FilesRetired += len(retired)
	for _, file := range added {
		c.Added[file.Lane] += file.Rows
	}
	for _, file := range retired {
		c.Retired[file.Lane] += file.Rows
	}
}

// Attempt is one try at rewriting a batch.
type Attempt struct {
	// Batch is its files as of the snapshot.
	Batch ledger.BatchFiles

	job *Job
	// snapshot is the last entry as it was before any file was read.
	snapshot *ledger.Entry
	// files reads the batch's files.
	files restore.Reader
	// stuck holds, in a reload, the entries whose failed files this attempt retires.
	stuck map[int64]ship.Stuck
}

func (j *Job) newAttempt(origin, snapshot *ledger.Entry) *Attempt {
	return &Attempt{
		Batch:    j.Reader.View.BatchFiles(origin, snapshot.Number),
		job:      j,
		snapshot: snapshot,
		files:    j.Reader.Files,
	}
}

// Rewrite gives try an attempt at a batch, and a new one each time that it is overtaken. Call it within Run.
func (j *Job) Rewrite(ctx context.Context, origin *ledger.Entry, try func(*Attempt) error) error {
	return RetryOvertaken(ctx, func() error {
		snapshot, err := j.Reader.View.Update(ctx)
		if err != nil {
			return err
		}
		attempt := j.newAttempt(origin, snapshot)
		if len(attempt.Batch.Files) == 0 {
			j.changes.Unchanged++
			return nil
		}

		err = try(attempt)
		if errors.Is(err, ErrUnchanged) {
			j.changes.Unchanged++
			return nil
		}
		if j.Reader.View.IsOutdated(ctx, snapshot, err) {
			return ship.ErrOvertaken
		}
		return err
	})
}

// prepare waits for the receipts of the batch's entries, or a load could bring retired rows back.
// It returns what the new rows are stamped with.
func (a *Attempt) prepare(ctx context.Context) (batcher.Origin, error) {
	for _, writer := range a.Batch.Writers {
		_, isStuck := a.stuck[writer.Number]
		if isStuck || a.job.cfg.DryRun {
			continue
		}
		if err := a.job.cfg.Shipper.AwaitReceipt(ctx, writer, a.job.receiptTimeout()); err != nil {
			return batcher.Origin{}, err
		}
	}

	for _, file := range a.Batch.Files {
		if file.In == nil || a.job.cfg.DryRun || a.job.finished[file.In.Entry] {
			continue
		}
		if err := a.job.cfg.Shipper.FinishCompaction(ctx, file.In); err != nil {
			return batcher.Origin{}, err
		}
		a.job.finished[file.In.Entry] = true
	}

	stream, topic := a.Batch.Origin.RowStream()
	return batcher.Origin{
		Stream:   stream,
		Topic:    topic,
		Revision: a.snapshot.Revision + 1,
		Ingested: a.Batch.Origin.Batch.Opened,
	}, nil
}

// replace commits a sealed batch in place of some of the files.
func (a *Attempt) replace(
	ctx context.Context, old []ledger.CommittedFile, batch *batcher.Batch, change ledger.Rewrite,
) error {
	removed, shared := storedFiles(old)
	if len(shared) > 0 && !a.job.cfg.DryRun {
		return a.job.splitEach(ctx, shared, func(merged *ledger.Merged) ([][]ledger.CommittedFile, error) {
			return a.piecesOf(ctx, merged, old)
		})
	}

	retired := ledger.Files(old)
	change.Removed = removed
	change.Of = a.Batch.Origin.Number
	change.Retired = retired
	for _, writer := range a.Batch.Writers {
		if stuck, ok := a.stuck[writer.Number]; ok {
			change.Releases = append(change.Releases, ledger.Release{Number: writer.Number, Loads: stuck.Loads})
			// The stuck entry gets its receipt without deleting the rows that it replaces, so this one must.
			change.Retired = slices.Concat(change.Retired, writer.FilesToUnload())
		}
	}

	if _, err := a.job.Commit(ctx, batch, a.snapshot, &change); err != nil {
		return err
	}
	a.job.changes.addBatch(batch.Files, retired)
	return nil
}
