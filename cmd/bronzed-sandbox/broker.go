package main

import (
	"fmt"
	"math"
	"strings"

	"github.com/spf13/cobra"

	"bronzed/cmd/internal/cli"
	"bronzed/internal/sandbox/broker"
	"bronzed/packs/studio/generate"
)

const (
	defaultPartitions = 6
	maxPartitions     = 10_000
)

func newBroker() *cobra.Command {
	var port, partitions int
	var load string
	cmd := &cobra.Command{
		Use:   "broker",
		Short: "Run an in-memory Kafka broker for trying bronzed",
		Long: `Run an in-memory Kafka broker for trying bronzed.

It listens on 127.0.0.1, prints its address, and runs until it is interrupted. Its
messages are lost when it stops. Without --load, it has the built-in pack's
topics, for "bronzed-sandbox generate" to fill.

With --load, each file NAME.jsonl in a folder becomes the topic NAME. Each line is
one message. To give a message a key, start the line with the key and a tab. A key
with nothing after its tab is a tombstone.`,
		Example: `  bronzed-sandbox broker
  bronzed-sandbox broker --load docs/examples
  bronzed-sandbox broker --port 0 --partitions 12`,
		Args: cli.Args(),
		RunE: func(cmd *cobra.Command, _ []string) error {
			if port < 0 || port > math.MaxUint16 {
				return cli.Usage(fmt.Errorf("--port: must be from 0 to %d", math.MaxUint16))
			}
			if partitions < 1 || partitions > maxPartitions {
				return cli.Usage(fmt.Errorf("--partitions: must be from 1 to %d", maxPartitions))
			}

			var empty []broker.Topic
			if load == "" {
				empty = sourceTopics(partitions)
			}
			b, err := broker.Start(port, empty...)
			if err != nil {
				return err
			}
			defer b.Close()

			topics := generate.Sources()
			if load != "" {
				topics, err = b.Load(cmd.Context(), load, partitions)
				if err != nil {
					return fmt.Errorf("--load: %w", err)
				}
			}

			if _, err := fmt.Fprintln(cmd.OutOrStdout(), b.Addr()); err != nil {
				return err
			}
			cmd.PrintErrf("Serving %s. Ctrl-C stops it.\n", strings.Join(topics, ", "))
			<-cmd.Context().Done()
			return nil
		},
	}
	cmd.Flags().IntVar(&port, "port", 9092, "`port` to listen on; 0 takes any that is free")
	cmd.Flags().IntVar(&partitions, "partitions", defaultPartitions, "`number` of partitions of each topic")
	cmd.Flags().StringVar(&load, "load", "", "`folder` of files whose lines are sent to topics of their names")
	return cmd
}

// sourceTopics describes the topic that bronzed expects for each source.
func sourceTopics(partitions int) []broker.Topic {
	var topics []broker.Topic
	for _, source := range generate.Sources() {
		topics = append(topics, broker.Topic{
			Name:       source,
			Partitions: partitions,
			Compacted:  generate.Compacted(source),
		})
	}
	return topics
}
