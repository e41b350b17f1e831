package erase

import (
	"bronzed/router/erasure"
	"bronzed/schemas"
)

const (
	// A value that more people than this have too is taken for a placeholder, such as a shop's own number.
	// So is one that guests give beside more unknown ones than this. Fewer may be the person's own.
	mostSharers = 2
	// With more contacts than this under names such as customer.email, a person's rows are about other people.
	mostGuesses = 5
	// Past this many, it is plain that a value is nobody's, and the search for it ends.
	mostCounted = 100
)

// handle is what a person is known by besides an id: an e-mail address, a phone number,
// or the value of a further subject field, such as a session.
type handle struct {
	kind    erasure.Kind
	request *request
	// names are its value, and its token under each key that there has been.
	names []erasure.Name
	// spellings are a number's other forms. They must go, but make no row the person's.
	spellings []erasure.Name
	// original has no names if only tokens are known.
	original erasure.Identifier

	// certainty is the highest with which the person's own rows give it, in this source or another.
	certainty erasure.Certainty
	isNamed   bool // by the command
	isShared  bool // another source has shown that others have it too
	// isConfirmed is set of a name that stands for one person, so that its rows show their other contacts.
	isConfirmed bool

	seen sightings
}

// sightings is what the rows with a handle have shown.
type sightings struct {
	// anywhere and inGuests are the highest certainty with which any row has it, and one that shows no owner.
	anywhere, inGuests erasure.Certainty
	withOwnID          bool
	// holders have it in a marked field, and guessed elsewhere. Of those, sameIDs are the very address.
	holders, guessed, sameIDs idSet
	// partners are the contacts beside it, in the rows of guests.
	partners map[erasure.Name]bool
}

// idSet has ids by their first names.
type idSet map[erasure.Name]erasure.Identifier

func (s idSet) add(id erasure.Identifier) {
	if len(s) < mostCounted {
		s[id.Names[0]] = id
	}
}

func newHandle(kind erasure.Kind, r *request) *handle {
	seen := sightings{holders: idSet{}, guessed: idSet{}, sameIDs: idSet{}, partners: map[erasure.Name]bool{}}
	return &handle{kind: kind, request: r, seen: seen}
}

// isGuess is true unless the command or a marked field says that the handle is the person's.
func (h *handle) isGuess() bool { return !h.isNamed && h.certainty < erasure.Certain }

func (h *handle) isSeen() bool { return h.seen.anywhere > erasure.Unseen }

// admitHandle counts a new value in one of a person's rows, and returns false if it is to be no handle of theirs.
func (k *knowledge) admitHandle(owner *request, value erasure.Identifier, certainty erasure.Certainty) bool {
	switch {
	case value.Kind() == erasure.OtherID:
		return k.admitDevice(owner, value)
	case !value.Kind().IsContact():
		return false
	case certainty == erasure.Certain:
		return true
	}
	owner.guesses++
	return owner.guesses <= mostGuesses
}

// noteRow records who has the handle.
func (h *handle) noteRow(party *erasure.Party, value erasure.Identifier, isOwn bool) {
	seen := &h.seen
	seen.anywhere = max(seen.anywhere, value.Certainty)
	if h.isNobodys() || party.IsOverruled(value) {
		return
	}
	if len(party.IDs) == 0 {
		h.noteGuest(party, value, isOwn)
		return
	}

	id := party.IDs[0]
	if value.Spells(id) {
		seen.sameIDs.add(id)
	}
	switch {
	case isOwn:
		seen.withOwnID = true
	case value.Certainty == erasure.Certain:
		seen.holders.add(id)
	default:
		seen.guessed.add(id)
	}
}

func (h *handle) noteGuest(party *erasure.Party, value erasure.Identifier, isOwn bool) {
	if !h.kind.IsContact() && !h.isDevice() {
		return
	}
	if !isOwn {
		h.seen.inGuests = max(h.seen.inGuests, value.Certainty)
	}
	for _, beside := range party.Others {
		isAddressBesideNumber := h.kind == erasure.Phone && beside.Kind() == erasure.Email && !party.IsOverruled(beside)
		if isAddressBesideNumber || beside.Kind().IsContact() && (beside.Certainty == erasure.Certain || h.isDevice()) {
			h.seen.partners[beside.Stored()] = true
		}
	}
}

// isNobodys is true once so many have the handle that no more need be counted.
func (h *handle) isNobodys() bool {
	return len(h.seen.holders) >= mostCounted || len(h.seen.partners) >= mostCounted
}

func (h *handle) tokens() (tokens []string) {
	for _, name := range h.names {
		if name.IsToken() {
			tokens = append(tokens, name.Value)
		}
	}
	return tokens
}

// standing is what an erasure does about a handle.
type standing uint8

const (
	keep        standing = iota
	removeValue          // it goes wherever it is, but makes no row the person's
	removeRows           // a row that has it and no id is the person's, too
)

func (k *knowledge) standing(h *handle) standing {
	others := k.countOthers(h)
	switch {
	case h.isDevice() && !k.isSharedDevice(h):
		return removeRows
	case h.kind == erasure.OtherID && !h.isConfirmed, h.isGuess() && h.request.guesses > mostGuesses:
		return keep
	case others == 0 && !h.isShared:
		return removeRows
	case h.certainty == erasure.Certain && others <= mostSharers:
		return removeValue
	}
	return keep
}

// countOthers counts the people who have the handle too, and are not meant.
func (k *knowledge) countOthers(h *handle) int {
	others := k.strangersAmong(h.seen.holders)
	if h.isGuess() { // one guess is as good as another
		others += k.strangersAmong(h.seen.guessed)
	}
	if unknown := k.unknownPartners(h); unknown > mostSharers {
		others += unknown
	}

	// What may be in the person's address book belongs to the guest who plainly gives it as their own.
	if h.isGuess() && h.certainty == erasure.Possible && h.seen.inGuests > erasure.Possible {
		others = max(others, 1)
	}
	return others
}

func (k *knowledge) unknownPartners(h *handle) (count int) {
	for name := range h.seen.partners {
		if k.handles[name] == nil {
			count++
		}
	}
	return count
}

func (k *knowledge) strangersAmong(ids idSet) (count int) {
	for _, id := range ids {
		if k.knownAs(id) == nil {
			count++
		}
	}
	return count
}

// isSureAddress is false of a phone number, as a household shares one.
func (h *handle) isSureAddress() bool { return h.kind == erasure.Email && !h.isGuess() && !h.isShared }

// soleHolder returns the one id that has a handle by which the person is surely known.
func (k *knowledge) soleHolder(h *handle) (erasure.Identifier, bool) {
	if !h.isSureAddress() && !h.isConfirmed {
		return erasure.Identifier{}, false
	}

	ids := h.seen.holders
	if h.seen.anywhere < erasure.Certain {
		ids = h.seen.guessed
	}
	if len(ids) != 1 || k.countOthers(h) > len(h.seen.holders) || h.seen.withOwnID {
		return erasure.Identifier{}, false
	}
	for _, id := range ids {
		return id, true
	}
	return erasure.Identifier{}, false
}

// Shared is a value that so many other people have too that it names nobody.
type Shared struct {
	// Kind is "subject" for the value of a subject field, which has no Token.
	Kind   schemas.PII `json:"kind"`
	Token  string      `json:"token"`
	Others int         `json:"others"`
	// Named is true of one that was asked for.
	Named bool `json:"named"`
}

// skipped returns the handles that an erasure leaves where they are, because of who else has them.
func (k *knowledge) skipped() []Shared {
	skipped := []Shared{} // which JSON shows as [], and not as null
	for _, h := range k.allHandles() {
		others := k.countOthers(h)
		switch {
		case others == 0 || k.standing(h) != keep:
		case h.kind.IsContact():
			skipped = append(
				skipped,
				Shared{Kind: h.kind.PII(), Token: h.tokens()[0], Others: others, Named: h.isNamed},
			)
		case h.isNamed && !h.request.hasID:
			skipped = append(skipped, Shared{Kind: "subject", Others: others, Named: true})
		}
	}
	return skipped
}

// alsoOfOthers returns the person's addresses that other ids have as their own. Those may be the person's too.
func (k *knowledge) alsoOfOthers() []Shared {
	shared := []Shared{}
	for _, h := range k.allHandles() {
		others := k.strangersAmong(h.seen.holders)
		if h.kind == erasure.Email && others > 0 && k.standing(h) == removeValue {
			shared = append(shared, Shared{Kind: h.kind.PII(), Token: h.tokens()[0], Others: others, Named: h.isNamed})
		}
	}
	return shared
}

// countContacts counts the addresses and numbers that an erasure removes.
func (k *knowledge) countContacts() (count int) {
	for _, h := range k.allHandles() {
		if h.kind.IsContact() && k.standing(h) != keep {
			count++
		}
	}
	return count
}
