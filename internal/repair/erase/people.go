package erase

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"unicode"

	"bronzed/internal/repair/rewrite"
	"bronzed/router"
	"bronzed/router/erasure"
	"bronzed/schemas"
	"bronzed/schemas/personal"
	"bronzed/warehouse"
)

// People are named by the value of any subject field, by e-mail address, or both.
type People struct {
	IDs, Emails []string
}

// IsBlank reports whether an id or an address has no visible character.
func IsBlank(name string) bool {
	return !strings.ContainsFunc(name, func(r rune) bool { return unicode.IsGraphic(r) && !unicode.IsSpace(r) })
}

// IsNumber reports whether an id is one that each table counts by itself, so that it names another person in each.
func IsNumber(id string) bool { return strings.Trim(id, "+-0123456789 ") == "" }

// CheckID fails if no source has a subject field that can hold an id.
func CheckID(id string, contracts []*schemas.Contract) error {
	err := fmt.Errorf("the contract of %s has no pii.subject, so people can be found only by --email",
		contracts[0].Name)
	for _, contract := range contracts {
		for _, name := range contract.Privacy.Subject {
			if _, fits := erasure.NormalSubject(&contract.Fields[contract.FieldIndex(name)], []byte(id)); fits {
				return nil
			}
			err = fmt.Errorf("one of the ids is not a whole number, which %s must be", name)
		}
	}
	return err
}

// request is one of the names that the command was given. Each stands for one person.
type request struct {
	number int // the same in every source
	// asked is what the name stands for, if it is an id or an address.
	asked []erasure.Name
	// otherIDs is what else it may stand for.
	otherIDs []*handle
	// hasID is true once a row has shown the person's id, in this source or in one with the same ids.
	// No handle gives them another id then.
	hasID bool
	// isIDDeduced is true if the command gave no id, but an address or a session that led to one.
	isIDDeduced bool
	// guesses counts the person's contacts that no marked field has, and devices their sessions and the like.
	guesses, devices int
}

// knownID is an id of one of the people.
type knownID struct {
	id      erasure.Identifier
	request *request
}

// knowledge is what is known so far of the people in one source. It is not safe for concurrent use.
type knowledge struct {
	contract *schemas.Contract
	router   *router.Router // it only makes tokens

	requests []*request
	ids      map[erasure.Name]*knownID // by each of its names
	handles  map[erasure.Name]*handle  // likewise
	// placeholders has the ids such as "guest", as bronze has them.
	placeholders []string
	// erased has the names of earlier erasures, and is nil if there were none.
	erased *erasure.Matcher
	// unsearched has the names that are yet to be searched for, each with its handle if it has one.
	unsearched map[erasure.Name]*handle
	// round counts the times that some were taken from it.
	round int
}

func newKnowledge(source rewrite.Source, people People) (*knowledge, error) {
	if slices.ContainsFunc(slices.Concat(people.IDs, people.Emails), IsBlank) {
		return nil, errors.New("an id or an address is blank")
	}
	r, err := router.New(source.Contract, source.Routing)
	if err != nil {
		return nil, err
	}
	k := &knowledge{
		contract:     source.Contract,
		router:       r,
		ids:          map[erasure.Name]*knownID{},
		handles:      map[erasure.Name]*handle{},
		unsearched:   map[erasure.Name]*handle{},
		placeholders: storedPlaceholders(source.Contract, r),
	}

	for _, id := range people.IDs {
		k.requestSubject(id)
	}
	for _, email := range people.Emails {
		if err := k.requestEmail(email); err != nil {
			return nil, err
		}
	}
	return k, nil
}

func (k *knowledge) newRequest() *request {
	r := &request{number: len(k.requests)}
	k.requests = append(k.requests, r)
	return r
}

func (k *knowledge) requestSubject(value string) {
	r := k.newRequest()
	for _, field := range k.contract.Privacy.Subject {
		subject, fits := k.router.Subject(field, value)
		if !fits {
			continue
		}
		if subject.Kind() == erasure.ID {
			r.asked = append(r.asked, subject.Names[0])
			k.addID(subject, r)
			continue
		}
		other := k.addHandle(subject, r)
		other.isNamed = true
		r.otherIDs = append(r.otherIDs, other)
	}
}

func (k *knowledge) requestEmail(email string) error {
	address, ok := erasure.NewContact(schemas.PIIEmail, []byte(email), nil)
	if !ok {
		return errors.New("one of the addresses is not valid: it needs an @, with something on each side")
	}
	r := k.newRequest()
	r.asked = append(r.asked, address.Names[0])
	k.addHandle(address, r).isNamed = true
	return nil
}

// knownAs returns nil unless an id is one of the people's.
func (k *knowledge) knownAs(id erasure.Identifier) *knownID {
	for _, name := range id.Names {
		if known := k.ids[name]; known != nil {
			return known
		}
	}
	return nil
}

// addID also takes further names of an id that is known, such as its token under an earlier key.
func (k *knowledge) addID(id erasure.Identifier, r *request) {
	known := &knownID{id: id, request: r}
	for _, name := range id.Names {
		if k.ids[name] == nil {
			k.ids[name] = known
			k.unsearched[name] = nil
		}
	}
}

func (k *knowledge) handleLike(value erasure.Identifier) *handle {
	for _, name := range value.Names {
		if h := k.handles[name]; h != nil {
			return h
		}
	}
	return nil
}

// addHandle returns the handle that has one of a value's names, having given it the others.
func (k *knowledge) addHandle(value erasure.Identifier, r *request) *handle {
	h := k.handleLike(value)
	if h == nil {
		h = newHandle(value.Kind(), r)
	}

	names := value.Names
	if first := names[0]; value.Kind().IsContact() && !first.IsToken() && k.handles[first] == nil {
		h.original = value
		names = append(slices.Clone(names), k.router.TokenOf(first))
		for _, spelling := range value.OtherSpellings(k.contract) {
			h.spellings = append(h.spellings, spelling)
			k.unsearched[spelling] = h
		}
	}
	for _, name := range names {
		if k.handles[name] == nil {
			k.handles[name] = h
			h.names = append(h.names, name)
			k.unsearched[name] = h
		}
	}
	return h
}

// learn takes in what a row says.
func (k *knowledge) learn(e *erasure.Evidence) {
	for _, party := range []*erasure.Party{&e.Owner, &e.Before} {
		if len(party.IDs) <= 1 { // or else there is no telling whose each contact is
			k.learnOf(k.withoutPlaceholder(party))
		}
	}
}

func (k *knowledge) learnOf(party *erasure.Party) {
	owner, ofRow := k.ownerOf(party)
	if owner != nil && len(party.IDs) > 0 {
		owner.hasID = true
		k.addID(party.IDs[0], owner)
	}

	for _, value := range party.Others {
		certainty := min(value.Certainty, ofRow)
		if k.handleLike(value) == nil && (owner == nil || !k.admitHandle(owner, value, certainty)) {
			continue
		}
		h := k.addHandle(value, owner)
		h.certainty = max(h.certainty, certainty)
		h.noteRow(party, value, owner != nil)
	}
}

// ownerOf returns the person whose further contacts a row shows, or nil. It is only
// likely if just an address ties the row to them, which someone else may have given.
func (k *knowledge) ownerOf(party *erasure.Party) (owner *request, certainty erasure.Certainty) {
	if len(party.IDs) > 0 {
		if known := k.knownAs(party.IDs[0]); known != nil {
			return known.request, erasure.Certain
		}
		return nil, erasure.Unseen
	}

	for _, value := range party.Others {
		h := k.handleLike(value)
		switch {
		case h == nil || !h.isConfirmed || party.IsOverruled(value):
		case h.kind == erasure.OtherID:
			return h.request, erasure.Certain
		default:
			owner = h.request
			certainty = erasure.Likely
		}
	}
	return owner, certainty
}

// settle draws the conclusions that need all rows of a name. Call it when no name is unsearched. It may add some.
func (k *knowledge) settle() {
	for _, r := range k.requests {
		k.confirmOtherIDs(r)
	}
	for _, h := range k.allHandles() {
		k.adoptSameIDs(h)
		if holder, ok := k.soleHolder(h); ok && !h.request.hasID {
			h.request.hasID = true
			h.request.isIDDeduced = true
			k.addID(holder, h.request)
		}
		if h.isNamed && h.kind == erasure.Email && k.standing(h) == removeRows {
			k.confirm(h)
		}
	}
}

// adoptSameIDs is for a source whose ids are addresses. However such an id is spelt, it is the address's owner.
func (k *knowledge) adoptSameIDs(h *handle) {
	ids := h.seen.sameIDs
	isOneKnown := k.strangersAmong(ids) < len(ids)
	if !h.isNamed && !isOneKnown && (!h.isSureAddress() || h.request.hasID) {
		return
	}
	for _, id := range ids {
		h.request.hasID = true
		// Quarantined bytes show an id without its token, and only that may be sent to the warehouse.
		if stored, fits := k.router.Subject(k.contract.IDField(), id.Names[0].Value); fits {
			k.addID(stored, h.request)
		}
		k.addID(id, h.request)
	}
}

// confirmOtherIDs takes a name for the value of a further subject field, if it is nobody's id.
func (k *knowledge) confirmOtherIDs(r *request) {
	isSeen := slices.ContainsFunc(r.otherIDs, (*handle).isSeen)
	for _, h := range r.otherIDs {
		// Where no row has the name yet, one may be waiting in the topic.
		mayBeMeant := h.isSeen() || !isSeen && !IsNumber(h.names[0].Value)
		if !r.hasID && mayBeMeant && k.strangersAmong(h.seen.holders) <= 1 {
			k.confirm(h)
		}
	}
}

// confirm has a name's rows read again, for the further contacts that they show.
func (k *knowledge) confirm(h *handle) {
	if h.isConfirmed {
		return
	}
	h.isConfirmed = true
	for _, name := range h.names {
		k.unsearched[name] = h
	}
}

// takeUnsearched returns the names to search for next.
func (k *knowledge) takeUnsearched() map[erasure.Name]*handle {
	names := k.unsearched
	k.unsearched = map[erasure.Name]*handle{}
	if len(names) > 0 {
		k.round++
	}
	return names
}

// allHandles returns each once, in an order that does not change from run to run.
func (k *knowledge) allHandles() []*handle {
	all := slices.Collect(maps.Values(k.handles))
	slices.SortFunc(all, func(a, b *handle) int {
		return strings.Compare(a.names[0].Field+a.names[0].Value, b.names[0].Field+b.names[0].Value)
	})
	return slices.Compact(all)
}

// allNames returns every name of the people, each with its handle if it has one.
func (k *knowledge) allNames() map[erasure.Name]*handle {
	names := map[erasure.Name]*handle{}
	for name := range k.ids {
		names[name] = nil
	}
	for _, h := range k.allHandles() {
		for _, name := range slices.Concat(h.names, h.spellings) {
			names[name] = h
		}
	}
	return names
}

// names returns those that make a row the people's, and the further values of theirs that must go.
func (k *knowledge) names() (owning, values []erasure.Name) {
	owning = slices.Collect(maps.Keys(k.ids))
	for _, h := range k.allHandles() {
		switch k.standing(h) {
		case removeRows:
			owning = append(owning, h.names...)
			values = append(values, h.spellings...)
		case removeValue:
			values = slices.Concat(values, h.names, h.spellings)
		case keep:
		}
	}
	return owning, values
}

// entry returns the people as a list has them.
func (k *knowledge) entry(hasher *erasure.Matcher, events bool) erasure.Entry {
	owning, values := k.names()
	return erasure.Entry{
		Hashes:  hashAll(hasher, owning),
		Values:  hashAll(hasher, values),
		Events:  events,
		Horizon: erasure.AllTime,
	}
}

func hashAll(hasher *erasure.Matcher, names []erasure.Name) (hashes []string) {
	for _, name := range names {
		hashes = append(hashes, hasher.Hash(name))
	}
	slices.Sort(hashes)
	return slices.Compact(hashes)
}

// asked returns what the people were named by.
func (k *knowledge) asked() (names []erasure.Name) {
	for _, r := range k.requests {
		names = append(names, r.asked...)
		for _, h := range r.otherIDs {
			if h.isConfirmed {
				names = append(names, h.names[0])
			}
		}
	}
	return names
}

// inBronze returns the people as bronze has them, with the handles that pass a test.
func (k *knowledge) inBronze(wanted func(*handle) bool) warehouse.People {
	people := warehouse.People{Contract: k.contract, OtherIDs: map[string][]string{}, NoIDs: k.placeholders}
	for _, known := range k.ids {
		people.IDs = append(people.IDs, known.id.Stored().Value)
	}
	for _, h := range k.allHandles() {
		switch {
		case !wanted(h):
		case h.kind == erasure.OtherID:
			stored := h.names[len(h.names)-1]
			people.OtherIDs[stored.Field] = append(people.OtherIDs[stored.Field], stored.Value)
		default:
			people.Tokens = append(people.Tokens, h.tokens()...)
		}
	}
	slices.Sort(people.IDs)
	people.IDs = slices.Compact(people.IDs)
	return people
}

// owners is inBronze with what makes a row theirs, whatever else the row has. SQL can go by that.
func (k *knowledge) owners() warehouse.People {
	people := k.inBronze(func(h *handle) bool {
		mayBeInStrangersRow := h.kind == erasure.Phone && k.unknownPartners(h) > 0
		return k.standing(h) == removeRows && !mayBeInStrangersRow
	})

	// A token counts only in the owner's own fields, and not as a recipient's.
	for i, whose := range personal.ContactFields(k.contract) {
		if field := &k.contract.Fields[i]; whose == personal.Theirs && field.IsContact() {
			people.OtherIDs[field.Name] = append(people.OtherIDs[field.Name], people.Tokens...)
		}
	}
	people.Tokens = nil
	return people
}
