package iceberg

import (
	"context"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"bronzed/internal/lake/ledger"
	"bronzed/internal/lake/store"
	"bronzed/test/harness/faulty"
	"bronzed/test/harness/must"
)

// checkPromise demands that no snapshot is from before an entry that a follower has called included.
func (l *lake) checkPromise(included int64) {
	l.t.Helper()
	state := l.states()[0]
	if state.Metadata == "" {
		return
	}
	for _, s := range state.table.version.metadata.Snapshots {
		lacking := must.Get(
			state.table.tail.find(l.t.Context(), s.entry()+1, included, state.table.lanes().isChangedBy),
		)
		if lacking != nil {
			l.t.Fatalf("a snapshot lacks entry %d, though all should include %d", lacking.Number, included)
		}
	}
}

// checkHint demands that readers without a catalog find the current version.
func (l *lake) checkHint() {
	l.t.Helper()
	t := l.states()[0].table
	if _, ok := t.config.Catalog.(storeCatalog); ok {
		hint := must.Get(store.ReadAll(l.t.Context(), l.main, notes.VersionHint()))
		must.Equal(l.t, "the hint", string(hint), strconv.FormatInt(t.version.number(notes), 10))
	}
}

// counts is false of the calls that are the same with every catalog, but for the first.
func (l *lake) counts(call faulty.Call) bool {
	_, isVersion := notes.VersionOf(call.Key)
	return l.catalog == "store" || call.Method == "HTTP" || (isVersion && call.Method == "Create")
}

// forEachCall runs a test for call 1, 2 and so on, until the test reports that there was no such call.
func forEachCall(t *testing.T, test func(l *lake, call int64) (wasReached bool)) {
	for _, catalog := range []string{"store", "rest", "glue"} {
		t.Run(catalog, func(t *testing.T) {
			t.Parallel()
			inCatalog(t, catalog, func(l *lake) {
				call := int64(1)
				for test(l.fork(), call) && !l.t.Failed() {
					call++
				}
				if call < 4 || l.t.Failed() {
					l.t.Fatalf("it ended at call %d", call)
				}
			})
		})
	}
}

// The follower makes the table, adds to it, and erases. A write that fails may have taken effect.
func TestAFaultAtEachCall(t *testing.T) {
	forEachCall(t, func(l *lake, number int64) bool {
		failed := l.fork().failCall(fault{call: number})
		if failed.Writes() || failed.Method == "HTTP" {
			l.fork().failCall(fault{call: number, takesEffect: true, isFatal: true})
		}
		if _, isVersion := notes.VersionOf(failed.Key); failed.Method == "HTTP" || isVersion && failed.Writes() {
			l.fork().failCall(fault{call: number, takesEffect: true})
		}
		return failed.Method != ""
	})
}

type fault struct {
	call        int64
	takesEffect bool
	isFatal     bool // another follower goes on
}

// failCall returns the call that has failed, if there were so many.
func (l *lake) failCall(injected fault) (failed faulty.Call) {
	var calls atomic.Int64
	f := NewFollower(l.config(func(_ context.Context, call faulty.Call) error {
		if !l.counts(call) || calls.Add(1) != injected.call {
			return call.Do()
		}
		failed = call
		if injected.takesEffect {
			_ = call.Do()
		}
		return faulty.ErrInjected
	}))
	follow := func(keep time.Duration) {
		if _, err := f.Follow(l.t.Context(), keep); err == nil {
			return
		}
		l.checkSnapshots()
		if injected.isFatal {
			f = l.follower()
		}
		l.follow(f, keep)
	}

	erased := l.land()
	follow(grace)
	l.rewrite(nil, erased)
	follow(0)
	l.checkOnlyTheLatestIsLeft()
	l.checkHint()
	return failed
}

// While one follower stalls, another passes it, erases a file and deletes old metadata.
func TestAStallAtEachCall(t *testing.T) {
	forEachCall(t, func(l *lake, stallingCall int64) bool {
		other := l.follower()
		l.land()
		l.follow(other, grace)
		erased := l.land()

		var calls atomic.Int64
		wake := make(chan struct{})
		stalled := NewFollower(l.config(func(_ context.Context, call faulty.Call) error {
			if l.counts(call) && calls.Add(1) == stallingCall {
				<-wake
			}
			return call.Do()
		}))
		var running sync.WaitGroup
		var lateErr error
		running.Go(func() { _, lateErr = stalled.Follow(l.t.Context(), grace) })
		synctest.Wait()

		l.rewrite(nil, erased)
		included := l.follow(other, 0)
		must.Equal(l.t, "included", included, l.last())
		l.delete(erased)
		for range 2 { // so that the number after the stalled commit's is free again too
			l.land()
			l.follow(other, 0)
		}

		close(wake)
		running.Wait()
		must.Succeed(l.t, lateErr)
		l.checkCaughtUp()
		l.checkPromise(included)
		wasReached := calls.Load() >= stallingCall

		l.land()
		l.follow(stalled, grace)
		l.checkCaughtUp()
		l.follow(other, 0)
		l.checkOnlyTheLatestIsLeft()
		l.checkHint()
		return wasReached
	})
}

func TestASweepSparesACommitInFlight(t *testing.T) {
	inEachCatalog(t, func(l *lake) {
		sweeping := l.follower()
		l.follow(sweeping, grace)
		l.land()

		sweeps := 0
		committing := NewFollower(l.config(func(ctx context.Context, call faulty.Call) error {
			err := call.Do()
			if call.Method == "Create" && strings.HasPrefix(call.Key, notes.MetadataFolder()) {
				must.Succeed(l.t, sweeping.tables[0].sweep(ctx, true))
				sweeps++
			}
			return err
		}))
		l.follow(committing, grace)
		l.checkCaughtUp()
		if sweeps < 2 {
			l.t.Errorf("there were %d sweeps", sweeps)
		}
	})
}

// A stalled follower holds a snapshot with a file, which is then removed before any other has added it.
func TestEntriesThatCancelOutStillGetASnapshot(t *testing.T) {
	inCatalog(t, "store", func(l *lake) {
		f := l.follower()
		l.land()
		l.follow(f, grace)
		l.rewrite(nil, l.land())
		l.follow(f, grace)
		must.Equal(l.t, "the snapshot's entry", l.states()[0].Entry, l.last())
	})
}

func TestFollowersRaceFromTheStart(t *testing.T) {
	inEachCatalog(t, func(l *lake) {
		// Requests take turns, in an order that differs from round to round.
		var ticks atomic.Int64
		delay := func(_ context.Context, call faulty.Call) error {
			time.Sleep(time.Duration(1+ticks.Add(1)*7919%97) * time.Millisecond)
			return call.Do()
		}
		keeps := []time.Duration{grace, time.Second, 0}
		followers := make([]*Follower, len(keeps))
		for i := range followers {
			followers[i] = NewFollower(l.config(delay))
		}

		var files []ledger.File
		for round := range 8 {
			files = append(files, l.land())
			if round%4 == 3 {
				files = []ledger.File{l.compact(files...)}
			}
			included := make([]int64, len(followers))
			errs := make([]error, len(followers))
			var running sync.WaitGroup
			for i, f := range followers {
				running.Go(func() { included[i], errs[i] = f.Follow(l.t.Context(), keeps[i]) })
			}
			running.Wait()

			l.checkCaughtUp()
			for i := range followers {
				must.Succeed(l.t, errs[i])
				l.checkPromise(included[i])
			}
			time.Sleep(sweepAfter)
		}
	})
}
