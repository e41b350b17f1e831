package warehouse

import (
	"cmp"
	"regexp"
	"slices"
	"strings"
)

// modelTypes gives the kind of each model's columns: a name means the same in every model,
// unless it is listed as model.column. Snowflake works out the sizes. A test holds this to the SQL.
var modelTypes = map[string]string{
	"VARCHAR": `_stream cast_member check_name contact_key currency_code director distributor email email_token event_id
		event_key event_type fan_id fan_key fan_title_key fan_version_key franchise_name hash_diff imdb_id ip_token
		loyalty_tier phone phone_token preference profile_key record_source region session_id table_name theater_id
		title_id title_key title_name`,
	"INTEGER": `_offset _partition _revision _row cast_position days_since_release failures fans fans_with_email
		fans_with_phone purchases_without_rate release_year rows_without_rate runtime theater_count`,
	"DECIMAL":       "amount amount_usd gross_usd lifetime_spend_usd local_gross_amt spend_365d_usd usd_rate",
	"FLOAT":         "imdb_rating sentiment_score",
	"BOOLEAN":       "is_current is_deleted is_described is_month_end is_title_known is_tombstone is_verified is_week_end",
	"DATE":          "currency_rates.valid_from event_date join_date release_date report_date snapshot_date",
	"TIMESTAMP_NTZ": "contact_load_date effective_from event_time load_date profile_load_date updated_at valid_from valid_to",
	"TIMESTAMP_LTZ": "_kafka_timestamp",
	"ARRAY":         "genre",
}

// Layout is the columns of a table or a view, as the plan makes it.
type Layout struct {
	Name    Name
	Columns []Column
}

// ModelLayouts returns the columns of every model.
func (e Environment) ModelLayouts() (tables []Layout) {
	typeOf := map[string]string{}
	for kind, names := range modelTypes {
		for name := range strings.FieldsSeq(names) {
			typeOf[name] = kind
		}
	}
	for _, m := range e.models() {
		table := Layout{Name: e.nameOf(m)}
		for _, name := range m.columnNames() {
			table.Columns = append(table.Columns, Column{Name: strings.ToUpper(name), Type: cmp.Or(typeOf[m.name+"."+name], typeOf[name])})
		}
		tables = append(tables, table)
	}
	return tables
}

var typePattern = regexp.MustCompile(`^(\w+)(?:\((\d+)(?:, ?(\d+))?\))?`) // a collation may follow

var typeSynonyms = map[string]string{"TEXT": "VARCHAR", "STRING": "VARCHAR", "DECIMAL": "NUMBER", "DOUBLE": "FLOAT", "REAL": "FLOAT"}

// HasType reports whether a type, as Snowflake shows it, is the column's. Sizes
// count only where the column has one.
func (c Column) HasType(live string) bool {
	got, want := typePattern.FindStringSubmatch(strings.ToUpper(live)), typePattern.FindStringSubmatch(c.Type)
	if got == nil || want == nil {
		return false
	}
	if synonym, found := typeSynonyms[got[1]]; found {
		got[1] = synonym
	}
	hasFraction := got[3] != "" && got[3] != "0"
	switch c.Type {
	case "INTEGER":
		return got[1] == "NUMBER" && !hasFraction
	case "DECIMAL":
		return got[1] == "NUMBER" && hasFraction
	}
	return got[1] == want[1] && (want[2] == "" || slices.Equal(got[2:], want[2:]))
}
