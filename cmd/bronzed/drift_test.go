package main

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"bronzed/internal/inspect/drift"
	"bronzed/test/harness/effort"
	"bronzed/test/harness/must"
)

func TestANewValueAndANewFieldShowAfterOneBatch(t *testing.T) {
	l := newLake(t, "fan_interactions")
	l.try("drift", "").expect(t, 1, "no ledger")
	l.do("import " +
		l.write("a.jsonl", `{"event_time":"2026-03-04T10:00:00Z","account_type":"GUEST","device":{"os":"web"}}`))
	l.do("drift", "No drift in 1 row of fan_interactions")

	l.do("import " + l.write("b.jsonl",
		`{"event_time":"2026-03-04T10:00:00Z","account_type":"student","promoCode":"X","ann@mail.example":1}`+"\n"+
			`{"event_time":"2026-03-04T10:00:00Z","account_type":"GUEST"}`))
	r := l.try("drift", "").
		expect(t, 1, "account_type has the unknown value STUDENT", "1 (50% of the rows since it was first seen)",
			"known: [VERIFIED_LINKED, GUEST, STUDENT]",
			"GOLD.MARKETING.AGG_FAN_LIFETIME_VALUE", "undeclared field promoCode", "- {name: promo_code, type: string}",
			"names are withheld", "3 findings")
	if strings.Contains(r.stdout, "ann@") || strings.Contains(r.stdout, "mail.example") {
		t.Error(r.stdout)
	}
	l.do("replay --reroute")
	l.do("drift --min-share 0.6", "No drift in 3 rows", "3 more under")
	l.do("drift --since 2999-01-01", "No drift in 0 rows")
	l.try("drift --min-share 5", "").expect(t, 2, "from 0 to 1")
	l.try("drift --since soon", "").expect(t, 2, "--since")
}

func TestTheAdvisedChangeAcceptsTheDrift(t *testing.T) {
	const email = "{name: email, type: string, pii: email, aliases: ['*_email']}"
	for i, tc := range effort.Cases(5, []struct{ field, message, changed string }{
		{"{name: a, type: code, known: [A]}", `{"a":"null"}`, "fields: [{name: a, type: code, %s}]"},
		{"{name: a, type: string, known: [A]}", `{"a":"x: \"y\", #z"}`, "fields: [{name: a, type: string, %s}]"},
		{"{name: a, type: integer}", `{"a":1.5}`, "fields:\n%s"},
		{"{name: a, type: date}", `{"a":"2026-02-30"}`, "fields:\n%s"},
		{"{name: a, type: string}", `{"a":["x"]}`, "fields:\n%s"},
		{"{name: a, type: decimal}", `{"a":true}`, "fields:\n%s"},
		{"{name: a, type: date}", `{"a":"03/04/2026"}`, "fields: [{name: a, type: date}]\n%s"},
		{"{name: a, type: decimal}", `{"a":"1,234"}`, "fields: [{name: a, type: decimal}]\n%s"},
		{"{name: a, type: string, required: true}", `{}`, "fields: [{name: a, type: string, %s}]"},
		{"{name: a, type: string}", `{"Seats Sold":3}`, "fields:\n- {name: a, type: string}\n%s"},
		{"{name: a, type: string}", `{"null":3}`, "fields:\n- {name: a, type: string}\n%s"},
		{"{name: a, type: string}", `{"3D":true}`, "fields:\n- {name: a, type: string}\n%s"},
		{"{name: a, type: string}", `{"b":{}}`, "fields:\n- {name: a, type: string}\n%s"},
		{"{name: a, type: string, path: b.c}", `{"b":{"c":{"d":1}}}`, "fields:\n%s"},
		{email, `{"192.0.2.1":1}`, "fields: [" + email + "]\n%s"},
		{email, `{"work_email":"ann@mail.example"}`, "fields:\n- " + email + "\n%s"},
	}) {
		t.Run(fmt.Sprint(i), func(t *testing.T) {
			l := newLake(t, "notes")
			l.contract("name: notes\nformat: json\nfields: [" + tc.field + "]")
			l.try("import "+l.write("a.jsonl", tc.message), "")
			var report drift.Report
			must.Succeed(t, json.Unmarshal([]byte(l.try("drift --json", "").expect(t, 1).stdout), &report))
			if len(report.Findings) != 1 {
				t.Fatalf("got %+v", report)
			}
			advised := report.Findings[0].Accept.YAML
			if strings.Contains(tc.message, "work_email") && !strings.Contains(advised, "pii: email") {
				t.Errorf("%s would put an address in bronze", advised)
			}
			l.contract("name: notes\nformat: json\n" + fmt.Sprintf(tc.changed, advised))
			l.try("import "+l.write("b.jsonl", tc.message+"\n"), "").expect(t, 0)
			l.try("drift", "").expect(t, 0, "No drift in 2 rows")
		})
	}
}

func adviceOn(l lake) drift.Advice {
	l.t.Helper()
	var report drift.Report
	must.Succeed(l.t, json.Unmarshal([]byte(l.try("drift --json", "").expect(l.t, 1).stdout), &report))
	return report.Findings[0].Accept
}

// follow runs the re-route that an advice ends with.
func (l lake) follow(backfill string) {
	l.t.Helper()
	commands := strings.Split(backfill, "`")
	l.do(strings.TrimPrefix(commands[len(commands)-2], "bronzed "), "Re-routed 1 batch")
}

func TestTheAdviceOnAVaultedKeyBackfillsIt(t *testing.T) {
	const contract = "name: notes\nformat: json\nfields:\n- {name: email, type: string, pii: email}\n"
	l := newLake(t, "notes")
	l.contract(contract)
	l.do("import " + l.write("a.jsonl", `{"seats":31}`))
	l.try("drift", "").expect(t, 1, "in the vault", "if they are not personal, expose them", "--allow-unmarked")
	advice := adviceOn(l)

	l.contract(contract + advice.YAML)
	l.follow(advice.Backfill)
	if rows := l.rows("seats"); !strings.HasPrefix(rows[0], "main 1.0 tok_") || rows[1] != "vault 1.0 31" {
		t.Errorf("the first advice gives %q", rows)
	}

	l = newLake(t, "notes")
	l.contract(contract)
	l.do("import " + l.write("a.jsonl", `{"seats":31}`))
	l.contract(contract + advice.Expose.YAML)
	l.follow(advice.Expose.Backfill)
	l.wantRows(l.rows("seats"), "main 1.0 31")
}

func TestTheAdviceOnATypeIsANewColumn(t *testing.T) {
	const contract = "name: notes\nformat: json\nfields:\n- {name: n_decimal, type: string}\n"
	l := newLake(t, "notes")
	l.contract(contract + "- {name: n, type: integer, aliases: [count]}")
	l.do("import " + l.write("a.jsonl", `{"n":1.5}`+"\n"+`{"count":2}`))
	advice := adviceOn(l)
	l.contract(contract + advice.YAML)
	l.follow(advice.Backfill)
	l.wantRows(l.rows("n", "n_decimal_2"), "main 1.0 1.5", "main 2.0 2")

	l = newLake(t, "notes")
	l.contract(contract + "- {name: n, type: integer}\nkey: n")
	l.do("import " + l.write("a.jsonl", `{"n":1.5}`))
	if advice := adviceOn(l); advice.YAML != "" {
		t.Errorf("the key's field gets %+v", advice)
	}
}

func TestDriftAsksForAUnit(t *testing.T) {
	l := newLake(t, "notes")
	l.contract("{name: notes, format: json, fields: [{name: due, type: date}]}")
	l.do("import " + l.write("a.jsonl", `{"due":-1702}`))
	l.try("drift", "").expect(t, 1, "in the field due, set unit")
	l.contract("{name: notes, format: json, fields: [{name: due, type: date, unit: days}]}")
	l.do("drift", "No drift")
}

func TestAFieldIsGoneOnlyIfTodaysRowsLackIt(t *testing.T) {
	l := newLake(t, "notes")
	const contract = "{name: notes, format: json, fields: [{name: region, type: code, aliases: [%s]}, {name: n, " +
		"type: integer}], dialect: {%s}}"
	l.contract(fmt.Sprintf(contract, "", ""))
	l.do("import " + l.write("a.jsonl", strings.Repeat(`{"region":"UK"}`+"\n", 300)))
	l.do("import --as-of 2023-01-01 " + l.write("old.jsonl", strings.Repeat("{}\n", 300)))
	l.do("drift", "No drift")

	l.do("import " + l.write("b.jsonl", strings.Repeat(`{"area":"UK","n":"many"}`+"\n", 300)))
	l.try("drift", "").expect(t, 1, "region has gone missing", "undeclared field area", "3 findings")
	l.contract(fmt.Sprintf(contract, "area", "dates: dmy"))
	l.try("drift", "").expect(t, 1, "n is of the wrong type", "1 finding")
}

func TestAdviceThatWouldBreakSilverSaysSo(t *testing.T) {
	for message, breaks := range map[string]bool{
		`{"event_time":1773482400,"amount":"much"}`:                  true,
		`{"event_time":1773482400,"account_type":"VERIFIED_LINKED"}`: true,
		`{"event_time":1773482400,"account_type":"STUDENT"}`:         false,
	} {
		l := newLake(t, "fan_interactions")
		l.try("import "+l.write("a.jsonl", message), "")
		if r := l.try("drift", "").expect(t, 1); strings.Contains(r.stdout, "silver and gold need") != breaks {
			t.Errorf("%s gives\n%s", message, r.stdout)
		}
	}
}

func TestDriftSuspectsAChangeOfUnit(t *testing.T) {
	l := newLake(t, "notes")
	l.contract("{name: notes, format: json, fields: [{name: created, type: timestamp, unit: s}]}")
	l.do("import " + l.write("a.jsonl", `{"created":1773482400123}`))
	l.try("drift", "").expect(t, 1, "out of range for the field's unit, s")
}
