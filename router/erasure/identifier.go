package erasure

import (
	"bytes"
	"slices"
	"strconv"
	"strings"

	"bronzed/router/internal/cell"
	"bronzed/router/internal/kafkakey"
	"bronzed/router/internal/pii"
	"bronzed/schemas"
	"bronzed/schemas/connect"
)

// Kind is what an Identifier is.
type Kind uint8

// The kinds.
const (
	ID      Kind = iota // the value of the contract's first subject
	OtherID             // that of a further subject, such as a session
	Email
	Phone
)

// PII returns the kind of token that an address or a number gets. It is empty for an id.
func (k Kind) PII() schemas.PII {
	switch k {
	case Email:
		return schemas.PIIEmail
	case Phone:
		return schemas.PIIPhone
	}
	return ""
}

// IsContact reports whether the kind is that of an address or a number.
func (k Kind) IsContact() bool { return k == Email || k == Phone }

func kindOfContact(kind schemas.PII) Kind {
	if kind == schemas.PIIPhone {
		return Phone
	}
	return Email
}

// Name is one spelling of something that names a person.
type Name struct {
	Kind  Kind
	Field string // of an OtherID
	// Value is normalised. It may be a token.
	Value string
}

// Certainty is how surely a value in a row is that of the row's owner.
type Certainty uint8

// The levels, from the least.
const (
	Unseen   Certainty = iota
	Possible           // it is the Kafka key, or has a name that may mean somebody else, such as contact.email
	Likely             // it has a plain name, such as user_email, or is a part of a marked field
	Certain            // it is all of a field that the contract names for it
)

// Identifier is a value in a row that may say whose the row is.
type Identifier struct {
	// Names has its normal spelling, its token, or both in that order.
	Names []Name
	// Written is a phone number as it was sent, which may show its country.
	Written   string
	Certainty Certainty
}

// Kind returns that of its names.
func (i Identifier) Kind() Kind { return i.Names[0].Kind }

// Stored returns the name that bronze has.
func (i Identifier) Stored() Name { return i.Names[len(i.Names)-1] }

// Spells reports whether a contact is the same text as an id, in a source that knows people by their addresses.
func (i Identifier) Spells(id Identifier) bool {
	return i.Kind() == Email && strings.EqualFold(i.Stored().Value, id.Stored().Value)
}

// NewContact returns an address or a number, of which either the original or the token may be nil.
// It returns false for a placeholder such as n/a, which strangers share.
func NewContact(kind schemas.PII, original, token []byte) (Identifier, bool) {
	if pii.IsToken(original) {
		token = original
		original = nil
	}
	contact := Identifier{Certainty: Certain}
	if original != nil {
		if pii.IsPlaceholder(original, kind) {
			return Identifier{}, false
		}
		contact.Names = append(
			contact.Names,
			Name{Kind: kindOfContact(kind), Value: string(pii.NormalContact(original, kind))},
		)
		if kind == schemas.PIIPhone {
			contact.Written = string(original)
		}
	}
	if pii.IsToken(token) {
		contact.Names = append(contact.Names, Name{Kind: kindOfContact(kind), Value: string(token)})
	}
	return contact, len(contact.Names) > 0
}

// IsToken reports whether the name stands for a value without showing it.
func (n Name) IsToken() bool { return pii.IsToken([]byte(n.Value)) }

// OtherSpellings returns the other names of a phone number: with its country code, and without.
func (i Identifier) OtherSpellings(c *schemas.Contract) (names []Name) {
	if i.Written == "" {
		return nil
	}
	for _, digits := range pii.OtherSpellings(i.Written, c.Privacy.Regions()) {
		if !pii.IsPlaceholder([]byte(digits), schemas.PIIPhone) {
			names = append(names, Name{Kind: Phone, Value: digits})
		}
	}
	return names
}

// SubjectName returns the name of a value of one of the contract's subject fields.
func SubjectName(c *schemas.Contract, field, value string) Name {
	if field == c.IDField() {
		return Name{Kind: ID, Value: value}
	}
	return Name{Kind: OtherID, Field: field, Value: value}
}

// NewSubject returns a subject's value as it was sent and as bronze has it. It returns false for a blank one.
func NewSubject(c *schemas.Contract, field *schemas.Field, sent, stored []byte) (Identifier, bool) {
	sent = bytes.TrimSpace(sent)
	stored = bytes.TrimSpace(stored)
	if len(sent) == 0 {
		sent = stored
	}
	if len(cell.Trim(sent)) == 0 { // strangers share it
		return Identifier{}, false
	}

	subject := Identifier{Names: []Name{SubjectName(c, field.Name, string(sent))}, Certainty: Certain}
	if len(stored) > 0 && !bytes.Equal(stored, sent) {
		subject.Names = append(subject.Names, SubjectName(c, field.Name, string(stored)))
	}
	return subject, true
}

// PlaceholderIDs are what producers write where a row has no id, as WooCommerce gives every guest the customer 0.
var PlaceholderIDs = func() []string {
	ids := []string{"0", "-1", "-", "00000000-0000-0000-0000-000000000000"}
	for word := range strings.FieldsSeq("guest anonymous anon unknown none null nil undefined n/a") {
		capitals := strings.ToUpper(word)
		ids = append(ids, word, capitals, capitals[:1]+word[1:])
	}
	return ids
}()

// IsPlaceholder reports whether an id was sent as one of the PlaceholderIDs. A token alone cannot show that.
func (i Identifier) IsPlaceholder() bool { return slices.Contains(PlaceholderIDs, i.Names[0].Value) }

// NormalSubject returns text as a subject's column would hold it. It returns false if that could not.
func NormalSubject(field *schemas.Field, text []byte) ([]byte, bool) {
	text = cell.Trim(text)
	switch field.Type {
	case schemas.Code:
		return pii.ToUpper(text), true
	case schemas.Integer:
		number, err := strconv.ParseInt(string(text), 10, 64)
		if err != nil {
			return text, false
		}
		return strconv.AppendInt(nil, number, 10), true // +007 is 7
	}
	return text, true
}

// textOf returns a field's value in JSON as text, which is empty if there is none.
func textOf(field *schemas.Field, value []byte) []byte {
	if len(value) > 0 && value[0] == '{' {
		value = connect.Scalar(value, field.Type)
	}
	text, _ := NormalSubject(field, kafkakey.Found{JSON: value}.Text())
	return text
}
