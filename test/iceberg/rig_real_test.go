//go:build real

package iceberg

import (
	"crypto/rand"
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kgo"

	"bronzed/internal/lake/iceberg"
	"bronzed/internal/lake/ledger"
	"bronzed/internal/lake/store"
	"bronzed/test/harness"
	"bronzed/test/harness/must"
)

func TestMain(m *testing.M) { harness.RunWithPrograms(m, "bronzed") }

// readers is a running engines.py.
type readers struct {
	requests *json.Encoder
	answers  *json.Decoder
}

type request struct {
	Reader     string            `json:"reader"`
	Catalog    string            `json:"catalog"`
	Table      string            `json:"table"`
	Properties map[string]string `json:"properties"`
	Filter     string            `json:"filter"`
	Files      []string          `json:"files"`
}

type answer struct {
	Rows  []map[string]string `json:"rows"` // without their NULLs
	Bytes int64               `json:"bytes"`
	Error string              `json:"error"`
}

func startReaders(t *testing.T) *readers {
	script := filepath.Join(harness.Root(), "test", "iceberg", "engines.py")
	cmd := exec.Command(harness.Getenv(t, "BRONZED_TEST_PYTHON"), script) //nolint:noctx // it must end its JVM itself
	cmd.Dir = t.TempDir()
	cmd.Env = append(os.Environ(), "TZ=UTC", "PYICEBERG_HOME="+cmd.Dir)
	cmd.Stderr = must.Get(os.Create(filepath.Join(cmd.Dir, "log")))
	requests := must.Get(cmd.StdinPipe())
	answers := must.Get(cmd.StdoutPipe())
	must.Succeed(t, cmd.Start())

	t.Cleanup(func() {
		_ = requests.Close()
		_, _ = io.Copy(io.Discard, answers)
		if err := cmd.Wait(); err != nil || t.Failed() {
			t.Errorf("engines.py ended with %v:\n%s", err, must.Get(os.ReadFile(filepath.Join(cmd.Dir, "log"))))
		}
	})
	return &readers{requests: json.NewEncoder(requests), answers: json.NewDecoder(answers)}
}

func (r *readers) ask(t *testing.T, asked request) (got answer) {
	t.Helper()
	must.Succeed(t, r.requests.Encode(asked))
	must.Succeed(t, r.answers.Decode(&got))
	if got.Error != "" {
		t.Fatalf("%s: %s", asked.Reader, got.Error)
	}
	return got
}

// lake is a source, and those who read its tables.
type lake struct {
	t       *testing.T
	source  *harness.Source
	readers *readers
	engines []string
	// properties are pyiceberg's.
	properties map[string]string
}

func newLake(t *testing.T, r *readers, name, catalog string) *lake {
	source := harness.NewSource(t, name, harness.NewCluster(t).ListenAddrs()[0])
	source.CreateTopic(source.Topic(), 1)
	source.Set("packs", "none")
	source.Set("schemas.dir", filepath.Join(source.Dir, "contracts"))
	source.Set("iceberg.catalog", catalog)
	source.Set("iceberg.namespace", "test_"+strings.ToLower(rand.Text()))
	must.Succeed(t, os.Mkdir(source.Settings["schemas.dir"], 0o700))
	return &lake{t: t, source: source, readers: r, engines: []string{"pyiceberg", "spark"}}
}

// useS3 leaves Spark out, which would need AWS's Java SDK.
func (l *lake) useS3() {
	bucket := harness.Getenv(l.t, "BRONZED_TEST_S3")
	l.setContract(fmt.Sprintf(eventsContract, "")) // opening the stores takes valid settings
	l.source.UseBucket(bucket)
	l.engines = []string{"pyiceberg"}
	l.properties = map[string]string{
		"s3.endpoint":   must.Get(url.Parse(bucket)).Query().Get("endpoint"),
		"s3.region":     "us-east-1",
		"glue.region":   "us-east-1",
		"glue.endpoint": harness.Getenv(l.t, "AWS_ENDPOINT_URL_GLUE"),
	}
	l.source.Set("iceberg.glue.region", "us-east-1")
}

func (l *lake) setContract(yaml string) {
	path := filepath.Join(l.source.Settings["schemas.dir"], l.source.Settings["source"]+".yaml")
	must.Succeed(l.t, os.WriteFile(path, []byte(yaml), 0o600))
}

func (l *lake) land(messages []string) {
	l.t.Helper()
	records := make([]*kgo.Record, len(messages))
	for i, message := range messages {
		records[i] = kgo.StringRecord(message)
	}
	must.Succeed(l.t, l.source.NewClient().ProduceSync(l.t.Context(), records...).FirstErr())
	l.source.Expect("run --until-caught-up", 0)
}

// table returns the one table's state, from an audit that must pass.
func (l *lake) table() iceberg.State {
	l.t.Helper()
	output := l.source.Expect("audit --json --log.level error", 0)
	var report struct{ Iceberg []iceberg.State }
	must.Succeed(l.t, json.NewDecoder(strings.NewReader(output)).Decode(&report))
	must.Equal(l.t, "the table's lag", report.Iceberg[0].Lag(), 0)
	return report.Iceberg[0]
}

func (l *lake) read(engine, address, filter string) answer {
	l.t.Helper()
	return l.readers.ask(l.t, request{
		Reader:     engine,
		Catalog:    l.source.Settings["iceberg.catalog"],
		Table:      address,
		Properties: l.properties,
		Filter:     filter,
	})
}

// bronzeFiles returns those that the ledger has now.
func (l *lake) bronzeFiles() []ledger.File {
	files := map[string]ledger.File{}
	for entry, err := range l.source.Ledger().Entries(l.t.Context(), 1, l.source.LastEntry().Number) {
		must.Succeed(l.t, err)
		for _, file := range entry.Removed() {
			delete(files, file.Key)
		}
		for _, file := range entry.Added() {
			if file.IsBronze() {
				files[file.Key] = file
			}
		}
	}
	return slices.Collect(maps.Values(files))
}

// readFiles reads the bronze files without Iceberg.
func (l *lake) readFiles() []map[string]string {
	dir := l.t.TempDir()
	asked := request{Reader: "files"}
	for i, file := range l.bronzeFiles() {
		path := filepath.Join(dir, fmt.Sprint(i, ".parquet"))
		content := must.Get(store.ReadAll(l.t.Context(), l.source.Stores.Main, file.Key))
		must.Succeed(l.t, os.WriteFile(path, content, 0o600))
		asked.Files = append(asked.Files, path)
	}
	return l.readers.ask(l.t, asked).Rows
}

// expectEveryRowOnce demands that each engine reads the files' rows, with every value. It returns the last one's.
func (l *lake) expectEveryRowOnce(when string, count int) (rows []map[string]string) {
	l.t.Helper()
	want := spell(l.readFiles())
	must.Equal(l.t, "the files' rows "+when, len(want), count)
	address := l.table().Address

	for _, engine := range l.engines {
		rows = l.read(engine, address, "").Rows
		got := spell(rows)
		if len(got) != len(want) {
			l.t.Fatalf("%s, %s reads %d rows, want %d", when, engine, len(got), len(want))
		}
		for i := range got {
			if got[i] != want[i] {
				l.t.Fatalf("%s, %s reads\n%s\nwant\n%s", when, engine, got[i], want[i])
			}
		}
	}
	return rows
}

// spell returns rows in order, with the columns' names as the files have them.
func spell(rows []map[string]string) []string {
	var lines []string
	for _, row := range rows {
		var cells []string
		for name, value := range row {
			name, _, _ = strings.Cut(name, "__")
			name = strings.Replace(name, "_kafka_partition", "_partition", 1)
			cells = append(cells, name+"="+value)
		}
		slices.Sort(cells)
		lines = append(lines, strings.Join(cells, " "))
	}
	slices.Sort(lines)
	return lines
}
