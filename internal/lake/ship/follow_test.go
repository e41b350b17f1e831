package ship

import (
	"fmt"
	"log/slog"
	"strings"
	"testing"
	"time"

	"bronzed/internal/lake/ledger"
	"bronzed/internal/lake/store"
	"bronzed/test/harness/faulty"
	"bronzed/test/harness/must"
)

// withKeptFiles returns a shipper without a follower, and an entry that keeps files until each of some times.
func withKeptFiles(t *testing.T, until ...time.Time) (s *Shipper, kept []int64) {
	main := new(faulty.Memory)
	l := ledger.New(main, "notes")
	quiet := slog.New(slog.DiscardHandler)
	for _, keepUntil := range until {
		entry := l.Seen().Successor(ledger.KindRewrite)
		entry.Batch = new(ledger.Batch)
		entry.Rewrite = &ledger.Rewrite{Cause: ledger.CauseExpire}
		entry.KeepUntil = keepUntil
		must.Get(l.Append(t.Context(), quiet, entry))
		must.Succeed(t, main.Create(t.Context(), l.KeptKey(entry.Number), strings.NewReader("")))
		kept = append(kept, entry.Number)
	}
	return New(store.Pair{Main: main, Vault: main}, false, l, nil, quiet), kept
}

func keptAfterRelease(t *testing.T, s *Shipper, kept []int64) string {
	must.Succeed(t, s.releaseDue(t.Context(), kept))
	_, left, err := s.listPending(t.Context())
	must.Succeed(t, err)
	return fmt.Sprint(left)
}

func TestWithoutAFollowerNothingIsReleasedWhileThereAreTables(t *testing.T) {
	s, kept := withKeptFiles(t, time.Now().Add(-time.Hour))
	catalog := ledger.IcebergCatalogKey("notes")
	must.Succeed(t, s.stores.Main.Create(t.Context(), catalog, strings.NewReader("store\n")))
	must.Equal(t, "kept with tables", keptAfterRelease(t, s, kept), "[1]")
	must.Contain(t, fmt.Sprint(s.dropSnapshots(t.Context(), 1)), "has Iceberg tables")

	must.Succeed(t, s.stores.Main.Delete(t.Context(), catalog))
	must.Equal(t, "kept without", keptAfterRelease(t, s, kept), "[]")
}

func TestAnEntryFromAClockThatWasAheadHoldsNoOtherBack(t *testing.T) {
	s, kept := withKeptFiles(t, time.Now().AddDate(1, 0, 0), time.Now().Add(-time.Hour))
	s.Grace = time.Hour
	must.Equal(t, "kept", keptAfterRelease(t, s, kept), "[1]")
}
