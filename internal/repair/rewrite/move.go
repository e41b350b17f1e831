package rewrite

import (
	"context"
	"time"

	"bronzed/batcher"
	"bronzed/internal/lake/files/restore"
	"bronzed/internal/lake/ledger"
	"bronzed/schemas"
)

// move is one compaction being made: a merge, or a split.
type move struct {
	job      *Job
	snapshot *ledger.Entry // the last entry as it was before any file was read
	batch    *batcher.Batch
	aside    bool
	change   ledger.Compaction
}

// startMove names its files after the time at which its earliest rows were ingested. Close its batch.
func (j *Job) startMove(ctx context.Context, snapshot *ledger.Entry, earliest time.Time) (*move, error) {
	if j.isLoaded == nil {
		latest, err := j.source.Ledger.LatestWithFiles(ctx, snapshot)
		if err != nil {
			return nil, err
		}
		j.isLoaded = new(latest.Batch != nil && latest.Batch.Target != nil)
	}
	return &move{
		job:      j,
		snapshot: snapshot,
		batch:    j.batcher.Open(batcher.Origin{Ingested: earliest}, time.Now()),
		// A pipe may be watching the lane's folder, and would load a merged file as new rows.
		aside: j.cfg.Warehouse != nil || *j.isLoaded,
	}, nil
}

// copyRows gives put a stored file's rows, which the move then removes.
func (m *move) copyRows(
	ctx context.Context, from *restore.File, stored ledger.File, put func(string, *schemas.Block) error,
) error {
	m.change.Removed = append(m.change.Removed, stored)
	return from.Move(ctx, m.job.source.Contract, m.job.batcher.PortionBytes(), put)
}

// finish ends one of the new files, which has the parts that the spans name.
func (m *move) finish(to *batcher.MergedFile, spans []ledger.Span) error {
	file, err := to.Finish()
	if err != nil {
		return err
	}
	m.change.Added = append(m.change.Added, ledger.Merged{File: file.Described(), Spans: ledger.JoinSpans(spans)})
	return nil
}

// commit makes the entry. If a repair or another compaction got in first, the error wraps ship.ErrOvertaken.
func (m *move) commit(ctx context.Context) error {
	if err := m.batch.Seal(batcher.SealRewrite); err != nil {
		return err
	}
	entry, err := m.job.cfg.Shipper.Compact(ctx, m.batch, m.snapshot, &m.change)
	if err != nil {
		return err
	}
	m.job.cfg.Log.Debug("moved rows", "entry", entry.Number, "split", m.change.IsSplit,
		"added", len(m.change.Added), "removed", len(m.change.Removed))
	return nil
}
