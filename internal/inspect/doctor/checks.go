package doctor

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"syscall"

	"github.com/dustin/go-humanize"

	"bronzed/batcher"
	"bronzed/internal/lake/store"
	"bronzed/internal/source/registry"
)

func (d *doctor) localChecks() []check {
	return []check{
		{"broker", d.checkBroker}, {"store", d.checkStore}, {"vault", d.checkVault}, {"ledger", d.checkLedger},
		{"topic", d.checkTopic}, {"key", d.checkKey}, {"spool", d.checkSpool},
	}
}

func (d *doctor) checkBroker(ctx context.Context) Result {
	addresses := strings.Join(d.cfg.Daemon.Kafka.Brokers, ",")
	var count int
	err := d.reach("broker", func() (err error) {
		count, err = d.cfg.Daemon.Kafka.CountBrokers(ctx)
		return err
	})
	if err != nil {
		return failed(
			err,
			"Correct kafka.brokers, kafka.tls or kafka.sasl, or allow network access to the brokers; "+
				"see docs/reference/kafka.md.",
		)
	}
	d.brokerAnswers = true
	return ok("%s answers; brokers in its cluster: %d", addresses, count)
}

func (d *doctor) checkStore(ctx context.Context) Result {
	result := d.checkAccess(ctx, d.cfg.Stores.Main, "store.url")
	d.storeWorks = result.Verdict == OK
	return result
}

func (d *doctor) checkVault(ctx context.Context) Result {
	if !d.cfg.Daemon.Contract.HasVault() {
		return skipped("the contract has `pii: none`")
	}
	result := d.checkAccess(ctx, d.cfg.Stores.Vault, "vault.url")
	d.vaultFails = result.Verdict != OK
	return result
}

func (d *doctor) checkAccess(ctx context.Context, in store.Store, setting string) Result {
	err := d.reach(setting, func() error { return d.probe(ctx, in) })
	if err != nil {
		return failed(
			fmt.Errorf("%s: %w", in, err),
			"Correct "+setting+" or its credentials. The daemon must read, write, list and delete there; "+
				"see docs/reference/stores.md.",
		)
	}
	return ok("%s can be read and written, and supports conditional writes", in)
}

// probe tries writing, reading and listing in a store.
func (d *doctor) probe(ctx context.Context, in store.Store) error {
	if err := store.Prove(ctx, in, d.cfg.Daemon.Ledger.ProbeKey()); err != nil {
		return err
	}
	for _, err := range in.List(ctx, d.cfg.Daemon.Ledger.PendingFolder()) {
		return err // the first answer shows whether listing works
	}
	return nil
}

func (d *doctor) checkLedger(ctx context.Context) Result {
	if !d.storeWorks || d.vaultFails {
		return skipped("the store or the vault failed its check")
	}
	if err := d.cfg.Daemon.Shipper.CheckStores(ctx); err != nil {
		return failed(err, "")
	}
	last := d.cfg.Daemon.Ledger.Seen()
	if last.Number > 0 {
		return ok("its last entry is %d, written %s", last.Number, humanize.Time(last.Time))
	}
	return ok("it is empty; the first run opens it")
}

func (d *doctor) checkTopic(ctx context.Context) Result {
	if !d.brokerAnswers || !d.storeWorks {
		return skipped("the broker or the store failed its check")
	}
	partitions, err := d.checker.CheckTopic(ctx)
	if err != nil {
		return failed(err, "")
	}
	if err := d.cfg.Daemon.Kafka.CheckAccess(ctx); err != nil {
		return failed(err, "Add that ACL; docs/reference/kafka.md lists them all.")
	}
	return ok("%s can be read; partitions: %d", d.cfg.Daemon.Kafka.Topic, partitions)
}

func (d *doctor) checkKey(ctx context.Context) Result {
	if !d.cfg.Daemon.Contract.HasVault() {
		return skipped("the contract has `pii: none`")
	}
	if d.cfg.Daemon.Routing.TokenKey == nil {
		return failed(
			errors.New("vault.key is not set"),
			"Make one with `bronzed keygen`, keep it safe, and set vault.key_file. "+
				"Or, if the source has no personal data, put `pii: none` in its contract.",
		)
	}
	if !d.storeWorks {
		return skipped("the store failed its check")
	}

	if err := d.checker.CheckKey(ctx); err != nil {
		return failed(err, "")
	}
	return ok("vault.key is set, and does not conflict with the ledger")
}

func (d *doctor) checkSpool(context.Context) Result {
	const (
		twoFullBatches = 4_200_000_000
		fix            = "Set spool.dir to a folder that the daemon can write, with room for two batches."
	)

	batching := d.cfg.Daemon.Batching
	if _, err := batcher.New(d.cfg.Daemon.Contract, batching); err != nil {
		return failed(err, fix)
	}

	var disk syscall.Statfs_t
	if err := syscall.Statfs(batching.SpoolDir, &disk); err != nil {
		return failed(err, fix)
	}

	free := disk.Bavail * uint64(disk.Bsize)
	result := ok("%s has %s free", batching.SpoolDir, humanize.Bytes(free))
	switch {
	case free < uint64(batching.MaxSize):
		result.Verdict = Failed
		result.Fix = fix
		result.Detail += ", less than one file of batch.max_size"
	case free < twoFullBatches:
		result.Verdict = Warning
		result.Fix = fix
		result.Detail += ", and under a backlog two batches can take " + humanize.Bytes(twoFullBatches)
	}
	return result
}

func (d *doctor) registryChecks() []check {
	if d.cfg.Daemon.Registry == nil {
		return nil
	}
	return []check{{"registry", d.checkRegistry}}
}

func (d *doctor) checkRegistry(ctx context.Context) Result {
	var doubt error
	err := d.reach("registry", func() error {
		err := d.cfg.Daemon.Registry.Check(ctx)
		if errors.Is(err, registry.ErrNoSubjects) {
			doubt = err
			return nil // it has answered
		}
		return err
	})
	if doubt != nil {
		return Result{
			Verdict: Warning,
			Detail:  doubt.Error(),
			Fix:     "If the topic has a schema already, allow registry.username to read its subject.",
		}
	}
	if err != nil {
		return failed(
			err,
			"Correct registry.url, its user or registry.tls, or allow network access to the registry; "+
				"see docs/reference/registry.md.",
		)
	}
	return ok("it answers requests for schemas by id")
}
