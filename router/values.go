package router

import (
	"bytes"
	"encoding/binary"
	"encoding/json"
	"math"
	"slices"
	"strconv"

	"golang.org/x/text/width"

	"bronzed/router/internal/cell"
	"bronzed/router/internal/dump"
	"bronzed/router/internal/pii"
	"bronzed/router/internal/scan"
	"bronzed/schemas"
	"bronzed/schemas/connect"
)

// value is a field of the current row, as its column will hold it.
type value struct {
	kind    kind
	origin  origin
	present bool
	fault   *cell.Fault // set if the field was sent, but is of no use
	bytes   []byte
	inJSON  schemas.Cell // where bytes is in the row's JSON, if it is there as it is
	number  int64
	float   float64
	list    [][]byte
	filled  int64 // rows, for the census

	original []byte // of a personal value that is fromOutside
}

// origin is where a field's value has come from.
type origin uint8

const (
	fromMessage origin = iota
	fromOutside        // the Kafka key or a header
	fromDefault
	unchanged // a change event has left it out
)

// kind is how a field's value is stored. The order matters: from asDecimal on it is bytes, and from asString on text.
type kind uint8

const (
	asInt kind = iota
	asFloat
	asList
	asDecimal
	asJSON
	asString
	asCode
)

// kindOf leaves out the types that are stored asInt.
var kindOf = map[schemas.Type]kind{
	schemas.Float:   asFloat,
	schemas.List:    asList,
	schemas.Decimal: asDecimal,
	schemas.JSON:    asJSON,
	schemas.String:  asString,
	schemas.Code:    asCode,
}

var (
	notText       = &cell.Fault{Cause: "is not text"}
	notScalar     = &cell.Fault{Cause: "is an object or a list, where one value belongs"}
	notFlatList   = &cell.Fault{Cause: "is not a list of text"}
	isBytes       = &cell.Fault{Cause: "is bytes in its schema; give it the type string"}
	maybeBase64   = &cell.Fault{Cause: "may be base64; if it is money, put a space between its currency and its number"}
	notBase64     = &cell.Fault{Cause: "is not a decimal in base64"}
	mayBeConnects = &cell.Fault{Cause: "is not a number; if it is Connect's base64, set the field's encoding and scale"}
	twoValues     = &cell.Fault{
		Cause: "is given twice, with different values; " +
			"remove or rename one, or add its exact name to the contract as a field",
	}
)

// readValues types the fields that the scanner found.
func (r *Router) readValues() {
	r.scratch = r.scratch[:0]
	types := r.valueSchemas.typesOf(r.scanner)
	scanned := r.scanner.Values[:len(r.values)]
	for i := range r.values {
		v := &r.values[i]
		v.origin = fromMessage
		v.present = false
		v.fault = nil
		found := &scanned[i]
		if found.End == 0 {
			continue
		}

		sent := r.scanner.Text(found)
		switch {
		case found.Conflict:
			v.fault = twoValues
		case types != nil && len(types[i]) > 0 || found.IsAside:
			r.readValue(i, r.asMeant(i, sent, types.of(i, found.Rank)), found.Escaped)
		case v.kind >= asString && !found.Escaped && isTidyString(sent) && (v.kind == asString || isUpper(sent)):
			// Most strings are stored as they stand in the JSON, and need no copy.
			v.present = true
			v.bytes = sent[1 : len(sent)-1]
			v.inJSON = schemas.Cell{Start: uint32(found.Start + 1), End: uint32(found.End - 1)}
		default:
			r.readValue(i, sent, found.Escaped)
		}
	}
}

// isTidyString reports whether a string has something in it, and nothing to trim.
func isTidyString(sent []byte) bool {
	return sent[0] == '"' && cell.IsTidy(sent[1:len(sent)-1])
}

// readValue types one field from its JSON.
func (r *Router) readValue(field int, sent []byte, escaped bool) {
	v := &r.values[field]
	v.inJSON = schemas.Cell{}
	switch {
	case escaped && r.scanner.IsNullMarker(sent):
		// The field has no value.
	case v.kind == asList:
		r.readList(v, sent, r.contract.Fields[field].Separator)
	case v.kind == asJSON:
		r.readJSON(field, sent, escaped)
	case isContainer(sent):
		r.readContainer(field, sent)
	case v.kind >= asString:
		if sent[0] == 't' || sent[0] == 'f' {
			v.fault = notText
			return
		}
		if v.kind == asString && r.contract.KeepsText() {
			v.bytes = r.exactText(sent)
			v.present = true
			return
		}
		v.bytes = r.text(sent, escaped)
		if v.kind == asCode && !isUpper(v.bytes) {
			v.bytes = pii.ToUpper(width.Fold.Bytes(v.bytes)) // ｅｕｒ is EUR too
		}
		v.present = len(v.bytes) > 0
	case sent[0] == '"' && r.contract.Fields[field].Encoding == schemas.Base64:
		r.readBase64(field, r.text(sent, escaped))
	case escaped && r.contract.Format == schemas.FormatRegistry && scan.IsEncodedBytes(sent):
		v.fault = isBytes
	default:
		text := r.text(sent, escaped)
		if len(text) > 0 && !cell.IsPlaceholder(text) {
			v.fault = r.parse(field, text, sent[0] != '"')
			v.present = v.fault == nil
		}
	}
}

// readContainer is for an object or a list, where one value belongs.
func (r *Router) readContainer(field int, sent []byte) {
	if r.contract.Fields[field].PII != "" {
		return // it is [] or {}, and holds nothing; any other has become a token
	}
	scalar := connect.Scalar(sent, r.contract.Fields[field].Type)
	if scalar == nil {
		r.values[field].fault = notScalar
		return
	}
	r.readValue(field, scalar, true)
}

// readJSON keeps a value as it is. A string that holds an object or a list, as a database's
// JSON column or a dump's cell does, stands for that.
func (r *Router) readJSON(field int, sent []byte, escaped bool) {
	v := &r.values[field]
	v.bytes = sent
	v.present = true
	if sent[0] != '"' {
		return
	}
	text := r.text(sent, escaped)
	v.present = len(text) > 0
	if scan.DocumentStart(sent) != 0 && r.scanner.IsStorable(text) {
		v.bytes = text
	}

	// A JSON column may also hold one value. In MongoDB's documents, which are aside, a string is just that.
	isColumn := r.contract.KeepsText() && v.origin == fromMessage && !r.scanner.Values[field].IsAside
	mayHideAnAddress := r.marksPII && bytes.Contains(text, []byte(`\u`))
	if isColumn && v.present && !mayHideAnAddress && !isContainer(text) && json.Valid(text) &&
		r.scanner.IsStorable(inList(text)) {
		v.bytes = text
	}
}

func inList(value []byte) []byte { return slices.Concat([]byte("["), value, []byte("]")) }

// unpadded is for comparing a value with those that a contract lists, which a CHAR column pads.
func (r *Router) unpadded(text []byte) []byte {
	if r.contract.KeepsText() {
		return cell.Trim(text)
	}
	return text
}

// exactText is text, with nothing trimmed. It is never nil.
func (r *Router) exactText(sent []byte) []byte {
	if sent[0] != '"' {
		return sent
	}
	inside := sent[1 : len(sent)-1]
	if bytes.IndexByte(inside, '\\') < 0 {
		return inside
	}
	return r.unescape(inside)
}

func (r *Router) readBase64(field int, text []byte) {
	if len(text) == 0 {
		return
	}
	v := &r.values[field]
	f := &r.contract.Fields[field]
	number, ok := connect.DecodeDecimal(string(text), f.Places())
	if !ok {
		v.fault = notBase64
		return
	}
	v.fault = r.parseNumber(v, f, []byte(number))
	v.present = v.fault == nil
}

// parse reads a truth value, a date, a time or a number into the field's value. A literal is JSON without quotes.
func (r *Router) parse(field int, text []byte, isLiteral bool) *cell.Fault {
	v := &r.values[field]
	t := r.contract.Fields[field].Type
	style := &r.style
	if r.styles != nil {
		style = &r.styles[field]
	}
	switch t {
	case schemas.Boolean:
		truth, fault := cell.Boolean(text)
		v.number = 0
		if truth {
			v.number = 1
		}
		return fault
	case schemas.Date, schemas.Timestamp:
		return r.parseMoment(field, text, &style.Calendar)
	default:
		plain, fault := r.plainNumber(text, isLiteral, style)
		if fault == nil {
			return r.parseNumber(v, &r.contract.Fields[field], plain)
		}
		f, ok := nonFinite(text)
		if ok && t == schemas.Float && r.contract.Format == schemas.FormatRegistry {
			v.float = f
			return nil
		}
		if t == schemas.Decimal && r.contract.Envelope != "" && !isLiteral && len(text)%4 == 0 {
			return mayBeConnects
		}
		return fault
	}
}

func (r *Router) parseMoment(field int, text []byte, calendar *cell.Calendar) *cell.Fault {
	f := &r.contract.Fields[field]
	moment, fault := calendar.Read(text, f.Unit)
	if fault != nil && fault.NeedsUnit {
		if before, ok := r.momentAsLanded(field, text, calendar); ok {
			moment = before
			fault = nil
		}
	}
	if fault != nil {
		return fault
	}

	r.values[field].number, fault = asColumn(moment, f.Type)
	return fault
}

// asColumn returns a moment as a date column or a timestamp column holds it.
func asColumn(m cell.Moment, t schemas.Type) (int64, *cell.Fault) {
	if t == schemas.Date {
		return m.Days(), nil
	}
	return m.Micros()
}

func (r *Router) plainNumber(text []byte, isLiteral bool, style *dump.Style) ([]byte, *cell.Fault) {
	if isLiteral && (text[0] == 't' || text[0] == 'f') {
		return nil, cell.NotNumber
	}
	// In JSON a point is a decimal point, even in quotes, unless the contract says otherwise.
	if isLiteral || r.styles == nil && style.Decimal.Empty() && cell.IsPlain(text) {
		return text, nil
	}
	// JSON is where bytes are sent as base64. One short value in thousands looks like money, as EUR1 does.
	// Of the longer ones, such as USD12345, it is one in millions.
	isShort := len(text) == len("EUR1")
	if r.styles == nil && isShort && cell.MayBeBase64(text) && cell.IsNumber(text) {
		return nil, maybeBase64
	}
	from := len(r.scratch)
	var fault *cell.Fault
	r.scratch, fault = cell.Plain(r.scratch, text, style.Decimal)
	return r.scratch[from:], fault
}

func (r *Router) parseNumber(v *value, f *schemas.Field, plain []byte) (fault *cell.Fault) {
	switch f.Type {
	case schemas.Integer:
		v.number, fault = cell.Integer(plain)
	case schemas.Float:
		v.float, fault = cell.Float(plain)
	default:
		var stored [16]byte
		stored, fault = cell.Decimal(plain, f.Places())
		r.scratch = append(r.scratch, stored[:]...)
		v.bytes = r.scratch[len(r.scratch)-len(stored):]
	}
	return fault
}

func (r *Router) readList(v *value, sent []byte, separator string) {
	v.list = v.list[:0]
	if v.list == nil {
		v.list = [][]byte{} // nil would be stored as NULL
	}
	add := func(element []byte) {
		if isNotText(element) {
			v.fault = notFlatList
			return
		}
		if element[0] == 'n' { // null
			return
		}
		if r.contract.KeepsText() {
			v.list = append(v.list, r.exactText(element))
		} else if text := r.text(element, true); len(text) > 0 {
			v.list = append(v.list, text)
		}
	}
	switch {
	case sent[0] == '[':
		for element := range scan.Elements(sent) {
			add(element)
		}
	case sent[0] == '"' && separator != "":
		for part := range bytes.SplitSeq(r.text(sent, true), []byte(separator)) {
			element := cell.Trim(part)
			if len(element) > 0 {
				v.list = append(v.list, element)
			}
		}
	default:
		add(sent)
	}
	v.present = v.fault == nil && (sent[0] == '[' || len(v.list) > 0)
}

func isNotText(sent []byte) bool { return isContainer(sent) || sent[0] == 't' || sent[0] == 'f' }

func isContainer(sent []byte) bool { return sent[0] == '{' || sent[0] == '[' }

// text returns a string's trimmed text, or any other scalar as it was sent.
func (r *Router) text(sent []byte, escaped bool) []byte {
	if sent[0] != '"' {
		return sent
	}
	text := sent[1 : len(sent)-1]
	if escaped {
		text = r.unescape(text)
	}
	text = cell.Trim(text)
	if r.styles != nil {
		return cell.Unguard(text)
	}
	return text
}

// asText returns a value of a subject's type as text.
func (r *Router) asText(v *value) []byte {
	if v.kind != asInt {
		return v.bytes
	}
	from := len(r.scratch)
	r.scratch = strconv.AppendInt(r.scratch, v.number, 10)
	return r.scratch[from:]
}

func (r *Router) unescape(inside []byte) []byte {
	from := len(r.scratch)
	r.scratch = scan.Unescape(r.scratch, inside)
	return r.scratch[from:]
}

// isUpper may say false for text in upper case, which only costs the slow path.
func isUpper(text []byte) bool {
	// Adding this to a byte from a on sets its top bit, if that is not set already.
	const each = 0x0101010101010101
	const toTopBit = each * (0x80 - 'a')

	// The last word may overlap the one before, which spares a loop over the odd bytes.
	var seen uint64
	switch size := len(text); {
	case size >= 8:
		for at := 0; at < size-8; at += 8 {
			word := binary.LittleEndian.Uint64(text[at:])
			seen |= word | (word + toTopBit)
		}
		word := binary.LittleEndian.Uint64(text[size-8:])
		seen |= word | (word + toTopBit)
	case size >= 4:
		word := uint64(binary.LittleEndian.Uint32(text))<<32 | uint64(binary.LittleEndian.Uint32(text[size-4:]))
		seen = word | (word + toTopBit)
	case size > 0:
		return max(text[0], text[size/2], text[size-1]) < 'a'
	}
	return seen&(each*0x80) == 0
}

// nonFinite reads the floats that Avro and Protobuf have, and that JSON can only spell as strings.
func nonFinite(text []byte) (float64, bool) {
	switch string(text) {
	case "NaN":
		return math.NaN(), true
	case "Infinity":
		return math.Inf(1), true
	case "-Infinity":
		return math.Inf(-1), true
	}
	return 0, false
}
