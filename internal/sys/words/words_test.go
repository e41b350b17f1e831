package words

import (
	"slices"
	"testing"
	"time"
)

func TestASpanHasNoUnitOfZero(t *testing.T) {
	for span, want := range map[time.Duration]string{
		0: "0s", time.Minute: "1m", 90 * time.Second: "1m 30s", time.Hour: "1h", 168 * time.Hour: "7d",
	} {
		if got := Span(span); got != want {
			t.Errorf("%v is %q, not %q", span, got, want)
		}
	}
}

func TestWrapKeepsWordsWhole(t *testing.T) {
	got := Wrap("a bé c overlong d", 4)
	if !slices.Equal(got, []string{"a bé", "c", "overlong", "d"}) {
		t.Errorf("got %q", got)
	}
}

func TestATableKeepsEachCellOnItsLineAndOffTheTerminal(t *testing.T) {
	got := Table([][]string{{"NAME", "NOTE"}, {"a\tb\n", "\x1b[2J"}, {"Zoë", "\u202etxt"}, {"\xff", "-"}})
	const want = `NAME      NOTE
"a\tb\n"  "\x1b[2J"
Zoë       "\u202etxt"
"\xff"    -
`
	if got != want {
		t.Errorf("got\n%swant\n%s", got, want)
	}
}
