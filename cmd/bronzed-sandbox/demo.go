package main

import (
	"fmt"
	"io"
	"os"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"bronzed/cmd/internal/cli"
	"bronzed/config"
	"bronzed/internal/sandbox/demo"
	"bronzed/internal/sandbox/duckwarehouse"
	"bronzed/internal/snowflake/provision"
	"bronzed/internal/wire"
)

const (
	minDemoEvents = 100
	maxDemoEvents = 5_000_000 // the broker holds every event in memory
)

func newDemo() *cobra.Command {
	var dir string
	var events int
	cmd := &cobra.Command{
		Use:   "demo",
		Short: "Land invented data from an embedded broker, and show the result",
		Long: `Land invented data from an embedded broker, and show the result.

It runs the daemon's own code on the four topics of an invented film studio. The
files are loaded through Snowpipe into a stand-in, a local imitation of Snowflake.
The demo fails unless the files and the tables have the rows that were generated.

It replaces the data of its last run. It ignores BRONZED_* settings, so it never
touches a real broker, store or account.`,
		Example: `  bronzed-sandbox demo
  bronzed-sandbox demo --dir /tmp/bronzed-demo --count 1000000`,
		Args: cli.Args(),
		RunE: func(cmd *cobra.Command, _ []string) error {
			if events < minDemoEvents || events > maxDemoEvents {
				return cli.Usage(fmt.Errorf("--count: must be from %d to %d", minDemoEvents, maxDemoEvents))
			}

			folder, err := demo.ClaimFolder(dir)
			if err != nil {
				return cli.Usage(fmt.Errorf("--dir: %w", err))
			}
			defer folder.Release()

			err = runDemo(cmd, folder, events)
			if err != nil && cmd.Context().Err() != nil {
				return cmd.Context().Err()
			}
			return err
		},
	}
	cmd.Flags().StringVar(&dir, "dir", "./data/demo", "`folder` for its data: new, empty, or an earlier demo's")
	cmd.Flags().IntVar(&events, "count", 300_000, "`number` of fan events")
	return cmd
}

func runDemo(cmd *cobra.Command, folder *demo.Folder, events int) error {
	ignored := unsetSettings()
	setup, err := loadDemoSettings(cmd.ErrOrStderr(), "--config", folder.SettingsFile())
	if err != nil {
		return err
	}

	s, err := startStandIn(cmd.Context(), setup, standInOptions{delay: 200 * time.Millisecond})
	if err != nil {
		return err
	}
	defer s.close()
	cmd.PrintErrln("Started a stand-in for Snowflake at", s.url)

	result, err := landDemo(cmd, folder, events, s.connect)
	if err != nil {
		return err
	}

	// The user's variables would override the demo's settings file, so the suggested command unsets them.
	var call []string
	if len(ignored) > 0 {
		call = append(call, "env")
	}
	for _, name := range ignored {
		call = append(call, "-u", name)
	}
	call = append(call, os.Args[0], "sql", "--config", folder.SettingsFile())
	return result.Print(cmd.OutOrStdout(), call)
}

// landDemo applies the warehouse's plan and loads every source. connect points the settings at a Snowflake account.
func landDemo(cmd *cobra.Command, folder *demo.Folder, events int, connect func(*wire.Setup)) (*demo.Result, error) {
	setup, err := loadDemoSettings(cmd.ErrOrStderr(), "--config", folder.SettingsFile())
	if err != nil {
		return nil, err
	}
	rates, err := setup.SandboxRates()
	if err != nil {
		return nil, err
	}

	connect(setup)
	stores, err := setup.Stores(cmd.Context())
	if err != nil {
		return nil, err
	}

	plan, err := setup.Plan()
	if err != nil {
		return nil, err
	}
	if err := setup.Apply(cmd.Context(), provision.Applier{Plan: plan, Out: io.Discard}); err != nil {
		return nil, fmt.Errorf("warehouse apply: %w", err)
	}
	cmd.PrintErrln("Applied the warehouse's plan")

	return demo.Run(cmd.Context(), demo.Options{
		Events:   events,
		Topics:   sourceTopics(defaultPartitions),
		Progress: cmd.ErrOrStderr(),
		Warehouse: duckwarehouse.Warehouse{
			Catalog: setup.Catalog,
			Pack:    wire.DefaultPack(),
			Stores:  stores,
			Log:     setup.Log,
			Rates:   rates,
		},
		Source: func(source, broker string) (demo.Source, error) {
			setup, err := loadDemoSettings(cmd.ErrOrStderr(),
				"--config", folder.SettingsFile(), "--source", source, "--kafka.brokers", broker)
			if err != nil {
				return nil, err
			}
			connect(setup)
			return setup, nil
		},
	})
}

// unsetSettings removes all settings from this process's environment, and returns their names.
func unsetSettings() (names []string) {
	for _, variable := range os.Environ() {
		name, _, _ := strings.Cut(variable, "=")
		if strings.HasPrefix(name, config.EnvName("")) {
			_ = os.Unsetenv(name) // fails only on a name that no variable can have
			names = append(names, name)
		}
	}
	return names
}

// loadDemoSettings reads settings as `bronzed run` would, given these arguments.
func loadDemoSettings(logs io.Writer, args ...string) (*wire.Setup, error) {
	cmd := new(cobra.Command)
	cmd.SetErr(logs)
	config.AddFlags(cmd.Flags(), "source", "kafka")
	if err := cmd.ParseFlags(args); err != nil {
		return nil, err
	}
	if cmd.Flags().Changed("source") {
		return cli.Load(cmd, wire.NeedKey)
	}
	return cli.Load(cmd, wire.NeedContracts)
}
