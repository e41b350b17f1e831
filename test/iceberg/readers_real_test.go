//go:build real

package iceberg

import (
	"crypto/rand"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"bronzed/internal/lake/ledger"
	"bronzed/internal/lake/store"
	"bronzed/test/harness"
	"bronzed/test/harness/must"
)

// These are parts of one test, as they share a Spark.
func TestOtherEnginesReadTheTables(t *testing.T) {
	r := startReaders(t)
	rest := harness.Getenv(t, "BRONZED_TEST_ICEBERG")

	t.Run("store", func(t *testing.T) { testATablesLife(newLake(t, r, "events", "store")) })
	t.Run("REST", func(t *testing.T) { testATablesLife(newLake(t, r, "events", rest)) })
	for _, catalog := range []string{"store", "glue"} {
		t.Run(catalog+" on S3", func(t *testing.T) {
			l := newLake(t, r, "events", catalog)
			l.useS3()
			testATablesLife(l)
		})
	}

	t.Run("format 1", func(t *testing.T) { testAnEarlierReleasesLake(newLake(t, r, "sample", "store"), "format-1") })
	t.Run("format 2", func(t *testing.T) { testAnEarlierReleasesLake(newLake(t, r, "sample", rest), "format-2") })
	t.Run("one day", func(t *testing.T) { testOneDayOfAMonth(newLake(t, r, "events", "store")) })
}

const eventsContract = `
name: events
format: json
fields:
  - {name: fan, type: string, required: true}
  - {name: email, type: string, pii: email}
  - {name: kind, type: code}
  - {name: count, type: integer}
  - {name: score, type: float}
  - {name: money, type: decimal}
  - {name: flag, type: boolean}
  - {name: day, type: date}
  - {name: at, type: timestamp}
  - {name: tags, type: list}
  %s
lanes: [{name: sale, when: {field: kind, in: [SALE]}}, {name: other}]
pii: {subject: [fan], tokenise_undeclared: false}
`

const (
	eventsInBatch = 20
	fans          = 5
)

// batchOfEvents returns events whose values rise with the batch's number, from below zero.
func batchOfEvents(batch int) []string {
	var messages []string
	for i := range eventsInBatch {
		n := (batch-1)*eventsInBatch + i
		at := time.Date(2026, 3, 14, 0, 0, 0, 123456000, time.UTC).AddDate(0, 0, n)
		messages = append(messages, fmt.Sprintf(`{"fan":"fan-%d","email":"fan%[1]d@mail.example","kind":%q,`+
			`"count":%d,"score":%[3]d.5,"money":"%[3]d.25","flag":%t,"day":%q,"at":%q,"tags":["a","千"],"seat":%d}`,
			i%fans, []string{"SALE", "VIEW"}[i%2], n, n > 0, at.Format(time.DateOnly), at.Format(time.RFC3339Nano), i))
	}
	return append(messages, "this goes to quarantine")
}

func testATablesLife(l *lake) {
	l.setContract(fmt.Sprintf(eventsContract, ""))
	l.land(batchOfEvents(0))
	l.land(batchOfEvents(1))
	l.expectEveryRowOnce("at first", 2*eventsInBatch)
	expectFiltersToKeepRows(l)

	l.setContract(fmt.Sprintf(eventsContract, "- {name: seat, type: integer}"))
	l.land(batchOfEvents(2))
	rows := l.expectEveryRowOnce("with a new column", 3*eventsInBatch)
	must.Equal(l.t, "rows with the new column", countWith(rows, "seat"), eventsInBatch)

	l.setContract(fmt.Sprintf(eventsContract, "- {name: seat, type: string}"))
	l.land(batchOfEvents(3))
	rows = l.expectEveryRowOnce("with a new type", 4*eventsInBatch)
	must.Equal(l.t, "rows with the new type", countWith(rows, "seat"), eventsInBatch)
	must.Equal(l.t, "rows with the old type", countWith(rows, "seat__long"), eventsInBatch)

	small := l.bronzeFiles()
	l.source.Expect("compact", 0)
	l.expectEveryRowOnce("after a compaction", 4*eventsInBatch)
	if merged := l.table().Files; merged >= int64(len(small)) {
		l.t.Errorf("%d files were merged into %d", len(small), merged)
	}
	for _, file := range small {
		must.Get(l.source.Stores.Main.Stat(l.t.Context(), file.Key)) // a running query may need it
	}

	l.source.Expect("erase --subject fan-3 --events --yes", 0)
	rows = l.expectEveryRowOnce("after an erasure", 4*eventsInBatch*(fans-1)/fans)
	if strings.Contains(fmt.Sprint(rows), "fan-3") {
		l.t.Error("the erased fan has a row")
	}
	expectOneSnapshotAndNoOtherFile(l)

	l.land(batchOfEvents(4))
	l.expectEveryRowOnce("in the end", 4*eventsInBatch*(fans-1)/fans+eventsInBatch)
	l.source.Expect("status", 0, `Iceberg .*events, up to date: 84 rows`, "seat__long")
	l.source.Expect("doctor", 0, `ok +iceberg`)

	l.setContract(fmt.Sprintf(eventsContract, "- {name: seat, type: integer}"))
	l.source.Expect("replay --reroute", 0)
	rows = l.expectEveryRowOnce("with the first type again", 84)
	must.Equal(l.t, "rows with the plain name", countWith(rows, "seat"), len(rows))
}

func countWith(rows []map[string]string, column string) (count int) {
	for _, row := range rows {
		if _, has := row[column]; has {
			count++
		}
	}
	return count
}

// expectFiltersToKeepRows shows a bound that is encoded wrongly, by which an engine would skip a file that it needs.
func expectFiltersToKeepRows(l *lake) {
	address := l.table().Address
	for filter, want := range map[string]int{
		"count < -18":                         2,
		"count >= 19":                         1,
		"score < -20.0":                       1,
		"money <= -19.250000000":              2,
		"money > 19.000000000":                1,
		"flag = true":                         19,
		"day = '2026-03-14'":                  1,
		"at > '2026-04-02T00:00:00+00:00'":    1,
		"kind = 'SALE' and count is not null": 20,
	} {
		for _, engine := range l.engines {
			must.Equal(l.t, engine+"'s rows where "+filter, len(l.read(engine, address, filter).Rows), want)
		}
	}
}

func expectOneSnapshotAndNoOtherFile(l *lake) {
	var stored, versions int
	for object, err := range l.source.Stores.Main.List(l.t.Context(), ledger.IcebergFolder("events")) {
		must.Succeed(l.t, err)
		if strings.HasSuffix(object.Key, ".metadata.json") {
			content := must.Get(store.ReadAll(l.t.Context(), l.source.Stores.Main, object.Key))
			must.Equal(l.t, "snapshots", strings.Count(string(content), `"manifest-list"`), 1)
			versions++
		}
	}
	for _, err := range l.source.Stores.Main.List(l.t.Context(), ledger.BronzeFolder("events")) {
		must.Succeed(l.t, err)
		stored++
	}
	must.Equal(l.t, "metadata files", versions, 1)
	must.Equal(l.t, "stored bronze files", stored, len(l.bronzeFiles()))
}

// The files of those releases have no field ids.
func testAnEarlierReleasesLake(l *lake, sample string) {
	dir := filepath.Join(harness.Root(), "test", "testdata", sample)
	for _, name := range []string{"store", "vault"} {
		must.Succeed(l.t, os.CopyFS(filepath.Join(l.source.Dir, name), os.DirFS(filepath.Join(dir, name))))
	}
	contract := string(must.Get(os.ReadFile(filepath.Join(dir, "sample.yaml"))))
	l.setContract(contract)
	l.source.Set("vault.key", strings.Repeat("0", 64))
	old := len(l.readFiles())

	// The topic is another than the sample's.
	l.source.Expect("accept topic", 0)
	l.land(nil)
	l.expectEveryRowOnce("as it was stored", old)

	l.setContract(strings.Replace(contract, "{name: count, type: integer}", "{name: count, type: string}", 1))
	l.land([]string{`{"id":"new","count":"many","tags":["t"]}`})
	rows := l.expectEveryRowOnce("beside a file with ids and another type", old+1)
	must.Equal(l.t, "rows with the new type", countWith(rows, "count"), 1)
	if countWith(rows, "count__long") == 0 || countWith(rows, "tags") < 2 {
		l.t.Errorf("the old rows lack values: %v", rows)
	}
}

func testOneDayOfAMonth(l *lake) {
	const (
		days         = 30
		eventsInADay = 4000
		filter       = "at >= '2026-04-14T00:00:00+00:00' and at < '2026-04-15T00:00:00+00:00'"
	)
	var messages []string
	for i := range days * eventsInADay {
		at := time.Date(2026, 4, 1, 0, 0, 0, 0, time.UTC).Add(time.Duration(i) * (24 * time.Hour / eventsInADay))
		messages = append(messages, fmt.Sprintf(`{"fan":%q,"kind":"VIEW","count":%d,"at":%q,"tags":[%q,%q,%q]}`,
			rand.Text(), i, at.Format(time.RFC3339Nano), rand.Text(), rand.Text(), rand.Text()))
	}
	l.setContract(fmt.Sprintf(eventsContract, ""))

	measure := func(when string) {
		var stored int64
		for _, file := range l.bronzeFiles() {
			stored += file.Bytes
		}
		table := l.table()
		for _, engine := range l.engines {
			l.read(engine, table.Address, filter) // it loads its own code
			got := l.read(engine, table.Address, filter)
			must.Equal(l.t, engine+"'s rows", len(got.Rows), eventsInADay)
			l.t.Logf("%s, %s reads %d of %d bytes in %d files: %.1f%%",
				when, engine, got.Bytes, stored, table.Files, 100*float64(got.Bytes)/float64(stored))
			if got.Bytes*10 >= stored {
				l.t.Error("that is a tenth or more")
			}
		}
	}

	l.source.Set("batch.min_size", "100KB")
	l.source.Set("batch.max_size", "250KB")
	l.land(messages)
	measure("as landed")

	l.source.Set("batch.min_size", "2MB")
	l.source.Set("batch.max_size", "5MB")
	l.source.Expect("compact", 0)
	measure("compacted")
}
