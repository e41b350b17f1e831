package batcher

import (
	"slices"

	"github.com/apache/arrow/go/v17/parquet"
	"github.com/apache/arrow/go/v17/parquet/compress"
	"github.com/apache/arrow/go/v17/parquet/pqarrow"
	"github.com/apache/arrow/go/v17/parquet/schema"

	"bronzed/schemas"
)

// format is how a lane's files are encoded: version 1 pages, plain or with a
// dictionary, which is what Snowflake is surest to read.
type format struct {
	schemas.Lane
	parquet    *schema.Schema
	properties *parquet.WriterProperties
	// What a row group takes besides its values: in the footer, which the writer
	// does not tell until it is too late; and for page headers and the stamp.
	leastFooter, mostFooter, groupOverhead int64
}

// Every column of every lane holds a few buffers of a page's size. Larger pages
// save a few percent of the bytes, and cost far more than that in memory.
const (
	pageBytes = 160 << 10
	// The writer looks at a page's size after this many values.
	valuesAtOnce = 64
)

// Sizes in bytes, from the fields that Parquet's Thrift structures have.
const (
	leastChunkMetadata, mostChunkMetadata = 33, 78
	statistics                            = 60
	pageHeaders                           = 100
	stampBytes                            = 1000
)

func newFormat(lane schemas.Lane) (*format, error) {
	converted, err := pqarrow.ToParquet(lane.Schema, parquet.NewWriterProperties(), pqarrow.DefaultWriterProps())
	if err != nil {
		return nil, err
	}
	f := &format{Lane: lane, parquet: converted, groupOverhead: stampBytes}
	options := []parquet.WriterProperty{
		parquet.WithRootRepetition(parquet.Repetitions.Required),
		parquet.WithCompression(compress.Codecs.Zstd),
		parquet.WithAllocator(recycler{}),
		parquet.WithDataPageSize(pageBytes),
		parquet.WithBatchSize(valuesAtOnce),
		parquet.WithDictionaryPageSizeLimit(pageBytes),
		parquet.WithDictionaryDefault(false),
		// Statistics copy values into the footer. Only positions and times
		// get them: those are what readers skip by, and are never personal.
		parquet.WithStats(false),
	}
	for i := range converted.NumColumns() {
		column := converted.Column(i)
		name := column.Path()
		if slices.Contains(lane.Repetitive, name) || i >= lane.BlockColumns {
			options = append(options, parquet.WithDictionaryFor(name, true))
		}
		if name == schemas.Partition || name == schemas.Offset || name == schemas.KafkaTimestamp {
			options = append(options, parquet.WithStatsFor(name, true))
			f.mostFooter += statistics
		}
		f.leastFooter += leastChunkMetadata + int64(len(name))
		f.mostFooter += mostChunkMetadata + int64(len(name))
		f.groupOverhead += pageHeaders
	}
	f.properties = parquet.NewWriterProperties(options...)
	return f, nil
}
