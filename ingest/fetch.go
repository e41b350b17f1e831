package ingest

import (
	"errors"
	"math/bits"
	"slices"
	"sync"
	"sync/atomic"
	"time"
	"unsafe"

	"github.com/twmb/franz-go/pkg/kbin"
	"github.com/twmb/franz-go/pkg/kgo"

	"bronzed/internal/sys/memory"
)

const (
	// A broker has one fetch at a time. An idle broker holds its slot for the whole of the fetch's wait,
	// so there must be slots to spare.
	fetchesAtOnce = 8

	// The size of a fetch, in compressed bytes. It starts small, as nothing says yet how well the records compress.
	firstFetchBytes     = 256 << 10
	leastFetchBytes     = 16 << 10
	mostFetchBytes      = 2 << 20
	partitionFetchBytes = 1 << 20

	recordBytes = int(unsafe.Sizeof(kgo.Record{}))
	// A header is held by the client, by the router, and as JSON.
	headerBytes = 128
)

// errNoFetchMemory leaves a batch compressed for now. The client drops the rest
// of that response, and fetches it again.
var errNoFetchMemory = errors.New("fetched records have used up their share of limits.memory")

// fetchMemory keeps one client's fetched records to their share of the budget.
//
// The client limits only compressed bytes, and decompresses a whole response at
// once. So fetches are sized by how much the last ones grew, and the decompressor
// refuses to go on if that guess was wrong.
type fetchMemory struct {
	share              int64
	largestParsedBatch int // with what its records and headers take once they are parsed
	largestResponse    int32
	oneAtATime         bool

	// With neighbours, the share is theirs too, and nothing is decompressed between turns.
	neighbours *Neighbours
	isResting  *atomic.Bool

	decompressor *decompressor
	ownLargeTurn sync.Mutex // serves if there are no neighbours

	// held is what the client has allocated for records, and not got back.
	held atomic.Int64
	// headers has, by a buffer's first byte, how much of held is for the headers in that buffer.
	headers sync.Map
	// Since the last resize: the bytes that came over the wire, and what was allocated for them.
	received, allocated atomic.Int64
	// inHand is what came over the wire for the poll that is being handled.
	inHand atomic.Int64
}

// newFetchMemory makes room for small responses from several brokers, or for a large one from one.
func newFetchMemory(budget memory.Budget, largeResponses bool) *fetchMemory {
	m := &fetchMemory{share: budget.Fetched(), oneAtATime: largeResponses}
	m.largestParsedBatch = 3 * int(budget.LargestBatch())
	m.largestResponse = int32(min(m.share/fetchesAtOnce, budget.LargestBatch()))
	if largeResponses {
		m.largestResponse = int32(budget.LargestBatch())
	}
	m.decompressor = newDecompressor(budget, m)
	return m
}

func (m *fetchMemory) options() []kgo.Opt {
	atOnce := fetchesAtOnce
	wait := 500 * time.Millisecond
	if m.oneAtATime {
		// With zero, the client fetches only during a poll. An idle broker must not hold the one slot for long.
		atOnce = 0
		wait = 50 * time.Millisecond
	}
	return []kgo.Opt{
		kgo.FetchMaxBytes(firstFetchBytes),
		kgo.FetchMaxPartitionBytes(firstFetchBytes),
		kgo.BrokerMaxReadBytes(m.largestResponse),
		kgo.MaxConcurrentFetches(atOnce),
		kgo.FetchMaxWait(wait),
		kgo.WithDecompressor(m),
		kgo.WithPools(m),
		kgo.WithHooks(m),
	}
}

// resize sets the size of the next fetches, so that one from each broker fits beside those being routed.
func (m *fetchMemory) resize(client *kgo.Client) {
	received := m.received.Swap(0)
	allocated := m.allocated.Swap(0)
	m.inHand.Store(received)
	if received == 0 {
		return
	}
	growth := float64(received+allocated) / float64(received)
	fitting := float64(m.part()) / (2 * fetchesAtOnce) / growth
	size := int32(min(max(fitting, leastFetchBytes), mostFetchBytes))
	client.UpdateFetchMaxBytes(size, min(size, partitionFetchBytes))
}

func (m *fetchMemory) part() int64 {
	if m.neighbours == nil {
		return m.share
	}
	return m.neighbours.part()
}

// compressed is what has come over the wire, and is not yet with the pipeline.
func (m *fetchMemory) compressed() int64 { return m.received.Load() + m.inHand.Load() }

func (m *fetchMemory) hasRoom() bool {
	if m.neighbours != nil && (m.isResting.Load() || m.neighbours.isFull()) {
		return false
	}
	return m.held.Load() < m.part()
}

func (m *fetchMemory) largeTurn() *sync.Mutex {
	if m.neighbours == nil {
		return &m.ownLargeTurn
	}
	return &m.neighbours.largeTurn
}

// OnFetchBatchRead implements kgo.HookFetchBatchRead.
func (m *fetchMemory) OnFetchBatchRead(_ kgo.BrokerMetadata, _ string, _ int32, batch kgo.FetchBatchMetrics) {
	m.received.Add(int64(batch.CompressedBytes))
}

// Decompress implements kgo.Decompressor. It never waits for memory: the records
// that hold it may be earlier ones of the same response, which nobody has yet.
func (m *fetchMemory) Decompress(compressed []byte, codec kgo.CompressionCodecType) ([]byte, error) {
	return m.decompressor.decompress(compressed, codec)
}

// admit counts a decompressed batch as held, unless it would be too large once it is parsed.
func (m *fetchMemory) admit(records []byte) ([]byte, error) {
	if len(records) > largestPooled {
		// The client clears all of a buffer, which would make its spare room resident.
		records = slices.Clip(records)
	}

	// A record or a header may be a few bytes here, and takes over a hundred when it is parsed.
	recordCount, headerCount := countRecords(records)
	if len(records)+recordCount*recordBytes+headerCount*headerBytes > m.largestParsedBatch {
		return nil, kgo.ErrMaxDecompress
	}
	if headerCount > 0 {
		m.headers.Store(unsafe.SliceData(records), headerCount*headerBytes)
	}
	m.hold(cap(records) + headerCount*headerBytes)
	return records, nil
}

// countRecords walks a decompressed batch. It stops at bytes that are no record, as in Kafka's oldest formats.
func countRecords(batch []byte) (records, headers int) {
	rest := kbin.Reader{Src: batch}
	for len(rest.Src) > 0 {
		record := kbin.Reader{Src: rest.VarintBytes()}
		record.Int8()        // attributes
		record.Varlong()     // timestamp
		record.Varint()      // offset
		record.VarintBytes() // key
		record.VarintBytes() // value
		count := int(record.Varint())
		if !record.Ok() || count < 0 || count > len(record.Src) {
			break
		}
		records++
		headers += count
	}
	return records, headers
}

func (m *fetchMemory) hold(size int) {
	m.held.Add(int64(size))
	m.allocated.Add(int64(size))
}

func (m *fetchMemory) release(size int) {
	held := m.held.Add(-int64(size))
	if held < 0 { // these bytes were allocated before a reset
		m.resetHeld()
	}
}

// reset is for a client that is known to hold nothing.
func (m *fetchMemory) reset() {
	m.resetHeld()
	m.received.Store(0)
	m.allocated.Store(0)
}

func (m *fetchMemory) resetHeld() {
	m.held.Store(0)
	m.headers.Clear()
}

// GetDecompressBytes implements kgo.PoolDecompressBytes. The client leaves that call to the decompressor,
// which has its own pool.
func (*fetchMemory) GetDecompressBytes([]byte, kgo.CompressionCodecType) []byte { return nil }

// PutDecompressBytes implements kgo.PoolDecompressBytes.
func (m *fetchMemory) PutDecompressBytes(buffer []byte) {
	if size, hasHeaders := m.headers.LoadAndDelete(unsafe.SliceData(buffer)); hasHeaders {
		m.release(size.(int))
	}
	m.release(cap(buffer))
	m.decompressor.PutDecompressBytes(buffer)
}

// spareRecords holds *[]kgo.Record, which spares the garbage collector a copy of every record. There is a pool
// for each power of two, since the client clears all of a slice, and a small batch must not get a large one.
var spareRecords [bits.UintSize]sync.Pool

// GetRecords implements kgo.PoolRecords.
func (m *fetchMemory) GetRecords(n int) []kgo.Record {
	records := newRecords(n)
	m.hold(cap(records) * recordBytes)
	return records
}

func newRecords(n int) []kgo.Record {
	class := bits.Len(uint(max(n, 1) - 1))
	if recordBytes<<class > largestPooled {
		return make([]kgo.Record, 0, n)
	}
	if spare, ok := spareRecords[class].Get().(*[]kgo.Record); ok {
		return (*spare)[:0]
	}
	return make([]kgo.Record, 0, 1<<class)
}

// PutRecords implements kgo.PoolRecords.
func (m *fetchMemory) PutRecords(records []kgo.Record) {
	size := cap(records) * recordBytes
	m.release(size)
	if size <= largestPooled && bits.OnesCount(uint(cap(records))) == 1 {
		spareRecords[bits.TrailingZeros(uint(cap(records)))].Put(&records)
	}
}
