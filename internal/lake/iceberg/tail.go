package iceberg

import (
	"context"
	"iter"

	"bronzed/internal/lake/ledger"
	"bronzed/internal/lake/store"
)

const (
	mostRecentEntries = 32
	// For so few entries, asking for their files costs less than listing pending/.
	mostWithoutListing = 2
)

// tail finds how far the ledger is published.
type tail struct {
	ledger *ledger.Ledger
	stores store.Pair

	// published is an entry that is published, as are all before it.
	published int64
	// recent has the last digests that advance has read, in order, as each table reads them again.
	recent []*ledger.Entry
}

// advance raises published as far as it can. If there is no new entry, it makes one request.
func (t *tail) advance(ctx context.Context) error {
	t.recent = nil
	if t.ledger.Seen().Number <= t.published {
		hasGrown, err := store.Exists(ctx, t.stores.Main, t.ledger.EntryKey(t.published+1))
		if err != nil || !hasGrown {
			return err
		}
	}
	last, err := t.ledger.Last(ctx)
	if err != nil {
		return err
	}

	var pending map[string]bool // nil if any entry may be
	if last.Number-t.published > mostWithoutListing {
		pending, err = t.ledger.Pending(ctx)
		if err != nil {
			return err
		}
	}

	for digest, err := range t.ledger.Digests(ctx, t.published+1, last.Number) {
		if err != nil {
			return err
		}
		if pending == nil || pending[digest.ID] {
			isPublished, err := t.isPublished(ctx, digest)
			if err != nil || !isPublished {
				return err
			}
		}
		t.published = digest.Number
		t.recent = append(t.recent[max(0, len(t.recent)+1-mostRecentEntries):], digest)
	}
	return nil
}

func (t *tail) isPublished(ctx context.Context, entry *ledger.Entry) (bool, error) {
	isPublished, err := entry.IsPublished(ctx, t.stores)
	if err != nil || isPublished {
		return isPublished, err
	}
	return t.ledger.HasReceipt(ctx, entry.Number) // then a later entry has removed the missing file
}

// digests is Ledger.Digests, without requests for recent entries.
func (t *tail) digests(ctx context.Context, first, last int64) iter.Seq2[*ledger.Entry, error] {
	return func(yield func(*ledger.Entry, error) bool) {
		if first > last {
			return
		}
		if len(t.recent) == 0 || first < t.recent[0].Number || last > t.recent[len(t.recent)-1].Number {
			t.ledger.Digests(ctx, first, last)(yield)
			return
		}
		for _, digest := range t.recent[first-t.recent[0].Number:] {
			if digest.Number > last || !yield(digest, nil) {
				return
			}
		}
	}
}

// find returns the first entry from first to last that meets a condition, or nil.
func (t *tail) find(ctx context.Context, first, last int64, met func(*ledger.Entry) bool) (*ledger.Entry, error) {
	for digest, err := range t.digests(ctx, first, last) {
		if err != nil || met(digest) {
			return digest, err
		}
	}
	return nil, nil //nolint:nilnil // finding nothing is no error
}
