package ledger

import (
	"crypto/rand"
	"maps"
	"time"

	"bronzed/schemas"
)

// FormatVersion is the highest version of entries, drafts and receipts that this release reads.
const FormatVersion = compactionFormat

const (
	firstFormat = 1
	// A ledger has this format from its first rewrite or suppression on.
	// A release that knows of neither must refuse it.
	rewriteFormat = 2
	// It has this one from its first compaction on, or from the first entry that keeps files for a table's readers.
	compactionFormat = 3
)

// Kind says what an entry records.
type Kind string

// The kinds.
const (
	KindBatch  Kind = "batch"
	KindStream Kind = "stream" // a stream was opened
	KindGap    Kind = "gap"    // offsets were lost to retention
	KindKey    Kind = "key"    // tokens are made with another vault key from here on
	KindAccept Kind = "accept" // a person accepted the gaps so far

	KindRewrite  Kind = "rewrite"  // files were added and retired
	KindCompact  Kind = "compact"  // rows were moved to other stored files
	KindVoid     Kind = "void"     // rewrites in flight can no longer be committed
	KindSuppress Kind = "suppress" // people are being erased
)

// Entry is one step in a source's history, and the whole state after it.
type Entry struct {
	Format int       `json:"format"`
	Number int64     `json:"number"` // counts from 1
	Kind   Kind      `json:"kind"`
	ID     string    `json:"id"` // tells a writer whether an entry is its own; for a batch, the batch's
	Time   time.Time `json:"time"`

	// Epoch rises when the batches in flight must not be committed.
	Epoch int64 `json:"epoch"`
	// Revision rises when the rewrites and compactions in flight must not be committed.
	Revision int64 `json:"revision"`
	// Compactions counts the compactions so far.
	Compactions int64 `json:"compactions,omitempty"`
	// LastEvent is the number of the latest earlier entry that is not a batch, or 0.
	LastEvent int64 `json:"last_event"`
	// LastSuppression is likewise that of the latest earlier suppression.
	LastSuppression int64  `json:"last_suppression,omitempty"`
	Stream          Stream `json:"stream"`
	// KeyFingerprint names the vault key that tokens are made with, if any.
	KeyFingerprint string `json:"key_fingerprint,omitempty"`
	// Next is each partition's first offset not yet accounted for. One that is absent is at 0.
	Next map[int32]int64 `json:"next"`
	// LeaderEpochs holds the leader epoch at Next-1, where known. It shows a log that was truncated and has regrown.
	LeaderEpochs map[int32]int32 `json:"leader_epochs,omitempty"`
	// Timestamps holds the Kafka timestamp at Next-1 in milliseconds, where known. It does the same for a
	// broker that has no topic ids or leader epochs.
	Timestamps map[int32]int64 `json:"timestamps,omitempty"`
	// Unstarted lists the partitions that had no leader when the stream was opened. It never reads them.
	Unstarted []int32 `json:"unstarted,omitempty"`

	Note        string       `json:"note,omitempty"` // why an event happened
	Batch       *Batch       `json:"batch,omitempty"`
	Lost        []Range      `json:"lost,omitempty"` // of a gap
	Rewrite     *Rewrite     `json:"rewrite,omitempty"`
	Compaction  *Compaction  `json:"compaction,omitempty"`
	Suppression *Suppression `json:"suppression,omitempty"`
	// KeepUntil, if set, is when the bronze files that the entry removes may be deleted at the earliest.
	KeepUntil time.Time `json:"keep_until,omitzero"`
}

// Stream is a period of one topic in which an offset always names the same record.
type Stream struct {
	ID      string `json:"id"`
	Cluster string `json:"cluster"`
	Topic   string `json:"topic"`
	TopicID string `json:"topic_id,omitempty"` // old brokers have none
}

// Batch is what the entry of a batch, or of a rewrite, adds.
type Batch struct {
	// Revision is stamped on its rows. Of rows with one identity, the highest counts.
	Revision    int64            `json:"revision,omitempty"`
	Opened      time.Time        `json:"opened"`
	SealReason  string           `json:"seal_reason"`
	Ranges      []Range          `json:"ranges"`
	EpochEnds   []EpochEnd       `json:"epoch_ends,omitempty"`
	Files       []File           `json:"files"`
	Quarantined map[string]int64 `json:"quarantined,omitempty"` // rows by reason
	Census      schemas.Census   `json:"census,omitzero"`
	Target      *Target          `json:"target,omitempty"` // nil if its writer loads nothing
	// OnlyFindings is true if its writer's contract marked no PII, so that the vault got only what a search found.
	OnlyFindings bool `json:"only_findings,omitempty"`
}

// Target is where a batch is to be loaded. Only a process with the same one may write its receipt.
type Target struct {
	Name string `json:"name"` // the account, and the bronze table
	// Environment is the account and the environment's prefix, if the tables are in schemas that the user has named.
	Environment string `json:"environment,omitempty"`
	// Fields names the contract's columns in the files, by table.
	Fields map[string][]string `json:"fields"`
	// Types has the type of each of those columns, in the same order.
	Types map[string][]string `json:"types,omitempty"`
	// AutoIngest is true if publishing a file is what loads it.
	AutoIngest bool `json:"auto_ingest,omitempty"`
	// Fits is true if AutoIngest is, and the pipes were known at the commit to load those columns unchanged.
	Fits bool `json:"fits,omitempty"`
}

// AwaitsFit reports whether the entry's files may be published only by a process that has checked their pipes.
func (e *Entry) AwaitsFit() bool {
	return e.Batch != nil && e.Batch.Target != nil && e.Batch.Target.AutoIngest && !e.Batch.Target.Fits
}

// WaitsSince returns since when the rows of a batch or a rewrite have been waiting to be loaded.
func (e *Entry) WaitsSince() time.Time {
	if e.Rewrite != nil { // its rows keep their old time
		return e.Time
	}
	return e.Batch.Opened
}

// Range is the offsets from Start up to, but without, End.
type Range struct {
	Partition int32 `json:"partition"`
	Start     int64 `json:"start"`
	End       int64 `json:"end"`
	// Records is less than the offsets where markers, aborted records or compaction took some.
	Records int64 `json:"records,omitempty"`
	Bytes   int64 `json:"bytes,omitempty"`
}

// File is a Parquet file.
type File struct {
	Key     string `json:"key"`
	InVault bool   `json:"in_vault,omitempty"`
	Lane    string `json:"lane"`
	Rows    int64  `json:"rows"`
	Bytes   int64  `json:"bytes"`
	SHA256  string `json:"sha256"`
}

// IsQuarantine reports whether the file holds rows that did not land, and that no table gets.
func (f File) IsQuarantine() bool { return f.Lane == schemas.QuarantineLane }

// Successor returns an entry to follow e, with e's state. The zero Entry stands
// for an empty ledger.
func (e *Entry) Successor(kind Kind) *Entry {
	next := &Entry{
		Format:          max(e.Format, firstFormat),
		Number:          e.Number + 1,
		Kind:            kind,
		ID:              rand.Text(),
		Time:            time.Now().UTC(),
		Epoch:           e.Epoch,
		Revision:        e.Revision,
		Compactions:     e.Compactions,
		LastEvent:       e.latestEvent(),
		LastSuppression: e.latestSuppression(),
		Stream:          e.Stream,
		KeyFingerprint:  e.KeyFingerprint,
		Unstarted:       e.Unstarted,
	}

	next.ClearPositions()
	maps.Copy(next.Next, e.Next)
	maps.Copy(next.LeaderEpochs, e.LeaderEpochs)
	maps.Copy(next.Timestamps, e.Timestamps)

	switch kind {
	case KindStream, KindGap, KindKey:
		next.Epoch++
	case KindSuppress:
		next.Format = max(e.Format, rewriteFormat)
		next.Epoch++
	case KindRewrite, KindVoid:
		next.Format = max(e.Format, rewriteFormat)
		next.Revision++
	case KindCompact:
		next.Format = max(e.Format, compactionFormat)
		next.Compactions++
	case KindBatch, KindAccept:
	}
	return next
}

// Digest returns a copy without the positions, the census and the topic's ranges, which take most of an entry.
func (e *Entry) Digest() *Entry {
	digest := *e
	digest.Next = nil
	digest.LeaderEpochs = nil
	digest.Timestamps = nil
	if e.Batch == nil {
		return &digest
	}

	batch := *e.Batch
	batch.Census = schemas.Census{}
	if e.Kind == KindBatch { // an import's one range says how far it has come
		batch.Ranges = nil
		batch.EpochEnds = nil
	}
	digest.Batch = &batch
	return &digest
}

// isLandmark is true of the rare events, which are about the topic or the key and not about files.
func (e *Entry) isLandmark() bool {
	return e.Kind == KindStream || e.Kind == KindGap || e.Kind == KindKey || e.Kind == KindAccept
}

// HasStream is false until a daemon has opened the ledger. An import may come before that.
func (e *Entry) HasStream() bool { return e.Stream.ID != "" }

// isValid reports whether the entry has just the parts that its kind calls for, and links only to earlier entries.
func (e *Entry) isValid() bool {
	needsRewrite := e.Kind == KindRewrite
	needsBatch := e.Kind == KindBatch || needsRewrite
	needsSuppression := e.Kind == KindSuppress
	needsCompaction := e.Kind == KindCompact

	hasItsParts := needsBatch == (e.Batch != nil) &&
		needsRewrite == (e.Rewrite != nil) &&
		needsSuppression == (e.Suppression != nil) &&
		needsCompaction == (e.Compaction != nil)
	linksBackward := e.LastEvent < e.Number && e.LastSuppression < e.Number
	return hasItsParts && linksBackward
}

func (e *Entry) latestSuppression() int64 {
	if e.Kind == KindSuppress {
		return e.Number
	}
	return e.LastSuppression
}

func (e *Entry) latestEvent() int64 {
	if e.Kind == KindBatch {
		return e.LastEvent
	}
	return e.Number
}

// Records counts the batch's Kafka records, and their bytes.
func (b *Batch) Records() (count, bytes int64) {
	for _, r := range b.Ranges {
		count += r.Records
		bytes += r.Bytes
	}
	return count, bytes
}

// SameTopic compares ids only where both sides have one: a broker may gain them in an upgrade.
func (s Stream) SameTopic(other Stream) bool {
	if s.Cluster != other.Cluster || s.Topic != other.Topic {
		return false
	}
	return s.TopicID == other.TopicID || s.TopicID == "" || other.TopicID == ""
}
