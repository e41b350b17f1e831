// Command bronzed-sandbox supplies what bronzed needs around it, for demos and
// load tests on one machine.
package main

import (
	"os"

	"github.com/spf13/cobra"

	"bronzed/cmd/internal/cli"
)

func main() { os.Exit(cli.Main(newRoot())) }

func newRoot() *cobra.Command {
	root := &cobra.Command{
		Use:   "bronzed-sandbox",
		Short: "Try bronzed on one machine, with invented data",
		Example: `  bronzed-sandbox broker &
  bronzed-sandbox generate`,
	}
	root.AddCommand(newBroker(), newGenerate())
	return root
}
