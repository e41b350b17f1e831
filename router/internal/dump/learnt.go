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
	Encoding  string            `json:"encoding"`
	Separator string            `json:"separator"`
	Decimal   map[string]string `json:"decimal,omitempty"`
	Dates     map[string]string `json:"dates,omitempty"`
}

// LearntJSON returns what was learnt, in JSON.
func (d *Dump) LearntJSON() []byte {
	return Learnt{Encoding: d.encoding, Separator: string(rune(d.separator))}.With(d.contract, d.dialect, d.Styles)
}

// With adds the styles that are settled, and returns the whole in JSON.
func (l Learnt) With(c *schemas.Contract, dialect *schemas.Dialect, styles []Style) []byte {
	l.Decimal, l.Dates = map[string]string{}, map[string]string{}
	describe := func(into map[string]string, field string, choice cell.Choice, first, second string) {
		if isSecond, ok := choice.Settled(); ok && isSecond {
			into[field] = second
		} else if ok {
			into[field] = first
		}
	}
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

// ParseLearnt reads what Dialect wrote.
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
		styles[i] = NewStyle(&schemas.Dialect{Decimal: cmp.Or(dialect.Decimal, l.Decimal[field.Name]), Dates: dialect.Dates}, sent)
		if dialect.Dates == "" {
			styles[i].Calendar.Order = map[string]cell.Choice{schemas.DayFirst: cell.First, schemas.MonthFirst: cell.Second}[l.Dates[field.Name]]
		}
	}
	return styles
}

// Reopen reads one row under its header, which may be empty. It returns nil
// unless that is just one row again.
func (l Learnt) Reopen(c *schemas.Contract, dialect *schemas.Dialect, header, line []byte, sent time.Time, maxColumns int) (*Dump, *Row) {
	fixed := *dialect
	fixed.Separator = l.Separator
	// The contract mends a wrong guess. Unicode that decodes is in no doubt.
	switch {
	case l.Encoding == utf16LE, l.Encoding == utf16BE, l.Encoding == utf8Name && utf8.Valid(header) && utf8.Valid(line):
		fixed.Encoding = l.Encoding
	case l.Encoding == utf8Name:
		fixed.Encoding = cmp.Or(dialect.Encoding, utf8Name)
	default:
		fixed.Encoding = cmp.Or(dialect.Encoding, dialect.LegacyEncoding)
	}
	lineEnd := cmp.Or(map[string]string{utf16LE: "\n\x00", utf16BE: "\x00\n"}[l.Encoding], "\n")
	d, fault := Open(c, &fixed, bytes.Join([][]byte{header, line}, []byte(lineEnd)), sent, maxColumns)
	if fault != nil {
		return nil, nil
	}
	d.Styles = l.Styles(c, dialect, sent)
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

// Text returns a row or a header, as it was sent, in UTF-8.
func (l Learnt) Text(sent []byte) []byte {
	return decode(sent, &schemas.Dialect{Encoding: l.Encoding}).text
}
