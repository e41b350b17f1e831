package batcher

import (
	"slices"

	"bronzed/schemas"
)

// column is the values in one column of a block.
type column struct {
	bytes  []byte
	values []schemas.Cell // the cells that are not NULL, or the elements of lists
	size   int            // of the values, in bytes
}

func (c *column) memory() int { return 8 * cap(c.values) }

// take makes c a column of the block, and adds its levels to a page.
func (c *column) take(block *schemas.Block, index int, to *openPage) {
	cells := block.Cells
	width := len(block.Cells) / block.Len
	before := len(to.defined)
	to.defined = slices.Grow(to.defined, block.Len)[:before+block.Len]
	defined := to.defined[before:]
	values := slices.Grow(c.values[:0], block.Len)[:block.Len]

	var count, size int
	for row := range defined {
		// NULLs come at random, so a branch would often be mispredicted. Every cell is
		// stored instead, and a NULL is overwritten by the next, as it does not raise the count.
		cell := cells[row*width+index]
		hasValue := min(cell.End, 1)
		defined[row] = byte(hasValue)
		values[count] = cell
		count += int(hasValue)
		size += int(cell.End - cell.Start)
	}
	*c = column{bytes: block.Bytes, values: values[:count], size: size}
}

// takeLists is take for a column of lists.
func (c *column) takeLists(block *schemas.Block, index int, to *openPage) {
	// The definition levels.
	const (
		nullList    = 0
		emptyList   = 1
		listElement = 3
	)

	*c = column{bytes: block.Bytes, values: c.values[:0]}
	width := len(block.Cells) / block.Len
	for at := index; at < len(block.Cells); at += width {
		list := block.Cells[at]
		if list.Start == list.End {
			level := byte(emptyList)
			if list.IsNull() {
				level = nullList
			}
			to.defined = append(to.defined, level)
			to.repeated = append(to.repeated, 0)
			continue
		}

		continues := byte(0)
		for element := range block.Elements(list) {
			c.values = append(c.values, element)
			to.defined = append(to.defined, listElement)
			to.repeated = append(to.repeated, continues)
			continues = 1
		}
		c.size += int(list.End - list.Start)
	}
}
