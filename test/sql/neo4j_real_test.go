//go:build real

package sql

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kgo"

	"bronzed/internal/models"
	export "bronzed/internal/models/graph"
	"bronzed/internal/models/lineage"
	"bronzed/internal/sandbox/duckwarehouse"
	"bronzed/test/harness/must"
)

// The parts share the server's one database, and so take turns.
func TestInNeo4j(t *testing.T) {
	t.Parallel()
	t.Run("lineage", lineageInNeo4j)
	t.Run("graph", graphInNeo4j)
	t.Run("changes of the studio", studiosChangesInNeo4j)
	t.Run("changes that are loaded badly", badLoadsInNeo4j)
}

func lineageInNeo4j(t *testing.T) {
	db := openNeo4j(t)
	whole := lineage.Of(studioProject)
	script := func(v *lineage.View) string {
		var text strings.Builder
		must.Succeed(t, v.Cypher(&text))
		return text.String()
	}
	const gone = "GOLD.OLD.GONE, view\n\tx value={bronze:box_office}/currency\n"
	db.load(script(lineage.With(studioProject, gone).Whole()))
	first := db.load(script(whole.Whole()))
	db.same("loaded again", db.load(script(whole.Whole())), first)

	for source, contract := range catalog {
		for _, f := range contract.Fields {
			field := lineage.Node{Table: source, Column: f.Name}
			var want []string
			for _, n := range whole.Impact(field).Nodes()[1:] {
				want = append(want, n.String())
			}
			slices.Sort(want)
			query := documented(t, "docs/reference/lineage.md")
			query = strings.Replace(query, "'box_office.currency'", "$field", 1)
			db.same("the impact of "+field.String(), db.query(query, map[string]any{"field": field.String()}), want)
		}
	}
	after := db.load(script(whole.Impact(lineage.Node{Table: "box_office", Column: "currency"})))
	if len(after) != len(first) {
		t.Errorf("a part of the lineage took the whole from %d nodes and edges to %d", len(first), len(after))
	}
}

var oddTitles = []string{
	`Ocean's "11"`, `C:\new\table\`, `\u0027 \\u0027 \u005c' \`, "Two;\nlines\r\n\ttabbed\x00\u2028end",
	"千と千尋 Amélie 🎬",
	"'}) DETACH DELETE n // `$x` /* ;", "100% a|b %7C %257C|",
}

// studioWith lands the generator's data, the odd titles, and events that are each: fan, day, type, region, tier.
func studioWith(t *testing.T, director string, events ...string) duckwarehouse.Warehouse {
	t.Helper()
	var more []kgo.Record
	add := func(topic string, fields map[string]any) {
		value, err := json.Marshal(fields)
		must.Succeed(t, err)
		more = append(more, kgo.Record{Topic: topic, Value: value})
	}
	for i, title := range oddTitles {
		add("title_metadata", map[string]any{
			"imdb_id": fmt.Sprint("odd", i), "title": title, "director": director, "cast": []string{title},
			"genre": []string{title}, "franchise": title,
			"release_date": "2026-03-04", "runtime": 99, "imdb_rating": 7,
		})
	}
	for _, event := range events {
		e := strings.Fields(event)
		add("fan_interactions", map[string]any{
			"id": e[0], "event_time": e[1] + "T10:00:00.000001Z", "event_type": e[2], "region": e[3],
			"loyalty_tier": e[4], "event_id": event,
			"account_type": "VERIFIED_LINKED", "title_id": "odd0", "email": e[0] + "@mail.example", "amount": 10,
			"currency": "GBP",
		})
	}
	return landStudioOf(t, t.TempDir(), trialDay, 1000, more...)
}

func exportGraph(t *testing.T, w duckwarehouse.Warehouse) string {
	t.Helper()
	parts, err := project.Graph(models.DuckDB)
	must.Succeed(t, err)
	var script strings.Builder
	must.Succeed(t, export.Export(&script, parts, func(sql string, visit func(map[string]string) error) error {
		return w.Each(t.Context(), sql, visit)
	}, w.Log))
	return script.String()
}

func graphInNeo4j(t *testing.T) {
	ann := []string{"ann 2026-01-01 WATCH UK GOLD", "ann 2026-01-15 TICKET_PURCHASE UK PLATINUM",
		"ann 2026-03-01 REVIEW US PLATINUM"}
	db := openNeo4j(t)
	w := studioWith(t, "First", append(ann, "bob 2026-01-01 WATCH ATLANTIS GOLD")...)
	db.query("CREATE (:Person {id: 'mine'})", nil)
	script := exportGraph(t, w)
	first := db.load(script)
	db.same("loaded again", db.load(script), first)
	if strings.Contains(script, "@") {
		t.Error("the script has an e-mail address")
	}

	for i, title := range oddTitles {
		db.same("a title", db.query(`MATCH (p)-[:ACTED_IN]->(t:Title {id: $id})-[:PART_OF]->(f)
		RETURN t.name, t.genres[0], p.id, f.id`,
			map[string]any{"id": fmt.Sprint("odd", i)}),
			[]string{strings.Join(slices.Repeat([]string{title}, 4), " | ")})
	}
	db.same("a title's types", db.query(`MATCH (t:Title {id: 'odd0'})
		RETURN t.release_date = date('2026-03-04'), t.runtime = 99,
		valueType(t.imdb_rating), t.is_deleted = false`, nil),
		[]string{"true | true | FLOAT NOT NULL | true"})
	const annsKey = "7e0d7f8a5d96c24ffcc840f31bce72b2" // MD5 of ann
	const edgesOfAnn = `MATCH (:Fan {id: '` + annsKey + `'})-[e]->(to)
		RETURN type(e), to.id, coalesce(e.event_time, e.valid_from) AS at,
		date(e.valid_to), e.amount_usd ORDER BY at, type(e)`
	db.same("a fan's edges", db.query(edgesOfAnn, nil), []string{
		"LIVED_IN | UK | 2026-01-01T10:00:00.000001Z | 2026-03-01 | ",
		"WATCHED | odd0 | 2026-01-01T10:00:00.000001Z |  | ",
		"BOUGHT | odd0 | 2026-01-15T10:00:00.000001Z |  | 12.7",
		"LIVED_IN | US | 2026-03-01T10:00:00.000001Z |  | ",
		"REVIEWED | odd0 | 2026-03-01T10:00:00.000001Z |  | ",
	})
	affinityIsQuestion6(t, db, w)

	// Bob is erased, a late event shows that Ann moved sooner, and the titles get another director.
	script = exportGraph(t, studioWith(t, "Second", append(ann, "ann 2026-02-01 LOGIN US PLATINUM")...))
	updated := db.load(script)
	db.same("what is left",
		db.query("MATCH (n) WHERE n.id IN ['ATLANTIS', 'First', 'Second', 'mine'] RETURN n.id ORDER BY n.id", nil),
		[]string{"Second", "mine"})
	db.empty()
	db.query("CREATE (:Person {id: 'mine'})", nil)
	db.same("an updated graph, against a new one", updated, db.load(script))
}

func affinityIsQuestion6(t *testing.T, db neo4j, w duckwarehouse.Warehouse) {
	t.Helper()
	const mostWatched = "MATCH (t:Title)<-[:WATCHED]-() WITH t, count(*) AS n ORDER BY n DESC, t.id LIMIT 3 RETURN t.id"
	for _, title := range db.query(mostWatched, nil) {
		var answer duckwarehouse.Rows
		must.Succeed(t, w.Ask(t.Context(), "6", map[string]string{"title": title, "limit": "1000"}, &answer))
		var want []string
		for _, row := range answer.All {
			want = append(want, row["imdb_id"]+" | "+row["title_name"]+" | "+row["viewers"])
		}
		query := strings.Replace(documented(t, "packs/studio/docs/graph.md"), "LIMIT 5", "", 1)
		db.same("also watched with "+title, db.query(query, map[string]any{"title": title}), want)
	}
}
