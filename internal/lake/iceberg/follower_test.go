package iceberg

import (
	"context"
	"fmt"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"bronzed/internal/lake/ledger"
	"bronzed/internal/lake/store"
	"bronzed/schemas"
	"bronzed/test/harness/faulty"
	"bronzed/test/harness/must"
)

func TestEachKindOfEntryGivesItsSnapshot(t *testing.T) {
	inEachCatalog(t, func(l *lake) {
		f := l.follower()
		must.Equal(l.t, "included without a file", l.follow(f, grace), 1)
		must.Equal(l.t, "the first column", l.metadata().columns()[0].Name, "n")

		var first, second, merged, rest ledger.File
		var operations []string
		for _, step := range []func(){
			func() { first = l.land() },
			func() { second, rest = l.land(), l.land() },
			func() { merged = l.compact(first, second) },
			func() { l.rewrite([]ledger.File{l.newFile("main")}, merged) },
			func() { l.rewrite(nil, rest, l.newFile("main")) },
		} {
			step()
			l.follow(f, grace)
			l.checkCaughtUp()
			operations = append(operations, l.metadata().current().Summary["operation"])
		}
		must.Equal(l.t, "operations", fmt.Sprint(operations), "[append append replace overwrite delete]")
		must.Equal(l.t, "data files, of which it deletes none", len(l.keysIn("bronze/")), 5)
	})
}

func TestIncludedWaitsForTheGraceAndPassesOtherEntries(t *testing.T) {
	inEachCatalog(t, func(l *lake) {
		f := l.follower()
		file := l.land()
		before := l.follow(f, grace)
		time.Sleep(2 * grace)
		l.compact(file)
		must.Equal(l.t, "while the old snapshot stays", l.follow(f, grace), before)

		l.landIn(schemas.QuarantineLane)
		l.landIn(schemas.VaultLane)
		time.Sleep(grace - time.Second)
		must.Equal(l.t, "just before its time is up", l.follow(f, grace), before)
		time.Sleep(2 * time.Second)
		must.Equal(l.t, "after that", l.follow(f, grace), l.last())
		must.Equal(l.t, "the files", l.states()[0].Files, 1)
		must.Equal(l.t, "the last snapshot's entry", l.states()[0].Entry, l.last()-2)
	})
}

func TestItStopsBeforeABatchThatIsHalfPublished(t *testing.T) {
	for _, later := range []int{0, mostWithoutListing + 1} {
		inCatalog(t, "store", func(l *lake) {
			f := l.follower()
			l.land()
			files := []ledger.File{l.newFile("main"), l.newFile("other")}
			held := l.commitBatch(files...)
			l.publish(files[0])
			for range later {
				l.land()
			}
			must.Equal(l.t, "included", l.follow(f, 0), held.Number-1)
			must.Equal(l.t, "behind since", l.states()[0].BehindSince, held.Time)

			l.publish(files[1])
			must.Equal(l.t, "included once it is whole", l.follow(f, 0), l.last())
			l.checkCaughtUp()
		})
	}
}

func TestAnIdleLedgerCostsOneRequest(t *testing.T) {
	inEachCatalog(t, func(l *lake) {
		var calls atomic.Int64
		f := l.countingFollower(&calls)
		l.land()
		l.follow(f, grace)

		calls.Store(0)
		const minutes = 50
		for range minutes {
			time.Sleep(time.Minute)
			l.follow(f, grace)
		}
		must.Equal(l.t, "requests", calls.Load(), minutes)
	})
}

func TestAnExistingLakeBecomesOneSnapshotAndNoGoneFileIsOpened(t *testing.T) {
	inCatalog(t, "store", func(l *lake) {
		var small []ledger.File
		for i := range int(ledger.CheckpointEvery) + 50 {
			file := l.land()
			if i%10 > 0 {
				small = append(small, file)
			}
		}
		l.compact(small...)
		l.delete(small...)
		must.Succeed(l.t, l.ledger.WriteCheckpoints(l.t.Context()))

		var calls atomic.Int64
		must.Equal(l.t, "included", l.follow(l.countingFollower(&calls), grace), l.last())
		l.checkCaughtUp()
		must.Equal(l.t, "snapshots", len(l.metadata().Snapshots), 1)
		if calls.Load() > 300 {
			l.t.Errorf("it took %d requests for %d files", calls.Load(), l.states()[0].Files)
		}
	})
}

func TestALongCatchUpGoesOnWhereItWasInterrupted(t *testing.T) {
	inCatalog(t, "store", func(l *lake) {
		files := make([]ledger.File, 2*filesAtOnce)
		for i := range files {
			files[i] = l.newFile("main")
		}
		l.landFiles(files...)

		var allowed atomic.Int64
		f := NewFollower(l.config(func(_ context.Context, call faulty.Call) error {
			if call.Method == "ReadRange" && allowed.Add(-1) < 0 {
				return context.DeadlineExceeded
			}
			return call.Do()
		}))
		allowed.Store(filesAtOnce + 10)
		l.expectRefusal(f, "deadline exceeded")
		must.Equal(l.t, "files in the table meanwhile", l.states()[0].Files, 0)

		allowed.Store(filesAtOnce)
		l.follow(f, grace)
		l.checkCaughtUp()
	})
}

func TestAFileThatVanishesIsFoldedAwayOrReported(t *testing.T) {
	inCatalog(t, "store", func(l *lake) {
		doomed := l.land()
		f := NewFollower(l.config(func(_ context.Context, call faulty.Call) error {
			if call.Key == doomed.Key && call.Method == "ReadRange" {
				l.compact(doomed)
				l.delete(doomed)
			}
			return call.Do()
		}))
		must.Equal(l.t, "included", l.follow(f, grace), 3)
		l.checkCaughtUp()

		l.land()
		lost := l.land()
		l.land()
		l.delete(lost)
		l.expectRefusal(f, lost.Key+" is missing")
		l.publish(lost)
		l.follow(f, grace)
		l.checkCaughtUp()
	})
}

func TestMetadataStaysSmall(t *testing.T) {
	inCatalog(t, "store", func(l *lake) {
		const keep = 12 * time.Minute
		f := l.follower()
		for range 180 {
			l.land()
			l.follow(f, keep)
			time.Sleep(5 * time.Second)
		}

		state := l.states()[0]
		history := state.table.version.metadata.history()
		l.checkSnapshot(state.table, history[0])
		l.checkSnapshot(state.table, history[len(history)-1])
		manifests := must.Get(state.table.readManifestList(l.t.Context(), history[len(history)-1]))
		for what, count := range map[string][2]int{
			"snapshots":         {len(history), consecutiveSnapshots + periodsInGrace + 2},
			"manifests":         {len(manifests), 3 * mergedAtOnce},
			"objects":           {len(l.keysIn(notes.Folder())), 400},
			"bytes of metadata": {len(state.table.version.stored), 90_000},
		} {
			if count[0] > count[1] {
				l.t.Errorf("there are %d %s, which is over %d", count[0], what, count[1])
			}
		}
		if age := time.Since(time.UnixMilli(history[0].TimestampMS)); age < keep || age > keep+keep/4 {
			l.t.Errorf("the oldest snapshot is %s old", age)
		}
	})
}

func TestAnErasureLeavesNothingOfEarlierSnapshots(t *testing.T) {
	inEachCatalog(t, func(l *lake) {
		daemon := l.follower()
		var files []ledger.File
		for range mergedAtOnce + 2 {
			files = append(files, l.land())
			l.follow(daemon, 3*time.Minute)
			time.Sleep(time.Minute)
		}
		l.rewrite([]ledger.File{l.newFile("main")}, files[3])
		l.follow(daemon, grace)
		l.append(l.ledger.Seen().Successor(ledger.KindVoid))

		must.Equal(l.t, "included", l.follow(l.follower(), 0), l.last())
		l.checkOnlyTheLatestIsLeft()

		l.land()
		l.follow(daemon, grace)
		l.checkCaughtUp()
	})
}

func TestOldVersionsThatADaemonMayNotDeleteWaitForAnErasure(t *testing.T) {
	inCatalog(t, "store", func(l *lake) {
		l.main.RefusesVersions = store.ErrDenied
		l.mayWarn = true
		daemon := l.follower()
		for range 4 {
			l.land()
			l.follow(daemon, time.Minute)
			time.Sleep(2 * time.Minute)
		}
		_, err := l.follower().Follow(l.t.Context(), 0)
		must.Contain(l.t, fmt.Sprint(err), "not permitted")

		l.main.RefusesVersions = nil
		l.follow(l.follower(), 0)
		l.checkOnlyTheLatestIsLeft()
	})
}

func TestLanesGetTheirOwnTablesAndAnOlderContractKeepsThemUp(t *testing.T) {
	inEachCatalog(t, func(l *lake) {
		const lanes = `{name: notes, format: json, pii: none, fields: [{name: n, type: code}],
			lanes: [%s{name: b, table: b}]}`
		l.use(fmt.Sprintf(lanes, ""), `{"n":1}`)
		older := l.follower()
		l.use(fmt.Sprintf(lanes, "{name: a, table: a, when: {field: n, in: [A]}}, "), `{"n":1}`)
		erased := l.landIn("a")
		l.landIn("a")
		l.landIn("b")
		l.follow(l.follower(), grace)

		l.rewrite(nil, erased)
		must.Equal(l.t, "included", l.follow(older, 0), l.last())
		l.checkCaughtUp()
		for _, state := range l.states() {
			must.Equal(l.t, "the files of "+state.Table, state.Files, 1)
		}
	})
}

func TestARenamedLaneKeepsItsTableAndItsRows(t *testing.T) {
	inEachCatalog(t, func(l *lake) {
		const lanes = `{name: notes, format: json, pii: none, fields: [{name: n, type: code}],
			lanes: [{name: %s, table: one, when: {field: n, in: [A]}}, {name: %s, table: two}]}`
		l.use(fmt.Sprintf(lanes, "a", "b"), `{"n":1}`)
		older := l.follower()
		l.landIn("a")
		l.use(fmt.Sprintf(lanes, "renamed", "b"), `{"n":1}`)
		l.landIn("renamed") // which the older contract's follower passes over
		l.landIn("a")
		l.follow(older, grace)
		must.Contain(l.t, l.states()[0].String(), "behind")

		l.follow(l.follower(), 0)
		l.landIn("renamed")
		l.follow(older, grace)
		l.checkCaughtUp()
		must.Equal(l.t, "the files", l.states()[0].Files, 4)

		l.use(fmt.Sprintf(lanes, "b", "a"), `{"n":1}`)
		l.expectRefusal(l.follower(), "it holds the lane a, but the contract now gives that lane to another table")
	})
}

func TestAManifestListThatIsCutBetweenBlocksLosesNoFile(t *testing.T) {
	inCatalog(t, "store", func(l *lake) {
		l.mayWarn = true
		l.land()
		l.follow(l.follower(), grace)
		key := strings.TrimPrefix(l.metadata().current().ManifestList, root)
		whole := string(must.Get(store.ReadAll(l.t.Context(), l.main, key)))
		const markerBytes = 16 // with which the header and each block end
		header := strings.Index(whole, whole[len(whole)-markerBytes:]) + markerBytes
		must.Succeed(l.t, store.Replace(l.t.Context(), l.main, key, []byte(whole[:header])))

		l.land()
		l.follow(l.follower(), grace)
		l.checkSnapshot(l.states()[0].table, l.metadata().current())
	})
}

func TestACorruptManifestListCountsAsMissing(t *testing.T) {
	for corrupted := range 2 {
		inCatalog(t, "store", func(l *lake) {
			l.mayWarn = corrupted == 1 // the current snapshot is built again
			for range 2 {
				l.land()
				l.follow(l.follower(), grace)
			}
			key := strings.TrimPrefix(l.metadata().history()[corrupted].ManifestList, root)
			must.Succeed(l.t, store.Replace(l.t.Context(), l.main, key, []byte("no Avro")))
			l.follow(l.follower(), grace)
			l.checkSnapshot(l.states()[0].table, l.metadata().current())
		})
	}
}

func TestSnapshotsExpireAfterAWriterWhoseClockWasAhead(t *testing.T) {
	inCatalog(t, "store", func(l *lake) {
		l.mayWarn = true
		l.land()
		l.follow(l.follower(), grace)
		ahead := *l.metadata()
		ahead.LastUpdatedMS = time.Now().AddDate(1, 0, 0).UnixMilli()
		ahead.current().TimestampMS = ahead.LastUpdatedMS
		key := notes.Version(l.states()[0].table.version.number(notes))
		must.Succeed(l.t, store.Replace(l.t.Context(), l.main, key, must.Get(newVersion(notes, key, &ahead)).stored))

		f := l.follower()
		before := l.last()
		l.land()
		must.Equal(l.t, "included within the grace", l.follow(f, grace), before)
		must.Equal(l.t, "whether it has warned", f.tables[0].warnedOfClock, true)
		time.Sleep(grace + time.Second)
		must.Equal(l.t, "included after it", l.follow(f, grace), l.last())
	})
}

func TestATableThatIsNotTheLedgersIsRefused(t *testing.T) {
	inEachCatalog(t, func(l *lake) {
		l.land()
		l.follow(l.follower(), grace)
		before := l.keysIn(notes.Folder())
		replace := func(number int64, old, with string) (undo func()) {
			key := l.ledger.EntryKey(number)
			content := must.Get(store.ReadAll(l.t.Context(), l.main, key))
			changed := strings.Replace(string(content), old, with, 1)
			must.Succeed(l.t, store.Replace(l.t.Context(), l.main, key, []byte(changed)))
			return func() { must.Succeed(l.t, store.Replace(l.t.Context(), l.main, key, content)) }
		}

		undo := replace(1, `"id":"`, `"id":"other`)
		l.expectRefusal(l.follower(), "was not made from this ledger")
		undo()
		undo = replace(2, `"id":"`, `"id":"other`)
		l.expectRefusal(l.follower(), "an entry 2 that the ledger does not have")
		undo()

		other := l.config(nil)
		other.Catalog = NewRESTCatalog(REST{URL: fakeURL, Namespace: "other"})
		l.expectRefusal(NewFollower(other), `the settings say "rest other"`)
		must.Contain(l.t, fmt.Sprint(NewFollower(other).CheckCatalog(l.t.Context())), `the settings say "rest other"`)
		must.Equal(l.t, "the table's objects", fmt.Sprint(l.keysIn(notes.Folder())), fmt.Sprint(before))

		t := l.states()[0].table
		foreign := *t.version.metadata.current()
		foreign.ID++
		foreign.Sequence++
		foreign.Summary = map[string]string{"operation": "replace"}
		must.Get(t.config.Catalog.commit(l.t.Context(), notes, t.version, change{snapshot: &foreign}))
		l.expectRefusal(l.follower(), "another program has written")
	})
}

func TestAStoreAtAnotherPlace(t *testing.T) {
	moved := func(l *lake) *Follower {
		l.follow(l.follower(), grace)
		l.land()
		config := l.config(nil)
		config.Root = "file:///mnt/lake/"
		return NewFollower(config)
	}
	inCatalog(t, "rest", func(l *lake) { l.expectRefusal(moved(l), "must be at file:///mnt/lake/iceberg/notes/notes") })
	inCatalog(t, "store", func(l *lake) {
		l.follow(moved(l), grace)
		l.checkCaughtUp() // which demands the first spelling of each file
	})
}

func TestALostManifestOrTableIsBuiltAgain(t *testing.T) {
	for name, isLost := range map[string]func(key string) bool{
		"the first snapshot's files": func(key string) bool { return strings.Contains(key, "/1_") },
		"the last snapshot's files":  func(key string) bool { return strings.Contains(key, "/2_") },
		"everything":                 func(string) bool { return true },
	} {
		t.Run(name, func(t *testing.T) {
			inCatalog(t, "store", func(l *lake) {
				l.mayWarn = true
				f := l.follower()
				for range 2 {
					l.land()
					l.follow(f, grace)
				}
				for _, key := range l.keysIn(ledger.IcebergFolder("notes")) {
					if isLost(key) {
						must.Succeed(l.t, l.main.Delete(l.t.Context(), key))
					}
				}
				time.Sleep(sweepAfter)
				l.follow(f, grace)
				l.checkCaughtUp()
			})
		})
	}
}
