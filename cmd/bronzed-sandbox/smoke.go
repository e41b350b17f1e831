package main

import (
	"log/slog"

	"github.com/spf13/cobra"

	"bronzed/cmd/internal/cli"
	"bronzed/config"
	"bronzed/internal/sandbox/smoke"
	"bronzed/internal/wire"
)

func newSmoke() *cobra.Command {
	var keep bool
	cmd := &cobra.Command{
		Use:   "smoke",
		Short: "Test bronzed's assumptions on a real Snowflake account, and clean up",
		Long: `Test bronzed's assumptions on a real Snowflake account, and clean up.

It sets up a new environment, named SMOKE_ and ten characters, with its own user and
warehouse. It loads invented data, and checks single values. It compares the tables
with the sandbox's, and erases a person. Each assumption gets a line: ok, FAILED or
skipped. Then it drops what it created, even after a failure or Ctrl-C.

It needs ACCOUNTADMIN. Expect about 20 minutes, and less than half a credit. It uses
only the settings below, and never your own object names, packs or stores.`,
		Example: `  bronzed-sandbox smoke --snowflake.account myorg-myaccount ` +
			`--admin.user me --admin.private_key_file me.p8`,
		Args: cli.Args(),
		RunE: func(cmd *cobra.Command, _ []string) error {
			given, err := cli.Load(cmd, wire.NeedSettings)
			if err != nil {
				return err
			}
			_, key, err := newKeyPair()
			if err != nil {
				return err
			}
			warnings := slog.NewTextHandler(cmd.ErrOrStderr(), &slog.HandlerOptions{Level: slog.LevelWarn})
			return smoke.Run(cmd.Context(), smoke.Options{
				Given:     given,
				DaemonKey: key,
				Keep:      keep,
				Out:       cmd.OutOrStdout(),
				Progress:  cmd.ErrOrStderr(),
				Log:       slog.New(warnings),
			})
		},
	}
	cmd.Flags().BoolVar(&keep, "keep", false, "leave the environment, and print the SQL that drops it")
	config.AddFlags(cmd.Flags(), "snowflake.account", "snowflake.url", "snowflake.models", "snowflake.edition",
		"snowflake.data_vault", "snowflake.warehouse_generation", "admin", "loader.poll", "loader.wait")
	return cmd
}
