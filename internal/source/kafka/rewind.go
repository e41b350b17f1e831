package kafka

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"bronzed/internal/lake/ledger"
)

// compareTimeout bounds a comparison with the ledger, which may search it for each partition.
const compareTimeout = 5 * time.Minute

// compare looks at the topic, and checks that each partition still has the log that was read.
func (c *Checker) compare(ctx context.Context, last *ledger.Entry) (*State, error) {
	var topic *State
	err := c.Kafka.withLogs(ctx, compareTimeout, func(ctx context.Context, logs *Logs) (err error) {
		topic, err = logs.survey(ctx)
		if err != nil {
			return err
		}
		if !last.Stream.SameTopic(topic.identity) {
			return nil
		}

		findRewound(ctx, logs, last, topic)
		if len(topic.rewound) == 0 {
			return nil
		}
		at, err := c.resumePoint(ctx, logs, last, topic, topic.rewound[0])
		topic.resume = at.Next
		return err
	})
	return topic, err
}

// findRewound lists the partitions whose offsets may name other records than the ledger has.
func findRewound(ctx context.Context, logs *Logs, last *ledger.Entry, topic *State) {
	toCheck := map[int32]ledger.Position{}
	for partition, next := range last.Next {
		switch {
		case topic.Unavailable[partition] != nil:
			continue
		case next > topic.end[partition]:
			topic.rewound = append(topic.rewound, partition)
		case next > topic.start[partition]:
			toCheck[partition] = last.Position(partition)
		}
	}
	rewound, failed := logs.findRewound(ctx, toCheck)
	topic.rewound = append(topic.rewound, rewound...)
	slices.Sort(topic.rewound)
	maps.Copy(topic.Unavailable, failed)
	topic.dropUnavailable()
}

// resumeAfterRewind returns where each partition goes on.
func (c *Checker) resumeAfterRewind(ctx context.Context, last *ledger.Entry, topic *State) (positions, error) {
	start := positions{}
	// These are checked when their leaders are back.
	for partition := range topic.Unavailable {
		if !slices.Contains(last.Unstarted, partition) {
			start[partition] = last.Position(partition)
		}
	}
	err := c.Kafka.withLogs(ctx, compareTimeout, func(ctx context.Context, logs *Logs) (err error) {
		for partition := range topic.end {
			// Without ids this may be a new topic, so every partition must show that it is the old one.
			goesOn := hasSameID(last.Stream, topic.identity) && !slices.Contains(topic.rewound, partition)
			if goesOn && !slices.Contains(last.Unstarted, partition) {
				start[partition] = last.Position(partition)
				continue
			}
			start[partition], err = c.resumePoint(ctx, logs, last, topic, partition)
			if err != nil {
				return err
			}
		}
		return nil
	})
	return start, err
}

func hasSameID(read, present ledger.Stream) bool {
	return read.TopicID != "" && read.TopicID == present.TopicID
}

// resumePoint returns the end of the part of a partition's log that is known to have landed. Where
// nothing shows that a record has, it is read again: twice is better than never.
//
// Earlier streams count too, as a second election can bring back a log that one of them read.
func (c *Checker) resumePoint(
	ctx context.Context, logs *Logs, last *ledger.Entry, topic *State, partition int32,
) (ledger.Position, error) {
	best := ledger.At(topic.start[partition])
	if _, exists := topic.end[partition]; !exists {
		return best, nil
	}
	search := logSearch{ledger: c.Ledger, logs: logs, partition: partition, logStart: best.Next}
	streamEnd := last
	for event, err := range c.Ledger.Landmarks(ctx, last) {
		if err != nil {
			return best, err
		}
		if event.Kind != ledger.KindStream {
			continue
		}
		found, err := search.inStream(ctx, event, streamEnd)
		if err != nil {
			return best, fmt.Errorf("find where the log of partition %d was cut: %w", partition, err)
		}
		if found.Next > best.Next {
			best = found
		}
		if event.Number == 1 {
			break
		}
		streamEnd, err = c.Ledger.Entry(ctx, event.Number-1)
		if err != nil {
			return best, err
		}
		if !streamEnd.Stream.SameTopic(topic.identity) {
			break
		}
	}
	return best, nil
}

// logSearch looks for the place at which one partition's log diverges from the ledger.
type logSearch struct {
	ledger    *ledger.Ledger
	logs      *Logs
	partition int32
	logStart  int64
}

// inStream searches the entries from the one that opened a stream to its last. It
// returns offset 0 if it can vouch for nothing.
func (s logSearch) inStream(ctx context.Context, opened, last *ledger.Entry) (ledger.Position, error) {
	sameID := hasSameID(last.Stream, s.logs.Identity)
	var askErr error
	isPastTheCut := func(entry *ledger.Entry) bool {
		at := entry.Position(s.partition)
		if askErr != nil || at.Next <= max(opened.Next[s.partition], s.logStart) {
			return false
		}
		shared, sure, err := s.logs.shared(ctx, s.partition, at, sameID)
		askErr = err
		return !sure || shared.Next < at.Next
	}
	cut, err := s.ledger.Search(ctx, opened.Number, last, isPastTheCut)
	if err != nil || askErr != nil {
		return ledger.At(0), errors.Join(err, askErr)
	}

	candidates := []ledger.Position{last.Position(s.partition)}
	if cut != nil {
		candidates, err = s.positionsWithin(ctx, cut)
		if err != nil {
			return ledger.At(0), err
		}
	}
	best, found, err := s.lastShared(ctx, candidates, sameID)
	if found || err != nil || !sameID {
		return best, err
	}
	return s.chosenStart(ctx, opened, candidates[len(candidates)-1])
}

// lastShared returns how far the log has what was read, along positions that are in order.
func (s logSearch) lastShared(
	ctx context.Context, candidates []ledger.Position, sameID bool,
) (best ledger.Position, found bool, _ error) {
	best = ledger.At(0)
	for _, at := range candidates {
		shared, sure, err := s.logs.shared(ctx, s.partition, at, sameID)
		if err != nil {
			return ledger.At(0), false, err
		}
		if !sure {
			continue
		}
		best = shared
		found = true
		if shared.Next < at.Next {
			break // the logs diverge here, so a later epoch of the same number is another leader's
		}
	}
	return best, found, nil
}

// positionsWithin returns, in order, where an entry found the partition, where each
// leader epoch in its range ended, and where it left the partition.
func (s logSearch) positionsWithin(ctx context.Context, entry *ledger.Entry) ([]ledger.Position, error) {
	before, err := s.ledger.Entry(ctx, entry.Number-1)
	if err != nil {
		return nil, err
	}
	within := []ledger.Position{before.Position(s.partition)}
	if entry.Batch != nil {
		for _, ended := range entry.Batch.EpochEnds {
			if ended.Partition == s.partition {
				within = append(within, ledger.Position{Next: ended.End, LeaderEpoch: ended.LeaderEpoch})
			}
		}
	}
	return append(within, entry.Position(s.partition)), nil
}

// chosenStart is for a log that has nothing of what a stream read. What came before
// the stream's chosen start is still not wanted, as far as the log's older epochs reach.
func (s logSearch) chosenStart(
	ctx context.Context, opened *ledger.Entry, read ledger.Position,
) (ledger.Position, error) {
	start := opened.Position(s.partition)
	wasChosen := start.LeaderEpoch < 0
	if !wasChosen {
		return ledger.At(0), nil
	}
	answer, err := s.logs.endOfEpoch(ctx, s.partition, read)
	if !answer.usable || answer.epoch == read.LeaderEpoch {
		return ledger.At(0), err
	}
	return ledger.At(min(start.Next, answer.end)), err
}
