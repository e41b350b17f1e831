package batcher

import (
	"runtime"

	"github.com/apache/arrow/go/v17/parquet/compress"
)

// compressor is a zstd encoder and its buffers. There is one for each core.
type compressor struct {
	encode           encoder // made on first use
	page, compressed []byte
}

// encoder compresses src into dst's spare room, at zstd's fastest level.
type encoder func(dst, src []byte) []byte

var idleCompressors = make(chan *compressor, runtime.GOMAXPROCS(0))

func takeCompressor() *compressor {
	c := <-idleCompressors
	if c.encode == nil {
		c.encode = newEncoder()
	}
	return c
}

func (c *compressor) release() {
	c.page = emptied(c.page)
	c.compressed = emptied(c.compressed)
	idleCompressors <- c
}

// compress returns a borrowed buffer.
func (c *compressor) compress(src []byte) []byte {
	c.compressed = c.encode(c.compressed[:0], src)
	if len(c.compressed) > largestKeptBuffer { // release drops it, so it needs no copy
		return c.compressed
	}
	body := borrow(len(c.compressed))
	copy(body, c.compressed)
	return body
}

// Arrow compresses dictionary pages itself, and its own zstd codec builds a new encoder for each,
// which costs more than the compression. Its registry is global and unguarded, hence init.
func init() {
	for range cap(idleCompressors) {
		idleCompressors <- new(compressor)
	}
	stock, err := compress.GetCodec(compress.Codecs.Zstd)
	if err != nil {
		panic(err)
	}
	compress.RegisterCodec(compress.Codecs.Zstd, zstdCodec{stock})
}

type zstdCodec struct{ compress.Codec }

func (zstdCodec) EncodeLevel(dst, src []byte, _ int) []byte {
	c := takeCompressor()
	defer c.release()
	return c.encode(dst[:0], src)
}
