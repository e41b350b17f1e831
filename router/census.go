package router

import (
	"bytes"
	"hash"
	"slices"
	"time"

	"bronzed/router/internal/cell"
	"bronzed/router/internal/scan"
	"bronzed/schemas"
)

// tally is the census of the rows being gathered, in the form that is quickest to count in.
type tally struct {
	rows   int64
	newest time.Time
	known  []knownValues
	strays map[strayKey]*schemas.Stray
	names  map[int]int // how many of the strays have one, by field
	// byKey spares the usual undeclared key a look-up by name.
	byKey   map[*scan.Key]*schemas.Stray
	lastRow map[*schemas.Stray]int64 // the latest that counted for an undeclared key

	checksums map[strayKey]string // of the contract's rules, by kind and field
	mac       hash.Hash           // for the strays' hashes; nil on a source without a vault

	// Of the current row, and only once a name has needed them. See findPersonalWords and placeOfKey.
	personalWords    [][]byte
	hasPersonalWords bool
	keyPlaces        map[string][]int
}

type knownValues struct {
	field  int
	values []string
	rows   []int64
}

type strayKey struct {
	kind  schemas.StrayKind
	field int // -1 for an undeclared key
	name  string
}

// More than a Census keeps of a field, so that the commonest are among them.
const maxNamesTallied = 500

func newTally(c *schemas.Contract, tokenKey []byte) tally {
	t := tally{
		strays:    map[strayKey]*schemas.Stray{},
		names:     map[int]int{},
		byKey:     map[*scan.Key]*schemas.Stray{},
		lastRow:   map[*schemas.Stray]int64{},
		checksums: map[strayKey]string{},
	}
	if c.HasVault() {
		t.mac = newStrayMAC(tokenKey)
	}
	for i, field := range c.Fields {
		if len(field.Known) > 0 && field.PII == "" {
			known := knownValues{field: i, values: field.Known, rows: make([]int64, len(field.Known))}
			t.known = append(t.known, known)
		}
	}
	return t
}

// count adds the current row to the census: which fields it fills, and where it strays from the contract.
func (r *Router) count(lane int) {
	t := &r.tally
	t.hasPersonalWords = false
	t.keyPlaces = nil
	t.rows++
	if !t.newest.After(r.record.Timestamp) {
		t.newest = r.record.Timestamp
	}

	for i := range r.values {
		v := &r.values[i]
		switch {
		case v.origin == fromDefault:
		case v.present || v.origin == unchanged:
			v.filled++
		case v.fault != nil:
			v.filled++
			r.countUnusable(i)
		}
	}
	for _, field := range r.rules[lane].required {
		v := &r.values[field]
		if !v.present && v.fault == nil && v.origin != unchanged {
			r.stray(strayKey{schemas.Missing, field, ""}).Rows++
		}
	}
	for i := range t.known {
		r.countKnown(&t.known[i])
	}
	r.countUndeclared()
}

func (r *Router) countUnusable(field int) {
	s := r.stray(strayKey{schemas.WrongType, field, ""})
	s.Rows++
	if s.SentAs != "" {
		return
	}

	fault := r.values[field].fault
	switch {
	case fault == twoValues:
		s.SentAs = schemas.SentTwice
	case fault.NeedsUnit:
		s.SentAs = schemas.SentAsCount
	case fault.Ambiguous:
		s.SentAs = schemas.SentAmbiguously
	case r.values[field].origin == fromOutside:
		s.SentAs = string(schemas.String)
	default:
		s.SentAs = r.typeOf(r.scanner.Text(&r.scanner.Values[field]))
	}
}

func (r *Router) countKnown(known *knownValues) {
	v := &r.values[known.field]
	if !v.present {
		return
	}
	switch {
	case v.kind == asList:
		for i, element := range v.list {
			r.countValue(known, element, i)
		}
	case v.kind >= asString || r.contract.Fields[known.field].Type == schemas.Integer:
		r.countValue(known, r.asText(v), 0)
	}
}

// countValue takes the value's index in its list, or 0.
func (r *Router) countValue(known *knownValues, value []byte, index int) {
	value = r.unpadded(value)
	for i, candidate := range known.values {
		if string(value) == candidate {
			known.rows[i]++
			return
		}
	}

	s := r.namedStray(strayKey{schemas.UnknownValue, known.field, string(value)}, value)
	s.Rows++
	if needsSighting(s) {
		r.addSighting(s, []int{index})
	}
}

// countUndeclared counts a row once for a name, however many of a list's objects have the key,
// and once among the unnamed.
func (r *Router) countUndeclared() {
	for _, member := range r.scanner.Undeclared {
		s := r.tally.byKey[member.Key]
		if s == nil {
			s = r.namedStray(strayKey{schemas.Undeclared, -1, member.Key.Path()}, []byte(member.Key.Stored()))
			if s.Name != "" && s.SentAs == "" {
				s.SentAs = r.typeOf(member.Sent)
				if member.Key.LeadsOn() {
					s.Shape = schemas.ShapeOf(member.Sent)
				}
			}
			if s.Hash != "" {
				s.In = member.Key.Parent()
			}
			if len(r.tally.byKey) < maxNamesTallied {
				r.tally.byKey[member.Key] = s
			}
		}
		if r.tally.lastRow[s] == r.tally.rows {
			continue
		}

		r.tally.lastRow[s] = r.tally.rows
		s.Rows++
		if needsSighting(s) {
			r.addSighting(s, r.placeOfKey(member.Key.Stored()))
		}
	}
}

func (r *Router) stray(key strayKey) *schemas.Stray {
	s := r.tally.strays[key]
	if s == nil {
		s = &schemas.Stray{Kind: key.kind, Name: key.name, Partition: r.record.Partition, Offset: r.record.Offset}
		if key.field >= 0 {
			s.Field = r.contract.Fields[key.field].Name
		}
		if key.kind == schemas.WrongType || key.kind == schemas.Missing {
			s.RuleChecksum = r.ruleChecksum(key)
		}
		r.tally.strays[key] = s
	}
	return s
}

// ruleChecksum remembers its answers, since that for undeclared keys goes through every field.
func (r *Router) ruleChecksum(key strayKey) string {
	key.name = ""
	checksum, isKnown := r.tally.checksums[key]
	if !isKnown {
		checksum = r.contract.RuleChecksum(key.kind, key.field)
		r.tally.checksums[key] = checksum
	}
	return checksum
}

// typeOf names a type that would hold a JSON value. In a dump, where all is text, it goes by looks.
func (r *Router) typeOf(sent []byte) string {
	text := r.text(sent, true)
	_, notBoolean := cell.Boolean(text)
	switch {
	case sent[0] == '{' || sent[0] == '[' && slices.ContainsFunc(slices.Collect(scan.Elements(sent)), isNotText):
		return schemas.SentAsObject
	case sent[0] == '[':
		return string(schemas.List)
	case sent[0] == 't' || sent[0] == 'f' || r.styles != nil && len(text) > 1 && notBoolean == nil:
		return string(schemas.Boolean)
	case sent[0] != '"' || r.styles != nil && cell.IsPlain(text):
		return string(schemas.Decimal)
	case cell.IsISO(text) && bytes.ContainsRune(text, ':'):
		return string(schemas.Timestamp)
	case cell.IsISO(text):
		return string(schemas.Date)
	}
	return string(schemas.String)
}

// takeCensus returns the tally as a Census, and starts another.
func (r *Router) takeCensus() schemas.Census {
	t := &r.tally
	c := schemas.Census{
		Rows:   t.rows,
		Newest: t.newest.UTC(),
		Filled: make(map[string]int64, len(r.values)),
		Known:  map[string]map[string]int64{},
	}
	for i := range r.values {
		c.Filled[r.contract.Fields[i].Name] = r.values[i].filled
		r.values[i].filled = 0
	}
	for _, known := range t.known {
		counts := make(map[string]int64, len(known.values))
		for i, value := range known.values {
			counts[value] += known.rows[i]
		}
		c.Known[r.contract.Fields[known.field].Name] = counts
		clear(known.rows)
	}
	for _, s := range t.strays {
		if s.Hash != "" {
			s.Name = ""
		}
		c.Strays = append(c.Strays, *s)
	}
	c.SortStrays() // so that the same records give the same census

	t.rows = 0
	t.newest = time.Time{}
	clear(t.strays)
	clear(t.names)
	clear(t.byKey)
	clear(t.lastRow)
	return c
}
