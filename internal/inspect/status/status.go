// Package status says how a source is doing and what to do next, from the
// stores and the broker alone. It only reads.
package status

import (
	"context"
	"fmt"
	"time"

	"bronzed/internal/lake/iceberg"
	"bronzed/internal/lake/ledger"
	"bronzed/internal/lake/store"
	"bronzed/internal/lake/trouble"
	"bronzed/internal/source/kafka"
	"bronzed/internal/sys/words"
)

// Config says what to look at.
type Config struct {
	Checker *kafka.Checker // its vault key may be absent
	Stores  store.Pair
	// MaxAge and OverdueAfter are the daemon's, for a batch and for its load.
	MaxAge, OverdueAfter time.Duration
	// BrokerFault, if set, is why the broker is not worth asking.
	BrokerFault error
	Iceberg     *iceberg.Config // nil without iceberg.catalog
	// ConfigFlag, if set, ends each command that the report advises. It is written for a shell.
	ConfigFlag string
}

// Report is a source at one moment.
type Report struct {
	Source    string    `json:"source"`
	Time      time.Time `json:"time"`
	LastEntry int64     `json:"last_entry"`
	Topic     *Topic    `json:"topic"`      // nil if the broker did not answer
	LastBatch *Batch    `json:"last_batch"` // from the topic
	Recent    []Batch   `json:"recent"`
	// Pending counts the batches and rewrites that are begun and not finished.
	Pending     int              `json:"pending"`
	Quarantined map[string]int64 `json:"quarantined"` // by the recent batches
	Problems    []Problem        `json:"problems"`
	// Notes may be worth a look, but nothing is stuck.
	Notes []Problem `json:"notes"`
	// Troubles are the running daemons' own words. Problems cover them too.
	Troubles []trouble.Trouble `json:"troubles,omitempty"`
	Iceberg  []*iceberg.State  `json:"iceberg,omitempty"`

	lacksTopic bool // the broker has answered so
}

// Problem is something that waits for a person.
type Problem struct {
	Kind string `json:"kind"`
	What string `json:"what"`
	// Next is the command to run, with the same settings.
	Next string `json:"next"`
}

// Err returns nil if nothing is stuck.
func (r *Report) Err() error {
	if len(r.Problems) == 0 {
		return nil
	}
	return fmt.Errorf("%s needs attention; next, with the same settings: %s", r.Source, r.Problems[0].Next)
}

// examiner holds the state of one run.
type examiner struct {
	cfg     Config
	report  *Report
	last    *ledger.Entry
	history *History
	// unreported are the troubles that no problem covers yet.
	unreported []trouble.Trouble
}

// grace is how long a daemon's sweep waits before it treats a batch as abandoned.
const grace = 10 * time.Minute

// Run fails only if the stores cannot be read. A broker that is away is one of the report's problems.
func Run(ctx context.Context, cfg Config) (*Report, error) {
	e := &examiner{
		cfg:     cfg,
		history: &History{Ledger: cfg.Checker.Ledger, OverdueAfter: cfg.OverdueAfter},
		report: &Report{
			Source:   cfg.Checker.Ledger.Source(),
			Time:     time.Now().UTC(),
			Problems: []Problem{},
			Notes:    []Problem{},
		},
	}

	steps := []func(context.Context) error{
		e.readLedger,
		e.findLastBatch,
		e.readTroubles,
		e.examineTopic,
		e.reportTroubles,
		e.examinePending,
		e.findGaps,
		e.findErasures,
		e.examineIceberg,
	}

	for _, step := range steps {
		if err := step(ctx); err != nil {
			return nil, fmt.Errorf("read %s: %w", cfg.Stores.Main, err)
		}
	}

	e.report.Quarantined = Quarantined(e.report.Recent)
	if len(e.report.Quarantined) > 0 {
		e.note(
			"quarantine",
			e.command("redrive", "--dry-run"),
			"Recent batches sent rows to quarantine: %s. `bronzed quarantine list` shows those that are still there.",
			words.Counts(e.report.Quarantined),
		)
	}
	return e.report, ctx.Err()
}

func (e *examiner) command(name string, args ...string) string {
	line := "bronzed " + name + " --source " + e.report.Source
	for _, arg := range args {
		line += " " + arg
	}
	if e.cfg.ConfigFlag != "" {
		line += " " + e.cfg.ConfigFlag
	}
	return line
}

func (e *examiner) problem(kind, next, format string, args ...any) {
	e.report.Problems = append(e.report.Problems, Problem{Kind: kind, What: fmt.Sprintf(format, args...), Next: next})
}

func (e *examiner) note(kind, next, format string, args ...any) {
	e.report.Notes = append(e.report.Notes, Problem{Kind: kind, What: fmt.Sprintf(format, args...), Next: next})
}

func (e *examiner) readLedger(ctx context.Context) error {
	recent, err := e.history.Recent(ctx)
	if err != nil {
		return err
	}

	e.report.Recent = recent
	e.last = e.cfg.Checker.Ledger.Seen()
	e.report.LastEntry = e.last.Number
	return nil
}

// findLastBatch follows the chain of events until that skips an entry, which is a batch.
func (e *examiner) findLastBatch(ctx context.Context) (err error) {
	const maxEvents = 500 // a long replay may have come since
	number := e.last.Number
	for event, err := range e.cfg.Checker.Ledger.Events(ctx, e.last) {
		if err != nil {
			return err
		}
		if event.Number < number {
			break
		}
		number--
		if !event.HasStream() || e.last.Number-number > maxEvents {
			return nil
		}
	}

	if number > 0 {
		e.report.LastBatch, err = e.history.batch(ctx, number)
	}
	return err
}

func (e *examiner) findGaps(ctx context.Context) error {
	lost, err := e.cfg.Checker.Ledger.OpenGaps(ctx, e.last)
	if lost > 0 {
		e.problem(
			"gap",
			e.command("accept", string(kafka.Gap)),
			"Retention deleted %s before they were read. `bronzed audit` lists them, "+
				"and fails until you accept the loss.",
			words.Plural(lost, "offset", "offsets"),
		)
	}
	return err
}

func (e *examiner) findErasures(ctx context.Context) error {
	unfinished, err := e.cfg.Checker.Ledger.UnfinishedErasures(ctx, e.last)
	for _, number := range unfinished {
		e.problem(
			"erasure",
			e.command("erase", "--people", "FILE"),
			"The erasure that entry %d began is still running, or was killed.",
			number,
		)
	}
	return err
}
