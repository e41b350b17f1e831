package overview_test

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"bronzed/internal/inspect/overview"
	"bronzed/test/harness/must"
)

// lag is a report, which has a fault above 100.
type lag int64

func (l lag) String() string { return fmt.Sprint(int64(l)) }

func (l lag) Err() error {
	if l > 100 {
		return errors.New("it is behind")
	}
	return nil
}

func (l lag) Summary() overview.Summary {
	return overview.Summary{State: "seen", Cells: []string{l.String()}, Weight: int64(l)}
}

func TestTheWorstComeFirstAndNoFailureStopsAnother(t *testing.T) {
	source := func(name string, report overview.Report, err error) overview.Source {
		examine := func(context.Context) (overview.Report, error) { return report, err }
		return overview.Source{Name: name, Examine: examine}
	}
	all := must.Get(overview.Run(t.Context(), overview.Config{
		Columns: []string{"LAG"},
		AtOnce:  2,
		Sources: []overview.Source{
			source("a", nil, overview.ErrUnused),
			source("b", lag(1), nil),
			source("c", lag(2), nil),
			source("d", lag(200), nil),
			source("e", nil, errors.New("read ledger/e/1: \x1b[2J")),
			source("f", nil, errors.New("read ledger/f/1: \x1b[2J")),
			{Name: "g", BadContract: errors.New("g.yaml: bad")},
		},
	}))
	must.Equal(t, "the text", all.String(), `SOURCE  STATE         LAG
g       bad_contract  -
e       error         -
f       error         -
d       seen          200
c       seen          2
b       seen          1
a       unused        -

e, f:
  "read ledger/NAME/1: \x1b[2J"

g:
  g.yaml: bad
    Next: fix the contract. A running daemon picks it up by itself.
`)
	must.Equal(t, "the error", all.Err().Error(), "4 of 7 sources need attention: g, e, f, d")
}

// askServer has 600 sources each wait a minute for a server. It returns how many asked.
func askServer(t *testing.T, answer func(source string) error) (all *overview.Overview, asked int64) {
	t.Helper()
	var outages overview.Outages
	var total, now atomic.Int64
	cfg := overview.Config{AtOnce: 4}
	for i := range 600 {
		name := fmt.Sprint("s", i)
		ask := func() error {
			total.Add(1)
			defer now.Add(-1)
			if now.Add(1) > int64(cfg.AtOnce) {
				t.Error("too many are examined at once")
			}
			time.Sleep(time.Minute)
			return answer(name)
		}
		examine := func(context.Context) (overview.Report, error) { return lag(0), outages.Try("store", name, ask) }
		cfg.Sources = append(cfg.Sources, overview.Source{Name: name, Examine: examine})
	}
	all = must.Get(overview.Run(t.Context(), cfg))
	return all, total.Load()
}

func TestOnlyTheFirstFewWaitForAServerThatIsAway(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		all, asked := askServer(t, func(source string) error { return fmt.Errorf("probe/%s: no answer", source) })
		must.Equal(t, "sources that asked", asked, 8)
		must.Contain(t, all.String(), "All 600 sources:\n  probe/NAME: no answer\n")
		must.Equal(t, "times that it is said", strings.Count(all.String(), "no answer"), 1)
	})
}

func TestTheFirstSourcesOwnFailuresAreNotTakenForAnOutage(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		all, asked := askServer(t, func(source string) error {
			switch source {
			case "s0", "s1", "s2", "s3":
				return errors.New("denied")
			case "s4":
				panic("a bug")
			}
			return nil
		})
		must.Equal(t, "sources that asked", asked, 600)
		must.Contain(t, all.Err().Error(), "5 of 600")
		must.Contain(t, all.String(), "s4:\n  bronzed has a bug")
	})
}
