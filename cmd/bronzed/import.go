package main

import (
	"fmt"
	"time"

	"github.com/spf13/cobra"

	"bronzed/cmd/internal/cli"
	"bronzed/internal/repair/backfill"
	"bronzed/internal/sys/words"
	"bronzed/internal/wire"
)

func newImport() *cobra.Command {
	var r repair
	var asOf, key string
	var headers []string
	cmd := &cobra.Command{
		Use:   "import --source NAME PATH...",
		Short: "Land CSV and JSON Lines files that were never in Kafka",
		Long: `Land CSV and JSON Lines files that were never in Kafka.

A PATH is a file or a folder, on disk or in a bucket. Files may be gzipped, and of
any size. Their personal values become tokens, as those from Kafka do. The column
_topic has the file's name. A row that does not fit the contract is quarantined, and
does not fail the import.

The same content lands only once, whatever the file is called. If an import is
interrupted, run it again.

--as-of decides which row is the latest for a key. Without it, every record from
Kafka counts as newer than an imported row. A later import counts as newer than an
earlier one.`,
		Example: `  bronzed import --config bronzed.yaml --source orders --as-of 2024-01-01 orders-2023.jsonl.gz
  bronzed import --config bronzed.yaml --source orders 's3://archive/orders/2023?region=eu-west-1'`,
		Args: cli.Args("PATH..."),
	}
	run := func(cmd *cobra.Command, paths []string) error {
		envelope, err := newEnvelope(key, headers)
		if err != nil {
			return cli.Usage(err)
		}
		envelope.Timestamp, err = parseAsOf(asOf)
		if err != nil {
			return cli.Usage(err)
		}

		cfg, err := r.open(wire.NeedKey, wire.AddsRows)
		if err != nil {
			return err
		}
		inputs, err := backfill.FindInputs(cmd.Context(), paths, cfg.Source.ScratchDir)
		if err != nil {
			return cli.Usage(err)
		}

		opts := backfill.ImportOptions{Inputs: inputs, Envelope: envelope, Report: r.printImported}
		return backfill.Import(cmd.Context(), cfg, opts)
	}

	r.bind(cmd, run, "batch", "limits", "loader", "snowflake")
	r.output.AddLinesFlag(cmd, "file's outcome")
	cmd.Flags().StringVar(&asOf, "as-of", "", "date or `time` that stands for the Kafka timestamp, and so says which "+
		"rows are the latest (default: before every record from Kafka)")
	cmd.Flags().StringVar(&key, "key", "", "Kafka `key` to give the rows, for example to choose a producer's dialect")
	cmd.Flags().StringArrayVar(&headers, "header", nil, "Kafka header to give the rows, as `name=value`; may repeat")
	return cmd
}

// parseAsOf returns the zero time for no text.
func parseAsOf(text string) (time.Time, error) {
	if text == "" {
		return time.Time{}, nil
	}
	asOf, ok := words.ParseTime(text)
	if !ok || asOf.Unix() < 0 {
		return time.Time{}, fmt.Errorf(
			"--as-of: %q is not a time since 1970, such as 2026-03-14 or 2026-03-14T10:00:00Z", text)
	}
	return asOf, nil
}

// printImported prints one file's outcome. It ignores a failure to print, as a closed
// pipe is no reason to stop the import half way.
func (r *repair) printImported(file backfill.Imported) {
	r.progress.Clear()
	outcome := r.verb("landed", "land") + " " + words.Counts(file.Rows)
	switch {
	case file.Error != "":
		outcome = "not read: " + file.Error
	case len(file.Rows) > 0 && file.Before:
		outcome += ", which an earlier run had not got to"
	case file.Before:
		outcome = "this content has landed before"
	case len(file.Rows) == 0:
		outcome = "it is empty"
	}
	_ = r.output.PrintLine(file, words.Printable(file.Name)+": "+outcome+"\n")
}
