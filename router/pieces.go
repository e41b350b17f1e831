package router

import (
	"errors"
	"regexp"

	"bronzed/router/internal/dump"
)

// CutDump finds where to cut the start of a CSV file, at the first row past a
// position, and the lines that make the rest a dump of its own. The record must
// go on well past there, or a cell with line breaks may be taken for rows.
func (r *Router) CutDump(record Record, past int) (at int, preamble []byte, err error) {
	d, err := r.openDump(record)
	if err != nil {
		return 0, nil, err
	}
	at, preamble, found := d.Cut(record.Value, past)
	if !found {
		return 0, nil, errors.New("a row is megabytes long, or a quote is never closed")
	}
	return at, preamble, nil
}

// DumpStyles is how the columns of a CSV file are written. The zero value knows nothing.
type DumpStyles struct {
	styles []dump.Style
}

// LearnStyles adds what one piece of the file shows.
func (r *Router) LearnStyles(piece Record, into *DumpStyles) error {
	d, err := r.openDump(piece)
	switch {
	case err != nil:
		return err
	case into.styles == nil:
		into.styles = d.Styles
		return nil
	}
	for i := range into.styles {
		into.styles[i].Decimal.Add(d.Styles[i].Decimal)
		into.styles[i].Calendar.Order.Add(d.Styles[i].Calendar.Order)
	}
	return nil
}

func (r *Router) openDump(record Record) (*dump.Dump, error) {
	r.record = &record
	d, fault := dump.Open(r.contract, r.dialect(), record.Value, record.Timestamp, r.limits.Columns)
	if fault != nil {
		return nil, errors.New(fault.Detail)
	}
	return d, nil
}

var dottedDate = regexp.MustCompile(`":"\d{1,2}\.\d{1,2}\.\d{2}`)
