package rewrite

import (
	"context"
	"fmt"
	"slices"

	"bronzed/internal/lake/files/restore"
	"bronzed/internal/lake/ledger"
	"bronzed/internal/lake/store"
	"bronzed/internal/sys/scratch"
	"bronzed/router"
	"bronzed/schemas"
)

// Source is where a source's files are, and how its records are routed. A command that only reads needs no more.
type Source struct {
	Contract *schemas.Contract
	Routing  router.Options
	Stores   store.Pair
	Ledger   *ledger.Ledger
	// ScratchDir takes what does not fit in memory.
	ScratchDir string
	// Progress, if set, is told how far a stage of the work has come.
	Progress func(stage string, done, total int64)
}

// ShowProgress calls Progress, if that is set.
func (s Source) ShowProgress(stage string, done, total int64) {
	if s.Progress != nil {
		s.Progress(stage, done, total)
	}
}

// Reader goes through a source's batches, while other processes may be rewriting them.
type Reader struct {
	View  *ledger.View
	Files restore.Reader

	// SawBatch is true once Each has met a batch, chosen or not.
	SawBatch bool
	// SawExpired is true once it has met one whose rows only the warehouse has.
	SawExpired bool
	// OnExpired, if set, is told of each such batch.
	OnExpired func(ledger.BatchFiles)

	source Source
}

// OpenReader reads the ledger, and fails if there is none.
func OpenReader(ctx context.Context, source Source) (*Reader, error) {
	reader, err := newReader(ctx, source, 1)
	if err != nil {
		return nil, err
	}
	if err := source.Ledger.CheckOpened(); err != nil {
		return nil, err
	}

	// A large batch is sorted on disk, and a command should not find out half way that it cannot be.
	probe, err := scratch.Create(source.ScratchDir)
	if err != nil {
		return nil, fmt.Errorf("spool.dir: %w", err)
	}
	return reader, probe.Close()
}

func newReader(ctx context.Context, source Source, first int64) (*Reader, error) {
	view := ledger.NewViewSince(source.Ledger, first)
	if _, err := view.Update(ctx); err != nil {
		return nil, err
	}
	return &Reader{
		View: view,
		Files: restore.Reader{
			Stores:     source.Stores,
			Ledger:     source.Ledger,
			ScratchDir: source.ScratchDir,
			Cache:      new(restore.Cache),
		},
		source: source,
	}, nil
}

// Each visits the chosen batches among the entries from first to last. It skips those that have no files.
// Stage names the work, for the progress bar.
func (r *Reader) Each(
	ctx context.Context, stage string, first, last int64, choice Choice, visit func(ledger.BatchFiles) error,
) error {
	first, last = choice.within(first, last)
	total := last - first + 1
	for batch, err := range r.View.Batches(ctx, first, last, choice.narrowing()) {
		if err != nil {
			return err
		}
		r.source.ShowProgress(stage, batch.Origin.Number-first, total)
		r.SawBatch = true
		if batch.Expired {
			r.SawExpired = true
			if r.OnExpired != nil {
				r.OnExpired(batch)
			}
		}

		if !choice.Has(batch) {
			continue
		}
		if err := visit(batch); err != nil {
			return fmt.Errorf("entry %d: %w", batch.Origin.Number, err)
		}
	}
	r.source.ShowProgress(stage, total, total)
	return nil
}

// All is CheckChoice and then Each, over the entries that there are now.
func (r *Reader) All(ctx context.Context, stage string, choice Choice, visit func(ledger.BatchFiles) error) error {
	last := r.View.Last().Number
	if err := r.CheckChoice(ctx, choice); err != nil {
		return err
	}
	return r.Each(ctx, stage, 1, last, choice, visit)
}

// CheckChoice refuses a mistyped lane or batch, which would look like one that needed nothing.
// Call it before any work, as whoever is refused will run the command again.
func (r *Reader) CheckChoice(ctx context.Context, choice Choice) error {
	last := r.View.Last().Number
	unseenBatches := slices.DeleteFunc(slices.Clone(choice.Batches), BatchRange.isOpenEnded)
	unseenLanes := slices.DeleteFunc(slices.Clone(choice.Lanes), func(name string) bool {
		return slices.ContainsFunc(r.source.Contract.Lanes(), func(l schemas.Lane) bool { return l.Name == name })
	})

	if len(unseenBatches) == 0 && len(unseenLanes) == 0 {
		return nil
	}
	from, to := int64(1), last
	var only ledger.Narrowing
	if len(unseenLanes) == 0 {
		named := Choice{Batches: unseenBatches}
		from, to = named.within(1, last)
		only = named.narrowing()
	}

	for batch, err := range r.View.Batches(ctx, from, to, only) {
		if err != nil {
			return err
		}
		unseenBatches = slices.DeleteFunc(unseenBatches, func(b BatchRange) bool { return b.has(batch) })
		unseenLanes = slices.DeleteFunc(unseenLanes, func(name string) bool {
			return slices.ContainsFunc(batch.Files, func(c ledger.CommittedFile) bool { return c.File.Lane == name })
		})
		if len(unseenBatches) == 0 && len(unseenLanes) == 0 {
			break
		}
	}

	if len(unseenLanes) > 0 {
		return fmt.Errorf("neither the contract nor any batch has the lane %q", unseenLanes[0])
	}
	if len(unseenBatches) > 0 {
		return fmt.Errorf("--batch %s names no batch; the ledger ends at entry %d", unseenBatches[0], last)
	}
	return nil
}
