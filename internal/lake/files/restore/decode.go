package restore

import (
	"context"
	"errors"
	"math"
	"slices"

	"github.com/apache/arrow/go/v17/parquet"
	"github.com/apache/arrow/go/v17/parquet/file"

	"bronzed/internal/lake/files/readback"
)

// eachRow visits each row of the given columns. It holds a row group of them in memory.
// If only is set, it passes over the row groups that hold none of those records.
func (f *File) eachRow(ctx context.Context, columns []int, only *Offsets, visit func([]cell) error) error {
	stored := make([]column, len(columns))
	var start, end int64 // the row group's rows
	for g, group := range f.parquet.MetaData().RowGroups {
		start = end
		end += group.NumRows

		err := ctx.Err()
		switch {
		case err != nil:
		case f.part == nil || f.part.start <= start && end <= f.part.end:
			err = f.eachRowIfWanted(g, columns, stored, only, visit)
		case f.part.start < end && start < f.part.end:
			err = f.eachRowOfPart(g, start, columns, stored, visit)
		}
		if err != nil {
			return err
		}
	}
	return ctx.Err()
}

func (f *File) eachRowIfWanted(g int, columns []int, stored []column, only *Offsets, visit func([]cell) error) error {
	isWanted, err := f.groupHolds(g, only)
	if err != nil || !isWanted {
		return err
	}
	return f.eachRowOfGroup(g, columns, stored, visit)
}

func (f *File) eachRowOfGroup(g int, columns []int, stored []column, visit func([]cell) error) error {
	cells, rows, err := f.readGroup(g, columns, stored)
	if err != nil {
		return err
	}
	return visitRows(cells, rows, visit)
}

// readGroup decodes the columns into stored, whose memory serves one row group after another.
// It returns a cell before the first row of each.
func (f *File) readGroup(g int, columns []int, stored []column) (cells []cell, rows int64, err error) {
	cells = make([]cell, len(columns))
	err = f.guard(func() error {
		group := f.parquet.RowGroup(g)
		rows = group.NumRows()
		if err := f.prefetch(group, columns); err != nil {
			return err
		}
		for i, index := range columns {
			if err := readColumn(group, index, &stored[i]); err != nil {
				return err
			}
			field := f.Lane.Schema.Field(index)
			cells[i] = cell{column: &stored[i], kind: field.Type.ID()}
			if !cells[i].fills(rows, slices.Contains(identityColumns, field.Name)) {
				return errors.New("the column does not have a cell for each row")
			}
		}
		return nil
	})
	return cells, rows, err
}

func visitRows(cells []cell, rows int64, visit func([]cell) error) error {
	for range rows {
		for i := range cells {
			cells[i].advance()
		}
		if err := visit(cells); err != nil {
			return err
		}
	}
	return nil
}

// prefetch gets a row group's chunks of the given columns in few requests, where the file is read by ranges.
func (f *File) prefetch(group *file.RowGroupReader, columns []int) error {
	if f.ranged == nil {
		return nil
	}
	ranges := make([]readback.Range, len(columns))
	for i, index := range columns {
		chunk, err := group.MetaData().ColumnChunk(index)
		if err != nil {
			return err
		}
		start := chunk.DataPageOffset()
		if chunk.HasDictionaryPage() && chunk.DictionaryPageOffset() > 0 {
			start = min(start, chunk.DictionaryPageOffset())
		}
		ranges[i] = readback.Range{Start: start, End: start + chunk.TotalCompressedSize()}
	}
	return f.ranged.Prefetch(ranges)
}

func readColumn(group *file.RowGroupReader, index int, c *column) error {
	chunk, err := group.Column(index)
	if err != nil {
		return err
	}

	described, err := group.MetaData().ColumnChunk(index)
	if err != nil {
		return err
	}
	// Growing by steps would leave several times the column as garbage. With room, an empty string is also not nil.
	const mostAtOnce = 64 << 20 // the footer may be damaged
	room := 1
	if described.Type() == parquet.Types.ByteArray {
		room = int(min(max(1, described.TotalUncompressedSize()), mostAtOnce))
	}

	*c = column{
		defined:  c.defined[:0],
		repeated: c.repeated[:0],
		numbers:  c.numbers[:0],
		bytes:    slices.Grow(c.bytes[:0], room),
		ends:     c.ends[:0],
	}
	addBytes := func(v []byte) {
		c.bytes = append(c.bytes, v...)
		c.ends = append(c.ends, len(c.bytes))
	}
	switch r := chunk.(type) {
	case *file.Int64ColumnChunkReader:
		return readValues(r, c, func(v int64) { c.numbers = append(c.numbers, v) })
	case *file.Int32ColumnChunkReader:
		return readValues(r, c, func(v int32) { c.numbers = append(c.numbers, int64(v)) })
	case *file.Float64ColumnChunkReader:
		return readValues(r, c, func(v float64) { c.numbers = append(c.numbers, int64(math.Float64bits(v))) })
	case *file.BooleanColumnChunkReader:
		return readValues(r, c, func(v bool) {
			if v {
				c.numbers = append(c.numbers, 1)
			} else {
				c.numbers = append(c.numbers, 0)
			}
		})
	case *file.ByteArrayColumnChunkReader:
		return readValues(r, c, func(v parquet.ByteArray) { addBytes(v) })
	case *file.FixedLenByteArrayColumnChunkReader:
		return readValues(r, c, func(v parquet.FixedLenByteArray) { addBytes(v) })
	}
	return errors.ErrUnsupported
}

type typedReader[T any] interface {
	file.ColumnChunkReader
	ReadBatch(size int64, values []T, defined, repeated []int16) (levels int64, read int, err error)
}

func readValues[T any](r typedReader[T], c *column, add func(T)) error {
	const atOnce = 1024
	values := make([]T, atOnce)
	// A column that cannot be NULL has no levels, and leaves these as they are.
	defined := slices.Repeat([]int16{1}, atOnce)
	repeated := make([]int16, atOnce)
	for r.HasNext() {
		levels, read, err := r.ReadBatch(atOnce, values, defined, repeated)
		if err != nil {
			return err
		}
		for _, v := range values[:read] {
			add(v)
		}
		c.defined = append(c.defined, defined[:levels]...)
		if r.Descriptor().MaxRepetitionLevel() > 0 {
			c.repeated = append(c.repeated, repeated[:levels]...)
		}
	}
	return r.Err()
}
