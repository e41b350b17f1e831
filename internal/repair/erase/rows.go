package erase

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"runtime"
	"slices"

	"bronzed/internal/lake/files/restore"
	"bronzed/internal/lake/ledger"
	"bronzed/internal/repair/rewrite"
	"bronzed/internal/sys/bloom"
	"bronzed/internal/sys/recent"
	"bronzed/internal/vault"
	"bronzed/router/erasure"
	"bronzed/schemas"
)

// rowFinder finds the rows of a batch that have some terms, in three steps that each read more of less:
// the files' indexes, the columns that the terms come from, and the rows' other columns.
type rowFinder struct {
	contract   *schemas.Contract
	files      restore.Reader
	vault      *vault.Vault
	recipe     uint64
	scratchDir string

	// readsAll has it pass over the first two steps, and visit every row.
	readsAll bool
	// writesIndexes has it store the index of a file that it had to read for want of one.
	writesIndexes bool

	// reading has an element for each batch whose files are being read, which takes a row group's worth of memory.
	reading chan struct{}
	// inMerged has what was found in merged files, so that each is searched once for all its parts.
	inMerged recent.Cache[rowsByFile]
}

func newRowFinder(source rewrite.Source, cache *rangeCache) *rowFinder {
	const mostReading = 4
	f := &rowFinder{
		contract:   source.Contract,
		vault:      vault.New(source.Stores, source.Ledger, true),
		recipe:     erasure.Recipe(source.Contract),
		scratchDir: source.ScratchDir,
		reading:    make(chan struct{}, min(runtime.GOMAXPROCS(0), mostReading)),
	}
	f.files = restore.Reader{
		Stores:     cache.around(source.Stores),
		Ledger:     source.Ledger,
		ScratchDir: source.ScratchDir,
		Cache:      new(restore.Cache),
		Check:      func(lane schemas.Lane) error { return restore.CheckTermColumns(source.Contract, lane) },
	}
	return f
}

// rowVisitor is given a row, with all that its record is rebuilt from, and what it says.
type rowVisitor func(*restore.Row, *erasure.Evidence) error

// eachRow visits, in order, the rows of the records that have one of the terms. Wanted says which names matter.
func (f *rowFinder) eachRow(
	ctx context.Context, batch ledger.BatchFiles, terms termSet, wanted func(erasure.Name) bool, visit rowVisitor,
) error {
	var only *restore.Offsets
	if !f.readsAll {
		found, err := f.rowsWith(ctx, batch, terms)
		if err != nil || len(found) == 0 {
			return err
		}
		only = restore.OffsetsOf(slices.Values(found))
	}

	if err := f.startReading(ctx); err != nil {
		return err
	}
	defer f.stopReading()

	reader := erasure.NewReader(f.contract)
	for row, err := range f.files.Search(ctx, batch.Files, f.rowColumns, only) {
		if err != nil {
			return err
		}
		evidence, err := evidenceIn(reader, row, wanted)
		if err != nil {
			return row.Locate(err)
		}
		if err := visit(row, &evidence); err != nil {
			return err
		}
	}
	return nil
}

func (f *rowFinder) startReading(ctx context.Context) error {
	select {
	case f.reading <- struct{}{}:
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}

func (f *rowFinder) stopReading() { <-f.reading }

// rowsByFile is the rows of a stored file that have one of some terms, by the key of their first file.
type rowsByFile map[string][]restore.Identity

// rowsWith returns the rows of a batch that have one of the terms.
func (f *rowFinder) rowsWith(ctx context.Context, batch ledger.BatchFiles, terms termSet) ([]restore.Identity, error) {
	if len(terms) == 0 {
		return nil, nil
	}

	var rows []restore.Identity
	for _, committed := range batch.Files {
		if !erasure.HasTerms(f.contract, committed.File.Lane) {
			continue
		}
		var found rowsByFile
		var err error
		if committed.In == nil {
			found, err = f.searchStored(ctx, committed, terms)
		} else {
			search := func() (rowsByFile, error) { return f.searchStored(ctx, committed.In.Whole(), terms) }
			found, err = f.inMerged.Get(committed.File.Lane, fmt.Sprint(committed.In.File.Key, terms.hash()), search)
		}
		if err != nil {
			return nil, err
		}
		rows = append(rows, found[committed.File.Key]...)
	}
	return rows, ctx.Err()
}

// searchStored reads a whole stored file's term columns, unless its index rules the terms out.
func (f *rowFinder) searchStored(ctx context.Context, stored ledger.CommittedFile, terms termSet) (rowsByFile, error) {
	mayHold, indexErr := f.vault.MayHold(ctx, stored.File, f.recipe, slices.Collect(maps.Keys(terms)))
	// An index only saves work. If the vault is down, the file's own reads will say so.
	if !mayHold && indexErr == nil {
		return rowsByFile{}, nil
	}
	if err := f.startReading(ctx); err != nil {
		return nil, err
	}
	defer f.stopReading()

	var index *bloom.Builder
	if errors.Is(indexErr, vault.ErrNoIndex) && f.writesIndexes {
		index = bloom.NewBuilder(f.scratchDir)
		defer index.Close()
	}
	found, err := f.scanFile(ctx, stored, terms, index)
	if err == nil && index != nil {
		f.storeIndex(ctx, stored, index)
	}
	return found, err
}

// scanFile also adds every term to the index, unless that is nil.
func (f *rowFinder) scanFile(
	ctx context.Context, stored ledger.CommittedFile, terms termSet, index *bloom.Builder,
) (rowsByFile, error) {
	reader := erasure.NewReader(f.contract)
	columns := func(lane schemas.Lane) []string {
		return append(restore.TermColumns(f.contract, lane), schemas.SourceFileColumn)
	}

	found := rowsByFile{}
	for row, err := range f.files.SearchFile(ctx, stored, columns, nil) {
		if err != nil {
			return nil, err
		}
		hasTerm := false
		err := row.Own.EachTerm(reader, func(term uint64) {
			hasTerm = hasTerm || terms[term]
			if index != nil {
				index.Add(term)
			}
		})
		if err != nil {
			return nil, row.Locate(err)
		}
		if hasTerm {
			firstKey := string(row.Own.Get(schemas.SourceFileColumn))
			found[firstKey] = append(found[firstKey], row.Identity)
		}
	}
	return found, nil
}

// storeIndex fails in silence, as whoever exports need not have the right to write.
func (f *rowFinder) storeIndex(ctx context.Context, file ledger.CommittedFile, index *bloom.Builder) {
	filter, err := index.Build(f.recipe)
	if err != nil {
		return
	}
	_ = f.vault.DeleteIndex(ctx, file.File) // it may have one that is damaged, or made to another recipe
	_ = f.vault.WriteIndex(ctx, file, filter)
}

// rowColumns returns those that say whose a row is, and that an export gives out.
func (f *rowFinder) rowColumns(lane schemas.Lane) []string {
	columns := restore.TermColumns(f.contract, lane)
	for _, name := range []string{
		schemas.RawJSONColumn, schemas.KafkaTimestampColumn, schemas.KeyColumn, schemas.HeadersColumn,
	} {
		if !slices.Contains(columns, name) {
			columns = append(columns, name)
		}
	}
	return columns
}

func evidenceIn(reader *erasure.Reader, row *restore.Row, wanted func(erasure.Name) bool) (erasure.Evidence, error) {
	if row.Own.File().IsQuarantine() {
		quarantined, err := row.Own.Quarantined()
		return reader.ReadQuarantined(&quarantined, wanted), err
	}

	vaulted, err := row.Vault.Originals()
	if err != nil {
		return erasure.Evidence{}, err
	}
	return reader.Read(
		&erasure.Row{JSON: row.Own.Get(schemas.RawJSONColumn), Field: row.Own.Text, Vault: vaulted},
		wanted,
	)
}
