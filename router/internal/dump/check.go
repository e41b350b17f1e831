package dump

import (
	"bytes"
	"fmt"

	"bronzed/router/internal/cell"
	"bronzed/router/reject"
	"bronzed/schemas"
)

var (
	aboveHeader = &reject.Fault{
		Reason: reject.AboveHeader,
		Detail: "the row looks like data, but stands above the header",
	}
	totalRow = &reject.Fault{
		Reason: reject.TotalRow,
		Detail: "the row is labelled as a total or a footer; if it is data, set dialect.total_labels in the contract",
	}
	strayQuote = &reject.Fault{
		Reason: reject.StrayQuote,
		Detail: "a quote pairs with one on another line, " +
			"and the lines look like rows of their own; double a quote that is text",
	}
	unnamedColumn = &reject.Fault{
		Reason: reject.UnnamedColumn,
		Detail: "a cell stands under no name, so it is not certain that it is not personal",
	}
)

// check refuses a row whose cells may not be what its header says.
func (d *Dump) check(r *row, h *header) *reject.Fault {
	if h.fault != nil {
		return h.fault
	}
	if len(r.cells) > d.maxColumns {
		return d.tooManyColumns()
	}
	if r.start < h.start {
		return aboveHeader
	}
	if r.hasStrayQuote {
		return strayQuote
	}
	if d.isTotal(r, h) {
		return totalRow
	}
	if d.mayBeShifted(r, h) {
		return &reject.Fault{
			Reason: reject.TooManyCells,
			Detail: fmt.Sprintf("the row has %d cells, more than its header names or other rows have; "+
				"a cell that holds %q must be in quotes", len(r.cells), d.separator),
		}
	}
	if d.hasPII {
		return checkPersonalCells(r, h)
	}
	return nil
}

// checkPersonalCells refuses a row in which it is not certain which cells are personal.
func checkPersonalCells(r *row, h *header) *reject.Fault {
	// If the missing cell is not the last, a personal one stands under the wrong name.
	if len(r.cells) < h.named {
		return &reject.Fault{
			Reason: reject.TooFewCells,
			Detail: fmt.Sprintf("the row has %d cells for %d columns, so it is not certain which are personal",
				len(r.cells), h.named),
		}
	}
	for _, column := range h.unnamed {
		if column < len(r.cells) && len(cell.Trim(r.cells[column])) > 0 {
			return unnamedColumn
		}
	}
	return nil
}

// isTotal looks for a label in the row's first cell and its required text cells:
// alone, or as the last word, as in a spreadsheet's "Berlin Total". As the first
// word it counts only in a row's sole text, since a Total Cinema may exist.
func (d *Dump) isTotal(r *row, h *header) bool {
	if len(d.dialect.TotalLabels) == 0 {
		return false
	}
	first := firstFilled(r.cells)
	if isLabel(first) || d.isTotalLabel(first) {
		return true
	}

	texts := 0
	startsWithLabel := false
	for i := range d.contract.Fields {
		field := &d.contract.Fields[i]
		if !field.Required || field.Type != schemas.String {
			continue
		}
		text := h.value(r, i)
		if len(text) == 0 {
			continue
		}
		if d.isTotalLabel(text) {
			return true
		}
		texts++

		space := bytes.IndexByte(text, ' ')
		if space < 0 {
			continue
		}
		lastWord := text[bytes.LastIndexByte(text, ' ')+1:]
		if d.isTotalLabel(lastWord) {
			return true
		}
		if d.isTotalLabel(text[:space]) {
			startsWithLabel = true
		}
	}
	return startsWithLabel && texts == 1
}

func (d *Dump) isTotalLabel(text []byte) bool {
	if len(text) > 0 && d.labelLengths[text[0]]&(1<<(len(text)%32)) == 0 {
		return false
	}
	for _, label := range d.dialect.TotalLabels {
		if len(text) == len(label) && bytes.EqualFold(text, []byte(label)) {
			return true
		}
	}
	return false
}

// mayBeShifted reports whether an unquoted separator may have cut a cell in two.
// Cells past the header's last are harmless only if they are empty, and most
// rows have them. Short of that, a row that is wider than the names or than
// other rows is suspect where it has what may be one number in two cells, unless
// it only ends in separators as every line does.
func (d *Dump) mayBeShifted(r *row, h *header) bool {
	if len(r.cells) > h.width && (len(r.cells) != h.usualWidth || filledCells(r.cells[h.width:]) > 0) {
		return true
	}
	if d.separator != ',' || len(r.cells) <= min(h.named, h.usualWidth) {
		return false
	}
	if h.padded && len(r.cells) <= h.usualWidth && h.endsInPadding(r) {
		return false
	}
	return d.mayHaveCutNumber(r, h)
}

// endsInPadding reports whether a row has cells past the last name, and all are empty.
func (h *header) endsInPadding(r *row) bool {
	return len(r.cells) > h.named && filledCells(r.cells[h.named:]) == 0
}

func (d *Dump) mayHaveCutNumber(r *row, h *header) bool {
	for column, field := range h.fieldOf[:min(h.named, len(r.cells)-1)] {
		isNumeric := field >= 0 && d.contract.Fields[field].Type.IsNumeric()
		if isNumeric && mayBeCut(r.cells[column], r.cells[column+1]) {
			return true
		}
	}
	return false
}

func mayBeCut(before, after []byte) bool {
	return len(before) > 0 && len(after) > 0 && hasDigit(before[len(before)-1:]) && hasDigit(after[:1]) &&
		cell.IsNumber(bytes.Join([][]byte{before, after}, []byte(",")))
}
