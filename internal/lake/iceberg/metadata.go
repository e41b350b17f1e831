package iceberg

import (
	"cmp"
	"encoding/json"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	spec "github.com/apache/iceberg-go"
	"github.com/google/uuid"
)

const (
	formatVersion = 2
	mainBranch    = "main"
	noSnapshot    = -1
	// The spec numbers partition fields from 1000.
	noPartitionID = 999
	// keptVersions is how many metadata files stay beside the current one, for readers that have just found them.
	keptVersions = 20
)

// The table's properties.
const (
	ledgerProperty      = "bronzed.ledger" // the id of its first entry
	laneProperty        = "bronzed.lane"   // a laneSet
	nameMappingProperty = "schema.name-mapping.default"
)

// The keys of a snapshot's summary that are read back.
const (
	entryKey        = "bronzed.entry"
	entryIDKey      = "bronzed.entry-id"
	clockKey        = "bronzed.clock-ms" // the writer's clock, if the snapshot's time had to be later
	deletedFilesKey = "deleted-data-files"
	totalFilesKey   = "total-data-files"
	totalRowsKey    = "total-records"
	totalBytesKey   = "total-files-size"
)

// metadata is a table's metadata file. It is not changed once it is made.
type metadata struct {
	FormatVersion      int               `json:"format-version"`
	UUID               string            `json:"table-uuid"`
	Location           string            `json:"location"`
	LastSequence       int64             `json:"last-sequence-number"`
	LastUpdatedMS      int64             `json:"last-updated-ms"`
	LastColumnID       int               `json:"last-column-id"`
	CurrentSchemaID    int               `json:"current-schema-id"`
	Schemas            []*spec.Schema    `json:"schemas"`
	DefaultSpecID      int               `json:"default-spec-id"`
	PartitionSpecs     json.RawMessage   `json:"partition-specs"`
	LastPartitionID    int               `json:"last-partition-id"`
	DefaultSortOrderID int               `json:"default-sort-order-id"`
	SortOrders         json.RawMessage   `json:"sort-orders"`
	Properties         map[string]string `json:"properties"`
	CurrentSnapshotID  int64             `json:"current-snapshot-id"`
	Refs               map[string]ref    `json:"refs"`
	Snapshots          []*snapshot       `json:"snapshots,omitempty"`
	SnapshotLog        []loggedSnapshot  `json:"snapshot-log,omitempty"`
	MetadataLog        []loggedFile      `json:"metadata-log,omitempty"`
}

type ref struct {
	SnapshotID int64  `json:"snapshot-id"`
	Type       string `json:"type"`
}

type loggedSnapshot struct {
	TimestampMS int64 `json:"timestamp-ms"`
	SnapshotID  int64 `json:"snapshot-id"`
}

type loggedFile struct {
	TimestampMS int64  `json:"timestamp-ms"`
	Location    string `json:"metadata-file"`
}

type snapshot struct {
	ID           int64             `json:"snapshot-id"`
	ParentID     int64             `json:"parent-snapshot-id,omitempty"`
	Sequence     int64             `json:"sequence-number"`
	TimestampMS  int64             `json:"timestamp-ms"`
	ManifestList string            `json:"manifest-list"`
	Summary      map[string]string `json:"summary"`
	SchemaID     int               `json:"schema-id"`
}

// count returns a number of the summary. It is 0 if that has none, or if s is nil.
func (s *snapshot) count(key string) int64 {
	if s == nil {
		return 0
	}
	n, _ := strconv.ParseInt(s.Summary[key], 10, 64)
	return n
}

// entry returns the last entry that the snapshot includes.
func (s *snapshot) entry() int64 { return s.count(entryKey) }

func newMetadata(location string, schema *spec.Schema, properties map[string]string) *metadata {
	return &metadata{
		FormatVersion:     formatVersion,
		UUID:              uuid.NewString(),
		Location:          location,
		LastUpdatedMS:     time.Now().UnixMilli(),
		LastColumnID:      schema.HighestFieldID(),
		CurrentSchemaID:   schema.ID,
		Schemas:           []*spec.Schema{schema},
		PartitionSpecs:    json.RawMessage(`[{"spec-id":0,"fields":[]}]`),
		LastPartitionID:   noPartitionID,
		SortOrders:        json.RawMessage(`[{"order-id":0,"fields":[]}]`),
		Properties:        properties,
		CurrentSnapshotID: noSnapshot,
		Refs:              map[string]ref{},
	}
}

// current returns the snapshot that readers get, or nil.
func (m *metadata) current() *snapshot {
	for _, s := range m.Snapshots {
		if s.ID == m.CurrentSnapshotID {
			return s
		}
	}
	return nil
}

// history returns the snapshots, oldest first.
func (m *metadata) history() []*snapshot {
	bySequence := func(a, b *snapshot) int { return cmp.Compare(a.Sequence, b.Sequence) }
	return slices.SortedFunc(slices.Values(m.Snapshots), bySequence)
}

// columns returns those of the current schema.
func (m *metadata) columns() []spec.NestedField {
	for _, schema := range m.Schemas {
		if schema.ID == m.CurrentSchemaID {
			return schema.Fields()
		}
	}
	return nil
}

// schemaOf returns the table's schema that has these columns, or one with the next id.
func (m *metadata) schemaOf(columns []spec.NestedField) *spec.Schema {
	next := 0
	for _, schema := range m.Schemas {
		if areSameColumns(schema.Fields(), columns) {
			return schema
		}
		next = max(next, schema.ID+1)
	}
	return spec.NewSchema(next, columns...)
}

// hasSchema is for a result of schemaOf.
func (m *metadata) hasSchema(schema *spec.Schema) bool { return slices.Contains(m.Schemas, schema) }

// now returns the time for a change. It is never before the last change's, as readers refuse such a table.
func (m *metadata) now() int64 { return max(time.Now().UnixMilli(), m.LastUpdatedMS) }

// change is what one commit does. Any field may be empty.
type change struct {
	schema     *spec.Schema // becomes the current one
	snapshot   *snapshot    // likewise
	properties map[string]string
	dropped    []int64 // snapshots
}

// after returns the metadata that follows m, which is stored at a location.
func (m *metadata) after(c change, location string) *metadata {
	next := *m
	next.LastUpdatedMS = m.now()
	logged := m.MetadataLog[max(0, len(m.MetadataLog)+1-keptVersions):]
	next.MetadataLog = append(slices.Clone(logged), loggedFile{TimestampMS: m.LastUpdatedMS, Location: location})
	next.Properties = maps.Clone(m.Properties)
	maps.Copy(next.Properties, c.properties)
	next.Refs = map[string]ref{}
	maps.Copy(next.Refs, m.Refs)

	if c.schema != nil {
		next.CurrentSchemaID = c.schema.ID
		next.LastColumnID = max(m.LastColumnID, c.schema.HighestFieldID())
		if !m.hasSchema(c.schema) {
			next.Schemas = append(slices.Clone(m.Schemas), c.schema)
		}
	}

	next.Snapshots = slices.Clone(m.Snapshots)
	next.SnapshotLog = slices.Clone(m.SnapshotLog)
	if s := c.snapshot; s != nil {
		next.LastSequence = s.Sequence
		next.CurrentSnapshotID = s.ID
		next.Refs[mainBranch] = ref{SnapshotID: s.ID, Type: "branch"}
		next.Snapshots = append(next.Snapshots, s)
		next.SnapshotLog = append(next.SnapshotLog, loggedSnapshot{TimestampMS: s.TimestampMS, SnapshotID: s.ID})
	}

	for _, id := range c.dropped {
		next.Snapshots = slices.DeleteFunc(next.Snapshots, func(s *snapshot) bool { return s.ID == id })
		maps.DeleteFunc(next.Refs, func(_ string, r ref) bool { return r.SnapshotID == id })
		// The log may have no gap, or a query for a time in it would get an older snapshot.
		logged := slices.IndexFunc(next.SnapshotLog, func(l loggedSnapshot) bool { return l.SnapshotID == id })
		next.SnapshotLog = next.SnapshotLog[logged+1:]
	}
	return &next
}

// rootOf returns the store's URL as the table spells it, given the table's folder.
func (m *metadata) rootOf(folder string) (root string, ok bool) {
	return strings.CutSuffix(strings.TrimSuffix(m.Location, "/")+"/", folder)
}
