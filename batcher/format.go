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
	// groupOverhead bounds what a row group adds besides its values: the stamp,
	// page headers, and its metadata, which also stands in the footer.
	groupOverhead int64
	groupMetadata int64
}

// Every column of every lane holds a few buffers of a page's size. Larger pages
// save a few percent of the bytes, and cost far more than that in memory.
const (
	pageBytes = 160 << 10
	// The writer looks at a page's size after this many values.
	valuesAtOnce = 64
)

func newFormat(lane schemas.Lane) (*format, error) {
	converted, err := pqarrow.ToParquet(lane.Schema, parquet.NewWriterProperties(), pqarrow.DefaultWriterProps())
	if err != nil {
		return nil, err
	}
	f := &format{Lane: lane, parquet: converted}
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
		}
		const chunkMetadata, pageHeaders = 100, 100
		f.groupMetadata += chunkMetadata + int64(len(name))
		f.groupOverhead += pageHeaders
	}
	const stampBytes = 1000
	f.groupOverhead += f.groupMetadata + stampBytes
	f.properties = parquet.NewWriterProperties(options...)
	return f, nil
}
