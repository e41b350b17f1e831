package ingest

import (
	"context"
	"errors"
	"fmt"
	"net"
	"slices"
	"sync/atomic"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"bronzed/internal/lake/ledger"
	"bronzed/internal/source/kafka"
	"bronzed/internal/sys/retry"
)

// A new leader may have other records than the old one at the same offsets. The
// checks here only end the session. The next reconciliation says what was found.

var errLateLeader = errors.New("a partition that had no leader when the stream was opened has one now")

func errRewound(partitions []int32) error {
	return fmt.Errorf("the broker's logs of partitions %v no longer match the records that were read", partitions)
}

// outageHook notes that a broker could not be reached. It may come back with a
// restored disk, and write other records under a leader epoch that it has used before.
type outageHook struct{ seen atomic.Bool }

// OnBrokerConnect implements kgo.HookBrokerConnect.
func (h *outageHook) OnBrokerConnect(broker kgo.BrokerMetadata, _ time.Duration, _ net.Conn, err error) {
	isSeed := broker.NodeID < 0 // a stale address in kafka.brokers is no outage
	if err != nil && !isSeed {
		h.seen.Store(true)
	}
}

// checkLogs lets a record follow a partition's position only if both are of one log. Two records of one
// leader epoch are, if no outage came between them. Otherwise the leader is asked. The caller holds s.mu.
func (s *session) checkLogs(ctx context.Context, fetches kgo.Fetches) error {
	if s.outage.seen.Swap(false) {
		for partition := range s.owned {
			s.unchecked[partition] = true
		}
	}

	toCheck := positions{}
	hasLateLeader := false
	fetches.EachPartition(func(fetched kgo.FetchTopicPartition) {
		if len(fetched.Records) == 0 {
			return
		}
		partition := fetched.Partition
		at := s.owned[partition]
		hasLateLeader = hasLateLeader || slices.Contains(s.unstarted, partition)
		inDoubt := fetched.Records[0].LeaderEpoch != at.LeaderEpoch || s.unchecked[partition]
		if inDoubt && at.Next > 0 {
			toCheck[partition] = at
		}
		delete(s.unchecked, partition)
	})
	if hasLateLeader {
		return errLateLeader
	}
	if len(toCheck) == 0 {
		return nil
	}

	ctx, cancel := context.WithTimeout(ctx, kafka.Timeout)
	defer cancel()
	var rewound []int32
	err := retry.Forever(ctx, s.config.Log, "checking a new leader's log", func() error {
		found, failed, err := s.config.Kafka.FindRewound(ctx, toCheck)
		rewound = found
		if err != nil {
			return err
		}
		return failed.Err()
	})
	if len(rewound) > 0 {
		return errRewound(rewound)
	}
	return err
}

// checkedLeaders remembers, by partition, the last position and leader that were found to agree.
type checkedLeaders map[int32]checkedLeader

type checkedLeader struct {
	position    ledger.Position
	leaderEpoch int32
}

// checkLeaders covers the partitions that deliver no record, and so never reach checkLogs. A new leader's
// log may end exactly at our position, and have records before it that were never read.
func (s *session) checkLeaders(ctx context.Context, logs *kafka.Logs, checked checkedLeaders) error {
	if len(s.unstarted) > 0 {
		for partition := range logs.StableEnds(ctx) {
			if slices.Contains(s.unstarted, partition) {
				return errLateLeader
			}
		}
	}

	toCheck := positions{}
	for partition, at := range s.config.Meter.owned() {
		now := checkedLeader{position: at, leaderEpoch: logs.LeaderEpoch(partition)}
		if at.LeaderEpoch >= 0 && at.LeaderEpoch != now.leaderEpoch && checked[partition] != now {
			toCheck[partition] = at
		}
	}
	ctx, cancel := context.WithTimeout(ctx, kafka.Timeout)
	defer cancel()
	rewound, failed, err := s.config.Kafka.FindRewound(ctx, toCheck)
	if len(rewound) > 0 {
		return errRewound(rewound)
	}
	for partition, at := range toCheck {
		if err == nil && failed[partition] == nil { // the others get another try in the next round
			checked[partition] = checkedLeader{position: at, leaderEpoch: logs.LeaderEpoch(partition)}
		}
	}
	return nil
}
