// Package router turns records into rows in lanes: typed, tokenised and split
// as the source's contract says. It does no I/O and reads no clock.
//
// A record from Kafka goes this way:
//
//	router.go     tells its format
//	format_*.go   make a JSON object of each of its rows; internal/scan reads that, and puts in the tokens
//	values.go     types the contract's fields; outside.go fills those that come from the key or a header
//	debezium.go   reads the rest of a change event, and wrapper.go the schema that Kafka Connect sends along
//	rows.go       adds the row to its lane or to quarantine; vault.go keeps what the tokens replaced
//	erased.go     holds back what erased people have sent; index.go lists what a later erasure finds the row by
//
// CONTRIBUTING.md has the steps for a new format, which start in routeMessage. A new kind of personal
// data goes in internal/pii. Records that did not come straight from Kafka branch off in provenance.go.
package router

import (
	"cmp"
	"fmt"
	"iter"
	"slices"

	"bronzed/router/erasure"
	"bronzed/router/internal/dump"
	"bronzed/router/internal/kafkakey"
	"bronzed/router/internal/pii"
	"bronzed/router/internal/scan"
	"bronzed/router/originals"
	"bronzed/router/reject"
	"bronzed/schemas"
	"bronzed/schemas/personal"
)

// Limits bound what a record may be. Past one, it is quarantined.
type Limits struct {
	MessageBytes int
	RowBytes     int
	Nesting      int
	Columns      int
}

// Options configure a Router. A number left at zero takes its default.
type Options struct {
	TokenKey []byte // makes the tokens; a source with a vault needs it
	Limits   Limits
	Erased   *erasure.List // may be nil
	// PortionBytes is about how much Route gathers before it yields.
	PortionBytes int
}

// Router routes the records of one source. It keeps buffers between calls, so
// each goroutine needs its own.
type Router struct {
	contract     *schemas.Contract
	limits       Limits
	portionBytes int
	tokens       *pii.Tokeniser // nil on a source without a vault
	finder       pii.Finder
	marksPII     bool
	scope        personal.Scope // what the source's name says of its rows
	searches     []pii.Search   // by field
	people       *erasure.Reader
	erased       *suppression // nil if nobody is erased
	scanner      *scan.Scanner
	keyScanner   *scan.Scanner
	dumps        *dump.Reader
	valueSchemas schemaCache
	keySchemas   schemaCache
	rules        []rule
	defaults     []fieldDefault
	outside      []int // the fields that have a path to the key or a header
	keyFields    []int
	personal     []int // the PII fields
	subject      []int // the fields that name a person
	identifying  []int // those, and the addresses and numbers

	// About the portion that is being gathered.
	out       *schemas.Rows
	tally     tally
	gathered  int // about how many bytes out holds
	yield     func(*schemas.Rows) bool
	abandoned bool // yield has returned false

	// About the current record.
	record      *Record
	dialect     *schemas.Dialect // its producer's
	isTombstone bool
	row         int // the number of its next row
	envelope    envelope
	key         currentKey
	styles      []dump.Style // the columns' styles, if the record is a dump
	style       dump.Style   // the style otherwise
	// dumpIsPersonal is nil until a quarantined row has needed to know.
	dumpIsPersonal *bool

	// About the current row.
	values    []value
	change    change
	landed    [][]byte // its StoredRow's Typed, if it is routed again
	scratch   []byte   // holds what values point to, if it is not in the row's JSON
	rowJSON   []byte
	cellKeys  []cellKey
	originals originals.Row
	edits     []byte
}

// currentKey is the current record's Kafka key, as fields are read from it.
type currentKey struct {
	sent kafkakey.Key
	// These say what the key's scanner has made of it.
	isScanned, isObject bool
}

// rule is a lane's rule with its names looked up.
type rule struct {
	field    int // -1 for the last lane
	in       []string
	required []int
}

// New returns a Router for a source.
func New(c *schemas.Contract, opts Options) (*Router, error) {
	r := &Router{
		contract: c,
		limits: Limits{
			MessageBytes: cmp.Or(opts.Limits.MessageBytes, 64_000_000),
			RowBytes:     cmp.Or(opts.Limits.RowBytes, 16_000_000),
			Nesting:      cmp.Or(opts.Limits.Nesting, 128),
			Columns:      cmp.Or(opts.Limits.Columns, 16_384),
		},
		portionBytes: cmp.Or(opts.PortionBytes, 1<<20),
		finder:       pii.NewFinder(c.Privacy.Regions()),
		people:       erasure.NewReader(c),
		marksPII:     c.MarksPII(),
		scope:        personal.ScopeOf(c.Name),
		tally:        newTally(c, opts.TokenKey),
		values:       make([]value, len(c.Fields)),
	}

	if c.HasVault() {
		if len(opts.TokenKey) != KeyBytes {
			return nil, fmt.Errorf("source %s has a vault, and needs a key of %d bytes to make tokens",
				c.Name, KeyBytes)
		}
		r.tokens = pii.NewTokeniser(opts.TokenKey)
		if opts.Erased != nil {
			r.erased = newSuppression(c, opts)
		}
	}
	r.scanner = scan.New(c, r.tokens, r.limits.Nesting, r.limits.RowBytes)
	r.keyScanner = scan.New(c, r.tokens, r.limits.Nesting, r.limits.RowBytes)
	r.dumps = dump.NewReader(c, r.limits.Columns)
	r.valueSchemas = schemaCache{contract: c, payload: c.Places().Message}
	r.keySchemas = schemaCache{contract: c, payload: c.Places().Key}

	for i, field := range c.Fields {
		r.values[i].kind = kindOf[field.Type]
		r.searches = append(r.searches, scan.SearchOfField(c, &field))
		if field.PII != "" {
			r.personal = append(r.personal, i)
			r.originals.Columns = append(r.originals.Columns, originals.Column{Name: field.Name})
		}
		if field.ReadsOutside() {
			r.outside = append(r.outside, i)
		}
	}
	for _, name := range c.Key {
		r.keyFields = append(r.keyFields, c.FieldIndex(name))
	}
	for _, name := range c.Privacy.Subject {
		r.subject = append(r.subject, c.FieldIndex(name))
	}
	for _, field := range r.people.Fields() {
		r.identifying = append(r.identifying, c.FieldIndex(field.Name))
	}
	for _, lane := range c.Rules {
		r.rules = append(r.rules, newRule(c, lane))
	}
	if err := r.readDefaults(); err != nil {
		return nil, err
	}
	return r, nil
}

// Check finds the faults of a contract that only a router can: defaults that their fields cannot hold.
func Check(c *schemas.Contract) error {
	_, err := New(c, Options{TokenKey: make([]byte, KeyBytes)})
	return err
}

func newRule(c *schemas.Contract, lane schemas.LaneRule) rule {
	r := rule{field: -1}
	if lane.When != nil {
		r.field = c.FieldIndex(lane.When.Field)
		r.in = lane.When.In
	}
	for i, field := range c.Fields {
		if field.Required || slices.Contains(field.RequiredIn, lane.Name) {
			r.required = append(r.required, i)
		}
	}
	return r
}

// Limits returns the limits in force, defaults included.
func (r *Router) Limits() Limits { return r.limits }

// Route yields the rows of records, in order and a portion at a time, so that a
// large dump needs no more memory than a small one. Every record gives at least
// one row. The rows do not point into the records, and the caller releases them.
func (r *Router) Route(records []Record) iter.Seq[*schemas.Rows] {
	return func(yield func(*schemas.Rows) bool) {
		r.yield = yield
		r.abandoned = false
		r.startPortion()

		for i := 0; i < len(records) && !r.abandoned; i++ {
			r.route(&records[i])
		}
		r.release()

		r.out.Census = r.takeCensus()
		if r.gathered == 0 || r.abandoned {
			r.out.Release()
			return
		}
		yield(r.out)
	}
}

func (r *Router) startPortion() {
	r.out = r.contract.NewRows()
	r.gathered = 0
}

func (r *Router) route(record *Record) {
	r.begin(record)
	r.readEnvelope()

	var fault *reject.Fault
	switch {
	case len(record.Value) > r.limits.MessageBytes:
		fault = tooLarge("message", len(record.Value), "limits.message_size")
	case record.Provenance != nil:
		fault = r.routeWithProvenance(record.Provenance)
	default:
		fault = r.routeMessage()
	}
	if fault != nil {
		r.addQuarantined(fault, record.Value, nil, nil)
	}
}

// begin makes a record the current one.
func (r *Router) begin(record *Record) {
	r.record = record
	dialect := record.Dialect(r.contract)
	if dialect != r.dialect { // no value changes the style, so it serves the next record too
		r.dialect = dialect
		r.style = dump.NewStyle(dialect, record.Timestamp)
	}
	r.style.Calendar.Sent = record.Timestamp
	r.key = currentKey{}
	r.key.sent.Text = record.Key
	r.isTombstone = false
	r.row = 0
	r.styles = nil
	r.dumpIsPersonal = nil
	r.landed = nil
}

// routeMessage adds the current record's rows, or says why it must be quarantined whole.
func (r *Router) routeMessage() *reject.Fault {
	switch {
	case r.record.Value == nil:
		return r.routeTombstone()
	case r.isDump():
		return r.routeDump(nil)
	default:
		return r.routeObject(r.record.Value)
	}
}

// release drops all that points into the records, and the buffers that a large one
// has stretched. An idle router would otherwise hold on to a whole fetch.
func (r *Router) release() {
	r.record = nil
	r.landed = nil
	r.envelope.key = nil
	r.envelope.kept = nil
	r.key = currentKey{}
	r.originals = originals.Row{Columns: r.originals.Columns}
	for i := range r.originals.Columns {
		r.originals.Columns[i].Value = nil
	}
	for i := range r.values {
		v := &r.values[i]
		clear(v.list[:cap(v.list)])
		v.bytes = nil
		v.original = nil
	}

	const maxKeptBytes = 1 << 20
	for _, buffer := range []*[]byte{&r.scratch, &r.rowJSON, &r.edits} {
		if cap(*buffer) > maxKeptBytes {
			*buffer = nil
		}
	}
	r.finder.Release()
	r.people.Release()
	r.scanner.Release(maxKeptBytes)
	r.keyScanner.Release(maxKeptBytes)
}

func tooLarge(what string, size int, setting string) *reject.Fault {
	return &reject.Fault{
		Reason: reject.TooLarge,
		Detail: fmt.Sprintf("the %s has %d bytes, more than %s allows", what, size, setting),
	}
}
