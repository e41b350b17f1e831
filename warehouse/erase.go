package warehouse

import (
	"cmp"
	"fmt"
	"strconv"
	"strings"
	"time"

	"bronzed/schemas"
)

// In these statements the first line names no value, as errors quote that line.

const identityColumns = "_STREAM, _PARTITION, _OFFSET, _ROW"

// People names rows by what bronze has: ids, and the tokens of contact details.
type People struct {
	Contract    *schemas.Contract
	IDs, Tokens []string
	// OtherIDs are values of the further subject fields, by field.
	OtherIDs map[string][]string
	// NoIDs are placeholders such as "guest", which count as NULL does.
	NoIDs []string
}

// conditions returns the columns that identify a person, and the conditions that a row has one of the ids or tokens.
func (p People) conditions() (columns []string, hasID, hasToken string) {
	hasID = "FALSE"
	hasToken = "FALSE"
	for _, field := range p.Contract.Fields {
		column := Identifier(strings.ToUpper(field.Name))
		if p.Contract.Identifies(&field) {
			columns = append(columns, column)
		}
		if field.Name == p.Contract.IDField() {
			hasID = p.isAmong(field, p.IDs)
			continue
		}
		if field.IsContact() {
			hasToken += " OR " + column + " IN " + LiteralList(p.Tokens)
		}
		if ids := p.OtherIDs[field.Name]; len(ids) > 0 {
			hasToken += " OR " + p.isAmong(field, ids)
		}
	}
	return columns, hasID, hasToken
}

// isAmong returns the condition that a subject field has one of some values.
func (p People) isAmong(field schemas.Field, ids []string) string {
	column := Identifier(strings.ToUpper(field.Name))
	condition := column + " IN " + idList(field, ids)
	if field.Type == schemas.String && p.Contract.KeepsText() { // a CHAR column pads its values
		condition += " OR TRIM(" + column + ") IN " + idList(field, ids)
	}
	return condition
}

// idList writes an integer's ids as numbers. Snowflake would convert a string, and may not keep all its digits.
func idList(field schemas.Field, ids []string) string {
	if field.Type != schemas.Integer {
		return LiteralList(ids)
	}

	var numbers []string
	for _, id := range ids {
		// Anything else is from a file of an older contract, and cannot be in the column.
		if number, err := strconv.ParseInt(id, 10, 64); err == nil {
			numbers = append(numbers, strconv.FormatInt(number, 10))
		}
	}
	return "(" + cmp.Or(strings.Join(numbers, ", "), "NULL") + ")"
}

// ownRow returns the condition that a bronze row is theirs.
// A token or a further subject counts only in a row without an id.
func (p People) ownRow() string {
	_, hasID, hasToken := p.conditions()
	id := p.Contract.IDField()
	if id != "" {
		isGuest := Identifier(strings.ToUpper(id)) + " IS NULL"
		if len(p.NoIDs) > 0 {
			isGuest = "(" + isGuest + " OR " + p.isAmong(p.Contract.Fields[p.Contract.FieldIndex(id)], p.NoIDs) + ")"
		}
		hasToken = isGuest + " AND (" + hasToken + ")"
	}
	return "(" + hasID + " OR " + hasToken + ")"
}

// SelectIdentifiers returns a SELECT of the ids and tokens that occur in a row with any of the people's.
func (e Environment) SelectIdentifiers(p People) string {
	columns, hasID, hasToken := p.conditions()
	var selects []string
	for _, l := range e.BronzeLandings(p.Contract) {
		selects = append(selects, fmt.Sprintf("SELECT DISTINCT %s FROM %s\nWHERE %s OR %s",
			strings.Join(columns, ", "), l.Table, hasID, hasToken))
	}
	return strings.Join(selects, "\nUNION\n")
}

// CountRowsOf returns a SELECT of how many bronze rows people have.
func (e Environment) CountRowsOf(p People) string {
	var selects []string
	for _, l := range e.BronzeLandings(p.Contract) {
		selects = append(selects, fmt.Sprintf("SELECT _OFFSET FROM %s\nWHERE %s", l.Table, p.ownRow()))
	}
	return "SELECT COUNT(*) FROM (" + strings.Join(selects, "\nUNION ALL\n") + ")"
}

// DeleteRowsOf returns the statements that delete people's vault rows, and with events
// their bronze rows too. They leave the rows that landed at or after a time.
func (e Environment) DeleteRowsOf(p People, before time.Time, events bool) []string {
	vault := e.vaultTable(p.Contract)
	limit := Literal(before.UTC().Format("2006-01-02T15:04:05.000000-07:00"))

	var statements []string
	for _, l := range e.BronzeLandings(p.Contract) {
		theirs := fmt.Sprintf("FROM %s\nWHERE %s AND _INGESTED_AT < %s::TIMESTAMP_LTZ", l.Table, p.ownRow(), limit)
		statements = append(statements,
			fmt.Sprintf("DELETE FROM %s\nWHERE (%s) IN (SELECT %[2]s %s)", vault, identityColumns, theirs))
		if events {
			statements = append(statements, "DELETE "+theirs)
		}
	}
	return statements
}
