package monitor

import (
	"fmt"
	"net/http"
	"os"
	"regexp"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/prometheus/client_golang/prometheus/testutil/promlint"

	"bronzed/internal/lake/ship"
	"bronzed/schemas"
)

func TestAnOutageIsUnreadyAndOnlyAStallIsUnhealthy(t *testing.T) {
	r := newRig(t)
	r.expect("/readyz", http.StatusOK)
	r.Consuming(false)
	r.storeAway.Store(true)
	r.backlog.Failed = 3
	r.reading.Stalled = stuckAfter
	r.expect("/readyz", http.StatusServiceUnavailable)
	r.expect("/healthz", http.StatusOK)

	r.reading.Stalled += time.Second
	r.expect("/healthz", http.StatusServiceUnavailable, "stuck", "5m1s")
	r.expect("/", http.StatusOK, "Stuck")
}

func TestMetricsFollowTheDaemonAndPrometheussConventions(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := newRig(t)
		r.land("malformed_json")
		r.backlog = ship.Backlog{Overdue: 2, Oldest: time.Now().Add(-90 * time.Second)}
		metrics := r.expect("/metrics", http.StatusOK, strings.Split(`bronzed_records_total{source="notes"} 1500
bronzed_rows_total{lane="main",source="notes"} 1500
bronzed_rows_total{lane="quarantine",source="notes"} 0
bronzed_file_size_bytes_sum{lane="main",source="notes"} 1.2e+08
bronzed_batches_total{seal_reason="age",source="notes"} 0
bronzed_batches_total{seal_reason="size",source="notes"} 1
bronzed_quarantined_rows_total{reason="malformed_json",source="notes"} 1
bronzed_quarantined_rows_total{reason="too_deep",source="notes"} 0
bronzed_checked_rows_total{source="notes"} 1500
bronzed_filled_rows_total{field="kind",source="notes"} 1200
bronzed_known_value_rows_total{field="kind",source="notes",value="A"} 900
bronzed_drift_rows_total{field="kind",kind="unknown_value",name="<img src=x id=\"injected\">",source="notes"} 300
bronzed_read_bytes_total{source="notes"} 70
bronzed_lag_offsets{partition="3",source="notes"} 4321
bronzed_unread_offsets{partition="3",source="notes"} 3321
bronzed_spool_bytes{source="notes"} 1.7e+08
bronzed_oldest_batch_seconds{source="notes"} 60
bronzed_oldest_unpublished_seconds{source="notes"} 7200
bronzed_oldest_unloaded_seconds{source="notes"} 90
bronzed_unloaded_files{source="notes",state="overdue"} 2
bronzed_build_info{source="notes",version="v1"} 1`, "\n")...)
		if problems, err := promlint.New(strings.NewReader(metrics)).Lint(); err != nil || len(problems) > 0 {
			t.Errorf("%v %v", problems, err)
		}
	})
}

func TestProducersCannotFloodTheMetrics(t *testing.T) {
	r := newRig(t)
	for i := range 3 * maxStraySeries {
		r.source.counters.census.count(
			&schemas.Census{Strays: []schemas.Stray{{Kind: schemas.Undeclared, Name: fmt.Sprint("k", i), Rows: 1}}},
		)
	}
	metrics := r.expect("/metrics", http.StatusOK, `kind="undeclared",name="",source="notes"} 200`)
	if series := strings.Count(metrics, "bronzed_drift_rows_total{"); series != maxStraySeries+1 {
		t.Errorf("there are %d series", series)
	}
}

func TestAStraysHashStandsForItsNameInTheMetrics(t *testing.T) {
	r := newRig(t)
	stray := schemas.Stray{Kind: schemas.UnknownValue, Field: "kind", Hash: "0123456789", Rows: 2}
	r.source.counters.census.count(&schemas.Census{Strays: []schemas.Stray{stray}})
	r.expect("/metrics", http.StatusOK, `kind="unknown_value",name="#0123456789",source="notes"} 2`)
}

func read(t *testing.T, path string) string {
	t.Helper()
	content, err := os.ReadFile("../../" + path)
	if err != nil {
		t.Fatal(err)
	}
	return string(content)
}

func TestAlertsTheDashboardAndTheManualAgreeWithTheMetrics(t *testing.T) {
	r := newRig(t)
	r.land("malformed_json")
	metrics := r.expect("/metrics", http.StatusOK)
	manual := read(t, "docs/reference/metrics.md")
	alerts := read(t, "deploy/prometheus/alerts.yml")
	for _, name := range regexp.MustCompile(`\b(bronzed|process|go)_\w+`).FindAllString(
		alerts+read(t, "deploy/grafana/dashboard.json")+manual,
		-1,
	) {
		if !regexp.MustCompile(`(?m)^(# TYPE )?` + name + `\b`).MatchString(metrics) {
			t.Errorf("there is no metric %s", name)
		}
	}
	for _, named := range regexp.MustCompile(`(?:# TYPE |alert: )([bB]ronzed\w+)`).FindAllStringSubmatch(
		metrics+alerts,
		-1,
	) {
		if !strings.Contains(manual, "`"+named[1]+"`") {
			t.Errorf("docs/reference/metrics.md lacks %s", named[1])
		}
	}
}

func TestProfilesAreServedOnlyOnRequest(t *testing.T) {
	r := newRig(t)
	r.expect("/debug/pprof/goroutine?debug=1", http.StatusNotFound)
	r.server.opts.Pprof = true
	r.expect("/debug/pprof/goroutine?debug=1", http.StatusOK, "goroutine profile")
}

func TestThePageFollowsEachBatchAndOutlastsTheStore(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := newRig(t)
		r.expect("/", http.StatusOK, "<title>notes ·", "None yet", "4,321 offsets", `class="solid" width="20.00%"`)
		for range 3 {
			r.land(markup)
		}
		r.failed = map[int64]ship.Stuck{2: {}}
		if err := r.ledger.WriteReceipt(t.Context(), 1, "snowpipe"); err != nil {
			t.Fatal(err)
		}
		expectStates := func(want string, parts ...string) {
			t.Helper()
			page := r.expect("/", http.StatusOK, parts...)
			got := ""
			for _, pill := range regexp.MustCompile(`<span class="pill (\w+)"`).FindAllStringSubmatch(page, -1) {
				got += pill[1] + " "
			}
			if got != want || strings.Contains(page, "<img") {
				t.Errorf("the states are %q, want %q; or the user's text is markup:\n%s", got, want, page)
			}
		}
		time.Sleep(time.Minute)
		expectStates(
			"loading failed loaded ",
			"3 rows of these batches",
			"kind has the unknown value",
			">900<",
			">20%<",
		)
		time.Sleep(time.Hour)
		expectStates("overdue failed loaded ", "Waiting for the store")
		r.storeAway.Store(true)
		time.Sleep(time.Minute)
		expectStates("overdue failed loaded ", "the store does not answer")
	})
}

func TestRatesAreOfTheLatestSamples(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := newRig(t)
		for i := range int64(2 * samplesKept) {
			r.reading.Read.Records += 5 * i
			r.samples.add(r.sample())
			time.Sleep(sampleEvery)
		}
		r.expect("/", http.StatusOK, `<p class="figure">240 <small>records/s`)
		if kept := len(r.samples.list()); kept != samplesKept {
			t.Errorf("%d samples are kept", kept)
		}
	})
}
