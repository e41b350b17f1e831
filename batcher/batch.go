package batcher

import (
	"cmp"
	"fmt"
	"iter"
	"slices"
	"time"

	"bronzed/schemas"
)

// SealReason is why a batch was sealed. Only SealSize promises that no bronze file is below
// MinSize. If the contract marks PII, that goes for the vault lane's files too.
type SealReason string

// The reasons.
const (
	SealSize     SealReason = "size"
	SealCap      SealReason = "cap" // the batch as a whole is as large as it may get
	SealAge      SealReason = "age"
	SealRevoke   SealReason = "revoke"
	SealShutdown SealReason = "shutdown"
	SealRewrite  SealReason = "rewrite" // its rows are all there are
)

// Batch is one range of offsets in each of some partitions, and the files that
// hold their rows. It is not safe for concurrent use.
type Batch struct {
	ID       string
	Origin   Origin
	Opened   time.Time
	Deadline time.Time // when to seal it for its age
	// OnlyFindings is true if the source has a vault and marks no PII.
	OnlyFindings bool

	Ranges      []Range
	EpochEnds   []EpochEnd       // in the order in which they were read
	Quarantined map[string]int64 // rows by reason
	Census      schemas.Census

	// Set by Seal.
	SealReason SealReason
	Files      []*File

	batcher      *Batcher
	lanes        []*lane
	rangeOf      map[int32]int // partition to index in Ranges
	squeezed     chan struct{}
	startedFiles map[string]int // by the lane's name, as a source may have a quarantine lane in each store
}

// Range is the offsets from Start up to End, of which some held records.
type Range struct {
	Partition   int32
	Start, End  int64
	LeaderEpoch int32     // at End-1, or -1 if the broker has none
	Timestamp   time.Time // at End-1, or zero if that record has none
	Records     int64
	Bytes       int64 // of the records' keys and values
}

// EpochEnd is where one leader's records gave way to another's, inside a range.
// If the log is later cut back, this is where the cut most likely is.
type EpochEnd struct {
	Partition   int32
	LeaderEpoch int32
	End         int64
}

// Add appends rows. After an error, the batch can only be closed.
func (b *Batch) Add(rows *Encoded) error {
	b.Census.Add(&rows.census)
	for i := range rows.segments {
		s := &rows.segments[i]
		if s.rows == 0 {
			continue
		}
		l := b.lanes[i]
		if err := l.guard(func() error { return l.add(s) }); err != nil {
			return err
		}
	}
	return b.KeepToBudget()
}

// nextKey names a lane's next file. No two files have one key, even if they are in different stores.
func (b *Batch) nextKey(
	lane string,
	spell func(source, lane string, opened time.Time, id string, n int) string,
) string {
	number := b.startedFiles[lane]
	b.startedFiles[lane]++
	return spell(b.batcher.contract.Name, lane, b.Opened, b.ID, number)
}

// AdvanceDeadline brings the deadline forward for records that are read again, and reports whether it moved.
// If they are overdue the batch still gets a moment, or a backlog would land as one small file for each chunk.
func (b *Batch) AdvanceDeadline(due, now time.Time) bool {
	soonest := now.Add(min(b.batcher.opts.MaxAge/10, time.Second))
	if due.Before(soonest) {
		due = soonest
	}
	if !due.Before(b.Deadline) {
		return false
	}
	b.Deadline = due
	return true
}

// CopyLane puts blocks in files of their own, in a lane that need not be the
// contract's: rows that are copied keep the columns that they have.
func (b *Batch) CopyLane(of schemas.Lane, blocks iter.Seq2[*schemas.Block, error]) error {
	format, err := b.batcher.formatOf(of)
	if err != nil {
		return fmt.Errorf("derive the Parquet schema of lane %s: %w", of.Name, err)
	}
	l := &lane{format: format, batch: b}
	b.lanes = append(b.lanes, l)
	for block, err := range blocks {
		if err != nil {
			return err
		}
		if block.Len == 0 {
			continue
		}
		if err := l.guard(func() error { return l.addBlock(block) }); err != nil {
			return err
		}
	}

	if l.open == nil {
		return nil
	}
	return l.guard(l.cut)
}

// Cover extends the batch over offsets whose rows have all been added. They must be of one leader epoch.
func (b *Batch) Cover(next Range) error {
	i, ok := b.rangeOf[next.Partition]
	if !ok {
		b.rangeOf[next.Partition] = len(b.Ranges)
		b.Ranges = append(b.Ranges, next)
		return nil
	}
	r := &b.Ranges[i]
	if next.Start != r.End {
		return fmt.Errorf("batch %s has partition %d up to offset %d, and cannot go on at %d",
			b.ID, r.Partition, r.End, next.Start)
	}
	if r.LeaderEpoch >= 0 && r.LeaderEpoch != next.LeaderEpoch {
		b.EpochEnds = append(b.EpochEnds, EpochEnd{Partition: r.Partition, LeaderEpoch: r.LeaderEpoch, End: r.End})
	}
	r.End = next.End
	r.LeaderEpoch = next.LeaderEpoch
	r.Timestamp = next.Timestamp
	r.Records += next.Records
	r.Bytes += next.Bytes
	return nil
}

// DueToSeal returns the reason to seal the batch for its size, or "".
func (b *Batch) DueToSeal() SealReason {
	var total int64
	var files int
	var someLargeEnough, someTooSmall bool // of the open files
	for _, l := range b.lanes {
		for _, file := range l.finished {
			total += file.Bytes
		}
		if l.open == nil {
			continue
		}

		total += l.open.sink.size
		files += len(l.finished) + 1
		if l.open.sizeAtLeast() >= b.batcher.opts.MinSize {
			someLargeEnough = true
		} else if !l.mayBeSmall() {
			someTooSmall = true
		}
	}

	if someLargeEnough && !someTooSmall {
		return SealSize
	}
	if total >= maxBatchBytes || files >= maxBatchFiles || b.batcher.opts.Budget.lacksRoomForFooters(b) {
		return SealCap
	}
	return ""
}

// Seal finishes and verifies the files.
func (b *Batch) Seal(reason SealReason) error {
	for _, l := range b.lanes {
		if l.open == nil {
			continue
		}
		if err := l.guard(l.cut); err != nil {
			return err
		}
	}
	b.leaveBudget()
	b.SealReason = reason
	slices.SortFunc(b.Ranges, func(a, b Range) int { return cmp.Compare(a.Partition, b.Partition) })
	for _, l := range b.lanes {
		b.Files = append(b.Files, l.finished...)
	}
	return nil
}

// Close frees the batch's space in the spool.
func (b *Batch) Close() {
	for _, l := range b.lanes {
		l.close()
	}
	b.leaveBudget()
}

// Fill is how much one lane of a batch holds.
type Fill struct {
	Lane  string
	Rows  int64
	Files int   // that are finished
	Bytes int64 // in the spool, of all its files
	// OpenBytes is the open file's part of that. It grows a row group at a time.
	OpenBytes int64
}

// Fills describes each lane, empty ones too. Lanes of one name count as one.
func (b *Batch) Fills() []Fill {
	var fills []Fill
	for _, l := range b.lanes {
		i := slices.IndexFunc(fills, func(fill Fill) bool { return fill.Lane == l.name() })
		if i < 0 {
			i = len(fills)
			fills = append(fills, Fill{Lane: l.name()})
		}

		fill := &fills[i]
		fill.Files += len(l.finished)
		if l.open != nil {
			fill.Rows += l.open.rows
			fill.Bytes += l.open.sink.size
			fill.OpenBytes += l.open.sink.size
		}
		for _, file := range l.finished {
			fill.Rows += file.Rows
			fill.Bytes += file.Bytes
		}
	}
	return fills
}
