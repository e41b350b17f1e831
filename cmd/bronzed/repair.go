package main

import (
	"bufio"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode"

	"github.com/dustin/go-humanize"
	"github.com/spf13/cobra"

	"bronzed/cmd/internal/cli"
	"bronzed/config"
	"bronzed/internal/replay"
	"bronzed/internal/words"
)

// repair is what the commands that backfill and repair have in common.
type repair struct {
	cmd                 *cobra.Command
	setup               *cli.Setup
	progress            progress
	dryRun, asJSON, yes bool
}

// unfinished is an error that itself says how to go on.
type unfinished struct{ error }

// bind makes run the command's work.
func (r *repair) bind(cmd *cobra.Command, run func(args []string) error, sections ...string) {
	r.cmd = cmd
	cmd.RunE = func(_ *cobra.Command, args []string) error {
		r.progress.to = cmd.ErrOrStderr()
		defer r.progress.clear()
		err := run(args)
		if err != nil && cmd.Context().Err() != nil && !errors.As(err, new(unfinished)) {
			return errors.New("interrupted; what was done stays done, and running this again does the rest")
		}
		return err
	}
	cmd.Flags().BoolVar(&r.dryRun, "dry-run", false, "say what would be done, and change nothing")
	config.AddFlags(cmd.Flags(), append(sections, "source", "registry", "store", "vault", "schemas", "spool", "batch", "limits", "loader", "snowflake", "log")...)
}

func (r *repair) addJSON() {
	r.cmd.Flags().BoolVar(&r.asJSON, "json", false, "print the result as JSON")
}
func (r *repair) addYes() { r.cmd.Flags().BoolVar(&r.yes, "yes", false, "do not ask first") }

func (r *repair) open(need cli.Need, reach cli.Reach) (cfg replay.Config, err error) {
	if r.setup, err = cli.Load(r.cmd, need); err != nil {
		return cfg, err
	}
	cfg, err = r.setup.Replay(r.cmd.Context(), reach)
	cfg.DryRun, cfg.Progress = r.dryRun, r.progress.show
	return cfg, err
}

// confirm takes silence for no.
func (r *repair) confirm(what string) bool {
	if r.yes {
		return true
	}
	r.progress.clear()
	r.cmd.PrintErr(what, "This cannot be undone. Type yes to go on, or run with --yes: ")
	answer, _ := bufio.NewReader(r.cmd.InOrStdin()).ReadString('\n')
	return slices.Contains([]string{"yes", "y"}, strings.ToLower(strings.TrimSpace(answer)))
}

// report prints what was done, even if that was not all.
func (r *repair) report(result any, text string, failure error) (err error) {
	r.progress.clear()
	if r.asJSON {
		err = printJSON(r.cmd.OutOrStdout(), result)
	} else {
		_, err = fmt.Fprint(r.cmd.OutOrStdout(), text)
	}
	return errors.Join(failure, err)
}

func (r *repair) reportChanges(did, would string, c replay.Changes, failure error) error {
	if failure != nil && c.Batches == 0 {
		return failure
	}
	text := fmt.Sprintf("%s %s", r.verb(did, would), words.Plural(c.Batches, "batch", "batches"))
	if c.Unchanged > 0 {
		text += fmt.Sprintf("; %s needed nothing", humanize.Comma(int64(c.Unchanged)))
	}
	text += ".\n"
	if c.FilesRetired > 0 {
		text += fmt.Sprintf("Old: %s, with rows: %s\n", words.Plural(c.FilesRetired, "file", "files"), words.Counts(c.Retired))
	}
	if c.FilesAdded > 0 {
		text += fmt.Sprintf("New: %s, with rows: %s\n", words.Plural(c.FilesAdded, "file", "files"), words.Counts(c.Added))
	}
	return r.report(c, text, failure)
}

func (r *repair) verb(did, would string) string {
	if r.dryRun {
		return "Would " + would
	}
	return did
}

// printable quotes text that could drive a terminal.
func printable(text string) string {
	if strings.ContainsFunc(text, unicode.IsControl) {
		return strconv.Quote(text)
	}
	return text
}

// choiceFlags narrow a command to some batches.
type choiceFlags struct {
	from, to       string
	batches, lanes []string
}

func (f *choiceFlags) add(cmd *cobra.Command) {
	cmd.Flags().StringVar(&f.from, "from", "", "only batches first ingested on this `date` in UTC, or later")
	cmd.Flags().StringVar(&f.to, "to", "", "only batches first ingested on this `date`, or earlier")
	cmd.Flags().StringSliceVar(&f.batches, "batch", nil, "only these `batches`: a _batch_id, an entry's number, or a range such as 120-130 or 120-")
}

func (f *choiceFlags) parse() (choice replay.Choice, err error) {
	choice.Lanes = f.lanes
	if choice.From, err = parseDate("--from", f.from); err != nil {
		return choice, err
	}
	if choice.Before, err = parseDate("--to", f.to); err != nil {
		return choice, err
	} else if f.to != "" {
		if choice.Before = choice.Before.AddDate(0, 0, 1); !choice.Before.After(choice.From) {
			return choice, cli.Usage(errors.New("--to is before --from"))
		}
	}
	for _, text := range f.batches {
		batches, err := replay.ParseBatches(text)
		if err != nil {
			return choice, cli.Usage(fmt.Errorf("--batch: %w", err))
		}
		choice.Batches = append(choice.Batches, batches)
	}
	return choice, nil
}

// parseDate returns the zero time for no text.
func parseDate(flag, text string) (time.Time, error) {
	date, err := time.Parse(time.DateOnly, text)
	if err != nil && text != "" {
		return date, cli.Usage(fmt.Errorf("%s: %q is not a date such as 2026-03-14", flag, text))
	}
	return date, nil
}
