package main

import (
	"cmp"
	"fmt"

	"github.com/spf13/cobra"

	"bronzed/cmd/internal/cli"
	"bronzed/config"
	"bronzed/internal/snowflake"
	"bronzed/internal/snowflake/provision"
	"bronzed/internal/sys/words"
	"bronzed/internal/wire"
	"bronzed/warehouse"
)

func newWarehouse() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "warehouse",
		Short: "Set Snowflake up, and see how it is doing",
		Long: `Set Snowflake up, and see how it is doing.

Each source gets a bronze table, with its messages as they arrived. A pack, which is
a folder of contracts and SQL, can add cleaned tables (silver) and reporting tables
(gold). An environment is one set of these databases and roles, such as dev.`,
		Example: `  bronzed warehouse plan --config bronzed.yaml > plan.sql
  bronzed warehouse apply --config bronzed.yaml`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error { return cmd.Help() },
	}
	cmd.AddCommand(newWarehousePlan(), newWarehouseApply(), newWarehouseStatus(), newWarehouseDiff(),
		newWarehouseRates(), newWarehouseDBT())
	return cmd
}

// planFlags is what plan, apply, status and diff have in common.
type planFlags struct {
	only []string
}

func (f *planFlags) add(cmd *cobra.Command, sections ...string) {
	cmd.Flags().StringSliceVar(&f.only, "only", nil,
		"only these `parts`: a source's name for its bronze, or "+wire.OnlyModels+" for silver and gold")
	config.AddFlags(cmd.Flags(), append(sections, "store", "vault.url", "schemas", "snowflake")...)
}

func (f *planFlags) load(cmd *cobra.Command) (*wire.Setup, provision.Plan, error) {
	setup, err := cli.Load(cmd, wire.NeedSettings)
	if err != nil {
		return nil, provision.Plan{}, err
	}
	plan, err := setup.Plan(f.only...)
	return setup, plan, err
}

func newWarehousePlan() *cobra.Command {
	var flags planFlags
	var forAdmin bool
	cmd := &cobra.Command{
		Use:   "plan",
		Short: "Print the SQL that sets Snowflake up",
		Long: `Print the SQL that sets Snowflake up.

The SQL is for an administrator to review and run. It comes from the contracts, so
this command needs no account. It starts with an estimate of the credits used in a
month. Stages are internal, unless the stores are buckets.

The SQL is safe to run twice. It does not change existing objects. For new columns
and changed models, use apply.

If snowflake.provision is objects, the plan leaves out the few statements that need
account-level privileges. --for-admin prints those, for an administrator to run once.`,
		Example: `  bronzed warehouse plan --config bronzed.yaml > plan.sql
  bronzed warehouse plan --config bronzed.yaml --snowflake.environment dev
  bronzed warehouse plan --config bronzed.yaml --for-admin`,
		Args: cli.Args(),
		RunE: func(cmd *cobra.Command, _ []string) error {
			_, plan, err := flags.load(cmd)
			if err != nil {
				return err
			}
			steps, err := plan.Steps()
			if err != nil {
				return err
			}
			steps = append([]warehouse.Step{{About: plan.Cost().String()}}, steps...)
			if forAdmin {
				steps = plan.AdminSteps()
			}
			_, err = fmt.Fprint(cmd.OutOrStdout(), warehouse.Script(steps))
			return err
		},
	}
	cmd.Flags().BoolVar(&forAdmin, "for-admin", false, "print only the statements that need an administrator")
	flags.add(cmd, "loader.kind", "admin.user", "batch.max_age")
	return cmd
}

func newWarehouseApply() *cobra.Command {
	var flags planFlags
	var applier provision.Applier
	cmd := &cobra.Command{
		Use:   "apply",
		Short: "Set Snowflake up, or update it to match the contracts",
		Long: `Set Snowflake up, or update it to match the contracts.

It logs in as admin.user, and runs only the statements that the account needs.

  - A pipe that must load a new column is drained, paused for three minutes, and
    recreated. No file is lost or loaded twice.
  - Changed views and dynamic tables are replaced. They keep their grants.
  - Changed tasks are altered. If a stream has gone stale, their tables are refilled.

It removes no row that cannot be rebuilt, unless you give --rebuild.

You can run it while the daemons run. If it is interrupted, run it again.`,
		Example: `  bronzed warehouse apply --config bronzed.yaml --admin.user me --admin.private_key_file me.p8
  bronzed warehouse apply --config bronzed.yaml --dry-run`,
		Args: cli.Args(),
		RunE: func(cmd *cobra.Command, _ []string) error {
			setup, plan, err := flags.load(cmd)
			if err != nil {
				return err
			}

			applier.Plan = plan
			applier.Out = cmd.ErrOrStderr()
			if applier.DryRun {
				applier.Out = cmd.OutOrStdout()
			}
			if err := setup.Apply(cmd.Context(), applier); err != nil {
				return err
			}

			if applier.DryRun {
				return nil
			}
			_, err = fmt.Fprintln(cmd.OutOrStdout(), "The plan is applied.")
			return err
		},
	}
	cmd.Flags().BoolVar(&applier.DryRun, "dry-run", false, "print the SQL that this account needs, and run none")
	cmd.Flags().BoolVar(&applier.RenewPipes, "renew-pipes", false,
		"recreate a pipe whose AUTO_INGEST or notifications differ from the settings")
	cmd.Flags().StringSliceVar(&applier.Rebuild, "rebuild", nil,
		"empty the tables of these root `tasks`, whatever they hold, and fill them from what bronze has now")
	flags.add(cmd, "loader.kind", "loader.poll", "admin")
	return cmd
}

func newWarehouseStatus() *cobra.Command {
	var flags planFlags
	var output cli.Output
	cmd := &cobra.Command{
		Use:   "status",
		Short: "Show pipes, streams, tasks, dynamic tables, rates and quality in one table",
		Long: `Show pipes, streams, tasks, dynamic tables, rates and quality in one table.

It logs in as admin.user, and changes nothing. Reading the tasks' log, the exchange
rates and the quality checks resumes the virtual warehouse.

The exit status is 1 unless every state is ok or noted. "noted" is for a count of all
the bad figures that were ever sent, which a correction cannot lower.`,
		Example: `  bronzed warehouse status --config bronzed.yaml
  bronzed warehouse status --config bronzed.yaml --only orders --json`,
		Args: cli.Args(),
		RunE: func(cmd *cobra.Command, _ []string) error {
			setup, plan, err := flags.load(cmd)
			if err != nil {
				return err
			}
			return setup.AsAdmin(cmd.Context(), func(session *snowflake.Session) error {
				return printHealth(output, plan.Status(cmd.Context(), session))
			})
		},
	}
	output.AddFlag(cmd)
	flags.add(cmd, "loader.kind", "admin")
	return cmd
}

func printHealth(output cli.Output, all []provision.Health) error {
	rows := [][]string{{"KIND", "NAME", "STATE", "DETAIL"}}
	unhealthy := 0
	for _, h := range all {
		rows = append(rows, []string{h.Kind, h.Name, h.State, h.Detail})
		if h.NeedsAttention() {
			unhealthy++
		}
	}
	if err := output.Print(map[string]any{"objects": all}, words.Table(rows)); err != nil {
		return err
	}

	if unhealthy > 0 {
		return fmt.Errorf("%d of %d need attention", unhealthy, len(all))
	}
	return nil
}

func newWarehouseDiff() *cobra.Command {
	var flags planFlags
	var output cli.Output
	cmd := &cobra.Command{
		Use:   "diff",
		Short: "Compare the live tables' columns with the contracts and the models",
		Long: `Compare the live tables' columns with the contracts and the models.

It lists missing tables and missing columns. It also lists columns that have another
type, or that only Snowflake has.

It logs in as admin.user. It reads no rows, and changes nothing. The exit status is 1
if anything differs.`,
		Example: `  bronzed warehouse diff --config bronzed.yaml
  bronzed warehouse diff --config bronzed.yaml --only orders --json`,
		Args: cli.Args(),
		RunE: func(cmd *cobra.Command, _ []string) error {
			setup, plan, err := flags.load(cmd)
			if err != nil {
				return err
			}
			if project, err := setup.Project(); err == nil && plan.Models != nil {
				for _, note := range project.Untraced() {
					setup.Log.Warn("some of a pack's columns and types are not compared: " + note)
				}
			}
			return setup.AsAdmin(cmd.Context(), func(session *snowflake.Session) error {
				comparison, err := plan.Diff(cmd.Context(), session)
				if err != nil {
					return err
				}
				return printComparison(output, comparison)
			})
		},
	}
	output.AddFlag(cmd)
	flags.add(cmd, "loader.kind", "admin")
	return cmd
}

func printComparison(output cli.Output, c provision.Comparison) error {
	tables := words.Plural(c.Tables, "table", "tables")
	if len(c.Differences) == 0 {
		return output.Print(c, "No difference in "+tables+".\n")
	}

	rows := [][]string{{"TABLE", "COLUMN", "KIND", "DETAIL"}}
	for _, d := range c.Differences {
		rows = append(rows, []string{d.Table, cmp.Or(d.Column, "-"), d.Kind, d.Detail})
	}
	if err := output.Print(c, words.Table(rows)); err != nil {
		return err
	}
	return fmt.Errorf("%s in the %s compared", words.Plural(len(c.Differences), "difference", "differences"), tables)
}
