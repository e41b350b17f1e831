package router

import (
	"bytes"
	"encoding/csv"
	"encoding/json"
	"iter"
	"regexp"
	"slices"
	"unicode"

	"bronzed/router/internal/dump"
	"bronzed/schemas"
)

// idMarksInCSV finds the ids in a quarantined row, which has its header beside
// it, or in a dump that was quarantined whole.
func (m *ErasureMatcher) idMarksInCSV(payload, header, dialect []byte) (marks []string) {
	if len(header) == 0 && (m.contract.Format != schemas.FormatCSV || startsAsObject(payload)) {
		return nil
	}
	for _, separator := range m.likelySeparators(payload, dialect) {
		names, _ := lenientReader(header, separator).Read() // what it could read is enough
		marks = m.appendIDMarks(marks, names, lenientRows(payload, separator))
		if len(header) == 0 { // read in one piece, a stray quote hides all that follows it
			marks = m.appendIDMarks(marks, nil, rowOfEachLine(payload, separator))
		}
	}
	return marks
}

// appendIDMarks looks for the header among the rows, if it is given no names.
func (m *ErasureMatcher) appendIDMarks(marks, names []string, rows iter.Seq[[]string]) []string {
	hasHeader := names != nil
	for cells := range rows {
		if !hasHeader {
			names, hasHeader = cells, slices.ContainsFunc(cells, m.namesID)
			continue
		}
		for column, name := range names[:min(len(names), len(cells))] {
			if m.namesID(name) {
				marks = append(marks, m.IDMark([]byte(cells[column])))
			}
		}
	}
	return marks
}

// likelySeparators is the usual ones, and any that the contract, the dump or its stored dialect names.
func (m *ErasureMatcher) likelySeparators(payload, dialect []byte) []rune {
	var learnt dump.Learnt
	_ = json.Unmarshal(dialect, &learnt) // a whole dump has none
	all := ",;\t|" + learnt.Separator + m.contract.Dialect.Separator
	for _, producer := range m.contract.Producers {
		all += producer.Dialect.Separator
	}
	if named := separatorLine.FindSubmatch(payload); named != nil {
		all += string(named[1])
	}
	return slices.Compact(slices.Sorted(slices.Values([]rune(all))))
}

var separatorLine = regexp.MustCompile(`^[^\w\n]{0,4}(?i:sep)=(.)`) // after any byte order mark or quote

func lenientRows(text []byte, separator rune) iter.Seq[[]string] {
	return func(yield func([]string) bool) {
		r := lenientReader(text, separator)
		for {
			if cells, _ := r.Read(); len(cells) == 0 || !yield(cells) {
				return
			}
		}
	}
}

func rowOfEachLine(text []byte, separator rune) iter.Seq[[]string] {
	return func(yield func([]string) bool) {
		for line := range bytes.FieldsFuncSeq(text, func(r rune) bool { return r == '\r' || r == '\n' }) {
			if cells, _ := lenientReader(line, separator).Read(); !yield(cells) {
				return
			}
		}
	}
}

func lenientReader(text []byte, separator rune) *csv.Reader {
	r := csv.NewReader(bytes.NewReader(text))
	r.Comma, r.FieldsPerRecord, r.LazyQuotes, r.TrimLeadingSpace = separator, -1, true, !unicode.IsSpace(separator)
	return r
}
