package main

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"github.com/spf13/cobra"

	"bronzed/cmd/internal/cli"
	"bronzed/config"
	"bronzed/internal/models"
	"bronzed/internal/sandbox/trace"
	"bronzed/internal/wire"
)

func newTrace() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "trace DIR",
		Short: "Trace a pack's SQL, and write its lineage",
		Long: `Trace the SQL of the pack in DIR, and write DIR/` + models.LineageFile + `.

A pack is a folder with the contracts and the SQL of one business domain.
Tracing uses DuckDB to find where each column of each model comes from. It needs no
data. bronzed itself has no DuckDB, so it reads the written file. Run this again
after you change the SQL, or a contract that the SQL reads.

Give it the daemon's settings if the SQL reads a contract in schemas.dir, or a model
of another pack. SQL that it cannot follow is listed, and the exit status is then 1.
The file is written all the same, and the lineage has that SQL by table.`,
		Example: `  bronzed-sandbox trace shop --config bronzed.yaml
  bronzed-sandbox trace packs/studio`,
		Args: cli.Args("DIR"),
		RunE: func(cmd *cobra.Command, args []string) error {
			setup, err := cli.Load(cmd, wire.NeedSettings)
			if err != nil {
				return err
			}
			project, pack, err := setup.ProjectWith(args[0])
			if err != nil {
				return cli.Usage(err)
			}
			result, err := trace.OnePack(cmd.Context(), project, pack)
			if err != nil {
				return err
			}

			path := filepath.Join(args[0], models.LineageFile)
			if err := os.WriteFile(path, []byte(result.File), 0o644); err != nil {
				return err
			}
			if _, err := fmt.Fprintf(cmd.OutOrStdout(), "Wrote %s.\n", path); err != nil {
				return err
			}
			if len(result.Gaps) > 0 {
				return fmt.Errorf("the lineage has some SQL by table only:\n%w", errors.Join(result.Gaps...))
			}
			return nil
		},
	}
	config.AddFlags(cmd.Flags(), "schemas")
	return cmd
}
