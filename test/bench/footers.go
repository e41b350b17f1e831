package main

import (
	"fmt"
	"io/fs"
	"path/filepath"
	"slices"
	"strings"

	"github.com/apache/arrow/go/v17/parquet/file"

	"bronzed/schemas"
)

var lanes = []string{"verified", "guest", "main", schemas.VaultLane, schemas.QuarantineLane}

// readFooters counts the rows of the Parquet files under dir by lane, and their bytes.
// A file's lane is the nearest folder above it that is named after one.
func readFooters(dir string) (rows map[string]int64, written float64, err error) {
	rows = map[string]int64{}
	err = filepath.WalkDir(dir, func(path string, entry fs.DirEntry, err error) error {
		if err != nil || filepath.Ext(path) != ".parquet" {
			return err
		}
		info, err := entry.Info()
		if err != nil {
			return err
		}
		reader, err := file.OpenParquetFile(path, false)
		if err != nil {
			return fmt.Errorf("%s: %w", path, err)
		}
		lane := "unknown"
		for folder := range strings.SplitSeq(strings.TrimPrefix(path, dir), "/") {
			if slices.Contains(lanes, folder) {
				lane = folder
			}
		}
		rows[lane] += reader.NumRows()
		written += float64(info.Size())
		return reader.Close()
	})
	return rows, written, err
}
