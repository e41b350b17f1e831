package status

import (
	"context"
	"errors"
	"slices"
	"time"

	"bronzed/internal/lake/ledger"
	"bronzed/internal/lake/store"
	"bronzed/internal/sys/words"
	"bronzed/schemas"
)

// holdup is why something is still in pending/.
type holdup int

const (
	none        holdup = iota
	abandoned          // never committed, or not tidied up
	unpublished        // committed, and not all of its files have their names
	unloaded
	unloadedWithVault // and it has vault files, whose table may not be made yet
	unfinishedRewrite
)

// maxExamined bounds the drafts that are read.
// The oldest say enough, and a long outage of the warehouse leaves thousands.
const maxExamined = 100

func (e *examiner) examinePending(ctx context.Context) error {
	var stale []store.Object
	for object, err := range e.cfg.Stores.Main.List(ctx, e.cfg.Checker.Ledger.PendingFolder()) {
		if err != nil {
			return err
		}
		_, isDraft := e.cfg.Checker.Ledger.BatchOfDraft(object.Key)
		if !isDraft {
			continue
		}
		e.report.Pending++
		if e.report.Time.Sub(object.Modified) > min(grace, e.cfg.OverdueAfter) {
			stale = append(stale, object)
		}
	}

	slices.SortFunc(stale, func(a, b store.Object) int { return a.Modified.Compare(b.Modified) })
	held := map[holdup][]time.Time{}
	for _, object := range stale[:min(len(stale), maxExamined)] {
		id, _ := e.cfg.Checker.Ledger.BatchOfDraft(object.Key)
		why, err := e.holdupOf(ctx, id)
		if err != nil {
			return err
		}
		held[why] = append(held[why], object.Modified)
	}

	e.reportHoldups(held, len(stale) > maxExamined)
	return nil
}

func (e *examiner) holdupOf(ctx context.Context, id string) (holdup, error) {
	l := e.cfg.Checker.Ledger
	draft, err := l.Draft(ctx, id)
	if errors.Is(err, store.ErrNotFound) {
		return none, nil // it was finished just now
	}
	if err != nil {
		return none, err
	}

	entry, err := l.Search(ctx, draft.Base, e.last, draft.OvertakenBy)
	if err != nil {
		return none, err
	}
	if entry == nil || entry.ID != id {
		return abandoned, nil
	}

	settled, err := l.HasReceipt(ctx, entry.Number)
	if err != nil {
		return none, err
	}
	if settled {
		return abandoned, nil
	}
	if entry.Kind == ledger.KindRewrite {
		return unfinishedRewrite, nil
	}

	for _, file := range entry.Batch.Files {
		if file.InVault {
			continue // whoever asks may have no access to them
		}
		there, err := store.Exists(ctx, e.cfg.Stores.Main, file.Key)
		if err != nil {
			return none, err
		}
		if !there {
			return unpublished, nil
		}
	}

	if e.report.Time.Sub(entry.Time) <= e.cfg.OverdueAfter {
		return none, nil
	}
	isOfVault := func(file ledger.File) bool { return file.Lane == schemas.VaultLane }
	if entry.Batch.OnlyFindings && slices.ContainsFunc(entry.Batch.Files, isOfVault) {
		return unloadedWithVault, nil
	}
	return unloaded, nil
}

func (e *examiner) reportHoldups(held map[holdup][]time.Time, thereAreMore bool) {
	count := func(why holdup) string {
		text := words.Plural(len(held[why]), "batch", "batches")
		if thereAreMore {
			text += " or more"
		}
		return text + ", for up to " + words.Span(e.report.Time.Sub(held[why][0]))
	}
	if len(held[unpublished]) > 0 {
		e.problem(
			"unpublished",
			e.command("run"),
			"Committed, but still in pending/: %s. Nothing is lost, and any running daemon will publish the files. "+
				"With auto_ingest, the pipe must first have the files' columns.",
			count(unpublished),
		)
	}
	if len(held[unloaded]) > 0 {
		e.problem(
			"unloaded",
			e.command("doctor"),
			"Landed, but not loaded into Snowflake: %s. Loading needs a running daemon. "+
				"If its log says that files have failed, `%s` loads them again.",
			count(unloaded),
			e.command("replay", "--failed"),
		)
	}
	if len(held[unloadedWithVault]) > 0 {
		e.problem(
			"unloaded",
			e.command("doctor"),
			"Landed with personal data, but not fully loaded into Snowflake: %s. Loading needs a running daemon. "+
				"If Snowflake has no table for the vault yet, only the vault's files are waiting; "+
				"`bronzed warehouse apply` creates the table.",
			count(unloadedWithVault),
		)
	}
	if len(held[unfinishedRewrite]) > 0 {
		e.problem(
			"rewrite",
			e.command("replay"),
			"A repair has rewritten files, but has not finished: %s. If loader.kind is none, `%s` finishes it.",
			count(unfinishedRewrite),
			e.command("run"),
		)
	}
	if len(held[abandoned]) > 0 {
		e.note(
			"abandoned",
			e.command("run"),
			"Left in pending/ by a process that stopped, or is still uploading: %s. Nothing is lost, "+
				"and any running daemon will clean up.",
			count(abandoned),
		)
	}
}
