package drift

import (
	"fmt"
	"slices"
	"strings"

	"bronzed/internal/inspect/contract"
	"bronzed/internal/inspect/infer"
	"bronzed/schemas"
)

// Advice is the change to the contract that would accept a finding.
type Advice struct {
	How  string `json:"how"`
	YAML string `json:"yaml,omitempty"` // what to write there
	// Expose is another way to accept it, which takes values out of the vault. It is only for what is not personal.
	Expose *Advice `json:"expose,omitempty"`
	// Backfill says how to fill the new column in rows that have landed.
	Backfill string `json:"backfill,omitempty"`
	// Breaks is set if silver and gold could not be built after the change. Then the producer must be mended.
	Breaks bool `json:"breaks_warehouse,omitempty"`

	change func(*schemas.Field) // nil if the change cannot matter to the warehouse
}

// applyTo returns as much of the changed contract as the warehouse looks at.
func (a Advice) applyTo(c *schemas.Contract, field string) *schemas.Contract {
	changed := &schemas.Contract{
		Name:    c.Name,
		Format:  c.Format,
		Table:   c.Table,
		Fields:  slices.Clone(c.Fields),
		Rules:   c.Rules,
		Privacy: c.Privacy,
	}
	a.change(&changed.Fields[c.FieldIndex(field)])
	return changed
}

func remove(f *schemas.Field) { *f = schemas.Field{} }

func advise(c *schemas.Contract, f *Finding, run commands) Advice {
	if f.Kind == schemas.Undeclared {
		return adviseOnKey(c, f, run)
	}

	field := &c.Fields[c.FieldIndex(f.Field)]
	inField := func(yaml string) Advice { return Advice{How: "in the field " + f.Field + ", set", YAML: yaml} }
	switch f.Kind {
	case schemas.UnknownValue:
		if f.Name == "" {
			return inField("known: []")
		}
		return inField("known: " + infer.List(append(slices.Clone(field.Known), f.Name)))
	case schemas.WrongType:
		return adviseOnType(c, field, f.sentAs, run)
	case schemas.Missing:
		unlessRenamed := ifRenamed(c, field) + "; else "
		if field.Required {
			return Advice{
				How:    unlessRenamed + "set",
				YAML:   "required: false",
				change: func(f *schemas.Field) { f.Required = false },
			}
		}
		return Advice{
			How:    unlessRenamed + "set",
			YAML:   "required_in: []",
			change: func(f *schemas.Field) { f.RequiredIn = nil },
		}
	case goneMissing:
		return Advice{How: ifRenamed(c, field) + "; if it is gone for good, remove the field", change: remove}
	default:
		return Advice{How: "the contract allows it; see that the producer means it"}
	}
}

// ifRenamed advises an alias. That declares a key, and so decides where its values go.
func ifRenamed(c *schemas.Contract, field *schemas.Field) string {
	advice := "if it was renamed, add the new name to its aliases"
	if len(field.Path) > 0 {
		advice = "if it has moved, add the new path at the end of its paths"
	}
	if c.MarksPII() && field.PII == "" {
		return advice + ", which exposes that key's values in bronze"
	}
	if c.HasVault() && field.PII == "" {
		return advice + ", after which that key is searched by value only"
	}
	return advice
}

// commands writes the commands that the advice names.
type commands struct {
	source   string
	settings []string // as flags, ready for a shell
	isLoaded bool     // into Snowflake
}

func (c commands) line(command string, flags ...string) string {
	return "`" + strings.Join(slices.Concat([]string{"bronzed", command}, c.settings, flags), " ") + "`"
}

// reroute says how to give the rows that have landed a changed contract.
func (c commands) reroute(flags ...string) string {
	return "give the daemons the contract, then run " + c.line("replay --reroute --source "+c.source, flags...)
}

// backfill is reroute for a contract with a new column.
func (c commands) backfill(flags ...string) string {
	if !c.isLoaded {
		return c.reroute(flags...)
	}
	return "run " + c.line("warehouse apply") + ", " + c.reroute(flags...)
}

func adviseOnKey(c *schemas.Contract, f *Finding, run commands) Advice {
	addition := f.addition
	if len(addition.Lines) == 0 {
		return Advice{How: "to expect any key, set", YAML: "extra: " + infer.List(append(slices.Clone(c.Extra), "*"))}
	}

	inferred := Advice{YAML: strings.Join(addition.Lines, "\n"), Backfill: run.backfill()}
	personal := 0
	for _, field := range addition.Fields {
		if field.PII != "" {
			personal++
		}
	}
	switch {
	case personal > 0 && !c.HasVault():
		inferred.How = "it looks personal, and lands in the clear. Remove `pii: none`, set vault.key, and add to fields"
		return inferred
	case personal > 0 && !c.MarksPII():
		inferred.How = "it looks personal. " + contract.FirstMark +
			". So list it under extra, where it is still searched, or add to fields"
		return inferred
	case personal == len(addition.Fields):
		inferred.How = "it looks personal; add to fields"
		return inferred
	case !c.HidesUndeclared(f.Name):
		inferred.How = "list it under extra, or add to fields"
		return inferred
	}

	inferred.How = "if they are not personal, expose them in bronze, as --write does: add to fields"
	inferred.Backfill = run.backfill("--allow-unmarked")
	return Advice{
		How:      "its values are in the vault. To keep them there, add to fields",
		YAML:     addition.Vaulted,
		Backfill: run.backfill(),
		Expose:   &inferred,
	}
}

func adviseOnType(c *schemas.Contract, field *schemas.Field, sentAs string, run commands) Advice {
	switch {
	case sentAs == schemas.SentTwice:
		return Advice{How: "two keys fill it and disagree; make one a field of its own, or drop it from the aliases"}
	case sentAs == schemas.SentAsCount:
		// An example of a unit might be pasted as it is, and would then misread every row.
		return Advice{
			How: "in the field " + field.Name + ", set unit to what the number counts since 1970: " +
				"days, s, ms, us or ns. For a spreadsheet's days, set dialect.dates to serial",
			Backfill: run.reroute(),
		}
	case sentAs == string(schemas.Decimal) && field.Unit != "":
		return Advice{
			How: fmt.Sprintf("the numbers are out of range for the field's unit, %s. If the producer has changed "+
				"its unit, fix the producer: a re-route would read the old rows by a new unit too", field.Unit),
		}
	case sentAs == schemas.SentAmbiguously && field.Type.IsTemporal():
		return Advice{How: "say how dates are written, as dmy, mdy, ymd or serial", YAML: "dialect: {dates: dmy}"}
	case sentAs == schemas.SentAmbiguously:
		return Advice{How: "say which the decimal mark is, point or comma", YAML: "dialect: {decimal: comma}"}
	case sentAs == schemas.SentAsObject:
		sentAs = string(schemas.JSON)
	case sentAs == string(field.Type) || sentAs == string(schemas.Decimal) && field.Type != schemas.Integer:
		sentAs = string(schemas.String) // such as a 30 February, or a number for a date
	}
	return adviseANewField(c, field, sentAs, run)
}

// adviseANewField stands in for a change of type, which a column in Snowflake would not follow.
// The new field answers to the old one's names, so the producer need not change.
func adviseANewField(c *schemas.Contract, field *schemas.Field, newType string, run commands) Advice {
	choosesLane := func(rule schemas.LaneRule) bool { return rule.When != nil && rule.When.Field == field.Name }
	isIdentity := slices.Contains(c.Key, field.Name) || slices.Contains(c.Privacy.Subject, field.Name)
	if isIdentity || slices.ContainsFunc(c.Rules, choosesLane) {
		return Advice{
			How: "fix the producer: a column keeps its type, and the key, a subject or a lane needs this one",
		}
	}

	name := field.Name + "_" + newType
	for n := 2; c.FieldIndex(name) >= 0 || c.Match(name).Field >= 0 || slices.Contains(c.Extra, name); n++ {
		name = fmt.Sprintf("%s_%s_%d", field.Name, newType, n)
	}

	foundBy := "aliases: " + infer.List(append([]string{field.Name}, field.Aliases...))
	if len(field.Path) > 0 {
		foundBy = "path: " + infer.List(field.Path)
	}
	yaml := fmt.Sprintf("- {name: %s, type: %s, %s", name, newType, foundBy)
	if field.Required {
		yaml += ", required: true"
	}
	if len(field.RequiredIn) > 0 {
		yaml += ", required_in: " + infer.List(field.RequiredIn)
	}

	return Advice{
		How: "fix the producer. Or, as a column keeps its type, move its readers to a new one: " +
			"replace the field " + field.Name + " with",
		YAML:     yaml + "}",
		Backfill: run.backfill(),
		change:   remove,
	}
}
