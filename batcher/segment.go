package batcher

import (
	"slices"
	"sync/atomic"
	"unsafe"

	"github.com/apache/arrow/go/v17/parquet"
	"github.com/apache/arrow/go/v17/parquet/schema"

	"bronzed/schemas"
)

// segment is some rows of one lane, encoded as far as that can be done without knowing their file.
// Whoever made the rows does that, on any core, so that a file has only to append segments.
type segment struct {
	format  *format
	columns []segmentColumn // nil until the lane has had a row
	rows    int
	size    int64 // the most that the rows take in a file, uncompressed

	terms       []uint64 // see schemas.Block
	lacksTerms  bool
	quarantined map[string]int64 // rows by reason
}

// segmentColumn has its values in open, or all of them in compressed once they are a page of their own.
type segmentColumn struct {
	column     *schema.Column
	open       openPage
	compressed page
	stats      *statistics // nil if the column has none

	// Texts are numbered within the segment, until the dictionary no longer suits them.
	dictionary dictionary
	isPlain    bool
	fewRepeats *atomic.Bool // see format
}

func (s *segment) makeColumns() {
	s.columns = make([]segmentColumn, s.format.lane.BlockColumns)
	for i := range s.columns {
		s.columns[i] = segmentColumn{
			column:     s.format.parquet.Column(i),
			stats:      s.format.newStatistics(i),
			fewRepeats: &s.format.fewRepeats[i],
		}
	}
}

// add encodes a block, which must have a row. Scratch is any column that is free to be overwritten.
func (s *segment) add(block *schemas.Block, scratch *column) {
	if s.columns == nil {
		s.makeColumns()
	}
	for i := range s.columns {
		s.columns[i].add(block, i, scratch)
	}
	scratch.bytes = nil // the block may be huge

	s.rows += block.Len
	s.size += int64(block.Size())
	s.terms = append(s.terms, block.Terms...)
	s.lacksTerms = s.lacksTerms || block.LacksTerms
	if s.format.lane.Name == schemas.QuarantineLane {
		s.countReasons(block)
	}
}

func (s *segment) countReasons(block *schemas.Block) {
	if s.quarantined == nil {
		s.quarantined = map[string]int64{}
	}
	for row := range slices.Chunk(block.Cells, len(s.columns)) {
		reason := block.Value(row[0])
		s.quarantined[string(reason)]++
	}
}

func (c *segmentColumn) add(block *schemas.Block, index int, from *column) {
	if c.open.isEmpty() {
		c.isPlain = c.column.PhysicalType() != parquet.Types.ByteArray || c.fewRepeats.Load()
	}

	levelsBefore := len(c.open.defined)
	if c.column.MaxRepetitionLevel() > 0 {
		from.takeLists(block, index, &c.open)
	} else {
		from.take(block, index, &c.open)
	}
	if c.stats != nil {
		c.stats.add(from, len(c.open.defined)-levelsBefore)
	}
	if len(from.values) == 0 {
		return
	}

	if !c.isPlain && !c.dictionary.suits(len(from.values), from.size) {
		c.dropDictionary()
	}
	if c.isPlain {
		room := c.open.plainWithRoom(from.size + lengthBytes*len(from.values))
		c.open.plain = appendPlain(room, c.column.PhysicalType(), from)
	} else {
		c.open.indices = c.dictionary.appendIndices(c.open.indices, from)
	}
}

// dropDictionary puts the texts themselves in place of their numbers.
func (c *segmentColumn) dropDictionary() {
	if c.dictionary.hadFewRepeats() {
		c.fewRepeats.Store(true)
	}
	c.open.addTexts(&c.dictionary, c.open.indices)
	c.open.indices = c.open.indices[:0]
	c.dictionary.reset()
	c.isPlain = true
}

// ownPageBytes is enough values to compress well. Fewer wait in their file for those of later segments.
const ownPageBytes = 96 << 10

// finish compresses the large columns, which are most of the bytes, while they are in this core's cache.
func (s *segment) finish() {
	for i := range s.columns {
		c := &s.columns[i]
		if !c.isPlain && !c.dictionary.suits(0, 0) {
			c.dropDictionary()
		}
		if len(c.open.plain) >= ownPageBytes {
			c.compressed = c.open.compress(c.column, noDictionary)
		}
	}
}

// memory is what the segment's buffers and pages take.
func (s *segment) memory() (size int) {
	for i := range s.columns {
		c := &s.columns[i]
		size += int(unsafe.Sizeof(*c)) + c.open.memory() + c.dictionary.memory() + cap(c.compressed.body)
	}
	return size + 8*cap(s.terms)
}

// reset empties the segment, and keeps its buffers.
func (s *segment) reset() {
	for i := range s.columns {
		c := &s.columns[i]
		c.open.reset()
		giveBack(c.compressed.body)
		c.compressed = page{}
		c.dictionary.reset()
		c.stats.reset()
	}
	*s = segment{format: s.format, columns: s.columns, terms: s.terms[:0]}
}
