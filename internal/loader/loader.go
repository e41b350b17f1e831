// Package loader gets published files into the warehouse.
package loader

import (
	"context"

	"bronzed/internal/ledger"
)

// Loader is the seam to the warehouse.
type Loader interface {
	// Kind names the loader in settings and receipts.
	Kind() string
	// Load returns once the entry's files are in their tables. It may be called
	// again for the same entry, by any process, and must load nothing twice.
	Load(ctx context.Context, entry *ledger.Entry) error
}

// None is for a lake that something else reads: publishing is all there is to do.
type None struct{}

// Kind implements Loader.
func (None) Kind() string { return "none" }

// Load implements Loader.
func (None) Load(context.Context, *ledger.Entry) error { return nil }
