package main

import (
	"errors"
	"fmt"
	"os"

	"github.com/spf13/cobra"

	"bronzed/cmd/internal/cli"
	"bronzed/internal/inspect/infer"
	"bronzed/internal/sys/words"
	"bronzed/router"
)

func newContractInfer() *cobra.Command {
	var opts infer.Options
	cmd := &cobra.Command{
		Use:   "infer --name NAME [FILE]",
		Short: "Print a contract for a sample of messages",
		Long: `Print a contract for a sample of messages.

FILE is CSV, or JSON with one message on each line. It may be gzipped. "-" reads
standard input. The contract accepts the whole sample, and marks the fields that
look personal. Read it before you use it. Uncertain guesses are listed in its
comments, and on standard error.

With --topic in place of FILE, it samples every partition. It joins no consumer
group. If the messages have schemas in a registry, the types come from those.`,
		Example: `  bronzed contract infer --name orders orders.jsonl > contracts/orders.yaml
  bronzed contract infer --name orders orders.csv.gz
  bronzed contract infer --name orders --topic shop.public.orders --kafka.brokers localhost:9092`,
		RunE: func(cmd *cobra.Command, args []string) error {
			if opts.Name == "" {
				return cli.Usage(errors.New("--name: give the source a name, such as clicks"))
			}
			if opts.Topic != "" {
				return inferFromTopic(cmd, opts.Name, opts.Topic)
			}
			sample, err := sampleFile(cmd, args[0])
			if err != nil {
				return cli.Usage(err)
			}
			return printInferred(cmd, opts, sample)
		},
	}
	cmd.Flags().StringVar(&opts.Name, "name", "", "`name` of the source")
	addTopicFlag(cmd, &opts.Topic)
	return cmd
}

// sampleFile reads the first messages of a file, or of standard input for the name "-".
func sampleFile(cmd *cobra.Command, name string) ([]router.Record, error) {
	input := cmd.InOrStdin()
	if name != "-" {
		file, err := os.Open(name)
		if err != nil {
			return nil, err
		}
		defer file.Close()
		input = file
	}

	sample, isCut, err := infer.ReadFile(input)
	if isCut {
		fmt.Fprintf(cmd.ErrOrStderr(), "The sample is the first %s.\n", words.Bytes(infer.MaxFileBytes))
	}
	return sample, err
}

// printInferred prints a sample's contract, and on standard error what is unsure in it.
func printInferred(cmd *cobra.Command, opts infer.Options, sample []router.Record) error {
	result, err := infer.Contract(opts, sample)
	if err != nil {
		return err
	}
	for _, doubt := range result.Doubts {
		fmt.Fprintln(cmd.ErrOrStderr(), "Check: "+words.Printable(doubt))
	}
	_, err = cmd.OutOrStdout().Write(result.YAML)
	return err
}
