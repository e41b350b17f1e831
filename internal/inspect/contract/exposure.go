package contract

import (
	"cmp"
	"fmt"
	"slices"

	"bronzed/schemas"
	"bronzed/schemas/personal"
)

// This file is about the search for personal data, and what a change takes away from it.

// Warning is a doubt about one contract, whatever came before it.
type Warning struct {
	Field  string `json:"field"`
	Reason string `json:"reason"`
}

// Warnings lists the fields whose names look personal, and that are neither marked nor exempt.
func Warnings(c *schemas.Contract) []Warning {
	warnings := []Warning{}
	if !c.HasVault() {
		return warnings
	}
	for _, f := range c.Fields {
		if f.PII != "" || f.IsExempt() || f.Type == schemas.Boolean {
			continue
		}
		kind := personal.Kind(f.Name)
		for _, path := range placesOf(f) {
			kind = cmp.Or(kind, kindByName(c, path))
		}
		if kind != "" {
			warnings = append(warnings, Warning{Field: f.Name, Reason: adviceOnUnmarked(f, kind)})
		}
	}
	return warnings
}

func adviceOnUnmarked(f schemas.Field, kind schemas.PII) string {
	mark := "pii: " + string(kind)
	if f.Type != schemas.String && f.Type != schemas.List {
		mark = "type: string, " + mark
	}
	return fmt.Sprintf("its name looks personal, but it is not marked. bronzed searches such a field by value only, "+
		"and only if it is text. Mark it with `%s`, or exempt it with `pii: none`", mark)
}

// kindByName returns the kind of personal value that the keys of a path suggest, if any.
func kindByName(c *schemas.Contract, path schemas.Path) schemas.PII {
	steps := path.Steps
	for len(steps) > 0 && steps[len(steps)-1].IsElement {
		steps = steps[:len(steps)-1]
	}
	if len(steps) == 0 || path.Root == schemas.InEvent {
		return ""
	}

	parent := steps[:len(steps)-1]
	scope := personal.ScopeOf(c.Name)
	for _, step := range parent {
		if !step.IsElement {
			scope = scope.Inside(step.Key)
		}
	}
	key := steps[len(steps)-1].Key
	kind, isSure := scope.KindIn(key, keysUnder(c, parent))
	switch {
	case kind != "" && isSure:
		return kind
	case scope.IsCoordinate(key):
		return schemas.PIIText
	}
	return ""
}

// keysUnder returns the keys that a contract's fields have in one object.
func keysUnder(c *schemas.Contract, parent []schemas.Step) (keys []string) {
	for _, f := range c.Fields {
		for _, path := range placesOf(f) {
			if len(path.Steps) > len(parent) && slices.Equal(path.Steps[:len(parent)], parent) {
				keys = append(keys, path.Steps[len(parent)].Key)
			}
		}
	}
	return keys
}

// endsSearch says what the search no longer finds at a path once it fills a field, or returns "".
func (c *checker) endsSearch(f schemas.Field, path schemas.Path) string {
	if !c.old.HasVault() || !c.next.HasVault() || f.PII != "" {
		return ""
	}
	var before []*schemas.Field
	for _, fill := range c.old.At(path).Fills {
		if field := c.old.FieldOfSlot(fill.Slot); field != nil {
			before = append(before, field)
		}
	}

	switch {
	case f.IsExempt() && !slices.ContainsFunc(before, (*schemas.Field).IsExempt):
		return "this exposes any personal data in its values: `pii: none` exempts the field from the search"
	case len(before) == 0 && f.Type != schemas.Boolean && kindByName(c.next, path) != "":
		return "this exposes its values: they were hidden because their key's name looks personal, " +
			"but a field that is not marked is searched by value only"
	}
	return ""
}

// newPlaces returns the verdict on further places from which a field is filled, given what it would be otherwise.
func (c *checker) newPlaces(v verdict, f schemas.Field, paths ...schemas.Path) verdict {
	for _, path := range paths {
		reason := c.endsSearch(f, path)
		if reason != "" && v.effect != compatible {
			return verdict{breaking, v.reason + "; and " + reason}
		}
		if reason != "" {
			return verdict{breaking, reason}
		}
	}
	if f.PII == "" && slices.ContainsFunc(paths, c.wasVaulted) {
		v.reason += leavesTheVault
	}
	return v
}

// newIdentities is a sentence to end a reason with, if one of the fields is text that now identifies something.
func (c *checker) newIdentities(fields []string) string {
	if !c.old.HasVault() || !c.next.HasVault() {
		return ""
	}
	wasSearchedInFull := func(name string) bool {
		i := c.old.FieldIndex(name)
		if i < 0 || slices.Contains(c.old.Key, name) || slices.Contains(c.old.Privacy.Subject, name) {
			return false
		}
		f := &c.old.Fields[i]
		return f.Type.IsText() && f.PII == "" && !f.IsExempt() && !personal.IsID(name)
	}
	i := slices.IndexFunc(fields, wasSearchedInFull)
	if i < 0 {
		return ""
	}
	return ". This exposes any card or national phone number in " + fields[i] +
		", as keys and subjects are not searched for those"
}

// search compares the settings that hold for the whole source.
func (c *checker) search() {
	switch {
	case c.old.HasVault() && !c.next.HasVault():
		c.add("pii", "", "now none", breaking,
			"this exposes all personal values: nothing is searched, and they reach bronze and the ledger in the clear")
	case !c.old.HasVault() && c.next.HasVault():
		c.add("pii", "", "no longer none", hidesMore,
			"readers get tokens for any personal data that is found. Set vault.key, and if you load into Snowflake, "+
				"run `bronzed warehouse apply`")
	case c.old.HasVault():
		c.list("pii.phone_regions", "", c.old.Privacy.Regions(), c.next.Privacy.Regions(),
			verdict{hidesMore, "readers get tokens for that country's phone numbers"},
			verdict{breaking, "this exposes that country's phone numbers, " +
				"if they are written without the country code"})
	}
}

// markingChange is a sentence to end a reason with, if the source gets its first marked field or loses its last.
func (c *checker) markingChange() string {
	switch {
	case !c.old.MarksPII() && c.next.MarksPII():
		return ". " + FirstMark
	case c.old.MarksPII() && !c.next.MarksPII():
		return ". With no field marked, this exposes undeclared values, Kafka keys, headers and quarantined bytes, " +
			"except for what the search for personal data finds in them"
	}
	return ""
}

// FirstMark says what follows from marking a field on a source that had none marked.
const FirstMark = "With its first marked field, a source also hides all undeclared values and Kafka keys, " +
	"drops its headers, moves its quarantine to the vault, and needs a header in each dump"
