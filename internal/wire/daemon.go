package wire

import (
	"context"

	"bronzed/batcher"
	"bronzed/ingest"
	"bronzed/internal/lake/iceberg"
	"bronzed/internal/lake/ledger"
	"bronzed/internal/lake/ship"
	"bronzed/internal/lake/store"
	"bronzed/internal/repair/rewrite"
	"bronzed/internal/snowflake"
	"bronzed/internal/snowflake/loader"
	"bronzed/internal/vault"
)

// Daemon builds all that landing the source takes.
func (s *Setup) Daemon(ctx context.Context) (ingest.Config, error) {
	stores, err := s.storesToWrite(ctx)
	if err != nil {
		return ingest.Config{}, err
	}
	l := s.Ledger(stores.Main)
	shipper, err := s.shipper(stores, l, nil)
	if err != nil {
		return ingest.Config{}, err
	}

	return ingest.Config{
		Kafka:       s.Topic(),
		Contract:    s.Contract,
		Routing:     s.Routing(),
		Batching:    s.batching(),
		Ledger:      l,
		Vault:       vault.New(stores, l, s.Contract.HasVault()),
		Shipper:     shipper,
		Compact:     s.compactor(stores, l, shipper),
		Workers:     s.shared.workers,
		Log:         s.sourceLog(),
		LoadTimeout: s.Settings.Loader.Wait,
	}, nil
}

// compactor returns nil unless the daemon is to merge small files.
func (s *Setup) compactor(stores store.Pair, l *ledger.Ledger, shipper *ship.Shipper) func(context.Context) {
	every := s.Settings.Compaction.Every
	if every == 0 {
		return nil
	}

	source := s.sourceIn(stores)
	source.Ledger = l
	cfg := rewrite.Config{Source: source, Batching: s.batching(), Shipper: shipper, Log: s.sourceLog()}
	if s.Loads() {
		cfg.Warehouse = &rewrite.Warehouse{Environment: s.Environment()}
	}
	return func(ctx context.Context) { rewrite.KeepCompacting(ctx, cfg, every, s.shared.compacting) }
}

// storesToWrite is Stores, but refuses a default location that would lose what is written to it.
func (s *Setup) storesToWrite(ctx context.Context) (store.Pair, error) {
	if err := s.Settings.CheckStoresPersist(s.Contract.HasVault()); err != nil {
		return store.Pair{}, wrongSettings(err)
	}
	return s.Stores(ctx)
}

func (s *Setup) batching() batcher.Options {
	return batcher.Options{
		SpoolDir: s.Settings.Spool.Dir,
		MinSize:  s.Settings.Batch.MinSize,
		MaxSize:  s.Settings.Batch.MaxSize,
		MaxAge:   s.Settings.Batch.MaxAge,
		Memory:   s.Memory(),
		Budget:   s.shared.batches,
	}
}

// shipper builds the source's shipper. Admin is nil for a process that may not change the tables.
func (s *Setup) shipper(stores store.Pair, l *ledger.Ledger, admin *snowflake.Login) (*ship.Shipper, error) {
	load, err := s.loader(stores, l, admin)
	if err != nil {
		return nil, err
	}
	shipper := ship.New(stores, s.Contract.HasVault(), l, load, s.sourceLog())
	shipper.TakeOver = s.Settings.Loader.TakeOver

	tables, err := s.Iceberg(stores, l)
	if err != nil {
		return nil, err
	}
	if tables != nil {
		shipper.Follower = iceberg.NewFollower(*tables)
		shipper.Grace = s.Settings.Iceberg.Grace
	}
	return shipper, nil
}

func (s *Setup) loader(stores store.Pair, l *ledger.Ledger, admin *snowflake.Login) (ship.Loader, error) {
	if !s.Loads() {
		return ship.None{}, nil
	}
	login, landings, err := s.destination()
	if err != nil {
		return nil, err
	}

	settings := s.Settings.Loader
	return s.Overrides.newLoader(loader.Config{
		Kind:         settings.Kind,
		Login:        login,
		Sessions:     s.shared.sessions,
		Admin:        admin,
		Landings:     landings,
		Stores:       stores,
		Ledger:       l,
		Log:          s.sourceLog(),
		Poll:         settings.Poll,
		OverdueAfter: settings.OverdueAfter,
		SubmitWithin: settings.SubmitWithin,
	}), nil
}
