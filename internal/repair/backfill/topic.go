package backfill

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"
	"golang.org/x/time/rate"

	"bronzed/internal/lake/ledger"
	"bronzed/internal/repair/rewrite"
	"bronzed/internal/sys/retry"
	"bronzed/internal/vault"
	"bronzed/router"
	"bronzed/router/dumpfile"
	"bronzed/schemas"
)

// ProduceOptions are those of Produce.
type ProduceOptions struct {
	Topic  string
	Client []kgo.Opt // the brokers, and how to reach them
	// Rate is in records a second. With 0 there is no limit.
	Rate       float64
	RestorePII bool
	// Again names a series of replays that takes no account of any other. The first has no name.
	Again string
	// DryRun counts the records, and sends none.
	DryRun bool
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
	// PastRetention counts the records that are older than the topic keeps records.
	PastRetention int64 `json:"past_retention"`

	// Earlier counts the records that were in the topic already, from a run that was cut short.
	Earlier int64 `json:"earlier"`
	// FinishedBefore is true if an earlier run finished this replay, so that nothing was sent.
	FinishedBefore bool `json:"finished_before"`
	// NextEntry is the first chosen batch that landed after the replay began, or 0. A replay never grows.
	NextEntry int64 `json:"next_entry"`
	// Repeats is true, in a dry run, if a finished replay has sent some of the same records.
	Repeats bool `json:"repeats"`
}

// deliveryTimeout is for how long the topic may take no record before the replay fails.
const deliveryTimeout = 2 * time.Minute

// Produce sends the chosen batches' records to a topic, each once, and each partition in its order.
//
// The same files always give the same records in the same order. So a run that was cut short needs no checkpoint:
// the count of its records in each partition says where to go on. Its plan, in the main store, has what must not
// have changed for that to hold.
func Produce(ctx context.Context, source rewrite.Source, choice rewrite.Choice, opts ProduceOptions) (Produced, error) {
	reader, err := rewrite.OpenReader(ctx, source)
	if err != nil {
		return Produced{}, err
	}
	if err := reader.CheckChoice(ctx, choice); err != nil {
		return Produced{}, err
	}
	// The replayer only reads numbers and dates, so any key will do.
	routing := router.Options{TokenKey: vault.NewKey(), Limits: source.Routing.Limits}
	replayer, err := router.NewReplayer(source.Contract, routing)
	if err != nil {
		return Produced{}, err
	}

	p := &producer{
		source:   source,
		reader:   reader,
		choice:   choice,
		opts:     opts,
		replayer: replayer,
		limiter:  newLimiter(opts.Rate),
	}
	err = p.runUntilInSequence(ctx)
	return p.result, err
}

func newLimiter(perSecond float64) *rate.Limiter {
	if perSecond <= 0 {
		return rate.NewLimiter(rate.Inf, 1)
	}
	burst := max(1, int(perSecond/100)) // timers are too coarse for single records
	return rate.NewLimiter(rate.Limit(perSecond), burst)
}

// producer is one replay to a topic at work.
type producer struct {
	source   rewrite.Source
	reader   *rewrite.Reader
	choice   rewrite.Choice
	opts     ProduceOptions
	replayer router.Replayer
	limiter  *rate.Limiter

	// Each run sets these anew.
	topic  *destination
	writer *topicWriter // nil in a dry run
	toSkip []int64      // by partition, how many of the next records the topic already has
	result Produced
}

// runUntilInSequence starts again when a partition has more of the records than were counted. That happens
// if a killed run's last request arrives after the count, or if another run is at work.
func (p *producer) runUntilInSequence(ctx context.Context) error {
	var pause retry.Backoff
	var reached int64
	lastProgress := time.Now()
	for {
		err := p.run(ctx)
		if p.result.Earlier > reached {
			reached = p.result.Earlier
			lastProgress = time.Now()
		}
		if !errors.Is(err, errOutOfSequence) || time.Since(lastProgress) > deliveryTimeout {
			return err
		}
		if err := pause.Wait(ctx); err != nil {
			return err
		}
	}
}

func (p *producer) run(ctx context.Context) (err error) {
	p.result = Produced{}
	if err := p.refuseDuringErasure(ctx); err != nil {
		return err
	}
	p.topic, err = openDestination(ctx, p.opts, p.reader.View.Last().Stream)
	if err != nil {
		return err
	}
	defer p.topic.client.Close()

	// A crash before this has sent nothing.
	plan, err := p.findOrMakePlan(ctx)
	if err != nil {
		return err
	}
	p.result.NextEntry, err = p.firstBatchAfter(ctx, plan.LastEntry)
	if err != nil {
		return err
	}
	if plan.finished {
		p.result.FinishedBefore = true
		return nil
	}

	// A crash here leaves the start of each partition's records in the topic.
	if err := p.sendRest(ctx, plan); err != nil || p.opts.DryRun {
		return err
	}

	// A crash here leaves a replay that the next run finds complete.
	return p.recordFinished(ctx, plan)
}

func (p *producer) refuseDuringErasure(ctx context.Context) error {
	last, err := p.reader.View.Update(ctx)
	if err != nil {
		return err
	}
	unfinished, err := p.source.Ledger.UnfinishedErasures(ctx, last)
	if err != nil || len(unfinished) == 0 {
		return err
	}
	return fmt.Errorf("the erasure that entry %d began has not finished, "+
		"so the replay would send those people's data; wait for the erasure, or run it again", unfinished[0])
}

func (p *producer) firstBatchAfter(ctx context.Context, entry int64) (int64, error) {
	for batch, err := range p.reader.View.Batches(ctx, entry+1, p.reader.View.Last().Number, ledger.Narrowing{}) {
		if err != nil {
			return 0, err
		}
		if p.choice.Has(batch) {
			return batch.Origin.Number, nil
		}
	}
	return 0, nil
}

func (p *producer) sendRest(ctx context.Context, plan *topicPlan) (err error) {
	p.toSkip, err = p.countSent(ctx, plan)
	if err != nil {
		return err
	}
	for _, count := range p.toSkip {
		p.result.Earlier += count
	}
	if !p.opts.DryRun {
		p.writer, err = newTopicWriter(p.topic, plan.Producer, p.toSkip)
		if err != nil {
			return err
		}
	}

	countedRevision := p.reader.View.Last().Revision
	err = p.reader.Each(ctx, "producing", 1, plan.LastEntry, p.choice, func(listed ledger.BatchFiles) error {
		p.result.Batches++
		return p.reader.View.Read(ctx, listed.Origin, func(batch ledger.BatchFiles) error {
			// What is skipped must be what was sent.
			if p.reader.View.Last().Revision != countedRevision && slices.Max(p.toSkip) > 0 {
				return errors.New("a repair changed the files during the replay")
			}
			return p.sendBatch(ctx, batch)
		})
	})
	if err != nil {
		return fmt.Errorf("%w. Run the same command again to go on", err)
	}
	return nil
}

// filesOf returns the files from which a batch's records are rebuilt.
func (p *producer) filesOf(batch ledger.BatchFiles) []ledger.CommittedFile {
	return batch.Select(func(f ledger.File) bool {
		if f.InVault && !p.opts.RestorePII {
			return false
		}
		return p.choice.HasLane(f) || f.Lane == schemas.VaultLane
	})
}

func (p *producer) sendBatch(ctx context.Context, batch ledger.BatchFiles) error {
	for record, err := range p.reader.Files.Records(ctx, p.source.Contract, p.filesOf(batch)) {
		if err != nil {
			return err
		}
		if err := p.send(ctx, record); err != nil {
			return err
		}
	}

	for _, file := range ledger.Files(batch.Files) {
		if file.IsQuarantine() && file.InVault && !p.opts.RestorePII && p.choice.HasLane(file) {
			p.result.Withheld += file.Rows
		}
	}
	if p.opts.DryRun {
		return nil
	}
	return p.writer.flush(ctx)
}

func (p *producer) send(ctx context.Context, record router.Record) error {
	if record.StoredRows() != nil {
		record.Value = p.dumpAsMessage(record)
		if record.Value == nil {
			return nil // it was erased
		}
	}
	partition := record.Partition % int32(len(p.toSkip))
	if p.toSkip[partition] > 0 {
		p.toSkip[partition]--
		return nil
	}

	p.result.Records++
	p.result.Bytes += int64(len(record.Key) + len(record.Value))
	if partition != record.Partition {
		p.result.Moved++
	}
	if p.topic.wouldExpire(record.StoredTimestamp()) {
		p.result.PastRetention++
	}
	if p.opts.DryRun {
		return nil
	}
	if err := p.limiter.Wait(ctx); err != nil {
		return err
	}
	return p.writer.add(ctx, partition, record)
}

func (p *producer) dumpAsMessage(record router.Record) []byte {
	rows := record.StoredRows()
	first := rows[0]
	if len(rows) == 1 && first.Number == 0 && first.Object != nil && p.replayer.ReadsAlikeAsJSON(record) {
		return first.Object // it may have been a JSON message
	}
	return dumpfile.Join(p.source.Contract, record)
}
