package main

import (
	"bytes"
	"crypto/tls"
	"crypto/x509"
	"fmt"
	"io"
	"io/fs"
	"log"
	"net/http"
	"net/http/httptest"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/sr"
	"github.com/twmb/franz-go/pkg/sr/srfake"

	"bronzed/schemas"
	"bronzed/test/harness/confluent"
	"bronzed/test/harness/must"
	"bronzed/test/harness/pki"
)

// newOrders is a lake whose topic has the named messages of confluent-kafka's.
func newOrders(t *testing.T, names ...string) (lake, *srfake.Registry) {
	t.Helper()
	l := newLakeWithTopic(t, "orders")
	written := confluent.Stored(t)
	l.contract(confluent.Contract)
	fake := written.Registry(t)
	t.Setenv("BRONZED_REGISTRY_URL", fake.URL())
	client := l.harness.NewClient()
	for _, name := range names {
		m := written.Messages[name]
		record := &kgo.Record{Key: m.Key, Value: m.Value}
		for _, h := range m.Headers {
			record.Headers = append(record.Headers, kgo.RecordHeader(h))
		}
		must.Succeed(t, client.ProduceSync(t.Context(), record).FirstErr())
	}
	return l, fake
}

func (l lake) expectRows(want string, columns ...string) {
	l.t.Helper()
	if got := strings.Join(l.rows(columns...), "\n"); got != want {
		l.t.Errorf("the rows are:\n%s\nwant:\n%s", got, want)
	}
}

func denyAllSchemas(w http.ResponseWriter, _ *http.Request) bool {
	w.WriteHeader(http.StatusNotFound)
	_, _ = fmt.Fprintf(w, `{"error_code":%d}`, sr.ErrSchemaNotFound.Code)
	return true
}

func TestRegistryFormatsAndVersionsShareOneFile(t *testing.T) {
	l, _ := newOrders(t, "short v1", "short v2", "short v1", "short v2", "avro header", "protobuf", "json",
		"protobuf key")
	l.do("run --until-caught-up", "records=8 quarantined=0")
	var files []string
	for _, file := range l.harness.Lake().Files() {
		files = append(files, fmt.Sprint(file.Lane, " ", file.Rows))
	}
	slices.Sort(files)
	if fmt.Sprint(files) != "[main 8 vault 8]" {
		t.Errorf("the files and their rows: %v", files)
	}
	before := strings.Join(l.rows("id", "score"), "\n")
	for _, want := range []string{"main 3.0 order-2 -Inf", "main 5.0 order-1 NaN", "main 7.0 order-1\n"} {
		if !strings.Contains(before, want) {
			t.Errorf("no %q in:\n%s", want, before)
		}
	}
	for _, row := range l.rows() {
		if strings.HasPrefix(row, "main") && strings.Contains(row, ".example") {
			t.Errorf("an address is in bronze: %s", row)
		}
	}
	must.Succeed(t, fs.WalkDir(os.DirFS("data/store"), ".", func(name string, _ fs.DirEntry, err error) error {
		if content, _ := os.ReadFile("data/store/" + name); bytes.Contains(content, []byte(".example")) {
			t.Errorf("an address is in %s", name)
		}
		return err
	}))
	l.do("replay --reroute --force")
	l.expectRows(before, "id", "score")
	l.do("export --subject order-2", `{"id":"order-2","email":"robert.roe@postbox.example","score":"-Infinity"}`)
}

func TestAnUnknownSchemaIsQuarantinedErasedAndRedriven(t *testing.T) {
	l, fake := newOrders(t, "avro", "short v1", "protobuf", "avro key")
	fake.Intercept(denyAllSchemas)
	l.do("run --until-caught-up", "records=4 quarantined=4")
	l.do("quarantine show 0:0", "unknown_schema", "the registry has no schema")
	// In Avro, this address follows a digit, which is its length.
	l.do("export --email robert.roe@postbox.example", "robert.roe")
	l.do("erase --yes --email robert.roe@postbox.example")
	if found := l.do("export --subject order-1").stdout; strings.Count(found, `"lane":"quarantine"`) != 3 {
		t.Errorf("by their id, in two values and a key:\n%s", found)
	}
	fake.ClearInterceptors()
	l.do("redrive")
	got := fmt.Sprint(l.harness.Lake().RowCounts())
	if got != "map[main:3 quarantine:1 vault:3]" ||
		!strings.Contains(fmt.Sprint(l.rows(schemas.ReasonColumn)), "quarantine 1.0 erased") {
		t.Errorf("rows by lane: %s: %v", got, l.rows(schemas.ReasonColumn))
	}
}

func TestARegistryWithAPasswordAndMutualTLS(t *testing.T) {
	l, fake := newOrders(t)
	authority := pki.NewAuthority(t)
	serverFile := authority.Issue(t, "registry")
	clientFile := authority.Issue(t, "bronzed")
	certificate, err := tls.LoadX509KeyPair(serverFile, serverFile)
	must.Succeed(t, err)
	trusted, err := os.ReadFile(authority.File)
	must.Succeed(t, err)
	server := httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if user, password, _ := r.BasicAuth(); user != "reader" || password != "open sesame" {
			http.Error(w, password, http.StatusUnauthorized)
			return
		}
		fake.Handler().ServeHTTP(w, r)
	}))
	server.TLS = &tls.Config{
		Certificates: []tls.Certificate{certificate},
		ClientAuth:   tls.RequireAndVerifyClientCert,
		ClientCAs:    x509.NewCertPool(),
	}
	server.TLS.ClientCAs.AppendCertsFromPEM(trusted)
	server.Config.ErrorLog = log.New(io.Discard, "", 0)
	server.StartTLS()
	defer server.Close()

	route := "route " + l.write("message", string(confluent.Stored(t).Messages["avro"].Value))
	for _, step := range []struct {
		setting, value string
		status         int
		want           string
	}{
		{"URL", "", 2, "registry.url: orders has format: registry"},
		{"URL", "https://reader:sesame@127.0.0.1", 2, "with no user, password"},
		{"URL", server.URL, 1, "certificate"},
		{"TLS_CA_FILE", "orders.yaml", 2, "registry.tls.ca_file: it holds no certificate"},
		{"TLS_CA_FILE", authority.File, 1, "ask the schema registry"},
		{"TLS_CERT_FILE", clientFile, 2, "set both"},
		{"TLS_KEY_FILE", clientFile, 1, "401 Unauthorized"},
		{"USERNAME", "reader", 2, "set both"},
		{"PASSWORD_FILE", l.write("wrong", "close sesame"), 1, "check registry.username"},
		{"PASSWORD_FILE", l.write("right", "open sesame\n"), 0, `"score":"NaN"`},
	} {
		t.Setenv("BRONZED_REGISTRY_"+step.setting, step.value)
		if r := l.try(route, "").expect(t, step.status, step.want); strings.Contains(r.stderr, "sesame") {
			t.Errorf("the password shows: %s", r.stderr)
		}
	}
	l.try("doctor", "").expect(t, 0, "ok       registry")
	l.try("doctor --registry.url "+server.URL+"/wrong", "").expect(t, 1, "failed   registry", "check registry.url")
	t.Setenv("BRONZED_REGISTRY_URL", "")
	for _, command := range []string{"run", "doctor", "redrive", "replay --reroute"} {
		l.try(command, "").expect(t, 2, "registry.url")
	}
	l.do("import "+l.write("orders.jsonl", `{"id":"order-3"}`), "orders.jsonl")
}
