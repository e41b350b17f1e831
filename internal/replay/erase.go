package replay

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	"bronzed/internal/ledger"
	"bronzed/internal/ship"
	"bronzed/router"
	"bronzed/schemas"
)

// Erasure is what an erasure removed, or would.
type Erasure struct {
	// IDs and Contacts count what the people are known by.
	IDs      int `json:"ids"`
	Contacts int `json:"contacts"`
	// The rows, in the files.
	Vault       int64 `json:"vault_rows"`
	Bronze      int64 `json:"bronze_rows"`
	Quarantined int64 `json:"quarantined_rows"`
	Batches     int   `json:"batches"`

	// InWarehouse counts their rows in the bronze table. It is 0 unless batches have expired, whose rows only that has.
	InWarehouse int64 `json:"warehouse_rows"`

	Unreached
	// NothingLanded is true if the store had no batch, which may mean that it is the wrong one.
	NothingLanded bool `json:"nothing_landed"`
	// Entry is the suppression's, or 0 if there is none.
	Entry int64 `json:"entry"`
}

// eraser is one erasure at work.
type eraser struct {
	*search
	events bool
	// inherited is the suppressions that this run finishes besides its last.
	inherited []int64
	Erasure
}

// Erase removes people's vault rows and quarantined bytes, and with events their
// bronze rows. It asks confirm first. Then it suppresses them, so that what has
// yet to arrive is covered, and only then rewrites.
func (c Config) Erase(ctx context.Context, people People, events bool, confirm func(Erasure) bool) (Erasure, error) {
	j, err := c.newJob(ctx)
	if err != nil {
		return Erasure{}, err
	}
	e := &eraser{events: events}
	err = j.change(ctx, func() (err error) {
		salt := router.NewKey()
		if err = j.recordKey(ctx); err == nil && !j.DryRun {
			salt, err = j.salt(ctx)
		}
		if err == nil {
			e.search, err = j.newSearch(people, salt)
		}
		if err == nil {
			err = e.run(ctx, confirm)
		}
		return err
	})
	if err != nil || j.DryRun {
		return e.Erasure, err
	}
	if err := e.eraseInWarehouse(ctx); err != nil {
		return e.Erasure, err
	}
	return e.Erasure, e.writeReceipts(ctx)
}

// writeReceipts leaves open another erasure that may have rows in the warehouse alone.
func (e *eraser) writeReceipts(ctx context.Context) error {
	marks := e.marks()
	for _, number := range append(e.inherited, e.Entry) {
		entry, err := e.Ledger.Entry(ctx, number)
		if err != nil {
			return err
		}
		isSame := slices.ContainsFunc(entry.Suppression.Marks, func(mark string) bool { return slices.Contains(marks, mark) })
		if isSame || number == e.Entry || !e.sawExpired || e.Warehouse == nil {
			if err := e.Ledger.WriteReceipt(ctx, number, string(ledger.CauseErase)); err != nil {
				return err
			}
		}
	}
	return nil
}

// salt makes none where one was lost: the earlier marks would then match nobody.
func (j *job) salt(ctx context.Context) ([]byte, error) {
	if _, err := j.erasedAsOf(ctx, j.view.Last(), false); err != nil {
		return nil, err
	}
	return j.Shipper.Salt(ctx)
}

func (e *eraser) run(ctx context.Context, confirm func(Erasure) bool) (err error) {
	judgeFor := func(h ledger.Holding) (judge, error) { return e.judgeOf(ctx, h) }
	for isFirst := true; isFirst || e.learnt; isFirst = false {
		searched := e.view.Last()
		if e.inherited, err = e.Ledger.UnfinishedErasures(ctx, searched); err != nil {
			return err
		}
		if err := e.search.run(ctx, searched.Number, judgeFor); err != nil {
			return err
		}
		if isFirst {
			if err := e.forecast(ctx); err != nil || e.DryRun {
				return err
			}
			if !confirm(e.Erasure) {
				return ErrDeclined
			}
		}
		if err := e.suppress(ctx); err != nil {
			return err
		}
		// What landed in between may show another address, and a redrive lands rows in old batches.
		first := searched.Number + 1
		if e.view.Last().Revision > searched.Revision {
			first, e.left = 1, Mentions{Subjects: []string{}}
		}
		if err := e.pass(ctx, first, e.Entry, judgeFor); err != nil {
			return err
		}
	}
	e.describe()
	var blocked error // a batch that waits for a reload must not keep the others waiting
	err = e.eachMatch(ctx, "erasing", func(origin *ledger.Entry) error {
		err := e.rewrite(ctx, origin, func(a *attempt) error { return e.eraseBatch(ctx, a) })
		if errors.Is(err, ship.ErrLoadsFailed) {
			blocked, err = err, nil
		}
		return err
	})
	return errors.Join(blocked, err)
}

// judgeOf also goes by the earlier suppressions, and so finishes an erasure that was killed.
func (e *eraser) judgeOf(ctx context.Context, h ledger.Holding) (judge, error) {
	all := e.judge(e.events)
	earlier, err := e.erasedAsOf(ctx, e.view.Last(), h.Origin.Rewrite != nil)
	if earlier != nil {
		all = append(all, router.NewErasureMatcher(e.Contract, earlier))
	}
	return all, err
}

func (s *search) eachMatch(ctx context.Context, stage string, visit func(origin *ledger.Entry) error) error {
	for i, number := range slices.Sorted(maps.Keys(s.matches)) {
		s.Progress(stage, int64(i), int64(len(s.matches)))
		origin, err := s.Ledger.Entry(ctx, number)
		if err == nil {
			err = visit(origin)
		}
		if err != nil {
			return fmt.Errorf("entry %d: %w", number, err)
		}
	}
	return nil
}

// describe starts the counts afresh.
func (e *eraser) describe() {
	e.Erasure = Erasure{Entry: e.Entry, IDs: len(e.inBronze(false).IDs), InWarehouse: e.InWarehouse, Unreached: e.unreached(), NothingLanded: !e.sawBatch}
	e.Contacts = len(e.contacts()) - len(e.Skipped)
}

func (e *eraser) forecast(ctx context.Context) error {
	if err := e.countInWarehouse(ctx); err != nil {
		return err
	}
	e.describe()
	return e.eachMatch(ctx, "counting", func(origin *ledger.Entry) error {
		return e.read(ctx, origin, func(h ledger.Holding) error {
			drop, err := e.findRows(ctx, h)
			if err == nil {
				e.count(h, drop)
			}
			return err
		})
	})
}

func (e *eraser) findRows(ctx context.Context, h ledger.Holding) (dropped, error) {
	judge, err := e.judgeOf(ctx, h)
	if err != nil {
		return nil, err
	}
	drop := dropped{}
	for row, err := range e.reader.Rows(ctx, h.Files, e.columns) {
		if err != nil {
			return nil, err
		}
		verdict := judge.of(row, e.sight(row.Get, row.Vault.Get))
		if verdict.Personal && row.Vault.Exists() {
			drop.add(row.Vault.File(), row.Identity)
		}
		if verdict.Events || verdict.Personal && row.File().IsQuarantine() {
			drop.add(row.File(), row.Identity)
		}
	}
	return drop, nil
}

func (e *eraser) count(h ledger.Holding, drop dropped) {
	if len(drop) > 0 {
		e.Batches++
	}
	for _, f := range h.Files {
		switch rows := int64(len(drop[f.Key])); f.Lane {
		case schemas.VaultLane:
			e.Vault += rows
		case schemas.QuarantineLane:
			e.Quarantined += rows
		default:
			e.Bronze += rows
		}
	}
}

func (e *eraser) suppress(ctx context.Context) error {
	for won := false; !won; {
		last, err := e.view.Update(ctx)
		if err != nil {
			return err
		}
		entry := last.Successor(ledger.KindSuppress)
		entry.Suppression, entry.Note = &ledger.Suppression{Marks: e.marks(), Events: e.events}, "people were erased"
		if won, err = e.Ledger.Append(ctx, e.Log, entry); err != nil {
			return err
		}
		e.Entry = entry.Number
	}
	_, err := e.view.Update(ctx)
	return err
}

func (e *eraser) eraseBatch(ctx context.Context, a *attempt) error {
	drop, err := e.findRows(ctx, a.Holding)
	if err != nil {
		return err
	}
	if len(drop) == 0 {
		return errUnchanged
	}
	// Quarantine goes as a whole, so that the ledger's counts by reason stay exact.
	inQuarantine := len(a.Select(func(f ledger.File) bool { return f.IsQuarantine() && drop[f.Key] != nil })) > 0
	files := a.Select(func(f ledger.File) bool { return drop[f.Key] != nil || inQuarantine && f.IsQuarantine() })
	if err := a.copyFiles(ctx, ledger.CauseErase, files, drop); err != nil {
		return err
	}
	e.count(a.Holding, drop)
	return nil
}
