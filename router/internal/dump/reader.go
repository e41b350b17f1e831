package dump

import (
	"unicode"
	"unicode/utf8"

	"bronzed/schemas"
)

// Reader reads the dumps of one source. It keeps what one dump's header has in common with the next one's,
// since a dump may have only a few rows. It is not safe for concurrent use.
type Reader struct {
	contract   *schemas.Contract
	maxColumns int
	required   []string // the names of those fields

	matches map[string]schemas.Match // by a column's name

	dialect      *schemas.Dialect // of the latest dump
	labelLengths *labelLengths    // of that dialect
}

// NewReader returns a Reader for dumps of up to so many columns.
func NewReader(c *schemas.Contract, maxColumns int) *Reader {
	r := &Reader{contract: c, maxColumns: maxColumns, matches: map[string]schemas.Match{}}
	for _, field := range c.Fields {
		if field.Required {
			r.required = append(r.required, field.Name)
		}
	}
	return r
}

// match returns the field that a column of some name fills.
func (r *Reader) match(name []byte) schemas.Match {
	if known, found := r.matches[string(name)]; found {
		return known
	}

	const mostKept = 1000
	if len(r.matches) >= mostKept {
		clear(r.matches)
	}
	m := r.contract.Match(string(name))
	if len(name) <= maxNameBytes {
		r.matches[string(name)] = m
	}
	return m
}

// labelLengths has a bit for the length of each total label, under each byte
// that it can start with in any letter case. That rules out most cells at once.
type labelLengths [256]uint32

func (r *Reader) labelLengthsOf(dialect *schemas.Dialect) *labelLengths {
	if dialect == r.dialect {
		return r.labelLengths
	}

	lengths := new(labelLengths)
	for _, label := range dialect.TotalLabels {
		first, _ := utf8.DecodeRuneInString(label)
		for letter := unicode.SimpleFold(first); ; letter = unicode.SimpleFold(letter) {
			lengths[string(letter)[0]] |= 1 << (len(label) % 32)
			if letter == first {
				break
			}
		}
	}
	r.dialect = dialect
	r.labelLengths = lengths
	return lengths
}
