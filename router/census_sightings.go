package router

import (
	"bytes"
	"crypto/hmac"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"hash"
	"iter"
	"slices"

	"github.com/go-json-experiment/json/jsontext"

	"bronzed/router/internal/dump"
	"bronzed/router/internal/scan"
	"bronzed/router/originals"
	"bronzed/schemas"
)

// No rule on spelling tells a new value from somebody's name. So on a source with a vault, a census has a hash of
// each name, and where in the batch's rows it stands. This file notes those places, and reads names back from them.

// newStrayMAC derives a key of its own, so that no hash in the ledger is the start of a token.
func newStrayMAC(tokenKey []byte) hash.Hash {
	key := sha256.Sum256(append([]byte("bronzed census\x00"), tokenKey...))
	return hmac.New(sha256.New, key[:])
}

func (t *tally) hashOf(s *schemas.Stray) string {
	const hashBytes = 5 // enough to tell apart the thousands that a survey meets
	t.mac.Reset()
	fmt.Fprintf(t.mac, "%s\x00%s\x00%s", s.Kind, s.Field, s.Name)
	return hex.EncodeToString(t.mac.Sum(nil)[:hashBytes])
}

// needsSighting is true at a stray's 1st, 2nd, 4th row and so on. The first row may be erased, or be in
// the vault's quarantine, so a later one is kept too, and it is too costly to note each.
func needsSighting(s *schemas.Stray) bool { return s.Hash != "" && s.Rows&(s.Rows-1) == 0 }

func (r *Router) addSighting(s *schemas.Stray, place []int) {
	here := schemas.Sighting{Partition: r.record.Partition, Offset: r.record.Offset, Row: r.row, Place: place}
	s.Seen = append(s.Seen[:min(len(s.Seen), 1)], here)
}

// placeOfKey returns where one of the current row's undeclared keys stands. Only its text is wanted, so of
// several places it takes the shallowest, which a later contract is least likely to hide.
func (r *Router) placeOfKey(key string) []int {
	t := &r.tally
	if t.keyPlaces != nil {
		return t.keyPlaces[key]
	}

	t.keyPlaces = make(map[string][]int, len(r.scanner.Undeclared))
	for _, member := range r.scanner.Undeclared {
		t.keyPlaces[member.Key.Stored()] = nil
	}
	for text, place := range keysIn(r.scanner.JSON) {
		best, isWanted := t.keyPlaces[string(text)]
		if isWanted && (best == nil || len(place) < len(best)) {
			t.keyPlaces[string(text)] = slices.Clone(place)
		}
	}
	return t.keyPlaces[key]
}

// keysIn yields the keys of an object at any depth, with their places. Both are valid until the next.
func keysIn(object []byte) iter.Seq2[[]byte, []int] {
	return func(yield func([]byte, []int) bool) {
		const quotedLevels = 4 // of JSON in a string, which a path may lead into
		walkKeys(bytes.TrimPrefix(object, []byte(scan.BOM)), nil, quotedLevels, yield)
	}
}

// walkKeys reads JSON that stands at a place, as far as it is valid. It returns false if yield has.
func walkKeys(text []byte, outer []int, quotedLevels int, yield func([]byte, []int) bool) bool {
	decoder := jsontext.NewDecoder(bytes.NewBuffer(text),
		jsontext.AllowInvalidUTF8(true), jsontext.AllowDuplicateNames(true))
	var place []int
	var key []byte
	for {
		if decoder.PeekKind() != '"' {
			if _, err := decoder.ReadToken(); err != nil {
				return true
			}
			continue
		}
		quoted, err := decoder.ReadValue()
		if err != nil {
			return true
		}

		container, tokens := decoder.StackIndex(decoder.StackDepth())
		isKey := container == '{' && tokens%2 == 1
		if !isKey && (quotedLevels == 0 || scan.DocumentStart(quoted) == 0) {
			continue
		}
		place = appendPlace(append(place[:0], outer...), decoder)
		key = scan.Unescape(key[:0], quoted[1:len(quoted)-1])
		if isKey && !yield(key, place) || !isKey && !walkKeys(key, place, quotedLevels-1, yield) {
			return false
		}
	}
}

// appendPlace appends the place of what a decoder has last read.
func appendPlace(place []int, decoder *jsontext.Decoder) []int {
	for depth := 1; depth <= decoder.StackDepth(); depth++ {
		container, tokens := decoder.StackIndex(depth)
		index := int(tokens) - 1
		if container == '{' {
			index /= 2 // a member is a key and a value
		}
		place = append(place, index)
	}
	return place
}

// StrayName reads a stray's name at a place in a bronze or quarantine row, which is given by its columns.
// It returns "" if the row no longer has it. It needs neither the row's vault row nor the vault's key.
func (p Replayer) StrayName(stray *schemas.Stray, place []int, row map[string]any) string {
	if len(place) == 0 {
		return ""
	}
	object, hasLanded := row[schemas.RawJSONColumn].(string)
	if !hasLanded {
		object = string(p.beginQuarantined(row))
	}

	var name []byte
	switch {
	case stray.Kind == schemas.Undeclared:
		name = keyAt([]byte(object), place)
	case hasLanded:
		name = p.router.unpadded(elementOf(row[stray.Field], place[0]))
	default:
		name = p.router.unpadded(p.valueIn([]byte(object), stray.Field, place[0]))
	}
	if len(name) == 0 || !isShowable(name) {
		return ""
	}
	return schemas.KeyName(stray.In, string(name))
}

func keyAt(object []byte, wanted []int) []byte {
	for key, place := range keysIn(object) {
		if slices.Equal(place, wanted) {
			return key
		}
	}
	return nil
}

func elementOf(column any, index int) []byte {
	list, isList := column.([]string)
	switch {
	case isList && index >= 0 && index < len(list):
		return []byte(list[index])
	case isList || column == nil:
		return nil
	}
	return fmt.Append(nil, column)
}

// beginQuarantined makes a quarantine row's record the current one, and returns the row as JSON.
func (p Replayer) beginQuarantined(row map[string]any) []byte {
	column := func(name string) []byte {
		if text, isText := row[name].(string); isText {
			return []byte(text)
		}
		content, _ := row[name].([]byte)
		return content
	}
	r := p.router
	record := &Record{Key: column(schemas.KeyColumn), Value: column(schemas.PayloadColumn)}
	record.Headers, _ = originals.ParseHeaders(
		column(schemas.HeadersColumn),
	) // without them, a header's field has no value
	r.begin(record)

	learnt, isOfDump := dump.ParseLearnt(column(schemas.CSVDialectColumn))
	if !isOfDump || learnt.Encoding == "" {
		return record.Value
	}
	header := column(schemas.CSVHeaderColumn)
	d, line := r.dumps.Reopen(learnt, r.dialect, header, record.Value, record.Timestamp)
	if line == nil || line.Fault != nil {
		return nil
	}
	r.styles = d.Styles
	return r.asObject(line)
}

// valueIn returns a field's value as its column would have it, or an element of that.
func (p Replayer) valueIn(object []byte, field string, index int) []byte {
	r := p.router
	i := r.contract.FieldIndex(field)
	if i < 0 || !p.readsAsRow(object) || !r.values[i].present {
		return nil
	}
	v := &r.values[i]
	if v.kind != asList {
		return r.asText(v)
	}
	if index < 0 || index >= len(v.list) {
		return nil
	}
	return v.list[index]
}
