package dump

import (
	"bytes"
	"iter"
	"slices"

	"bronzed/router/internal/cell"
	"bronzed/router/reject"
)

// body yields every row that is not surely a title or a header, with the header
// it stands under. Voting and routing both go through it, and then through check.
func (d *Dump) body() iter.Seq2[*row, *header] {
	return func(yield func(*row, *header) bool) {
		h := d.first
		s := d.splitter(d.separator)
		s.isWholeRow = func(line []byte) bool { return d.isWholeRow(line, h) }
		for r := s.next(); r != nil; r = s.next() {
			switch {
			case r.start < d.top && d.isTitle(r):
				continue
			case h.end > 0 && bytes.Equal(d.input.text[r.start:r.end], d.input.text[h.start:h.end]):
				continue
			case r.start > d.top && d.isLaterHeader(r, h):
				// Dumps glued together need not agree on their columns.
				h = d.headerAt(r)
				h.fault = d.checkLaterHeader(h)
				if h.fault == nil {
					continue
				}
			}
			if !yield(r, h) {
				return
			}
		}
	}
}

// isTitle reports whether a row above the table could not be a row of data,
// not even a damaged one, nor one with another separator.
func (d *Dump) isTitle(r *row) bool {
	line := d.input.text[r.start:r.end]
	for _, separator := range []byte(UsualSeparators) {
		cells := r.cells
		if separator != d.separator {
			cells = bytes.SplitN(line, []byte{separator}, d.maxColumns)
		}
		if d.mayBeData(&row{cells: cells}) {
			return false
		}
	}
	return !d.mayBeData(r)
}

func (d *Dump) mayBeData(r *row) bool {
	if filledCells(r.cells) < max(2, d.minCells-1) {
		return false
	}
	first := firstFilled(r.cells)
	fit, _ := d.first.typedCells(d.contract, r)
	isIdentifier := hasDigit(first) && !bytes.ContainsRune(first, ' ')
	return !isLabel(first) && (fit > 0 || isIdentifier)
}

// isLaterHeader reports whether a row in the table starts another table.
func (d *Dump) isLaterHeader(r *row, h *header) bool {
	if r.end-r.start > maxHeaderBytes || hasValue(r.cells) {
		return false
	}
	if d.namedFields(r) > 1 {
		return true
	}
	// One name may be chance, as in a country column that says ID. One that
	// stands over its own column, among mere words, is not.
	if hasDigit(d.input.text[r.start:r.end]) || filledCells(r.cells) < 2 {
		return false
	}
	for field, column := range h.columnOf {
		if column < 0 || column >= len(r.cells) {
			continue
		}
		name := r.cells[column]
		if len(name) <= maxNameBytes && d.reader.match(name).Field == field {
			return true
		}
	}
	return false
}

// checkLaterHeader says why no row can land under h, if none can. The header is then refused with them.
func (d *Dump) checkLaterHeader(h *header) *reject.Fault {
	if fault := d.checkHeader(h); fault != nil {
		return fault
	}
	if !d.hasPII {
		return nil
	}

	fields := slices.Sorted(slices.Values(h.fieldOf))
	firstFields := slices.Sorted(slices.Values(d.first.fieldOf))
	if slices.Equal(fields, firstFields) {
		return nil
	}
	return &reject.Fault{
		Reason: reject.MissingColumn,
		Detail: "a second header has other columns than the first, " +
			"so it is not certain which are personal; send each table as a message of its own",
	}
}

// isWholeRow reports whether a line, read by itself, would pass for a row.
func (d *Dump) isWholeRow(line []byte, h *header) bool {
	alone := splitter{text: line, separator: d.separator, backslashes: d.backslashes, maxCells: h.width}
	alone.read()
	r := &alone.row

	isTypedField := func(field int) bool { return field >= 0 && isTyped(d.contract.Fields[field].Type) }
	if !slices.ContainsFunc(h.fieldOf, isTypedField) {
		return len(r.cells) >= max(2, h.named)
	}
	fit, _ := h.typedCells(d.contract, r)
	return fit > 0 && len(r.cells) >= d.minCells
}

// hasValue reports whether any cell is a number or a date, as no header's is.
func hasValue(cells [][]byte) bool {
	// Most rows have a cell that starts with a digit and is a number, which is the quickest to find.
	for _, text := range cells {
		if len(text) > 0 && text[0] >= '0' && text[0] <= '9' && (cell.IsPlain(text) || cell.IsNumber(text)) {
			return true
		}
	}
	for _, text := range cells {
		text = cell.Trim(text)
		if cell.IsNumber(text) || cell.IsMoment(text) {
			return true
		}
	}
	return false
}

func hasDigit(text []byte) bool { return bytes.ContainsAny(text, "0123456789") }

// isLabel spots the start of "Date:,2026-03-14" and "Rows:,200".
func isLabel(text []byte) bool { return len(text) > 0 && text[len(text)-1] == ':' }

func firstFilled(cells [][]byte) []byte {
	for _, text := range cells {
		text = cell.Trim(text)
		if len(text) > 0 {
			return text
		}
	}
	return nil
}

func filledCells(cells [][]byte) int {
	n := 0
	for _, text := range cells {
		if len(cell.Trim(text)) > 0 {
			n++
		}
	}
	return n
}
