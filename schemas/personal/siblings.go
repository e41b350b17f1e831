package personal

import (
	"bytes"

	"bronzed/schemas"
)

// Role is what a key says of the others in its object, or waits to learn from them.
type Role uint16

// The roles. A key may have several.
const (
	Label     Role = 1 << iota // its value names that of the Labelled key, as in {"key":"phone","value":…}
	TypeLabel                  // likewise, but it may as well say what an amount is for
	PathLabel                  // likewise, but only beside an Operation
	Operation                  // it shows that its object describes a change, as a JSON Patch's op does
	Labelled
	OpenName // it is a person's name if a sibling is OfPerson
	OfPerson
	OpenLongitude // it is a coordinate if a sibling is a Latitude
	Latitude
	ClientName // it is a person's name, unless a sibling is a ClientVersion
	ClientVersion

	// Dependent are the roles of the keys that Siblings may judge anew.
	Dependent = Labelled | OpenName | OpenLongitude | ClientName
	// WithValue are the roles for which a reader must note where the key's value is.
	WithValue = Dependent | Label | TypeLabel | PathLabel | ClientVersion
)

var roles = map[string]Role{
	"key": Label, "k": Label, "name": Label, "field": Label, "fieldname": Label, "attribute": Label,
	"attributename": Label, "property": Label, "header": Label, "trait": Label, "label": Label, "question": Label,
	"type": TypeLabel, "kind": TypeLabel, "system": TypeLabel,
	"path": PathLabel, "op": Operation, "operation": Operation,
	"value": Labelled, "values": Labelled, "val": Labelled, "v": Labelled, "fieldvalue": Labelled,
	"attributevalue": Labelled, "stringvalue": Labelled, "answer": Labelled,
	"oldvalue": Labelled | Operation, "newvalue": Labelled | Operation,
	"lat": Latitude, "latitude": Latitude,
}

// Siblings gathers what the members of one object say of each other. Add all roles first, and then the labels.
type Siblings struct {
	roles  Role
	label  Verdict
	isType bool // the label is a TypeLabel
}

// Add notes a member's role. IsText says that its value is known to be a string.
func (s *Siblings) Add(role Role, isText bool) {
	if !isText {
		role &^= ClientVersion // a number counts the edits of a row, which may be a person's
	}
	s.roles |= role
}

// WantsLabel reports whether the text of a member with a role could name another member's value.
func (s *Siblings) WantsLabel(role Role) bool {
	isLabel := role&(Label|TypeLabel) != 0 || role&PathLabel != 0 && s.roles&Operation != 0
	return isLabel && s.roles&Labelled != 0 && s.label.Kind == ""
}

// AddLabel notes what that text says, if it is judged as a key.
func (s *Siblings) AddLabel(role Role, verdict Verdict) {
	s.label = verdict
	s.isType = role&TypeLabel != 0
}

// Judge returns the verdict on a member's value. It returns false if the verdict of its own key stands.
// The value is as it was written, with any quotes, and may go on past its end.
func (s *Siblings) Judge(role Role, value []byte) (Verdict, bool) {
	hasLabel := s.label.Kind != ""
	isPerson := s.roles&OfPerson != 0
	switch {
	case role&Labelled != 0 && hasLabel:
		isAmount := s.isType && startsAsAmount(value) // the value of a payment of the type card
		return s.label, !isAmount
	case role&OpenName != 0 && isPerson && !hasLabel:
		return Verdict{Kind: schemas.PIIText, When: IfWords}, true
	case role&OpenLongitude != 0 && s.roles&Latitude != 0:
		return Verdict{Kind: schemas.PIIText, When: IfPrecise}, true
	case role&ClientName != 0 && s.roles&ClientVersion != 0 && !isPerson:
		return Verdict{}, true
	}
	return Verdict{}, false
}

// startsAsAmount is true of a number with fewer whole digits than a phone number or an account has.
func startsAsAmount(value []byte) bool {
	const mostDigits = 6
	value = bytes.TrimPrefix(value[:min(len(value), 2*mostDigits)], []byte("-"))
	digits := len(value) - len(bytes.TrimLeft(value, "0123456789"))
	return digits > 0 && digits <= mostDigits
}
