package ingest

import (
	"context"
	"errors"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sync/semaphore"

	"bronzed/internal/source/kafka"
	"bronzed/internal/sys/memory"
	"bronzed/internal/sys/retry"
)

// Neighbours is what the sources of one process share, so that they fetch within one budget.
//
// The Kafka client decompresses whatever arrives, so memory would grow with the sources that
// have a fetch under way. Instead a source rests until its topic has records, and then waits
// for a turn. Only a few have one at a time, and they get them in the order in which they ask.
//
// A source whose first turn was too short has a backlog. Such sources leave one turn and
// some of the memory to the others, so a quiet source waits for no flood, however many there are.
type Neighbours struct {
	arrivals  *kafka.Arrivals
	share     int64      // of memory, for all fetched records
	largeTurn sync.Mutex // see batchOwner

	turns *semaphore.Weighted
	// backlogTurns has one less than turns. A source with a backlog needs both, and takes this first.
	backlogTurns   *semaphore.Weighted
	queued         atomic.Int64 // sources that wait for a turn
	queuedBacklogs atomic.Int64 // those of them that have a backlog
	reading        atomic.Int64 // sources that have one

	mu sync.Mutex
	// holders have a turn, or still hold what they fetched in their last.
	holders map[*holder]bool
}

// holder is a session as its neighbours see it.
type holder struct {
	fetched *fetchMemory
	meter   *Meter
	abort   func(error)
}

// NewNeighbours returns what sources with so many workers share. The cluster's topic and group do not matter.
func NewNeighbours(cluster kafka.Config, budget memory.Budget, workers int) (*Neighbours, error) {
	arrivals, err := cluster.NewArrivals()
	if err != nil {
		return nil, err
	}
	const leastBacklogTurns = 3 // a turn is partly spent waiting for the broker
	backlogTurns := int64(max(leastBacklogTurns, workers))
	return &Neighbours{
		arrivals:     arrivals,
		share:        budget.Fetched(),
		turns:        semaphore.NewWeighted(backlogTurns + 1),
		backlogTurns: semaphore.NewWeighted(backlogTurns),
		holders:      map[*holder]bool{},
	}, nil
}

// Run must run beside the sources. It returns when ctx ends.
func (n *Neighbours) Run(ctx context.Context) { n.arrivals.Run(ctx) }

// awaitTurn returns the function that passes the turn on, which may be called twice.
// The source's records count against the budget until forget is called.
func (n *Neighbours) awaitTurn(ctx context.Context, h *holder, hasBacklog bool) (pass func(), err error) {
	n.queued.Add(1)
	defer n.queued.Add(-1)
	if hasBacklog {
		n.queuedBacklogs.Add(1)
		defer n.queuedBacklogs.Add(-1)
	}
	release, err := n.acquire(ctx, hasBacklog)
	if err != nil {
		return nil, err
	}
	if err := n.awaitRoom(ctx, hasBacklog); err != nil {
		release()
		return nil, err
	}

	n.mu.Lock()
	defer n.mu.Unlock()
	n.holders[h] = true
	n.reading.Add(1)
	return sync.OnceFunc(func() {
		n.reading.Add(-1)
		release()
	}), nil
}

func (n *Neighbours) acquire(ctx context.Context, hasBacklog bool) (release func(), err error) {
	var backlogTurns int64
	if hasBacklog {
		backlogTurns = 1
		if err := n.backlogTurns.Acquire(ctx, 1); err != nil {
			return nil, err
		}
	}
	if err := n.turns.Acquire(ctx, 1); err != nil {
		n.backlogTurns.Release(backlogTurns)
		return nil, err
	}
	return func() {
		n.turns.Release(1)
		n.backlogTurns.Release(backlogTurns)
	}, nil
}

const (
	// A source that has waited this long for its store or its registry gives up its memory to one that needs it.
	evictBlockedAfter = 2 * time.Second
	// A backlog waits this long before it needs it. Otherwise floods into a slow store would undo each other's uploads.
	backlogEvictsAfter = time.Minute
)

var errEvicted = retry.Final(errors.New("this source was stopped to free memory for other sources, " +
	"while its records waited for the store or the schema registry; nothing is lost"))

func (n *Neighbours) awaitRoom(ctx context.Context, hasBacklog bool) error {
	limit := n.share
	evictFrom := time.Now()
	if hasBacklog {
		limit = n.share / 4 * 3
		evictFrom = evictFrom.Add(backlogEvictsAfter)
	}

	for {
		decompressed, received := n.held()
		if decompressed+received < limit {
			return nil
		}
		if !time.Now().Before(evictFrom) {
			n.evictLargestBlocked()
		}
		if err := retry.Sleep(ctx, turnTick); err != nil {
			return err
		}
	}
}

func (n *Neighbours) evictLargestBlocked() {
	n.mu.Lock()
	defer n.mu.Unlock()
	var largest *holder
	var most int64
	for h := range n.holders {
		bytes := h.fetched.held.Load() + h.fetched.compressed()
		if bytes > most && h.meter.pipeline.Read().Blocked >= evictBlockedAfter {
			largest = h
			most = bytes
		}
	}
	if largest != nil {
		largest.abort(errEvicted)
	}
}

func (n *Neighbours) forget(h *holder) {
	n.mu.Lock()
	defer n.mu.Unlock()
	delete(n.holders, h)
}

func (n *Neighbours) isAnyQueued() bool { return n.queued.Load() > 0 }

// isWaitedFor reports whether a turn should be passed on once its time is up.
// That drops a fetch, so a backlog does it only for another: the rest have a turn left to them.
func (n *Neighbours) isWaitedFor(hasBacklog bool) bool {
	if hasBacklog {
		return n.queuedBacklogs.Load() > 0
	}
	return n.isAnyQueued()
}

// part is how much of the share a source with a turn may hold. It leaves room for one more source.
func (n *Neighbours) part() int64 { return n.share / (n.reading.Load() + 1) }

// isFull is true while nobody may decompress, as after one huge record batch.
func (n *Neighbours) isFull() bool {
	decompressed, _ := n.held()
	return decompressed >= n.share
}

func (n *Neighbours) held() (decompressed, received int64) {
	n.mu.Lock()
	defer n.mu.Unlock()
	for h := range n.holders {
		decompressed += h.fetched.held.Load()
		received += h.fetched.compressed()
	}
	return decompressed, received
}
