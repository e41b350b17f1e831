package loader

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"bronzed/internal/lake/ledger"
	"bronzed/internal/lake/ship"
	"bronzed/internal/lake/store"
	"bronzed/internal/snowflake"
	"bronzed/internal/snowflake/landing"
	"bronzed/warehouse"
)

// A pipe fits a file if it loads each of the file's columns as it is. No file is given to a pipe that does
// not. checkFit is that check. It comes before a file is submitted or, with auto_ingest, published.

// keepFitting returns the files that the pipe fits, and why it does not fit one of the others.
func (p *pipe) keepFitting(ctx context.Context, files []*file) (fitting []*file, failure error) {
	checked, failure := p.checkFit(ctx, files)
	for _, f := range checked {
		if f.misfit == nil {
			fitting = append(fitting, f)
		} else if failure == nil {
			failure = f.misfit
		}
	}
	return fitting, failure
}

// checkFit sets the misfit of each file that it returns. It asks Snowflake only if what it knows is not enough.
func (p *pipe) checkFit(ctx context.Context, files []*file) (checked []*file, failure error) {
	for _, f := range files {
		if err := p.readColumns(ctx, f); err != nil {
			failure = err
			continue
		}
		checked = append(checked, f)
	}

	isInDoubt := func(f *file) bool { return !p.isDescribed || !p.knownCasts().Fit(f.columns) }
	if slices.ContainsFunc(checked, isInDoubt) {
		if err := p.loader.withSQL(ctx, p.describe); err != nil {
			return nil, err
		}
	}

	for _, f := range checked {
		hadOtherType := errors.Is(f.misfit, snowflake.ErrOtherType)
		f.misfit = snowflake.CheckFit(p.landing, p.knownCasts(), f.columns)
		if errors.Is(f.misfit, snowflake.ErrOtherType) { // `warehouse apply` cannot mend that
			p.fail(f, f.misfit.Error(), "")
		} else if hadOtherType {
			f.failure = ""
		}
	}
	return checked, failure
}

func (p *pipe) readColumns(ctx context.Context, f *file) (err error) {
	if f.columns != nil {
		return nil
	}
	committed := ledger.CommittedFile{File: f.stored, Writer: f.entry}
	f.columns, err = landing.StoredColumns(ctx, p.cfg.Stores, p.cfg.Ledger, p.landing, committed)
	return err
}

func (p *pipe) describe(ctx context.Context, session *snowflake.Session) error {
	live, err := session.Pipe(ctx, p.landing)
	if err := p.noteAbsence(err); err != nil {
		return err
	}
	if err := live.CheckFeed(p.landing); err != nil {
		return err
	}

	casts := warehouse.CastsOf(live.Definition)
	p.casts.Store(&casts)
	p.isDescribed = true
	return nil
}

func (p *pipe) knownCasts() warehouse.Casts {
	casts := p.casts.Load()
	if casts == nil {
		return nil
	}
	return *casts
}

// CheckFit implements ship.Loader.
func (s *Snowpipe) CheckFit(ctx context.Context, entries []*ledger.Entry) error {
	defer s.cfg.Sessions.Hold()()
	s.track(entries)
	for _, p := range s.pipes {
		if _, err := p.keepFitting(ctx, p.files); err != nil {
			return err
		}
	}
	return nil
}

// Holds implements ship.Loader.
func (s *Snowpipe) Holds(entry *ledger.Entry) bool {
	if entry.AwaitsFit() {
		return true
	}

	// Its writer may have had another loader, or none.
	target := entry.Batch.Target
	isKnownToFit := target != nil && target.Name == s.target.Name && target.Fits
	return s.cfg.Kind == KindAutoIngest && !isKnownToFit
}

func (s *Snowpipe) isHeld(entry *ledger.Entry) bool {
	return s.Holds(entry) && !s.published[entry.Number]
}

// stuckWhileHeld names every file as failed. Some are not published, so a reload that left one out could lose it.
func stuckWhileHeld(entry *ledger.Entry) ship.Stuck { return ship.Stuck{Failed: entry.Batch.Files} }

// publishFitting publishes what it can of each held entry.
func (s *Snowpipe) publishFitting(ctx context.Context, waiting []*ledger.Entry, publish ship.Publisher) error {
	var errs []error
	fitting := map[string]*file{}
	for _, p := range s.pipes {
		if p.isAbsent() {
			continue
		}
		held := filter(p.files, func(f *file) bool { return s.isHeld(f.entry) })
		files, err := p.keepFitting(ctx, held)
		errs = append(errs, err)
		for _, f := range files {
			fitting[f.stored.Key] = f
		}
	}

	for _, entry := range waiting {
		if !s.isHeld(entry) {
			continue
		}
		if err := s.release(ctx, entry, fitting, publish); err != nil {
			errs = append(errs, fmt.Errorf("publish batch %s: %w", entry.ID, err))
		}
	}
	return errors.Join(errs...)
}

// release publishes a held entry, if its pipes fit all its files. It leaves in pending/ those that
// wait for the vault's pipe to be made, as the bucket's notice of them would go nowhere.
func (s *Snowpipe) release(
	ctx context.Context, entry *ledger.Entry, fitting map[string]*file, publish ship.Publisher,
) error {
	ready := entry.Batch.Files
	if len(entry.Retired()) == 0 { // files are replaced all at once
		ready = slices.DeleteFunc(slices.Clone(ready), s.awaitsVault)
	}
	isWhole := len(ready) == len(entry.Batch.Files)

	var unreleased []*file
	for _, stored := range ready {
		f := fitting[stored.Key]
		if f == nil && !stored.IsQuarantine() {
			return nil
		}
		if f != nil && !f.wasReleased {
			unreleased = append(unreleased, f)
		}
	}
	if !isWhole && len(unreleased) == 0 {
		return nil
	}

	if err := publish(ctx, entry, ready); err != nil {
		return err
	}
	s.published[entry.Number] = isWhole
	for _, f := range unreleased {
		f.wasReleased = true
		if s.cfg.Kind == KindAutoIngest {
			f.submittedAt = time.Now() // by the bucket
		}
	}
	return nil
}

// Target implements ship.Loader.
func (s *Snowpipe) Target(ctx context.Context, files []ship.NewFile) *ledger.Target {
	isAutoIngest := s.cfg.Kind == KindAutoIngest
	target := &ledger.Target{
		Name:        s.target.Name,
		Environment: s.target.Environment,
		Fields:      map[string][]string{},
		Types:       map[string][]string{},
		AutoIngest:  isAutoIngest,
		Fits:        isAutoIngest, // until a pipe is found not to
	}

	for _, p := range s.pipes {
		columns := p.columnsOfNew(files)
		table := p.landing.Table.Object
		for _, column := range columns {
			target.Fields[table] = append(target.Fields[table], column.Name)
			target.Types[table] = append(target.Types[table], column.Type)
		}
		if target.Fits && len(columns) > 0 {
			p.readCastsFromLedger(ctx)
			target.Fits = p.knownCasts().Fit(columns)
		}
	}
	return target
}

// columnsOfNew returns every column of those files that belong in the pipe's table.
func (p *pipe) columnsOfNew(files []ship.NewFile) []warehouse.Column {
	var columns []warehouse.Column
	seen := map[warehouse.Column]bool{}
	for _, f := range files {
		if _, ok := p.landing.Path(f.Key); !ok {
			continue
		}
		schema := cmp.Or(f.Schema, p.landing.Schema)
		for _, column := range landing.ContractColumns(p.landing, schema) {
			if !seen[column] {
				seen[column] = true
				columns = append(columns, column)
			}
		}
	}
	return columns
}

// maxEntriesSearched bounds the entries that a new process reads before its first commit.
const maxEntriesSearched = 500

// readCastsFromLedger finds what the pipe has fitted before, so that a process which
// starts during an outage can publish. If that fails, its batches wait for Snowflake.
func (p *pipe) readCastsFromLedger(ctx context.Context) {
	if p.casts.Load() != nil {
		return
	}
	columns, err := p.lastFitted(ctx)
	if err != nil {
		p.cfg.Log.Warn("reading the last loaded columns from the ledger failed; "+
			"new batches may wait until Snowflake answers", "error", err)
		return
	}

	casts := warehouse.Casts{}
	for _, column := range columns {
		casts[column.Name] = column.Type
	}
	p.casts.CompareAndSwap(nil, &casts) // Snowflake's own answer may have come meanwhile
}

// lastFitted returns the columns of the latest files that the pipe was known to fit.
func (p *pipe) lastFitted(ctx context.Context) ([]warehouse.Column, error) {
	last, err := p.cfg.Ledger.Last(ctx)
	if err != nil {
		return nil, err
	}

	for number := last.Number; number > max(0, last.Number-maxEntriesSearched); number-- {
		entry, err := p.cfg.Ledger.Entry(ctx, number)
		if err != nil {
			return nil, err
		}
		if entry.Batch == nil {
			continue
		}

		target := entry.Batch.Target
		columns, isListed := landing.ListedColumns(target, p.landing)
		if !isListed || target.Name != p.loader.target.Name {
			continue
		}
		if target.Fits {
			return columns, nil
		}
		isLoaded, err := p.hasLoaded(ctx, entry)
		if err != nil || isLoaded {
			return columns, err
		}
	}
	return nil, nil
}

// hasLoaded reports whether an entry's receipt names the pipe's table.
func (p *pipe) hasLoaded(ctx context.Context, entry *ledger.Entry) (bool, error) {
	receipt, err := p.cfg.Ledger.Receipt(ctx, entry.Number)
	if errors.Is(err, store.ErrNotFound) {
		return false, nil
	}
	if err != nil {
		return false, err
	}
	isOfTable := func(load ledger.Load) bool { return load.Table == p.landing.Table.String() }
	return slices.ContainsFunc(receipt.Loads, isOfTable), nil
}
