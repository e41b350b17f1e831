package batcher

import (
	"slices"
	"strings"
	"testing"

	"bronzed/schemas"
	"bronzed/test/harness/must"
)

func TestADictionaryTellsTextsApartWhateverFollowsThem(t *testing.T) {
	var texts []string
	for size := range 2 * keyBytes {
		zeros := strings.Repeat("\x00", size)
		texts = append(texts, zeros, zeros+"\x01", zeros+"\x10", "a"+zeros)
	}

	var d dictionary
	for _, after := range []string{"", strings.Repeat("x", keyBytes), strings.Repeat("\xff", keyBytes)} {
		for want, text := range texts {
			buffer := slices.Clip([]byte(text + after))
			one := &column{bytes: buffer, values: []schemas.Cell{{End: uint32(len(text))}}}
			must.Equal(t, "the number", int(d.appendIndices(nil, one)[0]), want)
		}
	}
}
