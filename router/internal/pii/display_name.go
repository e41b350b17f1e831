package pii

import (
	"bytes"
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
		opensAddress := bracket+1 == to && to < len(text)
		// An erasure leaves a token in the address's place, and the name must stay hidden if the row is routed again.
		opensToken := bytes.HasPrefix(text[bracket+1:], []byte(tokenPrefix))
		if !opensAddress && !opensToken {
			continue
		}
		if name, ok := nameBefore(text, from, bracket); ok {
			return name, true
		}
	}
	return Found{}, false
}

// nameBefore returns the name that stands before a bracket, if one does. It starts no earlier than floor.
func nameBefore(text []byte, floor, bracket int) (Found, bool) {
	floor = max(floor, bracket-longestDisplayName)
	before := text[floor:bracket]
	var start, end int
	if quoted, isQuoted := bytes.CutSuffix(before, []byte(`" `)); isQuoted {
		start = bytes.LastIndexByte(quoted, '"') + 1
		end = len(quoted)
		if start == 0 {
			return Found{}, false
		}
	} else {
		end = len(bytes.TrimRight(before, " "))
		start = nameStart(before[:end])
	}

	name := before[start:end]
	found := Found{Start: floor + start, End: floor + end, Kind: schemas.PIIText, Value: name}
	return found, hasWord(name) && !NeedsNoToken(name)
}

// nameStart returns where the capitalised words start that text ends with, or its length if there are none.
func nameStart(text []byte) int {
	isInWord := func(r rune) bool {
		return unicode.IsLetter(r) || unicode.IsMark(r) || r == '-' || r == '.' || r == '\'' || r == '’'
	}
	start := len(text)
	rest := text
	for range mostNameWords {
		at := len(bytes.TrimRightFunc(rest, isInWord))
		word := bytes.TrimLeft(rest[at:], "-.'")
		first, _ := utf8.DecodeRune(word)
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
	}
	return start
}
