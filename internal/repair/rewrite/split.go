package rewrite

import (
	"context"
	"fmt"
	"math"
	"slices"

	"bronzed/batcher"
	"bronzed/internal/lake/files/readback"
	"bronzed/internal/lake/ledger"
	"bronzed/internal/lake/ship"
	"bronzed/schemas"
)

// A rewrite retires all parts of a merged file or none. This file takes merged files apart, so that it can.

// These bound the files that one split makes, as each holds a file descriptor.
const (
	maxSingles = 400
	maxChunks  = 100
)

// errSplit ends an attempt that has split merged files. It has overtaken itself, and must look at the files again.
var errSplit = fmt.Errorf("a merged file was split: %w", ship.ErrOvertaken)

// storedFiles returns what a rewrite that retires some files must list as removed, which is nil if none is merged.
// It also returns the merged files that have rows which stay. Those must be split first.
func storedFiles(retired []ledger.CommittedFile) (removed []ledger.File, shared []*ledger.Merged) {
	rowsIn := map[string]int64{}
	for _, file := range retired {
		if file.In != nil {
			rowsIn[file.In.File.Key] += file.File.Rows
		}
	}
	if len(rowsIn) == 0 {
		return nil, nil
	}

	isListed := map[string]bool{}
	for _, file := range retired {
		stored, _ := file.Stored()
		if isListed[stored.Key] {
			continue
		}
		isListed[stored.Key] = true
		removed = append(removed, stored)
		if file.In != nil && rowsIn[stored.Key] != stored.Rows {
			shared = append(shared, file.In)
		}
	}
	return removed, shared
}

// splitEach splits merged files, each by the groups of parts that a function gives. Then it returns errSplit.
func (j *Job) splitEach(
	ctx context.Context, shared []*ledger.Merged, groupsOf func(*ledger.Merged) ([][]ledger.CommittedFile, error),
) error {
	for _, merged := range shared {
		snapshot, err := j.Reader.View.Update(ctx)
		if err != nil {
			return err
		}
		if !j.Reader.View.HasMerged(merged.File.Key) {
			break
		}
		groups, err := groupsOf(merged)
		if err != nil {
			return err
		}
		if err := j.split(ctx, snapshot, merged, groups); err != nil {
			return err
		}
	}
	return errSplit
}

// partsIn returns those of some files that are parts of a merged file.
func partsIn(merged *ledger.Merged, files []ledger.CommittedFile) []ledger.CommittedFile {
	isElsewhere := func(file ledger.CommittedFile) bool { return file.In == nil || file.In.File.Key != merged.File.Key }
	return slices.DeleteFunc(slices.Clone(files), isElsewhere)
}

// piecesOf gives each part that an attempt retires a file of its own. So that the merged file is not written anew
// for each batch, it does the same for the later parts that the job expects to retire. Too many go in chunks.
func (a *Attempt) piecesOf(
	ctx context.Context, merged *ledger.Merged, retired []ledger.CommittedFile,
) ([][]ledger.CommittedFile, error) {
	job := a.job
	parts := partsIn(merged, retired)
	if job.Expects != nil {
		expected, err := job.groupParts(ctx, merged, func(part ledger.CommittedFile) (int, bool) {
			return 0, part.Writer.Origin() > a.Batch.Origin.Number && job.Expects(part)
		})
		if err != nil {
			return nil, err
		}
		ahead := expected[0]
		parts = append(parts, ahead[:min(len(ahead), job.mostAhead())]...)
	}
	job.splits++

	singles := parts[:min(len(parts), maxSingles)]
	others := parts[len(singles):]
	pieces := slices.Collect(slices.Chunk(singles, 1))
	return slices.AppendSeq(pieces, slices.Chunk(others, max(maxSingles, len(others)/maxChunks+1))), nil
}

// mostAhead returns for how many of the expected files the next split makes room.
// A job that expects few starts with none, and takes more each time that it has to split again.
func (j *Job) mostAhead() int {
	steps := []int{0, 8, 64}
	if j.expectsFew && j.splits < len(steps) {
		return steps[j.splits]
	}
	return math.MaxInt
}

// groupParts returns the wanted parts of a merged file, by the group that a function gives each.
func (j *Job) groupParts(
	ctx context.Context, merged *ledger.Merged, groupOf func(ledger.CommittedFile) (group int, isWanted bool),
) (map[int][]ledger.CommittedFile, error) {
	groups := map[int][]ledger.CommittedFile{}
	for part, err := range j.Reader.View.Parts(ctx, merged) {
		if err != nil {
			return nil, err
		}
		if group, isWanted := groupOf(part); isWanted {
			part.Writer = &ledger.Entry{Number: part.Writer.Number} // all that a span takes, and there may be many
			groups[group] = append(groups[group], part)
		}
	}
	return groups, nil
}

// piece is one of the files that a split makes.
type piece struct {
	spans    []ledger.Span
	rowsLeft int64
	file     *batcher.MergedFile // nil before its first row
}

// split replaces a merged file by one for each group of parts, and one for the rest.
func (j *Job) split(
	ctx context.Context, snapshot *ledger.Entry, merged *ledger.Merged, groups [][]ledger.CommittedFile,
) error {
	from, err := j.Reader.Files.Open(ctx, merged.Whole())
	if err != nil {
		return err
	}
	defer from.Close()

	m, err := j.startMove(ctx, snapshot, merged.File.Opened())
	if err != nil {
		return err
	}
	defer m.batch.Close()
	m.change.IsSplit = true

	pieceOf, rest := planPieces(merged, groups)
	err = m.copyRows(ctx, from, merged.File, func(firstKey string, block *schemas.Block) error {
		to := pieceOf[firstKey]
		if to == nil {
			to = rest
		}
		to.rowsLeft -= int64(block.Len)
		if to.rowsLeft < 0 {
			return fmt.Errorf("%s is %w: its parts are not those of the ledger", merged.File.Key, readback.ErrDamaged)
		}
		return m.addToPiece(to, from.Lane, block)
	})
	if err != nil {
		return err
	}

	// The file has the ledger's rows and no piece got too many, so each is whole.
	return m.commit(ctx)
}

// planPieces returns the piece of each part of the groups, by its key, and the piece of all other parts.
func planPieces(merged *ledger.Merged, groups [][]ledger.CommittedFile) (pieceOf map[string]*piece, rest *piece) {
	pieceOf = map[string]*piece{}
	rest = &piece{rowsLeft: merged.File.Rows}
	var taken []ledger.Span
	for _, group := range groups {
		p := new(piece)
		for _, part := range group {
			p.spans = append(p.spans, part.Span())
			p.rowsLeft += part.File.Rows
			pieceOf[part.File.Key] = p
		}
		taken = append(taken, p.spans...)
		rest.rowsLeft -= p.rowsLeft
	}
	rest.spans = ledger.WithoutSpans(merged.Spans, taken)
	return pieceOf, rest
}

// addToPiece finishes the piece with its last row, so that few are open at once.
func (m *move) addToPiece(to *piece, lane schemas.Lane, block *schemas.Block) (err error) {
	if to.file == nil {
		to.file, err = m.batch.StartMerged(lane, m.aside)
		if err != nil {
			return err
		}
	}
	if err := to.file.Add(block); err != nil || to.rowsLeft > 0 {
		return err
	}
	return m.finish(to.file, to.spans)
}
