package ingest_test

import (
	"context"
	"fmt"
	"sync/atomic"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kmsg"

	"bronzed/ingest"
	"bronzed/test/faulty"
)

// startMetered runs a daemon until the test ends.
func (r *rig) startMetered() *ingest.Meter {
	cfg, ended := r.config(), make(chan struct{})
	cfg.Meter = new(ingest.Meter)
	go func() {
		defer close(ended)
		_ = ingest.Run(r.Context(), nil, cfg) // it is abandoned, not stopped
	}()
	r.Cleanup(func() { <-ended })
	return cfg.Meter
}

func (r *rig) awaitPositions(meter *ingest.Meter, want string) {
	r.Helper()
	r.eventually("the positions are "+want, func() bool { return fmt.Sprint(meter.Read().Partitions) == want })
}

func TestAStoresOutageShowsAsLagAndNotAsAStall(t *testing.T) {
	r := newRig(t, 2)
	var away atomic.Bool
	r.stores = faulty.Intercept(r.stores, func(_ context.Context, call faulty.Call) error {
		if away.Load() {
			return faulty.ErrInjected
		}
		return call.Do()
	})
	r.batching.MaxAge = 50 * time.Millisecond
	meter := r.startMetered()
	r.send(0, "ant bee")
	r.awaitPositions(meter, "[{0 2 2 2} {1 0 0 0}]")
	r.eventually("the spool is empty", func() bool { return len(meter.Read().Held) == 0 })

	away.Store(true)
	for sealed, word := range []string{"cat", "dog"} {
		r.send(1, word)
		r.eventually("a batch waits", func() bool { held := meter.Read().Held; return len(held) > sealed && held[sealed].Sealed })
	}
	r.send(1, "eel")
	r.eventually("a record waits behind them", func() bool { return meter.Read().Read.Records == 5 })
	reading := meter.Read()
	r.expect("positions, written, stalled", fmt.Sprint(reading.Partitions, reading.Written.Records, reading.Stalled), "[{0 2 2 2} {1 0 3 3}] 4 0s")

	away.Store(false)
	r.awaitPositions(meter, "[{0 2 2 2} {1 3 3 3}]")
}

// Each broker has its own fetches, so one can fail the poller while the other serves it.
func TestAPartitionThatAWorkingBrokerWithholdsIsStalledWhileAnotherFlows(t *testing.T) {
	cluster := newFake(t, kfake.NumBrokers(2))
	r := newRigOn(t, cluster.ListenAddrs()[0], 2)
	for partition := range int32(2) {
		r.expect("moving a partition", cluster.MoveTopicPartition(r.kafka.Topic, partition, partition), "<nil>")
	}
	r.kafka.SessionTimeout = time.Minute // a new session would start the count again
	var healed atomic.Bool
	cluster.ControlKey(int16(kmsg.Fetch), func(request kmsg.Request) (kmsg.Response, error, bool) {
		cluster.KeepControl()
		if fetch, _ := request.(*kmsg.FetchRequest); healed.Load() || cluster.CurrentNode() == 1 || fetch.MaxWaitMillis == 0 { // only the poller waits
			return nil, nil, false //nolint:nilnil // kfake answers it
		}
		time.Sleep(10 * time.Millisecond) // kfake's SleepControl has a data race
		return request.ResponseKind(), nil, true
	})
	meter := r.startMetered()
	r.awaitPositions(meter, "[{0 0 0 0} {1 0 0 0}]")
	r.send(0, "ant")
	r.eventually("it is stalled", func() bool { return meter.Read().Stalled > 0 })
	r.send(1, "bee")
	r.awaitPositions(meter, "[{0 0 0 1} {1 0 1 1}]")
	r.expect("stalled, after the other partition has moved", meter.Read().Stalled > 0, "true")

	healed.Store(true)
	r.awaitPositions(meter, "[{0 0 1 1} {1 0 1 1}]")
	r.eventually("it is not stalled", func() bool { return meter.Read().Stalled == 0 })
}
