//go:build synctests

package sim

import (
	"context"
	"fmt"
	"io"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"os"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"bronzed/internal/lake/trouble"
	"bronzed/internal/source/kafka"
	"bronzed/internal/source/registry"
	"bronzed/internal/supervisor"
	"bronzed/schemas"
	"bronzed/test/harness"
	"bronzed/test/harness/faulty"
	"bronzed/test/harness/must"
)

// patient is the source that something is done to, with the means to do it from inside its process.
type patient struct {
	source *world
	fleet  *fleet
	// onCall sees each of the process's calls to a store, and may fail it.
	onCall atomic.Pointer[func(faulty.Call) error]
	// onBuild may change each run of the source.
	onBuild atomic.Pointer[func(*supervisor.Landing)]
	// panicsInPoll makes its poller panic at a record.
	panicsInPoll atomic.Bool
}

// OnFetchRecordUnbuffered implements kgo.HookFetchRecordUnbuffered.
func (p *patient) OnFetchRecordUnbuffered(record *kgo.Record, polled bool) {
	if polled && record.Topic == p.source.name() && p.panicsInPoll.Load() {
		panic(string(record.Value))
	}
}

func (p *patient) start() *harness.Process {
	p.fleet.site.KafkaOptions = []kgo.Opt{kgo.WithHooks(p)}
	process, cfg := p.fleet.prepare("shared", func(_ *harness.Process, call faulty.Call) error {
		if onCall := p.onCall.Load(); onCall != nil {
			if err := (*onCall)(call); err != nil {
				return err
			}
		}
		return call.Do()
	})

	build := cfg.Build
	cfg.Build = func(ctx context.Context, contract *schemas.Contract) (supervisor.Landing, error) {
		landing, err := build(ctx, contract)
		if onBuild := p.onBuild.Load(); onBuild != nil && contract.Name == p.source.name() {
			(*onBuild)(&landing)
		}
		return landing, err
	}
	return process.RunSources(cfg)
}

// ailment makes a source fail, and returns its cure.
type ailment func(*patient) (cure func())

func badContract(p *patient) func() {
	name := p.source.name()
	p.fleet.write(name, strings.Replace(contractOf(name), "integer", "integre", 1))
	return func() { p.fleet.write(name, contractOf(name)) }
}

func anotherKey(p *patient) func() {
	w := p.source
	key := w.Settings["vault.key"]
	w.Set("vault.key", harness.NewKey())
	w.CatchUp()
	w.Set("vault.key", key)
	return func() {
		setup := w.Setup("accept", nil)
		checker := kafka.NewChecker(setup.Topic(), w.Ledger(), w.Contract, setup.Settings.Vault.Key)
		must.Get(checker.Accept(w.T.Context(), slog.New(slog.DiscardHandler), kafka.AnotherKey, nil))
	}
}

func noTopic(p *patient) func() {
	w := p.source
	must.Succeed(w.T, w.broker.DeleteTopic(w.name()))
	return func() {
		must.Succeed(w.T, w.broker.CreateTopic(w.name(), partitions, nil))
		w.producer.PurgeTopicsFromProducing(w.name())
	}
}

func deniedTopic(p *patient) func() {
	return p.source.broker.Fault(kfake.Fault{
		Keys:  []kmsg.Key{kmsg.Fetch},
		Topic: p.source.name(),
		Err:   kerr.TopicAuthorizationFailed,
		Count: -1,
	}).Remove
}

func deniedGroup(p *patient) func() {
	return p.source.broker.Fault(kfake.Fault{
		Keys:  []kmsg.Key{kmsg.Heartbeat, kmsg.JoinGroup},
		Group: "sim-" + p.source.name(),
		Err:   kerr.GroupAuthorizationFailed,
		Count: -1,
	}).Remove
}

func refusedPrefix(prefix string) ailment {
	return func(p *patient) func() {
		p.onCall.Store(new(func(call faulty.Call) error {
			if strings.HasPrefix(call.Key, prefix) {
				return faulty.ErrInjected
			}
			return nil
		}))
		return func() { p.onCall.Store(nil) }
	}
}

func panicInPoller(p *patient) func() {
	p.panicsInPoll.Store(true)
	return func() { p.panicsInPoll.Store(false) }
}

func panicInLoader(p *patient) func() {
	p.onCall.Store(new(func(call faulty.Call) error { //nolint:unparam // onCall's type
		if call.Method == "Create" && strings.HasPrefix(call.Key, "ledger/sick/receipts/") {
			panic("in the loader")
		}
		return nil
	}))
	return func() { p.onCall.Store(nil) }
}

// panicInRouting gives the router a contract that no file can have: one without a rule for its lane.
func panicInRouting(p *patient) func() {
	torn := harness.ParseContract(contractOf(p.source.name()))
	torn.Rules = nil
	p.onBuild.Store(new(func(landing *supervisor.Landing) { landing.Daemon.Contract = torn }))
	return func() { p.onBuild.Store(nil) }
}

// panicInLookUp gives the source a client of no registry. Schemas are fetched in goroutines of their own.
func panicInLookUp(p *patient) func() {
	p.onBuild.Store(new(func(landing *supervisor.Landing) { landing.Daemon.Registry = new(registry.Client) }))
	p.source.encode = withSchemaID
	return func() { p.onBuild.Store(nil) }
}

func withSchemaID(event string) string { return "\x00\x00\x00\x00\x01" + event }

func TestASourceFailsAloneAndRunsAgainWhenMended(t *testing.T) {
	const isLater = true
	for name, tc := range map[string]struct {
		ail     ailment
		isLater bool // it comes once the source runs
		kind    trouble.Kind
		cause   string
	}{
		"a bad contract":          {badContract, !isLater, trouble.BadContract, "integre"},
		"a halt":                  {anotherKey, !isLater, trouble.Stopped, "bronzed accept"},
		"a missing topic":         {noTopic, !isLater, trouble.Stopped, "does not exist"},
		"a deleted topic":         {noTopic, isLater, trouble.Stopped, "does not exist"},
		"a denied topic":          {deniedTopic, !isLater, trouble.Stopped, "refuses access to topic"},
		"a topic denied later":    {deniedTopic, isLater, trouble.Stopped, "refuses access to topic"},
		"a denied group":          {deniedGroup, !isLater, trouble.Stopped, "refuses access to group"},
		"a group denied later":    {deniedGroup, isLater, trouble.Stopped, "refuses access to group"},
		"a panic in routing":      {panicInRouting, !isLater, trouble.Stopped, "router.(*Router)"},
		"a panic in the poller":   {panicInPoller, isLater, trouble.Stopped, "(*session).poll"},
		"a panic in the loader":   {panicInLoader, isLater, trouble.Stopped, "writeReceipt"},
		"a refused ledger":        {refusedPrefix("ledger/sick/"), !isLater, trouble.Stopped, "injected fault"},
		"a refused upload":        {refusedPrefix("pending/sick/"), isLater, trouble.Stopped, "injected fault"},
		"a refused bronze folder": {refusedPrefix("bronze/sick/"), isLater, trouble.Stopped, "injected fault"},
	} {
		t.Run(name, func(t *testing.T) {
			withFleet(t, func(f *fleet) {
				const maxAge = 10 * time.Second // longer than it takes to count as mended
				f.site.Set("batch.max_age", maxAge)
				sick := f.add("sick")
				p := &patient{source: sick, fleet: f}

				var process *harness.Process
				if tc.isLater {
					process = p.start()
					sick.sendSome()
					time.Sleep(settling)
				}
				cure := tc.ail(p)
				if !tc.isLater {
					process = p.start()
				}
				if sick.broker.TopicInfo(sick.name()) != nil {
					sick.sendSome()
				}

				time.Sleep(settling)
				f.first.expectOnTime(maxAge, 5)
				for range retrying / time.Second { // the note stays while the source is tried again
					sick.expectTrouble(tc.kind, tc.cause)
					time.Sleep(time.Second)
				}
				f.first.expectNoTrouble()

				cure()
				time.Sleep(retrying)
				sick.expectNoTrouble()
				sick.sendSome()
				time.Sleep(maxAge)
				f.expectOnce(f.first, sick)
				process.Stop()
			})
		})
	}
}

func TestAPanicWhileASchemaIsFetchedStopsOnlyItsSource(t *testing.T) {
	withFleet(t, func(f *fleet) {
		p := &patient{source: f.add("sick"), fleet: f}
		panicInLookUp(p)
		process := p.start()
		p.source.sendSome()
		time.Sleep(settling)

		p.source.expectTrouble(trouble.Stopped, "(*Client).lookUp")
		f.first.expectOnTime(usualMaxAge, 1)
		process.Kill()
	})
}

// startRegistry returns the URL of one that has a JSON schema for every id, and answers 503 while isDown.
// It must be started outside the bubble, whose clock stands still while a connection is open.
func startRegistry(t *testing.T, isDown *atomic.Bool) string {
	t.Helper()
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Connection", "close")
		if isDown.Load() {
			w.WriteHeader(http.StatusServiceUnavailable)
			return
		}
		_, _ = io.WriteString(w, `{"schemaType": "JSON", "schema": "{}"}`)
	}))
	t.Cleanup(server.Close)
	return server.URL
}

func TestARegistryThatIsDownHoldsUpOnlyItsSources(t *testing.T) {
	var isDown atomic.Bool
	isDown.Store(true)
	url := startRegistry(t, &isDown)

	withFleet(t, func(f *fleet) {
		f.site.Set("registry.url", url)
		sources := f.addSeveral("framed", 6) // more than there are turns
		for _, w := range sources {
			f.write(w.name(), strings.Replace(contractOf(w.name()), "format: json", "format: registry", 1))
			// Together they have more than the memory for fetched records.
			w.encode = func(event string) string { return withSchemaID(event) + strings.Repeat(" ", 200_000) }
			w.sendSome()
			w.sendSome()
		}

		process := f.run()
		f.first.expectOnTime(usualMaxAge, 15)
		must.Contain(f.t, f.site.Log(), "to free memory for other sources")
		time.Sleep(retrying)
		for _, w := range sources {
			found := w.troubles()
			if len(found) != 1 || !strings.Contains(found[0].Cause, "schema registry") {
				f.t.Errorf("%s has the troubles %+v", w.name(), found)
			}
		}

		isDown.Store(false)
		time.Sleep(retrying)
		for _, w := range sources {
			w.expectNoTrouble()
		}
		process.Stop()
		f.expectOnce(append(sources, f.first)...)
	})
}

func TestAFailingSpoolIsNotedUntilABatchLands(t *testing.T) {
	withFleet(t, func(f *fleet) {
		idle := f.add("idle")
		process := f.run()
		spool := f.site.Settings["spool.dir"]
		must.Succeed(f.t, os.RemoveAll(spool))
		must.Succeed(f.t, os.WriteFile(spool, nil, 0o600))

		f.first.sendSome()
		time.Sleep(5 * time.Minute) // a note that was not renewed would count for nothing by now
		f.first.expectTrouble(trouble.Spool, "spool")
		idle.expectNoTrouble()

		must.Succeed(f.t, os.Remove(spool))
		time.Sleep(retrying)
		f.first.expectNoTrouble()
		process.Stop()
		f.expectOnce(f.first)
	})
}

func TestANoteGoesWithItsProcess(t *testing.T) {
	withFleet(t, func(f *fleet) {
		sick := f.add("sick")
		noTopic(&patient{source: sick})

		process := f.run()
		sick.expectTrouble(trouble.Stopped, "does not exist")
		process.Stop()
		sick.expectNoTrouble()

		process = f.run()
		crash(process)
		sick.expectTrouble(trouble.Stopped, "does not exist")
		time.Sleep(3 * time.Minute)
		sick.expectNoTrouble()
	})
}

func TestUntilCaughtUpLandsTheOthersAndNamesThoseThatFailed(t *testing.T) {
	withFleet(t, func(f *fleet) {
		catchUp := func() error {
			process, cfg := f.prepare("once", harness.NoFault)
			cfg.UntilCaughtUp = true
			return process.RunSources(cfg).AwaitExit()
		}
		healthy := f.addSeveral("healthy", 6)
		for _, w := range healthy {
			w.sendSome()
		}
		bad := f.add("bad")
		missing := f.add("missing")
		cureContract := badContract(&patient{source: bad, fleet: f})
		cureTopic := noTopic(&patient{source: missing})

		must.Contain(f.t, fmt.Sprint(catchUp()),
			"2 of 9 sources failed", "bad: ", "integre", "missing: ", "does not exist")
		f.expectOnce(healthy...)
		bad.expectNoTrouble()

		cureContract()
		cureTopic()
		bad.sendSome()
		must.Succeed(f.t, catchUp())
		f.expectOnce(bad)
	})
}

func TestAStopFailsOnlyIfASourceCannotShipWhatItHasRead(t *testing.T) {
	withFleet(t, func(f *fleet) {
		f.site.Set("batch.max_age", time.Hour)
		sick := f.add("sick")
		noTopic(&patient{source: f.add("missing")})
		p := &patient{source: sick, fleet: f}

		process := p.start()
		sick.sendSome()
		time.Sleep(settling)
		process.Stop()
		f.expectOnce(sick)

		process = p.start()
		sick.sendSome()
		f.first.sendSome()
		time.Sleep(settling)
		refusedPrefix("pending/sick/")(p)
		must.Contain(f.t, fmt.Sprint(process.TryStop()), "1 of 3 sources failed", "sick: ", "nothing is lost")
		f.expectOnce(f.first)
		must.Succeed(f.t, sick.heal())
	})
}

func TestOneNamedSourceEndsItsProcessWhenItFails(t *testing.T) {
	withFleet(t, func(f *fleet) {
		sick := f.add("sick")
		f.site.Set("source", sick.name())
		deniedTopic(&patient{source: sick})
		err := f.start("alone", harness.NoFault).AwaitExit()
		must.Contain(f.t, fmt.Sprint(err), "refuses access to topic")
	})
}
