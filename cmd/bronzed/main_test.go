package main

import (
	"bytes"
	"context"
	"io"
	"os"
	"regexp"
	"strings"
	"testing"

	"bronzed/cmd/internal/cli"
	"bronzed/cmd/internal/cli/clitest"
	"bronzed/internal/wire"
	"bronzed/router"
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
		"runn":                               "Did you mean",
		"run --sauce x":                      "unknown flag",
		"run --kafka-brokers a:1":            "did you mean --kafka.brokers?",
		"run --vault.key 00":                 "is a secret",
		"run --http.pprof false":             "--http.pprof=false",
		"warehouse plan --source box_office": "unknown flag",
		"run":                                "give one with --source: box_office",
		"run --source nope":                  `no contract is named "nope"`,
		"run --source fan_interactions":      "bronzed keygen",
		"run --source box_office --config missing.yaml":         "missing.yaml",
		"run --source box_office --kafka.start_from 2999-01-01": "in the future",
		"run --source box_office --spool.dir main.go/spool":     "main.go is not a folder",
		"route --source box_office":                             "FILE is missing",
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

func TestAnInterruptEndsTheWaitForInput(t *testing.T) {
	ctx, interrupt := context.WithCancel(t.Context())
	interrupt()
	silent, keyboard := io.Pipe()
	defer keyboard.Close()
	var stderr strings.Builder
	root := newRoot()
	root.SetIn(silent)
	root.SetErr(&stderr)
	status := cli.Run(ctx, root, []string{"route", "--source", "box_office", "-"})
	if status != 1 || stderr.String() != "bronzed: interrupted\n" {
		t.Errorf("status %d, error %q", status, &stderr)
	}
}

func TestAStrayArgumentIsNotQuoted(t *testing.T) {
	r := call(t, "", "erase", "ann@mail.example").expect(t, 2, "1 argument too many", "Usage: bronzed erase --source")
	if strings.Contains(r.stderr, "ann@") {
		t.Errorf("the error has the address: %s", r.stderr)
	}
}

func TestAMistypedVariableIsPointedOut(t *testing.T) {
	t.Setenv("BRONZED_VAULT_ULR", "elsewhere")
	t.Setenv("BRONZED_SERVICE_HOST", "10.0.0.1")
	if r := call(t, "", "lineage").expect(t, 0, "did_you_mean=BRONZED_VAULT_URL"); strings.Count(r.stderr, "\n") != 1 {
		t.Errorf("want one warning, got:\n%s", r.stderr)
	}
}

func TestTheSettingsDefaultToTheRoutersOwnLimits(t *testing.T) {
	cmd := newRoute()
	t.Setenv("BRONZED_SOURCE", "box_office")
	setup, err := cli.Load(cmd, wire.NeedSource)
	if err != nil {
		t.Fatal(err)
	}
	r, err := router.New(setup.Contract, router.Options{TokenKey: make([]byte, router.KeyBytes)})
	if err != nil || r.Limits() != setup.Routing().Limits {
		t.Errorf("the settings have %+v, and the router others: %v", setup.Routing().Limits, err)
	}
}

func TestAllFaultsOfTheSettingsComeAtOnce(t *testing.T) {
	t.Setenv("BRONZED_BATCH_MAX_AGE", "soon")
	call(t, "", "run", "--source", "fan_interactions", "--kafka.start_from", "then", "--vault.url", "data/store/vault").
		expect(t, 2, "batch.max_age:", "kafka.start_from:", "must be apart", "vault.key:")
	call(t, "", "status", "--source", "nope").expect(t, 2, "batch.max_age:", `no contract is named "nope"`)
}

func TestKeygenMakesAKeyThatGivesStableTokens(t *testing.T) {
	first := call(t, "", "keygen").stdout
	second := call(t, "", "keygen").stdout
	if !regexp.MustCompile(`^[0-9a-f]{64}\n$`).MatchString(first) || first == second {
		t.Fatalf("got %q and %q", first, second)
	}
	routed := func(key string) string {
		t.Setenv("BRONZED_VAULT_KEY", key)
		return call(t, `{"event_time":1773482400,"ip":"192.0.2.1"}`, "route", "--source", "fan_interactions",
			"-").expect(t, 0, "tok_").stdout
	}
	a := routed(first)
	b := routed(first)
	c := routed(second)
	if a != b || a == c {
		t.Errorf("under the same key twice and then another:\n%s%s%s", a, b, c)
	}
}

func TestTheManualAgreesWithTheCommands(t *testing.T) {
	clitest.CheckReference(t, newRoot())
	clitest.CheckCalls(t, newRoot())
}

func TestHelpGroupsTheCommandsAndKeepsSettingsApartFromFlags(t *testing.T) {
	call(t, "", "--help").expect(t, 0, "Land:\n  init ", "Repair:\n  accept ", "Other:\n  version ")
	call(t, "", "help", "settings").expect(t, 0, "batch.max_age ", "secret: key that tokens")
	flags, settings, _ := strings.Cut(call(t, "", "audit", "--help").expect(t, 0, "--deep", "--kafka.brokers").stdout,
		"Settings that it reads")
	if strings.Contains(flags, "--kafka.brokers") || strings.Contains(settings, "--batch.max_age") {
		t.Errorf("the help is:\n%s\n%s", flags, settings)
	}
}

func TestHelpOnAnUnknownTopicIsAWrongCall(t *testing.T) {
	call(t, "", "help", "audti").expect(t, 2, `unknown command "audti"`, "\taudit")
	call(t, "", "help", "warehouse", "nope").expect(t, 2, `unknown command "nope" for "bronzed warehouse"`)
	call(t, "", "help", "warehouse", "plan").expect(t, 0, "Print the SQL")
	call(t, "", "help").expect(t, 0, "Land:")
}

func TestVersionSaysHowItWasBuilt(t *testing.T) {
	call(t, "", "version").expect(t, 0, "bronzed devel", "zstd")
	call(t, "", "version", "--json").expect(t, 0, `"version": "devel"`, `"ledger_format": 3`)
}
