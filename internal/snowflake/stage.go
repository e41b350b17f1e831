package snowflake

import (
	"context"
	"fmt"
	"path"
	"path/filepath"
	"strings"
	"time"

	"bronzed/internal/lake/store"
	"bronzed/warehouse"
)

// CheckUploadable refuses a local path that PUT would take for a pattern, or cut short.
func CheckUploadable(local string) error {
	i := strings.IndexAny(local, `*?[\'`+"\n")
	if i >= 0 {
		return fmt.Errorf("the path %q has a %q, which PUT cannot take", local, local[i])
	}
	return nil
}

// Put uploads a file to an internal stage, unless one is staged at that path.
// The last part of the path must be the file's own name.
func (s *Session) Put(
	ctx context.Context, from store.Store, key string, stage warehouse.Name, stagedPath string,
) error {
	disk, isLocal := from.(*store.Disk)
	if !isLocal {
		return fmt.Errorf("%s is not in a local folder, so PUT cannot upload it; for a bucket, "+
			"set loader.kind to snowpipe or auto_ingest", key)
	}
	local, err := filepath.Abs(disk.Path(key))
	if err != nil {
		return err
	}
	if err := CheckUploadable(local); err != nil {
		return err
	}

	rows, err := s.Query(ctx, fmt.Sprintf("PUT %s %s AUTO_COMPRESS = FALSE OVERWRITE = FALSE",
		warehouse.Literal("file://"+local), inStage(stage, path.Dir(stagedPath)+"/")))
	if err != nil {
		return err
	}
	if len(rows) != 1 {
		return fmt.Errorf("PUT of %s answered for %d files", local, len(rows))
	}
	if rows[0]["status"] != "UPLOADED" && rows[0]["status"] != "SKIPPED" {
		return fmt.Errorf("PUT of %s ended as %s: %s", local, rows[0]["status"], rows[0]["message"])
	}
	return nil
}

// Staged lists an internal stage. Each key is a path below it.
func (s *Session) Staged(ctx context.Context, stage warehouse.Name) (files []store.Object, err error) {
	err = s.Each(ctx, "LIST "+inStage(stage, ""), func(row Row) error {
		_, key, _ := strings.Cut(row["name"], "/") // the name starts with the stage's own
		modified, err := time.Parse("Mon, 2 Jan 2006 15:04:05 MST", row["last_modified"])
		files = append(files, store.Object{Key: key, Modified: modified})
		return err
	})
	if err != nil {
		return nil, fmt.Errorf("list the stage %s: %w", stage, err)
	}
	return files, nil
}

// Remove deletes a file from an internal stage. One that is absent is no error.
func (s *Session) Remove(ctx context.Context, stage warehouse.Name, stagedPath string) error {
	_, err := s.Query(ctx, "REMOVE "+inStage(stage, stagedPath))
	return err
}

func inStage(stage warehouse.Name, path string) string {
	return warehouse.Literal("@" + stage.String() + "/" + path)
}
