package router_test

import (
	"bytes"
	"encoding/csv"
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"reflect"
	"strings"
	"testing"
	"unicode/utf16"
	"unicode/utf8"

	"github.com/go-json-experiment/json/jsontext"

	"bronzed/packs/studio/generate"
	"bronzed/router"
	"bronzed/schemas"
	"bronzed/test/harness/effort"
	"bronzed/test/harness/must"
)

// checkInvariants holds for any record under any contract.
func checkInvariants(t *testing.T, c *schemas.Contract, record router.Record) []row {
	t.Helper()
	rows := routeWith(t, c, router.Options{}, record)
	if len(rows) == 0 {
		t.Fatalf("%q gave no row", record.Value)
	}
	for i, r := range rows {
		if r.columns[schemas.RowColumn] != int64(i) {
			t.Fatalf("%q: row %d is numbered %v", record.Value, i, r.columns[schemas.RowColumn])
		}
		for name, value := range r.columns {
			if text, ok := value.(string); ok && !utf8.ValidString(text) {
				t.Fatalf("%q: %s is not UTF-8, which would fail the file's load", record.Value, name)
			}
		}
		if r.lane == schemas.QuarantineLane {
			if payload, _ := r.columns[schemas.PayloadColumn].([]byte); !bytes.Contains(record.Value, payload) ||
				r.vault != nil {
				t.Fatalf("%q was quarantined as %q, with vault row %v", record.Value, payload, r.vault)
			}
			continue
		}
		if raw, ok := r.columns[schemas.RawJSONColumn].(string); ok && !jsontext.Value(raw).IsValid() {
			t.Fatalf("%q gave raw_json %q, which would fail the file's load", record.Value, raw)
		}
		restored, want := restore(t, r), record
		if c.Format == schemas.FormatCSV {
			want.Value = restored.Value
		} else if r.vault == nil {
			want.Value = bytes.TrimPrefix(want.Value, []byte("\ufeff"))
		}
		if !reflect.DeepEqual(restored, want) {
			t.Fatalf("restored %#v\n    from %#v", restored, want)
		}
	}
	return rows
}

// planter writes untidy JSON with personal values in it, each of which has a mark.
type planter struct{ *rand.Rand }

var marks = []string{"leak", "900456", "192.0.2."}

func (p planter) pick(choices ...string) string { return choices[p.IntN(len(choices))] }

func (p planter) findable() string {
	return p.pick("ann@leak.example", "Ö.B+x@LEAK.co.example", "+44 7700 900456", "+447700900456", "+49 (30) 900456-1")
}

func (p planter) text() string {
	text := p.pick("", "é\n", `"`, `\`, "😀", "so ", "@", "+")
	for range p.IntN(3) {
		text += p.pick(" ", "<", "\t", "は", ":") + p.findable() + p.pick(" x", ">", "\n", "、", ", ")
	}
	return text
}

// quote escapes at random.
func (p planter) quote(text string) string {
	var quoted strings.Builder
	for _, r := range text {
		if r >= ' ' && r != '"' && r != '\\' && p.IntN(8) > 0 {
			quoted.WriteRune(r)
			continue
		}
		for _, unit := range utf16.AppendRune(nil, r) {
			fmt.Fprintf(&quoted, p.pick(`\u%04x`, `\u%04X`), unit)
		}
	}
	return p.pick("", " ", "\r\n") + `"` + quoted.String() + `"` + p.pick("", "\t")
}

func (p planter) members(depth int) string {
	var members []string
	for i := range 1 + p.IntN(4) {
		key, value := p.pick("region", "preference", "id", "amount", fmt.Sprint("k", i), p.text()), p.value(depth)
		if p.IntN(3) == 0 {
			key = p.pick("email", "EMAIL", "Mobile", "ip_address", "backup_email", "ip")
			value = p.pick(p.quote("leak"), p.quote("192.0.2.7"), "7700900456", `["leak",1]`, `{"a":"leak"}`, value)
		}
		members = append(members, p.quote(key)+":"+value)
	}
	return strings.Join(members, ",")
}

func (p planter) value(depth int) string {
	switch n := p.IntN(6); {
	case n == 0 && depth < 3:
		return "{" + p.members(depth+1) + "}"
	case n == 1 && depth < 3:
		return "[" + p.value(depth+1) + "," + p.value(depth+1) + "]"
	case n == 2:
		return p.pick("null", "true", "-1.50", "1e300", "[]", "{}")
	}
	return p.quote(p.text())
}

func (p planter) envelope() router.Record {
	var record router.Record
	if p.IntN(2) == 0 {
		record.Key = []byte(p.pick("leak", "", "\xffleak", p.findable()))
	}
	for range p.IntN(3) {
		record.Headers = append(record.Headers,
			router.Header{Key: "traceparent", Value: []byte(p.text())},
			router.Header{Key: p.pick("leak", "\xff"), Value: []byte("leak")})
	}
	return record
}

// checkNoLeak looks at all that leaves the vault: bronze rows, and the reasons for quarantine.
func checkNoLeak(t *testing.T, rows []row, sent []byte) {
	t.Helper()
	for _, r := range rows {
		visible := r.text(schemas.DetailColumn) + r.text(schemas.FieldColumn)
		if r.lane != schemas.QuarantineLane {
			var decoded any
			decoder := json.NewDecoder(strings.NewReader(r.text(schemas.RawJSONColumn)))
			decoder.UseNumber()
			if err := decoder.Decode(&decoded); err != nil {
				t.Fatal(err)
			}
			visible = fmt.Sprintf("%s %s", decoded, r.columns)
		}
		for _, mark := range marks {
			if strings.Contains(strings.ToLower(anyToken.ReplaceAllString(visible, "")), mark) {
				t.Fatalf("%q is visible in %s\nsent %s", mark, visible, sent)
			}
		}
	}
}

func TestAnyJSONRecordIsRestoredExactlyAndLeaksNothing(t *testing.T) {
	p, landed := planter{rand.New(rand.NewPCG(1, 2))}, 0
	records := effort.Size(3000, 400)
	contracts := []*schemas.Contract{contract(t, "fan_interactions"), contract(t, fansInTheClear(t))}
	for i := range records {
		record := p.envelope()
		record.Value = []byte(p.pick("", "", "\ufeff", " ") + fanEvent(p.members(0)) + p.pick("", "\n"))
		if p.IntN(10) == 0 {
			record.Value = record.Value[:p.IntN(len(record.Value))]
		}
		rows := checkInvariants(t, contracts[i%2], record)
		checkNoLeak(t, rows, record.Value)
		if rows[0].lane != schemas.QuarantineLane {
			landed++
		}
	}
	if landed < records/2 {
		t.Errorf("only %d of %d records landed, so this shows little", landed, records)
	}
}

func TestAnyCSVRowIsRestoredCellForCellAndLeaksNothing(t *testing.T) {
	p, c := planter{rand.New(rand.NewPCG(3, 4))}, contract(t, subscribers)
	for range effort.Size(500, 100) {
		table := [][]string{{"Plan", "E-mail", "name", "note", "ask " + p.findable()}}
		for range 1 + p.IntN(5) {
			table = append(table, []string{"basic", p.pick("leak", p.findable()),
				p.pick("", " Leak, \"A\"", "leak\nleak"), p.text(), p.text()})
		}
		var dump bytes.Buffer
		writer := csv.NewWriter(&dump)
		writer.Comma = rune(p.pick(",", ";", "\t")[0])
		if err := writer.WriteAll(table); err != nil {
			t.Fatal(err)
		}
		record := p.envelope()
		record.Value = dump.Bytes()
		rows := checkInvariants(t, c, record)
		checkNoLeak(t, rows, record.Value)
		must.Equal(t, "rows", len(rows), len(table)-1)
		for i, r := range rows {
			var cells map[string]string
			if err := json.Unmarshal(restore(t, r).Value, &cells); err != nil {
				t.Fatalf("%q: %v: %v", &dump, err, r.columns)
			}
			for j, name := range table[0] {
				must.Equal(t, name, cells[name], table[i+1][j])
			}
		}
	}
}

// However ragged a dump is, each line of data gives one row: its own, or one in quarantine.
func TestEveryLineOfADumpIsAccountedFor(t *testing.T) {
	p := planter{rand.New(rand.NewPCG(7, 8))}
	for range effort.Size(2000, 300) {
		const head = "theater_id,title_id,currency,show_date,local_gross,distributor\n"
		dump, lines := p.pick("", "Takings\n")+head, 3+p.IntN(6)
		for i := range lines {
			dump += fmt.Sprintf("%s%d%s,%s,USD,2026-03-14,%[2]d%[5]s\n%[6]s", p.pick("T", "T", "T", `"T`), i,
				p.pick("", "", "", `"`),
				p.pick("tt1", "tt1", "tt1", `"`), p.pick("", "", ",", ",Acme", ",x,y"), p.pick("", "", "", "\n", head))
		}
		rows := route(t, "box_office", dump)
		must.Equal(t, dump, len(rows), lines)
		for i, r := range rows {
			if r.lane != schemas.QuarantineLane &&
				(r.text("local_gross") != fmt.Sprint(i) || r.text("currency") != "USD") {
				t.Fatalf("row %d of\n%s\nis %v", i, dump, r.columns)
			}
		}
	}
}

func TestGeneratedMessagesGiveTheRowsTheyPromise(t *testing.T) {
	for _, source := range generate.Sources() {
		messages, err := generate.Messages(generate.Options{Source: source, Seed: 5, Count: effort.Size(600, 100),
			BadShare: 0.05, Until: sentAt})
		if err != nil {
			t.Fatal(err)
		}
		for m := range messages {
			lanes := map[string]int{}
			for _, r := range checkInvariants(t, contract(t, source), router.Record{Key: m.Key, Value: m.Value}) {
				lanes[r.lane]++
				if r.vault != nil {
					lanes["vault"]++
				}
				if r.lane != schemas.QuarantineLane && (r.columns[schemas.ProblemsColumn] != nil ||
					generate.FindPersonal(fmt.Appendf(nil, "%s", r.columns)) != nil) {
					t.Fatalf("%s gave %s", m.Value, r.columns)
				}
			}
			must.Equal(t, string(m.Value), generate.Rows{
				Verified: lanes["verified"], Guest: lanes["guest"], Main: lanes["main"], Vault: lanes["vault"],
				Quarantine: lanes["quarantine"],
			}, m.Rows)
		}
	}
}
