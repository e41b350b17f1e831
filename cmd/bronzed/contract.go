package main

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"strings"

	"github.com/spf13/cobra"

	"bronzed/cmd/internal/cli"
	"bronzed/config"
	"bronzed/internal/inspect/contract"
	"bronzed/internal/sys/words"
	"bronzed/internal/wire"
	"bronzed/schemas"
)

func newContract() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "contract",
		Short: "Infer a contract, or check a change to one",
		Long: `Infer a contract, or check a change to one.

A contract is a YAML file that describes a topic: its format, its columns, and
which of them are personal.`,
		Example: `  bronzed contract infer --name orders orders.jsonl
  bronzed contract check contracts/orders.yaml next/orders.yaml`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error { return cmd.Help() },
	}
	cmd.AddCommand(newContractCheck(), newContractInfer())
	return cmd
}

func newContractCheck() *cobra.Command {
	var output cli.Output
	cmd := &cobra.Command{
		Use:   "check OLD NEW",
		Short: "Say whether a change to a contract is compatible",
		Long: `Say whether a change to a contract is compatible.

OLD and NEW are contract files, or names of built-in sources. A change is breaking if:

  - a record that landed before could now be quarantined;
  - readers would find a value changed or gone; or
  - a personal value would be stored in the clear.

It also warns of each field in NEW whose name looks personal, unless the field is
marked or exempt. To get only the warnings, give the same contract twice.

It needs no settings. The exit status is 1 if any change is breaking, and 2 if a
contract cannot be read.`,
		Example: `  bronzed contract check contracts/orders.yaml next/orders.yaml
  bronzed contract check <(git show origin/main:contracts/orders.yaml) contracts/orders.yaml --json`,
		Args: cli.Args("OLD", "NEW"),
		RunE: func(_ *cobra.Command, args []string) error {
			builtIn, err := wire.DefaultPack().Catalog("")
			if err != nil {
				return err
			}
			old, oldErr := readContract(args[0], builtIn)
			next, nextErr := readContract(args[1], builtIn)
			if err := errors.Join(oldErr, nextErr); err != nil {
				return cli.Usage(err)
			}
			changes := contract.Check(old, next, wire.DefaultPack(), builtIn)
			return printChanges(output, changes, contract.Warnings(next))
		},
	}
	output.AddFlag(cmd)
	return cmd
}

// readContract returns the built-in contract of that name, or else reads the file.
func readContract(name string, builtIn schemas.Catalog) (*schemas.Contract, error) {
	if found, ok := builtIn[name]; ok {
		return found, nil
	}

	text, err := os.ReadFile(name)
	if errors.Is(err, fs.ErrNotExist) {
		sources := strings.Join(builtIn.Names(), ", ")
		return nil, fmt.Errorf("%s is no file, and none of the built-in sources: %s", name, sources)
	}
	if err != nil {
		return nil, err
	}

	parsed, err := schemas.Parse(text)
	if err == nil {
		err = wire.CheckContract(parsed, config.Defaults())
	}
	if err != nil {
		return nil, fmt.Errorf("%s: %w", name, err)
	}
	return parsed, nil
}

func printChanges(output cli.Output, changes []contract.Change, warnings []contract.Warning) error {
	breaking := 0
	for _, c := range changes {
		if c.Breaking {
			breaking++
		}
	}

	text := describeChanges(changes)
	for _, w := range warnings {
		text += fmt.Sprintf("Warning: field %s: %s.\n", w.Field, w.Reason)
	}
	report := map[string]any{"compatible": breaking == 0, "changes": changes, "warnings": warnings}
	if err := output.Print(report, text); err != nil {
		return err
	}

	if breaking > 0 {
		return fmt.Errorf("%s, of %d", words.Plural(breaking, "breaking change", "breaking changes"), len(changes))
	}
	return nil
}

// describeChanges returns a table, with each change's reason below its row.
func describeChanges(changes []contract.Change) string {
	if len(changes) == 0 {
		return "No change that has an effect.\n"
	}

	rows := [][]string{{"VERDICT", "KEY", "FIELD", "CHANGE"}}
	for _, c := range changes {
		verdict := "compatible"
		if c.Breaking {
			verdict = "breaking"
		}
		rows = append(rows, []string{verdict, c.Key, cmp.Or(c.Field, "-"), c.Change})
	}

	const reasonWidth = 96
	lines := strings.SplitAfter(words.Table(rows), "\n")
	text := lines[0]
	for i, c := range changes {
		text += lines[i+1]
		for _, line := range words.Wrap(words.Printable(c.Reason), reasonWidth) {
			text += "  " + line + "\n"
		}
	}
	return text
}
