package ledger

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
)

// WrongCheckpoints returns the keys of the checkpoints' objects, from entry first
// to last, that cannot be used or that say other than the entries.
func (l *Ledger) WrongCheckpoints(ctx context.Context, first, last int64) (keys []string, err error) {
	if last/CheckpointEvery == (first-1)/CheckpointEvery {
		return nil, nil
	}
	expected, err := l.findCheckpoint(ctx, first-1)
	if err != nil {
		return nil, err
	}
	// Counted first, so that one which is written meanwhile is not taken for unusable.
	count, err := l.countCheckpoints(ctx, last/CheckpointEvery)
	if err != nil {
		return nil, err
	}
	written, err := l.findCheckpoint(ctx, last)
	if err != nil {
		return nil, err
	}

	for expected.end() < written.end() {
		isRight, err := l.checkNextBlock(ctx, expected, written)
		if err != nil {
			return nil, err
		}
		if !isRight {
			keys = append(keys, l.blockKey(expected.end()))
		}
	}
	if expected.end() == written.end() && !bytes.Equal(asJSONLines(written), asJSONLines(expected)) {
		keys = append(keys, l.CheckpointKey(written.end()))
	}
	if count*CheckpointEvery > written.end() {
		keys = append(keys, l.CheckpointKey(count*CheckpointEvery))
	}
	return keys, nil
}

// checkNextBlock extends a checkpoint from the entries, and compares the stored block with them.
func (l *Ledger) checkNextBlock(ctx context.Context, expected, written *checkpoint) (isRight bool, err error) {
	block, err := l.extend(ctx, expected)
	if err != nil {
		return false, err
	}
	stored, err := l.readBlock(ctx, written, int64(len(expected.Blocks)-1))
	if errors.Is(err, errUnusable) {
		return false, nil
	}
	// It is compared as this release would write it, since another may have.
	return bytes.Equal(asJSONLines(stored...), block), err
}

func asJSONLines[T any](values ...T) []byte {
	var lines bytes.Buffer
	for _, value := range values {
		_ = json.NewEncoder(&lines).Encode(value) // they were decoded from JSON
	}
	return lines.Bytes()
}
