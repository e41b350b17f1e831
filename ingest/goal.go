package ingest

import (
	"context"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"

	"bronzed/batcher"
	"bronzed/internal/kafka"
	"bronzed/internal/ledger"
)

// goal is the end offsets seen at start. It is reached when every partition has
// landed up to there, whichever member of the group owns it. The poller writes
// it under session.mu, and runSessions between sessions.
type goal struct {
	stream  string
	ends    offsets
	reached bool      // once what was read is shipped
	checked time.Time // when the ledger was last read for the others' progress
	probed  time.Time
}

const (
	checkGoalEvery = 250 * time.Millisecond
	probeEvery     = 3 * time.Second
)

// aim sets the goal, once for a stream, and reports whether it is reached.
func (g *goal) aim(last *ledger.Entry, topic *kafka.State) bool {
	if g.stream != last.Stream.ID {
		g.stream, g.ends = last.Stream.ID, topic.Stable
	}
	g.probed, g.reached = time.Now(), false
	for partition, end := range g.ends {
		if last.Next[partition] < end {
			return false
		}
	}
	g.reached = true
	return true
}

// limitWait keeps a poll short if there is a goal to check. The goal may be nil.
func (g *goal) limitWait(ctx context.Context) (context.Context, context.CancelFunc) {
	if g == nil {
		return ctx, func() {}
	}
	return context.WithTimeout(ctx, checkGoalEvery)
}

// pursueGoal returns errDone at the goal. The caller holds s.mu.
func (s *session) pursueGoal(ctx context.Context, idle bool) error {
	landed := s.Ledger.Seen()
	if landed.Epoch != s.epoch {
		return errNewEpoch
	}
	var reading, waiting, unshipped bool
	short := offsets{}
	for partition, end := range s.goal.ends {
		next, owned := s.owned[partition]
		if next = max(next, landed.Next[partition]); next < end {
			short[partition] = next
			reading, waiting = reading || owned, waiting || !owned
		}
		unshipped = unshipped || owned && landed.Next[partition] < min(next, end)
	}

	if !idle {
		s.goal.probed = time.Now()
	} else if time.Since(s.goal.probed) > probeEvery {
		s.goal.probed = time.Now()
		s.dropEmptyTails(ctx, short)
	}
	s.awaitsOthers.Store(waiting && !reading)
	switch {
	case reading:
	case !waiting:
		s.goal.reached = true
		return errDone
	case unshipped: // the others may be waiting for our part
		return s.pipeline.Flush(batcher.SealShutdown)
	case time.Since(s.goal.checked) > checkGoalEvery:
		s.goal.checked = time.Now()
		if _, err := s.Ledger.Last(ctx); err != nil && ctx.Err() == nil {
			s.Log.Warn("reading the ledger failed; trying again", "error", err)
		}
	}
	return nil
}

// dropEmptyTails lowers the goal where the last offsets before it hold nothing
// for us: compaction removed them, or they were aborted and their marker waits
// behind an open transaction. The client would never report reaching the end.
// Only the goal changes, so a wrong answer cannot skip a record.
func (s *session) dropEmptyTails(ctx context.Context, short offsets) {
	ctx, cancel := context.WithTimeout(ctx, kafka.Timeout)
	defer cancel()
	metadata, err := kadm.NewClient(s.client).Metadata(ctx, s.Kafka.Topic)
	if err != nil {
		return // watch reports an outage
	}
	topic := metadata.Topics[s.Kafka.Topic]
	for partition, next := range short {
		if first, err := kafka.Peek(ctx, s.client, topic, partition, next); err == nil && first.Offset >= s.goal.ends[partition] {
			s.goal.ends[partition] = next
		}
	}
}
