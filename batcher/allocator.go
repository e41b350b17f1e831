package batcher

import pool "github.com/libp2p/go-buffer-pool"

// recycler is an arrow allocator that reuses memory. A row group's buffers grow
// by doubling and are dropped with it, which would otherwise be most of the
// daemon's garbage. The Parquet writer does not need arrow's 64-byte alignment.
type recycler struct{}

func (recycler) Allocate(size int) []byte {
	b := pool.Get(size)
	clear(b) // arrow counts on zeros
	return b
}

func (recycler) Reallocate(size int, old []byte) []byte {
	b := pool.Get(size)
	clear(b[copy(b, old):])
	pool.Put(old)
	return b
}

func (recycler) Free(b []byte) { pool.Put(b) }
