package restore

import (
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"os"

	"bronzed/internal/lake/files/readback"
	"bronzed/internal/lake/ledger"
	"bronzed/internal/sys/recent"
	"bronzed/internal/sys/scratch"
	"bronzed/schemas"
)

// Cache spares decoding a merged file again for each of its parts. What it keeps is on disk,
// in files without a name, which the garbage collector closes. It is safe for concurrent use.
type Cache struct {
	verified readback.Cache
	layouts  recent.Cache[*readback.Layout]
	groups   recent.Cache[*unpackedGroup]
}

// part is the rows of a merged file that a File stands for.
type part struct {
	layout     *readback.Layout
	start, end int64
	cache      *Cache
	scratchDir string
}

// findPart narrows a merged file to one of its parts.
func (r Reader) findPart(ctx context.Context, f *File, held ledger.CommittedFile) error {
	if !held.SharesStoredFile() {
		return nil
	}
	cache := r.Cache
	if cache == nil {
		cache = new(Cache)
	}

	layout, err := cache.layouts.Get(f.Lane.Name, f.cacheKey(), func() (*readback.Layout, error) {
		layout := readback.NewLayout(f.key)
		column := f.indices([]string{schemas.SourceFileColumn})
		return layout, f.eachRow(ctx, column, nil, func(cells []cell) error { return layout.Add(cells[0].text()) })
	})
	if err != nil {
		return err
	}
	start, err := layout.Find(held.File)
	f.part = &part{layout: layout, start: start, end: start + held.File.Rows, cache: cache, scratchDir: r.ScratchDir}
	return err
}

// cacheKey keeps what was read unverified from those who must have it verified.
func (f *File) cacheKey() string { return fmt.Sprint(f.key, f.verified != nil) }

// eachRowOfPart visits the part's rows in a row group that has other parts' too. The group starts at a given row.
func (f *File) eachRowOfPart(g int, groupStart int64, columns []int, stored []column, visit func([]cell) error) error {
	p := f.part
	unpack := func() (*unpackedGroup, error) { return f.unpack(g, groupStart, columns, stored) }
	group, err := p.cache.groups.Get(fmt.Sprint(f.Lane.Name, columns), fmt.Sprint(f.cacheKey(), g), unpack)
	if err != nil {
		return err
	}

	place := group.segments[max(p.start, groupStart)]
	encoded := make([]byte, place.bytes)
	if _, err := group.file.ReadAt(encoded, place.offset); err != nil {
		return fmt.Errorf("read back a row group of %s from spool.dir: %w", f.key, err)
	}

	cells := make([]cell, len(columns))
	for i, index := range columns {
		cells[i] = cell{column: new(column), kind: f.Lane.Schema.Field(index).Type.ID()}
		encoded = cells[i].column.decode(encoded)
	}
	return visitRows(cells, place.rows, visit)
}

// unpackedGroup is some columns of a row group, decoded and cut into a segment for each part.
type unpackedGroup struct {
	file     *os.File
	segments map[int64]segment // by their first rows
}

type segment struct {
	offset, bytes, rows int64
}

func (f *File) unpack(g int, groupStart int64, columns []int, stored []column) (*unpackedGroup, error) {
	cells, rows, err := f.readGroup(g, columns, stored)
	if err != nil {
		return nil, err
	}
	file, err := scratch.Create(f.part.scratchDir)
	if err != nil {
		return nil, err
	}
	group := &unpackedGroup{file: file, segments: map[int64]segment{}}

	var encoded []byte
	var offset int64
	for start, end := groupStart, groupStart+rows; start < end; {
		count := min(end, f.part.layout.NextStart(start)) - start
		place := segment{offset: offset, rows: count}
		for i := range cells {
			encoded = cells[i].appendNextRows(encoded, count)
		}
		if _, err := file.Write(encoded); err != nil {
			return nil, errors.Join(fmt.Errorf("write a row group of %s to spool.dir: %w", f.key, err), file.Close())
		}

		place.bytes = int64(len(encoded))
		group.segments[start] = place
		offset += place.bytes
		start += count
		encoded = encoded[:0]
	}
	return group, nil
}

// appendNextRows moves the cell on by so many rows, and appends those as a column of their own.
func (c *cell) appendNextRows(dst []byte, rows int64) []byte {
	levels := span{start: c.levels.end}
	values := span{start: c.values.end}
	for range rows {
		c.advance()
	}
	levels.end = c.levels.end
	values.end = c.values.end

	var repeated []int16
	if len(c.column.repeated) > 0 {
		repeated = c.column.repeated[levels.start:levels.end]
	}
	dst = appendCounted(dst, c.column.defined[levels.start:levels.end])
	dst = appendCounted(dst, repeated)
	if !c.hasBytes() {
		dst = appendCounted(dst, c.column.numbers[values.start:values.end])
		return binary.AppendUvarint(dst, 0)
	}

	dst = appendCounted(dst, []int64{})
	dst = binary.AppendUvarint(dst, uint64(values.end-values.start))
	for value := values.start; value < values.end; value++ {
		dst = appendCounted(dst, c.bytesAt(value))
	}
	return dst
}

// decode fills an empty column with what appendNextRows wrote, and returns what follows that.
func (c *column) decode(encoded []byte) []byte {
	c.defined, encoded = cutCounted(c.defined, encoded)
	c.repeated, encoded = cutCounted(c.repeated, encoded)
	c.numbers, encoded = cutCounted(c.numbers, encoded)

	count, n := binary.Uvarint(encoded)
	encoded = encoded[n:]
	c.bytes = []byte{} // so that an empty string is not nil
	for range count {
		c.bytes, encoded = cutCounted(c.bytes, encoded)
		c.ends = append(c.ends, len(c.bytes))
	}
	return encoded
}

func appendCounted[T byte | int16 | int64](dst []byte, values []T) []byte {
	dst = binary.AppendUvarint(dst, uint64(len(values)))
	dst, _ = binary.Append(dst, binary.NativeEndian, values) // it fails only for other types
	return dst
}

// cutCounted appends to dst the values that appendCounted wrote, and also returns what follows them.
func cutCounted[T byte | int16 | int64](dst []T, encoded []byte) ([]T, []byte) {
	count, header := binary.Uvarint(encoded)
	start := len(dst)
	dst = append(dst, make([]T, count)...)
	size, _ := binary.Decode(encoded[header:], binary.NativeEndian, dst[start:])
	return dst, encoded[header+size:]
}
