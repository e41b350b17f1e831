package rewrite

import (
	"cmp"
	"slices"

	"bronzed/internal/lake/ledger"
)

// This file says which small files are worth merging.

const (
	// maxInputs keeps a compaction's entry to about half a megabyte.
	maxInputs = 2000
	// growth is by how many times a merged file's rows must grow for it to be written again short of full size.
	growth = 8
)

// smallFile is a stored file below batch.min_size.
type smallFile struct {
	whole    ledger.CommittedFile
	spans    []ledger.Span // of its parts, or of itself
	isMerged bool
	// columns is "" until its entry is known to have a receipt, and its footer has been read.
	columns string
}

func (s *smallFile) file() ledger.File { return s.whole.File }

// compareByAge puts rows in the order of their ingestion, so that row groups cover short times.
func compareByAge(a, b *smallFile) int {
	return cmp.Or(a.file().Opened().Compare(b.file().Opened()), cmp.Compare(a.spans[0].First, b.spans[0].First))
}

// sizes are those of a full file.
type sizes struct {
	least, most int64
}

func (j *Job) sizes() sizes {
	return sizes{least: j.cfg.Batching.MinSize, most: j.cfg.Batching.MaxSize}
}

// surelyFull is a size with a margin for an estimate's error.
func (s sizes) surelyFull() int64 { return min(s.least+s.least/10, (s.least+s.most)/2) }

// chooseInputs returns the files to merge next, out of those of one lane and one set of columns, in order.
// It returns none if no merge is worth its writing. RowsInAll also counts the files that wait behind them.
func chooseInputs(files []*smallFile, full sizes) (inputs []*smallFile, rowsInAll int64) {
	files = slices.Clone(files)
	for len(files) >= 2 {
		inputs = files[:min(len(files), maxInputs)]
		largest := largestMerged(inputs)
		if largest < 0 || isWorthRewriting(inputs[largest].file(), inputs, full) {
			return inputs, countRows(files)
		}
		files = slices.Delete(files, largest, largest+1)
	}
	return nil, 0
}

// largestMerged returns the index of the merged file with the most rows, or -1.
func largestMerged(files []*smallFile) int {
	largest := -1
	for i, small := range files {
		if small.isMerged && (largest < 0 || small.file().Rows > files[largest].file().Rows) {
			largest = i
		}
	}
	return largest
}

// isWorthRewriting reports whether a merged file would grow enough by merging all the inputs, of which it is one.
func isWorthRewriting(merged ledger.File, inputs []*smallFile, full sizes) bool {
	if countRows(inputs) >= growth*merged.Rows {
		return true
	}

	// A tiny file is mostly footer, so its own size says little of what it adds.
	bytesPerRow := float64(merged.Bytes) / float64(merged.Rows)
	var bytes int64
	for _, input := range inputs {
		bytes += min(input.file().Bytes, int64(bytesPerRow*float64(input.file().Rows)))
	}
	return bytes >= full.surelyFull()
}

func countRows(files []*smallFile) (rows int64) {
	for _, small := range files {
		rows += small.file().Rows
	}
	return rows
}
