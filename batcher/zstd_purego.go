//go:build !cgo

package batcher

import "github.com/klauspost/compress/zstd"

// Compressor names the zstd implementation in this build.
const Compressor = "pure Go zstd"

func newEncoder() encoder {
	writer, err := zstd.NewWriter(nil, zstd.WithEncoderLevel(zstd.SpeedFastest),
		zstd.WithEncoderConcurrency(1), zstd.WithEncoderCRC(false), zstd.WithZeroFrames(true),
		zstd.WithWindowSize(512<<10), zstd.WithLowerEncoderMem(true)) // as libzstd's; the default would keep 9 MB
	if err != nil {
		panic(err) // the options are constants
	}
	return func(dst, src []byte) []byte { return writer.EncodeAll(src, dst) }
}
