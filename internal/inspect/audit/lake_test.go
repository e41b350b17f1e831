package audit_test

import (
	"encoding/json"
	"fmt"
	"log/slog"
	"math/rand/v2"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"bronzed/batcher"
	"bronzed/internal/inspect/audit"
	"bronzed/internal/lake/ledger"
	"bronzed/internal/lake/ship"
	"bronzed/internal/lake/store"
	"bronzed/packs/studio"
	"bronzed/router"
	"bronzed/schemas"
	"bronzed/test/harness/must"
)

// lake is a source's stores on disk, filled by the real router, batcher and shipper.
type lake struct {
	t           *testing.T
	contract    *schemas.Contract
	main, vault *store.Disk
	ledger      *ledger.Ledger
	batcher     *batcher.Batcher
	shipper     *ship.Shipper
	dice        *rand.Rand
}

var (
	vaultKey = []byte(strings.Repeat("k", 32))
	quiet    = slog.New(slog.DiscardHandler)
	topic    = ledger.Stream{ID: "s1", Cluster: "c1", Topic: "events", TopicID: "t1"}
)

// exemptSource has `pii: none`, unlike any of the studio's.
const exemptSource = "copy"

func emptyLake(t *testing.T, source string) *lake {
	t.Helper()
	catalog, err := studio.Catalog("")
	must.Succeed(t, err)
	catalog[exemptSource] = must.Get(schemas.Parse([]byte("{name: copy, format: json, pii: none}")))
	l := &lake{
		t:     t,
		main:  store.NewDisk(t.TempDir(), false),
		vault: store.NewDisk(t.TempDir(), true),
		dice:  rand.New(rand.NewPCG(1, 2)),
	}
	l.contract, err = catalog.Source(source)
	must.Succeed(t, err)
	l.batcher, err = batcher.New(l.contract, batcher.Options{
		SpoolDir: t.TempDir(),
		MinSize:  100_000,
		MaxSize:  250_000,
		MaxAge:   time.Hour,
	})
	must.Succeed(t, err)
	l.ledger = ledger.New(l.main, source)
	l.shipper = ship.New(l.stores(), l.contract.HasVault(), l.ledger, ship.None{}, quiet)
	return l
}

// openLake has entry 1, with partition 0 at offset 0 and partition 1 at 100.
func openLake(t *testing.T, source string) *lake {
	t.Helper()
	l := emptyLake(t, source)
	l.event(ledger.KindStream, func(e *ledger.Entry) {
		e.Stream = topic
		e.Next = map[int32]int64{0: 0, 1: 100}
		if l.contract.HasVault() {
			e.KeyFingerprint = router.Fingerprint(vaultKey)
		}
	})
	return l
}

// fanLake has entries 1 to 4. Each batch has 10 records of each partition.
func fanLake(t *testing.T) *lake {
	t.Helper()
	l := openLake(t, "fan_interactions")
	for range 3 {
		l.land(l.fans(20))
	}
	return l
}

func (l *lake) stores() store.Pair { return store.Pair{Main: l.main, Vault: l.vault} }

func (l *lake) event(kind ledger.Kind, fill func(*ledger.Entry)) {
	l.t.Helper()
	entry := l.ledger.Seen().Successor(kind)
	fill(entry)
	_, err := l.ledger.Append(l.t.Context(), quiet, entry)
	must.Succeed(l.t, err)
}

// lose records that retention took the next five offsets of partition 0.
func (l *lake) lose() {
	l.event(ledger.KindGap, func(e *ledger.Entry) {
		e.Lost = []ledger.Range{{Partition: 0, Start: e.Next[0], End: e.Next[0] + 5}}
		e.Next[0] += 5
	})
}

// Every personal value in the tests has this in it.
const personal = "@private.example"

// fans returns events that take turns in two partitions, and in every lane.
func (l *lake) fans(count int) []router.Record {
	values := make([]string, count)
	for i := range values {
		email := fmt.Sprint(l.dice.Uint64(), personal)
		values[i] = []string{
			`{"event_time":"2026-03-04T10:00:00Z","account_type":"VERIFIED_LINKED","id":"f1","email":"` + email + `"}`,
			`{"event_time":"2026-03-04T10:00:00Z","session":"s1","phone":4915112345678,"review":"write to ` + email +
				`"}`,
			`{"event_time":"2026-03-04T10:00:00Z","session":"s2"}`,
			`{"email":"` + email + `"}`,
			"\uFEFF" + `{"event_time":"2026-03-04T10:00:00Z","ip":"192.0.2.1"}`,
		}[i%5]
	}
	return l.records(values...)
}

// records gives values the next offsets, in partitions 0 and 1 by turns.
func (l *lake) records(values ...string) []router.Record {
	records := make([]router.Record, len(values))
	for i, value := range values {
		partition := int32(i % 2)
		records[i] = router.Record{
			Partition: partition,
			Offset:    l.ledger.Seen().Next[partition] + int64(i/2),
			Value:     []byte(value),
		}
	}
	return records
}

// route returns the rows of records one by one, so that a test can tamper with each.
func (l *lake) route(records []router.Record) []*schemas.Rows { return l.routeInPortions(records, 1) }

func (l *lake) routeInPortions(records []router.Record, bytes int) []*schemas.Rows {
	l.t.Helper()
	r, err := router.New(l.contract, router.Options{TokenKey: vaultKey, PortionBytes: bytes})
	must.Succeed(l.t, err)
	return slices.Collect(r.Route(records))
}

func (l *lake) land(records []router.Record) *ledger.Entry {
	return l.landRows(records, l.routeInPortions(records, l.batcher.PortionBytes()))
}

// landRows ships a batch that accounts for records, whatever rows it holds.
func (l *lake) landRows(records []router.Record, rows []*schemas.Rows) *ledger.Entry {
	l.t.Helper()
	last := l.ledger.Seen()
	batch := l.batcher.Open(
		batcher.Origin{Stream: last.Stream.ID, Topic: last.Stream.Topic, Revision: last.Revision},
		time.Now(),
	)
	defer batch.Close()
	for _, portion := range rows {
		encoded := l.batcher.NewEncoded()
		encoded.Add(portion)
		must.Succeed(l.t, batch.Add(encoded))
	}
	next := last.Successor(ledger.KindBatch).Next
	for _, r := range records {
		must.Succeed(
			l.t,
			batch.Cover(batcher.Range{
				Partition:   r.Partition,
				Start:       next[r.Partition],
				End:         r.Offset + 1,
				LeaderEpoch: -1,
				Records:     1,
			}),
		)
		next[r.Partition] = r.Offset + 1
	}
	must.Succeed(l.t, batch.Seal(batcher.SealAge))
	entry, err := l.shipper.Ship(l.t.Context(), batch, last.Epoch)
	must.Succeed(l.t, err)
	return entry
}

// settle writes the receipts and empties pending/.
func (l *lake) settle() {
	successor := ship.New(l.stores(), l.contract.HasVault(), l.ledger, ship.None{}, quiet)
	must.Succeed(l.t, successor.Sweep(l.t.Context(), 0))
	_, err := successor.AdvanceLoads(l.t.Context())
	must.Succeed(l.t, err)
}

func (l *lake) entry(number int64) *ledger.Entry {
	l.t.Helper()
	entry, err := ledger.New(l.main, l.contract.Name).Entry(l.t.Context(), number)
	must.Succeed(l.t, err)
	return entry
}

func (l *lake) entryPath(number int64) string { return l.main.Path(l.ledger.EntryKey(number)) }

func (l *lake) editEntry(number int64, edit func(*ledger.Entry)) {
	l.t.Helper()
	entry := l.entry(number)
	edit(entry)
	text, err := json.Marshal(entry)
	must.Succeed(l.t, err)
	must.Succeed(l.t, os.WriteFile(l.entryPath(number), text, 0o600))
}

func (l *lake) file(number int64, lane string) ledger.File {
	files := l.entry(number).Batch.Files
	return files[slices.IndexFunc(files, func(f ledger.File) bool { return f.Lane == lane })]
}

func (l *lake) path(file ledger.File) string {
	if file.InVault {
		return l.vault.Path(file.Key)
	}
	return l.main.Path(file.Key)
}

func (l *lake) editFile(file ledger.File, edit func([]byte) []byte) {
	l.t.Helper()
	content, err := os.ReadFile(l.path(file))
	must.Succeed(l.t, err)
	must.Succeed(l.t, os.WriteFile(l.path(file), edit(content), 0o600))
}

func (l *lake) put(in store.Store, key string) {
	l.t.Helper()
	must.Succeed(l.t, in.Create(l.t.Context(), key, strings.NewReader("something")))
}

// audit runs as a new process would, and holds every report to two rules: it has
// no personal value, and each finding says what to do.
func (l *lake) audit(cfg audit.Config) *audit.Report {
	l.t.Helper()
	if cfg.Stores.Main == nil {
		cfg.Stores = l.stores()
	}
	cfg.Ledger = ledger.New(cfg.Stores.Main, l.contract.Name)
	cfg.ScratchDir = l.t.TempDir()
	report, err := audit.Run(l.t.Context(), cfg)
	must.Succeed(l.t, err)
	text, err := json.Marshal(report)
	must.Succeed(l.t, err)
	if all := string(text) + report.String(); strings.Contains(all, personal) || strings.Contains(all, "%!") {
		l.t.Errorf("the report has a personal value or a broken format:\n%s", all)
	}
	if slices.ContainsFunc(report.Findings, func(f audit.Finding) bool { return f.Remedy == "" }) {
		l.t.Errorf("a finding has no remedy:\n%s", report)
	}
	return report
}

var (
	shallow = audit.Config{}
	deep    = audit.Config{Deep: true}
)

// wantCodes requires findings of exactly these codes.
func wantCodes(t *testing.T, report *audit.Report, want ...audit.Code) {
	t.Helper()
	var got []audit.Code
	for _, finding := range report.Findings {
		got = append(got, finding.Code)
	}
	slices.Sort(got)
	if !slices.Equal(slices.Compact(got), slices.Sorted(slices.Values(want))) ||
		(report.Err() == nil) != (len(want) == 0) {
		t.Fatalf("want findings %v, got:\n%s", want, report)
	}
}

func wantText(t *testing.T, report *audit.Report, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(report.String(), part) {
			t.Errorf("want %q in:\n%s", part, report)
		}
	}
}
