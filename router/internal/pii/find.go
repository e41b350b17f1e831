package pii

import (
	"bytes"

	"bronzed/schemas"
)

// Found is an e-mail address or a phone number at text[Start:End].
type Found struct {
	Start, End int
	Kind       schemas.PII
}

// Signs holds the bytes of which anything that Find finds has at least one.
const Signs = "@%+\xef" // \xef starts the full-width ＠ and ＋

// Value returns what was found, spelled as it would be in a field of its own.
func (f Found) Value(text []byte) []byte {
	value := text[f.Start:f.End]
	if f.Kind == schemas.Phone {
		return bytes.Replace(bytes.TrimPrefix(value, escapedPlus), trunkPrefix, nil, 1)
	}
	if bytes.IndexByte(value, '@') >= 0 {
		return value
	}
	return bytes.ReplaceAll(bytes.ReplaceAll(value, wideAt, []byte("@")), escapedAt, []byte("@"))
}

// Find appends the addresses and numbers in text to dst, in order. Its time is
// linear in the text.
func Find(dst []Found, text []byte) []Found {
	done := 0
	for at := nextSign(text, 0); at < len(text); at = nextSign(text, at+1) {
		sign := signAt(text[at:], '@', escapedAt, wideAt)
		if sign == 0 {
			continue
		}
		end, ok := domainEnd(text, at+sign)
		if !ok {
			continue
		}
		if start := localStart(text[:at], done); start < at {
			dst = findPhones(dst, text[:start], done)
			dst = append(dst, Found{start, end, schemas.Email})
			done, at = end, end-1
		}
	}
	return findPhones(dst, text, done)
}

func nextSign(text []byte, at int) int {
	for at < len(text) && !isSign[text[at]] {
		at++
	}
	return at
}

var isSign = func() (table [256]bool) {
	for _, b := range []byte(Signs) {
		table[b] = true
	}
	return table
}()

var (
	escapedAt, wideAt     = []byte("%40"), []byte("＠")
	escapedPlus, widePlus = []byte("%2B"), []byte("＋")
)

// signAt returns the length of the sign that text starts with, as it is typed,
// written in a URL, or typed full-width; or 0.
func signAt(text []byte, plain byte, escaped, wide []byte) int {
	switch b := text[0]; {
	case b == plain:
		return 1
	case b == '%' && bytes.HasPrefix(text, escaped):
		return len(escaped)
	case b == wide[0] && bytes.HasPrefix(text, wide):
		return len(wide)
	}
	return 0
}
