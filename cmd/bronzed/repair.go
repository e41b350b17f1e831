package main

import (
	"bufio"
	"cmp"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"bronzed/cmd/internal/cli"
	"bronzed/config"
	"bronzed/internal/repair/rewrite"
	"bronzed/internal/sys/progress"
	"bronzed/internal/sys/words"
	"bronzed/internal/wire"
)

// repair is what the commands that backfill and repair have in common.
type repair struct {
	cmd      *cobra.Command
	setup    *wire.Setup
	progress progress.Bar
	output   cli.Output
	dryRun   bool
	yes      bool

	// whyUnchanged says in the report why a batch was left as it was. The default is "needed no change".
	whyUnchanged string
}

// bind makes run the command's RunE, and adds --dry-run and the settings' flags.
// Sections are the settings that the command reads, besides those that all repairs do.
func (r *repair) bind(cmd *cobra.Command, run func(*cobra.Command, []string) error, sections ...string) {
	r.cmd = cmd
	cmd.RunE = func(_ *cobra.Command, args []string) error {
		r.progress.To = cmd.ErrOrStderr()
		defer r.progress.Clear()

		err := run(cmd, args)
		if err != nil && cmd.Context().Err() != nil {
			return errors.New("interrupted; what was done stays done, and running this again does the rest")
		}
		return err
	}

	cmd.Flags().BoolVar(&r.dryRun, "dry-run", false, "say what would be done, and change nothing")
	config.AddFlags(cmd.Flags(), append(sections, "source", "store", "vault", "schemas", "spool", "iceberg", "log")...)
}

func (r *repair) addYes() { r.cmd.Flags().BoolVar(&r.yes, "yes", false, "do not ask for confirmation") }

// open is for a command that changes files or tables.
func (r *repair) open(need wire.Need, access wire.Access) (rewrite.Config, error) {
	setup, err := cli.Load(r.cmd, need)
	if err != nil {
		return rewrite.Config{}, err
	}
	r.setup = setup
	return r.configure(setup, access)
}

func (r *repair) configure(setup *wire.Setup, access wire.Access) (rewrite.Config, error) {
	cfg, err := setup.Repair(r.cmd.Context(), access)
	if err != nil {
		return rewrite.Config{}, err
	}
	cfg.DryRun = r.dryRun
	cfg.Source.Progress = r.progress.Show
	return cfg, nil
}

// openToRead is for a command that only reads the files.
func (r *repair) openToRead(need wire.Need) (rewrite.Source, error) {
	setup, err := cli.Load(r.cmd, need)
	if err != nil {
		return rewrite.Source{}, err
	}
	r.setup = setup
	return r.configureToRead(setup)
}

func (r *repair) configureToRead(setup *wire.Setup) (rewrite.Source, error) {
	source, err := setup.Source(r.cmd.Context())
	if err != nil {
		return rewrite.Source{}, err
	}
	source.Progress = r.progress.Show
	return source, nil
}

// confirm asks the user whether to go on. An empty answer, or the end of the input, means no.
func (r *repair) confirm(what string) bool {
	if r.yes {
		return true
	}

	r.progress.Clear()
	r.cmd.PrintErr(what, "This cannot be undone. Type yes to go on, or run with --yes: ")
	answer, err := bufio.NewReader(r.cmd.InOrStdin()).ReadString('\n')
	if err != nil {
		r.cmd.PrintErrln() // the user pressed no Enter to end the prompt's line
	}

	answer = strings.ToLower(strings.TrimSpace(answer))
	return answer == "yes" || answer == "y"
}

// report prints what was done, even if a failure cut it short, and returns that failure.
func (r *repair) report(result any, text string, failure error) error {
	r.progress.Clear()
	printErr := r.output.Print(result, text)
	return errors.Join(failure, printErr)
}

// reportChanges is report for a rewrite. Did and would are as for verb.
func (r *repair) reportChanges(did, would string, c rewrite.Changes, failure error) error {
	if failure != nil && c.Batches == 0 {
		return failure
	}

	text := fmt.Sprintf("%s %s", r.verb(did, would), words.Plural(c.Batches, "batch", "batches"))
	if c.Batches == 0 {
		text = "Nothing to do"
	}
	if c.Unchanged > 0 {
		text += fmt.Sprintf("; %s %s",
			words.Plural(c.Unchanged, "batch", "batches"), cmp.Or(r.whyUnchanged, "needed no change"))
	}
	text += ".\n"
	if c.FilesRetired > 0 {
		text += fmt.Sprintf("%s %s, with rows: %s\n", r.verb("Removed", "remove"),
			words.Plural(c.FilesRetired, "file", "files"), words.Counts(c.Retired))
	}
	if c.FilesAdded > 0 {
		text += fmt.Sprintf("%s %s, with rows: %s\n", r.verb("Wrote", "write"),
			words.Plural(c.FilesAdded, "file", "files"), words.Counts(c.Added))
	}
	if c.Undecided > 0 {
		text += fmt.Sprintf("Not loaded yet: %s. A real run waits for those, and reloads any that fail.\n",
			words.Plural(c.Undecided, "file", "files"))
	}
	return r.report(c, text+r.noteOfKeptFiles(c.FilesRetired), failure)
}

// noteOfKeptFiles tells whoever reads the folders that they have rows twice for a while.
func (r *repair) noteOfKeptFiles(replaced int) string {
	settings := r.setup.Settings.Iceberg
	if replaced == 0 || r.dryRun || settings.Catalog == "" {
		return ""
	}
	return fmt.Sprintf("The replaced bronze files stay for %s, for the readers of the Iceberg table. "+
		"A daemon or a later repair then deletes them.\n", words.Span(settings.Grace))
}

// verb starts a sentence of a report: with did, such as "Loaded", or in a dry run with "Would load".
func (r *repair) verb(did, would string) string {
	if r.dryRun {
		return "Would " + would
	}
	return did
}

// choiceFlags narrow a command to some batches.
type choiceFlags struct {
	from, to       string
	batches, lanes []string
}

func (f *choiceFlags) add(cmd *cobra.Command) {
	cmd.Flags().StringVar(&f.from, "from", "", "only batches first ingested on this `date` in UTC, or later")
	cmd.Flags().StringVar(&f.to, "to", "", "only batches first ingested on this `date`, or earlier")
	cmd.Flags().StringSliceVar(&f.batches, "batch", nil,
		"only these `batches`: a _batch_id, an entry's number, or a range such as 120-130 or 120-")
}

func (f *choiceFlags) parse() (rewrite.Choice, error) {
	from, err := parseDate("--from", f.from)
	if err != nil {
		return rewrite.Choice{}, err
	}
	to, err := parseDate("--to", f.to)
	if err != nil {
		return rewrite.Choice{}, err
	}

	choice := rewrite.Choice{From: from, Lanes: f.lanes}
	if f.to != "" {
		if to.Before(from) {
			return rewrite.Choice{}, cli.Usage(errors.New("--to is before --from"))
		}
		choice.Before = to.AddDate(0, 0, 1) // --to includes its day
	}

	for _, text := range f.batches {
		batches, err := rewrite.ParseBatchRange(text)
		if err != nil {
			return rewrite.Choice{}, cli.Usage(fmt.Errorf("--batch: %w", err))
		}
		choice.Batches = append(choice.Batches, batches)
	}
	return choice, nil
}

// parseDate returns the zero time for no text.
func parseDate(flag, text string) (time.Time, error) {
	if text == "" {
		return time.Time{}, nil
	}
	date, err := time.Parse(time.DateOnly, text)
	if err != nil {
		return date, cli.Usage(fmt.Errorf("%s: %q is not a date such as 2026-03-14", flag, text))
	}
	return date, nil
}
