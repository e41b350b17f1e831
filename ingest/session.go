package ingest

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"maps"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"

	"bronzed/batcher"
	"bronzed/internal/lake/ledger"
	"bronzed/internal/pipeline"
	"bronzed/internal/source/kafka"
	"bronzed/internal/sys/panics"
	"bronzed/internal/sys/retry"
)

// session is one membership of the group, with one pipeline, under one epoch.
type session struct {
	daemon *daemon
	config *Config // the daemon's

	epoch  int64
	stream ledger.Stream
	// unstarted are the partitions that this stream must not read.
	unstarted []int32

	client   *kgo.Client
	fetched  *fetchMemory
	pipeline *pipeline.Pipeline
	turns    turns

	// finish ends the session once what it has read is shipped; abort drops that.
	finish, abort context.CancelCauseFunc

	// For watch, which must not wait for mu.
	joined, awaitsOthers atomic.Bool
	fenced               fenceHook
	outage               outageHook

	// mu guards owned, and is held across Submit and Flush to keep them apart.
	// The client never runs a revoke between a poll and its AllowRebalance, so
	// the records in hand are always of the present assignment.
	mu    longLock
	owned positions // the group's callbacks add and remove partitions, and the poller advances them

	// Only the poller uses these.
	read      offsets        // how far each partition was read, also one that is no longer owned
	unchecked map[int32]bool // partitions whose logs must be compared with their positions before they are read on
}

// longLock is a mutex for holding across waits. With a sync.Mutex, a
// simulation's clock would stand still for as long as anyone waits for it.
type longLock chan struct{}

func (l longLock) Lock()   { l <- struct{}{} }
func (l longLock) Unlock() { <-l }

const (
	// A revoke may have two full batches to upload.
	rebalanceTimeout = 3 * time.Minute
	leaveTimeout     = 5 * time.Second
)

// runSession returns nil after a graceful stop, or at the goal.
func (d *daemon) runSession(ctx, untilStop context.Context, last *ledger.Entry, topic *kafka.State) (err error) {
	s := d.newSession(last, topic)

	working, abort := context.WithCancelCause(ctx)
	defer abort(nil)
	s.abort = abort
	s.pipeline, err = pipeline.Start(working, pipeline.Config{
		Contract: d.config.Contract,
		Routing:  d.config.Routing,
		Batcher:  d.batcher,
		Workers:  d.config.Workers,
		Ship:     s.ship,
		Meter:    &d.config.Meter.pipeline,
		Registry: d.config.Registry,
		Stop:     untilStop.Done(),
		Origin:   batcher.Origin{Stream: last.Stream.ID, Topic: last.Stream.Topic, Revision: last.Revision},
	})
	if err != nil {
		return retry.Final(err)
	}
	defer func() {
		abort(nil)
		s.pipeline.Wait()
		d.deadlines.add(d.config.Ledger.Seen(), s.read, s.pipeline.Dropped())
	}()

	reading, finish := context.WithCancelCause(s.pipeline.Context())
	defer finish(nil)
	s.finish = finish
	ignoreStop := context.AfterFunc(untilStop, func() { finish(errDone) })
	defer ignoreStop()

	connected, disconnect := context.WithCancel(ctx)
	defer disconnect()
	s.mu.Lock() // the client's callbacks may run before it is returned
	s.client, err = d.config.Kafka.NewClient(append(s.options(), kgo.WithContext(connected))...)
	if err == nil && d.config.Neighbours != nil {
		s.setResting(true)
	}
	s.mu.Unlock()
	if err != nil {
		return retry.Final(err)
	}

	var watching sync.WaitGroup
	watching.Go(func() { s.guard(func() { s.watch(reading) }) })
	if d.config.Neighbours != nil {
		watching.Go(func() { s.guard(func() { s.takeTurns(reading) }) })
	}
	s.guard(func() { s.poll(reading) })
	err = s.shipRest(context.Cause(reading))
	abort(nil)
	watching.Wait()

	// Leaving lets the others take over at once, but is not worth a long wait.
	giveUpLeaving := time.AfterFunc(leaveTimeout, disconnect)
	defer giveUpLeaving.Stop()
	s.client.CloseAllowingRebalance()

	if s.fenced.seen.Load() {
		return retry.Final(fmt.Errorf("another process has joined group %q as %q; give each its own kafka.instance_id",
			d.config.Kafka.Group, d.config.Kafka.InstanceID))
	}
	return err
}

// guard runs a part of the session. A panic in it drops all that was read.
func (s *session) guard(part func()) {
	err := panics.Catch(func() error {
		part()
		return nil
	})
	if err != nil {
		s.abort(err)
	}
}

func (d *daemon) newSession(last *ledger.Entry, topic *kafka.State) *session {
	s := &session{
		daemon:    d,
		config:    &d.config,
		epoch:     last.Epoch,
		stream:    last.Stream,
		unstarted: last.Unstarted,
		fetched:   newFetchMemory(d.config.Batching.Memory, d.largeResponses),
		turns:     turns{fed: make(chan struct{}, 1), idleLimit: leastIdleLimit, dry: map[int32]dryTail{}},
		mu:        make(longLock, 1),
		owned:     positions{},
		read:      offsets{},
		unchecked: map[int32]bool{},
	}
	s.fetched.neighbours = d.config.Neighbours
	s.fetched.isResting = &s.turns.isResting
	for partition := range topic.Unavailable {
		s.unchecked[partition] = true
	}
	return s
}

// shipRest ships what was read before polling ended for a cause. It returns the session's result.
func (s *session) shipRest(cause error) error {
	if errors.Is(cause, errDone) {
		return s.flush(batcher.SealShutdown)
	}

	if err := s.flush(batcher.SealRevoke); err != nil {
		return err
	}
	return shippedError{cause}
}

var errDone = errors.New("done")

// shippedError is the end of a session that had shipped all that it read.
type shippedError struct{ error }

func (e shippedError) Unwrap() error { return e.error }

func (s *session) options() []kgo.Opt {
	k := &s.config.Kafka
	options := []kgo.Opt{
		kgo.ConsumerGroup(k.Group),
		kgo.ConsumeTopics(k.Topic),
		kgo.SessionTimeout(k.SessionTimeout),
		kgo.RebalanceTimeout(rebalanceTimeout),
		kgo.WithLogger(clientLog{log: s.config.Log}),
		kgo.DisableAutoCommit(),
		kgo.BlockRebalanceOnPoll(),
		kgo.OnPartitionsAssigned(func(context.Context, *kgo.Client, map[string][]int32) {
			s.joined.Store(true)
			s.config.Observer.Consuming(true)
		}),
		kgo.AdjustFetchOffsetsFn(s.assign),
		kgo.OnPartitionsRevoked(s.revoke),
		kgo.OnPartitionsLost(s.lose),

		kgo.FetchIsolationLevel(kgo.ReadCommitted()),
		kgo.KeepControlRecords(),                    // markers let a range pass the end of a transaction
		kgo.ConsumeResetOffset(kgo.NoResetOffset()), // the client must never skip on its own
		kgo.MetadataMinAge(time.Second),
		kgo.Rack(k.Rack),
		kgo.WithHooks(&s.outage),
	}
	options = slices.Concat(options, s.fetched.options(), s.paceOptions())
	if k.InstanceID != "" {
		options = append(options, kgo.InstanceID(k.InstanceID), kgo.WithHooks(&s.fenced))
	}
	return options
}

// paceOptions say how often the client talks to the broker unasked. A refresh of its metadata finds added partitions.
func (s *session) paceOptions() []kgo.Opt {
	heartbeat := s.config.Kafka.SessionTimeout / 5
	if s.config.Neighbours == nil {
		return []kgo.Opt{kgo.HeartbeatInterval(min(heartbeat, 3*time.Second)), kgo.MetadataMaxAge(15 * time.Second)}
	}
	return []kgo.Opt{
		kgo.HeartbeatInterval(min(heartbeat, 10*time.Second)),
		kgo.MetadataMaxAge(slowRounds * watchEvery),
		kgo.ConnIdleTimeout(3 * slowRounds * watchEvery), // or each look at the topic would log in anew
		kgo.DisableFetchSessions(),                       // a broker keeps only a thousand, for all of its clients
	}
}

// fenceHook notes that a process with the same instance id has taken this member's place.
// If this one joined again, the two would evict each other for ever.
type fenceHook struct{ seen atomic.Bool }

// OnGroupManageError implements kgo.HookGroupManageError.
func (h *fenceHook) OnGroupManageError(err error) {
	if errors.Is(err, kerr.FencedInstanceID) {
		h.seen.Store(true)
	}
}

// assign starts new partitions at the ledger's offsets, whatever the group has committed.
func (s *session) assign(
	ctx context.Context, added map[string]map[int32]kgo.Offset,
) (map[string]map[int32]kgo.Offset, error) {
	var last *ledger.Entry
	err := retry.Forever(ctx, s.config.Log, "reading the ledger", func() (err error) {
		last, err = s.config.Ledger.Last(ctx)
		return err
	})
	if err != nil {
		return nil, err
	}
	if last.Epoch != s.epoch {
		s.abort(errNewEpoch)
		return nil, errNewEpoch
	}

	s.mu.Lock()
	defer s.mu.Unlock()
	starts := added[s.config.Kafka.Topic]
	for partition := range starts {
		s.owned[partition] = last.Position(partition)
		// Given the epoch, the client would check the log too. It misses some cuts, and believes any broker.
		starts[partition] = kgo.NewOffset().At(last.Next[partition]).WithEpoch(ledger.NoLeaderEpoch)
	}
	s.config.Meter.own(s.owned)
	if len(starts) > 0 {
		s.config.Log.Info("reading",
			"topic", s.config.Kafka.Topic, "group", s.config.Kafka.Group,
			"partitions", fmt.Sprint(slices.Sorted(maps.Keys(s.owned))))
	}
	return added, nil
}

var errNewEpoch = errors.New("another process has recorded an event in the ledger, such as a new stream or an erasure")

// revoke ships what was read before the next owner looks at the ledger. If that
// takes too long, the group moves on, and one of the two loses its commit.
func (s *session) revoke(_ context.Context, _ *kgo.Client, revoked map[string][]int32) {
	s.mu.Lock()
	defer s.mu.Unlock()
	partitions := revoked[s.config.Kafka.Topic]
	for _, partition := range partitions {
		delete(s.owned, partition)
	}
	if len(partitions) > 0 {
		_ = s.pipeline.Flush(batcher.SealRevoke) // a failed pipeline ends the session by itself
		s.config.Meter.own(s.owned)
	}
}

// lose still ships what was read. That may cost a new owner its batch, but if
// it is the broker that has gone, ours may be the only copy.
func (s *session) lose(_ context.Context, _ *kgo.Client, lost map[string][]int32) {
	if len(lost[s.config.Kafka.Topic]) > 0 {
		s.finish(errors.New("this process has lost its partitions: the consumer group dropped it, " +
			"or the group's broker is unreachable"))
	}
}

func (s *session) flush(reason batcher.SealReason) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.pipeline.Flush(reason)
}

// These are keyed by partition.
type (
	offsets   = map[int32]int64
	positions = map[int32]ledger.Position
)

// clientLog passes on what the Kafka client has to say, at the debug level.
type clientLog struct{ log *slog.Logger }

func (l clientLog) Level() kgo.LogLevel {
	if l.log.Enabled(context.Background(), slog.LevelDebug) {
		return kgo.LogLevelInfo
	}
	return kgo.LogLevelNone
}

func (l clientLog) Log(_ kgo.LogLevel, message string, attributes ...any) {
	l.log.Debug("kafka: "+message, attributes...)
}
