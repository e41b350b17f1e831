package pipeline

import (
	"context"
	"runtime"
	"testing"
	"testing/synctest"
	"time"

	"bronzed/internal/sys/memory"
	"bronzed/router"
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
		{"large messages", memory.Default, 24, 15_000_000, 8},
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
			for (&worker{pool: pool}).startOn(ctx, records) == nil {
				busy++
			}
			must.Equal(t, tc.name, busy, tc.want)
		})
	}
}
