package loader

import (
	"context"
	"errors"
	"fmt"
	"sync/atomic"
	"time"

	"bronzed/internal/lake/ledger"
	"bronzed/internal/snowflake"
	"bronzed/internal/snowflake/landing"
	"bronzed/internal/sys/retry"
	"bronzed/warehouse"
)

// pipe is the waiting files of one table.
type pipe struct {
	loader  *Snowpipe
	cfg     *Config
	landing warehouse.Landing
	files   []*file

	// finishedElsewhere holds files that this process uploaded, and whose receipt another has written.
	finishedElsewhere []*file

	// casts is what the pipe is known to load, or nil. It never loses a column.
	// Advance writes it, and so does Target, if it is still nil.
	casts       atomic.Pointer[warehouse.Casts]
	isDescribed bool // Snowflake has shown its definition, and it gets its files as the settings say
	// absence is set while this is a vault's pipe that has yet to be made.
	absence error

	submitNewGate, reportGate, submitOldGate retry.Gate
	lookAgainGate                            retry.Gate
	nextResubmit, nextCleanup                time.Time
	reports                                  reports
}

// file is a committed file on its way into a table.
type file struct {
	stored ledger.File
	entry  *ledger.Entry
	path   string // below the stage

	columns []warehouse.Column // nil until they are needed
	misfit  error              // why the pipe did not fit it at the last check
	// wasReleased is true once this process has published it, after its entry was held.
	wasReleased bool

	absentAt    time.Time // its table had none of its rows then
	submittedAt time.Time // zero if this process has not submitted it
	scannedTo   time.Time // the load history before this does not say how its load ended

	load          ledger.Load // zero until it is loaded
	staged        bool        // a copy may be in an internal stage
	uploaded      bool        // by this process
	doubled       bool        // the table had too many of its rows
	failure       string      // why it will not load by itself
	warnedOverdue bool
}

func (f *file) isSubmitted() bool { return !f.submittedAt.IsZero() }
func (f *file) isLoaded() bool    { return f.load.Evidence != "" }
func (f *file) isDone() bool      { return f.isLoaded() && !f.staged }

// filter returns the files that meet a condition.
func filter(files []*file, wanted func(*file) bool) []*file {
	var kept []*file
	for _, f := range files {
		if wanted(f) {
			kept = append(kept, f)
		}
	}
	return kept
}

// track makes p.files those of the waiting entries, and keeps what is known of each.
func (p *pipe) track(waiting []*ledger.Entry) {
	known := map[string]*file{}
	for _, f := range p.files {
		known[f.stored.Key] = f
	}

	p.files = nil
	for _, entry := range waiting {
		for _, stored := range entry.Batch.Files {
			path, belongs := p.landing.Path(stored.Key)
			if !belongs {
				continue
			}
			f := known[stored.Key]
			if f == nil {
				f = p.newFile(entry, stored, path)
			}
			delete(known, stored.Key)
			p.files = append(p.files, f)
		}
	}

	for _, f := range known {
		if f.uploaded && f.staged {
			p.finishedElsewhere = append(p.finishedElsewhere, f)
		}
	}
}

func (p *pipe) newFile(entry *ledger.Entry, stored ledger.File, path string) *file {
	f := &file{
		stored:    stored,
		entry:     entry,
		path:      path,
		absentAt:  entry.Time, // no file is published before its entry is made
		scannedTo: entry.Time,
		staged:    p.cfg.Kind == KindPut,
	}
	if p.cfg.Kind == KindAutoIngest {
		f.submittedAt = entry.Time // by the bucket
	}
	return f
}

// unloaded returns the files that are published, and not known to be loaded.
func (p *pipe) unloaded() []*file {
	return filter(p.files, func(f *file) bool { return !f.isLoaded() && !p.isHeld(f) })
}

// isHeld reports whether a file is still in pending/. Some files of an entry that is held may not be.
func (p *pipe) isHeld(f *file) bool { return p.loader.isHeld(f.entry) && !f.wasReleased }

// advance submits new files first, and each step backs off alone. A file that is
// held up needs a row count, which wakes a warehouse.
func (p *pipe) advance(ctx context.Context) error {
	if p.isAbsent() {
		return nil
	}
	if len(p.files) == 0 && len(p.finishedElsewhere) == 0 {
		p.reports.cursor = "" // it would be stale by the next file
		return p.cleanStage(ctx)
	}

	newErr := p.submitNewGate.Try(p.cfg.Poll, p.cfg.SubmitWithin/8, func() error {
		return p.submitNew(ctx)
	})
	// Reports come before the old files, as they are free, and may spare a row count.
	reportErr := p.reportGate.Try(p.cfg.Poll, time.Minute, func() error {
		return errors.Join(p.followReport(ctx), p.scanHistory(ctx))
	})
	oldErr := p.submitOldGate.Try(p.cfg.Poll, 5*time.Minute, func() error {
		return errors.Join(p.submitOld(ctx), p.unstage(ctx))
	})
	cleanupErr := p.cleanStage(ctx)
	return errors.Join(newErr, reportErr, oldErr, cleanupErr)
}

// countRows counts the table's rows of some files, by key.
func (p *pipe) countRows(ctx context.Context, session *snowflake.Session, files []*file) (map[string]int64, error) {
	keys := make([]string, len(files))
	for i, f := range files {
		keys[i] = f.stored.Key
	}
	return landing.CountRows(ctx, session, []warehouse.Landing{p.landing}, keys...)
}

// How a load came to be known.
const (
	byReport  = "report"
	byHistory = "history"
	byTable   = "table"
)

// applyRowCount confirms a file whose rows the table has, and fails one of which it has too many.
func (p *pipe) applyRowCount(f *file, rows int64) {
	if rows == f.stored.Rows {
		p.confirm(f, byTable)
	} else if rows > f.stored.Rows {
		p.fail(f, fmt.Sprintf("the table has %d of its rows, and the ledger %d", rows, f.stored.Rows), "")
	}
}

func (p *pipe) confirm(f *file, evidence string) {
	f.load = ledger.Load{Key: f.stored.Key, Table: p.landing.Table.String(), Rows: f.stored.Rows, Evidence: evidence}
	f.failure = ""
	f.misfit = nil
}

// fail logs an error, once for each kind of failure. Reason is Snowflake's own text, if there is any.
func (p *pipe) fail(f *file, failure, reason string) {
	if f.failure == failure {
		return
	}
	f.failure = failure

	details := []any{
		"file", f.stored.Key,
		"entry", f.entry.Number,
		"table", p.landing.Table.String(),
		"failure", failure,
	}
	if reason != "" {
		if p.landing.InVault {
			reason = "withheld, as it may quote personal data; the owner's role finds it in COPY_HISTORY"
		}
		details = append(details, "reason", fmt.Sprintf("%.1000s", reason))
	}
	p.cfg.Log.Error("a file did not load correctly, so its batch is not recorded as loaded", details...)
}
