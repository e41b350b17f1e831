package batcher

import (
	"encoding/binary"

	"github.com/apache/arrow/go/v17/parquet"
	"github.com/apache/arrow/go/v17/parquet/metadata"

	"bronzed/schemas"
)

// hasBounds names the columns with statistics, which copy values into the
// footer. These are what readers skip by, and are never personal.
func hasBounds(name string) bool {
	return name == schemas.PartitionColumn || name == schemas.OffsetColumn || name == schemas.KafkaTimestampColumn
}

// bounds are the statistics of a chunk of integers.
type bounds struct {
	least, most   int64
	values, nulls int
}

func (b *bounds) add(from *column) {
	b.nulls += len(from.defined) - len(from.values)
	for _, cell := range from.values {
		v := int64(binary.LittleEndian.Uint64(from.bytes[cell.Start:cell.End]))
		if b.values++; b.values == 1 {
			b.least, b.most = v, v
		}
		b.least, b.most = min(b.least, v), max(b.most, v)
	}
}

// take returns the statistics, and starts afresh.
func (b *bounds) take(t parquet.Type) metadata.EncodedStatistics {
	stats := metadata.EncodedStatistics{Signed: true}
	stats.SetNullCount(int64(b.nulls))
	if b.values > 0 {
		stats.SetMin(binary.LittleEndian.AppendUint64(nil, uint64(b.least))[:t.ByteSize()])
		stats.SetMax(binary.LittleEndian.AppendUint64(nil, uint64(b.most))[:t.ByteSize()])
	}
	*b = bounds{}
	return stats
}
