package load

import (
	"cmp"
	"maps"
	"slices"
	"sort"
	"time"

	"bronzed/batcher"
)

// describe fills in the figures that follow from what the tracker saw.
func (t *tracker) describe(r *Report) {
	r.PeakLag, r.SealReasons = t.peakLag, map[string]int{}
	loadEnded := t.began.Add(time.Duration(r.LoadSeconds * float64(time.Second)))
	var records, bytes int64
	for _, p := range t.published {
		r.SealReasons[p.batch.SealReason]++
		// A batch that sat out its age after the load says nothing about speed.
		satOut := p.at.After(loadEnded) && p.batch.SealReason == string(batcher.SealAge)
		batchRecords, batchBytes := p.batch.Records()
		if records, bytes = records+batchRecords, bytes+batchBytes; !satOut || r.RecordsPerSecond == 0 {
			seconds := p.at.Sub(t.began).Seconds()
			r.RecordsPerSecond, r.BytesPerSecond = float64(records)/seconds, float64(bytes)/seconds
		}
	}
	waits := t.waits()
	r.P50Seconds, r.P99Seconds = quantile(waits, 0.5).Seconds(), quantile(waits, 0.99).Seconds()
	r.Files = t.sizes()
}

// wait is the time from produce to publish of some offsets.
type wait struct {
	took    time.Duration
	offsets int64
}

// waits takes an offset to have come midway between the two polls that enclose it.
func (t *tracker) waits() (waits []wait) {
	for _, p := range t.published {
		for _, r := range p.batch.Ranges {
			first := sort.Search(len(t.ends), func(i int) bool { return t.ends[i].ends[r.Partition] > r.Start })
			for i := max(first, 1); i < len(t.ends) && t.ends[i-1].ends[r.Partition] < r.End; i++ {
				before, after := t.ends[i-1], t.ends[i]
				offsets := min(r.End, after.ends[r.Partition]) - max(r.Start, before.ends[r.Partition])
				waits = append(waits, wait{max(0, p.at.Sub(before.at)-after.at.Sub(before.at)/2), offsets})
			}
		}
	}
	slices.SortFunc(waits, func(a, b wait) int { return cmp.Compare(a.took, b.took) })
	return waits
}

func quantile(sorted []wait, share float64) time.Duration {
	var total, seen int64
	for _, w := range sorted {
		total += w.offsets
	}
	for _, w := range sorted {
		if seen += w.offsets; float64(seen) >= share*float64(total) {
			return w.took
		}
	}
	return 0
}

// Sizes is the spread of a lane's files, in bytes.
type Sizes struct {
	Lane     string `json:"lane"`
	Files    int    `json:"files"`
	Smallest int64  `json:"smallest"`
	Median   int64  `json:"median"`
	Largest  int64  `json:"largest"`
	// InRange is the share of the bytes that is in files from batch.min_size to batch.max_size.
	InRange float64 `json:"in_range"`
}

func (t *tracker) sizes() (spread []Sizes) {
	byLane := map[string][]int64{}
	for _, p := range t.published {
		for _, file := range p.batch.Files {
			byLane[file.Lane] = append(byLane[file.Lane], file.Bytes)
		}
	}
	for _, lane := range slices.Sorted(maps.Keys(byLane)) {
		sizes := slices.Sorted(slices.Values(byLane[lane]))
		var total, inRange int64
		for _, size := range sizes {
			if total += size; size >= t.MinSize && size <= t.MaxSize {
				inRange += size
			}
		}
		spread = append(spread, Sizes{lane, len(sizes), sizes[0], sizes[len(sizes)/2], sizes[len(sizes)-1], float64(inRange) / float64(total)})
	}
	return spread
}
