package main

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"bronzed/test/harness"
	"bronzed/test/harness/must"
)

// The sample is what the commands stored of the studio's sources, and is never rewritten.
// Its vault key is 32 zero bytes. Every later release must carry on from it.
func openSample(t *testing.T, source string) lake {
	t.Helper()
	l := newLakeWithTopic(t, source)
	sample := filepath.Join(harness.Root(), "test/testdata/format-2-studio")
	must.Succeed(t, os.CopyFS("data", os.DirFS(sample)))
	t.Setenv("BRONZED_SCHEMAS_DIR", "data/contracts")
	t.Setenv("BRONZED_VAULT_KEY", strings.Repeat("0", 64))
	l.do("audit --deep", "PASSED")
	return l
}

func TestStoredFanEventsComeBackAsSentAndTheErasedStayAway(t *testing.T) {
	l := openSample(t, "fan_interactions")
	l.try("drift --since 1", "").expect(t, 1, "undeclared field coupon", "rows     2 (")
	l.do("export --email bob@mail.example", `"coupon":"y"`)

	sent, err := os.ReadFile("data/fan_interactions.jsonl")
	must.Succeed(t, err)
	l.harness.CreateTopic("again", 2)
	l.do("replay --to-topic again --restore-pii --batch 2", "Produced 60 records")
	got := l.consume("again", 60)
	for line := range strings.Lines(string(sent)) {
		quoted := fmt.Sprintf(" %q/", strings.TrimSuffix(line, "\n"))
		if !slices.ContainsFunc(got, func(record string) bool { return strings.Contains(record, quoted) }) {
			t.Errorf("this did not come back: %s", line)
		}
	}

	// The sample has an undeclared value in the clear, and a re-route moves only that.
	before := l.rows()
	contract := must.Get(os.ReadFile("data/contracts/fan_interactions.yaml"))
	l.contract(string(contract) + "  tokenise_undeclared: false\n")
	l.do("replay --reroute", "Re-routed 2 batches")
	l.wantRows(l.rows(), before...)
	l.contract(string(contract))
	l.do("replay --reroute", "Re-routed 2 batches")
	if bronze := strings.Join(l.rows("raw_json"), "\n"); strings.Contains(bronze, `"coupon":"y"`) {
		t.Error("an undeclared value is still in bronze")
	}
	l.do("export --email bob@mail.example", `"coupon":"y"`)
	l.do("import "+l.write("a.jsonl", `{"event_time":"2026-01-05","email":"ann@mail.example"}`), "landed 1 quarantine")
}

func TestStoredDumpsAreReadAsTheyWere(t *testing.T) {
	l := openSample(t, "box_office")
	l.do("quarantine show --limit 1", "K2;tt1;7;EUR;soon", `"separator":";"`)
	before := l.rows()
	if len(before) != 215+25+2 {
		t.Fatalf("there are %d rows", len(before))
	}
	l.do("replay --reroute", "Re-routed 2 batches")
	l.wantRows(l.rows(), before...)
}

func TestAStoredBatchThatWaitsForItsReceiptIsFinished(t *testing.T) {
	l := openSample(t, "title_metadata")
	receipt, err := l.harness.Lake().Ledger.Receipt(t.Context(), 2)
	must.Succeed(t, err)
	if len(receipt.Loads) != 1 || receipt.Loads[0].Rows != 19 {
		t.Errorf("the receipt is %+v", receipt)
	}
	l.produce(l.source, record{value: `{"imdb_id":"tt1"}`})
	l.do("run --until-caught-up --loader.take_over", "finishing a committed batch", "the topic was re-created")
	if pending, err := l.harness.Lake().Pending(t.Context()); len(pending) > 0 || err != nil ||
		l.harness.Lake().RowCounts()["main"] != 19+5+1 {
		t.Errorf("pending/ holds %v, and the rows are %v: %v", pending, l.harness.Lake().RowCounts(), err)
	}
}

// Its ledger has the rarer entries: a key, a void, a reload, a redrive and an expiry.
func TestAStoredHistoryOfRepairsGoesOn(t *testing.T) {
	l := openSample(t, "events")
	l.do("audit", "The files of 1 batch were expired")
	l.try("replay --reroute --dry-run", "").expect(t, 1, "these settings do not load there")
	l.try("expire --before 2100-01-01 --dry-run", "").expect(t, 1, "these settings do not load there")
	// Its rows have an undeclared key in the clear.
	l.contract(string(must.Get(os.ReadFile("data/contracts/events.yaml"))) + "extra: [serial_text]\n")
	before := l.rows()
	l.do("replay --reroute --loader.take_over", "Re-routed 1 batch")
	l.wantRows(l.rows(), before...)
	if len(before) != 7+6 {
		t.Errorf("there are %d rows", len(before))
	}
}
