package kafka

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"os"
	"strings"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kerr"

	"bronzed/internal/lake/ledger"
	"bronzed/internal/sys/retry"
	"bronzed/internal/sys/words"
)

// StartFrom is where a new stream starts. The zero value is the earliest offsets.
type StartFrom struct {
	latest bool
	time   time.Time
	group  string
	file   string
}

// ParseStartFrom reads earliest, latest, a time, group:<name> or offsets:<file>.
func ParseStartFrom(text string) (StartFrom, error) {
	if text == "earliest" {
		return StartFrom{}, nil
	}
	if text == "latest" {
		return StartFrom{latest: true}, nil
	}
	if group, ok := strings.CutPrefix(text, "group:"); ok && group != "" {
		return StartFrom{group: group}, nil
	}
	if file, ok := strings.CutPrefix(text, "offsets:"); ok && file != "" {
		return StartFrom{file: file}, nil
	}
	if at, ok := words.ParseTime(text); ok && at.Unix() > 0 {
		if at.After(time.Now()) {
			return StartFrom{}, fmt.Errorf("%q is in the future, so every existing record would be skipped; "+
				"if you want that, use latest", text)
		}
		return StartFrom{time: at}, nil
	}
	return StartFrom{}, fmt.Errorf("%q is not earliest, latest, a time such as 2026-03-14T10:00:00Z, "+
		"group:<name> or offsets:<file>", text)
}

// InNewTopic returns the start in a topic that was made while the daemon waited for it.
// All of its records came after the daemon's own start, so latest skips none.
func (f StartFrom) InNewTopic() StartFrom {
	f.latest = false
	return f
}

// startPositions returns where each partition starts. An offset below the log's start
// is kept, so that the records lost before we came show as a gap.
//
// The earliest offset of an unavailable partition can be looked up later, so it is left
// out. Any other start is of this moment, and needs them all.
func (k *Config) startPositions(ctx context.Context, from StartFrom, topic *State) (positions, error) {
	start := maps.Clone(topic.start)
	if from != (StartFrom{}) {
		chosen, err := k.chosenOffsets(ctx, from, topic)
		if err != nil {
			return nil, err
		}
		maps.Copy(start, chosen)
	}
	at := positions{}
	for partition, offset := range start {
		at[partition] = ledger.At(offset)
	}
	return at, nil
}

// chosenOffsets returns the offsets that from names, having checked that the topic has them.
func (k *Config) chosenOffsets(ctx context.Context, from StartFrom, topic *State) (offsets, error) {
	chosen, topic, err := k.lookUpOffsets(ctx, from, topic)
	if err != nil {
		return nil, fmt.Errorf("find where to start: %w", err)
	}

	for partition, offset := range chosen {
		end, exists := topic.end[partition]
		if !exists {
			return nil, retry.Final(fmt.Errorf("cannot start partition %d: topic %q has only %d",
				partition, k.Topic, len(topic.end)))
		}
		if offset < 0 || offset > end {
			return nil, retry.Final(fmt.Errorf("cannot start partition %d at offset %d: its log ends at %d",
				partition, offset, end))
		}
	}
	return chosen, nil
}

// lookUpOffsets also returns a state of the topic that is no older than the offsets.
func (k *Config) lookUpOffsets(ctx context.Context, from StartFrom, topic *State) (offsets, *State, error) {
	if err := topic.Unavailable.Err(); err != nil {
		return nil, nil, err
	}
	if from.latest {
		return topic.Stable, topic, nil
	}
	if from.file != "" {
		chosen, err := readOffsetsFile(from.file, topic)
		return chosen, topic, err
	}

	var chosen offsets
	err := k.withAdmin(ctx, func(ctx context.Context, admin *kadm.Client) (err error) {
		if from.group != "" {
			chosen, err = k.groupOffsets(ctx, admin, from.group)
		} else {
			chosen, err = k.offsetsAfter(ctx, admin, from.time)
		}
		return err
	})
	if err != nil {
		return nil, nil, err
	}

	// The log may have grown while we asked.
	topic, err = k.Survey(ctx)
	if err != nil {
		return nil, nil, err
	}
	return chosen, topic, topic.Unavailable.Err()
}

func (k *Config) offsetsAfter(ctx context.Context, admin *kadm.Client, moment time.Time) (offsets, error) {
	listed, err := admin.ListOffsetsAfterMilli(ctx, moment.UnixMilli(), k.Topic)
	if err != nil {
		return nil, fmt.Errorf("list the offsets of topic %q: %w", k.Topic, err)
	}
	if err := listed.Error(); err != nil {
		return nil, fmt.Errorf("list the offsets of topic %q: %w", k.Topic, err)
	}

	found := offsets{}
	for partition, offset := range listed[k.Topic] {
		found[partition] = offset.Offset
	}
	return found, nil
}

// readOffsetsFile wants every partition, as one left out by mistake would land twice.
func readOffsetsFile(path string, topic *State) (offsets, error) {
	text, err := os.ReadFile(path)
	if err != nil {
		return nil, retry.Final(err)
	}
	var chosen offsets
	if err := json.Unmarshal(text, &chosen); err != nil {
		return nil, retry.Final(fmt.Errorf(`%s must give each partition's next offset, as in {"0": 120, "1": 98}: %w`,
			path, err))
	}

	var missing []string
	for partition := range int32(len(topic.end)) {
		if _, ok := chosen[partition]; !ok {
			missing = append(missing, fmt.Sprint(partition))
		}
	}
	if len(missing) > 0 {
		noun := "partitions"
		if len(missing) == 1 {
			noun = "partition"
		}
		return nil, retry.Final(fmt.Errorf("%s has no offset for %s %s", path, noun, strings.Join(missing, ", ")))
	}
	return chosen, nil
}

func (k *Config) groupOffsets(ctx context.Context, admin *kadm.Client, group string) (offsets, error) {
	members, err := groupMembers(ctx, admin, group)
	if err != nil {
		return nil, fmt.Errorf("describe group %q: %w", group, err)
	}
	if members > 0 {
		return nil, retry.Final(fmt.Errorf("group %q still has %d member(s), so its offsets are not final; "+
			"stop them first", group, members))
	}

	committed, err := committedOffsets(ctx, admin, group)
	if err != nil && !errors.Is(err, kerr.GroupIDNotFound) {
		return nil, fmt.Errorf("fetch the offsets of group %q: %w", group, err)
	}
	chosen := offsets{}
	for partition, offset := range committed[k.Topic] {
		if offset.At >= 0 {
			chosen[partition] = offset.At
		}
	}
	if len(chosen) == 0 {
		return nil, retry.Final(fmt.Errorf("group %q has no offsets for topic %q; check its name", group, k.Topic))
	}
	return chosen, nil
}

func committedOffsets(ctx context.Context, admin *kadm.Client, group string) (kadm.OffsetResponses, error) {
	committed, err := admin.FetchOffsets(kadm.RequireStable(ctx), group)
	if err != nil {
		return committed, err
	}
	return committed, committed.Error()
}

// groupMembers counts a group's members. It asks in both group protocols, as each
// one's request sees no members in a group of the other.
func groupMembers(ctx context.Context, admin *kadm.Client, group string) (int, error) {
	classicGroups, err := admin.DescribeGroups(ctx, group)
	if err != nil {
		return 0, err
	}
	classic := classicGroups[group]
	failed := classic.Err != nil && !errors.Is(classic.Err, kerr.GroupIDNotFound)
	if len(classic.Members) > 0 || failed {
		return len(classic.Members), classic.Err
	}

	versions, err := admin.ApiVersions(ctx)
	if err != nil {
		return 0, err
	}
	for _, broker := range versions {
		const consumerGroupDescribe = 69
		if _, known := broker.KeyMaxVersion(consumerGroupDescribe); !known {
			return 0, broker.Err
		}
	}

	modernGroups, err := admin.DescribeConsumerGroups(ctx, group)
	if err != nil {
		return 0, err
	}
	modern := modernGroups[group]
	if errors.Is(modern.Err, kerr.GroupIDNotFound) {
		return 0, nil
	}
	return len(modern.Members), modern.Err
}
