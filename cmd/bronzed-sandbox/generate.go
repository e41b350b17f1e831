package main

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"math"
	"os"
	"slices"
	"strings"
	"text/tabwriter"
	"time"

	"github.com/spf13/cobra"

	"bronzed/cmd/internal/cli"
	"bronzed/internal/sandbox/generate"
)

const allSources = "all"

type generateFlags struct {
	options        generate.Options
	target         generate.Target
	brokers, until string
	stdout, json   bool
}

func newGenerate() *cobra.Command {
	var f generateFlags
	cmd := &cobra.Command{
		Use:   "generate",
		Short: "Send invented titles, takings, budgets and fan events to Kafka",
		Long: `Send invented titles, takings, budgets and fan events to Kafka.

The sources describe one film studio, and the same flags give the same bytes.
The report counts what the broker acknowledged and the rows that bronzed must
make of it, even when the run is interrupted.`,
		Example: `  bronzed-sandbox generate
  bronzed-sandbox generate --source fan_interactions --count 13000000 --json
  bronzed-sandbox generate --source fan_interactions --rate 500 --bad 0.05
  bronzed-sandbox generate --source box_office --count 1 --stdout`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			runs, err := f.plan()
			if err != nil {
				return cli.Usage(err)
			}
			return f.run(cmd, runs)
		},
	}
	flags := cmd.Flags()
	flags.SortFlags = false
	flags.StringVar(&f.options.Source, "source", allSources, "one of "+strings.Join(generate.Sources(), ", ")+", or all")
	flags.IntVar(&f.options.Count, "count", 0, "messages for each source (default: enough for two years of history)")
	flags.Uint64Var(&f.options.Seed, "seed", 1, "chooses the studio and its fans")
	flags.StringVar(&f.until, "until", "", "the date on which history ends, as 2026-03-04 (default: today, in UTC)")
	flags.Float64Var(&f.options.BadShare, "bad", 0.001, "share of records that must be quarantined, from 0 to 1")
	flags.StringVar(&f.brokers, "brokers", cmp.Or(os.Getenv("BRONZED_KAFKA_BROKERS"), "localhost:9092"),
		"comma-separated addresses; BRONZED_KAFKA_BROKERS sets the default")
	flags.StringVar(&f.target.Topic, "topic", "", "topic for a single source (default: the source's name)")
	flags.IntVar(&f.target.Partitions, "partitions", defaultPartitions, "partitions of a topic that has to be created; 0 creates none")
	flags.Float64Var(&f.target.Rate, "rate", 0, "messages a second (default: flat out)")
	flags.BoolVar(&f.stdout, "stdout", false, "print the messages, tombstones aside, and send none; the report goes to standard error")
	flags.BoolVar(&f.json, "json", false, "write the report as a JSON array, with an object for each source")
	return cmd
}

// plan checks the flags and returns the options for each source to generate.
func (f *generateFlags) plan() ([]generate.Options, error) {
	f.target.Brokers = strings.Fields(strings.ReplaceAll(f.brokers, ",", " "))
	switch {
	case f.target.Topic != "" && f.options.Source == allSources:
		return nil, errors.New("--topic needs a single --source")
	case f.stdout && (f.target.Topic != "" || f.target.Rate != 0):
		return nil, errors.New("--stdout sends nothing, so it takes neither --topic nor --rate")
	case len(f.target.Brokers) == 0:
		return nil, errors.New("--brokers is empty: give an address such as localhost:9092")
	case f.target.Rate < 0 || math.IsNaN(f.target.Rate):
		return nil, fmt.Errorf("--rate is %v: it must be 0 or more", f.target.Rate)
	case f.target.Partitions < 0 || f.target.Partitions > maxPartitions:
		return nil, fmt.Errorf("--partitions is %d: it must be from 0 to %d", f.target.Partitions, maxPartitions)
	}

	// Reading the clock once keeps the sources in one world across midnight.
	until, err := time.Parse(time.DateOnly, cmp.Or(f.until, time.Now().UTC().Format(time.DateOnly)))
	if err != nil {
		return nil, fmt.Errorf("--until is %q: it must be a date such as 2026-03-04", f.until)
	}
	sources := []string{f.options.Source}
	if f.options.Source == allSources {
		sources = generate.Sources()
	}
	runs := slices.Repeat([]generate.Options{f.options}, len(sources))
	for i, source := range sources {
		runs[i].Source, runs[i].Until = source, until
		if _, err := generate.Messages(runs[i]); err != nil {
			return nil, err
		}
	}
	return runs, nil
}

func (f *generateFlags) run(cmd *cobra.Command, runs []generate.Options) error {
	var reports []generate.Report
	var err error
	for _, opts := range runs {
		var report generate.Report
		report, err = f.emit(cmd, opts)
		if err == nil || report.Messages > 0 {
			reports = append(reports, report)
		}
		if err != nil {
			break
		}
	}
	if errors.Is(err, context.Canceled) {
		err = errors.New("interrupted before every message was sent")
	}
	if len(reports) == 0 {
		return err
	}

	out := cmd.OutOrStdout()
	if f.stdout {
		out = cmd.ErrOrStderr()
	}
	if f.json {
		return errors.Join(err, json.NewEncoder(out).Encode(reports))
	}
	return errors.Join(err, writeReportTable(out, reports))
}

func (f *generateFlags) emit(cmd *cobra.Command, opts generate.Options) (generate.Report, error) {
	if f.stdout {
		return generate.Print(cmd.Context(), opts, cmd.OutOrStdout())
	}
	const quietFor = 2 * time.Second
	target, lastLine := f.target, time.Now()
	target.Progress = func(sent int) {
		if time.Since(lastLine) >= quietFor {
			lastLine = time.Now()
			cmd.PrintErrf("%s: %d messages sent\n", opts.Source, sent)
		}
	}
	return generate.Produce(cmd.Context(), opts, target)
}

func writeReportTable(w io.Writer, reports []generate.Report) error {
	var text strings.Builder
	text.WriteString("SOURCE\tMESSAGES\tBYTES\tTOMBSTONES\tEXPECTED ROWS\n")
	for _, r := range reports {
		var rows []string
		for _, lane := range []string{"verified", "guest", "main", "vault", "quarantine"} {
			if n := r.Rows[lane]; n > 0 {
				rows = append(rows, fmt.Sprintf("%s %d", lane, n))
			}
		}
		fmt.Fprintf(&text, "%s\t%d\t%d\t%d\t%s\n", r.Source, r.Messages, r.Bytes, r.Tombstones, strings.Join(rows, ", "))
	}
	table := tabwriter.NewWriter(w, 0, 0, 2, ' ', 0)
	if _, err := io.WriteString(table, text.String()); err != nil {
		return err
	}
	return table.Flush()
}
