package main

import (
	"bytes"
	"os"
	"regexp"
	"strings"
	"testing"

	"github.com/spf13/cobra"

	"bronzed/cmd/internal/cli"
)

// TestMain keeps a developer's own settings from pointing a test at real things.
func TestMain(m *testing.M) {
	for _, variable := range os.Environ() {
		if name, _, _ := strings.Cut(variable, "="); strings.HasPrefix(name, "BRONZED_") {
			_ = os.Unsetenv(name)
		}
	}
	m.Run()
}

type result struct {
	status         int
	stdout, stderr string
}

func call(t *testing.T, stdin string, args ...string) result {
	t.Helper()
	var stdout, stderr bytes.Buffer
	root := newRoot()
	root.SetIn(strings.NewReader(stdin))
	root.SetOut(&stdout)
	root.SetErr(&stderr)
	status := cli.Run(t.Context(), root, args)
	return result{status, stdout.String(), stderr.String()}
}

func (r result) expect(t *testing.T, status int, parts ...string) result {
	t.Helper()
	if r.status != status {
		t.Fatalf("exit status %d, want %d\n%s%s", r.status, status, r.stdout, r.stderr)
	}
	for _, part := range parts {
		if !strings.Contains(r.stdout+r.stderr, part) {
			t.Fatalf("the output lacks %q:\n%s%s", part, r.stdout, r.stderr)
		}
	}
	return r
}

func TestAWrongCallExitsWith2(t *testing.T) {
	for args, want := range map[string]string{
		"runn":                          "Did you mean",
		"run --sauce x":                 "unknown flag",
		"run":                           "give one with --source: box_office",
		"run --source nope":             `no contract is named "nope"`,
		"run --source fan_interactions": "bronzed keygen",
		"run --source box_office --config missing.yaml":         "missing.yaml",
		"run --source box_office --kafka.start_from 2999-01-01": "in the future",
		"run --source box_office --spool.dir main.go/spool":     "main.go is not a folder",
		"route --source box_office":                             "accepts 1 arg",
		"route --source box_office missing.csv":                 "missing.csv",
		"accept --source box_office everything":                 "invalid argument",
		"accept --source box_office gap --start-from soon":      "--start-from",
		"quarantine lsit":                        "unknown command",
		"quarantine show --source box_office 12": "not a position",
	} {
		if r := call(t, "", strings.Fields(args)...).expect(t, 2, want); r.stdout != "" {
			t.Errorf("%s printed a result: %s", args, r.stdout)
		}
	}
}

func TestAllFaultsOfTheSettingsComeAtOnce(t *testing.T) {
	t.Setenv("BRONZED_BATCH_MAX_AGE", "soon")
	call(t, "", "run", "--source", "fan_interactions", "--kafka.start_from", "then", "--vault.url", "data/store/vault").
		expect(t, 2, "batch.max_age:", "kafka.start_from:", "must be apart", "vault.key:")
}

func TestKeygenMakesAKeyThatGivesStableTokens(t *testing.T) {
	first, second := call(t, "", "keygen").stdout, call(t, "", "keygen").stdout
	if !regexp.MustCompile(`^[0-9a-f]{64}\n$`).MatchString(first) || first == second {
		t.Fatalf("got %q and %q", first, second)
	}
	routed := func(key string) string {
		t.Setenv("BRONZED_VAULT_KEY", key)
		return call(t, `{"event_time":1773482400,"ip":"192.0.2.1"}`, "route", "--source", "fan_interactions", "-").expect(t, 0, "tok_").stdout
	}
	if a, b, c := routed(first), routed(first), routed(second); a != b || a == c {
		t.Errorf("under the same key twice and then another:\n%s%s%s", a, b, c)
	}
}

func TestEveryCommandHasAnExample(t *testing.T) {
	var visit func(*cobra.Command)
	visit = func(cmd *cobra.Command) {
		if !strings.Contains(cmd.Example, cmd.CommandPath()) {
			t.Errorf("%s has no example of itself", cmd.CommandPath())
		}
		for _, sub := range cmd.Commands() {
			visit(sub)
		}
	}
	visit(newRoot())
	call(t, "", "version").expect(t, 0, "bronzed devel", "zstd")
}
