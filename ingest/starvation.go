package ingest

import (
	"context"
	"slices"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"

	"bronzed/internal/kafka"
)

// measure keeps the lag true while polling is held up, and looks for a partition
// that has stopped without a reason.
func (s *session) measure(ctx context.Context, round int, brokerAnswers bool) {
	if brokerAnswers {
		// If this fails, the ends are those of the round before.
		ends, _ := s.Kafka.StableEnds(ctx, kadm.NewClient(s.client))
		s.Meter.raiseEnds(ends)
	}
	suspect, found := s.Meter.nextSuspect(round)
	s.Meter.setStarved(suspect, found && brokerAnswers && s.hasRecordAt(ctx, suspect))
}

// hasRecordAt wants to see the record: lag alone may be offsets that hold none,
// or a partition whose leader is away.
func (s *session) hasRecordAt(ctx context.Context, at Position) bool {
	metadata, err := kadm.NewClient(s.client).Metadata(ctx, s.Kafka.Topic)
	if err != nil {
		return false
	}
	first, err := kafka.Peek(ctx, s.client, metadata.Topics[s.Kafka.Topic], at.Partition, at.Read)
	return err == nil && first.Found
}

// nextSuspect returns a partition that lags and has not moved since the last
// call. Looking costs a fetch, so they take turns, until one is found to starve.
func (m *Meter) nextSuspect(round int) (_ Position, found bool) {
	reading := m.Read()
	m.mu.Lock()
	defer m.mu.Unlock()
	heldBack := !reading.Idle && len(m.moved) == 0 // by a full pipeline, which has its own clock
	suspects := slices.DeleteFunc(reading.Partitions, func(p Position) bool { return p.Read == p.End || m.moved[p.Partition] })
	if clear(m.moved); heldBack || len(suspects) == 0 {
		return Position{}, false
	}
	if i := slices.IndexFunc(suspects, m.starved.isOf); i >= 0 {
		return suspects[i], true
	}
	return suspects[round%len(suspects)], true
}

func (s starvation) isOf(p Position) bool { return !s.since.IsZero() && s.partition == p.Partition }

func (m *Meter) setStarved(at Position, starved bool) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if _, owned := m.positions[at.Partition]; !starved || !owned || m.moved[at.Partition] {
		m.starved = starvation{}
	} else if !m.starved.isOf(at) {
		m.starved = starvation{at.Partition, time.Now()}
	}
}
