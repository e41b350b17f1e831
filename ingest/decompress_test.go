package ingest

import (
	"bytes"
	"errors"
	"math"
	"sync"
	"sync/atomic"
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
		fetched := newFetchMemory(memory.Least, false)
		d := fetched.decompressor
		roundTrip := func(size int) error {
			batch := bytes.Repeat([]byte("abcd"), size/4)
			compressed, kind := must.Get(kgo.DefaultCompressor(codec)).Compress(new(bytes.Buffer), batch)
			got, err := d.decompress(compressed, kind)
			must.Equal(t, "the batch is whole", bytes.Equal(got, batch), err == nil)
			return err
		}

		fetched.largeTurn().Lock() // as while another broker's large batch is decompressed
		must.Succeed(t, roundTrip(d.smallLimit/2))
		fetched.largeTurn().Unlock()

		must.Succeed(t, roundTrip(4*d.smallLimit))
		must.Equal(t, "past the limit", kafka.IsBatchTooLarge(roundTrip(int(memory.Least.LargestBatch())+8)), true)
		fetched.held.Store(fetched.share)
		must.Equal(t, "without room", errors.Is(roundTrip(100), errNoFetchMemory), true)
	}
}

func TestOfManyLargeBatchesAtOnceOnlyOneIsHeld(t *testing.T) {
	batch := make([]byte, memory.Least.LargestBatch())
	for i := range batch {
		batch[i] = []byte{12, 0, 0, 0, 1, 1, 0}[i%7] // empty records, which take a while to count
	}
	batch = batch[:len(batch)/7*7]
	compressed, codec := must.Get(kgo.DefaultCompressor(kgo.SnappyCompression())).Compress(new(bytes.Buffer), batch)

	fetched := newFetchMemory(memory.Least, false)
	fetched.largestParsedBatch = math.MaxInt
	fetched.share /= 2
	var held atomic.Int64
	var brokers sync.WaitGroup
	for range fetchesAtOnce {
		brokers.Go(func() {
			if _, err := fetched.Decompress(compressed, codec); err == nil {
				held.Add(1)
			}
		})
	}
	brokers.Wait()
	must.Equal(t, "batches", held.Load(), 1)
}
