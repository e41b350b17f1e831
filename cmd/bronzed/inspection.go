package main

import (
	"context"
	"fmt"
	"io"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"bronzed/cmd/internal/cli"
	"bronzed/internal/inspect/overview"
	"bronzed/internal/inspect/starter"
	"bronzed/internal/sys/progress"
	"bronzed/internal/wire"
)

// sourcesAtOnce is how many an inspection examines side by side. Each has a few connections of its own.
const sourcesAtOnce = 8

// severalSourcesHelp ends the help of each inspection.
const severalSourcesHelp = `

--source takes one name, several, or '*' for every contract. With several it prints
one table, with the worst source first. The details of each problem follow. The
exit status is then 1 if any source has a fault, such as an invalid contract.`

// inspection is a command that reports on each of the named sources: status, doctor, audit or drift.
type inspection struct {
	columns []string // of the table for several sources
	atOnce  int
	examine func(context.Context, examinee) (overview.Report, error)
}

// examinee is a source that an inspection examines.
type examinee struct {
	setup *wire.Setup
	bar   *progress.Bar
	// outages is shared with the other sources, and is nil if there are none.
	outages *overview.Outages
	// configFlag is for the commands that a report advises. It is empty unless --config was given.
	configFlag string
}

// run prints the report of the only source, or the overview of several.
func (i inspection) run(cmd *cobra.Command, output cli.Output, sources []wire.Named) error {
	bar := &progress.Bar{To: cmd.ErrOrStderr()}
	configFlag := givenConfig(cmd)
	var report cli.Report
	var err error
	if len(sources) == 1 {
		report, err = i.examine(cmd.Context(), examinee{setup: sources[0].Setup, bar: bar, configFlag: configFlag})
	} else {
		report, err = i.examineAll(cmd.Context(), sources, bar, configFlag)
	}
	bar.Clear()
	if err != nil {
		return err
	}
	return output.PrintReport(report)
}

func (i inspection) examineAll(
	ctx context.Context, sources []wire.Named, bar *progress.Bar, configFlag string,
) (cli.Report, error) {
	// A wrong store.url is a fault of the settings, and not of each source.
	if _, err := sources[0].Setup.MainStore(ctx); err != nil {
		return nil, err
	}

	cfg := overview.Config{
		Columns:  i.columns,
		AtOnce:   i.atOnce,
		Progress: func(done int) { bar.Show("sources", int64(done), int64(len(sources))) },
	}
	outages := new(overview.Outages)
	for _, source := range sources {
		e := examinee{setup: source.Setup, bar: &progress.Bar{To: io.Discard}, outages: outages, configFlag: configFlag}
		cfg.Sources = append(cfg.Sources, overview.Source{
			Name:        source.Name,
			BadContract: source.Fault,
			Examine:     func(ctx context.Context) (overview.Report, error) { return i.examine(ctx, e) },
		})
	}
	return overview.Run(ctx, cfg)
}

// givenConfig returns --config as it was given, written for a shell, or else "".
func givenConfig(cmd *cobra.Command) string {
	if !cmd.Flags().Changed("config") {
		return ""
	}
	return starter.Flag("config", cmd.Flag("config").Value.String())
}

func (e examinee) doctorCommand() string {
	return strings.TrimSpace("bronzed doctor --source " + e.name() + " " + e.configFlag)
}

func (e examinee) isAlone() bool { return e.outages == nil }

func (e examinee) name() string { return e.setup.Settings.Source }

// reachStore fails at once if the other sources have found the main store away. It also reports whether
// the source is unused: it has no ledger, and only a * has named it.
func (e examinee) reachStore(ctx context.Context) (isUnused bool, err error) {
	if e.isAlone() {
		return false, nil
	}
	const timeout = 30 * time.Second
	var hasLedger bool
	err = e.outages.Try("store", e.name(), func() (err error) {
		ctx, cancel := context.WithTimeout(ctx, timeout)
		defer cancel()
		hasLedger, err = e.setup.HasLedger(ctx)
		return err
	})
	if err != nil {
		return false, fmt.Errorf("read the ledger: %w; next: %s", err, e.doctorCommand())
	}
	return !hasLedger && !e.setup.Settings.NamesInFull(e.name()), nil
}

// reachBroker is reachStore for the broker.
func (e examinee) reachBroker(ctx context.Context) error {
	if e.isAlone() {
		return nil
	}
	return e.outages.Try("broker", e.name(), func() error {
		topic := e.setup.Topic()
		_, err := topic.CountBrokers(ctx)
		return err
	})
}
