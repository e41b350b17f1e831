package main

import (
	"context"
	"errors"
	"fmt"
	"math"

	"github.com/spf13/cobra"
	"github.com/twmb/franz-go/pkg/kgo"

	"bronzed/cmd/internal/cli"
	"bronzed/internal/repair/backfill"
	"bronzed/internal/repair/rewrite"
	"bronzed/internal/sys/words"
	"bronzed/internal/wire"
)

type replayCall struct {
	repair        repair
	choice        choiceFlags
	topic         backfill.ProduceOptions
	route         rewrite.RouteOptions
	reroute       bool
	failed        bool
	force         bool
	undateImports bool
}

func newReplay() *cobra.Command {
	var c replayCall
	cmd := &cobra.Command{
		Use:   "replay --source NAME",
		Short: "Backfill from the stored files: into the warehouse, a topic, or new files",
		Long: `Backfill from the stored files: into the warehouse, a topic, or new files.

By default it compares Snowflake's tables with the stored files. It loads each file
whose rows are missing or duplicated there, whatever the pipe's load history says.
A second run changes nothing. These flags choose another job:

  --failed    Gives new names to the files whose load failed, and loads them.
  --reroute   Makes the stored rows again from their original messages, with the
              current contract and vault key. The new files and rows replace the
              old ones.
  --to-topic  Produces the records to a topic, with the same partitions and order.
              The same command resumes an interrupted run. Once it has finished,
              it sends nothing more.

A lane is a kind of row that has files of its own: main, vault, quarantine, or one
that the contract defines.

You can run it while the daemons run. If it is interrupted, run it again.`,
		Example: `  bronzed replay --config bronzed.yaml --source orders --dry-run
  bronzed replay --config bronzed.yaml --source orders --reroute --from 2026-03-01 --to 2026-03-14
  bronzed replay --config bronzed.yaml --source orders --to-topic orders-again --rate 5000`,
		Args: cli.Args(),
	}
	c.repair.bind(cmd, c.run,
		"kafka.brokers", "kafka.tls", "kafka.sasl", "registry", "batch", "limits", "loader", "snowflake", "admin")
	c.choice.add(cmd)
	c.repair.output.AddFlag(cmd)

	flags := cmd.Flags()
	flags.StringSliceVar(&c.choice.lanes, "lane", nil,
		"only these `lanes`; --reroute takes whole batches that have one")
	flags.BoolVar(&c.failed, "failed", false, "reload the files whose load failed, under new names")
	flags.BoolVar(&c.reroute, "reroute", false, "route the records again, with the current contract and key")
	flags.BoolVar(&c.force, "force", false, "also re-route the batches that already have this contract and key")
	flags.BoolVar(&c.route.AllowUnmarked, "allow-unmarked", false,
		"let a re-route move values from the vault into the main store")
	flags.BoolVar(&c.route.AllowErasing, "allow-erasing", false,
		"let a re-route drop rows that an earlier erasure covers under this contract")
	flags.BoolVar(&c.undateImports, "undate-imports", false,
		"re-route only imports, as if they had been given no --as-of, so that records from Kafka count as newer")
	flags.StringVar(&c.topic.Topic, "to-topic", "", "produce the records to this `topic`, which must exist")
	flags.BoolVar(&c.topic.RestorePII, "restore-pii", false, "produce the original personal values in place of tokens")
	flags.Float64Var(&c.topic.Rate, "rate", 0, "most `records` a second to produce (default: no limit)")
	flags.StringVar(&c.topic.Again, "again", "",
		"produce the records even if an earlier replay did; give the same `name` to resume")
	return cmd
}

func (c *replayCall) run(cmd *cobra.Command, _ []string) error {
	choice, err := c.choice.parse()
	if err != nil {
		return err
	}
	toTopic := cmd.Flags().Changed("to-topic")
	if err := c.checkFlags(toTopic); err != nil {
		return cli.Usage(err)
	}

	ctx := cmd.Context()
	if toTopic {
		return c.produce(ctx, choice)
	}

	cfg, err := c.open()
	if err != nil {
		return err
	}
	if c.undateImports {
		changes, err := rewrite.UndateImports(ctx, cfg, choice, c.route)
		return c.repair.reportChanges("Re-routed", "re-route", changes, err)
	}
	if c.reroute && !c.failed {
		changes, err := rewrite.Reroute(ctx, cfg, choice, rewrite.RerouteOptions{Route: c.route, Force: c.force})
		return c.repair.reportChanges("Re-routed", "re-route", changes, err)
	}

	if cfg.Warehouse == nil {
		return cli.Usage(errors.New("loader.kind is none, so there is no warehouse to replay into; " +
			"set it, or give --to-topic or --reroute"))
	}
	if c.failed {
		changes, err := rewrite.Reload(ctx, cfg, choice, rewrite.ReloadOptions{Reroute: c.reroute, Route: c.route})
		return c.repair.reportChanges("Reloaded the failed files of", "reload the failed files of", changes, err)
	}
	return c.refill(ctx, cfg, choice)
}

// checkFlags refuses flags that do not go together.
func (c *replayCall) checkFlags(toTopic bool) error {
	if toTopic && (c.reroute || c.failed || c.topic.Topic == "") {
		return errors.New("--to-topic takes a name, and goes with neither --reroute nor --failed")
	}
	if !toTopic && (c.topic.RestorePII || c.topic.Rate != 0 || c.topic.Again != "") {
		return errors.New("--restore-pii, --rate and --again are for --to-topic")
	}
	if !c.reroute && (c.force || c.route.AllowUnmarked || c.route.AllowErasing) {
		return errors.New("--force, --allow-unmarked and --allow-erasing are for --reroute")
	}
	if c.undateImports && (!c.reroute || c.failed) {
		return errors.New("--undate-imports is for --reroute, without --failed")
	}
	if c.topic.Rate < 0 || math.IsNaN(c.topic.Rate) {
		return errors.New("--rate: must be 0 or more")
	}
	return nil
}

// open prepares a replay that changes files or tables. Only a re-route needs the vault key and the registry.
func (c *replayCall) open() (rewrite.Config, error) {
	if !c.reroute {
		return c.repair.open(wire.NeedSource, wire.ChangesRows)
	}

	cfg, err := c.repair.open(wire.NeedKey, wire.ChangesRows)
	if err != nil {
		return rewrite.Config{}, err
	}
	c.route.Registry, err = c.repair.setup.OpenRegistry(false)
	return cfg, err
}

func (c *replayCall) refill(ctx context.Context, cfg rewrite.Config, choice rewrite.Choice) error {
	refilled, err := backfill.Refill(ctx, cfg, choice)
	if err != nil && refilled == (backfill.Refilled{}) {
		return err
	}
	return c.repair.report(refilled, c.describeRefilled(refilled), err)
}

func (c *replayCall) describeRefilled(r backfill.Refilled) string {
	text := fmt.Sprintf("%s %s, with %s. There already: %s.\n",
		c.repair.verb("Loaded", "load"),
		words.Plural(r.Loaded, "file", "files"),
		words.Plural(r.Rows, "row", "rows"),
		words.Plural(r.Present, "file", "files"))
	if r.Waiting > 0 {
		text += fmt.Sprintf("Skipped, as the pipe may still load them: %s.\n", words.Plural(r.Waiting, "file", "files"))
	}
	if r.Removed > 0 {
		text += fmt.Sprintf("%s the rows of %s.\n",
			c.repair.verb("Deleted", "delete"), words.Plural(r.Removed, "retired file", "retired files"))
	}
	if r.Kept > 0 {
		text += fmt.Sprintf("Kept the rows of %s, whose replacements have expired. "+
			"They may hold people who were erased.\n", words.Plural(r.Kept, "retired file", "retired files"))
	}
	return text
}

func (c *replayCall) produce(ctx context.Context, choice rewrite.Choice) error {
	source, err := c.repair.openToRead(wire.NeedSource)
	if err != nil {
		return err
	}

	kafka := c.repair.setup.Topic()
	c.topic.DryRun = c.repair.dryRun
	c.topic.Client = append([]kgo.Opt{kgo.SeedBrokers(kafka.Brokers...)}, kafka.Options...)
	produced, err := backfill.Produce(ctx, source, choice, c.topic)
	if err != nil {
		return err
	}
	return c.repair.report(produced, c.describeProduced(produced), nil)
}

func (c *replayCall) describeProduced(p backfill.Produced) string {
	records := func(count int64) string { return words.Plural(count, "record", "records") }
	text := fmt.Sprintf("%s %s of %s, %s, to %s.\n", c.repair.verb("Produced", "produce"),
		records(p.Records), words.Plural(p.Batches, "batch", "batches"), words.Bytes(p.Bytes), c.topic.Topic)
	if p.FinishedBefore {
		text += "An earlier run has finished this replay. " +
			"To send its records once more, give --again with a new name.\n"
	}
	if p.Earlier > 0 {
		text += fmt.Sprintf("There already, from a run that was cut short: %s.\n", records(p.Earlier))
	}
	if p.Repeats {
		text += "An earlier replay has sent some of them, so a real run needs --again.\n"
	}
	if p.NextEntry > 0 {
		text += fmt.Sprintf("Batches have landed since this replay began. To send those, give --batch %d-.\n",
			p.NextEntry)
	}
	if p.Moved > 0 {
		text += fmt.Sprintf("The topic has too few partitions for %s, which go to their number modulo its count.\n",
			records(p.Moved))
	}
	if p.PastRetention > 0 {
		text += fmt.Sprintf("Older than the topic's retention.ms, so that Kafka may delete them at once: %s.\n",
			records(p.PastRetention))
	}
	if p.Withheld > 0 {
		text += fmt.Sprintf("Left out without --restore-pii: %s.\n",
			words.Plural(p.Withheld, "quarantined row", "quarantined rows"))
	}
	return text
}
