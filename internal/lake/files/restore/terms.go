package restore

import (
	"fmt"

	"bronzed/router/erasure"
	"bronzed/router/originals"
	"bronzed/schemas"
)

// This file finds, in stored rows, the terms that a file's index holds for an erasure.

// TermColumns chooses the columns that a row's terms come from.
func TermColumns(c *schemas.Contract, lane schemas.Lane) (columns []string) {
	if lane.Name == schemas.VaultLane || lane.Name == schemas.QuarantineLane {
		return RecordColumns(c)(lane)
	}
	for _, field := range c.Fields {
		if c.Identifies(&field) {
			columns = append(columns, field.Name)
		}
	}
	if c.Envelope == schemas.Debezium && c.IDField() != "" { // for the row before the change
		columns = append(columns, schemas.RawJSONColumn)
	}
	return columns
}

// CheckTermColumns refuses a file of an older contract, in which people would go unseen.
func CheckTermColumns(c *schemas.Contract, lane schemas.Lane) error {
	if lane.Name == schemas.QuarantineLane {
		return nil
	}
	for _, field := range c.Fields {
		hasContacts := field.IsContact() || field.IsContactList()
		isNeeded := hasContacts || c.Identifies(&field) && lane.Name != schemas.VaultLane
		if isNeeded && !lane.Schema.HasField(field.Name) {
			return fmt.Errorf("its %s file has no column %s, which the contract uses to identify people; "+
				"first run `bronzed replay --reroute`", lane.Name, field.Name)
		}
	}
	return nil
}

// EachTerm visits those of one file's row, as the router has listed them.
func (c Cells) EachTerm(reader *erasure.Reader, visit func(uint64)) error {
	switch c.File().Lane {
	case schemas.VaultLane:
		vaulted, err := c.Originals()
		if err != nil {
			return err
		}
		mayBeTombstone := len(vaulted.Edits) == 0
		reader.EachVaultTerm(&vaulted, mayBeTombstone, visit)

	case schemas.QuarantineLane:
		quarantined, err := c.Quarantined()
		if err != nil {
			return err
		}
		reader.EachQuarantinedTerm(&quarantined, visit)

	default:
		for _, field := range reader.Fields() {
			erasure.EachFieldTerm(c.Text(field.Name), visit)
		}
		if rawJSON := c.Get(schemas.RawJSONColumn); rawJSON != nil {
			reader.EachChangeTerm(rawJSON, visit)
		}
	}
	return nil
}

// Quarantined reads what was sent from a quarantine row.
func (c Cells) Quarantined() (erasure.Quarantined, error) {
	headers, err := originals.ParseHeaders(c.Get(schemas.HeadersColumn))
	return erasure.Quarantined{
		Payload:    c.Get(schemas.PayloadColumn),
		CSVHeader:  c.Get(schemas.CSVHeaderColumn),
		CSVDialect: c.Get(schemas.CSVDialectColumn),
		Key:        c.Get(schemas.KeyColumn),
		Headers:    headers,
	}, err
}
