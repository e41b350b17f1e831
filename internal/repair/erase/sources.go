package erase

import (
	"context"
	"fmt"
	"slices"

	"bronzed/router/erasure"
	"bronzed/schemas"
	"bronzed/schemas/personal"
)

// This file has what one source shows of a person count in the others.

// searchTogether searches each source, until none has anything to tell another.
func searchTogether(ctx context.Context, searches []*search) error {
	hasUnsearched := func(s *search) bool { return len(s.known.unsearched) > 0 }
	for {
		for _, s := range searches {
			if err := s.run(ctx); err != nil {
				return inSource(s.source.Contract, err)
			}
		}
		for _, from := range searches {
			for _, to := range searches {
				if to != from {
					to.known.adopt(from.known)
				}
			}
		}
		if !slices.ContainsFunc(searches, hasUnsearched) {
			return nil
		}
	}
}

func inSource(c *schemas.Contract, err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("%s: %w", c.Name, err)
}

// adopt takes over the addresses and numbers that another source has, and its ids where they mean the same.
func (k *knowledge) adopt(from *knowledge) {
	for _, theirs := range from.allHandles() {
		if theirs.kind == erasure.OtherID {
			k.adoptDevice(from, theirs)
		} else {
			k.adoptHandle(theirs, from.standing(theirs))
		}
	}

	hasSameIDs := haveSameIDs(from.contract, k.contract)
	for _, theirs := range from.requests {
		if hasSameIDs && theirs.hasID {
			own := k.requests[theirs.number]
			own.hasID = true
			own.isIDDeduced = own.isIDDeduced || theirs.isIDDeduced
		}
	}
	for _, known := range from.ids {
		id := known.id.Names[0]
		if id.IsToken() || k.contract.IDField() == "" || !hasSameIDs && !isUnique(id.Value) {
			continue
		}
		if own, fits := k.router.Subject(k.contract.IDField(), id.Value); fits {
			k.addID(own, k.requests[known.request.number])
		}
	}
}

func (k *knowledge) adoptHandle(theirs *handle, standing standing) {
	h := k.handleLike(theirs.original)
	if standing != keep && len(theirs.original.Names) > 0 {
		h = k.addHandle(theirs.original, k.requests[theirs.request.number])
		h.certainty = max(h.certainty, theirs.certainty)
		h.isShared = h.isShared || standing == removeValue
	}
	if h != nil {
		h.seen.inGuests = max(h.seen.inGuests, theirs.seen.inGuests)
	}
}

// isUnique reports whether an id is too long for another source to have given it to somebody else.
func isUnique(id string) bool {
	const shortestUnique = 12
	return len(id) >= shortestUnique && !IsNumber(id)
}

// haveSameIDs reports whether two sources know each person by the same id.
func haveSameIDs(a, b *schemas.Contract) bool {
	if a.IDField() != "" && a.IDField() != "id" && a.IDField() == b.IDField() {
		return true
	}
	return PeopleOf(a) != "" && PeopleOf(a) == PeopleOf(b)
}

// PeopleOf returns what a contract calls the people whom its ids name, such as "customer". It may be empty.
func PeopleOf(c *schemas.Contract) string {
	if c.IDField() == "" {
		return ""
	}
	return personal.PeopleOf(c.Name, c.IDField())
}
