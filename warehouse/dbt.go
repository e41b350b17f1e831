package warehouse

import (
	"embed"
	"fmt"
	"path"
	"strconv"
	"strings"

	"bronzed/schemas"
)

//go:embed all:dbt
var dbtSkeleton embed.FS

const devPrefix = "DEV_"

// DBTProject returns the files of a dbt project, by path. Its local target reads
// the stores in two folders. It fails as CheckCatalog does.
func (e Environment) DBTProject(catalog schemas.Catalog, storeDir, vaultDir string) (map[string]string, error) {
	if err := CheckCatalog(catalog); err != nil {
		return nil, err
	}
	blanks := strings.NewReplacer(
		"%STORE%", strconv.Quote(storeDir), "%VAULT%", strconv.Quote(vaultDir), "%TARGETS%", e.dbtTargets(),
		"%DBT_OWNS%", e.modelList(false), "%BRONZED_OWNS%", e.modelList(true))
	files := map[string]string{}
	err := eachFile(dbtSkeleton, "dbt", func(path, text string) { files[strings.TrimPrefix(path, "dbt/")] = blanks.Replace(text) })
	if err != nil {
		return nil, err
	}
	for filePath, text := range sqlLibrary.texts {
		if path.Dir(filePath) == "macros" {
			files[filePath] = text
		}
	}
	for _, m := range e.models() {
		if m.kind == seedKind {
			files["seeds/"+m.name+".csv"] = sqlLibrary.texts[m.seedPath()]
			files["seeds/"+m.name+".yml"] = toYAML(map[string]any{"seeds": []dbtNode{describeSeed(m)}})
		} else {
			files[m.path] = dbtModel(m)
			files[strings.TrimSuffix(m.path, ".sql")+".yml"] = toYAML(map[string]any{"models": []dbtNode{describeModel(m)}})
		}
	}
	files["models/sources.yml"] = toYAML(map[string]any{"sources": describeSources(catalog, e.models())})
	return files, nil
}

func dbtModel(m *model) string {
	materialization, body := "as_view()", m.body
	switch {
	case m.inTaskGraph:
		locally := "table"
		if m.kind == viewKind || (Environment{}).isSecure(m) { // a view keeps no copy of personal data
			locally = "view"
		}
		materialization = "as_task_output('" + locally + "')"
		body = fmt.Sprintf("{%% if target.type == 'snowflake' %%}\n\nselect\n    %s\nfrom {{ source('%s', '%s') }}\n\n{%% else %%}\n\n%s\n\n{%% endif %%}",
			strings.Join(m.columnNames(), ",\n    "), taskSource(m), m.name, m.body)
	case m.kind == dynamicKind:
		materialization = "as_dynamic_table('" + m.setting("lag") + "')"
	}
	return fmt.Sprintf("%s\n{{ config(database='%s', schema='%s', **%s) }}\n\n%s\n",
		comment(m.summary()), m.database, m.schema, materialization, body)
}

// taskSource names the dbt source that has bronzed's own object of a model.
func taskSource(m *model) string { return "tasks_" + strings.ToLower(m.schema) }

const dbtTarget = `    %s:
      type: snowflake
      account: "{{ env_var('SNOWFLAKE_ACCOUNT') }}"
      user: "{{ env_var('SNOWFLAKE_USER') }}"
      private_key_path: "{{ env_var('SNOWFLAKE_PRIVATE_KEY_PATH') }}"
      role: %q
      warehouse: %q
      database: %q
      schema: STG
      threads: 4`

// dbtTargets makes this environment prod, unless its prefix says that it is dev.
func (e Environment) dbtTargets() string {
	dev, prod := e, e
	dev.Prefix = devPrefix
	if e.Prefix == devPrefix {
		prod.Prefix = ""
	}
	target := func(name string, e Environment) string {
		return fmt.Sprintf(dbtTarget, name, e.Role(Owner), e.WarehouseName(), e.Prefix+"SILVER")
	}
	return target("dev", dev) + "\n" + target("prod", prod)
}

func (e Environment) modelList(inTaskGraph bool) string {
	var names []string
	for _, m := range e.models() {
		if m.inTaskGraph == inTaskGraph {
			names = append(names, "`"+Environment{}.nameOf(m).String()+"`")
		}
	}
	return strings.Join(names, ", ")
}
