package backfill

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"

	"bronzed/internal/lake/ledger"
)

const (
	requestTimeout = 10 * time.Second
	// This is high, so that only the broker's own limit refuses a record.
	maxRecordBytes = 512 << 20
	// Kafka's default limit, less a little. A larger batch would gain nothing.
	usualBatchBytes = 1_000_000
)

// destination is the topic of a replay, as its brokers describe it.
type destination struct {
	client  *kgo.Client
	options []kgo.Opt

	name, cluster, id string
	rawID             kadm.TopicID // zero on a broker without topic ids
	partitions        int
	batchBytes        int
	retention         time.Duration // 0 if a record's timestamp never gets it deleted, or that is not known
}

// openDestination returns a destination whose client the caller must close.
func openDestination(ctx context.Context, opts ProduceOptions, source ledger.Stream) (*destination, error) {
	options := slices.Concat([]kgo.Opt{
		kgo.ClientID("bronzed"),
		kgo.DisableClientMetrics(),
		kgo.BrokerMaxWriteBytes(2 * maxRecordBytes),
		kgo.BrokerMaxReadBytes(2 * maxRecordBytes),
		kgo.MetadataMinAge(100 * time.Millisecond), // so that a new leader is soon found
	}, opts.Client)
	client, err := kgo.NewClient(options...)
	if err != nil {
		return nil, err
	}

	d := &destination{client: client, options: options, name: opts.Topic}
	if err := d.describe(ctx); err != nil {
		client.Close()
		return nil, err
	}
	if source.Topic == d.name && source.Cluster == d.cluster {
		client.Close()
		return nil, fmt.Errorf("topic %q is the source's own, so every record would land a second time", d.name)
	}
	return d, nil
}

func (d *destination) describe(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	admin := kadm.NewClient(d.client)
	described, err := admin.Metadata(ctx, d.name)
	if err != nil {
		return fmt.Errorf("ask kafka.brokers about topic %q: %w", d.name, err)
	}
	topic := described.Topics[d.name]
	if topic.Err != nil || len(topic.Partitions) == 0 {
		advice := fmt.Errorf("topic %q does not exist, or access to it is refused; "+
			"create it with as many partitions as the source's topic, or check its ACLs",
			d.name)
		return errors.Join(advice, topic.Err)
	}
	d.cluster = described.Cluster
	d.id = topic.ID.String()
	d.rawID = topic.ID
	d.partitions = len(topic.Partitions)

	// Without the right to read the topic's settings, there are none here.
	settings := map[string]string{}
	configs, _ := admin.DescribeTopicConfigs(ctx, d.name)
	for _, resource := range configs {
		for _, setting := range resource.Configs {
			settings[setting.Key] = setting.MaybeValue()
		}
	}

	d.batchBytes = usualBatchBytes
	limit, err := strconv.Atoi(settings["max.message.bytes"])
	if err == nil {
		d.batchBytes = min(limit, usualBatchBytes)
	}

	deletesByTimestamp := strings.Contains(settings["cleanup.policy"], "delete") &&
		settings["message.timestamp.type"] != "LogAppendTime"
	retention, err := time.ParseDuration(settings["retention.ms"] + "ms")
	if err == nil && deletesByTimestamp {
		d.retention = max(retention, 0)
	}
	return nil
}

// wouldExpire reports whether the topic may delete a record as soon as it has it.
func (d *destination) wouldExpire(timestamp time.Time) bool {
	return d.retention > 0 && kafkaMillis(timestamp) >= 0 && time.Since(timestamp) > d.retention
}

// offsets returns where each partition's log starts and ends.
func (d *destination) offsets(ctx context.Context) (starts, ends []int64, err error) {
	admin := kadm.NewClient(d.client)
	starts, err = d.listOffsets(ctx, admin.ListStartOffsets)
	if err != nil {
		return nil, nil, err
	}
	ends, err = d.listOffsets(ctx, admin.ListEndOffsets)
	return starts, ends, err
}

func (d *destination) listOffsets(
	ctx context.Context, list func(context.Context, ...string) (kadm.ListedOffsets, error),
) ([]int64, error) {
	// A topic that was made a moment ago may have no leaders yet.
	offsets := make([]int64, d.partitions)
	err := whileRetriable(ctx, func(ctx context.Context) error {
		listed, err := list(ctx, d.name)
		if err != nil {
			return err
		}
		for partition := range offsets {
			found, isListed := listed.Lookup(d.name, int32(partition))
			if !isListed {
				return fmt.Errorf("partition %d is not listed", partition)
			}
			offsets[partition] = found.Offset
		}
		return listed.Error()
	})
	if err != nil {
		return nil, fmt.Errorf("ask for the offsets of topic %q: %w", d.name, err)
	}
	return offsets, nil
}

func (d *destination) leader(ctx context.Context, partition int32) (int32, error) {
	described, err := kadm.NewClient(d.client).Metadata(ctx, d.name)
	if err != nil {
		return 0, err
	}
	topic := described.Topics[d.name]
	if topic.Err != nil {
		return 0, topic.Err
	}
	found, isListed := topic.Partitions[partition]
	if !isListed || found.Leader < 0 {
		return 0, errors.New("it has no leader")
	}
	return found.Leader, nil
}

// producerID is what Kafka knows an idempotent producer by.
type producerID struct {
	ID    int64 `json:"id"`
	Epoch int16 `json:"epoch"`
}

func (d *destination) newProducerID(ctx context.Context) (id producerID, err error) {
	err = whileRetriable(ctx, func(ctx context.Context) (err error) {
		id.ID, id.Epoch, err = d.client.ProducerID(ctx)
		return err
	})
	if err != nil {
		return id, fmt.Errorf("ask kafka.brokers for a producer id: %w", err)
	}
	if id.ID < 0 {
		return id, errors.New("the brokers have no idempotent producers, so records could be sent twice")
	}
	return id, nil
}

// checkWrittenBy reads each partition from its start to its end. It describes the first offset that
// does not hold a record of the producer, or returns "".
func (d *destination) checkWrittenBy(ctx context.Context, id producerID, starts, ends []int64) (string, error) {
	unread := map[int32]kgo.Offset{}
	for partition, start := range starts {
		if start < ends[partition] {
			unread[int32(partition)] = kgo.NewOffset().At(start)
		}
	}
	if len(unread) == 0 {
		return "", nil
	}
	consumer, err := kgo.NewClient(slices.Concat(d.options, []kgo.Opt{
		kgo.ConsumePartitions(map[string]map[int32]kgo.Offset{d.name: unread}),
		kgo.ConsumeResetOffset(kgo.NoResetOffset()),
		kgo.KeepControlRecords(), // the end of another's transaction takes an offset too
		kgo.FetchMaxBytes(2 << 20),
		kgo.MaxConcurrentFetches(1),
		kgo.FetchMaxWait(100 * time.Millisecond),
	})...)
	if err != nil {
		return "", err
	}
	defer consumer.Close()

	next := slices.Clone(starts)
	for !slices.Equal(next, ends) {
		waiting, cancel := context.WithTimeout(ctx, deliveryTimeout)
		fetches := consumer.PollFetches(waiting)
		cancel()
		if err := fetches.Err(); err != nil {
			return "", err
		}
		for record := range fetches.RecordsAll() {
			partition := record.Partition
			if next[partition] == ends[partition] {
				continue
			}
			if record.Offset != next[partition] {
				return fmt.Sprintf("offset %d of partition %d has been compacted away", next[partition], partition), nil
			}
			if record.ProducerID != id.ID {
				return fmt.Sprintf("another producer has written to partition %d", partition), nil
			}
			next[partition]++
		}
	}
	return "", nil
}
