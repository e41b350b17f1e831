// Package monitor serves a process's health, metrics and status page. The metrics are made
// of ledger entries and counts alone. The page also reads the names of new keys and values from stored rows.
package monitor

import (
	"sync/atomic"
	"time"

	"bronzed/batcher"
	"bronzed/ingest"
	"bronzed/internal/inspect/status"
	"bronzed/internal/lake/files/restore"
	"bronzed/internal/lake/ledger"
	"bronzed/internal/lake/ship"
	"bronzed/schemas"
)

// Config describes a daemon, and says how to look at it.
type Config struct {
	Source, Version      string // set by Attach
	Topic, Group, Loader string
	Contract             *schemas.Contract
	Batching             batcher.Options

	Read    func() ingest.Reading
	Backlog func() ship.Backlog
	Stuck   func() map[int64]ship.Stuck
	History *status.History
	Files   restore.Reader

	IsTableBehind func() bool
}

// Monitor observes one daemon.
type Monitor struct {
	cfg       Config
	source    *Source
	consuming atomic.Bool

	// For the page.
	started   time.Time
	published atomic.Int64 // records
	samples   samples
	recent    recent
	names     strayNames
}

// The largest message that the limits allow is routed in a fraction of this.
const stuckAfter = 5 * time.Minute

// Appended counts a ledger entry.
func (m *Monitor) Appended(entry *ledger.Entry) {
	m.source.counters.count(entry)
	if entry.Batch != nil {
		records, _ := entry.Batch.Records()
		m.published.Add(records)
		m.source.landed.Store(new(entry.Time))
	}
}

// Overtaken counts a lost commit.
func (m *Monitor) Overtaken() { m.source.counters.lostCommits.Inc() }

// Consuming sets what /readyz answers.
func (m *Monitor) Consuming(ready bool) { m.consuming.Store(ready) }

func isStuck(r ingest.Reading) bool { return r.Stalled > stuckAfter }
