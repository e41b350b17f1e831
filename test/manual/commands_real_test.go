//go:build real

package manual

import (
	"bufio"
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"bronzed/test/harness"
	"bronzed/test/harness/must"
)

func TestMain(m *testing.M) { harness.RunWithPrograms(m, "bronzed", "bronzed-sandbox") }

// shownBroker is the address that the pages give.
const shownBroker = "localhost:9092"

func TestThePagesCommandsDoWhatTheyShow(t *testing.T) {
	for _, page := range projectFiles(t, ".md") {
		if page != "README.md" && page != "docs/tutorial.md" && !strings.HasPrefix(page, "docs/guides/") {
			continue
		}
		t.Run(filepath.Base(page), func(t *testing.T) {
			t.Parallel()
			steps := stepsOf(read(page))
			broker := startBroker(t)
			results := runSteps(t, steps, broker)
			for i, s := range steps {
				output, _ := os.ReadFile(filepath.Join(results, fmt.Sprint(i, ".out")))
				status, _ := os.ReadFile(filepath.Join(results, fmt.Sprint(i, ".status")))
				shown := strings.ReplaceAll(string(output), broker, shownBroker)
				if string(status) != fmt.Sprintln(s.status) {
					t.Fatalf("$ %s%sThe exit status is %q, want %d.", s.script, shown, status, s.status)
				}
				if len(s.output) > 0 && !shows(s.output, shown) {
					t.Errorf("$ %s%sThe page has:\n%s", s.script, shown, strings.Join(s.output, "\n"))
				}
			}
		})
	}
}

// startBroker serves the example topics until the test ends, and returns its address.
func startBroker(t *testing.T) string {
	t.Helper()
	broker := exec.CommandContext(t.Context(), harness.ProgramPath("bronzed-sandbox"),
		"broker", "--port", "0", "--load", filepath.Join(harness.Root(), "docs/examples"))
	output := must.Get(broker.StdoutPipe())
	must.Succeed(t, broker.Start())
	t.Cleanup(func() { _ = broker.Wait() }) // it is killed
	return strings.TrimSpace(must.Get(bufio.NewReader(output).ReadString('\n')))
}

// runSteps runs them in one shell and an empty folder. It returns a folder with the output and the status of each.
func runSteps(t *testing.T, steps []step, broker string) (results string) {
	t.Helper()
	results = t.TempDir()
	var script strings.Builder
	for i, s := range steps {
		// In a block, the first command that fails gives the status.
		fmt.Fprintf(&script, "status=0; trap 'failed=$?; ((status)) || status=$failed' ERR\n"+
			"{\n%s\n} >\"$RESULTS/%d.out\" 2>&1\necho $status >\"$RESULTS/%[2]d.status\"\n",
			strings.ReplaceAll(s.script, shownBroker, broker), i)
	}

	ctx, cancel := context.WithTimeout(t.Context(), 2*harness.Timeout)
	defer cancel()
	shell := exec.CommandContext(ctx, "bash", "-c", script.String())
	shell.Dir = t.TempDir()
	shell.Env = []string{
		"PATH=" + filepath.Dir(harness.ProgramPath("bronzed")) + ":" + os.Getenv("PATH"),
		"HOME=" + t.TempDir(),
		"RESULTS=" + results,
		"BRONZED=" + harness.Root(),
		"BRONZED_KAFKA_BROKERS=" + broker, // so that no command tries the default
		"BRONZED_HTTP_LISTEN=off",
		"AWS_EC2_METADATA_DISABLED=true",
	}
	shell.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	must.Succeed(t, shell.Start())
	_ = shell.Wait()                                      // each step has its own status
	_ = syscall.Kill(-shell.Process.Pid, syscall.SIGKILL) // whatever a page has left in the background
	return results
}
