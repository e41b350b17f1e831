package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"

	"bronzed/cmd/internal/cli"
	"bronzed/config"
	"bronzed/internal/models/rates"
	"bronzed/internal/snowflake"
	"bronzed/internal/snowflake/provision"
	"bronzed/internal/sys/words"
	"bronzed/internal/wire"
)

type ratesCall struct {
	output     cli.Output
	dryRun     bool
	dbtProject string
}

// ratesReport is what the command did, or would do.
type ratesReport struct {
	// Into is the table, or the seed's file.
	Into   string `json:"into"`
	DryRun bool   `json:"dry_run"`
	provision.RatesLoad
}

func newWarehouseRates() *cobra.Command {
	var c ratesCall
	cmd := &cobra.Command{
		Use:   "rates FILE",
		Short: "Load exchange rates, from a CSV file or the ECB's history",
		Long: `Load exchange rates, from a CSV file or the ECB's history.

This is for a pack that has a table of rates, as the built-in pack does.

FILE has the columns currency_code, valid_from and usd_rate. usd_rate is the dollars
for one unit. FILE can also be the European Central Bank's eurofxref-hist.csv,
zipped or not.

It logs in as admin.user. In one transaction, it adds the file's rates, corrects
those that differ, and removes the example rates dated 1900. Other rates stay. A
second run changes nothing. The pack's tables use the rates from their next refresh.

If dbt owns the table, --dbt makes the same changes to the project's seed.`,
		Example: `  bronzed warehouse rates eurofxref-hist.zip --config bronzed.yaml
  bronzed warehouse rates treasury.csv --config bronzed.yaml --dry-run
  bronzed warehouse rates eurofxref-hist.zip --dbt analytics`,
		Args: cli.Args("FILE"),
		RunE: func(cmd *cobra.Command, args []string) error {
			setup, err := cli.Load(cmd, wire.NeedSettings)
			if err != nil {
				return err
			}
			return c.run(cmd.Context(), setup, args[0])
		},
	}
	cmd.Flags().BoolVar(&c.dryRun, "dry-run", false, "say what would change, and change nothing")
	cmd.Flags().StringVar(&c.dbtProject, "dbt", "",
		"change the seed of the dbt project in this `folder`, and not Snowflake")
	c.output.AddFlag(cmd)
	config.AddFlags(cmd.Flags(), "packs", "snowflake", "admin")
	return cmd
}

func (c *ratesCall) run(ctx context.Context, setup *wire.Setup, path string) error {
	project, err := setup.Project()
	if err != nil {
		return err
	}
	table, ok := project.RatesTable()
	if !ok {
		return cli.Usage(fmt.Errorf("there is no table of rates in the packs: %s", project.Pack.Name()))
	}

	wanted, err := wire.ReadRates(path)
	if err != nil {
		return cli.Usage(err)
	}
	for _, rate := range wanted {
		if rate.IsExample() {
			return cli.Usage(fmt.Errorf("%s has the example rate of %s from %s; "+
				"delete that line, or give it its real first day", path, rate.Currency, rate.From))
		}
	}

	report := ratesReport{DryRun: c.dryRun}
	switch {
	case c.dbtProject != "":
		report.Into = filepath.Join(c.dbtProject, "seeds", strings.ToLower(table.Object)+".csv")
		report.Changes, err = c.changeSeed(report.Into, wanted)
	case setup.Settings.Snowflake.Models == "dbt":
		return cli.Usage(errors.New("snowflake.models is dbt, whose next build would undo a load; " +
			"give the project's folder with --dbt, and then run `dbt build`"))
	case setup.Settings.Snowflake.Models == "none":
		return cli.Usage(errors.New("snowflake.models is none, so there is no table of rates"))
	default:
		report.Into = table.String()
		err = setup.AsAdmin(ctx, func(session *snowflake.Session) (err error) {
			report.RatesLoad, err = provision.LoadRates(ctx, session, setup.Environment(),
				rates.Table{Name: table}, wanted, c.dryRun)
			return err
		})
	}
	if err != nil {
		return err
	}
	return c.output.Print(report, c.describe(report))
}

func (c *ratesCall) changeSeed(path string, wanted []rates.Rate) (rates.Changes, error) {
	content, err := os.ReadFile(path)
	if err != nil {
		err = fmt.Errorf("--dbt: %w; `bronzed warehouse dbt DIR` writes a project", err)
		return rates.Changes{}, cli.Usage(err)
	}
	seed, err := rates.ParseSeed(content)
	if err != nil {
		return rates.Changes{}, fmt.Errorf("%s: %w", path, err)
	}
	changes := rates.Compare(seed, wanted)
	if c.dryRun || changes.Added+changes.Changed+changes.ExamplesRemoved == 0 {
		return changes, nil
	}

	// The seed may have the only copy of some rates, so it is replaced whole or not at all.
	next := path + ".new"
	if err := os.WriteFile(next, []byte(rates.CSV(changes.ApplyTo(seed))), 0o644); err != nil {
		return changes, err
	}
	return changes, os.Rename(next, path)
}

func (c *ratesCall) describe(report ratesReport) string {
	text := fmt.Sprintf("%s: %s added, %d changed, %d unchanged", report.Into,
		words.Plural(report.Added, "rate", "rates"), report.Changed, report.Unchanged)
	if report.ExamplesRemoved > 0 {
		text += ", and " + words.Plural(report.ExamplesRemoved, "example", "examples") + " removed"
	}
	text += ".\n"
	if report.Widened {
		text += "USD_RATE is widened to " + rates.Type +
			", so the dynamic tables that read it refresh in full once.\n"
	}
	switch {
	case c.dryRun:
		text += "That was a dry run: nothing was changed.\n"
	case c.dbtProject != "":
		text += "Run `dbt build` to load the seed.\n"
	}
	return text
}
