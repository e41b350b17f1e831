package ledger

import (
	"context"
	"iter"
	"maps"
	"slices"
	"time"
)

// Cause is why files were rewritten.
type Cause string

// The causes.
const (
	CauseImport  Cause = "import"
	CauseRedrive Cause = "redrive"
	CauseReroute Cause = "reroute"
	CauseErase   Cause = "erase"
	CauseReload  Cause = "reload"
	CauseExpire  Cause = "expire" // the only one that keeps the rows in the warehouse
)

// Rewrite says what a rewrite's entry takes away. Its Batch says what it adds.
type Rewrite struct {
	Cause Cause `json:"cause"`
	// Of is the entry that first landed the added rows. It is 0 for an import and an expiry.
	Of      int64  `json:"of,omitempty"`
	Retired []File `json:"retired,omitempty"`
	// Removed is the stored files that have the retired ones' rows. It is left out if no compaction has moved any.
	Removed []File `json:"removed,omitempty"`

	Import *Import `json:"import,omitempty"`
	// RoutingHash is a hash of a re-route's contract, key and limits, so that none is done twice.
	RoutingHash string `json:"recipe,omitempty"`
	// Releases is the entries that waited for the files that a reload retires.
	Releases []Release `json:"releases,omitempty"`
}

// Import is a part of a file that was never in Kafka. The batch's one range says which.
type Import struct {
	Stream string    `json:"stream"` // follows from the content
	Name   string    `json:"name"`
	AsOf   time.Time `json:"as_of"`
	End    int64     `json:"end"` // of the whole file, in the range's unit
}

// Release is the receipt that an entry gets once its failed files are retired.
type Release struct {
	Number int64  `json:"number"`
	Loads  []Load `json:"loads"`
}

// Suppression names people whose earlier records must leave nothing personal.
type Suppression struct {
	// Hashes are those of their ids and contact details, under the vault's salt.
	Hashes []string `json:"marks"`
	// Values are those of further addresses and numbers of theirs, which must go but make no row theirs.
	Values []string `json:"values,omitempty"`
	// Requested are the hashes of the ids and addresses that the command was given.
	// They tell a rerun from another erasure.
	Requested []string `json:"asked,omitempty"`
	// Events is true if those records must leave no bronze row either.
	Events bool `json:"events,omitempty"`
	// Log is nil if the broker was not asked, or did not answer.
	Log *LogEnds `json:"log,omitempty"`
}

// LogEnds is how far a topic's partitions reached.
type LogEnds struct {
	// Topic has no ID.
	Topic Stream          `json:"topic"`
	Ends  map[int32]int64 `json:"ends"`
}

// EndsIn returns the offsets of a stream below which a suppression's entry covers every record.
func (e *Entry) EndsIn(stream Stream) map[int32]int64 {
	ends := map[int32]int64{}
	if stream.ID == e.Stream.ID {
		maps.Copy(ends, e.Next)
	}

	log := e.Suppression.Log
	if log == nil || !log.Topic.SameTopic(stream) {
		return ends
	}
	// Without topic ids, a later stream may be of a topic that was made anew.
	if log.Topic.TopicID != "" || stream.ID == e.Stream.ID || !e.HasStream() {
		for partition, end := range log.Ends {
			ends[partition] = max(ends[partition], end)
		}
	}
	return ends
}

// IsOrigin reports whether the entry landed rows for the first time.
func (e *Entry) IsOrigin() bool {
	return e.Batch != nil && (e.Rewrite == nil || e.Rewrite.Import != nil)
}

// Origin returns the number of the entry that first landed the rows which this one adds.
func (e *Entry) Origin() int64 {
	if e.IsOrigin() {
		return e.Number
	}
	return e.Rewrite.Of
}

// RowStream returns the _stream and _topic of an origin's rows.
func (e *Entry) RowStream() (id, topic string) {
	if e.Rewrite != nil && e.Rewrite.Import != nil {
		return e.Rewrite.Import.Stream, e.Rewrite.Import.Name
	}
	return e.Stream.ID, e.Stream.Topic
}

// Retired returns the files that the entry retires, if any.
func (e *Entry) Retired() []File {
	if e.Rewrite == nil {
		return nil
	}
	return e.Rewrite.Retired
}

// FilesToUnload returns the retired files whose rows must leave the warehouse.
func (e *Entry) FilesToUnload() []File {
	if e.Rewrite == nil || e.Rewrite.Cause == CauseExpire {
		return nil
	}
	return slices.DeleteFunc(slices.Clone(e.Rewrite.Retired), File.IsQuarantine)
}

// Suppressions yields the entries up to last that suppress someone, newest first.
func (l *Ledger) Suppressions(ctx context.Context, last *Entry) iter.Seq2[*Entry, error] {
	return l.chain(ctx, last.latestSuppression(), func(e *Entry) int64 { return e.LastSuppression })
}

// UnfinishedErasures returns the suppressions up to last that have no receipt,
// which an erasure writes once it has removed everything.
func (l *Ledger) UnfinishedErasures(ctx context.Context, last *Entry) (numbers []int64, err error) {
	for entry, err := range l.Suppressions(ctx, last) {
		if err != nil {
			return nil, err
		}
		finished, err := l.HasReceipt(ctx, entry.Number)
		if err != nil {
			return nil, err
		}
		if !finished {
			numbers = append(numbers, entry.Number)
		}
	}
	return numbers, nil
}
