//go:build synctests

package sim

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"math/rand/v2"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kmsg"

	"bronzed/test/harness"
	"bronzed/test/harness/effort"
	"bronzed/test/harness/faulty"
)

var (
	schedules = flag.Int("schedules", effort.Size(56, 4), "how many schedules to run")
	firstSeed = flag.Int("seed", 1, "the seed of the first")
)

const (
	stormLasts  = 45 * time.Second
	longestLate = 15 * time.Second
	// Past every age that a sweep goes by.
	worstSkew = 30 * time.Hour
	// So many events fill the smallest files.
	burst = 25
)

// dice is a seeded source that goroutines can share.
type dice struct {
	mu   sync.Mutex
	rand *rand.Rand
}

func newDice(seed, stream int) *dice {
	return &dice{rand: rand.New(rand.NewPCG(uint64(seed), uint64(stream)))}
}

func (d *dice) roll(sides int) int {
	d.mu.Lock()
	defer d.mu.Unlock()
	return d.rand.IntN(sides)
}

func (d *dice) upTo(limit time.Duration) time.Duration { return time.Duration(1 + d.roll(int(limit))) }

// storeFault makes about one call in twelve go wrong, and ledger writes more often.
func (d *dice) storeFault(p *harness.Process, call faulty.Call) error {
	p.Sleep(d.upTo(50 * time.Millisecond))
	sides := 60
	if call.Method == "Create" && strings.Contains(call.Key, "/entries/") {
		sides = 15
	}
	switch d.roll(sides) {
	case 0:
		return faulty.ErrInjected
	case 1:
		_ = call.Do()
		return faulty.ErrInjected
	case 2:
		if call.Writes() {
			time.AfterFunc(d.upTo(longestLate), func() { _ = call.Do() })
		}
		return faulty.ErrInjected
	case 3: // the whole process stalls with the request in its hand
		p.Freeze(d.upTo(2 * sessionTimeout))
		if err := p.AwaitThaw(); err != nil {
			return err
		}
	case 4:
		defer p.Sleep(d.upTo(3 * time.Second))
	}
	return call.Do()
}

// starter starts a process, whose calls go through fault.
type starter func(name string, fault harness.Fault) *harness.Process

// runAndDisturb keeps one process coming and going until the storm ends.
func runAndDisturb(storm context.Context, start starter, slot int, d *dice) (err error) {
	for life := 0; storm.Err() == nil; life++ {
		time.Sleep(d.upTo(4 * time.Second))
		p := start(fmt.Sprintf("%d.%d", slot, life), d.storeFault)
		time.Sleep(d.upTo(15 * time.Second))
		for storm.Err() == nil && d.roll(2) == 0 {
			p.Freeze(d.upTo(2 * sessionTimeout))
			time.Sleep(d.upTo(20 * time.Second))
		}
		var exit error
		if d.roll(2) == 0 {
			p.Kill()
			exit = p.Wait()
		} else {
			exit = p.TryStop()
		}
		// A stop may meet a fault, and say so. Nothing else may end a daemon.
		if exit != nil && !strings.Contains(exit.Error(), "nothing is lost") {
			err = errors.Join(err, exit)
		}
	}
	return err
}

// hasNeighbours picks two schedules in seven, so that they meet every other kind.
func hasNeighbours(seed int) bool { return seed%7 >= 5 }

// runSchedule returns what went wrong, and the daemons' log. With repairs, those race too.
// Some seeds have files so small that batches are sealed by size, and some have clocks that disagree.
// In half of them the daemons compact, and in three of four a command does.
// In three of eight an Iceberg table follows the ledger.
// In some, two of the three processes land other sources too.
func runSchedule(t *testing.T, seed int, withRepairs bool, breakWorld func(*world)) (log string, err error) {
	t.Helper()
	synctest.Test(t, func(t *testing.T) {
		w := newWorld(t)
		if seed%3 == 0 {
			w.Set("batch.min_size", 1000)
			w.Set("batch.max_size", 20_000)
		}
		if seed%2 == 0 {
			w.Set("compaction.every", 3*time.Second)
		}
		if seed%8 < 3 {
			w.Set("iceberg.catalog", "store")
			w.Set("iceberg.grace", 2*time.Second)
		}
		if seed%5 < 2 {
			d := newDice(seed, -3)
			w.skewOf = func() time.Duration { return d.upTo(2*worstSkew) - worstSkew }
		}
		breakWorld(w)

		alone := func(name string, fault harness.Fault) *harness.Process { return w.start(name, false, fault) }
		starters := []starter{alone, alone, alone}
		var neighbours []*world
		if hasNeighbours(seed) {
			f := fleetAround(w)
			neighbours = f.addSeveral("beside", 2)
			starters[1] = f.start
			starters[2] = f.start
		}
		storm, cancel := context.WithTimeout(t.Context(), stormLasts)
		defer cancel()

		var actors sync.WaitGroup
		exits := make([]error, len(starters))
		for slot, start := range starters {
			actors.Go(func() { exits[slot] = runAndDisturb(storm, start, slot, newDice(seed, slot)) })
		}
		for i, neighbour := range neighbours {
			actors.Go(func() {
				for d := newDice(seed, -10-i); storm.Err() == nil; time.Sleep(d.upTo(3 * time.Second)) {
					neighbour.send(d.roll(partitions))
				}
			})
		}
		// A real sweeper waits ten minutes. Safety must not depend on that.
		actors.Go(func() {
			d := newDice(seed, -1)
			sweeper := w.daemon(w.Setup("sweeper", harness.NewProcess(t).Intercept(d.storeFault))).Shipper
			for ; storm.Err() == nil; time.Sleep(d.upTo(2 * time.Second)) {
				_ = sweeper.Sweep(storm, 0)
				_ = sweeper.SweepRetired(storm, 0)
				_, _ = sweeper.AdvanceLoads(storm)
			}
		})
		finishRepairs := func() error { return nil }
		if withRepairs {
			finishRepairs = w.raceRepairs(storm, seed, &actors)
		} else if seed%4 != 3 {
			actors.Go(func() { w.keepCompactingAndDying(storm, newDice(seed, 10)) })
		}
		for d := newDice(seed, -2); storm.Err() == nil; time.Sleep(d.upTo(time.Second)) {
			w.send(d.roll(partitions))
			if seed%3 == 0 && d.roll(15) == 0 {
				for range burst {
					w.send(d.roll(partitions))
				}
			}
			if d.roll(20) == 0 {
				w.broker.Fault(kfake.Fault{Keys: []kmsg.Key{kmsg.OffsetCommit}, Err: kerr.RequestTimedOut})
			}
		}
		actors.Wait()
		time.Sleep(longestLate)
		err = errors.Join(append(exits, finishRepairs(), w.healAfterCompactions())...)
		for _, neighbour := range neighbours {
			if failure := neighbour.healAfterCompactions(); failure != nil {
				err = errors.Join(err, fmt.Errorf("%s: %w", neighbour.name(), failure))
			}
		}
		log = w.Log()
	})
	return log, err
}

func TestSchedules(t *testing.T) {
	// The schedules must really reach the paths that they are for.
	reached := map[string]int{
		"a conflicting ledger entry": 0, "has lost its partitions": 0, "seal_reason=revoke": 0,
		"seal_reason=size":            0,
		"finishing a committed batch": 0, "can never be committed": 0, "cause=reroute": 0, "cause=redrive": 0,
		"cause=erase": 0, "split=true": 0, "split=false": 0, "msg=compacted": 0, "finishing a committed compaction": 0,
		"cause=import": 0, "msg=landed process=1.0 source=beside0": 0,
	}
	for seed := *firstSeed; seed < *firstSeed+*schedules; seed++ {
		log, err := runSchedule(t, seed, seed%4 == 0, func(*world) {})
		if err != nil {
			t.Fatalf("%s\nseed %d: %v\nrun it again with: make sim SIM_FLAGS='-seed %[2]d -schedules 1'",
				log, seed, err)
		}
		for path := range reached {
			reached[path] += strings.Count(log, path)
		}
	}
	t.Logf("%d schedules reached: %v", *schedules, reached)
	for path, times := range reached {
		if times == 0 && *schedules >= 100 {
			t.Errorf("no schedule logged %q", path)
		}
	}
}

func TestSchedulesFailWithoutCreateIfAbsent(t *testing.T) {
	for seed := range 100 {
		_, err := runSchedule(t, seed, false, func(w *world) {
			w.Stores.Main = &faulty.Memory{Overwrites: func(key string) bool {
				return strings.Contains(key, "/entries/")
			}}
		})
		if errors.Is(err, errMiscounted) {
			t.Logf("seed %d: %v", seed, err)
			return
		}
	}
	t.Error("no schedule found an event lost or doubled by a ledger that can be overwritten")
}
