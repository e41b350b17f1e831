package router

import (
	"unicode/utf8"

	"bronzed/router/internal/cell"
	"bronzed/router/internal/pii"
	"bronzed/router/internal/reject"
	"bronzed/router/internal/scan"
	"bronzed/schemas"
)

// newRow returns a lane's own columns and the envelope's, in the order of its schema. Each must get a value.
func newRow(block *schemas.Block) (own []schemas.Column, envelope *envelopeColumns) {
	block.Len++
	first := len(block.Columns) - len(envelope)
	return block.Columns[:first], (*envelopeColumns)(block.Columns[first:])
}

// addRow lands the values in hand, with a vault row if anything was removed.
// The JSON of a tombstone is nil.
func (r *Router) addRow(lane int, rawJSON []byte, edits []scan.Edit) *reject.Fault {
	erasure := r.erasureOfRow(edits)
	if erasure.Events {
		r.addErased()
		return nil
	}
	size := len(rawJSON) + len(r.envelope.key) + len(r.envelope.headers)
	if r.tokens != nil && !erasure.Personal && (len(edits) > 0 || r.envelope.changed) {
		r.encodeEdits(edits)
		size = max(size, len(r.edits)+len(r.record.Key)+len(r.envelope.sentHeaders))
		if size <= r.limits.RowBytes {
			r.addVaultRow(edits)
		}
	}
	if size > r.limits.RowBytes {
		return tooLarge("row", size, "limits.row_size")
	}

	own, envelope := newRow(&r.out.Lanes[lane])
	r.addValues(own[:len(r.values)])
	own = own[len(r.values):]
	raw, problems, tombstone := &own[0], &own[1], &own[2]
	raw.AppendBytes(rawJSON)
	problems.AppendList(r.problems)
	if rawJSON == nil {
		tombstone.AppendInt(1)
	} else {
		tombstone.AppendInt(0)
	}
	envelope.add(r.record, r.row, r.envelope.key, r.envelope.headers)
	r.endRow(2 * size) // the typed columns repeat much of the JSON
	return nil
}

// addValues fills the typed columns, and lists the problems.
func (r *Router) addValues(columns []schemas.Column) {
	values := r.values[:len(columns)]
	r.problems = nil
	for i := range columns {
		switch v, column := &values[i], &columns[i]; {
		case !v.present:
			if v.kind == asList {
				column.AppendList(nil)
			} else {
				column.AppendNull()
			}
			if v.fault != nil {
				r.problems = append(r.problems, []byte(r.contract.Fields[i].Name))
			}
		case v.kind >= asDecimal:
			column.AppendBytes(v.bytes)
		case v.kind == asInt:
			column.AppendInt(v.number)
		case v.kind == asFloat:
			column.AppendFloat(v.float)
		default:
			column.AppendList(v.list)
		}
	}
}

func (r *Router) isTombstone() bool { return r.record.Value == nil && r.record.Stored == nil }

// routeTombstone lands a deletion. It has no fields to check, and its key field
// comes from the Kafka key.
func (r *Router) routeTombstone() *reject.Fault {
	r.scratch = r.scratch[:0]
	for i := range r.values {
		r.values[i].present, r.values[i].fault = false, nil
	}
	if field, key := r.contract.FieldIndex(r.contract.Key), r.record.Key; field >= 0 {
		decoded := r.record.Decoded
		if decoded != nil {
			key = decoded.Key
		}
		if r.tokens != nil {
			key = r.hideValue(nil, key, r.contract.Fields[field].PII)
		}
		// Kafka Connect's JSON converter writes a string key with its quotes.
		if n := len(key); decoded == nil && n >= 2 && key[0] == '"' && key[n-1] == '"' {
			key = key[1 : n-1]
		}
		if utf8.Valid(key) && (decoded == nil || decoded.Key != nil) {
			r.readValue(field, scan.AppendQuoted(nil, cell.Trim(key)), true)
		} else {
			r.values[field].fault = notText
		}
	}
	return r.addRow(len(r.rules)-1, nil, nil)
}

// hideValue appends a value from outside the JSON, treated as it would be inside.
func (r *Router) hideValue(dst, value []byte, kind schemas.PII) []byte {
	if kind != "" && !pii.Stays(value) {
		return r.tokens.Append(dst, value, kind)
	}
	return r.tokens.AppendScrubbed(dst, value)
}

// addQuarantined keeps a message, or a row of a dump, as it was sent. On a
// source with PII, this lane is stored in the vault.
func (r *Router) addQuarantined(fault *reject.Fault, payload, csvHeader, csvDialect []byte) {
	if r.erased != nil && r.erased.OfQuarantined(r.record.Timestamp, payload, csvHeader, r.record.Key, r.envelope.sentHeaders).Personal {
		r.addErased()
		return
	}
	var field []byte
	if fault.Field != "" {
		field = []byte(fault.Field)
	}
	own, envelope := newRow(&r.out.Lanes[len(r.out.Lanes)-1])
	for i, value := range [][]byte{[]byte(fault.Reason), field, []byte(fault.Detail), payload, csvHeader, csvDialect} {
		own[i].AppendBytes(value)
	}
	envelope.add(r.record, r.row, r.record.Key, r.envelope.sentHeaders)
	r.endRow(len(fault.Detail) + len(payload) + len(csvHeader) + len(csvDialect) + len(r.record.Key) + len(r.envelope.sentHeaders))
}

// endRow counts a row, and hands the rows on once there are enough.
func (r *Router) endRow(size int) {
	const fixedColumnBytes = 100
	r.row++
	if r.gathered += size + fixedColumnBytes; r.gathered >= r.rowsBytes {
		r.out.Census = r.takeCensus()
		r.abandoned = !r.yield(r.out)
		r.out, r.gathered = r.contract.NewRows(), 0
	}
}
