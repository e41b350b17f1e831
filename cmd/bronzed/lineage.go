package main

import (
	"errors"
	"fmt"
	"io"
	"log/slog"

	"github.com/spf13/cobra"

	"bronzed/cmd/internal/cli"
	"bronzed/config"
	"bronzed/internal/models"
	"bronzed/internal/models/lineage"
	"bronzed/internal/wire"
)

type lineageFlags struct {
	impact, upstream, format string
	byColumn, asJSON         bool
}

func newLineage() *cobra.Command {
	var flags lineageFlags
	cmd := &cobra.Command{
		Use:   "lineage",
		Short: "Show which columns feed which, from topics to tables and questions",
		Long: `Show which columns feed which, from topics to tables and questions.

The lineage comes from the contracts and from the packs' SQL, so it needs no account
and no data. A pack is a folder of contracts, SQL models and named queries, which
are called questions.

--impact and --upstream take SOURCE.FIELD, SOURCE.PATH or TABLE.COLUMN. They also
take the name of a source, a table or a question. A field that has a path is shown
with it.

A label beside each column says how it uses the input:

  value, token     The input is carried into the column.
  condition, filter, join, group, order
                   The input affects the result, but is not carried into it.
  unknown          The pack's SQL has not been traced.

(rows) means that the input decides which rows the table has, or their order.`,
		Example: `  bronzed lineage --config bronzed.yaml
  bronzed lineage --config bronzed.yaml --impact orders.total_amount
  bronzed lineage --config bronzed.yaml --upstream orders.customer_email --format mermaid
  bronzed lineage --config bronzed.yaml --format cypher > lineage.cypher`,
		Args: cli.Args(),
		RunE: func(cmd *cobra.Command, _ []string) error {
			setup, err := cli.Load(cmd, wire.NeedSettings)
			if err != nil {
				return err
			}
			if err := setup.LeaveOutBadContracts(); err != nil {
				return err
			}

			project, err := setup.ProjectOrBronze()
			if err != nil {
				return err
			}

			view, err := flags.choose(cmd, wholeLineage(project, setup.Log))
			if err != nil {
				return cli.Usage(err)
			}
			return flags.print(cmd.OutOrStdout(), view)
		},
	}
	cmd.Flags().StringVar(&flags.impact, "impact", "", "only what depends on this `name`")
	cmd.Flags().StringVar(&flags.upstream, "upstream", "", "only what this `name` depends on")
	cmd.Flags().StringVar(&flags.format, "format", "tree", "`format` of the result: tree, mermaid, json or cypher")
	cmd.Flags().BoolVar(&flags.asJSON, "json", false, "the same as --format json")
	cmd.Flags().BoolVar(&flags.byColumn, "columns", false,
		"show every column in the whole tree or flowchart, not only the tables")
	config.AddFlags(cmd.Flags(), "schemas")
	return cmd
}

// wholeLineage ends at bronze if there is no pack, or if the contracts lack something that its models need.
func wholeLineage(project models.Project, log *slog.Logger) *lineage.Graph {
	if project.Pack == nil {
		return lineage.Of(project)
	}
	if err := project.Pack.CheckCatalog(project.Catalog); err != nil {
		log.Warn("the lineage ends at bronze", "cause", err)
		return lineage.WithoutModels(project)
	}
	whole := lineage.Of(project)
	for _, warning := range whole.Warnings() {
		log.Warn(warning)
	}
	return whole
}

// choose returns the part of the graph that the flags ask for.
func (f *lineageFlags) choose(cmd *cobra.Command, all *lineage.Graph) (*lineage.View, error) {
	wantsImpact := cmd.Flags().Changed("impact")
	wantsUpstream := cmd.Flags().Changed("upstream")
	if wantsImpact && wantsUpstream {
		return nil, errors.New("give --impact or --upstream, not both")
	}
	if f.asJSON && cmd.Flags().Changed("format") && f.format != "json" {
		return nil, errors.New("give --json or --format, not both")
	}
	if !wantsImpact && !wantsUpstream {
		return all.Whole(), nil
	}

	name := f.impact
	if wantsUpstream {
		name = f.upstream
	}
	nodes, err := all.Find(name)
	if err != nil {
		return nil, err
	}

	f.byColumn = true // only the whole graph is too large to show its columns unasked
	if wantsUpstream {
		return all.Upstream(nodes...), nil
	}
	return all.Impact(nodes...), nil
}

func (f *lineageFlags) print(to io.Writer, view *lineage.View) error {
	format := f.format
	if f.asJSON {
		format = "json"
	}

	switch format {
	case "json":
		return cli.PrintJSON(to, view.Document())
	case "tree":
		_, err := io.WriteString(to, view.Tree(f.byColumn))
		return err
	case "mermaid":
		_, err := io.WriteString(to, view.Mermaid(f.byColumn))
		return err
	case "cypher":
		return view.Cypher(to)
	default:
		return cli.Usage(fmt.Errorf("--format: %q is not one of: tree, mermaid, json, cypher", format))
	}
}
