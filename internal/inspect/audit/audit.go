// Package audit checks a source's ledger and files against each other. It only
// reads, and is safe beside running daemons. docs/reference/audit.md says what it proves.
package audit

import (
	"context"
	"errors"
	"fmt"
	"runtime"
	"slices"
	"sync"
	"sync/atomic"

	"golang.org/x/sync/errgroup"

	"bronzed/internal/lake/iceberg"
	"bronzed/internal/lake/ledger"
	"bronzed/internal/lake/store"
	"bronzed/internal/sys/retry"
)

// Config says what to audit. Stores and Ledger are required.
type Config struct {
	Stores store.Pair
	Ledger *ledger.Ledger
	Since  ledger.Since

	// Deep reads every file again. What does not fit in memory, personal data
	// included, goes to unlinked files in ScratchDir.
	Deep       bool
	ScratchDir string

	// Ends asks the broker where the topic ends, to show the lag.
	Ends func(context.Context) (ledger.Stream, map[int32]int64, error)
	// Warehouse, if set, is compared with the ledger too.
	Warehouse *Warehouse
	// Iceberg, if set, is likewise.
	Iceberg *iceberg.Config
	// Progress is told how many entries are done, by one goroutine at a time.
	Progress func(done, total int)
}

const (
	entriesAtOnce     = 64 // held in memory
	requestsAtOnce    = 16
	deepBatchesAtOnce = 4 // each holds a row group in memory
)

// auditor holds the state of one run. Only the goroutine of Run changes it.
type auditor struct {
	cfg    Config
	report *Report
	view   *ledger.View
	// earlier and covered are the entries' numbers before and from Since.
	earlier, covered []int64
	previous         *ledger.Entry // the latest entry that could be read
	incomplete       bool          // an entry is missing or damaged
	known            keySet        // the files that the entries read so far name
	openGaps         findings
	loads            *loads // nil without a Warehouse
	merged           mergedFiles
	// isViewBroken is set, by any goroutine, if an entry that may have moved files cannot be read.
	isViewBroken atomic.Bool
}

// Run audits a source. Faults are the report's Findings; an error means that the
// audit could not be finished.
func Run(ctx context.Context, cfg Config) (*Report, error) {
	a := &auditor{
		cfg:      cfg,
		report:   newReport(cfg),
		previous: new(ledger.Entry),
		known:    newKeySet(),
		merged:   mergedFiles{rowsOfParts: map[string]int64{}},
	}

	// Count before finding the last entry, so that no table has rows of a later one.
	if err := a.countLoads(ctx); err != nil {
		return nil, err
	}
	if err := a.findEntries(ctx); err != nil {
		return nil, err
	}

	// The tables have rows of all entries, so to judge those takes every rewrite.
	a.view = ledger.NewViewSince(cfg.Ledger, a.report.FirstEntry)
	if cfg.Warehouse != nil {
		a.view = ledger.NewView(cfg.Ledger)
	}

	// Ask after finding the last entry, so that the log's ends are no older than it.
	showLag, cancel := a.askBroker(ctx)
	defer cancel()

	steps := []func(context.Context) error{
		a.updateView,
		a.readBeforeSince,
		a.walk,
		a.findStrays,
		a.checkErasures,
		a.checkCheckpoints,
		a.checkLoads,
		a.checkIceberg,
	}

	for _, step := range steps {
		if err := step(ctx); err != nil {
			return nil, err
		}
	}

	showLag()
	a.report.finish(a.openGaps)
	return a.report, nil
}

// inspection is what one entry and its files show by themselves.
type inspection struct {
	found           findings
	entry           *ledger.Entry     // nil if it is missing or damaged
	files           ledger.BatchFiles // the files that are checked with it
	merged          []ledger.Merged   // the files that it has merged, if they are still stored
	kept            int64             // files that it removes, and that stay for the readers of a table
	retiring        int64             // files that it retires, and that are about to be deleted
	pending         []string          // keys of the files that are not published yet
	unvaultedTokens int64
}

// walk inspects the covered entries in parallel, and then checks their chain in order.
func (a *auditor) walk(ctx context.Context) error {
	workers := requestsAtOnce
	if a.cfg.Deep {
		workers = min(deepBatchesAtOnce, runtime.GOMAXPROCS(0))
	}

	var mu sync.Mutex // guards done
	done := 0
	inspect := func(ctx context.Context, number int64) (*inspection, error) {
		seen, err := a.inspect(ctx, number)
		mu.Lock()
		defer mu.Unlock()
		done++
		if a.cfg.Progress != nil {
			a.cfg.Progress(done, len(a.covered))
		}
		return seen, err
	}

	for numbers := range slices.Chunk(a.covered, entriesAtOnce) {
		inspections, err := inParallel(ctx, numbers, workers, inspect)
		if err != nil {
			return err
		}
		for _, seen := range inspections {
			a.follow(seen)
		}
	}
	return nil
}

// inspect checks an entry and its files. It starts again if one of them is retired or moved meanwhile.
func (a *auditor) inspect(ctx context.Context, number int64) (*inspection, error) {
	for {
		seen, err := a.readEntry(ctx, number)
		if err != nil || seen.entry == nil || seen.entry.Batch == nil && seen.entry.Compaction == nil {
			return seen, err
		}
		if err := a.inspectFiles(ctx, seen); err != nil {
			return nil, err
		}
		if len(seen.found.list) == 0 {
			return seen, nil
		}

		rewritten, err := a.wasRewrittenSince(ctx, seen)
		if err != nil {
			return nil, err
		}
		if !rewritten {
			a.dropRepeats(seen)
			return seen, nil
		}
	}
}

func (a *auditor) inspectFiles(ctx context.Context, seen *inspection) error {
	if seen.entry.Compaction != nil {
		return a.inspectCompaction(ctx, seen)
	}
	files, isWhole, err := a.filesOf(ctx, seen.entry)
	if err != nil {
		return err
	}

	seen.files = files

	for _, file := range seen.files.Files {
		if !a.cfg.Ledger.IsDataFile(file.File) {
			return nil // its writer is reported as damaged
		}
		if file.In != nil {
			continue
		}
		if err := a.checkFile(ctx, seen, file); err != nil {
			return fmt.Errorf("look for %s: %w", file.File.Key, err)
		}
	}

	if a.cfg.Deep && seen.files.Origin != nil {
		if err := a.readBatch(ctx, seen, isWhole); err != nil {
			return err
		}
	}
	return a.checkRetired(ctx, seen)
}

// readEntry reports a missing or damaged entry as a finding. Only a failure of the store is an error.
func (a *auditor) readEntry(ctx context.Context, number int64) (*inspection, error) {
	seen := new(inspection)
	entry, err := a.cfg.Ledger.Entry(ctx, number)
	switch {
	case errors.Is(err, store.ErrNotFound):
		seen.found.add(a.missingEntries(number, number))
	case retry.IsFinal(err):
		seen.found.add(a.entryFinding(DamagedEntry, number, "%v", err))
	case err != nil:
		return nil, err
	case slices.ContainsFunc(slices.Concat(entry.Added(), entry.Retired(), entry.Removed()), a.isMisplaced):
		seen.found.add(a.entryFinding(
			DamagedEntry,
			number,
			"%s names a file outside the source's folders",
			a.cfg.Ledger.EntryKey(number),
		))
	default:
		seen.entry = entry
	}
	return seen, ctx.Err()
}

// inParallel calls do for each input, and returns the results in the order of the inputs.
func inParallel[In, Out any](
	ctx context.Context,
	inputs []In,
	workers int,
	do func(context.Context, In) (Out, error),
) ([]Out, error) {
	results := make([]Out, len(inputs))
	running, ctx := errgroup.WithContext(ctx)
	running.SetLimit(workers)
	for i, input := range inputs {
		running.Go(func() error {
			if err := ctx.Err(); err != nil {
				return err
			}
			result, err := do(ctx, input)
			results[i] = result
			return err
		})
	}
	return results, running.Wait()
}
