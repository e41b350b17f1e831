package readback

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"slices"

	"bronzed/internal/lake/ledger"
	"bronzed/internal/lake/store"
)

// Ranged is a committed file of which only the bytes that are asked for are
// fetched. Its size is checked, but its checksum cannot be. It is for one goroutine.
type Ranged struct {
	ctx    context.Context //nolint:containedctx // io.ReaderAt takes none
	store  store.Store
	ledger *ledger.Ledger
	held   ledger.CommittedFile
	stored ledger.File

	fetched []fetchedRange
	err     error
}

// Range is the bytes of a file from Start up to End.
type Range struct{ Start, End int64 }

type fetchedRange struct {
	Range   Range
	content []byte
}

const (
	// A Parquet file ends with its footer's length and the magic bytes.
	trailerBytes = 8
	// Ranges that are no further apart are fetched as one. The headers of a request take more than this.
	maxGapBytes = 256
)

// OpenRanged checks a file's size. Like OpenCommitted it finds one that is not published
// yet, and it follows one that is published while it is being read.
func OpenRanged(ctx context.Context, stores store.Pair, l *ledger.Ledger, held ledger.CommittedFile) (*Ranged, error) {
	stored, _ := held.Stored()
	f := &Ranged{ctx: ctx, store: stores.For(stored.InVault), ledger: l, held: held, stored: stored}
	trailer := Range{Start: max(0, stored.Bytes-trailerBytes), End: stored.Bytes}
	return f, f.Prefetch([]Range{trailer})
}

// Content returns the whole stored file's bytes. Each read that Prefetch has not provided for is a request.
func (f *Ranged) Content() *io.SectionReader { return io.NewSectionReader(f, 0, f.stored.Bytes) }

// Prefetch holds the given ranges in memory, in place of those that it held. It joins neighbours.
func (f *Ranged) Prefetch(ranges []Range) error {
	f.fetched = nil
	for _, r := range join(ranges) {
		content, err := f.fetch(r)
		if err != nil {
			return err
		}
		f.fetched = append(f.fetched, fetchedRange{Range: r, content: content})
	}
	return nil
}

func join(ranges []Range) []Range {
	byStart := func(a, b Range) int { return cmp.Compare(a.Start, b.Start) }
	var joined []Range
	for _, r := range slices.SortedFunc(slices.Values(ranges), byStart) {
		last := len(joined) - 1
		if last >= 0 && r.Start <= joined[last].End+maxGapBytes {
			joined[last].End = max(joined[last].End, r.End)
		} else {
			joined = append(joined, r)
		}
	}
	return joined
}

// ReadAt implements io.ReaderAt, for a range within the file.
func (f *Ranged) ReadAt(into []byte, offset int64) (int, error) {
	wanted := Range{Start: offset, End: offset + int64(len(into))}
	for _, held := range f.fetched {
		if held.Range.Start <= wanted.Start && wanted.End <= held.Range.End {
			return copy(into, held.content[offset-held.Range.Start:]), nil
		}
	}
	content, err := f.fetch(wanted)
	return copy(into, content), err
}

// Err returns why a fetch has failed, if one has. A Parquet library does not pass that on.
func (f *Ranged) Err() error { return f.err }

func (f *Ranged) fetch(r Range) ([]byte, error) {
	file := f.stored
	if r.Start < 0 || r.End <= r.Start || r.End > file.Bytes {
		return nil, f.fail(fmt.Errorf("%s is %w: its footer points outside it", file.Key, ErrDamaged))
	}
	if err := f.ctx.Err(); err != nil {
		return nil, f.fail(err)
	}

	length := r.End - r.Start
	asked := length
	if r.End == file.Bytes {
		asked++ // a byte that comes back shows that the file is too long
	}
	var content []byte
	err := atEachKey(f.ledger, f.held, func(key string) (err error) {
		content, err = f.store.ReadRange(f.ctx, key, r.Start, asked)
		return err
	})
	if err != nil {
		return nil, f.fail(fmt.Errorf("read %s: %w", file.Key, err))
	}
	if int64(len(content)) != length {
		return nil, f.fail(
			fmt.Errorf("%s is %w: its size is not the ledger's %d bytes", file.Key, ErrDamaged, file.Bytes),
		)
	}
	return content, nil
}

func (f *Ranged) fail(err error) error {
	f.err = err
	return err
}
