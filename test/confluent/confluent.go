// Package confluent gives tests the messages that confluent-kafka has
// serialized, and a registry on loopback with their schemas.
package confluent

import (
	"bytes"
	"cmp"
	"embed"
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"testing"

	"github.com/bufbuild/protocompile"
	"github.com/twmb/franz-go/pkg/sr"
	"github.com/twmb/franz-go/pkg/sr/srfake"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protodesc"
	"google.golang.org/protobuf/reflect/protoreflect"
	"google.golang.org/protobuf/reflect/protoregistry"
	"google.golang.org/protobuf/types/descriptorpb"

	"bronzed/router"
)

//go:embed schemas written.json
var files embed.FS

// Contract is of a source that takes all of the messages.
const Contract = `
name: orders
format: registry
key: id
fields:
  - {name: id, type: string, required: true}
  - {name: email, type: string, pii: email}
  - {name: count, type: integer}
  - {name: score, type: float}
  - {name: amount, type: decimal}
  - {name: at, type: timestamp}
  - {name: day, type: date}
pii: {subject: [id]}
`

// Written is what write.py has registered and serialized.
type Written struct {
	Schemas  []sr.SubjectSchema
	Messages map[string]Message
}

// Message is a value, or the key of a tombstone.
type Message struct {
	Key, Value []byte          `json:",omitempty"`
	Headers    []router.Header `json:",omitempty"`
}

// Record returns the message of that name.
func (w Written) Record(name string) router.Record {
	m := w.Messages[name]
	return router.Record{Key: m.Key, Value: m.Value, Headers: m.Headers}
}

// Stored returns what an earlier Write gave, for tests without Python.
func Stored(t testing.TB) (w Written) {
	check(t, json.Unmarshal([]byte(Text("../written.json")), &w))
	return w
}

// Registry starts one that has the schemas.
func (w Written) Registry(t testing.TB) *srfake.Registry {
	fake := srfake.New()
	t.Cleanup(fake.Close)
	for _, s := range w.Schemas {
		fake.SeedSchema(s.Subject, s.Version, s.ID, s.Schema)
	}
	return fake
}

// Text returns a file of schemas/.
func Text(name string) string {
	content, _ := files.ReadFile(filepath.Join("schemas", name)) // nothing fails the test that asks
	return string(content)
}

// Compile compiles .proto text, which may import the files of schemas/.
func Compile(t testing.TB, name, text string) protoreflect.FileDescriptor {
	compiler := protocompile.Compiler{Resolver: protocompile.ResolverFunc(func(path string) (protocompile.SearchResult, error) {
		source := map[string]string{
			"confluent/type/decimal.proto": `syntax = "proto3"; package confluent.type; message Decimal { bytes value = 1; uint32 precision = 2; int32 scale = 3; }`,
			name:                           text,
		}[path]
		if source = cmp.Or(source, Text(path)); source != "" {
			return protocompile.SearchResult{Source: bytes.NewBufferString(source)}, nil
		}
		file, err := protoregistry.GlobalFiles.FindFileByPath(path)
		return protocompile.SearchResult{Desc: file}, err
	})}
	compiled, err := compiler.Compile(t.Context(), name)
	check(t, err)
	return compiled[0]
}

// Write runs the script, which is write.py, against a new registry.
func Write(t testing.TB, script string) (w Written) {
	fake := srfake.New()
	defer fake.Close()
	set := new(descriptorpb.FileDescriptorSet)
	for _, name := range []string{"place.proto", "order.proto"} {
		set.File = append(set.File, protodesc.ToFileDescriptorProto(Compile(t, name, Text(name))))
	}
	descriptors, err := proto.Marshal(set)
	check(t, err)
	python := exec.CommandContext(t.Context(), cmp.Or(os.Getenv("BRONZED_TEST_PYTHON"), "python3"), script, fake.URL())
	python.Stdin, python.Stderr = bytes.NewReader(descriptors), os.Stderr
	printed, err := python.Output()
	check(t, err)
	check(t, json.Unmarshal(printed, &w.Messages))

	client, err := sr.NewClient(sr.URLs(fake.URL()))
	check(t, err)
	w.Schemas, err = client.AllSchemas(t.Context())
	check(t, err)
	slices.SortStableFunc(w.Schemas, func(a, b sr.SubjectSchema) int { return a.ID - b.ID }) // references first
	return w
}

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
