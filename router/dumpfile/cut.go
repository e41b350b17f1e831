// Package dumpfile handles CSV dumps as whole files, which only imports and replays do.
// It cuts a large file into pieces that the router takes as records, and joins stored rows into a dump again.
package dumpfile

import (
	"errors"

	"bronzed/router"
	"bronzed/router/internal/dump"
	"bronzed/schemas"
)

// Cutter cuts one CSV file into pieces, and learns from them how the file's columns are written.
type Cutter struct {
	contract   *schemas.Contract
	maxColumns int
	styles     router.DumpStyles
}

// NewCutter returns a Cutter for a file whose pieces go to a router with those limits.
func NewCutter(c *schemas.Contract, limits router.Limits) *Cutter {
	return &Cutter{contract: c, maxColumns: limits.Columns}
}

// Cut finds the first row past a position in the record's value. It returns where that row starts,
// and the lines that make the rest a dump of its own. The record must go on well past
// the position, or a cell with line breaks may be taken for rows.
func (c *Cutter) Cut(record router.Record, past int) (at int, preamble []byte, err error) {
	d, err := c.open(record)
	if err != nil {
		return 0, nil, err
	}

	at, preamble, found := d.Cut(record.Value, past)
	if !found {
		return 0, nil, errors.New("a row is megabytes long, or a quote is never closed")
	}
	return at, preamble, nil
}

// LearnStyles adds what one piece shows about the file's columns.
func (c *Cutter) LearnStyles(piece router.Record) error {
	d, err := c.open(piece)
	if err != nil {
		return err
	}
	if c.styles == nil {
		c.styles = d.Styles
		return nil
	}

	for i := range c.styles {
		c.styles[i].Decimal.Add(d.Styles[i].Decimal)
		c.styles[i].Calendar.Order.Add(d.Styles[i].Calendar.Order)
	}
	return nil
}

// Styles returns what LearnStyles has learnt, or nil if it was never called.
func (c *Cutter) Styles() router.DumpStyles { return c.styles }

func (c *Cutter) open(record router.Record) (*dump.Dump, error) {
	d, fault := dump.NewReader(c.contract, c.maxColumns).
		Open(record.Dialect(c.contract), record.Value, record.Timestamp)
	if fault != nil {
		return nil, errors.New(fault.Detail)
	}
	return d, nil
}
