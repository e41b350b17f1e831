package ingest

import (
	"sync"
	"unsafe"

	pool "github.com/libp2p/go-buffer-pool"
	"github.com/twmb/franz-go/pkg/kgo"

	"bronzed/batcher"
	"bronzed/internal/kafka"
	"bronzed/internal/pipeline"
	"bronzed/router"
)

// chunk is a pipeline.Chunk that points into the client's buffers, and gives
// them back once it is routed.
type chunk struct {
	pipeline.Chunk
	fetched []*kgo.Record
	headers []router.Header
}

var spareChunks = sync.Pool{New: func() any { return new(chunk) }}

func newChunk() *chunk {
	c, _ := spareChunks.Get().(*chunk)
	c.Routed = c.recycle
	return c
}

func (c *chunk) full() bool { return c.Bytes >= pipeline.ChunkBytes }

// take adds records of one partition until the chunk is full. They account for
// the offsets from start on, as any before the first hold no record for us.
func (c *chunk) take(records []*kgo.Record, start int64) (covered batcher.Range, rest []*kgo.Record) {
	covered = batcher.Range{Partition: records[0].Partition, Start: start}
	for len(records) > 0 && !c.full() {
		r := records[0]
		records, c.fetched = records[1:], append(c.fetched, r)
		covered.End, covered.LeaderEpoch = r.Offset+1, r.LeaderEpoch
		c.Bytes += int(unsafe.Sizeof(*r)) + len(r.Key) + len(r.Value)
		if !r.Attrs.IsControl() {
			covered.Records++
			covered.Bytes += int64(len(r.Key) + len(r.Value))
			c.add(r)
		}
	}
	c.Ranges = append(c.Ranges, covered)
	return covered, records
}

func (c *chunk) add(r *kgo.Record) {
	first := len(c.headers)
	for _, h := range r.Headers {
		c.headers = append(c.headers, router.Header(h))
		c.Bytes += len(h.Key) + len(h.Value)
	}
	c.Records = append(c.Records, router.Record{
		Partition: r.Partition, Offset: r.Offset, Timestamp: kafka.TimestampOf(r), Key: r.Key, Value: r.Value, Headers: c.headers[first:],
	})
}

func (c *chunk) recycle() {
	for _, r := range c.fetched {
		r.Recycle()
	}
	clear(c.fetched)
	clear(c.headers)
	clear(c.Records)
	// The sequencer still needs the ranges.
	*c = chunk{Chunk: pipeline.Chunk{Records: c.Records[:0]}, fetched: c.fetched[:0], headers: c.headers[:0]}
	spareChunks.Put(c)
}

// fetchBuffers spares the garbage collector a copy of every record.
var fetchBuffers = new(bufferPools)

type bufferPools struct {
	records sync.Pool // of *[]kgo.Record
}

func (*bufferPools) GetDecompressBytes(compressed []byte, _ kgo.CompressionCodecType) []byte {
	const usualRatio = 4 // the client grows the slice if need be
	return pool.Get(usualRatio * len(compressed))
}

func (*bufferPools) PutDecompressBytes(b []byte) { pool.Put(b) }

func (p *bufferPools) GetRecords(n int) []kgo.Record {
	// The client clears all of a slice, so a small batch must not get a large one.
	if spare, ok := p.records.Get().(*[]kgo.Record); ok && cap(*spare) >= n && cap(*spare) <= 4*n {
		return (*spare)[:0]
	}
	return make([]kgo.Record, 0, n+n/4)
}

func (p *bufferPools) PutRecords(records []kgo.Record) { p.records.Put(&records) }
