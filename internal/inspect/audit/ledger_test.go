package audit_test

import (
	"context"
	"errors"
	"maps"
	"os"
	"testing"
	"time"

	"bronzed/internal/inspect/audit"
	"bronzed/internal/lake/ledger"
	"bronzed/test/harness/must"
)

func TestASoundLakePassesAndIsCounted(t *testing.T) {
	l := fanLake(t)
	for _, cfg := range []audit.Config{shallow, deep} {
		var progress [2]int
		cfg.Progress = func(done, total int) { progress = [2]int{done, total} }
		report := l.audit(cfg)
		wantCodes(t, report)
		wantText(t, report, "entries 1-4: 60 records in 3 batches, 12 files", "PASSED")
		want := map[string]int64{"verified": 12, "guest": 36, "vault": 36, "quarantine": 12}
		if !maps.Equal(report.Rows, want) {
			t.Errorf("got rows %v, want %v", report.Rows, want)
		}
		got := *report.Streams[0].Partitions[1]
		if got != (audit.Partition{Partition: 1, Start: 100, Next: 130, Records: 30}) {
			t.Errorf("got %+v", got)
		}
		if progress != [2]int{4, 4} || len(report.Notes) > 0 {
			t.Errorf("got progress %v and notes %q", progress, report.Notes)
		}
	}
}

func TestAnEmptyLedgerPassesOnlyWithoutFiles(t *testing.T) {
	l := emptyLake(t, "box_office")
	report := l.audit(deep)
	wantCodes(t, report)
	wantText(t, report, "The ledger of box_office is empty")

	l.put(l.main, "bronze/box_office/main/2026-03-04/old-0.parquet")
	report = l.audit(deep)
	wantCodes(t, report, audit.MissingEntry, audit.StrayFile)
	wantText(t, report, "is empty, yet there are files", "Keep it")
}

func TestAnEntryMustFollowFromTheOneBefore(t *testing.T) {
	for _, tc := range []struct {
		name string
		edit func(*ledger.Entry)
		want audit.Code
		says string
	}{
		{
			"a range starts late",
			func(e *ledger.Entry) {
				e.Batch.Ranges[0].Start = 23
				e.Batch.Ranges[0].Records = 7
			},
			audit.RangeGap,
			"skips offsets 20-22 of partition 0",
		},
		{
			"a range starts early",
			func(e *ledger.Entry) { e.Batch.Ranges[1].Start-- },
			audit.RangeOverlap,
			"covers offset 119 of partition 1 a second time",
		},
		{
			"a range comes twice",
			func(e *ledger.Entry) { e.Batch.Ranges = append(e.Batch.Ranges, e.Batch.Ranges[0]) },
			audit.RangeOverlap,
			"offsets 20-29",
		},
		{
			"a range has too many records",
			func(e *ledger.Entry) { e.Batch.Ranges[0].Records++ },
			audit.BrokenChain,
			"cannot hold 11 records",
		},
		{
			"next jumps",
			func(e *ledger.Entry) { e.Next[0]++ },
			audit.BrokenChain,
			"next offset of partition 0 is 31, not 30",
		},
		{
			"next forgets a partition",
			func(e *ledger.Entry) { delete(e.Next, 1) },
			audit.BrokenChain,
			"partition 1 is 0",
		},
		{"next invents a partition", func(e *ledger.Entry) { e.Next[7] = 3 }, audit.BrokenChain, "partition 7 is 3"},
		{"the epoch rises", func(e *ledger.Entry) { e.Epoch++ }, audit.BrokenChain, "epoch"},
		{"the revision rises", func(e *ledger.Entry) { e.Revision++ }, audit.BrokenChain, "revision"},
		{"the last event is a batch", func(e *ledger.Entry) { e.LastEvent = 3 }, audit.BrokenChain, "last_event"},
		{
			"the stream changes",
			func(e *ledger.Entry) { e.Stream.TopicID = "t2" },
			audit.BrokenChain,
			"changes the stream",
		},
		{"the key changes", func(e *ledger.Entry) { e.KeyFingerprint = "other" }, audit.BrokenChain, "vault key"},
	} {
		t.Run(tc.name, func(t *testing.T) {
			l := fanLake(t)
			l.editEntry(4, tc.edit)
			report := l.audit(shallow)
			wantCodes(t, report, tc.want)
			wantText(t, report, l.ledger.EntryKey(4), tc.says)
		})
	}
}

func TestAMissingOrDamagedEntryIsFound(t *testing.T) {
	remove := func(numbers ...int64) func(*lake) {
		return func(l *lake) {
			for _, number := range numbers {
				must.Succeed(l.t, os.Remove(l.entryPath(number)))
			}
		}
	}
	for _, tc := range []struct {
		name   string
		damage func(*lake)
		want   audit.Code
		says   string
	}{
		{"one in the middle", remove(3), audit.MissingEntry, "000000000003.json is missing"},
		{"the first two, where probing stops", remove(1, 2), audit.MissingEntry, "entries 1-2 are missing"},
		{"the last two, whose receipts remain", remove(3, 4), audit.MissingEntry, "entries 3-4 are missing"},
		{
			"one cut short",
			func(l *lake) { must.Succeed(l.t, os.Truncate(l.entryPath(3), 50)) },
			audit.DamagedEntry,
			"000000000003.json is damaged",
		},
		{
			"one of a later format",
			func(l *lake) { l.editEntry(3, func(e *ledger.Entry) { e.Format = ledger.FormatVersion + 1 }) },
			audit.DamagedEntry,
			"upgrade",
		},
		{"one that leaves the store", func(l *lake) {
			l.editEntry(3, func(e *ledger.Entry) { e.Batch.Files[0].Key = "bronze/fan_interactions/../../../x" })
		}, audit.DamagedEntry, "outside"},
	} {
		t.Run(tc.name, func(t *testing.T) {
			l := fanLake(t)
			l.settle()
			tc.damage(l)
			report := l.audit(deep)
			wantCodes(t, report, tc.want, audit.StrayFile)
			wantText(t, report, tc.says, "Keep it")
		})
	}
}

func TestAnEntryFarAheadIsOneHole(t *testing.T) {
	l := fanLake(t)
	l.put(l.main, l.ledger.EntryKey(999_999_999_999))
	wantText(t, l.audit(shallow), "entries 5-999999999998 are missing")
}

func TestAGapFailsUntilItIsAccepted(t *testing.T) {
	l := fanLake(t)
	l.lose()
	l.land(l.fans(10))
	for _, cfg := range []audit.Config{deep, {Since: ledger.Since{Entry: 6}}, {Since: ledger.Since{Entry: 99}}} {
		report := l.audit(cfg)
		wantCodes(t, report, audit.RetentionGap)
		wantText(t, report, "offsets 30-34 of partition 0", "bronzed accept --source fan_interactions gap")
	}

	l.event(ledger.KindAccept, func(*ledger.Entry) {})
	wantCodes(t, l.audit(audit.Config{Since: ledger.Since{Entry: 8}}))
	report := l.audit(deep)
	wantCodes(t, report)
	wantText(t, report, "offsets 30-34 of partition 0 (accepted by entry 7)")
	if lost := report.Streams[0].Partitions[0].Lost; lost != 5 {
		t.Errorf("got %d lost offsets, want 5", lost)
	}

	l.lose()
	wantCodes(t, l.audit(shallow), audit.RetentionGap)
}

func TestARecreatedTopicIsAStreamOfItsOwn(t *testing.T) {
	l := fanLake(t)
	l.event(ledger.KindStream, func(e *ledger.Entry) {
		e.Stream.ID = "s5"
		e.Stream.TopicID = "t2"
		e.Next = nil
		e.Note = "the topic was re-created"
	})
	l.land(l.fans(10))
	report := l.audit(deep)
	wantCodes(t, report)
	wantText(t, report, "Stream s1", "Stream s5", "the topic was re-created")

	l.event(ledger.KindStream, func(e *ledger.Entry) {
		e.Stream = topic
		e.Next = nil
	})
	wantCodes(t, l.audit(shallow), audit.BrokenChain)
}

func TestLagIsShownOnlyForTheSameTopic(t *testing.T) {
	l := fanLake(t)
	other := topic
	other.TopicID = "t2"
	ask := func(of ledger.Stream, ends map[int32]int64, err error) *audit.Report {
		report := l.audit(audit.Config{
			Ends: func(context.Context) (ledger.Stream, map[int32]int64, error) { return of, ends, err },
		})
		wantCodes(t, report)
		return report
	}
	partitions := ask(topic, map[int32]int64{0: 30, 1: 142, 2: 7}, nil).Streams[0].Partitions
	for i, want := range []int64{0, 12, 7} {
		if lag := partitions[i].Lag; lag == nil || *lag != want {
			t.Errorf("got %+v, want a lag of %d", partitions[i], want)
		}
	}
	wantText(t, ask(other, map[int32]int64{0: 30}, nil), "The lag is unknown", "id t2")
	wantText(t, ask(topic, nil, errors.New("refused")), "The lag is unknown: refused")
	wantText(t, ask(topic, map[int32]int64{0: 29}, nil), "ends before the ledger's offset")
}

func TestASilentBrokerIsANote(t *testing.T) {
	t.Parallel()
	report := fanLake(t).audit(audit.Config{Ends: func(context.Context) (ledger.Stream, map[int32]int64, error) {
		<-t.Context().Done() // deaf even to its own context
		return topic, nil, nil
	}})
	wantCodes(t, report)
	wantText(t, report, "the broker did not answer")
}

func TestSinceLeavesOutEarlierEntries(t *testing.T) {
	l := fanLake(t)
	l.settle()
	noon := time.Date(2026, 3, 4, 12, 0, 0, 0, time.UTC)
	for number := range int64(4) {
		l.editEntry(number+1, func(e *ledger.Entry) { e.Time = noon.Add(time.Duration(e.Number) * time.Hour) })
	}
	must.Succeed(t, os.Remove(l.path(l.file(2, "guest"))))

	wantCodes(t, l.audit(audit.Config{Since: ledger.Since{Time: noon.Add(2 * time.Hour)}}), audit.MissingFile)
	for _, since := range []ledger.Since{{Entry: 3}, {Time: noon.Add(150 * time.Minute)}} {
		report := l.audit(audit.Config{Since: since, Deep: true})
		wantCodes(t, report)
		if got := *report.Streams[0].Partitions[0]; report.FirstEntry != 3 ||
			got != (audit.Partition{Start: 10, Next: 30, Records: 20}) {
			t.Errorf("since %v:\n%s", since, report)
		}
	}
	wantText(t, l.audit(audit.Config{Since: ledger.Since{Time: noon.AddDate(1, 0, 0)}}), "no entry that recent")
}
