package audit

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	"bronzed/internal/lake/ledger"
	"bronzed/internal/lake/store"
	"bronzed/internal/sys/words"
)

// findEntries decides which entries the audit covers, and reports those that are missing.
func (a *auditor) findEntries(ctx context.Context) error {
	listed, err := a.listEntries(ctx)
	if err != nil {
		return err
	}

	last, err := a.findLast(ctx, listed)
	if err != nil {
		return err
	}

	present, err := a.fillHoles(ctx, listed, last)
	if err != nil {
		return err
	}

	first, err := a.findFirst(ctx, present, last)
	if err != nil {
		return err
	}

	a.report.FirstEntry = first
	a.report.LastEntry = last
	split, _ := slices.BinarySearch(present, first)
	a.earlier = present[:split]
	a.covered = present[split:]

	expected := first
	for _, number := range a.covered {
		a.reportHole(expected, number-1)
		expected = number + 1
	}

	a.reportHole(expected, last)
	return nil
}

func (a *auditor) reportHole(first, last int64) {
	if first <= last {
		a.incomplete = true
		a.report.found.add(a.missingEntries(first, last))
	}
}

// listEntries lists the folder, since the search for the last entry may stop at a missing one.
// With Since, a long ledger is not listed: the entries that are covered are read anyway.
func (a *auditor) listEntries(ctx context.Context) ([]int64, error) {
	var numbers []int64
	if a.cfg.Since != (ledger.Since{}) {
		last, err := a.cfg.Ledger.Last(ctx)
		if err == nil && last.Number > ledger.CheckpointEvery {
			for number := range last.Number {
				numbers = append(numbers, number+1)
			}
			return numbers, nil
		}
	}

	folder := a.cfg.Ledger.EntriesFolder()
	for object, err := range a.cfg.Stores.Main.List(ctx, folder) {
		if err != nil {
			return nil, fmt.Errorf("list %s in %s: %w", folder, a.cfg.Stores.Main, err)
		}
		number, err := ledger.NumberOfEntry(object.Key)
		if err == nil && number > 0 && object.Key == a.cfg.Ledger.EntryKey(int64(number)) {
			numbers = append(numbers, int64(number))
		}
	}

	slices.Sort(numbers)
	return slices.Compact(numbers), nil
}

// findLast looks for entries past the listing, which may be stale. A receipt proves that
// its entry existed, so a ledger that has lost its last entries is noticed.
func (a *auditor) findLast(ctx context.Context, listed []int64) (int64, error) {
	last := a.cfg.Ledger.Seen().Number
	if len(listed) > 0 {
		last = max(last, listed[len(listed)-1])
	}

	for {
		exists, err := a.hasEntry(ctx, last+1)
		if err != nil {
			return 0, err
		}
		if !exists {
			hasReceipt, err := a.cfg.Ledger.HasReceipt(ctx, last+1)
			if err != nil {
				return 0, err
			}
			if !hasReceipt {
				return last, nil
			}
		}
		last++
	}
}

// fillHoles adds the entries up to last that were made while the listing ran.
func (a *auditor) fillHoles(ctx context.Context, listed []int64, last int64) ([]int64, error) {
	present := make([]int64, 0, len(listed))
	next := int64(1)

	// The hole after the listing ends at last+1, which is dropped again below.
	for _, end := range append(listed, last+1) {
		for ; next < end; next++ {
			there, err := a.hasEntry(ctx, next)
			if err != nil {
				return nil, err
			}
			if !there {
				break
			}
			present = append(present, next)
		}
		present = append(present, end)
		next = end + 1
	}
	return present[:len(present)-1], nil
}

func (a *auditor) hasEntry(ctx context.Context, number int64) (bool, error) {
	there, err := store.Exists(ctx, a.cfg.Stores.Main, a.cfg.Ledger.EntryKey(number))
	if err != nil {
		return false, fmt.Errorf("look for %s: %w", a.cfg.Ledger.EntryKey(number), err)
	}
	return there, nil
}

// findFirst returns the number after the latest entry that is known to be before Since.
func (a *auditor) findFirst(ctx context.Context, present []int64, last int64) (int64, error) {
	first := min(max(a.cfg.Since.Entry, 1), last+1)
	for len(present) > 0 && !a.cfg.Since.Time.IsZero() {
		middle := len(present) / 2
		seen, err := a.readEntry(ctx, present[middle])
		if err != nil {
			return 0, err
		}

		switch {
		case seen.entry == nil:
			present = slices.Concat(present[:middle], present[middle+1:])
		case seen.entry.Time.Before(a.cfg.Since.Time):
			first = max(first, present[middle]+1)
			present = present[middle+1:]
		default:
			present = present[:middle]
		}
	}
	return first, nil
}

// follow checks an entry against the one before it, and adds it to the report.
// It must be given the entries in order.
func (a *auditor) follow(seen *inspection) {
	a.report.found.addAll(seen.found)
	entry := seen.entry
	if entry == nil {
		a.incomplete = true
		return
	}

	// What follows a hole has nothing to be compared with.
	if entry.Number == a.previous.Number+1 {
		a.checkState(entry)
		if entry.Kind != ledger.KindStream {
			a.checkRanges(entry)
		}
	}
	if entry.HasStream() {
		a.report.countOffsets(entry)
	}
	a.report.countFiles(seen)
	a.known.addFiles(entry)
	a.loads.compare(seen.files)
	a.countParts(seen)
	if entry.Kind != ledger.KindBatch && entry.Kind != ledger.KindCompact { // those would crowd out the others
		a.recordEvent(entry)
	}
	a.previous = entry
}

var kinds = []ledger.Kind{
	ledger.KindBatch, ledger.KindStream, ledger.KindGap, ledger.KindKey, ledger.KindAccept,
	ledger.KindRewrite, ledger.KindCompact, ledger.KindVoid, ledger.KindSuppress,
}

// checkState checks that an entry changes only the state that its kind may change.
func (a *auditor) checkState(entry *ledger.Entry) {
	want := a.previous.Successor(entry.Kind)
	opens := entry.Kind == ledger.KindStream
	isFirstKey := !a.previous.HasStream() && a.previous.KeyFingerprint == ""
	rekeys := entry.Kind == ledger.KindKey || isFirstKey

	switch {
	case !slices.Contains(kinds, entry.Kind):
		a.reportBrokenChain(entry, "its kind %q is unknown to this release", entry.Kind)
	case !a.previous.HasStream() && len(rangesOf(entry)) > 0:
		a.reportBrokenChain(entry, "it covers offsets, but no earlier entry opened a stream")
	case entry.Epoch != want.Epoch:
		a.reportBrokenChain(entry, "its epoch is %d, not %d", entry.Epoch, want.Epoch)
	case entry.LastEvent != want.LastEvent:
		a.reportBrokenChain(entry, "its last_event is %d, not %d", entry.LastEvent, want.LastEvent)
	case entry.LastSuppression != want.LastSuppression:
		a.reportBrokenChain(entry, "its last_suppression is %d, not %d", entry.LastSuppression, want.LastSuppression)
	case entry.Revision != want.Revision:
		a.reportBrokenChain(entry, "its revision is %d, not %d", entry.Revision, want.Revision)
	case entry.Compactions != want.Compactions:
		a.reportBrokenChain(entry, "it counts %d compactions, not %d", entry.Compactions, want.Compactions)
	case !opens && entry.Stream != want.Stream:
		a.reportBrokenChain(entry, "it changes the stream without opening one")
	case opens && (entry.Stream.ID == "" || a.report.stream(entry.Stream.ID) != nil):
		a.reportBrokenChain(entry, "it opens a stream whose id is empty or already used")
	case !rekeys && entry.KeyFingerprint != want.KeyFingerprint:
		a.reportBrokenChain(entry, "it changes the vault key")
	}
}

// checkRanges checks that each range starts at its partition's next offset, and
// that nothing but a range advances a partition.
func (a *auditor) checkRanges(entry *ledger.Entry) {
	next := map[int32]int64{}
	maps.Copy(next, a.previous.Next)
	for _, r := range rangesOf(entry) {
		expected := next[r.Partition]
		switch {
		case r.End <= r.Start || r.Records < 0 || r.Records > r.End-r.Start:
			a.reportBrokenChain(
				entry,
				"its range of partition %d, from %d up to %d, cannot hold %d records",
				r.Partition,
				r.Start,
				r.End,
				r.Records,
			)
		case r.Start > expected:
			skipped := Offsets{Partition: r.Partition, First: expected, Last: r.Start - 1}
			a.reportRange(RangeGap, entry, skipped, "skips %s, which no entry accounts for")
		case r.Start < expected:
			repeated := Offsets{Partition: r.Partition, First: r.Start, Last: min(expected, r.End) - 1}
			a.reportRange(RangeOverlap, entry, repeated, "covers %s a second time")
		}
		next[r.Partition] = r.End
	}

	partitions := slices.AppendSeq(slices.Collect(maps.Keys(next)), maps.Keys(entry.Next))
	slices.Sort(partitions)
	for _, partition := range partitions {
		got := entry.Next[partition]
		want := next[partition]
		if got != want {
			a.reportBrokenChain(entry, "its next offset of partition %d is %d, not %d", partition, got, want)
			return
		}
	}
}

// rangesOf returns the topic's offsets that an entry accounts for.
func rangesOf(entry *ledger.Entry) []ledger.Range {
	switch entry.Kind {
	case ledger.KindGap:
		return entry.Lost
	case ledger.KindBatch:
		return entry.Batch.Ranges
	default:
		return nil
	}
}

func (a *auditor) reportBrokenChain(entry *ledger.Entry, format string, args ...any) {
	const problem = "%s does not follow from the entries before it: %s"
	key := a.cfg.Ledger.EntryKey(entry.Number)
	a.report.found.add(a.entryFinding(BrokenChain, entry.Number, problem, key, fmt.Sprintf(format, args...)))
}

func (a *auditor) reportRange(code Code, entry *ledger.Entry, offsets Offsets, format string) {
	finding := a.entryFinding(code, entry.Number, "%s "+format, a.cfg.Ledger.EntryKey(entry.Number), offsets)
	finding.Offsets = &offsets
	a.report.found.add(finding)
}

// readBeforeSince reads only those entries before Since that the audit needs: the last
// of them, and the gaps, which fail every audit until they are accepted.
func (a *auditor) readBeforeSince(ctx context.Context) error {
	if a.report.FirstEntry == 1 {
		return nil
	}
	before, err := a.readNeeded(ctx, a.report.FirstEntry-1)
	if err != nil || before == nil {
		return err
	}
	a.previous = before
	if before.HasStream() {
		a.report.enter(before.Stream, before.Next)
	}

	var gaps []*ledger.Entry
	for event, err := range a.cfg.Ledger.Landmarks(ctx, before) {
		if unread, ok := errors.AsType[ledger.EntryError](err); ok {
			_, err = a.readNeeded(ctx, unread.Number)
			a.incomplete = true
		}
		if err != nil {
			return err
		}
		if event == nil || event.Kind == ledger.KindAccept {
			break // an acceptance is of every gap before it
		}
		if event.Kind == ledger.KindGap {
			gaps = append(gaps, event.Digest()) // there may be many
		}
	}

	for _, gap := range slices.Backward(gaps) {
		a.recordEvent(gap)
	}
	return nil
}

// readNeeded returns nil, and reports why, if an entry is missing or damaged.
func (a *auditor) readNeeded(ctx context.Context, number int64) (*ledger.Entry, error) {
	seen, err := a.readEntry(ctx, number)
	if err != nil {
		return nil, err
	}
	if seen.entry == nil {
		a.incomplete = true
		a.report.found.addAll(seen.found)
	}
	return seen.entry, nil
}

func (a *auditor) recordEvent(entry *ledger.Entry) {
	event := Event{Entry: entry.Number, Time: entry.Time, Kind: entry.Kind, Stream: entry.Stream.ID, Note: entry.Note}
	if entry.Rewrite != nil {
		event.Note = fmt.Sprintf(
			"%s: %s added, %d retired",
			entry.Rewrite.Cause,
			words.Plural(len(entry.Batch.Files), "file", "files"),
			len(entry.Retired()),
		)
	}

	for _, lost := range rangesOf(entry) {
		offsets := offsetsOf(lost)
		event.Lost = append(event.Lost, *offsets)
		a.openGaps.add(Finding{
			Code:    RetentionGap,
			Entry:   entry.Number,
			Offsets: offsets,
			Problem: fmt.Sprintf(
				"the broker deleted %s in stream %s before bronzed got there",
				offsets,
				entry.Stream.ID,
			),
			Remedy: "Raise the topic's retention, and have the producer send those records again if it can. " +
				"To accept the loss, run: bronzed accept --source " + a.cfg.Ledger.Source() + " gap",
		})
	}

	events := a.report.Events
	if entry.Kind == ledger.KindAccept {
		a.openGaps = findings{}
		for i := range events {
			if events[i].Kind == ledger.KindGap && events[i].AcceptedBy == 0 {
				events[i].AcceptedBy = entry.Number
			}
		}
	}

	events = append(events, event)
	a.report.Events = events[max(0, len(events)-maxListed):]
}
