package main

import (
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
)

func TestStatusNeedsNoKeyAndExitsWith1WhileSomethingWaits(t *testing.T) {
	l := newLakeWithTopic(t, "parcels", `{"parcel":"p1","recipient":"Ann Example"}`, `{"recipient":"Bob Example"}`)
	call(t, "", "status").expect(t, 1, "2 offsets", "Next: bronzed run --source parcels")
	settings := l.write("mine.yaml", "{}")
	call(t, "", "status", "--config", settings).expect(t, 1, "Next: bronzed run --source parcels --config "+settings)
	call(t, "", "run", "--until-caught-up").expect(t, 0)

	t.Setenv("BRONZED_VAULT_KEY", "")
	for _, r := range []result{
		call(t, "", "status").expect(t, 0, "2 records in 3 files", "1 missing_field", "Nothing is stuck"),
		call(t, "", "status", "--json").expect(t, 0, `"lag": 0`, `"load": "published"`, `"problems": []`),
	} {
		if strings.Contains(r.stdout, "Example") {
			t.Errorf("a record shows:\n%s", r.stdout)
		}
	}
}

func TestHealthPassesOnTheDaemonsAnswer(t *testing.T) {
	daemon := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path != "/healthz" {
			http.Error(w, "not consuming", http.StatusServiceUnavailable)
		}
	}))
	defer daemon.Close()
	t.Setenv("BRONZED_HTTP_LISTEN", strings.TrimPrefix(daemon.URL, "http://127.0.0.1"))
	call(t, "", "health").expect(t, 0, "ok")
	call(t, "", "health", "--ready").expect(t, 1, "503: not consuming")
	call(t, "", "health", "--http.listen", "off").expect(t, 2, "nothing to ask")
	daemon.Close()
	call(t, "", "health").expect(t, 1, "no daemon answers")
}

func TestTheShellCompletesSourcesIncludingTheUsersOwn(t *testing.T) {
	newLakeWithTopic(t, "parcels")
	call(t, "", "__complete", "status", "--source", "").expect(t, 0, "box_office\n", "parcels\n")
	call(t, "", "completion", "bash").expect(t, 0, "__start_bronzed")
}
