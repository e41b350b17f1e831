package personal

import (
	"slices"
	"strings"

	"bronzed/schemas"
)

var (
	// selves say that a value is of the person whom a row is about, as friend and recipient do not.
	selves = newTerms(`user customer client person member fan visitor buyer guest subscriber account profile identity
		traits context billing my me x event object before after
		primary secondary alternate additional personal home work login
		alt backup recovery old new previous verified normalized normalised`)
	// otherParties say that a value is of somebody else.
	otherParties = newTerms(`recipient receiver addressee consignee to cc bcc sender from friend invitee invited inviter
		referrer referer referee referral referred seller vendor merchant supplier payee beneficiary giftee
		emergency kin nok guardian spouse partner father mother parent child children
		manager supervisor assignee approver agent driver courier doctor host landlord employer support follower`)
	// ownDestinations end in "to", and are the person's own all the same.
	ownDestinations = newTerms(`bill_to sold_to ship_to reply_to`)

	// devices are what a person's rows have in common before a login.
	devices = newTerms(`session anonymous anon distinct visitor device browser cookie installation pseudo
		sessionid ga_client idfa gaid`)

	further = newTerms(`alternate alt secondary additional backup recovery old previous`)
	// senders are whom a message is about, if it has no subject.
	senders = newTerms(`from sender`)

	ownEmails = newTerms(`email email_address mail mail_address useremail`)
	ownPhones = newTerms(`phone phone_number phone_no telephone tel mobile mobile_number mobile_phone cell cell_phone
		msisdn`)
)

// eitherParty is how to reach a person, or somebody in their address book.
const eitherParty = "contact"

// Whose is what names say of an address or a number.
type Whose uint8

// The answers.
const (
	Theirs      Whose = iota // of the person whom the row is about
	MaybeTheirs              // as contact.email is
	Anothers
)

// OwnContact returns the kind of the value under some nested keys, if their names say that it is, or may be,
// the address or the number of the person whom the row is about. Otherwise the kind is empty.
func OwnContact(keys []string) (schemas.PII, Whose) {
	letters, whose := withoutSelves(keys)
	switch { // terms would take a plural, and a list that no contract marks is seldom one person's
	case ownEmails[letters]:
		return schemas.PIIEmail, whose
	case ownPhones[letters]:
		return schemas.PIIPhone, whose
	}
	return "", Anothers
}

// withoutSelves returns the letters of the words that say what is under some keys, and not whose it is.
func withoutSelves(keys []string) (letters string, whose Whose) {
	for _, key := range keys {
		for _, word := range parseName(key).without(containers).without(selves).words {
			if word == eitherParty {
				whose = MaybeTheirs
			} else {
				letters += word
			}
		}
	}
	return letters, whose
}

// ContactFields says whose each field is that a contract marks as addresses or numbers, by the field's index.
func ContactFields(c *schemas.Contract) map[int]Whose {
	owner := ownerWords(c)
	fields := map[int]Whose{}
	hasOwn := map[schemas.PII]bool{}
	for i := range c.Fields {
		if field := &c.Fields[i]; field.IsContact() || field.IsContactList() {
			fields[i] = whoseField(c, field, owner)
			hasOwn[field.PII] = hasOwn[field.PII] || fields[i] == Theirs
		}
	}

	// A gift_email or a contact.email is the person's own, if the contract has no plainer field.
	for i, whose := range fields {
		if whose == MaybeTheirs && !hasOwn[c.Fields[i].PII] {
			fields[i] = Theirs
		}
	}
	return fields
}

// ownerWords returns what the contract calls the person whom a row is about, such as the seller of seller_id.
// With no subject, that is the party that all of its addresses and numbers are of, or else the sender.
func ownerWords(c *schemas.Contract) []string {
	if c.IDField() != "" {
		return append(wordsOfField(&c.Fields[c.FieldIndex(c.IDField())]), PeopleOf(c.Name, c.IDField()))
	}

	var common, ofSender []string
	isFirst := true
	hasPlainField := false
	for i := range c.Fields {
		if !c.Fields[i].IsContact() {
			continue
		}
		words := wordsOfField(&c.Fields[i])
		hasPlainField = hasPlainField || !slices.ContainsFunc(words, otherParties.has)
		if at := slices.IndexFunc(words, senders.has); at >= 0 {
			ofSender = append(ofSender, words[at])
		}
		if isFirst {
			common = slices.Clone(words)
			isFirst = false
		}
		common = slices.DeleteFunc(common, func(word string) bool { return !slices.Contains(words, word) })
	}
	if hasPlainField {
		return common
	}
	return append(common, ofSender...)
}

func whoseField(c *schemas.Contract, field *schemas.Field, owner []string) Whose {
	if slices.Contains(c.Privacy.Subject, field.Name) {
		return Theirs
	}
	if field.IsContactList() {
		return whoseList(field)
	}

	words := wordsOfField(field)
	for i, word := range words {
		isOwn := slices.Contains(owner, word) || i > 0 && ownDestinations[words[i-1]+word]
		if !isOwn && (otherParties.has(word) || word == eitherParty+"s") {
			return Anothers
		}
	}
	if isPlain(field, owner) {
		return Theirs
	}
	return MaybeTheirs
}

// isPlain is true of email, billing_email and contact_email, and not of gift_email or contact.email.
func isPlain(field *schemas.Field, owner []string) bool {
	keys := []string{field.Name}
	if paths := field.Paths(); len(paths) > 0 {
		keys = nil
		for _, step := range paths[0].Steps {
			keys = append(keys, step.Key)
		}
	}

	_, ofParents := withoutSelves(keys[:max(0, len(keys)-1)])
	letters, _ := withoutSelves(keys)
	for _, word := range append(owner, "") {
		rest := strings.TrimPrefix(letters, word)
		if ownEmails[rest] || ownPhones[rest] {
			return ofParents == Theirs
		}
	}
	return false
}

// whoseList takes emails[] for one person's, and neither cc[] nor users[].email.
func whoseList(field *schemas.Field) (whose Whose) {
	for _, path := range field.Paths() {
		var keys []string
		for _, step := range path.Steps {
			if step.IsElement {
				break
			}
			keys = append(keys, step.Key)
		}
		letters, ofPath := withoutSelves(keys)
		if !ownEmails.has(letters) && !ownPhones.has(letters) {
			return Anothers
		}
		whose = max(whose, ofPath)
	}
	return whose
}

// IsDevice reports whether a field is named for a session or a device, as anonymous_id is and agent_id is not.
func IsDevice(field string) bool { return devices.hasRun(Words(field)) }

// IsFurther reports whether a field's name says that it holds more of the person's own, as alternate_emails does.
func IsFurther(field *schemas.Field) bool {
	return slices.ContainsFunc(wordsOfField(field), further.has)
}

// wordsOfField returns those of its name and of its paths.
func wordsOfField(field *schemas.Field) []string {
	words := Words(field.Name)
	for _, path := range field.Paths() {
		for _, step := range path.Steps {
			words = append(words, Words(step.Key)...)
		}
	}
	return words
}

// PeopleOf returns what a source calls the people whom its ids name, such as "customer" for
// the field customer_id, or for id in shop_customers. It is empty if neither name says.
func PeopleOf(source, idField string) string {
	for _, key := range []string{idField, source} {
		last := parseName(key).without(identifiers).without(containers).last()
		for _, word := range []string{last, last[:max(0, len(last)-1)]} {
			if people[word] && people.has(last) {
				return word
			}
		}
	}
	return ""
}
