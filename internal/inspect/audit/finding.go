package audit

import (
	"fmt"

	"bronzed/internal/lake/ledger"
)

// Code is a kind of fault.
type Code string

// What any audit finds.
const (
	MissingEntry Code = "missing_entry"
	DamagedEntry Code = "damaged_entry"
	BrokenChain  Code = "broken_chain"
	RangeGap     Code = "range_gap"
	RangeOverlap Code = "range_overlap"
	RetentionGap Code = "retention_gap"
	MissingFile  Code = "missing_file"
	WrongSize    Code = "wrong_size"
	StrayFile    Code = "stray_file"
	RetiredFile  Code = "retired_file"
	WrongParts   Code = "wrong_parts"
	OpenErasure  Code = "unfinished_erasure"
)

// What only a deep audit finds.
const (
	DamagedFile     Code = "damaged_file"
	WrongRowCount   Code = "wrong_row_count"
	WrongStamp      Code = "wrong_stamp"
	RowOutOfRange   Code = "row_out_of_range"
	RowOutOfOrder   Code = "row_out_of_order"
	DoubledRow      Code = "doubled_row"
	MissingRow      Code = "missing_row"
	WrongRecords    Code = "wrong_record_count"
	WrongQuarantine Code = "wrong_quarantine_count"
	UnpairedVault   Code = "unpaired_vault_row"
	WrongCheckpoint Code = "wrong_checkpoint"
)

// What only an audit of the warehouse finds.
const (
	MissingLoad Code = "missing_load"
	PartialLoad Code = "partial_load"
	DoubledLoad Code = "doubled_load"
	OverdueLoad Code = "overdue_load"
	ForeignLoad Code = "foreign_load"
	RetiredLoad Code = "retired_load"
)

// Finding is a fault. It never holds a value from a row, only the row's identity.
type Finding struct {
	Code    Code     `json:"code"`
	Entry   int64    `json:"entry,omitempty"`
	Key     string   `json:"key,omitempty"`
	Offsets *Offsets `json:"offsets,omitempty"`
	Problem string   `json:"problem"`
	Remedy  string   `json:"remedy"`
}

func (f Finding) String() string { return fmt.Sprintf("%s: %s", f.Code, f.Problem) }

// Offsets are those of a partition from First to Last, both included.
type Offsets struct {
	Partition int32 `json:"partition"`
	First     int64 `json:"first"`
	Last      int64 `json:"last"`
}

func offsetsOf(r ledger.Range) *Offsets {
	return &Offsets{Partition: r.Partition, First: r.Start, Last: r.End - 1}
}

func (o Offsets) String() string {
	if o.First == o.Last {
		return fmt.Sprintf("offset %d of partition %d", o.First, o.Partition)
	}
	return fmt.Sprintf("offsets %d-%d of partition %d", o.First, o.Last, o.Partition)
}

const (
	restoreEntry = "Restore the ledger from a backup or from the bucket's earlier versions. " +
		"Stop `bronzed run` until then: on a broken ledger it may land records twice."
	restoreFile = "Restore the file from a backup or from the bucket's earlier versions, " +
		"and run `bronzed audit --deep`."
	reportBug = "The files match the ledger's checksums, so they were written this way. " +
		"Keep them, keep the topic's records from expiring, and report this as a bug in bronzed."
)

// maxFindingsPerCode keeps a widespread fault from crowding a rare one out of the report.
const maxFindingsPerCode = 20

// findings keeps the first few of each code, and counts the rest.
type findings struct {
	list    []Finding
	ofCode  map[Code]int
	omitted int64
}

func (f *findings) add(finding Finding) {
	if f.ofCode == nil {
		f.ofCode = map[Code]int{}
	}
	f.ofCode[finding.Code]++
	if f.ofCode[finding.Code] > maxFindingsPerCode {
		f.omitted++
	} else {
		f.list = append(f.list, finding)
	}
}

func (f *findings) addAll(others findings) {
	for _, finding := range others.list {
		f.add(finding)
	}
	f.omitted += others.omitted
}

func (a *auditor) entryFinding(code Code, number int64, format string, args ...any) Finding {
	return Finding{
		Code:    code,
		Entry:   number,
		Key:     a.cfg.Ledger.EntryKey(number),
		Problem: fmt.Sprintf(format, args...),
		Remedy:  restoreEntry,
	}
}

func (a *auditor) missingEntries(first, last int64) Finding {
	if first == last {
		return a.entryFinding(MissingEntry, first, "%s is missing", a.cfg.Ledger.EntryKey(first))
	}
	return a.entryFinding(
		MissingEntry,
		first,
		"entries %d-%d are missing, from %s on",
		first,
		last,
		a.cfg.Ledger.EntryKey(first),
	)
}
