package batcher

import (
	"encoding/binary"
	"fmt"
	"slices"

	"github.com/apache/arrow/go/v17/arrow/memory"
	"github.com/apache/arrow/go/v17/parquet"
	"github.com/apache/arrow/go/v17/parquet/compress"
	"github.com/apache/arrow/go/v17/parquet/file"
	"github.com/apache/arrow/go/v17/parquet/metadata"
	"github.com/apache/arrow/go/v17/parquet/schema"

	"bronzed/schemas"
)

// columnChunk is one column of the open row group. It encodes and compresses its own
// pages, with fewer copies than arrow's column writers make, and leaves page
// headers and metadata to arrow. Its buffers serve one row group after another.
type columnChunk struct {
	column  *schema.Column
	scratch *buffers
	stats   *statistics // nil if the column has none

	// Texts go into the dictionary until it no longer suits them.
	dictionary dictionary
	fellBack   bool
	// skipsDictionary is set once a dictionary has filled with few repeats, as one of ids does. It lasts for the file.
	skipsDictionary bool

	// The open page, which has indices or plain values, never both.
	defined, repeated, indices []int16
	plain                      []byte // see levelRoom

	pages      []page
	compressed slabs // holds their bodies
}

type page struct {
	encoding             parquet.Encoding
	levels, uncompressed int
	body                 []byte
}

// buffers is where the chunks of one file do their work, one after another.
type buffers struct {
	column           column
	page, compressed []byte
}

func (b *buffers) memory() int64 {
	return int64(cap(b.page) + cap(b.compressed) + 8*cap(b.column.values) + 2*cap(b.column.defined))
}

// memory is what the chunk's buffers take.
func (c *columnChunk) memory() int64 {
	levels := cap(c.defined) + cap(c.repeated) + cap(c.indices)
	return int64(2*levels + cap(c.plain) + c.compressed.memory + c.dictionary.memory())
}

// Larger pages save a few percent of the bytes, and cost far more than that in memory.
const pageBytes = 160 << 10

// add never splits its rows between pages, so no page starts within a list.
func (c *columnChunk) add(block *schemas.Block, index int) {
	from := &c.scratch.column
	if c.column.MaxRepetitionLevel() > 0 {
		from.takeLists(block, index)
	} else {
		from.take(block, index)
	}

	if c.usesDictionary() && !c.dictionary.suits(from) {
		if !c.awaitsText() {
			c.closePage()
		}
		c.fellBack = true
		c.skipsDictionary = c.dictionary.hadFewRepeats()
	}

	c.defined = append(c.defined, from.defined...)
	c.repeated = append(c.repeated, from.repeated...)
	if c.usesDictionary() {
		c.indices = c.dictionary.appendIndices(c.indices, from)
	} else {
		if len(c.plain) == 0 {
			c.plain = append(c.plain, make([]byte, levelRoom)...)
		}
		c.plain = appendPlain(c.plain, c.column.PhysicalType(), from)
	}
	if c.stats != nil {
		c.stats.add(from)
	}

	if len(c.plain)+2*len(c.indices)+2*len(c.defined) >= pageBytes && !c.awaitsText() {
		c.closePage()
	}
}

func (c *columnChunk) usesDictionary() bool {
	return !c.fellBack && c.column.PhysicalType() == parquet.Types.ByteArray
}

// awaitsText reports whether there have been only NULLs, which can yet go in a page of either kind.
func (c *columnChunk) awaitsText() bool { return c.usesDictionary() && len(c.dictionary.entries) == 0 }

func (c *columnChunk) closePage() {
	if len(c.defined) == 0 {
		return
	}
	s := c.scratch
	s.page = appendLevels(s.page[:0], c.repeated, c.column.MaxRepetitionLevel())
	s.page = appendLevels(s.page, c.defined, c.column.MaxDefinitionLevel())
	switch {
	case c.usesDictionary():
		s.page = appendIndices(s.page, c.indices, len(c.dictionary.entries))
		c.addPage(s.page, parquet.Encodings.RLEDict, len(c.defined))
	case len(c.plain) == 0: // NULLs that waited for a dictionary
		c.addPage(s.page, parquet.Encodings.Plain, len(c.defined))
	case c.column.PhysicalType() == parquet.Types.Boolean:
		s.page = appendPacked(s.page, c.plain[levelRoom:], 1)
		c.addPage(s.page, parquet.Encodings.Plain, len(c.defined))
	default:
		c.addPage(c.plainAfter(s.page), parquet.Encodings.Plain, len(c.defined))
	}
	s.page = emptied(s.page)
	c.defined = c.defined[:0]
	c.repeated = c.repeated[:0]
	c.indices = c.indices[:0]
	c.plain = emptied(c.plain)
}

// levelRoom is what plain leaves free at its start. That fits the levels of a page with no NULL,
// so the bulk of the values need no copy to make a page.
const levelRoom = 16

// plainAfter returns the plain values with their levels before them.
func (c *columnChunk) plainAfter(levels []byte) []byte {
	if len(levels) > levelRoom {
		c.plain = slices.Replace(c.plain, 0, levelRoom, levels...)
		return c.plain
	}
	body := c.plain[levelRoom-len(levels):]
	copy(body, levels)
	return body
}

func (c *columnChunk) addPage(body []byte, encoding parquet.Encoding, levels int) {
	s := c.scratch
	compressed := codec.EncodeLevel(s.compressed, body, 0)
	p := page{encoding: encoding, levels: levels, uncompressed: len(body)}
	if len(compressed) > largestKeptBuffer {
		p.body = c.compressed.adopt(compressed)
	} else {
		p.body = c.compressed.keep(compressed)
	}
	c.pages = append(c.pages, p)
	s.compressed = emptied(compressed)
}

const largestKeptBuffer = 4 << 20

// emptied keeps a page's buffer, unless a rare large row has stretched it.
func emptied(buffer []byte) []byte {
	if cap(buffer) > largestKeptBuffer {
		return nil
	}
	return buffer[:0]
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
	body := append(c.scratch.page[:0], width)
	body = appendRepeat(body, 0, rows, width)
	c.addPage(body, parquet.Encodings.RLEDict, rows)
	return nil
}

// writeTo writes the chunk, and empties it.
func (c *columnChunk) writeTo(to *sink, described *metadata.ColumnChunkMetaDataBuilder) error {
	if c.awaitsText() {
		c.fellBack = true // NULLs alone need no dictionary page
	}
	c.closePage()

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
		c.takeStatistics(described)
	}
	err = pager.Close(hasDictionary, hasDictionary && c.fellBack)

	c.dictionary.reset()
	if c.skipsDictionary {
		c.dictionary = dictionary{} // to free its memory
	}
	c.fellBack = c.skipsDictionary
	clear(c.pages) // a body may be huge
	c.pages = c.pages[:0]
	c.compressed.reset()
	return err
}

// takeStatistics gives the footer the chunk's statistics, and starts them afresh.
func (c *columnChunk) takeStatistics(described *metadata.ColumnChunkMetaDataBuilder) {
	var texts *dictionary
	if c.usesDictionary() {
		texts = &c.dictionary
	}
	if encoded, ok := c.stats.encode(texts); ok {
		described.SetStats(encoded)
	}
	c.stats = newStatistics(c.column.PhysicalType())
}
