//go:build real

package sql

import (
	"maps"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"bronzed/internal/models"
	"bronzed/internal/models/rates"
	"bronzed/test/harness/must"
	"bronzed/warehouse"
)

// beyondSQLFluff lists what sqlfluff's grammar lacks, each with the nearest thing
// that it has, so that the rest of the statement is still parsed.
// packs/studio/README.md has the same list.
var beyondSQLFluff = map[string]string{
	`(_EDITS = |HEX_DECODE_BINARY\()\?`:                   "${1}''",
	` NULL_IF = \(\)`:                                     "",
	`^GRANT EXECUTE DATA METRIC FUNCTION`:                 "GRANT EXECUTE TASK",
	`^(ALTER TAG \S+ SET MASKING POLICY) \S+ FORCE`:       "$1 unqualified",
	`TABLE\(_stream (\w+), _partition (\w+), _offset \w+`: "TABLE(no_underscore $1, none_here $2",
}

// environments have every kind of stage and pipe between them.
var environments = []warehouse.Environment{
	{User: "BRONZED", PublicKey: "MIIB", ErrorIntegration: "ERRORS", DataVault: true},
	{
		AutoIngest:  true,
		CreditQuota: 50,
		Schemas:     map[warehouse.Schema]warehouse.Schema{warehouse.LoadsSchema: {Database: "My Lake", Name: "LOADS"}},
		Store: warehouse.Bucket{
			URL:                "s3://lake/",
			StorageIntegration: "LAKE",
			Notifications:      "arn:aws:sns:eu-west-1:1:lake",
		},
		Vault: warehouse.Bucket{URL: "gcs://vault/", StorageIntegration: "VAULT", Notifications: "VAULT_EVENTS"},
	},
}

func everyStatement(t *testing.T) (statements []string) {
	t.Helper()
	for _, e := range environments {
		silver, err := projectIn(e).Steps(models.Options{Enterprise: true})
		must.Succeed(t, err)
		contents := warehouse.Contents{Sources: catalog, Models: projectIn(e).ModelNames()}
		others := []warehouse.Step{
			projectIn(e).EnterpriseAccountStep(), e.AlterWarehouseStep(), e.AlterFileFormatStep(),
		}
		steps := slices.Concat(e.AccountSteps(contents), e.BronzeSteps(contents), e.PipeSteps(contents), others, silver)
		for _, step := range steps {
			statements = append(statements, step.Statements...)
		}
	}
	statements = append(statements, upgradeStatements(t)...)
	withKeys := warehouse.Contents{Sources: keyed.Catalog}
	for _, step := range slices.Concat(env.BronzeSteps(withKeys), env.PipeSteps(withKeys)) {
		statements = append(statements, step.Statements...)
	}
	for _, v := range keyed.CurrentViews() {
		statements = slices.Concat(statements, v.CreateStep().Statements, v.ReplaceStep().Statements)
	}
	l := landings()["title_metadata"]
	for _, c := range l.Columns {
		statements = append(statements, l.AddColumn(c))
	}
	statements = append(statements, l.SetPipePaused(true), l.SetPipePaused(false), l.DropPipe(),
		l.RefreshSince(time.Unix(0, 0)), l.RefreshFile("main/a.parquet"))
	name, _ := project.RatesTable()
	table := rates.Table{Name: name}
	wanted := []rates.Rate{
		{Currency: "CHF", From: "2026-01-01", Dollars: "1.1"}, {Currency: "RUB", From: "2022-03-02"},
	}
	statements = append(statements, table.Select(), table.Summarise(), table.Widen())
	statements = append(statements, table.Change(rates.Compare(nil, wanted))...)
	statements = append(statements, erasureStatements()...)
	for _, q := range pack.Questions() {
		statements = append(statements, ask(t, q.Name, models.Snowflake))
	}
	return append(statements, ask(t, "franchise-leaderboard date=2026-01-01", models.Snowflake))
}

func upgradeStatements(t *testing.T) (statements []string) {
	t.Helper()
	wanted := must.Get(project.Blueprint(models.Options{Enterprise: true}))
	graph := wanted.Graphs[0]
	isDynamic := func(o models.Object) bool { return o.Kind == models.DynamicKind }
	isView := func(o models.Object) bool { return o.Kind == models.ViewKind }
	table := wanted.Objects[slices.IndexFunc(wanted.Objects, isDynamic)]
	view := wanted.Objects[slices.IndexFunc(wanted.Objects, isView)]
	return append(graph.Root().AlterStep().Statements,
		table.Replace(), table.SetLag(), table.SetWarehouse(), view.Replace(), view.CreateSample(view.Name),
		graph.WorkTables[0].Replace(), graph.WorkTables[0].SetComment(), graph.Streams[0].Replace(),
		graph.Root().SetRowsVersion("1"))
}

func erasureStatements() []string {
	fans := catalog["fan_interactions"]
	people := warehouse.People{Contract: fans, IDs: []string{"ann"}, Tokens: []string{"tok"}}
	row := warehouse.Identity{Stream: "s"}
	update, _ := env.UpdateVaultRow(fans, row, 1, map[string][]byte{"email": nil, "_key": {1}, "_edits": {2}})

	statements := []string{
		update, env.SelectSignOfMask(fans), env.SelectVaultRowsOfFiles(fans, []string{"a"}),
		env.SelectVaultRowsOf(people), env.SelectVaultRows(fans, []warehouse.Identity{row, row}),
	}
	statements = append(statements, env.DeleteRow(fans, row, true)...)
	for _, erasure := range must.Get(project.Erasures(fans)) {
		statements = append(statements, must.Get(erasure.Statements(people.IDs))...)
	}
	return statements
}

func TestSnowflakesSQLParses(t *testing.T) {
	t.Parallel()
	const control = "CREATE TASK t AFTER = u AS SELECT 1"
	unique := map[string]bool{control: true}
	for _, statement := range everyStatement(t) {
		unique[statement] = true
		// To a parser, what is between $$ is only a string.
		if parts := strings.Split(statement, "$$"); len(parts) > 1 {
			unique[strings.TrimSpace(parts[1])] = true
		}
	}
	// A statement that has a gap is parsed twice: it must fail as it is, and pass without the gap.
	mustFail := map[string]bool{control: true}
	for gap, nearest := range beyondSQLFluff {
		pattern := regexp.MustCompile(gap)
		found := false
		for _, statement := range slices.Collect(maps.Keys(unique)) {
			if pattern.MatchString(statement) && !strings.HasPrefix(statement, "EXECUTE IMMEDIATE") {
				found = true
				mustFail[statement] = true
				unique[pattern.ReplaceAllString(statement, nearest)] = true
			}
		}
		if !found {
			t.Errorf("no statement has %s", gap)
		}
	}
	statements := slices.Sorted(maps.Keys(unique))
	var faults []string
	callPython(t, tool(t, "python"), "parse_with_sqlfluff.py", statements, &faults)
	for i, statement := range statements {
		if (faults[i] != "") != mustFail[statement] {
			t.Errorf("sqlfluff finds %q in:\n%s", faults[i], statement)
		}
	}
}
