//go:build synctests

package sim

import (
	"maps"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"bronzed/test/harness"
	"bronzed/test/harness/effort"
	"bronzed/test/harness/faulty"
)

var stepFaults = map[string]harness.Fault{
	"fails": func(*harness.Process, faulty.Call) error { return faulty.ErrInjected },
	"loses its reply": func(_ *harness.Process, call faulty.Call) error {
		_ = call.Do()
		return faulty.ErrInjected
	},
	"is never sent, as the process dies": func(p *harness.Process, _ faulty.Call) error {
		p.Kill()
		return harness.ErrKilled
	},
	"is the last before the process dies": func(p *harness.Process, call faulty.Call) error {
		defer p.Kill()
		return call.Do()
	},
	"lands after the process has died": func(p *harness.Process, call faulty.Call) error {
		if p.Kill(); call.Writes() {
			time.AfterFunc(3*time.Second, func() { _ = call.Do() })
		}
		return harness.ErrKilled
	},
}

// strikeEachCall gives strike each fault at each call, until it finds no such call, and
// returns the calls that it hit. Under the race detector the faults take turns.
func strikeEachCall(strike func(call int64, name string, fault harness.Fault) (hit string)) string {
	var hits []string
	names := slices.Sorted(maps.Keys(stepFaults))
	for call := 1; call == 1 || hits[len(hits)-1] != ""; call++ {
		for _, name := range effort.Size(names, names[call%len(names):][:1]) {
			hit := strike(int64(call), name, stepFaults[name])
			hits = append(hits, hit)
			// A read has no effect, so it can only fail or be the end of its process. Those two faults come first.
			method, _, _ := strings.Cut(hit, " ")
			if name == names[1] && method != "HTTP" && !(faulty.Call{Method: method}).Writes() {
				break
			}
		}
	}
	return strings.Join(slices.Compact(hits), "\n")
}

// faultAt lands two batches with a fault at the nth store call that comes
// after prepare. It returns the call that it hit, or "" if there were fewer.
func faultAt(t *testing.T, n int64, name string, fault harness.Fault, prepare func(*world)) (hit string) {
	t.Helper()
	synctest.Test(t, func(t *testing.T) {
		w := newWorld(t)
		prepare(w)
		var calls atomic.Int64
		var struck atomic.Value
		p := w.start("victim", false, func(p *harness.Process, call faulty.Call) error {
			if strings.Contains(call.Key, "/receipts/") {
				time.Sleep(time.Millisecond) // settling runs beside reading, and each call must keep its number
			}
			if calls.Add(1) != n {
				return call.Do()
			}
			struck.Store(call.Method + " " + call.Key)
			return fault(p, call)
		})
		for range 2 {
			for i := range 7 {
				w.send(i % partitions)
			}
			time.Sleep(2 * sessionTimeout)
		}
		err := p.TryStop()
		time.Sleep(sessionTimeout)
		hit, _ = struck.Load().(string)
		if err == nil {
			err = w.heal()
		}
		if err != nil {
			t.Fatalf("when call %d, %s, %s: %v", n, hit, name, err)
		}
	})
	return hit
}

// faultEverywhere tries each kind of fault at every call, and checks that the
// steps that matter were among them.
func faultEverywhere(t *testing.T, prepare func(*world), steps ...string) {
	t.Helper()
	t.Parallel()
	hits := strikeEachCall(func(call int64, name string, fault harness.Fault) string {
		return faultAt(t, call, name, fault, prepare)
	})
	for _, step := range steps {
		if !strings.Contains(hits, step) {
			t.Errorf("no fault hit %q; the calls were:\n%s", step, hits)
		}
	}
}

func TestEachStoreCall(t *testing.T) {
	faultEverywhere(t, func(*world) {},
		"Create ledger/events/entries/000000000001", "Create ledger/events/entries/000000000003",
		"Create ledger/events/receipts/",
		"Create claim/", "Create pending/", "Copy vault/", "Copy quarantine/", "Copy bronze/", "Delete pending/")
}

// The process that recovers can fail too.
func TestEachStoreCallOfRecovery(t *testing.T) {
	dieAfterCommitting := func(w *world) {
		w.send(0)
		_ = w.start("first", true, func(p *harness.Process, call faulty.Call) error {
			if call.Method == "Copy" {
				p.Kill()
				return harness.ErrKilled
			}
			return call.Do()
		}).Wait()
	}
	faultEverywhere(t, dieAfterCommitting, "List pending/", "Read pending/",
		"Create ledger/events/receipts/000000000002")
}
