package supervisor

import (
	"context"
	"errors"
	"log/slog"
	"sync"
	"time"

	"bronzed/ingest"
	"bronzed/internal/lake/trouble"
	"bronzed/internal/monitor"
	"bronzed/internal/source/kafka"
	"bronzed/internal/sys/panics"
	"bronzed/internal/sys/retry"
	"bronzed/schemas"
)

// The pause before a source that has failed is tried again. It doubles from one to the other.
const (
	firstRetry = 2 * time.Second
	lastRetry  = 30 * time.Second
)

// source is one source over the life of the process. Apart from submit, only run's goroutine uses it.
type source struct {
	cfg        *Config
	name       string
	log        *slog.Logger
	troubles   *trouble.Board
	candidates chan Candidate // holds the latest. The zero Candidate withdraws the source.
	ended      chan struct{}
	result     error // set before ended is closed

	// contract is the one in force, or was last. It is nil until there has been a valid one.
	contract *schemas.Contract
	// isWanted is false while the source has no contract to run under.
	isWanted bool
	// hasConsumed is set once it has been in its group. Before that, any valid contract may replace its own.
	hasConsumed bool
	// lackedTopic is set once its topic has been found missing.
	lackedTopic bool

	shown   *monitor.Source // nil without a monitor, and while withdrawn
	attempt *attempt        // nil between two
	retry   <-chan time.Time
	pause   time.Duration
	// hasBatched is true if the last attempt got as far as putting records in a batch.
	hasBatched bool
}

func newSource(cfg *Config, name string) *source {
	s := &source{
		cfg:        cfg,
		name:       name,
		log:        cfg.Log.With("source", name),
		troubles:   trouble.NewBoard(),
		candidates: make(chan Candidate, 1),
		ended:      make(chan struct{}),
		pause:      firstRetry,
	}
	s.show()
	return s
}

// submit replaces any candidate that has not been looked at yet. Only the supervisor's goroutine calls it.
func (s *source) submit(next Candidate) {
	select {
	case <-s.candidates:
	default:
	}
	s.candidates <- next
}

func (s *source) isAlone() bool { return s.cfg.Neighbours == nil }

func (s *source) overIfAlone() chan struct{} {
	if s.isAlone() {
		return s.ended
	}
	return nil
}

func (s *source) show() {
	if s.cfg.Monitor != nil && s.shown == nil {
		s.shown = s.cfg.Monitor.Add(s.name, s.troubles.List)
	}
}

// run is the source's life. It starts after a delay.
func (s *source) run(ctx, untilStop context.Context, delay time.Duration) {
	defer close(s.ended)
	var publisher sync.WaitGroup
	defer publisher.Wait()
	publishing, stopPublishing := context.WithCancel(ctx)
	defer stopPublishing()
	publisher.Go(func() { s.troubles.Publish(publishing, s.cfg.Store, s.name, s.log) })

	if delay > 0 {
		_ = retry.Sleep(untilStop, delay) // after a stop, the attempt ends at once
	}
	first := <-s.candidates
	s.consider(ctx, first)
	if s.cfg.UntilCaughtUp && first.Fault != nil {
		s.result = first.Fault
		return
	}
	s.result = s.supervise(ctx, untilStop)
}

// supervise returns the result of the last attempt, if the process's end or its own has cut that short.
func (s *source) supervise(ctx, untilStop context.Context) error {
	for {
		var attemptEnded <-chan struct{}
		if s.attempt != nil {
			attemptEnded = s.attempt.ended
		}

		select {
		case next := <-s.candidates:
			s.consider(ctx, next)
		case <-s.retry:
			s.start(ctx)
		case <-attemptEnded:
			err := s.finish()
			if s.isAlone() {
				return err
			}
			if err != nil {
				s.fail(err)
			}
			if s.cfg.UntilCaughtUp {
				return err
			}
		case <-untilStop.Done():
			return s.finishAtStop()
		}
	}
}

// finishAtStop passes over a failure to start, which may just have come. Such an attempt has nothing to ship.
func (s *source) finishAtStop() error {
	a := s.attempt
	err := s.finish()
	if err != nil && !s.isAlone() && !s.cfg.UntilCaughtUp && !a.hasConsumed() {
		return nil
	}
	return err
}

func (s *source) start(ctx context.Context) {
	s.retry = nil
	a := newAttempt(s.troubles, s.log, s.hasBatched)
	a.isTopicNew = s.lackedTopic
	s.attempt = a
	contract := s.contract
	shown := s.shown
	go func() {
		defer close(a.ended)
		a.result = panics.Catch(func() error { return s.land(ctx, contract, shown, a) })
	}()
}

// land runs in the attempt's goroutine.
func (s *source) land(ctx context.Context, contract *schemas.Contract, shown *monitor.Source, a *attempt) error {
	landing, err := s.cfg.Build(ctx, contract)
	if err != nil {
		return err
	}
	daemon := landing.Daemon
	daemon.Neighbours = s.cfg.Neighbours
	daemon.UntilCaughtUp = s.cfg.UntilCaughtUp
	daemon.Observer = a
	if a.isTopicNew {
		daemon.Kafka.StartFrom = daemon.Kafka.StartFrom.InNewTopic()
	}
	a.meter = daemon.Meter
	if shown != nil {
		a.monitor = shown.Attach(landing.View)
	}

	if err := ingest.Run(ctx, a.stop, daemon); err != nil {
		return err
	}
	s.log.Info("stopped", "last_entry", daemon.Ledger.Seen().Number)
	return nil
}

// finish stops the attempt, if there is one, and returns its result once it has shipped what it read.
func (s *source) finish() error {
	a := s.attempt
	if a == nil {
		return nil
	}
	close(a.stop)
	<-a.ended
	s.attempt = nil

	hasConsumed, hasRecovered := a.close()
	s.hasConsumed = s.hasConsumed || hasConsumed
	s.hasBatched = a.meter != nil && a.meter.Read().Written.Records > 0
	if hasRecovered {
		s.pause = firstRetry
	}
	return a.result
}

func (s *source) fail(cause error) {
	s.lackedTopic = s.lackedTopic || errors.Is(cause, kafka.ErrNoTopic)
	if s.troubles.Raise(trouble.Stopped, cause) {
		s.log.Error("the source has stopped; the others go on", "error", cause)
	}
	if s.shown != nil {
		s.shown.CountFailure()
	}
	s.retry = time.After(s.pause)
	s.pause = min(2*s.pause, lastRetry)
}

// consider takes up a candidate, or refuses it and goes on as before.
func (s *source) consider(ctx context.Context, next Candidate) {
	if next.Contract == nil && next.Fault == nil {
		s.withdraw()
		return
	}
	s.show()

	refusal := s.check(next)
	switch {
	case refusal == nil:
		s.troubles.Clear(trouble.BadContract)
		s.troubles.Clear(trouble.RefusedContract)
		s.adopt(ctx, next.Contract)
	case s.contract == nil:
		if s.troubles.Raise(trouble.BadContract, refusal) {
			s.log.Error("the source waits for a valid contract; the others go on", "error", refusal)
		}
	default:
		if s.troubles.Raise(trouble.RefusedContract, refusal) {
			s.log.Error("a change to the contract is refused; the old one goes on", "error", refusal)
		}
		s.adopt(ctx, s.contract) // it may have been withdrawn meanwhile
	}
}

func (s *source) check(next Candidate) error {
	if next.Fault != nil {
		return next.Fault
	}
	hasConsumed := s.hasConsumed || s.attempt != nil && s.attempt.hasConsumed()
	if !hasConsumed || next.Contract.HasSameText(s.contract) {
		return nil
	}
	return panics.Catch(func() error { return s.cfg.CheckChange(s.contract, next.Contract) })
}

// adopt has the source run under a contract. What it has read under the last one is shipped first.
func (s *source) adopt(ctx context.Context, contract *schemas.Contract) {
	isSame := s.contract != nil && contract.HasSameText(s.contract)
	if isSame && s.isWanted {
		return
	}
	if s.contract != nil && !isSame {
		s.log.Info("applying a changed contract")
	}
	s.stopForNow()
	s.lackedTopic = s.lackedTopic && contract.TopicName() == s.contract.TopicName()
	s.contract = contract
	s.isWanted = true
	s.pause = firstRetry
	s.start(ctx)
}

// withdraw stops a source whose contract is gone.
func (s *source) withdraw() {
	if s.isWanted {
		s.log.Warn("stopping the source, as its contract is gone")
	}
	s.stopForNow()
	s.isWanted = false
	for _, kind := range trouble.Kinds() {
		s.troubles.Clear(kind)
	}
	if s.shown != nil {
		s.cfg.Monitor.Remove(s.name)
		s.shown = nil
	}
}

func (s *source) stopForNow() {
	s.retry = nil
	if err := s.finish(); err != nil && !errors.Is(err, context.Canceled) {
		s.log.Warn("the source did not stop cleanly; no data is lost", "error", err)
	}
}
