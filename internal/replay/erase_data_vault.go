package replay

import (
	"context"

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
