package schemas

import (
	"cmp"
	"fmt"
	"hash/crc32"
	"slices"
	"strings"
	"time"
)

// Census counts how rows compare with their contract. It is bounded, and is stored in ledger entries.
// No erasure reaches those, so on a source with a vault it has no text that a producer chose.
type Census struct {
	Rows int64 `json:"rows"` // that could be parsed, tombstones aside
	// Newest is the latest of their Kafka timestamps, which dates a backlog.
	Newest time.Time                   `json:"newest,omitzero"`
	Filled map[string]int64            `json:"filled,omitempty"` // rows that were sent with a value, for every field
	Known  map[string]map[string]int64 `json:"known,omitempty"`  // rows by field, for every known value
	Strays []Stray                     `json:"strays,omitempty"`
}

// StrayKind is a way in which a row can differ from its contract.
type StrayKind string

// The kinds.
const (
	Undeclared   StrayKind = "undeclared"    // a key that fills no field
	WrongType    StrayKind = "wrong_type"    // a field that was sent, and is of no use
	Missing      StrayKind = "missing"       // a required field that was not sent
	UnknownValue StrayKind = "unknown_value" // a value that is not among its field's known ones
)

// What a Stray can be sent as, besides a Type.
const (
	SentAsObject    = "object"
	SentAmbiguously = "ambiguous" // a dialect would settle it
	SentAsCount     = "count"     // a number for a date or a time, which a unit would settle
	SentTwice       = "twice"
)

// Stray counts the rows that differ from the contract in one way.
type Stray struct {
	Kind  StrayKind `json:"kind"`
	Field string    `json:"field,omitempty"`
	// Name is the undeclared key, or its path if it is nested, or the unknown value. It is empty for those
	// that look personal, and for those past the limit.
	Name string `json:"name,omitempty"`
	Rows int64  `json:"rows"`

	// On a source with a vault, these take the place of Name. Hash tells names apart, under the vault's key.
	// In is the contract's path to the object that has a nested key. Seen has the first row, and a later one.
	Hash string     `json:"hash,omitempty"`
	In   string     `json:"in,omitempty"`
	Seen []Sighting `json:"seen,omitempty"`

	// Shape is set for a key that paths lead into, if its value was of a shape that they cannot.
	Shape Shape `json:"shape,omitempty"`

	// Of the first such row.
	SentAs    string `json:"sent_as,omitempty"` // a type that would hold it
	Partition int32  `json:"partition"`
	Offset    int64  `json:"offset"`
	// RuleChecksum is of the contract's rules when this was counted,
	// so that drift can pass over an older contract's strays.
	RuleChecksum string `json:"under,omitempty"`
}

// Shape is what kind of JSON a value is, as far as a path can tell.
type Shape string

// The shapes.
const (
	ObjectShape Shape = "object"
	ListShape   Shape = "list"
	ScalarShape Shape = "scalar"
)

// ShapeOf returns that of a JSON value.
func ShapeOf(value []byte) Shape {
	switch value[0] {
	case '{':
		return ObjectShape
	case '[':
		return ListShape
	}
	return ScalarShape
}

// Sighting says where in a batch a stray's name can be read. It needs no key, and holds after a rewrite.
type Sighting struct {
	Partition int32 `json:"partition"`
	Offset    int64 `json:"offset"`
	Row       int   `json:"row,omitempty"`
	// Place counts from 0. For a key, [2,0] is the first member of the row's third. For a value, it has
	// the element of a list.
	Place []int `json:"place,omitempty"`
}

// Label tells a stray from the others of its kind and field. It is empty for those that are counted together.
func (s Stray) Label() string {
	if s.Name == "" && s.Hash != "" {
		return "#" + s.Hash
	}
	return s.Name
}

// WithoutName returns the stray as one of those that are counted together.
func (s Stray) WithoutName() Stray {
	return Stray{Kind: s.Kind, Field: s.Field, Rows: s.Rows, Partition: s.Partition, Offset: s.Offset}
}

// KeyName returns the Name of an undeclared key, in the object at a path.
func KeyName(in, key string) string {
	if in == "" {
		return key
	}
	return Step{Key: key}.After(in)
}

func (s *Stray) isNamed() bool { return s.Name != "" || s.Hash != "" }

// hasNameOf also holds for a stray that an older entry names, once the other's name has been read.
func (s *Stray) hasNameOf(other *Stray) bool {
	return s.Name == other.Name && (s.Name != "" || s.Hash == other.Hash)
}

func (s *Stray) add(later *Stray) {
	s.Rows += later.Rows
	s.Hash = cmp.Or(later.Hash, s.Hash)
	if len(s.Seen) > 0 && len(later.Seen) > 0 {
		s.Seen = []Sighting{s.Seen[0], later.Seen[len(later.Seen)-1]}
	}
}

// MaxStrayNames bounds the names that a Census keeps: of undeclared keys, and of each field's values.
const MaxStrayNames = 25

// RuleChecksum is a checksum of the rules that decide whether a row strays in one way. Undeclared takes no field.
func (c *Contract) RuleChecksum(kind StrayKind, field int) string {
	var rules []byte
	switch kind {
	case Undeclared:
		rules = fmt.Append(rules, c.Extra)
		for _, f := range c.Fields {
			rules = fmt.Append(rules, f.Name, f.Aliases, f.Path)
		}
	case UnknownValue:
		rules = fmt.Append(rules, c.Fields[field].Known)
	default:
		rules = c.rulesOfField(kind, &c.Fields[field])
	}
	return fmt.Sprintf("%08x", crc32.ChecksumIEEE(rules))
}

// rulesOfField spells out what decides whether a field is Missing, or else whether it is of the WrongType.
func (c *Contract) rulesOfField(kind StrayKind, f *Field) []byte {
	text := fmt.Append(nil, f.Aliases, f.Required, f.RequiredIn)
	if kind != Missing {
		text = fmt.Append(nil, f.Aliases, f.Type)
		text = append(text, f.Unit...)
		for _, p := range append([]Producer{{Dialect: c.Dialect}}, c.Producers...) {
			if f.Type.IsNumeric() {
				text = append(text, p.Dialect.Decimal...)
			} else if f.Type.IsTemporal() {
				text = append(text, p.Dialect.Dates...)
			}
		}
	}
	// Only what is set counts, so that the checksums in the ledger stay those of their contracts.
	text = append(text, strings.Join(f.Path, ",")...)
	if kind != Missing && f.Scale != nil {
		text = fmt.Append(text, *f.Scale, f.Encoding)
	}
	return text
}

// Add counts later rows in.
func (c *Census) Add(more *Census) {
	c.Rows += more.Rows
	if more.Newest.After(c.Newest) {
		c.Newest = more.Newest
	}
	c.Filled = addCounts(c.Filled, more.Filled)
	for field, counts := range more.Known {
		if c.Known == nil {
			c.Known = map[string]map[string]int64{}
		}
		c.Known[field] = addCounts(c.Known[field], counts)
	}
	for _, stray := range more.Strays {
		c.AddStray(stray)
	}
}

func addCounts(sums, more map[string]int64) map[string]int64 {
	if sums == nil {
		sums = map[string]int64{}
	}
	for name, n := range more {
		sums[name] += n
	}
	return sums
}

// AddStray counts a stray in. Past the limit the rarest loses its name, so a
// flood of one-off names cannot hide one that is in every row.
func (c *Census) AddStray(next Stray) {
	named := 0
	rarest := -1
	for i := range c.Strays {
		s := &c.Strays[i]
		if s.Kind != next.Kind || s.Field != next.Field {
			continue
		}
		if s.hasNameOf(&next) {
			s.add(&next)
			return
		}
		if !s.isNamed() {
			continue
		}

		named++
		if rarest < 0 || s.Rows < c.Strays[rarest].Rows {
			rarest = i
		}
	}

	if !next.isNamed() || named < MaxStrayNames {
		c.Strays = append(c.Strays, next)
		return
	}

	// The rarer of the two is counted without its name.
	if next.Rows > c.Strays[rarest].Rows {
		next, c.Strays[rarest] = c.Strays[rarest], next
	}
	c.AddStray(next.WithoutName())
}

// SortStrays orders them by kind, field and name.
func (c *Census) SortStrays() {
	slices.SortFunc(c.Strays, func(a, b Stray) int {
		return cmp.Or(cmp.Compare(a.Kind, b.Kind), cmp.Compare(a.Field, b.Field),
			cmp.Compare(a.Name, b.Name), cmp.Compare(a.Hash, b.Hash))
	})
}
