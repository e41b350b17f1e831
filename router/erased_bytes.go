package router

import (
	"bytes"
	"encoding/json"
	"regexp"
	"slices"
	"time"

	"bronzed/router/internal/pii"
	"bronzed/router/internal/scan"
	"bronzed/schemas"
)

var (
	// What has no + is a phone number only if it is one that is sought.
	digitRun   = regexp.MustCompile(`\d[\d ().\-/]{4,}\d`)
	jsonMember = regexp.MustCompile(`"([^"]{1,100})"\s*:\s*(?:"([^"]*)"|([\w.-]+))`)
)

// JudgeQuarantined searches bytes that may be in no format at all: anywhere for an
// address or a number, and for an id under its own name, or failing that as the key.
func (m *ErasureMatcher) JudgeQuarantined(sent time.Time, row StoredRow, key, headers []byte) Erasure {
	if sent.After(m.erased.latest) {
		return Erasure{}
	}
	const shortestID = 6
	inBinary := m.marksInBinary(row.Payload, shortestID)
	legible := func(text []byte) []byte { return bytes.ReplaceAll(text, []byte{0}, nil) } // as most of UTF-16 then is
	payload := legible(row.Payload)
	marks := append(m.idMarksInJSON(payload), m.idMarksInCSV(payload, legible(row.CSVHeader), row.CSVDialect)...)
	if len(marks) == 0 {
		marks = m.KeyMarks(key)
	}
	return m.Judge(sent, slices.Concat(marks, inBinary, m.contactMarksIn(key, headers, payload))...)
}

// Mentions reports whether text has the address or number of anyone on the list.
func (m *ErasureMatcher) Mentions(text []byte) bool { return len(m.contactMarksIn(text)) > 0 }

func (m *ErasureMatcher) contactMarksIn(texts ...[]byte) (marks []string) {
	for _, text := range texts {
		if marks = m.appendContactMarks(marks, text); bytes.IndexByte(text, '\\') >= 0 {
			marks = m.appendContactMarks(marks, unescapeLeniently(text))
		}
	}
	return marks
}

func (m *ErasureMatcher) appendContactMarks(marks []string, text []byte) []string {
	add := func(kind schemas.PII, value []byte) {
		if mark := m.ContactMark(kind, value); !m.erased.marks[mark].personal.IsZero() {
			marks = append(marks, mark)
		}
	}
	for _, found := range m.finder.Find(text) {
		add(found.Kind, found.Value)
	}
	for _, digits := range digitRun.FindAll(text, -1) {
		add(schemas.PIIPhone, digits)
	}
	for _, token := range pii.TokenInText.FindAll(text, -1) {
		add(schemas.PIIText, token)
	}
	// A field may hold what the finder takes for no address, such as ann@localhost.
	for piece := range bytes.FieldsFuncSeq(text, isDelimiter) {
		if bytes.IndexByte(piece, '@') >= 0 {
			add(schemas.PIIEmail, piece)
		}
	}
	return marks
}

func isDelimiter(r rune) bool { return bytes.ContainsRune([]byte("\",;|\t\r\n"), r) }

var jsonEscape = regexp.MustCompile(`\\(?:u[0-9a-fA-F]{4}|["\\/bfnrt])`)

func unescapeLeniently(text []byte) []byte {
	return jsonEscape.ReplaceAllFunc(text, func(escape []byte) []byte { return scan.Unescape(nil, escape) })
}

func (m *ErasureMatcher) namesID(name string) bool {
	return m.idField >= 0 && m.contract.Match(name).Field == m.idField
}

func (m *ErasureMatcher) idMarksInJSON(payload []byte) (marks []string) {
	for _, member := range jsonMember.FindAllSubmatch(withoutNested(payload), -1) {
		if m.namesID(string(member[1])) {
			marks = append(marks, m.IDMark(bytes.Join(member[2:], nil)))
		}
	}
	return marks
}

var stringOrBrace = regexp.MustCompile(`"(?:[^"\\]|\\.)*"|[{}]`)

// withoutNested blanks the strings of inner objects, whose ids are those of
// other things. In what is not valid JSON, there is no telling which those are.
func withoutNested(payload []byte) []byte {
	if !json.Valid(payload) {
		return payload
	}
	depth := 0
	return stringOrBrace.ReplaceAllFunc(payload, func(token []byte) []byte {
		switch {
		case token[0] == '{':
			depth++
		case token[0] == '}':
			depth--
		case depth > 1:
			return nil
		}
		return token
	})
}
