package erase

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"bronzed/internal/lake/ledger"
)

// deleteOldCopies removes the files that are kept for an Iceberg table, with its earlier snapshots. Then it removes
// what a versioned bucket keeps of the batches that were rewritten, by this erasure or by those that it finishes.
func (e *eraser) deleteOldCopies(ctx context.Context) error {
	last, err := e.job.Reader.View.Update(ctx)
	if err != nil {
		return err
	}
	retired, lastInBronze := e.retiredOfErasedBatches(last)
	keptErr := e.cfg.Shipper.ReleaseAll(ctx, lastInBronze)
	return errors.Join(keptErr, e.deleteOldVersions(ctx, retired, last))
}

// retiredOfErasedBatches includes the files that an earlier repair has retired, as those have the people too.
// It also returns the last of the erasures' entries that has retired a bronze file, or 0.
func (e *eraser) retiredOfErasedBatches(last *ledger.Entry) (retired []ledger.CommittedFile, lastInBronze int64) {
	since := slices.Min(append(slices.Clone(e.unfinished), e.suppression.Number))
	if e.opts.ReadAll {
		since = 0
	}
	isErasure := func(writer *ledger.Entry) bool {
		return writer.Number > since && writer.Rewrite != nil && writer.Rewrite.Cause == ledger.CauseErase
	}

	view := e.job.Reader.View
	for _, origin := range e.search.origins {
		batch := view.BatchFiles(origin, last.Number)
		if !slices.ContainsFunc(batch.Writers, isErasure) {
			continue
		}
		for _, writer := range batch.Writers {
			if isErasure(writer) && slices.ContainsFunc(writer.Retired(), ledger.File.IsBronze) {
				lastInBronze = max(lastInBronze, writer.Number)
			}
			for _, file := range writer.Batch.Files {
				if view.RetiredBy(file.Key) != nil {
					retired = append(retired, ledger.CommittedFile{File: file, Writer: writer})
				}
			}
		}
	}
	return retired, lastInBronze
}

func (e *eraser) deleteOldVersions(ctx context.Context, retired []ledger.CommittedFile, last *ledger.Entry) error {
	merged, err := e.mergedThatHeld(ctx, retired, last)
	if err != nil {
		return err
	}
	for _, file := range slices.Concat(retired, merged) {
		if err := e.deleteTraces(ctx, file); err != nil {
			return fmt.Errorf("old copies of their data may be left: %w. Then run this again", err)
		}
	}
	return nil
}

// mergedThatHeld returns every merged file that has had one of some retired files as a part. All are removed by now.
func (e *eraser) mergedThatHeld(
	ctx context.Context, retired []ledger.CommittedFile, last *ledger.Entry,
) ([]ledger.CommittedFile, error) {
	if len(retired) == 0 || last.Compactions == 0 {
		return nil, nil
	}
	first := last.Number
	for _, file := range retired {
		first = min(first, file.Writer.Number)
	}

	var held []ledger.CommittedFile
	for entry, err := range e.cfg.Source.Ledger.Digests(ctx, first, last.Number) {
		if err != nil {
			return nil, err
		}
		if entry.Compaction == nil {
			continue
		}
		for _, merged := range entry.Compaction.Added {
			if !slices.ContainsFunc(retired, merged.Holds) {
				continue
			}
			if e.job.Reader.View.HasMerged(merged.File.Key) { // to delete it would lose other people's rows
				return nil, fmt.Errorf("the merged file %s is still in use, though it holds rows that were replaced; "+
					"run `bronzed audit`", merged.File.Key)
			}
			held = append(held, merged.Whole())
		}
	}
	return held, nil
}

// deleteTraces removes a file under both of the names that it had, with their versions, and its index.
// A stalled process may have published it again since it was removed.
func (e *eraser) deleteTraces(ctx context.Context, removed ledger.CommittedFile) error {
	source := e.cfg.Source
	in := source.Stores.For(removed.File.InVault)
	if err := in.Delete(ctx, removed.File.Key); err != nil {
		return err
	}
	for _, key := range []string{removed.File.Key, source.Ledger.PendingKey(removed.Writer.ID, removed.File)} {
		if err := in.DeleteVersions(ctx, key); err != nil {
			return err
		}
	}
	return e.cfg.Vault.PurgeIndex(ctx, removed.File)
}
