package main

import (
	"context"
	"strings"
	"testing"

	"bronzed/cmd/internal/cli"
)

// runSandbox runs the command with the words of call as its arguments.
func runSandbox(ctx context.Context, call string) (status int, stdout, stderr string) {
	var out, errOut strings.Builder
	root := newRoot()
	root.SetOut(&out)
	root.SetErr(&errOut)
	status = cli.Run(ctx, root, strings.Fields(call))
	return status, out.String(), errOut.String()
}

func TestAWrongCallExitsWithTwoAndNamesTheFault(t *testing.T) {
	// Were a call accepted, the ended context would stop it from doing anything.
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	for call, fault := range map[string]string{
		"broker --port 70000":                "--port",
		"broker --port 0 --partitions 0":     "--partitions",
		"generate --stdout extra":            "extra",
		"generate --stdout --source popcorn": "fan_interactions",
		"generate --stdout --topic t":        "single --source",
		"generate --stdout --rate 5":         "--rate",
		"generate --stdout --count -1":       "count",
		"generate --stdout --bad 2":          "from 0 to 1",
		"generate --stdout --until tomorrow": "--until",
		"generate --stdout --partitions -1":  "--partitions",
		"generate --brokers ,":               "--brokers",
	} {
		if status, stdout, stderr := runSandbox(ctx, call); status != 2 || stdout != "" || !strings.Contains(stderr, fault) {
			t.Errorf("%s: status %d, output %q, error %q", call, status, stdout, stderr)
		}
	}
}
