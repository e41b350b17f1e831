package sql

import (
	"maps"
	"regexp"
	"slices"
	"strings"
	"testing"

	"bronzed/internal/lineage"
	"bronzed/schemas"
)

// perturbations are tried in turn, for as long as something in a field's impact has not changed.
var perturbations = []string{
	"CASE WHEN hash(_offset, _row) % 8 = 0 THEN ? END",
	"max(?) OVER ()",
	"min(?) OVER ()",
}

// unchanging matches what the SQL does compute from a field, and yet comes out the same. docs/lineage.md lists it.
var unchanging = regexp.MustCompile(strings.Join([]string{
	// Each fan has one current version, however many came before; and that is all that the checks ask of fans.
	`FAN_INTERACTIONS_STREAM\.\w+ .*QUALITY_CHECKS`,
	`\.(region|loyalty_tier|preference) (question:cohort-value|graph:Fan$)`,
	`\.(loyalty_tier|preference) graph:LIVED_IN`,
	`\.preference (question:fans-by-region|.*MART_FAN_BASE_DAILY)`,
	`\.(event_time|region) .*PIT_FAN_CURRENT\.\w+_key`,
	// A title is described, whichever description is the latest; and named, in whichever lane.
	`\.updated_at .*\.(is_described|is_title_known)$`,
	`\._lane graph:Title$`,
}, "|"))

func TestImpactIsWhatChangesWhenAFieldDoes(t *testing.T) {
	t.Parallel()
	tr, whole := newTrial(t), lineage.Of(catalog)
	for _, source := range slices.Sorted(maps.Keys(landings())) {
		l := landings()[source]
		for _, c := range l.Columns {
			field := lineage.Node{Table: l.Table.String(), Column: strings.ToLower(c.Name)}
			if field.Column[0] == '_' && field.Column != schemas.LaneName {
				continue
			}
			impact := whole.Impact(field)
			unseen := claims(impact, field)
			for i, values := range perturbations {
				if i > 0 && len(unseen) == 0 {
					break
				}
				for _, n := range tr.changes(field, values) {
					rows := lineage.Node{Table: n.Table}
					if !impact.Has(n) && !hasRows(impact, n.Table) {
						t.Errorf("%s changes %s, which its impact lacks", field, n)
					}
					unseen = slices.DeleteFunc(unseen, func(claim lineage.Node) bool { return claim == n || claim == rows })
				}
			}
			if len(unseen) > 0 {
				t.Errorf("%s does not change these of its impact: %v", field, unseen)
			}
		}
	}
}

func hasRows(impact *lineage.View, table string) bool {
	return impact.Has(lineage.Node{Table: table}) || impact.Has(lineage.Node{Table: table, Column: lineage.Repeats})
}

// claims returns what must be seen to change: each listed column, or its table if other rows would change it anyway.
func claims(impact *lineage.View, field lineage.Node) (nodes []lineage.Node) {
	for _, n := range impact.Nodes() {
		if hasRows(impact, n.Table) && !slices.Contains(impact.Roles(n), lineage.Value) {
			n.Column = ""
		}
		if n != field && !unchanging.MatchString(field.String()+" "+n.String()) {
			nodes = append(nodes, n)
		}
	}
	return slices.Compact(nodes)
}
