package scan

import (
	"bytes"

	"bronzed/router/internal/pii"
	"bronzed/schemas"
	"bronzed/schemas/personal"
)

// This file finds the values that only another value beside them shows to be personal. In an
// object that one may come later, so the values are noted, and the message is scanned again.

// hint is a member of an open object whose key has one of the roles in personal.WithValue. The usual row has none.
type hint struct {
	key *Key
	at  int // where its value starts
}

// judgeSiblings runs when an object closes.
func (s *Scanner) judgeSiblings(keys []*Key, hints []hint) {
	var siblings personal.Siblings
	for _, k := range keys {
		siblings.Add(k.role, false)
	}
	for _, h := range hints {
		isText := s.src[h.at] == '"'
		siblings.Add(h.key.role, isText)
		if isText && siblings.WantsLabel(h.key.role) {
			siblings.AddLabel(h.key.role, s.verdictOfLabel(h.at, h.key.in))
		}
	}

	for _, h := range hints {
		if verdict, ok := siblings.Judge(h.key.role, s.src[h.at:]); ok {
			s.noteLate(h.at, verdict)
		}
	}
}

// verdictOfLabel judges the string at a position as if it were a key.
func (s *Scanner) verdictOfLabel(at int, in *level) personal.Verdict {
	end, _ := s.quoted(at)
	return s.finder.Judge(in.context.search.Scope, s.plain(s.src[at+1:end-1])).Verdict
}

// levelOfSecond returns the level of a list's second element, which is at a position. In a list of pairs such as
// [["surname","Lee"]], the first names it. A pair that stands alone is mostly a choice, as ["email","sms"] is.
func (s *Scanner) levelOfSecond(bracket, at int, in *level) *level {
	first := skipSpace(s.src, bracket+1)
	if in.context.search.Kinds&pii.Labelled == 0 || s.src[first] != '"' || !has(s.src, at, '"') {
		return in
	}
	outside := bytes.TrimRight(s.src[:bracket], " \t\r\n")
	if !bytes.HasSuffix(outside, []byte("[")) && !bytes.HasSuffix(outside, []byte(",")) {
		return in
	}
	end, _ := s.quoted(at)
	if end == failed || !has(s.src, skipSpace(s.src, end), ']') {
		return in
	}

	verdict := s.verdictOfLabel(first, in)
	if verdict.Kind == "" || in.context.search.Named.Kind != "" || s.isNoPairsValue(at, end, verdict, in) {
		return in
	}
	named := in.context
	named.search.Named = verdict
	return s.levelOf(in.place, named)
}

// isNoPairsValue is true of the second of ["surname","asc"], of ["email","sms"] and of ["first_name","last_name"].
func (s *Scanner) isNoPairsValue(at, end int, verdict personal.Verdict, in *level) bool {
	text := s.plain(s.src[at+1 : end-1])
	isKey := len(bytes.Trim(text, "abcdefghijklmnopqrstuvwxyz_")) == 0 && bytes.ContainsRune(text, '_')
	if isKey && s.finder.Judge(in.context.search.Scope, text).Verdict.Kind != "" {
		return true
	}
	isDirection := bytes.EqualFold(text, []byte("asc")) || bytes.EqualFold(text, []byte("desc"))
	hasAddress := bytes.ContainsRune(text, '@') || pii.TokenInText.Match(text) // as an erasure leaves it
	return isDirection || verdict.Kind == schemas.PIIEmail && !hasAddress
}

func (s *Scanner) noteLate(at int, verdict personal.Verdict) {
	if s.late == nil {
		s.late = map[int]personal.Verdict{}
	}
	s.late[at] = verdict
}

// withLateVerdict returns the key of the value at a position, as the first scan has found that it must be read.
func (s *Scanner) withLateVerdict(k *Key, at int) *Key {
	verdict, isLate := s.late[at]
	if !isLate {
		return k
	}
	judged := *k
	c := k.inside.context
	c.search.Named = verdict
	c.search.Scope = c.search.Scope.Under(verdict)
	judged.inside = s.levelOf(k.inside.place, c)
	return &judged
}
