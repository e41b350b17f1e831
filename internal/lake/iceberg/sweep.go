package iceberg

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"path"
	"slices"
	"strings"
	"time"

	"bronzed/internal/lake/store"
)

// This file deletes the metadata that no snapshot needs. It goes by sequence numbers and never by age, so it is
// safe beside a follower that has stalled for any time.

const (
	sweepAfter = time.Minute
	// A younger list of deletions is most likely being worked on.
	abandonedAfter = 10 * time.Minute
)

// sweeper is what a table remembers from one sweep to the next.
type sweeper struct {
	due time.Time // zero while nothing has changed
	// manifests has the keys of each snapshot's manifests, by its id.
	manifests        map[int64][]string
	warnedOfVersions bool
}

func (s *sweeper) schedule() {
	if s.due.IsZero() {
		s.due = time.Now().Add(sweepAfter)
	}
}

func (s *sweeper) isDue() bool { return !s.due.IsZero() && !time.Now().Before(s.due) }

// sweep deletes what the known version does not need. That is older than the listing, which
// is safe: a later version needs only what this one has, and what is written for later commits.
func (t *table) sweep(ctx context.Context, isErasing bool) error {
	keys := t.definition.keys
	if catalog, ok := t.config.Catalog.(storeCatalog); ok && t.version != nil {
		if err := catalog.mendHint(ctx, keys, t.version); err != nil {
			return err
		}
	}
	objects, err := list(ctx, t.config.Stores.Main, keys.Folder())
	if err != nil {
		return err
	}

	if err := t.confirmFolder(ctx, objects); err != nil {
		return err
	}

	var garbage []string
	switch {
	case t.version != nil:
		garbage, err = t.findGarbage(ctx, objects, isErasing)
	case isErasing:
		garbage = t.manifestsIn(objects) // of a table that was dropped
	}
	if err != nil {
		return err
	}

	err = t.deleteForGood(ctx, garbage, isErasing)
	isRefused := errors.Is(err, store.ErrDenied) || errors.Is(err, store.ErrRetained)
	if err != nil && (isErasing || !isRefused) {
		return err
	}
	if isRefused && !t.sweeper.warnedOfVersions {
		t.sweeper.warnedOfVersions = true
		t.config.Log.Warn("the bucket refuses to delete old versions of Iceberg metadata; "+
			"they stay until an erasure runs with the right to delete them",
			"table", keys.Table, "error", err)
	}
	t.sweeper.due = time.Time{}
	return nil
}

func (t *table) manifestsIn(objects []store.Object) []string {
	var found []string
	for _, object := range objects {
		if _, _, isManifest := t.definition.keys.OwnerOf(object.Key); isManifest {
			found = append(found, object.Key)
		}
	}
	return found
}

func (t *table) findGarbage(ctx context.Context, objects []store.Object, isErasing bool) ([]string, error) {
	needed, err := t.neededManifests(ctx)
	if err != nil {
		return nil, err
	}
	manifests := t.manifestsIn(objects)
	if err := t.checkListed(ctx, manifests); err != nil {
		return nil, err
	}

	keys := t.definition.keys
	base := t.version.metadata
	garbage := slices.DeleteFunc(manifests, func(key string) bool {
		tableUUID, sequence, _ := keys.OwnerOf(key)
		mayYetBeCommitted := tableUUID == base.UUID && sequence > base.LastSequence
		return needed[key] || mayYetBeCommitted
	})

	current := t.version.number(keys)
	highest := current - keptVersions - 1
	if isErasing {
		highest = current // with the files of those who lost the race for that number
	}
	for _, object := range objects {
		number, isVersion := keys.VersionOf(object.Key)
		// A server may spell the store in its own way.
		isCurrent := path.Base(object.Key) == path.Base(t.version.location)
		if isVersion && current > 0 && number <= highest && !isCurrent {
			garbage = append(garbage, object.Key)
		}
	}
	return garbage, nil
}

// neededManifests returns the keys of every snapshot's manifests and manifest list.
func (t *table) neededManifests(ctx context.Context) (map[string]bool, error) {
	snapshots := t.version.metadata.Snapshots
	lists := make([][]string, len(snapshots))
	err := forEach(ctx, snapshots, func(ctx context.Context, i int, s *snapshot) error {
		lists[i] = t.sweeper.manifests[s.ID]
		if lists[i] != nil {
			return nil
		}
		manifests, err := t.readManifestList(ctx, s)
		lists[i] = []string{t.keyOf(s.ManifestList)}
		for _, manifest := range manifests {
			lists[i] = append(lists[i], t.keyOf(manifest.FilePath()))
		}
		// Another follower may have dropped it. No harm is done, as later snapshots inherit only from the current one.
		if isLost(err) && s.ID != t.version.metadata.CurrentSnapshotID {
			return nil
		}
		return err
	})
	if isLost(err) {
		return nil, cmp.Or(t.suspectDamage(ctx), err)
	}
	if err != nil {
		return nil, err
	}

	// Snapshots share most manifests, and so one copy of each key.
	shared := map[string]string{}
	needed := map[string]bool{}
	t.sweeper.manifests = map[int64][]string{}
	for i, keys := range lists {
		for j, key := range keys {
			keys[j] = cmp.Or(shared[key], key)
			shared[key] = keys[j]
			needed[key] = true
		}
		t.sweeper.manifests[snapshots[i].ID] = keys
	}
	return needed, nil
}

// checkListed fails if a manifest of the current snapshot is gone. A later snapshot may have the others.
func (t *table) checkListed(ctx context.Context, manifests []string) error {
	listed := map[string]bool{}
	for _, key := range manifests {
		listed[key] = true
	}
	for _, key := range t.sweeper.manifests[t.version.metadata.CurrentSnapshotID] {
		if !listed[key] {
			return t.suspectDamage(ctx)
		}
	}
	return nil
}

// deleteForGood deletes objects with their old versions. No listing shows the versions of a deleted object, so
// the keys are recorded first, and the record stays until they are gone. An erasure finishes every such record.
func (t *table) deleteForGood(ctx context.Context, garbage []string, isErasing bool) error {
	main := t.config.Stores.Main
	keys := t.definition.keys
	if len(garbage) > 0 {
		record := keys.Deletions(rand.Text())
		if err := createUnlessThere(ctx, main, record, []byte(strings.Join(garbage, "\n"))); err != nil {
			return err
		}
		if err := t.finishDeletions(ctx, record, garbage); err != nil {
			return err
		}
	}

	// Listed only now, so that it has the record of whatever the sweep's own listing has missed.
	records, err := list(ctx, main, keys.DeletionsFolder())
	if err != nil {
		return err
	}
	for _, record := range records {
		if !isErasing && time.Since(record.Modified) < abandonedAfter {
			continue
		}
		recorded, err := read(ctx, main, record.Key)
		if err == nil {
			err = t.finishDeletions(ctx, record.Key, strings.Split(string(recorded), "\n"))
		}
		if err != nil && !errors.Is(err, store.ErrNotFound) {
			return err
		}
	}
	return main.DeleteVersions(ctx, keys.VersionHint())
}

func (t *table) finishDeletions(ctx context.Context, record string, garbage []string) error {
	main := t.config.Stores.Main
	keys := t.definition.keys
	var versions, manifests []string
	for _, key := range garbage {
		_, isVersion := keys.VersionOf(key)
		switch {
		case !strings.HasPrefix(key, keys.MetadataFolder()):
			return refusal("%s is damaged: it names an object outside %s; delete it", record, keys.MetadataFolder())
		case isVersion:
			versions = append(versions, key)
		default:
			manifests = append(manifests, key)
		}
	}

	remove := func(ctx context.Context, _ int, key string) error {
		if err := main.Delete(ctx, key); err != nil {
			return fmt.Errorf("delete %s: %w", key, err)
		}
		return nil
	}
	// The store's catalog rests on this order.
	slices.SortFunc(versions, func(a, b string) int {
		first, _ := keys.VersionOf(a)
		second, _ := keys.VersionOf(b)
		return cmp.Compare(first, second)
	})
	for i, key := range versions {
		if err := remove(ctx, i, key); err != nil {
			return err
		}
	}
	if err := forEach(ctx, manifests, remove); err != nil {
		return err
	}

	removeVersions := func(ctx context.Context, _ int, key string) error { return main.DeleteVersions(ctx, key) }
	if err := forEach(ctx, garbage, removeVersions); err != nil {
		return err
	}
	if err := remove(ctx, 0, record); err != nil {
		return err
	}
	return main.DeleteVersions(ctx, record)
}
