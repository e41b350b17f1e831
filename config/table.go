package config

import (
	"fmt"
	"log/slog"
	"slices"
	"strings"
	"time"

	"bronzed/internal/sys/memory"
)

// setting is one key: its default, its help, and how its text becomes a value.
type setting struct {
	key         string
	defaultText string
	help        string
	set         func(*Settings, string) error
	secret      bool
	isSwitch    bool
	isList      bool
	placeholder string // replaces a faulty value, if the default would be a fault too
}

// define returns a setting whose text is read by parse, and whose value is stored where field points.
func define[T any](key, defaultText, help string, field func(*Settings) *T, parse func(string) (T, error)) setting {
	set := func(s *Settings, text string) error {
		value, err := parse(text)
		*field(s) = value
		return err
	}
	return setting{key: key, defaultText: defaultText, help: help, set: set}
}

// toggle is a setting that is off by default, and whose flag needs no value.
func toggle(key, help string, field func(*Settings) *bool) setting {
	s := define(key, "false", help, field, boolean)
	s.isSwitch = true
	return s
}

// list marks a setting whose flag may be repeated.
func list(s setting) setting {
	s.isList = true
	return s
}

// secret marks a setting as one that has no flag, and may be read from a file. See fileOf.
func secret(placeholder string, s setting) setting {
	s.secret = true
	s.placeholder = placeholder
	return s
}

// fileOf is the form of a secret that names a file. It must come first in the
// table, so that its flag is bound when the secret is read.
func fileOf(key string) setting {
	return setting{
		key:  key + "_file",
		help: "`file` that holds " + key,
		set:  func(*Settings, string) error { return nil }, // the secret reads it
	}
}

var table = slices.Concat(daemonTable, kafkaTable, registryTable, icebergTable, loginTable, snowflakeTable)

var daemonTable = []setting{
	list(define("source", "", "`name` of the source's contract, or several, or * (default: the only one)",
		func(s *Settings) *[]string { return &s.Sources }, ParseSources)),

	define("store.url", "./data/store", "`location` of the landed rows and the ledger: a folder or a bucket",
		func(s *Settings) *string { return &s.Store.URL }, location),
	toggle("store.require_volume",
		"refuse a default store.url or vault.url on the root file system; the image sets this",
		func(s *Settings) *bool { return &s.Store.RequireVolume }),
	define("vault.url", "./data/vault", "`location` of the original personal values, outside store.url",
		func(s *Settings) *string { return &s.Vault.URL }, location),
	fileOf("vault.key"),
	secret(strings.Repeat("0", 64), define("vault.key", "", "key that tokens are made with",
		func(s *Settings) *Secret { return &s.Vault.Key }, hexKey)),

	list(define("packs", "studio",
		"`packs` of contracts and models: studio, your own folders, or none (default studio)",
		func(s *Settings) *[]string { return &s.Packs }, parsePacks)),
	define("schemas.dir", "", "`folder` of contracts that add to or replace those of the packs",
		func(s *Settings) *string { return &s.Schemas.Dir }, anyText),
	define("spool.dir", "./data/spool", "scratch `folder` for files being written",
		func(s *Settings) *string { return &s.Spool.Dir }, folder),

	define("batch.min_size", "100MB", "file `size` at which a batch lands",
		func(s *Settings) *int64 { return &s.Batch.MinSize }, size(1_000, 2_000_000_000)),
	define("batch.max_size", "250MB", "maximum `size` of a file",
		func(s *Settings) *int64 { return &s.Batch.MaxSize }, size(1_000, 2_000_000_000)),
	define("batch.max_age", "5m", "longest `time` before a record lands, however small its file",
		func(s *Settings) *time.Duration { return &s.Batch.MaxAge }, duration(10*time.Millisecond, 7*24*time.Hour)),
	define("compaction.every", "0", "`time` between merges of small files by the daemon, or 0 for never",
		func(s *Settings) *time.Duration { return &s.Compaction.Every },
		zeroOr(duration(time.Second, 7*24*time.Hour))),

	define("limits.memory", "",
		"`size` that the process stays under (default 768MB, or three quarters of the container's limit)",
		func(s *Settings) *int64 { return &s.Limits.Memory }, optional(size(uint64(memory.Least), 1e12))),
	define("limits.message_size", "64MB", "`size` above which a message is quarantined",
		func(s *Settings) *int64 { return &s.Limits.MessageSize }, size(1, 1_000_000_000)),
	define("limits.row_size", "16MB", "`size` above which a row is quarantined",
		func(s *Settings) *int64 { return &s.Limits.RowSize }, size(1, 128_000_000)),
	define("limits.nesting", "128", "`depth` of JSON above which a message is quarantined",
		func(s *Settings) *int { return &s.Limits.Nesting }, count(1, 10_000)),
	define("limits.columns", "16384", "`number` of CSV columns above which a row is quarantined",
		func(s *Settings) *int { return &s.Limits.Columns }, count(1, 100_000)),

	define("http.listen", "127.0.0.1:9464", "`address` for the status page, /healthz, /readyz and /metrics, or off",
		func(s *Settings) *string { return &s.HTTP.Listen }, listenAddress),
	toggle("http.pprof", "serve Go's profiles too, under /debug/pprof/",
		func(s *Settings) *bool { return &s.HTTP.Pprof }),
	define("log.level", "info", "lowest `level` to log: debug, info, warn or error",
		func(s *Settings) *slog.Level { return &s.Log.Level }, logLevel),
	define("log.format", "text", "`format` of logs: text or json",
		func(s *Settings) *string { return &s.Log.Format }, oneOf("text", "json")),
}

// finish fills in the defaults, and finds the faults, that depend on other settings.
func (s *Settings) finish() []error {
	faults := append(s.finishSources(), s.checkBatchSizes())
	if contains(s.Store.URL, s.Vault.URL) || contains(s.Vault.URL, s.Store.URL) {
		faults = append(faults, fmt.Errorf("vault.url (%s) and store.url (%s) must be apart, "+
			"with neither inside the other, or whoever can read bronze could read personal data",
			s.Vault.URL, s.Store.URL))
	}
	if contains(s.Store.URL, s.Spool.Dir) {
		faults = append(faults, fmt.Errorf("spool.dir (%s) holds personal data, and must not be inside store.url (%s)",
			s.Spool.Dir, s.Store.URL))
	}
	return slices.Concat(faults, s.finishSecurity(), s.Registry.check(), s.Iceberg.check())
}

func (s *Settings) checkBatchSizes() error {
	if s.Batch.MinSize >= s.Batch.MaxSize {
		return fmt.Errorf("batch.min_size (%d bytes) must be below batch.max_size (%d bytes)",
			s.Batch.MinSize, s.Batch.MaxSize)
	}
	return nil
}
