package personal

import (
	"cmp"
	"slices"
	"strings"

	"bronzed/schemas"
)

// Verdict is what a name says of the values under it. The zero value is that they are not personal.
type Verdict struct {
	Kind schemas.PII
	When Condition
}

// Condition is which of the values are personal.
type Condition uint8

// The conditions.
const (
	IfPlausible Condition = iota // those that could be of the kind, which true and "no" could not
	IfWords                      // those of them that are not a count, or an order's number such as #1001
	IfPhrase                     // those of several words, as a full name or a street address is, and an id is not
	IfPrecise                    // coordinates with enough decimal places
	IfPaired                     // two such, as one alone may be the seconds into a video
	Always
)

// InList returns the verdict on the elements of a list.
func (v Verdict) InList() Verdict {
	if v.When == IfPaired {
		v.When = IfPrecise
	}
	return v
}

// Judgement is all that a key's name says, to a reader that has yet to see its value and its siblings.
type Judgement struct {
	Verdict Verdict
	Inside  Scope
	Role    Role
	Content Content
}

// Judge judges a key of an object.
func (s Scope) Judge(key string) Judgement {
	if isHexID(key) {
		key = "" // its letters could spell a word by chance
	}
	n := parseName(key)
	j := Judgement{Inside: s.inside(n), Role: s.roleOf(n), Content: n.content()}

	kind, isSure := s.kindIn(n, nil)
	switch {
	case s.isTagged:
		j.Verdict = Verdict{Kind: cmp.Or(kind, schemas.PIIText), When: Always}
		j.Role &^= Dependent
	case n.isUnionBranch():
		j.Verdict = s.verdict
		j.Content = s.content
	case kind != "" && isSure:
		j.Verdict = Verdict{Kind: kind, When: IfPlausible}
		if s.isEmail && n.kind == "" {
			j.Verdict.When = IfWords
		}
		if n.isBareName() {
			j.Inside.isPersonal = true // as in {"name":{"en":…}}
		}
	case n.isBareName() && (kind != "" || s.ownerIsSource): // a source is named loosely
		j.Role |= OpenName
	default:
		j.Verdict = s.verdictOnScalar(n)
	}

	j.Inside.verdict = j.Verdict
	j.Inside.content = j.Content
	return j
}

func (s Scope) roleOf(n name) Role {
	role := roles[n.letters()]
	if s.showsPerson(n) {
		role |= OfPerson
	}
	if n.letters() == "long" && !s.isFixed {
		role |= OpenLongitude
	}
	if s.isClient && n.letters() == "name" {
		role |= ClientName
	}
	if s.isClient && n.letters() == "version" {
		role |= ClientVersion
	}
	return role
}

// verdictOnScalar is for the keys that have other uses too. Their values decide, and an object there is not personal.
func (s Scope) verdictOnScalar(n name) Verdict {
	if len(n.words) == 0 || n.isFlag() {
		return Verdict{}
	}
	before := n.words[:len(n.words)-1]
	isOwn := len(before) == 0 || people.hasEnding(before)

	switch {
	case n.last() == "cell" && (isOwn || addressees.hasEnding(before)):
		return Verdict{Kind: schemas.PIIPhone}
	case n.last() == "pass" && (isOwn || logins.hasEnding(before)):
		return Verdict{Kind: schemas.PIIText}
	case n.last() == "token" && !openTokens.hasEnding(before):
		return Verdict{Kind: schemas.PIIText, When: IfWords}
	case individuals.hasEnding(n.words) && !slices.Contains(before, "per"): // unlike cost_per_customer
		return Verdict{Kind: schemas.PIIText, When: IfPhrase}
	case s.isFixed || places.hasEnding(n.words):
		return Verdict{}
	case coordinates.hasEnding(n.words) || positions.hasEnding(n.words):
		return Verdict{Kind: schemas.PIIText, When: IfPrecise}
	case n.last() == "position":
		return Verdict{Kind: schemas.PIIText, When: IfPaired}
	case n.last() == "e" && n.isNumbered && coordinates.hasEnding(before): // latitudeE7 is degrees times 10^7
		return Verdict{Kind: schemas.PIIText}
	}
	return Verdict{}
}

func isHexID(key string) bool {
	const shortest = 12
	return len(key) >= shortest && strings.Trim(key, "0123456789abcdefABCDEF-") == ""
}
