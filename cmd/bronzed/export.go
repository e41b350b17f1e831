package main

import (
	"bufio"
	"errors"

	"github.com/spf13/cobra"

	"bronzed/cmd/internal/cli"
	"bronzed/internal/repair/erase"
	"bronzed/internal/repair/rewrite"
	"bronzed/internal/sys/words"
)

type exportCall struct {
	repair repair
	who    peopleFlags
}

func newExport() *cobra.Command {
	var c exportCall
	cmd := &cobra.Command{
		Use:   "export --source NAME --subject ID",
		Short: "Print everything that is stored about a person, for an access request",
		Long: `Print everything that is stored about a person, for an access request.

Name the person by --email, or by --subject: their id, in the field that the contract
names as pii.subject. To search every source, give --source '*'.

It finds the rows that erase --events would remove. It prints each as a line of
JSON, with the original values in place of the tokens. It changes no row.

Read the quarantined rows before you hand them over, as they may be about other
people too. Those that only mention the person, and have other people's ids, are
left out.`,
		Example: `  (umask 077; bronzed export --config bronzed.yaml --source orders \
     --email ann@mail.example > ann.jsonl)`,
		Args: cli.Args(),
	}
	c.repair.bind(cmd, c.run)
	c.who.add(cmd)
	return cmd
}

func (c *exportCall) run(cmd *cobra.Command, _ []string) error {
	named, err := c.who.open(cmd)
	if err != nil {
		return err
	}
	var sources []rewrite.Source
	for _, setup := range named.searched {
		source, err := c.repair.configureToRead(setup)
		if err != nil {
			return err
		}
		sources = append(sources, source)
	}

	out := bufio.NewWriter(cmd.OutOrStdout())
	encoder := cli.JSONLines(out)
	rows := 0
	give := func(row erase.ExportedRow) error {
		rows++
		if c.repair.dryRun {
			return nil
		}
		return encoder.Encode(row)
	}
	unreached, exportErr := erase.Export(cmd.Context(), sources, c.who.people, c.repair.dryRun, give)
	flushErr := out.Flush() // even after a failure, so that the last line is whole
	if err := errors.Join(exportErr, flushErr); err != nil {
		return err
	}

	notes := describeUnreached(unreached)
	if unreached.Expired {
		notes += "Some batches have expired. " +
			"Their rows are not in this export, and Snowflake's tables still have them.\n"
	}
	c.repair.progress.Clear()
	cmd.PrintErrf("%s %s.\n%s", c.repair.verb("Exported", "export"), words.Plural(rows, "row", "rows"), notes)
	return checkNoneAmbiguous(unreached)
}
