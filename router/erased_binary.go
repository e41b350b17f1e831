package router

import (
	"bytes"
	"encoding/binary"
	"math"
	"unicode"

	"bronzed/schemas"
)

// marksInBinary searches Avro or Protobuf without its schema, for strings that stand after
// their length. A search as text would take the lengths on either side for letters.
// An id has no name there, so one under shortestID bytes is too likely to be something else.
func (m *ErasureMatcher) marksInBinary(content []byte, shortestID int) (marks []string) {
	if m.contract.Format != schemas.FormatRegistry || startsAsObject(content) {
		return nil
	}
	add := func(mark string) {
		if _, isSought := m.erased.marks[mark]; isSought {
			marks = append(marks, mark)
		}
	}
	for i := range content {
		for _, text := range stringsAt(content, i) {
			if len(text) == 0 {
				continue
			}
			if m.idField >= 0 && len(text) >= shortestID {
				add(m.IDMark(text))
			}
			if bytes.IndexByte(text, '@') >= 0 {
				add(m.ContactMark(schemas.PIIEmail, text))
			} else if !bytes.ContainsFunc(text, unicode.IsLetter) {
				add(m.ContactMark(schemas.PIIPhone, text))
			}
		}
	}
	return marks
}

// stringsAt returns the text that would follow a length at i: as Protobuf writes one, and as Avro does, doubled.
func stringsAt(content []byte, i int) (texts [2][]byte) {
	const longest = 254 // as an address may be
	length, size := binary.Uvarint(content[i:])
	text := func(length uint64) []byte {
		if size <= 0 || length > min(longest, uint64(len(content)-i-size)) || bytes.ContainsFunc(content[i+size:][:length], unicode.IsControl) {
			return nil
		}
		return content[i+size:][:length]
	}
	// Half of a Protobuf string is no value: the id 12 is not in the id 1234.
	const lengthDelimited, firstTag = 2, 1 << 3
	followsTag := i > 0 && content[i-1] >= firstTag && content[i-1]&7 == lengthDelimited
	if texts[0] = text(length); length%2 == 0 && (texts[0] == nil || !followsTag) {
		texts[1] = text(length / 2)
	}
	return texts
}

// marksInFramedKey is KeyMarks for a key in the wire format.
func (m *ErasureMatcher) marksInFramedKey(key []byte) []string {
	const frameBytes = 5
	c := m.contract
	if c.Format != schemas.FormatRegistry || len(key) == 0 {
		return nil
	}
	if len(key) > frameBytes && key[0] == 0 { // or else its schema's id is in a header
		key = key[frameBytes:]
	}
	if key[0] == '"' && key[len(key)-1] == '"' { // JSON Schema's
		return m.plainKeyMarks(key)
	}
	if c.Key != "" && c.Key != c.IDField() {
		return m.marksInBinary(key, math.MaxInt)
	}
	return append(m.marksInBinary(key, 1), m.idMarksInJSON(key)...)
}
