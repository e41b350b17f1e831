package iceberg

import (
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"

	"bronzed/test/harness/must"
)

func (l *lake) restFollower(config REST, server http.Handler) *Follower {
	catalog := NewRESTCatalog(config).(*restCatalog)
	catalog.client.Transport = inProcess{handler: server}
	c := l.config(nil)
	c.Catalog = catalog
	return NewFollower(c)
}

func TestARESTCatalogsPrefixAndTokensAreUsed(t *testing.T) {
	inCatalog(t, "store", func(l *lake) {
		tokens := 0
		valid := ""
		mux := http.NewServeMux()
		mux.HandleFunc("/api/v1/config", func(w http.ResponseWriter, r *http.Request) {
			answer(w, http.StatusOK, map[string]any{"overrides": map[string]string{
				"prefix": "for-" + r.FormValue("warehouse"),
				"uri":    "http://127.0.0.1:2",
			}})
		})
		mux.Handle("/api/v1/for-studio/namespaces/lake%1Fbronze/", &fakeREST{main: l.main})
		server := http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			must.Equal(l.t, "the host", r.URL.Host, "127.0.0.1:1")
			switch {
			case r.URL.Path == "/api/v1/oauth/tokens" && r.FormValue("client_secret") == "hunter2":
				must.Equal(l.t, "the scope", r.FormValue("scope"), "a b")
				tokens++
				valid = fmt.Sprint("token", tokens)
				answer(w, http.StatusOK, map[string]any{"access_token": valid, "expires_in": 600})
			case r.Header.Get("Authorization") != "Bearer "+valid:
				answer(w, http.StatusUnauthorized, r.PostForm.Encode())
			default:
				mux.ServeHTTP(w, r)
			}
		})
		config := REST{
			URL: fakeURL + "/api/", Namespace: "lake.bronze", Warehouse: "studio",
			ClientID: "me", ClientSecret: "hunter2", Scope: "a b",
		}

		f := l.restFollower(config, server)
		for _, step := range []struct {
			what   string
			before func()
			tokens int
		}{
			{"at first", func() {}, 1},
			{"while it is valid", func() { time.Sleep(time.Minute) }, 1},
			{"once it has expired", func() { time.Sleep(10 * time.Minute) }, 2},
			{"once it is revoked", func() { valid = "none" }, 3},
		} {
			step.before()
			l.land()
			l.follow(f, grace)
			must.Equal(l.t, "tokens "+step.what, tokens, step.tokens)
		}

		config.ClientSecret = "hunter3"
		_, err := l.restFollower(config, server).Follow(l.t.Context(), grace)
		if text := fmt.Sprint(err); !strings.Contains(text, "refused the token") || strings.Contains(text, "hunter") {
			l.t.Errorf("a wrong secret gives: %s", text)
		}

		config.ClientID = ""
		config.Token = valid
		must.Equal(l.t, "included, with a given token", l.follow(l.restFollower(config, server), 0), l.last())
	})
}

func TestARESTCatalogThatMisbehaves(t *testing.T) {
	for want, server := range map[string]func(*lake) http.Handler{
		"has changed the columns or their field ids": func(l *lake) http.Handler {
			return &fakeREST{main: l.main, renumbers: true}
		},
		"read the configuration of " + fakeURL + ": the catalog answered 404": func(*lake) http.Handler {
			return http.NotFoundHandler()
		},
		"the catalog answered 307": func(*lake) http.Handler {
			return http.RedirectHandler("http://127.0.0.1:2/", http.StatusTemporaryRedirect)
		},
	} {
		inCatalog(t, "store", func(l *lake) {
			l.land()
			l.expectRefusal(l.restFollower(REST{URL: fakeURL, Namespace: "bronze"}, server(l)), want)
		})
	}
}
