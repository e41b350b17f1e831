package quarantine

import (
	"cmp"
	"fmt"
	"io"
	"strconv"
	"strings"
	"text/tabwriter"
	"unicode"
	"unicode/utf8"
)

// PrintGroups writes a summary as a table.
func PrintGroups(to io.Writer, groups []Group) error {
	if len(groups) == 0 {
		_, err := fmt.Fprintln(to, "No row is in quarantine.")
		return err
	}
	table := tabwriter.NewWriter(to, 0, 0, 2, ' ', 0)
	fmt.Fprintln(table, "REASON\tFIELD\tROWS\tLAST SEEN\tAT PARTITION:OFFSET")
	for _, g := range groups {
		fmt.Fprintf(table, "%s\t%s\t%d\t%s\t%s\n",
			g.Reason, cmp.Or(g.Field, "-"), g.Rows, toSeconds(g.LastSeen), strings.Trim(fmt.Sprint(g.Positions), "[]"))
	}
	return table.Flush()
}

// PrintRow writes a row as a paragraph.
func PrintRow(to io.Writer, row Row) error {
	var text strings.Builder
	fmt.Fprintf(&text, "%s row %d of stream %s, ingested %s\n  %s: %s\n",
		row.Position, row.Row, row.Stream, toSeconds(row.Ingested), row.Reason, row.Detail)
	part := func(name string, value []byte) {
		if len(value) > 0 {
			fmt.Fprintf(&text, "  %-8s %s\n", name, printable(value))
		}
	}
	if c := row.Content; c == nil {
		text.WriteString("  What was sent may be personal; --reveal-pii shows it.\n")
	} else {
		part("key", c.Key)
		part("headers", []byte(c.Headers))
		part("dialect", []byte(c.CSVDialect))
		part("header", c.CSVHeader)
		part("payload", c.Payload)
	}
	_, err := fmt.Fprintln(to, text.String())
	return err
}

func toSeconds(instant string) string {
	whole, _, _ := strings.Cut(strings.TrimSuffix(instant, "Z"), ".")
	return whole + "Z"
}

// printable keeps what a producer sent from acting on a terminal, or flooding it.
func printable(value []byte) string {
	const limit = 2000
	shown, rest := string(value[:min(len(value), limit)]), ""
	if len(value) > limit {
		rest = fmt.Sprintf(" and %d more bytes, which --json has", len(value)-limit)
	}
	if !utf8.ValidString(shown) || strings.ContainsFunc(shown, func(r rune) bool { return !unicode.IsPrint(r) }) {
		shown = strconv.Quote(shown)
	}
	return shown + rest
}
