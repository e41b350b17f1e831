package main

import (
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"bronzed/cmd/internal/cli"
	"bronzed/config"
	"bronzed/ingest"
)

func newAccept() *cobra.Command {
	var startFrom string
	cmd := &cobra.Command{
		Use:   "accept --source NAME gap|rewind|cluster|topic|key",
		Short: "Record that a change which stops the daemon, or fails the audit, is meant",
		Long: `Record in the ledger that a change is meant. Give it the daemon's settings.

  gap      Retention deleted records before they were read. The audit passes again.
  rewind   A log ends below the ledger's offset, or was cut back. A new stream
           reads from where the logs differ, or from the earliest offsets if
           that is not known.
  cluster  kafka.brokers lead to another cluster. A new stream starts there.
  topic    kafka.topic is another topic. A new stream starts there.
  key      vault.key is another key. New tokens will not match the earlier ones.

Rows of a new stream have a new _stream, so a record that is read again is a
second row. --start-from can prevent that. Nothing that has landed is changed.`,
		Example: `  bronzed accept --source fan_interactions gap
  bronzed accept --source box_office cluster --start-from 2026-03-14T10:00:00Z`,
		ValidArgs: []string{string(ingest.Gap), string(ingest.Rewind), string(ingest.AnotherCluster), string(ingest.AnotherTopic), string(ingest.AnotherKey)},
		Args:      cobra.MatchAll(cobra.ExactArgs(1), cobra.OnlyValidArgs),
		RunE: func(cmd *cobra.Command, args []string) error {
			return accept(cmd, ingest.Change(args[0]), startFrom)
		},
	}
	cmd.Flags().StringVar(&startFrom, "start-from", "", "`where` a new stream starts, in the forms of kafka.start_from")
	config.AddFlags(cmd.Flags(), daemonSettings...)
	return cmd
}

func accept(cmd *cobra.Command, change ingest.Change, startFrom string) error {
	var from *ingest.StartFrom
	if startFrom != "" {
		parsed, err := ingest.ParseStartFrom(startFrom)
		if change == ingest.Gap || change == ingest.AnotherKey {
			err = errors.New("accepting that opens no stream")
		}
		if from = &parsed; err != nil {
			return cli.Usage(fmt.Errorf("--start-from: %w", err))
		}
	}
	need := cli.NeedSource
	if change == ingest.AnotherKey {
		need = cli.NeedKey
	}
	setup, err := cli.Load(cmd, need)
	if err != nil {
		return err
	}
	daemon, err := setup.Daemon(cmd.Context())
	if err != nil {
		return err
	}
	entry, err := ingest.Accept(cmd.Context(), daemon, change, from)
	if err != nil {
		return err
	}
	_, err = fmt.Fprintf(cmd.OutOrStdout(), "Entry %d: %s.\nStream %s goes on.\n", entry.Number, entry.Note, entry.Stream.ID)
	return err
}
