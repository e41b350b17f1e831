package erase

import (
	"bytes"
	"context"
	"errors"
	"maps"
	"slices"

	"bronzed/internal/snowflake"
	"bronzed/router/erasure"
	"bronzed/warehouse"
)

// mostListed is how many files or rows one statement names.
const mostListed = 1000

// eraseExpiredRows deletes the people's rows of expired batches, and takes their values out of the other rows.
//
// It reads all vault rows of those batches. SQL could not find a value in each of its encodings, and
// Snowflake's query history would keep what was searched for, even in a bind variable.
func (e *eraser) eraseExpiredRows(ctx context.Context, session *snowflake.Session) error {
	env := e.cfg.Warehouse.Environment
	statements := env.DeleteRowsOf(e.search.known.owners(), e.suppression.Time, e.opts.Events)
	if err := session.Transact(ctx, statements...); err != nil {
		return err
	}

	people := e.search.asList(e.opts.Events)
	for files := range slices.Chunk(slices.Sorted(maps.Keys(e.search.expired)), mostListed) {
		sweep := tableSweep{
			eraser:   e,
			session:  session,
			env:      env,
			reader:   erasure.NewReader(e.cfg.Source.Contract),
			people:   people,
			matchers: map[int64]matchers{},
			found:    map[warehouse.Identity]*tableRow{},
		}
		if err := sweep.run(ctx, files); err != nil {
			return err
		}
	}
	return nil
}

// tableSweep goes through the rows of some expired files in the vault's table.
type tableSweep struct {
	eraser  *eraser
	session *snowflake.Session
	env     warehouse.Environment
	reader  *erasure.Reader
	people  *erasure.List

	matchers map[int64]matchers // by origin
	// found are the rows that may have to change.
	found map[warehouse.Identity]*tableRow
}

func (s *tableSweep) run(ctx context.Context, files []string) error {
	contract := s.eraser.cfg.Source.Contract
	if err := eachTableRow(ctx, s.session, s.env, s.env.SelectVaultRowsOfFiles(contract, files), s.look); err != nil {
		return err
	}

	for identities := range slices.Chunk(slices.Collect(maps.Keys(s.found)), mostListed) {
		// Bronze says whose each row is.
		err := eachTableRow(ctx, s.session, s.env, s.env.SelectVaultRows(contract, identities), s.addBronze)
		if err != nil {
			return err
		}
		for _, identity := range identities {
			if err := s.erase(ctx, s.found[identity]); err != nil {
				return err
			}
		}
	}
	return nil
}

func (s *tableSweep) look(row *tableRow) error {
	scope, err := s.scopeOf(row)
	if scope.Personal || !scope.Redaction.IsEmpty() {
		s.found[row.identity] = row
	}
	return err
}

func (s *tableSweep) addBronze(row *tableRow) error {
	if s.eraser.search.expired[row.file] != nil {
		s.found[row.identity] = row
	}
	return nil
}

func (s *tableSweep) scopeOf(row *tableRow) (erasure.Scope, error) {
	search := s.eraser.search
	origin := search.expired[row.file]
	if s.matchers[origin.Number] == nil {
		s.matchers[origin.Number] = s.eraser.matchersFor(origin, s.people)
	}
	matchers := s.matchers[origin.Number]

	evidence, err := row.read(s.reader, search.known.router, matchers.has)
	return matchers.match(row.place, &evidence), err
}

func (s *tableSweep) erase(ctx context.Context, row *tableRow) error {
	scope, err := s.scopeOf(row)
	switch {
	case err != nil:
		return err
	case scope.Personal:
		s.eraser.result.InWarehouse++
		return s.session.Transact(ctx, s.env.DeleteRow(s.eraser.cfg.Source.Contract, row.identity, scope.Events)...)
	}
	return s.redact(ctx, row, scope.Redaction)
}

// redact sends only the cells that change, as Snowflake's query history may keep them.
func (s *tableSweep) redact(ctx context.Context, row *tableRow, what erasure.Redaction) error {
	source := s.eraser.cfg.Source
	redacted := erasure.NewRedactor(source.Contract, source.Routing.TokenKey).Redact(row.vault, what)
	before := row.vault.Cells()
	changed := redacted.Cells()
	maps.DeleteFunc(changed, func(column string, cell []byte) bool { return bytes.Equal(cell, before[column]) })
	if len(changed) == 0 {
		return nil
	}

	statement, binds := s.env.UpdateVaultRow(source.Contract, row.identity, row.revision, changed)
	count, err := s.session.Change(ctx, statement, binds)
	if err != nil {
		return err
	}
	if count == 0 { // to overwrite it would bring back what the other has removed
		return errors.New("another erasure is changing the same row; let it finish first")
	}
	s.eraser.result.Redacted++
	return nil
}
