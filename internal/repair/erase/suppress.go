package erase

import (
	"context"
	"errors"
	"maps"
	"slices"
	"strings"

	"bronzed/internal/lake/ledger"
	"bronzed/internal/lake/store"
	"bronzed/internal/vault"
	"bronzed/router/erasure"
)

// recallErasures reads the suppressions. A name that one of them took for
// an id stays one, though no row may be left to show that it is.
func (s *search) recallErasures(ctx context.Context) (vault.Suppressions, error) {
	earlier, err := s.finder.vault.Suppressions(ctx, s.reader.View.Last())
	list := earlier.ForBatch(nil)
	if err != nil || list == nil {
		return earlier, err
	}

	matcher := erasure.NewMatcher(list)
	s.known.erased = matcher
	isListed := func(h *handle) bool { return matcher.Has(h.names[0]) }
	for _, r := range s.known.requests {
		if len(r.otherIDs) > 0 && slices.ContainsFunc(r.asked, matcher.Has) &&
			!slices.ContainsFunc(r.otherIDs, isListed) {
			r.hasID = true
		}
	}
	return earlier, nil
}

// takeOverUnfinished has the search look for the people of erasures that were cut short. Their own rows
// may be gone, and the ledger has only hashes, so without their terms every row must be read.
func (e *eraser) takeOverUnfinished(ctx context.Context) (err error) {
	e.unfinished, err = e.cfg.Source.Ledger.UnfinishedErasures(ctx, e.job.Reader.View.Last())
	if err != nil {
		return err
	}
	if len(e.unfinished) > 0 {
		e.search.backlog.since, err = e.cfg.Source.Ledger.Entry(ctx, slices.Min(e.unfinished))
		if err != nil {
			return err
		}
	}
	for _, number := range e.unfinished {
		terms, err := e.cfg.Vault.ErasureTerms(ctx, number)
		if errors.Is(err, store.ErrNotFound) {
			e.search.finder.readsAll = true
		} else if err != nil {
			return err
		}
		for _, term := range terms {
			e.search.unfinishedTerms[term] = true
		}
	}
	return nil
}

// suppress suppresses the people in each source, and searches what has landed meanwhile.
// If that shows more of them, such as another address, it suppresses them again.
func (all erasers) suppress(ctx context.Context) error {
	if err := all.each(ctx, (*eraser).prepare); err != nil {
		return err
	}
	// More may have been sent while the user was asked.
	if err := all.askTopics(ctx); err != nil {
		return err
	}

	for {
		outdated := slices.DeleteFunc(slices.Clone(all), (*eraser).isSuppressed)
		if len(outdated) == 0 {
			return nil
		}
		if err := outdated.each(ctx, (*eraser).suppress); err != nil {
			return err
		}
		if err := searchTogether(ctx, all.searches()); err != nil {
			return err
		}
	}
}

func (e *eraser) prepare(ctx context.Context) (err error) {
	if err := e.job.RecordKey(ctx); err != nil {
		return err
	}
	e.salt, err = e.cfg.Vault.Salt(ctx)
	return err
}

// hasher makes the hashes that the ledger has.
func (e *eraser) hasher() *erasure.Matcher { return erasure.NewMatcher(erasure.NewList(e.salt)) }

func (e *eraser) idHasher() func(id string) string {
	hasher := e.hasher()
	return func(id string) string {
		return hasher.Hash(erasure.Name{Kind: erasure.ID, Value: strings.TrimSpace(id)})
	}
}

func (e *eraser) newSuppression() *ledger.Suppression {
	hasher := e.hasher()
	people := e.search.known.entry(hasher, e.opts.Events)
	return &ledger.Suppression{
		Hashes:    people.Hashes,
		Values:    people.Values,
		Requested: hashAll(hasher, e.search.known.asked()),
		Events:    people.Events,
		Log:       e.search.backlog.ends,
	}
}

// isSuppressed reports whether the ledger has all that is known of the people.
func (e *eraser) isSuppressed() bool {
	if e.suppression == nil {
		return false
	}
	stored := e.suppression.Suppression
	known := e.newSuppression()
	return slices.Equal(stored.Hashes, known.Hashes) && slices.Equal(stored.Values, known.Values)
}

// suppress writes the entry that keeps the people's earlier records from landing again.
func (e *eraser) suppress(ctx context.Context) error {
	entry, err := e.appendSuppression(ctx)
	if err != nil {
		return err
	}
	if e.suppression != nil {
		e.unfinished = append(e.unfinished, e.suppression.Number)
	}
	e.suppression = entry
	e.result.Entry = entry.Number

	terms := slices.Collect(maps.Keys(e.search.termsToErase()))
	if err := e.cfg.Vault.WriteErasureTerms(ctx, entry.Number, terms); err != nil {
		return err
	}
	if _, err := e.job.Reader.View.Update(ctx); err != nil {
		return err
	}
	return e.search.catchUp(ctx)
}

func (e *eraser) appendSuppression(ctx context.Context) (*ledger.Entry, error) {
	for {
		last, err := e.job.Reader.View.Update(ctx)
		if err != nil {
			return nil, err
		}
		entry := last.Successor(ledger.KindSuppress)
		entry.Note = "people were erased"
		entry.Suppression = e.newSuppression()

		won, err := e.cfg.Source.Ledger.Append(ctx, e.cfg.Log, entry)
		if won || err != nil {
			return entry, err
		}
	}
}

// writeReceipts records this erasure as done, and the unfinished ones too. It leaves open one that may
// have rows in the warehouse alone: there, people can be found only by what this run was told.
func (e *eraser) writeReceipts(ctx context.Context) error {
	l := e.cfg.Source.Ledger
	hasRowsOnlyInWarehouse := e.job.Reader.SawExpired && e.cfg.Warehouse != nil
	for _, number := range append(slices.Clone(e.unfinished), e.suppression.Number) {
		entry, err := l.Entry(ctx, number)
		if err != nil {
			return err
		}
		if hasRowsOnlyInWarehouse && number != e.suppression.Number && !e.doesAllOf(entry.Suppression) {
			e.cfg.Log.Warn("another erasure is unfinished, and the audit fails until it is run again", "entry", number)
			continue
		}
		if err := e.cfg.Vault.DeleteErasureTerms(ctx, number); err != nil {
			return err
		}
		if err := l.WriteReceipt(ctx, number, string(ledger.CauseErase)); err != nil {
			return err
		}
	}
	return nil
}

// doesAllOf reports whether this run does all that an earlier one was asked to.
func (e *eraser) doesAllOf(earlier *ledger.Suppression) bool {
	own := e.suppression.Suppression
	if earlier.Events && !own.Events {
		return false
	}

	known := slices.Concat(own.Hashes, own.Requested)
	isKnown := func(hash string) bool { return slices.Contains(known, hash) }
	for _, hash := range earlier.Requested {
		if !isKnown(hash) {
			return false
		}
	}
	// An entry that lists no request must at least share a person with this run.
	return len(earlier.Requested) > 0 || slices.ContainsFunc(earlier.Hashes, isKnown)
}
