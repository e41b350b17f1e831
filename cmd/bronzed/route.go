package main

import (
	"bufio"
	"bytes"
	"context"
	"fmt"
	"io"
	"os"
	"slices"
	"time"

	"github.com/spf13/cobra"

	"bronzed/cmd/internal/cli"
	"bronzed/config"
	"bronzed/internal/inspect/preview"
	"bronzed/internal/source/registry"
	"bronzed/internal/vault"
	"bronzed/internal/wire"
	"bronzed/router"
)

func newRoute() *cobra.Command {
	var key string
	var headers []string
	cmd := &cobra.Command{
		Use:   "route --source NAME FILE",
		Short: "Print the rows that a file would give, without a broker or a store",
		Long: `Print the rows that a file would give, without a broker or a store.

Use it to try a contract. To route a message is to parse it, type its fields, and
replace its personal values with tokens. "-" reads standard input. What FILE holds
depends on the contract's format:

  json      One message on each line, or one JSON document.
  csv       One message.
  registry  One message in the Schema Registry's wire format, or else JSON.

Each row is printed as one JSON object, with its key and headers as they would be
stored. A quarantined row names its store instead, which is main or vault. Without
vault.key, the tokens are made with a throwaway key.

The exit status is 1 if any row would be quarantined.`,
		Example: `  bronzed route --config bronzed.yaml --source orders orders.jsonl
  bronzed route --config bronzed.yaml --source orders --header region=eu orders.jsonl
  echo '{"order_id":"o-1","customer":{"email":"ann@mail.example"}}' |
    bronzed route --config bronzed.yaml --source orders -`,
		Args: cli.Args("FILE"),
		RunE: func(cmd *cobra.Command, args []string) error {
			setup, err := cli.Load(cmd, wire.NeedSource)
			if err != nil {
				return err
			}
			envelope, err := newEnvelope(key, headers)
			if err != nil {
				return cli.Usage(err)
			}
			content, err := readInput(cmd.InOrStdin(), args[0])
			if err != nil {
				return cli.Usage(err)
			}

			records := preview.Records(setup.Contract, content, envelope)
			return route(cmd.Context(), cmd.OutOrStdout(), setup, records)
		},
	}
	cmd.Flags().StringVar(&key, "key", "", "Kafka `key` to give the messages")
	cmd.Flags().StringArrayVar(&headers, "header", nil,
		"Kafka header to give the messages, as `name=value`; may repeat")
	config.AddFlags(cmd.Flags(), "source", "vault.key_file", "schemas", "limits", "registry")
	return cmd
}

// newEnvelope returns a record with no value, whose key and headers the messages of a file are given.
func newEnvelope(key string, headers []string) (router.Record, error) {
	envelope := router.Record{Timestamp: time.Now()}
	if key != "" {
		envelope.Key = []byte(key)
	}
	for i, header := range headers {
		name, value, ok := bytes.Cut([]byte(header), []byte("="))
		if !ok {
			return envelope, fmt.Errorf("--header number %d is not name=value", i+1)
		}
		envelope.Headers = append(envelope.Headers, router.Header{Key: string(name), Value: value})
	}
	return envelope, nil
}

// readInput reads a file, or standard input for the name "-".
func readInput(stdin io.Reader, name string) ([]byte, error) {
	if name == "-" {
		return io.ReadAll(stdin)
	}
	return os.ReadFile(name)
}

// decode turns a message in the registry's wire format into JSON. Such a message is always a whole
// file. Other records are returned as they are, and need no registry.
func decode(
	ctx context.Context, setup *wire.Setup, limits router.Limits, records []router.Record,
) ([]router.Record, error) {
	if len(records) != 1 || !registry.IsFramed(records[0].Value) {
		return records, nil
	}
	client, err := setup.OpenRegistry(true)
	if err != nil {
		return nil, err
	}
	if client == nil {
		return records, nil
	}

	portions, err := client.NewDecoder(setup.Contract, limits).Decode(ctx, records)
	if err != nil {
		return nil, err
	}
	for portion := range portions {
		records = slices.Clone(portion)
	}
	return records, nil
}

func route(ctx context.Context, to io.Writer, setup *wire.Setup, records []router.Record) error {
	options := setup.Routing()
	if options.TokenKey == nil {
		options.TokenKey = vault.NewKey()
	}
	r, err := router.New(setup.Contract, options)
	if err != nil {
		return err
	}
	records, err = decode(ctx, setup, r.Limits(), records)
	if err != nil {
		return err
	}

	out := bufio.NewWriter(to)
	encoder := cli.JSONLines(out)
	var rows, quarantined int
	for row := range preview.Rows(setup.Contract, r, records) {
		rows++
		if row.Reason != "" {
			quarantined++
		}
		if err := encoder.Encode(row); err != nil {
			return err
		}
	}
	if err := out.Flush(); err != nil {
		return err
	}

	if quarantined > 0 {
		return fmt.Errorf("%d of %d rows would be quarantined", quarantined, rows)
	}
	return nil
}
