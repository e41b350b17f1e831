package audit

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"bronzed/internal/lake/ledger"
	"bronzed/internal/lake/store"
	"bronzed/internal/sys/retry"
	"bronzed/internal/sys/words"
)

func (a *auditor) isMisplaced(file ledger.File) bool { return !a.cfg.Ledger.IsDataFile(file) }

// checkFile checks that a file has the ledger's size, and is published or certain to be.
func (a *auditor) checkFile(ctx context.Context, seen *inspection, file ledger.CommittedFile) error {
	in := a.cfg.Stores.For(file.File.InVault)
	entry := file.Writer
	object, err := a.locate(ctx, entry, file.File)
	finding := Finding{Entry: entry.Number, Key: file.File.Key, Remedy: restoreFile}
	switch {
	case errors.Is(err, store.ErrNotFound):
		finding.Code = MissingFile
		finding.Problem = fmt.Sprintf(
			"%s, with %s of entry %d, is missing from %s",
			file.File.Key,
			words.Plural(file.File.Rows, "row", "rows"),
			entry.Number,
			in,
		)
		if a.isViewBroken.Load() {
			finding.Remedy = "An entry is missing or damaged, so its rows may well be in another file. " +
				"Restore the ledger first, and run `bronzed audit` again."
		}
		seen.found.add(finding)
	case err != nil:
		return err
	case object.Size != file.File.Bytes:
		finding.Code = WrongSize
		finding.Problem = fmt.Sprintf(
			"%s in %s has %d bytes, and entry %d says %d",
			object.Key,
			in,
			object.Size,
			entry.Number,
			file.File.Bytes,
		)
		seen.found.add(finding)
	case object.Key != file.File.Key:
		seen.pending = append(seen.pending, file.File.Key)
	}
	return nil
}

// locate finds a file under its own name, or in pending/.
func (a *auditor) locate(ctx context.Context, entry *ledger.Entry, file ledger.File) (store.Object, error) {
	in := a.cfg.Stores.For(file.InVault)
	published, err := in.Stat(ctx, file.Key)
	if !errors.Is(err, store.ErrNotFound) {
		return published, err
	}

	waiting, err := a.awaitingPublication(ctx, entry, file)
	if !errors.Is(err, store.ErrNotFound) {
		return waiting, err
	}

	// A daemon publishes before it tidies pending/, and may just have done both.
	return in.Stat(ctx, file.Key)
}

// awaitingPublication finds a file in pending/ only if a sweep would publish it.
// Without its draft, or with a receipt, a sweep deletes it.
func (a *auditor) awaitingPublication(
	ctx context.Context,
	entry *ledger.Entry,
	file ledger.File,
) (store.Object, error) {
	if _, err := a.cfg.Stores.Main.Stat(ctx, a.cfg.Ledger.DraftKey(entry.ID)); err != nil {
		return store.Object{}, err
	}
	settled, err := a.cfg.Ledger.HasReceipt(ctx, entry.Number)
	if err != nil {
		return store.Object{}, err
	}
	if settled {
		return store.Object{}, store.ErrNotFound
	}
	return a.cfg.Stores.For(file.InVault).Stat(ctx, a.cfg.Ledger.PendingKey(entry.ID, file))
}

// A command deletes what it retires within moments. Should it die, a sweep does so after this long.
const retirementGrace = 11 * time.Minute

// updateView ignores damage to the ledger, which walk reports. The view then keeps what it has read.
func (a *auditor) updateView(ctx context.Context) error {
	_, err := a.view.Update(ctx)
	if errors.Is(err, store.ErrNotFound) || retry.IsFinal(err) {
		a.isViewBroken.Store(true)
		return nil
	}
	return err
}

// filesOf returns the files to check for an entry. A rewrite's are checked
// with their origin's, unless that is before Since.
func (a *auditor) filesOf(ctx context.Context, entry *ledger.Entry) (files ledger.BatchFiles, isWhole bool, err error) {
	asOf := max(a.view.Last().Number, entry.Number)
	if entry.IsOrigin() {
		files = a.view.BatchFiles(entry, asOf)
		return files, !files.Expired, nil
	}

	of := entry.Rewrite.Of
	if of == 0 || of >= a.report.FirstEntry {
		return files, false, nil
	}

	seen, err := a.readEntry(ctx, entry.Rewrite.Of)
	if err != nil || seen.entry == nil || !seen.entry.IsOrigin() {
		return files, false, err
	}

	files.Origin = seen.entry
	for _, held := range a.view.BatchFiles(seen.entry, asOf).Files {
		if held.Writer.Number == entry.Number {
			files.Files = append(files.Files, held)
		}
	}
	return files, false, nil
}

// wasRewrittenSince reports whether one of the files that were checked has been retired or moved meanwhile.
func (a *auditor) wasRewrittenSince(ctx context.Context, seen *inspection) (bool, error) {
	if err := a.updateView(ctx); err != nil {
		return false, err
	}
	for _, file := range seen.files.Files {
		was, _ := file.Stored()
		is, _ := a.view.Locate(file.File, file.Writer).Stored()
		if was != is || a.view.RetiredBy(file.File.Key) != nil {
			return true, nil
		}
	}
	isGone := func(merged ledger.Merged) bool {
		return a.view.Last().Number >= merged.Entry && !a.view.HasMerged(merged.File.Key)
	}
	return slices.ContainsFunc(seen.merged, isGone), nil
}

func (a *auditor) checkRetired(ctx context.Context, seen *inspection) error {
	entry := seen.entry
	if len(entry.Removed()) == 0 {
		return nil
	}

	// Read the receipt first, since retired files are deleted before it is written.
	settled, err := a.cfg.Ledger.HasReceipt(ctx, entry.Number)
	if err != nil {
		return err
	}

	isKeeping, err := a.cfg.Ledger.IsKeeping(ctx, entry)
	if err != nil {
		return err
	}
	exists := func(ctx context.Context, file ledger.File) (bool, error) {
		return store.Exists(ctx, a.cfg.Stores.For(file.InVault), file.Key)
	}
	isThere, err := inParallel(ctx, entry.Removed(), requestsAtOnce, exists)
	if err != nil {
		return fmt.Errorf("look for the files that entry %d removed: %w", entry.Number, err)
	}

	cause := string(entry.Kind)
	if entry.Rewrite != nil {
		cause = string(entry.Rewrite.Cause)
	}
	for i, file := range entry.Removed() {
		in := a.cfg.Stores.For(file.InVault)
		switch {
		case !isThere[i]:
		case isKeeping && entry.Keeps(file):
			seen.kept++
		case !settled && time.Since(entry.Time) < retirementGrace:
			seen.retiring++
		case !settled && entry.AwaitsFit():
		// It is deleted once its replacement is published, which the report lists as pending.
		default:
			seen.found.add(Finding{
				Code:  RetiredFile,
				Entry: entry.Number,
				Key:   file.Key,
				Problem: fmt.Sprintf(
					"%s is still in %s, though entry %d should have deleted it (%s)",
					file.Key,
					in,
					entry.Number,
					cause,
				),
				Remedy: "Rerun the command that made the entry, or delete the file. " +
					"It may hold data that should have been erased.",
			})
		}
	}
	return nil
}

func (a *auditor) checkErasures(ctx context.Context) error {
	if a.incomplete {
		return nil
	}

	unfinished, err := a.cfg.Ledger.UnfinishedErasures(ctx, a.previous)
	for _, number := range unfinished {
		a.report.found.add(Finding{
			Code:  OpenErasure,
			Entry: number,
			Problem: fmt.Sprintf(
				"the erasure that entry %d began has not finished, so those people's data may still be stored",
				number,
			),
			Remedy: "Unless it is still running, run the same `bronzed erase` again.",
		})
	}
	return err
}
