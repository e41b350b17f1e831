package router

import (
	"slices"

	"bronzed/router/internal/pii"
	"bronzed/router/internal/scan"
	"bronzed/router/originals"
)

// gatherOriginals fills r.originals with what the current row's tokens have replaced.
func (r *Router) gatherOriginals(edits []scan.Edit) {
	o := &r.originals
	o.Key = r.record.Key
	o.Headers = r.record.Headers
	for i, field := range r.personal {
		o.Columns[i].Value = r.original(field)
	}

	// A literal would be built on the stack and copied, which shows in the benchmark.
	o.Edits = slices.Grow(o.Edits[:0], len(edits))[:len(edits)]
	for i := range edits {
		edit := &edits[i]
		kept := &o.Edits[i]
		kept.At = edit.At
		kept.Len = edit.Len
		kept.Was = edit.Was
		kept.Column = r.columnHolding(i, edit)
	}
}

// columnHolding names the vault column that has exactly the bytes that an edit removed.
func (r *Router) columnHolding(index int, edit *scan.Edit) string {
	if edit.Len != pii.TokenLen || edit.Escaped {
		return ""
	}
	for _, field := range r.personal {
		v := &r.values[field]
		if r.scanner.Values[field].Edit == index && v.present && v.origin == fromMessage {
			return r.contract.Fields[field].Name
		}
	}
	return ""
}

// original returns what was sent for a field that has tokens now, or nil.
func (r *Router) original(field int) []byte {
	v := &r.values[field]
	switch {
	case r.isTombstone || !v.present:
		return nil
	case v.origin == fromOutside:
		return v.original
	}
	return r.scanner.Original(&r.scanner.Values[field])
}

// addVaultRow stores the current row's originals, of which the edits and the headers come encoded.
func (r *Router) addVaultRow(o *originals.Row, edits, headers []byte) {
	// The PII fields are followed by the subject and the edits.
	block := &r.out.Lanes[len(r.rules)]
	fields := len(o.Columns)
	own, envelope := newRow(block, fields+2)
	for i := range o.Columns {
		own[i] = block.PutBytes(o.Columns[i].Value)
	}
	var subject []byte
	for _, field := range r.subject {
		if subject == nil && r.values[field].present {
			subject = r.asText(&r.values[field])
		}
	}
	own[fields] = block.PutBytes(subject)
	own[fields+1] = block.PutBytes(edits)
	envelope.put(block, r.record, r.row, o.Key, headers)

	r.indexVaultRow(block, o, len(edits)+len(o.Key)+len(headers))
}
