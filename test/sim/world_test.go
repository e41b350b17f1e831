//go:build synctests

package sim

import (
	"context"
	"errors"
	"fmt"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"

	"bronzed/ingest"
	"bronzed/internal/wire"
	"bronzed/test/harness"
	"bronzed/test/harness/landed"
	"bronzed/test/harness/must"
)

const (
	topic          = "events"
	partitions     = 3
	address        = "localhost:9092"
	sessionTimeout = 6 * time.Second
	usualMaxAge    = 4 * time.Second
	minFileBytes   = 1_000_000
	maxFileBytes   = 2_000_000
)

// Each event has a serial number, so that the files alone show what has become of it.
const contractYAML = `
name: events
format: json
fields:
  - {name: serial, type: integer, required: true}
  - {name: email, type: string, pii: email}
`

// world is a source and its broker, with what has been sent to it.
type world struct {
	*harness.Source
	network  *kfake.VirtualNetwork
	broker   *kfake.Cluster
	producer *kgo.Client
	sent     int
	// encode, if set, makes a record's value of an event.
	encode func(event string) string
	// healWithin is how long a healthy daemon may take to catch up.
	healWithin time.Duration
	// skewOf, if set, gives each daemon's clock its own error.
	skewOf func() time.Duration
	// allowUnmarked lets re-routes and redrives move values out of the vault.
	allowUnmarked bool
	// What repairs have done: landed the broken events, and erased these.
	redriven bool
	erased   map[int]erasure
	account  *account // nil if there is no Snowflake
}

// erasure is what has been erased of an event. The zero value is nothing.
type erasure int

const (
	personalData erasure = iota + 1
	wholeEvent
)

func newWorld(t *testing.T) *world {
	t.Helper()
	w := &world{Source: harness.NewSource(t, topic, address), erased: map[int]erasure{}}
	w.Contract = harness.ParseContract(contractYAML)
	w.UseMemory()
	w.network = new(kfake.VirtualNetwork)
	w.healWithin = 10 * time.Minute
	w.KafkaOptions = []kgo.Opt{kgo.Dialer(w.network.DialContext)}
	w.Set("packs", "none") // every process would read their contracts
	w.Set("kafka.topic", topic)
	w.Set("kafka.session_timeout", sessionTimeout)
	w.Set("batch.min_size", minFileBytes)
	w.Set("batch.max_size", maxFileBytes)
	w.Set("batch.max_age", usualMaxAge)
	w.Set("loader.wait", time.Hour)

	t.Cleanup(func() { time.Sleep(5 * time.Minute) }) // the bubble must not end before its last timer
	w.broker = harness.NewCluster(t,
		kfake.Ports(9092), kfake.ListenFn(w.network.Listen), kfake.SeedTopics(partitions, topic))
	w.producer = w.NewClient(kgo.Dialer(w.network.DialContext), kgo.ProducerLinger(0))
	return w
}

func (w *world) name() string { return w.Settings["source"] }

// nextEvent makes one. Every seventh lacks its required field.
func (w *world) nextEvent() string {
	serial := w.sent
	w.sent++
	if serial%7 == 6 {
		return fmt.Sprintf(`{"broken":%d}`, serial)
	}
	return fmt.Sprintf(`{"serial":%d,"email":"fan%[1]d@mail.example","serial_text":"n%[1]d"}`, serial)
}

// lanesOf says where an event must be, once each.
func (w *world) lanesOf(serial int) map[string]int {
	switch isBroken := serial%7 == 6; {
	case isBroken && !w.redriven:
		return map[string]int{"quarantine": 1}
	case w.erased[serial] == wholeEvent:
		return nil
	case isBroken || w.erased[serial] == personalData:
		return map[string]int{"main": 1}
	}
	return map[string]int{"main": 1, "vault": 1}
}

func (w *world) send(partition int) {
	value := w.nextEvent()
	if w.encode != nil {
		value = w.encode(value)
	}
	err := w.producer.ProduceSync(w.T.Context(),
		&kgo.Record{Topic: w.Topic(), Partition: int32(partition), Value: []byte(value)}).FirstErr()
	if err != nil {
		w.T.Errorf("produce: %v", err)
	}
}

// daemon builds one with a clock of its own.
func (w *world) daemon(setup *wire.Setup) ingest.Config {
	if w.skewOf != nil {
		setup.Overrides.Stores = skewClock(setup.Overrides.Stores, w.skewOf())
	}
	return must.Get(setup.Daemon(w.T.Context()))
}

// start runs a daemon that can be killed and frozen, and whose calls to the stores and to Snowflake go through fault.
func (w *world) start(name string, untilCaughtUp bool, fault harness.Fault) *harness.Process {
	p := harness.NewProcess(w.T)
	setup := w.Setup(name, p.Intercept(fault))
	setup.Overrides.KafkaOptions = []kgo.Opt{kgo.Dialer(p.Dialer(w.network.DialContext))}

	cfg := w.daemon(setup)
	cfg.UntilCaughtUp = untilCaughtUp
	return p.RunDaemon(cfg)
}

// run starts a daemon that meets no fault of its own.
func (w *world) run(name string) *harness.Process { return w.start(name, false, harness.NoFault) }

// crash kills a process, and waits until its group has given it up.
func crash(p *harness.Process) {
	p.Kill()
	_ = p.Wait()
	time.Sleep(sessionTimeout)
}

// heal runs one healthy daemon to the end of the topic, which it must reach in time.
func (w *world) heal() error {
	if err := w.catchUp(); err != nil {
		return err
	}
	return w.check()
}

func (w *world) catchUp() error {
	ctx, cancel := context.WithTimeout(w.T.Context(), w.healWithin)
	defer cancel()
	cfg := w.daemon(w.Setup("healer", nil))
	cfg.UntilCaughtUp = true
	if err := ingest.Run(ctx, nil, cfg); err != nil {
		return fmt.Errorf("after healing: %w", err)
	}
	return nil
}

// check demands every event once, an empty to-do list, and a clean deep audit.
func (w *world) check() error {
	ctx := w.T.Context()
	lake, err := landed.Read(ctx, w.Stores, w.name())
	if err != nil {
		return err
	}
	if err := w.countEvents(lake); err != nil {
		return err
	}
	if pending, err := lake.Pending(ctx); err != nil || len(pending) > 0 {
		return errors.Join(err, fmt.Errorf("pending/ holds %v", pending))
	}
	if w.Settings["loader.kind"] != "none" {
		return errors.Join(lake.Audit(ctx), w.account.check(lake))
	}
	return lake.Audit(ctx)
}
