package batcher

import (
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
	parquet *schema.Schema
	// What a row group takes besides its values: in the footer, which the writer
	// does not tell until it is too late; and for page headers and the stamp.
	leastFooter, mostFooter, groupOverhead int64
}

var properties = parquet.NewWriterProperties(parquet.WithRootRepetition(parquet.Repetitions.Required), parquet.WithCompression(compress.Codecs.Zstd))

// Sizes in bytes, from the fields that Parquet's Thrift structures have.
const (
	leastChunkMetadata, mostChunkMetadata = 33, 78
	statistics                            = 60
	pageHeaders                           = 150
	stampBytes                            = 1000
)

func newFormat(lane schemas.Lane) (*format, error) {
	converted, err := pqarrow.ToParquet(lane.Schema, properties, pqarrow.DefaultWriterProps())
	if err != nil {
		return nil, err
	}
	f := &format{Lane: lane, parquet: converted, groupOverhead: stampBytes}
	for i := range converted.NumColumns() {
		name := converted.Column(i).Path()
		if hasBounds(name) {
			f.mostFooter += statistics
		}
		f.leastFooter += leastChunkMetadata + int64(len(name))
		f.mostFooter += mostChunkMetadata + int64(len(name))
		f.groupOverhead += pageHeaders
	}
	return f, nil
}
