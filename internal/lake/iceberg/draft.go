package iceberg

import (
	"context"
	"crypto/rand"
	"crypto/sha256"
	"maps"
	"math"
	mathrand "math/rand/v2"
	"slices"
	"strconv"
	"time"

	spec "github.com/apache/iceberg-go"

	"bronzed/internal/lake/ledger"
)

// filesAtOnce is how many files' descriptions are held in memory.
const filesAtOnce = 1024

// draft is a snapshot in the making: the net change of the entries after its parent's.
//
// It reads those from the last to the first. A file is then known to stay as soon as it is met, and goes to a
// manifest. So memory grows only with the removed files whose own entries are yet to come, and no file is
// opened that is long gone. A step that fails can be repeated.
type draft struct {
	table    *table
	id       int64
	sequence int64
	parent   *snapshot // nil if nothing is inherited
	lanes    laneSet

	last   int64 // the entry that it ends with
	lastID string
	unread int64 // the highest entry that is yet to be read

	removed map[keyHash]struct{}
	waiting []ledger.File // they stay, and are in no manifest yet
	// changesRows is false while every entry was a compaction.
	changesRows bool

	found     foundColumns
	manifests []spec.ManifestFile // of the added files
	added     tally

	list    string // the manifest list's URL, once all is written
	summary map[string]string
}

// keyHash takes a sixth of the memory of a key.
type keyHash [16]byte

func hashOf(key string) keyHash {
	sum := sha256.Sum256([]byte(key))
	return keyHash(sum[:len(keyHash{})])
}

type tally struct{ files, rows, bytes int64 }

func (t *tally) add(file spec.DataFile) {
	t.files++
	t.rows += file.Count()
	t.bytes += file.FileSizeBytes()
}

// fileError is a fault of some data files. A later entry that removes one of them may end it.
type fileError struct {
	cause error
	keys  []string
}

func (e *fileError) Error() string { return e.cause.Error() }

func (e *fileError) Unwrap() error { return e.cause }

func blame(err error, keys ...string) error {
	if err == nil {
		return nil
	}
	return &fileError{cause: err, keys: keys}
}

func (t *table) newDraft() *draft {
	d := &draft{
		table:    t,
		id:       1 + mathrand.Int64N(math.MaxInt64-1),
		sequence: t.version.metadata.LastSequence + 1,
		parent:   t.version.metadata.current(),
		lanes:    t.wantedLanes(),
		last:     t.tail.published,
		unread:   t.tail.published,
		removed:  map[keyHash]struct{}{},
	}
	// A follower with another contract may have passed over a new lane's entries.
	if t.isDamaged() || t.lacksLane() {
		d.parent = nil
	}
	return d
}

// finish writes the draft, and returns the columns and any new properties that the table needs with it.
func (d *draft) finish(ctx context.Context) (columns []spec.NestedField, properties map[string]string, err error) {
	if err := d.write(ctx); err != nil {
		return nil, nil, err
	}
	columns, err = d.tableColumns()
	if err != nil {
		return nil, nil, err
	}
	properties, err = d.found.nameMapping(d.table.version.metadata, d.table.definition.keys)
	if err == nil && d.table.lacksLane() {
		properties[laneProperty] = d.lanes.property()
	}
	return columns, properties, err
}

// write stores the manifests and their list.
func (d *draft) write(ctx context.Context) error {
	for d.list == "" {
		hasUnread := d.unread > d.parent.entry()
		var err error
		switch {
		case hasUnread && len(d.waiting) < filesAtOnce:
			err = d.readBlock(ctx)
		case len(d.waiting) > 0:
			err = d.addWaiting(ctx)
		default:
			err = d.writeList(ctx)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// readBlock takes in the highest unread entries, as many as one checkpoint has.
func (d *draft) readBlock(ctx context.Context) error {
	blockStart := (d.unread - 1) / ledger.CheckpointEvery * ledger.CheckpointEvery
	first := max(blockStart, d.parent.entry()) + 1
	var block []*ledger.Entry
	for digest, err := range d.table.tail.digests(ctx, first, d.unread) {
		if err != nil {
			return err
		}
		block = append(block, digest)
	}

	for _, entry := range slices.Backward(block) {
		d.takeIn(entry)
	}
	d.unread = first - 1
	return nil
}

func (d *draft) takeIn(entry *ledger.Entry) {
	if entry.Number == d.last {
		d.lastID = entry.ID
	}
	if entry.Compaction == nil && d.lanes.isChangedBy(entry) {
		d.changesRows = true
	}

	for _, file := range entry.Added() {
		hash := hashOf(file.Key)
		if _, isRemoved := d.removed[hash]; isRemoved {
			delete(d.removed, hash)
		} else if d.lanes.takes(file) {
			d.waiting = append(d.waiting, file)
		}
	}
	for _, file := range entry.Removed() {
		if d.lanes.takes(file) {
			d.removed[hashOf(file.Key)] = struct{}{}
		}
	}
}

// addWaiting writes a manifest of some waiting files.
func (d *draft) addWaiting(ctx context.Context) error {
	files := d.waiting[:min(len(d.waiting), filesAtOnce)]
	described := make([]description, len(files))
	err := forEach(ctx, files, func(ctx context.Context, i int, file ledger.File) (err error) {
		described[i], err = describe(ctx, d.table.config.Stores.Main, d.table.root, file)
		return blame(err, file.Key)
	})
	if err != nil {
		return err
	}
	for i, file := range files {
		d.found.add(file, described[i])
	}

	writer, err := d.newManifestWriter()
	if err != nil {
		return err
	}
	added := d.added
	for _, file := range slices.Backward(described) {
		entry := spec.NewManifestEntry(spec.EntryStatusADDED, &d.id, nil, nil, file.dataFile)
		if err := writer.add(ctx, (*spec.ManifestWriter).Add, entry); err != nil {
			return err
		}
		added.add(file.dataFile)
	}
	if err := writer.flush(ctx); err != nil {
		return err
	}

	d.manifests = append(d.manifests, writer.written...)
	d.added = added
	d.waiting = d.waiting[len(files):]
	return nil
}

// tableColumns returns those that the table needs for the files so far.
func (d *draft) tableColumns() ([]spec.NestedField, error) {
	base := d.table.version.metadata
	columns := base.columns()
	isEmpty := base.current().count(totalFilesKey) == 0
	switch {
	case isEmpty && d.found.any():
		columns = nil // they are some contract's, which the files need not have
	case isPlaceholder(columns) && d.table.definition.columns != nil:
		columns = columnsOf(d.table.definition.columns)
	}
	return d.found.extend(columns)
}

func (d *draft) writeList(ctx context.Context) error {
	inherited, deleted, err := d.inherit(ctx)
	if err != nil {
		return err
	}
	if d.lastID == "" { // it has no entry of its own
		d.lastID = d.parent.Summary[entryIDKey]
	}

	location, err := d.writeManifestList(ctx, slices.Concat(d.manifests, inherited))
	if err != nil {
		return err
	}
	d.list = location
	d.summary = d.summarise(deleted)
	return nil
}

func (d *draft) summarise(deleted tally) map[string]string {
	summary := map[string]string{"operation": d.operation(deleted), entryIDKey: d.lastID}
	for key, count := range map[string]int64{
		entryKey:                 d.last,
		totalFilesKey:            d.parent.count(totalFilesKey) + d.added.files - deleted.files,
		totalRowsKey:             d.parent.count(totalRowsKey) + d.added.rows - deleted.rows,
		totalBytesKey:            d.parent.count(totalBytesKey) + d.added.bytes - deleted.bytes,
		"total-delete-files":     0,
		"total-position-deletes": 0,
		"total-equality-deletes": 0,
	} {
		summary[key] = strconv.FormatInt(count, 10)
	}
	for key, count := range map[string]int64{
		"added-data-files":   d.added.files,
		"added-records":      d.added.rows,
		"added-files-size":   d.added.bytes,
		deletedFilesKey:      deleted.files,
		"deleted-records":    deleted.rows,
		"removed-files-size": deleted.bytes,
	} {
		if count > 0 {
			summary[key] = strconv.FormatInt(count, 10)
		}
	}
	return summary
}

// operation tells incremental readers whether they may take the added files for new rows, or pass them over.
func (d *draft) operation(deleted tally) string {
	switch {
	case d.table.isDamaged() || d.table.lacksLane():
		return "overwrite"
	case deleted.files == 0:
		return "append"
	case !d.changesRows:
		return "replace"
	case d.added.files == 0:
		return "delete"
	}
	return "overwrite"
}

// snapshot returns the written draft as the successor of base's current snapshot.
func (d *draft) snapshot(base *metadata) *snapshot {
	s := &snapshot{
		ID:           d.id,
		Sequence:     d.sequence,
		TimestampMS:  base.now(),
		ManifestList: d.list,
		Summary:      maps.Clone(d.summary),
		SchemaID:     base.CurrentSchemaID,
	}
	if clock := time.Now().UnixMilli(); clock < s.TimestampMS {
		s.Summary[clockKey] = strconv.FormatInt(clock, 10)
	}
	if current := base.current(); current != nil {
		s.ParentID = current.ID
	}
	return s
}

// store stores a manifest or a list under a new name, and returns its URL.
func (d *draft) store(ctx context.Context, content []byte) (string, error) {
	t := d.table
	key := t.definition.keys.Manifest(t.version.metadata.UUID, d.sequence, rand.Text()[:16])
	t.sweeper.schedule()
	return t.root + key, createUnlessThere(ctx, t.config.Stores.Main, key, content)
}
