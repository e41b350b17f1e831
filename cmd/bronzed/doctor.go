package main

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/spf13/cobra"

	"bronzed/cmd/internal/cli"
	"bronzed/config"
	"bronzed/internal/inspect/doctor"
	"bronzed/internal/inspect/overview"
	"bronzed/internal/wire"
)

func newDoctor() *cobra.Command {
	var output cli.Output
	cmd := &cobra.Command{
		Use:   "doctor --source NAME",
		Short: "Check everything that the daemon depends on, and say how to fix it",
		Long: `Check everything that the daemon depends on, and say how to fix it.

Give it the daemon's settings. It checks the broker, the topic, both stores, the
ledger, the vault key and any Schema Registry. It checks the spool, the local folder
in which files are written before they are uploaded. If loader.kind is set, it also
checks the Snowflake login, the grants, the pipes and the tables' columns.

It lands and loads nothing. The exit status is 1 if a check fails.` + severalSourcesHelp,
		Example: `  bronzed doctor --config bronzed.yaml
  bronzed doctor --config bronzed.yaml --source orders --json`,
		Args: cli.Args(),
		RunE: func(cmd *cobra.Command, _ []string) error {
			sources, err := cli.LoadNamed(cmd)
			if err != nil {
				return err
			}
			if len(sources) == 1 {
				return printChecks(cmd, sources[0].Setup, output)
			}
			i := inspection{columns: doctor.Columns(), atOnce: sourcesAtOnce, examine: runChecks}
			return i.run(cmd, output, sources)
		},
	}
	output.AddFlag(cmd)
	config.AddFlags(cmd.Flags(),
		"source", "kafka", "registry", "store", "vault", "schemas", "spool",
		"batch.max_size", "loader.kind", "snowflake", "iceberg")
	return cmd
}

func checksOf(ctx context.Context, setup *wire.Setup) (doctor.Config, error) {
	cfg, err := setup.Doctor(ctx)
	if err != nil {
		return doctor.Config{}, err
	}
	cfg.Daemon.Registry, err = setup.OpenRegistry(true)
	return cfg, err
}

func runChecks(ctx context.Context, source examinee) (overview.Report, error) {
	cfg, err := checksOf(ctx, source.setup)
	if err != nil {
		return nil, err
	}
	cfg.Outages = source.outages
	report := &doctor.Report{Checks: slices.Collect(doctor.Run(ctx, cfg))}
	return report, ctx.Err()
}

// printChecks is for the only source. It prints each result at once, as a check may take half a minute.
func printChecks(cmd *cobra.Command, setup *wire.Setup, output cli.Output) error {
	cfg, err := checksOf(cmd.Context(), setup)
	if err != nil {
		return err
	}

	var report doctor.Report
	for result := range doctor.Run(cmd.Context(), cfg) {
		report.Checks = append(report.Checks, result)
		if output.JSON {
			continue
		}
		if _, err := fmt.Fprintln(cmd.OutOrStdout(), result); err != nil {
			return err
		}
	}
	printErr := output.Print(report, "")
	return cmp.Or(cmd.Context().Err(), printErr, report.Err())
}
