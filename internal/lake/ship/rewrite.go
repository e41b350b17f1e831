package ship

import (
	"context"
	"fmt"
	"io"
	"slices"
	"time"

	"bronzed/batcher"
	"bronzed/internal/lake/files/footer"
	"bronzed/internal/lake/ledger"
	"bronzed/schemas"
)

// A rewrite has no offsets that a daemon could pass, so only time tells that its command has died.
const abandonedAfter = time.Hour

// Rewrite commits and publishes a batch that replaces files. Snapshot is the last
// entry as it was before any file was read. Unless this is a reload, the entries
// that added those files must have their receipts.
func (s *Shipper) Rewrite(
	ctx context.Context, batch *batcher.Batch, snapshot *ledger.Entry, rewrite *ledger.Rewrite,
) (*ledger.Entry, error) {
	// An erasure and a reload copy old files, whose columns need not be the contract's.
	files := make([]NewFile, len(batch.Files))
	for i, f := range batch.Files {
		open := func() (io.ReadCloser, error) { return io.NopCloser(f.Reader()), nil }
		schema, err := footer.ReadSchema(f.Bytes, open)
		if err != nil {
			return nil, fmt.Errorf("%w: %w", ErrSpool, err)
		}
		files[i] = NewFile{Key: f.Key, Schema: schema}
	}

	draft := s.newDraft(batch, snapshot.Epoch, s.loader.Target(ctx, files))
	draft.Rewrite = rewrite
	if rewrite.Import == nil {
		draft.Batch.Census = schemas.Census{} // its rows were counted when they first landed
	}
	return s.shipReplacement(ctx, draft, batch, snapshot)
}

// Compact commits and publishes merged files, which are the batch's, and writes the receipt: no loader is given them.
// Snapshot is as for Rewrite. The entries that added the removed files must have left pending/.
func (s *Shipper) Compact(
	ctx context.Context, batch *batcher.Batch, snapshot *ledger.Entry, compaction *ledger.Compaction,
) (*ledger.Entry, error) {
	draft := &ledger.Draft{ID: batch.ID, Base: s.ledger.Seen().Number, Epoch: snapshot.Epoch, Compaction: compaction}
	return s.shipReplacement(ctx, draft, batch, snapshot)
}

func (s *Shipper) shipReplacement(
	ctx context.Context, draft *ledger.Draft, batch *batcher.Batch, snapshot *ledger.Entry,
) (*ledger.Entry, error) {
	draft.Revision = snapshot.Revision
	draft.Compactions = snapshot.Compactions
	if s.Follower != nil && slices.ContainsFunc(draft.Removed(), ledger.File.IsBronze) {
		draft.KeepUntil = time.Now().UTC()
		if draft.Rewrite == nil || draft.Rewrite.Cause != ledger.CauseErase {
			draft.KeepUntil = draft.KeepUntil.Add(s.Grace)
		}
	}
	return s.ship(ctx, draft, batch)
}

// FinishCompaction takes the entry that added a merged file to its receipt, if its own process has not.
// Until then the files that it replaces may be stored, and it may be published again.
func (s *Shipper) FinishCompaction(ctx context.Context, merged *ledger.Merged) error {
	isPending, err := s.ledger.IsPending(ctx, merged.EntryID)
	if err != nil || !isPending {
		return err
	}
	entry, err := s.ledger.Entry(ctx, merged.Entry)
	if err != nil {
		return err
	}
	return s.adopt(ctx, entry)
}

// void makes sure that no rewrite or compaction in flight is committed. A later sweep deletes their files.
func (s *Shipper) void(ctx context.Context, last *ledger.Entry) error {
	entry := last.Successor(ledger.KindVoid)
	entry.Note = "a rewrite was abandoned"
	_, err := s.ledger.Append(ctx, s.log, entry) // if that number is taken, the next sweep looks again
	return err
}
