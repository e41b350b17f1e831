package ingest

import (
	"bytes"
	"errors"
	"testing"

	"github.com/twmb/franz-go/pkg/kgo"

	"bronzed/internal/source/kafka"
	"bronzed/internal/sys/memory"
	"bronzed/test/harness/must"
)

func TestOnlyLargeBatchesTakeTurnsToBeDecompressed(t *testing.T) {
	codecs := []kgo.CompressionCodec{
		kgo.GzipCompression(), kgo.SnappyCompression(), kgo.Lz4Compression(), kgo.ZstdCompression(),
	}
	for _, codec := range codecs {
		hasRoom := true
		d := newDecompressor(memory.Least, func() bool { return hasRoom })
		roundTrip := func(size int) error {
			batch := bytes.Repeat([]byte("abcd"), size/4)
			compressed, kind := must.Get(kgo.DefaultCompressor(codec)).Compress(new(bytes.Buffer), batch)
			got, err := d.decompress(compressed, kind)
			must.Equal(t, "the batch is whole", bytes.Equal(got, batch), err == nil)
			return err
		}

		d.turn.Lock() // as while another broker's large batch is decompressed
		must.Succeed(t, roundTrip(d.smallLimit/2))
		d.turn.Unlock()

		must.Succeed(t, roundTrip(4*d.smallLimit))
		must.Equal(t, "past the limit", kafka.IsBatchTooLarge(roundTrip(int(memory.Least.LargestBatch())+8)), true)
		hasRoom = false
		must.Equal(t, "without room", errors.Is(roundTrip(100), errNoFetchMemory), true)
	}
}
