package erase

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"sync"

	"bronzed/internal/lake/files/restore"
	"bronzed/internal/lake/ledger"
	"bronzed/internal/lake/ship"
	"bronzed/internal/repair/rewrite"
	"bronzed/internal/sys/words"
	"bronzed/router/erasure"
	"bronzed/router/originals"
	"bronzed/schemas"
)

// batchPlan is what must change in one batch.
type batchPlan struct {
	changes rewrite.RowChanges
	rows    Rows
	// sharedMessages counts the quarantined messages that go, and that hold several rows.
	sharedMessages int
}

// forecast counts what would be removed. It forgets the batches that need nothing.
func (e *eraser) forecast(ctx context.Context) error {
	if err := e.countInWarehouse(ctx); err != nil {
		return err
	}

	var mu sync.Mutex // guards what the batches add up to
	sharedMessages := 0
	plan := e.planner()
	count := func(ctx context.Context, batch ledger.BatchFiles) error {
		planned, err := plan(ctx, batch)
		if err != nil {
			return err
		}

		mu.Lock()
		defer mu.Unlock()
		e.result.add(planned.rows)
		sharedMessages += planned.sharedMessages
		if len(planned.changes) == 0 {
			delete(e.search.matches, batch.Origin.Number)
		}
		return nil
	}
	if err := e.search.eachBatch(ctx, "counting", e.search.matched(), count); err != nil {
		return err
	}
	return e.refuseSharedMessages(sharedMessages)
}

// rewriteMatches changes each batch in which the search has found anything.
func (e *eraser) rewriteMatches(ctx context.Context) error {
	plan := e.planner()
	matched := e.search.matched()
	e.job.Expects = func(file ledger.CommittedFile) bool { return e.search.matches[file.Writer.Origin()] != nil }

	var blocked error
	for i, origin := range matched {
		e.cfg.Source.ShowProgress("erasing", int64(i), int64(len(matched)))
		err := e.job.Rewrite(ctx, origin, func(a *rewrite.Attempt) error {
			planned, err := plan(ctx, a.Batch)
			if err != nil {
				return err
			}
			return e.rewriteBatch(ctx, a, planned)
		})

		// A batch that waits for a reload must not keep the others waiting.
		if errors.Is(err, ship.ErrLoadsFailed) {
			blocked = err
		} else if err != nil {
			return errors.Join(blocked, inEntry(origin, err))
		}
	}
	return blocked
}

func (e *eraser) rewriteBatch(ctx context.Context, a *rewrite.Attempt, planned batchPlan) error {
	if len(planned.changes) == 0 {
		return rewrite.ErrUnchanged
	}
	// Such a message may have landed since the forecast.
	if err := e.refuseSharedMessages(planned.sharedMessages); err != nil {
		return err
	}

	// If one quarantine file is rewritten, all are, so that the ledger's counts by reason stay exact.
	isChanged := func(f ledger.File) bool { return planned.changes[f.Key] != nil }
	touchesQuarantine := slices.ContainsFunc(ledger.Files(a.Batch.Select(isChanged)), ledger.File.IsQuarantine)
	files := a.Batch.Select(func(f ledger.File) bool { return isChanged(f) || (touchesQuarantine && f.IsQuarantine()) })

	if err := a.CopyFiles(ctx, ledger.CauseErase, files, planned.changes); err != nil {
		return err
	}
	e.result.add(planned.rows)
	return nil
}

// planner returns a function that plans a batch by what is known now. It also applies
// the earlier suppressions, and so finishes an erasure that was killed.
func (e *eraser) planner() func(context.Context, ledger.BatchFiles) (batchPlan, error) {
	people := e.search.asList(e.opts.Events)
	terms := e.search.termsToErase()
	source := e.cfg.Source

	return func(ctx context.Context, batch ledger.BatchFiles) (batchPlan, error) {
		matchers := e.matchersFor(batch.Origin, people)
		planned := batchPlan{changes: rewrite.RowChanges{}}
		redactor := erasure.NewRedactor(source.Contract, source.Routing.TokenKey)
		visit := func(row *restore.Row, evidence *erasure.Evidence) error {
			scope := matchers.match(placeOf(row), evidence)
			if scope.Personal {
				planned.drop(source.Contract, row, scope.Events)
			} else if !scope.Redaction.IsEmpty() {
				planned.redact(row, redactor, scope.Redaction)
			}
			return nil
		}
		err := e.search.finder.eachRow(ctx, batch, terms, matchers.has, visit)
		planned.rows.Batches = min(1, len(planned.changes))
		return planned, err
	}
}

// matchers know all who must leave one batch. They are not safe for concurrent use.
type matchers []*erasure.Matcher

// matchersFor returns those of this run's people, and of the earlier suppressions.
func (e *eraser) matchersFor(origin *ledger.Entry, people *erasure.List) matchers {
	all := matchers{erasure.NewMatcher(people)}
	if earlier := e.earlier.ForBatch(origin); earlier != nil {
		all = append(all, erasure.NewMatcher(earlier))
	}
	return all
}

func (all matchers) has(name erasure.Name) bool {
	return slices.ContainsFunc(all, func(m *erasure.Matcher) bool { return m.Has(name) })
}

func (all matchers) match(at erasure.Place, evidence *erasure.Evidence) (scope erasure.Scope) {
	for _, matcher := range all {
		scope = scope.With(matcher.Match(at, evidence))
	}
	return scope
}

func (p *batchPlan) drop(contract *schemas.Contract, row *restore.Row, events bool) {
	dropped := restore.Change{Drop: true}
	if row.Vault.Exists() {
		p.changes.Add(row.Vault.File(), row.Identity, dropped)
		p.rows.Vault++
	}

	switch {
	case row.Own.File().IsQuarantine():
		p.changes.Add(row.Own.File(), row.Identity, dropped)
		p.rows.Quarantined++
		if holdsSeveralRows(contract, row) {
			p.sharedMessages++
		}
	case events:
		p.changes.Add(row.Own.File(), row.Identity, dropped)
		p.rows.Bronze++
	}
}

// redact plans an edit, which reads the row again: only the copy checks the file's checksum.
func (p *batchPlan) redact(row *restore.Row, redactor *erasure.Redactor, what erasure.Redaction) {
	p.rows.Redacted++
	if row.Vault.Exists() {
		edit := func(c restore.Cells) (map[string][]byte, error) {
			vaulted, err := c.Originals()
			redacted := redactor.Redact(vaulted, what)
			return redacted.Cells(), err
		}
		p.changes.Add(row.Vault.File(), row.Identity, restore.Change{Edit: edit})
		return
	}

	p.changes.Add(row.Own.File(), row.Identity, restore.Change{Edit: func(c restore.Cells) (map[string][]byte, error) {
		quarantined, err := c.Quarantined()
		redacted := redactor.RedactQuarantined(quarantined, what)
		return map[string][]byte{
			schemas.PayloadColumn:   redacted.Payload,
			schemas.CSVHeaderColumn: redacted.CSVHeader,
			schemas.KeyColumn:       redacted.Key,
			schemas.HeadersColumn:   originals.AppendHeaders(nil, redacted.Headers),
		}, err
	}})
}

var severalObjects = regexp.MustCompile(`(?s)^\W*\[.*}\s*,\s*{|}\s*{`)

// holdsSeveralRows reports whether a row is a whole quarantined dump, JSON array or run of JSON objects.
// Those bytes could not be read as rows, so there is no safe way to cut one person out of them.
func holdsSeveralRows(contract *schemas.Contract, row *restore.Row) bool {
	if !row.Own.File().IsQuarantine() || row.Own.Get(schemas.CSVDialectColumn) != nil {
		return false
	}
	message := bytes.TrimSpace(bytes.TrimPrefix(row.Own.Get(schemas.PayloadColumn), []byte("\ufeff")))
	if contract.Format == schemas.FormatCSV && !bytes.HasPrefix(message, []byte("{")) {
		return bytes.ContainsAny(message, "\r\n")
	}
	return severalObjects.Match(message)
}

// refuseSharedMessages keeps an erasure from losing other people's rows unasked.
func (e *eraser) refuseSharedMessages(count int) error {
	if count == 0 || e.opts.AllowWholeMessages {
		return nil
	}
	return fmt.Errorf("the people appear in %s with several rows, so erasing would delete other people's rows too. "+
		"Fix the contract or the limit and run `bronzed redrive`, which lands the rows one by one. "+
		"If you do not need the other rows, give --allow-whole-messages",
		words.Plural(count, "quarantined message", "quarantined messages"))
}
