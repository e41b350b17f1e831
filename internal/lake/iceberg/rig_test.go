package iceberg

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"log/slog"
	"maps"
	"path"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	spec "github.com/apache/iceberg-go"

	"bronzed/batcher"
	"bronzed/internal/lake/ledger"
	"bronzed/internal/lake/store"
	"bronzed/router"
	"bronzed/schemas"
	"bronzed/test/harness/faulty"
	"bronzed/test/harness/must"
)

const (
	grace = time.Hour
	root  = "s3://lake/"

	plainContract = `{name: notes, format: json, pii: none, fields: [{name: n, type: integer}]}`
)

var notes = ledger.IcebergKeys{Source: "notes", Table: "notes"}

// lake is a ledger that a test appends to by hand. Its files need not hold the rows that their entries count.
type lake struct {
	clockAhead time.Duration // of whoever writes new files

	t        *testing.T
	main     *faulty.Memory
	ledger   *ledger.Ledger
	catalog  string
	contract *schemas.Contract
	// newCatalog returns a process's client. It reaches the store through main.
	newCatalog func(main store.Store, intercept faulty.Interceptor) Catalog

	content []byte // of new files
	files   int
	mayWarn bool
}

// inEachCatalog runs a test on a simulated clock.
func inEachCatalog(t *testing.T, test func(*lake)) {
	for _, name := range []string{"store", "rest", "glue"} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			inCatalog(t, name, test)
		})
	}
}

func inCatalog(t *testing.T, name string, test func(*lake)) {
	synctest.Test(t, func(t *testing.T) {
		l := newLake(t, name)
		l.use(plainContract, `{"n":1}`)
		test(l)
	})
}

func newLake(t *testing.T, catalog string) *lake {
	l := &lake{t: t, catalog: catalog, main: &faulty.Memory{Versioned: true}}
	l.ledger = ledger.New(l.main, "notes")
	l.useNewCatalog()
	l.append(l.ledger.Seen().Successor(ledger.KindStream))
	return l
}

// useNewCatalog gives later followers an empty catalog with the same namespace.
func (l *lake) useNewCatalog() {
	switch l.catalog {
	case "rest":
		l.newCatalog = (&fakeREST{main: l.main}).newClient
	case "glue":
		l.newCatalog = new(fakeGlue).newClient
	default:
		l.newCatalog = func(main store.Store, _ faulty.Interceptor) Catalog { return NewStoreCatalog(main) }
	}
}

// fork returns an empty lake with the same kind of catalog, contract and content.
func (l *lake) fork() *lake {
	other := newLake(l.t, l.catalog)
	other.contract = l.contract
	other.content = l.content
	return other
}

// use has new files hold some messages, as a contract types them.
func (l *lake) use(contract string, messages ...string) {
	l.contract = must.Get(schemas.Parse([]byte(contract)))
	// These sizes give a row group every few hundred rows.
	options := batcher.Options{SpoolDir: l.t.TempDir(), MinSize: 4e5, MaxSize: 5e5, MaxAge: time.Minute}
	writer := must.Get(batcher.New(l.contract, options))
	batch := writer.Open(batcher.Origin{Stream: "s", Topic: "notes"}, time.Now().Add(l.clockAhead))
	defer batch.Close()

	records := make([]router.Record, len(messages))
	for i, message := range messages {
		records[i] = router.Record{Offset: int64(i), Timestamp: time.Now(), Value: []byte(message)}
	}
	routing := router.Options{TokenKey: make([]byte, 32), PortionBytes: writer.PortionBytes()}
	for rows := range must.Get(router.New(l.contract, routing)).Route(records) {
		encoded := writer.NewEncoded()
		encoded.Add(rows)
		must.Succeed(l.t, batch.Add(encoded))
	}
	must.Succeed(l.t, batch.Seal(batcher.SealAge))
	l.content = must.Get(io.ReadAll(batch.Files[0].Reader()))
}

func (l *lake) append(entry *ledger.Entry) *ledger.Entry {
	must.Get(l.ledger.Append(l.t.Context(), slog.New(slog.DiscardHandler), entry))
	return entry
}

// newFile names a file that is not stored yet.
func (l *lake) newFile(lane string) ledger.File {
	l.files++
	now := time.Now().UTC().Add(l.clockAhead)
	batchID := fmt.Sprintf("%s-%06d", now.Format(ledger.BatchIDTime), l.files)
	key := ledger.FileKey("notes", lane, now, batchID, 0)
	return ledger.File{Key: key, Lane: lane, Rows: int64(l.files), Bytes: int64(len(l.content))}
}

func (l *lake) publish(files ...ledger.File) {
	for _, file := range files {
		must.Succeed(l.t, l.main.Create(l.t.Context(), file.Key, bytes.NewReader(l.content)))
	}
}

// commitBatch leaves the batch in pending/, and unpublished.
func (l *lake) commitBatch(files ...ledger.File) *ledger.Entry {
	entry := l.ledger.Seen().Successor(ledger.KindBatch)
	entry.Batch = &ledger.Batch{Files: files}
	must.Succeed(l.t, l.ledger.WriteDraft(l.t.Context(), &ledger.Draft{ID: entry.ID, Batch: entry.Batch}))
	return l.append(entry)
}

func (l *lake) land() ledger.File { return l.landIn("main") }

func (l *lake) landIn(lane string) ledger.File {
	file := l.newFile(lane)
	l.landFiles(file)
	return file
}

func (l *lake) landFiles(files ...ledger.File) {
	l.publish(files...)
	entry := l.ledger.Seen().Successor(ledger.KindBatch)
	entry.Batch = &ledger.Batch{Files: files}
	l.append(entry)
}

// compact leaves the removed files stored.
func (l *lake) compact(removed ...ledger.File) ledger.File {
	merged := l.newFile(removed[0].Lane)
	l.publish(merged)
	entry := l.ledger.Seen().Successor(ledger.KindCompact)
	entry.Compaction = &ledger.Compaction{Added: []ledger.Merged{{File: merged}}, Removed: removed}
	l.append(entry)
	return merged
}

// rewrite leaves the retired files stored.
func (l *lake) rewrite(added []ledger.File, retired ...ledger.File) {
	l.publish(added...)
	entry := l.ledger.Seen().Successor(ledger.KindRewrite)
	entry.Batch = &ledger.Batch{Files: added}
	entry.Rewrite = &ledger.Rewrite{Cause: ledger.CauseErase, Retired: retired}
	l.append(entry)
}

func (l *lake) delete(files ...ledger.File) {
	for _, file := range files {
		must.Succeed(l.t, l.main.Delete(l.t.Context(), file.Key))
	}
}

func (l *lake) last() int64 { return l.ledger.Seen().Number }

// config is one process's. Intercept may be nil.
func (l *lake) config(intercept faulty.Interceptor) Config {
	if intercept == nil {
		intercept = func(_ context.Context, call faulty.Call) error { return call.Do() }
	}
	stores := faulty.Intercept(store.Pair{Main: l.main, Vault: l.main}, intercept)
	return Config{
		Stores:   stores,
		Ledger:   ledger.New(stores.Main, "notes"),
		Catalog:  l.newCatalog(stores.Main, intercept),
		Root:     root,
		Contract: l.contract,
		Log:      slog.New(slog.NewTextHandler(warnings{lake: l}, nil)),
	}
}

// warnings fails a test that expects none. A table that is built again could hide what broke it.
type warnings struct{ lake *lake }

func (w warnings) Write(line []byte) (int, error) {
	if !w.lake.mayWarn {
		w.lake.t.Errorf("the follower warns: %s", line)
	}
	return len(line), nil
}

func (l *lake) follower() *Follower { return NewFollower(l.config(nil)) }

// countingFollower adds each of its requests to calls.
func (l *lake) countingFollower(calls *atomic.Int64) *Follower {
	return NewFollower(l.config(func(_ context.Context, call faulty.Call) error {
		calls.Add(1)
		return call.Do()
	}))
}

func (l *lake) follow(f *Follower, keep time.Duration) int64 {
	l.t.Helper()
	included, err := f.Follow(l.t.Context(), keep)
	must.Succeed(l.t, err)
	return included
}

func (l *lake) expectRefusal(f *Follower, parts ...string) {
	l.t.Helper()
	_, err := f.Follow(l.t.Context(), grace)
	must.Contain(l.t, fmt.Sprint(err), parts...)
}

func (l *lake) states() []*State { return must.Get(Inspect(l.t.Context(), l.config(nil))) }

func (l *lake) metadata() *metadata { return l.states()[0].table.version.metadata }

func (l *lake) keysIn(folder string) []string {
	var keys []string
	for _, object := range must.Get(list(l.t.Context(), l.main, folder)) {
		keys = append(keys, object.Key)
	}
	slices.Sort(keys)
	return keys
}

// checkSnapshots demands that each snapshot can be read, and has just the ledger's files as of its entry.
func (l *lake) checkSnapshots() {
	l.t.Helper()
	for _, state := range l.states() {
		must.Equal(l.t, "the fault", state.Fault, "")
		if state.Metadata == "" {
			continue
		}
		for _, s := range state.table.version.metadata.Snapshots {
			l.checkSnapshot(state.table, s)
		}
	}
}

func (l *lake) checkSnapshot(t *table, s *snapshot) {
	l.t.Helper()
	stored := map[string]ledger.File{}
	for entry, err := range l.ledger.Digests(l.t.Context(), 1, s.entry()) {
		must.Succeed(l.t, err)
		for _, file := range entry.Added() {
			if t.lanes().takes(file) {
				stored[file.Key] = file
			}
		}
		for _, file := range entry.Removed() {
			delete(stored, file.Key)
		}
	}
	var want tally
	for _, file := range stored {
		want = tally{files: want.files + 1, rows: want.rows + file.Rows, bytes: want.bytes + file.Bytes}
	}

	var got tally
	var keys []string
	for _, file := range l.filesOf(t, s) {
		got.add(file)
		keys = append(keys, strings.TrimPrefix(file.FilePath(), root))
	}
	slices.Sort(keys)
	if wantKeys := slices.Sorted(maps.Keys(stored)); !slices.Equal(keys, wantKeys) {
		l.t.Fatalf("the snapshot of entry %d has\n%v\nwant\n%v", s.entry(), keys, wantKeys)
	}
	must.Equal(l.t, "the manifests' totals", got, want)
	summary := tally{files: s.count(totalFilesKey), rows: s.count(totalRowsKey), bytes: s.count(totalBytesKey)}
	must.Equal(l.t, "the summary's totals", summary, want)
}

// checkCaughtUp is checkSnapshots, and demands that no table lacks an entry.
func (l *lake) checkCaughtUp() {
	l.t.Helper()
	l.checkSnapshots()
	for _, state := range l.states() {
		must.Contain(l.t, state.String(), "up to date")
	}
}

func (l *lake) filesOf(t *table, s *snapshot) (files []spec.DataFile) {
	l.t.Helper()
	must.Succeed(l.t, t.forEachFile(l.t.Context(), s, func(entry spec.ManifestEntry) error {
		files = append(files, entry.DataFile())
		return nil
	}))
	return files
}

// checkOnlyTheLatestIsLeft demands that the table's folder has one snapshot, which describes no deleted file.
func (l *lake) checkOnlyTheLatestIsLeft() {
	l.t.Helper()
	l.checkCaughtUp()
	t := l.states()[0].table
	m := t.version.metadata
	must.Equal(l.t, "snapshots", len(m.Snapshots), 1)
	must.Equal(l.t, "logged snapshots", len(m.SnapshotLog), 1)

	want := []string{notes.MetadataFolder() + path.Base(t.version.location), t.keyOf(m.current().ManifestList)}
	for _, manifest := range must.Get(t.readManifestList(l.t.Context(), m.current())) {
		must.Equal(l.t, "deleted entries", manifest.DeletedDataFiles(), 0)
		want = append(want, t.keyOf(manifest.FilePath()))
	}
	isHarmless := func(key string) bool {
		// What is written for a later commit is based on this snapshot.
		_, sequence, _ := notes.OwnerOf(key)
		number, _ := notes.VersionOf(key)
		isFixed := key == notes.VersionHint() || key == notes.Claim()
		return isFixed || sequence > m.LastSequence || number > t.version.number(notes)
	}
	slices.Sort(want)
	got := slices.DeleteFunc(l.keysIn(notes.Folder()), isHarmless)
	must.Equal(l.t, "the table's objects", fmt.Sprint(got), fmt.Sprint(want))

	for key := range l.main.OldVersions() {
		if strings.HasPrefix(key, notes.MetadataFolder()) && key != notes.VersionHint() {
			l.t.Errorf("%s has an old version", key)
		}
	}
}
