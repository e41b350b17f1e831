package audit

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"

	"bronzed/internal/lake/files/readback"
	"bronzed/internal/lake/ledger"
	"bronzed/internal/lake/store"
	"bronzed/internal/sys/words"
	"bronzed/schemas"
)

// A merged file's size is checked with the entry that added it. Its rows are checked with their batches, part by part.

// mergedFiles is what the audit knows of them.
type mergedFiles struct {
	cache readback.Cache
	// damaged has the keys of those that are. Each is reported once, and not fetched again.
	damaged sync.Map
	// rowsOfParts counts, by their keys, the rows that the batches so far have in them. Only Run's goroutine uses it.
	rowsOfParts map[string]int64
}

// inspectCompaction checks the files that an entry has added and that are still stored.
func (a *auditor) inspectCompaction(ctx context.Context, seen *inspection) error {
	for _, merged := range seen.entry.Compaction.Added {
		hasViewPassed := a.view.Last().Number >= merged.Entry
		if hasViewPassed && !a.view.HasMerged(merged.File.Key) {
			continue
		}
		seen.merged = append(seen.merged, merged)

		faults := len(seen.found.list)
		if err := a.checkFile(ctx, seen, merged.Whole()); err != nil {
			return fmt.Errorf("look for %s: %w", merged.File.Key, err)
		}
		if a.cfg.Deep && len(seen.found.list) == faults && !a.coversAllParts(&merged) {
			if err := a.readMerged(ctx, seen, &merged); err != nil {
				return err
			}
		}
	}
	return a.checkRetired(ctx, seen)
}

func (a *auditor) coversAllParts(merged *ledger.Merged) bool {
	first, _ := merged.Entries()
	return first >= a.report.FirstEntry
}

// readMerged verifies a file whose batches are before Since.
func (a *auditor) readMerged(ctx context.Context, seen *inspection, merged *ledger.Merged) error {
	err := a.decodeMerged(ctx, merged)
	finding := Finding{Code: DamagedFile, Entry: merged.Entry, Key: merged.File.Key, Remedy: restoreFile}
	if errors.Is(err, store.ErrNotFound) {
		finding.Code = MissingFile
	} else if !errors.Is(err, readback.ErrDamaged) {
		return err
	}
	finding.Problem = err.Error()
	seen.found.add(finding)
	return nil
}

func (a *auditor) decodeMerged(ctx context.Context, merged *ledger.Merged) error {
	opened, err := readback.OpenCommitted(ctx, a.cfg.Stores, a.cfg.Ledger, merged.Whole(), a.cfg.scratchDir(), nil)
	if err != nil {
		return err
	}
	defer opened.Close()
	for _, err := range opened.Rows(schemas.SourceFileColumn) {
		if err != nil {
			return err
		}
	}
	return nil
}

// dropRepeats drops a batch's findings that a merged file is missing, if that file's own entry will say so.
func (a *auditor) dropRepeats(seen *inspection) {
	seen.found.list = slices.DeleteFunc(seen.found.list, func(f Finding) bool {
		isOfMerged := seen.entry.Compaction == nil && a.view.HasMerged(f.Key)
		return f.Code == MissingFile && isOfMerged && f.Entry <= a.report.LastEntry
	})
}

// countParts must be given the entries in order, so that a merged file comes after all its parts.
// It shows a merged file that has rows of no batch, or whose spans claim a file that it lacks.
func (a *auditor) countParts(seen *inspection) {
	for _, file := range seen.files.Files {
		if file.In != nil {
			a.merged.rowsOfParts[file.In.File.Key] += file.File.Rows
		}
	}

	for _, merged := range seen.merged {
		key := merged.File.Key
		rows := a.merged.rowsOfParts[key]
		delete(a.merged.rowsOfParts, key)
		if a.incomplete || !a.coversAllParts(&merged) || !a.view.HasMerged(key) || rows == merged.File.Rows {
			continue
		}
		a.report.found.add(Finding{
			Code:   WrongParts,
			Entry:  merged.Entry,
			Key:    key,
			Remedy: reportBug,
			Problem: fmt.Sprintf("entry %d says that %s has %s, and the files that it names as its parts have %d",
				merged.Entry, key, words.Plural(merged.File.Rows, "row", "rows"), rows),
		})
	}
}

// checkCheckpoints compares them with the entries, since repairs go by them.
func (a *auditor) checkCheckpoints(ctx context.Context) error {
	if !a.cfg.Deep || a.incomplete {
		return nil
	}
	keys, err := a.cfg.Ledger.WrongCheckpoints(ctx, a.report.FirstEntry, a.report.LastEntry)
	for _, key := range keys {
		a.report.found.add(Finding{
			Code:    WrongCheckpoint,
			Key:     key,
			Problem: key + " is damaged, or does not match the ledger's entries",
			Remedy:  "Delete its folder. Checkpoints are only a cache, and a daemon writes them again when it starts.",
		})
	}
	return err
}
