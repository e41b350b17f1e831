package pii

import "unicode/utf8"

// clues says what kinds of byte a text has, and so which searches could find anything in it.
type clues uint8

const (
	hasSign  clues = 1 << iota // a byte that every e-mail address or international number has, however it is encoded
	hasMask                    // one that may be part of something that unmask would change
	hasDigit                   // of any script
	hasBreak                   // one that ends a word
	hasDot                     // or a colon, as IP addresses have
	hasLabel                   // a quote, an equals sign, a brace or any bracket
	hasAmpersand
	hasSemicolon
)

var cluesOfByte = func() (table [256]clues) {
	for clue, members := range map[clues]string{
		hasSign:      "@%+\\\xef", // \xef starts the full-width forms
		hasMask:      `%\`,
		hasDigit:     "0123456789\xd9\xdb\xe0\xef",
		hasDot:       ".:",
		hasLabel:     `"'={[<`,
		hasAmpersand: "&",
		hasSemicolon: ";",
	} {
		for i := range len(members) {
			table[members[i]] |= clue
		}
	}
	for b := range table {
		if b >= utf8.RuneSelf {
			table[b] |= hasMask
		}
		if !isWordByte(byte(b)) {
			table[b] |= hasBreak
		}
	}
	return table
}()

func cluesIn(text []byte) (found clues) {
	for ; len(text) >= 4; text = text[4:] {
		found |= cluesOfByte[text[0]] | cluesOfByte[text[1]] | cluesOfByte[text[2]] | cluesOfByte[text[3]]
	}
	for _, b := range text {
		found |= cluesOfByte[b]
	}
	if found.hasAll(hasAmpersand | hasSemicolon) { // one of HTML's entities, perhaps
		found |= hasSign | hasMask
	}
	return found
}

func (c clues) hasAll(wanted clues) bool { return c&wanted == wanted }

// MayHold reports whether a search could find anything in text. It is much quicker than the search.
func MayHold(text []byte, search Search) bool {
	return search.Named.Kind != "" || search.Kinds.MayBeIn(text)
}

// MayBeIn is MayHold for a text that has no personal name.
func (k Kinds) MayBeIn(text []byte) bool { return k.possibleIn(text, cluesIn(text)) != 0 }

// possibleIn returns those of the kinds that a text with some clues could hold.
func (k Kinds) possibleIn(text []byte, c clues) Kinds {
	if c&hasSign != 0 {
		return k
	}
	const shortestNumber = 7
	k &^= Contacts
	if c&hasLabel == 0 {
		k &^= Labelled
	}
	if c&hasDot == 0 {
		k &^= IPs | LowIPs
	}
	switch {
	case c&hasDigit == 0 || len(text) < shortestNumber || isUUID(text):
		k &^= numberKinds
	case c&hasBreak == 0 && !isDigit(text[0]) && !startsAsIBAN(text): // one word, such as an id
		k &^= numberKinds
	}
	return k
}

func isUUID(text []byte) bool {
	return len(text) == 36 && text[8] == '-' && text[13] == '-' && text[18] == '-' && text[23] == '-'
}

func isDigit(b byte) bool { return b-'0' < 10 }

// isLetter is true of a to z in either case. Setting bit 0x20 makes an ASCII letter lower case.
func isLetter(b byte) bool { return (b|0x20)-'a' < 26 }

func isHex(b byte) bool { return isDigit(b) || (b|0x20)-'a' < 6 }

func isWordByte(b byte) bool { return isDigit(b) || isLetter(b) || b == '_' }

// byteAt returns 0 beyond either end of text.
func byteAt(text []byte, at int) byte {
	if at < 0 || at >= len(text) {
		return 0
	}
	return text[at]
}
