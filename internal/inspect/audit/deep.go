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

	"bronzed/internal/lake/files/readback"
	"bronzed/internal/lake/files/spill"
	"bronzed/internal/lake/ledger"
	"bronzed/internal/lake/store"
	"bronzed/internal/sys/words"
	"bronzed/schemas"
)

// batchReader is the deep audit of one batch. Ranges do not overlap, so what
// holds within each batch holds for the whole source.
type batchReader struct {
	cfg         Config
	merged      *mergedFiles
	seen        *inspection
	spill       *spill.File
	partitions  map[int32]*partitionRows
	quarantined map[string]int64 // by the ledger
	reasons     map[string]int64 // of the quarantined rows read
	reported    map[findingKey]bool
	// partial means that some rows could not be read or placed, so that counts prove nothing.
	partial bool
	payload []byte
}

// partitionRows is the rows of one range.
type partitionRows struct {
	ledger.Range
	// A lane is one run in each store, but each file that a rewrite has added may start another.
	lanes    map[string][]*spill.Run
	lastFile ledger.File
	// vault follows the bronze lane that is being read.
	vault map[string]*spill.Cursor
}

// findingKey groups faults, so that each group gets one finding however many rows have the fault.
type findingKey struct {
	code      Code
	key       string
	partition int32
}

func (a *auditor) readBatch(ctx context.Context, seen *inspection, isWhole bool) error {
	b := &batchReader{
		cfg:         a.cfg,
		merged:      &a.merged,
		seen:        seen,
		spill:       &spill.File{Dir: a.cfg.scratchDir()},
		partial:     !isWhole,
		partitions:  map[int32]*partitionRows{},
		quarantined: seen.files.Quarantined(),
		reasons:     map[string]int64{},
		reported:    map[findingKey]bool{},
	}

	for _, r := range seen.files.Origin.Batch.Ranges {
		b.partitions[r.Partition] = &partitionRows{
			Range: r,
			lanes: map[string][]*spill.Run{},
			vault: map[string]*spill.Cursor{},
		}
	}

	for _, file := range vaultFirst(seen.files.Files) {
		if err := b.readFile(ctx, file); err != nil {
			return errors.Join(err, b.spill.Close())
		}
		if b.spill.Err() != nil {
			return b.spill.Close()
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

func (c Config) scratchDir() string { return cmp.Or(c.ScratchDir, os.TempDir()) }

// vaultFirst puts the vault's files first, so that each bronze row finds its vault row as it is read.
func vaultFirst(files []ledger.CommittedFile) []ledger.CommittedFile {
	var vault, others []ledger.CommittedFile
	for _, file := range files {
		if file.File.Lane == schemas.VaultLane {
			vault = append(vault, file)
		} else {
			others = append(others, file)
		}
	}
	return append(vault, others...)
}

func (b *batchReader) readFile(ctx context.Context, file ledger.CommittedFile) error {
	if slices.ContainsFunc(b.seen.found.list, func(f Finding) bool { return f.Key == file.File.Key }) {
		b.partial = true // it is missing, or of another size
		return nil
	}

	stored, _ := file.Stored()
	if _, isReported := b.merged.damaged.Load(stored.Key); isReported {
		b.partial = true
		return nil
	}

	err := b.readRows(ctx, file)
	var code Code
	switch {
	case errors.Is(err, store.ErrNotFound):
		code = MissingFile
	case errors.Is(err, readback.ErrDamaged):
		code = DamagedFile
	default:
		return err
	}

	b.partial = true
	writer := file.Writer.Number
	if file.In != nil {
		writer = file.In.Entry
	}
	if file.In != nil && code == DamagedFile {
		b.merged.damaged.Store(stored.Key, true)
	}
	b.seen.found.add(Finding{
		Code:    code,
		Entry:   writer,
		Key:     stored.Key,
		Problem: err.Error(),
		Remedy:  restoreFile,
	})
	return nil
}

func (b *batchReader) readRows(ctx context.Context, file ledger.CommittedFile) error {
	opened, err := readback.OpenCommitted(ctx, b.cfg.Stores, b.cfg.Ledger, file, b.cfg.scratchDir(), &b.merged.cache)
	if err != nil {
		return err
	}
	defer opened.Close()

	var rows int64
	stamp := b.stampOf(file)
	for row, err := range opened.Rows() {
		if err != nil {
			return err
		}
		if err := ctx.Err(); err != nil {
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

	if rows != file.File.Rows {
		b.fileFault(
			WrongRowCount,
			file,
			nil,
			"has %s, and entry %d says %d",
			words.Plural(rows, "row", "rows"),
			file.Writer.Number,
			file.File.Rows,
		)
	}
	return nil
}

func (b *batchReader) fileFault(code Code, file ledger.CommittedFile, offsets *Offsets, format string, args ...any) {
	problem := fmt.Sprintf(format, args...)
	b.fault(findingKey{code: code, key: file.File.Key}, offsets, "%s %s", file.File.Key, problem)
}

func (b *batchReader) fault(about findingKey, offsets *Offsets, format string, args ...any) {
	if b.reported[about] {
		return
	}
	b.reported[about] = true
	b.seen.found.add(Finding{
		Code:    about.code,
		Entry:   b.seen.entry.Number,
		Key:     about.key,
		Offsets: offsets,
		Problem: fmt.Sprintf(format, args...),
		Remedy:  reportBug,
	})
}

// stampColumn is a column that has the same value in every row of a file.
type stampColumn struct {
	name  string
	value any
}

func (b *batchReader) stampOf(file ledger.CommittedFile) []stampColumn {
	stream, topic := b.seen.files.Origin.RowStream()
	return []stampColumn{
		{schemas.StreamColumn, stream},
		{schemas.RevisionColumn, file.Writer.Batch.Revision},
		{schemas.TopicColumn, topic},
		{schemas.LaneColumn, file.File.Lane},
		{schemas.BatchIDColumn, file.Writer.ID},
		{schemas.SourceFileColumn, file.File.Key},
		{schemas.IngestedAtColumn, b.seen.files.Origin.Batch.Opened.UTC().Format(time.RFC3339Nano)},
	}
}

// takeRow checks what one row can show, and keeps its identity for the merge.
func (b *batchReader) takeRow(file ledger.CommittedFile, row readback.Row) {
	rows, at := b.placeRow(file, row)
	if rows == nil {
		return
	}

	b.payload = b.payload[:0]
	switch file.File.Lane {
	case schemas.VaultLane:
		b.payload = appendOriginals(b.payload, row)
	case schemas.QuarantineLane:
		b.countReason(row)
	default:
		b.checkPair(file, rows, at, row)
	}

	runs := rows.lanes[file.File.Lane]
	runs[len(runs)-1].Add(at, b.payload)
}

// placeRow returns a row's range and position. If the row cannot come next in its lane,
// it reports why, and the range is nil.
func (b *batchReader) placeRow(file ledger.CommittedFile, row readback.Row) (*partitionRows, spill.Position) {
	partition, hasPartition := row.Get(schemas.PartitionColumn).(int64)
	offset, hasOffset := row.Get(schemas.OffsetColumn).(int64)
	number, hasNumber := row.Get(schemas.RowColumn).(int64)
	rows := b.partitions[int32(partition)] //nolint:gosec // the column has 32 bits
	at := spill.Position{Offset: offset, Row: number}
	fault := func(code Code, how string) {
		offsets := &Offsets{Partition: int32(partition), First: offset, Last: offset} //nolint:gosec // likewise
		b.fileFault(code, file, offsets, "has row %d of %s %s", number, offsets, how)
	}
	if !hasPartition || !hasOffset || !hasNumber {
		b.partial = true
		b.fileFault(RowOutOfRange, file, nil, "has a row that lacks its partition, offset or row number")
		return nil, at
	}
	if rows == nil || offset < rows.Start || offset >= rows.End || number < 0 {
		fault(RowOutOfRange, "outside the batch's ranges")
		return nil, at
	}

	lane := file.File.Lane
	runs := rows.lanes[lane]

	// A file may go back to earlier rows in a rewritten batch, or where quarantine goes on in the other store.
	// That starts another sorted run.
	isRewritten := len(b.seen.files.Writers) != 1
	mayGoBack := rows.lastFile.Key != file.File.Key && (isRewritten || rows.lastFile.InVault != file.File.InVault)
	rows.lastFile = file.File
	if len(runs) == 0 || mayGoBack && runs[len(runs)-1].Compare(at) <= 0 {
		runs = append(runs, b.spill.NewRun())
		rows.lanes[lane] = runs
		rows.vault[lane] = nil
	}

	order := runs[len(runs)-1].Compare(at)
	switch {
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

// countReason counts a quarantined row. A reason that the ledger lacks counts under "",
// as a file could hold anything in that column.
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
		got := b.reasons[reason]
		want := counted[reason]
		if got != want {
			b.fault(
				findingKey{code: WrongQuarantine},
				nil,
				"entry %d counts %s quarantined as %s, and its files have %d",
				b.seen.entry.Number,
				words.Plural(want, "row", "rows"),
				cmp.Or(reason, "anything else"),
				got,
			)
		}
	}
}
