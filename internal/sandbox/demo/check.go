package demo

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"bronzed/internal/sandbox/generate"
	"bronzed/internal/sandbox/warehouse"
	"bronzed/schemas"
)

// checkRows counts rows in the files themselves: the ledger's counts would only
// be the daemon's own word.
func checkRows(ctx context.Context, w warehouse.Warehouse, c *schemas.Contract, sent generate.Report) error {
	var counts []string
	for _, lane := range c.Lanes() {
		counts = append(counts, "SELECT _lane, count(*) AS n FROM "+warehouse.TableName(c, lane)+" GROUP BY _lane")
	}
	var rows warehouse.Rows
	if err := w.Query(ctx, strings.Join(slices.Compact(counts), " UNION ALL "), &rows); err != nil {
		return fmt.Errorf("count the rows that landed: %w", err)
	}

	landed := map[string]int64{}
	for _, row := range rows.All {
		n, err := strconv.ParseInt(row["n"], 10, 64)
		if err != nil {
			return fmt.Errorf("count the rows that landed: %w", err)
		}
		landed[row[schemas.LaneName]] += n
	}
	if !maps.Equal(landed, sent.Rows) {
		return fmt.Errorf("the rows that landed (%s) are not those that were sent (%s)", byLane(landed), byLane(sent.Rows))
	}
	return nil
}

func byLane(rows map[string]int64) string {
	if len(rows) == 0 {
		return "none"
	}
	var counts []string
	for _, lane := range slices.Sorted(maps.Keys(rows)) {
		counts = append(counts, fmt.Sprintf("%s %d", lane, rows[lane]))
	}
	return strings.Join(counts, ", ")
}
