package cell

import (
	"fmt"
	"math/rand/v2"
	"testing"
)

func TestASmallNumberIsScaledAsAnyOther(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 1))
	digits := func(most int) (text []byte) {
		for range 1 + random.IntN(most) {
			text = append(text, "0199999375"[random.IntN(10)])
		}
		return text
	}

	for range 20_000 {
		plain := digits(21)
		if random.IntN(2) == 0 {
			plain = fmt.Appendf(plain, ".%s", digits(11))
		}
		places := random.IntN(13)
		got, gotOK := scale(plain, places)
		want, wantOK := scale(append(plain, "e0"...), places) // an exponent takes the long way
		if got != want || gotOK != wantOK {
			t.Fatalf("%s to %d places is %v, want %v", plain, places, got, want)
		}
	}
}
