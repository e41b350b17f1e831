package store_test

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"strings"
	"sync"
	"testing"
	"testing/iotest"
	"time"

	"golang.org/x/sync/errgroup"

	"bronzed/internal/lake/store"
	"bronzed/internal/sys/retry"
	"bronzed/test/harness/faulty"
	"bronzed/test/harness/must"
)

func TestDiskKeepsTheContract(t *testing.T) {
	testContract(t, func(t *testing.T) store.Store { return open(t, t.TempDir()+"/store") })
}

func TestTheMemoryOfTestsReadsRangesAndDeletesVersionsAsAStoreDoes(t *testing.T) {
	rangeHasItsBytes(t, new(faulty.Memory))
	deletingVersionsLeavesLive(t, &faulty.Memory{Versioned: true})
}

// testContract holds a kind of store to all that Store promises. Each rule gets an empty one.
func testContract(t *testing.T, newStore func(*testing.T) store.Store) {
	t.Helper()
	for _, rule := range []struct {
		name  string
		check func(*testing.T, store.Store)
	}{
		{"an empty object comes back", comesBack(0)},
		{"a small object comes back", comesBack(100)},
		{"an object in parts comes back", comesBack(multipartBytes)},
		{"a small create loses to what is there", losesToWhatIsThere(100)},
		{"a create in parts loses to what is there", losesToWhatIsThere(multipartBytes)},
		{"of racing small creates one wins", oneRacerWins(100, 4, 25)},
		{"of racing creates in parts one wins", oneRacerWins(multipartBytes, 3, 2)},
		{"content that fails at once stores nothing", failureStoresNothing(0)},
		{"content that fails early stores nothing", failureStoresNothing(100)},
		{"content that fails after some parts stores nothing", failureStoresNothing(multipartBytes)},
		{"a cancelled create stores nothing", cancelStoresNothing},
		{"a range has its bytes, up to the object's end", rangeHasItsBytes},
		{"a range may cross parts", rangeMayCrossParts},
		{"an absent object is not found", absentIsNotFound},
		{"a folder is no object", folderIsNoObject},
		{"stat and list describe an object", describesObjects},
		{"a copy outlives its source", copyOutlivesSource},
		{"a copy may be repeated", copyMayBeRepeated},
		{"a replace makes an object, and overwrites it", replaceOverwrites},
		{"a delete frees the name", deleteFreesName},
		{"deleting versions leaves what is live", deletingVersionsLeavesLive},
		{"a listing keeps to its folder", listingKeepsToFolder},
		{"a listing goes past one page", listingGoesPastOnePage},
		{"a listing may be left early", listingMayBeLeft},
		{"the proof passes and leaves nothing", proofPasses},
	} {
		t.Run(rule.name, func(t *testing.T) { rule.check(t, newStore(t)) })
	}
}

func replaceOverwrites(t *testing.T, s store.Store) {
	for _, content := range []string{"10", "9"} {
		must.Succeed(t, store.Replace(t.Context(), s, "a/b", []byte(content)))
		wantContent(t, s, "a/b", []byte(content))
	}
}

func comesBack(size int) func(*testing.T, store.Store) {
	return func(t *testing.T, s store.Store) {
		content := noise(1, size)
		must.Succeed(t, s.Create(t.Context(), "a/b", bytes.NewReader(content)))
		wantContent(t, s, "a/b", content)
	}
}

func losesToWhatIsThere(size int) func(*testing.T, store.Store) {
	return func(t *testing.T, s store.Store) {
		create(t, s, "a/b")
		if err := s.Create(t.Context(), "a/b", bytes.NewReader(noise(1, size))); !errors.Is(err, store.ErrExists) {
			t.Errorf("got %v, want ErrExists", err)
		}
		wantContent(t, s, "a/b", []byte("a/b"))
	}
}

func oneRacerWins(size, racers, rounds int) func(*testing.T, store.Store) {
	return func(t *testing.T, s store.Store) {
		// Side by side, as SeaweedFS keeps each loser waiting for a second or more.
		outcomes := make([][]error, rounds)
		var running sync.WaitGroup
		for round := range rounds {
			running.Go(func() { outcomes[round] = race(t.Context(), s, fmt.Sprint("a/", round), size, racers) })
		}
		running.Wait()
		for round, errs := range outcomes {
			key := fmt.Sprint("a/", round)
			winners := 0
			for racer, err := range errs {
				if err == nil {
					winners++
					wantContent(t, s, key, noise(byte(racer), size))
				} else if !errors.Is(err, store.ErrExists) {
					t.Errorf("a racer got %v, want ErrExists", err)
				}
			}
			if winners != 1 {
				t.Fatalf("round %d has %d winners", round, winners)
			}
		}
	}
}

// race holds back the end of each racer's content until all have got there.
func race(ctx context.Context, s store.Store, key string, size, racers int) []error {
	errs := make([]error, racers)
	var atTheLine, running sync.WaitGroup
	atTheLine.Add(racers)
	for racer := range racers {
		running.Go(func() {
			arrive := sync.OnceFunc(atTheLine.Done)
			defer arrive()
			line := atEnd(func() { arrive(); atTheLine.Wait() })
			errs[racer] = s.Create(ctx, key, io.MultiReader(bytes.NewReader(noise(byte(racer), size)), line))
		})
	}
	running.Wait()
	return errs
}

// atEnd is empty content that is called when it is read.
type atEnd func()

func (call atEnd) Read([]byte) (int, error) {
	call()
	return 0, io.EOF
}

func failureStoresNothing(after int) func(*testing.T, store.Store) {
	return func(t *testing.T, s store.Store) {
		// An SDK might take this error for the end of the content.
		content := io.MultiReader(bytes.NewReader(noise(1, after)), iotest.ErrReader(io.ErrUnexpectedEOF))
		if err := s.Create(t.Context(), "a/b", content); !errors.Is(err, io.ErrUnexpectedEOF) {
			t.Errorf("got %v, want the content's error", err)
		}
		wantKeys(t, s, "a/")
		wantAbsent(t, s, "a/b")
		comesBack(after)(t, s)
	}
}

func cancelStoresNothing(t *testing.T, s store.Store) {
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	if err := s.Create(ctx, "a/b", io.MultiReader(strings.NewReader("half"), atEnd(cancel))); err == nil {
		t.Error("the create succeeded")
	}
	wantKeys(t, s, "a/")
}

func rangeHasItsBytes(t *testing.T, s store.Store) {
	must.Succeed(t, s.Create(t.Context(), "a/digits", strings.NewReader("0123456789")))
	must.Succeed(t, s.Create(t.Context(), "a/empty", strings.NewReader("")))
	for _, tc := range []struct {
		key            string
		offset, length int64
		want           string
	}{
		{"a/digits", 0, 1, "0"},
		{"a/digits", 3, 4, "3456"},
		{"a/digits", 0, 10, "0123456789"},
		{"a/digits", 8, 100, "89"},
		{"a/digits", 10, 1, ""},
		{"a/digits", 50, 1, ""},
		{"a/empty", 0, 1, ""},
	} {
		got, err := s.ReadRange(t.Context(), tc.key, tc.offset, tc.length)
		if err != nil || string(got) != tc.want {
			t.Errorf("%d bytes of %s from %d: got %q, %v; want %q", tc.length, tc.key, tc.offset, got, err, tc.want)
		}
	}
}

func rangeMayCrossParts(t *testing.T, s store.Store) {
	const offset, length = 8<<20 - 100, 200
	content := noise(1, multipartBytes)
	must.Succeed(t, s.Create(t.Context(), "a/b", bytes.NewReader(content)))

	got, err := s.ReadRange(t.Context(), "a/b", offset, length)
	must.Succeed(t, err)
	if !bytes.Equal(got, content[offset:offset+length]) {
		t.Errorf("got %d bytes, and not those at the offset", len(got))
	}
}

func wantAbsent(t *testing.T, s store.Store, key string) {
	t.Helper()
	_, read := s.Read(t.Context(), key)
	_, stat := s.Stat(t.Context(), key)
	_, ranged := s.ReadRange(t.Context(), key, 0, 1)
	copied := s.Copy(t.Context(), key, "copies/c")
	for call, err := range map[string]error{"Read": read, "ReadRange": ranged, "Stat": stat, "Copy": copied} {
		if !errors.Is(err, store.ErrNotFound) {
			t.Errorf("%s of %s: got %v, want ErrNotFound", call, key, err)
		}
	}
	wantKeys(t, s, "copies/")
}

func absentIsNotFound(t *testing.T, s store.Store) {
	wantAbsent(t, s, "a/b")
	must.Succeed(t, s.Delete(t.Context(), "a/b"))
}

func folderIsNoObject(t *testing.T, s store.Store) {
	create(t, s, "a/b/c")
	if there, err := store.Exists(t.Context(), s, "a/b"); there || err != nil {
		t.Errorf("got %v, %v; want it absent", there, err)
	}
}

func describesObjects(t *testing.T, s store.Store) {
	create(t, s, "a/b.json")
	check := func(object store.Object, err error) bool {
		must.Succeed(t, err)
		if object.Key != "a/b.json" || object.Size != 8 || time.Since(object.Modified).Abs() > time.Hour {
			t.Errorf("got %+v", object)
		}
		return true
	}
	check(s.Stat(t.Context(), "a/b.json"))
	s.List(t.Context(), "a/")(check)
}

func copyOutlivesSource(t *testing.T, s store.Store) {
	content := noise(1, multipartBytes)
	must.Succeed(t, s.Create(t.Context(), "pending/a", bytes.NewReader(content)))
	must.Succeed(t, s.Copy(t.Context(), "pending/a", "bronze/2026-03-04/a"))
	must.Succeed(t, s.Delete(t.Context(), "pending/a"))
	wantContent(t, s, "bronze/2026-03-04/a", content)
}

func copyMayBeRepeated(t *testing.T, s store.Store) {
	create(t, s, "a/b")
	must.Succeed(t, s.Copy(t.Context(), "a/b", "a/c"))
	must.Succeed(t, s.Copy(t.Context(), "a/b", "a/c"))
	wantContent(t, s, "a/b", []byte("a/b"))
	wantContent(t, s, "a/c", []byte("a/b"))
}

func deleteFreesName(t *testing.T, s store.Store) {
	create(t, s, "a/b/c", "a/d")
	must.Succeed(t, s.Delete(t.Context(), "a/b/c"))
	wantAbsent(t, s, "a/b/c")
	wantKeys(t, s, "a/", "a/d")
	create(t, s, "a/b/c")
}

func deletingVersionsLeavesLive(t *testing.T, s store.Store) {
	create(t, s, "a/live", "a/deleted", "a/deleted2")
	must.Succeed(t, s.Delete(t.Context(), "a/deleted"))
	for _, key := range []string{"a/live", "a/deleted", "a/deleted", "a/never"} {
		must.Succeed(t, s.DeleteVersions(t.Context(), key))
	}
	wantKeys(t, s, "a/", "a/deleted2", "a/live")
	wantContent(t, s, "a/live", []byte("a/live"))
}

func listingKeepsToFolder(t *testing.T, s store.Store) {
	create(t, s, "a/b/1", "a/b/c/2", "a/b2/3", "a/b.json", "b/4")
	wantKeys(t, s, "a/b/", "a/b/1", "a/b/c/2")
	wantKeys(t, s, "c/")
}

func listingGoesPastOnePage(t *testing.T, s store.Store) {
	var keys []string
	var creating errgroup.Group
	creating.SetLimit(8)
	for i := range 1005 {
		key := fmt.Sprintf("a/%04d", i)
		keys = append(keys, key)
		creating.Go(func() error { return s.Create(t.Context(), key, strings.NewReader("x")) })
	}
	must.Succeed(t, creating.Wait())
	wantKeys(t, s, "a/", keys...)
}

func listingMayBeLeft(t *testing.T, s store.Store) {
	create(t, s, "a/b/1", "a/b/2", "a/c/3")
	for _, err := range s.List(t.Context(), "a/") {
		must.Succeed(t, err)
		break // an iterator that went on would panic
	}
}

func proofPasses(t *testing.T, s store.Store) {
	must.Succeed(t, store.Prove(t.Context(), s, "probe/a"))
	must.Succeed(t, store.Prove(t.Context(), s, "probe/a"))
	wantKeys(t, s, "probe/", "probe/a")
}

// overwriting is a store that ignores the condition of a create, and then gives this answer.
type overwriting struct {
	store.Store
	answer error
}

func (o overwriting) Create(ctx context.Context, key string, content io.Reader) error {
	there, err := store.Exists(ctx, o.Store, key)
	if err != nil {
		return err
	}
	if err := o.Delete(ctx, key); err != nil {
		return err
	}
	if err := o.Store.Create(ctx, key, content); err != nil {
		return err
	}

	if there {
		return o.answer
	}
	return nil
}

func TestProveRefusesAStoreThatOverwrites(t *testing.T) {
	for name, answer := range map[string]error{"and says so": nil, "and denies it": store.ErrExists} {
		t.Run(name, func(t *testing.T) {
			s := overwriting{open(t, t.TempDir()), answer}
			if err := store.Prove(t.Context(), s, "probe/a"); !errors.Is(err, store.ErrOverwrites) ||
				!retry.IsFinal(err) {
				t.Errorf("got %v, want a final ErrOverwrites", err)
			}
		})
	}
}
