package pii

import (
	"bytes"
	"iter"
	"unicode"

	"bronzed/schemas"
	"bronzed/schemas/personal"
)

// Kinds is a set of the kinds of value that can be found in text.
type Kinds uint8

// The kinds.
const (
	Emails              Kinds = 1 << iota
	InternationalPhones       // with a + before them
	IPs
	LowIPs // with IPs, those too that could be a version, such as 8.8.4.4
	IBANs
	SocialSecurityNumbers
	LooseNumbers // cards and national phone numbers, which an id may pass for by chance
	Labelled     // values after a personal name, as in a query or in broken JSON; and the name before an <address>

	Contacts   = Emails | InternationalPhones
	InIDs      = Contacts | IPs | IBANs | SocialSecurityNumbers | Labelled
	Everything = InIDs | LooseNumbers

	numberKinds = IPs | LowIPs | IBANs | SocialSecurityNumbers | LooseNumbers
)

// KindsIn returns what to look for in a value, given what its key says that it is.
func KindsIn(content personal.Content) Kinds {
	kinds := Everything
	if content&personal.ID != 0 {
		kinds &^= LooseNumbers
	}
	if content&personal.ProductCode != 0 {
		kinds &^= SocialSecurityNumbers
	}
	if content&personal.Version != 0 {
		kinds &^= IPs
	}
	if content&personal.Host != 0 {
		kinds |= LowIPs
	}
	return kinds
}

// Search says what to look for in a text.
type Search struct {
	Kinds Kinds
	// Named is what the name that the text stands under says of it.
	Named personal.Verdict
	// Scope is that of the keys of an object in the text.
	Scope personal.Scope
}

// SearchUnder returns the search for a value that no field declares.
func SearchUnder(key personal.Judgement) Search {
	return Search{Kinds: KindsIn(key.Content), Named: key.Verdict, Scope: key.Inside}
}

// Found is a personal value at text[Start:End].
type Found struct {
	Start, End int
	Kind       schemas.PII
	Value      []byte // spelled plainly
}

// Finder finds personal values in text, in time linear in it. The zero Finder knows no national phone numbers.
type Finder struct {
	regions  []region
	unmasked unmasked
	judged   map[scopedName]personal.Judgement
	compact  []byte // a number without its spaces
	groups   []digitGroup
}

// NewFinder returns a Finder for the phone numbers of some regions, such as GB.
func NewFinder(regions []string) Finder { return Finder{regions: regionsOf(regions)} }

// Release drops the buffers, which a large text may have stretched.
func (f *Finder) Release() { f.unmasked = unmasked{} }

// Find yields what is in text, in order. A value is valid until the next is yielded.
func (f *Finder) Find(text []byte, search Search) iter.Seq[Found] {
	return func(yield func(Found) bool) {
		if IsNamed(text, search.Named) {
			f.findNamed(text, search.Named.Kind, yield)
		} else {
			f.findByValue(text, search.Kinds, search.Scope, yield)
		}
	}
}

// FindsAny reports whether Find would yield anything.
func (f *Finder) FindsAny(text []byte, search Search) bool {
	for range f.Find(text, search) {
		return true
	}
	return false
}

// findNamed yields all of a text that is personal by its name. The addresses and international numbers in it
// come by themselves, so that they get the tokens that they have everywhere else.
func (f *Finder) findNamed(text []byte, kind schemas.PII, yield func(Found) bool) {
	done := 0
	yieldUpTo := func(end int) bool {
		rest := text[done:end]
		return !hasWord(rest) || yield(Found{Start: done, End: end, Kind: schemas.PIIText, Value: rest})
	}

	goesOn := true
	f.findByValue(text, Contacts, personal.Scope{}, func(found Found) bool {
		goesOn = yieldUpTo(found.Start) && yield(found)
		done = found.End
		return goesOn
	})
	switch {
	case done == 0:
		yield(Found{End: len(text), Kind: kind, Value: text})
	case goesOn:
		yieldUpTo(len(text))
	}
}

func hasWord(text []byte) bool {
	return bytes.ContainsFunc(text, func(r rune) bool { return unicode.IsLetter(r) || unicode.IsDigit(r) })
}

func (f *Finder) findByValue(text []byte, kinds Kinds, scope personal.Scope, yield func(Found) bool) {
	clues := cluesIn(text)
	kinds = kinds.possibleIn(text, clues)
	if kinds == 0 {
		return
	}
	if clues&hasMask == 0 {
		f.findInPlain(plainText{text: text}, kinds, scope, yield)
		return
	}

	f.unmasked.read(text)
	plain := plainText{text: f.unmasked.plain, sent: text, origin: f.unmasked.origin}
	f.findInPlain(plain, kinds, scope, func(found Found) bool {
		found.Start = int(f.unmasked.origin[found.Start])
		found.End = int(f.unmasked.origin[found.End])
		return yield(found)
	})
}

func (f *Finder) findInPlain(plain plainText, kinds Kinds, scope personal.Scope, yield func(Found) bool) {
	search := plainSearch{
		text:    plain.text,
		kinds:   kinds,
		numbers: numberSearch{finder: f, text: plain.text, kinds: kinds},
	}
	if kinds&Labelled != 0 {
		search.labelled = f.readLabelled(plain, scope)
	}
	search.fromEmails(yield)
}

// plainSearch searches for one kind after another, each in the gaps that the surer ones leave: e-mail
// addresses, the names before those, international phone numbers, labelled values, and other numbers. Each method
// starts from one of those kinds, and returns false once yield has.
type plainSearch struct {
	text     []byte
	kinds    Kinds
	labelled []labelledValue // those that are not yet passed
	numbers  numberSearch
}

func (s *plainSearch) fromEmails(yield func(Found) bool) bool {
	from := 0
	for s.kinds&Emails != 0 {
		email, ok := nextEmail(s.text, from)
		if !ok {
			break
		}
		if !s.fromDisplayNames(from, email.Start, yield) || !yield(email) {
			return false
		}
		from = email.End
	}
	return s.fromDisplayNames(from, len(s.text), yield)
}

func (s *plainSearch) fromDisplayNames(from, to int, yield func(Found) bool) bool {
	for s.kinds&Labelled != 0 {
		name, ok := nextDisplayName(s.text, from, to)
		if !ok {
			break
		}
		if !s.fromPhones(from, name.Start, yield) || !yield(name) {
			return false
		}
		from = name.End
	}
	return s.fromPhones(from, to, yield)
}

func (s *plainSearch) fromPhones(from, to int, yield func(Found) bool) bool {
	for s.kinds&InternationalPhones != 0 {
		phone, ok := nextInternationalPhone(s.text[:to], from)
		if !ok {
			break
		}
		if !s.fromLabelled(from, phone.Start, yield) || !yield(phone) {
			return false
		}
		from = phone.End
	}
	return s.fromLabelled(from, to, yield)
}

func (s *plainSearch) fromLabelled(from, to int, yield func(Found) bool) bool {
	for len(s.labelled) > 0 && s.labelled[0].start < to {
		value := s.labelled[0]
		if part, ok := value.between(s.text, from, to); ok {
			if !s.numbers.find(from, part.Start, yield) || !yield(part) {
				return false
			}
			from = part.End
		}
		if value.end > to {
			break // the next gap may have more of it
		}
		s.labelled = s.labelled[1:]
	}
	return s.numbers.find(from, to, yield)
}

func indexFrom(text []byte, from int, b byte) int {
	n := bytes.IndexByte(text[from:], b)
	if n < 0 {
		return -1
	}
	return from + n
}
