//go:build cgo

package batcher

/*
#include <stddef.h>

// These are of libzstd's stable API. The Go package that builds the library takes only a level.
typedef struct ZSTD_CCtx_s ZSTD_CCtx;
ZSTD_CCtx *ZSTD_createCCtx(void);
size_t ZSTD_CCtx_setParameter(ZSTD_CCtx *context, int parameter, int value);
size_t ZSTD_compress2(ZSTD_CCtx *context, void *dst, size_t room, const void *src, size_t size);
unsigned ZSTD_isError(size_t result);
const char *ZSTD_getErrorName(size_t result);

enum { ZSTD_c_compressionLevel = 100, ZSTD_c_hashLog = 102, ZSTD_c_minMatch = 105 };
*/
import "C"

import (
	"unsafe"

	"github.com/DataDog/zstd"
)

// Compressor names the zstd implementation in this build.
const Compressor = "libzstd"

// newEncoder never frees its context, as the codec keeps its encoders for good.
func newEncoder() encoder {
	context := C.ZSTD_createCCtx()
	if context == nil {
		panic("zstd: no memory for a context")
	}
	checkZstd(C.ZSTD_CCtx_setParameter(context, C.ZSTD_c_compressionLevel, zstd.BestSpeed))
	// The level's own table is twice as large, and does not fit the processor's fastest cache.
	checkZstd(C.ZSTD_CCtx_setParameter(context, C.ZSTD_c_hashLog, 13))
	// Shorter matches are mostly by chance, as in hexadecimal ids, and save next to nothing.
	checkZstd(C.ZSTD_CCtx_setParameter(context, C.ZSTD_c_minMatch, 7))

	return func(dst, src []byte) []byte {
		if room := zstd.CompressBound(len(src)); cap(dst) < room {
			dst = make([]byte, room)
		}
		size := C.ZSTD_compress2(context,
			unsafe.Pointer(unsafe.SliceData(dst)), C.size_t(cap(dst)),
			unsafe.Pointer(unsafe.SliceData(src)), C.size_t(len(src)))
		checkZstd(size)
		return dst[:size]
	}
}

// checkZstd panics, as arrow's codecs have no other way to fail. Every goroutine that compresses recovers.
func checkZstd(result C.size_t) {
	if C.ZSTD_isError(result) != 0 {
		panic("zstd: " + C.GoString(C.ZSTD_getErrorName(result)))
	}
}
