package batcher

import (
	"crypto/sha256"
	"hash"
	"hash/crc32"
	"io"
	"slices"
	"sync/atomic"
)

// sink is a spool file that counts and hashes what it is given. Hashing and writing are as much work as
// all else that a file does in order, so other goroutines do them, a buffer at a time.
type sink struct {
	file spoolFile
	size int64

	buffer  []byte        // is being filled; nil after flush
	written chan struct{} // closed once the latest buffer is in the file; nil before the first

	// The goroutines have these in turn. Others may read them after wait.
	hash hash.Hash // for the ledger
	crc  uint32    // for reading back: ten times cheaper

	firstErr atomic.Pointer[error]
}

var castagnoli = crc32.MakeTable(crc32.Castagnoli)

type spoolFile interface {
	io.WriteCloser
	io.ReaderAt
}

// All sinks share enough buffers for a usual row group. Beyond that, Write waits for the disk.
const (
	sinkBuffers     = 24
	sinkBufferBytes = 256 << 10
)

var idleSinkBuffers = func() chan []byte {
	idle := make(chan []byte, sinkBuffers)
	for range sinkBuffers {
		idle <- nil // made on first use
	}
	return idle
}()

func newSink(dir string) (*sink, error) {
	file, err := createSpoolFile(dir)
	if err != nil {
		return nil, err
	}
	return &sink{file: file, hash: sha256.New()}, nil
}

// Tell is for arrow's page writer.
func (s *sink) Tell() int64 { return s.size }

// Write never fails, as arrow drops some errors and panics on others. See err.
// The caller must flush before it turns to other work, since the buffer is borrowed.
func (s *sink) Write(p []byte) (int, error) {
	s.size += int64(len(p))
	for rest := p; len(rest) > 0; {
		if s.buffer == nil {
			s.buffer = slices.Grow(<-idleSinkBuffers, sinkBufferBytes)
		}
		fitting := min(len(rest), sinkBufferBytes-len(s.buffer))
		s.buffer = append(s.buffer, rest[:fitting]...)
		rest = rest[fitting:]
		if len(s.buffer) == sinkBufferBytes {
			s.flush()
		}
	}
	return len(p), nil
}

// flush starts to write what is in the buffer, after all that came before.
func (s *sink) flush() {
	if s.buffer == nil {
		return
	}
	buffer := s.buffer
	earlier := s.written
	written := make(chan struct{})
	s.buffer = nil
	s.written = written

	go func() {
		defer close(written)
		if earlier != nil {
			<-earlier
		}
		s.writeToFile(buffer)
		idleSinkBuffers <- buffer[:0]
	}()
}

func (s *sink) writeToFile(p []byte) {
	if s.err() != nil {
		return
	}
	s.hash.Write(p)
	s.crc = crc32.Update(s.crc, castagnoli, p)
	if _, err := s.file.Write(p); err != nil {
		s.firstErr.Store(&err)
	}
}

// wait returns once all that was written is in the file, or has failed.
func (s *sink) wait() error {
	s.flush()
	if s.written != nil {
		<-s.written
	}
	return s.err()
}

// err returns the first error so far.
func (s *sink) err() error {
	if err := s.firstErr.Load(); err != nil {
		return *err
	}
	return nil
}

// close frees the file's space. Nothing can be lost by a failure here: the file is shipped or unwanted.
func (s *sink) close() {
	_ = s.wait()
	_ = s.file.Close()
}
