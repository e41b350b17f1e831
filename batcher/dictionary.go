package batcher

import (
	"encoding/binary"
	"hash/maphash"
	"math"
	"math/bits"
	"math/rand/v2"
	"slices"
	"unsafe"
)

// dictionary numbers the distinct texts of a column. Unlike a Go map it
// holds no pointers and allocates nothing for a new text.
type dictionary struct {
	page    []byte  // the texts, as a PLAIN page
	entries []entry // in the order of page
	slots   []int16 // open addressing: an entry's number plus one, or 0
	uses    int     // how many texts it has numbered
}

type entry struct {
	key        textKey
	start, end uint32
}

// textKey is a short text itself, with zeros after it, or else a long one's hash. The length is in its last byte.
// Most texts in a dictionary are short, and so are found with no call and no branch on their length.
type textKey struct{ low, high uint64 }

const (
	keyBytes = 16
	longText = keyBytes << 56 // in a key's high word
)

var (
	seed  = maphash.MakeSeed()
	salts = textKey{low: rand.Uint64(), high: rand.Uint64()}

	// keyMasks has, for each length of a short text, all ones where the text has a byte.
	keyMasks = func() (masks [keyBytes]textKey) {
		for size := range masks {
			masks[size] = textKey{low: 1<<(8*size) - 1, high: 1<<(8*max(0, size-8)) - 1}
		}
		return masks
	}()
)

// shortKey reads beyond the text, which must have the capacity for that.
func shortKey(text []byte) textKey {
	padded := text[:keyBytes]
	mask := &keyMasks[len(text)]
	return textKey{
		low:  binary.LittleEndian.Uint64(padded) & mask.low,
		high: binary.LittleEndian.Uint64(padded[8:])&mask.high | uint64(len(text))<<56,
	}
}

func keyOf(text []byte) textKey {
	if len(text) >= keyBytes {
		return textKey{low: maphash.Bytes(seed, text), high: longText}
	}
	var padded [keyBytes]byte
	return shortKey(padded[:copy(padded[:], text)])
}

func (k textKey) hash() uint64 {
	high, low := bits.Mul64(k.low^salts.low, k.high^salts.high)
	return high ^ low
}

// Past these a dictionary no longer stays in the processor's cache, and zstd finds repeats at less cost.
const (
	usefulEntries = 1500
	usefulBytes   = 128 << 10
)

// suits reports whether the dictionary is still small, and surely has room for more texts of so many bytes.
func (d *dictionary) suits(texts, bytes int) bool {
	const mostBytes = 1 << 20 // where other writers stop too
	return len(d.entries) <= usefulEntries && len(d.page) <= usefulBytes &&
		len(d.entries)+texts < math.MaxInt16 && len(d.page)+bytes <= mostBytes
}

// hadFewRepeats reports whether zstd would have found them at less cost.
func (d *dictionary) hadFewRepeats() bool {
	const usefulRepeats = 10
	return d.uses < usefulRepeats*len(d.entries)
}

func (d *dictionary) appendIndices(dst []int16, from *column) []int16 {
	if d.slots == nil {
		d.grow()
	}
	d.uses += len(from.values)
	start := len(dst)
	dst = slices.Grow(dst, len(from.values))[:start+len(from.values)]
	for i, v := range from.values {
		text := from.bytes[v.Start:v.End]
		if len(text) >= keyBytes || cap(text) < keyBytes {
			dst[start+i] = d.find(text, keyOf(text))
			continue
		}

		// Most texts are short, and in the first slot that is tried. Those are found with no call.
		key := shortKey(text)
		number := d.slots[key.hash()&uint64(len(d.slots)-1)] - 1
		if number < 0 || d.entries[number].key != key {
			number = d.find(text, key)
		}
		dst[start+i] = number
	}
	return dst
}

// merge adds another dictionary's texts, and appends the number that each has in this one.
func (d *dictionary) merge(numbers []int16, other *dictionary) []int16 {
	if d.slots == nil {
		d.grow()
	}
	d.uses += other.uses
	for _, e := range other.entries {
		numbers = append(numbers, d.find(other.page[e.start:e.end], e.key))
	}
	return numbers
}

// plainText returns a text in Parquet's PLAIN encoding.
func (d *dictionary) plainText(index int16) []byte {
	e := &d.entries[index]
	return d.page[e.start-lengthBytes : e.end]
}

// find returns a text's number, and adds the text if it is new.
func (d *dictionary) find(text []byte, key textKey) int16 {
	mask := uint64(len(d.slots) - 1)
	at := key.hash() & mask
	for d.slots[at] != 0 {
		number := d.slots[at] - 1
		e := &d.entries[number]
		if e.key == key && (key.high != longText || string(d.page[e.start:e.end]) == string(text)) {
			return number
		}
		at = (at + 1) & mask
	}
	return d.add(text, key, at)
}

func (d *dictionary) add(text []byte, key textKey, slot uint64) int16 {
	number := int16(len(d.entries))
	d.page = appendText(d.page, text)
	end := uint32(len(d.page))
	d.entries = append(d.entries, entry{key: key, start: end - uint32(len(text)), end: end})
	d.slots[slot] = number + 1

	// A second probe is mostly a mispredicted branch, so the table is kept sparse.
	const slotsPerEntry = 4
	if slotsPerEntry*len(d.entries) > len(d.slots) {
		d.grow()
	}
	return number
}

func (d *dictionary) grow() {
	d.slots = make([]int16, max(64, 2*len(d.slots)))
	mask := uint64(len(d.slots) - 1)
	for i, e := range d.entries {
		at := e.key.hash() & mask
		for d.slots[at] != 0 {
			at = (at + 1) & mask
		}
		d.slots[at] = int16(i + 1)
	}
}

func (d *dictionary) memory() int {
	return cap(d.page) + int(unsafe.Sizeof(entry{}))*cap(d.entries) + 2*cap(d.slots)
}

func (d *dictionary) reset() {
	clear(d.slots)
	*d = dictionary{page: d.page[:0], entries: d.entries[:0], slots: d.slots}
}
