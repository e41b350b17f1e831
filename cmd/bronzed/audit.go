package main

import (
	"context"
	"fmt"
	"time"

	"github.com/spf13/cobra"

	"bronzed/cmd/internal/cli"
	"bronzed/config"
	"bronzed/internal/inspect/audit"
	"bronzed/internal/inspect/overview"
	"bronzed/internal/lake/ledger"
)

// deepAuditsAtOnce is low, as each holds several row groups in memory, and keeps several cores busy.
const deepAuditsAtOnce = 2

// auditCall is what the flags ask for.
type auditCall struct {
	since             ledger.Since
	deep, ofWarehouse bool
}

func newAudit() *cobra.Command {
	var c auditCall
	var since string
	var output cli.Output
	cmd := &cobra.Command{
		Use:   "audit --source NAME",
		Short: "Account for every offset and file of a source",
		Long: `Account for every offset and file of a source.

The ledger is the source's history: it says which offsets went into which files.
The audit checks that:

  - the ledger covers each offset once;
  - every file in the ledger exists, and has the right size;
  - the store has no other files of the source.

--deep also reads every row, with a second Parquet library. --warehouse also counts
each file's rows in Snowflake. If the broker answers, the report shows the lag.

The audit only reads, so you can run it while the daemons run. It needs no vault
key. The exit status is 1 if it finds a fault.` + severalSourcesHelp,
		Example: `  bronzed audit --config bronzed.yaml
  bronzed audit --config bronzed.yaml --source orders --deep --since 24h
  bronzed audit --config bronzed.yaml --warehouse --json`,
		Args: cli.Args(),
		RunE: func(cmd *cobra.Command, _ []string) error {
			sources, err := cli.LoadNamed(cmd)
			if err != nil {
				return err
			}
			if cmd.Flags().Changed("since") {
				c.since, err = ledger.ParseSince(since, time.Now())
				if err != nil {
					return cli.Usage(fmt.Errorf("--since: %w", err))
				}
			}

			i := inspection{columns: audit.Columns(), atOnce: sourcesAtOnce, examine: c.examine}
			if c.deep {
				i.atOnce = deepAuditsAtOnce
			}
			return i.run(cmd, output, sources)
		},
	}
	cmd.Flags().BoolVar(&c.deep, "deep", false, "read every file, and check its checksum and rows")
	cmd.Flags().BoolVar(&c.ofWarehouse, "warehouse", false, "compare each file's rows in Snowflake with the ledger")
	cmd.Flags().StringVar(&since, "since", "",
		"start at this `point`: an entry's number, a time, or a duration such as 36h or 7d")
	output.AddFlag(cmd)
	config.AddFlags(cmd.Flags(), "source", "kafka.brokers", "kafka.topic", "kafka.tls", "kafka.sasl",
		"store", "vault.url", "schemas", "spool", "loader.overdue_after", "snowflake", "iceberg")
	return cmd
}

func (c auditCall) examine(ctx context.Context, source examinee) (overview.Report, error) {
	// An unused source is audited too, as files without a ledger mean that it was lost. It may have no tables.
	isUnused, err := source.reachStore(ctx)
	if err != nil {
		return nil, err
	}
	cfg, err := source.setup.Audit(ctx, c.ofWarehouse && !isUnused)
	if err != nil {
		return nil, err
	}
	cfg.Deep = c.deep
	cfg.Since = c.since
	cfg.Progress = func(done, total int) { source.bar.Show("entries", int64(done), int64(total)) }
	ends := cfg.Ends
	cfg.Ends = func(ctx context.Context) (ledger.Stream, map[int32]int64, error) {
		if err := source.reachBroker(ctx); err != nil {
			return ledger.Stream{}, nil, err
		}
		return ends(ctx)
	}

	report, err := audit.Run(ctx, cfg)
	if err != nil {
		return nil, fmt.Errorf("the audit could not be finished: %w", err)
	}
	if !report.Passed {
		return report, nil
	}
	if isUnused {
		return nil, overview.ErrUnused
	}
	// An empty store has no faults, but more likely means a wrong store.url than a healthy source.
	return report, cfg.Ledger.CheckOpened()
}
