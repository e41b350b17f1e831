package main

import (
	"errors"
	"fmt"
	"os/signal"
	"strings"
	"syscall"

	"github.com/spf13/cobra"

	"bronzed/cmd/internal/cli"
	"bronzed/config"
	"bronzed/internal/sandbox/warehouse"
	"bronzed/schemas"
)

func newSQL() *cobra.Command {
	embedded, _ := schemas.Load("") // only for the help; running reports any fault
	var format string
	cmd := &cobra.Command{
		Use:   `sql "SELECT …"`,
		Short: "Query what has landed, in DuckDB",
		Long: `Query what has landed, in DuckDB.

It takes the daemon's settings, and reads exactly the files that the ledger has
published. The tables have their Snowflake names, in any letter case:

  ` + strings.Join(warehouse.TableNames(embedded), "\n  ") + `

Each contract in schemas.dir adds its own. Only SILVER.SECURE needs access to the
vault. From a bucket, the tables that a query names are first copied to TMPDIR.`,
		Example: `  bronzed-sandbox sql "SELECT _lane, count(*) FROM RAW.SPE.FAN_INTERACTIONS_STREAM GROUP BY 1"
  bronzed-sandbox sql "SELECT raw_json->>'$.device.os' FROM RAW.SPE.FAN_INTERACTIONS_STREAM LIMIT 5"
  bronzed-sandbox sql --format csv "SELECT * FROM RAW.SPE.GLOBAL_BOX_OFFICE" > takings.csv
  bronzed-sandbox sql --config data/demo/bronzed.yaml "DESCRIBE RAW.SPE.TITLE_METADATA_CATALOG"`,
		Args: cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			out, err := warehouse.NewOutput(format, cmd.OutOrStdout())
			if err != nil {
				return cli.Usage(fmt.Errorf("--format: %w", err))
			}
			return runQuery(cmd, args[0], out)
		},
	}
	cmd.Flags().StringVar(&format, "format", "table", "`format` of the result: table, csv, or json with an object a line")
	config.AddFlags(cmd.Flags(), "store", "vault.url", "schemas")
	return cmd
}

func runQuery(cmd *cobra.Command, query string, out warehouse.Output) error {
	setup, err := cli.Load(cmd, cli.NeedNothing)
	if err != nil {
		return err
	}
	stores, err := setup.Stores(cmd.Context())
	if err != nil {
		return err
	}
	// When a reader such as head leaves, the scratch folder must still be removed.
	signal.Ignore(syscall.SIGPIPE)

	err = warehouse.Warehouse{Catalog: setup.Catalog, Stores: stores, Log: setup.Log}.Query(cmd.Context(), query, out)
	switch {
	case errors.Is(err, syscall.EPIPE):
		return nil
	case err != nil && cmd.Context().Err() != nil:
		return errInterrupted
	}
	return err
}
