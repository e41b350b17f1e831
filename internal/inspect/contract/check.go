// Package contract says what a change of contract does to a source's producers and readers.
package contract

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"bronzed/internal/models"
	"bronzed/schemas"
)

// Change is one difference between two contracts. It is breaking if a record that landed may now be
// quarantined, if readers would find a value changed or gone, or if a personal value would be in the clear.
type Change struct {
	Key      string `json:"key"`             // in the contract, such as fields.type
	Field    string `json:"field,omitempty"` // by its name
	Change   string `json:"change"`
	Breaking bool   `json:"breaking"`
	Reason   string `json:"reason"`
	// HidesMore is true if it breaks readers only by giving them tokens in place of values.
	HidesMore bool `json:"hides_more"`
}

// effect is what a change does to producers and readers.
type effect int

const (
	compatible effect = iota
	hidesMore         // which breaks readers too
	breaking
)

func (c Change) effect() effect {
	switch {
	case c.HidesMore:
		return hidesMore
	case c.Breaking:
		return breaking
	}
	return compatible
}

type checker struct {
	old, next *schemas.Contract
	changes   []Change
}

// Check lists the changes from one contract to the next. The catalog has the other sources,
// which the pack's models also read.
func Check(old, next *schemas.Contract, pack *models.Pack, catalog schemas.Catalog) []Change {
	c := &checker{old: old, next: next, changes: []Change{}}
	c.source()
	c.fields()
	c.lanes()
	c.search()
	c.privacy()
	c.dialects()
	c.settings()
	if pack != nil {
		c.models(pack, catalog)
	}
	return c.changes
}

func (c *checker) add(key, field, change string, e effect, reason string) {
	c.changes = append(c.changes, Change{
		Key:       key,
		Field:     field,
		Change:    change,
		Breaking:  e != compatible,
		Reason:    reason,
		HidesMore: e == hidesMore,
	})
}

// setting adds a change if a value differs.
func (c *checker) setting(key, field, old, next string, e effect, reason string) {
	if old != next {
		c.add(key, field, fromTo(old, next), e, reason)
	}
}

func fromTo(old, next string) string { return cmp.Or(old, "none") + " to " + cmp.Or(next, "none") }

// list adds a change for the values that a list gains, and one for those that it loses.
func (c *checker) list(key, field string, old, next []string, gain, loss verdict) {
	gained := without(next, old)
	if len(gained) > 0 {
		c.add(key, field, "adds "+quoted(gained), gain.effect, gain.reason)
	}
	lost := without(old, next)
	if len(lost) > 0 {
		c.add(key, field, "drops "+quoted(lost), loss.effect, loss.reason)
	}
}

type verdict struct {
	effect effect
	reason string
}

func without(all, some []string) []string {
	return slices.DeleteFunc(slices.Clone(all), func(s string) bool { return slices.Contains(some, s) })
}

func quoted(values []string) string {
	each := make([]string, len(values))
	for i, value := range values {
		each[i] = fmt.Sprintf("%q", value)
	}
	return strings.Join(each, ", ")
}

func (c *checker) source() {
	old := c.old
	next := c.next
	c.setting(
		"name",
		"",
		old.Name,
		next.Name,
		breaking,
		"it is another source, with its own default topic, folder and ledger",
	)

	c.setting("table", "", old.Table, next.Table, breaking, "readers of the old table get no new rows")
	oldDatabase, oldSchema := old.Place()
	nextDatabase, nextSchema := next.Place()
	if oldDatabase != nextDatabase || oldSchema != nextSchema {
		c.add("schema", "", fromTo(old.Schema, next.Schema), breaking, "readers of the old table get no new rows")
	}

	var format verdict
	switch old.Format {
	case schemas.FormatJSON:
		format = verdict{compatible, "every format takes JSON objects too"}
	case schemas.FormatCSV:
		format = verdict{breaking, "CSV dumps are quarantined"}
	case schemas.FormatRegistry:
		format = verdict{breaking, "messages in the Schema Registry's wire format are quarantined"}
	}

	c.setting("format", "", string(old.Format), string(next.Format), format.effect, format.reason)
	c.extra()
	ofTopic := compatible
	if old.TopicName() != next.TopicName() && old.Name == next.Name {
		ofTopic = breaking
	}
	c.setting("topic", "", old.Topic, next.Topic, ofTopic,
		"if the source now reads another topic, its daemon stops until you run `bronzed accept topic`. "+
			"The setting kafka.topic overrides this key")
	c.setting("envelope", "", string(old.Envelope), string(next.Envelope), breaking,
		"every field is read from another place")

	oldKey := strings.Join(old.Key, ", ")
	nextKey := strings.Join(next.Key, ", ")
	exposure := c.newIdentities(next.Key)
	if oldKey == "" {
		c.setting("key", "", oldKey, nextKey, compatible, "tombstones fill a column that they left NULL"+exposure)
	} else {
		c.setting("key", "", oldKey, nextKey, breaking,
			"tombstones no longer say which "+oldKey+" they withdraw"+exposure)
	}
	if (old.Places().WrappedMessage == nil) != (next.Places().WrappedMessage == nil) {
		c.add("fields", "", "another use of the keys schema and payload", breaking,
			"Kafka Connect's wrapper is unwrapped only if the contract names neither key")
	}
}

// extra judges the keys one by one, since listing a key also decides whether its value is in the vault.
func (c *checker) extra() {
	for _, name := range without(c.next.Extra, c.old.Extra) {
		v := verdict{compatible, "the key is no longer reported as drift"}
		if name != "*" && c.old.At(c.next.PathOf(name)).IsVaulted && !hides(c.next, c.next.PathOf(name)) {
			v = verdict{breaking, "this exposes its values: they went to the vault, and will reach bronze in the clear"}
		}
		c.add("extra", "", "adds "+quoted([]string{name}), v.effect, v.reason)
	}

	for _, name := range without(c.old.Extra, c.next.Extra) {
		v := verdict{compatible, "it still lands in raw_json, and is drift unless it is a field"}
		if name != "*" && !c.old.HidesUndeclared(name) && c.next.At(c.old.PathOf(name)).IsVaulted {
			v = verdict{hidesMore, "its values go to the vault, so readers of raw_json find tokens"}
		}
		c.add("extra", "", "drops "+quoted([]string{name}), v.effect, v.reason)
	}
}

// hides reports whether the value at a path goes to the vault.
func hides(c *schemas.Contract, path schemas.Path) bool {
	t := c.At(path)
	return t.IsVaulted || t.PII != ""
}

func (c *checker) lanes() {
	const moves = "rows move between lanes, whose readers and required fields may differ"
	names := func(contract *schemas.Contract) (names []string) {
		for _, rule := range contract.Rules {
			names = append(names, rule.Name)
		}
		return names
	}

	c.setting("lanes.name", "", strings.Join(names(c.old), ", "), strings.Join(names(c.next), ", "), breaking, moves)
	for _, old := range c.old.Rules {
		i := slices.Index(names(c.next), old.Name)
		if i >= 0 {
			c.setting("lanes.table", "", old.Table, c.next.Rules[i].Table, breaking,
				"in lane "+old.Name+": readers of the old table get no new rows")
		}
		if i < 0 || old.When == nil || c.next.Rules[i].When == nil {
			continue // the change of lanes.name covers it
		}
		next := c.next.Rules[i].When
		inLane := verdict{breaking, "in lane " + old.Name + ": " + moves}
		c.setting("lanes.when.field", "", old.When.Field, next.Field, breaking, inLane.reason)
		c.list("lanes.when.in", next.Field, old.When.In, next.In, inLane, inLane)
	}
}

func (c *checker) privacy() {
	old := c.old.Privacy
	next := c.next.Privacy
	subject := verdict{breaking, "people are identified by another field, " +
		"so earlier erasures no longer match their records"}
	if isPrefix(old.Subject, next.Subject) {
		subject = verdict{compatible, "rows that had a subject keep the same one"}
	} else if c.old.IDField() == c.next.IDField() {
		subject.reason = "some vault rows get another _subject"
	}

	c.setting(
		"pii.subject",
		"",
		strings.Join(old.Subject, ", "),
		strings.Join(next.Subject, ", "),
		subject.effect,
		subject.reason+c.newIdentities(next.Subject),
	)

	c.list(
		"pii.keep_headers",
		"",
		old.KeepHeaders,
		next.KeepHeaders,
		verdict{effect: compatible, reason: "the header reaches bronze, with tokens for any personal data found in it"},
		verdict{effect: hidesMore, reason: "the header is no longer in the column _headers"},
	)
	c.tokeniseUndeclared()
}

func (c *checker) tokeniseUndeclared() {
	if !c.old.MarksPII() || !c.next.MarksPII() {
		return // the change of fields.pii covers it
	}

	strictness := []string{"false", "unset", "true"}
	spell := func(setting *bool) string {
		if setting == nil {
			return "unset"
		}
		return strconv.FormatBool(*setting)
	}

	old := spell(c.old.Privacy.TokeniseUndeclared)
	next := spell(c.next.Privacy.TokeniseUndeclared)
	var reason string
	e := breaking
	switch {
	case slices.Index(strictness, next) > slices.Index(strictness, old):
		e = hidesMore
		reason = "readers of raw_json find tokens for more values"
	case next == "false":
		reason = "this exposes undeclared values: they reach bronze in the clear"
	default:
		reason = "this exposes the values of the keys in extra: they reach bronze in the clear"
	}
	c.setting("pii.tokenise_undeclared", "", old, next, e, reason)
}

// settings compares those that a contract overrides.
func (c *checker) settings() {
	const recut = "new files may differ in size and number, but hold the same rows"
	c.setting("batch.min_size", "", c.old.Batch.MinSize, c.next.Batch.MinSize, compatible, recut)
	c.setting("batch.max_size", "", c.old.Batch.MaxSize, c.next.Batch.MaxSize, compatible, recut)
	c.setting("batch.max_age", "", c.old.Batch.MaxAge, c.next.Batch.MaxAge, compatible, recut)
	c.setting("kafka.start_from", "", c.old.Kafka.StartFrom, c.next.Kafka.StartFrom, compatible,
		"it applies only until the source has a ledger")
}

func isPrefix(start, whole []string) bool {
	return len(start) <= len(whole) && slices.Equal(start, whole[:len(start)])
}

// models adds what silver and gold had of the old contract, and lack in the next.
func (c *checker) models(pack *models.Pack, catalog schemas.Catalog) {
	check := func(contract *schemas.Contract) error {
		return pack.CheckCatalog(catalog.With(c.old.Name, contract))
	}

	unmet, fails := errors.AsType[*models.CatalogError](check(c.next))
	if !fails || check(c.old) != nil {
		return
	}
	for _, need := range unmet.Needs {
		c.add("fields", "", "fails silver and gold", breaking, need)
	}
}
