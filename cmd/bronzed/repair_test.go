package main

import (
	"bytes"
	"fmt"
	"os"
	"strings"
	"testing"

	"bronzed/test/harness/must"
)

const takings = "theater_id;title_id;local_gross;currency;show_date;screens\n" +
	"T1;tt1;1.234,50;EUR;03.04.2026;2\n" +
	"T2;tt1;1.500;EUR;05.04.2026;1.000\n" +
	"T3;tt1;;EUR;05.04.2026;4\n"

func TestQuarantineShowsRowsThatAreCommittedAndNotYetPublished(t *testing.T) {
	l := newLake(t, "box_office")
	l.do("import " + l.write("a.csv", takings))
	read := l.harness.Lake()
	entry := l.harness.LastEntry()
	for _, file := range entry.Batch.Files {
		must.Succeed(t, read.Stores.Main.Copy(t.Context(), file.Key, read.Ledger.PendingKey(entry.ID, file)))
		must.Succeed(t, read.Stores.Main.Delete(t.Context(), file.Key))
	}
	must.Succeed(t, os.RemoveAll("data/store/ledger/box_office/receipts"))
	l.try("quarantine list", "").expect(t, 0, "missing_field")
}

const looseTakings = `
name: box_office
format: csv
table: GLOBAL_BOX_OFFICE
fields:
  - {name: theater_id, type: string, required: true, aliases: [kino]}
  - {name: local_gross, type: decimal}
  - {name: show_date, type: date, required: true}
  - {name: screens, type: decimal%s}
`

func TestRedriveLandsWhatNowPassesUnderItsOwnIdentity(t *testing.T) {
	l := newLake(t, "box_office")
	l.do("import " + l.write("a.csv",
		strings.Replace(takings, "T3", "T\xe4", 1)+"T5;tt1;1;EUR;never;1\nT6;tt1;1;EUR;05.04.2026;1;extra\n") + " " +
		l.write("b.csv",
			"kino;title_id;local_gross;currency;show_date\nK1;t;1;EUR;30.04.2026\nK2;t;1;EUR;01.05.2026\n"))
	before := l.rows()
	l.do("redrive", "Nothing to do; 2 batches had no quarantined row that fits the contract")

	l.contract(fmt.Sprintf(looseTakings, "") + "dialect: {encoding: windows-1252}")
	l.do("redrive --dry-run", "Would land quarantined rows of 2 batches")
	l.wantRows(l.rows(), before...)
	for _, outcome := range []string{"of 2 batches", "Nothing to do"} {
		l.do("redrive", outcome)
		l.wantRows(l.rows("theater_id", "show_date", "_reason"),
			"main 0.0 K1 2026-04-30", "main 0.0 T1 2026-04-03", "main 0.1 K2 2026-05-01", "main 0.1 T2 2026-04-05",
			"main 0.2 Tä 2026-04-05",
			"quarantine 0.3 invalid_field", "quarantine 0.4 too_many_cells")
	}
	l.do("quarantine show", "line 5: show_date", "never")
}

func TestReroutingADumpKeepsHowItWasRead(t *testing.T) {
	l := newLake(t, "box_office")
	l.do("import " + l.write("a.csv", takings))
	before := l.rows()
	l.do("replay --reroute", "Re-routed 1 batch")
	l.wantRows(l.rows(), before...)
	l.do("replay --reroute", "Nothing to do; 1 batch needed no change")

	// Nothing shows how to read the new column's 1.000, so that row goes to quarantine, and comes back.
	l.contract(fmt.Sprintf(looseTakings, ", required: true"))
	l.do("replay --reroute")
	columns := []string{"local_gross", "show_date", "screens", "_reason"}
	l.wantRows(l.rows(columns...), "main 0.0 1234.5 2026-04-03 2", "main 0.2 2026-04-05 4",
		"quarantine 0.1 ambiguous_field")
	l.contract(fmt.Sprintf(looseTakings, ", required: true") + "dialect: {decimal: comma}")
	l.do("redrive")
	l.wantRows(l.rows(columns...), "main 0.0 1234.5 2026-04-03 2", "main 0.1 1500 2026-04-05 1000",
		"main 0.2 2026-04-05 4")

	// The contract overrules the earlier reading.
	l.contract(fmt.Sprintf(looseTakings, "") + "dialect: {decimal: comma, dates: mdy}")
	l.do("replay --reroute")
	l.wantRows(l.rows("show_date"), "main 0.0 2026-03-04", "main 0.1 2026-05-04", "main 0.2 2026-05-04")
}

func TestRerouteChangesLanesPurgesAFieldAndRotatesTheKey(t *testing.T) {
	l := newLake(t, "parcels")
	const plain = "{name: parcels, format: json, fields: [{name: parcel, type: string, required: true}]}"
	l.contract(plain)
	l.do("import " + l.write("a.jsonl",
		`{"parcel":"p1","service":"same_day","weight":2,"recipient":"Ann Secret"}`+"\n"+`{"recipient":"Bob Secret"`))

	l.contract(parcels)
	l.do("replay --reroute", "Wrote 3 files, with rows: 1 express, 1 quarantine, 1 vault")
	tokens := l.rows("recipient")[0]
	for _, file := range l.harness.Lake().Files() {
		if file.IsQuarantine() && !file.InVault {
			t.Errorf("%s is still in the main store", file.Key)
		}
	}
	if all := l.rows(); strings.Contains(all[0], "Secret") || !strings.Contains(all[2], "Ann Secret") {
		t.Errorf("the name must have moved to the vault: %q", all)
	}

	t.Setenv("BRONZED_VAULT_KEY", strings.Repeat("2", 64))
	l.try("replay --reroute", "").expect(t, 1, "accept --source parcels key")
	l.do("accept key")
	l.do("replay --reroute", "Re-routed 1 batch")
	if now := l.rows("recipient"); now[0] == tokens || now[2] != "vault 1.0 Ann Secret" {
		t.Errorf("after the rotation: %q", now)
	}
	l.contract(plain)
	l.try("replay --reroute", "").expect(t, 1, "could land in the main store", "--allow-unmarked")
}

func TestExpireAsksFirstAndLeavesTheAuditWhole(t *testing.T) {
	l := newLake(t, "box_office")
	l.do("import " + l.write("a.csv", takings))
	l.do("expire --before 2000-01-01", "Nothing to do")
	l.do("expire --before 2999-01-01 --dry-run", "Would expire 1 batch")
	for _, answer := range []string{"", "no\n"} {
		l.try("expire --before 2999-01-01", answer).expect(t, 1, "This deletes 2 files", "nothing was changed")
	}
	file := l.harness.LastEntry().Batch.Files[0]
	content, err := os.ReadFile("data/store/" + file.Key)
	must.Succeed(t, err)
	l.try("expire --before 2999-01-01", "yes\n").expect(t, 0, "Expired 1 batch")
	l.do("audit --deep", "The files of 1 batch were expired")
	l.wantRows(l.rows())

	must.Succeed(t, l.harness.Lake().Stores.Main.Create(t.Context(), file.Key, bytes.NewReader(content)))
	l.try("audit", "").expect(t, 1, "retired_file")
	l.do("expire --before 2999-01-01")
	if last := l.harness.Lake().Ledger.Seen(); last.Format != 2 {
		t.Errorf("a rewrite has given the ledger format %d", last.Format)
	}
}

func TestAMistypedChoiceIsNoAllClear(t *testing.T) {
	l := newLake(t, "box_office")
	l.do("import " + l.write("a.csv", takings))
	l.try("replay --reroute --lane mian", "").expect(t, 1, `the lane "mian"`)
	l.try("redrive --batch 99", "").expect(t, 1, "--batch 99 names no batch")
	l.try("quarantine list --reason missing-field", "").expect(t, 2, "not one of")
	l.do("quarantine list --field nope", "No quarantined row matches")
	l.do("redrive --batch 99-", "Nothing to do")
}

func TestAWrongRepairExitsWith2(t *testing.T) {
	l := newLake(t, "fan_interactions")
	for command, want := range map[string]string{
		"replay":                                   "loader.kind is none",
		"replay --restore-pii":                     "for --to-topic",
		"replay --reroute --to-topic t":            "neither",
		"replay --reroute --batch 9-3":             "--batch",
		"replay --from 2026-03-04 --to 2026-03-01": "--to is before",
		"redrive --from yesterday":                 "not a date",
		"import --as-of soon x":                    "--as-of",
		"erase":                                    "name someone",
		"erase --subject=":                         "blank",
		"expire":                                   "--before",
	} {
		l.try(command, "").expect(t, 2, want)
	}
	l.try("redrive", "").expect(t, 1, "no ledger")
	l.withSource("box_office").try("erase --subject x", "").expect(t, 2, "no pii.subject")
}
