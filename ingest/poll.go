package ingest

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"

	"bronzed/batcher"
	"bronzed/internal/lake/ledger"
	"bronzed/internal/pipeline"
	"bronzed/internal/source/kafka"
	"bronzed/internal/sys/retry"
	"bronzed/router"
)

// poll feeds the pipeline until ctx ends.
func (s *session) poll(ctx context.Context) {
	for ctx.Err() == nil {
		err := s.pollOnce(ctx)
		s.client.AllowRebalance()
		if err != nil {
			s.finish(err)
		}
	}
}

func (s *session) pollOnce(ctx context.Context) error {
	limited, cancel := s.daemon.goal.limitWait(ctx)
	defer cancel()
	fetches := s.client.PollFetches(limited)

	s.mu.Lock()
	defer s.mu.Unlock()
	return s.handle(ctx, fetches)
}

// handle passes one poll's records on. The caller holds s.mu.
func (s *session) handle(ctx context.Context, fetches kgo.Fetches) error {
	if err := s.checkFetchErrors(ctx, fetches); err != nil {
		return err
	}
	if err := s.checkLogs(ctx, fetches); err != nil {
		return err
	}

	s.fetched.resize(s.client)
	defer s.fetched.inHand.Store(0)
	idle := fetches.NumRecords() == 0
	if err := s.submit(ctx, fetches); err != nil {
		return err
	}
	if !idle {
		s.turns.noteRecords()
	}
	if idle && slices.ContainsFunc(fetches.Errors(), lackedMemory) {
		if err := s.awaitFetchMemory(ctx); err != nil {
			return err
		}
	}

	if s.daemon.goal == nil {
		return nil
	}
	return s.checkGoal(ctx, idle && !s.turns.isQueued.Load())
}

func lackedMemory(fault kgo.FetchError) bool { return errors.Is(fault.Err, errNoFetchMemory) }

// awaitFetchMemory waits for the memory that a fetch lacked.
func (s *session) awaitFetchMemory(ctx context.Context) error {
	if err := s.pipeline.Drain(); err != nil {
		return err
	}
	// The client drops some records without giving their memory back, as in a rebalance.
	// With the pipeline drained and nothing buffered, only those are still counted.
	if s.client.BufferedFetchRecords() == 0 {
		s.fetched.resetHeld()
	}
	if s.config.Neighbours != nil && s.config.Neighbours.isFull() {
		_ = retry.Sleep(ctx, turnTick) // the poller sees for itself if ctx has ended
	}
	return nil
}

// checkFetchErrors lets no record through from a poll with an error. After some
// errors the client rewinds and carries on, and an offset may name another record.
func (s *session) checkFetchErrors(ctx context.Context, fetches kgo.Fetches) error {
	var errs []error
	for _, fault := range fetches.Errors() {
		err := fault.Err
		switch {
		case errors.Is(err, context.Canceled) || errors.Is(err, context.DeadlineExceeded):
			continue // the poll's own wait has ended
		case lackedMemory(fault):
			continue // the client asks for those records again
		case errors.Is(err, kerr.InvalidSessionTimeout):
			return retry.Final(fmt.Errorf("the broker does not allow a kafka.session_timeout of %s: %w",
				s.config.Kafka.SessionTimeout, err))
		case kafka.IsBatchTooLarge(err):
			errs = append(errs, s.tooLarge(fault.Partition, err))
		case kafka.IsResponseTooLarge(err):
			errs = append(errs, s.responseTooLarge(ctx, err))
		case s.config.Kafka.Refusal(err) != nil:
			errs = append(errs, s.config.Kafka.Refusal(err))
		case errors.As(err, new(*kgo.ErrGroupSession)):
			errs = append(errs, fmt.Errorf("group %q: %w", s.config.Kafka.Group, err))
		default:
			if errors.Is(err, kerr.OffsetOutOfRange) {
				s.daemon.outOfRange = append(s.daemon.outOfRange, fault.Partition)
			}
			errs = append(errs, fmt.Errorf("fetch partition %d of %q: %w", fault.Partition, s.config.Kafka.Topic, err))
		}
	}
	if len(errs) > 0 {
		return errs[0]
	}
	return nil
}

// tooLarge ends the daemon, as every session would meet the same batch.
func (s *session) tooLarge(partition int32, err error) error {
	offset := s.owned[partition].Next
	if batch, known := errors.AsType[*kgo.ErrDecompressTooLarge](err); known {
		offset = batch.Offset
	}
	return retry.Final(fmt.Errorf("the record batch at offset %d of partition %d of %q is too large to read: %s. "+
		"Nothing is lost while the topic keeps it",
		offset, partition, s.config.Kafka.Topic, s.config.Batching.Memory.DescribeLargestBatch()))
}

// responseTooLarge has the next session take larger responses, if this one does not already.
func (s *session) responseTooLarge(ctx context.Context, err error) error {
	if !s.daemon.largeResponses {
		s.daemon.largeResponses = true
		return errors.New("the topic has very large record batches, so they will be fetched one at a time")
	}
	if partition, found := s.config.Kafka.FindTooLarge(ctx, s.fetched.largestResponse, s.owned); found {
		return s.tooLarge(partition, err)
	}
	return err
}

// submit cuts a poll's records into chunks for the pipeline. The records before an error are still sent.
func (s *session) submit(ctx context.Context, fetches kgo.Fetches) error {
	last, fillErr := s.sendFullChunks(ctx, fetches)
	if err := s.send(last); err != nil {
		return err
	}
	return fillErr
}

// sendFullChunks returns the chunk that it was filling, also after an error.
func (s *session) sendFullChunks(ctx context.Context, fetches kgo.Fetches) (*chunk, error) {
	var topics []kgo.FetchTopic // not merged by name, which would lose their ids
	for _, fetch := range fetches {
		topics = append(topics, fetch.Topics...)
	}

	c := newChunk()
	if fetches.NumRecords() > 0 {
		c.Due = s.turns.takeDue()
	}
	for _, topic := range topics {
		id := kafka.FormatTopicID(topic.TopicID)
		if id != "" && s.stream.TopicID != "" && id != s.stream.TopicID {
			return c, kafka.ErrTopicChanged
		}

		for _, partition := range topic.Partitions {
			records := partition.Records
			for len(records) > 0 && ctx.Err() == nil {
				if err := s.checkOrder(&partition, records[0].Offset); err != nil {
					return c, err
				}
				records = s.fill(c, &partition, records)
				if !c.full() {
					continue
				}

				err := s.send(c)
				c = newChunk()
				if err != nil {
					return c, err
				}
			}
		}
	}
	return c, nil
}

// fill moves some of a partition's records into a chunk, and returns the rest.
func (s *session) fill(c *chunk, from *kgo.FetchPartition, records []*kgo.Record) []*kgo.Record {
	partition := from.Partition
	covered, rest := c.take(records, s.owned[partition].Next)
	c.Due = s.daemon.deadlines.due(covered, c.Due)

	at := ledger.Position{Next: covered.End, LeaderEpoch: covered.LeaderEpoch, Timestamp: covered.Timestamp}
	s.owned[partition] = at
	s.read[partition] = at.Next
	s.config.Meter.advance(partition, at, from.LastStableOffset)
	return rest
}

// checkOrder lets a record follow a partition's position only if the offsets
// between them held nothing for us.
func (s *session) checkOrder(partition *kgo.FetchPartition, offset int64) error {
	at, owned := s.owned[partition.Partition]
	if !owned || offset < at.Next {
		return fmt.Errorf("partition %d returned offset %d, which is out of order or not assigned to this process",
			partition.Partition, offset)
	}

	// For a partition that it has only just learned of, the client skips to the log's start unasked.
	if offset > at.Next && partition.LogStartOffset > at.Next {
		s.daemon.outOfRange = append(s.daemon.outOfRange, partition.Partition)
		return fmt.Errorf("partition %d no longer has offset %d", partition.Partition, at.Next)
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

// chunk is a pipeline.Chunk that points into the client's buffers, and gives
// them back once it is routed.
type chunk struct {
	pipeline.Chunk
	fetched []*kgo.Record
	headers []router.Header
}

var spareChunks = sync.Pool{New: func() any { return new(chunk) }}

func newChunk() *chunk {
	c, _ := spareChunks.Get().(*chunk)
	c.Routed = c.recycle
	return c
}

func (c *chunk) full() bool { return c.Bytes >= pipeline.ChunkBytes }

// take adds records of one partition and one leader epoch until the chunk is full. They
// account for the offsets from start on, as any before the first hold no record for us.
func (c *chunk) take(records []*kgo.Record, start int64) (covered batcher.Range, rest []*kgo.Record) {
	covered = batcher.Range{Partition: records[0].Partition, Start: start, LeaderEpoch: records[0].LeaderEpoch}
	var last *kgo.Record
	for len(records) > 0 && !c.full() && records[0].LeaderEpoch == covered.LeaderEpoch {
		last = records[0]
		records = records[1:]
		c.fetched = append(c.fetched, last)
		c.Bytes += recordBytes + len(last.Key) + len(last.Value)
		if !last.Attrs.IsControl() {
			covered.Records++
			covered.Bytes += int64(len(last.Key) + len(last.Value))
			c.add(last)
		}
	}
	covered.End = last.Offset + 1
	covered.Timestamp = kafka.TimestampOf(last)
	c.Ranges = append(c.Ranges, covered)
	return covered, records
}

func (c *chunk) add(r *kgo.Record) {
	first := len(c.headers)
	for _, h := range r.Headers {
		c.headers = append(c.headers, router.Header(h))
		c.Bytes += len(h.Key) + len(h.Value)
	}
	c.Records = append(c.Records, router.Record{
		Partition: r.Partition,
		Offset:    r.Offset,
		Timestamp: kafka.TimestampOf(r),
		Key:       r.Key,
		Value:     r.Value,
		Headers:   c.headers[first:],
	})
}

func (c *chunk) recycle() {
	for _, r := range c.fetched {
		r.Recycle()
	}
	clear(c.fetched)
	clear(c.headers)
	clear(c.Records)
	// The sequencer still needs the ranges.
	*c = chunk{Chunk: pipeline.Chunk{Records: c.Records[:0]}, fetched: c.fetched[:0], headers: c.headers[:0]}
	spareChunks.Put(c)
}
