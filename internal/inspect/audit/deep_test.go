package audit_test

import (
	"bytes"
	"crypto/sha256"
	"encoding/hex"
	"os"
	"slices"
	"strings"
	"testing"

	"bronzed/internal/inspect/audit"
	"bronzed/internal/lake/ledger"
	"bronzed/router"
	"bronzed/schemas"
	"bronzed/test/harness/effort"
	"bronzed/test/harness/must"
)

// The lanes of fan_interactions.
const verified, guest, vault = 0, 1, 2

// dropFrom takes the row out of one lane, and leaves it in the others.
func dropFrom(lane int, row *schemas.Rows) { row.Lanes[lane] = schemas.Block{} }

// These are faults of a writer: the files match the ledger's sizes and checksums.
func TestAWrongRowIsFound(t *testing.T) {
	type rows = []*schemas.Rows
	// Of ten fans, 0 and 5 are verified, 3 and 8 quarantined, and 2 and 7 guests with no vault row.
	for _, tc := range []struct {
		name   string
		tamper func(*lake, rows) rows
		want   []audit.Code
		says   string
	}{
		{"a row twice", func(_ *lake, r rows) rows { return slices.Insert(r, 2, r[2]) },
			[]audit.Code{audit.DoubledRow}, "row 0 of offset 1 of partition 0 a second time"},
		{"a row again at the end", func(_ *lake, r rows) rows { return append(r, r[2]) },
			[]audit.Code{audit.RowOutOfOrder}, "offset 1 of partition 0"},
		{"a row in two bronze lanes", func(_ *lake, r rows) rows { r[2].Lanes[verified] = r[2].Lanes[guest]; return r },
			[]audit.Code{audit.DoubledRow}, "both lane guest and lane verified"},
		{
			"a row in bronze and quarantine",
			func(l *lake, r rows) rows { return append(l.route(l.records("not JSON")), r...) },
			[]audit.Code{audit.DoubledRow},
			"both lane quarantine and lane verified",
		},
		{
			"a record dropped",
			func(_ *lake, r rows) rows { return slices.Delete(r, 3, 4) },
			[]audit.Code{audit.WrongRecords},
			"counts 5 records in offsets 100-104 of partition 1, and its files have 4",
		},
		{"every record dropped", func(*lake, rows) rows { return nil },
			[]audit.Code{audit.WrongRecords}, "its files have 0"},
		{"a row past its range", func(l *lake, r rows) rows { return append(r, l.route(l.fans(11))[10]) },
			[]audit.Code{audit.RowOutOfRange}, "offset 5 of partition 0 outside"},
		{
			"a row of another partition",
			func(l *lake, r rows) rows { return append(r, l.route([]router.Record{{Partition: 9}})...) },
			[]audit.Code{audit.RowOutOfRange},
			"partition 9",
		},
		{
			"a vault row alone",
			func(_ *lake, r rows) rows { dropFrom(verified, r[0]); return r },
			[]audit.Code{audit.UnpairedVault, audit.WrongRecords},
			"row 0 of offset 0 of partition 0, in entry 2, is in the vault, and in no bronze lane",
		},
		{"the last vault row alone", func(_ *lake, r rows) rows { dropFrom(guest, r[9]); return r },
			[]audit.Code{audit.UnpairedVault, audit.WrongRecords}, "offset 104 of partition 1"},
		{"a vault row beside a quarantined one", func(l *lake, r rows) rows {
			dropFrom(verified, r[0])
			return append(l.route(l.records("not JSON")), r...)
		}, []audit.Code{audit.UnpairedVault}, "in no bronze lane"},
		{"a vault row of a longer record", func(l *lake, r rows) rows {
			r[2].Lanes[vault] = l.route(l.records("", "", string(l.fans(1)[0].Value)))[2].Lanes[vault]
			return r
		}, []audit.Code{audit.UnpairedVault}, "cannot be restored from its vault row"},
		{"a vault row whose edits are askew", func(l *lake, r rows) rows {
			r[1].Lanes[vault] = l.route(l.records("", " "+string(l.fans(2)[1].Value)))[1].Lanes[vault]
			return r
		}, []audit.Code{audit.UnpairedVault}, "cannot be restored from its vault row"},
		{"a vault row without its e-mail address", func(_ *lake, r rows) rows {
			r[0].Lanes[vault].Cells[0] = schemas.Cell{}
			return r
		}, []audit.Code{audit.UnpairedVault}, "cannot be restored from its vault row"},
	} {
		t.Run(tc.name, func(t *testing.T) {
			l := openLake(t, "fan_interactions")
			records := l.fans(10)
			l.landRows(records, tc.tamper(l, l.route(records)))
			wantCodes(t, l.audit(shallow))
			report := l.audit(deep)
			wantCodes(t, report, tc.want...)
			wantText(t, report, tc.says)
		})
	}
}

// Its second row is quarantined.
const dump = "theater_id,title_id,local_gross,currency,show_date\n" +
	"a,tt1,1,EUR,2026-03-04\nb,tt1,much,EUR,2026-03-04\nc,tt1,3,EUR,2026-03-04\n"

func TestTheRowsOfADumpHaveNoGap(t *testing.T) {
	l := openLake(t, "box_office")
	l.land(l.records(dump, dump, dump))
	wantCodes(t, l.audit(deep))

	for row, says := range []string{"row 0 of offset 2", "row 1 of offset 3"} {
		records := l.records(dump)
		entry := l.landRows(records, slices.Delete(l.route(records), row, row+1))
		report := l.audit(audit.Config{Deep: true, Since: ledger.Since{Entry: entry.Number}})
		wantCodes(t, report, audit.MissingRow)
		wantText(t, report, says)
	}
}

func TestOffsetsWithoutRecordsAreNoLoss(t *testing.T) {
	l := openLake(t, "title_metadata")
	title := []byte(`{"imdb_id":"tt1","genre":["Drama"],"release_date":"2026-03-04"}`)
	l.land([]router.Record{{Offset: 0, Value: title}, {Offset: 2, Key: []byte("tt1")}, {Offset: 5, Value: title}})
	l.event(ledger.KindBatch, func(e *ledger.Entry) { // a transaction's marker, alone
		e.Batch = &ledger.Batch{Ranges: []ledger.Range{{Start: 6, End: 7}}}
		e.Next[0] = 7
	})
	wantCodes(t, l.audit(deep))
}

func TestAVaultRowMayBeForTheEnvelopeAlone(t *testing.T) {
	l := openLake(t, "fan_interactions")
	key := []byte("ann" + personal)
	l.land([]router.Record{{Offset: 0, Key: key}, {Offset: 1, Key: key, Value: l.fans(3)[2].Value}})
	report := l.audit(deep)
	wantCodes(t, report)
	wantText(t, report, "2 vault")
}

func TestATokenWithoutAVaultRowIsANote(t *testing.T) {
	l := openLake(t, "fan_interactions")
	records := l.records(
		`{"event_time":"2026-03-04T10:00:00Z","email":"tok_01234567_`+strings.Repeat("a", 32)+`"}`,
		string(l.fans(1)[0].Value),
	)
	rows := l.route(records)
	dropFrom(vault, rows[1]) // and so looks like the first, which was sent with its token
	l.landRows(records, rows)
	report := l.audit(deep)
	wantCodes(t, report)
	wantText(t, report, "2 bronze rows have a token but no vault row")
}

func TestFilesMustAgreeWithTheirEntry(t *testing.T) {
	for _, tc := range []struct {
		name string
		edit func(*ledger.Entry)
		want audit.Code
	}{
		{"rows", func(e *ledger.Entry) { e.Batch.Files[0].Rows++ }, audit.WrongRowCount},
		{"batch id", func(e *ledger.Entry) { e.ID = "other" }, audit.WrongStamp},
		{"opening time", func(e *ledger.Entry) { e.Batch.Opened = e.Batch.Opened.AddDate(0, 0, 1) }, audit.WrongStamp},
		{"lane", func(e *ledger.Entry) { e.Batch.Files[0].Lane = "other" }, audit.WrongStamp},
		{"a reason's count", func(e *ledger.Entry) { e.Batch.Quarantined["other"] = 1 }, audit.WrongQuarantine},
		{"no reasons", func(e *ledger.Entry) { e.Batch.Quarantined = nil }, audit.WrongQuarantine},
	} {
		t.Run(tc.name, func(t *testing.T) {
			l := fanLake(t)
			l.editEntry(3, tc.edit)
			wantCodes(t, l.audit(deep), tc.want)
		})
	}
}

func TestAFileMustDecodeEvenIfItsChecksumMatches(t *testing.T) {
	for name, spoil := range map[string]func([]byte) []byte{
		"its first page": func(content []byte) []byte { copy(content[4:], make([]byte, 40)); return content },
		"its footer":     func(content []byte) []byte { return bytes.Repeat([]byte{0}, len(content)) },
	} {
		t.Run(name, func(t *testing.T) {
			l := fanLake(t)
			l.editFile(l.file(2, "verified"), func(content []byte) []byte {
				content = spoil(content)
				sum := sha256.Sum256(content)
				l.editEntry(2, func(e *ledger.Entry) { e.Batch.Files[0].SHA256 = hex.EncodeToString(sum[:]) })
				return content
			})
			wantCodes(t, l.audit(deep), audit.DamagedFile)
		})
	}
}

func TestALargeBatchGoesThroughTheScratchFolder(t *testing.T) {
	t.Parallel()
	l := openLake(t, "fan_interactions")
	if files := l.land(l.fans(effort.Size(24_000, 12_000))).Batch.Files; len(files) <= 4 {
		t.Fatalf("got %d files, want some lanes to have several", len(files))
	}
	cfg := audit.Config{Stores: l.stores(), Ledger: l.ledger, Deep: true, ScratchDir: t.TempDir()}
	report, err := audit.Run(t.Context(), cfg)
	must.Succeed(t, err)
	wantCodes(t, report)
	if left, _ := os.ReadDir(cfg.ScratchDir); len(left) > 0 || report.UnvaultedTokens > 0 {
		t.Errorf("got %v in the scratch folder, and\n%s", left, report)
	}

	cfg.ScratchDir = l.entryPath(1) // a file
	if _, err := audit.Run(t.Context(), cfg); err == nil {
		t.Error("an audit that could not spill did not fail")
	}
}
