package warehouse

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"bronzed/schemas"
)

func (e Environment) governance(object string) Name { return e.name("GOVERNANCE", "METRICS", object) }

// EnterpriseAccountStep is what an administrator must add for ModelOptions.Enterprise, after AccountStep.
func (e Environment) EnterpriseAccountStep() Step {
	return Step{"Privileges for data metric functions and masking, in the Enterprise edition. This step needs an administrator too.", []string{
		e.grant("EXECUTE DATA METRIC FUNCTION", "ACCOUNT", Owner),
		e.grant("APPLY MASKING POLICY", "ACCOUNT", Owner), // to put a policy on a tag
	}}
}

// Snowflake refuses to attach a function twice, and has no IF NOT EXISTS for it.
const attachMetric = `LET attached INTEGER := (
    SELECT COUNT(*)
    FROM TABLE(%s(REF_ENTITY_NAME => %s, REF_ENTITY_DOMAIN => 'table'))
    WHERE metric_name = %s
);
IF (attached = 0) THEN
    %s ADD DATA METRIC FUNCTION %s ON (%s);
END IF;`

// metricsStep attaches no function to a table that dbt owns, as a rebuild would detach it.
func (r renderer) metricsStep(opts ModelOptions) (Step, error) {
	var sql []string
	for _, c := range sqlLibrary.checks {
		m, err := sqlLibrary.model(c.model)
		if err != nil {
			return Step{}, err
		}
		count, err := r.reading("checked", c.model).render(c.sqlFile, c.body, nil)
		if err != nil {
			return Step{}, err
		}
		metric, table := r.env.governance(strings.ToUpper(c.name)), r.env.nameOf(m)
		sql = append(sql, fmt.Sprintf("CREATE DATA METRIC FUNCTION IF NOT EXISTS %s(\n  checked TABLE(%s)\n) RETURNS NUMBER AS $$\n%s\n$$",
			metric, c.setting("columns"), count))
		if !opts.makes(m) {
			continue
		}
		alter := "ALTER TABLE " + table.String()
		if m.kind == dynamicKind {
			alter = "ALTER DYNAMIC TABLE " + table.String()
		}
		if schedule := alter + " SET DATA_METRIC_SCHEDULE = '5 MINUTE'"; !slices.Contains(sql, schedule) {
			sql = append(sql, schedule)
		}
		references := Name{table.Database, "INFORMATION_SCHEMA", "DATA_METRIC_FUNCTION_REFERENCES"}
		sql = append(sql, block(fmt.Sprintf(attachMetric,
			references, Literal(table.String()), Literal(metric.Object), alter, metric, strings.Join(c.columnNames(), ", ")), false))
	}
	return Step{"Enterprise edition: the quality checks as data metric functions, every 5 minutes.", sql}, nil
}

var declaredColumnPattern = regexp.MustCompile(`(\w+) [a-z]`)

// columnNames returns the columns that the check declares, without their types.
func (c check) columnNames() []string {
	var names []string
	for _, match := range declaredColumnPattern.FindAllStringSubmatch(c.setting("columns"), -1) {
		names = append(names, match[1])
	}
	return names
}

// maskingStep is a second lock, for the day that someone grants SELECT too widely.
func (r renderer) maskingStep() Step {
	e, tag := r.env, r.env.governance("PII")
	sql := []string{"CREATE TAG IF NOT EXISTS " + tag.String()}
	for _, p := range []struct{ name, sqlType, mask string }{{"MASK_TEXT", "VARCHAR", "'***'"}, {"MASK_BYTES", "BINARY", "NULL"}} {
		// The owner runs the tasks, which would otherwise store the mask.
		sql = append(sql, fmt.Sprintf("CREATE MASKING POLICY IF NOT EXISTS %s AS (original %s) RETURNS %[2]s ->\n"+
			"  CASE WHEN IS_ROLE_IN_SESSION(%s) OR IS_ROLE_IN_SESSION(%s) THEN original ELSE %s END",
			e.governance(p.name), p.sqlType, Literal(e.Role(PIIReader)), Literal(e.Role(Owner)), p.mask),
			fmt.Sprintf("ALTER TAG %s SET MASKING POLICY %s FORCE", tag, e.governance(p.name)))
	}
	setTag := func(table Name, column string) {
		sql = append(sql, fmt.Sprintf("ALTER TABLE %s MODIFY COLUMN %s SET TAG %s = 'personal'", table, Identifier(strings.ToUpper(column)), tag))
	}
	setTag(e.secure("DIM_FAN_PII_VAULT"), "email")
	setTag(e.secure("DIM_FAN_PII_VAULT"), "phone")
	for _, source := range r.catalog.Names() {
		contract := r.catalog[source]
		for _, l := range e.Landings(contract) {
			if l.InVault {
				for _, column := range personalColumns(contract) {
					setTag(l.Table, column)
				}
			}
		}
	}
	return Step{"Enterprise edition: mask personal values from every role but the PII reader and the owner.", sql}
}

// personalColumns returns the columns of a vault that hold originals.
func personalColumns(c *schemas.Contract) []string {
	var columns []string
	for _, field := range c.Fields {
		if field.PII != "" {
			columns = append(columns, field.Name)
		}
	}
	return append(columns, schemas.EditsColumn, schemas.KeyColumn, schemas.HeadersColumn)
}
