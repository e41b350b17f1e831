package main

import (
	"bufio"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"bronzed/cmd/internal/cli"
	"bronzed/internal/replay"
	"bronzed/internal/words"
)

// peopleCall is what erase and export have in common.
type peopleCall struct {
	repair
	people replay.People
	list   string
}

func (c *peopleCall) addFlags(cmd *cobra.Command) {
	cmd.Flags().StringArrayVar(&c.people.IDs, "subject", nil, "a person's `id`; may repeat")
	cmd.Flags().StringArrayVar(&c.people.Emails, "email", nil, "a person's `address`; may repeat")
	cmd.Flags().StringVar(&c.list, "people", "", "`file` with an id or an address on each line, which keeps them out of the shell's history; - is standard input")
}

func (c *peopleCall) open(reach cli.Reach) (cfg replay.Config, err error) {
	if c.list != "" {
		content, err := readInput(c.cmd.InOrStdin(), c.list)
		if err != nil {
			return cfg, cli.Usage(fmt.Errorf("--people: %w", err))
		}
		for line := range strings.Lines(strings.TrimPrefix(string(content), "\ufeff")) {
			if line = strings.TrimSpace(line); strings.Contains(line, "@") {
				c.people.Emails = append(c.people.Emails, line)
			} else if line != "" {
				c.people.IDs = append(c.people.IDs, line)
			}
		}
	}
	all := slices.Concat(c.people.IDs, c.people.Emails)
	if len(all) == 0 || slices.ContainsFunc(all, func(value string) bool { return strings.TrimSpace(value) == "" }) {
		return cfg, cli.Usage(errors.New("name someone, with --subject, --email or --people; none of them may be blank"))
	}
	switch cfg, err = c.repair.open(cli.NeedKey, reach); {
	case err != nil:
	case !cfg.Contract.HasPII():
		err = cli.Usage(fmt.Errorf("the contract of %s marks no field as PII, so it knows of no people", cfg.Contract.Name))
	case len(c.people.IDs) > 0 && cfg.Contract.IDField() == "":
		err = cli.Usage(fmt.Errorf("the contract of %s has no pii.subject, so it knows people only by --email", cfg.Contract.Name))
	}
	return cfg, err
}

func describeUnreached(u replay.Unreached) (text string, failure error) {
	if m := u.Mentions; m.Rows > 0 {
		text = fmt.Sprintf("Left: %s, not known to be theirs, with one of the values in free text or under a name that fills no column. Among their _subject: %q.\n",
			words.Plural(m.Rows, "vault row", "vault rows"), m.Subjects)
	}
	for _, s := range u.Skipped {
		text += fmt.Sprintf("Skipped: the %s with the token %s is also that of %s.\n", s.Kind, s.Token, words.Plural(s.Others, "other fan", "other fans"))
		if s.Named {
			failure = errors.New("an address that was asked for does not tell one person; find the ids by its token in bronze, and give --subject")
		}
	}
	return text, failure
}

const beyondReach = `Beyond its reach:
  Kafka's own log, until retention or compaction takes the records, and topics that were replayed to.
  Earlier versions and backups of the stores, and soft-deleted objects.
  In Snowflake: Time Travel and Fail-safe of bronze and silver, clones, and the query history, which has the ids.
  A graph in Neo4j, and its scripts: after --events, export and load it again.
  What other people wrote about them, in free text. Other sources: erase in each.
`

func newErase() *cobra.Command {
	var c peopleCall
	var events bool
	cmd := &cobra.Command{
		Use:   "erase --source NAME --subject ID",
		Short: "Remove people's personal data, so that no replay brings it back",
		Long: `Remove people's personal data, so that no replay brings it back.

A person is their id, and the e-mail addresses and phone numbers in their own
rows, so their events as a guest count too. A value that another fan also has is
skipped. It removes their vault rows, quarantined bytes that hold their values,
and their rows in Snowflake's secure tables. Their earlier records that have yet
to arrive are covered as well. Bronze keeps its tokens, unless --events is given.

It reads all of the source at least twice, so name many people at once. It is safe
beside running daemons, and can be killed and run again.`,
		Example: `  bronzed erase --source fan_interactions --subject fan_050ca3e686f99e --dry-run
  bronzed erase --config bronzed.yaml --people requests.txt --events --yes`,
		Args: cobra.NoArgs,
	}
	c.bind(cmd, func([]string) error {
		cfg, err := c.open(cli.ChangesRows)
		if err != nil {
			return err
		}
		erasure, err := cfg.Erase(cmd.Context(), c.people, events, func(planned replay.Erasure) bool {
			skipped, _ := describeUnreached(planned.Unreached)
			return c.confirm(describeErasure("This removes", planned) + skipped)
		})
		if err != nil {
			return err
		}
		text := describeErasure(c.verb("Removed", "remove"), erasure)
		if !c.dryRun {
			text += fmt.Sprintf("Entry %d keeps their earlier records from coming back.\n", erasure.Entry)
		}
		if cfg.Warehouse != nil && !c.dryRun {
			text += "The rows have left Snowflake's landing tables. Silver follows with the tasks' next run.\n"
		}
		skipped, failure := describeUnreached(erasure.Unreached)
		return c.report(erasure, text+skipped+beyondReach, failure)
	}, "admin")
	c.addFlags(cmd)
	c.addJSON()
	c.addYes()
	cmd.Flags().BoolVar(&events, "events", false, "remove their bronze, silver and Data Vault rows too")
	return cmd
}

func describeErasure(verb string, e replay.Erasure) string {
	var warning string
	if e.NothingLanded {
		warning = "Nothing has landed in this store; check store.url.\n"
	}
	if e.InWarehouse > 0 {
		warning += fmt.Sprintf("Some batches have expired, so this reaches more than the files: %s in Snowflake's bronze table are theirs.\n", words.Plural(e.InWarehouse, "row", "rows"))
	}
	return warning + fmt.Sprintf("%s %s, %s and %s, in %s, of people known by %s and %s.\n", verb,
		words.Plural(e.Vault, "vault row", "vault rows"), words.Plural(e.Bronze, "bronze row", "bronze rows"),
		words.Plural(e.Quarantined, "quarantined row", "quarantined rows"), words.Plural(e.Batches, "batch", "batches"),
		words.Plural(e.IDs, "id", "ids"), words.Plural(e.Contacts, "address or number", "addresses or numbers"))
}

func newExport() *cobra.Command {
	var c peopleCall
	cmd := &cobra.Command{
		Use:   "export --source NAME --subject ID",
		Short: "Print all that is stored of a person, for an access request",
		Long: `Print all that is stored of a person, for an access request.

It finds the rows that erase --events would remove, and prints each as a line of
JSON, with its originals restored. Read the quarantined ones before you pass them
on: they may be about other people too. It changes nothing.`,
		Example: `  (umask 077; bronzed export --source fan_interactions --email ann@mail.example > ann.jsonl)`,
		Args:    cobra.NoArgs,
	}
	c.bind(cmd, func([]string) error {
		cfg, err := c.open(cli.FilesOnly)
		if err != nil {
			return err
		}
		out, rows := bufio.NewWriter(cmd.OutOrStdout()), 0
		encoder := json.NewEncoder(out)
		encoder.SetEscapeHTML(false)
		unreached, err := cfg.Export(cmd.Context(), c.people, func(row replay.ExportedRow) error {
			if rows++; c.dryRun {
				return nil
			}
			return encoder.Encode(row)
		})
		if err := errors.Join(err, out.Flush()); err != nil {
			return err
		}
		c.progress.clear()
		skipped, failure := describeUnreached(unreached)
		if unreached.Expired {
			skipped += "Some batches have expired. Their rows are not in this export, and Snowflake's tables still have them.\n"
		}
		cmd.PrintErrf("%s %s.\n%s", c.verb("Exported", "export"), words.Plural(rows, "row", "rows"), skipped)
		return failure
	})
	c.addFlags(cmd)
	return cmd
}
