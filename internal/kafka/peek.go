package kafka

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"
)

const peekBytes = 1 << 20

// Glimpse is what lies ahead in a partition.
type Glimpse struct {
	Offset    int64     // before it there is no committed record or marker
	Found     bool      // there is one at Offset
	Timestamp time.Time // its own, if it has one
}

// Peek looks at a partition from an offset on, outside any group.
func Peek(ctx context.Context, client *kgo.Client, topic kadm.TopicDetail, partition int32, from int64) (Glimpse, error) {
	wanted := kmsg.NewFetchRequestTopicPartition()
	wanted.Partition, wanted.FetchOffset, wanted.PartitionMaxBytes = partition, from, peekBytes
	request := kmsg.NewPtrFetchRequest()
	request.IsolationLevel = 1 // read committed
	request.Topics = []kmsg.FetchRequestTopic{{Topic: topic.Topic, TopicID: topic.ID, Partitions: []kmsg.FetchRequestTopicPartition{wanted}}}
	response, err := request.RequestWith(ctx, client.Broker(int(topic.Partitions[partition].Leader)))
	if err != nil {
		return Glimpse{}, err
	}
	if len(response.Topics) != 1 || len(response.Topics[0].Partitions) != 1 {
		return Glimpse{}, errors.Join(fmt.Errorf("no answer for partition %d", partition), kerr.ErrorForCode(response.ErrorCode))
	}
	answer := &response.Topics[0].Partitions[0]
	fetched, next := kgo.ProcessFetchPartition(kgo.ProcessFetchPartitionOpts{
		KeepControlRecords: true, Offset: from, IsolationLevel: kgo.ReadCommitted(), Topic: topic.Topic, Partition: partition,
	}, answer, kgo.DefaultDecompressor(), nil)
	switch {
	case len(fetched.Records) > 0:
		return Glimpse{Offset: fetched.Records[0].Offset, Found: true, Timestamp: TimestampOf(fetched.Records[0])}, fetched.Err
	case len(answer.RecordBatches) == 0:
		return Glimpse{Offset: answer.LastStableOffset}, fetched.Err
	}
	return Glimpse{Offset: next}, fetched.Err
}

// TimestampOf is zero for a record that has none.
func TimestampOf(r *kgo.Record) time.Time {
	if r.Timestamp.UnixMilli() < 0 { // how Kafka says so
		return time.Time{}
	}
	return r.Timestamp
}
