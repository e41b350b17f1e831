package pii

import (
	"bytes"
	"regexp"
	"unicode"
	"unicode/utf8"

	"bronzed/router/internal/cell"
	"bronzed/schemas"
	"bronzed/schemas/personal"
)

// This file finds values by their names.

// IsNamed reports whether a value, of which a name says something, is personal for that reason.
func IsNamed(value []byte, verdict personal.Verdict) bool {
	if verdict.Kind == "" || NeedsNoToken(value) {
		return false
	}
	switch verdict.When {
	case personal.Always:
		return true
	case personal.IfPrecise:
		return len(value) <= longestPosition && precisePosition.Match(value)
	case personal.IfPaired:
		return len(value) <= longestPosition && precisePosition.Match(value) && twoDecimals.Match(value)
	case personal.IfWords:
		if !bytes.ContainsFunc(value, unicode.IsLetter) || value[0] == '#' {
			return false
		}
	case personal.IfPhrase:
		return isPhrase(trim(value))
	case personal.IfPlausible:
	}
	if verdict.Kind == schemas.PIIPhone {
		return !isPlaceholderPhone(value) || bytes.IndexByte(value, '@') >= 0
	}
	return !isStockValue(trim(value))
}

// isPhrase is true of Ann Lee, LEE,ANN, 山田太郎 and 6 High St. It is false of "not given", and of 12.50 USD.
func isPhrase(value []byte) bool {
	first, _ := utf8.DecodeRune(value)
	isBreak := func(r rune) bool { return unicode.IsSpace(r) || r == ',' || isUnspaced(r) }
	switch {
	case !bytes.ContainsFunc(value, isBreak):
		return false
	case unicode.IsDigit(first):
		return bytes.ContainsFunc(value, unicode.IsLetter) && !cell.IsNumber(value) && !startsAsDate.Match(value)
	}
	// An erasure may have put a token in place of the first word.
	return startsName(first) || bytes.HasPrefix(value, []byte(tokenPrefix))
}

var startsAsDate = regexp.MustCompile(`^\d{1,4}[-/.]\d\d?[-/.]\d{1,4}\b`)

// startsName is true of a capital, and of a letter of a script that has none.
func startsName(r rune) bool { return unicode.IsLetter(r) && !unicode.IsLower(r) }

// Three decimal places are about a hundred metres.
var precisePosition = regexp.MustCompile(
	`^(?i:geo:|point ?)?[-+(\[ NSEW]*\d{1,3}[.,]\d{3}[-+\d.,;()\[\] °NSEWe]*$|^\d{1,3}° ?\d\d?['′] ?\d`)

var twoDecimals = regexp.MustCompile(`\d[.,]\d+\D+\d+[.,]\d|°`)

const longestPosition = 100

// isStockValue is true of what forms and flags have under a personal name, and nobody is known by.
func isStockValue(value []byte) bool {
	if len(value) < 3 && !bytes.ContainsFunc(value, func(r rune) bool { return r > '9' }) {
		return true // a small count, or a dash
	}
	for _, word := range [...]string{"true", "false", "yes", "no", "null", "none", "n/a", "unknown", `\N`} {
		if len(value) == len(word) && bytes.EqualFold(value, []byte(word)) {
			return true
		}
	}
	return false
}

type scopedName struct {
	scope personal.Scope
	name  string
}

// Judge is Scope.Judge for a name that is sent as a value, and so may come in every row.
func (f *Finder) Judge(scope personal.Scope, name []byte) personal.Judgement {
	const (
		longestName = 64
		mostKept    = 4096
	)
	if len(name) > longestName {
		return personal.Judgement{Inside: scope}
	}
	judgement, isKnown := f.judged[scopedName{scope, string(name)}]
	if isKnown {
		return judgement
	}

	if f.judged == nil || len(f.judged) >= mostKept {
		f.judged = map[scopedName]personal.Judgement{}
	}
	judgement = scope.Judge(string(name))
	f.judged[scopedName{scope, string(name)}] = judgement
	return judgement
}
