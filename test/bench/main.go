// Command bench lands seeded backlogs with bronzed, a reference loop and its
// peers in turn, checks what they wrote, and prints what each cost. `make bench`
// runs it from the repository's root, with a real Kafka.
//
// Results go to standard output as Markdown. A wrong output fails the run, and a
// slow one does not.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"log"
	"os"
	"os/signal"
	"runtime"
	"slices"
	"strings"
	"syscall"

	"bronzed/internal/vault"
	"bronzed/packs/studio/generate"
)

type bench struct {
	events, partitions, runs int
	workloads, contenders    []string
	keep, baseline, chart    string
	strain                   string
	deep, reroute            bool

	broker, scratch string
	registry        string // its URL
	key             []byte
}

func main() {
	b := &bench{broker: os.Getenv("BRONZED_TEST_KAFKA"), key: vault.NewKey()}
	flag.IntVar(&b.events, "events", 1_000_000,
		"fan events in the backlog, of about 400 bytes each; the other backlogs follow from it")
	flag.IntVar(&b.partitions, "partitions", 6, "partitions of each topic")
	flag.IntVar(&b.runs, "runs", 5, "runs of each contender")
	choiceFlag(&b.workloads, "workloads", workloadNames)
	choiceFlag(&b.contenders, "contenders", contenderNames)
	flag.StringVar(&b.strain, "strain", "",
		"of the memory workload, run only the backlogs whose names have this `text`")
	flag.StringVar(&b.baseline, "baseline", "", "also run this earlier build of bronzed, a `program`")
	flag.StringVar(&b.chart, "chart", "", "draw the first workload's CPU-seconds in this SVG `file`")
	flag.StringVar(&b.keep, "keep", "", "keep each contender's last output in this new `folder`")
	flag.BoolVar(&b.deep, "deep", false,
		"also decode every value that bronzed lands of fans, to look for personal data and compare three readers")
	flag.BoolVar(&b.reroute, "reroute", false,
		"then re-route all that bronzed has landed of fans, and check that instead")
	referenceTopic := flag.String("reference", "", "only run the reference loop, on this `topic`")
	metering := flag.Bool("meter", false, "only run the command after --, and print its cost as JSON")
	flag.Parse()
	log.SetFlags(0)

	sizesAreValid := b.events >= generate.DumpRows && b.partitions >= 1 && b.runs >= 1
	hasCommand := flag.NArg() > 0
	if !sizesAreValid || hasCommand != *metering {
		log.Printf("bench: give only flags, with -events of at least %d, and -partitions and -runs of at least 1",
			generate.DumpRows)
		os.Exit(2)
	}

	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	var err error
	switch {
	case *metering:
		err = meter(ctx, flag.Args())
	case *referenceTopic != "":
		err = referenceLoop(ctx, b.broker, *referenceTopic, b.events)
	default:
		err = b.run(ctx)
	}
	stop()
	if err != nil {
		log.Fatal("bench: ", err)
	}
}

// choiceFlag defines a flag that picks some of all, and by default every one.
func choiceFlag(chosen *[]string, name string, all []string) {
	*chosen = all
	flag.Func(name, "comma-separated `names` (default "+strings.Join(all, ",")+")", func(list string) error {
		*chosen = strings.Split(list, ",")
		for _, one := range *chosen {
			if !slices.Contains(all, one) {
				return fmt.Errorf("%q is none of %s", one, strings.Join(all, ", "))
			}
		}
		return nil
	})
}

func (b *bench) run(ctx context.Context) error {
	if b.broker == "" {
		return errors.New("BRONZED_TEST_KAFKA is not set; use `make bench`")
	}

	scratch, err := os.MkdirTemp("", "bronzed-bench-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(scratch)
	b.scratch = scratch

	registry := newRegistry()
	defer registry.Close()
	b.registry = registry.URL()

	contenders, err := b.prepare(ctx)
	if err != nil {
		return err
	}

	fmt.Printf("%d cores, %d partitions. Each figure is a median, with the least and the most in brackets.\n",
		runtime.NumCPU(), b.partitions)
	needsChart := b.chart != "" // it is of the first workload
	for _, w := range b.plan() {
		measured, err := b.compete(ctx, w, contenders)
		if err != nil {
			return fmt.Errorf("%s: %w", w.name, err)
		}
		if len(measured) == 0 {
			continue
		}
		fmt.Print(measured.table())
		fmt.Print(measured.ratios())
		if needsChart {
			if err := os.WriteFile(b.chart, []byte(measured.chart()), 0o644); err != nil {
				return err
			}
			needsChart = false
		}
	}

	if slices.Contains(b.workloads, strained) {
		if err := b.measureMemory(ctx); err != nil {
			return err
		}
	}
	if slices.Contains(b.workloads, topics) {
		return b.measureTopics(ctx)
	}
	return nil
}
