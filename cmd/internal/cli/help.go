package cli

import (
	"cmp"
	"strings"
	"text/template"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"bronzed/config"
	"bronzed/internal/sys/words"
)

const helpWidth = 100

// usageTemplate differs from cobra's own in that it only names the settings.
// Dozens of them would otherwise bury a command's own flags.
const usageTemplate = `Usage:
  {{usageLine .}}
{{- if .HasExample}}

Examples:
{{.Example}}
{{- end}}
{{- range .Groups}}

{{.Title}}:{{template "commands" commandsIn $ .ID}}
{{- end}}
{{- with commandsIn . ""}}

{{if $.Groups}}Other{{else}}Commands{{end}}:{{template "commands" .}}
{{- end}}

Flags:
{{ownFlagUsages . | trimTrailingWhitespaces}}
{{- with settingFlagLines .}}

Settings that it reads, which '{{$.Root.Name}} help settings' describes:
{{- range .}}
  {{.}}
{{- end}}
{{- end}}
{{- if .HasAvailableSubCommands}}

See '{{.CommandPath}} COMMAND --help', and '{{.Root.Name}} help settings'.
{{- end}}
{{define "commands"}}{{range .}}
  {{rpad .Name .NamePadding}}  {{.Short}}
{{- end}}{{end}}`

func init() {
	cobra.EnableCommandSorting = false // a group is in the order of use
	cobra.AddTemplateFuncs(template.FuncMap{
		"usageLine":        usageLine,
		"commandsIn":       commandsIn,
		"ownFlagUsages":    ownFlagUsages,
		"settingFlagLines": settingFlagLines,
	})
}

// AddGroup adds commands under a heading of the help.
func AddGroup(root *cobra.Command, title string, commands ...*cobra.Command) {
	root.AddGroup(&cobra.Group{ID: title, Title: title})
	for _, cmd := range commands {
		cmd.GroupID = title
		root.AddCommand(cmd)
	}
}

// OwnFlags returns those of a command's flags that are no settings. It counts --source among them.
func OwnFlags(cmd *cobra.Command) *pflag.FlagSet {
	isSetting := map[string]bool{}
	for _, setting := range config.Describe() {
		isSetting[setting.Key] = true
	}

	own := pflag.NewFlagSet(cmd.Name(), pflag.ContinueOnError)
	eachFlag(cmd, func(flag *pflag.Flag) {
		if flag.Name == "source" || !isSetting[flag.Name] {
			own.AddFlag(flag)
		}
	})
	return own
}

func eachFlag(cmd *cobra.Command, visit func(*pflag.Flag)) {
	cmd.LocalFlags().VisitAll(visit)
	cmd.InheritedFlags().VisitAll(visit)
}

func ownFlagUsages(cmd *cobra.Command) string { return OwnFlags(cmd).FlagUsagesWrapped(helpWidth) }

func commandsIn(cmd *cobra.Command, groupID string) []*cobra.Command {
	var commands []*cobra.Command
	for _, sub := range cmd.Commands() {
		if sub.GroupID == groupID && sub.IsAvailableCommand() {
			commands = append(commands, sub)
		}
	}
	return commands
}

func usageLine(cmd *cobra.Command) string {
	if cmd.HasAvailableSubCommands() && cmd.Use == cmd.Name() {
		return cmd.CommandPath() + " COMMAND"
	}
	return cmd.UseLine()
}

// settingFlagLines lists the flags that are settings. It starts a line for each section, and when one is full.
func settingFlagLines(cmd *cobra.Command) []string {
	const indent = 2 // in the template
	own := OwnFlags(cmd)
	var lines []string
	var lastSection string
	eachFlag(cmd, func(flag *pflag.Flag) {
		if flag.Hidden || own.Lookup(flag.Name) != nil {
			return
		}

		name := "--" + flag.Name
		section, _, _ := strings.Cut(flag.Name, ".")
		last := len(lines) - 1
		if section == lastSection && indent+len(lines[last]+" "+name) <= helpWidth {
			lines[last] += " " + name
		} else {
			lines = append(lines, name)
		}
		lastSection = section
	})
	return lines
}

// refuseUnknownTopics makes "help nope" a wrong call. Cobra would let it succeed.
func refuseUnknownTopics(root *cobra.Command) {
	root.InitDefaultHelpCmd()
	help, _, _ := root.Find([]string{"help"})
	help.Args = func(_ *cobra.Command, topic []string) error {
		cmd, rest, err := root.Find(topic)
		if err == nil && cmd.HasSubCommands() {
			return cobra.NoArgs(cmd, rest)
		}
		return err
	}
}

// newSettingsTopic is a command without work, which makes it a topic of the help.
func newSettingsTopic() *cobra.Command {
	rows := [][]string{{"SETTING", "DEFAULT", "MEANING"}}
	for _, d := range config.Describe() {
		if d.Secret {
			d.Help = "secret: " + d.Help
		}
		rows = append(rows, []string{d.Key, cmp.Or(d.Default, "-"), d.Help})
	}
	return &cobra.Command{
		Use:   "settings",
		Short: "Every setting, and its default",
		Long: `A setting can be a flag, an environment variable, or a key in the --config file.
For example, --batch.max_age is also BRONZED_BATCH_MAX_AGE. A flag wins over the
environment, and the environment wins over the file.

A secret has no flag. Its _file form has one, as in --vault.key_file. A command that
reads any setting accepts them all. --source is accepted only where it applies.

` + words.Table(rows),
	}
}
