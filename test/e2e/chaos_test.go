//go:build real && chaos

package e2e

import (
	"context"
	"errors"
	"flag"
	"math/rand/v2"
	"os"
	"os/exec"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kerr"

	"bronzed/packs/studio/generate"
	"bronzed/test/harness"
	"bronzed/test/harness/must"
)

var (
	faultCount = flag.Int("faults", 200, "how many faults to inject")
	chaosSeed  = flag.Uint64("seed", 1, "the seed of their order and timing")
)

const (
	groupPrefix     = "chaos-"
	chaosSession    = 2 * time.Second
	eventsPerSecond = 1000
	mostEvents      = 5_000_000
	// Of each source that shares processes with the fans' events.
	neighbourEventsPerSecond = 20
)

var neighbours = []string{"box_office", "marketing_spend"}

// chaos is three daemons, and all that can be done to them. All land the
// fans' events. The first lands nothing else, and the others land the neighbours too.
type chaos struct {
	*site // of the fans' events
	*rand.Rand
	sources []*site         // all of them
	shared  *harness.Source // the settings of a daemon that lands them all
	daemons [3]*exec.Cmd
	admin   *kadm.Client
}

// One round of faults. Restarting a server takes longest, and so is rarest.
var faults = []struct {
	name     string
	perRound int
	inject   func(*chaos)
}{
	{"kill -9", 9, func(c *chaos) { c.replace(c.IntN(len(c.daemons))) }},
	{"SIGSTOP past the session timeout", 8, (*chaos).pause},
	{"a wiped spool", 4, func(c *chaos) { _ = os.RemoveAll(c.Settings["spool.dir"]) }},
	{"deleted group offsets", 2, (*chaos).deleteGroups},
	{"a broker restart", 1, func(c *chaos) { c.crashServer("kafka") }},
	{"a store restart", 1, func(c *chaos) { c.crashServer("s3") }},
}

func (c *chaos) kill(i int) {
	if daemon := c.daemons[i]; daemon != nil {
		_ = daemon.Process.Kill()
		_ = daemon.Wait()
		if daemon.ProcessState.Exited() {
			c.T.Fatalf("a daemon gave up by itself: %s", daemon.ProcessState)
		}
		c.daemons[i] = nil
	}
}

func (c *chaos) replace(i int) {
	c.kill(i)
	if i == 0 {
		c.daemons[i] = c.StartProgram("run")
	} else {
		c.daemons[i] = c.shared.StartProgram("run")
	}
}

func (c *chaos) pause() {
	process := c.daemons[c.IntN(len(c.daemons))].Process
	must.Succeed(c.T, process.Signal(syscall.SIGSTOP))
	time.Sleep(chaosSession + time.Duration(500+c.IntN(2000))*time.Millisecond)
	must.Succeed(c.T, process.Signal(syscall.SIGCONT))
}

// deleteGroups kills the members first, as Kafka refuses otherwise.
func (c *chaos) deleteGroups() {
	for i := range c.daemons {
		c.kill(i)
	}
	for _, source := range c.sources {
		harness.Eventually(c.T, "the group is deleted", func() bool {
			_, err := c.admin.DeleteGroup(c.T.Context(), groupPrefix+source.Settings["source"])
			return err == nil || errors.Is(err, kerr.GroupIDNotFound)
		})
	}
	for i := range c.daemons {
		c.replace(i)
	}
}

func (c *chaos) crashServer(name string) {
	output, err := exec.CommandContext(c.T.Context(), "../../scripts/"+name+".sh", "restart").CombinedOutput()
	if err != nil {
		c.T.Fatalf("restart %s: %v: %s", name, err, output)
	}
}

func newChaos(t *testing.T) *chaos {
	t.Helper()
	c := &chaos{
		site: newSite(t, fans, harness.Getenv(t, "BRONZED_TEST_S3")),
		Rand: rand.New(rand.NewPCG(*chaosSeed, 0)),
	}
	c.Set("kafka.topic", fans) // as its contract has it
	c.Set("kafka.group", groupPrefix+"{source}")
	c.Set("kafka.session_timeout", chaosSession)
	c.Set("batch.max_age", 300*time.Millisecond)
	c.admin = kadm.NewClient(c.NewClient())

	c.sources = []*site{c.site}
	for _, name := range neighbours {
		c.sources = append(c.sources, &site{c.Beside(name)})
	}
	c.shared = c.Beside(fans + "," + strings.Join(neighbours, ","))
	delete(c.shared.Settings, "kafka.topic")
	return c
}

// keepProducing fills every topic until stop is called, which returns what each source was sent.
func (c *chaos) keepProducing() (stop func() []generate.Report) {
	producing, cancel := context.WithCancel(c.T.Context())
	sent := make([]generate.Report, len(c.sources))
	var producers sync.WaitGroup
	for i, source := range c.sources {
		rate := float64(neighbourEventsPerSecond)
		if source == c.site {
			rate = eventsPerSecond
		}
		producers.Go(func() {
			var err error
			sent[i], err = source.produce(producing, mostEvents, rate)
			if !errors.Is(err, context.Canceled) {
				c.T.Errorf("the generator of %s did not last through the faults: %v", source.Topic(), err)
			}
		})
	}
	c.T.Cleanup(producers.Wait)
	return func() []generate.Report {
		cancel()
		producers.Wait()
		return sent
	}
}

func TestChaos(t *testing.T) {
	c := newChaos(t)
	stopProducing := c.keepProducing()
	for i := range c.daemons {
		c.replace(i)
	}
	for _, source := range c.sources {
		c.AwaitLog("msg=landed source="+source.Topic(), 1)
	}

	var order []int
	for len(order) < *faultCount {
		for i, fault := range faults {
			order = append(order, slices.Repeat([]int{i}, fault.perRound)...)
		}
	}
	c.Shuffle(len(order), func(i, j int) { order[i], order[j] = order[j], order[i] })
	injected := map[string]int{}
	for _, i := range order {
		time.Sleep(time.Duration(c.IntN(2000)) * time.Millisecond)
		faults[i].inject(c)
		injected[faults[i].name]++
	}

	sent := stopProducing()
	for i := range c.daemons {
		c.kill(i)
	}
	t.Logf("%d faults: %v", len(order), injected)
	for i, source := range c.sources {
		lake := source.finish(sent[i])
		t.Logf("%s: %d events landed once, in %d entries", source.Topic(), sent[i].Messages, len(lake.Entries))
	}
	for _, path := range []string{
		"a conflicting ledger entry",
		"has lost its partitions",
		"finishing a committed batch",
		"can never be committed",
		"the source has stopped",
	} {
		t.Logf("%d times: %s", strings.Count(c.Log(), path), path)
	}
}
