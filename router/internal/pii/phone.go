package pii

import (
	"bytes"
	"strings"
	"unicode/utf8"

	"bronzed/schemas"
)

const (
	minPhoneDigits = 8
	maxPhoneDigits = 15 // E.164
	// With this many digits, a number is taken even where a + has other uses.
	surePhoneDigits = 11
	phoneSpacers    = " -.()/\t\u00a0\u202f\u2009‐‑‒–"
)

// trunkPrefix is the zero that only callers at home dial, as in +44 (0)20.
var trunkPrefix = []byte("(0)")

func findPhones(dst []Found, text []byte, from int) []Found {
	for at := nextSign(text, from); at < len(text); at = nextSign(text, at+1) {
		sign := signAt(text[at:], '+', escapedPlus, widePlus)
		// After a digit, a + is a sum, a time zone or a build number. Right
		// after another phone number, it starts the next.
		if sign == 0 || at > from && isDigit(text[at-1]) {
			continue
		}
		inWord := at > from && isLetter(text[at-1])
		if n := phoneLen(text[at+sign:], inWord); n > 0 {
			from = at + sign + n
			dst = append(dst, Found{at, from, schemas.Phone})
			at = from - 1
		}
	}
	return dst
}

// phoneLen returns the length of the phone number that follows a +, or 0.
func phoneLen(text []byte, inWord bool) int {
	var first byte
	var end, digits, groups, lastGroup int
	for at := skipSpacers(text, 0); at < len(text) && isDigit(text[at]); at = skipSpacers(text, end) {
		size := 0
		for at+size < len(text) && isDigit(text[at+size]) {
			size++
		}
		if digits+size > maxPhoneDigits {
			break
		}
		if digits == 0 {
			first = text[at]
		}
		end, digits, groups, lastGroup = at+size, digits+size, groups+1, size
	}

	need := minPhoneDigits
	isDecimal := groups == 2 && text[end-lastGroup-1] == '.'
	// Every number under country code 1 has eleven digits; "+10 000 000" has not.
	if inWord || isDecimal || first == '1' || len(text) > 0 && text[0] == ' ' {
		need = surePhoneDigits
	}
	if digits < need || first == '0' || isDecimal && lastGroup < minPhoneDigits || isDate(text[:end]) {
		return 0
	}
	return end
}

// skipSpacers steps over up to three of them, as in "1 - 2" and ") ".
func skipSpacers(text []byte, at int) int {
	for range 3 {
		r, size := utf8.DecodeRune(text[at:])
		if !strings.ContainsRune(phoneSpacers, r) {
			break
		}
		at += size
	}
	return at
}

// isDate spots the shape of 2026-03-14.
func isDate(number []byte) bool {
	number = bytes.TrimSpace(number)
	return len(number) == 10 && number[4] == '-' && number[7] == '-' &&
		(bytes.HasPrefix(number, []byte("19")) || bytes.HasPrefix(number, []byte("20")))
}
