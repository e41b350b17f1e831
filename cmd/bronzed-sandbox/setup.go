package main

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/spf13/cobra"

	"bronzed/cmd/internal/cli"
	"bronzed/config"
	"bronzed/internal/sandbox/stack"
	"bronzed/internal/sys/retry"
	"bronzed/internal/wire"
	"bronzed/packs/studio/generate"
)

func newSetup() *cobra.Command {
	var keyFile string
	var partitions int
	cmd := &cobra.Command{
		Use:   "setup",
		Short: "Make the topics, the buckets and a vault key for a new stack",
		Long: `Make the topics, the buckets and a vault key for a new stack.

It creates each source's topic, the buckets on an S3-compatible server, and a vault
key. It waits up to three minutes for the servers. It does not change what already
exists. docker-compose.yml runs it before the daemons.`,
		Example: "  bronzed-sandbox setup --kafka.brokers localhost:9092 --key-file vault.key",
		Args:    cli.Args(),
		RunE: func(cmd *cobra.Command, _ []string) error {
			if partitions < 1 || partitions > maxPartitions {
				return cli.Usage(fmt.Errorf("--partitions: must be from 1 to %d", maxPartitions))
			}
			setup, err := cli.Load(cmd, wire.NeedSettings)
			if err != nil {
				return err
			}

			if keyFile != "" {
				if err := stack.MakeKey(keyFile); err != nil {
					return err
				}
			}
			return prepareServers(cmd.Context(), setup, partitions)
		},
	}
	cmd.Flags().StringVar(&keyFile, "key-file", "", "`file` to write a new vault key to, unless it exists")
	cmd.Flags().IntVar(&partitions, "partitions", defaultPartitions, "`number` of partitions of each topic")
	config.AddFlags(cmd.Flags(), "kafka.brokers", "kafka.tls", "kafka.sasl", "store", "vault.url")
	return cmd
}

func prepareServers(ctx context.Context, setup *wire.Setup, partitions int) error {
	ctx, cancel := context.WithTimeout(ctx, 3*time.Minute)
	defer cancel()

	kafka := setup.Topic()
	target := generate.Target{Brokers: kafka.Brokers, Options: kafka.Options, Partitions: partitions}
	for _, source := range generate.Sources() {
		err := retry.Forever(ctx, setup.Log, "making a topic", func() error {
			return generate.Prepare(ctx, source, target)
		})
		if err != nil {
			return err
		}
	}

	err := retry.Forever(ctx, setup.Log, "making the buckets", func() error {
		storeErr := stack.MakeBucket(ctx, setup.Settings.Store.URL)
		vaultErr := stack.MakeBucket(ctx, setup.Settings.Vault.URL)
		return errors.Join(storeErr, vaultErr)
	})
	if err != nil {
		return err
	}
	setup.Log.Info("all is set up")
	return nil
}
