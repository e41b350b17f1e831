package main

import (
	"bytes"
	"compress/gzip"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"bronzed/internal/ledger"
	"bronzed/internal/readback"
	"bronzed/internal/store"
	"bronzed/schemas"
	"bronzed/test/landed"
)

// lake is the stores of a test's working folder, and the commands of one source.
type lake struct {
	*testing.T
	source string
}

// newLake needs no broker: its rows come from imports.
func newLake(t *testing.T, source string) lake {
	t.Helper()
	t.Chdir(t.TempDir())
	t.Setenv("BRONZED_VAULT_KEY", strings.Repeat("1", 64))
	t.Setenv("BRONZED_SCHEMAS_DIR", t.TempDir())
	t.Setenv("BRONZED_KAFKA_BROKERS", "127.0.0.1:1")
	return lake{t, source}
}

func (l lake) check(err error) {
	l.Helper()
	if err != nil {
		l.Fatal(err)
	}
}

func (l lake) write(name, content string) string {
	l.Helper()
	l.check(os.WriteFile(name, []byte(content), 0o600))
	return name
}

func (l lake) contract(text string) {
	l.write(filepath.Join(os.Getenv("BRONZED_SCHEMAS_DIR"), l.source+".yaml"), text)
}

// do runs a command that must succeed, and then a deep audit.
func (l lake) do(command string, parts ...string) result {
	l.Helper()
	r := l.try(command, "").expect(l.T, 0, parts...)
	if read := l.read(); len(read.Entries) > 0 {
		l.check(read.Audit(l.Context()))
	}
	return r
}

func (l lake) try(command, stdin string) result {
	l.Helper()
	return call(l.T, stdin, append(strings.Fields(command), "--source", l.source)...)
}

func (l lake) read() *landed.Lake {
	l.Helper()
	read, err := landed.Read(l.Context(), store.Pair{Main: store.NewDisk("data/store", false), Vault: store.NewDisk("data/vault", true)}, l.source)
	l.check(err)
	return read
}

// rows returns "lane offset.row values…" for each row, sorted. With no column named, it gives all but the stamp.
func (l lake) rows(columns ...string) (all []string) {
	l.Helper()
	read := l.read()
	for _, file := range read.Files() {
		l.check(read.EachRow(l.Context(), file, func(row readback.Row) error {
			text, names := fmt.Sprintf("%s %d.%d", file.Lane, row.Get(schemas.OffsetColumn), row.Get(schemas.RowColumn)), columns
			if names == nil {
				names = slices.DeleteFunc(slices.Clone(row.Names), func(name string) bool {
					return name == schemas.RevisionColumn || name == schemas.BatchIDColumn || name == schemas.SourceFileColumn
				})
			}
			for _, name := range names {
				if value, isBytes := row.Get(name).([]byte); isBytes {
					text += " " + string(value)
				} else if row.Get(name) != nil {
					text += fmt.Sprint(" ", row.Get(name))
				}
			}
			all = append(all, text)
			return nil
		}))
	}
	slices.Sort(all)
	return all
}

func (l lake) wantRows(got []string, want ...string) {
	l.Helper()
	if !slices.Equal(got, want) {
		l.Fatalf("got\n%s\nwant\n%s", strings.Join(got, "\n"), strings.Join(want, "\n"))
	}
}

func gzipped(text string) string {
	var packed bytes.Buffer
	w := gzip.NewWriter(&packed)
	_, _ = w.Write([]byte(text))
	_ = w.Close()
	return packed.String()
}

const takings = "theater_id;title_id;local_gross;currency;show_date;screens\n" +
	"T1;tt1;1.234,50;EUR;03.04.2026;2\n" +
	"T2;tt1;1.500;EUR;05.04.2026;1.000\n" +
	"T3;tt1;;EUR;05.04.2026;4\n"

func TestTheSameContentIsImportedOnce(t *testing.T) {
	l := newLake(t, "box_office")
	l.do("import --dry-run "+l.write("a.csv", takings), "a.csv: Would land 2 main, 1 quarantine")
	if _, err := os.Stat("data/store"); err == nil {
		t.Error("a dry run wrote to the store")
	}
	l.do("import --as-of 2026-04-06 a.csv "+l.write("b.csv.gz", gzipped(takings))+" "+l.write("empty.csv", ""),
		"a.csv: landed 2 main, 1 quarantine", "b.csv.gz: this content has landed before", "empty.csv: it is empty")
	l.wantRows(l.rows("local_gross", "show_date", "_topic", "_kafka_timestamp"),
		"main 0.0 1234.5 2026-04-03 a.csv 2026-04-06T00:00:00Z", "main 0.1 1500 2026-04-05 a.csv 2026-04-06T00:00:00Z", "quarantine 0.2 a.csv 2026-04-06T00:00:00Z")

	cut := gzipped(takings + "T4;tt1;5;EUR;05.04.2026;4\n")
	l.try("import "+l.write("cut.gz", cut[:len(cut)-12])+" "+l.write("c.csv", takings+"\n"), "").expect(t, 1, "cut.gz: not read", "c.csv: landed", "1 of 2 files")
	l.try("import absent.csv", "").expect(t, 2, "no such file")
}

// Only its last rows show how the dates are written, and every cell has a line break.
func TestALargeDumpIsReadAsAWhole(t *testing.T) {
	for name, encode := range map[string]func(string) string{
		"utf-8":  func(text string) string { return text },
		"utf-16": func(text string) string { return "\xff\xfe" + strings.Join(strings.Split(text, ""), "\x00") + "\x00" },
	} {
		t.Run(name, func(t *testing.T) {
			l := newLake(t, "box_office")
			const rows = 12_000
			var dump strings.Builder
			dump.WriteString("sep=|\r\nDaily takings\r\nshow_date|theater_id|title_id|local_gross|currency|note\r\n")
			for i := range rows {
				fmt.Fprintf(&dump, "03/04/2026|T%d|tt1|%d|EUR|\"%s\r\nend\"\r\n", i, i, strings.Repeat("x", 450))
			}
			dump.WriteString("25/04/2026|last|tt1|1|EUR|\r\n")
			l.do("import "+l.write("big.csv", encode(dump.String())), "landed 12,001 main\n")

			for range 2 { // and a re-route, which sees one piece at a time, keeps that reading
				theaters, dates, pieces := map[string]bool{}, map[string]int{}, map[string]bool{}
				for _, row := range l.rows("theater_id", "show_date") {
					cells := strings.Fields(row)
					offset, _, _ := strings.Cut(cells[1], ".")
					theaters[cells[2]], pieces[offset] = true, true
					dates[cells[3]]++
				}
				if len(theaters) != rows+1 || dates["2026-04-03"] != rows || len(pieces) < 2 {
					t.Fatalf("%d theatres in %d pieces, on %v", len(theaters), len(pieces), dates)
				}
				l.do("replay --reroute")
			}
		})
	}
}

func TestAKilledImportGoesOnWhereItWas(t *testing.T) {
	l := newLake(t, "fan_interactions")
	var lines strings.Builder
	for i := range 12_000 {
		fmt.Fprintf(&lines, `{"event_time":"2026-03-14T10:00:00Z","event_id":"%d","email":"fan%[1]d@mail.example"}`+"\r\n\n", i)
	}
	const command = "import --batch.min_size 10KB --batch.max_size 900KB for-ann@mail.example.jsonl"
	l.write("for-ann@mail.example.jsonl", lines.String())
	l.do(command, "tok_", ": landed 12,000 guest, 12,000 vault")
	whole, read := l.rows("event_id"), l.read()

	// What a kill before the last part leaves.
	last := read.Entries[len(read.Entries)-1]
	for _, file := range last.Batch.Files {
		l.check(read.Stores.For(file.InVault).Delete(t.Context(), file.Key))
	}
	entry := read.Ledger.EntryKey(last.Number)
	l.check(os.Remove("data/store/" + entry))
	l.check(os.Remove("data/store/" + strings.Replace(entry, "entries", "receipts", 1)))

	l.do(command, "which an earlier run had not got to")
	l.wantRows(l.rows("event_id"), whole...)
	if text, _ := json.Marshal(l.read().Entries); bytes.Contains(text, []byte("mail.example")) {
		t.Error("the ledger has the address from the file's name")
	}
	l.try("import "+l.write("array.json", "[\n{}]"), "").expect(t, 1, "not JSON Lines")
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
	l.do("import " + l.write("a.csv", strings.Replace(takings, "T3", "T\xe4", 1)+"T5;tt1;1;EUR;never;1\nT6;tt1;1;EUR;05.04.2026;1;extra\n") + " " +
		l.write("b.csv", "kino;title_id;local_gross;currency;show_date\nK1;t;1;EUR;30.04.2026\nK2;t;1;EUR;01.05.2026\n"))
	before := l.rows()
	l.do("redrive", "of 0 batches; 2 needed nothing")

	l.contract(fmt.Sprintf(looseTakings, ""))
	l.do("redrive --dry-run", "Would land quarantined rows of 2 batches")
	l.wantRows(l.rows(), before...)
	for _, outcome := range []string{"of 2 batches", "of 0 batches"} {
		l.do("redrive", outcome)
		l.wantRows(l.rows("theater_id", "show_date", "_reason"),
			"main 0.0 K1 2026-04-30", "main 0.0 T1 2026-04-03", "main 0.1 K2 2026-05-01", "main 0.1 T2 2026-04-05", "main 0.2 Tä 2026-04-05",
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
	l.do("replay --reroute", "Re-routed 0 batches; 1 needed nothing")

	// Nothing shows how to read the new column's 1.000, so that row goes to quarantine, and comes back.
	l.contract(fmt.Sprintf(looseTakings, ", required: true"))
	l.do("replay --reroute")
	columns := []string{"local_gross", "show_date", "screens", "_reason"}
	l.wantRows(l.rows(columns...), "main 0.0 1234.5 2026-04-03 2", "main 0.2 2026-04-05 4", "quarantine 0.1 ambiguous_field")
	l.contract(fmt.Sprintf(looseTakings, ", required: true") + "dialect: {decimal: comma}")
	l.do("redrive")
	l.wantRows(l.rows(columns...), "main 0.0 1234.5 2026-04-03 2", "main 0.1 1500 2026-04-05 1000", "main 0.2 2026-04-05 4")

	// The contract overrules the earlier reading.
	l.contract(fmt.Sprintf(looseTakings, "") + "dialect: {decimal: comma, dates: mdy}")
	l.do("replay --reroute")
	l.wantRows(l.rows("show_date"), "main 0.0 2026-03-04", "main 0.1 2026-05-04", "main 0.2 2026-05-04")
}

func TestRerouteChangesLanesPurgesAFieldAndRotatesTheKey(t *testing.T) {
	l := newLake(t, "parcels")
	const plain = "{name: parcels, format: json, fields: [{name: parcel, type: string, required: true}]}"
	l.contract(plain)
	l.do("import " + l.write("a.jsonl", `{"parcel":"p1","service":"same_day","weight":2,"recipient":"Ann Secret"}`+"\n"+`{"recipient":"Bob Secret"`))

	l.contract(parcels)
	l.do("replay --reroute", "New: 3 files, with rows: 1 express, 1 quarantine, 1 vault")
	tokens := l.rows("recipient")[0]
	for _, file := range l.read().Files() {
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
	l.try("replay --reroute", "").expect(t, 1, "would land in the main store")
}

func TestExpireAsksFirstAndLeavesTheAuditWhole(t *testing.T) {
	l := newLake(t, "box_office")
	l.do("import " + l.write("a.csv", takings))
	l.do("expire --before 2000-01-01", "Expired 0 batches")
	l.do("expire --before 2999-01-01 --dry-run", "Would expire 1 batch")
	for _, answer := range []string{"", "no\n"} {
		l.try("expire --before 2999-01-01", answer).expect(t, 1, "This deletes 2 files", "nothing was changed")
	}
	file := l.read().Entries[0].Batch.Files[0]
	content, err := os.ReadFile("data/store/" + file.Key)
	l.check(err)
	l.try("expire --before 2999-01-01", "yes\n").expect(t, 0, "Expired 1 batch")
	l.do("audit --deep", "The files of 1 batch were expired")
	l.wantRows(l.rows())

	l.check(l.read().Stores.Main.Create(t.Context(), file.Key, bytes.NewReader(content)))
	l.try("audit", "").expect(t, 1, "retired_file")
	l.do("expire --before 2999-01-01")
	if last := l.read().Ledger.Seen(); last.Format != ledger.FormatVersion {
		t.Errorf("a release that knows no rewrite could read entry %d", last.Number)
	}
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
	lake{t, "box_office"}.try("erase --subject x", "").expect(t, 2, "no field as PII")
}
