package backfill

import (
	"bytes"
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
	"math"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"
	"golang.org/x/sync/errgroup"

	"bronzed/internal/sys/retry"
	"bronzed/router"
)

const (
	maxBufferedBytes = 16 << 20
	// No record waits longer than this for its batch to fill, so that --rate gives an even flow.
	linger           = 100 * time.Millisecond
	requestsAtOnce   = 8
	batchHeaderBytes = 61
)

// Positions in a record batch's header. The length and the checksum each cover all that follows them.
const (
	lengthEnd     = 12
	checksumStart = 17
	checksumEnd   = 21
)

// errOutOfSequence means that a partition does not have as many of the replay's records as were counted.
var errOutOfSequence = errors.New("the broker refused a record as out of sequence; " +
	"check whether a second replay to this topic is running")

// topicWriter is an idempotent producer that outlives its process. Every run of a replay uses the same producer id,
// and a record's sequence number is its place among those of its partition. So the broker itself refuses a record
// that it has, even if a killed run's request arrives after the next run has begun. Transactions would leave aborted
// records for consumers with the default isolation level, and the client's own producer cannot be given an id.
type topicWriter struct {
	topic      *destination
	producer   producerID
	compressor kgo.Compressor
	batches    []openBatch // by partition
	buffered   int
	flushed    time.Time
}

// openBatch is the records of one partition that are yet to be sent.
type openBatch struct {
	partition int32
	sent      int64 // how many came before them

	records                      []byte
	count                        int32
	firstTimestamp, maxTimestamp int64
}

// newTopicWriter takes, by partition, how many records earlier runs have sent.
func newTopicWriter(topic *destination, producer producerID, sent []int64) (*topicWriter, error) {
	compressor, err := kgo.DefaultCompressor(kgo.SnappyCompression())
	if err != nil {
		return nil, err
	}
	w := &topicWriter{topic: topic, producer: producer, compressor: compressor, flushed: time.Now()}
	for partition, count := range sent {
		w.batches = append(w.batches, openBatch{partition: int32(partition), sent: count})
	}
	return w, nil
}

// kafkaMillis returns -1, which is how Kafka says "none", for a time that it cannot hold.
func kafkaMillis(timestamp time.Time) int64 { return max(timestamp.UnixMilli(), -1) }

func (w *topicWriter) add(ctx context.Context, partition int32, record router.Record) error {
	batch := &w.batches[partition]
	encoded := batch.encode(record)
	if batch.count > 0 && batchHeaderBytes+len(batch.records)+len(encoded) > w.topic.batchBytes {
		w.buffered -= len(batch.records)
		if err := w.send(ctx, batch); err != nil {
			return err
		}
		encoded = batch.encode(record) // as the first of the next batch
	}

	timestamp := kafkaMillis(record.StoredTimestamp())
	if batch.count == 0 {
		batch.firstTimestamp = timestamp
		batch.maxTimestamp = timestamp
	}
	batch.maxTimestamp = max(batch.maxTimestamp, timestamp)
	batch.records = append(batch.records, encoded...)
	batch.count++
	w.buffered += len(encoded)
	if w.buffered > maxBufferedBytes || time.Since(w.flushed) > linger {
		return w.flush(ctx)
	}
	return nil
}

// encode returns a record as the batch's next.
func (b *openBatch) encode(record router.Record) []byte {
	out := kmsg.Record{OffsetDelta: b.count, Key: record.Key, Value: record.Value}
	if b.count > 0 {
		out.TimestampDelta64 = kafkaMillis(record.StoredTimestamp()) - b.firstTimestamp
	}
	for _, header := range record.Headers {
		out.Headers = append(out.Headers, kmsg.Header{Key: header.Key, Value: header.Value})
	}
	// A record starts with its length. That is 0 here, and so takes one byte.
	body := out.AppendTo(nil)[1:]
	return append(binary.AppendVarint(nil, int64(len(body))), body...)
}

// flush returns once the brokers have every record that was added.
func (w *topicWriter) flush(ctx context.Context) error {
	requests, ctx := errgroup.WithContext(ctx)
	requests.SetLimit(requestsAtOnce)
	for i := range w.batches {
		if w.batches[i].count > 0 {
			requests.Go(func() error { return w.send(ctx, &w.batches[i]) })
		}
	}
	err := requests.Wait()
	w.buffered = 0
	w.flushed = time.Now()
	return err
}

// send empties a batch. To send one again is safe, as the broker knows it by its sequence numbers.
func (w *topicWriter) send(ctx context.Context, batch *openBatch) error {
	sealed := w.seal(batch)
	err := whileRetriable(ctx, func(ctx context.Context) error { return w.request(ctx, batch.partition, sealed) })
	if errors.Is(err, kerr.OutOfOrderSequenceNumber) || errors.Is(err, kerr.DuplicateSequenceNumber) {
		err = errOutOfSequence
	}
	if err != nil {
		return fmt.Errorf("produce to partition %d: %w", batch.partition, err)
	}
	*batch = openBatch{partition: batch.partition, sent: batch.sent + int64(batch.count)}
	return nil
}

func (w *topicWriter) seal(batch *openBatch) []byte {
	records, codec := w.compressor.Compress(new(bytes.Buffer), batch.records)
	if records == nil || len(records) >= len(batch.records) {
		records = batch.records
		codec = kgo.CodecNone
	}

	header := kmsg.RecordBatch{
		Length:               int32(batchHeaderBytes - lengthEnd + len(records)),
		PartitionLeaderEpoch: -1,
		Magic:                2,
		Attributes:           int16(codec),
		LastOffsetDelta:      batch.count - 1,
		FirstTimestamp:       batch.firstTimestamp,
		MaxTimestamp:         batch.maxTimestamp,
		ProducerID:           w.producer.ID,
		ProducerEpoch:        w.producer.Epoch,
		FirstSequence:        int32(batch.sent & math.MaxInt32), // it wraps to 0
		NumRecords:           batch.count,
		Records:              records,
	}
	sealed := header.AppendTo(nil)

	checksum := crc32.Checksum(sealed[checksumEnd:], crc32.MakeTable(crc32.Castagnoli))
	binary.BigEndian.PutUint32(sealed[checksumStart:], checksum)
	return sealed
}

func (w *topicWriter) request(ctx context.Context, partition int32, sealed []byte) error {
	leader, err := w.topic.leader(ctx, partition)
	if err != nil {
		return err
	}
	request := kmsg.NewPtrProduceRequest()
	request.Acks = -1 // from all replicas that are in sync
	request.TimeoutMillis = int32(requestTimeout.Milliseconds())
	request.Topics = []kmsg.ProduceRequestTopic{{
		Topic:      w.topic.name,
		TopicID:    w.topic.rawID,
		Partitions: []kmsg.ProduceRequestTopicPartition{{Partition: partition, Records: sealed}},
	}}
	response, err := request.RequestWith(ctx, w.topic.client.Broker(int(leader)))
	if err != nil {
		return err
	}
	if len(response.Topics) != 1 || len(response.Topics[0].Partitions) != 1 {
		return errors.New("the broker's answer is not for that partition")
	}
	return kerr.ErrorForCode(response.Topics[0].Partitions[0].ErrorCode)
}

// whileRetriable calls try until it succeeds, a broker refuses for good, or deliveryTimeout has passed.
func whileRetriable(ctx context.Context, try func(context.Context) error) error {
	ctx, cancel := context.WithTimeout(ctx, deliveryTimeout)
	defer cancel()
	var pause retry.Backoff
	for {
		err := try(ctx)
		if err == nil {
			return nil
		}
		if refusal, ok := errors.AsType[*kerr.Error](err); ok && !refusal.Retriable {
			return err
		}
		if pause.Wait(ctx) != nil {
			return err
		}
	}
}
