package erase

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync"

	"golang.org/x/sync/errgroup"

	"bronzed/internal/lake/files/restore"
	"bronzed/internal/lake/ledger"
	"bronzed/internal/repair/rewrite"
	"bronzed/internal/vault"
	"bronzed/router/erasure"
)

// Most batches cost only a few short reads of their indexes, so many are at work at once.
const batchesAtOnce = 32

// search finds out who the people are in one source, and which of its batches have anything of theirs.
type search struct {
	source    rewrite.Source
	reader    *rewrite.Reader
	finder    *rowFinder
	warehouse *rewrite.Warehouse // nil if it is not searched
	backlog   backlog            // the zero value if it is not searched

	// origins are the entries that first landed the batches, up to the entry listedUpTo.
	origins    []*ledger.Entry
	listedUpTo *ledger.Entry
	// expired has the origin of each vault file that an expired batch has ever had, by the file's key.
	expired map[string]*ledger.Entry
	// unfinishedTerms are those of erasures that did not finish.
	unfinishedTerms termSet

	mu      sync.Mutex // guards these while batches are searched side by side
	known   *knowledge
	matches map[int64]*ledger.Entry // the origins that have any of the names
}

// termSet is the terms of some names.
type termSet map[uint64]bool

func (t termSet) add(names ...erasure.Name) {
	for _, name := range names {
		t[name.Term()] = true
	}
}

// hash is the same for equal sets. Terms are hashes themselves, so their sum will do.
func (t termSet) hash() (sum uint64) {
	for term := range t {
		sum += term
	}
	return sum
}

func newSearch(source rewrite.Source, reader *rewrite.Reader, finder *rowFinder, people People) (*search, error) {
	key := vault.FingerprintOf(source.Contract, source.Routing.TokenKey)
	if err := key.Check(source.Contract.Name, reader.View.Last()); err != nil {
		return nil, err
	}
	known, err := newKnowledge(source, people)
	if err != nil {
		return nil, err
	}
	s := &search{
		source:          source,
		reader:          reader,
		finder:          finder,
		listedUpTo:      new(ledger.Entry),
		unfinishedTerms: termSet{},
		known:           known,
		matches:         map[int64]*ledger.Entry{},
		expired:         map[string]*ledger.Entry{},
	}
	reader.OnExpired = s.noteExpired
	return s, nil
}

// list reads the entries that it has not yet, and returns the batches that are new or have been rewritten since.
func (s *search) list(ctx context.Context) (changed []*ledger.Entry, err error) {
	last := s.reader.View.Last()
	if last.Revision > s.listedUpTo.Revision {
		for _, origin := range s.origins {
			batch := s.reader.View.BatchFiles(origin, last.Number)
			if batch.Expired {
				s.reader.SawExpired = true
				s.noteExpired(batch)
			}
			if batch.Writers[len(batch.Writers)-1].Number > s.listedUpTo.Number {
				changed = append(changed, origin)
			}
		}
	}

	add := func(batch ledger.BatchFiles) error {
		s.origins = append(s.origins, batch.Origin)
		changed = append(changed, batch.Origin)
		return checkWasSearched(batch)
	}
	err = s.reader.Each(ctx, "listing", s.listedUpTo.Number+1, last.Number, rewrite.Choice{}, add)
	s.listedUpTo = last
	return changed, err
}

// checkWasSearched refuses a batch whose bronze files may have personal values in the clear.
func checkWasSearched(batch ledger.BatchFiles) error {
	for _, committed := range batch.Files {
		if committed.Writer.KeyFingerprint == "" && !committed.File.IsQuarantine() {
			return errors.New("it landed before the source had a vault, so the people's values may be in " +
				"bronze itself; first run `bronzed replay --reroute`")
		}
	}
	return nil
}

// catchUp searches what has landed or changed since the last call, for all that is known.
func (s *search) catchUp(ctx context.Context) error {
	changed, err := s.list(ctx)
	if err != nil {
		return err
	}
	names := s.known.takeUnsearched()
	if len(changed) < len(s.origins) {
		maps.Copy(s.known.unsearched, names) // the other batches have yet to be searched for them
	}
	return s.pass(ctx, changed, s.known.allNames(), s.unfinishedTerms)
}

// run searches for each name that turns up, until no row shows a new one.
func (s *search) run(ctx context.Context) error {
	for {
		if err := s.known.checkDeducedIDs(); err != nil {
			return err
		}
		if len(s.known.unsearched) == 0 {
			if err := s.scanWarehouse(ctx); err != nil {
				return err
			}
		}
		if len(s.known.unsearched) == 0 {
			if err := s.scanTopic(ctx); err != nil {
				return err
			}
		}
		if len(s.known.unsearched) == 0 {
			s.known.settle()
		}
		if len(s.known.unsearched) == 0 {
			return nil
		}
		if err := s.pass(ctx, s.origins, s.known.takeUnsearched(), nil); err != nil {
			return err
		}
	}
}

// pass reads the rows of some batches that have one of the names, or of the other terms.
func (s *search) pass(
	ctx context.Context, origins []*ledger.Entry, names map[erasure.Name]*handle, others termSet,
) error {
	pending := &passTerms{names: names, others: others}
	return s.eachBatch(ctx, "searching", origins, func(ctx context.Context, batch ledger.BatchFiles) error {
		s.mu.Lock()
		terms := pending.current()
		s.mu.Unlock()

		wanted := func(name erasure.Name) bool { return terms[name.Term()] }
		return s.finder.eachRow(ctx, batch, terms, wanted, func(_ *restore.Row, evidence *erasure.Evidence) error {
			s.mu.Lock()
			defer s.mu.Unlock()
			s.matches[batch.Origin.Number] = batch.Origin
			s.known.learn(evidence)
			pending.mayHaveChanged = true
			return nil
		})
	})
}

// passTerms are those of a pass.
// A placeholder drops out as soon as it shows itself, or it would have all batches read.
type passTerms struct {
	names  map[erasure.Name]*handle
	others termSet

	terms          termSet // never changed, as the batches at work share it
	mayHaveChanged bool
}

func (t *passTerms) current() termSet {
	if t.terms != nil && !t.mayHaveChanged {
		return t.terms
	}
	t.mayHaveChanged = false
	t.terms = termSet{}
	maps.Copy(t.terms, t.others)
	for name, h := range t.names {
		if h == nil || !h.isNobodys() {
			t.terms.add(name)
		}
	}
	return t.terms
}

// eachBatch visits batches side by side, each with its present files.
func (s *search) eachBatch(
	ctx context.Context, stage string, origins []*ledger.Entry, visit func(context.Context, ledger.BatchFiles) error,
) error {
	group, groupCtx := errgroup.WithContext(ctx)
	group.SetLimit(batchesAtOnce)
	for i, origin := range origins {
		if groupCtx.Err() != nil {
			break
		}
		s.source.ShowProgress(stage, int64(i), int64(len(origins)))
		group.Go(func() error {
			read := func(batch ledger.BatchFiles) error { return visit(groupCtx, batch) }
			return inEntry(origin, s.reader.View.Read(groupCtx, origin, read))
		})
	}
	if err := group.Wait(); err != nil {
		return err
	}
	return ctx.Err()
}

func inEntry(origin *ledger.Entry, err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("entry %d: %w", origin.Number, err)
}

// matched returns, in order, the origins in which any name was found.
func (s *search) matched() (origins []*ledger.Entry) {
	for _, number := range slices.Sorted(maps.Keys(s.matches)) {
		origins = append(origins, s.matches[number])
	}
	return origins
}

// termsToErase returns those of all that is to be erased.
func (s *search) termsToErase() termSet {
	terms := maps.Clone(s.unfinishedTerms)
	owning, values := s.known.names()
	terms.add(slices.Concat(owning, values)...)
	return terms
}

// asList returns a list of the people as far as they are known, whenever their records were sent.
func (s *search) asList(events bool) *erasure.List {
	list := erasure.NewList(vault.NewKey()) // no hash of it is stored, so any salt will do
	list.Add(s.known.entry(erasure.NewMatcher(list), events))
	return list
}

func placeOf(row *restore.Row) erasure.Place {
	return erasure.Place{Partition: row.Partition, Offset: row.Offset, Time: row.Own.Sent()}
}
