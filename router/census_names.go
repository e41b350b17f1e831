package router

import (
	"bytes"
	"cmp"
	"regexp"
	"slices"
	"unicode"

	"bronzed/router/internal/pii"
	"bronzed/router/internal/scan"
	"bronzed/schemas"
)

// This file decides which strays are told apart by name. The ledger gets only a hash of such a name, but
// the status page shows it to anyone, and `drift --write` puts it in a contract.

// On a source that marks PII, a name must look like a programmer's word: no token, address,
// number, or id with more than a few digits.
var identifier = regexp.MustCompile(`^[_$@]?[A-Za-z][A-Za-z0-9]*([_-]+[A-Za-z0-9]+)*$`)

const (
	maxNameBytes  = 48
	maxNameDigits = 3

	// These bound the work of comparing a name with its row's personal values.
	maxPersonalWords = 100
	longestValue     = 500
)

// namedStray returns the stray of a name. Sent is the part of the name that the producer has chosen.
// If that may not be shown, it returns the stray without a name.
func (r *Router) namedStray(key strayKey, sent []byte) *schemas.Stray {
	if s, ok := r.tally.strays[key]; ok {
		return s
	}
	if len(sent) > 0 && !r.mayName(sent) {
		return r.stray(strayKey{key.kind, key.field, ""})
	}

	r.tally.names[key.field]++
	if r.tally.names[key.field] > maxNamesTallied {
		r.forgetRarest(key.kind, key.field)
	}
	s := r.stray(key)
	if len(sent) > 0 && r.tally.mac != nil {
		s.Hash = r.tally.hashOf(s)
		s.RuleChecksum = r.ruleChecksum(key)
	}
	return s
}

// forgetRarest counts the rarer half of a field's named strays among the unnamed. Of equally rare ones the older go.
func (r *Router) forgetRarest(kind schemas.StrayKind, field int) {
	t := &r.tally
	var named []*schemas.Stray
	for key, s := range t.strays {
		if key.field == field && key.name != "" {
			named = append(named, s)
		}
	}
	slices.SortFunc(named, func(a, b *schemas.Stray) int {
		return cmp.Or(cmp.Compare(a.Rows, b.Rows), cmp.Compare(a.Offset, b.Offset), cmp.Compare(a.Name, b.Name))
	})
	for _, s := range named[:len(named)/2] {
		r.stray(strayKey{kind, field, ""}).Rows += s.Rows
		delete(t.strays, strayKey{kind, field, s.Name})
		delete(t.lastRow, s)
		t.names[field]--
	}
	clear(t.byKey)
}

// isShowable is false of a name that is long, that could act on a terminal, or in which something was found.
func isShowable(text []byte) bool {
	isUnprintable := func(c rune) bool { return !unicode.IsPrint(c) }
	return len(text) <= maxNameBytes && !bytes.ContainsFunc(text, isUnprintable) && !HasToken(text)
}

// mayName reports whether a key or a value of the current row may be shown.
func (r *Router) mayName(text []byte) bool {
	if !isShowable(text) {
		return false
	}
	if !r.marksPII {
		return true
	}
	return countDigits(text) <= maxNameDigits && identifier.Match(text) && !r.revealsPerson(text)
}

func countDigits(text []byte) (n int) {
	for _, b := range text {
		if b >= '0' && b <= '9' {
			n++
		}
	}
	return n
}

// revealsPerson reports whether text repeats the row's subject or key, or shares
// its letters with a value that was taken out of it: Jane_Doe and jane.doe84@mail.example do.
func (r *Router) revealsPerson(text []byte) bool {
	words := r.findPersonalWords()
	if len(words) > maxPersonalWords {
		return true // too many to look through for every name
	}
	letters := fold(text, unicode.IsLetter)
	for _, word := range words {
		if repeats(letters, word) || repeats(word, letters) {
			return true
		}
	}

	if repeatsID(text, r.record.Key) {
		return true
	}
	for _, field := range r.subject {
		if r.values[field].present && repeatsID(text, r.asText(&r.values[field])) {
			return true
		}
	}
	return false
}

// repeatsID compares digits too, or the ids student_1 and student_2 would hide the value STUDENT.
func repeatsID(text, id []byte) bool {
	inID := func(c rune) bool { return unicode.IsLetter(c) || unicode.IsDigit(c) }
	return len(id) <= longestValue && repeats(fold(text, inID), fold(id, inID))
}

// findPersonalWords returns the letters of each personal value of the current row. Of an
// undeclared value only the addresses count, or "campaign":"spring_campaign" would hide its own key.
func (r *Router) findPersonalWords() [][]byte {
	t := &r.tally
	if t.hasPersonalWords {
		return t.personalWords
	}
	t.personalWords = t.personalWords[:0]
	t.hasPersonalWords = true

	add := func(value []byte) {
		name, _, _ := bytes.Cut(value, []byte("@"))
		t.personalWords = append(t.personalWords, fold(name, unicode.IsLetter))
	}
	for _, edit := range r.scanner.Edits {
		if edit.Undeclared {
			for found := range r.finder.Find(edit.Was, pii.Search{Kinds: pii.Contacts}) {
				add(found.Value)
			}
		} else if len(edit.Was) <= longestValue {
			add(scan.Unescape(nil, edit.Was))
		}
	}
	return t.personalWords
}

func repeats(whole, part []byte) bool {
	const shortestPart = 4
	return bytes.Equal(whole, part) || len(part) >= shortestPart && bytes.Contains(whole, part)
}

// fold keeps some characters, in lower case.
func fold(text []byte, keep func(rune) bool) []byte {
	return bytes.Map(func(c rune) rune {
		if keep(c) {
			return unicode.ToLower(c)
		}
		return -1
	}, text)
}
