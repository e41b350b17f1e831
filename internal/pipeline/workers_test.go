package pipeline

import (
	"context"
	"runtime"
	"slices"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"bronzed/batcher"
	"bronzed/internal/sys/memory"
	"bronzed/router"
	"bronzed/schemas"
	"bronzed/test/harness/must"
)

func TestWorkersFollowTheCoresUntilMemoryIsShort(t *testing.T) {
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(0))
	for _, tc := range []struct {
		name                      string
		budget                    memory.Budget
		cores, messageBytes, want int
	}{
		{"one core", memory.Default, 1, 400, 1},
		{"past eight", memory.Default, 24, 400, 24},
		{"more cores than the default has memory for", memory.Default, 96, 400, 32},
		{"as many, with the memory", 2_100_000_000, 96, 400, 96},
		{"large messages", memory.Default, 24, 15_000_000, 3},
		{"the least memory", memory.Least, 24, 400, 3},
		{"large messages with that", memory.Least, 24, 15_000_000, 1},
	} {
		runtime.GOMAXPROCS(tc.cores)
		synctest.Test(t, func(t *testing.T) {
			pool := NewWorkers(tc.budget)
			records := []router.Record{{}, {Value: make([]byte, tc.messageBytes)}}
			ctx, cancel := context.WithTimeout(t.Context(), time.Second)
			defer cancel()

			busy := 0
			for (&worker{pool: pool, waiting: pool.waiting}).start(ctx, records) == nil {
				busy++
			}
			must.Equal(t, tc.name, busy, tc.want)
		})
	}
}

func TestRowsThatWaitBehindAStuckShipperStopTheWorkersAndNoRowIsLost(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		contract := must.Get(schemas.Parse([]byte("{name: copy, format: json, pii: none}")))
		options := batcher.Options{SpoolDir: t.TempDir(), MinSize: 1e6, MaxSize: 1e6, MaxAge: time.Minute}
		pool := NewWorkers(memory.Default)
		pool.waiting.limit = 2
		unstuck := make(chan struct{})
		var landed int64
		p := must.Get(Start(t.Context(), Config{
			Contract: contract,
			Batcher:  must.Get(batcher.New(contract, options)),
			Workers:  pool,
			Ship: func(_ context.Context, batch *batcher.Batch) error {
				<-unstuck
				landed += batch.Files[0].Rows
				return nil
			},
		}))
		t.Cleanup(p.Wait)

		// Two batches are sealed by age. The third chunk's first rows then wait, and so do the chunks after it.
		const chunks, records = 5, 100 // at these sizes, a chunk's rows come in many parts
		var routed atomic.Int64
		for i := range int64(chunks) {
			must.Succeed(t, p.Submit(Chunk{
				Records: slices.Repeat([]router.Record{{Value: []byte("{}")}}, records),
				Ranges:  []batcher.Range{{Start: i, End: i + 1}},
				Routed:  func() { routed.Add(1) },
			}))
			time.Sleep(time.Hour)
		}
		must.Equal(t, "routed chunks", routed.Load(), 2)
		must.Equal(t, "parts that wait", len((<-peek(p)).rows), 1)

		close(unstuck)
		must.Succeed(t, p.Flush(batcher.SealShutdown))
		must.Equal(t, "rows", landed, chunks*records)
		must.Equal(t, "bytes that still count as waiting", pool.waiting.bytes, 0)
	})
}

// peek returns a copy of the sequencer's queue, which must stand still.
func peek(p *Pipeline) <-chan *step {
	steps := make(chan *step, cap(p.inOrder))
	for range len(p.inOrder) {
		s := <-p.inOrder
		p.inOrder <- s
		steps <- s
	}
	return steps
}

func TestASourceThatIsStuckOrHasEndedLeavesRoomForOthers(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		contract := must.Get(schemas.Parse([]byte("{name: copy, format: json, pii: none}")))
		pool := NewWorkers(memory.Default)
		ctx, end := context.WithCancel(t.Context())
		stuck := must.Get(Start(ctx, Config{
			Contract: contract,
			Batcher:  must.Get(batcher.New(contract, batcher.Options{SpoolDir: t.TempDir()})),
			Workers:  pool,
		}))
		for stuck.waiting.whenFreed() == nil {
			stuck.countWaiting(4 << 20)
		}
		must.Equal(t, "others have room", pool.waiting.whenFreed() == nil, true)

		end()
		stuck.Wait()
		must.Equal(t, "bytes that still count as waiting", pool.waiting.held(), 0)
	})
}
