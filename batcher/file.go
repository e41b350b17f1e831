package batcher

import (
	"errors"
	"hash/crc32"
	"io"
)

// File is a finished Parquet file in the spool.
type File struct {
	Lane    string
	InVault bool
	Key     string // its final name in its store
	Rows    int64
	Bytes   int64
	SHA256  string

	sink *sink
}

// Reader reads the file from its start, until the batch is closed.
func (f *File) Reader() *Reader {
	return &Reader{content: io.NewSectionReader(f.sink.file, 0, f.Bytes), want: f.sink.crc}
}

// Reader reads a spooled file. It fails, in place of ending, if the disk gave
// back anything but what was written.
type Reader struct {
	content   io.Reader
	crc, want uint32
	err       error
}

var errChanged = errors.New("a file read back differs from what was written")

func (r *Reader) Read(p []byte) (int, error) {
	n, err := r.content.Read(p)
	r.crc = crc32.Update(r.crc, castagnoli, p[:n])
	if err == io.EOF && r.crc != r.want {
		err = errChanged
	}
	if err != nil && err != io.EOF {
		r.err = err
	}
	return n, err
}

// Err tells a fault of the spool from one of whatever was reading.
func (r *Reader) Err() error { return r.err }
