// Package restore reads stored rows back in order to use them: to copy them, to
// join them with their vault rows, and to rebuild the records that they came from.
package restore

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"time"

	"github.com/apache/arrow/go/v17/arrow"
	"github.com/apache/arrow/go/v17/parquet/file"

	"bronzed/internal/lake/files/footer"
	"bronzed/internal/lake/files/readback"
	"bronzed/internal/lake/ledger"
	"bronzed/internal/lake/store"
	"bronzed/schemas"
)

// Reader reads the files of one source.
type Reader struct {
	Stores store.Pair
	Ledger *ledger.Ledger
	// ScratchDir takes what does not fit in memory, in files without a name.
	ScratchDir string
	// Cache should be set by whoever reads many batches.
	Cache *Cache
	// Check, if set, may refuse a file for its columns.
	Check func(schemas.Lane) error
	// UndatedSince, if set, makes Records give records as those of an import without a date at that time.
	UndatedSince time.Time
}

// File is a stored file, or a part of one. One from Open has the ledger's checksum.
type File struct {
	// Lane has the file's own columns, which may be those of an older contract.
	Lane schemas.Lane

	key     string
	parquet *file.Reader
	// The bytes come from one of these two.
	verified *readback.File
	ranged   *readback.Ranged
	part     *part // nil if it stands for all rows
}

// Open finds a file wherever its rows are: in pending/, under its own name or in a merged file.
func (r Reader) Open(ctx context.Context, held ledger.CommittedFile) (*File, error) {
	var cache *readback.Cache
	if r.Cache != nil {
		cache = &r.Cache.verified
	}
	verified, err := readback.OpenCommitted(ctx, r.Stores, r.Ledger, held, r.ScratchDir, cache)
	if err != nil {
		return nil, err
	}
	f := &File{verified: verified}
	if err := r.describe(ctx, f, verified.Content(), held); err != nil {
		return nil, errors.Join(err, f.Close())
	}
	return f, nil
}

// openRanged fetches only the footer. It is not exported, so that no rewrite can copy rows that were not verified.
func (r Reader) openRanged(ctx context.Context, held ledger.CommittedFile) (*File, error) {
	ranged, err := readback.OpenRanged(ctx, r.Stores, r.Ledger, held)
	if err != nil {
		return nil, err
	}
	f := &File{ranged: ranged}
	if err := r.describe(ctx, f, ranged.Content(), held); err != nil {
		return nil, err
	}
	return f, nil
}

// describe reads the footer, lets Check refuse the file, and finds its rows.
func (r Reader) describe(ctx context.Context, f *File, content *io.SectionReader, held ledger.CommittedFile) error {
	stored, _ := held.Stored()
	f.key = stored.Key
	if err := f.guard(func() error { return f.readFooter(content, stored) }); err != nil {
		return err
	}
	if r.Check != nil {
		if err := r.Check(f.Lane); err != nil {
			return err
		}
	}

	var rows int64
	for _, group := range f.parquet.MetaData().RowGroups {
		rows += group.NumRows
	}
	if rows != stored.Rows {
		return fmt.Errorf(
			"%s is %w: it has %d rows, and the ledger says %d",
			f.key,
			readback.ErrDamaged,
			rows,
			stored.Rows,
		)
	}
	return r.findPart(ctx, f, held)
}

// Close frees the file.
func (f *File) Close() error {
	if f.verified == nil {
		return nil
	}
	return f.verified.Close()
}

// guard replaces the library's errors and panics with an error of its own, as they may quote a value.
func (f *File) guard(step func() error) (err error) {
	defer func() {
		if recover() != nil || err != nil {
			err = f.failure()
		}
	}()
	return step()
}

func (f *File) failure() error {
	switch {
	case f.verified != nil:
		return fmt.Errorf("%s is %w: it has the ledger's checksum, and does not decode", f.key, readback.ErrDamaged)
	case f.ranged.Err() != nil:
		return f.ranged.Err()
	}
	return fmt.Errorf("%s is %w: it does not decode", f.key, readback.ErrDamaged)
}

func (f *File) readFooter(content *io.SectionReader, stored ledger.File) (err error) {
	f.parquet, err = file.NewParquetReader(content)
	if err != nil {
		return err
	}
	schema, err := footer.LaneSchema(f.parquet.MetaData())
	if err != nil {
		return err
	}
	if slices.ContainsFunc(identityColumns, func(name string) bool { return !schema.HasField(name) }) {
		return errors.New("its rows lack a partition, an offset or a row number")
	}
	f.Lane = schemas.Lane{
		Name:         stored.Lane,
		InVault:      stored.InVault,
		Schema:       schema,
		BlockColumns: schema.FieldIndices(schemas.StreamColumn)[0],
	}
	return nil
}

// indices returns where the named columns are, or -1.
func (f *File) indices(names []string) []int {
	found := make([]int, len(names))
	for i, name := range names {
		hasName := func(field arrow.Field) bool { return field.Name == name }
		found[i] = slices.IndexFunc(f.Lane.Schema.Fields(), hasName)
	}
	return found
}

// firstIndices returns those of a file's first columns.
func firstIndices(count int) []int {
	indices := make([]int, count)
	for i := range indices {
		indices[i] = i
	}
	return indices
}
