//go:build real

package measure

import (
	"slices"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"bronzed/internal/lake/iceberg"
	"bronzed/test/harness"
	"bronzed/test/harness/must"
)

const (
	sendEvery = 100 * time.Millisecond
	sendFor   = 4 * time.Minute
)

func TestHowSoonARowCanBeReadAndWhatThatCosts(t *testing.T) {
	s := newVisits(t)
	s.UseBucket(harness.Getenv(t, "BRONZED_TEST_S3"))
	s.Set("batch.max_age", "5s")
	s.Set("iceberg.catalog", "store")
	s.Set("iceberg.grace", "30s") // so that the run includes deleting what the grace has kept
	s.Set("compaction.every", "1m")

	var counted requests
	daemon := harness.NewProcess(t).RunDaemon(must.Get(s.Setup("daemon", counted.intercept).Daemon(t.Context())))
	tables := must.Get(s.Setup("reader", nil).Iceberg(s.Stores, s.Ledger()))
	readableRows := func() int64 { return must.Get(iceberg.Inspect(t.Context(), *tables))[0].Rows }

	producer := s.NewClient(kgo.ProducerLinger(0))
	send := func(serial int64) {
		must.Succeed(t, producer.ProduceSync(t.Context(), kgo.SliceRecord(visit(serial))).FirstErr())
	}
	send(0)
	harness.Eventually(t, "the first row is in the table", func() bool { return readableRows() == 1 })
	counted.take()
	first := s.LastEntry()

	// There is one partition, so a table of n rows has the first n.
	var sent []time.Time
	var delays []time.Duration
	for began := time.Now(); time.Since(began) < sendFor; time.Sleep(sendEvery) {
		sent = append(sent, time.Now())
		send(int64(len(sent)))
		for rows := readableRows() - 1; int64(len(delays)) < rows; {
			delays = append(delays, time.Since(sent[len(delays)]))
		}
	}
	byMethod, _ := counted.take()
	last := s.LastEntry()
	must.Succeed(t, daemon.TryStop())
	must.Equal(t, "rows", readableRows(), int64(len(sent))+1)

	slices.Sort(delays)
	t.Logf("%d rows: median %v, 99th percentile %v, most %v",
		len(delays), delays[len(delays)/2], delays[len(delays)*99/100], delays[len(delays)-1])
	batches := last.Number - first.Number - (last.Compactions - first.Compactions)
	t.Logf(
		"%d batches and %d compactions in %v took %v",
		batches,
		last.Compactions-first.Compactions,
		sendFor,
		byMethod,
	)
}
