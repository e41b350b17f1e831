package erase

import (
	"context"
	"errors"
	"fmt"
	"strconv"

	"bronzed/internal/lake/ledger"
	"bronzed/internal/snowflake"
	"bronzed/router/erasure"
	"bronzed/schemas"
)

// The rows of expired files are only in the warehouse, and no rewrite reaches them. So they are searched,
// counted and deleted with SQL.

func (s *search) noteExpired(batch ledger.BatchFiles) {
	for _, writer := range batch.Writers {
		for _, file := range writer.Batch.Files {
			if file.Lane == schemas.VaultLane {
				s.expired[file.Key] = batch.Origin
			}
		}
	}
}

// scanWarehouse looks for more of the people in the rows whose files have expired.
func (s *search) scanWarehouse(ctx context.Context) error {
	if !s.reader.SawExpired || s.warehouse == nil || s.warehouse.Admin == nil {
		return nil
	}

	people := s.known.inBronze(func(h *handle) bool { return !h.isNobodys() })
	reader := erasure.NewReader(s.source.Contract)
	return s.warehouse.Admin.WithSession(ctx, func(session *snowflake.Session) error {
		rows, err := session.Query(ctx, s.warehouse.Environment.SelectIdentifiers(people))
		if err != nil {
			return err
		}
		for _, row := range rows {
			s.known.learn(new(reader.ReadColumns(func(column string) []byte { return []byte(row[column]) })))
		}
		if len(s.known.unsearched) > 0 || len(s.expired) == 0 {
			return nil // until all holders are counted, a placeholder would pass for the people's own
		}
		return s.learnFromVaultTable(ctx, session, reader)
	})
}

// learnFromVaultTable reads the people's own rows. Bronze has only tokens, by which no mention can be found.
func (s *search) learnFromVaultTable(ctx context.Context, session *snowflake.Session, reader *erasure.Reader) error {
	env := s.warehouse.Environment
	return eachTableRow(ctx, session, env, env.SelectVaultRowsOf(s.known.owners()), func(row *tableRow) error {
		if s.expired[row.file] == nil {
			return nil
		}
		evidence, err := row.read(reader, s.known.router, func(erasure.Name) bool { return true })
		s.known.learn(&evidence)
		return err
	})
}

func (e *eraser) countInWarehouse(ctx context.Context) error {
	tables := e.cfg.Warehouse
	if !e.job.Reader.SawExpired || tables == nil {
		return nil
	}

	return tables.Admin.WithSession(ctx, func(session *snowflake.Session) error {
		count, err := session.Value(ctx, tables.Environment.CountRowsOf(e.search.known.owners()))
		if err != nil {
			return err
		}
		e.result.InWarehouse, err = strconv.ParseInt(count, 10, 64)
		return err
	})
}

// eraseInWarehouse deletes the people's rows of expired files, and those in the models.
func (e *eraser) eraseInWarehouse(ctx context.Context) error {
	tables := e.cfg.Warehouse
	if tables == nil {
		return nil
	}
	if err := e.checkRetiredRowsAreGone(ctx); err != nil {
		return err
	}
	return tables.Admin.WithSession(ctx, func(session *snowflake.Session) error {
		// Bronze first, or the models would load them again.
		if e.job.Reader.SawExpired {
			if err := e.eraseExpiredRows(ctx, session); err != nil {
				return fmt.Errorf("the people may be left in Snowflake's rows of expired batches: %w. "+
					"Fix that, and run this again with the same people", snowflake.RedactDataError(err))
			}
		}
		return e.eraseInModels(ctx, session)
	})
}

func (e *eraser) checkRetiredRowsAreGone(ctx context.Context) error {
	for entry, err := range e.cfg.Shipper.AwaitingReceipts(ctx) {
		if err != nil {
			return err
		}
		if len(entry.FilesToUnload()) > 0 {
			return errors.New("the people's old rows are still in Snowflake's landing tables, " +
				"so the models would load them again; run this again, with loader.wait above 0")
		}
	}
	return nil
}
