package restore

import (
	"context"
	"errors"
	"iter"
	"math"
	"slices"

	"github.com/apache/arrow/go/v17/parquet/metadata"

	"bronzed/internal/lake/ledger"
	"bronzed/schemas"
)

// Search is Rows for a caller that only looks. It fetches each file's footer and
// the chosen columns, and no more. If only is set, it yields just the rows of
// those records, and fetches the columns of just the row groups that hold one.
//
// It checks a file's size, its count of rows and that the columns decode, but not
// its checksum, so what it yields must not be stored again. A file that is retired
// meanwhile is store.ErrNotFound. Any number of searches may run at once; each
// holds one row group's chosen columns in memory.
func (r Reader) Search(
	ctx context.Context, files []ledger.CommittedFile, columns func(schemas.Lane) []string, only *Offsets,
) iter.Seq2[*Row, error] {
	return r.sorted(ctx, files, sorter{open: r.openRanged, columns: columns, only: only})
}

// SearchFile is Search in one file, of any lane. It joins and sorts nothing, and yields rows
// as it reads them, so an error may follow some. The cells are in Row.Own.
func (r Reader) SearchFile(
	ctx context.Context, held ledger.CommittedFile, columns func(schemas.Lane) []string, only *Offsets,
) iter.Seq2[*Row, error] {
	return func(yield func(*Row, error) bool) {
		f, err := r.openRanged(ctx, held)
		if err != nil {
			yield(nil, err)
			return
		}
		defer f.Close()

		var row Row
		from := f.choose(held.File, columns(f.Lane))
		var encoded []byte
		err = f.eachChosenRow(ctx, from, only, func(id Identity, cells []cell) error {
			encoded = appendCells(encoded[:0], cells)
			row.Identity = id
			decodeCells(&row.Own, from, slices.Clone(encoded)) // values outlive their row
			if !yield(&row, nil) {
				return errEnough
			}
			return nil
		})
		if err != nil && !errors.Is(err, errEnough) {
			yield(nil, err)
		}
	}
}

// Offsets is a set of records. It never changes, so searches may share one.
type Offsets struct {
	sorted map[int32][]int64 // by partition
}

// OffsetsOf returns the records that these rows came from. It stands for all rows of each.
func OffsetsOf(rows iter.Seq[Identity]) *Offsets {
	sorted := map[int32][]int64{}
	for id := range rows {
		sorted[id.Partition] = append(sorted[id.Partition], id.Offset)
	}
	for _, offsets := range sorted {
		slices.Sort(offsets)
	}
	return &Offsets{sorted: sorted}
}

func (o *Offsets) has(id Identity) bool {
	_, found := slices.BinarySearch(o.sorted[id.Partition], id.Offset)
	return found
}

// bounds are the least and the greatest value of a column in a row group.
type bounds struct{ least, most int64 }

func (o *Offsets) hasWithin(partitions, offsets bounds) bool {
	for partition, sorted := range o.sorted {
		if int64(partition) < partitions.least || int64(partition) > partitions.most {
			continue
		}
		first, _ := slices.BinarySearch(sorted, offsets.least)
		if first < len(sorted) && sorted[first] <= offsets.most {
			return true
		}
	}
	return false
}

// groupHolds reports whether a row group has a row of one of the records. Nil stands for all records.
func (f *File) groupHolds(g int, only *Offsets) (bool, error) {
	if only == nil {
		return true, nil
	}
	columns := f.indices(identityColumns)
	var mayHold bool
	err := f.guard(func() error {
		group := f.parquet.MetaData().RowGroup(g)
		mayHold = only.hasWithin(boundsOf(group, columns[0]), boundsOf(group, columns[1]))
		return nil
	})
	if err != nil || !mayHold {
		return false, err
	}

	// Where a row group mixes partitions, its bounds take in far more than it has. The identities are small, and exact.
	err = f.eachRowOfGroup(g, columns, make([]column, len(columns)), func(cells []cell) error {
		if only.has(identityIn(cells)) {
			return errEnough
		}
		return nil
	})
	if errors.Is(err, errEnough) {
		return true, nil
	}
	return false, err
}

// boundsOf returns a column's statistics. Without any, it may hold any value.
func boundsOf(group *metadata.RowGroupMetaData, column int) bounds {
	unknown := bounds{least: math.MinInt64, most: math.MaxInt64}
	chunk, err := group.ColumnChunk(column)
	if err != nil {
		return unknown
	}
	statistics, err := chunk.Statistics()
	if err != nil || statistics == nil || !statistics.HasMinMax() {
		return unknown
	}
	switch s := statistics.(type) {
	case *metadata.Int32Statistics:
		return bounds{least: int64(s.Min()), most: int64(s.Max())}
	case *metadata.Int64Statistics:
		return bounds{least: s.Min(), most: s.Max()}
	}
	return unknown
}
