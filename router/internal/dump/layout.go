package dump

import (
	"bytes"

	"bronzed/router/reject"
)

const (
	// UsualSeparators are tried where none is named.
	UsualSeparators = ",;\t|"
	// A header further down than this is not looked for.
	maxTitleRows = 100
)

// findLayout settles the separator and the first header.
func (d *Dump) findLayout() *reject.Fault {
	separators := UsualSeparators
	declared, size := separatorLine(d.input.text)
	if size > 0 {
		separators = declared
		d.bodyStart = size
	} else if d.dialect.Separator != "" {
		separators = d.dialect.Separator
	}

	var best candidate
	for _, separator := range []byte(separators) {
		s := d.splitter(separator)
		for range maxTitleRows {
			r := s.next()
			if r == nil || best.suffices && r.start > best.start {
				break
			}
			c := d.asCandidate(r)
			if c.beats(best) {
				best = c
				d.separator = separator
				d.first = d.headerAt(r)
				d.top = r.start
			}
			if c.suffices {
				break
			}
		}
	}
	if d.first == nil {
		return d.layoutWithoutNames(separators)
	}
	return d.checkHeader(d.first)
}

// candidate is a row that may be the first header.
type candidate struct {
	start, named int
	suffices     bool // rows could land under it
}

// beats prefers the first header that suffices, so that no table is taken for a title.
func (c candidate) beats(other candidate) bool {
	if c.suffices != other.suffices {
		return c.suffices
	}
	if c.suffices && c.start != other.start {
		return c.start < other.start
	}
	return c.named > other.named
}

// asCandidate wants two names, since a title such as "Date: 14 March" has one.
// A lone name will do for a small contract, in a row without a number or date.
func (d *Dump) asCandidate(r *row) candidate {
	if len(r.cells) == 1 && d.requiresSeveral {
		return candidate{}
	}
	named := d.namedFields(r)
	if named == 0 || named == 1 && d.requiresSeveral {
		return candidate{}
	}
	if (named == 1 || d.hasPII) && hasValue(r.cells) {
		return candidate{}
	}
	return candidate{start: r.start, named: named, suffices: named >= min(d.minCells, len(d.contract.Fields))}
}

// separatorLine reads the "sep=;" that Excel understands, even after Excel has
// padded or quoted it.
func separatorLine(text []byte) (separator string, size int) {
	size = bytes.IndexAny(text, "\r\n")
	if size < 0 {
		return "", 0
	}

	line := bytes.TrimPrefix(text[:size], []byte(`"`))
	const n = len("sep=")
	if len(line) <= n || !bytes.EqualFold(line[:n], []byte("sep=")) || line[n] == '"' {
		return "", 0
	}
	afterPadding := bytes.Trim(line[n+1:], UsualSeparators+`" `)
	if len(afterPadding) > 0 {
		return "", 0
	}
	return string(line[n : n+1]), size
}

func (d *Dump) headerAt(r *row) *header {
	h := d.reader.newHeader(r.cells)
	h.start = r.start
	h.end = r.end
	return h
}

// layoutWithoutNames handles a dump in which no row names the fields.
func (d *Dump) layoutWithoutNames(separators string) *reject.Fault {
	required := d.reader.required
	if d.hasPII {
		// Only a header says which cell is personal, and a wrong guess would leak it.
		return missingColumns(required)
	}
	d.first = d.reader.contractOrder()
	best := -1
	for _, separator := range []byte(separators) {
		score := d.scoreSeparator(separator)
		if score > best {
			best = score
			d.separator = separator
		}
	}

	s := d.splitter(d.separator)
	for range maxTitleRows {
		r := s.next()
		if r == nil {
			break
		}
		if len(d.contract.Fields) == 0 {
			d.first = d.headerAt(r)
			d.top = r.start
			return d.checkHeader(d.first)
		}
		fit, misfit := d.first.typedCells(d.contract, r)
		if fit > 0 {
			d.top = r.start
			break
		}
		// Words where numbers and dates belong are a header in unknown words.
		// Its columns may be in any order, so the contract's cannot be assumed.
		if misfit > 0 && filledCells(r.cells) >= d.minCells && !hasDigit(firstFilled(r.cells)) {
			return missingColumns(required)
		}
	}
	return nil
}

// scoreSeparator rates a separator by how well the first rows then fit the contract.
func (d *Dump) scoreSeparator(separator byte) int {
	s := d.splitter(separator)
	score := 0
	for range maxTitleRows {
		r := s.next()
		if r == nil {
			break
		}
		if len(d.contract.Fields) == 0 {
			return len(r.cells)
		}

		fit, _ := d.first.typedCells(d.contract, r)
		score += 2 * fit
		if len(r.cells) > 1 {
			score++
		}
	}
	return score
}

var binaryFormats = []struct{ magic, name string }{
	{"PK\x03\x04", "a ZIP archive or an Excel workbook"},
	{"\x1f\x8b", "gzip data"},
	{"\xd0\xcf\x11\xe0", "an old Excel workbook"},
	{"%PDF-", "a PDF document"},
}

// binaryFormat names the format of a message that is no text at all, or returns "".
func binaryFormat(message, text []byte) string {
	for _, format := range binaryFormats {
		if bytes.HasPrefix(message, []byte(format.magic)) {
			return format.name
		}
	}
	head := text[:min(len(text), 1024)]
	if bytes.Count(head, []byte{0}) > len(head)/8 {
		return "binary data, or UTF-16 without a byte order mark, which needs dialect.encoding"
	}
	return ""
}
