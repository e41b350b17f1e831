package router

import (
	"bytes"
	"encoding/csv"
	"regexp"
	"slices"
	"unicode"

	"encoding/json"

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
		rows := lenientReader(payload, separator)
		for cells, err := rows.Read(); len(cells) > 0 || err == nil; cells, err = rows.Read() {
			if len(header) == 0 && !slices.ContainsFunc(names, m.namesID) {
				names = cells // the header, or a line above it
				continue
			}
			for column, name := range names[:min(len(names), len(cells))] {
				if m.namesID(name) {
					marks = append(marks, m.IDMark([]byte(cells[column])))
				}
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

func lenientReader(text []byte, separator rune) *csv.Reader {
	r := csv.NewReader(bytes.NewReader(text))
	r.Comma, r.FieldsPerRecord, r.LazyQuotes, r.TrimLeadingSpace = separator, -1, true, !unicode.IsSpace(separator)
	return r
}
