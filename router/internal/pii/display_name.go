package pii

import (
	"bytes"
	"regexp"
	"slices"
	"unicode"
	"unicode/utf8"

	"bronzed/schemas"
)

// This file finds the name in Ann Lee <ann@mail.example>. Left in the clear, it would tell whose the token is.

const (
	longestDisplayName = 100
	mostNameWords      = 4
)

// nameParticles are the words of a name that have no capital.
var nameParticles = []string{"al", "bin", "da", "de", "del", "den", "der", "di", "dos", "la", "le", "van", "von"}

// nextDisplayName returns the first in text[from:to], which has no address. One starts at to, unless text ends there.
func nextDisplayName(text []byte, from, to int) (Found, bool) {
	for bracket := indexFrom(text[:to], from, '<'); bracket >= 0; bracket = indexFrom(text[:to], bracket+1, '<') {
		inside := withoutScheme(text[bracket+1 : to])
		opensAddress := len(inside) == 0 && to < len(text)
		// An erasure leaves a token in the address's place, and the name must stay hidden if the row is routed again.
		opensToken := bytes.HasPrefix(inside, []byte(tokenPrefix))
		if !opensAddress && !opensToken {
			continue
		}
		if name, ok := nameBefore(text, from, bracket); ok {
			return name, true
		}
	}
	return Found{}, false
}

func withoutScheme(text []byte) []byte {
	const scheme = "mailto:"
	if len(text) >= len(scheme) && bytes.EqualFold(text[:len(scheme)], []byte(scheme)) {
		return text[len(scheme):]
	}
	return text
}

// nameBefore returns the name that stands before a bracket, if one does. It starts no earlier than floor.
func nameBefore(text []byte, floor, bracket int) (Found, bool) {
	floor = max(floor, bracket-longestDisplayName)
	before := bytes.TrimRight(text[floor:bracket], " ")
	start, end := nameIn(before)
	name := before[start:end]
	found := Found{Start: floor + start, End: floor + end, Kind: schemas.PIIText, Value: name}
	return found, hasWord(name) && !NeedsNoToken(name)
}

// encodedName is a name in the encoding of mail headers, RFC 2047.
var encodedName = regexp.MustCompile(`(=\?[\w-]+\?[BbQq]\?[^ ?]*\?= ?)+$`)

// nameIn returns where the name is that text ends with. It is empty if there is none.
func nameIn(text []byte) (start, end int) {
	last := len(text) - 1
	switch byteAt(text, last) {
	case '"':
		start = bytes.LastIndexByte(text[:last], '"') + 1
		before := bytes.TrimRight(text[:last], " ")
		opensValue := bytes.HasSuffix(before, []byte("=")) || bytes.HasSuffix(before, []byte(":")) // to="<ann@…>"
		if start == 0 || opensValue {
			return 0, 0
		}
		return start, last
	case '=':
		if at := encodedName.FindIndex(text); at != nil {
			return at[0], at[1]
		}
	case ')': // a remark, as in Ann Lee (Sales)
		text = bytes.TrimRight(text[:max(0, bytes.LastIndexByte(text, '('))], " ")
	}
	return nameStart(text), len(text)
}

// nameStart returns where the capitalised words start that text ends with, or its length if there are none.
func nameStart(text []byte) int {
	isInWord := func(r rune) bool {
		return unicode.IsLetter(r) || unicode.IsMark(r) || r == '-' || r == '.' || r == '\'' || r == '’'
	}
	start := len(text)
	rest := text
	mayHaveComma := true // as in Lee, Ann Marie
	for range mostNameWords {
		at := len(bytes.TrimRightFunc(rest, isInWord))
		word := bytes.TrimLeft(rest[at:], "-.'")
		first, _ := utf8.DecodeRune(bytes.TrimPrefix(word, []byte("d'")))
		endsSentence := bytes.HasSuffix(word, []byte(".")) && len(word) > len("Mrs.")
		switch {
		case startsName(first) && !endsSentence:
			start = len(rest) - len(word)
		case !slices.Contains(nameParticles, string(word)):
			return start
		}

		var hasSpace bool
		rest, hasSpace = bytes.CutSuffix(rest[:at], []byte(" "))
		if !hasSpace {
			break
		}
		if mayHaveComma && bytes.HasSuffix(rest, []byte(",")) {
			rest = rest[:len(rest)-1]
			mayHaveComma = false
		}
	}
	return start
}
