package batcher

import (
	"slices"

	"github.com/apache/arrow/go/v17/parquet"
	"github.com/apache/arrow/go/v17/parquet/metadata"

	"bronzed/schemas"
)

// hasBounds names the columns with statistics, which copy values into the
// footer. These are what readers skip by, and are never personal.
func hasBounds(name string) bool {
	return name == schemas.Partition || name == schemas.Offset || name == schemas.KafkaTimestamp
}

// bounds are the statistics of a chunk of integers.
type bounds struct {
	least, most   int64
	values, nulls int
}

func (b *bounds) add(from *schemas.Column) {
	if b.nulls += len(from.Defined) - len(from.Ints); len(from.Ints) == 0 {
		return
	}
	if b.values == 0 {
		b.least, b.most = from.Ints[0], from.Ints[0]
	}
	b.least, b.most = min(b.least, slices.Min(from.Ints)), max(b.most, slices.Max(from.Ints))
	b.values += len(from.Ints)
}

// take returns the statistics, and starts afresh.
func (b *bounds) take(t parquet.Type) metadata.EncodedStatistics {
	stats := metadata.EncodedStatistics{Signed: true}
	stats.SetNullCount(int64(b.nulls))
	if b.values > 0 {
		stats.SetMin(appendPlain(nil, t, &schemas.Column{Ints: []int64{b.least}}))
		stats.SetMax(appendPlain(nil, t, &schemas.Column{Ints: []int64{b.most}}))
	}
	*b = bounds{}
	return stats
}
