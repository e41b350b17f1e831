package main

import (
	"encoding/json"
	"fmt"

	"github.com/spf13/cobra"

	"bronzed/cmd/internal/cli"
	"bronzed/config"
	"bronzed/internal/doctor"
)

func newDoctor() *cobra.Command {
	var asJSON bool
	cmd := &cobra.Command{
		Use:   "doctor --source NAME",
		Short: "Check all that the daemon depends on, and say how to mend it",
		Long: `Check all that the daemon depends on, and say how to mend it.

Give it the daemon's settings. It checks the broker, the topic, both stores, the
ledger, the vault key and the spool; any Schema Registry; and with a loader the
log-in, the grants, each pipe and each table's columns. It lands and loads
nothing. The exit status is 1 if a check fails.`,
		Example: `  bronzed doctor --config bronzed.yaml
  bronzed doctor --source box_office --kafka.brokers localhost:9092 --json`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			setup, err := cli.Load(cmd, cli.NeedSource)
			if err != nil {
				return err
			}
			cfg, err := setup.Doctor(cmd.Context())
			if err != nil {
				return err
			}
			if cfg.Daemon.Registry, err = setup.OpenRegistry(true); err != nil {
				return err
			}
			return examine(cmd, cfg, asJSON)
		},
	}
	cmd.Flags().BoolVar(&asJSON, "json", false, "print each check as a line of JSON")
	config.AddFlags(cmd.Flags(), daemonSettings...)
	return cmd
}

func examine(cmd *cobra.Command, cfg doctor.Config, asJSON bool) (err error) {
	failures := 0
	for result := range doctor.Run(cmd.Context(), cfg) {
		if result.Verdict == doctor.Failed {
			failures++
		}
		if asJSON {
			err = json.NewEncoder(cmd.OutOrStdout()).Encode(result)
		} else {
			_, err = fmt.Fprintln(cmd.OutOrStdout(), result)
		}
		if err != nil {
			return err
		}
	}
	if failures > 0 {
		return fmt.Errorf("checks that failed: %d", failures)
	}
	return cmd.Context().Err()
}
