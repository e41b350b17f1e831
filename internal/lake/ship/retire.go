package ship

import (
	"context"
	"errors"
	"fmt"
	"path"
	"slices"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"

	"bronzed/internal/lake/ledger"
	"bronzed/internal/lake/store"
)

// This file deletes the files that rewrites and compactions remove.

const (
	// A request that was sent before a file's retirement is assumed to take effect within this time.
	lateCopyLimit = 24 * time.Hour
	deletesAtOnce = 16
)

// retire deletes what an entry replaces.
func (s *Shipper) retire(ctx context.Context, entry *ledger.Entry) error {
	// The released entries get their receipts before their files go: a sweep publishes an entry that has none.
	if err := s.writeReleasedReceipts(ctx, entry); err != nil {
		return err
	}
	return s.deleteOrKeep(ctx, entry)
}

// writeReleasedReceipts writes the receipts of the entries whose failed files a reload replaces.
func (s *Shipper) writeReleasedReceipts(ctx context.Context, entry *ledger.Entry) error {
	if entry.Rewrite == nil {
		return nil
	}
	for _, release := range entry.Rewrite.Releases {
		released, err := s.ledger.Entry(ctx, release.Number)
		if err != nil {
			return err
		}
		// A rewrite that was held has yet to do this.
		if err := s.deleteOrKeep(ctx, released); err != nil {
			return err
		}
		if err := s.writeReceipt(ctx, released, release.Loads); err != nil {
			return err
		}
	}
	return nil
}

// deleteOrKeep deletes an entry's removed files. For those that it keeps, it leaves a marker that sweeps go by.
func (s *Shipper) deleteOrKeep(ctx context.Context, entry *ledger.Entry) error {
	if !entry.KeepUntil.IsZero() {
		const notice = "The bronze files that this entry has removed are kept for the Iceberg table's readers.\n"
		err := s.stores.Main.Create(ctx, s.ledger.KeptKey(entry.Number), strings.NewReader(notice))
		if err != nil && !errors.Is(err, store.ErrExists) {
			return fmt.Errorf("create %s: %w", s.ledger.KeptKey(entry.Number), err)
		}
	}
	return s.deleteFiles(ctx, entry, slices.DeleteFunc(slices.Clone(entry.Removed()), entry.Keeps))
}

// deleteFiles deletes some of an entry's removed files, with their indexes.
func (s *Shipper) deleteFiles(ctx context.Context, entry *ledger.Entry, files []ledger.File) error {
	if slices.ContainsFunc(files, func(file ledger.File) bool { return !s.ledger.IsDataFile(file) }) {
		return fmt.Errorf("entry %d is damaged: it retires a file outside the source's folders", entry.Number)
	}

	deleting, ctx := errgroup.WithContext(ctx)
	deleting.SetLimit(deletesAtOnce)
	for _, file := range files {
		deleting.Go(func() error {
			if err := s.stores.For(file.InVault).Delete(ctx, file.Key); err != nil {
				return fmt.Errorf("delete the retired %s: %w", file.Key, err)
			}
			// An erasure does this again for its own batches, and fails if it cannot.
			if err := s.vault.DeleteIndex(ctx, file); err != nil {
				s.warnOfIndex(ctx, "deleting the index of a removed file failed", err)
			}
			return nil
		})
	}
	return deleting.Wait()
}

// SweepRetired deletes recently removed files again, as a stalled process may
// have published one since. It passes over entries younger than minAge.
func (s *Shipper) SweepRetired(ctx context.Context, minAge time.Duration) error {
	last, err := s.ledger.Last(ctx)
	if err != nil || !last.FilesChangedSince(new(ledger.Entry)) {
		return err
	}

	swept := s.retiredUpTo.Load()
	newest := swept
	listed := listing{}
	for event, err := range s.ledger.Events(ctx, last) {
		if err != nil {
			return err
		}
		age := time.Since(event.Time)
		if event.Number <= swept || age > lateCopyLimit {
			break
		}
		if minAge == 0 || age >= minAge {
			if err := s.deleteAgain(ctx, event, listed); err != nil {
				return err
			}
		}
		if age >= staleAfter {
			newest = max(newest, event.Number)
		}
	}
	s.retiredUpTo.Store(newest)
	return nil
}

func (s *Shipper) deleteAgain(ctx context.Context, entry *ledger.Entry, listed listing) error {
	files := slices.Clone(entry.Removed())
	if len(files) == 0 {
		return nil
	}
	isReplaced, err := s.isReplaced(ctx, entry)
	if err != nil || !isReplaced {
		return err
	}
	isKeeping, err := s.ledger.IsKeeping(ctx, entry)
	if err != nil {
		return err
	}
	if isKeeping {
		files = slices.DeleteFunc(files, entry.Keeps)
	}

	// A day's compactions remove thousands of files, and leave few in their folders.
	if entry.Compaction != nil {
		files, err = s.withTraces(ctx, listed, files)
		if err != nil {
			return err
		}
	}
	return s.deleteFiles(ctx, entry, files)
}

// isReplaced is false for a compaction that is unfinished, and for a rewrite that is held back from its pipe.
// The files that those remove go when their own are published.
func (s *Shipper) isReplaced(ctx context.Context, entry *ledger.Entry) (bool, error) {
	if entry.Compaction == nil && !entry.AwaitsFit() {
		return true, nil
	}
	hasReceipt, err := s.ledger.HasReceipt(ctx, entry.Number)
	if err != nil || hasReceipt {
		return hasReceipt, err
	}
	return entry.IsPublished(ctx, s.stores)
}

// withTraces returns those of some removed files that are stored, or whose indexes are.
func (s *Shipper) withTraces(ctx context.Context, listed listing, files []ledger.File) ([]ledger.File, error) {
	hasIndexes := len(s.vault.StoresInUse()) > 1
	var found []ledger.File
	for _, file := range files {
		isThere, err := listed.has(ctx, s.stores, file.InVault, file.Key)
		if err == nil && !isThere && hasIndexes {
			isThere, err = listed.has(ctx, s.stores, true, s.ledger.IndexKey(file))
		}
		if err != nil {
			return nil, err
		}
		if isThere {
			found = append(found, file)
		}
	}
	return found, nil
}

// listing has the keys in the folders that have been listed so far.
type listing map[storedFolder]map[string]bool

type storedFolder struct {
	inVault bool
	path    string
}

// has lists a key's folder, unless it has already.
func (l listing) has(ctx context.Context, stores store.Pair, inVault bool, key string) (bool, error) {
	folder := storedFolder{inVault: inVault, path: path.Dir(key) + "/"}
	if l[folder] == nil {
		l[folder] = map[string]bool{}
		for object, err := range stores.For(inVault).List(ctx, folder.path) {
			if err != nil {
				return false, fmt.Errorf("list %s: %w", folder.path, err)
			}
			l[folder][object.Key] = true
		}
	}
	return l[folder][key], nil
}
