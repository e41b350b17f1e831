package batcher

import (
	"cmp"
	"errors"
	"fmt"

	"bronzed/internal/lake/ledger"
	"bronzed/internal/sys/bloom"
	"bronzed/schemas"
)

// lane is one lane's files in one batch.
type lane struct {
	format   *format
	batch    *Batch
	open     *fileWriter // nil before the first row and after the last
	finished []*File

	// mergedKey is the name of a merged file, which is never cut. It is "" in other lanes.
	mergedKey string

	// isIndexed is false for a source without a vault, and for rows that a repair copies.
	isIndexed bool
	terms     *bloom.Builder // of the open file; nil if that gets no index

	// These serve addBlock, until the file is cut.
	copied  *segment
	scratch column
}

func (l *lane) name() string { return l.format.lane.Name }

// mayBeSmall reports whether the lane gets only the odd row, so that no batch should wait for it to fill.
func (l *lane) mayBeSmall() bool {
	return l.name() == schemas.QuarantineLane || l.name() == schemas.VaultLane && !l.batch.batcher.contract.MarksPII()
}

// addBlock encodes and writes a block, which must have a row.
func (l *lane) addBlock(block *schemas.Block) error {
	if l.copied == nil {
		l.copied = &segment{format: l.format}
	}
	s := l.copied
	defer s.reset()
	s.add(block, &l.scratch)
	s.finish()
	return l.add(s)
}

// add writes a segment, having first closed the row group or cut the file if the segment might not fit.
func (l *lane) add(s *segment) error {
	size := s.size
	groupLimit := l.batch.batcher.rowGroupBytes()
	if l.open != nil && l.open.groupBytes+size > groupLimit {
		if err := l.open.closeRowGroup(); err != nil {
			return err
		}
	}

	// The next row group might not compress at all.
	mayCut := l.open != nil && l.open.groupRows == 0 && l.mergedKey == ""
	if mayCut && l.open.sizeAtMost(max(size, groupLimit)) > l.batch.batcher.opts.MaxSize {
		if err := l.cut(); err != nil {
			return err
		}
	}
	if l.open == nil {
		if err := l.startFile(); err != nil {
			return err
		}
	}

	for reason, rows := range s.quarantined {
		l.batch.Quarantined[reason] += rows
	}
	l.index(s)
	l.open.write(s)
	if size > maxRowGroupBytes { // one huge row, whose page must not still be here when the next comes
		return l.open.freeBuffers()
	}
	return nil
}

func (l *lane) index(s *segment) {
	if l.terms == nil {
		return
	}
	if s.lacksTerms {
		l.terms.Close()
		l.terms = nil
		return
	}
	l.terms.Add(s.terms...)
}

func (l *lane) startFile() error {
	sink, err := newSink(l.batch.batcher.opts.SpoolDir)
	if err != nil {
		return err
	}
	b := l.batch
	if l.isIndexed {
		l.terms = bloom.NewBuilder(b.batcher.opts.SpoolDir)
	}
	key := l.mergedKey
	if key == "" {
		key = b.nextKey(l.name(), ledger.FileKey)
	}
	l.open = newFileWriter(l.format, key, sink, map[string]any{
		schemas.StreamColumn:     b.Origin.Stream,
		schemas.RevisionColumn:   b.Origin.Revision,
		schemas.TopicColumn:      b.Origin.Topic,
		schemas.LaneColumn:       l.name(),
		schemas.BatchIDColumn:    b.ID,
		schemas.SourceFileColumn: key,
		schemas.IngestedAtColumn: b.Opened.UnixMicro(),
	})
	return nil
}

// close frees the lane's space in the spool.
func (l *lane) close() {
	for _, file := range l.finished {
		file.sink.close()
		file.terms.Close()
	}
	if l.open != nil {
		l.open.sink.close()
		l.format.forgetRepeats()
	}
	l.terms.Close()
}

func (l *lane) cut() error {
	file, err := l.open.finish()
	if err != nil {
		return err
	}
	file.terms = l.terms
	file.recipe = l.batch.batcher.recipe
	l.terms = nil
	l.copied = nil
	l.scratch = column{}
	l.open = nil
	l.finished = append(l.finished, file)
	l.format.forgetRepeats()
	return nil
}

// guard runs a step of writing. It also reports a failure of the disk that an earlier step has left in the sink.
func (l *lane) guard(step func() error) (err error) {
	defer func() {
		if cause := recover(); cause != nil {
			err = fmt.Errorf("the Parquet writer panicked: %v", cause)
		}
		if l.open != nil {
			l.open.sink.flush()
			err = cmp.Or(l.open.sink.err(), err)
		}
		if err != nil {
			err = writeError{
				fmt.Errorf("write lane %s to the spool %s: %w", l.name(), l.batch.batcher.opts.SpoolDir, err),
			}
		}
	}()
	return step()
}

type writeError struct{ error }

func (e writeError) Unwrap() error { return e.error }

// IsWriteError reports whether err is a failure to write to the spool.
func IsWriteError(err error) bool { return errors.As(err, new(writeError)) }
