package ledger

import (
	"cmp"
	"math"
	"slices"
	"sort"
)

// Compaction moves rows from some stored files to others. The rows keep the names of their first files.
type Compaction struct {
	Added   []Merged `json:"added"`
	Removed []File   `json:"removed"`
	// IsSplit is true if a repair has taken a merged file apart, in order to change some of it.
	IsSplit bool `json:"split,omitempty"`
}

// Merged is a stored file whose parts are other files' rows, each in one run and with all columns as they were.
type Merged struct {
	File  File   `json:"file"`
	Spans []Span `json:"spans"`
	// Entry and EntryID are those of the compaction that added it.
	Entry   int64  `json:"entry,omitempty"`
	EntryID string `json:"entry_id,omitempty"`
}

// Span names parts of a merged file: in its lane and store, the file with this
// number of each entry from First to Last that has one.
type Span struct {
	First int64 `json:"first"`
	Last  int64 `json:"last"`
	File  int   `json:"file"`
}

// Span returns the one that names just this file.
func (c CommittedFile) Span() Span {
	return Span{First: c.Writer.Number, Last: c.Writer.Number, File: c.File.Number()}
}

// Entries returns the lowest and the highest entry that may have a part.
func (m *Merged) Entries() (first, last int64) {
	first = math.MaxInt64
	for _, span := range m.Spans {
		first = min(first, span.First)
		last = max(last, span.Last)
	}
	return first, last
}

// Holds reports whether a first file is one of the parts.
func (m *Merged) Holds(first CommittedFile) bool {
	if first.File.Lane != m.File.Lane || first.File.InVault != m.File.InVault {
		return false
	}
	own := first.Span()
	return slices.ContainsFunc(m.Spans, func(s Span) bool {
		return s.File == own.File && s.First <= own.First && own.Last <= s.Last
	})
}

func compareSpans(a, b Span) int {
	return cmp.Or(cmp.Compare(a.File, b.File), cmp.Compare(a.First, b.First))
}

// JoinSpans returns the same parts in as few spans as they take, in order.
func JoinSpans(spans []Span) []Span {
	var joined []Span
	for _, span := range slices.SortedFunc(slices.Values(spans), compareSpans) {
		last := len(joined) - 1
		if last >= 0 && joined[last].File == span.File && span.First <= joined[last].Last+1 {
			joined[last].Last = max(joined[last].Last, span.Last)
		} else {
			joined = append(joined, span)
		}
	}
	return joined
}

// WithoutSpans returns what is left of some spans once others are taken out.
func WithoutSpans(spans, taken []Span) []Span {
	taken = JoinSpans(taken)
	var left []Span
	for _, span := range JoinSpans(spans) {
		for _, cut := range taken {
			if cut.File != span.File || cut.Last < span.First || cut.First > span.Last {
				continue
			}
			if cut.First > span.First {
				left = append(left, Span{First: span.First, Last: cut.First - 1, File: span.File})
			}
			span.First = cut.Last + 1
		}
		if span.First <= span.Last {
			left = append(left, span)
		}
	}
	return left
}

// mergedFiles is the merged files that are stored at some entry. It is not safe for concurrent use.
type mergedFiles struct {
	byKey map[string]*Merged
	// sorted has the spans of each lane, which never overlap. It is made anew after a change.
	sorted map[laneInStore][]spanOf
}

type laneInStore struct {
	lane    string
	inVault bool
}

type spanOf struct {
	span   Span
	merged *Merged
}

func newMergedFiles(stored []*Merged) *mergedFiles {
	m := &mergedFiles{byKey: map[string]*Merged{}}
	for _, merged := range stored {
		m.byKey[merged.File.Key] = merged
	}
	return m
}

func (m *mergedFiles) apply(entry *Entry) {
	for _, file := range entry.Removed() {
		if m.byKey[file.Key] != nil {
			delete(m.byKey, file.Key)
			m.sorted = nil
		}
	}
	if entry.Compaction == nil {
		return
	}
	for _, merged := range entry.Compaction.Added {
		m.byKey[merged.File.Key] = &merged
		m.sorted = nil
	}
}

// list returns them in the order of their keys.
func (m *mergedFiles) list() []*Merged {
	listed := make([]*Merged, 0, len(m.byKey))
	for _, merged := range m.byKey {
		listed = append(listed, merged)
	}
	slices.SortFunc(listed, func(a, b *Merged) int { return cmp.Compare(a.File.Key, b.File.Key) })
	return listed
}

// holderOf returns the merged file that has a first file's rows, or nil.
func (m *mergedFiles) holderOf(first CommittedFile) *Merged {
	if len(m.byKey) == 0 {
		return nil
	}
	if m.sorted == nil {
		m.sort()
	}

	spans := m.sorted[laneInStore{lane: first.File.Lane, inVault: first.File.InVault}]
	own := first.Span()
	after := sort.Search(len(spans), func(i int) bool { return compareSpans(spans[i].span, own) > 0 })
	if after == 0 {
		return nil
	}
	found := spans[after-1]
	if found.span.File != own.File || found.span.Last < own.Last {
		return nil
	}
	return found.merged
}

func (m *mergedFiles) sort() {
	m.sorted = map[laneInStore][]spanOf{}
	for _, merged := range m.byKey {
		lane := laneInStore{lane: merged.File.Lane, inVault: merged.File.InVault}
		for _, span := range merged.Spans {
			m.sorted[lane] = append(m.sorted[lane], spanOf{span: span, merged: merged})
		}
	}
	for _, spans := range m.sorted {
		slices.SortFunc(spans, func(a, b spanOf) int { return compareSpans(a.span, b.span) })
	}
}
