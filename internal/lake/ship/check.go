package ship

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"bronzed/internal/lake/ledger"
	"bronzed/internal/lake/store"
	"bronzed/internal/sys/retry"
)

// The checks in this file commit, publish and delete nothing.

// CheckStores refuses stores on which the protocol would not hold, and claims the vault.
func (s *Shipper) CheckStores(ctx context.Context) error {
	for _, in := range s.vault.StoresInUse() {
		if err := store.Prove(ctx, in, s.ledger.ProbeKey()); err != nil {
			return fmt.Errorf("test the store %s: %w", in, err)
		}
	}
	if err := s.checkNoEntryIsMissing(ctx); err != nil {
		return err
	}
	return s.vault.Claim(ctx)
}

func (s *Shipper) checkNoEntryIsMissing(ctx context.Context) error {
	last, err := s.ledger.Last(ctx)
	if err != nil {
		return err
	}
	trace, err := s.traceOfLaterEntry(ctx, last)
	if err != nil {
		return err
	}

	// Another process may have written that entry just now.
	again, err := s.ledger.Last(ctx)
	if err != nil {
		return err
	}
	if trace == "" || again.Number > last.Number {
		return nil
	}
	return retry.Final(fmt.Errorf("%s is missing from %s, though %s exists. Continuing would land records twice. "+
		"Restore the ledger, or point store.url and vault.url at empty locations",
		s.ledger.EntryKey(last.Number+1), s.stores.Main, trace))
}

// traceOfLaterEntry describes something that only an entry after last could have left, or returns "".
func (s *Shipper) traceOfLaterEntry(ctx context.Context, last *ledger.Entry) (string, error) {
	found, err := s.ledger.HasReceipt(ctx, last.Number+1)
	if err != nil || found {
		return "its receipt", err
	}
	found, err = store.Exists(ctx, s.stores.Main, s.ledger.EntryKey(last.Number+2))
	if err != nil || found {
		return "the entry after it", err
	}
	if last.Number > 0 {
		return "", nil
	}

	// The ledger is empty, so any object is such a trace.
	for _, in := range s.vault.StoresInUse() {
		for _, folder := range append(s.ledger.DataFolders(), s.ledger.Folder()) {
			for object, err := range in.List(ctx, folder) {
				return fmt.Sprintf("%s in %s", object.Key, in), err
			}
		}
	}
	return "", nil
}

// maxDraftsChecked bounds CheckWaiting. Batches that are held back stay in pending/, so they are most of it.
const maxDraftsChecked = 50

// CheckWaiting returns why the loader holds back a batch in pending/, or nil.
// Such a batch may have been written under another contract than this process has.
func (s *Shipper) CheckWaiting(ctx context.Context) error {
	var waiting []*ledger.Entry
	checked := 0
	for object, err := range s.stores.Main.List(ctx, s.ledger.PendingFolder()) {
		if err != nil {
			return fmt.Errorf("list %s: %w", s.ledger.PendingFolder(), err)
		}
		id, isDraft := s.ledger.BatchOfDraft(object.Key)
		if !isDraft {
			continue
		}

		entry, isWaiting, err := s.waitingEntry(ctx, id)
		if err != nil {
			return err
		}
		if isWaiting && s.CheckMayLoad(entry) == nil {
			waiting = append(waiting, entry)
		}

		checked++
		if checked == maxDraftsChecked {
			break
		}
	}
	return s.loader.CheckFit(ctx, waiting)
}

// waitingEntry returns a batch's entry, if it is committed, has files to load, and has no receipt.
func (s *Shipper) waitingEntry(ctx context.Context, batchID string) (entry *ledger.Entry, isWaiting bool, err error) {
	draft, err := s.ledger.Draft(ctx, batchID)
	if errors.Is(err, store.ErrNotFound) {
		return nil, false, nil
	}
	if err != nil {
		return nil, false, err
	}

	last, err := s.ledger.Last(ctx)
	if err != nil {
		return nil, false, err
	}
	entry, err = s.ledger.Search(ctx, draft.Base, last, draft.OvertakenBy)
	if err != nil || entry == nil || entry.ID != batchID || entry.Batch == nil {
		return nil, false, err
	}

	hasReceipt, err := s.ledger.HasReceipt(ctx, entry.Number)
	return entry, !hasReceipt, err
}

// InspectLoads asks the loader about the entries, up to last, that a sweep would give it.
// RunLoader must not be running.
func (s *Shipper) InspectLoads(ctx context.Context, last int64) (Inspection, error) {
	pending, err := s.ledger.Pending(ctx)
	if err != nil {
		return Inspection{}, err
	}

	var waiting []*ledger.Entry
	for id := range pending {
		entry, isWaiting, err := s.waitingEntry(ctx, id)
		if err != nil {
			return Inspection{}, err
		}
		if isWaiting && entry.Number <= last {
			waiting = append(waiting, entry)
		}
	}
	slices.SortFunc(waiting, func(a, b *ledger.Entry) int { return cmp.Compare(a.Number, b.Number) })
	return s.loader.Inspect(ctx, waiting)
}
