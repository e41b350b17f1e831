package pii

import (
	"bytes"
	"encoding/hex"
	"html"
	"slices"
	"unicode"
	"unicode/utf8"

	"bronzed/router/internal/cell"
)

// unmasked is a text as it would be typed on a Western keyboard.
type unmasked struct {
	plain  []byte
	origin []int32 // where in the text each byte of plain comes from, and then the text's length
}

// plainText is a text to search. If it has been unmasked, it also says how each byte was sent.
type plainText struct {
	text   []byte
	sent   []byte
	origin []int32 // nil if text is as it was sent
}

// width returns how many bytes were sent for the one at a position.
func (p *plainText) width(at int) int {
	if p.origin == nil {
		return 1
	}
	return int(p.origin[at+1] - p.origin[at])
}

// encodings returns how many times the byte at a position was URL-encoded.
func (p *plainText) encodings(at int) int {
	if p.origin == nil || at >= len(p.text) {
		return 0
	}
	switch sent := p.sent[p.origin[at]]; {
	case sent == '%':
		return p.width(at) / len(encodedPercent)
	case sent == '+' && p.text[at] == ' ':
		return 1
	}
	return 0
}

// read undoes URL encoding, HTML's entities, backslash escapes, full-width forms
// and other scripts' digits, and drops invisible characters.
func (u *unmasked) read(text []byte) {
	u.plain = slices.Grow(u.plain[:0], len(text))
	u.origin = slices.Grow(u.origin[:0], len(text)+1)
	escapes := newEscapeReader(text)
	wordEnd := 0
	encodings := 0 // how many times the current word is URL-encoded, as far as its signs show
	for at := 0; at < len(text); {
		if at >= wordEnd {
			wordEnd = indexFrom(text, at+1, ' ')
			if wordEnd < 0 {
				wordEnd = len(text)
			}
			encodings = encodingsOf(text[at:wordEnd])
		}

		r, size := utf8.DecodeRune(text[at:])
		switch {
		case r == '\\' || r == '"':
			r, size = escapes.read(at)
			if r < utf8.RuneSelf { // a line break must not become a space
				u.plain = append(u.plain, byte(r))
			} else {
				u.appendWestern(r)
			}
		case r == '%':
			var decoded byte
			decoded, size = readPercent(text[at:], encodings)
			u.plain = append(u.plain, decoded)
		case r == '&':
			r, size = readEntity(text[at:])
			u.appendWestern(r)
		// In a query a + is a space, unless the sender left that one sign as it was.
		case r == '+' && encodings > 0 && !startsPhone(text, at):
			u.plain = append(u.plain, ' ')
		case size == 1:
			u.plain = append(u.plain, text[at])
		default:
			u.appendWestern(r)
		}
		for len(u.origin) < len(u.plain) {
			u.origin = append(u.origin, int32(at))
		}
		at += size
	}
	u.origin = append(u.origin, int32(len(text)))
}

func (u *unmasked) appendWestern(r rune) {
	if !unicode.Is(unicode.Cf, r) {
		u.plain = utf8.AppendRune(u.plain, cell.Western(r))
	}
}

// Each encoding of a % adds this after it.
const encodedPercent = "25"

// encodingsOf returns how many times over a word has an @, a + or a < in URL encoding.
// The < is for an address that an erasure has made a token.
func encodingsOf(word []byte) (most int) {
	for at := indexFrom(word, 0, '%'); at >= 0; at = indexFrom(word, at+1, '%') {
		rest := word[at+1:]
		times := 1
		for ; bytes.HasPrefix(rest, []byte(encodedPercent)); times++ {
			rest = rest[len(encodedPercent):]
		}
		switch string(rest[:min(len(rest), 2)]) {
		case "40", "2B", "2b", "3C", "3c":
			most = max(most, times)
		}
	}
	return most
}

// readPercent returns what the % that text starts with stands for. In a word that is not
// known to be encoded, only punctuation is decoded, or 50%dave@mail.example would lose its da.
func readPercent(text []byte, encodings int) (decoded byte, size int) {
	decoded = '%'
	size = 1
	var next [1]byte
	for range max(encodings, 1) {
		if decoded != '%' || size+2 > len(text) {
			break
		}
		if _, err := hex.Decode(next[:], text[size:size+2]); err != nil {
			break
		}
		if encodings == 0 && (next[0] >= utf8.RuneSelf || isWordByte(next[0])) {
			break
		}
		decoded = next[0]
		size += 2
	}
	return decoded, size
}

// readEntity returns what the & that text starts with stands for, in text that may have been escaped twice.
func readEntity(text []byte) (r rune, size int) {
	const longest = len("#x00000040;")
	r = '&'
	size = 1
	for range 2 {
		end := bytes.IndexByte(text[size:min(len(text), size+longest)], ';')
		if r != '&' || end < 0 {
			break
		}
		meant := html.UnescapeString("&" + string(text[size:size+end+1]))
		if utf8.RuneCountInString(meant) != 1 {
			break
		}
		r, _ = utf8.DecodeRuneInString(meant)
		size += end + 1
	}
	return r, size
}

func startsPhone(text []byte, plus int) bool {
	return !isDigit(byteAt(text, plus-1)) && phoneLen(text[plus+1:], false) > 0
}
