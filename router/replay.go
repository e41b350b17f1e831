package router

import (
	"bytes"
	"encoding/binary"
	"math"
	"slices"
	"strings"

	"bronzed/router/internal/cell"
	"bronzed/router/internal/dump"
	"bronzed/router/originals"
	"bronzed/router/reject"
	"bronzed/schemas"
)

// StoredRow is a row as bronze or quarantine has kept it.
type StoredRow struct {
	Number int

	// Object is the raw_json of a row that landed, with its originals restored.
	Object []byte
	// Typed holds its values as they landed, by the contract's fields: a decimal's
	// 16 bytes, or else 8 in big-endian order. They show how it was read.
	Typed [][]byte
	// Vaulted is nil if it had no vault row.
	Vaulted *Vaulted

	// The columns of a row in quarantine.
	Reason, Field, Detail          string
	Payload, CSVHeader, CSVDialect []byte
}

// Vaulted says what the vault held of a row that landed.
type Vaulted struct {
	// Spans are the parts of the row's Object that bronze had tokens for, in order.
	Spans []originals.Span
	// BronzeKey and BronzeHeaders are the Kafka key and the headers as bronze had them.
	BronzeKey     []byte
	BronzeHeaders []Header
	// Outside has what bronze held, as Typed does, of the fields that today may be read from the key or a header.
	// It is nil for a field that was a problem.
	Outside map[string][]byte
}

// Replayer reads stored rows under today's contract, which only repairs do. A Router hands it the records
// that are known only by such rows. It is not safe for concurrent use.
type Replayer struct {
	router *Router
}

// NewReplayer returns a Replayer that reads rows as a Router with those options would.
func NewReplayer(c *schemas.Contract, opts Options) (Replayer, error) {
	r, err := New(c, opts)
	return Replayer{router: r}, err
}

// routeStored routes each row by itself, so that it keeps its number.
func (p Replayer) routeStored(stored []StoredRow) {
	r := p.router
	landedStyles := p.recoverStyles(stored)
	for i := 0; i < len(stored) && !r.abandoned; i++ {
		row := &stored[i]
		r.row = row.Number
		r.landed = row.Typed
		switch {
		case row.Reason == reject.Erased:
			r.addErased()
		case row.Object != nil:
			p.routeCells(row.Object, landedStyles)
		default:
			p.routeQuarantined(row)
		}
	}
}

// These reasons were found by looking at the rest of the dump, which is gone. Alone, such a row might pass wrongly.
var foundInContext = []string{reject.AboveHeader, reject.StrayQuote}

// routeQuarantined gives a quarantined row of a dump another try. One that cannot be read alone stays as it is.
func (p Replayer) routeQuarantined(row *StoredRow) {
	r := p.router
	learnt, isKnown := dump.ParseLearnt(row.CSVDialect)
	if isKnown && learnt.Encoding == "" { // it had landed before, and is kept as JSON
		p.routeCells(row.Payload, learnt.Styles(r.contract, r.dialect, r.record.Timestamp))
		return
	}
	if isKnown && !slices.Contains(foundInContext, row.Reason) {
		if routed := p.routeLine(learnt, row); routed {
			return
		}
	}

	fault := &reject.Fault{Reason: row.Reason, Field: row.Field, Detail: row.Detail}
	r.addQuarantined(fault, row.Payload, row.CSVHeader, row.CSVDialect)
}

// routeCells routes a dump's row that is kept as a JSON object.
func (p Replayer) routeCells(object []byte, styles []dump.Style) {
	r := p.router
	r.styles = styles
	if fault := r.routeObject(object); fault != nil {
		r.addQuarantined(fault, object, nil, dump.Learnt{}.JSON(r.contract, r.dialect, styles))
	}
}

// routeLine routes a dump's row that is kept as CSV. It adds nothing, and returns false, unless that is one row.
func (p Replayer) routeLine(learnt dump.Learnt, stored *StoredRow) bool {
	r := p.router
	sent := r.record.Timestamp
	d, row := r.dumps.Reopen(learnt, r.dialect, stored.CSVHeader, stored.Payload, sent)
	if row == nil {
		return false
	}
	// Whether it has too many cells also rested on the other rows, unless its header accounts for them.
	if stored.Reason == reject.TooManyCells && !row.IsPaddedLikeItsHeader() {
		return false
	}

	r.styles = d.Styles
	fault := row.Fault
	if fault == nil {
		fault = r.routeObject(r.asObject(row))
	}
	if fault == nil {
		return true
	}

	// The stored detail starts with the line's number in the dump, which this lone row no longer shows.
	reworded := dump.WithEncodingHint(*fault, row.Text)
	if line, _, found := strings.Cut(stored.Detail, ": "); found {
		reworded.Detail = line + ": " + reworded.Detail
	}
	r.addQuarantined(reworded, stored.Payload, stored.CSVHeader, stored.CSVDialect)
	return true
}

// recoverStyles decides each column of the rows that landed. What the contract
// fixes comes first; then how the cells were read before, which rested on all
// of the dump; and for a column that had no values, the cells' own votes.
func (p Replayer) recoverStyles(stored []StoredRow) []dump.Style {
	r := p.router
	fields := r.contract.Fields
	fixed := dump.NewStyle(r.dialect, r.record.Timestamp)
	styles := slices.Repeat([]dump.Style{fixed}, len(fields))
	votes := slices.Clone(styles)

	var undecided []int
	for i, field := range fields {
		if field.Type.IsNumeric() && r.dialect.Decimal == "" || field.Type.IsTemporal() && r.dialect.Dates == "" {
			undecided = append(undecided, i)
		}
	}

	for _, row := range stored {
		if len(undecided) == 0 {
			break
		}
		if row.Object == nil || r.scanner.Scan(row.Object) != nil {
			continue
		}
		undecided = slices.DeleteFunc(undecided, func(field int) bool {
			return p.decideStyle(field, row.Typed, styles, &votes[field])
		})
	}

	for _, field := range undecided {
		styles[field] = votes[field]
	}
	return styles
}

// decideStyle reports whether the scanned row shows how a column was read, and then leaves that in styles.
// Either way, it counts the cell's vote.
func (p Replayer) decideStyle(field int, typed [][]byte, styles []dump.Style, votes *dump.Style) bool {
	r := p.router
	found := &r.scanner.Values[field]
	sent := r.scanner.Text(found)
	if len(sent) == 0 || sent[0] != '"' {
		return false
	}

	r.styles = styles
	r.scratch = r.scratch[:0]
	text := r.text(sent, found.Escaped)
	t := r.contract.Fields[field].Type
	if t.IsNumeric() {
		votes.Decimal.VoteDecimal(text)
	} else {
		votes.Calendar.Vote(text)
	}
	if field >= len(typed) || typed[field] == nil || len(text) == 0 {
		return false
	}

	var fits []cell.Choice
	for _, choice := range []cell.Choice{cell.First, cell.Second} {
		styles[field].Decimal = choice
		styles[field].Calendar.Order = choice
		if r.parse(field, text, false) == nil && bytes.Equal(r.values[field].stored(t), typed[field]) {
			fits = append(fits, choice)
		}
	}
	if len(fits) != 1 {
		return false
	}
	styles[field].Decimal = fits[0]
	styles[field].Calendar.Order = fits[0]
	return true
}

// ReadsAlikeAsJSON reports whether a dump's only row, sent as a JSON message, would give the values that it gave.
func (p Replayer) ReadsAlikeAsJSON(record Record) bool {
	r := p.router
	r.begin(&record)
	row := record.StoredRows()[0]
	if r.scanner.Scan(row.Object) != nil {
		return false
	}

	r.readValues()
	for i, typed := range row.Typed {
		if typed == nil {
			continue
		}
		v := &r.values[i]
		if !v.present || !bytes.Equal(v.stored(r.contract.Fields[i].Type), typed) {
			return false
		}
	}
	return true
}

// momentAsLanded reads a count as it was read when the current row first landed, if it ever did.
// Routing a row again must not cost it a value for want of a unit.
func (r *Router) momentAsLanded(field int, text []byte, calendar *cell.Calendar) (cell.Moment, bool) {
	if field >= len(r.landed) || len(r.landed[field]) != 8 {
		return cell.Moment{}, false
	}
	landed := int64(binary.BigEndian.Uint64(r.landed[field]))
	return calendar.ReadAsLanded(text, func(m cell.Moment) bool {
		number, _ := asColumn(m, r.contract.Fields[field].Type)
		return number == landed
	})
}

// stored returns the value as StoredRow.Typed would have it.
func (v *value) stored(t schemas.Type) []byte {
	switch t {
	case schemas.Decimal, schemas.String, schemas.Code, schemas.JSON:
		return v.bytes
	case schemas.List: // of which only the first element is read back
		if len(v.list) == 0 {
			return nil
		}
		return v.list[0]
	case schemas.Float:
		return binary.BigEndian.AppendUint64(nil, math.Float64bits(v.float))
	default:
		return binary.BigEndian.AppendUint64(nil, uint64(v.number))
	}
}
