package router

import (
	"fmt"

	"bronzed/router/internal/dump"
	"bronzed/router/internal/scan"
	"bronzed/router/reject"
	"bronzed/schemas"
)

// isDump reports whether the current record is CSV. A CSV source may also be sent JSON objects.
func (r *Router) isDump() bool {
	return r.contract.Format == schemas.FormatCSV && !scan.StartsAsObject(r.record.Value)
}

// routeDump routes each row of a CSV message as a JSON object of its header's names and its cells,
// so that fields and PII are handled in one way only. Styles, if not nil, overrule those that the message shows.
func (r *Router) routeDump(styles []dump.Style) *reject.Fault {
	d, fault := r.dumps.Open(r.dialect, r.record.Value, r.record.Timestamp)
	if fault != nil {
		return fault
	}
	if styles != nil {
		d.Styles = styles
	}
	r.styles = d.Styles

	var learnt []byte
	for row := range d.Rows() {
		fault := row.Fault
		if fault == nil {
			fault = r.routeObject(r.asObject(row))
		}
		if fault != nil {
			if learnt == nil {
				learnt = d.LearntJSON()
			}
			payload, header := d.Original(row)
			r.addQuarantined(onLine(row, *fault), payload, header, learnt)
		}
		if r.abandoned {
			break
		}
	}
	if r.row == 0 {
		return &reject.Fault{Reason: reject.Empty, Detail: "the message has no rows of data"}
	}
	return nil
}

// cellKey is the JSON before a column's cells, such as {"title": or ,"gross":. It is kept from row to row.
type cellKey struct {
	name string
	json []byte
}

func newCellKey(column int, name string) cellKey {
	opener := byte(',')
	if column == 0 {
		opener = '{'
	}
	quoted := scan.AppendQuoted([]byte{opener}, []byte(name))
	return cellKey{name: name, json: append(quoted, ':')}
}

// asObject returns a row as JSON, which is valid until the next call.
func (r *Router) asObject(row *dump.Row) []byte {
	object := r.rowJSON[:0]
	verbatim := scan.IsVerbatim(row.Text)
	for i, text := range row.Cells {
		name := row.Names[i]
		if i == len(r.cellKeys) || r.cellKeys[i].name != name {
			r.cellKeys = append(r.cellKeys[:i], newCellKey(i, name))
		}

		object = append(object, r.cellKeys[i].json...)
		if verbatim {
			object = append(object, '"')
			object = append(object, text...)
			object = append(object, '"')
		} else {
			object = scan.AppendQuoted(object, text)
		}
	}
	r.rowJSON = append(object, '}')
	return r.rowJSON
}

// onLine words a fault for someone who is looking at the dump.
func onLine(row *dump.Row, fault reject.Fault) *reject.Fault {
	fault.Detail = fmt.Sprintf("line %d: %s", row.Line, dump.WithEncodingHint(fault, row.Text).Detail)
	return &fault
}
