package main

import (
	"encoding/json"
	"fmt"
	"io/fs"
	"os"
	"strings"
	"testing"

	"bronzed/internal/inspect/drift"
	"bronzed/test/harness/must"
)

const (
	unmarkedEvents = `name: notes
format: json
fields:
- {name: id, type: string, required: true}
- {name: event_type, type: code, known: [SALE]}
- {name: plan, type: string, path: traits.plan}
`
	markedEvents = unmarkedEvents + "- {name: email, type: string, pii: email}\npii: {subject: [id]}\n"
)

// ledgerText returns all of the main store that is not rows.
func ledgerText(t *testing.T) string {
	var text strings.Builder
	must.Succeed(t, fs.WalkDir(os.DirFS("data/store"), ".", func(name string, file fs.DirEntry, err error) error {
		if err == nil && !file.IsDir() && !strings.HasSuffix(name, ".parquet") {
			text.Write(must.Get(os.ReadFile("data/store/" + name)))
		}
		return err
	}))
	return text.String()
}

func TestANameSentAsAValueOrAKeyReachesNeitherTheLedgerNorTheLog(t *testing.T) {
	for name, contract := range map[string]string{"unmarked": unmarkedEvents, "marked": markedEvents} {
		t.Run(name, func(t *testing.T) {
			l := newLakeWithTopic(t, "notes",
				`{"id":"p1","event_type":"MIRA_QUELLHORST","traits":{"quellhorst":1}}`,
				`{"event_type":"Quellhorst","Quellhorst":1}`,
				`{"id":"p2","event_type":"quellhorst@mail.example","quellhorst@mail.example":1}`)
			l.contract(contract)
			r := l.do("run --until-caught-up --log.level debug", "records=3 quarantined=1")

			stored := ledgerText(t)
			must.Contain(t, stored, "unknown_value", "undeclared")
			if all := stored + r.stdout + r.stderr; strings.Contains(strings.ToLower(all), "quellhorst") {
				t.Error(all)
			}
			report := l.try("drift", "").expect(t, 1, "unknown value MIRA_QUELLHORST", "field traits.quellhorst")
			if strings.Contains(strings.ToLower(report.stdout), "@mail.example") {
				t.Error(report.stdout)
			}
		})
	}
}

func TestAnErasedRowTakesItsNameWithIt(t *testing.T) {
	l := newLake(t, "notes")
	l.contract(markedEvents)
	l.do("import " + l.write("a.jsonl", `{"id":"p1","event_type":"MIRA_QUELLHORST","coupon_code":"a"}`+"\n"+
		`{"id":"p2","coupon_code":"b"}`))
	l.try("drift", "").expect(t, 1, "unknown value MIRA_QUELLHORST", "undeclared field coupon_code")

	l.do("erase --yes --subject p1 --events")
	r := l.try("drift", "").expect(t, 1, "unknown values that are withheld", "undeclared field coupon_code")
	if left := r.stdout + r.stderr + ledgerText(t); strings.Contains(left, "QUELLHORST") {
		t.Error(left)
	}
}

func TestWhatWasAcceptedStaysSoWhenItsRowsAreErased(t *testing.T) {
	l := newLake(t, "notes")
	l.contract(markedEvents)
	l.do("import " + l.write("a.jsonl", `{"id":"p1","event_type":"REFUND","couponCode":"a"}`))
	l.contract(strings.Replace(markedEvents, "[SALE]", "[SALE, REFUND]", 1) + "extra: [coupon_code]\n")
	l.do("drift", "No drift")

	l.do("erase --yes --subject p1 --events")
	l.do("drift", "No drift")

	l.contract(markedEvents + "extra: [area]\n")
	l.do("import " + l.write("b.jsonl", `{"id":"p2","couponCode":"b"}`))
	l.try("drift", "").expect(t, 1, "undeclared field couponCode", "unknown values that are withheld")
}

func TestANameIsReadFromAnyBatchThatStillHasIt(t *testing.T) {
	l := newLake(t, "notes")
	l.contract(markedEvents)
	for i, id := range []string{"p1", "p2", "p1"} {
		l.do("import " + l.write("a.jsonl", fmt.Sprintf(`{"id":%q,"coupon":%d}`, id, i)))
	}
	l.do("erase --yes --subject p1 --events")
	l.contract(markedEvents + "extra: [area]\n")
	l.try("drift", "").expect(t, 1, "undeclared field coupon")
}

func TestAPathForAValuesNewShapeEndsItsFinding(t *testing.T) {
	const contract = "{name: notes, format: json, fields: [{name: sku, type: string, path: [item.sku%s]}]}"
	l := newLake(t, "notes")
	l.contract(fmt.Sprintf(contract, ""))
	l.do("import " + l.write("a.jsonl", `{"item":[{"sku":"A"}]}`))
	l.try("drift", "").expect(t, 1, "undeclared field item")

	l.contract(fmt.Sprintf(contract, `, "item[0].sku"`))
	l.do("drift", "No drift")
}

func TestDriftNamesWithoutTheKeyOrTheVault(t *testing.T) {
	l := newLake(t, "notes")
	l.contract(markedEvents)
	l.do("import " + l.write("a.jsonl", `{"id":"p1","traits":{"tier":1}}`))
	l.try("import "+l.write("b.jsonl", `{"event_type":"refund","area":1}`+"\n"+`{"id":"p2","event_type":"REFUND"}`), "")

	t.Setenv("BRONZED_VAULT_KEY", "")
	l.try("drift", "").expect(t, 1, "value REFUND", "field traits.tier", "field area")
	l.try("drift --vault.url "+t.TempDir(), "").
		expect(t, 1, "value REFUND", "field traits.tier", "names are withheld", "cannot be read")
}

func TestAnOlderEntrysNameAndANewersHashAreOneFinding(t *testing.T) {
	l := newLake(t, "notes")
	for i, privacy := range []string{"pii: none", ""} {
		l.contract(unmarkedEvents + privacy)
		l.do("import " + l.write("a.jsonl", fmt.Sprintf(`{"id":"p%d","Seats Sold":1}`, i)))
		must.Equal(t, "entries with the name", strings.Count(ledgerText(t), "Seats Sold"), 1)
	}

	var report drift.Report
	must.Succeed(t, json.Unmarshal([]byte(l.try("drift --json", "").expect(t, 1).stdout), &report))
	f := report.Findings[0]
	must.Equal(t, "the findings", fmt.Sprint(len(report.Findings), " ", f.Name, " ", f.Rows), "1 Seats Sold 2")
	must.Contain(t, ledgerText(t), `"`+f.Hash+`"`)
}

func TestWriteExposesNothingThatWasHiddenForItsName(t *testing.T) {
	const message = `{"id":"p1","surname":"Quenby","location":"53.80071,-1.54911","key":"dob","value":"Quenby"}`
	for _, contract := range []string{unmarkedEvents, markedEvents} {
		l := newLake(t, "notes")
		l.contract(contract)
		l.do("import " + l.write("a.jsonl", message))
		l.try("drift --write", "")
		must.Contain(t, l.contractText(), "{name: key, type: string}")

		l.do("replay --reroute --allow-unmarked")
		if bronze := l.rows()[0]; strings.Contains(bronze, "Quenby") || strings.Contains(bronze, "53.8") {
			t.Errorf("bronze has %s under\n%s", bronze, l.contractText())
		}
	}
}
