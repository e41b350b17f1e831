package wire

import (
	"context"
	"errors"

	"bronzed/ingest"
	"bronzed/internal/inspect/contract"
	"bronzed/internal/inspect/status"
	"bronzed/internal/lake/files/restore"
	"bronzed/internal/monitor"
	"bronzed/internal/supervisor"
	"bronzed/schemas"
)

// Process builds all that landing the named sources takes. The Setup must be about no source.
//
// A fault that only a restart can mend is an error here. So is a bad contract, if no source has a good one.
func (s *Setup) Process(ctx context.Context) (supervisor.Config, error) {
	named, err := s.NamedSources(NeedKey)
	if err != nil {
		return supervisor.Config{}, err
	}
	if err := checkCanStart(ctx, named); err != nil {
		return supervisor.Config{}, err
	}

	cfg := supervisor.Config{
		Contracts:   s.candidates(s.SourceNames()),
		Build:       s.landing,
		CheckChange: s.checkChange,
		Log:         s.Log,
	}
	cfg.Store, err = s.MainStore(ctx)
	if err != nil {
		return supervisor.Config{}, err
	}
	if len(s.contractDirs()) > 0 {
		cfg.Folder = contractFolder{setup: s, first: s.SourceNames()}
	}
	if s.Settings.NamesSeveralSources() {
		cfg.Neighbours, err = ingest.NewNeighbours(s.Topic(), s.Memory(), s.shared.workers.Count())
	}
	return cfg, err
}

func checkCanStart(ctx context.Context, named []Named) error {
	faults := schemas.Faults{}
	for _, source := range named {
		if source.Fault != nil {
			faults.Add(source.Name, source.Fault)
			continue
		}
		_, storesFault := source.Setup.storesToWrite(ctx)
		_, registryFault := source.Setup.OpenRegistry(false)
		if err := errors.Join(storesFault, registryFault); err != nil {
			return err
		}
	}
	if len(faults) == len(named) {
		return wrongSettings(faults.Err())
	}
	return nil
}

func (s *Setup) candidates(names []string) supervisor.Contracts {
	candidates := supervisor.Contracts{}
	for _, name := range names {
		found, fault := s.contractOf(name)
		candidates[name] = supervisor.Candidate{Contract: found, Fault: fault}
	}
	return candidates
}

// landing builds one run of a source.
func (s *Setup) landing(ctx context.Context, of *schemas.Contract) (supervisor.Landing, error) {
	own, err := s.forContract(of, NeedKey)
	if err != nil {
		return supervisor.Landing{}, wrongSettings(err)
	}
	daemon, err := own.Daemon(ctx)
	if err != nil {
		return supervisor.Landing{}, err
	}
	daemon.Registry, err = own.OpenRegistry(false)
	if err != nil {
		return supervisor.Landing{}, err
	}

	daemon.Meter = new(ingest.Meter)
	return supervisor.Landing{Daemon: daemon, View: own.view(daemon)}, nil
}

func (s *Setup) view(daemon ingest.Config) monitor.Config {
	return monitor.Config{
		Topic:    s.Settings.Kafka.Topic,
		Group:    s.Settings.Kafka.Group,
		Loader:   s.Settings.Loader.Kind,
		Contract: s.Contract,
		Batching: daemon.Batching,
		Read:     daemon.Meter.Read,
		Backlog:  daemon.Shipper.Backlog,
		Stuck:    daemon.Shipper.Stuck,
		History:  &status.History{Ledger: daemon.Ledger, OverdueAfter: s.Settings.Loader.OverdueAfter},
		Files: restore.Reader{
			Stores:     daemon.Vault.Stores(),
			Ledger:     daemon.Ledger,
			ScratchDir: s.Settings.Spool.Dir,
		},
		IsTableBehind: daemon.Shipper.IsTableBehind,
	}
}

// checkChange also refuses a contract that these settings cannot run, such as one that needs a key which they lack.
func (s *Setup) checkChange(old, next *schemas.Contract) error {
	// Read anew, as a fault may have been mended. One that is still there must not hold back a change that hides more.
	pack, err := s.loadPacks()
	if err != nil {
		s.Log.Warn("the packs could not be loaded, so a changed contract is not checked against silver and gold",
			"source", next.Name, "cause", err)
	}
	if err := contract.CheckLive(old, next, pack, s.Catalog); err != nil {
		return err
	}
	_, err = s.landing(context.Background(), next)
	return err
}

// contractFolder is a supervisor.Folder.
type contractFolder struct {
	setup *Setup
	first []string // the sources that were named at the start
}

func (f contractFolder) Fingerprint() (string, error) {
	var all string
	for _, dir := range f.setup.contractDirs() {
		fingerprint, err := schemas.Fingerprint(dir)
		if err != nil {
			return "", err
		}
		all += fingerprint
	}
	return all, nil
}

func (f contractFolder) Read() (supervisor.Contracts, error) {
	now := *f.setup
	if err := now.loadContracts(); err != nil {
		return nil, err
	}
	if now.Settings.NamesAllSources() {
		return now.candidates(now.SourceNames()), nil
	}
	return now.candidates(f.first), nil
}
