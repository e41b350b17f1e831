package ingest

import (
	"context"
	"errors"
	"time"

	"bronzed/internal/source/kafka"
	"bronzed/internal/sys/retry"
)

const (
	watchEvery = 5 * time.Second
	// The epoch is checked, and a long wait is logged, only once in so many rounds.
	slowRounds = 6
	// With no batch open, a new epoch voids nothing, and the ledger is read only once in so many.
	idleRounds = 20 * slowRounds
)

// watch logs an outage where the client would wait in silence, and ends the session
// when the topic, a log or the epoch is no longer the one it began with.
func (s *session) watch(ctx context.Context) {
	away := false
	checked := checkedLeaders{}
	for round := 0; ; round++ {
		if err := retry.Sleep(ctx, watchEvery); err != nil {
			return
		}
		if s.turns.isResting.Load() && !away && round%slowRounds != 0 {
			continue
		}

		logs, err := s.config.Kafka.Logs(ctx, s.client)
		if ctx.Err() != nil {
			return
		}
		if errors.Is(err, kafka.ErrNoTopic) || retry.IsFinal(s.daemon.finalBesideOthers(err)) {
			s.finish(err)
			return
		}
		if err != nil {
			away = true
			s.config.Meter.noteStarved(Position{}, false) // the outage explains why nothing arrives
			s.config.Observer.Consuming(false)
			s.config.Log.Warn("waiting for Kafka", "error", err)
			continue
		}

		if !logs.Identity.SameTopic(s.stream) {
			s.finish(kafka.ErrTopicChanged)
			return
		}
		if away {
			away = false
			s.config.Observer.Consuming(s.joined.Load())
			s.config.Log.Info("Kafka is back")
		}

		if err := s.checkLeaders(ctx, logs, checked); err != nil {
			s.finish(err)
			return
		}
		if s.daemon.metered {
			s.measure(ctx, round, logs)
		}
		if round%slowRounds == 0 {
			s.explainWait()
			if round%idleRounds == 0 || !s.isIdle() {
				s.checkEpoch(ctx)
			}
		}
	}
}

// isIdle is true of a source among others that holds no record. One that is alone can afford to look at the ledger.
func (s *session) isIdle() bool {
	return s.turns.isResting.Load() && len(s.config.Meter.pipeline.Read().Held) == 0
}

func (s *session) explainWait() {
	if !s.joined.Load() {
		s.config.Log.Info("waiting to join the consumer group; if a member was killed, "+
			"this takes until its session times out",
			"group", s.config.Kafka.Group, "session_timeout", s.config.Kafka.SessionTimeout)
	} else if s.awaitsOthers.Load() {
		s.config.Log.Info("waiting for other members of the group to land their partitions",
			"group", s.config.Kafka.Group)
	}
}

// checkEpoch saves filling a batch that is already void, while retention may be close behind.
func (s *session) checkEpoch(ctx context.Context) {
	if last, err := s.config.Ledger.Last(ctx); err == nil && last.Epoch != s.epoch {
		s.abort(errNewEpoch)
	}
}

// measure keeps the lag true while polling is held up, and looks for a partition
// that has stopped without a reason.
func (s *session) measure(ctx context.Context, round int, logs *kafka.Logs) {
	s.config.Meter.raiseEnds(logs.StableEnds(ctx))
	if s.turns.isResting.Load() { // which is a reason
		s.config.Meter.noteStarved(Position{}, false)
		return
	}

	suspect, found := s.config.Meter.nextSuspect(round)
	if !found {
		return
	}
	// Lag alone may be offsets that hold no record, or a partition whose leader is away.
	// If the broker does not answer, the time for which the partition has starved stays as it is.
	first, err := logs.Peek(ctx, suspect.Partition, suspect.Read)
	if err == nil {
		s.config.Meter.noteStarved(suspect, first.Found)
	}
}
