package router

import (
	"bytes"
	"regexp"
	"unicode"

	"bronzed/router/internal/scan"
)

// A census goes into the ledger, which no erasure reaches, and into metrics. So
// where there is PII, it names only what looks like a programmer's word: no
// token, address, number, or id with more than a few digits.
var identifier = regexp.MustCompile(`^[_$@]?[A-Za-z][A-Za-z0-9]*([_-]+[A-Za-z0-9]+)*$`)

const (
	maxNameBytes  = 48 // less than a token
	maxNameDigits = 3
)

// mayName reports whether a census may have a key or a value of the row in hand.
func (r *Router) mayName(text []byte) bool {
	if len(text) > maxNameBytes || bytes.ContainsFunc(text, func(c rune) bool { return !unicode.IsPrint(c) }) {
		return false
	}
	return r.tokens == nil || countDigits(text) <= maxNameDigits && identifier.Match(text) && !r.tellsThePerson(text)
}

func countDigits(text []byte) (n int) {
	for _, b := range text {
		if b-'0' < 10 {
			n++
		}
	}
	return n
}

// tellsThePerson reports whether text repeats the row's subject or key, or a value that was taken out of it.
func (r *Router) tellsThePerson(text []byte) bool {
	const mostEdits, shortestPart, longestValue = 100, 4, 500
	if len(r.scanner.Edits) > mostEdits {
		return true // too many to look through for every name
	}
	text = bytes.ToLower(text)
	overlaps := func(value []byte) bool {
		value, _, _ = bytes.Cut(bytes.ToLower(bytes.TrimSpace(value[:min(len(value), longestValue)])), []byte("@"))
		return bytes.Equal(text, value) || len(value) >= shortestPart && bytes.Contains(text, value)
	}
	for _, edit := range r.scanner.Edits {
		if len(edit.Was) <= longestValue && overlaps(scan.Unescape(nil, edit.Was)) {
			return true
		}
	}
	for _, field := range r.subject {
		if v := &r.values[field]; v.present && overlaps(v.bytes) {
			return true
		}
	}
	return overlaps(r.record.Key)
}
