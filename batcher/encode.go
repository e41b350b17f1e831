package batcher

import (
	"encoding/binary"
	"math/bits"
	"slices"

	"github.com/apache/arrow/go/v17/parquet"
)

// appendPlain appends a column's values in Parquet's PLAIN encoding. Booleans
// are a byte each, until their page is packed.
func appendPlain(dst []byte, t parquet.Type, from *column) []byte {
	bytes := from.bytes
	switch t {
	case parquet.Types.ByteArray:
		for _, v := range from.values {
			dst = appendText(dst, bytes[v.Start:v.End])
		}
	case parquet.Types.FixedLenByteArray:
		for _, v := range from.values {
			dst = append(dst, bytes[v.Start:v.End]...)
		}
	case parquet.Types.Int64, parquet.Types.Double:
		for _, v := range from.values {
			dst = binary.LittleEndian.AppendUint64(dst, binary.LittleEndian.Uint64(bytes[v.Start:v.End]))
		}
	case parquet.Types.Int32:
		for _, v := range from.values {
			dst = binary.LittleEndian.AppendUint32(dst, binary.LittleEndian.Uint32(bytes[v.Start:v.End]))
		}
	case parquet.Types.Boolean:
		for _, v := range from.values {
			dst = append(dst, bytes[v.Start])
		}
	}
	return dst
}

const lengthBytes = 4

func appendText(dst, text []byte) []byte {
	return append(binary.LittleEndian.AppendUint32(dst, uint32(len(text))), text...)
}

// appendLevels appends the levels of a version 1 page, which has none if they can only be 0.
func appendLevels(dst []byte, levels []byte, highest int16) []byte {
	if highest == 0 {
		return dst
	}
	start := len(dst)
	dst = append(dst, 0, 0, 0, 0) // room for the length
	dst = appendRuns(dst, levels, bits.Len(uint(highest)))
	binary.LittleEndian.PutUint32(dst[start:], uint32(len(dst)-start-lengthBytes))
	return dst
}

// appendIndices appends positions in a dictionary, as whole bytes: zstd finds
// their repeats, as it could not across shifting bits.
func appendIndices(dst []byte, indices []int16, dictionaryLen int) []byte {
	width := 8
	if dictionaryLen > 1<<width {
		width = 16
	}
	return appendRuns(append(dst, byte(width)), indices, width)
}

// appendRuns appends Parquet's hybrid of repeated and bit-packed runs. It looks
// for repeats only in whole stretches, and leaves shorter ones to zstd.
func appendRuns[T int16 | byte](dst []byte, values []T, width int) []byte {
	const stretch = 63 * 8 // the longest bit-packed run that the reference writers make
	for len(values) > 0 {
		n := 1
		for n < len(values) && values[n] == values[0] {
			n++
		}
		if n >= stretch || n == len(values) {
			dst = appendRepeat(dst, int16(values[0]), n, width)
		} else {
			n = min(stretch, len(values))
			groupsOfEight := (n + 7) / 8
			dst = append(dst, byte(groupsOfEight<<1|1)) // the lowest bit marks a bit-packed run
			dst = appendPacked(dst, values[:n], width)
		}
		values = values[n:]
	}
	return dst
}

func appendRepeat(dst []byte, value int16, times, width int) []byte {
	dst = binary.AppendUvarint(dst, uint64(times)<<1)
	dst = append(dst, byte(value))
	if width > 8 {
		dst = append(dst, byte(value>>8))
	}
	return dst
}

// appendPacked appends values lowest bit first, padded to a multiple of eight. The width must divide 64.
func appendPacked[T int16 | byte](dst []byte, values []T, width int) []byte {
	end := len(dst) + (len(values)+7)/8*width
	dst = slices.Grow(dst, end+8-len(dst))
	for word := range slices.Chunk(values, 64/width) {
		var packed uint64
		for i, v := range word {
			packed |= uint64(v) << (i * width & 63) // the mask spares a check of the shift's range
		}
		dst = binary.LittleEndian.AppendUint64(dst, packed)
	}
	for len(dst) < end {
		dst = append(dst, 0)
	}
	return dst[:end]
}
