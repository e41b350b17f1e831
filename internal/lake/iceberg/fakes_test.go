package iceberg

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"path"
	"strconv"
	"strings"
	"sync"

	spec "github.com/apache/iceberg-go"
	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/credentials"
	"github.com/google/uuid"

	"bronzed/internal/lake/ledger"
	"bronzed/internal/lake/store"
	"bronzed/test/harness/faulty"
	"bronzed/test/harness/must"
)

// These stand in for the catalogs where a test must fail or hold each request. The tests in
// test/iceberg show that other implementations understand the requests.

// fakeURL is never dialled.
const fakeURL = "http://127.0.0.1:1"

// inProcess is a transport that calls a handler.
type inProcess struct{ handler http.Handler }

func (p inProcess) RoundTrip(request *http.Request) (*http.Response, error) {
	recorder := httptest.NewRecorder()
	p.handler.ServeHTTP(recorder, request)
	return recorder.Result(), nil
}

func answer(w http.ResponseWriter, status int, body any) {
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	_ = json.NewEncoder(w).Encode(body)
}

type fakeREST struct {
	main store.Store
	// renumbers has it give an added schema ids of its own.
	renumbers bool

	mu     sync.Mutex
	tables map[string]loadedTable
}

type restRequest struct {
	Name, Location string
	Schema         *spec.Schema
	Properties     map[string]string
	Requirements   []struct {
		Type, UUID string
		SnapshotID *int64 `json:"snapshot-id"`
		SchemaID   int    `json:"current-schema-id"`
	}
	Updates []struct {
		Action      string
		Schema      *spec.Schema
		SchemaID    int `json:"schema-id"`
		Updates     map[string]string
		Snapshot    *snapshot
		SnapshotIDs []int64 `json:"snapshot-ids"`
	}
}

func (f *fakeREST) newClient(_ store.Store, intercept faulty.Interceptor) Catalog {
	catalog := NewRESTCatalog(REST{URL: fakeURL, Namespace: "bronze"}).(*restCatalog)
	catalog.client.Transport = faulty.InterceptHTTP(inProcess{handler: f}, intercept)
	return catalog
}

func (f *fakeREST) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	f.mu.Lock()
	defer f.mu.Unlock()
	var request restRequest
	_ = json.NewDecoder(r.Body).Decode(&request)
	name := cmp.Or(request.Name, path.Base(r.URL.Path))
	known, exists := f.tables[name]

	switch {
	case !strings.Contains(r.URL.Path, "/tables"):
		answer(w, http.StatusOK, struct{}{})
	case request.Name != "" && !exists:
		f.save(w, r, name, 0, newMetadata(request.Location, request.Schema, request.Properties))
	case !exists:
		answer(w, http.StatusNotFound, nil)
	case r.Method == http.MethodGet:
		answer(w, http.StatusOK, known)
	case request.Name != "" || !request.isMetBy(known.Metadata):
		answer(w, http.StatusConflict, nil)
	default:
		number, _ := notes.VersionOf(known.Location)
		f.save(w, r, name, number+1, known.Metadata.after(f.changeOf(request, known.Metadata), known.Location))
	}
}

func (r restRequest) isMetBy(m *metadata) bool {
	isMet := true
	for _, required := range r.Requirements {
		switch required.Type {
		case "assert-table-uuid":
			isMet = isMet && required.UUID == m.UUID
		case "assert-ref-snapshot-id":
			isMet = isMet && *cmp.Or(required.SnapshotID, new(int64(noSnapshot))) == m.CurrentSnapshotID
		case "assert-current-schema-id":
			isMet = isMet && required.SchemaID == m.CurrentSchemaID
		}
	}
	return isMet
}

func (f *fakeREST) changeOf(request restRequest, base *metadata) (c change) {
	for _, update := range request.Updates {
		switch update.Action {
		case "add-schema":
			if f.renumbers {
				update.Schema = must.Get(spec.AssignFreshSchemaIDs(update.Schema, nil))
			}
			c.schema = base.schemaOf(update.Schema.Fields())
		case "set-current-schema":
			if update.SchemaID >= 0 {
				c.schema = base.Schemas[update.SchemaID]
			}
		case "set-properties":
			c.properties = update.Updates
		case "add-snapshot":
			c.snapshot = update.Snapshot
		case "remove-snapshots":
			c.dropped = append(c.dropped, update.SnapshotIDs...)
		}
	}
	return c
}

func (f *fakeREST) save(w http.ResponseWriter, r *http.Request, name string, number int64, m *metadata) {
	keys := ledger.IcebergKeys{Source: "notes", Table: name}
	key := keys.UniqueVersion(number, uuid.NewString())
	saved := must.Get(newVersion(keys, key, m))
	_ = f.main.Create(r.Context(), key, bytes.NewReader(saved.stored)) // the name is new
	if f.tables == nil {
		f.tables = map[string]loadedTable{}
	}
	f.tables[name] = loadedTable{Location: strings.Replace(saved.location, "s3://", "s3a://", 1), Metadata: m}
	answer(w, http.StatusOK, f.tables[name])
}

type fakeGlue struct {
	mu     sync.Mutex
	tables map[string]glueTable // nil until there is a database
}

func (f *fakeGlue) newClient(main store.Store, intercept faulty.Interceptor) Catalog {
	catalog := NewGlueCatalog(Glue{Database: "bronze"}, main).(*glueCatalog)
	catalog.client.Transport = faulty.InterceptHTTP(inProcess{handler: f}, intercept)
	catalog.aws = &aws.Config{
		Region:       "nowhere",
		BaseEndpoint: new(fakeURL),
		Credentials:  credentials.NewStaticCredentialsProvider("id", "secret", ""),
	}
	return catalog
}

func (f *fakeGlue) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	f.mu.Lock()
	defer f.mu.Unlock()
	var request struct {
		Name, VersionID string
		TableInput      struct {
			Name       string
			Parameters map[string]string
		}
	}
	_ = json.NewDecoder(r.Body).Decode(&request)
	name := cmp.Or(request.Name, request.TableInput.Name)
	known, exists := f.tables[name]
	refuse := func(exception string) { answer(w, http.StatusBadRequest, map[string]string{"__type": exception}) }

	switch action := strings.TrimPrefix(r.Header.Get("X-Amz-Target"), "AWSGlue."); {
	case action == "CreateDatabase" && f.tables == nil:
		f.tables = map[string]glueTable{}
	case action == "CreateDatabase" || (action == "CreateTable" && exists):
		refuse("AlreadyExistsException")
	case f.tables == nil || (action != "CreateTable" && !exists):
		refuse("EntityNotFoundException")
	case action == "GetTable":
		answer(w, http.StatusOK, map[string]any{"Table": known})
	case request.VersionID != "" && request.VersionID != known.VersionID:
		refuse("ConcurrentModificationException")
	default:
		version, _ := strconv.Atoi(known.VersionID)
		f.tables[name] = glueTable{VersionID: fmt.Sprint(version + 1), Parameters: request.TableInput.Parameters}
	}
}
