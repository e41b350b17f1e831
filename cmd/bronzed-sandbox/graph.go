package main

import (
	"github.com/spf13/cobra"

	"bronzed/cmd/internal/cli"
	"bronzed/internal/models"
	"bronzed/internal/models/graph"
	"bronzed/internal/sandbox/duckwarehouse"
	"bronzed/internal/wire"
)

func newGraph() *cobra.Command {
	var statePath string
	cmd := &cobra.Command{
		Use:   "graph",
		Short: "Export the pack's graph from the stores, as Cypher for Neo4j",
		Long: `Export the pack's graph from the stores, as Cypher for Neo4j.

A pack is a folder with the contracts and the SQL of one business domain.
This command writes the same script as bronzed graph, but reads the stored files in
place of Snowflake. It needs no access to the vault.

You can load a script twice. A later script updates the graph, and deletes what has
gone, such as an erased person.

With --state, the script has only the changes since the last export with that file.
Neo4j refuses it if an earlier script was not loaded completely. In that case,
delete the file, and the next export has the whole graph.`,
		Example: `  bronzed-sandbox graph --config data/demo/bronzed.yaml > graph.cypher
  cypher-shell --file graph.cypher
  bronzed-sandbox graph --state graph.state > changes.cypher`,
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
			project.Environment = duckwarehouse.Local(project.Environment)
			parts, err := project.Graph(models.DuckDB)
			if err != nil {
				return cli.Usage(err)
			}

			return withWarehouse(cmd, setup, func(w duckwarehouse.Warehouse) error {
				eachRow := func(sql string, visit func(map[string]string) error) error {
					return w.Each(cmd.Context(), sql, visit)
				}
				if cmd.Flags().Changed("state") {
					return graph.ExportChanges(cmd.OutOrStdout(), statePath, parts, eachRow, setup.Log)
				}
				return graph.Export(cmd.OutOrStdout(), parts, eachRow, setup.Log)
			})
		},
	}
	addWarehouseFlags(cmd.Flags())
	cmd.Flags().StringVar(&statePath, "state", "", "export only the changes since the last export with this `file`")
	return cmd
}
