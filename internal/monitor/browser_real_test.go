//go:build real

package monitor

import (
	"bytes"
	"context"
	"errors"
	"flag"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"regexp"
	"strings"
	"sync"
	"testing"
	"time"

	"bronzed/internal/lake/ledger"
	"bronzed/internal/lake/trouble"
	"bronzed/internal/pipeline"
)

var screenshots = flag.String("screenshots", "", "a `folder` for pictures of the pages of many sources")

// browse leaves a page open for ten seconds of virtual time, and returns what it has become.
func browse(t *testing.T, url string, flags ...string) (document, console string) {
	t.Helper()
	ctx, cancel := context.WithTimeout(t.Context(), 2*time.Minute)
	defer cancel()
	// The browser's children may still write to it as the test ends.
	profile, err := os.MkdirTemp("", "bronzed-browser-") //nolint:usetesting // t.TempDir would then fail the test
	if err != nil {
		t.Fatal(err)
	}
	defer os.RemoveAll(profile)
	args := []string{
		"--headless",
		"--disable-gpu",
		"--disable-quic",
		"--no-first-run",
		"--disable-background-networking",
		"--disable-component-update",
		"--disable-sync",
		"--no-proxy-server",
		"--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
		"--user-data-dir=" + profile,
		"--enable-logging=stderr",
		"--virtual-time-budget=10000",
		"--dump-dom",
		url,
	}
	args = append(args, flags...)
	if os.Geteuid() == 0 {
		args = append(args, "--no-sandbox") // it refuses to start otherwise
	}
	var log bytes.Buffer
	cmd := exec.CommandContext(ctx, "chromium", args...)
	cmd.Stderr = &log
	output, err := cmd.Output()
	if err != nil {
		t.Fatalf("this test needs chromium on PATH: %v\n%s", err, &log)
	}
	return string(output), strings.Join(regexp.MustCompile(`.*:CONSOLE.*`).FindAllString(log.String(), -1), "\n")
}

func TestInABrowserThePageRefreshesItselfAndSaysWhenItCannot(t *testing.T) {
	r := newRig(t)
	r.land(markup)
	var mu sync.Mutex // guards the rig and these
	pages := 0
	served := map[string]bool{}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, request *http.Request) {
		mu.Lock()
		defer mu.Unlock()
		served[request.URL.Path] = true
		if request.URL.Path == "/" {
			pages++
			if pages == 2 {
				r.reading.Partitions[0].End = 987_754
			} else if pages > 2 {
				panic(http.ErrAbortHandler) // as a daemon that has died
			}
		}
		r.server.routes().ServeHTTP(w, request)
	}))
	document, console := browse(t, server.URL)
	server.Close()

	for _, want := range []string{
		"<title>notes · bronzed</title>",
		"987,654 offsets",
		`<p id="offline" role="alert">`,
		"&lt;img src=x",
	} {
		if !strings.Contains(document, want) {
			t.Errorf("the page lacks %q", want)
		}
	}
	// An outside asset or an inline style would be refused, and show in the console.
	if strings.Contains(document, "<img") || console != "" || len(served) != 3 || t.Failed() {
		t.Errorf("served %v\nconsole: %s\n%s", served, console, document)
	}
}

// newCompany returns a process of 60 sources, of which a few are in trouble.
func newCompany(t *testing.T) *Server {
	server := newSharedServer()
	server.started = time.Now().Add(-51 * time.Hour)
	rigs := map[string]*rig{}
	for _, team := range strings.Fields("billing crm depot fleet hr payments search shop support warehouse") {
		for _, feed := range strings.Fields("accounts audit_log events orders refunds sessions") {
			name := team + "_" + feed
			rigs[name] = addIdleRig(t, server, name)
			entry := rigs[name].ledger.Seen().Successor(ledger.KindBatch)
			entry.Batch = &ledger.Batch{SealReason: "age"}
			entry.Time = time.Now().Add(-time.Duration(len(rigs)*len(rigs)*7%4000+60) * time.Second)
			rigs[name].append(entry)
		}
	}

	for i, name := range strings.Fields("shop_events search_sessions payments_orders fleet_events crm_accounts") {
		r := rigs[name]
		perSecond := int64(410 / (1 + i*i*3))
		waited := int64(281 - 53*i)
		opened := time.Now().Add(-time.Duration(waited) * time.Second)
		r.reading.Held = []pipeline.Held{{Opened: opened, Oldest: opened, Deadline: opened.Add(5 * time.Minute)}}
		r.reading.Partitions[0].End += perSecond * waited
		r.ledger.Seen().Time = opened
		r.samples.add(sample{at: opened})
		r.samples.add(sample{at: opened.Add(time.Second), read: perSecond})
	}

	addBadContract(server, "hr_accounts", `contracts/hr_accounts.yaml: field salary: there is no type "money"`)
	rigs["billing_refunds"].troubles.Raise(trouble.Stopped, errors.New(
		"the ledger is of another topic. If that is meant, run: bronzed accept --source billing_refunds topic"))
	rigs["crm_accounts"].troubles.Raise(trouble.RefusedContract, errors.New(
		"the change is breaking, so a running daemon refuses it; restart the daemon to apply it. "+
			"field region: removed: "+
			"queries that read the column would get only nulls from now on, and nothing would tell them"))
	rigs["depot_orders"].backlog.Overdue = 2
	return server
}

// visit is a script that uses the overview as a person would, in a frame as wide as a phone.
const visit = `<iframe src="behind/proxy/" width="360" height="700"></iframe><pre></pre><script>
const frame = document.querySelector("iframe");
const page = () => frame.contentDocument;
const note = (text) => document.querySelector("pre").append(text + "\n");
const loaded = () => new Promise((resolve) => (frame.onload = resolve));
function look() {
  const fits = [...page().querySelectorAll("html, section")].every((box) => box.scrollWidth <= box.clientWidth);
  note(page().title + ", rows: " + page().querySelectorAll(".sources tbody").length + ", fits: " + fits);
}
(async () => {
  await loaded();
  look();
  const link = page().querySelector(".sources a");
  link.focus();
  while (link.isConnected) await new Promise((resolve) => setTimeout(resolve, 100));
  note("refreshed, with the focus on " + page().activeElement.getAttribute("href"));
  page().activeElement.click();
  await loaded();
  look();
  page().querySelector(".brand a").click();
  await loaded();
  look();
})();
</script>`

func TestInABrowserSixtySourcesFitAPhoneAndLinkBothWaysBehindAProxy(t *testing.T) {
	company := newCompany(t)
	company.Remove("support_sessions")
	addBadContract(company, "an_"+strings.Repeat("x", 97), markup+strings.Repeat("y", 500))

	proxy := http.NewServeMux()
	proxy.Handle("/behind/proxy/", http.StripPrefix("/behind/proxy", company.routes()))
	proxy.HandleFunc("/{$}", func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Type", "text/html")
		_, _ = io.WriteString(w, visit)
	})
	server := httptest.NewServer(proxy)
	defer server.Close()

	document, console := browse(t, server.URL)
	want := fmt.Sprintf(`<pre>60 sources · bronzed, rows: 60, fits: true
refreshed, with the focus on ?source=%s
%[1]s · bronzed, rows: 0, fits: true
60 sources · bronzed, rows: 60, fits: true
</pre>`, "an_"+strings.Repeat("x", 97))
	if !strings.Contains(document, want) || console != "" {
		t.Errorf("console: %s\n%s", console, document)
	}

	if *screenshots != "" {
		takeScreenshots(t)
	}
}

func takeScreenshots(t *testing.T) {
	server := httptest.NewServer(newCompany(t).routes())
	defer server.Close()
	pages := map[string]string{
		"overview": "/",
		"stopped":  "/?source=billing_refunds",
		"refused":  "/?source=crm_accounts",
	}
	for page, path := range pages {
		for device, size := range map[string]string{"desktop": "1200,690", "phone": "390,1100"} {
			for scheme, name := range []string{"dark", "light"} {
				browse(t, server.URL+path, "--hide-scrollbars", "--window-size="+size,
					fmt.Sprint("--blink-settings=preferredColorScheme=", scheme),
					fmt.Sprintf("--screenshot=%s/%s-%s-%s.png", *screenshots, page, device, name))
			}
		}
	}
}
