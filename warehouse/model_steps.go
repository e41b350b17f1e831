package warehouse

import (
	"fmt"
	"slices"

	"bronzed/schemas"
)

// ModelOptions choose among the steps that make silver and gold.
type ModelOptions struct {
	// DBT leaves out what the dbt project owns: the rates, the dynamic tables and their views.
	DBT bool
	// Enterprise adds what needs that edition: data metric functions, and masking.
	Enterprise bool
}

func (o ModelOptions) makes(m *model) bool { return m.inTaskGraph || !o.DBT }

// ModelSteps make silver and gold, as the owner's role, after BronzeSteps.
// Like those, they change nothing that exists. It fails as CheckCatalog does.
func (e Environment) ModelSteps(catalog schemas.Catalog, opts ModelOptions) ([]Step, error) {
	if err := CheckCatalog(catalog); err != nil {
		return nil, err
	}
	r := renderer{env: e, catalog: catalog, dialect: Snowflake}
	steps := []Step{e.schemasStep()}
	for _, m := range e.models() {
		if !opts.makes(m) {
			continue
		}
		sql, err := r.render(m.sqlFile, m.body, nil)
		if err != nil {
			return nil, err
		}
		steps = append(steps, e.modelStep(m, sql))
	}
	for _, g := range e.taskGraphs() {
		tasks, err := r.taskSteps(g)
		if err != nil {
			return nil, err
		}
		steps = append(steps, tasks...)
	}
	if !opts.Enterprise {
		return steps, nil
	}
	metrics, err := r.metricsStep(opts)
	if err != nil {
		return nil, err
	}
	// A trial account refuses data metric functions, which must not leave the vault unmasked.
	return append(steps, r.maskingStep(), metrics), nil
}

func (e Environment) schemasStep() Step {
	names := []string{e.inTasks("").schema()}
	for _, m := range e.models() {
		if !e.isSecure(m) { // BronzeSteps makes that schema
			names = append(names, e.nameOf(m).schema())
		}
	}
	slices.Sort(names)
	sql := []string{e.UseOwner(), "USE WAREHOUSE " + Identifier(e.WarehouseName())}
	for _, name := range slices.Compact(names) {
		sql = append(sql, "CREATE SCHEMA IF NOT EXISTS "+name, e.grant("USAGE", "SCHEMA "+name, Analyst))
	}
	return Step{"The schemas of silver, gold and governance.", sql}
}

func (e Environment) isSecure(m *model) bool { return e.nameOf(m).schema() == e.secure("").schema() }

func (e Environment) modelStep(m *model, sql string) Step {
	object, qualifier, options, reader := "TABLE", "", "", Analyst
	switch m.kind {
	case viewKind:
		object = "VIEW"
	case dynamicKind:
		// Left to choose, Snowflake would quietly refresh in full what it cannot refresh incrementally.
		object, options = "DYNAMIC TABLE", fmt.Sprintf("\n  TARGET_LAG = %s WAREHOUSE = %s REFRESH_MODE = INCREMENTAL",
			Literal(m.setting("lag")), Identifier(e.WarehouseName()))
	case taskKind:
		// The SELECT gives the table its columns, and a task its rows.
		sql = "select * from (\n    " + indentRest(sql, "    ") + "\n) as model\nwhere false"
	case seedKind:
	}
	if e.isSecure(m) {
		reader = PIIReader
		if object != "VIEW" {
			qualifier = "TRANSIENT "
		}
	}
	return Step{m.summary(), []string{
		fmt.Sprintf("CREATE %s%s IF NOT EXISTS %s%s AS\n%s", qualifier, object, e.nameOf(m), options, sql),
		e.grant("SELECT", object+" "+e.nameOf(m).String(), reader),
	}}
}
