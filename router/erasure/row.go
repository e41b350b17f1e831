package erasure

import (
	"bytes"
	"encoding/json"
	"slices"

	"bronzed/router/internal/kafkakey"
	"bronzed/router/internal/pii"
	"bronzed/router/internal/scan"
	"bronzed/router/originals"
	"bronzed/schemas"
	"bronzed/schemas/personal"
)

// Row is a row that has landed, or is about to.
type Row struct {
	// JSON is its raw_json, which is nil for a tombstone.
	JSON []byte
	// Field returns a subject or a contact as bronze has it, in text. It is nil for NULL.
	Field func(name string) []byte
	// Vault is the zero value if it has no vault row.
	Vault originals.Row
}

// Party is what a row says of one person.
type Party struct {
	// IDs has one at most, unless the row is quarantined bytes. A row with an id is that person's, and nobody else's.
	IDs []Identifier
	// Others are what a row with no id is known by.
	Others []Identifier

	// ofOtherParties are the values of marked fields such as recipient_email.
	ofOtherParties []Name
}

func (p *Party) add(identifier Identifier, ok bool) {
	switch {
	case !ok:
	case identifier.Kind() == ID && identifier.Certainty == Certain:
		p.IDs = append(p.IDs, identifier)
	default:
		p.Others = append(p.Others, identifier)
	}
}

// isGuest is true of a party with no id, or with one that strangers share.
func (p *Party) isGuest() bool {
	return len(p.IDs) == 0 || len(p.IDs) == 1 && p.IDs[0].IsPlaceholder()
}

// IsOverruled reports whether the party has a surer identifier of the same kind.
func (p *Party) IsOverruled(value Identifier) bool {
	return slices.ContainsFunc(p.Others, func(other Identifier) bool {
		// A token alone may well be that of the value, as in a tombstone.
		return other.Certainty > value.Certainty && other.Kind() == value.Kind() && !other.Names[0].IsToken()
	})
}

// Evidence is what a row says about whose it is, and whom else it mentions.
type Evidence struct {
	Owner Party
	// Before is the row before a change, if that was another person's.
	Before Party
	// Mentions are those of the wanted names that are anywhere in the row's originals.
	Mentions []Name
	// IsOpen is true of quarantined bytes that show no one owner. They belong to whomever they mention.
	IsOpen bool
	// ShowsOwners is true of open bytes that have the ids of those whose rows they hold.
	ShowsOwners bool

	// beforeEdits is which of the vault row's edits are in the row before the change.
	beforeEdits originals.Span
}

// Reader reads the rows of one source. It is not safe for concurrent use.
type Reader struct {
	contract *schemas.Contract
	subjects []int // fields
	contacts []contactField
	fields   []*schemas.Field // those whose columns in bronze identify
	finder   pii.Finder
	scanner  *scan.Scanner // it makes no tokens
	recent   *recentTexts  // nil until terms are first asked for
}

// contactField is a field that is marked as addresses or numbers.
type contactField struct {
	index int
	whose personal.Whose
}

// The limits on the JSON that a Reader takes apart. It searches larger JSON as text.
const (
	maxDepth = 10_000
	maxBytes = 128_000_000
)

// NewReader returns a Reader for a source.
func NewReader(c *schemas.Contract) *Reader {
	r := &Reader{contract: c, scanner: scan.New(c, nil, maxDepth, maxBytes)}
	for _, name := range c.Privacy.Subject {
		r.subjects = append(r.subjects, c.FieldIndex(name))
	}
	contacts := personal.ContactFields(c)
	for i := range c.Fields {
		if whose, isContact := contacts[i]; isContact {
			r.contacts = append(r.contacts, contactField{index: i, whose: whose})
		}
		if c.Identifies(&c.Fields[i]) {
			r.fields = append(r.fields, &c.Fields[i])
		}
	}
	return r
}

// Release drops what points into the latest row, and the buffers that a large one has stretched.
func (r *Reader) Release() {
	r.finder.Release()
	r.scanner.Release(0)
}

// Read reads a row. Wanted says which names matter; if the row has none of them, it is not read to the end.
func (r *Reader) Read(row *Row, wanted func(Name) bool) (Evidence, error) {
	var e Evidence
	r.eachInOriginals(&row.Vault, func(name Name) { e.mention(name, wanted) })
	e.Owner = r.party(r.columnsOf(row))
	if row.JSON == nil {
		r.eachInKey(row.Vault.Key, func(name Name) { e.Owner.add(guess(name), true) })
		return e, nil
	}

	isChange := r.contract.Envelope == schemas.Debezium
	if !isChange && len(e.Mentions) == 0 && !e.Owner.Has(wanted) {
		return e, nil
	}
	sent, spans, err := originals.Restore(row.JSON, row.Vault.Edits, row.Vault.Column)
	if err != nil {
		return Evidence{}, err
	}
	hidesSubject := slices.ContainsFunc(r.subjects, func(i int) bool { return r.isHiddenSubject(row, i) })
	isScanned := (isChange || hidesSubject) && r.scanner.Scan(sent) == nil
	if isScanned && hidesSubject {
		e.Owner = r.partyWithScannedSubjects(row)
	}
	if isScanned && isChange {
		e.Before = r.scannedParty(len(r.contract.Fields))
	}
	if len(e.Mentions) > 0 || e.Owner.Has(wanted) || e.Before.Has(wanted) {
		before := r.guessContacts(&e, sent, row.Vault.Key, row.Vault.Headers)
		e.beforeEdits = editsWithin(spans, before)
	}
	e.joinSides()
	return e, nil
}

// fieldValues returns a field's value as it was sent, and as bronze has it. Either may be nil.
type fieldValues func(field int) (sent, stored []byte)

func (r *Reader) columnsOf(row *Row) fieldValues {
	return func(i int) (sent, stored []byte) {
		name := r.contract.Fields[i].Name
		return row.Vault.Column(name), row.Field(name)
	}
}

// isHiddenSubject reports whether detection has put a token in a subject that is not marked.
// The vault has no column for that.
func (r *Reader) isHiddenSubject(row *Row, i int) bool {
	field := &r.contract.Fields[i]
	return field.PII == "" && pii.IsToken(row.Field(field.Name))
}

// partyWithScannedSubjects takes the originals of hidden subjects from the message that was just scanned.
func (r *Reader) partyWithScannedSubjects(row *Row) Party {
	columns := r.columnsOf(row)
	return r.party(func(i int) (sent, stored []byte) {
		sent, stored = columns(i)
		if r.isHiddenSubject(row, i) {
			sent = textOf(&r.contract.Fields[i], r.scanner.Text(&r.scanner.Values[i]))
		}
		return sent, stored
	})
}

// ReadColumns reads a row of which only the subjects and contacts in bronze are known.
func (r *Reader) ReadColumns(field func(name string) []byte) Evidence {
	return Evidence{Owner: r.party(func(i int) (sent, stored []byte) { return nil, field(r.contract.Fields[i].Name) })}
}

func (e *Evidence) mention(name Name, wanted func(Name) bool) {
	if wanted(name) && !slices.Contains(e.Mentions, name) {
		e.Mentions = append(e.Mentions, name)
	}
}

// Has reports whether any of its identifiers has a wanted name.
func (p *Party) Has(wanted func(Name) bool) bool {
	isWanted := func(i Identifier) bool { return slices.ContainsFunc(i.Names, wanted) }
	return slices.ContainsFunc(p.IDs, isWanted) || slices.ContainsFunc(p.Others, isWanted)
}

func (p *Party) hasKind(kind Kind) bool {
	return slices.ContainsFunc(p.Others, func(i Identifier) bool { return i.Kind() == kind })
}

// joinSides makes one party of the rows before and after a change, unless they have different ids.
func (e *Evidence) joinSides() {
	if len(e.Owner.IDs) == 0 {
		e.Owner.IDs = e.Before.IDs
	}
	if len(e.Before.IDs) == 0 || e.hasSameID() {
		e.Owner.Others = append(e.Owner.Others, e.Before.Others...)
		e.Before = Party{}
	}
}

// hasSameID takes a placeholder on both sides for two guests, if the later one has an address too.
func (e *Evidence) hasSameID() bool {
	mayBeTwoGuests := e.Before.isGuest() && e.Owner.hasKind(Email)
	return !mayBeTwoGuests && slices.Contains(e.Owner.IDs[0].Names, e.Before.IDs[0].Names[0])
}

func editsWithin(spans []originals.Span, part originals.Span) originals.Span {
	firstFrom := func(at int) int {
		i, _ := slices.BinarySearchFunc(spans, at, func(s originals.Span, at int) int { return s.Start - at })
		return i
	}
	return originals.Span{Start: firstFrom(part.Start), End: firstFrom(part.End)}
}

// party reads the subject and contact fields.
func (r *Reader) party(valueOf fieldValues) Party {
	var p Party
	for _, i := range r.subjects {
		field := &r.contract.Fields[i]
		sent, stored := valueOf(i)
		p.add(NewSubject(r.contract, field, sent, stored))
		if !field.IsContact() {
			p.add(r.addressInSubject(field, sent, stored))
		}
	}
	var lists []contactField
	for _, contact := range r.contacts {
		sent, stored := valueOf(contact.index)
		switch {
		case r.contract.Fields[contact.index].IsContactList():
			lists = append(lists, contact)
		case len(sent) > 0 || len(stored) > 0:
			r.addMarked(&p, contact, sent, stored)
		}
	}
	for _, list := range lists {
		sent, _ := valueOf(list.index)
		r.addList(&p, list, elementsOf(sent))
	}
	return p
}

// addList doubts a list that lacks the row's own value of its kind, as that of the people whom someone invites does.
func (r *Reader) addList(p *Party, list contactField, elements [][]byte) {
	hasOwn := false
	listsOwn := false
	for _, element := range elements {
		listed, ok := r.markedContact(r.contract.Fields[list.index].PII, element, nil)
		for _, own := range p.Others {
			if ok && own.Certainty == Certain && own.Kind() == listed.Kind() {
				hasOwn = true
				listsOwn = listsOwn || slices.Contains(own.Names, listed.Names[0])
			}
		}
	}

	if hasOwn && !listsOwn && !personal.IsFurther(&r.contract.Fields[list.index]) {
		list.whose = max(list.whose, personal.MaybeTheirs)
	}
	for _, element := range elements {
		r.addMarked(p, list, element, nil)
	}
}

// addressInSubject returns a subject's value as a contact, if it is an address or may be the token of one.
func (r *Reader) addressInSubject(field *schemas.Field, sent, stored []byte) (Identifier, bool) {
	if len(sent) == 0 && field.PII == "" {
		sent = stored
	}
	isAddress := bytes.IndexByte(sent, '@') > 0 && bytes.EqualFold(r.soleAddress(sent), sent)
	if !isAddress && !pii.IsToken(sent) {
		return Identifier{}, false
	}
	return NewContact(schemas.PIIEmail, sent, stored)
}

// elementsOf returns the texts in a JSON list.
func elementsOf(list []byte) (texts [][]byte) {
	if !bytes.HasPrefix(list, []byte("[")) || !json.Valid(list) {
		return nil
	}
	for element := range scan.Elements(list) {
		if element[0] != '{' && element[0] != '[' {
			texts = append(texts, kafkakey.Found{JSON: element}.Text())
		}
	}
	return texts
}

func (r *Reader) addMarked(p *Party, field contactField, original, token []byte) {
	contact, ok := r.markedContact(r.contract.Fields[field.index].PII, original, token)
	switch field.whose {
	case personal.Theirs:
		p.add(contact, ok)
	case personal.MaybeTheirs:
		contact.Certainty = Possible
		p.add(contact, ok)
	case personal.Anothers:
		p.ofOtherParties = append(p.ofOtherParties, contact.Names...)
	}
}

// scannedParty reads the scanner's values from a slot on, which is 0 or that of the row before a change.
func (r *Reader) scannedParty(firstSlot int) Party {
	return r.party(func(i int) (sent, stored []byte) {
		return textOf(&r.contract.Fields[i], r.scanner.Text(&r.scanner.Values[firstSlot+i])), nil
	})
}

// markedContact reads a contact field. Of a longer value, such as Ann <ann@mail.example>, it takes the address.
func (r *Reader) markedContact(kind schemas.PII, original, token []byte) (Identifier, bool) {
	whole, ok := NewContact(kind, original, token)
	if !ok || kind != schemas.PIIEmail || original == nil {
		return whole, ok
	}
	address := r.soleAddress(original)
	if address == nil || string(address) == whole.Names[0].Value {
		return whole, true
	}

	part, ok := NewContact(kind, address, token)
	part.Certainty = Likely
	return part, ok
}

// soleAddress returns nil if text has none, or several.
func (r *Reader) soleAddress(text []byte) (address []byte) {
	for found := range r.finder.Find(text, pii.Search{Kinds: pii.Emails}) {
		if address != nil {
			return nil
		}
		address = slices.Clone(pii.NormalContact(found.Value, found.Kind))
	}
	return address
}

func guess(name Name) Identifier { return Identifier{Names: []Name{name}, Certainty: Possible} }

// eachInOriginals visits all that could be an address or a number in a vault row.
func (r *Reader) eachInOriginals(row *originals.Row, visit func(Name)) {
	eachText(row, func(text []byte) {
		r.eachInText(text, func(found pii.Found) { visit(nameOf(found)) })
	})
	r.eachInBinary(withoutFrame(row.Key), noIDs, visit)
}

// eachText visits each part of a vault row that a producer has chosen. Some may be empty.
func eachText(row *originals.Row, visit func([]byte)) {
	for i := range row.Columns {
		visit(row.Columns[i].Value)
	}
	for i := range row.Edits {
		if row.Edits[i].Column == "" {
			visit(row.Edits[i].Was)
		}
	}
	for i := range row.Headers {
		visit([]byte(row.Headers[i].Key))
		visit(row.Headers[i].Value)
	}
	visit(row.Key)
}

func (r *Reader) eachInText(text []byte, visit func(pii.Found)) {
	for piece := range pii.Pieces(text) {
		r.finder.EachContact(piece, visit)
	}
}

func nameOf(found pii.Found) Name {
	return Name{Kind: kindOfContact(found.Kind), Value: string(found.Value)}
}
