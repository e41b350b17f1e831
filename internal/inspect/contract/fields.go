package contract

import (
	"slices"
	"strconv"
	"strings"

	"bronzed/schemas"
)

func (c *checker) fields() {
	newNames := map[string]bool{}
	for _, old := range c.old.Fields {
		i := c.next.FieldIndex(old.Name)
		renamed := c.next.Match(old.Name).Field
		switch {
		case i >= 0:
			c.kept(old, c.next.Fields[i])
		case renamed >= 0 && c.old.FieldIndex(c.next.Fields[renamed].Name) < 0:
			next := c.next.Fields[renamed]
			newNames[next.Name] = true
			c.add(
				"fields.name",
				old.Name,
				"renamed to "+next.Name,
				breaking,
				"producers may keep the old name, but readers of its column get NULL",
			)
			c.piiKind(old, next)
			c.requirement(old, next)
		case old.PII != "" && c.next.Match(old.Name).PII == "":
			c.add(
				"fields.name",
				old.Name,
				"removed",
				breaking,
				"readers of its column get NULL, and its name no longer marks values as personal"+c.markingChange(),
			)
		default:
			c.add("fields.name", old.Name, "removed", breaking, "readers of its column get NULL")
		}
	}

	for _, next := range c.next.Fields {
		if c.old.FieldIndex(next.Name) < 0 && !newNames[next.Name] {
			c.added(next)
		}
	}
	c.order()
}

const leavesTheVault = ". This exposes its values: they went to the vault, and will reach bronze in the clear"

func (c *checker) added(f schemas.Field) {
	isExposed := f.PII == "" &&
		slices.ContainsFunc(placesOf(f), func(p schemas.Path) bool { return c.old.At(p).PII != "" })
	v := verdict{compatible, "it is optional; if you load into Snowflake, " +
		"run `bronzed warehouse apply` before you give the daemons this contract"}
	switch {
	case len(requiredIn(c.next, f)) > 0:
		v = verdict{breaking, "it is required, so records without it are quarantined"}
	case isExposed:
		v = verdict{breaking, "the old contract treats its name as personal, but this field is not marked `pii`"}
	case f.PII != "" && len(f.Path) > 0 && c.old.MarksPII() && !c.wereAllHidden(f):
		v.reason += ". Readers of raw_json find tokens in its place"
	case f.PII != "" && !c.old.MarksPII():
		v = verdict{hidesMore, "readers get tokens for other values too, not only for this field's" +
			c.markingChange()}
	}

	v = c.newPlaces(v, f, placesOf(f)...)
	c.add("fields.name", f.Name, "added", v.effect, v.reason)
}

func (c *checker) exposes(f schemas.Field, name string) bool {
	return f.PII == "" && c.old.Match(name).PII != ""
}

func (c *checker) kept(old, next schemas.Field) {
	retyped := "a column cannot change its type; add a field with a new name"
	if old.Type.IsText() && next.Type.IsText() {
		retyped = "a code is upper-cased and a string is not, so old and new rows stop matching"
	}

	c.setting("fields.type", old.Name, string(old.Type), string(next.Type), breaking, retyped)
	reread := "numbers are read as different times, or cannot be read"
	if old.Unit == "" {
		reread = "every number is now read in this unit, even one that was read in another unit, " +
			"or as a date such as 20260314"
	}

	c.setting("fields.unit", old.Name, string(old.Unit), string(next.Unit), breaking, reread)
	c.setting("fields.separator", old.Name, quotedIfSet(old.Separator), quotedIfSet(next.Separator), breaking,
		"values are split into different list elements")

	c.piiKind(old, next)
	c.requirement(old, next)
	c.setting("fields.scale", old.Name, strconv.Itoa(old.Places()), strconv.Itoa(next.Places()), breaking,
		"a column cannot change its type; add a field with a new name")
	c.setting("fields.encoding", old.Name, old.Encoding, next.Encoding, breaking,
		"the same strings are read as different numbers")
	c.setting("fields.default", old.Name, quotedIfSet(old.Default), quotedIfSet(next.Default), breaking,
		"new rows that lack the field get a different value than old rows did")
	if len(old.Path) == 0 && len(next.Path) == 0 {
		c.aliases(old, next)
	} else {
		c.paths(old, next)
	}
	c.list("fields.known", old.Name, old.Known, next.Known,
		verdict{compatible, "every value lands, known or not"}, verdict{compatible, "it still lands, and is drift"})
}

func (c *checker) piiKind(old, next schemas.Field) {
	var reason string
	e := breaking
	switch {
	case old.PII != "" && next.PII != "":
		reason = "values are normalised differently, so old and new tokens stop matching"
	case next.PII != "":
		e = hidesMore
		reason = "readers get tokens; what has landed stays in the clear until `bronzed replay --reroute`" +
			c.markingChange()
	case old.PII != "":
		reason = "this exposes its personal values: they reach bronze in the clear" + c.markingChange()
	case !c.old.HasVault() || !c.next.HasVault():
		return // it is not searched under one of the two, and the change of pii covers that
	case next.IsExempt():
		reason = "this exposes any personal data in its values: they are no longer searched"
	default:
		e = hidesMore
		reason = "its values are searched, so readers get tokens for what is found"
	}
	c.setting("fields.pii", old.Name, piiSetting(old), piiSetting(next), e, reason)
}

func piiSetting(f schemas.Field) string {
	switch {
	case f.IsExempt():
		return "none"
	case f.PII == "":
		return "unset"
	}
	return string(f.PII)
}

// requiredIn returns the lanes whose rows must have a field.
func requiredIn(c *schemas.Contract, f schemas.Field) (lanes []string) {
	for _, rule := range c.Rules {
		if f.Required || slices.Contains(f.RequiredIn, rule.Name) {
			lanes = append(lanes, rule.Name)
		}
	}
	return lanes
}

func (c *checker) requirement(old, next schemas.Field) {
	tighter := verdict{breaking, "records without a usable value are quarantined"}
	looser := verdict{compatible, "more records land, with NULL in its column"}
	const key = "fields.required"

	if old.Required && next.Required {
		return
	}

	// The router takes a row for a total if its only required string starts with a total's label.
	mistakesTotals := old.Type == schemas.String && c.old.Format == schemas.FormatCSV &&
		len(c.next.Dialect.TotalLabels) > 0 && requiredStrings(c.next) == 1

	switch {
	case !old.Required && !next.Required:
		c.list("fields.required_in", old.Name, old.RequiredIn, next.RequiredIn, tighter, looser)
	case next.Required && len(requiredIn(c.old, old)) == len(c.old.Rules):
		c.add(key, old.Name, "now required", compatible, "every lane required it already")
	case next.Required:
		c.add(key, old.Name, "now required", tighter.effect, tighter.reason)
	case mistakesTotals:
		c.add(key, old.Name, "no longer always required", breaking,
			"only one required string field is left, "+
				"so a CSV row is quarantined as a total if that field starts with a label such as Total")
	default:
		c.add(key, old.Name, "no longer always required", looser.effect, looser.reason)
	}
}

func requiredStrings(c *schemas.Contract) (n int) {
	for _, f := range c.Fields {
		if f.Required && f.Type == schemas.String {
			n++
		}
	}
	return n
}

func (c *checker) choosesLane(field string) bool {
	return slices.ContainsFunc(c.next.Rules, func(r schemas.LaneRule) bool {
		return r.When != nil && r.When.Field == field
	})
}

func isPattern(alias string) bool { return strings.Contains(alias, "*") }

// namesOf returns the names that fill a field's column, in order of precedence.
func namesOf(f schemas.Field) []string {
	return slices.DeleteFunc(append([]string{f.Name}, f.Aliases...), isPattern)
}

func (c *checker) aliases(old, next schemas.Field) {
	const key = "fields.aliases"
	fills := func(contract *schemas.Contract, name string) bool {
		return contract.Match(name).Field == contract.FieldIndex(old.Name)
	}

	weakest := 0 // the highest rank, and so the lowest precedence, of an old name in the next contract
	for i, name := range namesOf(old) {
		isRepeated := slices.ContainsFunc(namesOf(old)[:i], func(earlier string) bool {
			return c.old.Match(earlier).Rank >= c.old.Match(name).Rank
		})

		rank := c.next.Match(name).Rank
		switch {
		case !fills(c.next, name):
			c.add(
				key,
				old.Name,
				"drops "+quoted([]string{name}),
				breaking,
				"a record that uses the name no longer fills the column",
			)
		case rank < weakest && !isRepeated:
			c.add(
				key,
				old.Name,
				"moves "+quoted([]string{name})+" forward",
				breaking,
				"in a record with several of the names, another value wins",
			)
		default:
			weakest = max(weakest, rank)
		}
	}

	for _, name := range namesOf(next) {
		v := verdict{compatible, "it fills the column only where no other name does"}
		switch {
		case fills(c.old, name):
			continue
		case c.exposes(next, name):
			v = verdict{breaking, "the old contract treats the name as personal, but this field is not marked `pii`"}
		case c.choosesLane(old.Name):
			v = verdict{breaking, "the field chooses the lane, so records that have this name may move to another lane"}
		case c.next.Match(name).Rank < weakest:
			v = verdict{breaking, "if a record also has an older alias, the new alias wins; put the new one last"}
		}

		v = c.newPlaces(v, next, schemas.Path{Steps: []schemas.Step{{Key: name}}})
		c.add(key, old.Name, "adds "+quoted([]string{name}), v.effect, v.reason)
	}

	c.list(
		key,
		old.Name,
		without(old.Aliases, namesOf(old)),
		without(next.Aliases, namesOf(next)),
		verdict{effect: compatible, reason: "more keys are treated as personal"},
		verdict{effect: breaking, reason: "keys that match it are no longer treated as personal"},
	)
}

// order checks the order of the fields.
// It matters only to a dump without a header, which a source that marks PII never takes.
func (c *checker) order() {
	var places []int
	for _, f := range c.old.Fields {
		i := c.next.FieldIndex(f.Name)
		if i >= 0 {
			places = append(places, i)
		}
	}

	isShifted := slices.ContainsFunc(c.old.Fields, func(f schemas.Field) bool {
		i := c.next.FieldIndex(f.Name)
		return i >= 0 && i != c.old.FieldIndex(f.Name)
	})
	if isShifted && c.old.Format == schemas.FormatCSV && !c.old.MarksPII() {
		c.add(
			"fields",
			"",
			"in other places",
			breaking,
			"a dump without a header is read in the contract's order; add fields at the end",
		)
	} else if !slices.IsSorted(places) {
		c.add("fields", "", "in another order", compatible, "fields are matched by name")
	}
}
