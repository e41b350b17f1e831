package ledger

import (
	"context"
	"slices"

	"bronzed/internal/lake/store"
	"bronzed/schemas"
)

// This file says what an entry of any kind does to the stored files.

// Added returns the files that the entry puts in the stores.
func (e *Entry) Added() []File { return addedFiles(e.Batch, e.Compaction) }

func addedFiles(batch *Batch, compaction *Compaction) []File {
	if batch != nil {
		return batch.Files
	}
	if compaction == nil {
		return nil
	}
	files := make([]File, len(compaction.Added))
	for i, merged := range compaction.Added {
		files[i] = merged.File
	}
	return files
}

// Removed returns the files that the entry takes out of the stores.
func (e *Entry) Removed() []File { return removedFiles(e.Rewrite, e.Compaction) }

func removedFiles(rewrite *Rewrite, compaction *Compaction) []File {
	switch {
	case compaction != nil:
		return compaction.Removed
	case rewrite == nil:
		return nil
	case len(rewrite.Removed) > 0:
		return rewrite.Removed
	}
	return rewrite.Retired
}

// Keeps reports whether a file that the entry removes stays stored until KeepUntil, for the readers of a table.
func (e *Entry) Keeps(file File) bool { return !e.KeepUntil.IsZero() && file.IsBronze() }

// IsBronze reports whether the file is of a bronze lane.
func (f File) IsBronze() bool { return !f.IsQuarantine() && f.Lane != schemas.VaultLane }

// IsPublished reports whether every file that the entry adds is under its final name.
func (e *Entry) IsPublished(ctx context.Context, stores store.Pair) (bool, error) {
	for _, file := range e.Added() {
		exists, err := store.Exists(ctx, stores.For(file.InVault), file.Key)
		if err != nil || !exists {
			return false, err
		}
	}
	return true, nil
}

// FilesChangedSince reports whether a rewrite or a compaction may have come between an earlier entry and this one.
func (e *Entry) FilesChangedSince(earlier *Entry) bool {
	return e.Revision > earlier.Revision || e.Compactions > earlier.Compactions
}

// HasRemoved reports whether an entry after since, and up to last, has removed one of some stored files.
// Only the Revision and the Compactions of since are read.
func (l *Ledger) HasRemoved(ctx context.Context, files []File, since, last *Entry) (bool, error) {
	if len(files) == 0 || !last.FilesChangedSince(since) {
		return false, nil
	}
	keys := map[string]bool{}
	for _, file := range files {
		keys[file.Key] = true
	}

	for event, err := range l.Events(ctx, last) {
		if err != nil || !event.FilesChangedSince(since) {
			return false, err
		}
		if slices.ContainsFunc(event.Removed(), func(file File) bool { return keys[file.Key] }) {
			return true, nil
		}
	}
	return false, nil
}

// IsKeeping reports whether the files that an entry keeps are still due to be stored.
func (l *Ledger) IsKeeping(ctx context.Context, entry *Entry) (bool, error) {
	if entry.KeepUntil.IsZero() {
		return false, nil
	}
	// In this order, since the marker is made before the receipt.
	hasReceipt, err := l.HasReceipt(ctx, entry.Number)
	if err != nil || !hasReceipt {
		return true, err
	}
	return store.Exists(ctx, l.store, l.KeptKey(entry.Number))
}
