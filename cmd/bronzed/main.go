// Command bronzed lands Kafka topics as Parquet files: every record once, and
// no personal data outside the vault.
package main

import (
	"os"

	"github.com/spf13/cobra"

	"bronzed/cmd/internal/cli"
)

func main() { os.Exit(cli.Main(newRoot())) }

func newRoot() *cobra.Command {
	root := &cobra.Command{
		Use:   "bronzed",
		Short: "Land Kafka topics as Parquet: every record once, personal data in a vault",
		Long: `Land Kafka topics as Parquet: every record once, personal data in a vault.

Start with init. It writes a contract for each topic: a YAML file that lists the
topic's columns, and says which are personal. These words appear in the help:

  source      A topic together with its contract.
  daemon      A running "bronzed run".
  land        To write records to the store, which is a folder or a bucket.
  bronze      The landed rows. They have tokens in place of personal values.
  vault       A second store, with the personal values that the tokens stand for.
  quarantine  Where a message is kept if it cannot become a row.
  batch       A range of offsets, and the files that hold their rows.
  ledger      A source's history: which offsets are in which files.

Results go to standard output, and logs to standard error. The exit status is 0 on
success. It is 1 if the command fails or finds a fault. It is 2 if the arguments
or the settings are wrong.`,
		Example: `  bronzed init --topic orders --kafka.brokers localhost:9092
  bronzed run --config bronzed.yaml --until-caught-up
  bronzed audit --config bronzed.yaml --deep`,
		Version: version(),
	}
	cli.AddGroup(root, "Land", newInit(), newRun(), newImport(), newRoute(), newKeygen())
	cli.AddGroup(root, "Check",
		newStatus(), newDoctor(), newHealth(), newAudit(), newQuarantine(), newDrift(), newContract())
	cli.AddGroup(root, "Repair", newAccept(), newRedrive(), newReplay(), newCompact(), newExpire())
	cli.AddGroup(root, "Personal data", newExport(), newErase())
	cli.AddGroup(root, "Warehouse", newWarehouse(), newLineage(), newGraph())
	root.AddCommand(newVersion())
	return root
}
