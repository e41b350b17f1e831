package batcher

import (
	"slices"

	"github.com/apache/arrow/go/v17/parquet"
	"github.com/apache/arrow/go/v17/parquet/schema"
)

// page is a compressed data page.
type page struct {
	encoding             parquet.Encoding
	levels, uncompressed int
	body                 []byte // borrowed
}

// openPage is values of one column that are encoded, and not yet compressed.
// It has indices or plain values, never both. It holds whole rows, so no page starts within a list.
type openPage struct {
	// defined has an entry for each row, or each list element: 0 for NULL,
	// 1 for a value or an empty list, 3 for an element (2 would be a NULL one).
	defined []byte
	// repeated is 1 where an element continues a list. Only lists have it.
	repeated []byte
	indices  []int16
	plain    []byte // borrowed; see levelRoom
	// lastPlain is how long plain was when it was last given back. It will likely be as long again.
	lastPlain int
}

// levelRoom is what plain leaves free at its start. That fits the levels of a page with no NULL,
// so the bulk of the values need no copy to make a page.
const levelRoom = 16

// plainWithRoom returns plain, with room for so many more bytes of values.
func (p *openPage) plainWithRoom(more int) []byte {
	used := max(len(p.plain), levelRoom)
	if used+more > cap(p.plain) {
		larger := borrow(max(used+more, p.lastPlain))
		copy(larger, p.plain)
		giveBack(p.plain)
		p.plain = larger
	}
	return p.plain[:used]
}

// addTexts appends, as plain values, the texts that have some numbers in a dictionary.
func (p *openPage) addTexts(d *dictionary, indices []int16) {
	for _, index := range indices {
		text := d.plainText(index)
		p.plain = append(p.plainWithRoom(len(text)), text...)
	}
}

func (p *openPage) plainValues() []byte { return p.plain[min(levelRoom, len(p.plain)):] }

func (p *openPage) isEmpty() bool { return len(p.defined) == 0 }

// size is about what the page takes before compression.
func (p *openPage) size() int { return len(p.plain) + 2*len(p.indices) + len(p.defined) }

func (p *openPage) memory() int {
	return cap(p.defined) + cap(p.repeated) + 2*cap(p.indices) + cap(p.plain)
}

func (p *openPage) reset() {
	giveBack(p.plain)
	lastPlain := min(len(p.plain), largestKeptBuffer)
	*p = openPage{defined: p.defined[:0], repeated: p.repeated[:0], indices: p.indices[:0], lastPlain: lastPlain}
}

// noDictionary stands for the dictionary's length if a page has plain values.
const noDictionary = 0

// compress makes a version 1 page, and empties p.
func (p *openPage) compress(of *schema.Column, dictionaryLen int) page {
	defer p.reset()
	scratch := borrow(p.size() - len(p.plain) + levelRoom) // for all but plain values; it may be outgrown
	defer giveBack(scratch)

	body := appendLevels(scratch[:0], p.repeated, of.MaxRepetitionLevel())
	body = appendLevels(body, p.defined, of.MaxDefinitionLevel())
	encoding := parquet.Encodings.Plain
	switch {
	case dictionaryLen != noDictionary:
		encoding = parquet.Encodings.RLEDict
		body = appendIndices(body, p.indices, dictionaryLen)
	case of.PhysicalType() == parquet.Types.Boolean:
		body = appendPacked(body, p.plainValues(), 1)
	default:
		body = p.plainAfter(body)
	}
	return page{encoding: encoding, levels: len(p.defined), uncompressed: len(body), body: compressBody(body)}
}

// plainAfter returns the plain values with their levels before them.
func (p *openPage) plainAfter(levels []byte) []byte {
	p.plain = p.plainWithRoom(max(0, len(levels)-levelRoom))
	if len(levels) > levelRoom {
		p.plain = slices.Replace(p.plain, 0, levelRoom, levels...)
		return p.plain
	}
	body := p.plain[levelRoom-len(levels):]
	copy(body, levels)
	return body
}
