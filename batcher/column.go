package batcher

import (
	"slices"

	"bronzed/schemas"
)

// column is one column of a block, as Parquet sees it.
type column struct {
	bytes  []byte
	values []schemas.Cell // that are not NULL, or the elements of lists
	size   int            // of those
	// defined has an entry for each row, or each list element: 0 for NULL,
	// 1 for a value or an empty list, 3 for an element (2 would be a NULL one).
	defined []int16
	// repeated is 1 where an element continues a list. Only lists have it.
	repeated []int16
}

// take makes c a column of the block.
func (c *column) take(block *schemas.Block, index int) {
	cells, width := block.Cells, len(block.Cells)/block.Len
	defined := slices.Grow(c.defined[:0], block.Len)[:block.Len]
	values := slices.Grow(c.values[:0], block.Len)[:block.Len]
	n, size := 0, 0
	for row := range defined {
		// With no branch, as NULLs come at random.
		cell := cells[row*width+index]
		has := min(cell.End, 1)
		defined[row], values[n] = int16(has), cell
		n, size = n+int(has), size+int(cell.End-cell.Start)
	}
	*c = column{block.Bytes, values[:n], size, defined, c.repeated[:0]}
}

// takeLists is take for a column of lists.
func (c *column) takeLists(block *schemas.Block, index int) {
	*c = column{bytes: block.Bytes, values: c.values[:0], defined: c.defined[:0], repeated: c.repeated[:0]}
	for at, width := index, len(block.Cells)/block.Len; at < len(block.Cells); at += width {
		list := block.Cells[at]
		if list.Start == list.End {
			c.defined, c.repeated = append(c.defined, int16(min(list.End, 1))), append(c.repeated, 0)
			continue
		}
		continues := int16(0)
		for element := range block.Elements(list) {
			c.values, c.defined, c.repeated = append(c.values, element), append(c.defined, 3), append(c.repeated, continues)
			continues = 1
		}
		c.size += int(list.End - list.Start)
	}
}
