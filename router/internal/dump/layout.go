package dump

import (
	"bytes"

	"bronzed/router/internal/cell"
	"bronzed/router/internal/reject"
)

const (
	usualSeparators = ",;\t|"
	// A header further down than this is not looked for.
	maxTitleRows = 100
)

// findLayout settles the separator and the first header.
func (d *Dump) findLayout() *reject.Fault {
	separators := usualSeparators
	if declared, size := separatorLine(d.text); size > 0 {
		separators, d.bodyStart = declared, size
	} else if d.dialect.Separator != "" {
		separators = d.dialect.Separator
	}

	best := 0
	for _, separator := range []byte(separators) {
		s := d.splitter(separator)
		for range maxTitleRows {
			r := s.next()
			if r == nil {
				break
			}
			if named := namedFields(d.contract, r); named > best && d.mayBeHeader(r, named) {
				best, d.separator, d.first = named, separator, d.headerAt(r)
			}
			if best >= min(d.namesForSure, len(d.contract.Fields)) && d.separator == separator {
				break
			}
		}
	}
	if d.first == nil {
		return d.layoutWithoutNames(separators)
	}
	return d.checkHeader(d.first)
}

// separatorLine reads the "sep=;" that Excel understands, even after Excel has
// padded or quoted it.
func separatorLine(text []byte) (separator string, size int) {
	size = bytes.IndexAny(text, "\r\n")
	line := bytes.TrimPrefix(text[:max(size, 0)], []byte(`"`))
	const n = len("sep=")
	if len(line) <= n || !bytes.EqualFold(line[:n], []byte("sep=")) || line[n] == '"' ||
		len(bytes.Trim(line[n+1:], usualSeparators+`" `)) > 0 {
		return "", 0
	}
	return string(line[n : n+1]), size
}

// mayBeHeader wants two names, since a title such as "Date: 14 March" has one.
// A lone name will do in a row without any number or date.
func (d *Dump) mayBeHeader(r *row, named int) bool {
	if named > 1 {
		return true
	}
	for _, text := range r.cells {
		if text = cell.Trim(text); cell.IsNumber(text) || cell.IsMoment(text) {
			return false
		}
	}
	return len(requiredFields(d.contract)) <= 1
}

func (d *Dump) headerAt(r *row) *header {
	h := newHeader(d.contract, r.cells)
	h.start, h.end = r.start, r.end
	return h
}

// layoutWithoutNames handles a dump in which no row names the fields.
func (d *Dump) layoutWithoutNames(separators string) *reject.Fault {
	required := requiredFields(d.contract)
	if d.contract.HasPII() {
		// Only a header says which cell is personal, and a wrong guess would leak it.
		return missingColumns(required)
	}
	d.first = contractOrder(d.contract)
	best := -1
	for _, separator := range []byte(separators) {
		if score := d.scoreSeparator(separator); score > best {
			best, d.separator = score, separator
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
			return d.checkHeader(d.first)
		}
		fit, misfit := d.first.typedCells(d.contract, r)
		if fit > 0 {
			d.bodyTop = r.start
			break
		}
		// Words where numbers and dates belong are a header in unknown words.
		// Its columns may be in any order, so the contract's cannot be assumed.
		if misfit > 0 && filledCells(r.cells) >= max(2, len(required)) {
			return missingColumns(required)
		}
	}
	return nil
}

// scoreSeparator rates a separator by how well the first rows then fit the contract.
func (d *Dump) scoreSeparator(separator byte) int {
	s, score := d.splitter(separator), 0
	for range maxTitleRows {
		r := s.next()
		if r == nil {
			break
		}
		fit, _ := d.first.typedCells(d.contract, r)
		score += 2*fit + min(len(r.cells)-1, 1)
		if len(d.contract.Fields) == 0 {
			return len(r.cells)
		}
	}
	return score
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

// binaryFormat names the format of a message that is no text at all, or returns "".
func binaryFormat(message, text []byte) string {
	for magic, name := range map[string]string{
		"PK\x03\x04":       "a ZIP archive or an Excel workbook",
		"\x1f\x8b":         "gzip data",
		"\xd0\xcf\x11\xe0": "an old Excel workbook",
		"%PDF-":            "a PDF document",
	} {
		if bytes.HasPrefix(message, []byte(magic)) {
			return name
		}
	}
	if head := text[:min(len(text), 1024)]; bytes.Count(head, []byte{0}) > len(head)/8 {
		return "binary data"
	}
	return ""
}
