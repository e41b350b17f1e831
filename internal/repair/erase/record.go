package erase

import "time"

// Record says what an erasure has removed, or would. It has no personal value, so it can be kept on file.
type Record struct {
	// Erasure sums up the sources. It is embedded, so that its fields are at the top level of the JSON.
	Erasure
	Time    time.Time `json:"time"`
	Events  bool      `json:"events"`
	Sources []Erasure `json:"sources"`
}

// Erasure is one source's part of a Record.
type Erasure struct {
	Source string `json:"source,omitempty"`
	// IDs and Contacts count what the people are known by.
	IDs      int `json:"ids"`
	Contacts int `json:"contacts"`

	Rows // embedded likewise
	// InWarehouse counts their rows in the bronze tables.
	// It is 0 unless batches have expired, whose rows are only there.
	InWarehouse int64 `json:"warehouse_rows"`

	Unreached // embedded likewise
	// NothingLanded is true if the store had no batch, which may mean that it is the wrong one.
	NothingLanded bool `json:"nothing_landed"`
	// Entry is the suppression's, or 0 if there is none. The sum of several sources has none.
	Entry int64 `json:"entry"`
	// TopicUnasked is true if the broker did not say how far the topic reaches. Of the records
	// that wait there, only those with a timestamp up to the erasure are covered then.
	TopicUnasked bool `json:"topic_unasked"`
	// Unread counts the records that wait in the topic, and could not be searched for further contacts.
	Unread int64 `json:"unread_records"`
	// Complete is false in a dry run, and if something is left that a further run can remove.
	Complete bool `json:"complete"`
}

// Rows counts what changes in the files.
type Rows struct {
	Vault       int64 `json:"vault_rows"`
	Bronze      int64 `json:"bronze_rows"`
	Quarantined int64 `json:"quarantined_rows"`
	// Redacted are other people's rows, which lose only a value.
	Redacted int64 `json:"redacted_rows"`
	Batches  int   `json:"batches"`
}

func (r *Rows) add(other Rows) {
	r.Vault += other.Vault
	r.Bronze += other.Bronze
	r.Quarantined += other.Quarantined
	r.Redacted += other.Redacted
	r.Batches += other.Batches
}

func newRecord(sources []Erasure, events bool) Record {
	record := Record{Time: time.Now().UTC().Truncate(time.Second), Events: events, Sources: sources}
	if len(sources) == 1 {
		record.Erasure = sources[0]
		return record
	}

	sum := Erasure{NothingLanded: true, Complete: true}
	sum.Skipped = []Shared{}
	sum.AlsoOfOthers = []Shared{}
	sum.Mentions.Subjects = []string{}
	for _, source := range sources {
		sum.IDs = max(sum.IDs, source.IDs)
		sum.Contacts = max(sum.Contacts, source.Contacts)
		sum.add(source.Rows)
		sum.InWarehouse += source.InWarehouse
		sum.merge(source.Unreached)
		sum.NothingLanded = sum.NothingLanded && source.NothingLanded
		sum.TopicUnasked = sum.TopicUnasked || source.TopicUnasked
		sum.Unread += source.Unread
		sum.Complete = sum.Complete && source.Complete
	}
	record.Erasure = sum
	return record
}
