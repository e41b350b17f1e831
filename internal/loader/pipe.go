package loader

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"bronzed/internal/ledger"
	"bronzed/internal/snowflake"
	"bronzed/warehouse"
)

// pipe is the waiting files of one table.
type pipe struct {
	*Snowpipe
	warehouse.Landing
	files []*file

	// settledElsewhere holds files that this process uploaded, and another has seen to.
	settledElsewhere []*file

	described                                   *snowflake.Pipe // nil until it was seen to be fed rightly; it never loses a column
	offerFreshPause, reportPause, offerOldPause rest
	nextReoffer, nextTidying                    time.Time
	reports                                     reports
}

// file is a published file on its way into a table.
type file struct {
	ledger.File
	entry *ledger.Entry
	path  string // below the stage

	absentAt  time.Time // its table had none of its rows then
	offeredAt time.Time // zero if this process has not offered it
	scannedTo time.Time // the load history before this has no verdict on it

	load        ledger.Load // zero until it is loaded
	staged      bool        // a copy may be in an internal stage
	uploaded    bool        // by this process
	doubled     bool        // the table had too many of its rows
	failure     string      // why it will not load by itself
	toldOverdue bool
}

func (f *file) isLoaded() bool { return f.load.Evidence != "" }
func (f *file) isDone() bool   { return f.isLoaded() && !f.staged }

// track makes p.files those of the waiting entries, and keeps what is known of each.
func (p *pipe) track(waiting []*ledger.Entry) {
	known := map[string]*file{}
	for _, f := range p.files {
		known[f.Key] = f
	}
	p.files = nil
	for _, entry := range waiting {
		for _, stored := range entry.Batch.Files {
			path, belongs := p.Path(stored.Key)
			if !belongs {
				continue
			}
			f := known[stored.Key]
			if f == nil {
				// No file is published before its entry is made.
				f = &file{File: stored, entry: entry, path: path, absentAt: entry.Time, scannedTo: entry.Time, staged: p.Config.Kind == KindPut}
				if p.Config.Kind == KindAutoIngest {
					f.offeredAt = entry.Time // by the bucket
				}
			}
			delete(known, stored.Key)
			p.files = append(p.files, f)
		}
	}
	for _, f := range known {
		if f.uploaded && f.staged {
			p.settledElsewhere = append(p.settledElsewhere, f)
		}
	}
}

func (p *pipe) unloaded() []*file { return slices.DeleteFunc(slices.Clone(p.files), (*file).isLoaded) }

// advance submits new files first, and each step backs off alone: a file that is
// held up needs a look in its table, which wakes a warehouse.
func (p *pipe) advance(ctx context.Context) error {
	if len(p.files)+len(p.settledElsewhere) == 0 {
		p.reports.mark = "" // it would be stale by the next file
		return p.tidyStage(ctx)
	}
	return errors.Join(
		p.offerFreshPause.try(p.Poll, p.SubmitWithin/8, func() error { return p.offerFresh(ctx) }),
		// Reports come before the old files, as they are free, and may spare a look in the table.
		p.reportPause.try(p.Poll, time.Minute, func() error { return errors.Join(p.followReport(ctx), p.scanHistory(ctx)) }),
		p.offerOldPause.try(p.Poll, 5*time.Minute, func() error { return errors.Join(p.offerOld(ctx), p.unstage(ctx)) }),
		p.tidyStage(ctx))
}

// rest is a pause after a failure, which doubles with each.
type rest struct {
	length time.Duration
	until  time.Time
}

func (r *rest) try(least, most time.Duration, step func() error) error {
	if time.Now().Before(r.until) {
		return nil
	}
	err := step()
	if r.length = min(max(2*r.length, least), most); err == nil {
		r.length = 0
	}
	r.until = time.Now().Add(r.length)
	return err
}

// keepFitting holds back the files of which the pipe would drop a column without a word.
func (p *pipe) keepFitting(ctx context.Context, files []*file) (fitting []*file, failure error) {
	misfit := func(f *file) error {
		if target := f.entry.Batch.Target; target != nil {
			return p.described.CheckColumns(p.Landing, target.Fields[p.Table.Object])
		}
		return p.described.CheckColumns(p.Landing, warehouse.FileColumnNames(p.Columns))
	}
	if slices.ContainsFunc(files, func(f *file) bool { return p.described == nil || misfit(f) != nil }) {
		err := p.withSQL(ctx, func(ctx context.Context, session *snowflake.Session) error {
			live, err := session.Pipe(ctx, p.Landing)
			if err = cmp.Or(err, live.CheckFeed(p.Landing)); err == nil {
				p.described = &live
			}
			return err
		})
		if err != nil {
			return nil, err
		}
	}
	for _, f := range files {
		if err := misfit(f); err != nil {
			failure = err
		} else {
			fitting = append(fitting, f)
		}
	}
	return fitting, failure
}

// How a load came to be known.
const (
	byReport  = "report"
	byHistory = "history"
	byTable   = "table"
)

func (p *pipe) confirm(f *file, evidence string) {
	f.load, f.failure = ledger.Load{Key: f.Key, Table: p.Table.String(), Rows: f.Rows, Evidence: evidence}, ""
}

// fail raises the alert, once for each kind of failure.
func (p *pipe) fail(f *file, failure, reason string) {
	if f.failure == failure {
		return
	}
	f.failure = failure
	details := []any{"file", f.Key, "entry", f.entry.Number, "table", p.Table.String(), "failure", failure}
	if reason != "" && p.InVault {
		reason = "withheld, as it may quote personal data; the owner's role finds it in COPY_HISTORY"
	}
	if reason != "" {
		details = append(details, "reason", fmt.Sprintf("%.1000s", reason))
	}
	p.Log.Error("a file did not load as it should, and its batch gets no receipt", details...)
}
