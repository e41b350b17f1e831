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

A setting comes from its flag, else the environment, else the file given with
--config: --batch.max_age is BRONZED_BATCH_MAX_AGE. The exit status is 0 when
done, 1 on a failure or a fault found, and 2 for a wrong call or wrong settings.`,
		Example: `  export BRONZED_VAULT_KEY=$(bronzed keygen)
  bronzed route --source fan_interactions events.jsonl
  bronzed run --source fan_interactions --kafka.brokers localhost:9092`,
		Version: version(),
	}
	root.AddCommand(newRun(), newRoute(), newAudit(), newDrift(), newQuarantine(), newAccept(), newReplay(), newImport(), newRedrive(), newErase(), newExport(), newExpire(), newContract(), newWarehouse(), newLineage(), newGraph(), newStatus(), newHealth(), newDoctor(), newKeygen(), newVersion())
	return root
}
