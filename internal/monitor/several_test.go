package monitor

import (
	"errors"
	"fmt"
	"net/http"
	"regexp"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/prometheus/client_golang/prometheus/testutil/promlint"

	"bronzed/ingest"
	"bronzed/internal/lake/ledger"
	"bronzed/internal/lake/trouble"
)

func newSharedServer() *Server { return NewServer(Options{Version: "v1", Several: true}) }

// addIdleRig adds a source whose records have all landed.
func addIdleRig(t *testing.T, server *Server, name string) *rig {
	r := addRig(t, server, name)
	r.reading = ingest.Reading{Partitions: []ingest.Position{{Landed: 100, Read: 100, End: 100}}}
	return r
}

// addBadContract adds a source that has never had a daemon.
func addBadContract(server *Server, name, cause string) {
	board := trouble.NewBoard()
	board.Raise(trouble.BadContract, errors.New(cause))
	server.Add(name, board.List)
}

var (
	rowPattern = regexp.MustCompile(`(?s)<tbody.*?</tbody>`)
	tagPattern = regexp.MustCompile(`<[^>]*>`)
)

// rowsOf returns the text of each source's row in an overview.
func rowsOf(page string) (rows []string) {
	for _, row := range rowPattern.FindAllString(page, -1) {
		rows = append(rows, strings.Join(strings.Fields(tagPattern.ReplaceAllString(row, " ")), " "))
	}
	return rows
}

func TestTheOverviewHasTheWorstFirstAndAsksNoStore(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		server := newSharedServer()
		idle := addIdleRig(t, server, "a_idle")
		idle.land()
		unread := addIdleRig(t, server, "b_unread")
		unread.reading.Partitions[0].End += 7
		busy := addRig(t, server, "c_busy")
		busy.samples.add(busy.sample())
		refused := addIdleRig(t, server, "d_refused")
		refused.troubles.Raise(trouble.RefusedContract, errors.New("breaking"))
		stopped := addRig(t, server, "e_stopped")
		stopped.land()
		stopped.troubles.Raise(trouble.Stopped, errors.New("no topic"))
		addBadContract(server, "f_invalid", markup)
		server.Add("g_new", trouble.NewBoard().List)
		failed := addIdleRig(t, server, "h_failed")
		failed.troubles.Raise(trouble.RefusedContract, errors.New("breaking"))
		failed.backlog.Failed = 1

		time.Sleep(10 * time.Second)
		busy.reading.Read.Records += 250
		busy.samples.add(busy.sample())
		rigs := []*rig{idle, unread, busy, refused, stopped, failed}
		for _, r := range rigs {
			r.requests.Store(0)
		}

		page := idle.expect("/", http.StatusOK, "<title>8 sources ·", "5 need attention", "4,328 <small>offsets",
			"2h <small>c_busy", `<a href="?source=a_idle">`)
		want := []string{
			"e_stopped Stopped – – – 10s ago no topic",
			"f_invalid Bad contract – – – – &lt;img src=x id=&#34;injected&#34;&gt;",
			"h_failed Loads have failed 0 0 – –",
			"d_refused Contract refused 0 0 – – breaking",
			"g_new Starting – – – –",
			"c_busy Landing 25 4,321 2h –",
			"a_idle Landing 0 0 – 10s ago",
			"b_unread Landing 0 7 not read yet –",
		}
		if got := rowsOf(page); !slices.Equal(got, want) {
			t.Errorf("the rows are:\n%s", strings.Join(got, "\n"))
		}

		idle.expect("/metrics", http.StatusOK)
		for _, r := range rigs {
			if requests := r.requests.Load(); requests > 0 {
				t.Errorf("%s made %d requests to its store", r.cfg.Source, requests)
			}
		}
	})
}

func TestTheLastLandingIsTheLedgersAndOutlastsADaemon(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := addIdleRig(t, newSharedServer(), "notes")
		r.land()
		time.Sleep(time.Minute)

		// A daemon that has not read the ledger yet.
		next := addIdleRig(t, newSharedServer(), "notes")
		r.source.Attach(next.cfg)
		r.expect("/", http.StatusOK, ">1m ago<")

		// It then reads a batch of another process.
		next.land()
		time.Sleep(time.Second)
		r.expect("/", http.StatusOK, ">1s ago<")

		// Another kind of entry is no landing.
		next.append(next.ledger.Seen().Successor(ledger.KindGap))
		time.Sleep(time.Second)
		next.expect("/", http.StatusOK, ">2s ago<")
	})
}

func TestEachSourceHasAPageWhetherOrNotItRuns(t *testing.T) {
	server := newSharedServer()
	r := addRig(t, server, "notes")
	addBadContract(server, "invalid", "invalid.yaml: "+markup)
	const linkBack = `<a href="./">`

	r.expect("/?source=notes", http.StatusOK, "<title>notes ·", linkBack, "4,321 offsets")
	r.expect("/?source=invalid", http.StatusOK, linkBack, "Bad contract", "invalid.yaml: &lt;img", "Fix its contract")

	r.troubles.Raise(trouble.Stopped, errors.New("run bronzed accept"))
	page := r.expect("/?source=notes", http.StatusOK, "Stopped", "run bronzed accept", "bronzed doctor --source notes")
	if strings.Contains(page, "offsets") {
		t.Errorf("the page has the figures of a daemon that has ended:\n%s", page)
	}

	server.Remove("notes")
	server.Remove("invalid")
	r.expect("/?source=notes", http.StatusNotFound, linkBack, "No such source")
	r.expect("/", http.StatusOK, "No source has a contract")
}

func TestASourceThatIsAloneShowsAllItsTroublesAboveItsFigures(t *testing.T) {
	r := newRig(t)
	r.troubles.Raise(trouble.RefusedContract, errors.New("the change is breaking"))
	r.expect("/", http.StatusOK, `large warn">Contract refused`, "the change is breaking", "4,321 offsets")

	r.troubles.Raise(trouble.Spool, errors.New("no space left"))
	page := r.expect("/", http.StatusOK, `large bad">Spool is failing`, "no space left", "the change is breaking")
	if strings.Contains(page, "All sources") {
		t.Error("the page links to an overview, and there is none")
	}
}

func TestEachKindOfTroubleHasAdvice(t *testing.T) {
	for _, kind := range trouble.Kinds() {
		if stateOfTrouble(trouble.Trouble{Kind: kind}, "notes").Advice == "" {
			t.Errorf("%s has none", kind)
		}
	}
}

func TestOneConsumingSourceIsReadyAndOneStuckSourceIsUnhealthy(t *testing.T) {
	server := newSharedServer()
	a := addRig(t, server, "a")
	b := addRig(t, server, "b")
	addBadContract(server, "c", "no fields")
	a.Consuming(false)
	a.expect("/readyz", http.StatusOK)
	a.expect("/healthz", http.StatusOK)

	b.reading.Stalled = stuckAfter + time.Second
	a.expect("/healthz", http.StatusServiceUnavailable, "records of b have waited")

	// A daemon that has failed may have left any reading behind.
	b.troubles.Raise(trouble.Stopped, errors.New("panic"))
	a.expect("/healthz", http.StatusOK)
	a.expect("/readyz", http.StatusServiceUnavailable)
	a.expect("/metrics", http.StatusOK, `bronzed_consuming{source="b"} 0`, `bronzed_stalled_seconds{source="b"} 0`)
}

func TestEachSourceHasItsOwnMetricsForAsLongAsItIsThere(t *testing.T) {
	server := newSharedServer()
	a := addRig(t, server, "a")
	b := addRig(t, server, "b")
	addBadContract(server, "c", "no fields")
	b.land("malformed_json")
	b.source.CountFailure()
	b.troubles.Raise(trouble.Stopped, errors.New("no topic"))
	b.source.Attach(b.cfg)

	metrics := a.expect("/metrics", http.StatusOK,
		`bronzed_records_total{source="a"} 0`,
		`bronzed_records_total{source="b"} 1500`,
		`bronzed_source_failures_total{source="a"} 0`,
		`bronzed_source_failures_total{source="b"} 1`,
		`bronzed_source_trouble{kind="stopped",source="a"} 0`,
		`bronzed_source_trouble{kind="stopped",source="b"} 1`,
		`bronzed_source_trouble{kind="bad_contract",source="c"} 1`,
		`bronzed_consuming{source="a"} 1`,
		`bronzed_consuming{source="c"} 0`,
		`bronzed_build_info{source="c",version="v1"} 1`,
		"\ngo_goroutines ", // with no source
	)
	if problems, err := promlint.New(strings.NewReader(metrics)).Lint(); err != nil || len(problems) > 0 {
		t.Errorf("%v %v", problems, err)
	}

	server.Remove("b")
	if metrics := a.expect("/metrics", http.StatusOK, `source="a"`); strings.Contains(metrics, `source="b"`) {
		t.Errorf("a source that is gone has metrics:\n%s", metrics)
	}
}

func BenchmarkSixHundredSources(b *testing.B) {
	server := newSharedServer()
	var r *rig
	for i := range 600 {
		r = addRig(b, server, fmt.Sprint("source_", i))
		r.land()
	}
	for _, path := range []string{"", "?source=source_7", "metrics", "healthz"} {
		b.Run(path, func(b *testing.B) {
			b.ReportAllocs()
			for b.Loop() {
				b.ReportMetric(float64(len(r.expect("/"+path, http.StatusOK))), "bytes")
			}
		})
	}
}
