package batcher

import (
	"encoding/binary"
	"encoding/hex"
	"fmt"
	"io"
	"math"
	"time"

	"github.com/apache/arrow/go/v17/parquet/file"
	"github.com/apache/arrow/go/v17/parquet/metadata"
)

// fileWriter writes one Parquet file. Pages are compressed as rows arrive, so
// what it holds in memory is one compressed row group.
type fileWriter struct {
	format *format
	key    string
	stamp  map[string]any
	sink   *sink

	chunks      []columnChunk // for each column
	footer      *metadata.FileMetaDataBuilder
	rows        int64
	groups      int   // that are in the sink
	boundBytes  int64 // of those groups' least and greatest values, in the footer
	groupOpened time.Time
	groupRows   int
	groupBytes  int64 // uncompressed
	buffered    int64 // the memory that the chunks hold, in use or kept for the next row group
}

const magic = "PAR1"

func newFileWriter(f *format, key string, to *sink, stamp map[string]any) *fileWriter {
	w := &fileWriter{
		format: f,
		key:    key,
		stamp:  stamp,
		sink:   to,
		footer: metadata.NewFileMetadataBuilder(f.parquet, properties, f.footerNotes()),
	}
	w.makeChunks()
	return w
}

func (w *fileWriter) makeChunks() {
	f := w.format
	w.chunks = make([]columnChunk, f.parquet.NumColumns())
	for i := range w.chunks {
		w.chunks[i] = columnChunk{column: f.parquet.Column(i), stats: f.newStatistics(i), fewRepeats: &f.fewRepeats[i]}
	}
	w.buffered = 0
}

// freeBuffers closes the row group, and keeps no memory for the next.
func (w *fileWriter) freeBuffers() error {
	if err := w.closeRowGroup(); err != nil {
		return err
	}
	w.makeChunks()
	return nil
}

// footerMemory estimates what arrow keeps of the finished row groups until the footer is written.
func (w *fileWriter) footerMemory() int64 {
	const perChunk, perStatistics = 600, 150
	perGroup := int64(len(w.chunks))*perChunk + w.format.columnsWithStatistics*perStatistics
	return int64(w.groups)*perGroup + w.boundBytes
}

func (w *fileWriter) write(s *segment) {
	if w.groupRows == 0 {
		w.groupOpened = time.Now()
	}
	w.buffered = 0
	for i := range s.columns {
		w.chunks[i].add(&s.columns[i])
		w.buffered += w.chunks[i].memory()
	}

	w.rows += int64(s.rows)
	w.groupRows += s.rows
	w.groupBytes += s.size
}

func (w *fileWriter) closeRowGroup() error {
	if w.groupRows == 0 {
		return nil
	}
	if w.groups == 0 {
		if _, err := w.sink.Write([]byte(magic)); err != nil {
			return err
		}
	}

	for i := range w.format.lane.BlockColumns { // all at once, so that they are compressed side by side
		w.chunks[i].closeLastPage()
	}

	group := w.footer.AppendRowGroup()
	var uncompressed int64
	for i := range w.chunks {
		name := w.format.lane.Schema.Field(i).Name
		described := group.NextColumnChunk()
		if i >= w.format.lane.BlockColumns { // a column of the stamp
			if err := w.chunks[i].fillConstant(w.stamp[name], w.groupRows); err != nil {
				return fmt.Errorf("column %s: %w", name, err)
			}
		}
		if err := w.chunks[i].writeTo(w.sink, described); err != nil {
			return fmt.Errorf("column %s: %w", name, err)
		}
		written := described.Contents().MetaData
		uncompressed += written.TotalUncompressedSize
		if s := written.Statistics; s != nil {
			w.boundBytes += int64(len(s.MinValue) + len(s.MaxValue) + len(s.Min) + len(s.Max))
		}
	}

	group.SetNumRows(w.groupRows)
	err := group.Finish(uncompressed, int16(min(w.groups, math.MaxInt16))) // the ordinal serves only encryption
	w.groups++
	w.groupRows = 0
	w.groupBytes = 0
	return err
}

func (w *fileWriter) writeFooter() error {
	footer, err := w.footer.Finish()
	if err != nil {
		return err
	}
	footer.FileMetaData.Version = 1 // as the format asks of writers, whatever features they use
	size, err := footer.WriteTo(w.sink, nil)
	if err != nil {
		return err
	}

	trailer := binary.LittleEndian.AppendUint32(nil, uint32(size))
	_, err = w.sink.Write(append(trailer, magic...))
	return err
}

// sizeAtLeast bounds the size of the finished file from below.
func (w *fileWriter) sizeAtLeast() int64 {
	return w.sink.size + int64(w.groups)*w.format.leastFooter + w.boundBytes
}

// sizeAtMost bounds it from above, were one more row group added.
func (w *fileWriter) sizeAtMost(groupBytes int64) int64 {
	footer := int64(w.groups+2) * w.format.mostFooter // the schema takes less than a row group
	footer += w.boundBytes + w.format.mostBoundBytes
	return w.sink.size + groupBytes + groupBytes/zstdFraming + w.format.groupOverhead + footer
}

// finish closes the file, and trusts it only once its footer has been read back.
func (w *fileWriter) finish() (*File, error) {
	if err := w.closeRowGroup(); err != nil {
		return nil, err
	}
	if err := w.writeFooter(); err != nil {
		return nil, err
	}
	if err := w.sink.wait(); err != nil {
		return nil, err
	}

	reader, err := file.NewParquetReader(io.NewSectionReader(w.sink.file, 0, w.sink.size))
	if err != nil {
		return nil, fmt.Errorf("read back the footer: %w", err)
	}
	if reader.NumRows() != w.rows {
		return nil, fmt.Errorf("the footer counts %d rows, but %d were written", reader.NumRows(), w.rows)
	}
	return &File{
		Lane:    w.format.lane.Name,
		InVault: w.format.lane.InVault,
		Key:     w.key,
		Rows:    w.rows,
		Bytes:   w.sink.size,
		SHA256:  hex.EncodeToString(w.sink.hash.Sum(nil)),
		sink:    w.sink,
	}, nil
}
