package scan

import "hash/maphash"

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

// slotOf returns where a text is, or would be kept. It returns nil for a text that is too long.
func (t *keyTable) slotOf(text []byte) *cleanText {
	if len(text) > len(cleanText{}.bytes) {
		return nil
	}
	if t.clean == nil {
		t.clean = &cleanTexts{seed: maphash.MakeSeed()}
	}
	return &t.clean.slots[uint8(maphash.Bytes(t.clean.seed, text))]
}

func (c *cleanText) is(text []byte, in *level) bool {
	return c != nil && c.in == in && string(c.bytes[:c.size]) == string(text)
}

func (c *cleanText) set(text []byte, in *level) {
	if c != nil {
		c.in = in
		c.size = uint8(copy(c.bytes[:], text))
	}
}
