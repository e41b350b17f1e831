// Package ship takes sealed batches into the stores exactly once, and finishes
// or removes what crashed processes left. docs/design.md gives the argument.
package ship

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"sync/atomic"
	"time"

	"bronzed/batcher"
	"bronzed/internal/lake/ledger"
	"bronzed/internal/lake/store"
	"bronzed/internal/sys/retry"
	"bronzed/internal/vault"
)

// ErrOvertaken means that the ledger has moved on without a batch. The caller
// must drop every batch in flight, and read again from the ledger's offsets.
var ErrOvertaken = errors.New("the batch was not committed, because a conflicting ledger entry was written first")

// ErrSpool means that a file did not come back from the spool as it was
// written. Nothing was committed, and its records must be read again.
var ErrSpool = errors.New("reading a file back from spool.dir failed")

// Shipper ships the batches of one source.
type Shipper struct {
	stores store.Pair
	vault  *vault.Vault
	ledger *ledger.Ledger
	loader Loader
	log    *slog.Logger

	queue *queue // the entries that are committed, and waiting for a receipt
	// retiredUpTo is the last rewrite whose retired files were swept for good.
	retiredUpTo atomic.Int64
	// warnedOfOtherTarget is set once a batch with another target has been logged.
	warnedOfOtherTarget atomic.Bool
	warnedOfIndex       atomic.Bool

	following *following

	// Set these before any use.

	// TakeOver makes this process load batches whatever their target is.
	TakeOver bool
	// Follower is nil if no table follows the ledger. Grace is how long removed files stay for that table's readers.
	Follower Follower
	Grace    time.Duration
}

// New returns a Shipper. RunLoader must run beside it.
func New(stores store.Pair, hasVault bool, l *ledger.Ledger, load Loader, log *slog.Logger) *Shipper {
	return &Shipper{
		stores: stores,
		vault:  vault.New(stores, l, hasVault),
		ledger: l,
		loader: load,
		log:    log,
		queue:  newQueue(),

		following: newFollowing(),
	}
}

// Ship commits a batch that was read under the given epoch, and publishes it unless
// the loader holds it. It waits out a store's outage for as long as ctx lasts.
func (s *Shipper) Ship(ctx context.Context, batch *batcher.Batch, epoch int64) (*ledger.Entry, error) {
	files := make([]NewFile, len(batch.Files))
	for i, f := range batch.Files {
		files[i].Key = f.Key
	}
	draft := s.newDraft(batch, epoch, s.loader.Target(ctx, files))
	return s.ship(ctx, draft, batch)
}

func (s *Shipper) ship(ctx context.Context, draft *ledger.Draft, batch *batcher.Batch) (*ledger.Entry, error) {
	// A crash here leaves files that nobody loads. The records are read again,
	// and once they are committed a sweep deletes these.
	if err := s.stage(ctx, draft, batch.Files); err != nil {
		return nil, fmt.Errorf("stage batch %s: %w", batch.ID, err)
	}

	// The decision. Any error but ErrOvertaken may hide a success, so the files stay.
	entry, err := s.commit(ctx, draft)
	if errors.Is(err, ErrOvertaken) {
		if err := s.discard(ctx, draft); err != nil {
			s.log.Warn("deleting the files of an uncommitted batch failed; a later cleanup will delete them",
				"batch", batch.ID, "error", err)
		}
	}
	if err != nil {
		return nil, fmt.Errorf("commit batch %s: %w", batch.ID, err)
	}

	// A crash from here on is repaired by any process's sweep, from the draft.
	err = retry.Forever(ctx, s.log, "publishing", func() error { return s.publishUnlessHeld(ctx, entry) })
	if err != nil {
		return nil, fmt.Errorf("publish batch %s: %w", batch.ID, err)
	}

	// A crash here leaves files that the next erasure indexes as it reads them.
	s.writeIndexes(ctx, entry, batch.Files)
	if entry.Compaction != nil {
		finish := func() error { return s.writeReceipt(ctx, entry, nil) }
		return entry, retry.Forever(ctx, s.log, "finishing a compaction", finish)
	}
	s.queue.add(entry)
	return entry, nil
}

func (s *Shipper) writeIndexes(ctx context.Context, entry *ledger.Entry, spooled []*batcher.File) {
	for _, file := range spooled {
		filter, err := file.Index()
		if filter != nil {
			err = s.vault.WriteIndex(ctx, ledger.CommittedFile{File: file.Described(), Writer: entry}, filter)
		}
		if err != nil {
			s.warnOfIndex(ctx, "writing a file's index failed, so an erasure may have to read the file", err)
			return
		}
	}
}

// warnOfIndex logs the first such failure only, as a missing right would cause one for each batch.
func (s *Shipper) warnOfIndex(ctx context.Context, what string, err error) {
	if ctx.Err() == nil && !s.warnedOfIndex.Swap(true) {
		s.log.Warn(what+"; check the permissions on the vault's index/ folder", "error", err)
	}
}

// stage writes the draft, and only then the files: a file without a draft is an orphan.
func (s *Shipper) stage(ctx context.Context, draft *ledger.Draft, spooled []*batcher.File) error {
	err := retry.Forever(ctx, s.log, "writing a draft", func() error { return s.ledger.WriteDraft(ctx, draft) })
	if err != nil {
		return err
	}

	for _, file := range spooled {
		err := retry.Forever(ctx, s.log, "uploading", func() error { return s.upload(ctx, draft.ID, file) })
		if err != nil {
			return err
		}
	}
	return nil
}

func (s *Shipper) upload(ctx context.Context, batchID string, file *batcher.File) error {
	key := s.ledger.PendingKey(batchID, file.Described())
	content := file.Reader()
	err := s.stores.For(file.InVault).Create(ctx, key, content)
	if content.Err() != nil {
		return retry.Final(fmt.Errorf("%w: %w", ErrSpool, content.Err()))
	}
	// Only this process writes that key, so if it exists, an earlier try succeeded.
	if err != nil && !errors.Is(err, store.ErrExists) {
		return fmt.Errorf("create %s: %w", key, err)
	}
	return nil
}

// commit makes the draft the ledger's next entry, if it still follows the last.
func (s *Shipper) commit(ctx context.Context, draft *ledger.Draft) (*ledger.Entry, error) {
	var contention retry.Backoff
	for {
		var last *ledger.Entry
		var hasMoved bool
		err := retry.Forever(ctx, s.log, "reading the ledger", func() (err error) {
			last, err = s.ledger.Last(ctx)
			if err == nil && draft.Rewrite != nil && draft.Follows(last) {
				since := &ledger.Entry{Revision: draft.Revision, Compactions: draft.Compactions}
				hasMoved, err = s.ledger.HasRemoved(ctx, draft.Removed(), since, last)
			}
			return err
		})
		if err != nil {
			return nil, err
		}
		if hasMoved || !draft.Follows(last) {
			return nil, ErrOvertaken
		}

		entry := draft.EntryAfter(last)
		won, err := s.ledger.Append(ctx, s.log, entry)
		if won || err != nil {
			return entry, err
		}

		// Another process took that number, most likely for other partitions.
		if err := contention.Wait(ctx); err != nil {
			return nil, err
		}
	}
}

// publishUnlessHeld leaves to AdvanceLoads an entry that the warehouse might load wrongly once it is published.
func (s *Shipper) publishUnlessHeld(ctx context.Context, entry *ledger.Entry) error {
	if entry.Batch != nil && s.loader.Holds(entry) {
		// What a reload replaces must never be loaded, so that cannot wait.
		return s.writeReleasedReceipts(ctx, entry)
	}
	return s.publish(ctx, entry, entry.Added())
}

// publish is a Publisher. The vault's files go first, so that a reader of a
// bronze row finds its originals. What the files replace goes last.
func (s *Shipper) publish(ctx context.Context, entry *ledger.Entry, files []ledger.File) error {
	for _, inVault := range []bool{true, false} {
		for _, file := range files {
			if file.InVault != inVault {
				continue
			}
			if err := s.publishFile(ctx, entry, file); err != nil {
				return fmt.Errorf("%s: %w", file.Key, err)
			}
		}
	}
	s.following.wake()
	return s.retire(ctx, entry)
}

func (s *Shipper) publishFile(ctx context.Context, entry *ledger.Entry, file ledger.File) error {
	to := s.stores.For(file.InVault)
	// A second copy would notify the warehouse a second time.
	exists, err := store.Exists(ctx, to, file.Key)
	if err != nil || exists {
		return err
	}

	err = to.Copy(ctx, s.ledger.PendingKey(entry.ID, file), file.Key)
	if !errors.Is(err, store.ErrNotFound) {
		return err
	}

	// A sweep may have finished the batch meanwhile.
	hasReceipt, receiptErr := s.ledger.HasReceipt(ctx, entry.Number)
	if receiptErr != nil || hasReceipt {
		return receiptErr
	}
	return retry.Final(fmt.Errorf("entry %d is committed, but something else deleted this file from %s: %w",
		entry.Number, s.ledger.PendingFolder(), err))
}

// discard deletes a batch that can never be committed.
func (s *Shipper) discard(ctx context.Context, draft *ledger.Draft) error {
	if draft.IsOfTopic() {
		return s.deletePending(ctx, draft.ID, draft.Added())
	}

	// These are copies of stored rows. No entry will name them, so no erasure could find their old versions.
	for _, file := range draft.Added() {
		in := s.stores.For(file.InVault)
		key := s.ledger.PendingKey(draft.ID, file)
		if err := in.Delete(ctx, key); err != nil {
			return err
		}
		err := in.DeleteVersions(ctx, key)
		if errors.Is(err, store.ErrDenied) || errors.Is(err, store.ErrRetained) {
			s.log.Warn("the bucket may keep an old version of a dropped file", "key", key, "error", err)
		} else if err != nil {
			return err
		}
	}
	return s.deletePending(ctx, draft.ID, nil)
}

// deletePending deletes a batch from pending/. The draft goes last, as it says what the other files are.
func (s *Shipper) deletePending(ctx context.Context, batchID string, files []ledger.File) error {
	for _, file := range files {
		if err := s.stores.For(file.InVault).Delete(ctx, s.ledger.PendingKey(batchID, file)); err != nil {
			return err
		}
	}
	return s.stores.Main.Delete(ctx, s.ledger.DraftKey(batchID))
}

func (s *Shipper) newDraft(batch *batcher.Batch, epoch int64, target *ledger.Target) *ledger.Draft {
	described := &ledger.Batch{
		Revision:     batch.Origin.Revision,
		Opened:       batch.Opened,
		SealReason:   string(batch.SealReason),
		Files:        []ledger.File{},
		Quarantined:  batch.Quarantined,
		Census:       batch.Census,
		Target:       target,
		OnlyFindings: batch.OnlyFindings,
	}
	draft := &ledger.Draft{
		ID:           batch.ID,
		Base:         s.ledger.Seen().Number,
		Epoch:        epoch,
		Batch:        described,
		LeaderEpochs: map[int32]int32{},
		Timestamps:   map[int32]int64{},
	}

	for _, r := range batch.Ranges {
		described.Ranges = append(described.Ranges, ledger.Range{
			Partition: r.Partition,
			Start:     r.Start,
			End:       r.End,
			Records:   r.Records,
			Bytes:     r.Bytes,
		})
		if r.LeaderEpoch >= 0 {
			draft.LeaderEpochs[r.Partition] = r.LeaderEpoch
		}
		if !r.Timestamp.IsZero() {
			draft.Timestamps[r.Partition] = r.Timestamp.UnixMilli()
		}
	}
	for _, ended := range batch.EpochEnds {
		described.EpochEnds = append(described.EpochEnds, ledger.EpochEnd(ended))
	}
	for _, f := range batch.Files {
		described.Files = append(described.Files, f.Described())
	}
	return draft
}
