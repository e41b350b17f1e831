package replay

import (
	"context"

	"bronzed/internal/ledger"
	"bronzed/router"
)

// judgeOf also goes by the earlier suppressions, and so finishes an erasure that was killed.
func (e *eraser) judgeOf(ctx context.Context, h ledger.Holding) (judge, error) {
	all := e.judge(e.events)
	earlier, err := e.erasedAsOf(ctx, e.view.Last(), h.Origin.Rewrite != nil)
	if earlier != nil {
		all = append(all, router.NewErasureMatcher(e.Contract, earlier))
	}
	return all, err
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
