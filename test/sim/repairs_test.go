//go:build synctests

package sim

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/apache/arrow/go/v17/parquet/compress"

	"bronzed/internal/inspect/audit"
	"bronzed/internal/lake/ledger"
	"bronzed/internal/repair/backfill"
	"bronzed/internal/repair/erase"
	"bronzed/internal/repair/rewrite"
	"bronzed/test/harness"
	"bronzed/test/harness/effort"
	"bronzed/test/harness/faulty"
	"bronzed/test/harness/landed"
	"bronzed/test/harness/must"
)

// Arrow makes its one decoder on first use, and that must not be inside a bubble.
func init() { must.Get(compress.GetCodec(compress.Codecs.Zstd)).Decode(nil, nil) }

// Under this contract the broken events land too.
var fixedContract = harness.ParseContract(strings.Replace(contractYAML, "required: true",
	"required: true, aliases: [broken]", 1))

func addressOf(serial int) string { return fmt.Sprintf("fan%d@mail.example", serial) }

// repairs builds a command under fixedContract. Its calls go through intercept, unless that is nil.
func (w *world) repairs(intercept faulty.Interceptor) rewrite.Config {
	setup := w.Setup("repair", intercept)
	// Some schedules give the daemons tiny files. A repair keeps the usual ones.
	setup.Settings.Batch.MinSize = minFileBytes
	setup.Settings.Batch.MaxSize = maxFileBytes
	setup.Settings.Batch.MaxAge = time.Minute

	// The tables follow the daemons' contract.
	cfg := w.Repair(setup)
	cfg.Source.Contract = fixedContract
	return cfg
}

// repair is a command. Making one notes in the world what it will have done.
type repair func(context.Context, rewrite.Config) error

func yes[T any](T) bool { return true }

func (w *world) reroute() repair {
	w.redriven = true
	return func(ctx context.Context, cfg rewrite.Config) error {
		// It may get to a batch before an erasure does.
		route := rewrite.RouteOptions{AllowErasing: true, AllowUnmarked: w.allowUnmarked}
		_, err := rewrite.Reroute(ctx, cfg, rewrite.Choice{}, rewrite.RerouteOptions{Route: route})
		return err
	}
}

func (w *world) redrive() repair {
	w.redriven = true
	return func(ctx context.Context, cfg rewrite.Config) error {
		_, err := rewrite.Redrive(ctx, cfg, rewrite.Choice{}, rewrite.RouteOptions{AllowUnmarked: w.allowUnmarked})
		return err
	}
}

func (w *world) erase(events bool, serials ...int) repair {
	var people erase.People
	for _, serial := range serials {
		people.Emails = append(people.Emails, addressOf(serial))
		w.erased[serial] = personalData
		if events {
			w.erased[serial] = wholeEvent
		}
	}
	return func(ctx context.Context, cfg rewrite.Config) error {
		_, err := erase.Erase(
			ctx,
			[]erase.Target{{Config: cfg}},
			erase.Options{People: people, Events: events, Confirm: yes[erase.Record]},
		)
		return err
	}
}

// importEvents uses the daemons' contract.
func (w *world) importEvents(count int) repair {
	var lines string
	for range count {
		lines += w.nextEvent() + "\n"
	}
	name := filepath.Join(w.T.TempDir(), "old.jsonl")
	if err := os.WriteFile(name, []byte(lines), 0o600); err != nil {
		w.T.Fatal(err)
	}
	input := backfill.Input{Name: "old.jsonl", Open: func(context.Context) (*os.File, error) { return os.Open(name) }}
	return func(ctx context.Context, cfg rewrite.Config) error {
		cfg.Source.Contract = w.Contract
		return backfill.Import(ctx, cfg,
			backfill.ImportOptions{Inputs: []backfill.Input{input}, Report: func(backfill.Imported) {}})
	}
}

// attempt runs a command as a process that fault may kill.
func (w *world) attempt(run repair, fault harness.Fault) *harness.Process {
	p := harness.NewProcess(w.T)
	cfg := w.repairs(p.Intercept(fault))
	return p.Run(func(ctx context.Context) error { return run(ctx, cfg) })
}

func (w *world) auditDeeply() error {
	lake, err := landed.Read(w.T.Context(), w.Stores, topic)
	if err != nil {
		return err
	}
	return lake.Audit(w.T.Context(), audit.OpenErasure) // a command may just have been killed
}

// raceRepairs has commands race with each other and with the daemons, and die.
// The function that it returns runs each to its end.
func (w *world) raceRepairs(storm context.Context, seed int, actors *sync.WaitGroup) (finish func() error) {
	all := []repair{
		w.compact(),
		w.importEvents(7),
		w.erase(false, 1, 8),
		w.erase(true, 2, 9),
		w.compact(),
		w.reroute(),
		w.redrive(),
		w.compact(),
	}
	for i := range 7 { // so that those who are erased have been sent
		w.send(i % partitions)
	}
	faults := make([]error, 2)
	for slot := range faults {
		actors.Go(func() {
			d := newDice(seed, 10+slot)
			for storm.Err() == nil && faults[slot] == nil {
				p := w.attempt(all[d.roll(len(all))], d.storeFault)
				death := time.AfterFunc(d.upTo(20*time.Second), p.Kill)
				_ = p.Wait()
				death.Stop()
				faults[slot] = errors.Join(w.auditBesideLateCopies(), w.checkSnapshot())
				time.Sleep(d.upTo(2 * time.Second))
			}
		})
	}
	return func() error {
		p := w.start("catching-up", true, harness.NoFault)
		err := errors.Join(append(faults, p.Wait())...)
		for _, run := range all {
			err = errors.Join(err, run(w.T.Context(), w.repairs(nil)))
		}
		return err
	}
}

// auditBesideLateCopies allows what a request that lands late can cause, until the next sweep.
func (w *world) auditBesideLateCopies() error {
	err := w.auditDeeply()
	if err != nil && strings.Count(err.Error(), "audit: retired_file") != strings.Count(err.Error(), "audit: ") {
		return err
	}
	return nil
}

var everyRepair = map[string]func(*world) repair{
	"reroute":      (*world).reroute,
	"redrive":      (*world).redrive,
	"erase":        func(w *world) repair { return w.erase(false, 1, 3) },
	"erase events": func(w *world) repair { return w.erase(true, 1, 3) },
	"import":       func(w *world) repair { return w.importEvents(7) },
	"expire": func(w *world) repair {
		w.sent = 0 // none may be left
		return func(ctx context.Context, cfg rewrite.Config) error {
			_, err := rewrite.Expire(ctx, cfg, time.Now().Add(time.Hour), yes)
			return err
		}
	},
}

// faultInRepair strikes a command's nth write, and returns that call, or "" if there were fewer.
func (w *world) faultInRepair(
	run repair, counts func(faulty.Call) bool, n int64, fault harness.Fault,
) (hit string, err error) {
	var calls atomic.Int64
	var struck atomic.Value
	_ = w.attempt(run, func(p *harness.Process, call faulty.Call) error {
		if !counts(call) || calls.Add(1) != n {
			return call.Do()
		}
		struck.Store(call.Method + " " + call.Key)
		return fault(p, call)
	}).Wait()
	hit, _ = struck.Load().(string)
	time.Sleep(sessionTimeout)
	if err := w.auditDeeply(); err != nil {
		return hit, fmt.Errorf("before any repair: %w", err)
	}
	if err := run(w.T.Context(), w.repairs(nil)); err != nil {
		return hit, fmt.Errorf("run again: %w", err)
	}
	return hit, w.check()
}

func (w *world) landOneBatch() error {
	for i := range 7 {
		w.send(i % partitions)
	}
	return w.heal()
}

func TestEachWriteOfEachRepair(t *testing.T) {
	isWrite := func(call faulty.Call) bool { return call.Writes() && !strings.HasPrefix(call.Key, "probe/") }
	for _, command := range effort.Cases(2, slices.Sorted(maps.Keys(everyRepair))) {
		t.Run(command, func(t *testing.T) {
			t.Parallel()
			hits := strikeEachCall(func(call int64, name string, fault harness.Fault) (hit string) {
				synctest.Test(t, func(t *testing.T) {
					w := newWorld(t)
					err := w.landOneBatch()
					if err == nil {
						hit, err = w.faultInRepair(everyRepair[command](w), isWrite, call, fault)
					}
					if err != nil {
						t.Fatalf("when %s %s: %v", hit, name, err)
					}
				})
				return hit
			})
			if !strings.Contains(hits, "/entries/") || !strings.Contains(hits, "/receipts/") {
				t.Errorf("the faults hit only:\n%s", hits)
			}
		})
	}
}

func TestAnAbandonedRewriteIsVoidedAfterAnHour(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		w := newWorld(t)
		if err := w.landOneBatch(); err != nil {
			t.Fatal(err)
		}
		wake := make(chan struct{})
		stalled := w.attempt(w.erase(false, 1), func(_ *harness.Process, call faulty.Call) error {
			if call.Method == "Create" && strings.HasSuffix(call.Key, "entries/000000000004.json") && call.Writes() {
				<-wake // entry 3 is its suppression
			}
			return call.Do()
		})
		w.producer.Close() // whose timers would tick through the wait
		time.Sleep(58 * time.Minute)
		daemon := w.run("sweeper")
		time.Sleep(7 * time.Minute)
		crash(daemon)
		lake := w.Lake()
		last := lake.Entries[len(lake.Entries)-1]
		if last.Kind != ledger.KindVoid || len(must.Get(lake.Pending(t.Context()))) > 0 {
			t.Errorf("the last entry is a %s, or files are left in pending/", last.Kind)
		}
		// Should it wake, it loses its commit and starts again.
		close(wake)
		if err := errors.Join(stalled.Wait(), w.check()); err != nil {
			t.Fatal(err)
		}
	})
}
