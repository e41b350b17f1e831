package erase

import (
	"context"
	"fmt"
	"slices"

	"bronzed/internal/models"
	"bronzed/internal/snowflake"
	"bronzed/warehouse"
)

// modelErasures returns what a pack has to erase the source's people. The pack may be nil.
func (e *eraser) modelErasures(pack *models.Pack) ([]models.Erasure, error) {
	if pack == nil || e.cfg.Warehouse == nil {
		return nil, nil
	}
	return e.project(pack).Erasures(e.cfg.Source.Contract)
}

func (e *eraser) project(pack *models.Pack) models.Project {
	return models.Project{Pack: pack, Environment: e.cfg.Warehouse.Environment}
}

// checkModelsInReach fails before anything is changed if this run could not finish the erasure.
func (e *eraser) checkModelsInReach(ctx context.Context) error {
	for _, pack := range e.opts.LeftOutPacks {
		if err := e.checkNoModelsOf(ctx, pack); err != nil {
			return err
		}
	}

	erasures, err := e.modelErasures(e.opts.Pack)
	if err != nil || len(erasures) == 0 {
		return err
	}
	return e.cfg.Warehouse.Admin.WithSession(ctx, func(session *snowflake.Session) error {
		hasModels := false
		for _, erasure := range erasures {
			if erasure.OnlyWithEvents && !e.opts.Events {
				continue
			}
			exists, err := e.hasTable(ctx, session, tableOf(erasure))
			if err != nil {
				return err
			}
			hasModels = hasModels || exists
		}
		if !hasModels {
			return nil
		}
		return e.checkVaultIsUnmasked(ctx, session)
	})
}

// checkVaultIsUnmasked refuses a role to which all personal values look alike. A statement that
// compares them would change nothing, and not fail.
func (e *eraser) checkVaultIsUnmasked(ctx context.Context, session *snowflake.Session) error {
	env := e.cfg.Warehouse.Environment
	rows, err := session.Query(ctx, env.SelectSignOfMask(e.cfg.Source.Contract))
	if err != nil {
		return err
	}
	if len(rows) > 0 && rows[0]["sign"] != "[" {
		return errMasked(env)
	}
	return nil
}

func errMasked(env warehouse.Environment) error {
	return fmt.Errorf("the vault's table is masked for admin.role, or its _EDITS are damaged; "+
		"grant that role %s, and run this again", env.Role(warehouse.PIIReader))
}

// checkNoModelsOf fails if the account has a table of a pack that the settings leave out. It looks for
// the tables of events too, as this run would write the receipt of an earlier one that was to erase there.
func (e *eraser) checkNoModelsOf(ctx context.Context, pack *models.Pack) error {
	erasures, err := e.modelErasures(pack)
	if err != nil || len(erasures) == 0 {
		return err
	}
	chosen, err := e.modelErasures(e.opts.Pack)
	if err != nil {
		return err
	}
	return e.cfg.Warehouse.Admin.WithSession(ctx, func(session *snowflake.Session) error {
		for _, erasure := range erasures {
			if slices.ContainsFunc(chosen, func(other models.Erasure) bool { return other.Table == erasure.Table }) {
				continue // a chosen pack has taken the table over
			}
			exists, err := e.hasTable(ctx, session, tableOf(erasure))
			if err != nil {
				return err
			}
			if exists {
				return fmt.Errorf("%s exists, but its pack is not in the settings, so the people's data would stay "+
					"in it; run this again with --packs %s and any packs of your own, "+
					"or drop that pack's tasks and tables",
					erasure.Table, pack.Name())
			}
		}
		return nil
	})
}

// eraseInModels goes by what exists and not by the settings, which may have left a layer out.
func (e *eraser) eraseInModels(ctx context.Context, session *snowflake.Session) error {
	if e.opts.Pack == nil {
		return nil
	}
	erasures, err := e.modelErasures(e.opts.Pack)
	if err != nil {
		return err
	}

	// This run also writes the receipts of erasures that were cut short, whose people it knows only by hashes.
	unfinishedHashes, err := e.hashesOf(ctx, e.unfinished, false)
	if err != nil {
		return err
	}
	// Only hashes find a person whose rows have gone, or whose id became a token after the table had it.
	eventHashes, err := e.hashesOf(ctx, append([]int64{e.result.Entry}, e.unfinished...), true)
	if err != nil {
		return err
	}
	events := len(eventHashes) > 0

	for _, erasure := range erasures {
		hashes := unfinishedHashes
		if erasure.OnlyWithEvents {
			if !events {
				continue
			}
			hashes = eventHashes
		}
		if err := e.runModelErasure(ctx, session, erasure, hashes); err != nil {
			return fmt.Errorf("the people may be left in %s and the tables that are made with it: %w. "+
				"Fix that, and run this again", erasure.Table, snowflake.RedactDataError(err))
		}
	}
	return e.refreshDynamicTables(ctx, session, events)
}

// refreshDynamicTables does not leave them to their schedule, which may be suspended.
func (e *eraser) refreshDynamicTables(ctx context.Context, session *snowflake.Session, events bool) error {
	for _, table := range e.project(e.opts.Pack).DynamicTablesToRefresh(e.cfg.Source.Contract.Name, events) {
		exists, err := e.hasTable(ctx, session, modelTable{kind: "DYNAMIC TABLE", name: table})
		if exists {
			_, err = session.Query(ctx, "ALTER DYNAMIC TABLE "+table.String()+" REFRESH")
		}
		if err != nil {
			return fmt.Errorf("the people may be left in %s until it is refreshed: %w. "+
				"Fix that, and run this again", table, snowflake.RedactDataError(err))
		}
	}
	return nil
}

// runModelErasure erases this run's people, and those whose ids have one of the hashes.
func (e *eraser) runModelErasure(
	ctx context.Context, session *snowflake.Session, erasure models.Erasure, hashes map[string]bool,
) error {
	exists, err := e.hasTable(ctx, session, tableOf(erasure))
	if err != nil || !exists {
		return err
	}
	ids, err := e.idsWithHashes(ctx, session, erasure, hashes)
	if err != nil {
		return err
	}
	if e.opts.Events || !erasure.OnlyWithEvents {
		ids = append(e.search.known.owners().IDs, ids...)
	}

	statements, err := erasure.Statements(ids)
	if err != nil {
		return err
	}
	return session.Transact(ctx, statements...)
}

// hashesOf returns the hashes of some suppressions, or only of those among them that remove events too.
func (e *eraser) hashesOf(ctx context.Context, numbers []int64, onlyWithEvents bool) (map[string]bool, error) {
	hashes := map[string]bool{}
	for _, number := range numbers {
		entry, err := e.cfg.Source.Ledger.Entry(ctx, number)
		if err != nil {
			return nil, err
		}
		if onlyWithEvents && !entry.Suppression.Events {
			continue
		}
		for _, hash := range entry.Suppression.Hashes {
			hashes[hash] = true
		}
	}
	return hashes, nil
}

// idsWithHashes returns the ids in an erasure's table that have one of the hashes.
func (e *eraser) idsWithHashes(
	ctx context.Context, session *snowflake.Session, erasure models.Erasure, hashes map[string]bool,
) (ids []string, err error) {
	if len(hashes) == 0 || erasure.IDColumn == "" {
		return nil, nil
	}
	hashID := e.idHasher()
	err = session.Each(ctx, erasure.SelectIDs(), func(row snowflake.Row) error {
		id := row[erasure.IDColumn]
		if hashes[hashID(id)] {
			ids = append(ids, id)
		}
		return nil
	})
	return ids, err
}
