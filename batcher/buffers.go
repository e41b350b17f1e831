package batcher

import pool "github.com/libp2p/go-buffer-pool"

// A buffer that a rare large row has stretched past this is not worth keeping.
const largestKeptBuffer = 4 << 20

// borrow returns so many bytes of any content. The pool gives a core the buffers that it had last,
// which are still in its cache.
func borrow(size int) []byte {
	if size > largestKeptBuffer {
		// With some to spare, small rows can follow a huge one without a copy for each.
		// A page is closed soon after it is this large, so it never grows by many such steps.
		return make([]byte, size, size+largestKeptBuffer/4)
	}
	return pool.Get(size)
}

// giveBack takes a borrowed buffer, or nil. Nothing may point into it any more.
func giveBack(buffer []byte) {
	if cap(buffer) <= largestKeptBuffer {
		pool.Put(buffer)
	}
}
