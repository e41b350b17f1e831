// Package iceberg keeps an Iceberg table over the files of each bronze table, in step with the ledger.
// It writes only metadata, and never deletes a data file.
//
// Schemas and manifests come from apache/iceberg-go. Its packages for tables and catalogs link Arrow 18's
// Parquet, whose assembly symbols clash with those of the batcher's Arrow 17. So table metadata and the catalogs
// are implemented here.
package iceberg

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"math"
	"slices"
	"strings"
	"time"

	"bronzed/internal/lake/ledger"
	"bronzed/internal/lake/store"
	"bronzed/internal/sys/retry"
	"bronzed/schemas"
)

// Config describes a source's tables. Like its Catalog, it is for one goroutine at a time.
type Config struct {
	Stores  store.Pair
	Ledger  *ledger.Ledger
	Catalog Catalog
	// Root is the main store's URL as the tables' readers spell it. It ends in a slash.
	Root     string
	Contract *schemas.Contract
	// BatchAge is the longest that a daemon keeps a batch open.
	BatchAge time.Duration
	Log      *slog.Logger
}

// checkCatalog fails if the source's tables are in another kind of catalog, or in another namespace.
func (c Config) checkCatalog(ctx context.Context) (isRecorded bool, err error) {
	source := c.Ledger.Source()
	recorded, err := store.ReadAll(ctx, c.Stores.Main, ledger.IcebergCatalogKey(source))
	if errors.Is(err, store.ErrNotFound) {
		return false, nil
	}
	if err != nil {
		return false, fmt.Errorf("read %s: %w", ledger.IcebergCatalogKey(source), err)
	}
	if other := strings.TrimSpace(string(recorded)); other != c.Catalog.kind() {
		return true, refusal("the source's tables are in the catalog %q, and the settings say %q; give the "+
			"iceberg.catalog and iceberg.namespace that they were made with, or drop them and delete %s",
			other, c.Catalog.kind(), ledger.IcebergFolder(source))
	}
	return true, nil
}

func (c Config) recordCatalog(ctx context.Context) error {
	isRecorded, err := c.checkCatalog(ctx)
	if err != nil || isRecorded {
		return err
	}
	key := ledger.IcebergCatalogKey(c.Ledger.Source())
	if err := createUnlessThere(ctx, c.Stores.Main, key, []byte(c.Catalog.kind()+"\n")); err != nil {
		return err
	}
	_, err = c.checkCatalog(ctx)
	return err
}

// ErrRefused marks a fault that lasts until a person acts.
var ErrRefused = errors.New("refused")

func refusal(format string, args ...any) error {
	return fmt.Errorf("%w: %s", ErrRefused, fmt.Sprintf(format, args...))
}

// Even if the ledger is idle, a table may be dropped, or a dead follower may have left files.
const surveyEvery = time.Hour

// Follower implements ship.Follower.
type Follower struct {
	config   Config
	tail     *tail
	tables   []*table
	surveyed time.Time
}

// NewFollower makes no request.
func NewFollower(config Config) *Follower {
	return &Follower{config: config, tail: &tail{ledger: config.Ledger, stores: config.Stores}}
}

// CheckCatalog implements ship.Follower.
func (f *Follower) CheckCatalog(ctx context.Context) error {
	_, err := f.config.checkCatalog(ctx)
	if errors.Is(err, ErrRefused) {
		return retry.Final(err)
	}
	return err
}

// Follow implements ship.Follower. If ctx ends, the next call goes on where this one stopped.
func (f *Follower) Follow(ctx context.Context, keep time.Duration) (included int64, err error) {
	isErasing := keep == keepOnlyLatest
	if isErasing || time.Since(f.surveyed) >= surveyEvery {
		isOpen, err := f.survey(ctx)
		if err != nil || !isOpen {
			return 0, err
		}
	}

	// A snapshot shows that its entries are published, which spares reading them.
	errs := make([]error, len(f.tables))
	for i, t := range f.tables {
		errs[i] = t.begin(ctx, isErasing)
	}
	if !slices.Contains(errs, nil) {
		return 0, f.describe(errs)
	}
	if err := f.tail.advance(ctx); err != nil {
		return 0, err
	}

	included = math.MaxInt64
	for i, t := range f.tables {
		if errs[i] == nil {
			errs[i] = t.follow(ctx, keep)
			included = min(included, t.included())
		}
	}
	if err := f.describe(errs); err != nil {
		return 0, err
	}
	return included, nil
}

// describe joins an error, or nil, of each table.
func (f *Follower) describe(errs []error) error {
	var named []error
	for i, err := range errs {
		if err != nil {
			named = append(named, fmt.Errorf("table %s: %w", f.tables[i].definition.keys.Table, err))
		}
	}
	return errors.Join(named...)
}

// survey finds the tables, and has each loaded and swept anew. A ledger without entries gets none.
func (f *Follower) survey(ctx context.Context) (isOpen bool, err error) {
	first, err := f.config.Ledger.Entry(ctx, 1)
	if errors.Is(err, store.ErrNotFound) {
		return false, nil
	}
	if err != nil {
		return false, err
	}
	if err := f.config.recordCatalog(ctx); err != nil {
		return false, err
	}
	definitions, err := f.config.definitions(ctx)
	if err != nil {
		return false, err
	}

	for _, d := range definitions {
		if !slices.ContainsFunc(f.tables, func(t *table) bool { return t.definition.keys == d.keys }) {
			f.tables = append(f.tables, &table{config: f.config, tail: f.tail, definition: d, ledgerID: first.ID})
		}
	}
	for _, t := range f.tables {
		t.distrust()
	}
	f.surveyed = time.Now()
	return true, nil
}
