//go:build !real

package e2e

import (
	"testing"

	"bronzed/internal/sandbox/broker"
)

func newBroker(t *testing.T) string {
	t.Helper()
	b := must(broker.Start(0))
	t.Cleanup(b.Close)
	return b.Addr()
}
