package kafka

import (
	"cmp"
	"context"
	"crypto/rand"
	"fmt"
	"log/slog"
	"maps"
	"slices"
	"strings"

	"bronzed/internal/lake/ledger"
	"bronzed/internal/sys/retry"
)

// Reconcile brings the ledger up to date with the topic, or says why only a
// person can. It returns the entry that reading starts from. OutOfRange lists
// the partitions that this process failed to read at the ledger's offset, and
// appended gets each entry that it makes.
func (c *Checker) Reconcile(
	ctx context.Context, log *slog.Logger, outOfRange []int32, appended func(*ledger.Entry),
) (*ledger.Entry, *State, error) {
	for {
		// The ledger is read first, and the event made to follow that very
		// entry. So a process that stalls in between cannot record stale news.
		last, err := c.Ledger.Last(ctx)
		if err != nil {
			return nil, nil, err
		}
		topic, err := c.compare(ctx, last)
		if err != nil {
			return nil, nil, err
		}
		event, err := c.nextEvent(ctx, last, topic, outOfRange)
		if err != nil {
			return nil, nil, err
		}
		if event == nil {
			return last, topic, nil
		}

		won, err := c.Ledger.Append(ctx, log, event)
		if err != nil {
			return nil, nil, err
		}
		if won {
			appended(event)
		}
	}
}

// nextEvent returns what the ledger must record before reading goes on, or nil.
func (c *Checker) nextEvent(
	ctx context.Context, last *ledger.Entry, topic *State, outOfRange []int32,
) (*ledger.Entry, error) {
	if !last.HasStream() {
		if c.key.Differs(last) { // an import may have recorded a key already
			return nil, c.halt(AnotherKey, c.key.DescribeDifference(last))
		}
		start, err := c.Kafka.startPositions(ctx, c.Kafka.StartFrom, topic)
		if err != nil {
			return nil, err
		}
		event := openStream(last, topic, start, "the ledger was opened")
		event.KeyFingerprint = cmp.Or(string(c.key), last.KeyFingerprint)
		return event, nil
	}

	if change, found := c.findChange(last, topic); change != "" {
		return nil, c.halt(change, found)
	}
	if !last.Stream.SameTopic(topic.identity) {
		return c.reopenRecreated(ctx, last, topic)
	}
	if c.key.IsUnrecorded(last) {
		return c.key.NewEntry(last, "the source now has a vault"), nil
	}
	if event := startLatePartitions(last, topic); event != nil {
		return event, nil
	}
	return gapEvent(last, topic, outOfRange), nil
}

// findChange returns a change that a person must accept, as it may be a mistake, and describes it.
func (c *Checker) findChange(last *ledger.Entry, topic *State) (change Change, found string) {
	was := last.Stream
	is := topic.identity
	switch {
	case was.Cluster != is.Cluster:
		return AnotherCluster, fmt.Sprintf("the ledger was written from cluster %q, and kafka.brokers lead to %q",
			was.Cluster, is.Cluster)
	case was.Topic != is.Topic:
		return AnotherTopic, fmt.Sprintf("the ledger was written from topic %q, and kafka.topic is %q",
			was.Topic, is.Topic)
	case len(topic.rewound) > 0:
		return Rewind, describeRewind(last, topic)
	case c.key.Differs(last):
		return AnotherKey, c.key.DescribeDifference(last)
	}
	return "", ""
}

func describeRewind(last *ledger.Entry, topic *State) string {
	partition := topic.rewound[0]
	found := fmt.Sprintf("the log of partition %d is not the one that was read up to offset %d, "+
		"and is known to have landed only below offset %d",
		partition, last.Next[partition], topic.resume)
	others := topic.rewound[1:]
	if len(others) > 0 {
		found += fmt.Sprintf("; the logs of partitions %v have changed too", others)
	}
	return found + ". A replica that lacked records was elected, or the topic was restored or re-created"
}

// halt returns the error that stops a daemon until a change is accepted.
func (c *Checker) halt(change Change, found string) error {
	return retry.Final(fmt.Errorf("%s. If that is a mistake, correct it. "+
		"Otherwise, to %s, run with the same settings: bronzed accept --source %s %s",
		found, consequences[change], c.Ledger.Source(), change))
}

func (c *Checker) reopenRecreated(ctx context.Context, last *ledger.Entry, topic *State) (*ledger.Entry, error) {
	for event, err := range c.Ledger.Landmarks(ctx, last) {
		if err != nil {
			return nil, err
		}
		if event.Stream.TopicID == topic.identity.TopicID {
			return nil, fmt.Errorf("the broker reports topic id %s, which a later topic has replaced; "+
				"its metadata may be stale", event.Stream.TopicID)
		}
	}
	// From offset 0, so that what retention has already taken shows as a gap.
	start := positions{}
	for partition := range topic.start {
		start[partition] = ledger.At(0)
	}
	for partition := range topic.Unavailable {
		start[partition] = ledger.At(0)
	}
	return openStream(last, topic, start, "the topic was re-created; what was unread in the old one is gone"), nil
}

// positions are by partition.
type positions = map[int32]ledger.Position

// openStream leaves unstarted each unavailable partition that start lacks.
func openStream(last *ledger.Entry, topic *State, start positions, why string) *ledger.Entry {
	event := last.Successor(ledger.KindStream)
	event.Stream = topic.identity
	event.Stream.ID = fmt.Sprintf("s%d-%s", event.Number, strings.ToLower(rand.Text()[:8]))
	event.Note = why
	event.ClearPositions()
	for partition, at := range start {
		event.SetPosition(partition, at)
	}
	event.Unstarted = slices.DeleteFunc(topic.Unavailable.Partitions(), func(partition int32) bool {
		_, started := start[partition]
		return started
	})
	return event
}

// startLatePartitions starts, at their earliest offsets, the partitions that had no leader when the
// stream was opened and have one now. Only a new stream may choose a start. The others go on as they were.
func startLatePartitions(last *ledger.Entry, topic *State) *ledger.Entry {
	start := positions{}
	for _, partition := range last.Unstarted {
		if offset, available := topic.start[partition]; available {
			start[partition] = ledger.At(offset)
		}
	}
	if len(start) == 0 {
		return nil
	}
	why := fmt.Sprintf("partitions %v have a leader now, and start at their earliest offsets",
		slices.Sorted(maps.Keys(start)))
	for partition := range last.Next {
		start[partition] = last.Position(partition)
	}
	event := openStream(last, topic, start, why)
	// A partition that was added since may be unavailable too. It is not unstarted, as it starts at offset 0.
	event.Unstarted = slices.DeleteFunc(event.Unstarted, func(partition int32) bool {
		return !slices.Contains(last.Unstarted, partition)
	})
	return event
}

// gapEvent records only partitions that this process failed to read. Another's
// may seem lost too, while their records are safe in that one's open batch.
func gapEvent(last *ledger.Entry, topic *State, outOfRange []int32) *ledger.Entry {
	event := last.Successor(ledger.KindGap)
	for _, partition := range outOfRange {
		next := event.Next[partition]
		start := topic.start[partition]
		if next < start {
			event.Lost = append(event.Lost, ledger.Range{Partition: partition, Start: next, End: start})
			event.SetPosition(partition, ledger.At(start))
		}
	}
	if len(event.Lost) == 0 {
		return nil
	}
	event.Note = "the broker deleted records before they were read"
	return event
}
