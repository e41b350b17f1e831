package starter

import (
	"bytes"
	"errors"
	"maps"
	"os"
	"regexp"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"bronzed/config"
)

// This file has the settings that are written, and the command that uses them.

// Settings are by key, such as "kafka.brokers". None has a secret's value.
type Settings struct {
	// Wanted is what the daemons are to run with. It has schemas.dir.
	Wanted map[string]string
	// AsWritten is the same as a file has it, with the variables of a given file in place of their values.
	AsWritten map[string]string
	// Saved is what SettingsFile has. It is nil if there is no such file yet.
	Saved map[string]string
	// UnsavedSecrets are the variables of the secrets that the daemons will not find in or through that file.
	UnsavedSecrets []string
}

func (s Settings) want(key, value string) {
	s.Wanted[key] = value
	s.AsWritten[key] = config.Escape(value)
}

const settingsHeading = "# The settings of all sources in this folder. `bronzed help settings` lists the others.\n"

func (s Settings) fileText() ([]byte, error) {
	root := map[string]any{}
	for key, value := range s.AsWritten {
		parts := strings.Split(key, ".")
		section := root
		for _, name := range parts[:len(parts)-1] {
			inner, exists := section[name].(map[string]any)
			if !exists {
				inner = map[string]any{}
				section[name] = inner
			}
			section = inner
		}
		section[parts[len(parts)-1]] = value
	}
	if sources := strings.Split(s.AsWritten["source"], ","); len(sources) > 1 {
		root["source"] = sources
	}

	text := bytes.NewBufferString(settingsHeading)
	encoder := yaml.NewEncoder(text)
	encoder.SetIndent(2)
	err := errors.Join(encoder.Encode(root), encoder.Close())
	return text.Bytes(), err
}

// unsaved returns the wanted settings that an earlier SettingsFile lacks, or has otherwise.
func (s Settings) unsaved() map[string]string {
	unsaved := map[string]string{}
	for key, value := range s.Wanted {
		if s.Saved != nil && s.Saved[key] != value {
			unsaved[key] = value
		}
	}
	return unsaved
}

// overridden returns the wanted settings that a variable of the environment would win over.
func (s Settings) overridden() map[string]string {
	overridden := map[string]string{}
	for key, value := range s.Wanted {
		inEnvironment := strings.TrimSpace(os.Getenv(config.EnvName(key)))
		if inEnvironment != "" && inEnvironment != value {
			overridden[key] = value
		}
	}
	return overridden
}

// advise adds the next command to a report, and what else its reader must know.
func (cfg *Config) advise(report *Report) {
	report.Next = []string{cfg.Settings.runCommand()}

	if slices.Contains(report.Files, KeyFile) {
		report.AddNote("Keep a copy of %s somewhere safe: with another key, the same person gets other tokens.",
			KeyFile)
	}
	ignored, _ := os.ReadFile(ignoreFile) // one that cannot be read hides nothing
	if cfg.NeedsKey && !bytes.Contains(ignored, []byte(KeyFile)) {
		report.AddNote("%s does not name %s. Keep that and data/ out of Git.", ignoreFile, KeyFile)
	}
	for _, variable := range cfg.Settings.UnsavedSecrets {
		report.AddNote("No secret is written to %s, so the commands need %s or %[2]s_FILE.", SettingsFile, variable)
	}
	if unsaved := slices.Sorted(maps.Keys(cfg.Settings.unsaved())); len(unsaved) > 0 {
		report.AddNote("%s is left as it was. Set these in it, or give them to every command: %s.",
			SettingsFile, strings.Join(unsaved, ", "))
	}
	for _, key := range slices.Sorted(maps.Keys(cfg.Settings.overridden())) {
		report.AddNote("%s wins over %s. Unset it, or give --%s to every command.",
			config.EnvName(key), SettingsFile, key)
	}
}

func (s Settings) runCommand() string {
	flags := s.unsaved()
	maps.Copy(flags, s.overridden())

	command := "bronzed run --config " + SettingsFile
	for _, key := range slices.Sorted(maps.Keys(flags)) {
		command += " " + Flag(key, flags[key])
	}
	return command
}

// Flag writes a setting as a flag, for a shell.
func Flag(key, value string) string {
	if value == "true" || value == "false" { // a switch takes its value only in this way
		return "--" + key + "=" + value
	}
	return "--" + key + " " + shellWord(value)
}

var plainWord = regexp.MustCompile(`^[\w./:,=@+-]+$`)

func shellWord(text string) string {
	if plainWord.MatchString(text) {
		return text
	}
	return "'" + strings.ReplaceAll(text, "'", `'\''`) + "'"
}
