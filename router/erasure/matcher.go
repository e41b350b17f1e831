package erasure

import (
	"bytes"
	"cmp"
	"slices"

	"bronzed/router/internal/pii"
	"bronzed/schemas"
)

// Scope is what must be erased of a row. The zero value is nothing.
type Scope struct {
	Personal bool // the row is theirs, so its vault row goes, or its quarantined bytes
	Events   bool // its bronze row too
	// Redaction is what goes of a row that is somebody else's.
	Redaction Redaction
}

// With returns all that either scope erases.
func (s Scope) With(other Scope) Scope {
	return Scope{
		Personal: s.Personal || other.Personal,
		Events:   s.Events || other.Events,
		Redaction: Redaction{
			values: slices.Concat(s.Redaction.values, other.Redaction.values),
			edits:  cmp.Or(s.Redaction.edits, other.Redaction.edits),
		},
	}
}

// Matcher compares rows with a List. It is not safe for concurrent use.
type Matcher struct {
	list   *List
	hasher *pii.Tokeniser

	text, token []byte // buffers
}

// NewMatcher returns a Matcher for a list.
func NewMatcher(list *List) *Matcher {
	return &Matcher{list: list, hasher: pii.NewTokeniser(list.salt)}
}

// Hash returns a name's hash under the list's salt. Ledgers have these, so they must never change.
func (m *Matcher) Hash(name Name) string {
	m.text = m.text[:0]
	switch name.Kind {
	case ID:
		m.text = append(m.text, "id\x00"...)
	case OtherID:
		m.text = append(m.text, "subject\x00"+name.Field+"\x00"...)
	case Email, Phone: // no id starts as they do
	}
	m.text = append(m.text, name.Value...)

	m.token = m.hasher.Append(m.token[:0], m.text, schemas.PIIText)
	return string(m.token[bytes.LastIndexByte(m.token, '_')+1:])
}

// Has reports whether a name is on the list, for any record.
func (m *Matcher) Has(name Name) bool { return m.list.Has(m.Hash(name)) }

// Match says what must be erased of a row.
func (m *Matcher) Match(at Place, e *Evidence) Scope {
	scope := m.matchParty(at, &e.Owner)
	if e.IsOpen {
		scope = scope.With(m.matchOwner(at, e.Mentions))
	}
	if scope.Personal {
		return scope
	}

	if m.matchParty(at, &e.Before).Personal {
		scope.Redaction.edits = e.beforeEdits
	}
	for _, name := range e.Mentions {
		if name.Kind.IsContact() && !name.IsToken() && m.isListed(at, name) {
			scope.Redaction.values = append(scope.Redaction.values, name)
		}
	}
	return scope
}

// isListed reports whether an erasure that covers a record has a name, even as a value only.
func (m *Matcher) isListed(at Place, name Name) bool {
	return slices.ContainsFunc(m.list.listings[m.Hash(name)], func(l listing) bool { return l.horizon.covers(at) })
}

func (m *Matcher) matchParty(at Place, p *Party) Scope {
	var names []Name
	for _, id := range p.IDs {
		names = append(names, id.Names...)
	}
	for _, other := range p.Others {
		switch {
		case !p.isGuest() && !slices.ContainsFunc(p.IDs, other.Spells):
		case p.IsOverruled(other):
		case other.Kind() != Email && m.hasStrangersAddress(at, p): // a household shares a number, or a device
		default:
			names = append(names, other.Names...)
		}
	}
	return m.matchOwner(at, names)
}

// hasStrangersAddress reports whether a party has addresses of its own, of which none is listed.
func (m *Matcher) hasStrangersAddress(at Place, p *Party) bool {
	hasAddress := false
	for _, other := range p.Others {
		if other.Kind() != Email || p.IsOverruled(other) {
			continue
		}
		if slices.ContainsFunc(other.Names, func(name Name) bool { return m.isListed(at, name) }) {
			return false
		}
		hasAddress = true
	}
	return hasAddress
}

// matchOwner says what must be erased of a row that belongs to whoever has one of the names.
func (m *Matcher) matchOwner(at Place, names []Name) (scope Scope) {
	for _, name := range names {
		for _, l := range m.list.listings[m.Hash(name)] {
			if l.ownsRows && l.horizon.covers(at) {
				scope.Personal = true
				scope.Events = scope.Events || l.events
			}
		}
	}
	return scope
}
