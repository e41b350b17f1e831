//go:build !real

package ingest_test

import "testing"

// newBroker returns a broker's address, and a way to hurry its compaction.
func newBroker(t *testing.T) (address string, compact func()) {
	t.Helper()
	cluster := newFake(t)
	return cluster.ListenAddrs()[0], cluster.Compact
}
