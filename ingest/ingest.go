// Package ingest runs a source's consumer group: it owns partitions, starts
// each where the ledger says, and feeds their records to the pipeline.
// Its Config is made of internal types, so only this module's commands can run it.
package ingest

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"sync"
	"time"

	"bronzed/batcher"
	"bronzed/internal/lake/ledger"
	"bronzed/internal/lake/ship"
	"bronzed/internal/pipeline"
	"bronzed/internal/source/kafka"
	"bronzed/internal/source/registry"
	"bronzed/internal/sys/panics"
	"bronzed/internal/sys/retry"
	"bronzed/internal/vault"
	"bronzed/router"
	"bronzed/schemas"
)

// Config is what a daemon works with.
type Config struct {
	Kafka    kafka.Config
	Contract *schemas.Contract
	Routing  router.Options
	Registry *registry.Client // for a source of that format
	Batching batcher.Options
	Ledger   *ledger.Ledger
	Vault    *vault.Vault
	Shipper  *ship.Shipper
	Log      *slog.Logger
	Observer Observer // may be nil
	Meter    *Meter   // may be nil

	// Compact, if set, merges small files beside the sessions until its context ends.
	Compact func(context.Context)

	// These are nil for a source that has its process to itself.
	Workers    *pipeline.Workers
	Neighbours *Neighbours

	// UntilCaughtUp ends Run once all that was in the topic at its start has landed.
	UntilCaughtUp bool
	// LoadTimeout is for how long such a run then waits for its receipts.
	LoadTimeout time.Duration
}

// Observer is told what a daemon does, from several goroutines.
type Observer interface {
	// Appended gets each ledger entry of this process, a batch's once it is published.
	Appended(*ledger.Entry)
	// Overtaken counts a commit that was lost to another process.
	Overtaken()
	// Consuming says whether the daemon is in its group and can reach the broker.
	Consuming(bool)
	// SpoolFailed says why a batch was dropped, to be read again.
	SpoolFailed(error)
}

type unobserved struct{}

func (unobserved) Appended(*ledger.Entry) {}
func (unobserved) Overtaken()             {}
func (unobserved) Consuming(bool)         {}
func (unobserved) SpoolFailed(error)      {}

// daemon is the state that outlives a session.
type daemon struct {
	config  Config
	batcher *batcher.Batcher
	metered bool  // someone reads the Meter, so it is worth asking the broker for the lag
	goal    *goal // nil unless UntilCaughtUp
	// abandon ends Run at once, as a crash would.
	abandon context.CancelCauseFunc
	// outOfRange holds the partitions that the last session could not read at the ledger's
	// offset. Its poller appends; runSessions reads and clears it between sessions.
	outOfRange []int32
	// largeResponses is set once a broker has sent more than is worth buffering from each.
	// The poller sets it, and the next session reads it as it starts.
	largeResponses bool
	deadlines      carriedDeadlines
}

// One source of many would go unnoticed if it only logged its failures, and would keep memory that the others need.
// So it stops once a request has kept failing for this long, and whoever runs it tries again.
const retryLimitBesideOthers = 30 * time.Second

// Run lands the topic until stop is closed; then it seals, ships and returns.
// It waits out any outage, unless it has neighbours. Ending ctx abandons all at once, as a crash would,
// which loses nothing either.
func Run(ctx context.Context, stop <-chan struct{}, cfg Config) error {
	d, err := newDaemon(cfg)
	if err != nil {
		return err
	}
	if cfg.Neighbours != nil {
		ctx = retry.WithLimit(ctx, retryLimitBesideOthers)
	}
	ctx, d.abandon = context.WithCancelCause(ctx)
	defer d.abandon(nil)

	// Waits that hold no records end at a graceful stop. Shipping uses ctx, so that it can finish.
	untilStop, cancel := context.WithCancel(ctx)
	defer cancel()
	go func() {
		select {
		case <-stop:
			cancel()
		case <-untilStop.Done():
		}
	}()

	err = d.land(ctx, untilStop)
	if cause := context.Cause(ctx); retry.IsFinal(cause) {
		return cause
	}
	if err != nil {
		return err
	}
	if d.goal != nil && !d.goal.reached {
		return errors.New("stopped before catching up; what was read has landed")
	}
	if d.goal != nil && len(d.goal.missing) > 0 {
		return fmt.Errorf("the other partitions have landed, but %w", d.goal.missing.Err())
	}
	return nil
}

func newDaemon(cfg Config) (*daemon, error) {
	batches, err := batcher.New(cfg.Contract, cfg.Batching)
	if err != nil {
		return nil, err
	}

	d := &daemon{config: cfg, batcher: batches, metered: cfg.Meter != nil}
	if cfg.Meter == nil {
		d.config.Meter = new(Meter)
	}
	if cfg.Observer == nil {
		d.config.Observer = unobserved{}
	}
	if cfg.UntilCaughtUp {
		d.goal = new(goal)
	}
	return d, nil
}

// land runs the sessions, with the loader beside them.
func (d *daemon) land(ctx, untilStop context.Context) error {
	if err := d.prepare(untilStop); err != nil {
		return unlessStopped(ctx, untilStop, err)
	}

	shipped := make(chan struct{})
	loaderDone := make(chan struct{})
	go func() {
		defer close(loaderDone)
		if err := d.config.Shipper.RunLoader(ctx, shipped); err != nil {
			d.abandon(err)
		}
	}()
	defer func() {
		close(shipped)
		<-loaderDone
	}()

	stopCompacting := d.startCompacting(untilStop)
	err := d.runSessions(ctx, untilStop)
	stopCompacting()
	if err != nil {
		return err
	}
	if d.goal == nil || !d.goal.reached {
		return nil
	}

	// No daemon stays behind to clean up the batches that this run has overtaken, or to finish its loads.
	d.config.Shipper.CatchUp(untilStop)
	sweepErr := d.config.Shipper.Sweep(ctx, 0)
	retiredErr := d.config.Shipper.SweepRetired(ctx, 0)
	if err := errors.Join(sweepErr, retiredErr); err != nil {
		return err
	}
	if d.config.LoadTimeout == 0 {
		return nil
	}
	return d.config.Shipper.AwaitReceipts(untilStop, d.config.LoadTimeout)
}

// startCompacting returns a function that ends it. What it leaves unfinished is swept up, as after a crash.
func (d *daemon) startCompacting(ctx context.Context) (stop func()) {
	ctx, cancel := context.WithCancel(ctx)
	var compacting sync.WaitGroup
	if d.config.Compact != nil {
		compacting.Go(func() {
			err := panics.Catch(func() error {
				d.config.Compact(ctx)
				return nil
			})
			if err != nil {
				d.config.Log.Error("compaction has crashed, and is off until the source restarts; landing continues",
					"error", err)
			}
		})
	}
	return func() {
		cancel()
		compacting.Wait()
	}
}

// For how long a run that is meant to end waits for what does not answer.
const (
	brokerTimeout = 10 * time.Second
	storeTimeout  = 30 * time.Second
)

// prepare checks the broker and the stores, and repairs what a crash left.
func (d *daemon) prepare(ctx context.Context) error {
	err := d.firstContact(ctx, "looking at the topic", brokerTimeout, func(ctx context.Context) error {
		err := d.checkBroker(ctx)
		if errors.Is(err, kafka.ErrNoTopic) {
			d.config.Kafka.StartFrom = d.config.Kafka.StartFrom.InNewTopic()
		}
		// Now a refusal is a mistake in the settings. Later it may be a token's brief failure, and is waited out.
		if kafka.IsRefusal(err) {
			return retry.Final(err)
		}
		return d.finalBesideOthers(err)
	})
	if err != nil {
		return err
	}

	if err := d.firstContact(ctx, "checking the stores", storeTimeout, d.config.Shipper.CheckStores); err != nil {
		return err
	}

	return retry.Forever(ctx, d.config.Log, "sweeping", func() error { return d.sweepAtStart(ctx) })
}

// sweepAtStart leaves most failures to a later sweep. But a source that
// stopped because it could not publish a batch is not mended until it can.
func (d *daemon) sweepAtStart(ctx context.Context) error {
	err := d.config.Shipper.Sweep(ctx, 0)
	if d.config.Neighbours != nil && errors.Is(err, ship.ErrUnpublished) && !retry.IsFinal(err) {
		return err
	}
	if err != nil && ctx.Err() == nil {
		d.config.Log.Warn("cleaning up after unfinished batches failed; it will be retried", "error", err)
	}
	return nil
}

// finalBesideOthers marks the errors that a person must mend. A daemon that is alone
// waits them out in its log. One of many stops at once: see retryLimitBesideOthers.
func (d *daemon) finalBesideOthers(err error) error {
	if d.config.Neighbours != nil && (kafka.IsRefusal(err) || errors.Is(err, kafka.ErrNoTopic)) {
		return retry.Final(err)
	}
	return err
}

func (d *daemon) checkBroker(ctx context.Context) error {
	if _, err := d.config.Kafka.Survey(ctx); err != nil {
		return err
	}
	return d.config.Kafka.CheckAccess(ctx)
}

// firstContact retries until try succeeds. It limits the wait only for a run that is
// meant to end, which should not hang on a mistyped address.
func (d *daemon) firstContact(
	ctx context.Context, action string, timeout time.Duration, try func(context.Context) error,
) error {
	if d.config.UntilCaughtUp {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, timeout)
		defer cancel()
	}
	return retry.Forever(ctx, d.config.Log, action, func() error { return try(ctx) })
}

// runSessions recovers from everything in one way: it ends the session, compares
// the ledger with the broker, and starts another from the ledger's offsets.
func (d *daemon) runSessions(ctx, untilStop context.Context) error {
	var pause retry.Backoff
	var voids voidClock
	checker := kafka.NewChecker(d.config.Kafka, d.config.Ledger, d.config.Contract, d.config.Routing.TokenKey)
	for {
		last, topic, err := d.reconcile(untilStop, checker)
		if err != nil {
			return unlessStopped(ctx, untilStop, err)
		}
		if d.goal != nil && d.goal.set(last, topic) {
			if d.goal.awaitMissing(untilStop) {
				continue
			}
			return nil
		}
		if err := topic.Unavailable.Err(); err != nil {
			d.config.Log.Warn("reading the other partitions until all are available", "error", err)
		}

		started := time.Now()
		d.deadlines.forgetLanded(last)
		d.config.Meter.setVoided(voids.advance(last, topic) - d.config.Batching.MaxAge)
		d.config.Meter.begin(d.config.Ledger, topic.Stable)
		err = d.runSession(ctx, untilStop, last, topic)
		d.config.Meter.own(nil)
		d.config.Observer.Consuming(false)

		if err == nil && d.goal.awaitMissing(untilStop) {
			continue
		}
		if errors.Is(err, ship.ErrOvertaken) {
			d.config.Observer.Overtaken()
		}
		if err != nil && d.goal != nil {
			d.goal.reached = false
		}

		if err == nil || ctx.Err() != nil {
			return err
		}
		if errors.Is(err, ship.ErrSpool) || batcher.IsWriteError(err) {
			d.config.Observer.SpoolFailed(err)
		} else if retry.IsFinal(d.finalBesideOthers(err)) {
			return err
		}
		if untilStop.Err() != nil {
			return errorAtStop(err)
		}

		d.config.Log.Warn("reading again from the ledger's offsets", "cause", err)
		// A new epoch is no failure to back off from, and the next may be on its way.
		if time.Since(started) > time.Minute || d.config.Ledger.Seen().Epoch > last.Epoch {
			pause = retry.Backoff{}
		}
		if err := pause.Wait(untilStop); err != nil {
			return unlessStopped(ctx, untilStop, err)
		}
	}
}

// errorAtStop returns what Run reports of a session that failed during a graceful stop.
func errorAtStop(err error) error {
	if errors.As(err, new(shippedError)) {
		return nil // all that was read has landed, and we were to stop anyway
	}
	if errors.Is(err, ship.ErrOvertaken) {
		return nil // the records are another process's by now
	}
	return fmt.Errorf("%w; nothing is lost, as the next run reads those records again", err)
}

// reconcile returns the entry that the next session starts from, and the topic as it is.
func (d *daemon) reconcile(
	ctx context.Context, checker *kafka.Checker,
) (last *ledger.Entry, topic *kafka.State, err error) {
	err = retry.Forever(ctx, d.config.Log, "comparing the ledger with the topic", func() (err error) {
		last, topic, err = checker.Reconcile(ctx, d.config.Log, d.outOfRange, d.reportEvent)
		if err != nil {
			return d.finalBesideOthers(err)
		}
		d.outOfRange = nil
		if err := d.config.Vault.Claim(ctx); err != nil {
			return err
		}
		// A suppression raises the epoch, so none can come during a session.
		erased, err := d.config.Vault.Suppressions(ctx, last)
		d.config.Routing.Erased = erased.ForStream(last.Stream)
		return err
	})
	return last, topic, err
}

// unlessStopped drops an error that only a graceful stop caused.
func unlessStopped(ctx, untilStop context.Context, err error) error {
	if untilStop.Err() != nil && ctx.Err() == nil {
		return nil
	}
	return err
}

func (d *daemon) reportEvent(event *ledger.Entry) {
	d.config.Observer.Appended(event)
	for _, lost := range event.Lost {
		d.config.Log.Error("records are lost: "+event.Note, "partition", lost.Partition,
			"offsets", fmt.Sprintf("%d-%d", lost.Start, lost.End-1), "going_on_at", lost.End, "entry", event.Number)
	}
	switch {
	case event.Number == 1:
		d.config.Log.Info("opened the ledger",
			"stream", event.Stream.ID, "topic", event.Stream.Topic, "offsets", fmt.Sprint(event.Next))
	case event.Kind != ledger.KindGap:
		d.config.Log.Warn(event.Note, "stream", event.Stream.ID, "entry", event.Number)
	}
}
