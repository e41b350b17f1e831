package ingest

import (
	"context"
	"errors"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"

	"bronzed/internal/kafka"
	"bronzed/internal/retry"
)

const (
	watchEvery = 5 * time.Second
	// Some things are worth a look, or a line, only at every so many rounds.
	slowRounds = 6
)

// watch speaks up where the client would wait in silence, and ends the session
// when the topic or the epoch is no longer the one it began with.
func (s *session) watch(ctx context.Context) {
	away := false
	for round := 0; retry.Sleep(ctx, watchEvery) == nil; round++ {
		limited, cancel := context.WithTimeout(ctx, kafka.Timeout)
		topic, err := s.Kafka.Identify(limited, kadm.NewClient(s.client))
		if s.metered {
			s.measure(limited, round, err == nil)
		}
		cancel()
		switch {
		case ctx.Err() != nil:
		case errors.Is(err, kafka.ErrNoTopic):
			s.finish(err)
		case err != nil:
			away = true
			s.Observer.Consuming(false)
			s.Log.Warn("waiting for Kafka", "error", err)
		case !topic.SameTopic(s.stream):
			s.finish(kafka.ErrTopicChanged)
		case away:
			away = false
			s.Observer.Consuming(s.joined.Load())
			s.Log.Info("Kafka is back")
		case round%slowRounds == 0:
			s.explainWait()
			s.checkEpoch(ctx)
		}
	}
}

func (s *session) explainWait() {
	if !s.joined.Load() {
		s.Log.Info("waiting to join the group; a member that was killed holds it up until its session times out",
			"group", s.Kafka.Group, "session_timeout", s.Kafka.SessionTimeout)
	} else if s.awaitsOthers.Load() {
		s.Log.Info("waiting for other members of the group to land their partitions", "group", s.Kafka.Group)
	}
}

// checkEpoch saves filling a batch that is already void, while retention may be close behind.
func (s *session) checkEpoch(ctx context.Context) {
	if last, err := s.Ledger.Last(ctx); err == nil && last.Epoch != s.epoch {
		s.abort(errNewEpoch)
	}
}
