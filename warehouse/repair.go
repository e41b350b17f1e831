package warehouse

import (
	"fmt"
	"strings"
	"time"

	"bronzed/schemas"
)

// In these statements the first line names no value, as errors quote that line.

// DeleteRowsOfFiles returns the statement that deletes the rows of the files with these keys.
func (l Landing) DeleteRowsOfFiles(keys []string) string {
	return fmt.Sprintf("DELETE FROM %s\nWHERE _SOURCE_FILE IN %s", l.Table, LiteralList(keys))
}

// CopyFiles returns the statement that loads up to 1,000 files, whatever the pipe and the table remember.
func (l Landing) CopyFiles(paths []string) string {
	return l.copyInto() + "\nFILES = " + LiteralList(paths) + " FORCE = TRUE"
}

// People names rows by what bronze has: ids, and the tokens of contact details.
type People struct {
	Contract    *schemas.Contract
	IDs, Tokens []string
}

// conditions returns the columns that tell a person, and whether a row has one of the ids or tokens.
func (p People) conditions() (columns []string, hasID, hasToken string) {
	hasID, hasToken = "FALSE", "FALSE"
	for _, field := range p.Contract.Fields {
		switch column := Identifier(strings.ToUpper(field.Name)); {
		case field.Name == p.Contract.IDField():
			columns, hasID = append(columns, column), column+" IN "+LiteralList(p.IDs)
		case field.IsContact():
			columns, hasToken = append(columns, column), hasToken+" OR "+column+" IN "+LiteralList(p.Tokens)
		}
	}
	return columns, hasID, hasToken
}

// Sightings returns a SELECT of the ids and tokens that occur in a row with any of the people's.
func (e Environment) Sightings(p People) string {
	columns, hasID, hasToken := p.conditions()
	return fmt.Sprintf("SELECT DISTINCT %s FROM %s\nWHERE %s OR %s", strings.Join(columns, ", "), e.bronze(p.Contract.Table), hasID, hasToken)
}

// owns returns whether a bronze row is theirs.
func (p People) owns() string {
	_, hasID, hasToken := p.conditions()
	if id := p.Contract.IDField(); id != "" {
		hasToken = Identifier(strings.ToUpper(id)) + " IS NULL AND (" + hasToken + ")"
	}
	return "(" + hasID + " OR " + hasToken + ")"
}

// CountRowsOf returns a SELECT of how many bronze rows people have.
func (e Environment) CountRowsOf(p People) string {
	return fmt.Sprintf("SELECT COUNT(*) FROM %s\nWHERE %s", e.bronze(p.Contract.Table), p.owns())
}

// DeleteRowsOf returns the statements that delete people's vault rows, and
// perhaps their bronze rows, of those that landed before a time.
func (e Environment) DeleteRowsOf(p People, before time.Time, events bool) []string {
	const identity = "_STREAM, _PARTITION, _OFFSET, _ROW"
	landings := e.Landings(p.Contract)
	theirs := fmt.Sprintf("FROM %s\nWHERE %s AND _INGESTED_AT < %s::TIMESTAMP_LTZ",
		landings[0].Table, p.owns(), Literal(before.UTC().Format("2006-01-02T15:04:05.000000-07:00")))
	statements := []string{fmt.Sprintf("DELETE FROM %s\nWHERE (%s) IN (SELECT %[2]s %s)", landings[1].Table, identity, theirs)}
	if events {
		statements = append(statements, "DELETE "+theirs)
	}
	return statements
}

// DeleteContactsOf returns what takes people out of the secure schema's models
// at once. The tasks would too, but they may be suspended.
func (e Environment) DeleteContactsOf(p People) []string {
	if p.Contract.Name != "fan_interactions" {
		return nil
	}
	return []string{fmt.Sprintf("DELETE FROM %s\nWHERE FAN_ID IN %s", e.secure("DIM_FAN_PII_VAULT"), LiteralList(p.IDs))}
}
