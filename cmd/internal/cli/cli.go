// Package cli holds what bronzed and bronzed-sandbox share: exit statuses,
// signals, help, output, and the wiring from settings to a running daemon.
package cli

import (
	"context"
	"errors"
	"os"
	"os/signal"
	"strings"
	"syscall"

	"github.com/spf13/cobra"
)

// Exit statuses.
const (
	exitDone   = 0
	exitFailed = 1
	exitUsage  = 2
)

type usageError struct{ error }

func (e usageError) Unwrap() error { return e.error }

// Usage marks err as a wrong call or wrong settings, which exit with status 2.
func Usage(err error) error {
	if err == nil {
		return nil
	}
	return usageError{err}
}

// Main runs root with the process's arguments and returns its exit status.
// The first SIGTERM or SIGINT cancels the command's context; a second one
// kills the process.
func Main(root *cobra.Command) int {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	context.AfterFunc(ctx, stop)
	return Run(ctx, root, os.Args[1:])
}

// Run executes root with args, prints its error and returns the exit status.
func Run(ctx context.Context, root *cobra.Command, args []string) int {
	root.SilenceErrors, root.SilenceUsage = true, true
	root.SetArgs(args)
	root.SetIn(interruptible{ctx, root.InOrStdin()})
	root.SetUsageFunc(printUsage)
	root.SetFlagErrorFunc(suggestFlag)
	root.AddCommand(newSettingsTopic())
	refuseUnknownTopics(root)
	completeSources(root)

	// Cobra runs this hook once it has accepted the command, flags and arguments.
	accepted := false
	root.PersistentPreRun = func(*cobra.Command, []string) { accepted = true }

	cmd, err := root.ExecuteContextC(ctx)
	if err == nil {
		return exitDone
	}
	message := strings.TrimSpace(err.Error())
	if ctx.Err() != nil {
		message = strings.ReplaceAll(message, context.Canceled.Error(), "interrupted")
	}
	root.PrintErrf("%s: %s\n", root.Name(), message)
	if !accepted {
		root.PrintErrf("Usage: %s\nSee '%s --help'.\n", usageLine(cmd), cmd.CommandPath())
		return exitUsage
	}
	if errors.As(err, new(usageError)) && !errors.Is(err, context.Canceled) {
		return exitUsage
	}
	return exitFailed
}
