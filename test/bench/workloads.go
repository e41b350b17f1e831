package main

import (
	"context"
	"fmt"
	"log"
	"os"
	"os/exec"
	"regexp"
	"slices"
	"strconv"
	"time"

	"bronzed/packs/studio/generate"
)

// The workloads.
const (
	fans      = "fans"
	wide      = "wide"
	boxOffice = "box-office"
	formats   = "formats"
	scaling   = "scaling"
	tenfold   = "tenfold"
	strained  = "memory"
	topics    = "topics"
)

var workloadNames = []string{fans, wide, boxOffice, formats, scaling, tenfold, strained, topics}

// The jobs.
const (
	plainCopy    = "plain copy"
	wholeJob     = "whole job"
	nestedJob    = "whole job, nested"
	fromCSV      = "CSV"
	fromJSON     = "JSON"
	fromDebezium = "Debezium"
	fromAvro     = "Avro"
	oneCore      = "one core"
	twoCores     = "two cores"
)

const fanSource = "fan_interactions"

type workload struct {
	name string
	runs int
	jobs []job
}

type job struct {
	name    string
	backlog *backlog
	recipe  string   // what the peers call it
	rivals  []string // who runs it besides bronzed
	cores   string   // for taskset; empty means all
}

// A backlog is produced when it is first needed.
type backlog struct {
	options generate.Options
	encode  encoder // nil sends the messages as they are generated
	sent    generate.Report
}

func newBacklog(source string, shape generate.Shape, count int) *backlog {
	until := time.Date(2026, time.December, 1, 0, 0, 0, 0, time.UTC)
	return &backlog{options: generate.Options{Source: source, Shape: shape, Count: count, Seed: 1, Until: until}}
}

// plan returns the chosen workloads, in their order of running.
func (b *bench) plan() []workload {
	events := newBacklog(fanSource, 0, b.events)
	nestedEvents := newBacklog(fanSource, generate.Nested, b.events)
	wideEvents := newBacklog(fanSource, generate.Wide, max(b.events/10, generate.DumpRows))
	dumps := newBacklog("box_office", generate.Dumps, b.events/generate.DumpRows)
	dumpsAsJSON := newBacklog("box_office", generate.DumpsAsJSON, dumps.options.Count*generate.DumpRows)

	changeEvents := newBacklog(fanSource, generate.Nested, b.events)
	changeEvents.encode = asDebezium
	avroEvents := newBacklog(fanSource, 0, b.events)
	avroEvents.encode = asAvro

	// No peer quarantines, so only the backlog that bronzed has to itself has bad events.
	large := newBacklog(fanSource, 0, 10*b.events)
	large.options.BadShare = 0.001

	// The baseline makes no plain copy, as an earlier build may be unable to read that contract's `pii: none`.
	copiers := slices.Concat(peers, []string{flinkStart})
	everyone := slices.Concat(copiers, []string{baseline, reference})

	var chosen []workload
	add := func(name string, runs int, jobs ...job) {
		if slices.Contains(b.workloads, name) {
			chosen = append(chosen, workload{name: name, runs: runs, jobs: jobs})
		}
	}
	add(fans, b.runs,
		job{name: wholeJob, backlog: events, recipe: "whole", rivals: everyone},
		job{name: nestedJob, backlog: nestedEvents},
		job{name: plainCopy, backlog: events, recipe: "copy", rivals: copiers})
	add(wide, b.runs, job{name: wholeJob, backlog: wideEvents, recipe: "whole", rivals: everyone})
	add(boxOffice, b.runs,
		// Flink's CSV format takes a message for one row.
		job{name: fromCSV, backlog: dumps, recipe: "csv", rivals: []string{baseline, pyarrow, bento}},
		job{name: fromJSON, backlog: dumpsAsJSON, rivals: []string{baseline}})
	add(formats, b.runs,
		job{name: fromJSON, backlog: events},
		job{name: fromDebezium, backlog: changeEvents},
		job{name: fromAvro, backlog: avroEvents})
	if slices.Contains(b.workloads, scaling) { // pinnedJobs may log that it is skipped
		add(scaling, b.runs, pinnedJobs(events)...)
	}
	add(tenfold, 1, job{name: wholeJob, backlog: large})
	return chosen
}

// allowedCores matches a list that starts with a range, as in 0-3, or with two cores, as in 0,2.
var allowedCores = regexp.MustCompile(`Cpus_allowed_list:\s*(\d+)(?:-|,(\d+))`)

func pinnedJobs(events *backlog) []job {
	status, _ := os.ReadFile("/proc/self/status")
	cores := allowedCores.FindStringSubmatch(string(status))
	_, err := exec.LookPath("taskset")
	if err != nil || cores == nil {
		log.Print("scaling is skipped: it needs Linux, taskset and two cores")
		return nil
	}

	first := cores[1]
	second := cores[2]
	if second == "" {
		n, _ := strconv.Atoi(first)
		second = strconv.Itoa(n + 1)
	}
	return []job{
		{name: oneCore, backlog: events, cores: first},
		{name: twoCores, backlog: events, cores: first + "," + second},
	}
}

func (b *bench) produce(ctx context.Context, l *backlog) (err error) {
	if l.sent.Messages > 0 {
		return nil
	}

	log.Printf("producing %d messages of %s", l.options.Count, l.options.Source)
	target := generate.Target{
		Brokers:    []string{b.broker},
		Topic:      fmt.Sprint("bench-", time.Now().UnixMilli()),
		Partitions: b.partitions,
	}
	if l.encode != nil {
		l.sent, err = produceEncoded(ctx, l, target)
		return err
	}
	l.sent, err = generate.Produce(ctx, l.options, target)
	return err
}

// rows returns what each lane must have when the job is done.
func (j job) rows() map[string]int64 {
	if j.name == plainCopy {
		return map[string]int64{"main": j.backlog.sent.Messages}
	}
	return j.backlog.sent.Rows
}

// contract returns the name of bronzed's source for the job.
func (j job) contract() string {
	switch j.name {
	case plainCopy:
		return "plain_copy"
	case nestedJob:
		return "nested_events"
	case fromDebezium:
		return "debezium_events"
	case fromAvro:
		return "avro_events"
	}
	return j.backlog.options.Source
}
