package harness

import (
	"context"
	"log"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"syscall"
	"testing"
	"time"

	"bronzed/config"
	"bronzed/test/harness/must"
)

// programDir holds what RunWithPrograms has built.
var programDir string

// RunWithPrograms is the body of a TestMain. It builds the named programs of cmd/, and runs the tests.
// They are built as they are released, and so never with the race detector.
func RunWithPrograms(m *testing.M, names ...string) {
	programDir = must.Get(os.MkdirTemp("", "bronzed-programs-"))
	defer os.RemoveAll(programDir)

	args := []string{"build", "-race=false", "-tags=disable_grpc_modules", "-ldflags=-s -w", "-o", programDir}
	for _, name := range names {
		args = append(args, "bronzed/cmd/"+name)
	}
	output, err := exec.CommandContext(context.Background(), "go", args...).CombinedOutput()
	if err != nil {
		log.Panicf("%v: %s", err, output)
	}

	m.Run()
}

// ProgramPath returns where a program is that RunWithPrograms has built.
func ProgramPath(name string) string { return filepath.Join(programDir, name) }

// StartProgram runs bronzed with the source's settings, and adds its output to the log.
// It ends with the test at the latest.
func (s *Source) StartProgram(args ...string) *exec.Cmd {
	s.T.Helper()
	cmd := exec.CommandContext(s.T.Context(), ProgramPath("bronzed"), args...)
	cmd.Dir = s.Dir
	cmd.Stdout = s.log
	cmd.Stderr = s.log

	for _, variable := range os.Environ() {
		if !strings.HasPrefix(variable, config.EnvName("")) {
			cmd.Env = append(cmd.Env, variable)
		}
	}
	for key, value := range s.Settings {
		cmd.Env = append(cmd.Env, config.EnvName(key)+"="+value)
	}

	must.Succeed(s.T, cmd.Start())
	return cmd
}

// AwaitProgram waits for a program, which must succeed.
func (s *Source) AwaitProgram(cmd *exec.Cmd) {
	s.T.Helper()
	if err := waitOrQuit(cmd); err != nil {
		s.T.Fatalf("%s: %v", cmd, err)
	}
}

// waitOrQuit ends a program that outlasts Timeout with SIGQUIT, which makes it print its goroutines.
func waitOrQuit(cmd *exec.Cmd) error {
	timer := time.AfterFunc(Timeout, func() { _ = cmd.Process.Signal(syscall.SIGQUIT) })
	defer timer.Stop()
	return cmd.Wait()
}

// Expect runs a command of bronzed, and returns its output. The command must exit with
// the given status, and its output must match each regular expression.
func (s *Source) Expect(command string, status int, patterns ...string) string {
	s.T.Helper()
	before := len(s.Log())
	cmd := s.StartProgram(strings.Fields(command)...)
	_ = waitOrQuit(cmd) // the status is checked below
	output := s.Log()[before:]

	if cmd.ProcessState.ExitCode() != status {
		s.T.Fatalf("%s: %s; want status %d:\n%s", command, cmd.ProcessState, status, output)
	}
	for _, pattern := range patterns {
		if !regexp.MustCompile(pattern).MatchString(output) {
			s.T.Fatalf("%s: want %q in:\n%s", command, pattern, output)
		}
	}
	return output
}
