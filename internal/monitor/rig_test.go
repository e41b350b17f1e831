package monitor

import (
	"context"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"bronzed/batcher"
	"bronzed/ingest"
	"bronzed/internal/inspect/status"
	"bronzed/internal/lake/ledger"
	"bronzed/internal/lake/ship"
	"bronzed/internal/lake/store"
	"bronzed/internal/lake/trouble"
	"bronzed/internal/pipeline"
	"bronzed/schemas"
	"bronzed/test/harness/faulty"
)

// markup stands for any text of the user's.
const markup = `<img src=x id="injected">`

// rig is a Monitor, and a daemon's state for the test to set.
type rig struct {
	*Monitor
	server    *Server
	troubles  *trouble.Board
	t         testing.TB
	ledger    *ledger.Ledger
	reading   ingest.Reading
	backlog   ship.Backlog
	failed    map[int64]ship.Stuck
	storeAway atomic.Bool
	requests  atomic.Int64 // to the store
}

// newRig returns a source that has its process to itself.
func newRig(t *testing.T) *rig { return addRig(t, NewServer(Options{Version: "v1"}), "notes") }

func addRig(t testing.TB, server *Server, name string) *rig {
	now := time.Now()
	r := &rig{t: t, server: server, reading: ingest.Reading{
		Partitions: []ingest.Position{{Partition: 3, Landed: 100, Read: 1100, End: 4421}},
		Activity: pipeline.Activity{Read: pipeline.Count{Records: 7, Bytes: 70}, Held: []pipeline.Held{
			{
				Opened: now.Add(-time.Minute),
				Oldest: now.Add(-time.Hour),
				Sealed: true,
				Fills:  []batcher.Fill{{Lane: "main", Bytes: 120e6}},
			},
			{
				Opened:   now,
				Oldest:   now.Add(-2 * time.Hour),
				Deadline: now.Add(time.Minute),
				Fills:    []batcher.Fill{{Lane: "main", Bytes: 50e6, OpenBytes: 50e6}},
			},
		}},
	}}
	stores := faulty.Intercept(store.Pair{Main: new(faulty.Memory)}, func(_ context.Context, call faulty.Call) error {
		r.requests.Add(1)
		if r.storeAway.Load() {
			return faulty.ErrInjected
		}
		return call.Do()
	})
	r.ledger = ledger.New(stores.Main, name)
	contract, err := schemas.Parse(
		[]byte("{name: notes, format: json, fields: [{name: kind, type: code, known: [A]}]}"),
	)
	if err != nil {
		t.Fatal(err)
	}
	r.troubles = trouble.NewBoard()
	r.Monitor = r.server.Add(name, r.troubles.List).Attach(Config{
		Topic:    markup,
		Group:    markup,
		Loader:   "snowpipe",
		Contract: contract,
		Batching: batcher.Options{MinSize: 100e6, MaxSize: 250e6, MaxAge: 5 * time.Minute},
		Read:     func() ingest.Reading { return r.reading },
		Backlog:  func() ship.Backlog { return r.backlog },
		Stuck:    func() map[int64]ship.Stuck { return r.failed },
		History:  &status.History{Ledger: r.ledger, OverdueAfter: time.Hour},

		IsTableBehind: func() bool { return false },
	})
	r.Consuming(true)
	return r
}

// land commits a batch with one row of each reason in quarantine.
func (r *rig) land(reasons ...string) {
	entry := r.ledger.Seen().Successor(ledger.KindBatch)
	entry.Batch = &ledger.Batch{
		SealReason: "size", Ranges: []ledger.Range{{Records: 1500, Bytes: 9000}}, Quarantined: map[string]int64{},
		Files: []ledger.File{{Lane: "main", Rows: 1500, Bytes: 120e6}},
		Census: schemas.Census{
			Rows: 1500, Filled: map[string]int64{"kind": 1200}, Known: map[string]map[string]int64{"kind": {"A": 900}},
			Strays: []schemas.Stray{{Kind: schemas.UnknownValue, Field: "kind", Name: markup, Rows: 300}},
		},
	}
	for _, reason := range reasons {
		entry.Batch.Quarantined[reason]++
	}
	r.append(entry)
}

func (r *rig) append(entry *ledger.Entry) {
	if _, err := r.ledger.Append(r.t.Context(), slog.Default(), entry); err != nil {
		r.t.Fatal(err)
	}
	r.Appended(entry)
}

func (r *rig) expect(path string, code int, parts ...string) string {
	r.t.Helper()
	answer := httptest.NewRecorder()
	r.server.routes().ServeHTTP(answer, httptest.NewRequestWithContext(r.t.Context(), http.MethodGet, path, nil))
	body := answer.Body.String()
	if answer.Code != code {
		r.t.Fatalf("%s answers %d, want %d: %s", path, answer.Code, code, body)
	}
	for _, part := range parts {
		if !strings.Contains(body, part) {
			r.t.Fatalf("%s lacks %q:\n%s", path, part, body)
		}
	}
	return body
}
