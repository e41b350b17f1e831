package audit

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"bronzed/internal/lake/ledger"
	"bronzed/internal/lake/store"
	"bronzed/internal/sys/words"
)

// Warehouse is a source's tables.
type Warehouse struct {
	// RowsByFile counts rows by their file's key: for the given keys, or with none for all.
	RowsByFile func(ctx context.Context, keys ...string) (map[string]int64, error)
	// OverdueAfter is for how long a file may be on its way.
	OverdueAfter time.Duration
}

// loads compares the tables, as they were when the audit began, with the entries.
type loads struct {
	report    *Loaded
	unclaimed map[string]int64 // rows of the files that no entry has named yet
	suspects  []suspectLoad
}

// suspectLoad is a file whose count was off. It may only have been on its way.
type suspectLoad struct {
	file      ledger.File
	entry     int64
	committed time.Time
	retired   bool // by that entry, so the table should have none of its rows
}

const replayRemedy = "`bronzed replay` brings the tables in line with the ledger."

func (a *auditor) countLoads(ctx context.Context) error {
	if a.cfg.Warehouse == nil {
		return nil
	}
	counts, err := a.cfg.Warehouse.RowsByFile(ctx)
	if err != nil {
		return err
	}
	a.report.Warehouse = new(Loaded)
	a.loads = &loads{report: a.report.Warehouse, unclaimed: counts}
	return nil
}

func (l *loads) compare(files ledger.BatchFiles) {
	if l == nil {
		return
	}

	for _, file := range files.Files {
		switch {
		case file.File.IsQuarantine():
			continue
		case l.unclaimed[file.File.Key] == file.File.Rows:
			l.tally(file.File)
		default:
			l.suspects = append(l.suspects, suspectLoad{
				file:      file.File,
				entry:     file.Writer.Number,
				committed: file.Writer.Time,
				retired:   false,
			})
		}
		delete(l.unclaimed, file.File.Key)
	}
}

func (l *loads) tally(file ledger.File) {
	l.report.Files++
	l.report.Rows += file.Rows
}

func (a *auditor) checkLoads(ctx context.Context) error {
	if a.loads == nil {
		return nil
	}
	if err := a.updateView(ctx); err != nil {
		return err
	}

	for _, key := range slices.Sorted(maps.Keys(a.loads.unclaimed)) {
		by := a.view.RetiredBy(key)
		if by == nil {
			continue
		}

		delete(a.loads.unclaimed, key)
		if by.Rewrite.Cause != ledger.CauseExpire {
			a.loads.suspects = append(a.loads.suspects, suspectLoad{
				file:      ledger.File{Key: key},
				entry:     by.Number,
				committed: by.Time,
				retired:   true,
			})
		}
	}

	for suspects := range slices.Chunk(a.loads.suspects, suspectsAtOnce) {
		if err := a.checkSuspectLoads(ctx, suspects); err != nil {
			return err
		}
	}

	if len(a.earlier) > 0 || a.incomplete {
		return nil // the other rows may be of entries that were not read
	}

	for _, key := range slices.Sorted(maps.Keys(a.loads.unclaimed)) {
		a.report.found.add(Finding{
			Code: ForeignLoad,
			Problem: fmt.Sprintf("the warehouse has %s of a file that no entry names%s",
				words.Plural(a.loads.unclaimed[key], "row", "rows"), a.nameIfOurs(key)),
			Remedy: "Another store, or something other than bronzed, has loaded this table. " +
				"Give each store its own snowflake.environment.",
		})
	}
	return nil
}

// nameIfOurs quotes a key only if it is of one of the source's files. The column could hold
// anything else that a person has put there, which must stay out of the report.
func (a *auditor) nameIfOurs(key string) string {
	if a.isMisplaced(ledger.File{Key: key}) {
		return ""
	}
	return fmt.Sprintf(": %q", key)
}

// checkSuspectLoads reads the receipts, and then counts again. A file that had a receipt by then must be loaded.
func (a *auditor) checkSuspectLoads(ctx context.Context, suspects []suspectLoad) error {
	keys := make([]string, len(suspects))
	receipts := map[int64]*ledger.Receipt{}
	for i, s := range suspects {
		keys[i] = s.file.Key
		if _, read := receipts[s.entry]; !read {
			receipt, err := a.cfg.Ledger.Receipt(ctx, s.entry)
			if err != nil && !errors.Is(err, store.ErrNotFound) {
				return err
			}
			receipts[s.entry] = receipt
		}
	}

	counts, err := a.cfg.Warehouse.RowsByFile(ctx, keys...)
	if err != nil {
		return err
	}

	// A file may have been retired just now.
	if err := a.updateView(ctx); err != nil {
		return err
	}

	for _, s := range suspects {
		if s.retired || a.view.RetiredBy(s.file.Key) == nil {
			a.checkLoad(s, counts[s.file.Key], receipts[s.entry])
		}
	}
	return nil
}

func (a *auditor) checkLoad(s suspectLoad, rows int64, receipt *ledger.Receipt) {
	finding := Finding{
		Entry:  s.entry,
		Key:    s.file.Key,
		Remedy: replayRemedy,
		Problem: fmt.Sprintf(
			"the warehouse has %s of %s, and entry %d says %d",
			words.Plural(rows, "row", "rows"),
			s.file.Key,
			s.entry,
			s.file.Rows,
		),
	}

	mayBeUnderway := receipt == nil && time.Since(s.committed) < a.cfg.Warehouse.OverdueAfter

	switch {
	case s.retired && (rows == 0 || mayBeUnderway):
		return
	case s.retired:
		finding.Code = RetiredLoad
		finding.Problem = fmt.Sprintf(
			"the warehouse still has %s of %s, which entry %d replaced or removed",
			words.Plural(rows, "row", "rows"),
			s.file.Key,
			s.entry,
		)
	case rows == s.file.Rows:
		a.loads.tally(s.file)
		return
	case rows > s.file.Rows:
		finding.Code = DoubledLoad
	case mayBeUnderway:
		a.loads.report.Waiting++
		return
	case receipt == nil:
		finding.Code = OverdueLoad
		finding.Remedy = "A running daemon goes on trying, and logs why a load failed. " +
			"`bronzed doctor` checks the pipe."
	case rows > 0:
		finding.Code = PartialLoad
	default:
		finding.Code = MissingLoad
		finding.Problem += "; its receipt is from the loader " + receipt.Loader
	}
	a.report.found.add(finding)
}
