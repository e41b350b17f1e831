package erase

import (
	"slices"

	"bronzed/router/erasure"
	"bronzed/schemas/personal"
)

// A row from before a login has only a session or an anonymous id. This file follows those that a person's own rows
// show, and calls each a device. An erasure cannot be undone, so any sign of a second person on one stops that.

// Each device is searched for, and hashed in the ledger, so a robot's sessions must end somewhere.
const mostDevices = 1000

// Devices counts the sessions and anonymous ids in the people's rows.
type Devices struct {
	Followed int `json:"followed"`
	// Shared have been used by somebody else too, so their rows without an id stay.
	Shared int `json:"shared"`
	// TooMany is true if there are more, which were not looked at.
	TooMany bool `json:"too_many"`
}

// isDevice is false of a session that the command has named, which stands for the person as an id does.
func (h *handle) isDevice() bool { return h.kind == erasure.OtherID && !h.isNamed }

// admitDevice counts a further subject's value, and returns false if it is not to be followed.
func (k *knowledge) admitDevice(owner *request, value erasure.Identifier) bool {
	name := value.Names[0]
	if !personal.IsDevice(name.Field) {
		return false
	}
	// A short value may be a placeholder, and a token may stand for one. One that has been followed is neither.
	if name.IsToken() && !k.wasErased(name) || !isUnique(name.Value) {
		return false
	}
	owner.devices++
	return owner.devices <= mostDevices
}

func (k *knowledge) wasErased(name erasure.Name) bool { return k.erased != nil && k.erased.Has(name) }

func (k *knowledge) isSharedDevice(h *handle) bool {
	return h.isShared || k.showsSecondPerson(h)
}

// showsSecondPerson goes by this source's rows alone.
func (k *knowledge) showsSecondPerson(h *handle) bool {
	return k.strangersAmong(h.seen.holders) > 0 || k.unknownPartners(h) > 0
}

// adoptDevice is for a field that both sources have by one name, as Segment's topics have anonymous_id.
func (k *knowledge) adoptDevice(from *knowledge, theirs *handle) {
	name := theirs.names[0]
	if !theirs.isDevice() || !slices.Contains(k.contract.Privacy.Subject, name.Field) {
		return
	}
	own, fits := k.router.Subject(name.Field, name.Value)
	if !fits || own.Kind() != erasure.OtherID {
		return
	}

	h := k.handleLike(own)
	if owner := k.requests[theirs.request.number]; h == nil && k.admitDevice(owner, own) {
		h = k.addHandle(own, owner)
	}
	if h != nil && h.isDevice() && from.showsSecondPerson(theirs) {
		h.isShared = true
	}
}

func (k *knowledge) countDevices() (devices Devices) {
	for _, h := range k.allHandles() {
		switch {
		case !h.isDevice():
		case k.isSharedDevice(h):
			devices.Shared++
		default:
			devices.Followed++
		}
	}
	devices.TooMany = slices.ContainsFunc(k.requests, func(r *request) bool { return r.devices > mostDevices })
	return devices
}
