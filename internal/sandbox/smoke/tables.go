package smoke

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"bronzed/internal/models"
	"bronzed/internal/models/rates"
	"bronzed/internal/sandbox/duckwarehouse"
	"bronzed/internal/snowflake"
	"bronzed/internal/snowflake/provision"
	"bronzed/packs/studio/generate"
	"bronzed/schemas"
	"bronzed/warehouse"
)

const runsNoModels = "the stand-in runs no silver or gold"

// table is one that both Snowflake and the sandbox have.
type table struct {
	name     warehouse.Name
	kind     models.Kind // empty for a landing table
	columns  []warehouse.Column
	grain    []string
	isSecure bool // its values are not shown
	// hasLoadTimes is true in the Data Vault, whose rows depend on when they were loaded.
	hasLoadTimes bool
}

func (r *run) landingTables() []table {
	// The sandbox knows no time of loading, and spells bytes its own way. The key has a line of its own.
	isLeftOut := func(c warehouse.Column) bool { return c.Name == "_LOADED_AT" || typeOf(c) == "BINARY" }
	identity := []string{schemas.StreamColumn, schemas.PartitionColumn, schemas.OffsetColumn, schemas.RowColumn}
	project := r.scratch.project

	var tables []table
	for _, source := range generate.Sources() {
		for _, l := range project.Environment.Landings(project.Catalog[source]) {
			tables = append(tables, table{
				name:     l.Table,
				columns:  slices.DeleteFunc(slices.Clone(l.Columns), isLeftOut),
				grain:    identity,
				isSecure: l.InVault,
			})
		}
	}
	return tables
}

// modelTables returns those that the plan makes, each after those that it reads.
func (r *run) modelTables() []table {
	plan := r.scratch.plan
	if plan.Models == nil {
		return nil
	}
	project := r.scratch.project
	outsideDataVault := models.Project{Pack: project.Pack}.Definitions()
	layouts := project.Layouts()

	var tables []table
	for i, m := range project.Definitions() {
		if plan.Models.Options.DBT && !m.InTaskGraph {
			continue
		}
		tables = append(tables, table{
			name:         layouts[i].Name,
			kind:         m.Kind,
			columns:      layouts[i].Columns,
			grain:        m.Grain,
			isSecure:     m.IsSecure(),
			hasLoadTimes: !slices.Contains(outsideDataVault, m),
		})
	}
	return tables
}

func (r *run) checkModels(ctx context.Context, owner *snowflake.Session) {
	tables := r.modelTables()
	if len(tables) == 0 {
		r.report.skip("silver and gold", "snowflake.models is none")
		return
	}
	if !r.scratch.plan.Models.Options.DBT {
		r.report.add("warehouse rates", succeeded(r.loadRates(ctx, owner)))
		r.probeDates(ctx, owner)
	}
	r.compareTables(ctx, owner, tables)
	r.checkStatus(ctx, owner)
}

func (r *run) loadRates(ctx context.Context, owner *snowflake.Session) error {
	wanted, err := r.scratch.setup.SandboxRates()
	if err != nil {
		return err
	}
	project := r.scratch.project
	name, _ := project.RatesTable() // the studio has one
	_, err = provision.LoadRates(ctx, owner, project.Environment, rates.Table{Name: name}, wanted, false)
	return err
}

func (r *run) compareTables(ctx context.Context, owner account, tables []table) {
	deadline := time.Now().Add(r.scratch.setup.Settings.Loader.Wait)
	for _, t := range tables {
		assumption := "the rows of " + r.sandboxName(t.name).String()
		if r.isStandIn && t.kind != "" {
			r.report.skip(assumption, runsNoModels)
			continue
		}
		r.report.add(assumption, r.compareTable(ctx, owner, t, deadline))
	}
}

// compareTable refreshes a dynamic table first. It leaves a task to its own trigger, and waits for it up to a deadline.
func (r *run) compareTable(ctx context.Context, owner account, t table, deadline time.Time) outcome {
	const unknown = "the sandbox's rows"
	want, err := r.askSandbox(ctx, "SELECT * FROM "+r.sandboxName(t.name).String())
	if err != nil {
		return failed(unknown, fmt.Errorf("in the sandbox: %w", err))
	}
	if t.kind == models.DynamicKind {
		if err := execute(ctx, owner, "ALTER DYNAMIC TABLE "+t.name.String()+" REFRESH"); err != nil {
			return failed(unknown, err)
		}
	}

	for {
		got, err := readTable(ctx, owner, t)
		if err != nil {
			return failed(unknown, err)
		}
		result := judge(t, want, got)
		if result.holds || t.kind != models.TaskKind || time.Now().After(deadline) {
			return result
		}
		select {
		case <-time.After(r.scratch.setup.Settings.Loader.Poll):
		case <-ctx.Done():
			return failed(unknown, ctx.Err())
		}
	}
}

func judge(t table, want, got []row) outcome {
	if t.hasLoadTimes && len(want) > 0 {
		return outcome{holds: len(got) > 0, want: "some rows", got: fmt.Sprintf("%d rows", len(got))}
	}
	return compareRows(t, want, got)
}

func readTable(ctx context.Context, owner account, t table) ([]row, error) {
	var columns []string
	for _, c := range t.columns {
		columns = append(columns, selected(c))
	}
	found, err := owner.Query(ctx, "SELECT "+strings.Join(columns, ", ")+" FROM "+t.name.String())
	rows := make([]row, len(found))
	for i := range found {
		rows[i] = found[i]
	}
	return rows, err
}

// sandboxName drops the environment's prefix.
func (r *run) sandboxName(name warehouse.Name) warehouse.Name {
	name.Database = strings.TrimPrefix(name.Database, r.scratch.project.Environment.Prefix)
	return name
}

// askSandbox computes an answer from the files, in DuckDB.
func (r *run) askSandbox(ctx context.Context, query string) ([]row, error) {
	setup := r.scratch.setup
	stores, err := setup.Stores(ctx)
	if err != nil {
		return nil, err
	}
	rates, err := setup.SandboxRates()
	if err != nil {
		return nil, err
	}

	sandbox := duckwarehouse.Warehouse{
		Catalog: setup.Catalog,
		Pack:    r.scratch.project.Pack,
		Stores:  stores,
		Log:     setup.Log,
		Rates:   rates,
	}
	var rows duckwarehouse.Rows
	err = sandbox.Query(ctx, query, &rows)
	return rows.All, err
}

// checkStatus says which task has failed, if a table is wrong. The checks of quality have been compared as a table.
func (r *run) checkStatus(ctx context.Context, owner *snowflake.Session) {
	const assumption = "warehouse status"
	if r.isStandIn {
		r.report.skip(assumption, runsNoModels)
		return
	}
	var faults []string
	for _, h := range r.scratch.plan.Status(ctx, owner) {
		if h.NeedsAttention() && (h.Kind != "quality" || h.State != "failing") {
			faults = append(faults, fmt.Sprintf("%s %s is %s (%s)", h.Kind, h.Name, h.State, h.Detail))
		}
	}
	r.report.add(assumption, equal("nothing to fix", cmp.Or(listSome(faults), "nothing to fix"), nil))
}
