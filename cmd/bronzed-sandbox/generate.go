package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"os"
	"strings"
	"time"

	"github.com/dustin/go-humanize"
	"github.com/spf13/cobra"

	"bronzed/cmd/internal/cli"
	"bronzed/config"
	"bronzed/internal/sys/words"
	"bronzed/internal/wire"
	"bronzed/packs/studio/generate"
)

const allSources = "all"

type generateFlags struct {
	options generate.Options
	target  generate.Target
	until   string
	stdout  bool
	output  cli.Output
}

func newGenerate() *cobra.Command {
	var f generateFlags
	cmd := &cobra.Command{
		Use:   "generate",
		Short: "Send invented titles, takings, budgets and fan events to Kafka",
		Long: `Send invented titles, takings, budgets and fan events to Kafka.

Without --source it sends all of ` + strings.Join(generate.Sources(), ", ") + `.
They describe one film studio. The same flags always give the same bytes. If you
use TLS, SASL or a settings file, you must give --kafka.brokers as a flag.

The report counts the messages that the broker acknowledged, and the rows that
bronzed must make of them. It is printed even if the run is interrupted.`,
		Example: `  bronzed-sandbox generate
  bronzed-sandbox generate --source fan_interactions --count 13000000 --json
  bronzed-sandbox generate --source fan_interactions --rate 500 --bad 0.05
  bronzed-sandbox generate --source box_office --count 1 --stdout`,
		Args: cli.Args(),
		RunE: func(cmd *cobra.Command, _ []string) error {
			setup, err := cli.Load(cmd, wire.NeedSettings)
			if err != nil {
				return err
			}
			// Only a single source's topic is taken from its contract.
			if err := setup.RequireValid(setup.Settings.Source); err != nil {
				return err
			}
			runs, err := f.plan(setup, cmd.Flags().Changed)
			if err != nil {
				return cli.Usage(err)
			}
			return f.run(cmd, runs)
		},
	}
	flags := cmd.Flags()
	flags.IntVar(&f.options.Count, "count", 0,
		"`number` of messages for each source (default: enough for two years of history)")
	flags.Uint64Var(&f.options.Seed, "seed", 1, "`number` that chooses the studio and its fans")
	flags.StringVar(&f.until, "until", "", "`date` on which history ends (default: today, in UTC)")
	flags.Float64Var(&f.options.BadShare, "bad", 0.001, "`share` of records that must be quarantined, from 0 to 1")
	flags.IntVar(&f.target.Partitions, "partitions", defaultPartitions,
		"`number` of partitions of a topic that has to be created; 0 creates none")
	flags.Float64Var(&f.target.Rate, "rate", 0, "most `messages` a second (default: no limit)")
	flags.BoolVar(&f.stdout, "stdout", false,
		"print the messages, tombstones aside, and send none; the report goes to standard error")
	f.output.AddFlag(cmd)
	config.AddFlags(flags, "source", "kafka.brokers", "kafka.topic", "kafka.tls", "kafka.sasl")
	return cmd
}

// plan checks the flags and returns the options for each source to generate.
func (f *generateFlags) plan(setup *wire.Setup, isGiven func(flag string) bool) ([]generate.Options, error) {
	topic := setup.Topic()
	f.options.Source = cmp.Or(setup.Settings.Source, allSources)
	f.target.Brokers = topic.Brokers
	f.target.Options = topic.Options
	if topic.Topic != setup.Settings.Source {
		f.target.Topic = topic.Topic
	}

	mayBeReal := isGiven("config") || os.Getenv(config.EnvName("config")) != "" || len(topic.Options) > 0
	if mayBeReal && !isGiven("kafka.brokers") && !f.stdout {
		return nil, errors.New("the settings may be those of a real cluster, and this sends invented records; " +
			"if that is meant, give --kafka.brokers")
	}
	if f.target.Topic != "" && f.options.Source == allSources {
		return nil, errors.New("kafka.topic: needs a single --source")
	}
	if f.stdout && f.target.Rate != 0 {
		return nil, errors.New("--rate: --stdout sends nothing")
	}
	if f.target.Rate < 0 || math.IsNaN(f.target.Rate) {
		return nil, errors.New("--rate: must be 0 or more")
	}
	if f.target.Partitions < 0 || f.target.Partitions > maxPartitions {
		return nil, fmt.Errorf("--partitions: must be from 0 to %d", maxPartitions)
	}

	// Read the clock once, so that all sources end on the same day even if midnight passes.
	until, err := time.Parse(time.DateOnly, cmp.Or(f.until, time.Now().UTC().Format(time.DateOnly)))
	if err != nil {
		return nil, errors.New("--until: must be a date such as 2026-03-04")
	}

	sources := []string{f.options.Source}
	if setup.Settings.NamesSeveralSources() {
		sources = setup.Settings.ChooseSources(generate.Sources())
	} else if f.options.Source == allSources {
		sources = generate.Sources()
	}
	var runs []generate.Options
	for _, source := range sources {
		opts := f.options
		opts.Source = source
		opts.Until = until
		// Messages checks the options, so a wrong one is reported before anything is sent.
		if _, err := generate.Messages(opts); err != nil {
			return nil, err
		}
		runs = append(runs, opts)
	}
	return runs, nil
}

func (f *generateFlags) run(cmd *cobra.Command, runs []generate.Options) error {
	reports, err := f.emitAll(cmd, runs)
	if errors.Is(err, context.Canceled) {
		err = errors.New("interrupted before every message was sent")
	}
	if len(reports) == 0 {
		return err
	}

	if f.stdout {
		cmd.SetOut(cmd.ErrOrStderr())
	}
	printErr := f.output.Print(map[string]any{"sources": reports}, reportTable(reports))
	return errors.Join(err, printErr)
}

// emitAll stops at the first failure, and still returns the reports of what was sent.
func (f *generateFlags) emitAll(cmd *cobra.Command, runs []generate.Options) ([]generate.Report, error) {
	var reports []generate.Report
	for _, opts := range runs {
		report, err := f.emit(cmd, opts)
		if err == nil || report.Messages > 0 {
			reports = append(reports, report)
		}
		if err != nil {
			return reports, err
		}
	}
	return reports, nil
}

func (f *generateFlags) emit(cmd *cobra.Command, opts generate.Options) (generate.Report, error) {
	if f.stdout {
		return generate.Print(cmd.Context(), opts, cmd.OutOrStdout())
	}

	const progressEvery = 2 * time.Second
	lastLine := time.Now()
	target := f.target
	target.Progress = func(sent int) {
		if time.Since(lastLine) >= progressEvery {
			lastLine = time.Now()
			cmd.PrintErrf("%s: %d messages sent\n", opts.Source, sent)
		}
	}
	return generate.Produce(cmd.Context(), opts, target)
}

func reportTable(reports []generate.Report) string {
	rows := [][]string{{"SOURCE", "MESSAGES", "BYTES", "TOMBSTONES", "EXPECTED ROWS"}}
	for _, r := range reports {
		rows = append(rows, []string{
			r.Source,
			humanize.Comma(r.Messages),
			words.Bytes(r.Bytes),
			humanize.Comma(r.Tombstones),
			words.Counts(r.Rows),
		})
	}
	return words.Table(rows)
}
