package main

import (
	"errors"
	"fmt"
	"io"
	"math"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"bronzed/cmd/internal/cli"
	"bronzed/config"
	"bronzed/internal/sandbox/load"
	"bronzed/internal/wire"
	"bronzed/packs/studio/generate"
)

// The test only writes to topics with this prefix. Otherwise settings left in the environment
// could send invented records to a real topic.
const loadTopicPrefix = "loadtest"

const (
	maxLoadRate      = 10_000_000
	maxLoadProcesses = 64
)

type loadFlags struct {
	load     load.Config
	fleet    load.Fleet
	daemon   string
	watch    []string
	deep     bool
	output   cli.Output
	settings *pflag.FlagSet
}

func newLoadTest() *cobra.Command {
	f := loadFlags{settings: pflag.NewFlagSet("settings", pflag.ContinueOnError)}
	cmd := &cobra.Command{
		Use:   "loadtest --source NAME --kafka.topic loadtest",
		Short: "Put daemons under load, measure them, and audit what landed",
		Long: `Put daemons under load, measure them, and audit what landed.

Give it the daemons' settings, with a topic whose name starts with "loadtest". It
fills that topic with the built-in pack's invented records. It starts the daemons
itself. With --watch, it measures daemons that are already running.

It reports throughput, lag, memory, file sizes, and the time from produce to publish.
The exit status is 1 if the audit fails or a count is wrong.`,
		Example: `  bronzed-sandbox loadtest --source fan_interactions --kafka.topic loadtest --duration 1m
  bronzed-sandbox loadtest --config test.yaml --rate 20000 --processes 1,3,1 --restart --deep
  bronzed-sandbox loadtest --config test.yaml --watch http://127.0.0.1:9464`,
		Args: cli.Args(),
		RunE: func(cmd *cobra.Command, _ []string) error {
			setup, err := cli.Load(cmd, wire.NeedSource)
			if err != nil {
				return err
			}
			if err := f.check(cmd.Flags(), setup); err != nil {
				return cli.Usage(err)
			}
			return f.run(cmd, setup)
		},
	}
	flags := cmd.Flags()
	flags.Float64Var(&f.load.Rate, "rate", 0, "most `messages` a second (default: no limit)")
	flags.DurationVar(&f.load.Duration, "duration", time.Minute, "`time` for which to send")
	flags.IntVar(&f.load.Partitions, "partitions", defaultPartitions,
		"`number` of partitions of the topic, if it has to be created")
	flags.StringVar(&f.daemon, "daemon", "bronzed", "`program` to start")
	flags.IntSliceVar(&f.fleet.Sizes, "processes", []int{1},
		"`numbers` of daemons, each for an equal part of the time")
	flags.BoolVar(&f.fleet.Restart, "restart", false, "restart each daemon in turn, in the middle of each part")
	flags.StringSliceVar(&f.watch, "watch", nil, "`URLs` of daemons that already run; none is started")
	flags.BoolVar(&f.load.Flat, "flat", false, "also fail if memory, goroutines or the spool keep growing")
	flags.BoolVar(&f.deep, "deep", false, "have the audit read every row")
	f.output.AddFlag(cmd)
	config.AddFlags(f.settings, "source", "kafka", "store", "vault", "schemas", "spool", "batch", "limits")
	flags.AddFlagSet(f.settings)
	return cmd
}

func (f *loadFlags) check(flags *pflag.FlagSet, setup *wire.Setup) error {
	source := setup.Settings.Source
	if !slices.Contains(generate.Sources(), source) {
		return fmt.Errorf("there is no generator for %s: choose from %s",
			source, strings.Join(generate.Sources(), ", "))
	}
	topic := setup.Settings.Kafka.Topic
	if !strings.HasPrefix(topic, loadTopicPrefix) {
		return fmt.Errorf("kafka.topic is %q: the test fills it with invented records, so its name must start with %q",
			topic, loadTopicPrefix)
	}

	if f.load.Rate < 0 || math.IsNaN(f.load.Rate) || f.load.Rate > maxLoadRate {
		return fmt.Errorf("--rate: must be from 0 to %d", maxLoadRate)
	}
	if f.load.Duration < time.Second || f.load.Duration > 24*time.Hour {
		return errors.New("--duration: must be from 1s to 24h")
	}
	if f.load.Partitions < 1 || f.load.Partitions > maxPartitions {
		return fmt.Errorf("--partitions: must be from 1 to %d", maxPartitions)
	}
	if slices.Min(f.fleet.Sizes) < 1 || slices.Max(f.fleet.Sizes) > maxLoadProcesses {
		return fmt.Errorf("--processes: must be from 1 to %d", maxLoadProcesses)
	}

	for _, address := range f.watch {
		if !isHTTPURL(address) {
			return errors.New("--watch takes URLs such as http://127.0.0.1:9464")
		}
	}
	if len(f.watch) > 0 && slices.ContainsFunc([]string{"daemon", "processes", "restart"}, flags.Changed) {
		return errors.New("--watch starts no daemon, so it takes neither --daemon, --processes nor --restart")
	}
	return nil
}

func isHTTPURL(address string) bool {
	u, err := url.Parse(address)
	return err == nil && u.Host != "" && (u.Scheme == "http" || u.Scheme == "https")
}

func (f *loadFlags) run(cmd *cobra.Command, setup *wire.Setup) error {
	audit, err := setup.Audit(cmd.Context(), false)
	if err != nil {
		return err
	}
	audit.Deep = f.deep

	cfg := f.load
	cfg.Source = setup.Settings.Source
	cfg.Kafka = setup.Topic()
	cfg.Audit = audit
	cfg.Daemons = f.daemons(cmd.ErrOrStderr())
	cfg.MinSize = setup.Settings.Batch.MinSize
	cfg.MaxSize = setup.Settings.Batch.MaxSize
	cfg.Progress = cmd.ErrOrStderr()

	report, err := load.Run(cmd.Context(), cfg)
	if cmd.Context().Err() != nil {
		return cmd.Context().Err()
	}
	if err != nil {
		return err
	}
	return f.output.PrintReport(report)
}

// daemons returns the daemons to watch, or else those that the test will start.
func (f *loadFlags) daemons(progress io.Writer) load.Daemons {
	if len(f.watch) > 0 {
		return load.Remote(f.watch)
	}

	// They inherit the environment and get the same flags, so they have the same settings as this command.
	f.fleet.Command = []string{f.daemon, "run"}
	f.settings.VisitAll(func(flag *pflag.Flag) {
		if flag.Changed {
			f.fleet.Command = append(f.fleet.Command, "--"+flag.Name+"="+flag.Value.String())
		}
	})
	f.fleet.Progress = progress
	return &f.fleet
}
