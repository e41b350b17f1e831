package main

import (
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"bronzed/cmd/internal/cli"
	"bronzed/config"
	"bronzed/internal/models/dbt"
	"bronzed/internal/wire"
)

func newWarehouseDBT() *cobra.Command {
	var force bool
	cmd := &cobra.Command{
		Use:   "dbt DIR",
		Short: "Write silver and gold as a dbt project",
		Long: `Write silver and gold as a dbt project.

Silver and gold are the cleaned tables and the reporting tables that a pack's SQL
builds. The project also has every source and its current view. If packs is none,
it has only those. Its README lists each object.

The target local builds everything in DuckDB, from the stores' folders. The targets
dev and prod build in Snowflake. There, dbt owns the seeds, the dynamic tables and
the views. bronzed keeps the tasks and their tables. Set snowflake.models to dbt, so
that plan and apply leave dbt's objects alone.

If a file in DIR differs from what would be written, nothing is written. An existing
seed, such as your exchange rates, is always kept.`,
		Example: `  bronzed warehouse dbt analytics --config bronzed.yaml && cd analytics && dbt build`,
		Args:    cli.Args("DIR"),
		RunE: func(cmd *cobra.Command, args []string) error {
			setup, err := cli.Load(cmd, wire.NeedContracts)
			if err != nil {
				return err
			}
			if err := setup.RequireContracts(); err != nil {
				return err
			}
			project, err := setup.ProjectOrBronze()
			if err != nil {
				return err
			}

			storeDir := dbtFolder(setup.Settings.Store.URL, "store")
			vaultDir := dbtFolder(setup.Settings.Vault.URL, "vault")
			files, err := dbt.Files(project, storeDir, vaultDir)
			if err != nil {
				return cli.Usage(err)
			}
			if err := writeProject(args[0], files, force); err != nil {
				return err
			}

			owners := "In Snowflake, dbt owns the seeds, the dynamic tables and the views: " +
				"set snowflake.models to dbt.\nbronzed keeps bronze, the streams, the tasks and their tables."
			if project.Pack == nil {
				owners = "In Snowflake, dbt owns the current views: set snowflake.models to dbt.\nbronzed keeps bronze."
			}
			_, err = fmt.Fprintf(cmd.OutOrStdout(), "Wrote %d files to %s.\n%s README.md lists each object.\n",
				len(files), args[0], owners)
			return err
		},
	}
	cmd.Flags().BoolVar(&force, "force", false, "replace the files that differ, your edits included")
	config.AddFlags(cmd.Flags(),
		"snowflake.environment", "snowflake.warehouse", "snowflake.data_vault", "store", "vault.url", "schemas")
	return cmd
}

// dbtFolder returns where the local target looks for a store. It cannot read a
// bucket, and looks for a copy of that inside the project.
func dbtFolder(location, copyName string) string {
	folder, err := filepath.Abs(location)
	if err != nil || strings.Contains(location, "://") {
		return copyName
	}
	return folder
}

// writeProject writes all of the files or, if one has been edited and force is false, none.
// It removes from files the seeds that exist already, and leaves those as they are.
func writeProject(dir string, files map[string]string, force bool) error {
	var differ []string
	for _, name := range slices.Sorted(maps.Keys(files)) {
		existing, err := os.ReadFile(filepath.Join(dir, name))
		if errors.Is(err, fs.ErrNotExist) {
			continue
		}
		if err != nil {
			return err
		}

		if filepath.Ext(name) == ".csv" { // a seed's rows are the user's data
			delete(files, name)
		} else if string(existing) != files[name] {
			differ = append(differ, name)
		}
	}
	if len(differ) > 0 && !force {
		return fmt.Errorf("nothing was written, as these files in %s have other content:\n  %s\n"+
			"write to a new folder and compare, or replace them with --force", dir, strings.Join(differ, "\n  "))
	}

	for name, text := range files {
		path := filepath.Join(dir, name)
		if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
			return err
		}
		if err := os.WriteFile(path, []byte(text), 0o644); err != nil {
			return err
		}
	}
	return nil
}
