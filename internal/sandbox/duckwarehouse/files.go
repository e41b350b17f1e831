package duckwarehouse

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"

	"bronzed/internal/lake/ledger"
	"bronzed/internal/lake/store"
)

// publishedFiles returns the files of a source's published batches. It reads the
// ledger once for all the tables, so that they agree with each other.
func (w Warehouse) publishedFiles(ctx context.Context, source string, tables []table) ([]ledger.File, error) {
	l := ledger.New(w.Stores.Main, source)
	view := ledger.NewView(l)
	last, err := view.Update(ctx)
	if err != nil {
		return nil, err
	}
	if last.Number == 0 {
		w.Log.Info("nothing has landed in this store", "source", source, "store", w.Stores.Main.String())
	}

	var files []ledger.File
	for _, merged := range view.Merged() {
		file, err := w.findMerged(ctx, l, merged, tables)
		if err != nil {
			return nil, err
		}
		files = append(files, file)
	}

	for batch, err := range view.Batches(ctx, 1, last.Number, ledger.Narrowing{}) {
		if err != nil {
			return nil, err
		}

		// Only the batch's latest entry can still be unpublished. Until it is published, the earlier files count.
		latest := batch.Writers[len(batch.Writers)-1]
		published, err := w.isPublished(ctx, l, latest, filesToCheck(unmerged(batch), tables))
		if err != nil {
			return nil, err
		}
		switch {
		case published:
			files = append(files, unmerged(batch)...)
		case latest != batch.Origin:
			files = append(files, storedBefore(view, batch, latest)...)
		default:
			w.Log.Info("leaving out a batch that is not published yet", "source", source, "entry", latest.Number)
		}
	}
	return files, nil
}

// unmerged returns those of a batch's files that are stored under their own names.
func unmerged(batch ledger.BatchFiles) []ledger.File {
	isMerged := func(file ledger.CommittedFile) bool { return file.In != nil }
	return ledger.Files(slices.DeleteFunc(slices.Clone(batch.Files), isMerged))
}

// storedBefore is unmerged as it was before the batch's latest rewrite, with the merged files that this removes.
func storedBefore(view *ledger.View, batch ledger.BatchFiles, latest *ledger.Entry) []ledger.File {
	isNew := func(file ledger.File) bool { return slices.Contains(latest.Added(), file) }
	files := slices.DeleteFunc(unmerged(batch), isNew)
	for _, file := range latest.Removed() {
		if by := view.RetiredBy(file.Key); by == nil || by.Number == latest.Number {
			files = append(files, file)
		}
	}
	return files
}

// findMerged returns a merged file under its name in pending/, if it is not published yet.
func (w Warehouse) findMerged(
	ctx context.Context, l *ledger.Ledger, merged *ledger.Merged, tables []table,
) (ledger.File, error) {
	file := merged.File
	published, err := w.isPublished(ctx, l, merged.Whole().Writer, filesToCheck([]ledger.File{file}, tables))
	if !published {
		file.Key = l.PendingKey(merged.EntryID, file)
	}
	return file, err
}

// filesToCheck returns the files whose presence shows that their entry is published.
// The vault's are published first, so only its readers need to look there.
func filesToCheck(files []ledger.File, tables []table) []ledger.File {
	readsVault := slices.ContainsFunc(tables, func(t table) bool { return t.lane.InVault })
	return slices.DeleteFunc(files, func(f ledger.File) bool { return f.InVault && !readsVault })
}

// isPublished returns false for a batch that is still being published, and an error for one that has lost a file.
func (w Warehouse) isPublished(
	ctx context.Context, l *ledger.Ledger, entry *ledger.Entry, files []ledger.File,
) (bool, error) {
	err := w.statAll(ctx, entry, files)
	if err == nil {
		return true, nil
	}
	if !errors.Is(err, store.ErrNotFound) {
		return false, err
	}

	pending, err := store.Exists(ctx, w.Stores.Main, l.DraftKey(entry.ID))
	if err != nil {
		return false, err
	}
	if pending {
		return false, nil
	}

	// The draft may have gone because the batch was finished just now.
	if err := w.statAll(ctx, entry, files); err != nil {
		return false, err
	}
	return true, nil
}

func (w Warehouse) statAll(ctx context.Context, entry *ledger.Entry, files []ledger.File) error {
	for _, file := range files {
		in := w.Stores.For(file.InVault)
		object, err := in.Stat(ctx, file.Key)
		if errors.Is(err, store.ErrNotFound) {
			return fmt.Errorf("ledger entry %d lists %s, which is %w in %s",
				entry.Number, file.Key, store.ErrNotFound, in)
		}
		if err != nil {
			return fmt.Errorf("look for %s in %s: %w", file.Key, in, err)
		}
		if object.Size != file.Bytes {
			return fmt.Errorf("%s in %s has %d bytes, and ledger entry %d says %d",
				file.Key, in, object.Size, entry.Number, file.Bytes)
		}
	}
	return nil
}

// localPaths returns where DuckDB can read files, having copied a bucket's into scratch.
func (w Warehouse) localPaths(ctx context.Context, files []ledger.File, scratch string) ([]string, error) {
	paths := make([]string, len(files))
	for i, file := range files {
		var err error
		from := w.Stores.For(file.InVault)
		if disk, isLocal := from.(*store.Disk); isLocal {
			paths[i], err = filepath.Abs(disk.Path(file.Key)) // or DuckDB would expand a leading ~
		} else {
			paths[i], err = download(ctx, from, file.Key, scratch)
		}
		if err != nil {
			return nil, fmt.Errorf("get %s from %s: %w", file.Key, from, err)
		}
	}
	return paths, nil
}

func download(ctx context.Context, from store.Store, key, scratch string) (path string, err error) {
	content, err := from.Read(ctx, key)
	if err != nil {
		return "", err
	}
	defer content.Close()

	local, err := os.CreateTemp(scratch, "*-"+filepath.Base(key))
	if err != nil {
		return "", err
	}
	_, err = io.Copy(local, content)
	return local.Name(), errors.Join(err, local.Close())
}
