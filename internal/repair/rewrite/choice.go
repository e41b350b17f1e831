package rewrite

import (
	"fmt"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"bronzed/internal/lake/ledger"
	"bronzed/schemas"
)

// Choice narrows the work to some batches. Its zero value is everything.
type Choice struct {
	// From and Before bound when a batch was first ingested.
	From, Before time.Time
	Batches      []BatchRange
	Lanes        []string
}

// Has reports whether a batch is chosen. One without files never is.
func (c Choice) Has(batch ledger.BatchFiles) bool {
	if !c.hasTime(batch.Origin.Batch.Opened) {
		return false
	}
	if len(c.Batches) > 0 && !slices.ContainsFunc(c.Batches, func(b BatchRange) bool { return b.has(batch) }) {
		return false
	}
	return len(batch.Select(c.HasLane)) > 0
}

func (c Choice) hasTime(opened time.Time) bool {
	return !opened.Before(c.From) && (c.Before.IsZero() || opened.Before(c.Before))
}

// hasFile is Has for one file of a batch. It knows a batch's id only from the file's own entry.
func (c Choice) hasFile(file ledger.CommittedFile) bool {
	origin := file.Writer.Origin()
	isNamed := func(b BatchRange) bool { return b.id == file.Writer.ID || b.first <= origin && origin <= b.last }
	if len(c.Batches) > 0 && !slices.ContainsFunc(c.Batches, isNamed) {
		return false
	}
	return c.hasTime(file.Writer.Batch.Opened) // a rewrite has its origin's
}

// within narrows a range of entries to those that can be chosen.
func (c Choice) within(first, last int64) (from, to int64) {
	if len(c.Batches) == 0 || slices.ContainsFunc(c.Batches, func(b BatchRange) bool { return b.id != "" }) {
		return first, last
	}
	from = math.MaxInt64
	for _, b := range c.Batches {
		from = min(from, b.first)
		to = max(to, b.last)
	}
	return max(first, from), min(last, to)
}

// narrowing returns what lets a walk pass over the blocks of the ledger that have no chosen batch.
func (c Choice) narrowing() ledger.Narrowing {
	only := ledger.Narrowing{From: c.From, Before: c.Before}
	only.Quarantined = slices.Equal(c.Lanes, []string{schemas.QuarantineLane})

	// An id starts with the second in which its batch was opened.
	var seconds []time.Time
	for _, b := range c.Batches {
		second, err := time.Parse(ledger.BatchIDTime, b.id[:min(len(b.id), len(ledger.BatchIDTime))])
		if err != nil {
			return only
		}
		seconds = append(seconds, second)
	}
	if len(seconds) > 0 {
		only.From = slices.MinFunc(seconds, time.Time.Compare)
		only.Before = slices.MaxFunc(seconds, time.Time.Compare).Add(time.Second)
	}
	return only
}

// HasLane reports whether a file's lane is chosen.
func (c Choice) HasLane(file ledger.File) bool {
	return len(c.Lanes) == 0 || slices.Contains(c.Lanes, file.Lane)
}

// BatchRange is one batch by its id, or else the entries numbered from first to last.
type BatchRange struct {
	text, id    string
	first, last int64
}

var (
	entryRange = regexp.MustCompile(`^\d{1,18}(-\d{0,18})?$`) // 18 digits always fit an int64
	batchID    = regexp.MustCompile(`^\d{8}T\d{6}Z-[0-9a-f]+$`)
)

// ParseBatchRange reads a _batch_id, an entry's number, or a range such as 120-130 or 120-.
func ParseBatchRange(text string) (BatchRange, error) {
	if batchID.MatchString(text) {
		return BatchRange{text: text, id: text}, nil
	}
	invalid := fmt.Errorf("%q is not a _batch_id, entry number, or range of them such as 120-130 or 120-", text)
	if !entryRange.MatchString(text) {
		return BatchRange{}, invalid
	}

	first, last, isRange := strings.Cut(text, "-")
	parsed := BatchRange{text: text}
	parsed.first, _ = strconv.ParseInt(first, 10, 64)
	switch {
	case !isRange:
		parsed.last = parsed.first
	case last == "":
		parsed.last = math.MaxInt64
	default:
		parsed.last, _ = strconv.ParseInt(last, 10, 64)
	}

	if parsed.first > parsed.last {
		return BatchRange{}, invalid
	}
	return parsed, nil
}

// String returns the text that the range was parsed from.
func (b BatchRange) String() string { return b.text }

func (b BatchRange) isOpenEnded() bool { return b.last == math.MaxInt64 }

func (b BatchRange) has(batch ledger.BatchFiles) bool {
	if b.id == "" {
		return batch.Origin.Number >= b.first && batch.Origin.Number <= b.last
	}
	return slices.ContainsFunc(batch.Writers, func(e *ledger.Entry) bool { return e.ID == b.id })
}
