package iceberg

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strconv"
	"strings"
	"time"

	spec "github.com/apache/iceberg-go"

	"bronzed/internal/lake/ledger"
	"bronzed/internal/lake/store"
)

const (
	// A lost race seldom needs a second try, as the winner has done the same work.
	mostTries = 20
	// After so many entries that are not about a table, it gets a snapshot anyway, which spares reading them again.
	mostUnnamedEntries = 1000
)

// table follows the ledger for one table. It goes through these states:
//
//   - Unknown, at first, and after a survey or a commit that may have failed. The next call of Follow loads it.
//   - Known, between calls. Version may be out of date, but shows without a request whether there is work.
//   - Current, once it is loaded in this call. Only then is a commit tried. A lost race has it loaded again.
//
// A known table is absent if neither the contract nor the catalog has it. It is damaged if its current
// snapshot has lost a manifest, until the next snapshot is built from the ledger alone.
type table struct {
	config     Config
	tail       *tail
	definition definition
	ledgerID   string

	version   *version // the latest that is known; nil if the table is absent
	root      string   // the store's URL as version spells it
	isKnown   bool     // version has been loaded since the last survey, and no error has cast doubt on it
	isCurrent bool     // and that was during this call of Follow
	// reflected is the current snapshot's entry, or a later one if the entries in between are not about the table.
	reflected int64
	// damaged is the id of a snapshot that has lost a manifest, or 0.
	damaged int64
	draft   *draft // the next snapshot, while it is not committed

	sweeper    sweeper
	isSweeping bool // in this call of Follow
	isErasing  bool // likewise

	ages          columnAges
	warnedOfClock bool
}

// distrust has the table loaded and swept at the next chance.
func (t *table) distrust() {
	t.isKnown = false
	t.sweeper.due = time.Now()
}

// begin starts a call of Follow.
func (t *table) begin(ctx context.Context, isErasing bool) error {
	t.isErasing = isErasing
	t.isCurrent = false
	t.isSweeping = t.sweeper.isDue()
	if t.isKnown && !t.isSweeping {
		return nil
	}
	return t.reload(ctx)
}

func (t *table) follow(ctx context.Context, keep time.Duration) (err error) {
	for range mostTries {
		err = t.update(ctx, keep)
		if err == nil && !t.isErasing {
			err = t.renameColumns(ctx, keep)
		}
		if err == nil && t.isSweeping {
			err = t.sweep(ctx, t.isErasing)
		}
		if !errors.Is(err, errChanged) && !errors.Is(err, errDraftDropped) {
			break
		}
		if err := t.reload(ctx); err != nil {
			return err
		}
	}
	return err
}

// update commits until the table is as it should be. If it is already, that takes no request.
func (t *table) update(ctx context.Context, keep time.Duration) error {
	for t.version != nil {
		if err := t.skipOthersEntries(ctx); err != nil {
			return err
		}
		dropped := expired(t.version.metadata.history(), keep)
		needsSnapshot := t.needsSnapshot()
		hasPlaceholder := isPlaceholder(t.version.metadata.columns()) && t.definition.columns != nil

		var err error
		switch {
		case !needsSnapshot && !hasPlaceholder && len(dropped) == 0:
			return nil
		case !t.isCurrent:
			err = t.reload(ctx)
		case needsSnapshot:
			err = t.commitSnapshot(ctx, keep)
		case hasPlaceholder:
			err = t.setColumns(ctx, columnsOf(t.definition.columns))
		default:
			err = t.commit(ctx, change{dropped: dropped})
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// skipOthersEntries raises reflected. It stops even at an entry that a later one undoes: a stalled follower
// may be about to commit the state in between, and only another commit stops it.
func (t *table) skipOthersEntries(ctx context.Context) error {
	for digest, err := range t.tail.digests(ctx, t.reflected+1, t.tail.published) {
		if err != nil || t.lanes().isChangedBy(digest) {
			return err
		}
		if slices.ContainsFunc(digest.Removed(), ledger.File.IsBronze) {
			return nil // a stalled follower may be about to add that file, with its lane
		}
		if !t.isCurrent && everyLane.isChangedBy(digest) {
			return nil // another follower may have given the table that lane, so it is loaded first
		}
		t.reflected = digest.Number
	}
	return nil
}

func (t *table) needsSnapshot() bool {
	current := t.version.metadata.current()
	describesRemovedFiles := current.count(deletedFilesKey) > 0
	// A rename that was cut short. A catalog may leave the id out, and the first schema is never renamed.
	isOfOlderSchema := current != nil && current.SchemaID > 0 && current.SchemaID != t.version.metadata.CurrentSchemaID
	return t.reflected < t.tail.published ||
		isOfOlderSchema ||
		t.reflected-current.entry() >= mostUnnamedEntries ||
		t.isDamaged() ||
		(t.lacksLane() && t.tail.published > 0) ||
		(t.isErasing && describesRemovedFiles)
}

func (t *table) isDamaged() bool {
	return t.damaged != 0 && t.damaged == t.version.metadata.CurrentSnapshotID
}

// included returns an entry that all of the table's snapshots include.
func (t *table) included() int64 {
	if t.version == nil {
		return t.tail.published
	}
	if history := t.version.metadata.history(); len(history) > 1 {
		return history[0].entry()
	}
	return t.reflected
}

// reload loads the table, and creates it if it is absent and the contract has it.
func (t *table) reload(ctx context.Context) error {
	t.isKnown = false
	loaded, err := t.load(ctx)
	if errors.Is(err, errNoTable) && t.definition.columns != nil {
		if err := t.create(ctx); err != nil {
			return err
		}
		loaded, err = t.config.Catalog.load(ctx, t.definition.keys, nil)
	}
	if errors.Is(err, errNoTable) && t.definition.columns == nil {
		t.version = nil
		t.isKnown = true
		return nil
	}
	if err != nil {
		return err
	}

	isNew := t.version == nil || t.version.metadata.UUID != loaded.metadata.UUID
	if err := t.adopt(ctx, loaded); err != nil {
		return err
	}
	t.warnOfClock()
	if !isNew && !t.isSweeping {
		return nil
	}
	err = t.claimFolder(ctx)
	if err != nil {
		t.distrust()
	}
	return err
}

func (t *table) warnOfClock() {
	updated := time.UnixMilli(t.version.metadata.LastUpdatedMS)
	isAhead := time.Until(updated) > LongLag
	if isAhead && !t.warnedOfClock {
		t.config.Log.Warn("the Iceberg table's last change is dated in the future, "+
			"so this machine's clock or a writer's was wrong; new snapshots get that date until it has passed",
			"table", t.definition.keys.Table, "date", updated.UTC())
	}
	t.warnedOfClock = isAhead
}

func (t *table) create(ctx context.Context) error {
	// The folder may have been deleted with the table.
	if err := t.config.recordCatalog(ctx); err != nil {
		return err
	}
	properties := map[string]string{
		ledgerProperty: t.ledgerID,
		// No engine may delete the data files, when it drops the table or expires snapshots.
		"gc.enabled": "false",
		// A catalog's server would leave old bucket versions of the metadata files that it deletes.
		"write.metadata.delete-after-commit.enabled": "false",
		"write.metadata.previous-versions-max":       strconv.Itoa(keptVersions),
	}
	if t.definition.lane != "" {
		properties[laneProperty] = t.definition.lane
	}
	schema := spec.NewSchema(0, columnsOf(t.definition.columns)...)
	t.distrust()
	t.isSweeping = true // which writes the first hint
	return t.config.Catalog.create(ctx, t.definition.keys, newMetadata(t.ownLocation(), schema, properties))
}

func (t *table) ownLocation() string {
	return t.config.Root + strings.TrimSuffix(t.definition.keys.Folder(), "/")
}

// adopt makes a version the known one, unless it is not of this ledger's table.
func (t *table) adopt(ctx context.Context, next *version) error {
	if err := t.checkOwner(next.metadata); err != nil {
		return err
	}

	previous := t.version
	isSameTable := previous != nil && previous.metadata.UUID == next.metadata.UUID
	if !isSameTable || previous.metadata.CurrentSnapshotID != next.metadata.CurrentSnapshotID {
		current := next.metadata.current()
		if err := t.checkSnapshot(ctx, current); err != nil {
			return err
		}
		t.reflected = current.entry()
		t.tail.published = max(t.tail.published, current.entry())
		t.draft = nil
	}
	if !isSameTable || previous.location != next.location {
		t.sweeper.schedule()
	}

	t.version = next
	t.root, _ = next.metadata.rootOf(t.definition.keys.Folder())
	t.isKnown = true
	t.isCurrent = true
	return nil
}

func (t *table) checkOwner(m *metadata) error {
	keys := t.definition.keys
	root, isInItsFolder := m.rootOf(keys.Folder())
	// With the store's catalog, another root is only another mount of the same store.
	isInStore := t.config.isStoreCatalog()
	lanes := parseLanes(m.Properties[laneProperty])
	moved := slices.IndexFunc(t.definition.otherLanes, lanes.has)

	switch {
	case m.Properties[ledgerProperty] != t.ledgerID:
		return refusal("a table of that name exists, and was not made from this ledger; " +
			"choose another iceberg.namespace or another table in the contract, or drop it")
	case !isInItsFolder || (root != t.config.Root && !isInStore):
		return refusal("it is at %s, and must be at %s; if this store is a copy, choose another iceberg.namespace; "+
			"if the store has moved, %s", m.Location, t.ownLocation(), rebuildRemedy(keys))
	case moved >= 0:
		return refusal("it holds the lane %s, but the contract now gives that lane to another table; %s",
			t.definition.otherLanes[moved], rebuildRemedy(keys))
	case m.FormatVersion != formatVersion:
		return refusal("something has changed its format to version %d; %s", m.FormatVersion, rebuildRemedy(keys))
	}
	return nil
}

func (t *table) checkSnapshot(ctx context.Context, current *snapshot) error {
	if current == nil {
		return nil
	}
	remedy := rebuildRemedy(t.definition.keys)
	if current.entry() <= 0 {
		return refusal("another program has written the snapshot %d; stop that program, then %s", current.ID, remedy)
	}

	isNamed := func(entry *ledger.Entry) bool { return entry.ID == current.Summary[entryIDKey] }
	entry, err := t.tail.find(ctx, current.entry(), current.entry(), isNamed)
	if err != nil && !errors.Is(err, store.ErrNotFound) {
		return err
	}
	if entry == nil {
		return refusal("it includes an entry %d that the ledger does not have; if the ledger was restored, %s",
			current.entry(), remedy)
	}
	return nil
}

func (t *table) commit(ctx context.Context, c change) error {
	next, err := t.config.Catalog.commit(ctx, t.definition.keys, t.version, c)
	if errors.Is(err, errChanged) {
		t.sweeper.schedule()
		return err
	}
	if err != nil {
		t.distrust()
		return err
	}
	if err := t.adopt(ctx, next); err != nil {
		t.distrust()
		return err
	}

	// Otherwise update would repeat the commit for ever.
	isLeft := func(s *snapshot) bool { return slices.Contains(c.dropped, s.ID) }
	isIgnored := c.snapshot != nil && next.metadata.LastSequence < c.snapshot.Sequence
	if isIgnored || slices.ContainsFunc(next.metadata.Snapshots, isLeft) {
		return refusal("the catalog accepted a commit, but applied only part of it")
	}
	return nil
}

// setColumns is a commit of its own, so that no reader gets files under a schema whose ids a catalog has changed.
func (t *table) setColumns(ctx context.Context, columns []spec.NestedField) error {
	if areSameColumns(t.version.metadata.columns(), columns) {
		return nil
	}
	if err := t.commit(ctx, change{schema: t.version.metadata.schemaOf(columns)}); err != nil {
		return err
	}
	if !areSameColumns(t.version.metadata.columns(), columns) {
		return refusal("the catalog has changed the columns or their field ids, so readers would find no values")
	}
	return nil
}

// commitSnapshot brings the table up to the published entries. It first finishes a draft that an earlier call has left.
func (t *table) commitSnapshot(ctx context.Context, keep time.Duration) error {
	if t.draft == nil || t.draft.sequence != t.version.metadata.LastSequence+1 {
		t.draft = t.newDraft()
	}
	d := t.draft

	columns, properties, err := d.finish(ctx)
	if blamed, ok := errors.AsType[*fileError](err); ok {
		return t.restartIfRemoved(ctx, blamed)
	}
	if isLost(err) && d.parent != nil {
		return cmp.Or(t.suspectDamage(ctx), err)
	}
	if err != nil {
		return err
	}

	if err := t.setColumns(ctx, columns); err != nil {
		return err
	}
	if t.draft != d {
		return errChanged // another follower's snapshot came with the answer to that commit
	}

	base := t.version.metadata
	next := d.snapshot(base)
	if t.isDamaged() {
		keep = keepOnlyLatest // the earlier snapshots share its manifests
	}
	dropped := expired(append(base.history(), next), keep)
	return t.commit(ctx, change{snapshot: next, properties: properties, dropped: dropped})
}

// restartIfRemoved gives the draft up for one that goes further, if a later entry removes a file that it failed on.
func (t *table) restartIfRemoved(ctx context.Context, fault *fileError) error {
	if err := t.tail.advance(ctx); err != nil {
		return err
	}
	isBlamed := func(file ledger.File) bool { return slices.Contains(fault.keys, file.Key) }
	removes := func(entry *ledger.Entry) bool { return slices.ContainsFunc(entry.Removed(), isBlamed) }
	remover, err := t.tail.find(ctx, t.draft.last+1, t.tail.published, removes)
	if err != nil {
		return err
	}
	if remover == nil {
		return fault
	}
	t.draft = nil
	return errDraftDropped
}

// suspectDamage is for a manifest that is not found. Most likely the table has moved on, and a sweep has deleted
// it. If not, the next snapshot is built from the ledger alone. It returns nil only if nothing is missing.
func (t *table) suspectDamage(ctx context.Context) error {
	suspect := t.version.metadata.current()
	isWhole, err := t.isWhole(ctx, suspect)
	if err != nil || isWhole {
		return err
	}
	if err := t.reload(ctx); err != nil {
		return err
	}

	if t.version != nil && t.version.metadata.CurrentSnapshotID == suspect.ID {
		t.config.Log.Warn("something has deleted a manifest of the Iceberg table, which is built again from the ledger",
			"table", t.definition.keys.Table)
		t.damaged = suspect.ID
		t.draft = nil
		return errDraftDropped
	}
	return errChanged
}

func (t *table) isWhole(ctx context.Context, s *snapshot) (bool, error) {
	manifests, err := t.readManifestList(ctx, s)
	if err == nil {
		err = forEach(ctx, manifests, func(ctx context.Context, _ int, manifest spec.ManifestFile) error {
			stored, err := t.config.Stores.Main.Stat(ctx, t.keyOf(manifest.FilePath()))
			if err == nil && stored.Size < manifest.Length() {
				return errCutShort
			}
			return err
		})
	}
	if isLost(err) {
		return false, nil
	}
	return err == nil, err
}

// isLost reports whether a manifest is missing or cut short, or a manifest list is missing or corrupt.
func isLost(err error) bool { return errors.Is(err, store.ErrNotFound) || errors.Is(err, errCorrupt) }

// keyOf returns the key of a URL in the table's metadata.
func (t *table) keyOf(location string) string { return strings.TrimPrefix(location, t.root) }
