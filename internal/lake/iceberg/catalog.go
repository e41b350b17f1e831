package iceberg

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"

	"bronzed/internal/lake/ledger"
	"bronzed/internal/lake/store"
)

// Catalog knows each table's current metadata, and swaps it atomically. It is for one goroutine at a time.
type Catalog interface {
	// kind names the sort of catalog and the namespace. It leaves out the address, as one catalog may have several.
	kind() string
	// address returns what a reader calls the table, which is at a location.
	address(table ledger.IcebergKeys, location string) string

	// load returns the current version, or errNoTable. It may return known, if that is not nil.
	load(ctx context.Context, table ledger.IcebergKeys, known *version) (*version, error)
	// create makes a table unless there is one. It may give the table a placeholder for a schema.
	create(ctx context.Context, table ledger.IcebergKeys, first *metadata) error
	// commit makes a change, unless the table has left base: errChanged.
	// After any error, that one too, the change may have been made.
	commit(ctx context.Context, table ledger.IcebergKeys, base *version, c change) (*version, error)
}

var (
	errNoTable = errors.New("there is no such table")
	// errChanged says that the table has left the version at hand. Users see it only after mostTries.
	errChanged = errors.New("other processes keep changing it")
	// errDraftDropped says that the next snapshot must be planned again, though the table may be the same.
	errDraftDropped = errors.New("its files keep changing while a snapshot is written")
	// errCorrupt is of a manifest list that cannot be decoded.
	errCorrupt = errors.New("it is damaged")
)

// version is a table's metadata, as one commit has left it.
type version struct {
	metadata *metadata
	location string // of its file

	stored []byte // the file's content, in the store's catalog
	glue   glueTable
}

// number counts the table's commits.
func (v *version) number(table ledger.IcebergKeys) int64 {
	number, _ := table.VersionOf(v.location)
	return number
}

// readVersion reads a metadata file from the store.
func readVersion(ctx context.Context, main store.Store, table ledger.IcebergKeys, key string) (*version, error) {
	stored, err := read(ctx, main, key)
	if err != nil {
		return nil, err
	}
	decoded := new(metadata)
	if err := json.Unmarshal(stored, decoded); err != nil {
		return nil, refusal("%s is damaged: %v; %s", key, err, rebuildRemedy(table))
	}
	root, _ := decoded.rootOf(table.Folder())
	return &version{metadata: decoded, location: root + key, stored: stored}, nil
}

// newVersion prepares a metadata file for the store.
func newVersion(table ledger.IcebergKeys, key string, m *metadata) (*version, error) {
	stored, err := json.Marshal(m)
	root, _ := m.rootOf(table.Folder())
	return &version{metadata: m, location: root + key, stored: stored}, err
}

func rebuildRemedy(table ledger.IcebergKeys) string {
	return fmt.Sprintf("drop the table without purging it and delete %s; it is then rebuilt from the ledger",
		table.Folder())
}
