package iceberg

import "time"

// Every commit writes the list of snapshots, so that is thinned. The latest ones stay without a gap, for
// readers that go from one to the next. Of the others, one stays for each of some periods.
const (
	consecutiveSnapshots = 100
	periodsInGrace       = 10
)

// expired returns the ids of the snapshots to drop from a history, which is oldest first. The latest always stays.
// So does the oldest until its time is up, since the files that later entries remove are kept for it.
func expired(history []*snapshot, keep time.Duration) []int64 {
	var ids []int64
	for len(history) > 1 && (keep == 0 || time.Since(time.UnixMilli(history[1].TimestampMS)) > keep) {
		ids = append(ids, history[0].ID)
		history = history[1:]
	}

	periodMS := max(1, keep.Milliseconds()/periodsInGrace)
	for i := 1; i < len(history)-consecutiveSnapshots; i++ {
		if history[i].TimestampMS/periodMS == history[i-1].TimestampMS/periodMS {
			ids = append(ids, history[i].ID)
		}
	}
	return ids
}
