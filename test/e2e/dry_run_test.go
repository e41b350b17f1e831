package e2e

import (
	"crypto/sha256"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kadm"

	"bronzed/internal/sandbox/standin"
	"bronzed/test/harness/effort"
	"bronzed/test/harness/must"
)

var onlyReads = regexp.MustCompile(`^(SELECT|SHOW|DESCRIBE|LIST|USE ROLE) `)

// state describes all that a command could change, by where it is.
func (a account) state() map[string]string {
	a.T.Helper()
	state := map[string]string{}
	for _, setting := range []string{"store.url", "vault.url"} {
		err := filepath.WalkDir(a.Settings[setting], func(name string, entry fs.DirEntry, err error) error {
			if err != nil {
				return err
			}
			// A folder's time shows even a file that came and went.
			state[name] = must.Get(entry.Info()).ModTime().String()
			if !entry.IsDir() {
				state[name] += fmt.Sprintf(" %x", sha256.Sum256(must.Get(os.ReadFile(name))))
			}
			return nil
		})
		if !os.IsNotExist(err) {
			must.Succeed(a.T, err)
		}
	}

	admin := kadm.NewClient(a.NewClient())
	defer admin.Close()
	for _, topic := range []string{a.Topic(), a.Topic() + "-again"} {
		must.Get(admin.ListEndOffsets(a.T.Context(), topic)).Each(func(end kadm.ListedOffset) {
			state[fmt.Sprint("the end of ", topic, end.Partition)] = fmt.Sprint(end.Offset)
		})
	}
	committed, _ := admin.FetchOffsets(a.T.Context(), a.Settings["kafka.group"]) // there is no group at first
	state["the group's offsets"] = fmt.Sprint(committed.KOffsets())

	state["the files submitted to pipes"] = fmt.Sprint(a.Calls()["insertFiles"])
	state["the statements that write"] = strings.Join(slices.DeleteFunc(a.Statements(), onlyReads.MatchString), "\n")
	return state
}

func (a account) expectNoChange(command string, patterns ...string) {
	a.T.Helper()
	before := a.state()
	a.Expect(command+" --dry-run", 0, patterns...)
	after := a.state()
	for _, where := range slices.Concat(slices.Collect(maps.Keys(before)), slices.Collect(maps.Keys(after))) {
		if before[where] != after[where] {
			a.T.Fatalf("%s --dry-run has changed %s: %s", command, where,
				strings.TrimPrefix(after[where], before[where]))
		}
	}
}

func TestADryRunChangesNothing(t *testing.T) {
	for _, kind := range effort.Cases(2, []string{"put", "auto_ingest"}) {
		t.Run(kind, func(t *testing.T) { tryEveryDryRun(t, kind) })
	}
}

func tryEveryDryRun(t *testing.T, loader string) {
	t.Parallel()
	a := newAccount(newSite(t, fans, ""), loader)
	a.Settings["batch.max_size"] = "20MB"
	a.Settings["batch.min_size"] = "10MB"
	again := a.Topic() + "-again"
	a.CreateTopic(again, 6)
	must.Get(a.produce(t.Context(), 300, 0))
	event := `{"event_time":"2023-03-14T10:00:00Z","id":"f1","email":"f1@mail.example"}`
	must.Succeed(a.T, os.WriteFile(filepath.Join(a.Dir, "a.jsonl"), []byte(event), 0o600))

	// With nothing set up, there is no probe, claim or salt yet.
	a.expectNoChange("warehouse apply", "CREATE PIPE")
	a.expectNoChange("import a.jsonl", "Would land 1")
	a.Expect("warehouse apply", 0)
	a.expectNoChange("erase --subject f1", "Would remove 0")

	// Then leave every kind of unfinished work: a rewrite whose old rows await their deletion,
	// a batch with a failed file, and one that is not loaded yet.
	a.Expect("run --until-caught-up", 0)
	id := a.verifiedFans()[0]["ID"]
	a.SetFaults(standin.Faults{Stalled: true})
	a.Expect("replay --reroute --loader.wait 0s", 0, "Re-routed 1 batch")
	a.SetFaults(standin.Faults{Load: func(path string) (string, string) {
		if strings.HasPrefix(path, "guest/") && !strings.Contains(path, a.Lake().Entries[2].ID) {
			return "LOAD_FAILED", "no room"
		}
		return "", ""
	}})
	a.Expect("import a.jsonl --loader.wait 2s", 1)
	a.SetFaults(standin.Faults{Stalled: true})
	must.Get(a.produce(t.Context(), 100, 0))
	a.Expect("run --until-caught-up --loader.wait 0s", 0)
	must.Succeed(a.T, os.RemoveAll(filepath.Join(a.Settings["store.url"], "probe")))
	must.Succeed(a.T, os.RemoveAll(filepath.Join(a.Settings["vault.url"], "probe")))
	must.Succeed(a.T, os.WriteFile(filepath.Join(a.Dir, "b.jsonl"), []byte(event+"\n"), 0o600))

	rates := a.ratesFile(ecbFile)
	calls := map[string]string{
		"warehouse rates " + rates:       "5 rates added",
		"replay --failed":                `(?s)Would reload the failed files of 1 batch.*Not loaded yet`,
		"replay --failed --reroute":      "Would reload the failed files of 1 batch",
		"replay":                         "Would load",
		"replay --reroute --force":       "Would re-route 3 batches",
		"replay --to-topic " + again:     `Would produce \d\d\d records`,
		"redrive":                        "Nothing to do; 2 batches",
		"import b.jsonl":                 "Would land 1",
		"erase --events --subject " + id: `Would remove [1-9]`,
		"export --subject " + id:         `Would export [1-9]`,
		"expire --before 2999-01-01":     "Would expire 3 batches",
		"compact":                        "Not loaded yet",
		"warehouse apply --renew-pipes":  "Nothing needs to change",
	}
	for call, output := range calls {
		a.expectNoChange(call, output)
	}

	// A new command with that flag must be added above.
	manual := string(must.Get(os.ReadFile("../../docs/reference/commands.md")))
	withTheFlag := regexp.MustCompile("(?m)^\\|[^|]*\\| `([a-z]+( [a-z]+)?).*--dry-run")
	for _, row := range withTheFlag.FindAllStringSubmatch(manual, -1) {
		isCall := func(call string) bool { return strings.HasPrefix(call, row[1]) }
		if !slices.ContainsFunc(slices.Collect(maps.Keys(calls)), isCall) {
			t.Errorf("%s --dry-run is not tried", row[1])
		}
	}
}
