// Command bronzed-sandbox supplies what bronzed needs around it, for demos and
// load tests on one machine.
package main

import (
	"cmp"
	"os"

	"github.com/spf13/cobra"

	"bronzed/cmd/internal/cli"
)

// stamp is set by the linker; see the Makefile.
var stamp string

func main() { os.Exit(cli.Main(newRoot(os.Args[1:]...))) }

// newRoot takes the arguments that it is to run, as they may choose the packs whose questions are commands.
func newRoot(args ...string) *cobra.Command {
	root := &cobra.Command{
		Use:   "bronzed-sandbox",
		Short: "Try bronzed on one machine, with invented data",
		Long: `Try bronzed on one machine, with invented data.

The sandbox has a Kafka broker, DuckDB and an imitation of Snowflake built in. Its
invented data is that of the built-in pack. You can also load messages of your own, and
query whatever bronzed has landed.`,
		Example: `  bronzed-sandbox demo

  bronzed-sandbox broker --load docs/examples &
  bronzed init --topic orders --kafka.brokers localhost:9092
  bronzed run --config bronzed.yaml --until-caught-up
  bronzed-sandbox sql --config bronzed.yaml "SELECT count(*) FROM RAW.SPE.ORDERS"`,
		Version: cmp.Or(stamp, "devel"),
	}
	cli.AddGroup(root, "From end to end", newDemo(), newLoadTest(), newSmoke())
	cli.AddGroup(root, "Servers and data", newBroker(), newSnowflake(), newSetup(), newGenerate())
	cli.AddGroup(root, "Read what has landed", newSQL(), newQuery(args), newGraph())
	cli.AddGroup(root, "Develop a pack", newTrace())
	return root
}
