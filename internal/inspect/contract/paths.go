package contract

import (
	"slices"

	"bronzed/schemas"
)

// placesOf returns where a field is looked for, in order of precedence: its paths, or else its names.
func placesOf(f schemas.Field) []schemas.Path {
	if len(f.Path) > 0 {
		return f.Paths()
	}
	var places []schemas.Path
	for _, name := range namesOf(f) {
		places = append(places, schemas.Path{Steps: []schemas.Step{{Key: name}}})
	}
	return places
}

// wasVaulted reports whether the old contract kept a value from bronze without marking it as personal.
func (c *checker) wasVaulted(path schemas.Path) bool {
	return c.old.At(path).IsVaulted || path.IsOutside() && c.old.MarksPII()
}

func (c *checker) wereAllHidden(f schemas.Field) bool {
	return !slices.ContainsFunc(f.Paths(), func(p schemas.Path) bool { return !p.IsOutside() && !hides(c.old, p) })
}

// paths compares a field that has paths in either contract. Only further ones, at the end, change no value.
func (c *checker) paths(old, next schemas.Field) {
	const key = "fields.path"
	spell := func(f schemas.Field) (texts []string) {
		for _, path := range placesOf(f) {
			texts = append(texts, path.String())
		}
		return texts
	}
	before := spell(old)
	after := spell(next)

	if !isPrefix(before, after) {
		c.add(key, old.Name, fromTo(quoted(before), quoted(after)), breaking,
			"the column may get a different value, or none; keep the old paths, and add new ones at the end")
		return
	}
	if old.PII != "" && len(old.Path) == 0 {
		c.add(key, old.Name, "now has a path", breaking, "its name no longer marks values at other depths as personal")
	}

	for _, path := range placesOf(next)[len(before):] {
		v := verdict{compatible, "it fills the column only where no other path does"}
		switch {
		case next.PII == "" && c.old.At(path).PII != "":
			v = verdict{breaking, "the old contract treats the value as personal, but this field is not marked `pii`"}
		case c.choosesLane(old.Name):
			v = verdict{breaking, "the field chooses the lane, so records that have this path may move to another lane"}
		case old.Default != "":
			v = verdict{breaking, "records that have this path used to get the default, and now get its value"}
		}
		v = c.newPlaces(v, next, path)
		c.add(key, old.Name, "adds "+quoted([]string{path.String()}), v.effect, v.reason)
	}
}
