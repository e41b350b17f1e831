package router

import (
	"bytes"
	"cmp"
	"encoding/csv"
	"errors"
	"regexp"
	"slices"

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

// JoinDump writes stored rows as a dump in UTF-8: the same cells under the same
// names, though not the same bytes. It returns nil if all were erased.
func JoinDump(rows []StoredRow) []byte {
	var out bytes.Buffer
	separator := separatorFor(rows)
	w := csv.NewWriter(&out)
	w.Comma = rune(separator[0])
	var header []byte
	line := func(names, cells []byte) {
		if len(names) > 0 && !bytes.Equal(names, header) {
			header = names
			out.Write(append(bytes.Clone(names), '\n'))
		}
		out.Write(append(bytes.Clone(cells), '\n'))
	}
	// join borrows the end of the buffer, so that one writer quotes all.
	join := func(parts [][]byte, first int) []byte {
		var texts []string
		for i := first; i < len(parts); i += 2 {
			texts = append(texts, string(parts[i]))
		}
		start := out.Len()
		_ = w.Write(texts) // a buffer takes all
		w.Flush()
		defer out.Truncate(start)
		return bytes.Clone(bytes.TrimSuffix(out.Bytes()[start:], []byte("\n")))
	}
	for _, row := range rows {
		object := row.Object
		if learnt, isKnown := dump.ParseLearnt(row.CSVDialect); isKnown && learnt.Encoding != "" {
			line(learnt.Text(row.CSVHeader), learnt.Text(row.Payload))
		} else if isKnown {
			object = row.Payload
		}
		if parts, ok := cellsOf(object); ok {
			line(join(parts, 0), join(parts, 1))
		}
	}
	return out.Bytes()
}

// separatorFor keeps the one that a quarantined line has. Failing that, dates
// with dots get semicolons, which is what showed that they start with the day.
func separatorFor(rows []StoredRow) string {
	var known string
	for _, row := range rows {
		learnt, _ := dump.ParseLearnt(row.CSVDialect)
		known = cmp.Or(known, learnt.Separator)
	}
	if known == "" && slices.ContainsFunc(rows, func(row StoredRow) bool { return dottedDate.Match(row.Object) }) {
		return ";"
	}
	return cmp.Or(known, ",")
}
