package replay

import (
	"context"
	"errors"
	"slices"

	"bronzed/internal/ledger"
	"bronzed/internal/snowflake"
)

// eraseInDataVault goes by what exists and not by the settings, which may have left the layer out.
func (e *eraser) eraseInDataVault(ctx context.Context, session *snowflake.Session) error {
	env, people := e.Warehouse.Environment, e.inBronze(false)
	if env.DeleteHistoryOf(people) == nil {
		return nil
	}
	marks, err := e.historyMarks(ctx)
	if err != nil || len(marks) == 0 {
		return err
	}
	hub := env.DataVaultFans().String()
	if _, err := session.Query(ctx, "DESCRIBE TABLE "+hub); snowflake.IsAbsent(err) {
		return nil
	} else if err != nil {
		return err
	}
	if slices.ContainsFunc(e.Shipper.Unsettled(), func(entry *ledger.Entry) bool { return entry.Rewrite != nil }) {
		return errors.New("their rows have yet to leave the bronze table, from which the Data Vault would load them again; " +
			"run this again, with a loader.wait above 0")
	}
	if !e.events {
		people.IDs = nil
	}
	err = session.Each(ctx, "SELECT FAN_ID FROM "+hub, func(row snowflake.Row) error {
		if marks[e.marker.IDMark([]byte(row["fan_id"]))] {
			people.IDs = append(people.IDs, row["fan_id"])
		}
		return nil
	})
	if err != nil {
		return err
	}
	return session.Transact(ctx, env.DeleteHistoryOf(people)...)
}

// historyMarks returns those of this erasure and of any that were cut short, if they take events. Only marks
// find a fan whose rows have gone, or whose id became a token after the hub had it.
func (e *eraser) historyMarks(ctx context.Context) (map[string]bool, error) {
	marks := map[string]bool{}
	for _, number := range append(e.inherited, e.Entry) {
		entry, err := e.Ledger.Entry(ctx, number)
		if err != nil {
			return nil, err
		}
		for _, mark := range entry.Suppression.Marks {
			if entry.Suppression.Events {
				marks[mark] = true
			}
		}
	}
	return marks, nil
}
