package iceberg

import (
	"slices"
	"time"
)

// keepOnlyLatest is the time for which an erasure keeps replaced snapshots.
const keepOnlyLatest time.Duration = 0

// Every commit writes the list of snapshots, so that is thinned. The latest ones stay without a gap, for
// readers that go from one to the next. Of the others, the first of each period stays.
const (
	consecutiveSnapshots = 100
	periodsInGrace       = 10
)

// expired returns the ids of the snapshots to drop from a history, which is oldest first. The latest always stays.
// So does the oldest until its time is up, since the files that later entries remove are kept for it.
func expired(history []*snapshot, keep time.Duration) []int64 {
	var ids []int64
	times := commitTimes(history)
	for len(history) > 1 && (keep == keepOnlyLatest || time.Since(time.UnixMilli(times[1])) > keep) {
		ids = append(ids, history[0].ID)
		history = history[1:]
		times = times[1:]
	}

	periodMS := max(1, keep.Milliseconds()/periodsInGrace)
	for i := 1; i < len(history)-consecutiveSnapshots; i++ {
		if times[i]/periodMS == times[i-1]/periodMS {
			ids = append(ids, history[i].ID)
		}
	}
	return ids
}

// commitTimes returns when each snapshot was committed, in milliseconds. One clock that is ahead dates all later
// snapshots in the future too. Those go by their own writer's clock, or failing that by the next snapshot.
func commitTimes(history []*snapshot) []int64 {
	now := time.Now().UnixMilli()
	times := make([]int64, len(history))
	next := now
	for i, s := range slices.Backward(history) {
		clock := s.count(clockKey)
		switch {
		case s.TimestampMS <= now:
			times[i] = s.TimestampMS
		case clock > 0 && clock <= now:
			times[i] = clock
		default:
			times[i] = next
		}
		next = times[i]
	}
	return times
}
