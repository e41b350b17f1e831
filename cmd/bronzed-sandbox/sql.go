package main

import (
	"errors"
	"fmt"
	"os/signal"
	"syscall"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"bronzed/cmd/internal/cli"
	"bronzed/config"
	"bronzed/internal/sandbox/duckwarehouse"
	"bronzed/internal/wire"
)

func newSQL() *cobra.Command {
	var flags queryFlags
	cmd := &cobra.Command{
		Use:   `sql "SELECT …"`,
		Short: "Query the landed files with DuckDB",
		Long: `Query the landed files with DuckDB.

Give it the daemon's settings. It reads exactly the files that the ledger lists as
published. The tables have their Snowflake names, in any letter case. SHOW ALL TABLES
lists them. By default, a source named orders has:

  RAW.SPE.ORDERS              Its rows (bronze), with tokens for personal values.
  RAW.SPE.ORDERS_CURRENT      The latest row for each key, if the contract has a key.
  SILVER.SECURE.ORDERS_VAULT  The personal values, if it has any.

A pack adds its own tables (silver and gold). They are computed from bronze when a
query reads them. Only SILVER.SECURE needs access to the vault. If the store is a
bucket, the tables that a query reads are first copied to TMPDIR.`,
		Example: `  bronzed-sandbox sql --config bronzed.yaml "SHOW ALL TABLES"
  bronzed-sandbox sql --config bronzed.yaml "SELECT status, count(*) FROM RAW.SPE.ORDERS GROUP BY 1"
  bronzed-sandbox sql --config bronzed.yaml "SELECT raw_json->>'$.shipping.country' FROM RAW.SPE.ORDERS LIMIT 5"
  bronzed-sandbox sql --config bronzed.yaml --format csv "SELECT * FROM RAW.SPE.ORDERS" > orders.csv`,
		Args: cli.Args("the query"),
		RunE: func(cmd *cobra.Command, args []string) error {
			setup, err := cli.Load(cmd, wire.NeedSettings)
			if err != nil {
				return err
			}
			if err := setup.LeaveOutBadContracts(); err != nil {
				return err
			}
			return flags.run(cmd, setup, args[0])
		},
	}
	flags.addTo(cmd.Flags())
	return cmd
}

// queryFlags are what sql and query share.
type queryFlags struct {
	format string
	asJSON bool
}

func (f *queryFlags) addTo(flags *pflag.FlagSet, sections ...string) {
	flags.StringVar(&f.format, "format", "table", "`format` of the result: table, csv, or json with an object a line")
	flags.BoolVar(&f.asJSON, "json", false, "the same as --format json")
	addWarehouseFlags(flags, sections...)
}

// addWarehouseFlags adds the settings that withWarehouse needs, and those of some more sections.
func addWarehouseFlags(flags *pflag.FlagSet, sections ...string) {
	config.AddFlags(flags, append(sections, "store", "vault.url", "schemas", "rates")...)
}

func (f *queryFlags) run(cmd *cobra.Command, setup *wire.Setup, query string) error {
	if f.asJSON {
		f.format = "json"
	}
	out, err := duckwarehouse.NewOutput(f.format, cmd.OutOrStdout())
	if err != nil {
		return cli.Usage(fmt.Errorf("--format: %w", err))
	}
	return withWarehouse(cmd, setup, func(w duckwarehouse.Warehouse) error {
		return w.Query(cmd.Context(), query, out)
	})
}

// withWarehouse runs work that prints what it reads from the stores.
func withWarehouse(cmd *cobra.Command, setup *wire.Setup, work func(duckwarehouse.Warehouse) error) error {
	pack, err := setup.Pack()
	if err != nil {
		return err
	}
	rates, err := setup.SandboxRates()
	if err != nil {
		return err
	}
	stores, err := setup.Stores(cmd.Context())
	if err != nil {
		return err
	}

	// When a reader such as head closes the pipe, the scratch folder must still be removed.
	signal.Ignore(syscall.SIGPIPE)

	err = work(duckwarehouse.Warehouse{
		Catalog:     setup.Catalog,
		Pack:        pack,
		Environment: setup.Environment(),
		Stores:      stores,
		Log:         setup.Log,
		Rates:       rates,
	})
	if errors.Is(err, syscall.EPIPE) {
		return nil
	}
	if err != nil && cmd.Context().Err() != nil {
		return cmd.Context().Err()
	}
	return err
}
