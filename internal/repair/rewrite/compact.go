package rewrite

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"math"
	"slices"

	"golang.org/x/sync/errgroup"

	"bronzed/internal/lake/ledger"
	"bronzed/internal/lake/ship"
	"bronzed/internal/sys/retry"
)

// Compacted is what a compaction did, or would do.
type Compacted struct {
	// FilesMerged and BytesMerged are of the small files that were replaced. A merged one may be merged again.
	FilesMerged int   `json:"files_merged"`
	BytesMerged int64 `json:"bytes_merged"`
	// These are of the files that replaced them. A dry run cannot know them.
	FilesWritten int   `json:"files_written"`
	BytesWritten int64 `json:"bytes_written"`
	// Small counts the small files that are left, as they have too few others to be merged with.
	Small int `json:"small"`
	// Waiting counts those that are left as they have no receipt yet.
	Waiting int `json:"waiting"`
}

// Compact merges a source's small files into files of full size.
func Compact(ctx context.Context, cfg Config) (Compacted, error) {
	job, err := OpenJob(ctx, cfg)
	if err != nil {
		return Compacted{}, err
	}

	c := newCompactor(math.MaxInt)
	err = job.Run(ctx, func() error { return c.round(ctx, job) })
	return c.result, err
}

// compactor remembers the small files from one round to the next, so that each entry is read once.
type compactor struct {
	// next is the first entry that has not been read.
	next int64
	// latestIn has the last entry so far with a file in each slot.
	latestIn map[slot]int64
	small    map[string]*smallFile // by key

	// mostRetries is how often a merge that was overtaken is made again.
	mostRetries int
	// isIdle is true if a daemon's last round, which began at the entry checked, left nothing to wait for.
	isIdle  bool
	checked int64

	// Each round sets these anew.
	job    *Job
	result Compacted
	// passedOver has the keys of the files that the round takes no more.
	passedOver map[string]bool
	faults     []error // of those that are damaged or missing
}

// slot is what a span says of a file, besides its entry.
type slot struct {
	lane    string
	inVault bool
	number  int
}

func newCompactor(mostRetries int) *compactor {
	return &compactor{next: 1, mostRetries: mostRetries, latestIn: map[slot]int64{}, small: map[string]*smallFile{}}
}

// round merges all that is worth it. The job's view must be good for the entries from c.next on.
func (c *compactor) round(ctx context.Context, job *Job) error {
	c.job = job
	c.result = Compacted{}
	c.passedOver = map[string]bool{}
	c.faults = nil
	defer func() { c.job = nil }()

	last, err := job.Reader.View.Update(ctx)
	if err != nil {
		return err
	}
	c.forgetGone()

	first := c.next
	unmerged := len(c.small)
	for entry, err := range job.source.Ledger.Digests(ctx, first, last.Number) {
		if err != nil {
			return err
		}
		job.source.ShowProgress("compacting", entry.Number-first, last.Number-first+1)
		c.note(entry)

		// A long ledger is merged as it is read, so that memory holds only a few merges' worth of it.
		if len(c.small) >= unmerged+maxInputs {
			if err := c.mergeAll(ctx, 2*maxInputs); err != nil {
				return err
			}
			unmerged = len(c.small)
		}
	}

	if err := c.mergeAll(ctx, 2); err != nil {
		return err
	}
	for key, small := range c.small {
		if small.columns == "" && !c.passedOver[key] {
			c.result.Waiting++
		} else {
			c.result.Small++
		}
	}
	if len(c.faults) > 0 {
		return fmt.Errorf("some files could not be merged (%d); run `bronzed audit --deep` for details. "+
			"The first failure: %w",
			len(c.faults), c.faults[0])
	}
	return nil
}

// passOver leaves out a file that is damaged or missing, so that it does not keep the others small.
func (c *compactor) passOver(small *smallFile, fault error) {
	c.passedOver[small.file().Key] = true
	c.faults = append(c.faults, fault)
}

// note takes in the next entry's small files.
func (c *compactor) note(entry *ledger.Entry) {
	c.next = entry.Number + 1
	if entry.Batch == nil {
		return
	}

	writer := &ledger.Entry{Number: entry.Number, ID: entry.ID} // all that finding its files takes
	for _, file := range entry.Batch.Files {
		// A span reaches back over the entries that have no file in its slot, so that neighbours join.
		at := slot{lane: file.Lane, inVault: file.InVault, number: file.Number()}
		span := ledger.Span{First: c.latestIn[at] + 1, Last: entry.Number, File: at.number}
		c.latestIn[at] = entry.Number

		small := &smallFile{whole: ledger.CommittedFile{File: file, Writer: writer}, spans: []ledger.Span{span}}
		if file.Bytes < c.job.sizes().least && c.isStored(small) {
			c.small[file.Key] = small
		}
	}
}

// isStored reports whether a file is still under its own name.
func (c *compactor) isStored(small *smallFile) bool {
	view := c.job.Reader.View
	if small.isMerged {
		return view.HasMerged(small.file().Key)
	}
	return view.RetiredBy(small.file().Key) == nil && view.Locate(small.file(), small.whole.Writer).In == nil
}

func (c *compactor) forgetGone() {
	maps.DeleteFunc(c.small, func(_ string, small *smallFile) bool { return !c.isStored(small) })
}

// mergeAll merges, for as long as that is worth it, where at least so many files have the same lane and columns.
func (c *compactor) mergeAll(ctx context.Context, fewest int) error {
	var contention retry.Backoff
	for overtaken := 0; ; {
		snapshot, err := c.refresh(ctx)
		if err != nil {
			return err
		}
		inputs, rowsInAll := c.choose(fewest)
		if len(inputs) == 0 {
			return nil
		}

		err = c.mergeOnce(ctx, snapshot, inputs, rowsInAll)
		if errors.Is(err, ship.ErrOvertaken) && overtaken < c.mostRetries {
			overtaken++
			err = contention.Wait(ctx)
		}
		if err != nil {
			return err
		}
	}
}

func (c *compactor) mergeOnce(
	ctx context.Context, snapshot *ledger.Entry, inputs []*smallFile, rowsInAll int64,
) error {
	if c.job.cfg.DryRun {
		for _, input := range inputs {
			c.countMerged(input)
			c.passedOver[input.file().Key] = true
		}
		return nil
	}

	merged, taken, err := c.job.merge(ctx, snapshot, inputs, rowsInAll)
	faulty, isOfInput := errors.AsType[inputError](err)
	switch {
	case errors.Is(err, errNoRoom):
		c.passedOver[inputs[0].file().Key] = true
	case c.job.Reader.View.IsOutdated(ctx, snapshot, err):
		return ship.ErrOvertaken
	case isOfInput:
		c.passOver(faulty.input, err)
	case err != nil:
		return err
	default:
		c.result.FilesWritten++
		c.result.BytesWritten += merged.Bytes
		for _, input := range taken {
			c.countMerged(input)
		}
	}
	return nil
}

func (c *compactor) countMerged(input *smallFile) {
	c.result.FilesMerged++
	c.result.BytesMerged += input.file().Bytes
	delete(c.small, input.file().Key)
}

// refresh brings the small files up to the ledger's end, but for the batches that are new. It returns the last entry.
func (c *compactor) refresh(ctx context.Context) (*ledger.Entry, error) {
	view := c.job.Reader.View
	snapshot, err := view.Update(ctx)
	if err != nil {
		return nil, err
	}
	c.forgetGone()

	for _, merged := range view.Merged() {
		key := merged.File.Key
		if merged.File.Bytes < c.job.sizes().least && c.small[key] == nil && !c.passedOver[key] {
			c.small[key] = &smallFile{whole: merged.Whole(), spans: merged.Spans, isMerged: true}
		}
	}
	return snapshot, c.readColumns(ctx)
}

// readColumns does so for each file that has got its receipt. A file without one may have yet to be loaded.
func (c *compactor) readColumns(ctx context.Context) error {
	var unread []*smallFile
	for key, small := range c.small {
		if small.columns == "" && !c.passedOver[key] {
			unread = append(unread, small)
		}
	}
	if len(unread) == 0 {
		return nil
	}
	// While a warehouse is down, one listing spares asking after each of many receipts.
	pending, err := c.job.source.Ledger.Pending(ctx)
	if err != nil {
		return err
	}

	errs := make([]error, len(unread))
	var reading errgroup.Group
	reading.SetLimit(filesAtOnce)
	for i, small := range unread {
		if !pending[small.whole.Writer.ID] {
			reading.Go(func() error {
				errs[i] = c.readColumnsOf(ctx, small)
				return nil
			})
		}
	}
	_ = reading.Wait() // each file's error is in errs

	// A file that is missing may have been removed just now.
	if _, err := c.job.Reader.View.Update(ctx); err != nil {
		return err
	}
	for i, err := range errs {
		if err != nil && !isFaultOfFile(err) {
			return err
		}
		if err != nil && c.isStored(unread[i]) {
			c.passOver(unread[i], err)
		}
	}
	return nil
}

func (c *compactor) readColumnsOf(ctx context.Context, small *smallFile) error {
	hasReceipt, err := c.job.source.Ledger.HasReceipt(ctx, small.whole.Writer.Number)
	if err != nil || !hasReceipt {
		return err
	}
	small.columns, err = c.job.Reader.Files.Columns(ctx, small.whole)
	return err
}

// choose returns the inputs of the next merge, if there is one.
func (c *compactor) choose(fewest int) (inputs []*smallFile, rowsInAll int64) {
	type kind struct {
		lane, columns string
		inVault       bool
	}
	byKind := map[kind][]*smallFile{}
	for key, small := range c.small {
		if small.columns != "" && !c.passedOver[key] {
			of := kind{lane: small.file().Lane, columns: small.columns, inVault: small.file().InVault}
			byKind[of] = append(byKind[of], small)
		}
	}

	groups := slices.Collect(maps.Values(byKind))
	for _, files := range groups {
		slices.SortFunc(files, compareByAge)
	}
	slices.SortFunc(groups, func(a, b []*smallFile) int { return cmp.Compare(a[0].file().Key, b[0].file().Key) })
	for _, files := range groups {
		if len(files) < fewest {
			continue
		}
		inputs, rowsInAll = chooseInputs(files, c.job.sizes())
		if len(inputs) > 0 {
			return inputs, rowsInAll
		}
	}
	return nil, 0
}
