package main

import (
	"github.com/spf13/cobra"

	"bronzed/cmd/internal/cli"
	"bronzed/config"
	"bronzed/internal/models"
	"bronzed/internal/models/graph"
	"bronzed/internal/snowflake"
	"bronzed/internal/wire"
)

func newGraph() *cobra.Command {
	var statePath string
	cmd := &cobra.Command{
		Use:   "graph",
		Short: "Export the pack's graph from Snowflake, as Cypher for Neo4j",
		Long: `Export the pack's graph from Snowflake, as Cypher for Neo4j.

A pack is a folder with the contracts and the SQL of one business domain.
This command logs in as admin.user, and reads the pack's cleaned tables (silver).
The analyst's role is enough. It changes nothing. The script has no personal values.

You can load a script twice. A later script updates the graph, and deletes what has
gone, such as an erased person.

With --state, the script has only the changes since the last export with that file.
Neo4j refuses it if an earlier script was not loaded completely. In that case,
delete the file, and the next export has the whole graph.`,
		Example: `  bronzed graph --config bronzed.yaml --admin.role BRONZED_ANALYST > graph.cypher
  cypher-shell --file graph.cypher
  bronzed graph --config bronzed.yaml --state graph.state > changes.cypher`,
		Args: cli.Args(),
		RunE: func(cmd *cobra.Command, _ []string) error {
			setup, err := cli.Load(cmd, wire.NeedSettings)
			if err != nil {
				return err
			}
			project, err := setup.PackProject()
			if err != nil {
				return err
			}
			parts, err := project.Graph(models.Snowflake)
			if err != nil {
				return cli.Usage(err)
			}

			return setup.AsAdmin(cmd.Context(), func(session *snowflake.Session) error {
				query := func(sql string, visit func(map[string]string) error) error {
					return session.Each(cmd.Context(), sql, func(row snowflake.Row) error { return visit(row) })
				}
				if cmd.Flags().Changed("state") {
					return graph.ExportChanges(cmd.OutOrStdout(), statePath, parts, query, setup.Log)
				}
				return graph.Export(cmd.OutOrStdout(), parts, query, setup.Log)
			})
		},
	}
	config.AddFlags(cmd.Flags(), "schemas", "snowflake", "admin")
	cmd.Flags().StringVar(&statePath, "state", "", "export only the changes since the last export with this `file`")
	return cmd
}
