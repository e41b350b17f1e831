// Package doctor checks all that a daemon depends on, and says how to mend what is wrong.
package doctor

import (
	"context"
	"fmt"
	"iter"
	"slices"
	"strings"
	"time"

	"bronzed/ingest"
	"bronzed/internal/inspect/overview"
	"bronzed/internal/lake/iceberg"
	"bronzed/internal/lake/store"
	"bronzed/internal/snowflake"
	"bronzed/internal/source/kafka"
	"bronzed/warehouse"
)

// Config is a daemon's settings, as far as they can be wrong.
type Config struct {
	Daemon  ingest.Config
	Stores  store.Pair
	Iceberg *iceberg.Config // nil without iceberg.catalog

	// Landings is empty if nothing is loaded.
	Landings    []warehouse.Landing
	Login       snowflake.Login
	Environment warehouse.Environment
	// Prerequisites is nil if `warehouse apply` sets the account up too.
	Prerequisites *Prerequisites

	// Outages is shared with the other sources that are being checked. It may be nil.
	Outages *overview.Outages
}

// Verdict is how a check went.
type Verdict string

// The verdicts. Only Failed keeps a daemon from working.
const (
	OK      Verdict = "ok"
	Warning Verdict = "warning"
	Failed  Verdict = "failed"
	Skipped Verdict = "skipped"
)

// Result is one check.
type Result struct {
	Check   string  `json:"check"`
	Verdict Verdict `json:"verdict"`
	Detail  string  `json:"detail"`
	Fix     string  `json:"fix,omitempty"`
}

func (r Result) String() string {
	const indent = "\n                   "
	text := fmt.Sprintf("%-8s %-9s %s", r.Verdict, r.Check, strings.ReplaceAll(r.Detail, "\n", indent))
	if r.Fix != "" {
		text += indent + "Fix: " + strings.ReplaceAll(r.Fix, "\n", indent+"     ")
	}
	return text
}

func ok(format string, args ...any) Result {
	return Result{Verdict: OK, Detail: fmt.Sprintf(format, args...)}
}

func failed(err error, fix string) Result {
	return Result{Verdict: Failed, Detail: err.Error(), Fix: fix}
}

func skipped(why string) Result { return Result{Verdict: Skipped, Detail: why} }

type check struct {
	name string
	run  func(context.Context) Result
}

// doctor holds what earlier checks have learnt for later ones.
type doctor struct {
	cfg           Config
	checker       *kafka.Checker
	brokerAnswers bool
	storeWorks    bool
	vaultFails    bool
	session       *snowflake.Session // nil unless the log-in worked
	lacksVault    bool               // in Snowflake
}

// reach makes a request to a server, unless the other sources have found it away.
func (d *doctor) reach(server string, ask func() error) error {
	return d.cfg.Outages.Try(server, d.cfg.Daemon.Contract.Name, ask)
}

const checkTimeout = 30 * time.Second

// Run yields each check's result as it comes.
func Run(ctx context.Context, cfg Config) iter.Seq[Result] {
	return func(yield func(Result) bool) {
		daemon := cfg.Daemon
		d := &doctor{
			cfg:     cfg,
			checker: kafka.NewChecker(daemon.Kafka, daemon.Ledger, daemon.Contract, daemon.Routing.TokenKey),
		}
		defer func() {
			if d.session != nil {
				d.session.Close()
			}
		}()

		for _, c := range slices.Concat(d.localChecks(), d.registryChecks(), d.icebergChecks(), d.snowflakeChecks()) {
			limited, cancel := context.WithTimeout(ctx, checkTimeout)
			result := c.run(limited)
			cancel()
			result.Check = c.name
			if ctx.Err() != nil || !yield(result) {
				return
			}
		}
	}
}
