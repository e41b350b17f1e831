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

Results go to standard output, and logs to standard error. The exit status is 0
when done, 1 on a failure or a fault found, and 2 for a wrong call or wrong settings.`,
		Example: `  bronzed init --topic 'shop.*' --kafka.brokers localhost:9092
  bronzed run --config bronzed.yaml
  (umask 077; bronzed keygen > vault.key)
  bronzed route --source fan_interactions events.jsonl
  bronzed run --source fan_interactions --kafka.brokers localhost:9092 --vault.key_file vault.key`,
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
