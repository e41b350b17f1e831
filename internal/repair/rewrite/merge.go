package rewrite

import (
	"context"
	"errors"
	"sync"

	"bronzed/batcher"
	"bronzed/internal/lake/files/readback"
	"bronzed/internal/lake/files/restore"
	"bronzed/internal/lake/ledger"
	"bronzed/schemas"
)

// A store answers slowly and in parallel, so several small files are fetched at once.
const (
	filesAtOnce        = 16
	bytesFetchedAtOnce = 32_000_000
)

// merge is the making of one merged file.
type merge struct {
	move  *move
	sizes sizes
	// rowsLeft counts those of all the lane's small files that have yet to be taken, by this merge or another.
	rowsLeft int64

	file  *batcher.MergedFile // nil before the first row
	taken []*smallFile
}

// inputError says that a merge has failed because of one input.
type inputError struct {
	input *smallFile
	err   error
}

func (e inputError) Error() string { return e.err.Error() }
func (e inputError) Unwrap() error { return e.err }

var errNoRoom = errors.New("the first file leaves no room for the second")

// merge copies the first of some inputs to one file, until that is full, and commits it.
// It returns that file, and the inputs that it has.
func (j *Job) merge(
	ctx context.Context, snapshot *ledger.Entry, inputs []*smallFile, rowsInAll int64,
) (merged ledger.File, taken []*smallFile, err error) {
	if inputs[0].file().Bytes+inputs[1].file().Bytes > j.sizes().most {
		return merged, nil, errNoRoom
	}
	move, err := j.startMove(ctx, snapshot, inputs[0].file().Opened())
	if err != nil {
		return merged, nil, err
	}
	defer move.batch.Close()

	m := &merge{move: move, sizes: j.sizes(), rowsLeft: rowsInAll}
	for len(m.taken) < len(inputs) && m.takesMore(inputs[len(m.taken)]) {
		left := inputs[len(m.taken):]
		if err := m.copy(ctx, left[:countToFetch(left)]); err != nil {
			return merged, nil, err
		}
	}
	if len(m.taken) < 2 {
		return merged, nil, errNoRoom
	}

	var spans []ledger.Span
	for _, input := range m.taken {
		spans = append(spans, input.spans...)
	}
	if err := move.finish(m.file, spans); err != nil {
		return merged, nil, err
	}
	if err := move.commit(ctx); err != nil {
		return merged, nil, err
	}
	return move.change.Added[0].File, m.taken, nil
}

func countToFetch(inputs []*smallFile) (count int) {
	var bytes int64
	for count < min(len(inputs), filesAtOnce) && bytes < bytesFetchedAtOnce {
		bytes += inputs[count].file().Bytes
		count++
	}
	return count
}

// copy takes inputs in order, for as long as the file takes more.
func (m *merge) copy(ctx context.Context, inputs []*smallFile) error {
	opened := make([]*restore.File, len(inputs))
	errs := make([]error, len(inputs))
	var opening sync.WaitGroup
	for i, input := range inputs {
		opening.Go(func() { opened[i], errs[i] = m.move.job.Reader.Files.Open(ctx, input.whole) })
	}
	opening.Wait()
	defer func() {
		for _, file := range opened {
			if file != nil {
				_ = file.Close() // it was only read
			}
		}
	}()

	for i, input := range inputs {
		if !m.takesMore(input) {
			return nil
		}
		err := errs[i]
		if err == nil {
			err = m.copyFile(ctx, opened[i], input)
		}
		if isFaultOfFile(err) {
			return inputError{input: input, err: err}
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (m *merge) copyFile(ctx context.Context, from *restore.File, input *smallFile) (err error) {
	if m.file == nil {
		m.file, err = m.move.batch.StartMerged(from.Lane, m.move.aside)
		if err != nil {
			return err
		}
	}
	put := func(_ string, block *schemas.Block) error { return m.file.Add(block) }
	if err := m.move.copyRows(ctx, from, input.file(), put); err != nil {
		return err
	}
	m.taken = append(m.taken, input)
	m.rowsLeft -= input.file().Rows
	return nil
}

// takesMore reports whether the file goes on with another input. Once it has
// its least size, it still takes those that could not fill a file of their own.
func (m *merge) takesMore(next *smallFile) bool {
	if m.file == nil {
		return true
	}
	fill := m.file.Fill()
	if fill.MostBytes+next.file().Bytes > m.sizes.most {
		return false
	}
	if fill.LeastBytes < m.sizes.least {
		return true
	}
	bytesPerRow := float64(fill.LeastBytes) / float64(fill.RowsWritten)
	return float64(m.rowsLeft)*bytesPerRow < float64(m.sizes.surelyFull())
}

func isFaultOfFile(err error) bool {
	return errors.Is(err, readback.ErrDamaged) || ledger.IsMissing(err)
}
