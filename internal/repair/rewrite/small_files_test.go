package rewrite

import (
	"slices"
	"testing"

	"bronzed/internal/lake/ledger"
)

func TestAByteIsRewrittenOnlyAFewTimesHoweverSlowlyRowsArrive(t *testing.T) {
	const bytesPerRow, footerBytes = 100, 5000
	full := sizes{least: 100_000_000, most: 250_000_000}
	fileOf := func(rows int64, isMerged bool) *smallFile {
		file := ledger.File{Rows: rows, Bytes: footerBytes + rows*bytesPerRow}
		return &smallFile{whole: ledger.CommittedFile{File: file}, isMerged: isMerged}
	}

	// Each round comes after ten more files.
	for rowsPerFile, mostWrites := range map[int64]float64{20: 6, 1000: 4, 30_000: 2, 200_000: 1.1} {
		var small []*smallFile
		var landed, rewritten int64
		mostSmall := 0
		for landed*bytesPerRow < 3*full.least {
			for range 10 {
				small = append(small, fileOf(rowsPerFile, false))
				landed += rowsPerFile
			}
			inputs, _ := chooseInputs(small, full)
			merged := fileOf(countRows(inputs), true)
			rewritten += merged.file().Rows
			small = slices.DeleteFunc(small, func(s *smallFile) bool { return slices.Contains(inputs, s) })
			if merged.file().Bytes < full.least {
				small = append(small, merged)
			}
			mostSmall = max(mostSmall, len(small))
		}

		if writes := float64(rewritten) / float64(landed); writes > mostWrites || mostSmall > 40 {
			t.Errorf("with %d rows a file, a row is rewritten %.1f times, and %d files are small",
				rowsPerFile, writes, mostSmall)
		}
	}
}
