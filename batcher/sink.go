package batcher

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"hash"
	"hash/crc32"
	"io"
	"os"
)

// sink is a spool file that counts and hashes what it is given, and remembers
// its first error.
type sink struct {
	file spoolFile
	size int64
	hash hash.Hash // for the ledger
	crc  uint32    // for reading back: ten times cheaper
	err  error
}

var castagnoli = crc32.MakeTable(crc32.Castagnoli)

type spoolFile interface {
	io.WriteCloser
	io.ReaderAt
}

// newSink makes a file and unlinks it at once. So no other user can open it,
// processes can share a spool, and a crash leaves no personal data behind.
func newSink(dir string) (*sink, error) {
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return nil, fmt.Errorf("make the spool: %w", err)
	}
	file, err := os.CreateTemp(dir, "*.parquet")
	if err != nil {
		return nil, fmt.Errorf("make a file in the spool: %w", err)
	}
	if err := os.Remove(file.Name()); err != nil && !errors.Is(err, os.ErrNotExist) {
		return nil, errors.Join(fmt.Errorf("unlink a file in the spool: %w", err), file.Close())
	}
	return &sink{file: file, hash: sha256.New()}, nil
}

// Tell is for arrow's page writer.
func (s *sink) Tell() int64 { return s.size }

func (s *sink) Write(p []byte) (int, error) {
	if s.err != nil {
		return 0, s.err
	}
	n, err := s.file.Write(p)
	s.hash.Write(p[:n])
	s.crc = crc32.Update(s.crc, castagnoli, p[:n])
	s.size, s.err = s.size+int64(n), err
	return n, err
}
