package ledger

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"slices"
	"time"

	"github.com/klauspost/compress/gzip"

	"bronzed/internal/lake/store"
)

// Checkpoints spare reading a long ledger entry by entry. They are a cache:
// where one is missing or damaged, the entries are read in its place.

// CheckpointEvery is how many entries make a block. Only a test may change it, before it opens a ledger.
var CheckpointEvery int64 = 1000

// checkpoint sums up the ledger as far as the end of a block.
type checkpoint struct {
	Blocks []blockSummary `json:"blocks"`
	Merged []*Merged      `json:"merged,omitempty"`
	// Landmarks has the numbers of the entries that are, in order.
	Landmarks []int64 `json:"landmarks,omitempty"`
}

// blockSummary says enough of a block for most commands to pass it by.
type blockSummary struct {
	// LastID is that of its last entry. It shows a checkpoint that is left from another ledger.
	LastID string `json:"last_id"`
	// Earliest and Latest bound when its origins were opened.
	Earliest      time.Time `json:"earliest,omitzero"`
	Latest        time.Time `json:"latest,omitzero"`
	HasQuarantine bool      `json:"quarantine,omitempty"`
	HasRewrites   bool      `json:"rewrites,omitempty"`
}

func (s *blockSummary) add(entry *Entry) {
	s.LastID = entry.ID
	s.HasRewrites = s.HasRewrites || entry.Rewrite != nil
	if !entry.IsOrigin() {
		return
	}

	s.HasQuarantine = s.HasQuarantine || slices.ContainsFunc(entry.Batch.Files, File.IsQuarantine)
	opened := entry.Batch.Opened
	if s.Earliest.IsZero() || opened.Before(s.Earliest) {
		s.Earliest = opened
	}
	if opened.After(s.Latest) {
		s.Latest = opened
	}
}

// end returns the number of the last entry that the checkpoint covers.
func (c *checkpoint) end() int64 { return int64(len(c.Blocks)) * CheckpointEvery }

// errUnusable means that a checkpoint's object is absent, damaged or of another ledger.
var errUnusable = errors.New("the checkpoint cannot be used")

// latestCheckpoint returns the latest usable one up to an entry. If there is none, it covers no block.
// The caller must not change it.
func (l *Ledger) latestCheckpoint(ctx context.Context, upTo int64) (*checkpoint, error) {
	if known := l.checkpoint.Load(); known != nil && known.end() == upTo/CheckpointEvery*CheckpointEvery {
		return known, nil
	}
	found, err := l.findCheckpoint(ctx, upTo)
	if err == nil {
		l.checkpoint.Store(found)
	}
	return found, err
}

// findCheckpoint is latestCheckpoint, but always asks the store. The result is the caller's own.
func (l *Ledger) findCheckpoint(ctx context.Context, upTo int64) (*checkpoint, error) {
	for blocks := upTo / CheckpointEvery; blocks > 0; {
		read, err := l.readCheckpoint(ctx, blocks*CheckpointEvery)
		if !errors.Is(err, errUnusable) {
			return read, err
		}
		blocks, err = l.countCheckpoints(ctx, blocks-1)
		if err != nil {
			return nil, err
		}
	}
	return new(checkpoint), nil
}

// countCheckpoints bisects, as they are written in order. It returns no more than most.
func (l *Ledger) countCheckpoints(ctx context.Context, most int64) (int64, error) {
	present := int64(0)
	absent := most + 1
	for present+1 < absent {
		middle := (present + absent) / 2
		exists, err := store.Exists(ctx, l.store, l.CheckpointKey(middle*CheckpointEvery))
		if err != nil {
			return 0, fmt.Errorf("look for a checkpoint: %w", err)
		}
		if exists {
			present = middle
		} else {
			absent = middle
		}
	}
	return present, nil
}

func (l *Ledger) readCheckpoint(ctx context.Context, number int64) (*checkpoint, error) {
	decoder, err := l.openCompressed(ctx, l.CheckpointKey(number))
	if err != nil {
		return nil, err
	}
	read := new(checkpoint)
	if decoder.Decode(read) != nil || !isAtEnd(decoder) || read.end() != number {
		return nil, errUnusable
	}

	entry, err := l.Entry(ctx, number)
	if err != nil {
		return nil, err
	}
	if entry.ID != read.Blocks[len(read.Blocks)-1].LastID {
		return nil, errUnusable
	}
	return read, nil
}

// readBlock returns the digests of a block that a checkpoint covers.
func (l *Ledger) readBlock(ctx context.Context, c *checkpoint, block int64) ([]*Entry, error) {
	end := (block + 1) * CheckpointEvery
	decoder, err := l.openCompressed(ctx, l.blockKey(end))
	if err != nil {
		return nil, err
	}

	digests := make([]*Entry, CheckpointEvery)
	for i := range digests {
		digests[i] = new(Entry)
		if decoder.Decode(digests[i]) != nil || digests[i].Format > FormatVersion || !digests[i].isValid() {
			return nil, errUnusable
		}
	}
	if !isAtEnd(decoder) || digests[len(digests)-1].ID != c.Blocks[block].LastID {
		return nil, errUnusable
	}
	return digests, nil
}

func (l *Ledger) openCompressed(ctx context.Context, key string) (*json.Decoder, error) {
	stored, err := store.ReadAll(ctx, l.store, key)
	if errors.Is(err, store.ErrNotFound) {
		return nil, errUnusable
	}
	if err != nil {
		return nil, fmt.Errorf("read %s: %w", key, err)
	}
	text, err := gzip.NewReader(bytes.NewReader(stored))
	if err != nil {
		return nil, errUnusable
	}
	return json.NewDecoder(text), nil
}

// isAtEnd reads on to where gzip checks its checksum.
func isAtEnd(decoder *json.Decoder) bool {
	_, err := decoder.Token()
	return err == io.EOF
}

// WriteCheckpoints writes those that the entries seen so far call for. It costs no request while none is due.
func (l *Ledger) WriteCheckpoints(ctx context.Context) error {
	last := l.Seen().Number
	if l.checkpointed.Load()+CheckpointEvery > last {
		return nil
	}
	latest, err := l.findCheckpoint(ctx, last)
	if err != nil {
		return err
	}

	for latest.end()+CheckpointEvery <= last {
		block, err := l.extend(ctx, latest)
		if err != nil {
			return err
		}
		summary, err := json.Marshal(latest)
		if err != nil {
			return err
		}
		// The block goes first, as the checkpoint says that it is there.
		if err := l.createCompressed(ctx, l.blockKey(latest.end()), block); err != nil {
			return err
		}
		if err := l.createCompressed(ctx, l.CheckpointKey(latest.end()), summary); err != nil {
			return err
		}
	}
	l.checkpointed.Store(latest.end())
	return nil
}

// extend reads the next block's entries into a checkpoint, and returns their digests as JSON lines.
func (l *Ledger) extend(ctx context.Context, c *checkpoint) ([]byte, error) {
	var lines bytes.Buffer
	encoder := json.NewEncoder(&lines)
	merged := newMergedFiles(c.Merged)
	var summary blockSummary
	for entry, err := range l.Entries(ctx, c.end()+1, c.end()+CheckpointEvery) {
		if err != nil {
			return nil, err
		}
		if err := encoder.Encode(entry.Digest()); err != nil {
			return nil, err
		}
		summary.add(entry)
		merged.apply(entry)
		if entry.isLandmark() {
			c.Landmarks = append(c.Landmarks, entry.Number)
		}
	}

	c.Blocks = append(c.Blocks, summary)
	c.Merged = merged.list()
	return lines.Bytes(), nil
}

func (l *Ledger) createCompressed(ctx context.Context, key string, text []byte) error {
	var compressed bytes.Buffer
	writer := gzip.NewWriter(&compressed)
	_, _ = writer.Write(text) // a buffer never fails
	_ = writer.Close()

	if err := ignoreExists(l.store.Create(ctx, key, bytes.NewReader(compressed.Bytes()))); err != nil {
		return fmt.Errorf("create %s: %w", key, err)
	}
	return nil
}
