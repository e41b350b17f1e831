// Package readback reads published Parquet files with xitongsys/parquet-go. It
// shares no code with the writer, so it is a second opinion on what a file holds.
package readback

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"os"

	"github.com/xitongsys/parquet-go/source"

	"bronzed/internal/lake/ledger"
	"bronzed/internal/lake/store"
	"bronzed/internal/sys/scratch"
)

// ErrDamaged means that a file is not what the ledger describes, or not Parquet.
var ErrDamaged = errors.New("damaged")

// File is a published file whose size and checksum match the ledger's.
type File struct {
	key   string
	size  int64
	local *os.File

	// These are set if the file stands for a part of a merged one.
	merged   *mergedFile
	part     ledger.File
	isShared bool
}

// Open reads a file once, to verify it. One that is not on local disk is kept in
// scratchDir, unlinked, until Close.
func Open(ctx context.Context, stores store.Pair, file ledger.File, scratchDir string) (*File, error) {
	content, err := stores.For(file.InVault).Read(ctx, file.Key)
	if err != nil {
		return nil, fmt.Errorf("read %s: %w", file.Key, err)
	}

	local, onDisk := content.(*os.File)
	copyTo := io.Discard
	if !onDisk {
		defer content.Close()
		local, err = scratch.Create(scratchDir)
		if err != nil {
			return nil, err
		}
		copyTo = local
	}

	if err := verify(file, content, copyTo); err != nil {
		return nil, errors.Join(err, local.Close())
	}
	return &File{key: file.Key, size: file.Bytes, local: local}, nil
}

// verify copies a file's content, and compares its size and checksum with the ledger's.
func verify(file ledger.File, content io.Reader, copyTo io.Writer) error {
	sum := sha256.New()
	size, err := io.Copy(io.MultiWriter(sum, copyTo), content)
	if err != nil {
		return fmt.Errorf("read %s: %w", file.Key, err)
	}

	got := hex.EncodeToString(sum.Sum(nil))
	if size != file.Bytes || got != file.SHA256 {
		return fmt.Errorf("%s is %w: it has %d bytes with SHA-256 %s, and the ledger says %d bytes with %s",
			file.Key, ErrDamaged, size, got, file.Bytes, file.SHA256)
	}
	return nil
}

// openStored opens the whole stored file that has a committed one's rows.
func openStored(
	ctx context.Context, stores store.Pair, l *ledger.Ledger, held ledger.CommittedFile, scratchDir string,
) (f *File, err error) {
	place, _ := held.Stored()
	err = atEachKey(l, held, func(key string) error {
		place.Key = key
		f, err = Open(ctx, stores, place, scratchDir)
		return err
	})
	return f, err
}

// atEachKey calls try with the keys that a committed file's rows may be under, until they are found.
func atEachKey(l *ledger.Ledger, held ledger.CommittedFile, try func(key string) error) (err error) {
	for _, key := range l.KeysOf(held) {
		err = try(key)
		if !errors.Is(err, store.ErrNotFound) {
			break
		}
	}
	return err
}

// Content returns the verified bytes of the whole stored file, for another reader.
func (f *File) Content() *io.SectionReader { return io.NewSectionReader(f.local, 0, f.size) }

// Close frees the file.
func (f *File) Close() error {
	if f.isShared {
		return nil
	}
	return f.local.Close()
}

// cursor is the library's idea of a file. It opens one for each column.
type cursor struct {
	*io.SectionReader
}

func (c cursor) Open(string) (source.ParquetFile, error) {
	return cursor{io.NewSectionReader(c.SectionReader, 0, c.Size())}, nil
}
func (cursor) Create(string) (source.ParquetFile, error) { return nil, errors.ErrUnsupported }
func (cursor) Write([]byte) (int, error)                 { return 0, errors.ErrUnsupported }
func (cursor) Close() error                              { return nil }
