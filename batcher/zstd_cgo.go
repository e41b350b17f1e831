//go:build cgo

package batcher

import "github.com/DataDog/zstd"

// Compressor names the zstd implementation in this build.
const Compressor = "libzstd"

func newEncoder() encoder {
	context := zstd.NewCtx()
	return func(dst, src []byte) []byte {
		compressed, err := context.CompressLevel(dst, src, zstd.BestSpeed)
		if err != nil {
			panic(err) // arrow's codecs have no other way; lane.guard recovers
		}
		return compressed
	}
}
