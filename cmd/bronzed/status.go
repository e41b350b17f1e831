package main

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/spf13/cobra"

	"bronzed/cmd/internal/cli"
	"bronzed/config"
	"bronzed/internal/inspect/overview"
	"bronzed/internal/inspect/status"
	"bronzed/internal/lake/trouble"
	"bronzed/internal/wire"
)

// statusTimeout keeps the user from waiting for ever on a store that hangs.
const statusTimeout = 2 * time.Minute

func newStatus() *cobra.Command {
	var output cli.Output
	cmd := &cobra.Command{
		Use:   "status --source NAME",
		Short: "Show a source's lag, its last batch, what is stuck and what to run next",
		Long: `Show a source's lag, its last batch, what is stuck and what to run next.

Give it the daemon's settings. It reads only the store and the broker, so it works
when no daemon is running. It also shows the problems that running daemons report,
such as a full disk.

It changes nothing, and needs neither the vault nor its key. The exit status is 1 if
something needs your attention.` + severalSourcesHelp,
		Example: `  bronzed status --config bronzed.yaml
  bronzed status --config bronzed.yaml --source orders --json`,
		Args: cli.Args(),
		RunE: func(cmd *cobra.Command, _ []string) error {
			sources, err := cli.LoadNamed(cmd)
			if err != nil {
				return err
			}
			addRefusals(cmd.Context(), sources)
			i := inspection{columns: status.Columns(), atOnce: sourcesAtOnce, examine: examineStatus}
			return i.run(cmd, output, sources)
		},
	}
	output.AddFlag(cmd)
	config.AddFlags(cmd.Flags(),
		"source", "kafka", "store", "vault", "schemas", "batch.max_age", "loader.overdue_after", "iceberg")
	return cmd
}

func examineStatus(ctx context.Context, source examinee) (overview.Report, error) {
	cfg, err := source.setup.Status(ctx)
	if err != nil {
		return nil, err
	}
	if _, err := source.reachStore(ctx); err != nil {
		return nil, err
	}
	cfg.ConfigFlag = source.configFlag
	cfg.BrokerFault = source.reachBroker(ctx)

	ctx, cancel := context.WithTimeout(ctx, statusTimeout)
	defer cancel()
	report, err := status.Run(ctx, cfg)
	if err != nil {
		return nil, fmt.Errorf("%w; next: %s", err, source.doctorCommand())
	}
	return report, nil
}

// addRefusals adds to a bad contract's fault that a daemon still runs under the old one. A restart would stop it.
func addRefusals(ctx context.Context, sources []wire.Named) {
	ctx, cancel := context.WithTimeout(ctx, statusTimeout/8)
	defer cancel()
	for i, source := range sources {
		if source.Fault == nil {
			continue
		}
		main, err := source.Setup.MainStore(ctx)
		if err != nil {
			return // which the overview reports
		}
		troubles, _ := trouble.Read(ctx, main, source.Name) // without them, the fault says a little less
		if slices.ContainsFunc(troubles, func(t trouble.Trouble) bool { return t.Kind == trouble.RefusedContract }) {
			sources[i].Fault = fmt.Errorf("%w\nA running daemon goes on with the old contract. "+
				"Fix the file before you restart it", source.Fault)
		}
	}
}
