package status_test

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"bronzed/internal/inspect/status"
	"bronzed/internal/lake/ledger"
	"bronzed/internal/lake/store"
	"bronzed/internal/lake/trouble"
	"bronzed/internal/source/kafka"
	"bronzed/test/harness/faulty"
	"bronzed/test/harness/must"
)

// site is a topic that keeps records for four days, and a ledger that the test writes.
type site struct {
	*testing.T
	status.Config
	cluster *kfake.Cluster
	client  *kgo.Client
}

func newSite(t *testing.T) *site {
	t.Parallel()
	s := &site{T: t, cluster: must.Get(kfake.NewCluster(kfake.NumBrokers(1)))}
	t.Cleanup(s.cluster.Close)
	s.check(s.cluster.CreateTopic("notes", 1, map[string]string{
		"retention.ms": fmt.Sprint((96 * time.Hour).Milliseconds()),
	}))
	s.client = must.Get(kgo.NewClient(kgo.SeedBrokers(s.cluster.ListenAddrs()...), kgo.DefaultProduceTopic("notes")))
	t.Cleanup(s.client.Close)
	s.Stores = store.Pair{Main: new(faulty.Memory)}
	s.OverdueAfter = time.Hour
	topic := kafka.Config{Brokers: s.cluster.ListenAddrs(), Topic: "notes", Group: "lake"}
	s.Checker = &kafka.Checker{Kafka: topic, Ledger: ledger.New(s.Stores.Main, "notes")}
	return s
}

func (s *site) check(err error) {
	s.Helper()
	if err != nil {
		s.Fatal(err)
	}
}

func (s *site) send(count int, age time.Duration) {
	for range count {
		s.check(
			s.client.ProduceSync(
				s.Context(),
				&kgo.Record{Value: []byte("ann@example.com"), Timestamp: time.Now().Add(-age)},
			).FirstErr(),
		)
	}
}

func (s *site) event(kind ledger.Kind, change func(*ledger.Entry)) {
	entry := s.Checker.Ledger.Seen().Successor(kind)
	change(entry)
	must.Get(s.Checker.Ledger.Append(s.Context(), slog.Default(), entry))
}

func (s *site) open() {
	s.event(ledger.KindStream, func(e *ledger.Entry) {
		stream, _, err := s.Checker.Kafka.Ends(s.Context())
		s.check(err)
		e.Stream = stream
		e.Stream.ID = "s1"
	})
}

const fileKey = "bronze/notes/main/a.parquet"

// draft stages the next so many offsets.
func (s *site) draft(count int64, rewrite *ledger.Rewrite) *ledger.Draft {
	last := s.Checker.Ledger.Seen()
	draft := &ledger.Draft{
		ID:       fmt.Sprint("b", last.Number),
		Base:     last.Number,
		Epoch:    last.Epoch,
		Revision: last.Revision,
		Rewrite:  rewrite,
		Batch: &ledger.Batch{
			SealReason: "age",
			Ranges:     []ledger.Range{{Start: last.Next[0], End: last.Next[0] + count, Records: count}},
			Files:      []ledger.File{{Key: fileKey, Bytes: 2000}},
		},
	}
	s.check(s.Checker.Ledger.WriteDraft(s.Context(), draft))
	return draft
}

func (s *site) commit(draft *ledger.Draft) {
	must.Get(s.Checker.Ledger.Append(s.Context(), slog.Default(), draft.EntryAfter(s.Checker.Ledger.Seen())))
}

func (s *site) settle(draft *ledger.Draft) {
	s.check(s.Checker.Ledger.WriteReceipt(s.Context(), draft.Base+1, "snowpipe"))
	s.check(s.Stores.Main.Delete(s.Context(), s.Checker.Ledger.DraftKey(draft.ID)))
}

func (s *site) land(count int64) {
	draft := s.draft(count, nil)
	s.commit(draft)
	s.settle(draft)
}

// expect checks the problems and then the notes, each as its kind and its command.
func (s *site) expect(want string, parts ...string) {
	s.Helper()
	report := must.Get(status.Run(s.Context(), s.Config))
	var got []string
	for _, p := range report.Problems {
		got = append(got, p.Kind+": "+p.Next)
	}
	for _, p := range report.Notes {
		got = append(got, "("+p.Kind+": "+p.Next+")")
	}
	text := report.String()
	if got := strings.ReplaceAll(strings.Join(got, "; "), " --source notes", ""); got != want ||
		strings.Contains(text, "ann@") {
		s.Fatalf("got  %s\nwant %s\n%s", got, want, text)
	}
	for _, part := range parts {
		if !strings.Contains(text, part) {
			s.Fatalf("the report lacks %q:\n%s", part, text)
		}
	}
}

func TestLagIsMeasuredAgainstRetention(t *testing.T) {
	s := newSite(t)
	s.expect("no_ledger: bronzed run")
	s.open()
	s.send(3, 80*time.Hour+30*time.Minute)
	s.send(2, 24*time.Hour+30*time.Minute)
	s.expect("retention: bronzed run; not_running: bronzed run", "5 offsets; the oldest record has waited 3d 8h")
	s.land(3)
	s.expect(
		"not_running: bronzed run",
		"4d, of which that record has 2d 23h left",
		"3 records in 1 file of 2.0 kB, sealed by age, loaded",
	)
	s.land(2)
	s.expect("", "Nothing is stuck")
}

func TestADaemonThatLandsNothingIsToldFromOneThatIsBehind(t *testing.T) {
	s := newSite(t)
	s.event(ledger.KindStream, func(e *ledger.Entry) {
		e.Stream, _, _ = s.Checker.Kafka.Ends(t.Context())
		e.Stream.ID = "s1"
		e.Time = time.Now().Add(-time.Hour)
	})
	s.send(2, time.Hour)
	member := must.Get(kgo.NewClient(
		kgo.SeedBrokers(s.cluster.ListenAddrs()...),
		kgo.ConsumerGroup("lake"),
		kgo.ConsumeTopics("notes"),
	))
	defer member.Close()
	s.check(member.PollFetches(t.Context()).Err())
	s.expect("not_landing: bronzed doctor", "lake, 1 member")
	s.land(1)
	s.expect("(behind: bronzed run)")
}

func TestAGapShowsBeforeItIsRecordedAndUntilItIsAccepted(t *testing.T) {
	s := newSite(t)
	s.open()
	s.send(4, 0)
	var upTo kadm.Offsets
	upTo.AddOffset("notes", 0, 4, -1)
	must.Get(kadm.NewClient(s.client).DeleteRecords(t.Context(), upTo))
	s.expect("retention: bronzed run", "has deleted 4 offsets")
	s.event(ledger.KindGap, func(e *ledger.Entry) {
		e.Lost = []ledger.Range{{End: 4}}
		e.Next[0] = 4
	})
	s.expect("gap: bronzed accept gap")
	s.event(ledger.KindAccept, func(*ledger.Entry) {})
	s.expect("")
}

func TestEachStageOfAPendingBatchHasItsCommand(t *testing.T) {
	s := newSite(t)
	s.open()
	draft := s.draft(0, nil)
	s.expect("", "Pending     1 batch")

	s.OverdueAfter = time.Nanosecond
	s.expect("(abandoned: bronzed run)")
	s.send(1, 0)
	s.check(s.Stores.Main.Delete(t.Context(), s.Checker.Ledger.DraftKey(draft.ID)))
	draft = s.draft(1, nil)
	draft.Batch.Quarantined = map[string]int64{"malformed_json": 1}
	s.commit(draft)
	const quarantine = "(quarantine: bronzed redrive --dry-run)"
	s.expect("unpublished: bronzed run; " + quarantine)
	s.check(s.Stores.Main.Create(t.Context(), fileKey, strings.NewReader("")))
	s.expect("unloaded: bronzed doctor; "+quarantine, "bronzed replay --source notes --failed", "overdue")
	s.settle(draft)

	s.commit(s.draft(500, &ledger.Rewrite{Cause: ledger.CauseRedrive, Of: 2}))
	s.expect("rewrite: bronzed replay; "+quarantine, "Last batch  entry 2", "Lag         0 offsets")
}

func TestALedgerOfImportsAloneHasNothingStuck(t *testing.T) {
	s := newSite(t)
	draft := s.draft(500, &ledger.Rewrite{Cause: ledger.CauseImport, Import: &ledger.Import{Stream: "i1"}})
	s.commit(draft)
	s.settle(draft)
	s.expect("(no_stream: bronzed run)", "Last batch  none found")
}

func TestWhatStopsADaemonComesWithItsAccept(t *testing.T) {
	s := newSite(t)
	s.open()
	s.land(5)
	s.expect("halted: bronzed accept rewind", "only below offset 0")
}

func TestTheLedgerShowsWithoutABrokerAndNothingWithoutTheStore(t *testing.T) {
	s := newSite(t)
	s.open()
	s.land(5)
	s.cluster.Close()
	s.expect("broker: bronzed doctor", "5 records", "cannot reach a Kafka broker")

	away := faulty.Intercept(s.Stores, func(context.Context, faulty.Call) error { return faulty.ErrInjected })
	s.Checker.Ledger = ledger.New(away.Main, "notes")
	if _, err := status.Run(t.Context(), s.Config); err == nil {
		t.Error("a store that is away passed for an empty one")
	}
}

func TestAPartitionWithoutALeaderLeavesTheOthersShown(t *testing.T) {
	s := newSite(t)
	s.open()
	s.send(5, 0)
	s.land(5)
	must.Get(kadm.NewClient(s.client).CreatePartitions(t.Context(), 1, "notes"))
	s.cluster.Fault(kfake.Fault{
		Keys:       []kmsg.Key{kmsg.ListOffsets},
		Partitions: []int32{1},
		Err:        kerr.LeaderNotAvailable,
		Count:      -1,
	})
	s.expect(
		"unavailable: bronzed doctor",
		"notes, 2 partitions",
		"0          0          5     5",
		"1          unavailable",
	)
}

// raise has a daemon report a trouble until the test ends.
func (s *site) raise(kind trouble.Kind, cause string) {
	notes := func() int { return len(must.Get(trouble.Read(s.Context(), s.Stores.Main, "notes"))) }
	before := notes()
	board := trouble.NewBoard()
	board.Raise(kind, errors.New(cause))
	var publisher sync.WaitGroup
	publisher.Go(func() { board.Publish(s.Context(), s.Stores.Main, "notes", slog.Default()) })
	s.Cleanup(publisher.Wait)
	for notes() == before {
		time.Sleep(time.Millisecond)
	}
}

func TestADaemonsTroubleTakesThePlaceOfTheAdviceToStartOne(t *testing.T) {
	s := newSite(t)
	s.open()
	s.send(1, 0)
	s.raise(trouble.RefusedContract, "table: A to B")
	const refused = "refused_contract: bronzed contract check OLD NEW"
	s.expect(refused+"; not_running: bronzed run", "goes on with the old one: table: A to B.")

	for range 2 { // daemons with the same trouble
		s.raise(trouble.Stopped, "another key.\x1b[2J Run: bronzed accept --source notes key")
	}
	s.expect("stopped: bronzed accept key; "+refused, "Since 20", `"another key.\x1b[2J Run`)
}

func TestStatusWorksWithoutTheRightToListTheNotes(t *testing.T) {
	s := newSite(t)
	s.open()
	s.Stores = faulty.Intercept(s.Stores, func(_ context.Context, call faulty.Call) error {
		if strings.HasPrefix(call.Key, "trouble/") {
			return faulty.ErrInjected
		}
		return call.Do()
	})
	s.expect("(troubles_unknown: bronzed status)", "Nothing is stuck")
}
