package batcher

import (
	"runtime"
	"sync"

	"github.com/apache/arrow/go/v17/parquet/compress"
)

// encoder compresses src into dst's spare room, at zstd's fastest level.
type encoder func(dst, src []byte) []byte

// zstdCodec compresses as many pages at once as there are cores.
type zstdCodec struct {
	compress.Codec
	busy chan struct{} // has an element for each

	mu   sync.Mutex
	idle []encoder // the latest is taken first, so no more are made than have been needed at once
}

var codec = &zstdCodec{busy: make(chan struct{}, runtime.GOMAXPROCS(0))}

// Arrow compresses dictionary pages itself, and its own zstd codec builds a new encoder for each,
// which costs more than the compression. Its registry is global and unguarded, hence init.
func init() {
	stock, err := compress.GetCodec(compress.Codecs.Zstd)
	if err != nil {
		panic(err)
	}
	codec.Codec = stock
	compress.RegisterCodec(compress.Codecs.Zstd, codec)
}

func (c *zstdCodec) EncodeLevel(dst, src []byte, _ int) []byte {
	c.busy <- struct{}{}
	defer func() { <-c.busy }()

	encode := c.takeEncoder()
	dst = encode(dst[:0], src)

	c.mu.Lock()
	defer c.mu.Unlock()
	c.idle = append(c.idle, encode)
	return dst
}

func (c *zstdCodec) takeEncoder() encoder {
	c.mu.Lock()
	defer c.mu.Unlock()
	if len(c.idle) == 0 {
		return newEncoder()
	}
	latest := c.idle[len(c.idle)-1]
	c.idle = c.idle[:len(c.idle)-1]
	return latest
}

// zstd adds less than a byte in this many, and a header.
const (
	zstdFraming     = 128
	zstdHeaderBytes = 128
)

// compressBody returns a borrowed buffer.
func compressBody(src []byte) []byte {
	room := borrow(len(src) + len(src)/zstdFraming + zstdHeaderBytes)
	compressed := codec.EncodeLevel(room, src, 0)
	if len(compressed) > largestKeptBuffer { // not worth a copy
		return compressed
	}

	body := borrow(len(compressed))
	copy(body, compressed)
	giveBack(room)
	return body
}
