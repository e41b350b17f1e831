package batcher

import (
	"encoding/binary"
	"fmt"
	"slices"
	"sync/atomic"

	"github.com/apache/arrow/go/v17/arrow/memory"
	"github.com/apache/arrow/go/v17/parquet"
	"github.com/apache/arrow/go/v17/parquet/compress"
	"github.com/apache/arrow/go/v17/parquet/file"
	"github.com/apache/arrow/go/v17/parquet/metadata"
	"github.com/apache/arrow/go/v17/parquet/schema"

	"bronzed/internal/sys/panics"
)

// columnChunk is one column of the open row group. It takes over the pages that segments have made, and gathers
// their other values into pages of its own. It leaves page headers and metadata to arrow.
// Its buffers serve one row group after another.
type columnChunk struct {
	column *schema.Column
	stats  *statistics // nil if the column has none

	// Texts go into the dictionary until it no longer suits them, or a segment comes without one.
	dictionary dictionary
	fellBack   bool
	fewRepeats *atomic.Bool // see format
	numbers    []int16      // what the dictionary calls the texts of the latest segment

	open      openPage
	closed    closedPage
	pages     []page
	pageBytes int // of their bodies
	err       error
}

// closedPage is a page that another goroutine compresses, and has to itself until done is closed.
type closedPage struct {
	values openPage
	done   chan struct{} // nil if there is no such page
	result page
	err    error

	place  int // among the chunk's pages
	memory int // of values when it was closed, which is more than the result will take
}

// memory is what the chunk's buffers and pages take.
func (c *columnChunk) memory() int64 {
	return int64(c.open.memory() + c.closed.memory + c.pageBytes + c.dictionary.memory() + 2*cap(c.numbers))
}

// Larger pages save a few percent of the bytes, and cost far more than that in memory.
const gatheredPageBytes = 256 << 10

// add appends a segment's values.
func (c *columnChunk) add(from *segmentColumn) {
	if c.stats != nil {
		c.stats.merge(from.stats)
	}
	if c.usesDictionary() && !c.canNumber(from) {
		c.fallBack()
	}
	if from.compressed.levels > 0 {
		c.closePage()
		c.addPage(from.compressed)
		from.compressed = page{} // the chunk has its buffer now
		return
	}

	if c.open.size()+from.open.size() > gatheredPageBytes && !c.awaitsText() {
		c.closePage()
	}
	c.open.defined = append(c.open.defined, from.open.defined...)
	c.open.repeated = append(c.open.repeated, from.open.repeated...)
	switch {
	case c.usesDictionary():
		c.numbers = c.dictionary.merge(c.numbers[:0], &from.dictionary)
		c.open.indices = appendRenumbered(c.open.indices, from.open.indices, c.numbers)
	case from.isPlain:
		values := from.open.plainValues()
		c.open.plain = append(c.open.plainWithRoom(len(values)), values...)
	default:
		c.open.addTexts(&from.dictionary, from.open.indices)
	}
}

func appendRenumbered(dst, indices, numbers []int16) []int16 {
	start := len(dst)
	dst = append(dst, indices...)
	added := dst[start:]
	for i, index := range added {
		added[i] = numbers[index]
	}
	return dst
}

func (c *columnChunk) usesDictionary() bool {
	return !c.fellBack && c.column.PhysicalType() == parquet.Types.ByteArray
}

// awaitsText reports whether there have been only NULLs, which can yet go in a page of either kind.
func (c *columnChunk) awaitsText() bool { return c.usesDictionary() && len(c.dictionary.entries) == 0 }

// canNumber reports whether a segment's texts can go into the chunk's dictionary.
func (c *columnChunk) canNumber(from *segmentColumn) bool {
	hasPlainTexts := from.compressed.levels > 0 || len(from.open.plain) > 0
	return !hasPlainTexts && c.dictionary.suits(len(from.dictionary.entries), len(from.dictionary.page))
}

// fallBack has the rest of the chunk in plain pages. Some readers expect no dictionary page after one of those.
func (c *columnChunk) fallBack() {
	if !c.awaitsText() {
		c.closePage()
	}
	c.fellBack = true
	if !c.dictionary.suits(0, 0) && c.dictionary.hadFewRepeats() {
		c.fewRepeats.Store(true)
	}
}

// closePage has the open page compressed on another core, while its file goes on.
func (c *columnChunk) closePage() {
	if c.open.isEmpty() {
		return
	}
	dictionaryLen := noDictionary
	if c.usesDictionary() {
		dictionaryLen = len(c.dictionary.entries)
	}

	c.awaitClosedPage()
	closed := &c.closed
	spare := closed.values
	*closed = closedPage{values: c.open, done: make(chan struct{}), place: len(c.pages), memory: c.open.memory()}
	c.open = spare
	c.pages = append(c.pages, page{})

	go func(of *schema.Column, done chan<- struct{}) {
		defer close(done)
		closed.err = panics.Catch(func() error {
			closed.result = closed.values.compress(of, dictionaryLen)
			return nil
		})
	}(c.column, closed.done)
}

// awaitClosedPage puts the closed page in its place, if there is one.
func (c *columnChunk) awaitClosedPage() {
	closed := &c.closed
	if closed.done == nil {
		return
	}
	<-closed.done
	c.pages[closed.place] = closed.result
	c.pageBytes += cap(closed.result.body)
	if closed.err != nil {
		c.err = closed.err
	}
	*closed = closedPage{values: closed.values, memory: closed.values.memory()}
}

func (c *columnChunk) addPage(p page) {
	c.pages = append(c.pages, p)
	c.pageBytes += cap(p.body)
}

// closeLastPage is for the end of a row group.
func (c *columnChunk) closeLastPage() {
	if c.awaitsText() {
		c.fellBack = true // NULLs alone need no dictionary page
	}
	c.closePage()
}

// fillConstant gives every row one string or int64, at a cost that does not grow with the rows.
func (c *columnChunk) fillConstant(value any, rows int) error {
	d := &c.dictionary
	switch v := value.(type) {
	case string:
		d.page = appendText(d.page, []byte(v))
	case int64:
		d.page = binary.LittleEndian.AppendUint64(d.page, uint64(v))
		if c.stats != nil {
			c.stats.addConstant(v, rows)
		}
	default:
		return fmt.Errorf("no way to write a constant %T", value)
	}
	d.entries = append(d.entries, entry{})

	// The page is one run of index 0, in bits of this width.
	const width = 1
	body := appendRepeat([]byte{width}, 0, rows, width)
	c.addPage(
		page{encoding: parquet.Encodings.RLEDict, levels: rows, uncompressed: len(body), body: compressBody(body)},
	)
	return nil
}

// writeTo writes the chunk, whose last page must be closed, and empties it.
func (c *columnChunk) writeTo(to *sink, described *metadata.ColumnChunkMetaDataBuilder) error {
	c.awaitClosedPage()
	if c.err != nil {
		return c.err
	}

	pager, err := file.NewPageWriter(
		to, compress.Codecs.Zstd, 0, described, 0, 0, memory.DefaultAllocator, false, nil, nil)
	if err != nil {
		return err
	}

	hasDictionary := slices.ContainsFunc(c.pages, func(p page) bool { return p.encoding == parquet.Encodings.RLEDict })
	if hasDictionary {
		body := memory.NewBufferBytes(c.dictionary.page)
		dictionaryPage := file.NewDictionaryPage(body, int32(len(c.dictionary.entries)), parquet.Encodings.Plain)
		if _, err := pager.WriteDictionaryPage(dictionaryPage); err != nil {
			return err
		}
	}

	for _, p := range c.pages {
		body := memory.NewBufferBytes(p.body)
		dataPage := file.NewDataPageV1(
			body, int32(p.levels), p.encoding, parquet.Encodings.RLE, parquet.Encodings.RLE, int32(p.uncompressed))
		if _, err := pager.WriteDataPage(dataPage); err != nil {
			return err
		}
	}

	if c.stats != nil {
		c.describe(described)
	}
	err = pager.Close(hasDictionary, hasDictionary && c.fellBack)
	c.reset()
	return err
}

// describe gives the footer the chunk's statistics.
func (c *columnChunk) describe(described *metadata.ColumnChunkMetaDataBuilder) {
	var texts *dictionary
	if c.usesDictionary() {
		texts = &c.dictionary
	}
	if encoded, ok := c.stats.encode(texts); ok {
		described.SetStats(encoded)
	}
}

func (c *columnChunk) reset() {
	c.stats.reset()
	c.dictionary.reset()
	if c.fewRepeats.Load() {
		c.dictionary = dictionary{} // to free its memory
	}
	c.fellBack = false
	for _, p := range c.pages {
		giveBack(p.body)
	}
	clear(c.pages)
	c.pages = c.pages[:0]
	c.pageBytes = 0
}
