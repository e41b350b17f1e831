package batcher

import (
	"bytes"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"os"
	"reflect"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/apache/arrow/go/v17/parquet/file"

	"bronzed/internal/lake/files/readback"
	"bronzed/internal/lake/ledger"
	"bronzed/internal/lake/store"
	"bronzed/router"
	"bronzed/schemas"
	"bronzed/test/harness/effort"
	"bronzed/test/harness/faulty"
	"bronzed/test/harness/must"
)

const contractYAML = `
name: probe
format: json
fields:
  - {name: kind, type: code}
  - {name: label, type: code}
  - {name: text, type: string, required: true}
  - {name: count, type: integer}
  - {name: score, type: float}
  - {name: money, type: decimal}
  - {name: flag, type: boolean}
  - {name: day, type: date}
  - {name: at, type: timestamp}
  - {name: tags, type: list}
  - {name: email, type: string, pii: email}
lanes: [{name: rare, when: {field: kind, in: [RARE]}}, {name: usual}]
`

var opened = time.Date(2026, 3, 14, 23, 59, 59, 0, time.FixedZone("west", -3600))

type rig struct {
	*testing.T
	*rand.Rand
	contract *schemas.Contract
	batcher  *Batcher
	router   *router.Router
	offset   int64
}

func newRig(t *testing.T, minSize, maxSize int64) *rig {
	t.Helper()
	r := &rig{T: t, Rand: rand.New(rand.NewPCG(1, 1)), contract: must.Get(schemas.Parse([]byte(contractYAML)))}
	r.batcher = must.Get(New(r.contract,
		Options{SpoolDir: t.TempDir() + "/spool", MinSize: minSize, MaxSize: maxSize, MaxAge: time.Minute}))
	r.router = must.Get(router.New(r.contract,
		router.Options{TokenKey: make([]byte, 32), PortionBytes: r.batcher.PortionBytes()}))
	return r
}

func (r *rig) open() *Batch {
	batch := r.batcher.Open(Origin{Stream: "s1", Topic: "topic", Revision: 3}, opened)
	r.Cleanup(batch.Close)
	return batch
}

// noise hardly compresses.
func (r *rig) noise(n int) string {
	text := make([]byte, n)
	for i := range text {
		text[i] = byte(']' + r.IntN(34))
	}
	return string(text)
}

// add routes messages into a batch, and shows each portion to visit first.
func (r *rig) add(batch *Batch, visit func(*schemas.Rows), messages ...string) error {
	var records []router.Record
	for _, message := range messages {
		records = append(records,
			router.Record{Partition: 2, Offset: r.offset, Timestamp: opened, Value: []byte(message)})
		r.offset++
	}
	for rows := range r.router.Route(records) {
		if visit != nil {
			visit(rows)
		}
		if err := addRows(batch, rows); err != nil {
			return err
		}
	}
	return nil
}

func addRows(batch *Batch, rows *schemas.Rows) error {
	encoded := batch.batcher.NewEncoded()
	defer encoded.Release()
	encoded.Add(rows)
	encoded.Finish()
	rows.Release()
	return batch.Add(encoded)
}

func (r *rig) check(err error) {
	r.Helper()
	if err != nil {
		r.Fatal(err)
	}
}

func (r *rig) readBack(f *File) (rows []map[string]any) {
	stores := store.Pair{Main: new(faulty.Memory)}
	r.check(stores.Main.Create(r.Context(), f.Key, f.Reader()))
	stored := must.Get(readback.Open(r.Context(), stores, ledger.File{Key: f.Key, Bytes: f.Bytes, SHA256: f.SHA256},
		r.TempDir()))
	defer stored.Close()
	for row, err := range stored.Rows() {
		r.check(err)
		rows = append(rows, row.Map())
	}
	return rows
}

func (r *rig) everyType() string {
	message := fmt.Sprintf(`{"text":%q`, r.noise(r.IntN(40)))
	for _, member := range []string{
		`"kind":"rare"`, fmt.Sprintf(`"label":"%d%s"`, r.Int(), r.noise(40)), // enough labels to outgrow a dictionary
		fmt.Sprintf(`"count":%d`, int64(r.Uint64())), fmt.Sprintf(`"score":%g`, r.NormFloat64()),
		fmt.Sprintf(`"money":%de%d`, r.IntN(2000)-1000, r.IntN(30)-9), fmt.Sprintf(`"flag":%t`, r.IntN(2) == 0),
		fmt.Sprintf(`"day":"19%02d-02-28"`, r.IntN(100)), fmt.Sprintf(`"at":%d`, 1e15+r.Int64N(1e15)),
		`"tags":` + []string{`[]`, `"one"`, `["a","b","千"]`, `{}`}[r.IntN(4)], `"email":"ann@mail.example"`,
	} {
		if r.IntN(3) > 0 {
			message += "," + member
		}
	}
	return message + "}"
}

func TestASecondLibraryReadsWhatWasWritten(t *testing.T) {
	r := newRig(t, 1e6, 10e6)
	batch := r.open()
	want := map[string][]map[string]any{}
	for r.offset < effort.Size[int64](20_000, 3_000) {
		messages := make([]string, 1+r.IntN(700))
		for i := range messages {
			messages[i] = r.everyType()
		}
		r.check(r.add(batch, func(rows *schemas.Rows) {
			for i, lane := range r.contract.Lanes() {
				want[lane.Name] = append(want[lane.Name], lane.Decode(&rows.Lanes[i])...)
			}
		}, messages...))
	}
	r.check(batch.Seal(SealShutdown))

	folders := map[string]string{"rare": "bronze/probe/rare", "usual": "bronze/probe/usual", "vault": "vault/probe",
		"quarantine": "quarantine/probe"}
	if len(batch.Files) != len(folders) || batch.Quarantined["missing_field"] != int64(len(want["quarantine"])) {
		t.Fatalf("got %d files and %v", len(batch.Files), batch.Quarantined)
	}
	for _, f := range batch.Files {
		got := r.readBack(f)
		if key := folders[f.Lane] + "/2026-03-15/" + batch.ID + "-0.parquet"; f.Key != key ||
			len(got) != len(want[f.Lane]) || f.Rows != int64(len(got)) {
			t.Fatalf("%s has %d rows and claims %d; want %s with %d", f.Key, len(got), f.Rows, key, len(want[f.Lane]))
		}
		for i, row := range want[f.Lane] {
			row["_stream"] = "s1"
			row["_topic"] = "topic"
			row["_revision"] = int64(3)
			row["_lane"] = f.Lane
			row["_batch_id"] = batch.ID
			row["_source_file"] = f.Key
			row["_ingested_at"] = "2026-03-15T00:59:59Z"
			if !reflect.DeepEqual(got[i], row) {
				t.Fatalf("%s, row %d:\n got %v\nwant %v", f.Lane, i, got[i], row)
			}
		}
	}
}

func TestFileSizes(t *testing.T) {
	for _, tc := range []struct {
		name             string
		minSize, maxSize int64
		rarePercent      int
		text             func(*rig) string
		want             SealReason
	}{
		{"lanes that fill alike", 200e3, 500e3, 50, func(r *rig) string { return r.noise(300) }, SealSize},
		{"one lane fills seven times as fast", 200e3, 500e3, 12, func(r *rig) string { return r.noise(300) }, SealSize},
		{"rows that compress well", 200e3, 500e3, 30, func(r *rig) string { return strings.Repeat(r.noise(10), 100) },
			SealSize},
		{"rows of uneven size", 200e3, 500e3, 20, func(r *rig) string { return r.noise(1 << r.IntN(15)) }, SealSize},
		{"a narrow range", 400e3, 500e3, 0, func(r *rig) string { return r.noise(300) }, SealSize},
		{"small files", 20e3, 50e3, 30, func(r *rig) string { return r.noise(300) }, SealSize},
		{"a lane that hardly fills", 5e3, 12e3, -1, func(r *rig) string { return r.noise(300) }, SealCap},
	} {
		t.Run(tc.name, func(t *testing.T) {
			r := newRig(t, tc.minSize, tc.maxSize)
			batch := r.open()
			r.check(r.add(batch, nil, "one row in quarantine holds nothing up"))
			for batch.DueToSeal() == "" {
				kind := "usual"
				if r.IntN(100) < tc.rarePercent || tc.rarePercent < 0 && r.offset == 1 {
					kind = "rare"
				}
				r.check(r.add(batch, nil, fmt.Sprintf(`{"kind":%q,"text":%q}`, kind, tc.text(r))))
			}
			r.check(batch.Seal(batch.DueToSeal()))
			if batch.SealReason != tc.want {
				t.Errorf("sealed by %s, want %s", batch.SealReason, tc.want)
			}
			var rows int64
			for _, f := range batch.Files {
				rows += f.Rows
				if f.Bytes > tc.maxSize || f.Bytes < tc.minSize && f.Lane != schemas.QuarantineLane &&
					batch.SealReason == SealSize {
					t.Errorf("%s has %d bytes", f.Key, f.Bytes)
				}
			}
			if rows != r.offset {
				t.Errorf("the files have %d rows, want %d", rows, r.offset)
			}
		})
	}
}

// fullDisk takes so many bytes. If it lies, it drops the rest without a word.
type fullDisk struct {
	spoolFile
	room int
	lies bool
}

func (d *fullDisk) Write(p []byte) (int, error) {
	n, _ := d.spoolFile.Write(p[:min(len(p), d.room)])
	d.room -= n
	if n < len(p) && !d.lies {
		return n, syscall.ENOSPC
	}
	return len(p), nil
}

func TestAFullDiskNeverGivesASealedBatch(t *testing.T) {
	r := newRig(t, 100e3, 130e3)
	messages := make([]string, 100)
	for i := range messages {
		messages[i] = fmt.Sprintf(`{"text":%q}`, r.noise(100))
	}
	write := func(disk *fullDisk) (*Batch, error) {
		batch := r.open()
		usual := batch.lanes[1]
		r.check(usual.startFile())
		disk.spoolFile = usual.open.sink.file
		usual.open.sink.file = disk
		r.offset = 0
		if err := r.add(batch, nil, messages...); err != nil {
			return nil, err
		}
		return batch, batch.Seal(SealAge)
	}
	whole := int(must.Get(write(&fullDisk{room: 1e9})).Files[0].Bytes)

	// From before the first byte to before the footer's last. Names vary a little in how they compress.
	for _, room := range []int{0, 3, 4, 100, whole / 4, whole / 2, whole - 3000, whole - 100} {
		if _, err := write(&fullDisk{room: room}); !errors.Is(err, syscall.ENOSPC) {
			t.Errorf("with room for %d of %d bytes: got %v", room, whole, err)
		}
		if _, err := write(&fullDisk{room: room, lies: true}); err == nil {
			t.Errorf("a disk that silently kept %d of %d bytes went unnoticed", room, whole)
		}
	}
}

func TestAFileThatChangesInTheSpoolFailsToRead(t *testing.T) {
	r := newRig(t, 1e6, 2e6)
	batch := r.open()
	r.check(errors.Join(r.add(batch, nil, `{"text":"a"}`), batch.Seal(SealAge)))
	f := batch.Files[0]
	if content := must.Get(io.ReadAll(f.Reader())); fmt.Sprintf("%x", sha256.Sum256(content)) != f.SHA256 {
		t.Error("the checksum is not the content's")
	}
	must.Get(f.sink.file.(*os.File).WriteAt([]byte("rot"), 10))
	reader := f.Reader()
	if _, err := io.ReadAll(reader); err == nil || reader.Err() == nil {
		t.Errorf("got %v and %v", err, reader.Err())
	}
}

func TestNothingPersonalIsLeftInTheSpoolOrInStatistics(t *testing.T) {
	r := newRig(t, 1e6, 2e6)
	batch := r.open()
	r.check(errors.Join(r.add(batch, nil, `{"text":"a","email":"ann@mail.example"}`, `{"email":"ann@mail.example"}`),
		batch.Seal(SealAge)))
	spool := r.batcher.opts.SpoolDir
	names := must.Get(os.ReadDir(spool))
	mode := must.Get(os.Stat(spool)).Mode().Perm()
	if len(names) > 0 || mode != 0o700 {
		t.Errorf("the spool has mode %o and holds %v", mode, names)
	}
	for _, f := range batch.Files {
		footer := must.Get(must.Get(file.NewParquetReader(
			bytes.NewReader(must.Get(io.ReadAll(f.Reader()))))).MetaData().Serialize(t.Context()))
		if bytes.Contains(footer, []byte("ann@")) {
			t.Errorf("the footer of %s has a personal value", f.Key)
		}
	}
}

func TestRangesMustJoinUp(t *testing.T) {
	batch := newRig(t, 1e6, 2e6).open()
	err := errors.Join(batch.Cover(Range{Partition: 1, Start: 5, End: 7, Records: 2}),
		batch.Cover(Range{Partition: 0, End: 1}),
		batch.Cover(Range{Partition: 1, Start: 7, End: 10, Records: 1, LeaderEpoch: 4}), batch.Seal(SealAge))
	if want := []Range{{End: 1}, {Partition: 1, Start: 5, End: 10, Records: 3, LeaderEpoch: 4}}; err != nil ||
		!reflect.DeepEqual(batch.Ranges, want) {
		t.Errorf("got %v and %v, want %v", batch.Ranges, err, want)
	}
	if batch.Cover(Range{Partition: 0, Start: 2, End: 3}) == nil {
		t.Error("a range that skips an offset was accepted")
	}
	if left := opened.Add(time.Minute).Sub(batch.Deadline); left != 5*time.Second {
		t.Errorf("the deadline leaves %s of max_age to publish in", left)
	}
}
