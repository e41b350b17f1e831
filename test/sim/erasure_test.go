//go:build synctests

package sim

import (
	"errors"
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"
	"testing"
	"testing/synctest"

	"bronzed/internal/inspect/audit"
	"bronzed/internal/lake/ledger"
	"bronzed/internal/lake/store"
	"bronzed/test/harness/faulty"
	"bronzed/test/harness/must"
)

// newVersionedWorld has one batch, which has been re-routed, in buckets that keep what is deleted.
func newVersionedWorld(t *testing.T) (*world, *faulty.Memory) {
	w := newWorld(t)
	vault := &faulty.Memory{Versioned: true}
	w.Stores = store.Pair{Main: &faulty.Memory{Versioned: true}, Vault: vault}
	must.Succeed(t, w.landOneBatch())
	must.Succeed(t, w.reroute()(t.Context(), w.repairs(nil)))
	return w, vault
}

// checkNoOldCopies fails if the vault keeps a version of a retired file with originals, or of its index.
func (w *world) checkNoOldCopies(vault *faulty.Memory) error {
	lake := w.Lake()
	var live []string
	for _, file := range lake.Files() {
		live = append(live, strings.TrimSuffix(path.Base(file.Key), ".parquet"))
	}
	for _, key := range slices.Sorted(maps.Keys(vault.OldVersions())) {
		isOfLiveFile := slices.ContainsFunc(live, func(name string) bool { return strings.Contains(key, name) })
		// No entry names the files of a rewrite that died before its commit. They are copies without the person.
		isItsWriter := func(e *ledger.Entry) bool { return strings.Contains(key, e.ID) }
		isAbandoned := strings.HasPrefix(key, "pending/") && !slices.ContainsFunc(lake.Entries, isItsWriter)
		if !isOfLiveFile && !isAbandoned && !strings.HasPrefix(key, "probe/") {
			return fmt.Errorf("the vault keeps a version of %s", key)
		}
	}
	return nil
}

func TestAnErasureDeletesOldVersionsOrSaysThatItMayNot(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		w, vault := newVersionedWorld(t)
		if w.checkNoOldCopies(vault) == nil {
			t.Fatal("the re-route has left no old version")
		}
		erase := w.erase(true, 1)

		vault.RefusesVersions = store.ErrDenied
		err := erase(t.Context(), w.repairs(nil))
		if !errors.Is(err, store.ErrDenied) {
			t.Fatalf("got %v, want the denial", err)
		}
		must.Contain(t, err.Error(), "old copies of their data may be left")
		must.Contain(t, err.Error(), "run this again")
		must.Contain(t, fmt.Sprint(w.Lake().Audit(t.Context())), string(audit.OpenErasure))

		vault.RefusesVersions = nil
		must.Succeed(t, erase(t.Context(), w.repairs(nil)))
		must.Succeed(t, errors.Join(w.check(), w.checkNoOldCopies(vault)))
	})
}

func TestAnErasureThatDiesAtAnyWriteLeavesNoOldVersionOnceItIsRunAgain(t *testing.T) {
	t.Parallel()
	isWrite := func(call faulty.Call) bool { return call.Writes() && !strings.HasPrefix(call.Key, "probe/") }
	var hits []string
	for n := int64(1); n == 1 || hits[len(hits)-1] != ""; n++ {
		synctest.Test(t, func(t *testing.T) {
			w, vault := newVersionedWorld(t)
			hit, err := w.faultInRepair(w.erase(true, 1), isWrite, n, stepFaults["is the last before the process dies"])
			if err := errors.Join(err, w.checkNoOldCopies(vault)); err != nil {
				t.Errorf("after a death at %s: %v", hit, err)
			}
			hits = append(hits, hit)
		})
	}
	must.Contain(t, strings.Join(hits, "\n"), "DeleteVersions vault/")
}

func TestAnErasureDeletesTheOldVersionsOfEveryMergedFileThatHeldThePerson(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		w, vault := newVersionedWorld(t)
		for range 6 {
			w.send(0)
		}
		must.Succeed(t, errors.Join(w.catchUp(), w.do(w.compact(), w.erase(false, 8))))
		must.Succeed(t, errors.Join(w.do(w.erase(false, 1)), w.check()))

		var merged []ledger.File
		for _, entry := range w.Lake().Entries {
			if entry.Compaction != nil {
				merged = append(merged, entry.Added()...)
			}
		}
		merged = slices.DeleteFunc(merged, func(file ledger.File) bool { return file.Lane != "vault" })
		must.Equal(t, "merged files of the vault", len(merged), 3)
		for key := range vault.OldVersions() {
			for _, file := range merged {
				if strings.Contains(key, "vault-"+path.Base(file.Key)) || key == file.Key {
					t.Errorf("the vault keeps a version of %s", key)
				}
			}
		}
	})
}
