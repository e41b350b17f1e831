package ledger

import (
	"context"
	"errors"
	"fmt"
	"time"

	"bronzed/internal/lake/store"
)

// Draft describes a batch that is not committed yet. It is written before the batch's files and
// deleted after them, so that whoever finds them can tell what they are.
type Draft struct {
	Format int    `json:"format"`
	ID     string `json:"id"`
	Base   int64  `json:"base"` // the last entry seen; the batch's own can only come later
	Epoch  int64  `json:"epoch"`
	Batch  *Batch `json:"batch,omitempty"`
	// LeaderEpochs and Timestamps are those of each range's last record, where known.
	LeaderEpochs map[int32]int32 `json:"leader_epochs,omitempty"`
	Timestamps   map[int32]int64 `json:"timestamps,omitempty"`

	// A rewrite and a compaction record the ledger's counts before they read any file. A compaction has no Batch.
	Rewrite     *Rewrite    `json:"rewrite,omitempty"`
	Compaction  *Compaction `json:"compaction,omitempty"`
	Revision    int64       `json:"revision,omitempty"`
	Compactions int64       `json:"compactions,omitempty"`
	KeepUntil   time.Time   `json:"keep_until,omitzero"`
}

// Added returns the files that its entry would put in the stores.
func (d *Draft) Added() []File { return addedFiles(d.Batch, d.Compaction) }

// Removed returns those that it would take out.
func (d *Draft) Removed() []File { return removedFiles(d.Rewrite, d.Compaction) }

// IsOfTopic reports whether the draft is of a batch that was read from the topic.
func (d *Draft) IsOfTopic() bool { return d.Rewrite == nil && d.Compaction == nil }

// Follows reports whether the batch may be the next entry after last. For a rewrite, also ask Ledger.HasRemoved.
func (d *Draft) Follows(last *Entry) bool {
	if d.Compaction != nil && last.Compactions != d.Compactions {
		return false
	}
	if !d.IsOfTopic() {
		return last.Epoch == d.Epoch && last.Revision == d.Revision
	}
	for _, r := range d.Batch.Ranges {
		if last.Next[r.Partition] != r.Start {
			return false
		}
	}
	return last.Epoch == d.Epoch
}

// OvertakenBy reports whether the batch can never be committed after e. It holds for
// every entry after e too, and first holds for the batch's own entry, if any.
func (d *Draft) OvertakenBy(e *Entry) bool {
	if e.Epoch != d.Epoch {
		return e.Epoch > d.Epoch // offsets of different epochs cannot be compared
	}
	if d.Compaction != nil && e.Compactions > d.Compactions {
		return true
	}
	if !d.IsOfTopic() {
		return e.Revision > d.Revision
	}
	for _, r := range d.Batch.Ranges {
		if e.Next[r.Partition] > r.Start {
			return true
		}
	}
	return false
}

// EntryAfter returns the batch's entry, given that it Follows last.
func (d *Draft) EntryAfter(last *Entry) *Entry {
	entry := last.Successor(d.kind())
	entry.Format = max(entry.Format, d.format())
	entry.ID = d.ID
	entry.Batch = d.Batch
	entry.Rewrite = d.Rewrite
	entry.KeepUntil = d.KeepUntil

	if d.IsOfTopic() {
		for _, r := range d.Batch.Ranges {
			entry.SetPosition(r.Partition, position(r.End, r.Partition, d.LeaderEpochs, d.Timestamps))
		}
	}
	if d.Compaction != nil {
		entry.Compaction = &Compaction{Removed: d.Compaction.Removed, IsSplit: d.Compaction.IsSplit}
		for _, merged := range d.Compaction.Added {
			merged.Entry = entry.Number
			merged.EntryID = entry.ID
			entry.Compaction.Added = append(entry.Compaction.Added, merged)
		}
	}
	return entry
}

func (d *Draft) kind() Kind {
	switch {
	case d.Compaction != nil:
		return KindCompact
	case d.Rewrite != nil:
		return KindRewrite
	}
	return KindBatch
}

// format returns the lowest that can say what the draft says.
func (d *Draft) format() int {
	switch {
	case d.Compaction != nil || !d.KeepUntil.IsZero():
		return compactionFormat
	case d.Rewrite != nil:
		return rewriteFormat
	}
	return firstFormat
}

// WriteDraft stores a draft. It is safe to repeat.
func (l *Ledger) WriteDraft(ctx context.Context, draft *Draft) error {
	draft.Format = draft.format()
	return ignoreExists(createJSON(ctx, l.store, l.DraftKey(draft.ID), draft))
}

// Draft reads a batch's draft. If it is absent, the error wraps store.ErrNotFound.
func (l *Ledger) Draft(ctx context.Context, batchID string) (*Draft, error) {
	draft := new(Draft)
	if err := readJSON(ctx, l.store, l.DraftKey(batchID), draft, &draft.Format); err != nil {
		return nil, err
	}
	if draft.ID != batchID || (draft.Batch == nil) == (draft.Compaction == nil) {
		return nil, fmt.Errorf("%s is damaged: it is incomplete, or describes another batch", l.DraftKey(batchID))
	}
	return draft, nil
}

// IsPending reports whether a batch still has its draft, which is the last thing of it to leave pending/.
func (l *Ledger) IsPending(ctx context.Context, batchID string) (bool, error) {
	return store.Exists(ctx, l.store, l.DraftKey(batchID))
}

// Pending returns the ids of the batches that have a draft.
func (l *Ledger) Pending(ctx context.Context) (map[string]bool, error) {
	ids := map[string]bool{}
	for object, err := range l.store.List(ctx, l.PendingFolder()) {
		if err != nil {
			return nil, fmt.Errorf("list %s: %w", l.PendingFolder(), err)
		}
		if id, isDraft := l.BatchOfDraft(object.Key); isDraft {
			ids[id] = true
		}
	}
	return ids, nil
}

func ignoreExists(err error) error {
	if errors.Is(err, store.ErrExists) {
		return nil
	}
	return err
}
