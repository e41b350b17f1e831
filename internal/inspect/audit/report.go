package audit

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"bronzed/internal/lake/iceberg"
	"bronzed/internal/lake/ledger"
	"bronzed/internal/sys/words"
)

// Report is what an audit saw. Its counts are the ledger's, for the entries covered.
type Report struct {
	Source     string `json:"source"`
	Passed     bool   `json:"passed"`
	Deep       bool   `json:"deep"`
	FirstEntry int64  `json:"first_entry"` // past LastEntry if none is covered
	LastEntry  int64  `json:"last_entry"`  // 0 if the ledger is empty

	Batches     int64            `json:"batches"`
	Files       int64            `json:"files"`
	Bytes       int64            `json:"bytes"`
	Records     int64            `json:"records"`
	Rows        map[string]int64 `json:"rows"`        // by lane
	Quarantined map[string]int64 `json:"quarantined"` // rows by reason
	// ExpiredBatches count among Batches and Records, and have no files or rows.
	ExpiredBatches int64 `json:"expired_batches"`
	// MergedFiles count among Files, in place of their parts.
	MergedFiles int64 `json:"merged_files"`
	// KeptFiles have been replaced, and stay for a while for the readers of an Iceberg table.
	KeptFiles int64 `json:"kept_files"`
	// UnvaultedTokens counts, in a deep audit, the bronze rows with a token and no vault row.
	UnvaultedTokens int64 `json:"unvaulted_tokens"`

	// Warehouse is absent unless the audit covered it.
	Warehouse *Loaded `json:"warehouse,omitempty"`
	// Iceberg is absent without iceberg.catalog.
	Iceberg []*iceberg.State `json:"iceberg,omitempty"`

	Streams      []*Stream `json:"streams"`
	Events       []Event   `json:"events"`  // the latest maxListed
	Pending      []Pending `json:"pending"` // the first maxListed
	PendingFiles int64     `json:"pending_files"`
	Notes        []string  `json:"notes"`

	Findings        []Finding `json:"findings"`
	FindingsOmitted int64     `json:"findings_omitted"`

	found    findings
	retiring int64
}

const maxListed = 100

// Loaded counts what the warehouse has of the entries covered.
type Loaded struct {
	Files int64 `json:"files"` // with exactly the ledger's rows
	Rows  int64 `json:"rows"`
	// Waiting counts the files that have no receipt, and are not overdue.
	Waiting int64 `json:"waiting"`
}

// Stream is a part of a topic's history in which each offset names one record.
type Stream struct {
	ledger.Stream
	Partitions []*Partition `json:"partitions"` // in order
}

// Partition accounts for the offsets from Start up to, but without, Next.
type Partition struct {
	Partition int32  `json:"partition"`
	Start     int64  `json:"start"`
	Next      int64  `json:"next"`
	Records   int64  `json:"records"`
	Lost      int64  `json:"lost"`          // offsets that retention took
	Lag       *int64 `json:"lag,omitempty"` // offsets from Next to the log's end, if the broker said
}

// Event is an entry that is neither a batch nor a compaction.
type Event struct {
	Entry  int64       `json:"entry"`
	Time   time.Time   `json:"time"`
	Kind   ledger.Kind `json:"kind"`
	Stream string      `json:"stream"`
	Note   string      `json:"note"`
	Lost   []Offsets   `json:"lost,omitempty"`
	// AcceptedBy is the entry that accepted a gap.
	AcceptedBy int64 `json:"accepted_by,omitempty"`
}

// Pending is a committed file that waits in pending/ to be published.
type Pending struct {
	Entry int64  `json:"entry"`
	Key   string `json:"key"`
}

// newReport returns a report without a nil list or map, which JSON would show as null.
func newReport(cfg Config) *Report {
	return &Report{
		Source:      cfg.Ledger.Source(),
		Deep:        cfg.Deep,
		Rows:        map[string]int64{},
		Quarantined: map[string]int64{},
		Streams:     []*Stream{},
		Events:      []Event{},
		Pending:     []Pending{},
		Notes:       []string{},
		Findings:    []Finding{},
	}
}

func (r *Report) note(format string, args ...any) {
	r.Notes = append(r.Notes, fmt.Sprintf(format, args...))
}

func (r *Report) countFiles(seen *inspection) {
	if seen.entry.IsOrigin() {
		records, _ := seen.entry.Batch.Records()
		r.Batches++
		r.Records += records
	}
	if seen.files.Expired {
		r.ExpiredBatches++
	}

	r.UnvaultedTokens += seen.unvaultedTokens
	r.retiring += seen.retiring
	r.KeptFiles += seen.kept
	for _, file := range seen.files.Files {
		r.Rows[file.File.Lane] += file.File.Rows
		if file.In == nil {
			r.Files++
			r.Bytes += file.File.Bytes
		}
	}
	for _, merged := range seen.merged {
		r.Files++
		r.MergedFiles++
		r.Bytes += merged.File.Bytes
	}

	for reason, rows := range seen.files.Quarantined() {
		r.Quarantined[reason] += rows
	}

	for _, key := range seen.pending {
		r.PendingFiles++
		if len(r.Pending) < maxListed {
			r.Pending = append(r.Pending, Pending{Entry: seen.entry.Number, Key: key})
		}
	}
}

func (r *Report) finish(openGaps findings) {
	if r.PendingFiles > 0 {
		r.note("%s committed but not published yet, from entry %d on. "+
			"Nothing is lost: `bronzed run` publishes what waits in pending/. "+
			"With auto_ingest it waits for a pipe that fits the files' columns.",
			words.Plural(r.PendingFiles, "file is", "files are"), r.Pending[0].Entry)
	}
	if r.ExpiredBatches > 0 {
		r.note("The files of %s were expired.", words.Plural(r.ExpiredBatches, "batch", "batches"))
	}
	if r.KeptFiles > 0 {
		r.note("%s kept for the readers of the Iceberg table, until iceberg.grace is over.",
			words.Plural(r.KeptFiles, "replaced file is", "replaced files are"))
	}
	if r.retiring > 0 {
		r.note(
			"%s replaced or removed just now, but not deleted yet. If the command that did it has died, run it again.",
			words.Plural(r.retiring, "file was", "files were"),
		)
	}
	if r.UnvaultedTokens > 0 {
		r.note(
			"%s a token but no vault row. That is expected if the producer sent the token, "+
				"or if the person was erased. The audit cannot check either.",
			words.Plural(r.UnvaultedTokens, "bronze row has", "bronze rows have"),
		)
	}

	r.found.addAll(openGaps)
	r.Findings = append(r.Findings, r.found.list...)
	r.FindingsOmitted = r.found.omitted
	r.Passed = len(r.Findings) == 0
}

// Err returns nil if the audit passed.
func (r *Report) Err() error {
	if r.Passed {
		return nil
	}
	return fmt.Errorf("the audit of %s found %s; the first: %s",
		r.Source, words.Plural(int64(len(r.Findings))+r.FindingsOmitted, "fault", "faults"), r.Findings[0].Problem)
}

// stream returns the stream of that id, or nil.
func (r *Report) stream(id string) *Stream {
	for _, s := range slices.Backward(r.Streams) {
		if s.ID == id {
			return s
		}
	}
	return nil
}

// enter returns a stream, which starts at the given offsets if it is new to the report.
func (r *Report) enter(identity ledger.Stream, start map[int32]int64) *Stream {
	s := r.stream(identity.ID)
	if s == nil {
		s = &Stream{Stream: identity, Partitions: []*Partition{}}
		r.Streams = append(r.Streams, s)
		for partition, offset := range start {
			*s.partition(partition) = Partition{Partition: partition, Start: offset, Next: offset}
		}
	}
	return s
}

// partition returns a partition's account, which it adds at offset 0 if it is new.
func (s *Stream) partition(number int32) *Partition {
	i, found := slices.BinarySearchFunc(s.Partitions, number, func(p *Partition, number int32) int {
		return cmp.Compare(p.Partition, number)
	})
	if !found {
		s.Partitions = slices.Insert(s.Partitions, i, &Partition{Partition: number})
	}
	return s.Partitions[i]
}

func (r *Report) countOffsets(entry *ledger.Entry) {
	s := r.enter(entry.Stream, entry.Next)
	for _, covered := range rangesOf(entry) {
		p := s.partition(covered.Partition)
		p.Start = min(p.Start, covered.Start)
		p.Next = covered.End
		p.Records += covered.Records
		if entry.Kind == ledger.KindGap {
			p.Lost += covered.End - covered.Start
		}
	}
}

func describeTopic(s ledger.Stream) string {
	if s.TopicID == "" {
		return fmt.Sprintf("topic %s on cluster %s", s.Topic, s.Cluster)
	}
	return fmt.Sprintf("topic %s (id %s) on cluster %s", s.Topic, s.TopicID, s.Cluster)
}
