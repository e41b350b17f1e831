package batcher

import (
	"errors"
	"hash/crc32"
	"io"
	"os"
	"sync/atomic"

	"bronzed/internal/lake/ledger"
	"bronzed/internal/sys/bloom"
)

// File is a finished Parquet file in the spool.
type File struct {
	Lane    string
	InVault bool
	Key     string // its final name in its store
	Rows    int64
	Bytes   int64
	SHA256  string

	sink      *sink
	terms     *bloom.Builder
	recipe    uint64
	wasLinked atomic.Bool
}

// Described returns the file as the ledger has it.
func (f *File) Described() ledger.File {
	return ledger.File{Key: f.Key, InVault: f.InVault, Lane: f.Lane, Rows: f.Rows, Bytes: f.Bytes, SHA256: f.SHA256}
}

// Index returns the Bloom filter by which an erasure finds people in the file, or nil if it has none.
func (f *File) Index() ([]byte, error) {
	if f.terms == nil {
		return nil, nil
	}
	return f.terms.Build(f.recipe)
}

// Reader reads the file from its start, until the batch is closed.
func (f *File) Reader() *Reader {
	return &Reader{content: io.NewSectionReader(f.sink.file, 0, f.Bytes), want: f.sink.crc, file: f}
}

// Reader reads a spooled file. It fails, in place of ending, if the disk gave
// back anything but what was written.
type Reader struct {
	file      *File
	content   *io.SectionReader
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

// Size lets a store choose how to upload the file.
func (r *Reader) Size() int64 { return r.content.Size() }

// Link gives the spooled file a name, which spares a store on the same volume a copy. It returns
// the file, for the store to sync and not to close, or nil if it cannot. The store must still read to the end.
//
// It works once only. A sync that has failed may succeed the next time, with the data lost.
func (r *Reader) Link(path string) *os.File {
	file, isOnDisk := r.file.sink.file.(*os.File)
	if !isOnDisk || r.file.wasLinked.Swap(true) || linkSpoolFile(file, path) != nil {
		return nil
	}
	return file
}

// Err tells a fault of the spool from one of whatever was reading.
func (r *Reader) Err() error { return r.err }
