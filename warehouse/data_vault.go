package warehouse

import (
	"fmt"
	"slices"
)

// dataVaultSchema holds the optional layer's models, in silver and in gold.
const dataVaultSchema = "DATA_VAULT"

const dataVaultEvents = "data_vault_events"

// dataVaultGraph is apart from the fans', so that turning it on changes no task that exists.
var dataVaultGraph = taskGraph{
	root: "load_data_vault",
	streams: []stream{
		{name: "fan_changes_for_data_vault", on: "{{ source('bronze', 'fan_interactions') }}"},
		{name: "title_changes_for_data_vault", on: "{{ source('bronze', 'title_metadata') }}"},
	},
	workTables: []workTable{{dataVaultEvents, "AS\nselect * from {{ ref('int_fan_events_dedup') }}\nwhere false"}},
}

// models returns those that the environment has, each after those that it reads.
func (e Environment) models() []*model {
	return slices.DeleteFunc(slices.Clone(sqlLibrary.models), func(m *model) bool { return m.schema == dataVaultSchema && !e.DataVault })
}

// DataVaultFans returns the hub of fans, which has the column FAN_ID.
func (e Environment) DataVaultFans() Name { return e.name("SILVER", dataVaultSchema, "HUB_FAN") }

// DeleteHistoryOf returns the one transaction that ever deletes from the Data Vault. The people's rows
// must have left bronze, which is all that its task reads.
func (e Environment) DeleteHistoryOf(p People) []string {
	if p.Contract.Name != fanSource {
		return nil
	}
	ids := LiteralList(p.IDs)
	// The task holds this table's lock as it runs, so no run that saw the people in bronze commits after this.
	statements := []string{fmt.Sprintf("DELETE FROM %s\nWHERE FAN_ID IN %s", e.inTasks(dataVaultEvents), ids)}
	for _, m := range sqlLibrary.models {
		if name := e.nameOf(m); m.schema == dataVaultSchema && m.kind == taskKind && slices.Contains(m.columnNames(), "fan_key") && name != e.DataVaultFans() {
			statements = append(statements, fmt.Sprintf("DELETE FROM %s\nWHERE FAN_KEY IN (SELECT FAN_KEY FROM %s WHERE FAN_ID IN %s)", name, e.DataVaultFans(), ids))
		}
	}
	return append(statements, fmt.Sprintf("DELETE FROM %s\nWHERE FAN_ID IN %s", e.DataVaultFans(), ids))
}
