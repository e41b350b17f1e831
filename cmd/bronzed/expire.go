package main

import (
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"bronzed/cmd/internal/cli"
	"bronzed/internal/repair/rewrite"
	"bronzed/internal/sys/words"
	"bronzed/internal/wire"
)

func newExpire() *cobra.Command {
	var r repair
	var date string
	cmd := &cobra.Command{
		Use:   "expire --source NAME --before DATE",
		Short: "Delete old files, but keep their rows in Snowflake",
		Long: `Delete old files, but keep their rows in Snowflake.

It deletes the files of each batch that was first ingested before the date, in UTC.
That includes the batch's vault and quarantine files. Those rows can never be
replayed again. The ledger records the deletion, so audit does not report the files
as missing.

You can run it while the daemons run. If it is interrupted, run it again.`,
		Example: `  bronzed expire --config bronzed.yaml --source orders --before 2025-01-01 --dry-run
  bronzed expire --config bronzed.yaml --source orders --before 2025-01-01 --yes`,
		Args: cli.Args(),
	}
	run := func(cmd *cobra.Command, _ []string) error {
		before, err := parseDate("--before", date)
		if err != nil {
			return err
		}
		if before.IsZero() {
			return cli.Usage(errors.New("--before: give a date, such as 2025-01-01"))
		}
		cfg, err := r.open(wire.NeedSource, wire.AddsRows)
		if err != nil {
			return err
		}

		changes, err := rewrite.Expire(cmd.Context(), cfg, before, func(c rewrite.Changes) bool {
			return r.confirm(fmt.Sprintf("This deletes %s of %s, with rows: %s.\n",
				words.Plural(c.FilesRetired, "file", "files"),
				words.Plural(c.Batches, "batch", "batches"),
				words.Counts(c.Retired)))
		})
		return r.reportChanges("Expired", "expire", changes, err)
	}

	r.bind(cmd, run, "loader", "snowflake")
	r.output.AddFlag(cmd)
	r.addYes()
	cmd.Flags().StringVar(&date, "before", "", "first `date` to keep")
	return cmd
}
