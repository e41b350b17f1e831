package demo

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"bronzed/internal/audit"
	"bronzed/internal/doctor"
	"bronzed/internal/ledger"
	"bronzed/internal/sandbox/generate"
	"bronzed/internal/sandbox/warehouse"
	"bronzed/schemas"
)

func checkHealth(ctx context.Context, source Source) error {
	cfg, err := source.Doctor(ctx)
	if err != nil {
		return err
	}
	for result := range doctor.Run(ctx, cfg) {
		if result.Verdict == doctor.Failed {
			return fmt.Errorf("doctor: %s", result)
		}
	}
	return ctx.Err()
}

// checkLoads compares the tables with the ledger, and returns each batch's receipt.
func checkLoads(ctx context.Context, source Source) (receipts []*ledger.Receipt, err error) {
	cfg, err := source.Audit(ctx, true)
	if err != nil {
		return nil, err
	}
	report, err := audit.Run(ctx, cfg)
	if err != nil {
		return nil, err
	}
	for entry, err := range cfg.Ledger.Entries(ctx, 1, report.LastEntry) {
		if err != nil {
			return nil, err
		}
		if entry.Batch != nil {
			receipt, err := cfg.Ledger.Receipt(ctx, entry.Number)
			if err != nil {
				return nil, err
			}
			receipts = append(receipts, receipt)
		}
	}
	return receipts, report.Err()
}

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
		landed[row[schemas.LaneColumn]] += n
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
