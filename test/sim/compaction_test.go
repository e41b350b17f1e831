//go:build synctests

package sim

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"bronzed/internal/inspect/audit"
	"bronzed/internal/lake/ledger"
	"bronzed/internal/lake/store"
	"bronzed/internal/repair/backfill"
	"bronzed/internal/repair/rewrite"
	"bronzed/internal/snowflake/loader"
	"bronzed/test/harness"
	"bronzed/test/harness/effort"
	"bronzed/test/harness/faulty"
	"bronzed/test/harness/must"
)

// Checkpoints come so often that every schedule has some.
func init() { ledger.CheckpointEvery = 8 }

// compact makes files so small that some ten batches fill one, in several row groups.
func (w *world) compact() repair {
	return func(ctx context.Context, cfg rewrite.Config) error {
		cfg.Batching.MinSize = 15_000
		cfg.Batching.MaxSize = 45_000
		_, err := rewrite.Compact(ctx, cfg)
		return err
	}
}

func (w *world) do(commands ...repair) error {
	for _, command := range commands {
		if err := command(w.T.Context(), w.repairs(nil)); err != nil {
			return err
		}
	}
	return nil
}

func (w *world) landBatches(count int) error {
	for range count {
		if err := w.landOneBatch(); err != nil {
			return err
		}
	}
	return nil
}

func (w *world) wantStoredFiles(want int) error {
	if stored := w.Lake().Stored(); len(stored) != want {
		return fmt.Errorf("%d files are stored, and not %d: %v", len(stored), want, stored)
	}
	return nil
}

// keepCompactingAndDying kills each command soon after one of its writes, or lets it end.
func (w *world) keepCompactingAndDying(storm context.Context, d *dice) {
	for time.Sleep(d.upTo(15 * time.Second)); storm.Err() == nil; time.Sleep(d.upTo(10 * time.Second)) {
		_ = w.attempt(w.compact(), func(p *harness.Process, call faulty.Call) error {
			if storm.Err() != nil || call.Writes() && d.roll(25) == 0 {
				defer p.Kill()
			}
			if call.Writes() || d.roll(8) == 0 { // it reads so much that it would hardly ever get to a commit
				return d.storeFault(p, call)
			}
			return call.Do()
		}).Wait()
	}
}

// healAfterCompactions is heal, without the hour for which the draft of a dead daemon's compaction would wait.
func (w *world) healAfterCompactions() error {
	ctx := w.T.Context()
	l := ledger.New(w.Stores.Main, w.name())
	for id := range must.Get(l.Pending(ctx)) {
		if must.Get(l.Draft(ctx, id)).Compaction != nil {
			must.Get(l.Append(ctx, nil, must.Get(l.Last(ctx)).Successor(ledger.KindVoid)))
			break
		}
	}
	w.Set("compaction.every", 0)
	if w.Settings["iceberg.catalog"] == "" {
		return w.heal()
	}

	// The first run makes the last snapshot. The second finds its grace over, and deletes the kept files.
	if err := w.catchUp(); err != nil {
		return err
	}
	time.Sleep(time.Minute)
	if err := w.heal(); err != nil {
		return err
	}
	return w.checkTable()
}

// checkTable demands an Iceberg table that is up to date, and has exactly the ledger's files.
func (w *world) checkTable() error {
	if strings.Contains(w.Log(), "something has deleted a manifest") { // a follower mends that, which would hide a race
		return errors.New("a manifest was deleted while a snapshot needed it")
	}
	report := must.Get(audit.Run(w.T.Context(), must.Get(w.Setup("audit", nil).Audit(w.T.Context(), false))))
	if rows := report.Iceberg[0].Rows; rows != report.Rows["main"] {
		return fmt.Errorf(
			"%w: the Iceberg table has %d rows, and the lake %d",
			errMiscounted,
			rows,
			report.Rows["main"],
		)
	}
	return report.Err()
}

// checkSnapshot demands, at any moment, a table whose files are the ledger's as of one entry, and are stored.
func (w *world) checkSnapshot() error {
	if w.Settings["iceberg.catalog"] == "" {
		return nil
	}
	cfg := must.Get(w.Setup("audit", nil).Audit(w.T.Context(), false))
	cfg.Ends = nil
	for _, finding := range must.Get(audit.Run(w.T.Context(), cfg)).Findings {
		// An erasure that was killed may have deleted files before the table could follow.
		hasErased := cfg.Ledger.Seen().LastSuppression > 0
		if finding.Code == audit.IcebergDiffers || finding.Code == audit.IcebergUnreadable && !hasErased {
			return fmt.Errorf("audit: %s", finding)
		}
	}
	return nil
}

// The faults take turns here, as these commands write much.
func TestEachWriteOfACompactionAndOfASplit(t *testing.T) {
	isWrite := func(call faulty.Call) bool {
		return call.Writes() && !strings.HasPrefix(call.Key, "probe/") && !strings.HasPrefix(call.Key, "index/")
	}
	faults := slices.Sorted(maps.Keys(stepFaults))
	for _, name := range []string{"compact", "erase"} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			hit := "first"
			for call := 1; hit != ""; call += effort.Size(1, 6) {
				synctest.Test(t, func(t *testing.T) {
					w := newWorld(t)
					must.Succeed(t, w.landBatches(2))
					command := w.compact()
					if name == "erase" {
						must.Succeed(t, w.do(command))
						command = w.erase(false, 1)
					}

					var err error
					fault := faults[call%len(faults)]
					hit, err = w.faultInRepair(command, isWrite, int64(call), stepFaults[fault])
					if err != nil {
						t.Fatalf("when %s %s: %v", hit, fault, err)
					}
				})
			}
		})
	}
}

func TestCompactionLeavesTheTablesAloneAndRepairsStillReachThem(t *testing.T) {
	withEachLoader(t, func(a *account) error {
		must.Succeed(a.T, a.landBatches(3))
		const everything = "SELECT * FROM SIM_RAW.SPE.EVENTS" // with the time of each row's load
		before := a.column(everything)
		must.Succeed(a.T, a.do(a.compact()))
		time.Sleep(2 * loadDelay) // for a notification to be loaded
		must.Succeed(a.T, errors.Join(a.wantStoredFiles(3), a.world.check()))
		if !slices.Equal(a.column(everything), before) {
			return errors.New("the table has changed")
		}

		// Only the batch that has lost a row is loaded again, though its file has two others.
		a.column("DELETE FROM SIM_RAW.SPE.EVENTS WHERE SERIAL = 8")
		a.column("TRUNCATE TABLE SIM_SILVER.SECURE.EVENTS_VAULT")
		must.Equal(a.T, "replayed", must.Get(a.refill()), backfill.Refilled{Loaded: 4, Rows: 4 * 6, Present: 2})
		must.Succeed(a.T, a.world.check())

		for _, next := range []func() repair{func() repair { return a.erase(true, 8) }, a.redrive, a.reroute} {
			must.Succeed(a.T, a.do(next(), a.compact()))
			must.Succeed(a.T, a.world.check())
		}
		return nil
	})
}

func TestAFileThatIsNotLoadedYetIsNotMerged(t *testing.T) {
	withAccount(t, loader.KindSnowpipe, 1, func(a *account) error {
		p := a.run("daemon")
		a.sendBatch()
		a.sendBatch()
		done, err := rewrite.Compact(a.T.Context(), a.repairs(nil))
		crash(p)
		must.Equal(a.T, "compacted", done, rewrite.Compacted{Waiting: 6})
		return errors.Join(err, a.heal())
	})
}

// stallBeforeCommit runs a command up to its first write of an entry. Resume lets it finish, and counts those writes.
func (w *world) stallBeforeCommit(command repair) (resume func() (commits int, err error)) {
	stalled := make(chan struct{})
	wake := make(chan struct{})
	commits := 0
	stall := sync.OnceFunc(func() {
		close(stalled)
		<-wake
	})
	p := w.attempt(command, func(_ *harness.Process, call faulty.Call) error {
		if call.Method == "Create" && strings.HasSuffix(call.Key, "/draft.json") {
			commits++
			stall()
		}
		return call.Do()
	})
	<-stalled
	return func() (int, error) {
		close(wake)
		err := p.Wait()
		return commits, err
	}
}

func TestACompactionVoidsOnlyTheRewritesWhoseFilesItMoves(t *testing.T) {
	for name, tc := range map[string]struct {
		command    func(*world) repair
		wantDrafts int
	}{
		"an import goes on": {func(w *world) repair { return w.importEvents(7) }, 1},
		// Its first draft is dropped. Then it splits the quarantine's file in two, and rewrites both batches.
		"a redrive starts again": {(*world).redrive, 4},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				w := newWorld(t)
				must.Succeed(t, w.landBatches(2))
				resume := w.stallBeforeCommit(tc.command(w))
				must.Succeed(t, errors.Join(w.do(w.compact()), w.wantStoredFiles(3)))

				drafts, err := resume()
				must.Succeed(t, errors.Join(err, w.check()))
				must.Equal(t, "drafts", drafts, tc.wantDrafts)
			})
		})
	}
}

func TestAStalledCompactionCannotBringBackWhatWasErased(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		w := newWorld(t)
		must.Succeed(t, w.landBatches(2))
		resume := w.stallBeforeCommit(w.compact())
		must.Succeed(t, w.do(w.erase(true, 1)))

		_, err := resume()
		must.Succeed(t, errors.Join(err, w.check()))
	})
}

func TestADaemonCompactsButLetsARepairGoFirst(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		w := newWorld(t)
		must.Succeed(t, w.landBatches(3))
		must.Succeed(t, w.do(w.erase(false, 1)))
		w.producer.Close() // whose timers would tick through the wait

		w.Set("compaction.every", time.Minute)
		daemon := w.run("daemon")
		time.Sleep(9 * time.Minute)
		must.Succeed(t, w.wantStoredFiles(9))
		time.Sleep(3 * time.Minute)
		must.Succeed(t, w.wantStoredFiles(3))
		must.Succeed(t, errors.Join(daemon.TryStop(), w.check()))
	})
}

func TestAStalledCompactionLeavesNoIndexOfWhatWasErased(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		w := newWorld(t)
		must.Succeed(t, w.landBatches(2))
		var lateIndex string
		p := w.attempt(w.compact(), func(_ *harness.Process, call faulty.Call) error {
			if call.Method == "Create" && strings.HasPrefix(call.Key, "index/events/vault/") && lateIndex == "" {
				lateIndex = call.Key
				must.Succeed(t, w.do(w.erase(false, 1)))
			}
			return call.Do()
		})
		must.Succeed(t, errors.Join(p.Wait(), w.check()))
		must.Equal(t, "the index is there", must.Get(store.Exists(t.Context(), w.Stores.Vault, lateIndex)), false)
	})
}
