package cell

import "testing"

func TestTheUsualClockIsReadAsAnyOther(t *testing.T) {
	for _, usual := range []string{"T19:30:07Z", "T23:59:59.987Z", "T20:00:00.000Z"} {
		if _, ok := readUsualClock([]byte(usual)); !ok {
			t.Errorf("%s is not taken for usual", usual)
		}
		for at := range usual {
			for b := range 256 {
				text := []byte(usual)
				text[at] = byte(b)
				for _, text := range [][]byte{text, text[:at]} {
					got, isUsual := readUsualClock(text)
					if want, ok := readClock(text); isUsual && (!ok || got != want) {
						t.Fatalf("%q: got %v, want %v and %t", text, got, want, ok)
					}
				}
			}
		}
	}
}
