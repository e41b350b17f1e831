//go:build !synctests

package sim

import (
	"io/fs"
	"os/exec"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"bronzed/test/harness/effort"
	"bronzed/test/harness/must"
)

// Without the build tag, none of the package's other tests is compiled, nor are those of test/upgrade.
// This one runs them with it.
func TestTheSimulationWithItsBuildTag(t *testing.T) {
	dependOnAllSources(t)

	var timeout time.Duration // zero is none
	if deadline, ok := t.Deadline(); ok {
		timeout = time.Until(deadline)
	}
	args := []string{"test", "-tags=synctests", "-vet=off", "-timeout=" + timeout.String()}
	args = append(args, effort.Size("-race=false", "-race"), ".", "../upgrade")

	cmd := exec.CommandContext(t.Context(), "go", args...)
	output, err := cmd.CombinedOutput()
	if err != nil {
		t.Fatalf("%s: %v\n%s", cmd, err, output)
	}
	t.Logf("%s", output)
}

// dependOnAllSources lists the repository's folders. Go reuses a test's result until something that the test
// has imported or opened changes, and this test imports none of the code that the simulation runs.
func dependOnAllSources(t *testing.T) {
	t.Helper()
	notSources := []string{".git", ".cache", "bin", "data", "dist"}
	err := filepath.WalkDir("../..", func(path string, entry fs.DirEntry, err error) error {
		if err != nil {
			return err
		}
		if entry.IsDir() && filepath.Dir(path) == "../.." && slices.Contains(notSources, entry.Name()) {
			return filepath.SkipDir
		}
		return nil
	})
	must.Succeed(t, err)
}
