package main

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"bronzed/test/harness/must"
)

const (
	customers = "{name: shop_customers, format: json, pii: {subject: [id]}, " +
		"fields: [{name: id, type: integer}, {name: email, type: string, pii: email}]}"
	purchases = "{name: purchases, format: json, pii: {subject: [customer_id]}, " +
		"fields: [{name: customer_id, type: integer}, {name: ship_to, type: string, pii: text}]}"
	staff = "{name: employees, format: json, pii: {subject: [id]}, " +
		"fields: [{name: id, type: integer}, {name: surname, type: string, pii: text}]}"
	tickets = "{name: tickets, format: json, fields: [{name: text, type: string}]}"
)

// newShop has four sources, in which the customer 7 is another person than the employee 7.
func newShop(t *testing.T) map[string]lake {
	t.Helper()
	first := newLake(t, "shop_customers")
	lakes := map[string]lake{}
	for name, source := range map[string]struct{ contract, rows string }{
		"shop_customers": {
			customers,
			`{"id":7,"email":"ann@mail.example"}` + "\n" + `{"id":8,"email":"bob@mail.example"}`,
		},
		"purchases": {
			purchases,
			`{"customer_id":7,"ship_to":"1 High St"}` + "\n" + `{"customer_id":8,"ship_to":"x"}`,
		},
		"employees": {staff, `{"id":7,"surname":"Quell"}`},
		"tickets":   {tickets, `{"text":"ann@mail.example and bob@mail.example wrote"}`},
	} {
		l := first.withSource(name)
		l.contract(source.contract)
		l.do("import " + l.write(name+".jsonl", source.rows))
		lakes[name] = l
	}
	return lakes
}

func TestOneCommandErasesInEverySource(t *testing.T) {
	for name, args := range map[string]string{
		"by address": "--source * --email ann@mail.example",
		"by id":      "--source purchases --source tickets,shop_customers --subject 7",
	} {
		t.Run(name, func(t *testing.T) {
			shop := newShop(t)
			call(t, "", strings.Fields("export "+args)...).expect(t, 0, `"source":"purchases"`, "Exported 2 rows")

			said := call(t, "", strings.Fields("erase --yes --json "+args)...).expect(t, 0)
			var record struct {
				Complete bool
				Vault    int      `json:"vault_rows"`
				Redacted int      `json:"redacted_rows"`
				Beyond   []string `json:"beyond_reach"`
			}
			must.Succeed(t, json.Unmarshal([]byte(said.stdout), &record))
			if !record.Complete || record.Vault != 2 || record.Redacted != 1 ||
				!strings.Contains(record.Beyond[0], "Kafka") {
				t.Errorf("the record:\n%s", said.stdout)
			}
			if strings.Contains(said.stdout+said.stderr, "ann@") {
				t.Errorf("the record has the address:\n%s", said.stdout)
			}

			for source, want := range map[string]string{"shop_customers": "2", "purchases": "2", "employees": "1"} {
				shop[source].wantRows(offsetsIn("vault", shop[source].rows()), want)
			}
			rows := strings.Join(shop["tickets"].rows(), "\n")
			if strings.Contains(rows, "ann@") || !strings.Contains(rows, "bob@") {
				t.Errorf("the tickets:\n%s", rows)
			}
			if _, err := os.Stat("data/store/ledger/fan_interactions"); err == nil {
				t.Error("a source that was never used has got a ledger")
			}
		})
	}
}

func TestANumberIsNotTakenForOnePersonInAllSources(t *testing.T) {
	shop := newShop(t)
	call(t, "", "erase", "--yes", "--source", "*", "--subject", "7").
		expect(t, 2, "customer ids in purchases,shop_customers; employee ids in employees")
	shop["employees"].wantRows(offsetsIn("vault", shop["employees"].rows()), "1")
}

func TestAPersonMayBeNamedByAnySubject(t *testing.T) {
	l := newLake(t, "fan_interactions")
	l.do("import " + l.write("a.jsonl", fanEvents(
		`{"session":"s1","email":"ann@mail.example"}`,
		`{"session":"s1","ip":"192.0.2.1"}`,
		`{"session":"s2","email":"ann@mail.example"}`,
		`{"session":"s3","ip":"192.0.2.3"}`,
		`{"session":"s3","id":"bob","ip":"192.0.2.3"}`,
		`{"session":"s4","id":"bob","ip":"192.0.2.4"}`,
		`{"session":"kiosk","id":"cy","ip":"192.0.2.5"}`,
		`{"session":"kiosk","id":"dee","ip":"192.0.2.5"}`,
		`{"session":"kiosk","ip":"192.0.2.5"}`,
	)))
	l.do("erase --yes --subject s1", "Removed 3 vault rows")
	l.do("erase --yes --subject s3", "Removed 3 vault rows")
	l.try("erase --yes --subject kiosk", "").expect(t, 1, "NOT complete", "also that of 2 other people")
	l.wantRows(offsetsIn("vault", l.rows()), "7", "8", "9")
}

func TestRowsFromBeforeALoginAreThePersonsToo(t *testing.T) {
	const fields = "{name: user_id, type: string}, {name: anonymous_id, type: string}, " +
		"{name: email, type: string, pii: email}, {name: note, type: string, pii: text}"
	newSource := func(l lake, name string, rows ...string) lake {
		l = l.withSource(name)
		l.contract(fmt.Sprintf("{name: %s, format: json, pii: {subject: [user_id, anonymous_id]}, fields: [%s]}",
			name, fields))
		l.do("import " + l.write(name+".jsonl", strings.Join(rows, "\n")))
		return l
	}
	logins := newSource(newLake(t, "logins"), "logins",
		`{"user_id":"ann","anonymous_id":"her-own-laptop","email":"ann@mail.example"}`,
		`{"user_id":"ann","anonymous_id":"family-tablet"}`,
		`{"user_id":"ann","anonymous_id":"library-screen"}`,
		`{"user_id":"ann","anonymous_id":"unknown"}`,
		`{"anonymous_id":"her-own-laptop","note":"Quince"}`,
		`{"anonymous_id":"family-tablet","note":"Medlar"}`,
		`{"anonymous_id":"library-screen","email":"cy@mail.example","note":"Damson"}`,
		`{"anonymous_id":"unknown","note":"Sloe"}`)
	pages := newSource(logins, "pages",
		`{"anonymous_id":"her-own-laptop","note":"Rowan"}`,
		`{"user_id":"bob","anonymous_id":"family-tablet"}`,
		`{"anonymous_id":"family-tablet","note":"Alder"}`)

	const who = " --source * --email ann@mail.example"
	call(t, "", strings.Fields("export"+who)...).expect(t, 0, "Exported 6 rows", "Followed 1 ", "not follow 2 ")
	call(t, "", strings.Fields("erase --yes --events"+who)...).expect(t, 0)
	logins.wantTexts([]string{"Quince"}, []string{"Medlar", "Damson", "Sloe"})
	pages.wantTexts([]string{"Rowan"}, []string{"Alder"})

	pages.do("import " + pages.write("later.jsonl", `{"anonymous_id":"her-own-laptop","note":"Hazel"}`+"\n"+
		`{"anonymous_id":"her-own-laptop","email":"dee@mail.example","note":"Birch"}`))
	pages.wantTexts([]string{"Hazel"}, []string{"Birch"})
}

func TestWhatStrangersShareLeadsToNobody(t *testing.T) {
	for name, tc := range map[string]struct{ subject, hers, theirs string }{
		"a placeholder for an id": {"[id]", `"id":"guest"`, `"id":"guest"`},
		"a short anonymous id":    {"[id, anonymous_id]", `"id":"ann","anonymous_id":"x1"`, `"anonymous_id":"x1"`},
		"somebody who has served her": {
			"[id, agent_id]", `"id":"ann","agent_id":"agent-00000007"`, `"agent_id":"agent-00000007"`,
		},
	} {
		for _, mark := range []string{"", ", pii: text"} {
			t.Run(name+mark, func(t *testing.T) {
				l := newLake(t, "orders")
				l.contract(fmt.Sprintf("{name: orders, format: json, pii: {subject: %s}, fields: ["+
					"{name: id, type: string%s}, {name: anonymous_id, type: string%[2]s}, "+
					"{name: agent_id, type: string%[2]s}, {name: email, type: string, pii: email}]}", tc.subject, mark))
				l.do("import " + l.write("a.jsonl", `{`+tc.hers+`,"email":"ann@mail.example","note":"Quince"}`+"\n"+
					`{`+tc.theirs+`,"note":"Medlar"}`))

				// The second run sees only the tokens that the first has left.
				l.do("erase --yes --email ann@mail.example", "Removed 1 vault row")
				l.do("erase --yes --events --email ann@mail.example", "Removed 0 vault rows")
				l.wantTexts([]string{"Quince"}, []string{"Medlar"})
			})
		}
	}
}

func TestAnIDThatEveryGuestHas(t *testing.T) {
	newOrders := func(t *testing.T, id string) lake {
		l := newLake(t, "orders")
		l.contract("{name: orders, format: json, pii: {subject: [id]}, " +
			"fields: [{name: id, type: string}, {name: email, type: string, pii: email}]}")
		var rows string
		for _, name := range strings.Fields("ann bob cy dee eve fay gus") {
			rows += fmt.Sprintf(`{"id":%q,"email":"%s@mail.example"}`+"\n", id, name)
		}
		broken := fmt.Sprintf(`{"id":%q,"email":"hal@mail.example",`, id)
		l.try("import "+l.write("a.jsonl", rows+broken), "")
		return l
	}

	t.Run("a known one", func(t *testing.T) {
		l := newOrders(t, "0")
		l.do("erase --yes --email ann@mail.example", "Removed 1 vault row", "0 quarantined rows")
		l.do("erase --yes --email hal@mail.example", "Removed 0 vault rows", "1 quarantined row")
		l.do("export --subject 0", "Exported 7 rows")
	})
	t.Run("in a row with too many cells", func(t *testing.T) {
		l := newLake(t, "orders")
		l.contract("{name: orders, format: csv, pii: {subject: [id]}, " +
			"fields: [{name: id, type: string}, {name: email, type: string, pii: email}]}")
		l.try("import "+l.write("a.csv", "id,email\n0,bob@mail.example\n0,ann@mail.example,Quince,x\n"), "")
		l.do("erase --yes --email ann@mail.example", "1 quarantined row")
		l.wantTexts([]string{"Quince"}, []string{"bob@"})
	})
	t.Run("another", func(t *testing.T) {
		l := newOrders(t, "walk_in")
		l.try("erase --yes --email ann@mail.example", "").expect(t, 1, "may be every guest's")
		l.wantTexts(nil, []string{"ann@", "bob@"})
	})
}

func TestAnotherIDWithThePersonsAddressIsReported(t *testing.T) {
	crm := newLake(t, "crm")
	for name, id := range map[string]string{"crm": "1001", "charges": "cus_Nx81"} {
		l := crm.withSource(name)
		l.contract(fmt.Sprintf("{name: %s, format: json, pii: {subject: [customer_id]}, fields: [%s]}", name,
			"{name: customer_id, type: string}, {name: email, type: string, pii: email}"))
		row := fmt.Sprintf(`{"customer_id":%q,"email":"ann@mail.example","surname":"Quell"}`, id)
		l.do("import " + l.write(name+".jsonl", row))
	}
	inBoth := func(command string, parts ...string) {
		call(t, "", strings.Fields(command+" --source crm,charges")...).expect(t, 0, parts...)
	}

	inBoth("export --subject cus_Nx81", "Exported 1 row", `"1001"`, "also that of 1 other id")
	inBoth("erase --yes --subject cus_Nx81", "also that of 1 other id", "give each with --subject")
	crm.wantTexts([]string{"ann@"}, []string{"Quell"})
	inBoth("erase --yes --subject 1001")
	crm.wantTexts([]string{"Quell"}, nil)
}

func TestANameStaysHiddenWhenTheAddressBesideItIsErased(t *testing.T) {
	l := newLake(t, "tickets")
	l.contract(tickets)
	l.do("import " + l.write("a.jsonl", strings.Join([]string{
		`{"text":"Ann Quell <ann@mail.example> wrote"}`,
		`{"text":"from=Ann+Quell+%3Cann%40mail.example%3E&x=1"}`,
		`{"more":[["email","Ann Quell (ann@mail.example)"]]}`,
		`{"more":{"recipient":"Ann@mail.example (Ann Quell)"}}`,
	}, "\n")))
	l.do("erase --yes --email ann@mail.example", "from 4 rows of other people")
	l.do("replay --reroute --force", "Re-routed 1 batch")
}

func TestAChangeEventShowsWhoHadTheRowBefore(t *testing.T) {
	l := newLake(t, "cards")
	l.contract("{name: cards, format: json, envelope: debezium, pii: {subject: [owner]}, fields: [" +
		"{name: owner, type: integer}, {name: email, type: string, pii: email}, " +
		"{name: holder, type: string, pii: text}]}")
	change := func(before, after string) string {
		return fmt.Sprintf(`{"before":%s,"after":%s,"op":"u","source":{}}`+"\n", before, after)
	}
	l.do("import " + l.write("a.jsonl", change(`{"owner":7,"holder":"Ann Quell"}`, `{"owner":8,"holder":"Bob Hart"}`)))
	l.do("import " + l.write("b.jsonl",
		change(`{"owner":7,"email":"old@mail.example"}`, `{"owner":7,"email":"new@mail.example"}`)))
	l.do("import " + l.write("c.jsonl", change("null", `{"owner":9,"holder":"Cy, c/o old@mail.example"}`)))

	l.do("erase --yes --subject 7", "Removed 1 vault row", "from 2 rows of other people")
	l.do("erase --yes --subject 7", "in 0 batches")
	rows := strings.Join(l.rows(), "\n")
	stays := map[string]bool{"Ann": false, "old@": false, "new@": false, "Bob Hart": true, "Cy, c/o": true}
	for text, want := range stays {
		must.Equal(t, text, strings.Contains(rows, text), want)
	}
}

func TestErasureCoversARecordFromAClockThatRanAhead(t *testing.T) {
	l := newLakeWithTopic(t, "fan_interactions", fanEvents(people[6]))
	l.do("run --until-caught-up")
	sendFromNextYear := func() {
		ahead := &kgo.Record{Value: []byte(fanEvents(people[1])), Timestamp: time.Now().AddDate(1, 0, 0)}
		must.Succeed(t, l.harness.NewClient().ProduceSync(t.Context(), ahead).FirstErr())
	}

	sendFromNextYear()
	l.do("erase --yes --subject ann")
	sendFromNextYear()
	l.do("run --until-caught-up")
	l.wantRows(offsetsIn("vault", l.rows()), "0", "2")

	l.do("erase --yes --subject bob --kafka.brokers 127.0.0.1:1", "The broker did not answer")
}

func TestAnErasedFilesIndexGoesWithIt(t *testing.T) {
	l := newCrowd(t)
	indexes := func() []string { return must.Get(filepath.Glob("data/vault/index/*/vault/*")) }
	before := indexes()
	must.Equal(t, "the vault file's index", len(before), 1)

	// A damaged index hides nobody.
	content := must.Get(os.ReadFile(before[0]))
	clear(content[28:])
	must.Succeed(t, os.WriteFile(before[0], content, 0o600))
	l.do("erase --yes --subject ann", "from 3 rows of other people")

	if _, err := os.Stat(before[0]); err == nil {
		t.Error("the index of the retired file is left")
	}
	must.Equal(t, "what the erasure looked for", len(must.Get(filepath.Glob("data/vault/index/*/*.json"))), 0)
}

func TestRowsFromBeforeTheVaultMustBeReroutedFirst(t *testing.T) {
	l := newLake(t, "tickets")
	l.contract(strings.Replace(tickets, "fields:", "pii: none, fields:", 1))
	l.do("import " + l.write("a.jsonl", `{"text":"ann@mail.example wrote"}`))
	l.try("erase --yes --email ann@mail.example", "").expect(t, 2, "pii: none")

	l.contract(tickets)
	l.try("erase --yes --email ann@mail.example", "").expect(t, 1, "before the source had a vault", "--reroute")
	l.do("replay --reroute")
	l.do("erase --yes --email ann@mail.example", "from 1 row of other people")
	must.Equal(t, "the address is left", strings.Contains(strings.Join(l.rows(), ""), "ann@"), false)
}
