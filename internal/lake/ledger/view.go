package ledger

import (
	"context"
	"errors"
	"iter"
	"slices"
	"sync"
	"time"

	"bronzed/internal/lake/store"
	"bronzed/internal/sys/retry"
)

// View says which files hold each batch's rows, now that rewrites have retired some and compactions have moved some.
// It keeps the rewrites and the merged files in memory, and no other entry. It is safe for concurrent use.
type View struct {
	ledger *Ledger
	first  int64 // it may know nothing of the rewrites before this entry

	mu        sync.Mutex // guards the rest; never held across I/O
	last      *Entry
	rewrites  map[int64][]*Entry // by origin, oldest first
	retiredBy map[string]*Entry  // by the file's key
	imports   map[string]*Entry  // the latest part, by stream
	merged    *mergedFiles
}

// NewView returns a view of no entry. Update fills it.
func NewView(l *Ledger) *View { return NewViewSince(l, 1) }

// NewViewSince returns a view that is good only for the files of the entries from first on, and cheaper to fill.
func NewViewSince(l *Ledger, first int64) *View {
	return &View{
		ledger:    l,
		first:     first,
		last:      new(Entry),
		rewrites:  map[int64][]*Entry{},
		retiredBy: map[string]*Entry{},
		imports:   map[string]*Entry{},
		merged:    newMergedFiles(nil),
	}
}

// Update brings the view up to the ledger's end, and returns the last entry.
func (v *View) Update(ctx context.Context) (*Entry, error) {
	last, err := v.ledger.Last(ctx)
	if err != nil {
		return nil, err
	}
	if v.Last().Number == 0 && last.FilesChangedSince(new(Entry)) {
		if err := v.startAtCheckpoint(ctx, last); err != nil {
			return nil, err
		}
	}
	changes, err := v.readChanges(ctx, v.Last(), last)
	if err != nil {
		return nil, err
	}

	v.mu.Lock()
	defer v.mu.Unlock()
	for _, change := range slices.Backward(changes) {
		if change.Number <= v.last.Number {
			continue // another Update has come first
		}
		v.merged.apply(change)
		if change.Rewrite != nil {
			v.add(change)
		}
	}
	if last.Number > v.last.Number {
		v.last = last
	}
	return v.last, nil
}

// startAtCheckpoint brings an empty view as far as the latest checkpoint, if there is one.
func (v *View) startAtCheckpoint(ctx context.Context, last *Entry) error {
	latest, err := v.ledger.latestCheckpoint(ctx, last.Number)
	if err != nil || latest.end() == 0 {
		return err
	}
	end, err := v.ledger.Entry(ctx, latest.end())
	if err != nil {
		return err
	}

	var rewrites []*Entry
	hasRewrites := func(_ int64, summary blockSummary) bool { return summary.HasRewrites }
	for digest, err := range v.ledger.digests(ctx, min(v.first, end.Number), end.Number, hasRewrites) {
		if err != nil {
			return err
		}
		if digest.Rewrite != nil {
			rewrites = append(rewrites, digest)
		}
	}

	v.mu.Lock()
	defer v.mu.Unlock()
	if v.last.Number > 0 {
		return nil // another Update has come first
	}
	for _, rewrite := range rewrites {
		v.add(rewrite)
	}
	v.merged = newMergedFiles(latest.Merged)
	v.last = end
	return nil
}

// readChanges returns the rewrites and compactions after known and up to last, newest first.
func (v *View) readChanges(ctx context.Context, known, last *Entry) ([]*Entry, error) {
	if !last.FilesChangedSince(known) {
		return nil, nil
	}

	var changes []*Entry
	for event, err := range v.ledger.Events(ctx, last) {
		if err != nil {
			return nil, err
		}
		if !event.FilesChangedSince(known) {
			break
		}
		if event.Rewrite != nil || event.Compaction != nil {
			changes = append(changes, event.Digest())
		}
	}
	return changes, nil
}

func (v *View) add(entry *Entry) {
	origin := entry.Rewrite.Of
	if origin > 0 {
		v.rewrites[origin] = append(v.rewrites[origin], entry)
	}
	if entry.Rewrite.Import != nil {
		v.imports[entry.Rewrite.Import.Stream] = entry
	}
	for _, file := range entry.Rewrite.Retired {
		// The first one counts: a reload lists again the files that the entry which it releases has retired.
		if v.retiredBy[file.Key] == nil {
			v.retiredBy[file.Key] = entry
		}
	}
}

// Last returns the entry that the view is as of.
func (v *View) Last() *Entry {
	v.mu.Lock()
	defer v.mu.Unlock()
	return v.last
}

// RetiredBy returns the entry that retired a file, or nil.
func (v *View) RetiredBy(key string) *Entry {
	v.mu.Lock()
	defer v.mu.Unlock()
	return v.retiredBy[key]
}

// Merged returns the merged files that are stored now.
func (v *View) Merged() []*Merged {
	v.mu.Lock()
	defer v.mu.Unlock()
	return v.merged.list()
}

// HasMerged reports whether a merged file is stored now.
func (v *View) HasMerged(key string) bool {
	v.mu.Lock()
	defer v.mu.Unlock()
	return v.merged.byKey[key] != nil
}

// Locate returns a file that an entry has added, with the merged file that has its rows now, if one has.
func (v *View) Locate(file File, writer *Entry) CommittedFile {
	v.mu.Lock()
	defer v.mu.Unlock()
	return v.locate(file, writer)
}

func (v *View) locate(file File, writer *Entry) CommittedFile {
	located := CommittedFile{File: file, Writer: writer}
	located.In = v.merged.holderOf(located)
	return located
}

// LatestPart returns the last entry of an import, or nil.
func (v *View) LatestPart(stream string) *Entry {
	v.mu.Lock()
	defer v.mu.Unlock()
	return v.imports[stream]
}

// BatchFiles returns an origin's files as of an entry that the view has reached, and where they are stored now.
func (v *View) BatchFiles(origin *Entry, asOf int64) BatchFiles {
	v.mu.Lock()
	defer v.mu.Unlock()

	batch := BatchFiles{Origin: origin, Writers: []*Entry{origin}}
	for _, rewrite := range v.rewrites[origin.Number] {
		if rewrite.Number <= asOf {
			batch.Writers = append(batch.Writers, rewrite)
		}
	}

	for _, writer := range batch.Writers {
		for _, file := range writer.Batch.Files {
			retiredBy := v.retiredBy[file.Key]
			if retiredBy == nil || retiredBy.Number > asOf {
				batch.Files = append(batch.Files, v.locate(file, writer))
			} else if retiredBy.Rewrite.Cause == CauseExpire {
				batch.Expired = true
			}
		}
	}
	return batch
}

// Read calls read with a batch's present files, and again if one has been removed meanwhile.
func (v *View) Read(ctx context.Context, origin *Entry, read func(BatchFiles) error) error {
	for {
		snapshot := v.Last()
		err := read(v.BatchFiles(origin, snapshot.Number))
		if !v.IsOutdated(ctx, snapshot, err) {
			return err
		}
	}
}

// IsOutdated reports whether err is about a file that may be missing only because of a rewrite or a compaction
// after snapshot. It updates the view to find out.
func (v *View) IsOutdated(ctx context.Context, snapshot *Entry, err error) bool {
	if !IsMissing(err) {
		return false
	}
	last, err := v.Update(ctx)
	return err == nil && last.FilesChangedSince(snapshot)
}

// IsMissing reports whether err is about an object that is absent, and may be so for a good reason.
func IsMissing(err error) bool { return errors.Is(err, store.ErrNotFound) && !retry.IsFinal(err) }

// Narrowing lets Batches pass over whole blocks of the ledger. It may still yield batches that do not meet it.
type Narrowing struct {
	// From and Before bound when a batch was opened. Either may be zero.
	From, Before time.Time
	// Quarantined asks only for batches with rows in quarantine.
	Quarantined bool
}

// Batches yields the files of the origins numbered from first to last, each as the view has them at that moment.
// The origins are digests.
func (v *View) Batches(ctx context.Context, first, last int64, only Narrowing) iter.Seq2[BatchFiles, error] {
	wanted := func(block int64, summary blockSummary) bool {
		if summary.Latest.Before(only.From) || !only.Before.IsZero() && !summary.Earliest.Before(only.Before) {
			return false
		}
		return !only.Quarantined || summary.HasQuarantine || v.hasRewritten(block)
	}

	return func(yield func(BatchFiles, error) bool) {
		for entry, err := range v.ledger.digests(ctx, first, last, wanted) {
			if err != nil {
				yield(BatchFiles{}, err)
				return
			}
			if entry.IsOrigin() && !yield(v.BatchFiles(entry, v.Last().Number), nil) {
				return
			}
		}
	}
}

// hasRewritten reports whether an origin in a block has other files than it first had.
func (v *View) hasRewritten(block int64) bool {
	v.mu.Lock()
	defer v.mu.Unlock()
	for i := range CheckpointEvery {
		if v.rewrites[block*CheckpointEvery+i+1] != nil {
			return true
		}
	}
	return false
}

// Parts yields the first files whose rows a merged file has, in the ledger's order.
func (v *View) Parts(ctx context.Context, merged *Merged) iter.Seq2[CommittedFile, error] {
	first, last := merged.Entries()
	return func(yield func(CommittedFile, error) bool) {
		for writer, err := range v.ledger.Digests(ctx, first, last) {
			if err != nil {
				yield(CommittedFile{}, err)
				return
			}
			if writer.Batch == nil {
				continue
			}
			for _, file := range writer.Batch.Files {
				part := CommittedFile{File: file, Writer: writer, In: merged}
				if merged.Holds(part) && !yield(part, nil) {
					return
				}
			}
		}
	}
}
