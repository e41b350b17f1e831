package main

import (
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/spf13/cobra"

	"bronzed/cmd/internal/cli"
	"bronzed/config"
	"bronzed/internal/lake/ledger"
	"bronzed/internal/source/kafka"
	"bronzed/internal/sys/words"
	"bronzed/internal/wire"
)

func newAccept() *cobra.Command {
	var startFrom string
	var output cli.Output
	cmd := &cobra.Command{
		Use:   "accept --source NAME gap|rewind|cluster|topic|key",
		Short: "Confirm a change that has stopped the daemon, or fails the audit",
		Long: `Confirm a change that has stopped the daemon, or fails the audit.

bronzed does not go on silently after a change that could lose or duplicate
records. This command records in the ledger, the source's history, that you accept
the change. Give it the daemon's settings. Nothing that has landed is changed.

  gap      Retention deleted records before they were read. The audit passes again.
  rewind   A partition's log differs from the one that was read, as after an unclean
           leader election. A new stream starts where the logs differ. If that is
           not known, it starts at the earliest offset.
  cluster  kafka.brokers now names another cluster. A new stream starts there.
  topic    kafka.topic now names another topic. A new stream starts there.
  key      vault.key has changed. New tokens will not match the earlier ones.

A stream is one life of a topic, in which each offset names one record. The command
prints the offset at which each partition of a new stream starts. A record that the
new stream reads again becomes a second row, with a new _stream. To avoid that,
give --start-from.`,
		Example: `  bronzed accept --config bronzed.yaml --source orders gap
  bronzed accept --config bronzed.yaml --source orders cluster --start-from 2026-03-14T10:00:00Z`,
		ValidArgs: []string{
			string(kafka.Gap),
			string(kafka.Rewind),
			string(kafka.AnotherCluster),
			string(kafka.AnotherTopic),
			string(kafka.AnotherKey),
		},
		Args: cobra.MatchAll(cli.Args("the change"), cobra.OnlyValidArgs),
		RunE: func(cmd *cobra.Command, args []string) error {
			return accept(cmd, output, kafka.Change(args[0]), startFrom)
		},
	}
	cmd.Flags().StringVar(&startFrom, "start-from", "", "`where` a new stream starts, in the forms of kafka.start_from")
	output.AddFlag(cmd)
	config.AddFlags(cmd.Flags(), "source", "kafka", "store", "vault.key_file", "schemas")
	return cmd
}

func accept(cmd *cobra.Command, output cli.Output, change kafka.Change, startFrom string) error {
	from, err := parseStartFrom(change, startFrom)
	if err != nil {
		return cli.Usage(fmt.Errorf("--start-from: %w", err))
	}

	need := wire.NeedSource
	if change == kafka.AnotherKey {
		need = wire.NeedKey
	}
	setup, err := cli.Load(cmd, need)
	if err != nil {
		return err
	}
	mainStore, err := setup.MainStore(cmd.Context())
	if err != nil {
		return err
	}

	entry, err := setup.Checker(mainStore).Accept(cmd.Context(), setup.Log, change, from)
	if err != nil {
		return err
	}

	report := map[string]any{"entry": entry.Number, "note": entry.Note, "stream": entry.Stream.ID}
	text := fmt.Sprintf("Entry %d: %s.\nStream %s goes on.\n", entry.Number, entry.Note, entry.Stream.ID)
	if entry.Kind == ledger.KindStream {
		report["start"] = entry.Next
		text += "\n" + startTable(entry)
	}
	return output.Print(report, text)
}

// parseStartFrom returns nil if the flag was not given.
func parseStartFrom(change kafka.Change, text string) (*kafka.StartFrom, error) {
	if text == "" {
		return nil, nil //nolint:nilnil // Accept then chooses the start
	}
	if change == kafka.Gap || change == kafka.AnotherKey {
		return nil, errors.New("accepting that opens no stream")
	}

	from, err := kafka.ParseStartFrom(text)
	if err != nil {
		return nil, err
	}
	return &from, nil
}

// startTable lists the offset at which each partition of a new stream starts.
func startTable(opened *ledger.Entry) string {
	rows := [][]string{{"PARTITION", "STARTS AT"}}
	for _, partition := range slices.Sorted(maps.Keys(opened.Next)) {
		rows = append(rows, []string{fmt.Sprint(partition), fmt.Sprint(opened.Next[partition])})
	}
	for _, partition := range opened.Unstarted {
		rows = append(rows, []string{fmt.Sprint(partition), "its earliest offset, once it has a leader"})
	}
	return words.Table(rows)
}
