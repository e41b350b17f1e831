package batcher

import (
	"fmt"

	"github.com/apache/arrow/go/v17/arrow"
	"github.com/apache/arrow/go/v17/arrow/array"
	"github.com/apache/arrow/go/v17/arrow/memory"
	"github.com/apache/arrow/go/v17/parquet"
	"github.com/apache/arrow/go/v17/parquet/file"

	"bronzed/schemas"
)

// converter hands columns to arrow's typed writers, through slices that it reuses.
type converter struct {
	int32s []int32
	bools  []bool
	texts  []parquet.ByteArray
	fixed  []parquet.FixedLenByteArray
}

func (c *converter) write(to file.ColumnChunkWriter, from *schemas.Column) (err error) {
	defined, repeated := from.Defined, from.Repeated
	switch w := to.(type) {
	case *file.Int64ColumnChunkWriter:
		_, err = w.WriteBatch(from.Ints, defined, repeated)
	case *file.Float64ColumnChunkWriter:
		_, err = w.WriteBatch(from.Floats, defined, repeated)
	case *file.Int32ColumnChunkWriter:
		c.int32s = c.int32s[:0]
		for _, v := range from.Ints {
			c.int32s = append(c.int32s, int32(v))
		}
		_, err = w.WriteBatch(c.int32s, defined, repeated)
	case *file.BooleanColumnChunkWriter:
		c.bools = c.bools[:0]
		for _, v := range from.Ints {
			c.bools = append(c.bools, v != 0)
		}
		_, err = w.WriteBatch(c.bools, defined, repeated)
	case *file.ByteArrayColumnChunkWriter:
		c.texts = appendSlices(c.texts[:0], from)
		_, err = w.WriteBatch(c.texts, defined, repeated)
	case *file.FixedLenByteArrayColumnChunkWriter:
		c.fixed = appendSlices(c.fixed[:0], from)
		_, err = w.WriteBatch(c.fixed, defined, repeated)
	default:
		err = fmt.Errorf("no way to write Parquet type %s", to.Type())
	}
	return err
}

func appendSlices[T ~[]byte](dst []T, from *schemas.Column) []T {
	start := 0
	for _, end := range from.Ends {
		dst, start = append(dst, from.Bytes[start:end]), end
	}
	return dst
}

// writeConstant fills a column with a string or an int64. It sets the
// dictionary itself, which spares hashing the same value for every row.
func writeConstant(to file.ColumnChunkWriter, value any, rows int) error {
	var dictionary arrow.Array
	switch v := value.(type) {
	case string:
		builder := array.NewStringBuilder(memory.DefaultAllocator)
		builder.Append(v)
		dictionary = builder.NewArray()
	case int64:
		builder := array.NewInt64Builder(memory.DefaultAllocator)
		builder.Append(v)
		dictionary = builder.NewArray()
	}
	encoder, ok := to.CurrentEncoder().(interface{ PutDictionary(arrow.Array) error })
	if !ok || dictionary == nil {
		return fmt.Errorf("no way to write a constant %T", value)
	}
	if err := encoder.PutDictionary(dictionary); err != nil {
		return err
	}
	zeros := []*memory.Buffer{nil, memory.NewBufferBytes(make([]byte, rows))}
	return to.WriteDictIndices(array.MakeFromData(array.NewData(arrow.PrimitiveTypes.Uint8, rows, zeros, nil, 0, 0)), nil, nil)
}
