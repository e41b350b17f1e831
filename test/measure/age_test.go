//go:build real

package measure

import (
	"context"
	"fmt"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"bronzed/batcher"
	"bronzed/internal/inspect/audit"
	"bronzed/internal/inspect/drift"
	"bronzed/internal/inspect/status"
	"bronzed/internal/lake/ledger"
	"bronzed/internal/repair/erase"
	"bronzed/internal/repair/rewrite"
	"bronzed/internal/wire"
	"bronzed/router"
	"bronzed/test/harness"
	"bronzed/test/harness/must"
)

const visits = `{name: visits, format: json, pii: {subject: [user]}, fields: [
	{name: user, type: string, required: true}, {name: email, type: string, pii: email}]}`

// The commands look at this many of the latest batches.
const recentBatches = 100

func newVisits(t *testing.T) *harness.Source {
	t.Helper()
	s := harness.NewSource(t, "visits", harness.Getenv(t, "BRONZED_TEST_KAFKA"))
	s.Contract = harness.ParseContract(visits)
	s.Set("log.level", "warn")
	s.CreateTopic(s.Topic(), 1)
	return s
}

func visit(serial int64) []byte {
	return fmt.Appendf(nil, `{"user":"u%d","email":"u%[1]d@mail.example"}`, serial)
}

// agingLake gets a batch of one record for each five seconds, and is compacted after each 720 of them.
type agingLake struct {
	source *harness.Source
	start  time.Time
	landed int64
}

func (a *agingLake) openedAt(offset int64) time.Time {
	return a.start.Add(time.Duration(offset) * 5 * time.Second)
}

// growTo ships the batches as a daemon would, but without its waits.
func (a *agingLake) growTo(entries int64) {
	const batchesAnHour = 720
	t := a.source.T
	ctx := t.Context()
	daemon := a.source.Daemon()
	rows := must.Get(router.New(daemon.Contract, daemon.Routing))
	batches := must.Get(batcher.New(daemon.Contract, daemon.Batching))
	producer := a.source.NewClient()

	for last := must.Get(daemon.Ledger.Last(ctx)); last.Number < entries; last = daemon.Ledger.Seen() {
		record := router.Record{Offset: a.landed, Value: visit(a.landed)}
		producer.Produce(ctx, kgo.SliceRecord(record.Value), nil)

		batch := batches.Open(batcher.Origin{Stream: last.Stream.ID, Topic: last.Stream.Topic}, a.openedAt(a.landed))
		encoded := batches.NewEncoded()
		for routed := range rows.Route([]router.Record{record}) {
			encoded.Add(routed)
		}
		must.Succeed(t, batch.Add(encoded))
		must.Succeed(t, batch.Cover(batcher.Range{Start: a.landed, End: a.landed + 1, Records: 1, LeaderEpoch: -1}))
		must.Succeed(t, batch.Seal(batcher.SealAge))
		must.Get(daemon.Shipper.Ship(ctx, batch, last.Epoch))
		must.Get(daemon.Shipper.AdvanceLoads(ctx))
		batch.Close()

		a.landed++
		if a.landed%batchesAnHour == 0 {
			must.Get(rewrite.Compact(ctx, a.source.Repair(a.source.Setup("compact", nil))))
		}
	}
	must.Succeed(t, producer.Flush(ctx))
	must.Succeed(t, daemon.Ledger.WriteCheckpoints(ctx))
}

type command struct {
	name string
	run  func(context.Context, *wire.Setup) error
}

func (a *agingLake) commands() []command {
	since := ledger.Since{Entry: a.source.LastEntry().Number - recentBatches}
	recent := rewrite.Choice{From: a.openedAt(a.landed - recentBatches)}
	dryRun := func(setup *wire.Setup) rewrite.Config {
		cfg := a.source.Repair(setup)
		cfg.DryRun = true
		return cfg
	}

	return []command{
		{"status", func(ctx context.Context, setup *wire.Setup) error {
			_, err := status.Run(ctx, must.Get(setup.Status(ctx)))
			return err
		}},
		{"audit --since", func(ctx context.Context, setup *wire.Setup) error {
			cfg := must.Get(setup.Audit(ctx, false))
			cfg.Since = since
			return must.Get(audit.Run(ctx, cfg)).Err()
		}},
		{"drift --since", func(ctx context.Context, setup *wire.Setup) error {
			_, err := drift.Read(ctx, dryRun(setup).Source.Ledger, setup.Contract, since, func(int64, int64) {})
			return err
		}},
		{"replay --reroute --from", func(ctx context.Context, setup *wire.Setup) error {
			changes, err := rewrite.Reroute(ctx, dryRun(setup), recent, rewrite.RerouteOptions{})
			must.Equal(a.source.T, "re-routed batches", changes.Batches, recentBatches)
			return err
		}},
		{"redrive", func(ctx context.Context, setup *wire.Setup) error {
			_, err := rewrite.Redrive(ctx, dryRun(setup), rewrite.Choice{}, rewrite.RouteOptions{})
			return err
		}},
		{"export", func(ctx context.Context, setup *wire.Setup) error {
			rows := 0
			count := func(erase.ExportedRow) error {
				rows++
				return nil
			}
			people := erase.People{IDs: []string{"u7"}}
			_, err := erase.Export(ctx, []rewrite.Source{dryRun(setup).Source}, people, true, count)
			must.Equal(a.source.T, "exported rows", rows, 1)
			return err
		}},
		{"compact", func(ctx context.Context, setup *wire.Setup) error {
			_, err := rewrite.Compact(ctx, dryRun(setup))
			return err
		}},
	}
}

func TestWhatALedgersAgeCosts(t *testing.T) {
	s := newVisits(t)
	s.UseMemory()
	s.CatchUp()
	lake := &agingLake{source: s, start: time.Now().AddDate(0, 0, -7).Truncate(time.Second)}

	// Half a block past a checkpoint, which is the average.
	for _, entries := range []int64{10_500, 100_500} {
		lake.growTo(entries)
		t.Logf("%d entries, %d stored files", entries, len(s.Lake().Stored()))
		for _, c := range lake.commands() {
			var counted requests
			began := time.Now()
			must.Succeed(t, c.run(t.Context(), s.Setup(c.name, counted.intercept)))
			_, all := counted.take()
			t.Logf("  %-24s %6d requests, %v", c.name, all, time.Since(began).Round(time.Millisecond))
		}
	}
}
