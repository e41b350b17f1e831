package kafka

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/klauspost/compress/zstd"
	"github.com/twmb/franz-go/pkg/kgo"

	"bronzed/internal/lake/ledger"
)

// NewDecompressor returns a decompressor for any batch of up to so many bytes.
func NewDecompressor(largestBatch int, pools ...kgo.Pool) kgo.Decompressor {
	return decompressor{usual: NewUsualDecompressor(largestBatch, pools...), largestBatch: largestBatch}
}

// NewUsualDecompressor returns the client's own. It also refuses a batch whose zstd window is over the limit.
func NewUsualDecompressor(largestBatch int, pools ...kgo.Pool) kgo.Decompressor {
	// Only a client can give it a limit. This one never connects.
	client, err := kgo.NewClient(
		kgo.MaxDecompressBatchBytes(largestBatch),
		kgo.WithDecompressor(kgo.DefaultDecompressor(pools...)),
		kgo.DisableClientMetrics())
	if err != nil {
		panic(fmt.Errorf("a limit of %d bytes, which the settings should have refused: %w", largestBatch, err))
	}
	defer client.Close()
	return client.OptValue(kgo.WithDecompressor).(kgo.Decompressor)
}

type decompressor struct {
	usual        kgo.Decompressor
	largestBatch int
}

func (d decompressor) Decompress(compressed []byte, codec kgo.CompressionCodecType) ([]byte, error) {
	records, err := d.usual.Decompress(compressed, codec)
	if errors.Is(err, zstd.ErrWindowSizeExceeded) {
		return d.decompressWideWindow(compressed)
	}
	return records, err
}

// decompressWideWindow is for zstd's highest levels. They declare a window of up to 128 MiB
// for the smallest batch, and the client's decompressor holds that against its limit.
func (d decompressor) decompressWideWindow(compressed []byte) ([]byte, error) {
	decoder, err := zstd.NewReader(nil, zstd.WithDecoderConcurrency(1), zstd.WithDecodeAllCapLimit(true))
	if err != nil {
		return nil, err
	}
	defer decoder.Close()

	for room := 16 * len(compressed); ; room *= 4 {
		room = min(room, d.largestBatch)
		records, err := decoder.DecodeAll(compressed, make([]byte, 0, room))
		// Within its last block, the decoder has no error of its own for the lack of room.
		const largestBlock = 128 << 10
		lackedRoom := errors.Is(err, zstd.ErrDecoderSizeExceeded) || (err != nil && len(records)+largestBlock > room)
		if !lackedRoom {
			return records, err
		}
		if room == d.largestBatch {
			return nil, kgo.ErrMaxDecompress
		}
	}
}

// IsBatchTooLarge reports whether a decompressor's limit refused a batch.
func IsBatchTooLarge(err error) bool { return errors.Is(err, kgo.ErrMaxDecompress) }

// IsResponseTooLarge reports whether kgo.BrokerMaxReadBytes refused a response.
func IsResponseTooLarge(err error) bool {
	if err == nil {
		return false
	}
	// The client has no exported error for this. If the peer is no broker at all, it adds a guess after "; the ".
	text := err.Error()
	return strings.Contains(text, "invalid large response size") && !strings.Contains(text, "; the ")
}

// FindTooLarge returns a partition whose next record batch does not fit a response
// of so many bytes. A client that refuses a response cannot say what was in it.
func (k *Config) FindTooLarge(
	ctx context.Context, limit int32, next map[int32]ledger.Position,
) (partition int32, found bool) {
	look := func(ctx context.Context, client *kgo.Client) error {
		logs, err := k.Logs(ctx, client)
		if err != nil {
			return err
		}
		for _, suspect := range slices.Sorted(maps.Keys(next)) {
			_, err := logs.Fetch(ctx, suspect, next[suspect].Next)
			if IsResponseTooLarge(err) {
				partition = suspect
				found = true
				break
			}
		}
		return nil
	}
	_ = k.withClientFor(ctx, compareTimeout, look, kgo.BrokerMaxReadBytes(limit)) // after an error, none is found
	return partition, found
}
