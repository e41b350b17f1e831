package main

import (
	"context"
	"errors"
	"fmt"
	"math"
	"time"

	"github.com/spf13/cobra"

	"bronzed/cmd/internal/cli"
	"bronzed/config"
	"bronzed/internal/inspect/contract"
	"bronzed/internal/inspect/drift"
	"bronzed/internal/inspect/overview"
	"bronzed/internal/inspect/starter"
	"bronzed/internal/lake/files/restore"
	"bronzed/internal/lake/ledger"
	"bronzed/internal/lake/store"
	"bronzed/internal/models"
	"bronzed/internal/models/lineage"
	"bronzed/internal/wire"
	"bronzed/schemas"
)

// driftsAtOnce is low, as each may read stored rows, a row group at a time.
const driftsAtOnce = 4

// driftCall is what the flags ask for.
type driftCall struct {
	since    ledger.Since
	minShare float64
	write    bool
	files    []schemas.File // of the contracts, with write
	settings []string       // as flags, for the commands that a report advises
}

func newDrift() *cobra.Command {
	var c driftCall
	var since string
	var output cli.Output
	cmd := &cobra.Command{
		Use:   "drift --source NAME",
		Short: "Report how a source's data differs from its contract, or from earlier data",
		Long: `Report how a source's data differs from its contract, or from earlier data.

Such a difference is called drift. The report lists:

  - fields that the contract does not declare;
  - fields that have the wrong type, or have gone missing;
  - values that the contract does not list;
  - listed values whose share of the rows has changed sharply.

Each finding says when it was first seen, which tables it affects, and what edit to
the contract would accept it. The command reads the ledger, and a few stored rows
for each new field or value.

--write adds the undeclared fields to the contract's file, if that is a compatible
change. The exit status is 1 if any drift remains.` + severalSourcesHelp,
		Example: `  bronzed drift --config bronzed.yaml
  bronzed drift --config bronzed.yaml --source orders --since 30d --min-share 0.01 --json
  bronzed drift --config bronzed.yaml --source orders --write`,
		Args: cli.Args(),
		RunE: func(cmd *cobra.Command, _ []string) (err error) {
			c.since, err = ledger.ParseSince(since, time.Now())
			if err != nil {
				return cli.Usage(fmt.Errorf("--since: %w", err))
			}
			if c.minShare < 0 || c.minShare > 1 || math.IsNaN(c.minShare) {
				return cli.Usage(errors.New("--min-share: must be from 0 to 1, such as 0.01 for 1%"))
			}
			c.settings = givenSettings(cmd)

			sources, err := cli.LoadNamed(cmd)
			if err != nil {
				return err
			}
			if c.write {
				c.files, err = sources[0].Setup.ContractFiles()
				if err != nil {
					return cli.Usage(fmt.Errorf("--write: %w", err))
				}
			}
			i := inspection{columns: drift.Columns(), atOnce: driftsAtOnce, examine: c.examine}
			return i.run(cmd, output, sources)
		},
	}
	cmd.Flags().StringVar(&since, "since", "8d",
		"start at this `point`: an entry's number, a time, or a duration such as 36h or 30d")
	cmd.Flags().Float64Var(&c.minShare, "min-share", 0,
		"skip findings that affect less than this `share` of the rows, from 0 to 1")
	cmd.Flags().BoolVar(&c.write, "write", false, "add the undeclared fields to the contract's file")
	output.AddFlag(cmd)
	config.AddFlags(cmd.Flags(), "source", "store", "vault.url", "schemas", "spool")
	return cmd
}

func (c driftCall) examine(ctx context.Context, source examinee) (overview.Report, error) {
	isUnused, err := source.reachStore(ctx)
	if err != nil {
		return nil, err
	}
	if isUnused {
		return nil, overview.ErrUnused
	}
	if !c.write {
		return c.report(ctx, source, nil)
	}

	file, err := drift.OpenContractFile(c.files, source.name())
	if errors.Is(err, drift.ErrNoFile) && !source.isAlone() {
		// Among others, an embedded contract is no fault until its data drifts.
		report, reportErr := c.report(ctx, source, nil)
		if reportErr == nil && report.Err() != nil {
			source.setup.Log.Warn("--write leaves a source out", "cause", err)
		}
		return report, reportErr
	}
	if err != nil {
		return nil, cli.Usage(fmt.Errorf("--write: %w", err))
	}
	return c.report(ctx, source, file)
}

// report also adds the undeclared fields to a file, unless that is nil.
func (c driftCall) report(ctx context.Context, source examinee, file *drift.ContractFile) (*drift.Report, error) {
	setup := source.setup
	log := setup.Log
	if !source.isAlone() {
		log = log.With("source", source.name())
	}

	survey, err := surveyLedger(ctx, source, c.since)
	if err != nil {
		return nil, err
	}
	if survey.Unreadable != nil {
		if file != nil {
			return nil, fmt.Errorf("--write: read the rows that have the new names: %w", survey.Unreadable)
		}
		log.Warn("some stored rows cannot be read, so the names in them are withheld", "error", survey.Unreadable)
	}
	if err := readValues(ctx, setup, survey); err != nil {
		if file != nil {
			return nil, fmt.Errorf("--write: read the rows that have the new fields: %w", err)
		}
		// Whoever may read the ledger need not have the vault.
		log.Warn("the stored rows cannot be read, so the advice on new fields goes by their names", "error", err)
	}

	project, err := setup.ProjectOrBronze()
	if err != nil {
		return nil, err
	}
	report, err := survey.Report(c.minShare, downstreamOf(project, setup.Loads()), c.settings)
	if err != nil || file == nil {
		return report, err
	}
	return report, report.Write(file, func(old, next *schemas.Contract) []contract.Change {
		return contract.Check(old, next, project.Pack, project.Catalog)
	})
}

// givenSettings returns the flags that another command needs to work on the same contracts and stores.
func givenSettings(cmd *cobra.Command) (flags []string) {
	keys := []string{"config"}
	for _, setting := range config.Describe() {
		keys = append(keys, setting.Key)
	}
	for _, key := range keys {
		if key != "source" && cmd.Flags().Changed(key) {
			flags = append(flags, starter.Flag(key, cmd.Flag(key).Value.String()))
		}
	}
	return flags
}

func readValues(ctx context.Context, setup *wire.Setup, survey *drift.Survey) error {
	if !survey.HasNewKeys() {
		return nil
	}
	stores, err := setup.Stores(ctx)
	if err != nil {
		return err
	}
	files := restore.Reader{Stores: stores, Ledger: setup.Ledger(stores.Main), ScratchDir: setup.Settings.Spool.Dir}
	return survey.ReadValues(ctx, files)
}

// downstreamOf answers a report's questions about the tables that a source feeds.
func downstreamOf(project models.Project, isLoaded bool) drift.Warehouse {
	pack := project.Pack
	return drift.Warehouse{
		IsLoaded: isLoaded,
		Reaches: func(c *schemas.Contract, field string) []string {
			with := project
			with.Catalog = project.Catalog.With(c.Name, c)
			return lineage.Reaches(with, c.Name, field)
		},
		Builds: func(c *schemas.Contract) bool {
			return pack == nil || (pack.CheckCatalog(project.Catalog) == nil && pack.Accepts(c))
		},
	}
}

func surveyLedger(ctx context.Context, source examinee, since ledger.Since) (*drift.Survey, error) {
	setup := source.setup
	mainStore, err := setup.MainStore(ctx)
	if err != nil {
		return nil, err
	}

	defer source.bar.Clear()
	showProgress := func(done, total int64) { source.bar.Show("entries", done, total) }
	l := setup.Ledger(mainStore)
	survey, err := drift.Read(ctx, l, setup.Contract, since, showProgress)
	if err != nil || !survey.LacksNames() {
		return survey, err
	}

	stores, err := setup.Stores(ctx)
	if err != nil {
		stores = store.Pair{Main: mainStore} // most names are in bronze
	}
	return survey.ReadNames(ctx, restore.Reader{Stores: stores, Ledger: l, ScratchDir: setup.Settings.Spool.Dir})
}
