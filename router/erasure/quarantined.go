package erasure

import (
	"slices"

	"bronzed/router/internal/pii"
	"bronzed/router/originals"
	"bronzed/schemas"
	"bronzed/schemas/personal"
)

// Quarantined is the columns of a quarantine row that a producer has chosen.
type Quarantined struct {
	Payload, CSVHeader, CSVDialect []byte
	Key                            []byte
	Headers                        []originals.Header
}

// Larger bytes are never edited, as that takes several times their size in memory.
const mostEditedBytes = 1 << 20

// ReadQuarantined reads bytes that may be in no format at all. It searches everywhere for an
// address or a number. It looks for an id under its own name, or failing that in the key.
func (r *Reader) ReadQuarantined(row *Quarantined, wanted func(Name) bool) Evidence {
	var e Evidence
	r.eachMentionInQuarantined(row, func(name Name) { e.mention(name, wanted) })

	var hasOneOwner bool
	if len(row.Payload) <= mostEditedBytes && r.scanner.Scan(row.Payload) == nil {
		hasOneOwner = r.readScanned(&e, row)
	} else {
		hasOneOwner = r.readLeniently(&e, row, wanted)
	}
	e.IsOpen = !hasOneOwner || len(row.Payload) > mostEditedBytes

	if len(e.Owner.IDs) == 0 {
		r.eachInKey(row.Key, func(name Name) { e.Owner.add(guess(name), e.IsOpen || !name.Kind.IsContact()) })
	}
	return e
}

// readScanned reads a message as the router does, and so finds an id that is nested or in an envelope.
func (r *Reader) readScanned(e *Evidence, row *Quarantined) (hasOwner bool) {
	e.Owner = r.scannedParty(0)
	if r.contract.Envelope == schemas.Debezium {
		// These bytes are kept or dropped as one, so the person before the change has as much claim to them.
		before := r.scannedParty(len(r.contract.Fields))
		e.Owner.Others = append(e.Owner.Others, before.Others...)
		for _, id := range before.IDs {
			if !e.Owner.Has(func(name Name) bool { return name == id.Names[0] }) {
				e.Owner.IDs = append(e.Owner.IDs, id)
			}
		}
	}

	if len(e.Mentions) > 0 {
		r.guessContacts(e, row.Payload, row.Key, row.Headers)
		e.Before = Party{}
	}
	return len(e.Owner.IDs) > 0 || e.Owner.hasKind(Email) || e.Owner.hasKind(Phone)
}

// readLeniently keeps the wanted subjects, and the first id of any, which shows that there is one.
// Bytes with no id have an owner too, if they have just one address of their own.
func (r *Reader) readLeniently(e *Evidence, row *Quarantined, wanted func(Name) bool) (hasOneOwner bool) {
	seen := map[Name]bool{}
	hasSeveral := false
	add := func(name Name, isOutermost bool) {
		if name.Kind == ID {
			hasSeveral = hasSeveral || len(e.Owner.IDs) > 0 && e.Owner.IDs[0].Names[0] != name
			e.ShowsOwners = e.ShowsOwners || isOutermost
		}
		isFirstID := name.Kind == ID && len(e.Owner.IDs) == 0
		if !seen[name] && (isFirstID || wanted(name)) {
			seen[name] = true
			e.Owner.add(Identifier{Names: []Name{name}, Certainty: Certain}, true)
		}
	}

	r.eachSubjectInCSV(row, func(name Name) { add(name, true) })
	for piece := range pii.Pieces(row.Payload) {
		r.eachSubjectInText(piece, add)
	}

	switch {
	case e.ShowsOwners && !hasSeveral:
		id := e.Owner.IDs[0].Names[0].Value
		e.Owner.add(r.addressInSubject(&r.contract.Fields[r.subjects[0]], []byte(id), nil))
		address, hasAddress := r.soleOwnAddress(row.Payload)
		e.Owner.add(address, hasAddress)
		return hasAddress || !e.Owner.isGuest()
	case len(e.Owner.IDs) == 0 && len(e.Mentions) > 0:
		address, ok := r.soleOwnAddress(row.Payload)
		e.Owner.add(address, ok)
		return ok
	}
	return false
}

// soleOwnAddress reads the fields that are marked as the owner's address, in what may be broken JSON.
func (r *Reader) soleOwnAddress(text []byte) (address Identifier, ok bool) {
	var fields []int
	for _, contact := range r.contacts {
		field := &r.contract.Fields[contact.index]
		if contact.whose == personal.Theirs && field.IsContact() && field.PII == schemas.PIIEmail {
			fields = append(fields, contact.index)
		}
	}
	if len(fields) == 0 || len(text) > mostEditedBytes {
		return Identifier{}, false
	}

	hasSeveral := false
	r.eachFieldInText(text, fields, func(_ *schemas.Field, value []byte, isOutermost bool) {
		found, isAddress := r.markedContact(schemas.PIIEmail, value, nil)
		if isAddress && isOutermost {
			hasSeveral = hasSeveral || ok && found.Names[0] != address.Names[0]
			address = found
			ok = true
		}
	})
	return address, ok && !hasSeveral
}

func (r *Reader) eachMentionInQuarantined(row *Quarantined, visit func(Name)) {
	const shortestID = 6
	r.eachInBinary(row.Payload, shortestID, visit)
	r.eachInOriginals(row.asOriginals(), visit)

	// A replay sends tokens, and such a message may be quarantined too.
	for _, token := range pii.TokenInText.FindAll(row.Payload, -1) {
		visit(Name{Kind: Email, Value: string(token)})
	}
}

func (q *Quarantined) asOriginals() *originals.Row {
	return &originals.Row{
		Columns: []originals.Column{
			{Name: schemas.PayloadColumn, Value: q.Payload},
			{Name: schemas.CSVHeaderColumn, Value: q.CSVHeader},
		},
		Key:     q.Key,
		Headers: q.Headers,
	}
}

// fieldNamed returns the one among some fields that a key or a column fills, or nil.
func (r *Reader) fieldNamed(name []byte, fields []int) *schemas.Field {
	const longestName = 1000 // a cell may be all of a huge message
	if len(fields) == 0 || len(name) > longestName {
		return nil
	}
	field := r.contract.Match(string(name)).Field
	if !slices.Contains(fields, field) {
		return nil
	}
	return &r.contract.Fields[field]
}

func (r *Reader) visitSubject(field *schemas.Field, text []byte, visit func(Name)) {
	text, _ = NormalSubject(field, text)
	if len(text) > 0 {
		visit(SubjectName(r.contract, field.Name, string(text)))
	}
}
