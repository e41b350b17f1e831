// Package memory divides limits.memory among the stages that hold data.
package memory

import (
	"cmp"
	"fmt"
	"os"
	"runtime/debug"

	"github.com/KimMachineGun/automemlimit/memlimit"
)

// Budget is the most resident memory that a process may have, in bytes. Zero stands for Default.
type Budget int64

// The budget that a process has unless told otherwise, and the least that it can work with.
const (
	Default Budget = 768_000_000
	Least   Budget = 192_000_000
)

const (
	// The program's own pages and libzstd's, which Go's limit does not count.
	outsideGo = 72_000_000
	// Those, and what no input changes: the runtime, the SDKs, and the parts of an upload.
	fixed = 128_000_000
)

// ForContainer returns Default, or three quarters of the container's limit if that is less.
// The rest is for the kernel, which counts the spool's unwritten pages against the same limit.
func ForContainer() Budget {
	limit, err := memlimit.FromCgroup()
	if err != nil { // there is no limit, or no cgroup
		return Default
	}
	return within(limit)
}

func within(containerLimit uint64) Budget {
	fitting := min(containerLimit/4*3, uint64(Default))
	return max(Budget(fitting), Least)
}

// Enforce has Go collect garbage before the budget is spent. GOMEMLIMIT overrides it.
func (b Budget) Enforce() {
	if os.Getenv("GOMEMLIMIT") == "" {
		debug.SetMemoryLimit(b.Bytes() - outsideGo)
	}
}

// Bytes is the whole budget.
func (b Budget) Bytes() int64 { return int64(cmp.Or(b, Default)) }

// share is a part of the budget, less what is fixed.
//
// The shares below come to 100%, as LargeRows stands for the largest batch three times over:
// as it was fetched, as a row, and as a page.
func (b Budget) share(percent int64) int64 { return (b.Bytes() - fixed) * percent / 100 }

// Fetched bounds the records that are decompressed and not yet routed.
func (b Budget) Fetched() int64 { return b.share(15) }

// LargestBatch bounds one of Kafka's record batches, decompressed. A larger one cannot be read.
func (b Budget) LargestBatch() int64 {
	const mostForTheClient = 1 << 30
	return min(b.share(15), mostForTheClient)
}

// DescribeLargestBatch says how large a batch may be, and how to allow a larger one.
func (b Budget) DescribeLargestBatch() string {
	return fmt.Sprintf("limits.memory is %d MB, and leaves %d MB for one record batch; "+
		"raise it to %d MB plus seven times the batch's decompressed size, or double it until the batch fits",
		b.Bytes()/1e6, b.LargestBatch()/1e6, int(fixed/1e6))
}

// RowGroups bounds the open row groups of all lanes.
func (b Budget) RowGroups() int64 { return b.share(20) }

// Footers bounds what the open files must remember of their finished row groups.
func (b Budget) Footers() int64 { return b.share(8) }

// WaitingRows bounds the rows that are encoded, and not yet in a batch.
func (b Budget) WaitingRows() int64 { return b.share(12) }

// LargeRows bounds what the workers make of large messages.
func (b Budget) LargeRows() int64 { return b.share(45) }

// PerWorker is the most that a worker holds of ordinary messages. It usually holds a third of that.
const PerWorker = 20_000_000

// Workers bounds their number. They have no share of their own: what they usually hold fits LargeRows,
// which ordinary messages leave unused.
func (b Budget) Workers() int { return max(1, int(b.share(100)/PerWorker)) }
