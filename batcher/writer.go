package batcher

import (
	"encoding/hex"
	"fmt"
	"io"

	"github.com/apache/arrow/go/v17/parquet/file"

	"bronzed/schemas"
)

// fileWriter writes one Parquet file. Pages are compressed as rows arrive, so
// what it holds in memory is one compressed row group.
type fileWriter struct {
	*format
	key   string
	stamp map[string]any
	sink  *sink

	writer     *file.Writer
	rows       int64
	group      file.BufferedRowGroupWriter // nil between row groups
	groupRows  int
	groupBytes int64 // uncompressed
	values     converter
}

func (w *fileWriter) write(block *schemas.Block, size int64) error {
	if w.writer == nil {
		w.writer = file.NewParquetWriter(w.sink, w.parquet.Root(), file.WithWriterProps(w.properties))
	}
	if w.group == nil {
		w.group = w.writer.AppendBufferedRowGroup()
	}
	for i := range block.Columns {
		column, err := w.group.Column(i)
		if err == nil {
			err = w.values.write(column, &block.Columns[i])
		}
		if err != nil {
			return fmt.Errorf("column %s: %w", w.Schema.Field(i).Name, err)
		}
	}
	w.rows, w.groupRows, w.groupBytes = w.rows+int64(block.Len), w.groupRows+block.Len, w.groupBytes+size
	return nil
}

func (w *fileWriter) closeRowGroup() error {
	for i := w.BlockColumns; i < w.Schema.NumFields(); i++ {
		name := w.Schema.Field(i).Name
		column, err := w.group.Column(i)
		if err == nil {
			err = writeConstant(column, w.stamp[name], w.groupRows)
		}
		if err != nil {
			return fmt.Errorf("column %s: %w", name, err)
		}
	}
	err := w.group.Close()
	w.group, w.groupRows, w.groupBytes = nil, 0, 0
	return err
}

// sizeAtLeast bounds the size of the finished file from below.
func (w *fileWriter) sizeAtLeast() int64 {
	return w.sink.size + int64(w.writer.NumRowGroups())*w.leastFooter
}

// sizeAtMost bounds it from above, were one more row group added.
func (w *fileWriter) sizeAtMost(groupBytes int64) int64 {
	const zstdFraming = 128                                   // it adds less than a byte in this many
	footer := int64(w.writer.NumRowGroups()+2) * w.mostFooter // the schema takes less than a row group
	return w.sink.size + groupBytes + groupBytes/zstdFraming + w.groupOverhead + footer
}

// finish closes the file, and trusts it only once its footer has been read back.
func (w *fileWriter) finish() (*File, error) {
	if w.group != nil {
		if err := w.closeRowGroup(); err != nil {
			return nil, err
		}
	}
	if err := w.writer.Close(); err != nil {
		return nil, err
	}
	if w.sink.err != nil {
		return nil, w.sink.err
	}
	reader, err := file.NewParquetReader(io.NewSectionReader(w.sink.file, 0, w.sink.size))
	if err != nil {
		return nil, fmt.Errorf("read back the footer: %w", err)
	}
	if reader.NumRows() != w.rows {
		return nil, fmt.Errorf("the footer counts %d rows, but %d were written", reader.NumRows(), w.rows)
	}
	return &File{
		Lane: w.Name, Restricted: w.Restricted, Key: w.key, Rows: w.rows,
		Bytes: w.sink.size, SHA256: hex.EncodeToString(w.sink.hash.Sum(nil)), sink: w.sink,
	}, nil
}
