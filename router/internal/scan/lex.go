package scan

import (
	"unicode/utf16"
	"unicode/utf8"

	"bronzed/router/internal/pii"
	"bronzed/router/internal/reject"
)

// What a byte in a string calls for.
const (
	stops   = 1 << iota // a quote, a backslash, a control or a non-ASCII byte
	hasSign             // it may be part of an address or a phone number
	hasEscape
)

var classOf = func() (classes [256]uint8) {
	for b := range classes {
		if b == '"' || b == '\\' || b < ' ' || b >= utf8.RuneSelf {
			classes[b] = stops
		}
	}
	for _, b := range []byte(pii.Signs) {
		classes[b] |= hasSign
	}
	return classes
}()

// quoted validates the string whose opening quote is at at, and says what is in it.
func (s *Scanner) quoted(at int) (end int, seen uint8) {
	src := s.src
	for at++; at < len(src); {
		class := classOf[src[at]]
		seen |= class
		if class&stops == 0 {
			at++
			continue
		}
		switch b := src[at]; {
		case b == '"':
			return at + 1, seen
		case b == '\\':
			r, size := unescapeOne(src[at:])
			if size == 0 {
				return s.expected(at, "a valid escape"), 0
			}
			if utf16.IsSurrogate(r) {
				return s.fail(reject.BadEncoding, "the escape at byte %d is half of a surrogate pair", at), 0
			}
			at, seen = at+size, seen|hasEscape
		case b < ' ':
			return s.expected(at, "a control character to be escaped"), 0
		default:
			_, size := utf8.DecodeRune(src[at:])
			if size == 1 {
				return s.fail(reject.BadEncoding, "the text is not valid UTF-8 at byte %d", at), 0
			}
			at += size
		}
	}
	return s.expected(at, "a closing quote"), 0
}

func (s *Scanner) number(at int) int {
	src := s.src
	if has(src, at, '-') {
		at++
	}
	end := skipDigits(src, at)
	if end == at {
		return s.expected(at, "a value")
	}
	if src[at] == '0' {
		end = at + 1
	}
	if has(src, end, '.') {
		at = end + 1
		end = skipDigits(src, at)
	}
	if end > at && (has(src, end, 'e') || has(src, end, 'E')) {
		if at = end + 1; has(src, at, '+') || has(src, at, '-') {
			at++
		}
		end = skipDigits(src, at)
	}
	if end == at {
		return s.expected(at, "a digit")
	}
	return end
}

func (s *Scanner) literal(at int, word string) int {
	if end := at + len(word); end <= len(s.src) && string(s.src[at:end]) == word {
		return end
	}
	return s.expected(at, "a value")
}

func has(src []byte, at int, b byte) bool { return at < len(src) && src[at] == b }

func skipDigits(src []byte, at int) int {
	for at < len(src) && src[at]-'0' < 10 {
		at++
	}
	return at
}

func skipSpace(src []byte, at int) int {
	for at < len(src) && src[at] <= ' ' && (src[at] == ' ' || src[at] == '\n' || src[at] == '\t' || src[at] == '\r') {
		at++
	}
	return at
}
