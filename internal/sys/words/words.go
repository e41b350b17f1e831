// Package words writes counts, sizes, times and tables for people, and reads the times that they type.
package words

import (
	"fmt"
	"maps"
	"math"
	"slices"
	"strconv"
	"strings"
	"text/tabwriter"
	"time"
	"unicode"
	"unicode/utf8"

	"github.com/dustin/go-humanize"
)

// Plural returns a count and its noun, such as "1,200 batches".
func Plural[N int | int64](n N, one, many string) string {
	if n == 1 {
		return "1 " + one
	}
	return humanize.Comma(int64(n)) + " " + many
}

// Counts lists counts in the order of their names, such as "2 main, 1 quarantine".
func Counts(byName map[string]int64) string {
	var parts []string
	for _, name := range slices.Sorted(maps.Keys(byName)) {
		parts = append(parts, humanize.Comma(byName[name])+" "+name)
	}
	return strings.Join(parts, ", ")
}

// Bytes returns a size such as "120 MB".
func Bytes(n int64) string { return humanize.Bytes(uint64(max(n, 0))) }

// Percent writes a share so that a small one is not 0, nor a large one 100.
func Percent(share float64) string {
	switch {
	case share > 0 && share < 0.001:
		return "under 0.1%"
	case share > 0.999 && share < 1:
		return "over 99.9%"
	}
	return humanize.FtoaWithDigits(math.Round(1000*share)/10, 1) + "%"
}

// Span gives a time in its two largest units, and a negative one as 0s.
func Span(d time.Duration) string {
	seconds := int64(max(d, 0) / time.Second)
	switch {
	case seconds < 60:
		return fmt.Sprintf("%ds", seconds)
	case seconds < 3600:
		return twoUnits(seconds/60, "m", seconds%60, "s")
	case seconds < 24*3600:
		return twoUnits(seconds/3600, "h", seconds/60%60, "m")
	default:
		return twoUnits(seconds/(24*3600), "d", seconds/3600%24, "h")
	}
}

// twoUnits leaves out the smaller unit if there is none of it.
func twoUnits(large int64, largeUnit string, small int64, smallUnit string) string {
	if small == 0 {
		return fmt.Sprintf("%d%s", large, largeUnit)
	}
	return fmt.Sprintf("%d%s %d%s", large, largeUnit, small, smallUnit)
}

// Wrap breaks text at spaces, into lines of at most width characters. A longer word gets a line of its own.
func Wrap(text string, width int) []string {
	var lines []string
	for word := range strings.FieldsSeq(text) {
		last := len(lines) - 1
		if last >= 0 && utf8.RuneCountInString(lines[last]+" "+word) <= width {
			lines[last] += " " + word
		} else {
			lines = append(lines, word)
		}
	}
	return lines
}

// ParseTime reads a date, or a date and a time. Without a zone, it is in UTC.
func ParseTime(text string) (moment time.Time, ok bool) {
	for _, layout := range []string{time.RFC3339, "2006-01-02T15:04:05", time.DateTime, time.DateOnly} {
		if moment, err := time.Parse(layout, text); err == nil {
			return moment, true
		}
	}
	return time.Time{}, false
}

// Printable quotes text that would break its line, or could drive a terminal.
func Printable(text string) string {
	isUnsafe := func(r rune) bool { return unicode.In(r, unicode.Cc, unicode.Bidi_Control, unicode.Zl, unicode.Zp) }
	if !utf8.ValidString(text) || strings.ContainsFunc(text, isUnsafe) {
		return strconv.Quote(text)
	}
	return text
}

// Table aligns Printable cells in columns.
func Table(rows [][]string) string {
	var text strings.Builder
	table := tabwriter.NewWriter(&text, 0, 0, 2, ' ', 0)
	for _, row := range rows {
		cells := make([]string, len(row))
		for i, cell := range row {
			cells[i] = Printable(cell)
		}
		_, _ = table.Write([]byte(strings.Join(cells, "\t") + "\n")) // a Builder takes all
	}
	_ = table.Flush()
	return text.String()
}
