package main

import (
	"cmp"
	"fmt"
	"runtime"

	"github.com/spf13/cobra"

	"bronzed/batcher"
	"bronzed/internal/ledger"
)

// stamp is set by the linker; see the Makefile.
var stamp string

func version() string { return cmp.Or(stamp, "devel") }

func newVersion() *cobra.Command {
	return &cobra.Command{
		Use:     "version",
		Short:   "Print the version, and how it was built",
		Example: "  bronzed version",
		Args:    cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			_, err := fmt.Fprintf(cmd.OutOrStdout(), "bronzed %s (%s, %s/%s, %s, ledger format %d)\n",
				version(), runtime.Version(), runtime.GOOS, runtime.GOARCH, batcher.Compressor, ledger.FormatVersion)
			return err
		},
	}
}
