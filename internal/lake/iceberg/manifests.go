package iceberg

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"math/bits"
	"slices"

	spec "github.com/apache/iceberg-go"
)

// Manifests are merged eight at a time, and only with those of about their size. So a file's entry is
// written five times at most, and a snapshot has a few dozen small manifests beside the full ones.
const (
	mergedAtOnceLog2    = 3
	mergedAtOnce        = 1 << mergedAtOnceLog2
	fullManifestFiles   = 4096
	mostFilesInManifest = 2 * fullManifestFiles
)

func liveFiles(manifest spec.ManifestFile) int {
	return int(manifest.AddedDataFiles() + manifest.ExistingDataFiles())
}

func sortYoungestFirst(manifests []spec.ManifestFile) {
	slices.SortStableFunc(manifests, func(a, b spec.ManifestFile) int {
		return cmp.Compare(b.MinSequenceNum(), a.MinSequenceNum())
	})
}

// inherit returns manifests for the parent's files: those that stay, and apart from them those that the draft
// removes. The next snapshot leaves the latter out, so nothing has to be rewritten to forget a file.
func (d *draft) inherit(ctx context.Context) (manifests []spec.ManifestFile, deleted tally, err error) {
	if d.parent == nil {
		return nil, deleted, nil
	}
	parents, err := d.table.readManifestList(ctx, d.parent)
	if err != nil {
		return nil, deleted, err
	}
	parents = slices.DeleteFunc(parents, func(m spec.ManifestFile) bool { return liveFiles(m) == 0 })
	sortYoungestFirst(parents) // as most removed files are, and the search ends when all are found

	deletions, err := d.newManifestWriter()
	if err != nil {
		return nil, deleted, err
	}
	var untouched []spec.ManifestFile
	for _, manifest := range parents {
		var rewritten []spec.ManifestFile
		before := deleted.files
		if deleted.files < int64(len(d.removed)) {
			rewritten, err = d.takeOutRemoved(ctx, manifest, deletions, &deleted)
			if err != nil {
				return nil, deleted, err
			}
		}
		if deleted.files == before {
			untouched = append(untouched, manifest)
		}
		manifests = append(manifests, rewritten...)
	}
	if err := deletions.flush(ctx); err != nil {
		return nil, deleted, err
	}

	merged, err := d.merge(ctx, untouched)
	return slices.Concat(manifests, merged, deletions.written), deleted, err
}

// takeOutRemoved passes a manifest's removed files to deletions, and counts them. If there
// are any, it returns a manifest of the others.
func (d *draft) takeOutRemoved(
	ctx context.Context, manifest spec.ManifestFile, deletions *manifestWriter, deleted *tally,
) ([]spec.ManifestFile, error) {
	content, err := d.table.readManifest(ctx, manifest)
	if err != nil {
		return nil, err
	}
	isRemoved := func(entry spec.ManifestEntry) bool {
		_, found := d.removed[hashOf(d.table.keyOf(entry.DataFile().FilePath()))]
		return found
	}

	before := deleted.files
	err = content.forEachFile(func(entry spec.ManifestEntry) error {
		if !isRemoved(entry) {
			return nil
		}
		deleted.add(entry.DataFile())
		return deletions.add(ctx, (*spec.ManifestWriter).Delete, entry)
	})
	if err != nil || deleted.files == before {
		return nil, err
	}

	staying, err := d.newManifestWriter()
	if err != nil {
		return nil, err
	}
	err = content.forEachFile(func(entry spec.ManifestEntry) error {
		if isRemoved(entry) {
			return nil
		}
		return staying.add(ctx, (*spec.ManifestWriter).Existing, entry)
	})
	if err == nil {
		err = staying.flush(ctx)
	}
	return staying.written, err
}

// merge returns fewer manifests with the same files. It does one merge for each size, which bounds a commit's work.
func (d *draft) merge(ctx context.Context, manifests []spec.ManifestFile) ([]spec.ManifestFile, error) {
	var result []spec.ManifestFile
	bySize := map[int][]spec.ManifestFile{}
	for _, manifest := range manifests {
		if liveFiles(manifest) >= fullManifestFiles {
			result = append(result, manifest)
			continue
		}
		size := (bits.Len(uint(liveFiles(manifest))) - 1) / mergedAtOnceLog2
		bySize[size] = append(bySize[size], manifest)
	}

	for _, size := range slices.Sorted(maps.Keys(bySize)) {
		group := bySize[size]
		if len(group) >= mergedAtOnce {
			oldest := len(group) - mergedAtOnce
			joined, err := d.join(ctx, group[oldest:])
			if err != nil {
				return nil, err
			}
			group = append(group[:oldest], joined...)
		}
		result = append(result, group...)
	}
	return result, nil
}

func (d *draft) join(ctx context.Context, manifests []spec.ManifestFile) ([]spec.ManifestFile, error) {
	contents := make([]manifestContent, len(manifests))
	err := forEach(ctx, manifests, func(ctx context.Context, i int, manifest spec.ManifestFile) (err error) {
		contents[i], err = d.table.readManifest(ctx, manifest)
		return err
	})
	if err != nil {
		return nil, err
	}

	writer, err := d.newManifestWriter()
	if err != nil {
		return nil, err
	}
	keep := func(entry spec.ManifestEntry) error { return writer.add(ctx, (*spec.ManifestWriter).Existing, entry) }
	for _, content := range slices.Backward(contents) {
		if err := content.forEachFile(keep); err != nil {
			return nil, err
		}
	}
	err = writer.flush(ctx)
	return writer.written, err
}

// manifestWriter stores entries in as many manifests as they take.
type manifestWriter struct {
	draft   *draft
	schema  *spec.Schema
	written []spec.ManifestFile

	open    *spec.ManifestWriter // nil until there is an entry
	encoded bytes.Buffer
	entries int
}

func (d *draft) newManifestWriter() (*manifestWriter, error) {
	columns, err := d.tableColumns()
	return &manifestWriter{draft: d, schema: d.table.version.metadata.schemaOf(columns)}, err
}

// add writes an entry by the method for its new status.
func (w *manifestWriter) add(
	ctx context.Context, as func(*spec.ManifestWriter, spec.ManifestEntry) error, entry spec.ManifestEntry,
) (err error) {
	if w.open == nil {
		w.open, err = spec.NewManifestWriter(formatVersion, &w.encoded, *spec.UnpartitionedSpec, w.schema, w.draft.id)
		if err != nil {
			return err
		}
	}
	if err := as(w.open, entry); err != nil {
		return err
	}
	w.entries++
	if w.entries < mostFilesInManifest {
		return nil
	}
	return w.flush(ctx)
}

func (w *manifestWriter) flush(ctx context.Context) error {
	if w.open == nil {
		return nil
	}
	if err := w.open.Close(); err != nil {
		return err
	}
	location, err := w.draft.store(ctx, w.encoded.Bytes())
	if err != nil {
		return err
	}
	manifest, err := w.open.ToManifestFile(location, int64(w.encoded.Len()))
	if err != nil {
		return err
	}

	w.written = append(w.written, manifest)
	w.open = nil
	w.encoded.Reset()
	w.entries = 0
	return nil
}

func (d *draft) writeManifestList(ctx context.Context, manifests []spec.ManifestFile) (location string, err error) {
	var parentID *int64
	if current := d.table.version.metadata.current(); current != nil {
		parentID = &current.ID
	}
	var encoded bytes.Buffer
	if err := spec.WriteManifestList(formatVersion, &encoded, d.id, parentID, &d.sequence, 0, manifests); err != nil {
		return "", err
	}
	return d.store(ctx, encoded.Bytes())
}

// An Avro file that is cut between two blocks decodes without an error, so only a count shows it.
var errCutShort = fmt.Errorf("%w: it has fewer files than were written", errCorrupt)

func (t *table) readManifestList(ctx context.Context, s *snapshot) ([]spec.ManifestFile, error) {
	key := t.keyOf(s.ManifestList)
	encoded, err := read(ctx, t.config.Stores.Main, key)
	if err != nil {
		return nil, err
	}
	manifests, err := spec.ReadManifestList(bytes.NewReader(encoded))
	files := 0
	for _, manifest := range manifests {
		files += liveFiles(manifest)
	}
	if err == nil && int64(files) != s.count(totalFilesKey) {
		err = errCutShort
	}
	if err != nil {
		return nil, fmt.Errorf("%w: read %s: %w: %w", ErrRefused, key, errCorrupt, err)
	}
	return manifests, nil
}

// manifestContent is a manifest as it is stored, which takes far less memory than its entries.
type manifestContent struct {
	manifest spec.ManifestFile
	encoded  []byte
}

func (t *table) readManifest(ctx context.Context, manifest spec.ManifestFile) (manifestContent, error) {
	encoded, err := read(ctx, t.config.Stores.Main, t.keyOf(manifest.FilePath()))
	return manifestContent{manifest: manifest, encoded: encoded}, err
}

// forEachFile passes over the entries of deleted files.
func (c manifestContent) forEachFile(visit func(spec.ManifestEntry) error) error {
	reader, err := spec.NewManifestReader(c.manifest, bytes.NewReader(c.encoded))
	if err != nil {
		return c.damaged(err)
	}
	defer reader.Close()

	for left := liveFiles(c.manifest); ; {
		entry, err := reader.ReadEntry()
		if errors.Is(err, io.EOF) && left > 0 {
			return c.damaged(errCutShort)
		}
		if errors.Is(err, io.EOF) {
			return nil
		}
		if err != nil {
			return c.damaged(err)
		}
		if entry.Status() == spec.EntryStatusDELETED {
			continue
		}
		left--
		if err := visit(entry); err != nil {
			return err
		}
	}
}

func (c manifestContent) damaged(cause error) error {
	return fmt.Errorf("%w: %s is damaged; delete it, and the table is built again from the ledger: %w",
		ErrRefused, c.manifest.FilePath(), cause)
}
