//go:build real

package measure

import (
	"context"
	"maps"
	"sync"

	"bronzed/test/harness/faulty"
)

// requests counts the calls to a store by their method.
type requests struct {
	mu     sync.Mutex
	counts map[string]int64
}

func (r *requests) intercept(_ context.Context, call faulty.Call) error {
	r.mu.Lock()
	if r.counts == nil {
		r.counts = map[string]int64{}
	}
	r.counts[call.Method]++
	r.mu.Unlock()
	return call.Do()
}

// take returns the counts so far and their sum, and starts afresh.
func (r *requests) take() (byMethod map[string]int64, all int64) {
	r.mu.Lock()
	defer r.mu.Unlock()
	byMethod = maps.Clone(r.counts)
	clear(r.counts)
	for _, count := range byMethod {
		all += count
	}
	return byMethod, all
}
