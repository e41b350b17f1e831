package main

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"bronzed/cmd/internal/cli"
	"bronzed/config"
	"bronzed/internal/inspect/starter"
	"bronzed/internal/wire"
	"bronzed/schemas"
)

func newInit() *cobra.Command {
	var patterns []string
	var output cli.Output
	cmd := &cobra.Command{
		Use:   "init --topic NAME",
		Short: "Write contracts, settings and a vault key for some topics",
		Long: `Write contracts, settings and a vault key for some topics.

It samples each topic, without joining a consumer group. It writes to the current
folder:

  contracts/    A contract for each topic: its columns, and which are personal.
  bronzed.yaml  The settings. With them, one daemon lands all of these topics.
  vault.key     The secret from which tokens for personal values are made.
  .gitignore    Keeps the keys and the data out of Git.

It overwrites nothing. A second run takes its settings from bronzed.yaml, and adds
the topics that have no contract yet. A * does not match the internal topics of
Kafka, Connect, the Schema Registry or Debezium.

The exit status is 1 if a topic got no contract. The others are still written.`,
		Example: `  bronzed init --topic orders --kafka.brokers localhost:9092
  bronzed init --topic 'shop.*' --topic payments --registry.url http://localhost:8081`,
		Args: cli.Args(),
		RunE: func(cmd *cobra.Command, _ []string) error {
			if err := checkPatterns(patterns); err != nil {
				return cli.Usage(fmt.Errorf("--topic: %w", err))
			}
			report, err := initFolder(cmd, patterns)
			if err != nil {
				return err
			}
			return output.PrintReport(report)
		},
	}
	cmd.Flags().StringSliceVar(&patterns, "topic", nil, "`topic` to land, with * for any characters; may repeat")
	output.AddFlag(cmd)
	sections := []string{"kafka.start_from", "store.url", "vault", "schemas"}
	config.AddFlags(cmd.Flags(), slices.Concat(samplingSettings, sections)...)
	return cmd
}

func checkPatterns(patterns []string) error {
	if len(patterns) == 0 {
		return errors.New("name a topic, or several with a *, as in --topic 'shop.*'")
	}
	var faults []error
	for _, pattern := range patterns {
		faults = append(faults, starter.CheckPattern(pattern))
	}
	return errors.Join(faults...)
}

func initFolder(cmd *cobra.Command, patterns []string) (*starter.Report, error) {
	cfg := starter.Config{Patterns: patterns}
	if err := chooseSettings(cmd.Flags(), &cfg); err != nil {
		return nil, cli.Usage(err)
	}
	setup, err := cli.Load(cmd, wire.NeedSettings)
	if err != nil {
		return nil, err
	}
	setup.Memory().Enforce()
	files, err := schemas.Files(setup.Settings.Schemas.Dir)
	if err != nil {
		return nil, err
	}
	cfg.Contracts = starter.Contracts{Catalog: setup.Catalog, Faults: setup.Faults, Files: files}
	cfg.Sampler, err = setup.Sampler()
	if err != nil {
		return nil, err
	}

	report, err := starter.Init(cmd.Context(), cfg)
	if err != nil {
		return nil, err
	}
	if err := setup.Settings.CheckStoresPersist(true); err != nil {
		report.AddNote("The daemon will refuse these settings: %v.", err)
	}
	return report, nil
}

// chooseSettings works out what the folder's daemons are to run with, and sets the flags so that init has the same.
func chooseSettings(flags *pflag.FlagSet, cfg *starter.Config) error {
	var saved config.Given
	if starter.Exists(starter.SettingsFile) {
		saved = config.GivenInFile(starter.SettingsFile)
		if err := flags.Set("config", cmp.Or(config.File(flags), starter.SettingsFile)); err != nil {
			return err
		}
	}
	given := config.ReadGiven(flags)
	if given.Has("kafka.topic") || saved.Has("kafka.topic") {
		return errors.New("kafka.topic would make every source read one topic; " +
			"leave it out, as each contract names its own, and give init --topic")
	}

	// These are for what was not given: the saved settings, in case --config names another file, or else init's own.
	fallbacks := map[string]string{"schemas.dir": starter.ContractsDir}
	if saved == nil {
		fallbacks["packs"] = config.NoPacks
	}
	cfg.NeedsKey = !given.Has("vault.key") && !saved.Has("vault.key")
	if cfg.NeedsKey {
		fallbacks["vault.key_file"] = starter.KeyFile
	}
	maps.Copy(fallbacks, saved.Plain())
	maps.DeleteFunc(fallbacks, func(key, _ string) bool {
		return given.Has(key) || given.Has(strings.TrimSuffix(key, "_file"))
	})

	wanted := given.Plain()
	maps.Copy(wanted, fallbacks)
	asWritten := config.ReadGivenAsWritten(flags)
	for key, value := range fallbacks {
		asWritten[key] = config.Escape(value)
	}
	delete(wanted, "source") // init works that out itself
	cfg.Settings = starter.Settings{Wanted: wanted, AsWritten: asWritten, Saved: saved}
	for _, key := range given.Secrets() {
		willBeSaved := saved == nil && asWritten[key] != ""
		if !saved.Has(key) && !willBeSaved && wanted[key+"_file"] == "" {
			cfg.Settings.UnsavedSecrets = append(cfg.Settings.UnsavedSecrets, config.EnvName(key))
		}
	}

	// A plain group would be refused beside several sources. Init joins none, and mends the one that it advises.
	if group := wanted["kafka.group"]; group != "" {
		fallbacks["kafka.group"] = starter.GroupForSeveral(group)
	}

	// What init has yet to write cannot be read.
	if !starter.Exists(wanted["schemas.dir"]) {
		fallbacks["schemas.dir"] = ""
	}
	if cfg.NeedsKey && !starter.Exists(starter.KeyFile) {
		delete(fallbacks, "vault.key_file")
	}
	delete(fallbacks, "source") // which has no flag here
	var faults []error
	for key, value := range fallbacks {
		faults = append(faults, flags.Set(key, value))
	}
	return errors.Join(faults...)
}
