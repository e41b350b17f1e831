package main

import (
	"github.com/spf13/cobra"

	"bronzed/cmd/internal/cli"
	"bronzed/internal/repair/rewrite"
	"bronzed/internal/wire"
)

func newRedrive() *cobra.Command {
	r := repair{whyUnchanged: "had no quarantined row that fits the contract"}
	var chosen choiceFlags
	cmd := &cobra.Command{
		Use:   "redrive --source NAME",
		Short: "Retry quarantined rows, after you have fixed the contract",
		Long: `Retry quarantined rows, after you have fixed the contract.

Quarantine holds the messages that could not become rows. Those that now fit the
contract land once, with their original partition and offset. The rest stay in
quarantine, and do not fail the command.

You can run it while the daemons run. If it is interrupted, run it again.`,
		Example: `  bronzed redrive --config bronzed.yaml --source orders --dry-run
  bronzed redrive --config bronzed.yaml --source orders --from 2026-03-01`,
		Args: cli.Args(),
	}
	run := func(cmd *cobra.Command, _ []string) error {
		choice, err := chosen.parse()
		if err != nil {
			return err
		}
		cfg, err := r.open(wire.NeedKey, wire.AddsRows)
		if err != nil {
			return err
		}
		client, err := r.setup.OpenRegistry(false)
		if err != nil {
			return err
		}

		changes, err := rewrite.Redrive(cmd.Context(), cfg, choice, rewrite.RouteOptions{Registry: client})
		return r.reportChanges("Landed quarantined rows of", "land quarantined rows of", changes, err)
	}

	r.bind(cmd, run, "registry", "batch", "limits", "loader", "snowflake")
	chosen.add(cmd)
	r.output.AddFlag(cmd)
	return cmd
}
