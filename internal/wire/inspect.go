package wire

import (
	"context"

	"bronzed/internal/inspect/audit"
	"bronzed/internal/inspect/doctor"
	"bronzed/internal/inspect/quarantine"
	"bronzed/internal/inspect/status"
	"bronzed/internal/lake/store"
	"bronzed/internal/snowflake/landing"
	"bronzed/internal/source/kafka"
)

// Checker builds the comparison of the source's topic and key with its ledger.
func (s *Setup) Checker(main store.Store) *kafka.Checker {
	return kafka.NewChecker(s.Topic(), s.Ledger(main), s.Contract, s.Settings.Vault.Key)
}

// Audit builds an audit of the source, and with ofWarehouse of its tables too.
func (s *Setup) Audit(ctx context.Context, ofWarehouse bool) (audit.Config, error) {
	stores, err := s.Stores(ctx)
	if err != nil {
		return audit.Config{}, err
	}
	topic := s.Topic()
	cfg := audit.Config{
		Stores:     stores,
		Ledger:     s.Ledger(stores.Main),
		ScratchDir: s.Settings.Spool.Dir,
		Ends:       topic.Ends,
	}
	cfg.Iceberg, err = s.Iceberg(stores, cfg.Ledger)
	if err != nil || !ofWarehouse {
		return cfg, err
	}

	login, landings, err := s.destination()
	if err != nil {
		return audit.Config{}, err
	}
	cfg.Warehouse = &audit.Warehouse{
		OverdueAfter: s.Settings.Loader.OverdueAfter,
		RowsByFile: func(ctx context.Context, keys ...string) (map[string]int64, error) {
			return landing.CountRowsAs(ctx, login, landings, keys...)
		},
	}
	return cfg, nil
}

// Doctor builds the checks of the source's daemon.
func (s *Setup) Doctor(ctx context.Context) (doctor.Config, error) {
	daemon, err := s.Daemon(ctx)
	if err != nil {
		return doctor.Config{}, err
	}
	stores, err := s.Stores(ctx)
	if err != nil {
		return doctor.Config{}, err
	}
	cfg := doctor.Config{Daemon: daemon, Stores: stores}
	cfg.Iceberg, err = s.Iceberg(stores, daemon.Ledger)
	if err != nil || !s.Loads() {
		return cfg, err
	}

	cfg.Environment = s.Environment()
	cfg.Login, cfg.Landings, err = s.destination()
	if err != nil || !cfg.Environment.ObjectsOnly {
		return cfg, err
	}
	cfg.Prerequisites, err = s.prerequisites()
	return cfg, err
}

// prerequisites returns what an administrator must have run for the source.
func (s *Setup) prerequisites() (*doctor.Prerequisites, error) {
	// Not Plan, which asks for integrations that a daemon's settings need not name.
	plan, err := s.planParts([]string{s.Contract.Name})
	if err != nil {
		return nil, err
	}
	plan.Environment, err = s.environmentToMake(plan.Sources)
	if err != nil {
		return nil, wrongSettings(err)
	}

	prerequisites := &doctor.Prerequisites{Steps: plan.AdminSteps(), User: plan.Environment.UserStep()}
	if !s.Settings.Admin.Identity.IsGiven() {
		return prerequisites, nil
	}

	admin, err := s.adminLogin()
	prerequisites.Admin = &admin
	return prerequisites, err
}

// Status builds the report on the source, which needs no log-in to Snowflake.
func (s *Setup) Status(ctx context.Context) (status.Config, error) {
	stores, err := s.Stores(ctx)
	if err != nil {
		return status.Config{}, err
	}
	cfg := status.Config{
		Checker:      s.Checker(stores.Main),
		Stores:       stores,
		MaxAge:       s.Settings.Batch.MaxAge,
		OverdueAfter: s.Settings.Loader.OverdueAfter,
	}
	cfg.Iceberg, err = s.Iceberg(stores, cfg.Checker.Ledger)
	return cfg, err
}

// Quarantine builds a reader of the source's quarantined rows.
func (s *Setup) Quarantine(ctx context.Context) (quarantine.Reader, error) {
	stores, err := s.Stores(ctx)
	if err != nil {
		return quarantine.Reader{}, err
	}
	return quarantine.Reader{Stores: stores, Ledger: s.Ledger(stores.Main), ScratchDir: s.Settings.Spool.Dir}, nil
}
