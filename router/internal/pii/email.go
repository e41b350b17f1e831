package pii

import (
	"bytes"
	"strings"
	"unicode"
	"unicode/utf8"
)

// localStart returns where the name that text ends with begins, no earlier than floor.
func localStart(text []byte, floor int) int {
	start := len(text)
	last, _ := utf8.DecodeLastRune(text)
	for start > floor {
		r, size := utf8.DecodeLastRune(text[floor:start])
		if !strings.ContainsRune("._+-'%", r) && !continuesWord(r, last) {
			break
		}
		start -= size
	}
	// Punctuation before a name belongs to the sentence, unless it is all there is.
	if name := bytes.TrimLeft(text[start:], ".-'"); len(name) > 0 {
		return len(text) - len(name)
	}
	return start
}

// domainEnd returns where the domain that starts at text[start] ends.
func domainEnd(text []byte, start int) (end int, ok bool) {
	var topLevel []byte
	for at := start; ; {
		label := text[at : at+labelLen(text[at:])]
		if len(label) == 0 {
			break
		}
		if n := topLevelLen(label); at > start && n > 0 {
			topLevel, end = label[:n], at+n
		}
		if at += len(label) + 1; at >= len(text) || text[at-1] != '.' {
			break
		}
	}
	// A picture for dense screens, as in logo@2x.png. None of these is a top-level domain.
	switch string(topLevel) {
	case "", "png", "jpg", "jpeg", "gif", "svg", "webp", "avif":
		return end, len(topLevel) > 0 && !isPixelRatio(text[start:end-len(topLevel)])
	}
	return end, true
}

func isPixelRatio(labels []byte) bool {
	return len(labels) > 2 && string(bytes.TrimLeft(labels, "0123456789.")) == "x."
}

func labelLen(text []byte) int {
	first, _ := utf8.DecodeRune(text)
	return len(text) - len(bytes.TrimLeftFunc(text, func(r rune) bool { return r == '-' || continuesWord(r, first) }))
}

// topLevelLen returns how much of a label could be a top-level domain: two
// letters or more. That leaves out versions, as in left-pad@1.3.0.
func topLevelLen(label []byte) int {
	if bytes.HasPrefix(label, []byte("xn--")) {
		return len(label)
	}
	n := len(label) - len(bytes.TrimLeftFunc(label, func(r rune) bool { return unicode.IsLetter(r) || unicode.IsMark(r) }))
	if utf8.RuneCount(label[:n]) < 2 {
		return 0
	}
	return n
}

// continuesWord reports whether r belongs to a word that has neighbour in it.
// Where a script puts no space around an address, the change of script ends it.
func continuesWord(r, neighbour rune) bool {
	if r < utf8.RuneSelf {
		return isDigit(byte(r)) || isLetter(byte(r))
	}
	return (unicode.IsLetter(r) || unicode.IsMark(r) || unicode.IsDigit(r)) && (!isUnspaced(r) || isUnspaced(neighbour))
}

func isUnspaced(r rune) bool {
	return r == 'ー' || unicode.In(r, unicode.Han, unicode.Hiragana, unicode.Katakana, unicode.Hangul, unicode.Thai)
}

func isLetter(b byte) bool { return (b|0x20)-'a' < 26 }
