package erase

import (
	"fmt"
	"slices"

	"bronzed/router"
	"bronzed/router/erasure"
	"bronzed/schemas"
)

// Some producers give every guest the same id. This file keeps one guest's address from leading to all the others.

// An id with more addresses than this is taken for a placeholder that is not among the known ones.
const mostAddresses = 5

// storedPlaceholders returns the known placeholders as bronze has them, which is as tokens if the id is personal.
func storedPlaceholders(c *schemas.Contract, r *router.Router) (stored []string) {
	if c.IDField() == "" {
		return nil
	}
	for _, placeholder := range erasure.PlaceholderIDs {
		id, fits := r.Subject(c.IDField(), placeholder)
		if fits && !slices.Contains(stored, id.Stored().Value) {
			stored = append(stored, id.Stored().Value)
		}
	}
	return stored
}

// withoutPlaceholder makes a guest of a party whose id is one, unless the command has named that id.
func (k *knowledge) withoutPlaceholder(party *erasure.Party) *erasure.Party {
	if len(party.IDs) == 0 || k.knownAs(party.IDs[0]) != nil {
		return party
	}
	id := party.IDs[0]
	if !id.IsPlaceholder() && !slices.Contains(k.placeholders, id.Stored().Value) {
		return party
	}
	guest := *party
	guest.IDs = nil
	return &guest
}

// checkDeducedIDs fails if an address has led to an id that seems to be many people's.
func (k *knowledge) checkDeducedIDs() error {
	addresses := map[*request]int{}
	for _, h := range k.allHandles() {
		if h.kind == erasure.Email && h.seen.withOwnID && !h.isGuess() {
			addresses[h.request]++
		}
	}
	for _, r := range k.requests {
		if r.isIDDeduced && addresses[r] > mostAddresses {
			return fmt.Errorf("the person's rows have an id that has over %d addresses, so it may be every guest's. "+
				"If it is one person's, give it with --subject", mostAddresses)
		}
	}
	return nil
}
