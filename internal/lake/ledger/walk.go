package ledger

import (
	"context"
	"errors"
	"iter"
	"slices"
	"sync"
)

// mostAtOnce is how many entries are read side by side.
const mostAtOnce = 16

// Entries yields the entries numbered from first to last. The further it gets, the more it reads ahead.
func (l *Ledger) Entries(ctx context.Context, first, last int64) iter.Seq2[*Entry, error] {
	return func(yield func(*Entry, error) bool) {
		for next := first; next <= last; {
			count := min(next-first+1, mostAtOnce, last-next+1)
			entries := make([]*Entry, count)
			errs := make([]error, count)
			var reading sync.WaitGroup
			for i := range count {
				reading.Go(func() { entries[i], errs[i] = l.Entry(ctx, next+i) })
			}
			reading.Wait()

			for i, entry := range entries {
				if !yield(entry, errs[i]) {
					return
				}
			}
			next += count
		}
	}
}

// Digests yields those of the entries numbered from first to last, a block to a request where there are checkpoints.
// It ends after an error.
func (l *Ledger) Digests(ctx context.Context, first, last int64) iter.Seq2[*Entry, error] {
	return l.digests(ctx, first, last, func(int64, blockSummary) bool { return true })
}

// digests passes over the blocks whose summaries are not wanted. Blocks count from 0.
func (l *Ledger) digests(
	ctx context.Context, first, last int64, wanted func(block int64, summary blockSummary) bool,
) iter.Seq2[*Entry, error] {
	return func(yield func(*Entry, error) bool) {
		latest := new(checkpoint)
		if last-first >= min(mostAtOnce, CheckpointEvery/2) { // fewer are read sooner than a block is
			var err error
			latest, err = l.latestCheckpoint(ctx, max(last, l.Seen().Number))
			if err != nil {
				yield(nil, err)
				return
			}
		}

		for block := (first - 1) / CheckpointEvery; block*CheckpointEvery < last; block++ {
			if block < int64(len(latest.Blocks)) && !wanted(block, latest.Blocks[block]) {
				continue
			}
			for digest, err := range l.digestsOfBlock(ctx, latest, block, first, last) {
				if !yield(digest, err) || err != nil {
					return
				}
			}
		}
	}
}

// digestsOfBlock yields those of a block that are numbered from first to last.
func (l *Ledger) digestsOfBlock(
	ctx context.Context, latest *checkpoint, block, first, last int64,
) iter.Seq2[*Entry, error] {
	before := block * CheckpointEvery
	first = max(first, before+1)
	last = min(last, before+CheckpointEvery)

	return func(yield func(*Entry, error) bool) {
		var stored []*Entry
		err := errUnusable
		if before < latest.end() {
			stored, err = l.readBlock(ctx, latest, block)
		}

		switch {
		case err == nil:
			for _, digest := range stored[first-before-1 : last-before] {
				if !yield(digest, nil) {
					return
				}
			}
		case errors.Is(err, errUnusable):
			for entry, err := range l.Entries(ctx, first, last) {
				if err != nil {
					yield(nil, err)
					return
				}
				if !yield(entry.Digest(), nil) {
					return
				}
			}
		default:
			yield(nil, err)
		}
	}
}

// Landmarks yields the entries up to last of the kinds stream, gap, key and accept, newest first.
// It ends after an error.
func (l *Ledger) Landmarks(ctx context.Context, last *Entry) iter.Seq2[*Entry, error] {
	return func(yield func(*Entry, error) bool) {
		var latest *checkpoint // read only if there are other events to pass
		for event, err := range l.Events(ctx, last) {
			if err != nil || event.isLandmark() {
				if !yield(event, err) {
					return
				}
				continue
			}

			if latest == nil {
				latest, err = l.latestCheckpoint(ctx, max(last.Number, l.Seen().Number))
				if err != nil {
					yield(nil, err)
					return
				}
			}
			if event.Number <= latest.end() {
				earlier, _ := slices.BinarySearch(latest.Landmarks, event.Number)
				l.readBackward(ctx, latest.Landmarks[:earlier], yield)
				return
			}
		}
	}
}

func (l *Ledger) readBackward(ctx context.Context, numbers []int64, yield func(*Entry, error) bool) {
	for _, number := range slices.Backward(numbers) {
		entry, err := l.Entry(ctx, number)
		if !yield(entry, err) || err != nil {
			return
		}
	}
}

// Events yields the entries up to last that are not batches, newest first.
func (l *Ledger) Events(ctx context.Context, last *Entry) iter.Seq2[*Entry, error] {
	return l.chain(ctx, last.latestEvent(), func(e *Entry) int64 { return e.LastEvent })
}

// OpenGaps counts the offsets that were lost since the last acceptance.
func (l *Ledger) OpenGaps(ctx context.Context, last *Entry) (lost int64, err error) {
	if last.Epoch <= 1 {
		return 0, nil // a gap raises the epoch, and comes after a stream was opened
	}
	for event, err := range l.Landmarks(ctx, last) {
		if err != nil {
			return 0, err
		}
		if event.Kind == KindAccept || event.Epoch <= 1 {
			break
		}
		for _, r := range event.Lost {
			lost += r.End - r.Start
		}
	}
	return lost, nil
}

// chain follows the links that before reads, from the entry numbered newest.
func (l *Ledger) chain(ctx context.Context, newest int64, before func(*Entry) int64) iter.Seq2[*Entry, error] {
	return func(yield func(*Entry, error) bool) {
		for number := newest; number > 0; {
			event, err := l.Entry(ctx, number)
			if !yield(event, err) || err != nil {
				return
			}
			number = before(event)
		}
	}
}

// Search returns the first entry after base, up to last, that meets a condition, or nil.
// It bisects, so the condition must also hold for every entry after that one.
func (l *Ledger) Search(ctx context.Context, base int64, last *Entry, met func(*Entry) bool) (*Entry, error) {
	if last.Number <= base || !met(last) {
		return nil, nil //nolint:nilnil // finding nothing is no error
	}
	for base+1 < last.Number {
		middle, err := l.Entry(ctx, (base+last.Number)/2)
		if err != nil {
			return nil, err
		}
		if met(middle) {
			last = middle
		} else {
			base = middle.Number
		}
	}
	return last, nil
}

// LatestWithFiles returns the latest batch or rewrite up to last. If there is none, its Batch is nil.
func (l *Ledger) LatestWithFiles(ctx context.Context, last *Entry) (*Entry, error) {
	entry := last
	for entry.Batch == nil && entry.Number > 1 {
		earlier, err := l.Entry(ctx, entry.Number-1)
		if err != nil {
			return nil, err
		}
		entry = earlier
	}
	return entry, nil
}
