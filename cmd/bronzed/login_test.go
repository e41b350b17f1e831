package main

import (
	"context"
	"fmt"
	"log/slog"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/spf13/pflag"

	"bronzed/config"
	"bronzed/internal/sandbox/standin"
	"bronzed/internal/snowflake"
	"bronzed/internal/wire"
	"bronzed/test/harness/must"
)

const annsEvent = `{"id":"ann","email":"ann@mail.example"}`

// newLakeToLogInTo has an account in which nothing is set up yet.
func newLakeToLogInTo(t *testing.T) (lake, *standin.Server) {
	l := newLakeWithTopic(t, "fan_interactions", annsEvent)
	account := l.useStandIn()
	t.Setenv("BRONZED_PACKS", "none")
	l.contract("name: fan_interactions\nformat: json\npii: {subject: [id]}\n" +
		"fields: [{name: id, type: string}, {name: email, type: string, pii: email}]\n")
	return l, account
}

func (l lake) set(settings map[string]string) {
	for key, value := range settings {
		l.t.Setenv(config.EnvName(key), value)
	}
}

// setup is what a command would have.
func (l lake) setup() *wire.Setup {
	settings := must.Get(config.Load(pflag.NewFlagSet("test", pflag.ContinueOnError)))
	return must.Get(wire.New(settings, wire.NeedKey, slog.New(slog.DiscardHandler)))
}

func (l lake) daemonLogin() (snowflake.Login, func() error) {
	cfg := must.Get(l.setup().Doctor(l.t.Context()))
	callSnowpipe := func() error {
		_, err := cfg.Login.InsertReport(l.t.Context(), cfg.Landings[0].Pipe, "")
		return err
	}
	return cfg.Login, callSnowpipe
}

func doNothing(*snowflake.Session) error { return nil }

func TestADaemonLoadsWithATokenThatRotates(t *testing.T) {
	for _, method := range []string{"workload_identity", "oauth", "programmatic_access_token"} {
		t.Run(method, func(t *testing.T) {
			l, account := newLakeToLogInTo(t)
			issue := func() string { return account.IssueToken(strings.ToUpper(method), "daemon") }
			if method == "workload_identity" {
				issue = func() string { return account.IssueOIDCToken("https://issuer.invalid", "bronzed") }
				l.set(map[string]string{"snowflake.workload_identity_provider": "oidc"})
			}
			l.set(map[string]string{"snowflake.authenticator": method, "snowflake.private_key": ""})
			l.try("run --until-caught-up", "").expect(t, 2, "snowflake.token: "+method+" needs a token")

			first := issue()
			file := filepath.Join(t.TempDir(), "token")
			must.Succeed(t, os.WriteFile(file, []byte(first+"\n"), 0o600))
			l.set(map[string]string{"snowflake.token_file": file})
			l.try("doctor", "").expect(t, 1, "check that the token has not expired")
			call(t, "", "warehouse", "apply").expect(t, 0)

			login, callSnowpipe := l.daemonLogin()
			if method == "workload_identity" {
				trust := regexp.MustCompile(`ALTER USER.*`).FindString(login.Advice(t.Context()))
				must.Get(account.Exec(t.Context(), trust))
			}
			l.do("doctor", "answers by REST")
			said := l.do("run --until-caught-up --log.level debug")
			l.do("audit --warehouse", "In Snowflake: 2 rows")

			account.ExpireToken(first)
			refusals := fmt.Sprint(login.WithSession(t.Context(), doNothing), callSnowpipe())
			must.Contain(t, refusals, "390100", "401")
			must.Equal(t, "the token is shown", strings.Contains(refusals+said.stdout+said.stderr, first), false)

			must.Succeed(t, os.WriteFile(file, []byte(issue()+"\n"), 0o600))
			must.Succeed(t, login.WithSession(t.Context(), doNothing))
			must.Succeed(t, callSnowpipe())
		})
	}
}

func TestAKeyPairNeedsTheLoginName(t *testing.T) {
	l, account := newLakeToLogInTo(t)
	call(t, "", "warehouse", "apply").expect(t, 0)
	must.Get(account.Exec(t.Context(), "ALTER USER DAEMON SET LOGIN_NAME = 'svc@example.com'"))

	l.try("doctor", "").expect(t, 1, "LOGIN_NAME")
	_, callSnowpipe := l.daemonLogin()
	must.Contain(t, fmt.Sprint(callSnowpipe()), "401", "LOGIN_NAME")
	l.do("doctor --snowflake.user svc@example.com")
}

// useMockBrowser leaves on the PATH only a script that notes the address. If signsIn, the test then goes there.
func useMockBrowser(t *testing.T, signsIn bool) (opened func() []string) {
	dir := t.TempDir()
	notes := filepath.Join(dir, "opened")
	for _, name := range []string{"xdg-open", "open"} {
		script := "#!/bin/sh\necho \"$1\" >> '" + notes + "'\n"
		must.Succeed(t, os.WriteFile(filepath.Join(dir, name), []byte(script), 0o700))
	}
	t.Setenv("PATH", dir)
	opened = func() []string {
		content, _ := os.ReadFile(notes) // absent at first
		return strings.Fields(string(content))
	}

	var person sync.WaitGroup
	t.Cleanup(person.Wait)
	t.Cleanup(wire.LogOut)
	person.Go(func() {
		for visited := 0; signsIn && t.Context().Err() == nil; time.Sleep(5 * time.Millisecond) {
			for _, address := range opened()[visited:] {
				visited++
				request := must.Get(http.NewRequestWithContext(t.Context(), http.MethodGet, address, nil))
				if response, err := http.DefaultClient.Do(request); err == nil {
					_ = response.Body.Close()
				}
			}
		}
	})
	return opened
}

func TestAPersonsConnectionOpensTheBrowserOnceForACommand(t *testing.T) {
	l, account := newLakeToLogInTo(t)
	opened := useMockBrowser(t, true)
	t.Setenv("SNOWFLAKE_HOME", filepath.Dir(l.write("connections.toml",
		"[me]\nuser = 'admin'\nauthenticator = 'externalbrowser'\n")))
	l.set(map[string]string{"admin.connection": "me", "admin.user": "", "admin.private_key": ""})

	call(t, "", "warehouse", "apply").expect(t, 0)
	wire.LogOut()
	l.do("run --until-caught-up")
	must.Equal(t, "windows after apply and run", len(opened()), 1)

	// An erasure has many sessions, and one within another.
	l.do("erase --yes --events --subject ann", "Removed 1 vault row")
	must.Equal(t, "windows after erase", len(opened()), 2)
	must.Equal(t, "rows left", len(must.Get(account.Exec(t.Context(), "SELECT * FROM RAW.SPE.FAN_INTERACTIONS"))), 0)
}

func TestSessionsOfOneBrowserKeepTheirOwnRoles(t *testing.T) {
	l, _ := newLakeToLogInTo(t)
	opened := useMockBrowser(t, true)
	l.set(map[string]string{"admin.authenticator": "externalbrowser", "admin.user": "", "admin.private_key": ""})
	setup := l.setup()

	var sessions sync.WaitGroup
	for _, role := range []string{"SYSADMIN", "USERADMIN", "SECURITYADMIN"} {
		sessions.Go(func() {
			err := setup.AsAdmin(t.Context(), func(session *snowflake.Session) error {
				must.Equal(t, "first role", must.Get(session.Role(t.Context())), "ACCOUNTADMIN")
				must.Get(session.Query(t.Context(), "USE ROLE "+role))
				return setup.AsAdmin(t.Context(), func(inner *snowflake.Session) error {
					must.Equal(t, "inner role", must.Get(inner.Role(t.Context())), "ACCOUNTADMIN")
					must.Equal(t, "outer role", must.Get(session.Role(t.Context())), role)
					return nil
				})
			})
			must.Equal(t, "error", err, nil)
		})
	}
	sessions.Wait()
	must.Equal(t, "windows", len(opened()), 1)
}

func TestTheWaitForABrowserCanBeInterrupted(t *testing.T) {
	l, _ := newLakeToLogInTo(t)
	opened := useMockBrowser(t, false)
	l.set(map[string]string{"admin.authenticator": "externalbrowser", "admin.private_key": ""})

	ctx, cancel := context.WithCancel(t.Context())
	go func() {
		defer cancel()
		for len(opened()) == 0 && ctx.Err() == nil {
			time.Sleep(5 * time.Millisecond)
		}
	}()
	must.Equal(t, "error", l.setup().AsAdmin(ctx, doNothing), context.Canceled)
}
