package main

import (
	"context"
	"fmt"
	"log/slog"
	"net"

	"github.com/spf13/cobra"

	"bronzed/cmd/internal/cli"
	"bronzed/config"
	"bronzed/internal/monitor"
	"bronzed/internal/supervisor"
	"bronzed/internal/sys/memory"
	"bronzed/internal/sys/words"
	"bronzed/internal/wire"
)

func newRun() *cobra.Command {
	var untilCaughtUp bool
	cmd := &cobra.Command{
		Use:   "run --source NAME",
		Short: "Land topics as Parquet files until stopped",
		Long: `Land topics as Parquet files until stopped.

This is the daemon. A source is a topic together with its contract. --source takes
one name, several, or '*' for every contract. You can leave it out if the settings
name the sources, or if there is only one.

With several sources, one that fails is retried while the others keep running. New
and changed contracts are picked up without a restart.

On SIGTERM or Ctrl-C it lands what it has read, and then exits. A second signal ends
it at once, and loses no data either. To scale out, start more processes with the
same settings.`,
		Example: `  bronzed run --config bronzed.yaml
  bronzed run --config bronzed.yaml --source orders --until-caught-up
  bronzed run --config bronzed.yaml --source '*'`,
		Args: cli.Args(),
		RunE: func(cmd *cobra.Command, _ []string) error {
			setup, err := cli.LoadForSeveral(cmd, wire.NeedKey)
			if err != nil {
				return err
			}
			return run(cmd.Context(), setup, untilCaughtUp)
		},
	}
	cmd.Flags().BoolVar(&untilCaughtUp, "until-caught-up", false,
		"exit once all that was in the topic at start has landed, and is loaded")
	config.AddFlags(cmd.Flags(),
		"source", "kafka", "registry", "store", "vault", "schemas", "spool", "batch", "compaction", "limits",
		"loader", "snowflake", "iceberg", "http", "log")
	return cmd
}

// run runs the daemon. Once signalled is done, the daemon ships what it has read, and stops.
func run(signalled context.Context, setup *wire.Setup, untilCaughtUp bool) error {
	memory.TuneCollector()
	setup.Memory().Enforce()

	process, err := setup.Process(signalled)
	if err != nil {
		return err
	}
	process.UntilCaughtUp = untilCaughtUp
	log := setup.Log
	slog.SetDefault(log) // some SDKs write to the standard logger

	if setup.Settings.HTTP.Listen != "" {
		listener, err := new(net.ListenConfig).Listen(signalled, "tcp", setup.Settings.HTTP.Listen)
		if err != nil {
			return cli.Usage(fmt.Errorf("http.listen: %w; give each process on a host its own address, or off", err))
		}
		process.Monitor = monitor.NewServer(monitor.Options{
			Version: version(),
			Several: setup.Settings.NamesSeveralSources(),
			Pprof:   setup.Settings.HTTP.Pprof,
		})
		stopServing := process.Monitor.Serve(listener)
		defer stopServing()
		log.Info("serving health and metrics", "address", listener.Addr().String())
	}

	log.Info("starting",
		"version", version(),
		"sources", len(process.Contracts),
		"memory", words.Bytes(setup.Memory().Bytes()))
	cancelNotice := context.AfterFunc(signalled, func() { log.Info("stopping once what was read is shipped") })
	defer cancelNotice()
	return supervisor.Run(context.WithoutCancel(signalled), signalled.Done(), process)
}
