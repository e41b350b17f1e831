package personal

import (
	"slices"

	"bronzed/schemas"
)

// IsField reports whether a field's column may be about a person: it is marked, it identifies
// somebody, or one of the names that lead to it looks personal. A `pii: none` does not clear it.
func IsField(c *schemas.Contract, field *schemas.Field) bool {
	isKeyOfPeople := slices.Contains(c.Key, field.Name) && IsPerson(c.Name)
	if field.PII != "" || c.Identifies(field) || isKeyOfPeople {
		return true
	}

	row := ScopeOf(c.Name)
	if row.mayBePersonal(field.Name) || slices.ContainsFunc(field.Aliases, row.mayBePersonal) {
		return true
	}
	return slices.ContainsFunc(field.Paths(), row.mayLeadToPersonal)
}

// mayBePersonal also takes the keys that only their values or their siblings could clear, and the ids of people.
func (s Scope) mayBePersonal(key string) bool {
	judged := s.Judge(key)
	namesPerson := IsPerson(key) || PeopleOf("", key) != "" || s.isPerson && IsID(key)
	return judged.Verdict.Kind != "" || judged.Role&Dependent != 0 || namesPerson
}

func (s Scope) mayLeadToPersonal(path schemas.Path) bool {
	isPersonal := false
	for _, step := range path.Steps {
		if !step.IsElement {
			isPersonal = s.mayBePersonal(step.Key)
			s = s.Inside(step.Key)
		}
	}
	return isPersonal
}
