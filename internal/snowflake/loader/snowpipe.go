// Package loader gets published files into Snowflake through Snowpipe, each once.
// docs/design.md gives the argument.
package loader

import (
	"context"
	"errors"
	"log/slog"
	"time"

	"bronzed/internal/lake/ledger"
	"bronzed/internal/lake/ship"
	"bronzed/internal/lake/store"
	"bronzed/internal/snowflake"
	"bronzed/internal/snowflake/landing"
	"bronzed/internal/sys/retry"
	"bronzed/warehouse"
)

// The kinds of Snowpipe differ only in how a file gets into a pipe's queue.
const (
	KindSnowpipe   = "snowpipe"    // we name it to the pipe
	KindAutoIngest = "auto_ingest" // the bucket does
	KindPut        = "put"         // we upload it to an internal stage, and then name it
)

// sqlTimeout is enough for an upload, and keeps a query from hanging for ever.
const sqlTimeout = 30 * time.Minute

// Config is what a Snowpipe works with.
type Config struct {
	Kind  string
	Login snowflake.Login
	// Sessions are shared with the loaders of the process's other sources.
	Sessions *snowflake.Pool
	// Admin may delete the rows of retired files, and refresh a pipe. It is nil for a daemon, which may not.
	Admin    *snowflake.Login
	Landings []warehouse.Landing
	Stores   store.Pair // on disk, for KindPut
	Ledger   *ledger.Ledger
	Log      *slog.Logger

	Poll         time.Duration
	OverdueAfter time.Duration
	// SubmitWithin is for how long it stays safe to submit a file, from when its
	// table is known to have lacked it. A pipe that is dropped forgets what it
	// has loaded, so whoever drops one first keeps it paused for longer than this.
	SubmitWithin time.Duration
}

// Snowpipe is a ship.Loader. It can ask Snowflake again for all that it remembers, so a restart loses only time.
type Snowpipe struct {
	cfg    Config
	target warehouse.Target
	pipes  []*pipe

	// published holds the waiting entries that were held, and that this process has published.
	published   map[int64]bool
	publishGate retry.Gate

	lastWarnedRewrite int64 // the highest entry whose old rows were warned of
}

// NewSnowpipe returns a loader. It connects to nothing yet.
func NewSnowpipe(cfg Config) *Snowpipe {
	s := &Snowpipe{cfg: cfg, target: warehouse.TargetOf(cfg.Login.AccountName(), cfg.Landings)}
	for _, table := range cfg.Landings {
		s.pipes = append(s.pipes, &pipe{loader: s, cfg: &s.cfg, landing: table})
	}
	return s
}

// Kind implements ship.Loader.
func (s *Snowpipe) Kind() string { return s.cfg.Kind }

// TargetName implements ship.Loader.
func (s *Snowpipe) TargetName() string { return s.target.Name }

// Replaces implements ship.Loader.
func (s *Snowpipe) Replaces(earlier *ledger.Target) bool { return s.target.Replaces(earlier) }

// Advance implements ship.Loader.
func (s *Snowpipe) Advance(
	ctx context.Context, waiting []*ledger.Entry, publish ship.Publisher,
) (ship.Progress, error) {
	defer s.cfg.Sessions.Hold()()
	s.track(waiting)

	var errs []error
	for _, p := range s.pipes {
		errs = append(errs, p.lookAgain(ctx))
	}

	publishErr := s.publishGate.Try(s.cfg.Poll, time.Minute, func() error {
		return s.publishFitting(ctx, waiting, publish)
	})
	errs = append(errs, publishErr)

	files := map[string]*file{}
	for _, p := range s.pipes {
		errs = append(errs, p.advance(ctx))
		for _, f := range p.files {
			files[f.stored.Key] = f
		}
	}

	progress := ship.Progress{
		Loaded:     map[int64][]ledger.Load{},
		Stuck:      map[int64]ship.Stuck{},
		NoVault:    s.vaultAbsence(),
		AskAgainIn: s.cfg.Poll,
	}
	for _, entry := range waiting {
		errs = append(errs, s.advanceEntry(ctx, entry, files, &progress))
	}
	return progress, errors.Join(errs...)
}

// track forgets all but the waiting entries.
func (s *Snowpipe) track(waiting []*ledger.Entry) {
	published := map[int64]bool{}
	for _, entry := range waiting {
		if s.published[entry.Number] {
			published[entry.Number] = true
		}
	}
	s.published = published

	for _, p := range s.pipes {
		p.track(waiting)
	}
}

// advanceEntry adds an entry's state to progress. Once its files are loaded, it deletes the rows that they replace.
func (s *Snowpipe) advanceEntry(
	ctx context.Context, entry *ledger.Entry, files map[string]*file, progress *ship.Progress,
) error {
	var loads []ledger.Load
	var failed []ledger.File
	isLoading := false
	awaitsVault := false
	for _, stored := range entry.Batch.Files {
		if stored.IsQuarantine() {
			continue
		}
		f := files[stored.Key]
		if f == nil {
			progress.Backlog.Failed++
			return landing.NoTableError(stored)
		}
		if f.isDone() {
			loads = append(loads, f.load)
			continue
		}

		s.addToBacklog(progress, f)
		switch {
		case f.failure != "":
			failed = append(failed, stored)
		case s.awaitsVault(stored):
			awaitsVault = true
		default:
			isLoading = true
		}
	}

	if awaitsVault && !isLoading && len(failed) == 0 {
		progress.AwaitVault = append(progress.AwaitVault, entry)
	}

	if s.isHeld(entry) {
		if len(failed) > 0 {
			progress.Stuck[entry.Number] = stuckWhileHeld(entry)
		}
		return nil
	}
	if isLoading || awaitsVault {
		return nil
	}
	if len(failed) > 0 {
		progress.Stuck[entry.Number] = ship.Stuck{Loads: loads, Failed: failed}
		return nil
	}

	// The old rows go only now, so that no query ever misses a row that has merely moved.
	done, err := s.deleteRetiredRows(ctx, entry, &progress.Backlog)
	if done {
		progress.Loaded[entry.Number] = loads
	}
	return err
}

// deleteRetiredRows deletes the rows that a rewrite replaces. A daemon may not, and counts them in the backlog.
func (s *Snowpipe) deleteRetiredRows(
	ctx context.Context, entry *ledger.Entry, backlog *ship.Backlog,
) (done bool, err error) {
	retired := entry.FilesToUnload()
	if len(retired) == 0 {
		return true, nil
	}
	if s.cfg.Admin != nil {
		err := s.cfg.Admin.WithSession(ctx, func(session *snowflake.Session) error {
			return landing.DeleteRows(ctx, session, s.cfg.Landings, retired)
		})
		return err == nil, err
	}

	if time.Since(entry.Time) < s.cfg.OverdueAfter {
		backlog.Waiting += len(retired)
	} else {
		backlog.Overdue += len(retired)
	}
	if entry.Number > s.lastWarnedRewrite {
		s.lastWarnedRewrite = entry.Number
		s.cfg.Log.Warn("rows that a repair replaced are still in Snowflake, "+
			"and the daemon is not allowed to delete rows; unless the repair is still running, run `bronzed replay`",
			"entry", entry.Number, "cause", entry.Rewrite.Cause)
	}
	return false, nil
}

func (s *Snowpipe) addToBacklog(progress *ship.Progress, f *file) {
	if progress.Misfit == nil {
		progress.Misfit = f.misfit
	}
	backlog := &progress.Backlog
	backlog.UpdateOldest(f.entry.WaitsSince())

	age := time.Since(f.entry.Time)
	switch {
	case f.failure != "":
		backlog.Failed++
	case age < s.cfg.OverdueAfter:
		backlog.Waiting++
	default:
		backlog.Overdue++
		s.warnOverdue(f, age)
	}
}

// warnOverdue logs once for each file.
func (s *Snowpipe) warnOverdue(f *file, age time.Duration) {
	if f.warnedOverdue {
		return
	}
	f.warnedOverdue = true

	remedy := "it is submitted again until it loads"
	switch {
	case s.awaitsVault(f.stored):
		remedy = "it waits for `bronzed warehouse apply` to make the vault's table"
	case f.misfit != nil || s.isHeld(f.entry) && !f.wasReleased:
		remedy = "it is held back until bronzed confirms that the pipe loads all its columns"
	case s.cfg.Kind == KindAutoIngest:
		remedy = "if its notification was lost, `bronzed replay` loads it"
	}
	s.cfg.Log.Warn("a file is overdue in Snowflake; "+remedy+", and `bronzed doctor` may say why",
		"file", f.stored.Key, "entry", f.entry.Number, "waited", age.Round(time.Second))
}

// withSQL runs statements, and logs in first if need be.
func (s *Snowpipe) withSQL(ctx context.Context, run func(context.Context, *snowflake.Session) error) error {
	ctx, cancel := context.WithTimeout(ctx, sqlTimeout)
	defer cancel()
	return s.cfg.Sessions.Use(ctx, s.cfg.Login, func(session *snowflake.Session) error { return run(ctx, session) })
}
