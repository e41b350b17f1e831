package batcher

import (
	"slices"

	"bronzed/schemas"
)

// column is one column of a block, as Parquet sees it.
type column struct {
	bytes  []byte
	values []schemas.Cell // the cells that are not NULL, or the elements of lists
	size   int            // of the values, in bytes
	// defined has an entry for each row, or each list element: 0 for NULL,
	// 1 for a value or an empty list, 3 for an element (2 would be a NULL one).
	defined []int16
	// repeated is 1 where an element continues a list. Only lists have it.
	repeated []int16
}

// take makes c a column of the block.
func (c *column) take(block *schemas.Block, index int) {
	cells := block.Cells
	width := len(block.Cells) / block.Len
	defined := slices.Grow(c.defined[:0], block.Len)[:block.Len]
	values := slices.Grow(c.values[:0], block.Len)[:block.Len]

	var count, size int
	for row := range defined {
		// NULLs come at random, so a branch would often be mispredicted. Every cell is
		// stored instead, and a NULL is overwritten by the next, as it does not raise the count.
		cell := cells[row*width+index]
		hasValue := min(cell.End, 1)
		defined[row] = int16(hasValue)
		values[count] = cell
		count += int(hasValue)
		size += int(cell.End - cell.Start)
	}
	*c = column{bytes: block.Bytes, values: values[:count], size: size, defined: defined, repeated: c.repeated[:0]}
}

// takeLists is take for a column of lists.
func (c *column) takeLists(block *schemas.Block, index int) {
	// The definition levels.
	const (
		nullList    = 0
		emptyList   = 1
		listElement = 3
	)

	*c = column{bytes: block.Bytes, values: c.values[:0], defined: c.defined[:0], repeated: c.repeated[:0]}
	width := len(block.Cells) / block.Len
	for at := index; at < len(block.Cells); at += width {
		list := block.Cells[at]
		if list.Start == list.End {
			level := int16(emptyList)
			if list.IsNull() {
				level = nullList
			}
			c.defined = append(c.defined, level)
			c.repeated = append(c.repeated, 0)
			continue
		}

		continues := int16(0)
		for element := range block.Elements(list) {
			c.values = append(c.values, element)
			c.defined = append(c.defined, listElement)
			c.repeated = append(c.repeated, continues)
			continues = 1
		}
		c.size += int(list.End - list.Start)
	}
}
