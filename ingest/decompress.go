package ingest

import (
	"bytes"
	"sync"
	"sync/atomic"

	"github.com/klauspost/compress/s2"
	pool "github.com/libp2p/go-buffer-pool"
	"github.com/twmb/franz-go/pkg/kgo"

	"bronzed/internal/source/kafka"
	"bronzed/internal/sys/memory"
)

// batchOwner counts the memory of decompressed batches.
type batchOwner interface {
	hasRoom() bool
	// largeTurn is held while a large batch is decompressed, by all who share the memory.
	largeTurn() *sync.Mutex
	admit(batch []byte) ([]byte, error)
}

// decompressor decompresses one client's record batches. A batch's size is known only afterwards.
// So the brokers' batches are tried side by side under a low limit, and large ones take turns.
type decompressor struct {
	owner batchOwner

	small      kgo.Decompressor
	smallLimit int
	large      kgo.Decompressor

	// Of the latest batch. They serve only as guesses, so they need not be of the same one.
	lastCompressed, lastSize atomic.Int64
}

func newDecompressor(budget memory.Budget, owner batchOwner) *decompressor {
	d := &decompressor{owner: owner, smallLimit: int(budget.Fetched() / (4 * fetchesAtOnce))}
	d.small = kafka.NewUsualDecompressor(d.smallLimit, d)
	d.large = kafka.NewDecompressor(int(budget.LargestBatch()), d)
	return d
}

func (d *decompressor) decompress(compressed []byte, codec kgo.CompressionCodecType) ([]byte, error) {
	if d.owner.hasRoom() && d.guessSize(compressed, codec) <= d.smallLimit {
		records, err := d.small.Decompress(compressed, codec)
		if err == nil {
			d.noteSizes(compressed, records)
			return d.owner.admit(records)
		}
	}

	turn := d.owner.largeTurn()
	turn.Lock()
	defer turn.Unlock()
	if !d.owner.hasRoom() {
		return nil, errNoFetchMemory
	}
	records, err := d.large.Decompress(compressed, codec)
	if err != nil {
		return nil, err
	}
	d.noteSizes(compressed, records)
	return d.owner.admit(records) // within the turn, so that the next sees it counted
}

func (d *decompressor) noteSizes(compressed, records []byte) {
	d.lastCompressed.Store(int64(len(compressed)))
	d.lastSize.Store(int64(len(records)))
}

var javaSnappyFrames = []byte("\x82SNAPPY\x00")

// guessSize returns a size that a batch is likely to fit.
func (d *decompressor) guessSize(compressed []byte, codec kgo.CompressionCodecType) int {
	// Snappy says how large it is, unless it is in Java's frames. A margin would often double the pooled buffer.
	if codec == kgo.CodecSnappy && !bytes.HasPrefix(compressed, javaSnappyFrames) {
		if size, err := s2.DecodedLen(compressed); err == nil {
			return size
		}
	}

	const margin = 1.1
	lastRatio := float64(d.lastSize.Load()) / float64(max(1, d.lastCompressed.Load()))
	return int(float64(len(compressed)) * lastRatio * margin)
}

// A larger buffer is rare, and would outlive two garbage collections in a pool.
const largestPooled = 8 << 20

// GetDecompressBytes implements kgo.PoolDecompressBytes. If the batch does not fit, the client grows the buffer.
func (d *decompressor) GetDecompressBytes(compressed []byte, codec kgo.CompressionCodecType) []byte {
	return pool.Get(min(d.guessSize(compressed, codec), largestPooled))
}

// PutDecompressBytes implements kgo.PoolDecompressBytes.
func (*decompressor) PutDecompressBytes(buffer []byte) {
	if cap(buffer) <= largestPooled {
		pool.Put(buffer)
	}
}
