package cell

import (
	"time"

	"bronzed/schemas"
)

// notDate is the fault of a value that is no date or time in any convention.
var notDate = &Fault{Cause: "is not a date or time"}

var (
	ambiguousDate = &Fault{
		Ambiguous: true,
		Cause: "could be read day first or month first, and nothing else settles which; " +
			"set dialect.dates to dmy or mdy in the contract",
	}
	ambiguousYear = &Fault{
		Ambiguous: true,
		Cause:     "could start or end with its two-digit year; set dialect.dates to ymd, dmy or mdy in the contract",
	}
	otherDateOrder = &Fault{
		Ambiguous: true,
		Cause: "has day and month in another order than the rest of its column, " +
			"or than dialect.dates in the contract, which can be dmy or mdy",
	}
	unknownZone = &Fault{
		Cause: "names its time zone with an abbreviation, and those are not unique; send an offset such as +01:00",
	}
)

// Calendar says how a column writes its dates.
type Calendar struct {
	Fixed string // the contract's dialect.dates, if any
	Order Choice // the column's evidence: day first or month first
	// Sent is when the message was produced. It shows when a two-digit year
	// might be at the other end of the date, and which counts since 1970 are plausible.
	Sent time.Time
}

// Moment is a date and time as written.
type Moment struct {
	wall        int64 // microseconds since 1970, before the zone is applied
	zoneSeconds int
	unknownZone bool
}

const (
	microsPerSecond = 1_000_000
	microsPerDay    = 24 * 60 * 60 * microsPerSecond
	maxMomentBytes  = 100
)

// Days returns the date as written, in days since 1970.
func (m Moment) Days() int64 {
	days := m.wall / microsPerDay
	if m.wall%microsPerDay < 0 {
		days--
	}
	return days
}

// Micros returns the instant in microseconds since 1970. No zone means UTC.
func (m Moment) Micros() (int64, *Fault) {
	if m.unknownZone {
		return 0, unknownZone
	}
	return m.wall - int64(m.zoneSeconds)*microsPerSecond, nil
}

// Read reads a date with an optional time, or a count since 1970. The unit may be empty.
func (c *Calendar) Read(text []byte, unit schemas.Unit) (Moment, *Fault) {
	if m, ok := readISO(text); ok {
		return m, nil
	}
	if len(text) > maxMomentBytes {
		return Moment{}, notDate
	}
	text = Westernise(text)
	if unit != "" {
		if count, ok := asCount(text); ok {
			return readInUnit(unit, count)
		}
	}

	m, fault := c.readWritten(text)
	if fault == nil && c.mayBeMidnight(text, m) {
		return Moment{}, needsUnit
	}
	if fault == notDate {
		if count, ok := asCount(text); ok {
			return c.readWithoutUnit(count)
		}
	}
	return m, fault
}

// readWritten reads a date with an optional time.
func (c *Calendar) readWritten(text []byte) (Moment, *Fault) {
	date, rest, ok := splitDate(withYearBeforeTime(text))
	if !ok {
		return Moment{}, notDate
	}
	m, ok := readClock(rest)
	if !ok {
		return m, notDate
	}
	days, fault := c.resolve(date)
	m.wall += days * microsPerDay
	return m, fault
}

// Vote counts what text shows about the order of day and month. It reports
// whether the text was a date with dots, as in 03.04.2026.
func (c *Calendar) Vote(text []byte) (dotted bool) {
	if IsISO(text) || len(text) > maxMomentBytes {
		return false
	}
	date, _, ok := splitDate(Westernise(text))
	if !ok || date.ordered {
		return false
	}
	_, dayFirst := daysSince1970(date.year, date.second, date.first)
	_, monthFirst := daysSince1970(date.year, date.first, date.second)
	c.Order.vote(dayFirst, monthFirst)
	return date.separator == '.'
}

// IsMoment reports whether text is a date or time in some convention.
func IsMoment(text []byte) bool {
	const shortestCount = 9 // digits, as seconds have had since 1973
	_, fault := new(Calendar).Read(text, "")
	if fault == needsUnit {
		return leadingDigits(text) >= shortestCount
	}
	return fault != notDate
}

// IsISO reports whether text is a date, with or without a time, as ISO 8601 has it.
func IsISO(text []byte) bool {
	_, ok := readISO(text)
	return ok
}

// readISO is the short way for what nearly all producers send.
func readISO(text []byte) (m Moment, ok bool) {
	if len(text) < len(time.DateOnly) || text[4] != '-' || text[7] != '-' {
		return m, false
	}
	century := twoDigits(text)
	year := twoDigits(text[2:])
	month := twoDigits(text[5:])
	day := twoDigits(text[8:])
	if century < 0 || year < 0 || month < 0 || day < 0 {
		return m, false
	}
	days, valid := daysSince1970(100*century+year, month, day)
	m, ok = readUsualClock(text[10:])
	if !ok {
		m, ok = readClock(text[10:])
	}
	m.wall += days * microsPerDay
	return m, ok && valid
}

// resolve returns a date's days since 1970. A year of two digits may also be its first number, as in 26-03-14.
func (c *Calendar) resolve(d date) (int64, *Fault) {
	middle := d.second
	if d.ordered {
		middle = d.first
	}
	yearFirst, fitsYearFirst := daysSince1970(fullYear(d.leading), middle, d.year%100)
	fitsYearFirst = fitsYearFirst && d.shortYear && !d.startsWithMonth
	if c.Fixed == schemas.YearFirst && d.shortYear && !d.startsWithMonth {
		return orNotDate(yearFirst, fitsYearFirst)
	}
	days, fault := c.resolveYearAsWritten(d)
	if fitsYearFirst && (fault == notDate || fault == nil && c.Fixed == "" && c.isLikelier(yearFirst, days)) {
		return 0, ambiguousYear
	}
	return days, fault
}

func (c *Calendar) resolveYearAsWritten(d date) (int64, *Fault) {
	monthFirst, fitsMonthFirst := daysSince1970(d.year, d.first, d.second)
	if d.ordered || d.first == d.second {
		return orNotDate(monthFirst, fitsMonthFirst)
	}
	dayFirst, fitsDayFirst := daysSince1970(d.year, d.second, d.first)
	if !fitsDayFirst && !fitsMonthFirst {
		return 0, notDate
	}
	second, fault := c.order().pick(fitsDayFirst, fitsMonthFirst, ambiguousDate, otherDateOrder)
	if second {
		return monthFirst, fault
	}
	return dayFirst, fault
}

func (c *Calendar) order() Choice {
	switch c.Fixed {
	case schemas.DayFirst:
		return First
	case schemas.MonthFirst:
		return Second
	}
	return c.Order
}

// isLikelier reports whether day a is closer to the message than day b,
// without lying in its future.
func (c *Calendar) isLikelier(a, b int64) bool {
	sent := c.Sent.UnixMicro()/microsPerDay + 1 // it may be tomorrow where the producer is
	return a <= sent && sent-a < max(sent-b, b-sent)
}

func orNotDate(days int64, ok bool) (int64, *Fault) {
	if !ok {
		return 0, notDate
	}
	return days, nil
}
