package backfill

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"bronzed/internal/lake/ledger"
	"bronzed/internal/lake/ship"
	"bronzed/internal/lake/store"
	"bronzed/internal/repair/rewrite"
	"bronzed/internal/snowflake"
	"bronzed/internal/snowflake/landing"
	"bronzed/warehouse"
)

// Refilled is what a replay into the warehouse did, or would do.
type Refilled struct {
	// Loaded counts the files that a table lacked, or had other than once.
	Loaded int   `json:"loaded"`
	Rows   int64 `json:"rows"`
	// Removed counts the retired files of which a table still had rows.
	Removed int `json:"removed"`
	// Kept counts those whose rows stay, as their replacements expired before they were loaded.
	Kept int `json:"kept"`
	// Present counts the files that were there, and Waiting those that are left to the pipe.
	Present int `json:"present"`
	Waiting int `json:"waiting"`
}

// Refill brings the tables in line with the ledger. It goes by what the tables hold, and
// bypasses the pipes, so what those remember plays no part. It needs the administrator.
func Refill(ctx context.Context, cfg rewrite.Config, choice rewrite.Choice) (Refilled, error) {
	job, err := rewrite.OpenJob(ctx, cfg)
	if err != nil {
		return Refilled{}, err
	}
	mismatch, err := job.CompareTarget(ctx)
	if err != nil {
		return Refilled{}, err
	}

	r := &refiller{
		job:         job,
		source:      cfg.Source,
		reader:      job.Reader,
		shipper:     cfg.Shipper,
		tables:      cfg.Warehouse.Landings,
		choice:      choice,
		dryRun:      cfg.DryRun,
		isOwnTarget: mismatch == nil,
	}
	if !r.isOwnTarget {
		// Not within Run, which writes receipts. The daemon would then never load those batches into its own tables.
		err := r.run(ctx, cfg.Warehouse.Admin)
		return r.result, err
	}

	err = job.Run(ctx, func() error {
		if err := r.run(ctx, cfg.Warehouse.Admin); err != nil {
			return err
		}
		if r.result.Waiting == 0 || cfg.DryRun || cfg.LoadTimeout == 0 {
			return nil
		}
		waitErr := cfg.Shipper.AwaitReceipts(ctx, cfg.LoadTimeout)
		return errors.Join(waitErr, r.countLoadedByPipe(ctx))
	})
	return r.result, err
}

// refiller is one refill at work.
type refiller struct {
	job     *rewrite.Job
	source  rewrite.Source
	reader  *rewrite.Reader
	shipper *ship.Shipper
	tables  []warehouse.Landing
	choice  rewrite.Choice
	dryRun  bool
	// isOwnTarget is true if the daemons load into these tables, and false if they are another environment's.
	isOwnTarget bool

	session *snowflake.Session
	result  Refilled

	// Each round sets these anew.
	rowCounts  map[string]int64 // in the tables, by the file's key
	misfits    *misfits
	leftToPipe map[int64][]ledger.File // by the number of their entry
}

// run goes round again after a rewrite, which may have retired a file as it was being loaded.
// A compaction changes no row, so it matters only if it has made the round fail.
func (r *refiller) run(ctx context.Context, admin *snowflake.Login) (err error) {
	r.session, err = admin.Connect(ctx)
	if err != nil {
		return err
	}
	defer r.session.Close()

	if err := r.checkTables(ctx); err != nil {
		return err
	}
	for {
		before := r.reader.View.Last()
		roundErr := r.round(ctx)
		after, err := r.reader.View.Update(ctx)
		if err != nil {
			return errors.Join(roundErr, err)
		}
		wasDisturbed := roundErr != nil && after.FilesChangedSince(before)
		if after.Revision == before.Revision && !wasDisturbed {
			return roundErr
		}
	}
}

func (r *refiller) checkTables(ctx context.Context) error {
	for _, table := range r.tables {
		missing, found, err := r.session.MissingColumns(ctx, table)
		if err != nil || !found || len(missing) > 0 {
			advice := fmt.Errorf("%s does not exist, is hidden from admin.role, or does not match the contract; "+
				"run `bronzed warehouse apply` first", table.Table)
			return errors.Join(err, advice)
		}
	}
	return nil
}

func (r *refiller) round(ctx context.Context) (err error) {
	r.rowCounts, err = landing.CountRows(ctx, r.session, r.tables)
	if err != nil {
		return err
	}
	r.misfits, err = newMisfits(ctx, r.session, r.tables)
	if err != nil {
		return err
	}
	r.result.Present = 0
	r.result.Waiting = 0
	r.leftToPipe = map[int64][]ledger.File{}

	var toLoad []ledger.CommittedFile
	var toDelete []ledger.File
	err = r.reader.All(ctx, "comparing", r.choice, func(batch ledger.BatchFiles) error {
		lacking, isComplete, err := r.compare(ctx, batch)
		if err != nil {
			return err
		}
		toLoad = append(toLoad, lacking...)
		// Until the tables have all of a batch, the rows of its retired files are the only ones there.
		if isComplete {
			toDelete = append(toDelete, r.retiredWithRows(batch)...)
		}
		return nil
	})
	if err != nil {
		return err
	}
	if err := r.countKept(ctx); err != nil {
		return err
	}
	if err := r.load(ctx, toLoad); err != nil {
		return err
	}

	r.result.Removed += len(toDelete)
	if r.dryRun {
		return r.misfits.err()
	}
	deleteErr := landing.DeleteRows(ctx, r.session, r.tables, toDelete)
	return errors.Join(deleteErr, r.misfits.err())
}

// compare returns a batch's files to load, and whether the tables have all of the batch once those are loaded.
func (r *refiller) compare(
	ctx context.Context, batch ledger.BatchFiles,
) (lacking []ledger.CommittedFile, isComplete bool, err error) {
	isComplete = true
	for _, committed := range batch.Files {
		file := committed.File
		if file.IsQuarantine() {
			continue
		}
		isPresent := r.rowCounts[file.Key] == file.Rows
		if !r.choice.HasLane(file) {
			isComplete = isComplete && isPresent
			continue
		}
		if isPresent {
			r.result.Present++
			continue
		}

		isLeftToPipe, err := r.isLeftToPipe(ctx, committed)
		if err != nil {
			return nil, false, err
		}
		if isLeftToPipe {
			r.result.Waiting++
			r.leftToPipe[committed.Writer.Number] = append(r.leftToPipe[committed.Writer.Number], file)
			isComplete = false
			continue
		}

		isMisfit, err := r.misfits.check(ctx, r.source, committed)
		if err != nil {
			return nil, false, err
		}
		if isMisfit {
			isComplete = false
			continue
		}
		lacking = append(lacking, committed)
	}
	return lacking, isComplete, nil
}

// isLeftToPipe keeps COPY off a file that a pipe may yet load: neither sees what the other does.
func (r *refiller) isLeftToPipe(ctx context.Context, committed ledger.CommittedFile) (bool, error) {
	if committed.In != nil {
		return false, nil // only what has been loaded is merged, and no pipe gets the result
	}
	// After a rename, the daemons give the waiting batches to these pipes before they have landed one for them.
	isRenamed := committed.Writer.Batch.Target != nil && r.shipper.CheckMayLoad(committed.Writer) == nil
	if r.isOwnTarget || isRenamed {
		hasReceipt, err := r.source.Ledger.HasReceipt(ctx, committed.Writer.Number)
		return !hasReceipt, err
	}
	isPublished, err := store.Exists(ctx, r.source.Stores.For(committed.File.InVault), committed.File.Key)
	return !isPublished, err
}

// countLoadedByPipe counts as loaded the waiting files that have had their receipt since.
func (r *refiller) countLoadedByPipe(ctx context.Context) error {
	for number, files := range r.leftToPipe {
		hasReceipt, err := r.source.Ledger.HasReceipt(ctx, number)
		if err != nil {
			return err
		}
		if hasReceipt {
			r.result.Waiting -= len(files)
			r.countLoaded(files)
		}
	}
	return nil
}

func (r *refiller) countLoaded(files []ledger.File) {
	r.result.Loaded += len(files)
	for _, file := range files {
		r.result.Rows += file.Rows
	}
}

// retiredWithRows returns a batch's retired files of which a table still has rows.
func (r *refiller) retiredWithRows(batch ledger.BatchFiles) []ledger.File {
	current := ledger.Files(batch.Files)
	var retired []ledger.File
	for _, writer := range batch.Writers {
		for _, file := range writer.Batch.Files {
			if r.rowCounts[file.Key] > 0 && !slices.Contains(current, file) {
				retired = append(retired, file)
			}
		}
	}
	return retired
}

func (r *refiller) countKept(ctx context.Context) error {
	view := r.reader.View
	r.result.Kept = 0
	for key := range r.rowCounts {
		retiredBy := view.RetiredBy(key)
		if retiredBy == nil || retiredBy.Rewrite.Of == 0 {
			continue
		}
		origin, err := r.source.Ledger.Entry(ctx, retiredBy.Rewrite.Of)
		if err != nil {
			return err
		}
		if view.BatchFiles(origin, view.Last().Number).Expired {
			r.result.Kept++
		}
	}
	return nil
}

func (r *refiller) load(ctx context.Context, lacking []ledger.CommittedFile) error {
	var files []ledger.File
	var parts []ledger.CommittedFile
	for _, committed := range lacking {
		if committed.In == nil {
			files = append(files, committed.File)
		} else {
			parts = append(parts, committed)
		}
	}
	return errors.Join(r.loadFiles(ctx, files), r.loadParts(ctx, parts))
}

func (r *refiller) loadFiles(ctx context.Context, files []ledger.File) error {
	done := 0
	for group, err := range landing.ByTable(r.tables, files) {
		if err != nil {
			return err
		}
		r.source.ShowProgress("loading", int64(done), int64(len(files)))
		if !r.dryRun {
			if err := landing.Copy(ctx, r.session, r.source.Stores, group); err != nil {
				return err
			}
		}

		done += len(group.Files)
		r.countLoaded(group.Files)
	}
	return nil
}

// misfits keeps COPY off the files whose values it would change by a cast.
type misfits struct {
	tables []warehouse.Landing
	casts  map[warehouse.Name]warehouse.Casts // by table
	// ofMerged has the columns of each merged file so far, by its key.
	ofMerged map[string][]warehouse.Column
	count    int
	first    error
}

func newMisfits(ctx context.Context, session *snowflake.Session, tables []warehouse.Landing) (*misfits, error) {
	m := &misfits{
		tables:   tables,
		casts:    map[warehouse.Name]warehouse.Casts{},
		ofMerged: map[string][]warehouse.Column{},
	}
	for _, table := range tables {
		pipe, err := session.Pipe(ctx, table)
		if err != nil && !errors.Is(err, snowflake.ErrNoPipe) {
			return nil, err
		}
		m.casts[table.Table] = table.WithColumnsOf(pipe.Definition).Casts()
	}
	return m, nil
}

// check reports whether a file must be left out. A column that the COPY lacks is
// no reason for that: it has left the contract, and raw_json still has its values.
func (m *misfits) check(ctx context.Context, source rewrite.Source, committed ledger.CommittedFile) (bool, error) {
	for _, table := range m.tables {
		if _, ok := table.Path(committed.File.Key); !ok {
			continue
		}
		columns, err := m.columnsOf(ctx, source, table, committed)
		if err != nil {
			return false, err
		}
		casts := m.casts[table.Table]
		_, changed := casts.Misfits(columns)
		if len(changed) == 0 {
			return false, nil
		}

		m.count++
		if m.first == nil {
			column := changed[0]
			m.first = fmt.Errorf("%s has the column %s as %s, but %s has it as %s",
				committed.File.Key, column.Name, column.Type, table.Table, casts[column.Name])
		}
		return true, nil
	}
	return false, nil
}

func (m *misfits) columnsOf(
	ctx context.Context, source rewrite.Source, table warehouse.Landing, committed ledger.CommittedFile,
) ([]warehouse.Column, error) {
	stored, _ := committed.Stored()
	if columns, isKnown := m.ofMerged[stored.Key]; isKnown {
		return columns, nil
	}
	columns, err := landing.StoredColumns(ctx, source.Stores, source.Ledger, table, committed)
	if err == nil && committed.In != nil {
		m.ofMerged[stored.Key] = columns
	}
	return columns, err
}

func (m *misfits) err() error {
	if m.count == 0 {
		return nil
	}
	return fmt.Errorf("files were left out (%d), as a cast could change their values: %w; "+
		"`bronzed replay --reroute` rewrites them with the current contract, and loads them", m.count, m.first)
}
