package replay

import (
	"context"
	"errors"
	"fmt"
	"sync/atomic"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"
	"golang.org/x/time/rate"

	"bronzed/internal/ledger"
	"bronzed/router"
	"bronzed/schemas"
)

// Topic is where records are produced again.
type Topic struct {
	Name    string
	Options []kgo.Opt // the brokers, and how to reach them
	// Rate is in records a second. With 0 there is no limit.
	Rate       float64
	RestorePII bool
}

// Produced is what a replay to a topic sent, or would.
type Produced struct {
	Batches int   `json:"batches"`
	Records int64 `json:"records"`
	Bytes   int64 `json:"bytes"`
	// Moved counts the records whose partition the topic lacks.
	Moved int64 `json:"moved"`
	// Withheld counts the quarantined rows that are in the vault, and so were left out.
	Withheld int64 `json:"withheld"`
}

const (
	// The broker has the last word on a record's size.
	largestRecord  = 512 << 20
	bufferedBytes  = 64 << 20
	recordOverhead = 256
	// The client's own limit would count from a record's timestamp, which is old.
	deliveryTimeout = 2 * time.Minute
)

// Produce sends the chosen batches' records to a topic, each partition in its order.
func (c Config) Produce(ctx context.Context, choice Choice, to Topic) (Produced, error) {
	j, err := c.newJobOnLedger(ctx)
	if err != nil {
		return Produced{}, err
	}
	if unfinished, err := j.Ledger.UnfinishedErasures(ctx, j.view.Last()); err != nil {
		return Produced{}, err
	} else if len(unfinished) > 0 {
		return Produced{}, fmt.Errorf("the erasure that entry %d began has not finished, so those people would be sent; wait for it, or run it again", unfinished[0])
	}
	p := &producer{job: j, Topic: to, limiter: rate.NewLimiter(rate.Inf, 1)}
	// It only reads numbers and dates, so any key will do.
	if p.router, err = router.New(j.Contract, router.Options{TokenKey: router.NewKey(), Limits: j.Routing.Limits}); err != nil {
		return Produced{}, err
	}
	if to.Rate > 0 {
		p.limiter = rate.NewLimiter(rate.Limit(to.Rate), max(1, int(to.Rate/100))) // timers are too coarse for single records
	}
	options := append([]kgo.Opt{kgo.ClientID("bronzed"), kgo.DisableClientMetrics()}, to.Options...)
	batchBytes, err := p.describeTopic(ctx, options)
	if err != nil {
		return Produced{}, err
	}
	p.client, err = kgo.NewClient(append(options, kgo.DefaultProduceTopic(to.Name), kgo.RecordPartitioner(kgo.ManualPartitioner()),
		kgo.MaxBufferedRecords(bufferedBytes/recordOverhead+1), kgo.BrokerMaxWriteBytes(2*largestRecord), kgo.ProducerBatchMaxBytes(batchBytes))...)
	if err != nil {
		return Produced{}, err
	}
	defer p.client.Close()
	err = j.all(ctx, "producing", choice, func(h ledger.Holding) error {
		err := j.read(ctx, h.Origin, func(h ledger.Holding) error { return p.sendBatch(ctx, h, choice) })
		if err != nil {
			return fmt.Errorf("%w. All before it is sent, and some of it may be; go on with --batch %d-", err, h.Origin.Number)
		}
		p.Batches++
		return nil
	})
	return p.Produced, err
}

type producer struct {
	*job
	Topic
	Produced
	client     *kgo.Client
	router     *router.Router
	limiter    *rate.Limiter
	partitions int32
	buffered   int
	failure    atomic.Pointer[error]
}

// describeTopic counts the partitions, and returns how large a batch the topic takes.
func (p *producer) describeTopic(ctx context.Context, options []kgo.Opt) (batchBytes int32, err error) {
	ctx, cancel := context.WithTimeout(ctx, 10*time.Second)
	defer cancel()
	admin, err := kadm.NewOptClient(options...)
	if err != nil {
		return 0, err
	}
	defer admin.Close()
	metadata, err := admin.Metadata(ctx, p.Name)
	if err != nil {
		return 0, fmt.Errorf("ask kafka.brokers about topic %q: %w", p.Name, err)
	}
	topic := metadata.Topics[p.Name]
	if p.partitions = int32(len(topic.Partitions)); topic.Err != nil || p.partitions == 0 {
		return 0, errors.Join(fmt.Errorf("topic %q is absent or refused; create it, with as many partitions as the source's", p.Name), topic.Err)
	}
	if own := p.view.Last().Stream; own.Topic == p.Name && own.Cluster == metadata.Cluster {
		return 0, fmt.Errorf("topic %q is the source's own, so every record would land a second time", p.Name)
	}
	// Without the right to read its limit, Kafka's default is the safe guess.
	batchBytes = 1_000_000
	configs, _ := admin.DescribeTopicConfigs(ctx, p.Name)
	for _, config := range configs {
		for _, setting := range config.Configs {
			if setting.Key == "max.message.bytes" {
				_, _ = fmt.Sscan(setting.MaybeValue(), &batchBytes)
			}
		}
	}
	return min(max(batchBytes, 512), largestRecord), nil
}

func (p *producer) sendBatch(ctx context.Context, h ledger.Holding, choice Choice) error {
	files := h.Select(func(f ledger.File) bool {
		return (choice.hasLane(f) || f.Lane == schemas.VaultLane) && (p.RestorePII || !f.InVault)
	})
	for record, err := range p.reader.Records(ctx, p.Contract, files) {
		if err == nil {
			err = p.send(ctx, record)
		}
		if err != nil {
			return err
		}
	}
	for _, held := range h.Select(func(f ledger.File) bool { return f.IsQuarantine() && f.InVault && !p.RestorePII && choice.hasLane(f) }) {
		p.Withheld += held.Rows
	}
	return p.flush(ctx)
}

func (p *producer) send(ctx context.Context, record router.Record) error {
	out := &kgo.Record{Partition: record.Partition % p.partitions, Key: record.Key, Value: record.Value, Timestamp: record.Timestamp}
	if stored := record.Stored; len(stored) == 1 && stored[0].Number == 0 && stored[0].Object != nil && p.router.ReadsAlikeAsJSON(record) {
		out.Value = stored[0].Object // it may have been a JSON message
	} else if stored != nil {
		if out.Value = router.JoinDump(stored); out.Value == nil {
			return nil // it was erased
		}
	}
	if out.Timestamp.IsZero() {
		out.Timestamp = time.UnixMilli(-1) // how Kafka says that there is none
	}
	for _, h := range record.Headers {
		out.Headers = append(out.Headers, kgo.RecordHeader(h))
	}
	size := len(out.Key) + len(out.Value)
	if p.Records, p.Bytes = p.Records+1, p.Bytes+int64(size); out.Partition != record.Partition {
		p.Moved++
	}
	if p.DryRun {
		return nil
	}
	if err := p.limiter.Wait(ctx); err != nil {
		return err
	}
	p.client.Produce(ctx, out, func(_ *kgo.Record, err error) {
		if err != nil {
			p.failure.CompareAndSwap(nil, new(fmt.Errorf("produce offset %d of partition %d: %w", record.Offset, record.Partition, err)))
		}
	})
	if p.buffered += size + recordOverhead; p.buffered > bufferedBytes || p.failure.Load() != nil {
		return p.flush(ctx)
	}
	return nil
}

func (p *producer) flush(ctx context.Context) error {
	p.buffered = 0
	ctx, cancel := context.WithTimeoutCause(ctx, deliveryTimeout, fmt.Errorf("the broker did not take the records within %s", deliveryTimeout))
	defer cancel()
	err := p.client.Flush(ctx)
	if err != nil {
		err = context.Cause(ctx)
	}
	if failure := p.failure.Load(); failure != nil {
		return *failure
	}
	return err
}
