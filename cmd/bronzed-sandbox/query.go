package main

import (
	"fmt"
	"io"
	"log/slog"
	"slices"
	"strconv"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"bronzed/cmd/internal/cli"
	"bronzed/config"
	"bronzed/internal/models"
	"bronzed/internal/sandbox/duckwarehouse"
	"bronzed/internal/sys/words"
	"bronzed/internal/wire"
	"bronzed/warehouse"
)

// askFlags are the flags of every question.
type askFlags struct {
	query        queryFlags
	forSnowflake bool
}

func newQuery(args []string) *cobra.Command {
	pack, packErr := chosenPack(args)
	var flags askFlags
	cmd := &cobra.Command{
		Use:   "query [NAME]",
		Short: "Answer a named question, or list them",
		Long: `Answer a named question, or list them.

A question is a named query in a pack, a folder of contracts and SQL. The examples
are from the built-in pack. Give a question's name or number, and its parameters
as flags. With no name, the questions are listed.

The query runs in DuckDB. With --snowflake, its SQL for Snowflake is printed instead.`,
		Example: `  bronzed-sandbox query franchise-leaderboard
  bronzed-sandbox query best-rated --genre Drama --before 2015 --format csv
  bronzed-sandbox query 4 --snowflake --snowflake.environment dev`,
		Args: cobra.MaximumNArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			if packErr != nil {
				return packErr
			}
			if len(args) == 0 {
				return listQuestions(cmd.OutOrStdout(), pack)
			}
			// Each question is a subcommand, so a name that gets here is unknown. FindQuestion words the error.
			_, err := pack.FindQuestion(args[0])
			return cli.Usage(err)
		},
	}
	flags.addTo(cmd.PersistentFlags())

	if packErr == nil {
		packErr = checkParameters(pack, cmd.PersistentFlags())
	}
	if packErr != nil {
		cmd.FParseErrWhitelist.UnknownFlags = true // a question's flags must not hide the fault
		cmd.Args = cobra.ArbitraryArgs
		return cmd
	}
	for _, q := range pack.Questions() {
		cmd.AddCommand(newQuestion(q, &flags))
	}
	return cmd
}

func (f *askFlags) addTo(flags *pflag.FlagSet) {
	f.query.addTo(flags, "snowflake.environment")
	flags.BoolVar(&f.forSnowflake, "snowflake", false, "print the question's SQL for Snowflake, and run nothing")
}

// chosenPack reads the settings ahead of cobra, which must know the questions and their flags to parse a call.
func chosenPack(args []string) (*models.Pack, error) {
	if !slices.Contains(args, "query") {
		return wire.DefaultPack(), nil
	}
	flags := pflag.NewFlagSet("query", pflag.ContinueOnError)
	flags.ParseErrorsAllowlist.UnknownFlags = true
	flags.SetOutput(io.Discard)
	flags.BoolP("help", "h", false, "")
	new(askFlags).addTo(flags)
	_ = flags.Parse(args) // cobra reports what is wrong with them

	settings, faults := config.Load(flags)
	setup, err := wire.New(settings, wire.NeedSettings, slog.New(slog.DiscardHandler), faults)
	if err != nil {
		return nil, err
	}
	project, err := setup.Project()
	return project.Pack, err
}

// checkParameters refuses one that would take the place of one of the command's own flags.
func checkParameters(pack *models.Pack, own *pflag.FlagSet) error {
	for _, q := range pack.Questions() {
		for _, p := range q.Parameters {
			if own.Lookup(p.Name) != nil || p.Name == "help" {
				return cli.Usage(
					fmt.Errorf("%s: --%s is one of query's own flags; rename the parameter", p.Place, p.Name),
				)
			}
		}
	}
	return nil
}

func newQuestion(q models.Question, flags *askFlags) *cobra.Command {
	cmd := &cobra.Command{
		Use:     q.Name,
		Aliases: []string{strconv.Itoa(q.Number)},
		Short:   firstLine(q.About),
		Long:    q.About,
		Args:    cli.Args(),
		RunE:    func(cmd *cobra.Command, _ []string) error { return flags.ask(cmd, q) },
	}
	for _, p := range q.Parameters {
		cmd.Flags().String(p.Name, p.Default, "`"+p.Type+"`: "+p.About)
	}
	return cmd
}

func (f *askFlags) ask(cmd *cobra.Command, q models.Question) error {
	setup, err := cli.Load(cmd, wire.NeedSettings)
	if err != nil {
		return err
	}

	values := map[string]string{}
	for _, p := range q.Parameters {
		flag := cmd.Flag(p.Name)
		if flag.Changed {
			values[p.Name] = flag.Value.String()
		}
	}

	project, err := setup.PackProject()
	if err != nil {
		return err
	}
	dialect := models.Snowflake
	if !f.forSnowflake {
		dialect = models.DuckDB
		project.Environment = duckwarehouse.Local(project.Environment)
	}
	query, err := project.QuestionSQL(q, values, dialect)
	if err != nil {
		return cli.Usage(err)
	}

	if !f.forSnowflake {
		return f.query.run(cmd, setup, query)
	}
	script := warehouse.Script([]warehouse.Step{{About: q.About, Statements: []string{query}}})
	_, err = io.WriteString(cmd.OutOrStdout(), script)
	return err
}

func listQuestions(to io.Writer, pack *models.Pack) error {
	rows := [][]string{{"NUMBER", "NAME", "FLAGS", "QUESTION"}}
	for _, q := range pack.Questions() {
		var flags []string
		for _, p := range q.Parameters {
			flags = append(flags, "--"+p.Name)
		}
		rows = append(rows, []string{strconv.Itoa(q.Number), q.Name, strings.Join(flags, " "), firstLine(q.About)})
	}
	_, err := io.WriteString(to, words.Table(rows))
	return err
}

func firstLine(text string) string {
	line, _, _ := strings.Cut(text, "\n")
	return strings.TrimSuffix(line, ".")
}
