package iceberg

import (
	"context"
	"fmt"
	"strings"
	"testing"
	"time"

	"bronzed/internal/lake/ledger"
	"bronzed/test/harness/faulty"
	"bronzed/test/harness/must"
)

func inRESTAndGlue(t *testing.T, test func(*lake)) {
	for _, name := range []string{"rest", "glue"} {
		t.Run(name, func(t *testing.T) { inCatalog(t, name, test) })
	}
}

func TestASecondCatalogLeavesTheFirstOnesTableAlone(t *testing.T) {
	inRESTAndGlue(t, func(l *lake) {
		l.land()
		l.follow(l.follower(), grace)
		before := fmt.Sprint(l.keysIn(ledger.IcebergFolder("notes")))

		l.useNewCatalog()
		l.expectRefusal(l.follower(), "the catalog does not have this table", "delete that folder")
		must.Contain(l.t, l.states()[0].Fault, "the catalog does not have this table")
		must.Equal(l.t, "the objects", fmt.Sprint(l.keysIn(ledger.IcebergFolder("notes"))), before)

		// To an erasure under this contract, it could pass for a former table that was dropped.
		l.use(`{name: notes, table: other, format: json, pii: none, fields: [{name: n, type: integer}]}`, "{}")
		before = fmt.Sprint(l.keysIn(notes.Folder()))
		_, err := l.follower().Follow(l.t.Context(), keepOnlyLatest)
		must.Contain(l.t, fmt.Sprint(err), "the catalog does not have this table")
		must.Equal(l.t, "the objects after an erasure", fmt.Sprint(l.keysIn(notes.Folder())), before)
	})
}

func TestOfTwoCatalogsThatCreateATableAtOnceOneGetsTheFolder(t *testing.T) {
	inRESTAndGlue(t, func(l *lake) {
		l.land()
		loser := NewFollower(l.config(func(_ context.Context, call faulty.Call) error {
			if call.Method == "Create" && call.Key == notes.Claim() {
				l.follow(l.follower(), grace)
			}
			return call.Do()
		}))
		l.useNewCatalog()
		for range 2 {
			l.expectRefusal(loser, "belongs to another table")
		}
		l.checkCaughtUp()
	})
}

func TestAStalledSweepSparesATableThatWasBuiltMeanwhile(t *testing.T) {
	inEachCatalog(t, func(l *lake) {
		stalled := l.follower()
		l.follow(stalled, grace)

		for _, key := range l.keysIn(notes.Folder()) {
			must.Succeed(l.t, l.main.Delete(l.t.Context(), key))
		}
		l.useNewCatalog()
		l.land()
		l.follow(l.follower(), grace)
		time.Sleep(sweepAfter)

		before := strings.Join(l.keysIn(notes.Folder()), " ")
		if stalled.tables[0].sweep(l.t.Context(), true) == nil {
			l.t.Error("the sweep has not noticed")
		}
		must.Equal(l.t, "the objects", strings.Join(l.keysIn(notes.Folder()), " "), before)
	})
}
