// Package batcher writes rows to Parquet files on local disk, and decides when
// a file is cut and when a batch is sealed.
package batcher

import (
	"crypto/rand"
	"encoding/hex"
	"fmt"
	"sync"
	"time"

	"bronzed/internal/lake/ledger"
	"bronzed/internal/sys/memory"
	"bronzed/router/erasure"
	"bronzed/schemas"
)

// Options bound a batch.
type Options struct {
	SpoolDir         string
	MinSize, MaxSize int64 // of a finished file
	MaxAge           time.Duration
	Memory           memory.Budget // of the whole process
	// Budget is shared with the process's other sources. With nil, there are none.
	Budget *Budget
}

const (
	maxRowGroupBytes = 32_000_000
	minRowGroupBytes = 4_000
	// A lane that fills slowly must not keep a batch open, and the spool
	// growing, for ever.
	maxBatchBytes = 2_000_000_000
	maxBatchFiles = 200 // each holds a file descriptor
)

// Batcher opens the batches of one source.
type Batcher struct {
	opts     Options
	contract *schemas.Contract
	recipe   uint64    // of the files' indexes
	formats  []*format // for each lane
	spare    sync.Pool // of *Encoded
}

// New returns a Batcher, having checked that it can write to the spool.
func New(c *schemas.Contract, opts Options) (*Batcher, error) {
	if opts.Budget == nil {
		opts.Budget = NewBudget(opts.Memory)
	}
	b := &Batcher{opts: opts, contract: c, recipe: erasure.Recipe(c)}
	for _, lane := range c.Lanes() {
		format, err := b.formatOf(lane)
		if err != nil {
			return nil, fmt.Errorf("derive the Parquet schema of lane %s: %w", lane.Name, err)
		}
		b.formats = append(b.formats, format)
	}
	probe, err := newSink(opts.SpoolDir)
	if err != nil {
		return nil, err
	}
	return b, probe.file.Close()
}

// rowGroupBytes is small enough that a file cut one row group short of MaxSize
// has passed MinSize a row group before, so that DueToSeal sees it between the two.
func (b *Batcher) rowGroupBytes() int64 {
	return min(maxRowGroupBytes, max(minRowGroupBytes, (b.opts.MaxSize-b.opts.MinSize)/4))
}

// encodedBytes is how much to give Batch.Add at a time. That is never split, so more makes file sizes coarser.
func (b *Batcher) encodedBytes() int64 { return min(4<<20, b.rowGroupBytes()/4) }

// PortionBytes is how much a router should gather before it is encoded. So much stays in a core's cache.
func (b *Batcher) PortionBytes() int { return int(min(256<<10, b.encodedBytes())) }

// Memory returns the budget that the batcher has a share of.
func (b *Batcher) Memory() memory.Budget { return b.opts.Memory }

// Origin is what every row of a batch is stamped with.
type Origin struct {
	Stream, Topic string
	Revision      int64
	// Ingested is when rows that are written again first landed. For new ones it is zero.
	Ingested time.Time
}

// Deadline returns when to seal a record that arrived at a time. It is a little early, to leave time to publish.
func (b *Batcher) Deadline(arrived time.Time) time.Time {
	return arrived.Add(b.opts.MaxAge - min(b.opts.MaxAge/10, 5*time.Second))
}

// Open starts a batch whose first record arrived at the given time.
func (b *Batcher) Open(origin Origin, arrived time.Time) *Batch {
	var random [6]byte
	_, _ = rand.Read(random[:]) // never fails
	opened := arrived.UTC().Truncate(time.Microsecond)
	if !origin.Ingested.IsZero() {
		opened = origin.Ingested.UTC()
	}
	batch := &Batch{
		ID:           opened.Format(ledger.BatchIDTime) + "-" + hex.EncodeToString(random[:]),
		Origin:       origin,
		Opened:       opened,
		OnlyFindings: b.contract.HasVault() && !b.contract.MarksPII(),
		Quarantined:  map[string]int64{},
		Deadline:     b.Deadline(arrived),
		squeezed:     make(chan struct{}, 1),
		batcher:      b,
		rangeOf:      map[int32]int{},
		startedFiles: map[string]int{},
	}
	for _, format := range b.formats {
		batch.lanes = append(
			batch.lanes,
			&lane{format: format, batch: batch, isIndexed: erasure.HasTerms(b.contract, format.lane.Name)},
		)
	}
	return batch
}
