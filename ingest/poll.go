package ingest

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"

	"bronzed/batcher"
	"bronzed/internal/kafka"
	"bronzed/internal/retry"
)

// poll feeds the pipeline until ctx ends.
func (s *session) poll(ctx context.Context) {
	for ctx.Err() == nil {
		limited, cancel := s.goal.limitWait(ctx)
		fetches := s.client.PollFetches(limited)
		cancel()

		s.mu.Lock()
		err := s.checkFetches(fetches)
		if err == nil {
			err = s.submit(ctx, fetches)
		}
		if err == nil && s.goal != nil {
			err = s.pursueGoal(ctx, fetches.NumRecords() == 0)
		}
		s.mu.Unlock()
		s.client.AllowRebalance()
		if err != nil {
			s.finish(err)
		}
	}
}

// checkFetches lets no record through from a poll with an error. After some
// errors the client rewinds and carries on, and an offset may name another record.
func (s *session) checkFetches(fetches kgo.Fetches) error {
	var errs []error
	for _, fault := range fetches.Errors() {
		switch err := fault.Err; {
		case errors.Is(err, context.Canceled) || errors.Is(err, context.DeadlineExceeded):
		case errors.Is(err, kerr.InvalidSessionTimeout):
			return retry.Final(fmt.Errorf("the broker does not allow a kafka.session_timeout of %s: %w", s.Kafka.SessionTimeout, err))
		case errors.As(err, new(*kgo.ErrDecompressTooLarge)):
			return retry.Final(fmt.Errorf("partition %d of %q cannot be read on from offset %d: %w", fault.Partition, s.Kafka.Topic, s.owned[fault.Partition], err))
		case s.Kafka.Refusal(err) != nil:
			errs = append(errs, s.Kafka.Refusal(err))
		case errors.As(err, new(*kgo.ErrGroupSession)):
			errs = append(errs, fmt.Errorf("group %q: %w", s.Kafka.Group, err))
		default:
			if errors.Is(err, kerr.OffsetOutOfRange) {
				s.outOfRange = append(s.outOfRange, fault.Partition)
			}
			errs = append(errs, fmt.Errorf("fetch partition %d of %q: %w", fault.Partition, s.Kafka.Topic, err))
		}
	}
	if len(errs) > 0 {
		return errs[0]
	}
	return nil
}

func (s *session) submit(ctx context.Context, fetches kgo.Fetches) (err error) {
	c := newChunk()
	var topics []kgo.FetchTopic // not merged by name, which would lose their ids
	for _, fetch := range fetches {
		topics = append(topics, fetch.Topics...)
	}
	for _, topic := range topics {
		if id := kafka.FormatTopicID(topic.TopicID); id != "" && s.stream.TopicID != "" && id != s.stream.TopicID {
			err = kafka.ErrTopicChanged
		}
		for _, partition := range topic.Partitions {
			for records := partition.Records; len(records) > 0 && err == nil && ctx.Err() == nil; {
				if err = s.checkTurn(&partition, records[0].Offset); err != nil {
					break
				}
				var covered batcher.Range
				covered, records = c.take(records, s.owned[partition.Partition])
				s.Meter.advance(partition.Partition, covered.End, partition.LastStableOffset)
				if s.owned[partition.Partition] = covered.End; c.full() {
					c, err = newChunk(), s.send(c)
				}
			}
		}
	}
	return cmp.Or(s.send(c), err)
}

// checkTurn lets a record follow a partition's position only if the offsets
// between them held nothing for us.
func (s *session) checkTurn(partition *kgo.FetchPartition, offset int64) error {
	next, owned := s.owned[partition.Partition]
	switch {
	case !owned || offset < next:
		return fmt.Errorf("partition %d gave offset %d out of turn", partition.Partition, offset)
	// For a partition that it has only just learned of, the client skips to the log's start unasked.
	case offset > next && partition.LogStartOffset > next:
		s.outOfRange = append(s.outOfRange, partition.Partition)
		return fmt.Errorf("partition %d no longer has offset %d", partition.Partition, next)
	}
	return nil
}

func (s *session) send(c *chunk) error {
	if len(c.Ranges) == 0 {
		c.recycle()
		return nil
	}
	return s.pipeline.Submit(c.Chunk)
}
