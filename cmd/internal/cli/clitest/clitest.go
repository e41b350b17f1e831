// Package clitest checks that the manual and the help agree with a program's commands.
package clitest

import (
	"cmp"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"bronzed/cmd/internal/cli"
)

// repository is the way up from a command's folder.
const repository = "../.."

// CheckReference demands that docs/reference/commands.md has the program's table, as it is today.
func CheckReference(t *testing.T, root *cobra.Command) {
	t.Helper()
	table := "| | Command | Does | Flags |\n|---|---|---|---|\n"
	var heading string
	for _, top := range root.Commands() {
		for _, cmd := range leaves(top) {
			group := ""
			if top.GroupID != heading {
				heading = top.GroupID
				group = cmp.Or(top.GroupID, "Other")
			}
			call := strings.TrimSuffix(strings.TrimPrefix(cmd.UseLine(), root.Name()+" "), " [flags]")
			call = strings.ReplaceAll(call, "|", `\|`)
			table += fmt.Sprintf("| %s | `%s` | %s | %s |\n", group, call, cmd.Short, optionalFlags(cmd))
			if !strings.Contains(cmd.Example, cmd.CommandPath()) {
				t.Errorf("%s has no example of itself", cmd.CommandPath())
			}
		}
	}
	page, err := os.ReadFile(repository + "/docs/reference/commands.md")
	if err != nil || !strings.Contains(string(page)+"\n", "\n"+table+"\n") {
		t.Errorf("docs/reference/commands.md must have this table (%v):\n%s", err, table)
	}
}

// leaves stops at a command that takes arguments of its own.
func leaves(cmd *cobra.Command) (all []*cobra.Command) {
	if !cmd.HasSubCommands() || cmd.Use != cmd.Name() {
		return []*cobra.Command{cmd}
	}
	for _, sub := range cmd.Commands() {
		all = append(all, leaves(sub)...)
	}
	return all
}

func optionalFlags(cmd *cobra.Command) string {
	var names []string
	cli.OwnFlags(cmd).VisitAll(func(flag *pflag.Flag) {
		if flag.Name != "config" && !slices.Contains(strings.Fields(cmd.Use), "--"+flag.Name) {
			names = append(names, "`--"+flag.Name+"`")
		}
	})
	return strings.Join(names, " ")
}

// CheckCalls demands that every call of the program that a page, a script, the help
// or a message spells out names a command, and only flags that it has.
func CheckCalls(t *testing.T, root *cobra.Command) {
	t.Helper()
	root.InitDefaultHelpCmd()
	root.InitDefaultCompletionCmd()
	// A call starts a line or a quotation, or follows a path or a shell's operator.
	call := regexp.MustCompile("(?m)(^ *|`|bin/|[;|&(] *)" + root.Name() + " ([a-z][^`\n|;&)]*)")
	flagName := regexp.MustCompile(` --([a-z][\w.-]*\w)`)

	checked := 0
	for path, lines := range mentions(t, root.Name()+" ") {
		for _, match := range call.FindAllStringSubmatch(lines, -1) {
			beforeFlags, _, _ := strings.Cut(match[2], " -")
			cmd, _, _ := root.Find(strings.Fields(beforeFlags))
			isProse := strings.TrimSpace(match[1]) == ""
			if cmd == root && !isProse {
				t.Errorf("%s: there is no command in %q", path, match[0])
			}
			for _, flag := range flagName.FindAllStringSubmatch(match[2], -1) {
				checked++
				if cmd.Flag(flag[1]) == nil && flag[1] != "help" {
					t.Errorf("%s: %s has no --%s", path, cmd.CommandPath(), flag[1])
				}
			}
		}
	}
	if checked < 20 {
		t.Errorf("only %d flags were found to check", checked)
	}
}

var (
	skippedFolders     = []string{".git", ".cache", "bin", "data", "dist"}
	searchedExtensions = []string{".md", ".go", ".sh", ".yml", ".yaml"}
)

// mentions returns the lines that have a word, by file.
func mentions(t *testing.T, word string) map[string]string {
	t.Helper()
	found := map[string]string{}
	err := filepath.WalkDir(repository, func(path string, entry fs.DirEntry, err error) error {
		if err != nil {
			return err
		}
		if entry.IsDir() && slices.Contains(skippedFolders, entry.Name()) {
			return fs.SkipDir
		}
		if !slices.Contains(searchedExtensions, filepath.Ext(path)) || strings.HasSuffix(path, "_test.go") {
			return nil
		}

		text, err := os.ReadFile(path)
		for line := range strings.Lines(strings.ReplaceAll(string(text), "\\\n", " ")) {
			if strings.Contains(line, word) {
				found[path] += line
			}
		}
		return err
	})
	if err != nil {
		t.Fatal(err)
	}
	return found
}
