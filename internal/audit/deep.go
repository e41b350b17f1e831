package audit

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"slices"
	"time"

	"bronzed/internal/ledger"
	"bronzed/internal/readback"
	"bronzed/internal/spill"
	"bronzed/internal/store"
	"bronzed/internal/words"
	"bronzed/schemas"
)

// batchReader is the deep audit of one batch. Ranges do not overlap, so what
// holds within each batch holds for the whole source.
type batchReader struct {
	*auditor
	*inspection
	spill       *spill.File
	partitions  map[int32]*partitionRows
	quarantined map[string]int64 // by the ledger
	reasons     map[string]int64 // of the quarantined rows read
	reported    map[subject]bool
	// partial means that some rows could not be read or placed, so that counts prove nothing.
	partial bool
	payload []byte
}

// partitionRows is the rows of one range.
type partitionRows struct {
	ledger.Range
	// A lane is one run, but each file that a rewrite has added may start another.
	lanes    map[string][]*spill.Run
	lastFile string
	// vault follows the bronze lane that is being read.
	vault map[string]*spill.Cursor
}

// subject is what gets one finding, however many of its rows have the fault.
type subject struct {
	code      Code
	key       string
	partition int32
}

func (a *auditor) readBatch(ctx context.Context, seen *inspection, isWhole bool) error {
	b := &batchReader{
		auditor: a, inspection: seen, spill: &spill.File{Dir: a.scratchDir()}, partial: !isWhole,
		partitions: map[int32]*partitionRows{}, quarantined: seen.holding.Quarantined(), reasons: map[string]int64{}, reported: map[subject]bool{},
	}
	for _, r := range seen.holding.Origin.Batch.Ranges {
		b.partitions[r.Partition] = &partitionRows{Range: r, lanes: map[string][]*spill.Run{}, vault: map[string]*spill.Cursor{}}
	}
	for _, file := range vaultFirst(seen.holding.Files) {
		if err := b.readFile(ctx, file); err != nil || b.spill.Err() != nil {
			return errors.Join(err, b.spill.Close())
		}
	}
	if !b.partial {
		b.checkReasons()
		for _, partition := range slices.Sorted(maps.Keys(b.partitions)) {
			b.checkIdentities(b.partitions[partition])
		}
	}
	return b.spill.Close()
}

func (a *auditor) scratchDir() string { return cmp.Or(a.ScratchDir, os.TempDir()) }

// vaultFirst lets each bronze row find its vault row as it is read.
func vaultFirst(files []ledger.Held) []ledger.Held {
	inVaultLane := func(f ledger.Held) bool { return f.Lane == schemas.VaultLane }
	vault := slices.DeleteFunc(slices.Clone(files), func(f ledger.Held) bool { return !inVaultLane(f) })
	return append(vault, slices.DeleteFunc(slices.Clone(files), inVaultLane)...)
}

func (b *batchReader) readFile(ctx context.Context, file ledger.Held) error {
	if slices.ContainsFunc(b.list, func(f Finding) bool { return f.Key == file.Key }) {
		b.partial = true // it is missing, or of another size
		return nil
	}
	err := b.readRows(ctx, file)
	code := DamagedFile
	if errors.Is(err, store.ErrNotFound) {
		code = MissingFile
	} else if !errors.Is(err, readback.ErrDamaged) {
		return err
	}
	b.partial = true
	b.add(Finding{Code: code, Entry: file.Writer.Number, Key: file.Key, Problem: err.Error(), Remedy: restoreFile})
	return nil
}

// open follows a file that a daemon may be moving out of pending/.
func (b *batchReader) open(ctx context.Context, file ledger.Held) (*readback.File, error) {
	if slices.Contains(b.pending, file.Key) {
		waiting := file.File
		waiting.Key = b.Ledger.PendingKey(file.Writer.ID, file.File)
		if opened, err := readback.Open(ctx, b.Stores, waiting, b.scratchDir()); !errors.Is(err, store.ErrNotFound) {
			return opened, err
		}
	}
	return readback.Open(ctx, b.Stores, file.File, b.scratchDir())
}

func (b *batchReader) readRows(ctx context.Context, file ledger.Held) error {
	opened, err := b.open(ctx, file)
	if err != nil {
		return err
	}
	defer opened.Close()

	var rows int64
	stamp := b.stampOf(file)
	for row, err := range opened.Rows() {
		if err = cmp.Or(err, ctx.Err()); err != nil {
			return err
		}
		rows++
		for _, column := range stamp {
			if row.Get(column.name) != column.value {
				b.fileFault(WrongStamp, file, nil, "has a row whose %s is not %v", column.name, column.value)
			}
		}
		b.takeRow(file, row)
	}
	if rows != file.Rows {
		b.fileFault(WrongRowCount, file, nil, "has %s, and entry %d says %d", words.Plural(rows, "row", "rows"), file.Writer.Number, file.Rows)
	}
	return nil
}

type stampColumn struct {
	name  string
	value any
}

func (b *batchReader) stampOf(file ledger.Held) []stampColumn {
	stream, topic := b.holding.Origin.RowStream()
	return []stampColumn{
		{schemas.StreamColumn, stream},
		{schemas.RevisionColumn, file.Writer.Batch.Revision},
		{schemas.TopicColumn, topic},
		{schemas.LaneColumn, file.Lane},
		{schemas.BatchIDColumn, file.Writer.ID},
		{schemas.SourceFileColumn, file.Key},
		{schemas.IngestedAtColumn, b.holding.Origin.Batch.Opened.UTC().Format(time.RFC3339Nano)},
	}
}

// takeRow checks what one row can show, and keeps its identity for the merge.
func (b *batchReader) takeRow(file ledger.Held, row readback.Row) {
	rows, at := b.place(file, row)
	if rows == nil {
		return
	}
	b.payload = b.payload[:0]
	switch file.Lane {
	case schemas.VaultLane:
		b.payload = appendOriginals(b.payload, row)
	case schemas.QuarantineLane:
		b.countReason(row)
	default:
		b.checkPair(file, rows, at, row)
	}
	runs := rows.lanes[file.Lane]
	runs[len(runs)-1].Add(at, b.payload)
}

// place returns a row's range and position, or nil if it has no place next in its lane.
func (b *batchReader) place(file ledger.Held, row readback.Row) (*partitionRows, spill.Position) {
	partition, hasPartition := row.Get(schemas.PartitionColumn).(int64)
	offset, hasOffset := row.Get(schemas.OffsetColumn).(int64)
	number, hasNumber := row.Get(schemas.RowColumn).(int64)
	rows, at := b.partitions[int32(partition)], spill.Position{Offset: offset, Row: number} //nolint:gosec // the column has 32 bits
	fault := func(code Code, how string) {
		offsets := &Offsets{int32(partition), offset, offset} //nolint:gosec // likewise
		b.fileFault(code, file, offsets, "has row %d of %s %s", number, offsets, how)
	}
	if !hasPartition || !hasOffset || !hasNumber {
		b.partial = true
		b.fileFault(RowOutOfRange, file, nil, "has a row without an identity")
		return nil, at
	}
	if rows == nil || offset < rows.Start || offset >= rows.End || number < 0 {
		fault(RowOutOfRange, "outside the batch's ranges")
		return nil, at
	}
	runs, startsFile := rows.lanes[file.Lane], rows.lastFile != file.Key
	if rows.lastFile = file.Key; len(runs) == 0 || startsFile && len(b.holding.Writers) != 1 && runs[len(runs)-1].Compare(at) <= 0 {
		runs = append(runs, b.spill.NewRun())
		rows.lanes[file.Lane], rows.vault[file.Lane] = runs, nil
	}
	switch order := runs[len(runs)-1].Compare(at); {
	case order > 0:
		return rows, at
	case order == 0:
		fault(DoubledRow, "a second time")
	default:
		b.partial = true
		fault(RowOutOfOrder, "after a later row, so it is misplaced or doubled")
	}
	return nil, at
}

// countReason counts under "" the reasons that the ledger lacks: a file could hold anything there.
func (b *batchReader) countReason(row readback.Row) {
	reason, _ := row.Get(schemas.ReasonColumn).(string)
	if _, known := b.quarantined[reason]; !known {
		reason = ""
	}
	b.reasons[reason]++
}

func (b *batchReader) checkReasons() {
	counted := b.quarantined
	for _, reason := range append(slices.Sorted(maps.Keys(counted)), "") {
		if got, want := b.reasons[reason], counted[reason]; got != want {
			b.fault(subject{code: WrongQuarantine}, nil, "entry %d counts %s quarantined as %s, and its files have %d",
				b.entry.Number, words.Plural(want, "row", "rows"), cmp.Or(reason, "anything else"), got)
		}
	}
}

func (b *batchReader) fileFault(code Code, file ledger.Held, offsets *Offsets, format string, args ...any) {
	b.fault(subject{code: code, key: file.Key}, offsets, "%s "+format, append([]any{file.Key}, args...)...)
}

func (b *batchReader) fault(about subject, offsets *Offsets, format string, args ...any) {
	if !b.reported[about] {
		b.reported[about] = true
		b.add(Finding{
			Code: about.code, Entry: b.entry.Number, Key: about.key, Offsets: offsets,
			Problem: fmt.Sprintf(format, args...), Remedy: reportBug,
		})
	}
}
