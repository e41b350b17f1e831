package main

import (
	"encoding/json"
	"fmt"
	"io"
	"regexp"
	"strconv"
	"strings"
	"text/tabwriter"
)

func printReport(to io.Writer, report fmt.Stringer, asJSON bool) error {
	if !asJSON {
		_, err := fmt.Fprint(to, report)
		return err
	}
	return printJSON(to, report)
}

func printJSON(to io.Writer, value any) error {
	encoder := json.NewEncoder(to)
	encoder.SetEscapeHTML(false)
	encoder.SetIndent("", "  ")
	return encoder.Encode(value)
}

var controlCharacter = regexp.MustCompile(`\p{Cc}`)

// printRows aligns cells in columns. It escapes control characters, as anyone may have chosen a name.
func printRows(to io.Writer, rows [][]string) error {
	table := tabwriter.NewWriter(to, 0, 0, 2, ' ', 0)
	for _, cells := range rows {
		for i, cell := range cells {
			cells[i] = controlCharacter.ReplaceAllStringFunc(cell, func(c string) string { return strings.Trim(strconv.Quote(c), `"`) })
		}
		_, _ = io.WriteString(table, strings.Join(cells, "\t")+"\n") // it buffers, and Flush has the error
	}
	return table.Flush()
}
