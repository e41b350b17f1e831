package main

import (
	"fmt"

	"github.com/spf13/cobra"

	"bronzed/cmd/internal/cli"
	"bronzed/internal/repair/rewrite"
	"bronzed/internal/sys/words"
	"bronzed/internal/wire"
)

func newCompact() *cobra.Command {
	var r repair
	cmd := &cobra.Command{
		Use:   "compact --source NAME",
		Short: "Merge small files into files of full size",
		Long: `Merge small files into files of full size.

It merges the files below batch.min_size, including those of the vault and of
quarantine. No value changes, and Snowflake's tables are not touched. If the source
is loaded into Snowflake, merged files go to compacted/, where no pipe sees them.

You can run it while daemons and repairs run. If it is interrupted, run it again.
To have the daemon compact by itself, set compaction.every.`,
		Example: `  bronzed compact --config bronzed.yaml --source orders --dry-run
  bronzed compact --config bronzed.yaml --source orders`,
		Args: cli.Args(),
	}
	run := func(cmd *cobra.Command, _ []string) error {
		cfg, err := r.open(wire.NeedSource, wire.AddsRows)
		if err != nil {
			return err
		}
		r.setup.Memory().Enforce()

		done, err := rewrite.Compact(cmd.Context(), cfg)
		if err != nil && done.FilesMerged == 0 {
			return err
		}
		return r.report(done, describeCompaction(&r, done), err)
	}

	r.bind(cmd, run, "batch", "limits", "loader", "snowflake")
	r.output.AddFlag(cmd)
	return cmd
}

func describeCompaction(r *repair, done rewrite.Compacted) string {
	merged := fmt.Sprintf(
		"%s %s (%s)",
		r.verb("Merged", "merge"),
		words.Plural(done.FilesMerged, "small file", "small files"),
		words.Bytes(done.BytesMerged),
	)

	var text string
	switch {
	case done.FilesMerged == 0:
		text = "Nothing is worth merging.\n"
	case r.dryRun:
		text = merged + ".\n"
	default:
		text = fmt.Sprintf("%s into %s (%s).\n",
			merged, words.Plural(done.FilesWritten, "file", "files"), words.Bytes(done.BytesWritten))
	}

	if done.Small > 0 {
		text += fmt.Sprintf(
			"Still small, with too few others to merge with: %s.\n",
			words.Plural(done.Small, "file", "files"),
		)
	}
	if done.Waiting > 0 {
		text += fmt.Sprintf(
			"Not loaded yet, and so left as they are: %s.\n",
			words.Plural(done.Waiting, "file", "files"),
		)
	}
	return text + r.noteOfKeptFiles(done.FilesMerged)
}
