// Package dump reads a CSV message as spreadsheets save one. It works out the
// separator, the quoting, the header and each column's conventions, and tells
// the rows of data from everything else.
package dump

import (
	"bytes"
	"fmt"
	"iter"
	"time"

	"bronzed/router/internal/cell"
	"bronzed/router/reject"
	"bronzed/schemas"
)

// Style is how a column writes its values.
type Style struct {
	Decimal  cell.Choice
	Calendar cell.Calendar
}

// NewStyle returns the style that a dialect fixes, before any evidence.
func NewStyle(dialect *schemas.Dialect, sent time.Time) Style {
	style := Style{Calendar: cell.Calendar{Fixed: dialect.Dates, Sent: sent}}
	switch dialect.Decimal {
	case schemas.DecimalPoint:
		style.Decimal = cell.First
	case schemas.DecimalComma:
		style.Decimal = cell.Second
	}
	return style
}

// Dump is a CSV message whose layout is known.
type Dump struct {
	Styles []Style // for each of the contract's fields

	input           decoded
	reader          *Reader
	contract        *schemas.Contract
	dialect         *schemas.Dialect
	hasPII          bool
	maxColumns      int
	minCells        int  // a header needs this many names, and a row this many cells
	requiresSeveral bool // the contract has more than one required field
	labelLengths    *labelLengths

	separator   byte
	backslashes bool // escape quotes, in place of doubling
	bodyStart   int  // after any sep= line
	top         int  // where the first header, or without one the data, starts
	first       *header
	sampled     bool // for the usual width of the rows under it
	hasFaults   bool // some row fails check
}

// Row is a row of a dump. It is valid until the next is read.
type Row struct {
	Names []string // at least one for each cell
	Cells [][]byte
	Text  []byte // as it stands in the dump, decoded
	Line  int
	Fault *reject.Fault // if not nil, the row must not land

	header     *header
	start, end int
}

// Open reads message once, to learn its layout and styles.
func (r *Reader) Open(dialect *schemas.Dialect, message []byte, sent time.Time) (*Dump, *reject.Fault) {
	d, fault := r.findTable(dialect, message)
	if fault != nil {
		return nil, fault
	}
	d.backslashes = d.escapesWithBackslashes()
	return d, d.weighEvidence(sent)
}

// findTable decodes a message, and finds its separator and its first header.
func (r *Reader) findTable(dialect *schemas.Dialect, message []byte) (*Dump, *reject.Fault) {
	d := &Dump{
		input:           decode(message, dialect.Encoding),
		reader:          r,
		contract:        r.contract,
		dialect:         dialect,
		hasPII:          r.contract.MarksPII(),
		maxColumns:      r.maxColumns,
		minCells:        max(2, len(r.required)),
		requiresSeveral: len(r.required) > 1,
		labelLengths:    r.labelLengthsOf(dialect),
	}

	format := binaryFormat(message, d.input.text)
	if format != "" {
		return nil, &reject.Fault{Reason: reject.NotCSV, Detail: "the message is " + format + "; send it as CSV text"}
	}
	d.input.text = bytes.TrimRight(d.input.text, "\x1a\x00") // how DOS and some transfer tools end a file
	if fault := d.findLayout(); fault != nil {
		return nil, WithEncodingHint(*fault, d.input.text)
	}
	return d, nil
}

// Rows yields every row but titles, headers and empty ones.
func (d *Dump) Rows() iter.Seq[*Row] {
	return func(yield func(*Row) bool) {
		var out Row
		for r, h := range d.body() {
			out = Row{
				Cells:  r.cells,
				Text:   d.input.text[r.start:r.end],
				Line:   r.line,
				header: h,
				start:  r.start,
				end:    r.end,
			}
			if d.hasFaults {
				out.Fault = d.check(r, h)
			}
			for out.Fault == nil && len(h.names) < len(r.cells) {
				h.names = append(h.names, unnamed(len(h.names)))
			}
			out.Names = h.names
			if !yield(&out) {
				return
			}
		}
	}
}

// Original returns the bytes that were sent for a row and for its header, if it has one.
func (d *Dump) Original(r *Row) (row, header []byte) {
	h := r.header
	if h.sent == nil && h.end > 0 {
		h.sent = d.input.original(h.start, h.end)
	}
	return d.input.original(r.start, r.end), h.sent
}

func (d *Dump) splitter(separator byte) *splitter {
	const usualCells = 8
	return &splitter{
		text:        d.input.text,
		at:          d.bodyStart,
		separator:   separator,
		backslashes: d.backslashes,
		maxCells:    d.maxColumns,
		row:         row{cells: make([][]byte, 0, usualCells)},
	}
}

func (d *Dump) tooManyColumns() *reject.Fault {
	return &reject.Fault{
		Reason: reject.TooManyColumns,
		Detail: fmt.Sprintf("there are more than %d columns; see limits.columns", d.maxColumns),
	}
}

// Cut finds the first row that starts past a position in the message. It returns
// where that is, and the lines to put before it so that the rest is a dump too.
func (d *Dump) Cut(message []byte, past int) (at int, preamble []byte, found bool) {
	bomSize := len(message) - len(d.input.sent)
	for r, h := range d.body() {
		if r.start <= d.top {
			continue
		}
		at = bomSize + d.input.position(r.start)
		if at <= past || r.start == h.start {
			continue
		}

		preamble = bytes.Clone(message[:bomSize])
		if d.bodyStart > 0 {
			preamble = append(preamble, d.input.original(0, d.bodyStart+1)...)
		}
		if h.end > 0 {
			preamble = append(preamble, d.input.original(h.start, h.end+1)...)
		}
		return at, preamble, true
	}
	return 0, nil, false
}
