// Package config loads and validates settings. A flag wins over the
// environment, which wins over the file.
package config

import (
	"cmp"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/spf13/pflag"
	"github.com/spf13/viper"
)

// Settings are validated. Their fields follow the keys, which docs/reference/settings.md describes.
type Settings struct {
	// Sources are the names in the setting source. Source is the one that is being worked on, if any.
	Sources  []string
	Source   string
	Packs    []string // names of embedded packs, and folders
	Kafka    Kafka
	Registry Registry
	Store    struct {
		URL           string
		IsDefault     bool // nobody gave the URL
		RequireVolume bool
	}
	Vault struct {
		URL       string
		IsDefault bool
		Key       Secret // nil if not set
	}
	Schemas struct{ Dir string }
	Spool   struct{ Dir string }
	Batch   struct {
		MinSize, MaxSize int64
		MaxAge           time.Duration
	}
	Compaction struct {
		Every time.Duration // 0 if off
	}
	Iceberg Iceberg
	Limits  struct {
		Memory               int64 // 0 for the default, which depends on the container
		MessageSize, RowSize int64
		Nesting, Columns     int
	}
	Loader    Loader
	Snowflake Snowflake
	Admin     Admin
	HTTP      struct {
		Listen string // empty if off
		Pprof  bool
	}
	Log struct {
		Level  slog.Level
		Format string
	}
}

// Secret is bytes that print as "[secret]".
type Secret []byte

// Format implements fmt.Formatter.
func (Secret) Format(state fmt.State, _ rune) { _, _ = state.Write([]byte("[secret]")) }

// MarshalText keeps the secret out of JSON and logs.
func (Secret) MarshalText() ([]byte, error) { return []byte("[secret]"), nil }

// Load reads the settings. It returns them even with an error, which joins
// every fault, so that the caller can add faults of its own.
func Load(flags *pflag.FlagSet) (*Settings, error) {
	v := newViper()
	faults := readFile(v, File(flags), expandValue)

	settings := new(Settings)
	// This must come before the defaults are given to viper, which counts them as set.
	settings.Store.IsDefault = !v.IsSet("store.url") && !flags.Changed("store.url")
	settings.Vault.IsDefault = !v.IsSet("vault.url") && !flags.Changed("vault.url")
	settings.Kafka.HasDefaultBrokers = !v.IsSet("kafka.brokers") && !flags.Changed("kafka.brokers")

	for _, s := range table {
		v.SetDefault(s.key, s.defaultText)
		if flag := flags.Lookup(s.key); flag != nil {
			faults = append(faults, v.BindPFlag(s.key, flag))
		}
		if err := s.load(settings, v, flags); err != nil {
			faults = append(faults, fmt.Errorf("%s: %w", s.key, err))
			// Go on with a valid value, so that one fault does not cause others.
			_ = s.set(settings, cmp.Or(s.placeholder, s.defaultText))
		}
	}

	faults = append(faults, settings.finish()...)
	faults = append(faults, settings.finishLogins(v, flags)...)
	return settings, errors.Join(faults...)
}

// Defaults returns the settings that hold if none is given.
func Defaults() Settings {
	var settings Settings
	for _, s := range table {
		_ = s.set(&settings, s.defaultText) // every default is valid
	}
	return settings
}

// newViper returns one that reads the environment.
func newViper() *viper.Viper {
	v := viper.New()
	v.SetEnvPrefix("BRONZED")
	v.SetEnvKeyReplacer(strings.NewReplacer(".", "_"))
	v.AutomaticEnv()
	return v
}

// readFile gives viper the file of settings, if there is one, and returns that file's faults.
// Each value goes through expand.
func readFile(v *viper.Viper, path string, expand func(any) (any, error)) []error {
	if path == "" {
		return nil
	}

	file := viper.New()
	file.SetConfigFile(path)
	err := file.ReadInConfig()
	if errors.As(err, new(viper.ConfigParseError)) {
		return []error{fmt.Errorf("%s is not well formed%s", path, lineOf(err))}
	}
	if err != nil {
		return []error{fmt.Errorf("read settings from %s: %w", path, err)}
	}

	var faults []error
	for _, key := range slices.Sorted(slices.Values(file.AllKeys())) {
		value := file.Get(key)
		isEmptySection := value == nil && isSection(key)
		if !isSetting(key) && !isEmptySection {
			faults = append(faults, fmt.Errorf("%s: %q is not a setting", path, key))
			continue
		}

		expanded, err := expand(value)
		if err != nil {
			faults = append(faults, fmt.Errorf("%s: %s: %w", path, key, err))
		}
		if value != nil {
			file.Set(key, expanded)
		}
	}
	return append(faults, v.MergeConfigMap(file.AllSettings()))
}

func isSetting(key string) bool {
	return slices.ContainsFunc(table, func(s setting) bool { return s.key == key })
}

func isSection(key string) bool {
	return slices.ContainsFunc(table, func(s setting) bool { return strings.HasPrefix(s.key, key+".") })
}

// lineOf takes only the line's number from a parser's error, as the rest may quote a secret.
func lineOf(err error) string {
	_, after, found := strings.Cut(err.Error(), "line ")
	if !found {
		return ""
	}
	var line int
	if _, err := fmt.Sscanf(after, "%d", &line); err != nil {
		return ""
	}
	return fmt.Sprintf(" near line %d", line)
}

// load reads one setting, and stores its value in settings.
func (s setting) load(settings *Settings, v *viper.Viper, flags *pflag.FlagSet) error {
	text, err := s.text(v, flags)
	if err != nil {
		return err
	}
	return s.set(settings, text)
}

// text returns a setting's value as it would be written in the environment.
func (s setting) text(v *viper.Viper, flags *pflag.FlagSet) (string, error) {
	if s.secret {
		return s.secretText(v, flags)
	}
	return s.plainText(v), nil
}

func (s setting) plainText(v *viper.Viper) string {
	switch value := v.Get(s.key).(type) {
	case []any:
		return strings.Join(v.GetStringSlice(s.key), ",")
	case time.Time: // YAML and TOML parse a timestamp themselves
		return value.Format(time.RFC3339Nano)
	}
	return strings.TrimSpace(v.GetString(s.key))
}

// origin is where a setting was given. A higher one wins over a lower one.
type origin int

const (
	notGiven origin = iota
	fromFile
	fromEnvironment
	fromFlag
)

func originOf(key string, v *viper.Viper, flags *pflag.FlagSet) origin {
	switch {
	case flags.Changed(key):
		return fromFlag
	case os.Getenv(EnvName(key)) != "":
		return fromEnvironment
	case v.GetString(key) != "":
		return fromFile
	default:
		return notGiven
	}
}

// secretText reads a secret from the setting or from the file that its _file
// form names, whichever has the higher origin.
func (s setting) secretText(v *viper.Viper, flags *pflag.FlagSet) (string, error) {
	fileKey := s.key + "_file"
	secretOrigin := originOf(s.key, v, flags)
	fileOrigin := originOf(fileKey, v, flags)
	if fileOrigin == notGiven || secretOrigin > fileOrigin {
		return strings.TrimSpace(v.GetString(s.key)), nil
	}
	if secretOrigin == fileOrigin {
		return "", fmt.Errorf("set either this or %s, not both", fileKey)
	}

	content, err := readSecret(fileKey, v.GetString(fileKey))
	return string(content), err
}

// readSecret reads the file that a key names. It returns nil for an empty one.
func readSecret(key, path string) (Secret, error) {
	content, err := os.ReadFile(path)
	if err != nil {
		// The error leaves the path out: it may be the secret, set in the wrong place.
		return nil, fmt.Errorf("read the file that %s names: %w "+
			"(the path is not shown, in case it is the secret itself)",
			key, errors.Unwrap(err))
	}
	return anySecret(strings.TrimSpace(string(content)))
}

// EnvName returns the environment variable of a setting.
func EnvName(key string) string {
	return "BRONZED_" + strings.ToUpper(strings.ReplaceAll(key, ".", "_"))
}
