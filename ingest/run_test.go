package ingest_test

import (
	"context"
	"fmt"
	"net"
	"os"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"bronzed/ingest"
	"bronzed/internal/lake/files/readback"
	"bronzed/internal/lake/ledger"
	"bronzed/internal/lake/store"
	"bronzed/schemas"
	"bronzed/test/harness"
	"bronzed/test/harness/effort"
	"bronzed/test/harness/faulty"
	"bronzed/test/harness/must"
)

func TestASecondRunAddsNothing(t *testing.T) {
	r := newRig(t, 2)
	r.send(0, "a b")
	r.send(1, "c")
	r.CatchUp()
	r.CatchUp()
	r.expectLanded("0:0=a 0:1=b 1:0=c")
	r.expect("entries", r.LastEntry().Number, "2")

	committed := must.Get(r.admin.FetchOffsets(r.T.Context(), r.Group()))[r.Topic()]
	r.expect("the group's offsets", []int64{committed[0].At, committed[1].At}, "[2 1]")
}

func TestTheLedgerDecidesAndNotTheGroupsOffsets(t *testing.T) {
	r := newRig(t, 1)
	r.send(0, "a b")
	r.CatchUp()
	r.send(0, "c d")
	r.commitForGroup(r.Group(), 3)
	r.CatchUp()
	r.send(0, "e")
	must.Get(r.admin.DeleteGroup(r.T.Context(), r.Group()))
	r.CatchUp()
	r.expectLanded("0:0=a 0:1=b 0:2=c 0:3=d 0:4=e")
}

func TestOneRecordThenSilenceLandsByAge(t *testing.T) {
	r := newRig(t, 1)
	r.Set("batch.max_age", 200*time.Millisecond)
	defer r.Start().Stop()
	r.send(0, "a")
	r.AwaitLog("msg=landed", 1)
	r.expectLanded("0:0=a")
	r.expect("sealed by", r.LastEntry().Batch.SealReason, "age")
}

func TestABrokenRecordIsQuarantinedAndItsNeighboursLand(t *testing.T) {
	r := newRig(t, 1)
	must.Get(r.client.ProduceSync(r.T.Context(), note(0, "a"), &kgo.Record{Value: []byte(`{"email":"ann@mail.example`)},
		note(0, "b")).First())
	r.CatchUp()
	r.expectLanded("0:0=a 0:2=b")
	r.expect("quarantined", r.LastEntry().Batch.Quarantined, "map[malformed_json:1]")
	for _, file := range r.Lake().Files() {
		r.expect(file.Lane+" is in the vault", file.InVault, fmt.Sprint(file.Lane != "main"))
	}
}

func TestOffsetZeroAfterARebalance(t *testing.T) {
	r := newRig(t, 2)
	r.Set("batch.max_age", 200*time.Millisecond)
	stopFirst := r.Start().Stop
	r.AwaitLog("msg=reading", 1)
	stopSecond := r.Start().Stop
	r.AwaitLog("msg=reading", 2)
	r.send(0, "a")
	r.send(1, "b")
	r.AwaitLog("msg=landed", 2)
	stopFirst()
	stopSecond()
	r.expectLanded("0:0=a 1:0=b")
}

// fetched counts the records that daemons have been handed.
type fetched struct{ atomic.Int64 }

func (f *fetched) OnFetchRecordUnbuffered(_ *kgo.Record, polled bool) {
	if polled {
		f.Add(1)
	}
}

func (r *rig) countFetched() (await func(int64)) {
	count := new(fetched)
	r.KafkaOptions = []kgo.Opt{kgo.WithHooks(count)}
	return func(n int64) {
		harness.Eventually(r.T, "the records are fetched", func() bool { return count.Load() >= n })
	}
}

func TestARevokeShipsTheOpenBatchBeforeTheNextOwnerStarts(t *testing.T) {
	r := newRig(t, 2)
	awaitFetched := r.countFetched()
	r.send(0, "a")
	r.send(1, "b")
	stopFirst := r.Start().Stop
	awaitFetched(2)
	stopSecond := r.Start().Stop
	r.AwaitLog("msg=reading", 2)
	r.expect("sealed by", r.LastEntry().Batch.SealReason, "revoke")

	r.send(0, "c")
	r.send(1, "d")
	stopFirst()
	stopSecond()
	r.CatchUp()
	r.expectLanded("0:0=a 0:1=c 1:0=b 1:1=d")
	r.expect("lost commits", strings.Count(r.Log(), "reading again"), "0")
}

func TestSeveralProcessesCatchUpTogether(t *testing.T) {
	r := newRig(t, 4)
	for partition := range int32(4) {
		r.send(partition, "a")
	}
	var all sync.WaitGroup
	for range 3 {
		all.Go(func() {
			if err := r.TryCatchUp(); err != nil {
				t.Error(err)
			} else if next := r.LastEntry().Next; next[0]+next[1]+next[2]+next[3] != 4 {
				t.Errorf("a process ended with the ledger at %v", next)
			}
		})
	}
	all.Wait()
	r.expectLanded("0:0=a 1:0=a 2:0=a 3:0=a")
}

func (r *rig) inTransaction(words string) (end func(kgo.TransactionEndTry)) {
	client := r.NewClient(kgo.TransactionalID(r.Topic()+words), kgo.TransactionTimeout(5*time.Minute))
	if err := client.BeginTransaction(); err != nil {
		r.T.Fatal(err)
	}
	r.sendWith(client, 0, words)
	return func(how kgo.TransactionEndTry) {
		if err := client.EndTransaction(r.T.Context(), how); err != nil {
			r.T.Fatal(err)
		}
	}
}

// awaitEnd waits for markers, which a broker writes after it has answered.
func (r *rig) awaitEnd(end int64) {
	harness.Eventually(r.T, "the log has its markers", func() bool {
		ends, err := r.Ends(r.Topic())
		return err == nil && ends[0] == end
	})
}

func TestALogThatEndsOnATransactionMarker(t *testing.T) {
	r := newRig(t, 1)
	r.inTransaction("a b")(kgo.TryCommit)
	r.awaitEnd(3)
	r.CatchUp()
	r.expect("next", r.LastEntry().Next, "map[0:3]")

	r.inTransaction("aborted")(kgo.TryAbort)
	r.awaitEnd(5)
	r.CatchUp()
	r.expectLanded("0:0=a 0:1=b")
	r.expect("a batch of no records", fmt.Sprint(r.LastEntry().Next, len(r.LastEntry().Batch.Files)), "map[0:5] 0")
}

func TestAnAbortedTailBehindAnOpenTransactionDoesNotHoldUpARun(t *testing.T) {
	r := newRig(t, 1)
	r.send(0, "a")
	endFirst := r.inTransaction("aborted")
	endSecond := r.inTransaction("b")
	endFirst(kgo.TryAbort)
	r.awaitEnd(2)
	r.CatchUp()
	r.expectLanded("0:0=a")

	endSecond(kgo.TryCommit)
	r.awaitEnd(5)
	r.CatchUp()
	r.expectLanded("0:0=a 0:2=b")
}

func TestHeaderNamesThatDifferFromRecordToRecord(t *testing.T) {
	r := newRig(t, 1)
	for _, names := range []string{"a", "", "b A a"} {
		record := note(0, "n")
		for name := range strings.FieldsSeq(names) {
			record.Headers = append(record.Headers, kgo.RecordHeader{Key: name, Value: []byte("1")})
		}
		must.Get(r.client.ProduceSync(r.T.Context(), record).First())
	}
	r.CatchUp()
	r.expectLanded("0:0=n 0:1=n 0:2=n")

	files := r.LastEntry().Batch.Files
	r.expect("files", len(files), "2")
	var headers []any
	err := r.Lake().EachRow(r.T.Context(), files[1], func(row readback.Row) error {
		headers = append(headers, row.Values[0])
		return nil
	}, schemas.HeadersColumn)
	r.expect("headers", fmt.Sprint(headers, err),
		`[[{"key":"a","value":"1"}] <nil> `+
			`[{"key":"b","value":"1"},{"key":"A","value":"1"},{"key":"a","value":"1"}]] <nil>`)
}

func TestAStoreOutageIsWaitedOut(t *testing.T) {
	r := newRig(t, 1)
	r.Set("batch.max_age", 50*time.Millisecond)
	var down atomic.Bool
	healthy := r.Stores
	r.Stores = faulty.Intercept(healthy, func(_ context.Context, call faulty.Call) error {
		if down.Load() {
			return faulty.ErrInjected
		}
		return call.Do()
	})
	defer r.Start().Stop()
	r.AwaitLog("msg=reading", 1)
	down.Store(true)
	r.send(0, "a")
	r.AwaitLog("writing a draft failed", 3)
	r.send(0, "b")
	down.Store(false)
	r.AwaitLog("msg=landed", 2)
	r.expectLanded("0:0=a 0:1=b")
}

func TestASpoolThatFailsCommitsNothingUntilItWorksAgain(t *testing.T) {
	r := newRig(t, 1)
	r.Set("batch.max_age", 50*time.Millisecond)
	defer r.Start().Stop()
	r.AwaitLog("msg=reading", 1)
	spool := r.Settings["spool.dir"]
	r.expect("breaking the spool", []error{os.Remove(spool), os.WriteFile(spool, nil, 0o600)}, "[<nil> <nil>]")
	r.send(0, "a")
	r.AwaitLog("to the spool", 1)
	r.expect("entries", r.LastEntry().Number, "1")

	r.expect("mending the spool", os.Remove(spool), "<nil>")
	r.AwaitLog("msg=landed", 1)
	r.expectLanded("0:0=a")
}

func TestAMissingTopicIsNamedAndThenWaitedFor(t *testing.T) {
	r := newRig(t, 1)
	r.Settings["kafka.topic"] += "-later"
	r.Set("batch.max_age", 50*time.Millisecond)
	defer r.Start().Stop()
	r.AwaitLog(`-later\" does not exist`, 1)
	r.createTopic(1)
	r.send(0, "a")
	r.AwaitLog("msg=landed", 1)
	r.expectLanded("0:0=a")
}

func TestAnUnreachableBrokerEndsARunThatIsMeantToEnd(t *testing.T) {
	r := newRig(t, 1)
	silent := must.Get(new(net.ListenConfig).Listen(t.Context(), "tcp", "127.0.0.1:0"))
	defer silent.Close()
	r.Set("kafka.brokers", silent.Addr())
	r.expectError(r.TryCatchUp(), "cannot reach a Kafka broker at "+silent.Addr().String())
}

func TestASessionTimeoutThatTheBrokerRefusesIsAnError(t *testing.T) {
	r := newRig(t, 1)
	r.send(0, "a")
	r.Set("kafka.session_timeout", time.Hour)
	r.expectError(r.TryCatchUp(), "kafka.session_timeout")
}

func TestAnEmptyLedgerBesideFilesIsRefused(t *testing.T) {
	r := newRig(t, 1)
	r.send(0, "a")
	r.CatchUp()
	r.Stores.Main = new(faulty.Memory)
	r.expectError(r.TryCatchUp(), "is missing", "vault/notes/", "Restore the ledger")
}

func TestALedgerThatHasLostAnEntryIsRefused(t *testing.T) {
	r := newRig(t, 1)
	r.send(0, "a")
	r.CatchUp()
	r.expect("deleting", r.Stores.Main.Delete(r.T.Context(), r.Ledger().EntryKey(2)), "<nil>")
	r.expectError(r.TryCatchUp(), "000000000002.json is missing", "its receipt")
}

func TestStartingOnALedgerOf100000EntriesTakesAFewDozenReads(t *testing.T) {
	r := newRig(t, 1)
	r.CatchUp()
	cfg := r.Daemon()
	for last := r.LastEntry(); last.Number < effort.Size[int64](100_000, 5_000); last = cfg.Ledger.Seen() {
		must.Get(cfg.Ledger.Append(r.T.Context(), cfg.Log, (&ledger.Draft{Batch: new(ledger.Batch)}).EntryAfter(last)))
	}
	var reads atomic.Int64
	r.Stores = faulty.Intercept(r.Stores, func(_ context.Context, call faulty.Call) error {
		if strings.Contains(call.Key, "/checkpoints/") {
			return faulty.ErrInjected // to write the first ones takes every entry, and holds up no start
		}
		if strings.HasPrefix(call.Key, "ledger/") {
			reads.Add(1)
		}
		return call.Do()
	})
	r.CatchUp()
	if t.Log(reads.Load(), "reads"); reads.Load() > 48 {
		t.Fail()
	}
}

func TestAVaultServesOneLedgerOnly(t *testing.T) {
	r := newRig(t, 1)
	r.send(0, "a")
	r.CatchUp()
	first := r.Stores
	r.UseMemory()
	r.CatchUp()

	const inFlight = "pending/notes/batch/vault-0.parquet"
	r.expect("staging", first.Vault.Create(r.T.Context(), inFlight, strings.NewReader("originals")), "<nil>")
	r.Stores.Vault = first.Vault
	r.expectError(r.TryCatchUp(), "belongs to another ledger")
	r.expect("the other's file is still there", must.Get(store.Exists(r.T.Context(), first.Vault, inFlight)), "true")
	r.Stores.Vault = new(faulty.Memory)
	r.expectError(r.TryCatchUp(), "is not the vault of the ledger")
}

func TestARunThatIsStoppedBeforeItCatchesUpSaysSo(t *testing.T) {
	r := newRig(t, 1)
	r.send(0, "a")
	cfg := r.Daemon()
	stop := make(chan struct{})
	cfg.UntilCaughtUp = true
	close(stop)
	r.expectError(ingest.Run(r.T.Context(), stop, cfg), "stopped before catching up")
}

func TestWhatWasReadLandsEvenIfTheBrokerNeverReturns(t *testing.T) {
	cluster := harness.NewCluster(t)
	r := newRigOn(t, cluster.ListenAddrs()[0], 1)
	r.Set("kafka.session_timeout", time.Second)
	awaitFetched := r.countFetched()
	r.send(0, "a")
	stop := r.Start().Stop
	awaitFetched(1)
	cluster.Close()
	r.AwaitLog("msg=landed", 1)
	stop() // most likely while the session is still ending, which is no failure
	r.expectLanded("0:0=a")
}

func TestAStoreThatOverwritesIsRefused(t *testing.T) {
	r := newRig(t, 1)
	r.Stores.Main = &faulty.Memory{Overwrites: func(string) bool { return true }}
	r.expectError(r.TryCatchUp(), "conditional writes")
	r.expect("entries", r.LastEntry().Number, "0")
}
