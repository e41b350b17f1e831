package ledger

import "slices"

// BatchFiles is the files that hold one batch's rows.
type BatchFiles struct {
	// Origin is the entry that first landed the rows.
	Origin *Entry
	// Writers are the origin, and then the rewrites that added files to it.
	Writers []*Entry
	Files   []CommittedFile
	Expired bool // then there are no files
}

// CommittedFile is a file, and the entry that added it.
type CommittedFile struct {
	File   File
	Writer *Entry
	// In is the merged file that the rows have been moved to, or nil.
	In *Merged
}

// Stored returns the stored file that has the rows, and the id of the entry that added that.
func (c CommittedFile) Stored() (file File, entryID string) {
	if c.In != nil {
		return c.In.File, c.In.EntryID
	}
	return c.File, c.Writer.ID
}

// SharesStoredFile reports whether the rows are in a merged file that has other rows too.
func (c CommittedFile) SharesStoredFile() bool { return c.In != nil && c.In.File.Rows != c.File.Rows }

// Whole returns a merged file as a file in its own right, to read all of it.
func (m *Merged) Whole() CommittedFile {
	return CommittedFile{File: m.File, Writer: &Entry{Number: m.Entry, ID: m.EntryID}}
}

// Select returns the files that meet a condition.
func (b BatchFiles) Select(wanted func(File) bool) []CommittedFile {
	var selected []CommittedFile
	for _, committed := range b.Files {
		if wanted(committed.File) {
			selected = append(selected, committed)
		}
	}
	return selected
}

// Quarantined counts the batch's rows in quarantine by reason. That is
// possible since a rewrite retires all of a writer's quarantine files or none.
func (b BatchFiles) Quarantined() map[string]int64 {
	counts := map[string]int64{}
	for _, writer := range b.Writers {
		isItsQuarantine := func(c CommittedFile) bool { return c.Writer == writer && c.File.IsQuarantine() }
		if !slices.ContainsFunc(b.Files, isItsQuarantine) {
			continue
		}
		for reason, rows := range writer.Batch.Quarantined {
			counts[reason] += rows
		}
	}
	return counts
}

// Files returns committed files without their writers.
func Files(committed []CommittedFile) []File {
	files := make([]File, len(committed))
	for i := range committed {
		files[i] = committed[i].File
	}
	return files
}
