package config

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/spf13/pflag"
)

func load(t *testing.T, file string, env map[string]string, args ...string) (*Settings, error) {
	t.Helper()
	for _, s := range table {
		t.Setenv(EnvName(s.key), env[s.key])
	}
	flags := pflag.NewFlagSet("test", pflag.ContinueOnError)
	AddFlags(flags, "source", "kafka", "batch", "vault")
	if err := flags.Parse(append(args, "--config", write(t, "settings.yaml", file))); err != nil {
		t.Fatal(err)
	}
	return Load(flags)
}

func write(t *testing.T, name, content string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), name)
	if err := os.WriteFile(path, []byte(content), 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

func TestDefaults(t *testing.T) {
	s, err := load(t, "kafka:\n", nil, "--source", "box_office")
	got := fmt.Sprintln(s.Kafka.Brokers, s.Kafka.Topic, s.Kafka.Group, s.Kafka.StartFrom, s.Kafka.SessionTimeout,
		s.Batch, s.Limits, s.Store.URL, s.Vault.URL, s.Spool.Dir, s.HTTP.Listen, s.Vault.Key == nil, err)
	const want = "[localhost:9092] box_office bronzed-box_office earliest 45s " +
		"{100000000 250000000 5m0s} {0 64000000 16000000 128 16384} " +
		"./data/store ./data/vault ./data/spool 127.0.0.1:9464 true <nil>\n"
	if got != want {
		t.Errorf("got  %swant %s", got, want)
	}
}

func TestFlagOverEnvironmentOverFile(t *testing.T) {
	const file = `
kafka: {brokers: [a:1, b:2], topic: file, group: file, start_from: 2026-03-14T10:00:00Z}
batch.max_age: 1s
batch: {min_size: 5000, max_size: 1.5 MB}
http: {listen: off}
`
	s, err := load(t, file, map[string]string{"kafka.topic": "env", "kafka.group": "env"}, "--kafka.topic", "flag")
	got := fmt.Sprint(s.Kafka.Brokers, s.Kafka.Topic, " ", s.Kafka.Group, " ", s.Kafka.StartFrom, s.Batch,
		s.HTTP.Listen, err)
	if want := fmt.Sprint("[a:1 b:2]flag env 2026-03-14T10:00:00Z{5000 1500000 ", time.Second, "}<nil>"); got != want {
		t.Errorf("got  %s\nwant %s", got, want)
	}
}

func TestASwitchNeedsNoValueAndLeavesTheNextFlagAlone(t *testing.T) {
	s, err := load(t, "loader.take_over: true", map[string]string{"snowflake.data_vault": "on"}, "--http.pprof",
		"--log.format", "json", "--loader.take_over=false")
	got := fmt.Sprintln(s.HTTP.Pprof, s.Log.Format, s.Loader.TakeOver, s.Snowflake.DataVault, err)
	if got != "true json false true <nil>\n" {
		t.Errorf("got %s", got)
	}
}

func TestAllFaultsAreReportedAtOnce(t *testing.T) {
	faulty := map[string]string{
		"kafka.brokers":         "http://a",
		"kafka.topic":           "a,b",
		"kafka.session_timeout": "45",
		"store.url":             "ftp://a",
		"vault.url":             "file://relative",
		"vault.key":             "hunter2",
		"batch.min_size":        "1,5MB",
		"batch.max_size":        "5GB",
		"batch.max_age":         "-1s",
		"limits.nesting":        "0",
		"loader.kind":           "pigeon",
		"http.listen":           "9464",
		"log.level":             "loud",
		"log.format":            "xml",
		"snowflake.account":     "me:hunter2@acct",
		"snowflake.url":         "http://example.invalid",
		"snowflake.environment": "dev; DROP",
		"snowflake.warehouse":   `w"h`, "snowflake.notifications": "arn:' --",
		"admin.user": "a\nb",
	}
	_, err := load(t, "batch: {max_agee: 1s}", faulty)
	faults := strings.Split(fmt.Sprint(err), "\n")
	if len(faults) != len(faulty)+1 || !strings.Contains(faults[0], `"batch.max_agee" is not a setting`) {
		t.Errorf("got %d faults:\n%v", len(faults), err)
	}
	for key := range faulty {
		if !strings.Contains(fmt.Sprint(err), "\n"+key+": ") {
			t.Errorf("no fault names %s", key)
		}
	}
}

func TestTheVaultMustBeApartFromTheStore(t *testing.T) {
	dir := t.TempDir()
	if err := os.Symlink(dir, dir+"/link"); err != nil {
		t.Fatal(err)
	}
	for pair, apart := range map[[2]string]bool{
		{"data/a", "./data/b/../a/"}:               false,
		{"data", "data/vault"}:                     false,
		{dir + "/v/store", "file://" + dir + "/v"}: false,
		{dir + "/s", dir + "/link/s/v"}:            false,
		{"s3://b?region=x", "s3://b/vault"}:        false,
		{"gs://b/x/", "gs://b//x"}:                 false,
		{"data/store", "data/store-vault"}:         true,
		{"s3://b/store", "s3://b/vault"}:           true,
		{"s3://b", "s3://b2"}:                      true,
		{"s3://b", "gs://b"}:                       true,
	} {
		_, err := load(t, "spool.dir: /spool", map[string]string{"store.url": pair[0], "vault.url": pair[1]})
		if (err == nil) != apart {
			t.Errorf("%v: got %v", pair, err)
		}
	}
}

func TestTheKeyComesFromTheStrongestPlaceAndIsNeverPrinted(t *testing.T) {
	ones := strings.Repeat("1a", 32)
	twos := strings.Repeat("2b", 32)
	path := write(t, "key", twos+"\n")
	for name, tc := range map[string]struct {
		file string
		env  map[string]string
		args []string
		want string
	}{
		"the environment": {env: map[string]string{"vault.key": ones}, want: ones},
		"a file over settings": {
			file: "vault.key: " + ones,
			env:  map[string]string{"vault.key_file": path},
			want: twos,
		},
		"a flag over a variable": {
			env:  map[string]string{"vault.key": ones},
			args: []string{"--vault.key_file", path},
			want: twos,
		},
		"both at once":      {env: map[string]string{"vault.key": ones, "vault.key_file": path}},
		"the key as a path": {env: map[string]string{"vault.key_file": ones}},
		"a short key":       {env: map[string]string{"vault.key": ones[2:]}},
		"broken settings":   {file: ones},
	} {
		s, err := load(t, tc.file, tc.env, tc.args...)
		if (err == nil) != (tc.want != "") || err == nil && fmt.Sprintf("%x", []byte(s.Vault.Key)) != tc.want {
			t.Errorf("%s: got %v", name, err)
		}
		encoded, _ := json.Marshal(s)
		shown := fmt.Sprintf("%v %+v %x %s", err, s, s.Vault.Key, encoded)
		if regexp.MustCompile(`1a1a1a|2b2b2b|26 26|43 43|Ghoa|Kysr`).MatchString(shown) {
			t.Errorf("%s: the key shows in %s", name, shown)
		}
	}
}

func TestTheManualListsEachSettingWithItsDefaultAndNoOther(t *testing.T) {
	manual, err := os.ReadFile("../docs/reference/settings.md")
	if err != nil {
		t.Fatal(err)
	}
	listed := map[string]string{}
	rows := regexp.MustCompile("(?m)^\\| `(source|rates|packs|[a-z]+\\.[a-z_.]+)` \\|(?: `([^`]*)` \\|)?")
	for _, row := range rows.FindAllStringSubmatch(string(manual), -1) {
		if _, seen := listed[row[1]]; !seen { // a later table may have one as its heading
			listed[row[1]] = row[2]
		}
	}
	for _, s := range table {
		if slices.ContainsFunc(table, func(other setting) bool { return other.key+"_file" == s.key }) {
			continue // a secret's row stands for both of its forms
		}
		if fallback, found := listed[s.key]; !found || s.defaultText != "" && fallback != s.defaultText {
			t.Errorf("docs/reference/settings.md has no row for %s, with the default %q", s.key, s.defaultText)
		}
		delete(listed, s.key)
	}
	if len(listed) > 0 {
		t.Errorf("docs/reference/settings.md lists what is no setting: %v", listed)
	}
}
