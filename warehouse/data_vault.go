package warehouse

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
