package drift

import (
	"cmp"
	"encoding/json"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"bronzed/schemas"
)

// Advice is the change to the contract that would accept a finding.
type Advice struct {
	How  string `json:"how"`
	YAML string `json:"yaml,omitempty"` // what to write there
	// Breaks is set if silver and gold could not be built after the change. Then the producer must be mended.
	Breaks bool `json:"breaks_warehouse,omitempty"`

	change func(*schemas.Field) // nil if the change cannot matter to the warehouse
}

// applyTo returns as much of the changed contract as the warehouse looks at.
func (a Advice) applyTo(c *schemas.Contract, field string) *schemas.Contract {
	changed := &schemas.Contract{Name: c.Name, Format: c.Format, Table: c.Table, Fields: slices.Clone(c.Fields), Rules: c.Rules, Privacy: c.Privacy}
	a.change(&changed.Fields[c.FieldIndex(field)])
	return changed
}

func remove(f *schemas.Field) { *f = schemas.Field{} }

func advise(c *schemas.Contract, f *Finding) Advice {
	if f.Kind == schemas.Undeclared {
		return adviseOnKey(c, f)
	}
	field := &c.Fields[c.FieldIndex(f.Field)]
	inField := func(yaml string) Advice { return Advice{How: "in the field " + f.Field + ", set", YAML: yaml} }
	switch f.Kind {
	case schemas.UnknownValue:
		if f.Name == "" {
			return inField("known: []")
		}
		return inField("known: " + list(append(slices.Clone(field.Known), f.Name)))
	case schemas.WrongType:
		return adviseOnType(field, f.sentAs, inField)
	case schemas.Missing:
		const unlessRenamed = "if it was renamed, add the new name to its aliases; else "
		if field.Required {
			return Advice{How: unlessRenamed + "set", YAML: "required: false", change: func(f *schemas.Field) { f.Required = false }}
		}
		return Advice{How: unlessRenamed + "set", YAML: "required_in: []", change: func(f *schemas.Field) { f.RequiredIn = nil }}
	case goneMissing:
		return Advice{How: "if it was renamed, add the new name to its aliases; if it is gone for good, remove the field", change: remove}
	default:
		return Advice{How: "the contract allows it; see that the producer means it"}
	}
}

func adviseOnKey(c *schemas.Contract, f *Finding) Advice {
	if f.Name == "" {
		return Advice{How: "to expect any key, set", YAML: `extra: ["*"]`}
	}
	extra, column := "extra: "+list(append(slices.Clone(c.Extra), f.Name)), schemas.ColumnName(f.Name)
	// A key such as work_email is hidden already, and a field of its own must keep it so.
	kind := c.Match(f.Name).PII
	if c.Privacy.TokeniseUndeclared {
		kind = cmp.Or(kind, schemas.PIIText)
	}
	switch {
	case strings.Contains(f.Name, "*"):
		return Advice{How: "to expect any key, set", YAML: `extra: ["*"]`}
	case column == "" || f.sentAs == schemas.SentAsObject:
		return Advice{How: "no column can hold it; set", YAML: extra}
	case kind != "":
		return Advice{How: "list it under extra, or add to fields", YAML: fmt.Sprintf("- {name: %s, type: string, pii: %s}", scalar(column), kind)}
	}
	return Advice{How: "list it under extra, or add to fields", YAML: fmt.Sprintf("- {name: %s, type: %s}", scalar(column), cmp.Or(f.sentAs, "string"))}
}

func adviseOnType(field *schemas.Field, sentAs string, inField func(string) Advice) Advice {
	switch {
	case sentAs == schemas.SentTwice:
		return Advice{How: "two keys fill it and disagree; make one a field of its own, or drop it from the aliases"}
	case sentAs == schemas.SentAmbiguously && field.Type.IsTemporal():
		return Advice{How: "say how dates are written, as dmy, mdy, ymd or serial", YAML: "dialect: {dates: dmy}"}
	case sentAs == schemas.SentAmbiguously:
		return Advice{How: "say which the decimal mark is, point or comma", YAML: "dialect: {decimal: comma}"}
	case sentAs == schemas.SentAsObject:
		return Advice{How: "no column can hold it; remove the field, and list it under extra", change: remove}
	case sentAs == string(field.Type) || sentAs == string(schemas.Decimal) && field.Type != schemas.Integer:
		sentAs = string(schemas.String) // such as a 30 February, or a number for a date
	}
	advice := inField("type: " + sentAs)
	advice.change = func(f *schemas.Field) { f.Type = schemas.Type(sentAs) }
	advice.How = "mend the producer or, changing the column's type, " + advice.How
	return advice
}

var (
	word    = regexp.MustCompile(`^[A-Za-z][A-Za-z0-9_]*$`)
	keyword = regexp.MustCompile(`(?i)^(null|true|false)$`)
)

// scalar writes text so that YAML reads it as that text.
func scalar(text string) string {
	if word.MatchString(text) && !keyword.MatchString(text) {
		return text
	}
	quoted, _ := json.Marshal(text) // a string always encodes
	return string(quoted)
}

func list(texts []string) string {
	for i := range texts {
		texts[i] = scalar(texts[i])
	}
	return "[" + strings.Join(texts, ", ") + "]"
}
