//go:build real

package ingest_test

import (
	"os"
	"testing"
)

// newBroker returns the real Kafka's address. It compacts in its own time.
func newBroker(t *testing.T) (address string, compact func()) {
	t.Helper()
	if address = os.Getenv("BRONZED_TEST_KAFKA"); address == "" {
		t.Fatal("BRONZED_TEST_KAFKA is not set; use `make test-real`")
	}
	return address, func() {}
}
