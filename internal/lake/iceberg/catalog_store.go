package iceberg

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"strconv"

	"bronzed/internal/lake/ledger"
	"bronzed/internal/lake/store"
)

// storeCatalog commits by creating the next numbered metadata file. The highest number is current.
//
// Old files are deleted, so a stalled process can create a number for the second time. That file is never the
// highest. Sweeps delete in ascending order, so its writer finds its base gone, and does not trust it.
type storeCatalog struct{ main store.Store }

// NewStoreCatalog returns the catalog that needs nothing but the main store.
func NewStoreCatalog(main store.Store) Catalog { return storeCatalog{main: main} }

func (storeCatalog) kind() string { return "store" }

func (storeCatalog) address(_ ledger.IcebergKeys, location string) string { return location }

func (c storeCatalog) load(ctx context.Context, table ledger.IcebergKeys, known *version) (*version, error) {
	if known != nil {
		isCurrent, err := c.isCurrent(ctx, table, known)
		if err != nil || isCurrent {
			return known, err
		}
	}

	for range mostTries {
		highest, err := c.highest(ctx, table)
		if err != nil {
			return nil, err
		}
		loaded, err := readVersion(ctx, c.main, table, table.Version(highest))
		if !errors.Is(err, store.ErrNotFound) {
			return loaded, err
		}
	}
	return nil, errChanged
}

// isCurrent asks in this order: a file that is still stored has no successor that was deleted.
func (c storeCatalog) isCurrent(ctx context.Context, table ledger.IcebergKeys, v *version) (bool, error) {
	hasSuccessor, err := store.Exists(ctx, c.main, table.Version(v.number(table)+1))
	if err != nil || hasSuccessor {
		return false, err
	}
	return c.isStored(ctx, table, v)
}

// isStored compares the content, as the number may have been created again.
func (c storeCatalog) isStored(ctx context.Context, table ledger.IcebergKeys, v *version) (bool, error) {
	stored, err := read(ctx, c.main, table.Version(v.number(table)))
	if errors.Is(err, store.ErrNotFound) {
		return false, nil
	}
	return bytes.Equal(stored, v.stored), err
}

func (c storeCatalog) highest(ctx context.Context, table ledger.IcebergKeys) (int64, error) {
	objects, err := list(ctx, c.main, table.MetadataFolder())
	if err != nil {
		return 0, err
	}
	var highest int64
	for _, object := range objects {
		if number, ok := table.VersionOf(object.Key); ok && object.Key == table.Version(number) {
			highest = max(highest, number)
		}
	}
	if highest == 0 {
		return 0, errNoTable
	}
	return highest, nil
}

func (c storeCatalog) create(ctx context.Context, table ledger.IcebergKeys, first *metadata) error {
	created, err := newVersion(table, table.Version(1), first)
	if err != nil {
		return err
	}
	return createUnlessThere(ctx, c.main, table.Version(1), created.stored)
}

func (c storeCatalog) commit(
	ctx context.Context, table ledger.IcebergKeys, base *version, change change,
) (*version, error) {
	number := base.number(table) + 1
	key := table.Version(number)
	next, err := newVersion(table, key, base.metadata.after(change, base.location))
	if err != nil {
		return nil, err
	}

	err = c.main.Create(ctx, key, bytes.NewReader(next.stored))
	if errors.Is(err, store.ErrExists) {
		return nil, errChanged
	}
	if err != nil {
		return nil, fmt.Errorf("create %s: %w", key, err)
	}

	isFirstUse, err := c.isStored(ctx, table, base)
	if err != nil {
		return nil, err
	}
	if !isFirstUse {
		return nil, errChanged
	}
	return next, c.writeHint(ctx, table, number)
}

func (c storeCatalog) writeHint(ctx context.Context, table ledger.IcebergKeys, number int64) error {
	err := store.Replace(ctx, c.main, table.VersionHint(), strconv.AppendInt(nil, number, 10))
	if err != nil {
		return fmt.Errorf("write %s: %w", table.VersionHint(), err)
	}
	return nil
}

// mendHint raises a hint that a dead or a late writer has left too low.
func (c storeCatalog) mendHint(ctx context.Context, table ledger.IcebergKeys, current *version) error {
	hint, err := read(ctx, c.main, table.VersionHint())
	if err != nil && !errors.Is(err, store.ErrNotFound) {
		return err
	}
	hinted, _ := strconv.ParseInt(string(hint), 10, 64)
	if hinted == current.number(table) {
		return nil
	}
	if hinted > current.number(table) {
		// It is of a later commit, or of a table that was here before.
		exists, err := store.Exists(ctx, c.main, table.Version(hinted))
		if err != nil || exists {
			return err
		}
	}
	return c.writeHint(ctx, table, current.number(table))
}
