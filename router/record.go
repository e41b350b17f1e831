package router

import (
	"time"

	"bronzed/router/originals"
	"bronzed/schemas"
)

// Record is a Kafka message and its place in a topic.
type Record struct {
	Partition int32
	Offset    int64
	Timestamp time.Time // zero if the message has none
	Key       []byte
	Value     []byte // nil for a tombstone
	Headers   []Header

	// Provenance is nil for a record that came straight from Kafka.
	Provenance *Provenance
}

// Header is a Kafka header.
type Header = originals.Header

// Bytes is the size of the record's key, value and headers.
func (r *Record) Bytes() int {
	size := len(r.Key) + len(r.Value)
	for _, h := range r.Headers {
		size += len(h.Key) + len(h.Value)
	}
	return size
}

// Dialect returns the dialect of the record's producer, or else the contract's own.
func (r *Record) Dialect(c *schemas.Contract) *schemas.Dialect {
	for i := range c.Producers {
		p := &c.Producers[i]
		if p.Key != "" && p.Key == string(r.Key) {
			return &p.Dialect
		}
		if p.Header != "" && r.hasHeader(p.Header, p.Value) {
			return &p.Dialect
		}
	}
	return &c.Dialect
}

func (r *Record) hasHeader(key, value string) bool {
	for _, h := range r.Headers {
		if h.Key == key && string(h.Value) == value {
			return true
		}
	}
	return false
}
