package dump

import (
	"bytes"
	"cmp"
	"encoding/json"
	"time"
	"unicode/utf8"

	"golang.org/x/text/encoding/htmlindex"

	"bronzed/router/internal/cell"
	"bronzed/schemas"
)

// Learnt is all that the rest of a dump showed about how to read a row. It is kept with a quarantined one.
type Learnt struct {
	// Encoding is empty for a row that is kept as a JSON object, as it had landed before.
	Encoding  string `json:"encoding"`
	Separator string `json:"separator"`
	// BOM is set if a byte order mark gave the encoding, which no contract then overrules.
	BOM bool `json:"bom,omitempty"`
	// Backslashes is set if they escape quotes.
	Backslashes bool `json:"backslashes,omitempty"`
	// Padded says whether the rows end in separators as a habit. It is nil if neither they nor the header do.
	Padded *bool `json:"padded,omitempty"`

	Decimal map[string]string `json:"decimal,omitempty"`
	Dates   map[string]string `json:"dates,omitempty"`
}

// LearntJSON returns what was learnt, in JSON.
func (d *Dump) LearntJSON() []byte {
	l := Learnt{
		Encoding:    d.input.encoding,
		Separator:   string(rune(d.separator)),
		BOM:         d.input.hasBOM,
		Backslashes: d.backslashes,
	}
	h := d.first
	if h.padded || h.width > h.named {
		l.Padded = &h.padded
	}
	return l.JSON(d.contract, d.dialect, d.Styles)
}

// JSON adds the styles that are settled, and returns the whole in JSON.
func (l Learnt) JSON(c *schemas.Contract, dialect *schemas.Dialect, styles []Style) []byte {
	describe := func(into map[string]string, field string, choice cell.Choice, first, second string) {
		isSecond, ok := choice.Settled()
		if !ok {
			return
		}
		if isSecond {
			into[field] = second
		} else {
			into[field] = first
		}
	}

	l.Decimal = map[string]string{}
	l.Dates = map[string]string{}
	for i, field := range c.Fields {
		if field.Type.IsNumeric() {
			describe(l.Decimal, field.Name, styles[i].Decimal, schemas.DecimalPoint, schemas.DecimalComma)
		}
		describe(l.Dates, field.Name, styles[i].Calendar.Order, schemas.DayFirst, schemas.MonthFirst)
		if field.Type.IsTemporal() && dialect.Dates != "" {
			l.Dates[field.Name] = dialect.Dates
		}
	}
	text, _ := json.Marshal(l) // strings always encode
	return text
}

// ParseLearnt reads what Learnt.JSON wrote.
func ParseLearnt(text []byte) (l Learnt, ok bool) {
	if json.Unmarshal(text, &l) != nil {
		return l, false
	}
	_, err := htmlindex.Get(l.Encoding)
	return l, l.Encoding == "" || err == nil && len(l.Separator) == 1
}

// Styles returns each field's: what the contract now fixes, and else what was learnt.
func (l Learnt) Styles(c *schemas.Contract, dialect *schemas.Dialect, sent time.Time) []Style {
	styles := make([]Style, len(c.Fields))
	for i, field := range c.Fields {
		decimal := cmp.Or(dialect.Decimal, l.Decimal[field.Name])
		styles[i] = NewStyle(&schemas.Dialect{Decimal: decimal, Dates: dialect.Dates}, sent)
		if dialect.Dates != "" {
			continue
		}
		switch l.Dates[field.Name] {
		case schemas.DayFirst:
			styles[i].Calendar.Order = cell.First
		case schemas.MonthFirst:
			styles[i].Calendar.Order = cell.Second
		}
	}
	return styles
}

// Reopen reads one row under its header, which may be empty. It returns nil
// unless that is just one row again.
func (r *Reader) Reopen(l Learnt, dialect *schemas.Dialect, header, line []byte, sent time.Time) (*Dump, *Row) {
	fixed := *dialect
	fixed.Separator = l.Separator
	fixed.Encoding = l.encodingOf(dialect, header, line)
	message := bytes.Join([][]byte{header, line}, []byte(lineEndIn(l.Encoding)))
	d, fault := r.findTable(&fixed, message)
	if fault != nil {
		return nil, nil
	}

	d.backslashes = l.Backslashes
	if d.weighEvidence(sent) != nil {
		return nil, nil
	}
	if l.Padded != nil {
		d.first.padded = *l.Padded
		d.hasFaults = true // so that the row is checked again
	}
	d.Styles = l.Styles(r.contract, dialect, sent)

	// A row is valid only until the next is read, so they are counted in a pass of their own.
	rows := 0
	for range d.Rows() {
		rows++
	}
	for row := range d.Rows() {
		if rows == 1 {
			return d, row
		}
	}
	return nil, nil
}

func lineEndIn(encoding string) string {
	switch encoding {
	case utf16LE:
		return "\n\x00"
	case utf16BE:
		return "\x00\n"
	}
	return "\n"
}

// encodingOf returns the encoding in which to read a stored row. Unicode that a byte order mark
// named, or that decoded, is in no doubt. For the rest, today's contract says, since the stored
// name may be a mistake that it has mended, or an earlier release's guess.
func (l Learnt) encodingOf(dialect *schemas.Dialect, header, line []byte) string {
	switch {
	case l.BOM, l.Encoding == utf16LE, l.Encoding == utf16BE:
		return l.Encoding
	case l.Encoding == utf8Name && utf8.Valid(header) && utf8.Valid(line):
		return utf8Name
	}
	return dialect.Encoding
}

// Text returns a stored row and its header in UTF-8.
func (l Learnt) Text(dialect *schemas.Dialect, header, line []byte) (headerText, lineText []byte) {
	encoding := l.encodingOf(dialect, header, line)
	return decode(header, encoding).text, decode(line, encoding).text
}

// IsPaddedLikeItsHeader reports whether a row and its header end in the same empty cells.
func (r *Row) IsPaddedLikeItsHeader() bool {
	h := r.header
	return h.padded && len(r.Cells) == h.width && h.endsInPadding(&row{cells: r.Cells})
}
