package scan

import (
	"hash/maphash"

	"bronzed/router/internal/pii"
)

// cleanTexts has short texts in which a search has lately found nothing. Codes such as
// JP1-102 come again and again, and a look-up costs a tenth of a search.
type cleanTexts struct {
	seed  maphash.Seed
	slots [256]cleanText
}

type cleanText struct {
	in    *level // which decides the search
	size  uint8
	bytes [47]byte
}

// scrubUnlessClean is scrub, but for a text in which the search of a level has lately found nothing.
func (s *Scanner) scrubUnlessClean(start int, text []byte, search pii.Search, in *level) {
	if len(text) > len(cleanText{}.bytes) {
		s.scrub(start, text, search)
		return
	}

	if s.keys.clean == nil {
		s.keys.clean = &cleanTexts{seed: maphash.MakeSeed()}
	}
	slot := &s.keys.clean.slots[uint8(maphash.Bytes(s.keys.clean.seed, text))]
	if slot.in == in && string(slot.bytes[:slot.size]) == string(text) {
		return
	}

	edits := len(s.Edits)
	s.scrub(start, text, search)
	if len(s.Edits) == edits && !s.hasOutgrown() {
		slot.in = in
		slot.size = uint8(copy(slot.bytes[:], text))
	}
}
