package backfill

import (
	"context"
	"errors"
	"fmt"
	"io"
	"iter"

	"bronzed/internal/lake/ledger"
	"bronzed/internal/lake/store"
	"bronzed/internal/snowflake/landing"
	"bronzed/internal/sys/scratch"
)

// COPY takes whole files, and a table may lack only some parts of a merged one. So those are uploaded by themselves.
const (
	maxPartsPerUpload = 1000
	maxBytesPerUpload = 250_000_000
)

// loadParts loads files whose rows are in merged files.
func (r *refiller) loadParts(ctx context.Context, parts []ledger.CommittedFile) error {
	done := 0
	for some := range inUploads(parts) {
		r.source.ShowProgress("loading merged files", int64(done), int64(len(parts)))
		table, err := landing.TableOf(r.tables, some[0].File)
		if err != nil {
			return err
		}

		group := landing.Group{Landing: table, Files: ledger.Files(some)}
		if !r.dryRun {
			upload := func(content io.Reader) error { return r.upload(ctx, group, content) }
			if err := r.job.Extract(ctx, some, upload); err != nil {
				return err
			}
		}
		done += len(some)
		r.countLoaded(group.Files)
	}
	return nil
}

// upload gives the rows a name in the spool, as PUT needs one, for no longer than it takes to load them.
func (r *refiller) upload(ctx context.Context, group landing.Group, content io.Reader) (err error) {
	folder, err := scratch.Folder(r.source.ScratchDir)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, folder.Remove()) }()

	const name = "parts/rows.parquet"
	local := store.NewDisk(folder.Path, true)
	if err := local.Create(ctx, name, content); err != nil {
		return fmt.Errorf("write to spool.dir: %w", err)
	}
	return landing.CopyUpload(ctx, r.session, group, local, name)
}

// inUploads yields parts in groups that are each of one merged file, and small enough for one upload.
func inUploads(parts []ledger.CommittedFile) iter.Seq[[]ledger.CommittedFile] {
	var keys []string
	byMerged := map[string][]ledger.CommittedFile{}
	for _, part := range parts {
		key := part.In.File.Key
		if byMerged[key] == nil {
			keys = append(keys, key)
		}
		byMerged[key] = append(byMerged[key], part)
	}

	return func(yield func([]ledger.CommittedFile) bool) {
		for _, key := range keys {
			for left := byMerged[key]; len(left) > 0; {
				count := countForUpload(left)
				if !yield(left[:count]) {
					return
				}
				left = left[count:]
			}
		}
	}
}

func countForUpload(parts []ledger.CommittedFile) (count int) {
	var bytes int64
	for count < min(len(parts), maxPartsPerUpload) && bytes < maxBytesPerUpload {
		bytes += parts[count].File.Bytes
		count++
	}
	return count
}
