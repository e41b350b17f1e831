package ledger_test

import (
	"bytes"
	"context"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"bronzed/internal/lake/ledger"
	"bronzed/internal/lake/store"
	"bronzed/test/harness/faulty"
	"bronzed/test/harness/must"
)

var firstDay = time.Date(2026, 1, 1, 0, 0, 0, 0, time.UTC)

// history writes a batch a minute. Of every 50 entries one is a rewrite and one a compaction, and entry 7 is a gap.
func history(t *testing.T, entries int64) store.Store {
	t.Helper()
	main := new(faulty.Memory)
	l := ledger.New(main, "s")
	fileOf := func(number int64) ledger.File {
		return ledger.File{
			Key:  ledger.FileKey("s", "main", firstDay, fmt.Sprint("b", number), 0),
			Lane: "main",
			Rows: 1,
		}
	}

	last := new(ledger.Entry)
	for number := int64(1); number <= entries; number++ {
		batch := &ledger.Batch{
			Opened: firstDay.Add(time.Duration(number) * time.Minute),
			Files:  []ledger.File{fileOf(number)},
		}
		switch {
		case number == 1:
			last = last.Successor(ledger.KindStream)
		case number == 7:
			last = last.Successor(ledger.KindGap)
			last.Lost = []ledger.Range{{Start: 0, End: 9}}
		case number%50 == 20:
			change := &ledger.Rewrite{
				Cause:   ledger.CauseReroute,
				Of:      number - 1,
				Retired: []ledger.File{fileOf(number - 1)},
			}
			last = (&ledger.Draft{ID: fmt.Sprint(number), Batch: batch, Rewrite: change}).EntryAfter(last)
		case number%50 == 40:
			merged := ledger.Merged{File: fileOf(number), Spans: []ledger.Span{{First: number - 2, Last: number - 1}}}
			change := &ledger.Compaction{
				Added:   []ledger.Merged{merged},
				Removed: []ledger.File{fileOf(number - 2), fileOf(number - 1)},
			}
			last = (&ledger.Draft{ID: fmt.Sprint(number), Compaction: change}).EntryAfter(last)
		default:
			last = (&ledger.Draft{ID: fmt.Sprint(number), Batch: batch}).EntryAfter(last)
		}
		must.Get(l.Append(t.Context(), nil, last))
	}
	must.Succeed(t, l.WriteCheckpoints(t.Context()))
	return main
}

func useBlocksOf(t *testing.T, entries int64) {
	t.Helper()
	usual := ledger.CheckpointEvery
	ledger.CheckpointEvery = entries
	t.Cleanup(func() { ledger.CheckpointEvery = usual })
}

// whereRowsAre names the stored file of each chosen batch, and the offsets that are lost.
func whereRowsAre(t *testing.T, main store.Store, since int64, only ledger.Narrowing) (places []string) {
	t.Helper()
	l := ledger.New(main, "s")
	view := ledger.NewViewSince(l, since)
	last := must.Get(view.Update(t.Context()))
	for batch, err := range view.Batches(t.Context(), since, last.Number, only) {
		must.Succeed(t, err)
		stored, _ := batch.Files[0].Stored()
		places = append(places, fmt.Sprint(batch.Origin.Number, " ", stored.Key))
	}
	return append(places, fmt.Sprint("lost ", must.Get(l.OpenGaps(t.Context(), last))))
}

func TestCheckpointsChangeNoAnswerWhateverStateTheyAreIn(t *testing.T) {
	useBlocksOf(t, 100)
	// Its entry 400 has another id, and none of its compactions is this ledger's.
	other := new(faulty.Memory)
	l := ledger.New(other, "s")
	for range 400 {
		must.Get(l.Append(t.Context(), nil, l.Seen().Successor(ledger.KindAccept)))
	}
	must.Succeed(t, l.WriteCheckpoints(t.Context()))

	for name, spoil := range map[string]func(main store.Store, key string){
		"missing": func(store.Store, string) {},
		"damaged": func(main store.Store, key string) {
			must.Succeed(t, main.Create(t.Context(), key, strings.NewReader("\x1f\x8b nonsense")))
		},
		"of another ledger": func(main store.Store, key string) {
			foreign := must.Get(store.ReadAll(t.Context(), other, key))
			must.Succeed(t, main.Create(t.Context(), key, bytes.NewReader(foreign)))
		},
	} {
		main := history(t, 450)
		want := whereRowsAre(t, main, 1, ledger.Narrowing{})
		if !slices.Contains(want, "138 bronze/s/main/2026-01-01/b140-0.parquet") ||
			!slices.Contains(want, "119 bronze/s/main/2026-01-01/b120-0.parquet") || !slices.Contains(want, "lost 9") {
			t.Fatalf("with checkpoints, rows are in %v", want)
		}

		for _, object := range []string{"400-entries", "400"} {
			key := "ledger/s/checkpoints/000000000" + object + ".json.gz"
			must.Succeed(t, main.Delete(t.Context(), key))
			spoil(main, key)
			must.Equal(
				t,
				object+" is "+name,
				fmt.Sprint(whereRowsAre(t, main, 1, ledger.Narrowing{})),
				fmt.Sprint(want),
			)
		}
	}
}

func TestRecentBatchesCostTheSameInALedgerOfTenTimesTheAge(t *testing.T) {
	useBlocksOf(t, 100)
	reads := func(entries int64) int64 {
		var count atomic.Int64
		counted := faulty.Intercept(
			store.Pair{Main: history(t, entries)},
			func(_ context.Context, call faulty.Call) error {
				if call.Method == "Read" {
					count.Add(1)
				}
				return call.Do()
			},
		).Main
		from := firstDay.Add(time.Duration(entries-150) * time.Minute)
		must.Equal(t, "batches", len(whereRowsAre(t, counted, entries-199, ledger.Narrowing{From: from})), 193)
		return count.Load()
	}
	must.Equal(t, "reads", reads(5000), reads(500))
}

func TestSpansAreJoinedAndCutExactly(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	someSpans := func() (spans []ledger.Span) {
		for range random.IntN(6) {
			first := 1 + random.Int64N(20)
			spans = append(spans, ledger.Span{First: first, Last: first + random.Int64N(5), File: random.IntN(2)})
		}
		return spans
	}
	holds := func(spans []ledger.Span, entry int64, number int) bool {
		file := ledger.File{Key: ledger.FileKey("s", "", firstDay, "b", number)}
		return (&ledger.Merged{Spans: spans}).Holds(
			ledger.CommittedFile{File: file, Writer: &ledger.Entry{Number: entry}},
		)
	}

	for range 300 {
		all := someSpans()
		taken := someSpans()
		left := ledger.WithoutSpans(all, taken)
		for i := range 60 {
			entry, number := int64(i/2), i%2
			if holds(left, entry, number) != (holds(all, entry, number) && !holds(taken, entry, number)) {
				t.Fatalf("%v without %v gives %v", all, taken, left)
			}
		}
	}
}
