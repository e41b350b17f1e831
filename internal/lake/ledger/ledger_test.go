package ledger_test

import (
	"context"
	"log/slog"
	"strings"
	"testing"

	"bronzed/internal/lake/ledger"
	"bronzed/internal/lake/store"
	"bronzed/internal/sys/retry"
	"bronzed/test/harness/effort"
	"bronzed/test/harness/faulty"
)

var quiet = slog.New(slog.DiscardHandler)

func draft(id string, epoch int64, ranges ...ledger.Range) *ledger.Draft {
	return &ledger.Draft{ID: id, Epoch: epoch, Batch: &ledger.Batch{Ranges: ranges}}
}

// grow appends batches of one offset each, until the ledger has so many entries.
func grow(t *testing.T, l *ledger.Ledger, entries int64) {
	t.Helper()
	for last := l.Seen(); last.Number < entries; last = l.Seen() {
		next := draft("b", 1, ledger.Range{Start: last.Next[0], End: last.Next[0] + 1}).EntryAfter(last)
		if last.Number == 0 {
			next = last.Successor(ledger.KindStream)
		}
		if won, err := l.Append(t.Context(), quiet, next); !won || err != nil {
			t.Fatalf("append %d: %v, %v", next.Number, won, err)
		}
	}
}

func counted(s store.Store, calls map[string]int) store.Store {
	return faulty.Intercept(store.Pair{Main: s}, func(_ context.Context, call faulty.Call) error {
		calls[call.Method]++
		return call.Do()
	}).Main
}

func TestLastFindsTheEndOfAnyLedgerInAFewDozenReads(t *testing.T) {
	main := new(faulty.Memory)
	writer := ledger.New(main, "s")
	follower := ledger.New(main, "s")
	for _, entries := range []int64{0, 1, 2, 3, 4, 7, 8, 9, 1023, 1024, effort.Size[int64](100_000, 3_000)} {
		grow(t, writer, entries)
		calls := map[string]int{}
		for _, reader := range []*ledger.Ledger{ledger.New(counted(main, calls), "s"), follower} {
			if last, err := reader.Last(t.Context()); err != nil || last.Number != entries {
				t.Fatalf("of %d entries, the last is %+v: %v", entries, last, err)
			}
		}
		if calls["Stat"]+calls["Read"] > 36 || calls["List"] > 0 {
			t.Errorf("finding the last of %d entries took %v", entries, calls)
		}
	}

	calls := map[string]int{}
	old := draft("old", 1, ledger.Range{Start: 500, End: 501})
	found, err := ledger.New(counted(main, calls), "s").Search(t.Context(), 1, writer.Seen(), old.OvertakenBy)
	if err != nil || found.Number != 502 || calls["Read"] > 17 {
		t.Errorf("the search found %+v with %v: %v", found, calls, err)
	}
}

func TestAppendTellsItsOwnEntryFromAnothers(t *testing.T) {
	main := new(faulty.Memory)
	forgetful := faulty.Intercept(store.Pair{Main: main}, func(_ context.Context, call faulty.Call) error {
		err := call.Do()
		if !call.Writes() {
			return err
		}
		return faulty.ErrInjected
	}).Main
	for _, want := range []bool{true, false} {
		first := new(ledger.Entry).Successor(ledger.KindStream)
		won, err := ledger.New(forgetful, "s").Append(t.Context(), quiet, first)
		if won != want || err != nil {
			t.Errorf("got %v and %v, want %v", won, err, want)
		}
	}
}

func TestADraftsStanding(t *testing.T) {
	d := draft("d", 2, ledger.Range{Partition: 0, Start: 5, End: 9}, ledger.Range{Partition: 1, Start: 0, End: 3})
	for _, tc := range []struct {
		name               string
		epoch              int64
		next               map[int32]int64
		follows, overtaken bool
	}{
		{"each range starts at the next offset", 2, map[int32]int64{0: 5, 2: 99}, true, false},
		{"one partition has passed its start", 2, map[int32]int64{0: 5, 1: 1}, false, true},
		{"a partition has yet to reach its start", 2, map[int32]int64{0: 4}, false, false},
		{"a later epoch at the same offsets", 3, map[int32]int64{0: 5}, false, true},
		{"an earlier epoch's offsets say nothing", 1, map[int32]int64{0: 50}, false, false},
	} {
		last := &ledger.Entry{Epoch: tc.epoch, Next: tc.next}
		if d.Follows(last) != tc.follows || d.OvertakenBy(last) != tc.overtaken {
			t.Errorf("%s: follows is %v, overtaken is %v", tc.name, d.Follows(last), d.OvertakenBy(last))
		}
	}
}

func TestAnEntryThatCannotBeTrustedIsAFinalError(t *testing.T) {
	for content, want := range map[string]string{
		`{"format":4,"number":1,"next":"reshaped"}`:              "upgrade bronzed",
		`{"format":1,"numb`:                                      "damaged",
		`{"format":1,"number":7,"kind":"stream"}`:                "damaged",
		`{"format":1,"number":1,"kind":"batch"}`:                 "damaged",
		`{"format":1,"number":1,"kind":"stream","last_event":1}`: "damaged",
	} {
		main := new(faulty.Memory)
		l := ledger.New(main, "s")
		if err := main.Create(t.Context(), l.EntryKey(1), strings.NewReader(content)); err != nil {
			t.Fatal(err)
		}
		if _, err := l.Last(t.Context()); !retry.IsFinal(err) || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", content, err, want)
		}
	}
}
