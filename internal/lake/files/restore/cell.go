package restore

import (
	"encoding/binary"

	"github.com/apache/arrow/go/v17/arrow"

	"bronzed/schemas"
)

// column is a column chunk as it was read: the values that are not NULL, and Parquet's levels to place them.
type column struct {
	// defined has an entry for each row, or each list element:
	// 0 for NULL, 1 for a value or an empty list, and 3 for an element.
	defined []int16
	// repeated is 1 where an element continues a list. Only lists have it.
	repeated []int16

	numbers []int64 // a float as its bits
	bytes   []byte  // strings and decimals, end to end
	ends    []int
}

// element is the level in column.defined of a list's element.
const element = 3

// cell is one row's place in a column.
type cell struct {
	column *column
	kind   arrow.Type
	levels span // in column.defined
	values span // in column.numbers or column.ends
}

// span is the indexes from start up to end.
type span struct{ start, end int }

// fills reports whether the cell's column has exactly so many rows, and the
// values that its levels promise. If it does not, advance would run past its end.
func (c *cell) fills(rows int64, isRequired bool) bool {
	present := int16(1)
	if c.kind == arrow.LIST {
		present = element
	}
	var starts int64
	var values int
	for i, level := range c.column.defined {
		if level < 0 || level > present || isRequired && level != present {
			return false
		}
		if level == present {
			values++
		}
		if c.kind != arrow.LIST || i == 0 || c.column.repeated[i] != 1 {
			starts++
		}
	}
	return starts == rows && values == len(c.column.numbers)+len(c.column.ends)
}

// advance moves the cell to the next row.
func (c *cell) advance() {
	c.levels.start = c.levels.end
	c.values.start = c.values.end
	if c.kind != arrow.LIST {
		c.values.end += int(c.column.defined[c.levels.end])
		c.levels.end++
		return
	}

	for {
		if c.column.defined[c.levels.end] == element {
			c.values.end++
		}
		c.levels.end++

		continues := c.levels.end < len(c.column.repeated) && c.column.repeated[c.levels.end] == 1
		if !continues {
			return
		}
	}
}

func (c *cell) isNull() bool { return c.values.start == c.values.end }

func (c *cell) int() int64 { return c.column.numbers[c.values.start] }

func (c *cell) hasBytes() bool { return len(c.column.ends) > 0 }

// text is for a column of text that is never NULL.
func (c *cell) text() []byte {
	if c.isNull() || !c.hasBytes() {
		return nil // the file is damaged
	}
	return c.bytesAt(c.values.start)
}

func (c *cell) bytesAt(value int) []byte {
	start := 0
	if value > 0 {
		start = c.column.ends[value-1]
	}
	return c.column.bytes[start:c.column.ends[value]]
}

// appendEncoded writes a length, which is 0 for NULL and else one too high, and
// the bytes. A number has eight, in big-endian order.
func (c *cell) appendEncoded(dst []byte) []byte {
	switch {
	case c.isNull():
		return append(dst, 0)
	case c.hasBytes():
		value := c.bytesAt(c.values.start)
		dst = binary.AppendUvarint(dst, uint64(len(value))+1)
		return append(dst, value...)
	}
	const numberBytes = 8
	dst = append(dst, numberBytes+1)
	return binary.BigEndian.AppendUint64(dst, uint64(c.int()))
}

func (c *cell) copyTo(block *schemas.Block) schemas.Cell {
	switch {
	case c.column.defined[c.levels.start] == 0:
		return schemas.Cell{}
	case c.kind == arrow.LIST:
		elements := [][]byte{}
		for value := c.values.start; value < c.values.end; value++ {
			elements = append(elements, c.bytesAt(value))
		}
		return block.PutList(elements)
	case c.hasBytes():
		return block.PutBytes(c.bytesAt(c.values.start))
	}
	return block.PutInt(c.int())
}
