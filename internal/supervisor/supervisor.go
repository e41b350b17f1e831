// Package supervisor runs the sources of one process. It starts each under its contract, takes up
// changes to the contracts, and tries a source that has failed again while the others go on.
package supervisor

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"maps"
	"slices"
	"sync"
	"time"

	"bronzed/ingest"
	"bronzed/internal/lake/store"
	"bronzed/internal/monitor"
	"bronzed/internal/sys/panics"
	"bronzed/internal/sys/retry"
	"bronzed/schemas"
)

// Config is what a process works with.
type Config struct {
	// Contracts are those of the named sources at the start.
	Contracts Contracts
	// Folder is where they are read again. It is nil if they cannot change.
	Folder Folder
	// Build returns all that landing a source under a contract takes.
	Build func(context.Context, *schemas.Contract) (Landing, error)
	// CheckChange returns why a running source must not go from one contract to the next, or nil.
	CheckChange func(old, next *schemas.Contract) error

	// Neighbours is nil for a source that has the process to itself. The process then ends when that fails.
	Neighbours *ingest.Neighbours
	// UntilCaughtUp has each source run once, to the end of its topic.
	UntilCaughtUp bool

	Store   store.Store     // the main one, for the notes that `status` reads
	Monitor *monitor.Server // may be nil
	Log     *slog.Logger
}

// Contracts has each source's contract, or why it has none.
type Contracts map[string]Candidate

// Candidate is one source's part of that.
type Candidate struct {
	Contract *schemas.Contract
	Fault    error
}

// Folder is where contracts are kept.
type Folder interface {
	// Fingerprint changes whenever a file does. It is far cheaper than Read.
	Fingerprint() (string, error)
	Read() (Contracts, error)
}

// Landing is one run of a source.
type Landing struct {
	Daemon ingest.Config  // with a Meter
	View   monitor.Config // of that daemon
}

const (
	lookEvery = 4 * time.Second
	// A file that is being written may be a valid contract that lacks its last marks.
	// So it must stay as it is this long.
	settleFor = time.Second
	// Starting takes a few connections and requests. Spread out, the later batches and sweeps are too.
	startEvery = 10 * time.Millisecond
)

type supervisor struct {
	cfg       Config
	sources   map[string]*source // also those that were withdrawn, whose last contract still counts
	submitted Contracts          // the last time
	// brokenAs has, for a source whose file may have lost its name, the name that the file now goes by.
	brokenAs map[string]string
	topics   map[string][]string // all that each source's valid contracts have named
	running  sync.WaitGroup
	// over is closed when a source that is alone has ended.
	over chan struct{}
}

// Run lands the sources until stop is closed, or until each has had its one run. Then it waits until they have
// shipped what they read. Ending ctx abandons all at once, as a crash would.
func Run(ctx context.Context, stop <-chan struct{}, cfg Config) error {
	ctx, cancel := context.WithCancel(ctx)
	var background sync.WaitGroup
	defer background.Wait()
	defer cancel()
	if cfg.Neighbours != nil {
		background.Go(func() { cfg.Neighbours.Run(ctx) })
	}

	untilStop, stopAll := context.WithCancel(ctx)
	defer stopAll()
	background.Go(func() {
		select {
		case <-stop:
			stopAll()
		case <-untilStop.Done():
		}
	})

	s := &supervisor{
		cfg:      cfg,
		sources:  map[string]*source{},
		brokenAs: map[string]string{},
		topics:   map[string][]string{},
	}
	s.submit(ctx, untilStop, cfg.Contracts)
	if !cfg.UntilCaughtUp {
		s.follow(ctx, untilStop)
	}
	s.running.Wait()
	return s.result()
}

// submit gives each source its contract, and starts the new ones.
func (s *supervisor) submit(ctx, untilStop context.Context, contracts Contracts) {
	contracts = s.refuseRenames(contracts)
	for name, known := range s.sources {
		if _, isNamed := contracts[name]; !isNamed {
			known.submit(s.inPlaceOf(name, contracts))
		}
	}

	var delay time.Duration
	for _, name := range slices.Sorted(maps.Keys(contracts)) {
		if known := s.sources[name]; known != nil {
			known.submit(contracts[name])
			continue
		}

		added := newSource(&s.cfg, name)
		added.submit(contracts[name])
		s.sources[name] = added
		s.over = added.overIfAlone()
		wait := delay
		delay += startEvery
		s.running.Go(func() { added.run(ctx, untilStop, wait) })
	}
	s.submitted = contracts
}

// follow takes up changes to the contracts until the process is to end.
func (s *supervisor) follow(ctx, untilStop context.Context) {
	var looks <-chan time.Time
	if s.cfg.Folder != nil {
		looks = time.Tick(lookEvery)
	}

	var taken, lastFailure string // the first look reads all again, as the files may have changed since the start
	for {
		select {
		case <-untilStop.Done():
			return
		case <-s.over:
			return
		case <-looks:
		}

		contracts, fingerprint, err := s.readIfChanged(untilStop, taken)
		if err != nil && err.Error() != lastFailure && untilStop.Err() == nil {
			lastFailure = err.Error()
			s.cfg.Log.Warn("reloading the contracts failed; the sources keep their current ones", "error", err)
		}
		if contracts != nil {
			taken = fingerprint
			lastFailure = ""
			s.submit(ctx, untilStop, contracts)
		}
	}
}

// readIfChanged returns nil if the folder is as it was, or is still changing.
func (s *supervisor) readIfChanged(ctx context.Context, was string) (_ Contracts, fingerprint string, err error) {
	fingerprint, err = s.cfg.Folder.Fingerprint()
	if err != nil || fingerprint == was {
		return nil, "", err
	}
	if err := retry.Sleep(ctx, settleFor); err != nil {
		return nil, "", err
	}

	var contracts Contracts
	err = panics.Catch(func() (err error) {
		contracts, err = s.cfg.Folder.Read()
		return err
	})
	if err != nil {
		return nil, "", err
	}
	afterwards, err := s.cfg.Folder.Fingerprint()
	if err != nil || afterwards != fingerprint {
		return nil, "", err
	}
	return contracts, fingerprint, nil
}

// result joins what the sources ended with.
func (s *supervisor) result() error {
	var failures []error
	for _, name := range slices.Sorted(maps.Keys(s.sources)) {
		err := s.sources[name].result
		if s.cfg.Neighbours == nil {
			return err
		}
		if err != nil {
			failures = append(failures, fmt.Errorf("%s: %w", name, err))
		}
	}
	if len(failures) == 0 {
		return nil
	}
	return fmt.Errorf("%d of %d sources failed:\n%w", len(failures), len(s.sources), errors.Join(failures...))
}
