package dump

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"bronzed/router/internal/cell"
	"bronzed/router/reject"
	"bronzed/schemas"
)

// header names the columns of the rows below it.
type header struct {
	names      []string      // as typed, but unique and never empty
	width      int           // columns, named or not
	named      int           // columns up to the last that has a name
	usualWidth int           // of the rows under it
	padded     bool          // the rows end in separators with nothing after them, as a habit
	unnamed    []int         // columns
	columnOf   []int         // for each field, its column, or -1
	fieldOf    []int         // for each column, its field, or -1
	start, end int           // in the text; empty if the dump has no header
	sent       []byte        // the original bytes, once asked for
	fault      *reject.Fault // why no row can land under it
}

func (r *Reader) newHeader(typed [][]byte) *header {
	c := r.contract
	h := &header{
		width:      len(typed),
		usualWidth: len(typed),
		names:      make([]string, 0, len(typed)),
		fieldOf:    make([]int, 0, len(typed)),
		columnOf:   slices.Repeat([]int{-1}, len(c.Fields)),
	}
	ranks := make([]int, len(c.Fields))
	seen := map[string]int{}
	for column, text := range typed {
		name := string(text)
		if len(cell.Trim(text)) > 0 {
			h.named = column + 1
		} else {
			name = unnamed(column)
			h.unnamed = append(h.unnamed, column)
		}

		// A repeated name becomes name#2, name#3 and so on.
		base := name
		for seen[name] > 0 {
			seen[base]++
			name = base + "#" + strconv.Itoa(seen[base])
		}
		seen[name]++
		h.names = append(h.names, name)

		m := r.match([]byte(name))
		h.fieldOf = append(h.fieldOf, m.Field)
		if m.Field >= 0 && (h.columnOf[m.Field] < 0 || m.Rank < ranks[m.Field]) {
			h.columnOf[m.Field] = column
			ranks[m.Field] = m.Rank
		}
	}
	h.padded = h.width > h.named
	return h
}

// contractOrder stands in for the header of a dump without one.
func (r *Reader) contractOrder() *header {
	names := make([][]byte, len(r.contract.Fields))
	for i, field := range r.contract.Fields {
		names[i] = []byte(field.Name)
	}
	return r.newHeader(names)
}

// unnamed returns the name for a column without one. It has a # in it, so that it matches no field called column_7.
func unnamed(column int) string { return "#" + strconv.Itoa(column+1) }

// value returns a field's trimmed cell in r, or nil.
func (h *header) value(r *row, field int) []byte {
	column := h.columnOf[field]
	if column >= 0 && column < len(r.cells) {
		return cell.Unguard(cell.Trim(r.cells[column]))
	}
	return nil
}

const (
	// A field's name is far shorter, however it is spaced.
	maxNameBytes   = 400
	maxHeaderBytes = 256 << 10
)

// namedFields counts the different fields that r names.
func (d *Dump) namedFields(r *row) int {
	var fields []int
	for _, text := range r.cells {
		if len(text) > maxNameBytes {
			continue
		}
		field := d.reader.match(text).Field
		if field >= 0 && !slices.Contains(fields, field) {
			fields = append(fields, field)
		}
	}
	return len(fields)
}

// typedCells counts r's cells in number and date columns: those that hold a
// value of their type, and those that hold something else.
func (h *header) typedCells(c *schemas.Contract, r *row) (fit, misfit int) {
	for i, field := range c.Fields {
		text := h.value(r, i)
		if len(text) == 0 || !isTyped(field.Type) || cell.IsPlaceholder(text) {
			continue
		}
		takesNumbers := field.Type.IsNumeric() || field.Unit != ""
		if takesNumbers && cell.IsNumber(text) || field.Type.IsTemporal() && cell.IsMoment(text) {
			fit++
		} else {
			misfit++
		}
	}
	return fit, misfit
}

func isTyped(t schemas.Type) bool { return t.IsNumeric() || t.IsTemporal() }

// checkHeader refuses a header under which no row could land.
func (d *Dump) checkHeader(h *header) *reject.Fault {
	if len(h.names) > d.maxColumns {
		return d.tooManyColumns()
	}
	if h.end-h.start > maxHeaderBytes {
		return &reject.Fault{
			Reason: reject.TooLarge,
			Detail: fmt.Sprintf("the header is longer than %d bytes", maxHeaderBytes),
		}
	}
	if slices.ContainsFunc(h.names, func(name string) bool { return !utf8.ValidString(name) }) {
		return WithEncodingHint(reject.Fault{Reason: reject.BadEncoding}, nil)
	}
	var missing []string
	for _, name := range d.reader.required {
		if h.columnOf[d.contract.FieldIndex(name)] < 0 {
			missing = append(missing, name)
		}
	}
	if len(missing) > 0 {
		return missingColumns(missing)
	}
	return nil
}

func missingColumns(fields []string) *reject.Fault {
	fault := &reject.Fault{Reason: reject.MissingColumn, Detail: "the header names none of the contract's fields"}
	if len(fields) > 0 {
		fault.Field = fields[0]
		fault.Detail = "the header has no column for " + strings.Join(fields, ", ")
	}
	fault.Detail += "; if it uses other names, add them to the fields' aliases in the contract"
	return fault
}
