package kafka

import (
	"context"
	"encoding/base64"
	"errors"
	"fmt"
	"strings"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kerr"

	"bronzed/internal/ledger"
)

// offsets are by partition.
type offsets = map[int32]int64

// State is what the broker says about the topic.
type State struct {
	// Stable is each partition's end for a reader of committed records.
	Stable map[int32]int64

	identity ledger.Stream // without an ID
	start    offsets
	end      offsets
	// diverged is where a partition's log stops being the one that the ledger has read.
	diverged offsets
}

// Survey looks at the topic. Given the ledger's last entry, it also checks that
// each partition still holds the log that was read.
func (k *Config) Survey(ctx context.Context, last *ledger.Entry) (*State, error) {
	t := &State{diverged: offsets{}}
	return t, k.withAdmin(ctx, func(ctx context.Context, admin *kadm.Client) (err error) {
		if t.identity, err = k.Identify(ctx, admin); err != nil {
			return err
		}
		if t.start, err = k.listed(admin.ListStartOffsets(ctx, k.Topic)); err != nil {
			return err
		}
		if t.Stable, err = k.StableEnds(ctx, admin); err != nil {
			return err
		}
		if t.end, err = k.listed(admin.ListEndOffsets(ctx, k.Topic)); err != nil {
			return err
		}
		if last != nil && last.Stream.SameTopic(t.identity) {
			if err := k.findDivergence(ctx, admin, last, t); err != nil {
				return err
			}
		}
		// Offsets are listed by name, and the name may just have passed to another topic.
		again, err := k.Identify(kadm.WithAuthorizedOps(ctx), admin) // that bypasses the cache
		if err == nil && again != t.identity {
			err = ErrTopicChanged
		}
		return err
	})
}

// Ends returns the StableEnds, and the topic that they are of.
func (k *Config) Ends(ctx context.Context) (topic ledger.Stream, ends map[int32]int64, err error) {
	t, err := k.Survey(ctx, nil)
	return t.identity, t.Stable, err
}

// StableEnds returns each partition's end for a reader of committed records.
func (k *Config) StableEnds(ctx context.Context, admin *kadm.Client) (map[int32]int64, error) {
	return k.listed(admin.ListCommittedOffsets(ctx, k.Topic))
}

// The ways in which a topic's name can stop meaning the same log.
var (
	ErrNoTopic      = errors.New("does not exist")
	ErrTopicChanged = errors.New("the topic was re-created")
)

// Identify returns the cluster, name and id that the topic has now.
func (k *Config) Identify(ctx context.Context, admin *kadm.Client) (ledger.Stream, error) {
	brokers := strings.Join(k.Brokers, ",")
	metadata, err := admin.Metadata(ctx, k.Topic)
	if err != nil {
		return ledger.Stream{}, k.explain(err)
	}
	topic, listed := metadata.Topics[k.Topic]
	if !listed || errors.Is(topic.Err, kerr.UnknownTopicOrPartition) {
		return ledger.Stream{}, fmt.Errorf("topic %q %w on %s; create it, or set kafka.topic", k.Topic, ErrNoTopic, brokers)
	} else if topic.Err != nil {
		return ledger.Stream{}, fmt.Errorf("describe topic %q: %w", k.Topic, topic.Err)
	}
	return ledger.Stream{Cluster: metadata.Cluster, Topic: k.Topic, TopicID: FormatTopicID(topic.ID)}, nil
}

// FormatTopicID prints an id as Kafka's own tools do.
func FormatTopicID(id [16]byte) string {
	if id == [16]byte{} {
		return ""
	}
	return base64.RawURLEncoding.EncodeToString(id[:])
}

func (k *Config) listed(list kadm.ListedOffsets, err error) (offsets, error) {
	if err == nil {
		err = list.Error()
	}
	if err != nil {
		return nil, fmt.Errorf("list the offsets of topic %q: %w", k.Topic, err)
	}
	found := offsets{}
	for partition, offset := range list[k.Topic] {
		found[partition] = offset.Offset
	}
	return found, nil
}

// findDivergence asks where the leader epoch of the ledger's last record ended.
// If that is before the record, the log was cut back, however far it has regrown.
func (k *Config) findDivergence(ctx context.Context, admin *kadm.Client, last *ledger.Entry, t *State) error {
	var request kadm.OffsetForLeaderEpochRequest
	for partition, epoch := range last.LeaderEpochs {
		if _, exists := t.end[partition]; exists && last.Next[partition] > t.start[partition] {
			request.Add(k.Topic, partition, epoch)
		}
	}
	if len(request) == 0 {
		return nil
	}
	answers, err := admin.OffsetForLeaderEpoch(ctx, request)
	for partition, answer := range answers[k.Topic] {
		if err = errors.Join(err, answer.Err); answer.EndOffset >= 0 && answer.EndOffset < last.Next[partition] {
			t.diverged[partition] = answer.EndOffset
		}
	}
	if err != nil {
		return fmt.Errorf("check topic %q for truncation: %w", k.Topic, err)
	}
	return nil
}
