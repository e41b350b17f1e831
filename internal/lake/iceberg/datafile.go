package iceberg

import (
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"math"

	"github.com/apache/arrow/go/v17/arrow"
	"github.com/apache/arrow/go/v17/parquet"
	parquetmeta "github.com/apache/arrow/go/v17/parquet/metadata"
	spec "github.com/apache/iceberg-go"

	"bronzed/internal/lake/files/footer"
	"bronzed/internal/lake/ledger"
	"bronzed/internal/lake/store"
)

// description is what a table must know of a data file.
type description struct {
	dataFile spec.DataFile
	columns  []spec.NestedField
	hasIDs   bool // files of early releases have none
}

// describe reads a file's footer.
func describe(ctx context.Context, main store.Store, root string, file ledger.File) (description, error) {
	stored, err := footer.Read(file.Bytes, func(length int64) ([]byte, error) {
		return main.ReadRange(ctx, file.Key, file.Bytes-length, length)
	})
	if errors.Is(err, store.ErrNotFound) {
		return description{},
			fmt.Errorf("%s is missing, and no published entry has removed it; see `bronzed audit`", file.Key)
	}
	var schema *arrow.Schema
	if err == nil {
		schema, err = footer.LaneSchema(stored)
	}
	if err != nil {
		return description{}, fmt.Errorf("read the footer of %s: %w", file.Key, err)
	}

	described := description{columns: columnsOf(schema), hasIDs: stored.Schema.Root().Field(0).FieldID() > 0}
	for i, column := range described.columns {
		hasOtherID := described.hasIDs && int(stored.Schema.Root().Field(i).FieldID()) != column.ID
		if column.Type == nil || hasOtherID {
			return description{}, refusal("%s has a column %s whose type or field id this release does not know",
				file.Key, column.Name)
		}
	}

	builder, err := spec.NewDataFileBuilder(*spec.UnpartitionedSpec, spec.EntryContentData, root+file.Key,
		spec.ParquetFile, nil, nil, nil, file.Rows, file.Bytes)
	if err != nil {
		return description{}, err
	}
	addMetrics(builder, stored, described.columns)
	described.dataFile = builder.Build()
	return described, nil
}

// addMetrics passes on the footer's statistics, which no personal column has. Text gets no bounds even so:
// something personal may have gone unnoticed in it, and catalogs and engines keep copies of manifests.
func addMetrics(builder *spec.DataFileBuilder, stored *parquetmeta.FileMetaData, columns []spec.NestedField) {
	sizes := map[int]int64{}
	values := map[int]int64{}
	nulls := map[int]int64{}
	lower := map[int][]byte{}
	upper := map[int][]byte{}
	for i, column := range columns {
		// Each column has one leaf, so its index is that of its chunks.
		summed, ok := sumStatistics(stored, i)
		if _, isList := column.Type.(*spec.ListType); isList || !ok {
			sizes[leafID(column)] = storedBytes(stored, i) // which shows that the file has the column
			continue
		}
		values[column.ID] = stored.NumRows
		nulls[column.ID] = summed.nulls
		if summed.least != nil {
			lower[column.ID] = summed.least
			upper[column.ID] = summed.most
		}
	}
	builder.ColumnSizes(sizes).ValueCounts(values).NullValueCounts(nulls)
	builder.LowerBoundValues(lower).UpperBoundValues(upper)
}

func storedBytes(stored *parquetmeta.FileMetaData, column int) (sum int64) {
	for _, group := range stored.RowGroups {
		if chunk := group.Columns[column].MetaData; chunk != nil {
			sum += chunk.TotalCompressedSize
		}
	}
	return sum
}

// statistics are a column's in a whole file. The bounds are in Iceberg's encoding, and may be nil.
type statistics struct {
	nulls       int64
	least, most []byte
}

// sumStatistics reports false unless each of a column's chunks has statistics.
func sumStatistics(stored *parquetmeta.FileMetaData, column int) (summed statistics, ok bool) {
	leaf := stored.Schema.Column(column)
	order, isBounded := orders[leaf.PhysicalType()]
	for _, group := range stored.RowGroups {
		chunk := group.Columns[column].MetaData
		if chunk == nil || chunk.Statistics == nil || chunk.Statistics.NullCount == nil {
			return statistics{}, false
		}
		summed.nulls += *chunk.Statistics.NullCount
		if *chunk.Statistics.NullCount == chunk.NumValues {
			continue
		}

		least := chunk.Statistics.MinValue
		most := chunk.Statistics.MaxValue
		isBounded = isBounded && len(least) == order.size && len(most) == order.size
		if isBounded && (summed.least == nil || order.isBelow(least, summed.least)) {
			summed.least = least
		}
		if isBounded && (summed.most == nil || order.isBelow(summed.most, most)) {
			summed.most = most
		}
	}

	if !isBounded {
		return statistics{nulls: summed.nulls}, true
	}
	if leaf.PhysicalType() == parquet.Types.FixedLenByteArray {
		summed.least = shortestDecimal(summed.least)
		summed.most = shortestDecimal(summed.most)
	}
	return summed, true
}

// order compares the values of a physical type in Parquet's plain encoding, which is also Iceberg's.
type order struct {
	size    int
	isBelow func(a, b []byte) bool
}

var orders = map[parquet.Type]order{
	parquet.Types.Boolean: {size: 1, isBelow: func(a, b []byte) bool { return a[0] < b[0] }},
	parquet.Types.Int32: {size: 4, isBelow: func(a, b []byte) bool {
		return int32(binary.LittleEndian.Uint32(a)) < int32(binary.LittleEndian.Uint32(b))
	}},
	parquet.Types.Int64: {size: 8, isBelow: func(a, b []byte) bool {
		return int64(binary.LittleEndian.Uint64(a)) < int64(binary.LittleEndian.Uint64(b))
	}},
	parquet.Types.Double: {size: 8, isBelow: func(a, b []byte) bool {
		return math.Float64frombits(binary.LittleEndian.Uint64(a)) < math.Float64frombits(binary.LittleEndian.Uint64(b))
	}},
	// A decimal is big-endian, in two's complement.
	parquet.Types.FixedLenByteArray: {size: 16, isBelow: func(a, b []byte) bool {
		if a[0] != b[0] {
			return int8(a[0]) < int8(b[0])
		}
		return string(a) < string(b)
	}},
}

// shortestDecimal drops the bytes that only repeat the sign, as the spec demands.
func shortestDecimal(value []byte) []byte {
	const signBit = 7
	for len(value) > 1 && int8(value[0]) == int8(value[1])>>signBit {
		value = value[1:]
	}
	return value
}
