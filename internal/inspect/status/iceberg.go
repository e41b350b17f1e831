package status

import (
	"context"
	"errors"

	"bronzed/internal/lake/iceberg"
	"bronzed/internal/sys/words"
)

func (e *examiner) examineIceberg(ctx context.Context) error {
	if e.cfg.Iceberg == nil {
		return nil
	}
	states, err := iceberg.Inspect(ctx, *e.cfg.Iceberg)
	if errors.Is(err, iceberg.ErrRefused) {
		e.problem("iceberg", e.command("doctor"), "The Iceberg tables cannot be updated: %v.", err)
		return nil
	}

	e.report.Iceberg = states
	for _, state := range states {
		switch {
		case state.Fault != "":
			e.problem("iceberg", e.command("doctor"),
				"The Iceberg table %s cannot be updated: %s.", state.Table, state.Fault)
		case state.Lag() > iceberg.LongLag:
			e.problem(
				"iceberg",
				e.command("run"),
				"The Iceberg table %s is %s behind. If a daemon runs with this iceberg.catalog, its log says why.",
				state.Table,
				words.Span(state.Lag()),
			)
		}
		for _, note := range state.Notes {
			e.note("iceberg", e.command("audit"), "%s", note)
		}
	}
	return err
}
