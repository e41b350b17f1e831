package sql

import (
	"maps"
	"regexp"
	"slices"
	"strings"
	"testing"

	"bronzed/internal/models/lineage"
	"bronzed/internal/sandbox/trace"
	"bronzed/schemas"
	"bronzed/test/harness/effort"
)

// perturbations are tried in turn, for as long as something in a field's impact has not changed.
var perturbations = []string{
	"CASE WHEN hash(_offset, _row) % 8 = 0 THEN ? END",
	"max(?) OVER ()",
	"min(?) OVER ()",
}

// unchanging matches what the SQL does compute from a field, and yet comes out the same.
var unchanging = regexp.MustCompile(strings.Join([]string{
	// Each fan has one current version, however many came before; and that is all that the checks ask of fans.
	`FAN_INTERACTIONS_STREAM\.\w+ .*QUALITY_CHECKS`,
	`\.(region|loyalty_tier|preference) (question:cohort-value|graph:Fan$)`,
	`\.(loyalty_tier|preference) graph:LIVED_IN`,
	`\.preference (question:fans-by-region|.*MART_FAN_BASE_DAILY)`,
	`\.(event_time|region) .*PIT_FAN_\w+\.\w+_key`,
	// The mart's inner joins lose no fan, and a title has one franchise.
	`\.email .*MART_FAN_BASE_DAILY\.fans(_with_phone)?$`,
	`\.phone .*MART_FAN_BASE_DAILY\.fans(_with_email)?$`,
	`\.(imdb_id|franchise|updated_at) .*AGG_FRANCHISE_PERFORMANCE\.(gross_usd|theater_count|rows_without_rate)$`,
	// A title is described, whichever description is the latest; and named, in whichever lane.
	`\.updated_at .*\.(is_described|is_title_known)$`,
	`\._lane graph:Title$`,
	// An account and a value each have one row where they are joined, which the tracer cannot see.
	`BRIDGE_FAN_\w+\.\(repeats\)$`,
	// A session links only guests' events, and only to a fan who is known without it.
	`\.session .*AGG_RESOLVED_FAN_VALUE\.(spend_365d_usd|lifetime_spend_usd|purchases_without_rate)$`,
	`\.(session|event_time) .*(AGG_RESOLVED_FAN_VALUE|DIM_FANS_RESOLVED)\.resolved_fan_key$`,
	`\.(session|event_time) .*DIM_FANS_RESOLVED\.(primary_fan_id|accounts)$`,
	`\.event_time .*DIM_FANS_RESOLVED\.sessions$`,
	`\.session .*DIM_FANS_RESOLVED\.(email_token|phone_token|loyalty_tier)$`,
}, "|"))

func TestImpactIsWhatChangesWhenAFieldDoes(t *testing.T) {
	t.Parallel()
	tr := newTrial(t)
	whole := lineage.Of(studioProject)
	for _, source := range slices.Sorted(maps.Keys(landings())) {
		l := landings()[source]
		for _, c := range effort.Cases(10, l.Columns) {
			field := lineage.Node{Table: l.Table.String(), Column: strings.ToLower(c.Name)}
			if field.Column[0] == '_' && field.Column != schemas.LaneColumn {
				continue
			}
			impact := whole.Impact(field)
			unseen := claims(impact, field)
			for i, values := range perturbations {
				if i > 0 && len(unseen) == 0 {
					break
				}
				for _, n := range tr.changes(field, values) {
					if !impact.Has(n) && !hasRows(impact, n.Table) {
						t.Errorf("%s changes %s, which its impact lacks", field, n)
					}
					unseen = slices.DeleteFunc(unseen, func(claim lineage.Node) bool { return bearsOut(n, claim) })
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

// claims returns what must be seen to change. A question has too few rows to show each column that the
// field only steers, so where the field decides those rows, any change will do.
func claims(impact *lineage.View, field lineage.Node) []lineage.Node {
	return slices.DeleteFunc(impact.Nodes(), func(n lineage.Node) bool {
		followsRows := strings.HasPrefix(n.Table, lineage.QuestionKind+":") && n.Column != "" &&
			n.Column != lineage.Repeats &&
			impact.Has(lineage.Node{Table: n.Table}) && !slices.Contains(impact.Roles(n), lineage.Value)
		return n == field || followsRows || unchanging.MatchString(field.String()+" "+n.String())
	})
}

// bearsOut takes any change in a table for one of its rows, but only a change in their number for repeats.
func bearsOut(change, claim lineage.Node) bool {
	return change.Table == claim.Table &&
		(claim.Column == "" || claim.Column == change.Column || claim.Column == lineage.Repeats && change.Column == "")
}

func TestAJoinRepeatsRowsUnlessItCoversAKey(t *testing.T) {
	t.Parallel()
	const sales = " from RAW.SPE.GLOBAL_BOX_OFFICE as s "
	const onBoth = ") as r on l.title_id = r.title_id and year(l.show_date) = r.y"
	const years = "select title_id, year(show_date) as y" + sales
	var all []trace.Query
	repeats := map[string]bool{
		years + "group by title_id, year(s.show_date)" + onBoth:                              false,
		years + "group by 1, 2" + onBoth:                                                     false,
		years + "group by title_id, y" + onBoth:                                              false,
		years + "qualify row_number() over (partition by title_id, y) = 1" + onBoth:          false,
		years + "group by title_id, year(show_date), month(show_date)" + onBoth:              true,
		years + "qualify row_number() over (partition by month(show_date)) = 1" + onBoth:     true,
		years + "group by 1, 2) as r on l.title_id = r.title_id":                             true,
		years + "group by 1, 2) as r on l.title_id = r.title_id and r.y = greatest(r.y, 99)": true,
	}
	for join := range repeats {
		sql := "select r.y from RAW.SPE.GLOBAL_BOX_OFFICE as l left join (" + join
		all = append(all, trace.Query{Name: join, Kind: "view", SQL: sql})
	}
	for _, traced := range strings.Split(traceAll(t, all).String(), "\n\n") {
		join, _, _ := strings.Cut(strings.TrimSpace(traced), ", view\n")
		if strings.Contains(traced, lineage.Repeats) != repeats[join] {
			t.Errorf("%s: want repeats %t", join, repeats[join])
		}
	}
}
