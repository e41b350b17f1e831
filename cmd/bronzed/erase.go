package main

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"bronzed/cmd/internal/cli"
	"bronzed/internal/repair/erase"
	"bronzed/internal/sys/words"
	"bronzed/internal/wire"
)

// These limits apply only to some deployments.
const (
	snowflakeHistory = "In Snowflake: Time Travel and Fail-safe of bronze and silver, " +
		"clones, and the query history, which has the ids."
	snowflakeStreams = "In Snowflake: deleted rows in a stream, until its task runs or it goes stale, " +
		"and query results, for a day."
	neo4jGraph = "A graph in Neo4j, and its scripts: after --events, export and load it again."
)

// beyondReach is what no erasure can remove.
var beyondReach = []string{
	"Kafka's own log, until retention or compaction takes the records, and topics that were replayed to.",
	"Backups and replicas of the stores, soft-deleted objects, and old versions of expired or abandoned files.",
	snowflakeHistory,
	snowflakeStreams,
	neo4jGraph,
	"Their names in what other people wrote.",
	"Personal values that detection did not find, in fields that are not marked: those stay in bronze.",
	"Tokens and the ledger's hashes: with the vault's key, or its salt, a guess such as a phone number can be tested.",
}

type eraseCall struct {
	repair        repair
	who           peopleFlags
	events        bool
	wholeMessages bool
	readAll       bool
}

func newErase() *cobra.Command {
	var c eraseCall
	cmd := &cobra.Command{
		Use:   "erase --source NAME --subject ID",
		Short: "Remove people's personal data, so that no replay brings it back",
		Long: `Remove people's personal data, so that no replay brings it back.

Name a person by --subject or --email. The subject is their id, in the field that
the contract names as pii.subject. erase also follows the e-mail addresses and phone
numbers in their own rows, and their sessions and anonymous ids, so it finds what
they did as a guest.

It deletes their rows from the vault, which holds the original personal values. It
also deletes them from quarantine, and from Snowflake's secure tables. Other people's
rows lose only those addresses and numbers. The erasure also covers the person's
earlier records that have not landed yet.

Their rows in bronze, which have tokens in place of the values, stay unless you give
--events. To erase in every source, give --source '*'.

It prints a record for you to keep. The exit status is 1 if anything is left that
another run could remove.
You can run it while the daemons run. If it is interrupted, run it again.`,
		Example: `  bronzed erase --config bronzed.yaml --source orders --subject c-100 --dry-run
  bronzed erase --config bronzed.yaml --source '*' --people requests.txt --events --yes`,
		Args: cli.Args(),
	}
	c.repair.bind(cmd, c.run, "kafka.brokers", "registry", "batch", "loader", "snowflake", "admin")
	c.who.add(cmd)
	c.repair.output.AddFlag(cmd)
	c.repair.addYes()
	cmd.Flags().BoolVar(&c.events, "events", false, "remove their bronze, silver and Data Vault rows too")
	cmd.Flags().BoolVar(&c.wholeMessages, "allow-whole-messages", false,
		"delete a quarantined message that names them even if it has other rows too")
	cmd.Flags().BoolVar(&c.readAll, "read-all", false,
		"read every row instead of the indexes, and apply all earlier erasures again")
	return cmd
}

// erasureRecord is what erase prints.
type erasureRecord struct {
	erase.Record
	DryRun      bool     `json:"dry_run"`
	BeyondReach []string `json:"beyond_reach"`
}

func (c *eraseCall) run(cmd *cobra.Command, _ []string) error {
	sources, err := c.who.open(cmd)
	if err != nil {
		return err
	}
	first := sources.searched[0]
	pack, err := first.Pack()
	if err != nil {
		return err
	}
	var targets []erase.Target
	for _, setup := range sources.searched {
		cfg, err := c.repair.configure(setup, wire.ChangesRows)
		if err != nil {
			return err
		}
		targets = append(targets, erase.Target{Config: cfg, Topic: setup.TopicToErase(cfg.Source.Ledger)})
	}

	record, failure := erase.Erase(cmd.Context(), targets, erase.Options{
		People:             c.who.people,
		Events:             c.events,
		AllowWholeMessages: c.wholeMessages,
		ReadAll:            c.readAll,
		Pack:               pack,
		PlanLacksModels:    first.Settings.Snowflake.Models == "none",
		LeftOutPacks:       wire.LeftOutPacks(pack),
		Confirm: func(planned erase.Record) bool {
			return c.repair.confirm(describeSources("This removes", planned))
		},
	})
	if len(record.Sources) == 0 {
		return failure
	}

	printed := erasureRecord{Record: record, DryRun: c.repair.dryRun, BeyondReach: beyondReach}
	printed.BeyondReach = append(printed.BeyondReach, sources.describeLeftOut()...)
	usesSnowflake := first.Loads() || first.Settings.Snowflake.Account != ""
	hasGraph := pack != nil && pack.HasGraph()
	limits := limitsThatApply(printed.BeyondReach, usesSnowflake, hasGraph)
	text := c.describe(printed, first.Loads(), sources.noteOfAddressIDs(), limits)
	return c.repair.report(printed, text, errors.Join(failure, checkNoneAmbiguous(record.Unreached)))
}

// limitsThatApply shortens the list for a reader. The JSON record has all of it.
func limitsThatApply(limits []string, usesSnowflake, hasGraph bool) []string {
	return slices.DeleteFunc(slices.Clone(limits), func(limit string) bool {
		switch limit {
		case snowflakeHistory, snowflakeStreams:
			return !usesSnowflake
		case neo4jGraph:
			return !hasGraph
		}
		return false
	})
}

func (c *eraseCall) describe(record erasureRecord, loads bool, note string, limits []string) string {
	var text string
	switch {
	case record.DryRun:
	case record.Complete:
		text = fmt.Sprintf("The erasure was complete at %s.\n", record.Time.Format(time.RFC3339))
	default:
		text = fmt.Sprintf("The erasure was NOT complete at %s.\n", record.Time.Format(time.RFC3339))
	}

	text += describeSources(c.repair.verb("Removed", "remove"), record.Record) + note
	if loads && record.Complete {
		text += "The rows have left Snowflake's tables.\n"
	}
	return text + "Beyond its reach:\n  " + strings.Join(limits, "\n  ") + "\n"
}

func describeSources(verb string, record erase.Record) (text string) {
	for _, source := range record.Sources {
		lines := strings.TrimSuffix(describeErasure(verb, source), "\n")
		text += source.Source + ":\n  " + strings.ReplaceAll(lines, "\n", "\n  ") + "\n"
	}
	return text
}

func describeErasure(verb string, e erase.Erasure) (text string) {
	if e.NothingLanded {
		text = "Nothing has landed in this store; check store.url.\n"
	}
	if e.InWarehouse > 0 {
		text += fmt.Sprintf("Some batches have expired, so this reaches more than the files: "+
			"%s in Snowflake's bronze table are theirs.\n", words.Plural(e.InWarehouse, "row", "rows"))
	}

	text += fmt.Sprintf("%s %s, %s and %s, in %s.\nSearched for %s and %s.\n",
		verb,
		words.Plural(e.Vault, "vault row", "vault rows"),
		words.Plural(e.Bronze, "bronze row", "bronze rows"),
		words.Plural(e.Quarantined, "quarantined row", "quarantined rows"),
		words.Plural(e.Batches, "batch", "batches"),
		words.Plural(e.IDs, "id", "ids"),
		words.Plural(e.Contacts, "address or number", "addresses or numbers"))
	if e.Redacted > 0 {
		text += fmt.Sprintf("%s the person's addresses and numbers, and nothing else, from %s of other people.\n",
			verb, words.Plural(e.Redacted, "row", "rows"))
	}
	if e.Entry > 0 {
		text += fmt.Sprintf("Entry %d keeps their earlier records from coming back.\n", e.Entry)
	}
	if e.TopicUnasked {
		text += "The broker did not answer. A record of theirs that waits in the topic, stamped later than now, " +
			"is not covered; to cover it, run this again with kafka.brokers.\n"
	}
	if e.Unread > 0 {
		text += fmt.Sprintf("Could not read %s in the topic.\n",
			words.Plural(e.Unread, "waiting record", "waiting records"))
	}
	return text + describeUnreached(e.Unreached)
}
