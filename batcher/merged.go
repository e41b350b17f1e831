package batcher

import (
	"fmt"

	"bronzed/internal/lake/ledger"
	"bronzed/schemas"
)

// MergedFile is one file of a batch whose rows come with all their columns, the stamp too.
// Whoever fills it decides where it ends.
type MergedFile struct {
	lane *lane
}

// StartMerged adds such a file to the batch. With aside, its name is outside the lane's own folder.
func (b *Batch) StartMerged(of schemas.Lane, aside bool) (*MergedFile, error) {
	of.BlockColumns = of.Schema.NumFields()
	format, err := b.batcher.formatOf(of)
	if err != nil {
		return nil, fmt.Errorf("derive the Parquet schema of lane %s: %w", of.Name, err)
	}

	spell := ledger.FileKey
	if aside {
		spell = ledger.AsideKey
	}
	l := &lane{format: format, batch: b, mergedKey: b.nextKey(of.Name, spell), isIndexed: true}
	b.lanes = append(b.lanes, l)
	return &MergedFile{lane: l}, nil
}

// Add writes rows.
func (m *MergedFile) Add(block *schemas.Block) error {
	if err := m.lane.guard(func() error { return m.lane.addBlock(block) }); err != nil {
		return err
	}
	return m.lane.batch.KeepToBudget()
}

// Fill describes the file so far, which must have a row.
func (m *MergedFile) Fill() MergedFill {
	w := m.lane.open
	return MergedFill{
		Rows:        w.rows,
		RowsWritten: w.rows - int64(w.groupRows),
		LeastBytes:  w.sizeAtLeast(),
		MostBytes:   w.sizeAtMost(w.groupBytes),
	}
}

// MergedFill is how much an open merged file holds.
type MergedFill struct {
	Rows int64
	// LeastBytes is the size of the closed row groups, which have RowsWritten rows.
	RowsWritten, LeastBytes int64
	// MostBytes is the most that the file would have if it ended now.
	MostBytes int64
}

// Finish ends the file, which must have a row.
func (m *MergedFile) Finish() (*File, error) {
	if err := m.lane.guard(m.lane.cut); err != nil {
		return nil, err
	}
	return m.lane.finished[0], nil
}
