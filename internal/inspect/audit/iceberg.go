package audit

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	"bronzed/internal/lake/iceberg"
	"bronzed/internal/lake/ledger"
	"bronzed/internal/lake/store"
	"bronzed/internal/sys/words"
)

// What only an audit with iceberg.catalog finds.
const (
	IcebergUnreadable Code = "iceberg_unreadable"
	IcebergDiffers    Code = "iceberg_differs"
	IcebergBehind     Code = "iceberg_behind"
	IcebergNoTable    Code = "iceberg_no_table"
)

const (
	checkCatalog = "Run `bronzed doctor` with the same settings."
	runFollower  = "Run `bronzed run` with this iceberg.catalog. If a daemon is already running, " +
		"its log says why the table is behind."
)

// checkIceberg compares each table with the ledger as it was at the table's own entry.
func (a *auditor) checkIceberg(ctx context.Context) error {
	if a.cfg.Iceberg == nil || a.incomplete {
		return nil
	}
	states, err := iceberg.Inspect(ctx, *a.cfg.Iceberg)
	if errors.Is(err, iceberg.ErrRefused) {
		a.report.found.add(Finding{Code: IcebergUnreadable, Problem: err.Error(), Remedy: checkCatalog})
		return nil
	}
	if err != nil {
		return err
	}

	a.report.Iceberg = states
	for _, state := range states {
		if err := a.checkTable(ctx, state); err != nil {
			return fmt.Errorf("compare the Iceberg table %s: %w", state.Table, err)
		}
		a.report.Notes = append(a.report.Notes, state.Notes...)
	}
	return a.checkLanes(ctx, states)
}

// checkLanes looks for bronze files that no table takes, such as those of a lane that the contract has lost.
func (a *auditor) checkLanes(ctx context.Context, states []*iceberg.State) error {
	if !a.cfg.Iceberg.Contract.HasLaneTables() {
		return nil // its one table takes every lane
	}
	if slices.ContainsFunc(states, func(state *iceberg.State) bool { return state.Fault != "" }) {
		return nil // that table's lanes are not known
	}
	untaken := map[string]ledger.File{}
	for entry, err := range a.cfg.Ledger.Digests(ctx, max(1, a.report.FirstEntry), a.cfg.Ledger.Seen().Number) {
		if err != nil {
			return err
		}
		for _, file := range entry.Removed() {
			delete(untaken, file.Key)
		}
		for _, file := range entry.Added() {
			takes := func(state *iceberg.State) bool { return state.WillTake(file) }
			if file.IsBronze() && !file.InVault && !slices.ContainsFunc(states, takes) {
				untaken[file.Key] = file
			}
		}
	}

	rows := map[string]int64{}
	for _, file := range untaken {
		rows[file.Lane] += file.Rows
	}
	for _, lane := range slices.Sorted(maps.Keys(rows)) {
		a.report.found.add(Finding{
			Code: IcebergNoTable,
			Problem: fmt.Sprintf("no Iceberg table takes the lane %s, which has %s",
				lane, words.Plural(rows[lane], "row", "rows")),
			Remedy: "Run `bronzed replay --reroute`, which moves them to the contract's lanes.",
		})
	}
	return nil
}

// checkTable starts again if the table has changed meanwhile, as its old snapshot's files may then be gone.
func (a *auditor) checkTable(ctx context.Context, state *iceberg.State) error {
	const mostTries = 3
	var found findings
	for range mostTries {
		var err error
		found, err = a.compareTable(ctx, state)
		if err != nil || len(found.list) == 0 {
			return err
		}

		compared := state.Metadata
		if err := state.Refresh(ctx); err != nil {
			return err
		}
		if state.Metadata == compared {
			break
		}
	}
	a.report.found.addAll(found)
	return nil
}

func (a *auditor) compareTable(ctx context.Context, state *iceberg.State) (findings, error) {
	c := &tableComparison{cfg: a.cfg, state: state, first: max(1, a.report.FirstEntry)}
	if state.Fault != "" {
		c.unreadable(state.Fault)
		return c.found, nil
	}
	if state.Lag() > iceberg.LongLag {
		c.found.add(Finding{
			Code:    IcebergBehind,
			Entry:   state.Entry,
			Problem: fmt.Sprintf("the Iceberg table %s is %s behind the ledger", state.Table, words.Span(state.Lag())),
			Remedy:  runFollower,
		})
	}

	steps := []func(context.Context) error{c.readLedger, c.checkRemovedSince, c.readTable, c.checkNames}
	for _, step := range steps {
		if err := step(ctx); err != nil {
			return c.found, err
		}
	}
	return c.found, nil
}

// tableComparison is one look at a table. From a first entry above 1, it only seeks the files added since.
type tableComparison struct {
	cfg   Config
	state *iceberg.State
	first int64
	found findings
	// wanted has the ledger's files that the table has not listed yet.
	wanted map[string]fileSize
}

type fileSize struct{ rows, bytes int64 }

func (c *tableComparison) readLedger(ctx context.Context) error {
	c.wanted = map[string]fileSize{}
	if c.first > c.state.Entry {
		return nil
	}
	for entry, err := range c.cfg.Ledger.Digests(ctx, c.first, c.state.Entry) {
		if err != nil {
			return err
		}
		for _, file := range entry.Removed() {
			delete(c.wanted, file.Key)
		}
		for _, file := range entry.Added() {
			if c.state.Takes(file) {
				c.wanted[file.Key] = fileSize{rows: file.Rows, bytes: file.Bytes}
			}
		}
	}
	return nil
}

// checkRemovedSince looks for the table's files that later entries remove. The rest of the audit looks for the others.
func (c *tableComparison) checkRemovedSince(ctx context.Context) error {
	last := c.cfg.Ledger.Seen().Number
	if len(c.wanted) == 0 || last <= c.state.Entry {
		return nil
	}
	for entry, err := range c.cfg.Ledger.Digests(ctx, c.state.Entry+1, last) {
		if err != nil {
			return err
		}
		for _, file := range entry.Removed() {
			if _, isInTable := c.wanted[file.Key]; !isInTable {
				continue
			}
			exists, err := store.Exists(ctx, c.cfg.Stores.Main, file.Key)
			if err != nil {
				return err
			}
			if !exists {
				problem := fmt.Sprintf("the Iceberg table %s still has %s, which entry %d has deleted, so queries fail",
					c.state.Table, file.Key, entry.Number)
				c.found.add(Finding{
					Code: IcebergBehind, Entry: entry.Number, Key: file.Key, Problem: problem, Remedy: runFollower,
				})
			}
		}
	}
	return nil
}

func (c *tableComparison) readTable(ctx context.Context) error {
	isWhole := c.first == 1
	var files, rows int64
	for file, err := range c.state.ReadFiles(ctx) {
		if errors.Is(err, store.ErrNotFound) || errors.Is(err, iceberg.ErrRefused) {
			c.unreadable(err.Error())
			return nil
		}
		if err != nil || (!isWhole && len(c.wanted) == 0) {
			return err
		}
		c.tick(file, isWhole)
		files++
		rows += file.Rows
	}

	for _, key := range slices.Sorted(maps.Keys(c.wanted)) {
		c.differs(key, "lacks %s", key)
	}
	if files != c.state.Files || rows != c.state.Rows {
		c.differs(
			"",
			"has %d rows in %d files, and its summary says %d in %d",
			rows,
			files,
			c.state.Rows,
			c.state.Files,
		)
	}
	return nil
}

func (c *tableComparison) checkNames(ctx context.Context) error {
	misnamed, err := c.state.MisnamedColumns(ctx)
	if errors.Is(err, store.ErrNotFound) || errors.Is(err, iceberg.ErrRefused) {
		return nil // readTable reports that
	}
	for _, column := range misnamed {
		c.found.add(Finding{
			Code:  IcebergBehind,
			Entry: c.state.Entry,
			Problem: fmt.Sprintf("the Iceberg table %s has a column's newest values in %s, "+
				"and NULL in the column without the type suffix",
				c.state.Table, column),
			Remedy: runFollower,
		})
	}
	return err
}

func (c *tableComparison) tick(file ledger.File, isWhole bool) {
	size, isWanted := c.wanted[file.Key]
	delete(c.wanted, file.Key)
	switch {
	case !isWanted && isWhole:
		c.differs(file.Key, "has %s twice, or should not have it", file.Key)
	case isWanted && size != fileSize{rows: file.Rows, bytes: file.Bytes}:
		c.differs(file.Key, "says that %s has %d rows and %d bytes, but the ledger says %d and %d",
			file.Key, file.Rows, file.Bytes, size.rows, size.bytes)
	}
}

func (c *tableComparison) differs(key, format string, args ...any) {
	c.found.add(Finding{
		Code:  IcebergDiffers,
		Entry: c.state.Entry,
		Key:   key,
		Problem: fmt.Sprintf("at entry %d, the Iceberg table %s %s",
			c.state.Entry, c.state.Table, fmt.Sprintf(format, args...)),
		Remedy: "No data is lost: " + c.state.RebuildRemedy() + ".",
	})
}

func (c *tableComparison) unreadable(cause string) {
	c.found.add(Finding{
		Code:    IcebergUnreadable,
		Problem: fmt.Sprintf("the Iceberg table %s cannot be read: %s", c.state.Table, cause),
		Remedy:  checkCatalog,
	})
}

func (r *Report) icebergSummary() string {
	var text string
	for _, state := range r.Iceberg {
		text += "\nIn Iceberg: " + state.String()
	}
	return text
}
