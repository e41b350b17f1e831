package main

import (
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"

	"bronzed/test/harness/must"
)

// A line's number is its offset.
var people = []string{
	1:  `{"id":"ann","email":"Ann@Mail.example","phone":"07700 900123","ip":"192.0.2.1"}`,
	2:  `{"id":"ann","email":"family@mail.example"}`,
	3:  `{"id":"ann"}`,
	4:  `{"session":"s1","email":" ann@mail.example"}`,
	5:  `{"session":"s2","phone":"(07700) 900-123"}`,
	6:  `{"id":"bob","email":"family@mail.example"}`,
	7:  `{"session":"s3","email":"family@mail.example"}`,
	8:  `{"session":"ann","email":"joann@mail.example","ip":"192.0.2.1"}`,
	9:  `{"id":"bob","email":"bob@mail.example","review":"as ann@mail.example says"}`,
	10: `{"cut":"ann\u0040mail.example`,
	11: `{"cut":"ring 07700-900123`,
	12: `{"fan_id":"ann","email":"new@mail.example`,
	13: `{"session":"ann","cut":"joann@mail.example 107700 900123`,
}

func fanEvents(events ...string) string {
	return strings.ReplaceAll(strings.Join(events, "\n"), "{", `{"event_time":"2026-03-14T10:00:00Z",`)
}

func offsetsIn(lane string, rows []string) (offsets []string) {
	for _, row := range rows {
		if cells := strings.Fields(row); cells[0] == lane && !strings.Contains(row, " erased ") {
			offsets = append(offsets, strings.TrimSuffix(cells[1], ".0"))
		}
	}
	return offsets
}

func newCrowd(t *testing.T) lake {
	t.Helper()
	l := newLake(t, "fan_interactions")
	l.do("import " + l.write("a.jsonl", fanEvents(people[1:]...)))
	return l
}

func TestErasureTakesThePersonAndNobodyElse(t *testing.T) {
	for _, who := range []string{"--subject ann", "--email ANN@mail.example"} {
		t.Run(who, func(t *testing.T) {
			l := newCrowd(t)
			before := l.rows()
			l.do("erase --dry-run "+who, "Would remove 4 vault rows, 0 bronze rows and 3 quarantined rows")
			l.try("erase "+who, "").expect(t, 1, "This removes 4 vault rows", "nothing was changed")
			l.wantRows(l.rows(), before...)

			// Others' rows keep their columns, whatever the contract has become.
			l.contract("{name: fan_interactions, format: json, table: FAN_INTERACTIONS_STREAM, " +
				"pii: {subject: [id]}, fields: [" +
				"{name: id, type: string, aliases: [fan_id]}, {name: email, type: string, pii: email}, " +
				"{name: phone, type: string, pii: phone}]}")
			said := l.do("erase --yes "+who, "Removed 4 vault rows", "from 3 rows of other people", "Kafka's own log")
			l.wantRows(offsetsIn("vault", l.rows()), "6", "7", "8", "9")
			l.wantRows(offsetsIn("quarantine", l.rows()), "13")
			l.do("erase --yes "+who, "Removed 0 vault rows, 0 bronze rows and 0 quarantined rows")

			// The tokens still show which guest events were hers.
			l.do("erase --yes --events "+who, "0 vault rows, 5 bronze rows")
			l.wantRows(offsetsIn("guest", l.rows()), "6", "7", "8", "9")
			for _, row := range l.rows() {
				isRedacted := slices.Contains(
					[]string{"6", "7", "9"},
					strings.Join(offsetsIn("vault", []string{row}), ""),
				)
				if !slices.Contains(before, row) && !isRedacted &&
					!strings.Contains(row, " erased the row was erased ") {
					t.Errorf("this row has changed: %s", row)
				}
			}
			l.do("export --subject bob", `"email":"bob@mail.example","review":"as tok_`, `"id":"bob","email":"tok_`)
			ledger, _ := os.ReadFile("data/store/" + l.harness.Lake().Ledger.EntryKey(3))
			text := string(ledger) + said.stdout + said.stderr
			if !strings.Contains(text, `"marks"`) || strings.Contains(text, "mail.example") ||
				strings.Contains(text, `"ann"`) {
				t.Errorf("the suppression and the output:\n%s", text)
			}
		})
	}
}

func TestNothingBringsAnErasedPersonBack(t *testing.T) {
	l := newCrowd(t)
	l.do("erase --yes --subject ann")
	l.do("import --as-of 2999-01-01 " + l.write("again.jsonl", fanEvents(people[1:]...)+"\n"))
	// With a new PII field and a new key, every row would get a vault row anew.
	l.contract("{name: fan_interactions, format: json, table: FAN_INTERACTIONS_STREAM, pii: {subject: [id]}, " +
		"fields: [{name: id, type: string}, " +
		"{name: event_time, type: string, pii: text}, {name: email, type: string, pii: email}, {name: phone, " +
		"type: string, pii: phone}, {name: ip, type: string, pii: ip}]}")
	t.Setenv("BRONZED_VAULT_KEY", strings.Repeat("2", 64))
	for _, command := range []string{"accept key", "redrive", "replay --reroute"} {
		l.do(command)
	}
	l.wantRows(offsetsIn("vault", l.rows()), "6", "6", "7", "7", "8", "8", "9", "9")
	l.wantRows(offsetsIn("quarantine", l.rows()), "13", "13")

	must.Succeed(t, os.Remove("data/vault/salt/fan_interactions"))
	for _, command := range []string{"replay --reroute --force", "erase --yes --subject bob"} {
		l.try(command, "").expect(t, 1, "salt/fan_interactions is missing")
	}
}

func TestErasureCoversWhatWaitsInKafkaAndNotWhatComesLater(t *testing.T) {
	l := newLakeWithTopic(t, "fan_interactions", strings.Split(fanEvents(people[1], people[6], people[12]), "\n")...)
	l.do("erase --yes --subject ann", "Removed 0 vault rows", "check store.url")
	l.do("run --until-caught-up")
	l.wantRows(offsetsIn("vault", l.rows()), "1")
	l.wantRows(offsetsIn("quarantine", l.rows()))

	l.produce(l.source, record{value: fanEvents(people[1]), later: true})
	l.do("run --until-caught-up")
	l.do("replay --reroute")
	l.wantRows(offsetsIn("vault", l.rows()), "1", "3")
}

func TestAnAddressThatTwoFansHaveNamesNeither(t *testing.T) {
	l := newCrowd(t)
	l.try("erase --yes --email family@mail.example", "").expect(t, 1, "Removed 0 vault rows", "2 other people",
		"give --subject")
	l.do("erase --yes --people "+l.write("both.txt", "ann\r\n\r\nbob@mail.example\r\n"), "Searched for 2 ids")
	l.wantRows(offsetsIn("vault", l.rows()), "8")
}

func TestExportGivesWhatErasureWouldTake(t *testing.T) {
	l := newCrowd(t)
	out := l.do("export --subject ann", "Exported 8 rows").stdout
	for line, event := range people {
		text := fanEvents(event)
		if line >= 10 {
			text = strings.NewReplacer(`\`, `\\`, `"`, `\"`).Replace(text)
		}
		isHers := line >= 1 && line <= 5 || line >= 10 && line <= 12
		if line > 0 && strings.Contains(out, text) != isHers {
			t.Errorf("line %d is hers: %t; the export:\n%s", line, isHers, out)
		}
	}
}

func TestAnExportKeepsAKeyThatIsNoText(t *testing.T) {
	l := newLake(t, "fan_interactions")
	call(t, "", "import", "--source", l.source, "--key", "\xff\x01",
		l.write("a.jsonl", fanEvents(`{"id":"ann"}`))).expect(t, 0)
	l.do("export --subject ann", `"key_base64":"/wE="`)
}

func TestAMadeUpValueMakesNoStrangerThePerson(t *testing.T) {
	l := newLake(t, "fan_interactions")
	events := []string{`{"id":"ann","email":"ann@mail.example","phone":"n/a"}`, `{"id":"ann","phone":"000-000-0000"}`,
		`{"id":"ann","phone":"123456789"}`}
	for i, phone := range []string{"n/a", "0000000000", "123456789", "123456789", "123456789"} {
		events = append(events, fmt.Sprintf(`{"email":"guest%d@mail.example","phone":%q}`, i, phone))
	}
	l.do("import " + l.write("a.jsonl", fanEvents(events...)))
	l.do("export --subject ann", "Exported 3 rows")
	l.do("erase --yes --events --subject ann", "3 vault rows, 3 bronze rows", "3 other people")
	l.do("import "+l.write("b.jsonl", fanEvents(events[3:]...)), "landed 5 guest, 5 vault")
	l.try("erase --yes --email n/a", "").expect(t, 1, "needs an @")
}

func TestQuarantinedBytesAreKnownByTheirOwnID(t *testing.T) {
	l := newLake(t, "members")
	l.contract("{name: members, format: csv, pii: {subject: [member]}, fields: [{name: member, type: string}, " +
		"{name: who, type: string, pii: text}, {name: seat, type: integer}, {name: day, type: date, required: true}]}")
	l.do("import " + l.write("a.csv",
		"who,seat,member,day\n\"Smith, Ann\",3,42,never\n\"Jones, Bob\",42,7,never\nCy,1,8,2026-03-14\n"))
	l.do("erase --yes --subject 42", "1 quarantined row")
	l.do("quarantine show --reveal-pii", "Jones")

	l = newLakeWithTopic(t, "fan_interactions")
	l.produce(l.source, record{value: `{"id":7,"item":{"id":42}}`}, record{value: `{"item":{"id":7},"id":42}`},
		record{key: "42", value: `{"phone":"555 0100`}, record{key: "42", value: `{"id":7}`},
		record{key: "42", tombstone: true})
	l.do("run --until-caught-up")
	l.do("erase --yes --subject 42", "1 vault row")
	l.wantRows(offsetsIn("quarantine", l.rows()), "0", "3")
}

func TestErasureSaysWhatItCannotSee(t *testing.T) {
	l := newLake(t, "fan_interactions")
	l.do("import " + l.write("a.jsonl", fanEvents(`{"id":"ann","user":{"email":"ann@mail.example"}}`,
		`{"id":"bob","user":{"email":"bob@mail.example"}}`)))
	l.do("erase --dry-run --email ann@mail.example", "1 vault row", "Searched for 1 id")

	l.contract("{name: fan_interactions, format: json, table: FAN_INTERACTIONS_STREAM, pii: {subject: [fan]}, " +
		"fields: [{name: fan, type: string, aliases: [id]}, " +
		"{name: email, type: string, pii: email}, {name: phone, type: string, pii: phone}, {name: ip, type: string, " +
		"pii: ip}]}")
	l.try("erase --yes --subject ann", "").expect(t, 1, "no column fan", "--reroute")
	l.do("replay --reroute")
	l.do("erase --yes --subject ann", "Removed 1 vault row")

	l.do("expire --yes --before 2999-01-01")
	l.do("export --subject bob", "Exported 0 rows", "Some batches have expired")
	t.Setenv("BRONZED_VAULT_KEY", strings.Repeat("2", 64))
	l.try("export --subject bob", "").expect(t, 1, "not the key that made the ledger's tokens")
}

func TestARerouteLosesNoRowAndUnmarksNoneUnasked(t *testing.T) {
	l := newCrowd(t)
	l.do("erase --yes --subject ann")
	before := l.rows()
	const head = "{name: fan_interactions, format: json, table: FAN_INTERACTIONS_STREAM, pii: {subject: [id]}, " +
		"fields: [{name: id, type: string}, " +
		"{name: email, type: string, pii: email}, {name: phone, type: string, pii: phone}, "
	l.contract(head + "{name: ip, type: string, pii: ip}, {name: region, type: code, required: true}]}")
	l.try("replay --reroute", "").expect(t, 1, "covers 5 more of its rows", "--allow-erasing")
	l.contract(head + "]}")
	for _, command := range []string{"replay --reroute", "redrive"} {
		l.try(command, "").expect(t, 1, "the vault holds its field ip", "--allow-unmarked")
	}
	l.wantRows(l.rows(), before...)
	l.do("replay --reroute --allow-unmarked", "Re-routed 1 batch")
}

func TestAnUnfinishedErasureFailsTheAuditAndStopsAReplay(t *testing.T) {
	l := newCrowd(t)
	l.do("erase --yes --subject ann")
	must.Succeed(t,
		os.Remove("data/store/"+strings.Replace(l.harness.Lake().Ledger.EntryKey(3), "entries", "receipts", 1)))
	l.try("audit", "").expect(t, 1, "unfinished_erasure")
	if said := l.try("status", ""); !strings.Contains(said.stdout, "entry 3 began") {
		t.Errorf("status says:\n%s%s", said.stdout, said.stderr)
	}
	l.try("replay --to-topic t --restore-pii", "").expect(t, 1, "entry 3 began has not finished")
	l.do("erase --yes --subject ann")
}

func TestABlankIDNamesNobody(t *testing.T) {
	l := newCrowd(t)
	before := l.rows()
	for _, command := range []string{"erase", "export"} {
		for _, blank := range []string{"", " \t", "\u00a0\u3000", "\ufeff", "\u200b"} {
			for _, flag := range []string{"--subject", "--email"} {
				call(t, "yes\n", command, "--source", l.source, "--subject", "bob", flag, blank).expect(t, 2, "blank")
			}
			l.try(command+" --people -", blank+"\n"+blank).expect(t, 2, "name someone")
		}
		l.try(command+" --people -", "a\x00n\x00n\x00\n\x00").expect(t, 2, "UTF-8")
	}
	l.wantRows(l.rows(), before...)
	l.do("export --people "+l.write("old-mac.txt", "ann\r \rbob\r"), "Exported 11 rows")
}

func TestARowWithABlankIDMakesNobodyElseThePerson(t *testing.T) {
	for _, blank := range []string{"", " ", `\u00a0`} {
		l := newLake(t, "fan_interactions")
		l.do("import " + l.write("a.jsonl", fanEvents(
			`{"id":"`+blank+`","email":"ann@mail.example"}`,
			`{"id":"`+blank+`","email":"cy@mail.example"}`,
			`{"id":"bob","email":"bob@mail.example"}`,
		)))
		l.do("export --email ann@mail.example", "Exported 1 row")
		l.do("erase --yes --events --email ann@mail.example", "1 vault row, 1 bronze row")
		l.wantRows(offsetsIn("vault", l.rows()), "2", "3")

		l.write("b.jsonl", fanEvents(`{"id":"`+blank+`","email":"ann@mail.example"}`))
		l.do("import b.jsonl", "landed 1 quarantine")
	}
}

func TestErasureTakesNoOtherPeoplesQuarantinedRowsUnasked(t *testing.T) {
	const dump = "member,who\n42,ann@mail.example\n7,bob@mail.example\n"
	for format, message := range map[string]string{
		"csv":  dump,
		"json": `[{"member":"42","who":"ann@mail.example"}, {"member":"7","who":"bob@mail.example"}]`,
	} {
		t.Run(format, func(t *testing.T) {
			l := newLakeWithTopic(t, "members", message)
			l.contract("{name: members, format: " + format + ", pii: {subject: [member]}, " +
				"fields: [{name: member, type: string}, {name: who, type: string, pii: email}]}")
			l.do("run --until-caught-up --limits.message_size 20")
			entries := len(l.harness.Lake().Entries)

			for _, flag := range []string{"--dry-run", "--yes"} {
				l.try("erase --email ann@mail.example "+flag, "").expect(t, 1, "1 quarantined message", "redrive")
			}
			if len(l.harness.Lake().Entries) != entries {
				t.Error("the refusal came after the erasure had begun")
			}
			l.do("quarantine show --reveal-pii", "bob@mail.example")

			if format == "json" {
				l.do("erase --yes --allow-whole-messages --email ann@mail.example", "1 quarantined row")
				return
			}
			l.do("redrive")
			l.do("erase --yes --email ann@mail.example", "1 vault row")
			l.do("export --subject 7", "bob@mail.example")
		})
	}
}
