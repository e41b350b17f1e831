package wire

import (
	"context"
	"sync"

	"bronzed/batcher"
	"bronzed/internal/lake/store"
	"bronzed/internal/lake/store/backend"
	"bronzed/internal/pipeline"
	"bronzed/internal/snowflake"
	"bronzed/internal/source/registry"
	"bronzed/internal/sys/memory"
)

// shared is what all sources of a process have in common. Every copy of a Setup points to the same one.
type shared struct {
	memory   memory.Budget
	batches  *batcher.Budget
	workers  *pipeline.Workers
	sessions *snowflake.Pool
	// compacting holds a token while a source merges files.
	compacting chan struct{}
	registry   func() (*registry.Connection, error)

	mu     sync.Mutex // held while a store is opened, so that it is opened once
	stores map[string]store.Store
}

func newShared(s *Setup) *shared {
	budget := memory.Budget(s.Settings.Limits.Memory)
	if budget == 0 {
		budget = memory.ForContainer()
	}
	return &shared{
		memory:     budget,
		batches:    batcher.NewBudget(budget),
		workers:    pipeline.NewWorkers(budget),
		sessions:   snowflake.NewPool(),
		compacting: make(chan struct{}, 1),
		registry:   sync.OnceValues(s.connectRegistry),
		stores:     map[string]store.Store{},
	}
}

func (s *shared) openStore(ctx context.Context, location string, isVault bool) (store.Store, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if opened := s.stores[location]; opened != nil {
		return opened, nil
	}
	opened, err := backend.Open(ctx, location, isVault)
	if err != nil {
		return nil, err
	}
	s.stores[location] = opened
	return opened, nil
}
