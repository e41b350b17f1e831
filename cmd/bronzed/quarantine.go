package main

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"bronzed/cmd/internal/cli"
	"bronzed/config"
	"bronzed/internal/inspect/quarantine"
	"bronzed/internal/wire"
	"bronzed/router/reject"
)

func newQuarantine() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "quarantine",
		Short: "Look at the rows that did not land",
		Long: `Look at the rows that did not land.

A message that cannot become a row is not dropped. It is kept in quarantine, with
the reason. After you fix the contract, redrive lands it.`,
		Example: `  bronzed quarantine list --config bronzed.yaml --source orders
  bronzed quarantine show --config bronzed.yaml --source orders 0:1234`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error { return cmd.Help() },
	}
	cmd.AddCommand(newQuarantineList(), newQuarantineShow())
	return cmd
}

// quarantineCall is what list and show have in common.
type quarantineCall struct {
	query  quarantine.Query
	output cli.Output
}

func (c *quarantineCall) addFlags(cmd *cobra.Command) {
	cmd.Flags().StringVar(&c.query.Reason, "reason", "", "only rows with this `code`, such as invalid_field")
	cmd.Flags().StringVar(&c.query.Field, "field", "", "only rows that were quarantined for the field of this `name`")
	config.AddFlags(cmd.Flags(), "source", "store", "vault.url", "schemas", "spool")
}

func (c *quarantineCall) open(cmd *cobra.Command) (quarantine.Reader, error) {
	reasons := reject.Reasons()
	if c.query.Reason != "" && !slices.Contains(reasons, c.query.Reason) {
		err := fmt.Errorf("--reason: %q is not one of: %s", c.query.Reason, strings.Join(reasons, ", "))
		return quarantine.Reader{}, cli.Usage(err)
	}

	setup, err := cli.Load(cmd, wire.NeedSource)
	if err != nil {
		return quarantine.Reader{}, err
	}
	return setup.Quarantine(cmd.Context())
}

func newQuarantineList() *cobra.Command {
	var call quarantineCall
	cmd := &cobra.Command{
		Use:   "list --source NAME",
		Short: "Count quarantined rows by reason and field, with a few positions of each",
		Long: `Count quarantined rows by reason and field, with a few positions of each.

A message that cannot become a row is not dropped. It is kept in quarantine, with
the reason. A position is PARTITION:OFFSET, which quarantine show takes.`,
		Example: `  bronzed quarantine list --config bronzed.yaml --source orders
  bronzed quarantine list --config bronzed.yaml --source orders --field placed_at --json`,
		Args: cli.Args(),
		RunE: func(cmd *cobra.Command, _ []string) error {
			reader, err := call.open(cmd)
			if err != nil {
				return err
			}
			groups, err := quarantine.Summarise(reader.Rows(cmd.Context(), call.query))
			if err != nil {
				return err
			}

			summary := quarantine.Summary{Groups: groups}
			if len(groups) == 0 {
				return call.output.Print(summary, call.query.NoMatch())
			}
			return call.output.Print(summary, summary.String())
		},
	}
	call.output.AddFlag(cmd)
	call.addFlags(cmd)
	return cmd
}

func newQuarantineShow() *cobra.Command {
	call := quarantineCall{query: quarantine.Query{Content: true}}
	var limit uint
	cmd := &cobra.Command{
		Use:   "show --source NAME [PARTITION:OFFSET...]",
		Short: "Show quarantined rows, the newest batch first",
		Long: `Show quarantined rows, the newest batch first.

For each row it prints why it was quarantined, and what was sent. A message that may
be personal is kept in the vault, and is shown only with --reveal-pii.

With --json, each row is one line. It has all the bytes that were sent, in base64.`,
		Example: `  bronzed quarantine show --config bronzed.yaml --source orders --reason invalid_field
  bronzed quarantine show --config bronzed.yaml --source orders 3:1041 --reveal-pii`,
		RunE: func(cmd *cobra.Command, args []string) error {
			for _, arg := range args {
				position, err := quarantine.ParsePosition(arg)
				if err != nil {
					return cli.Usage(err)
				}
				call.query.Positions = append(call.query.Positions, position)
			}
			reader, err := call.open(cmd)
			if err != nil {
				return err
			}
			return call.show(cmd, reader, limit)
		},
	}
	cmd.Flags().BoolVar(&call.query.RevealPII, "reveal-pii", false, "show what was sent even if it may be personal")
	cmd.Flags().UintVar(&limit, "limit", 10, "most `rows` to show; 0 shows all")
	call.output.AddLinesFlag(cmd, "row")
	call.addFlags(cmd)
	return cmd
}

func (c *quarantineCall) show(cmd *cobra.Command, reader quarantine.Reader, limit uint) error {
	var shown uint
	for row, err := range reader.Rows(cmd.Context(), c.query) {
		if err != nil {
			return err
		}
		if limit > 0 && shown == limit {
			cmd.PrintErrf("There are more than these %d; see --limit.\n", shown)
			return nil
		}
		if err := c.output.PrintLine(row, row.Paragraph()); err != nil {
			return err
		}
		shown++
	}
	if shown > 0 {
		return nil
	}

	if len(c.query.Positions) > 0 {
		return errors.New("no such row is in quarantine")
	}
	cmd.PrintErr(c.query.NoMatch())
	return nil
}
