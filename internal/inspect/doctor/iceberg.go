package doctor

import (
	"context"
	"fmt"
	"strings"

	"bronzed/internal/lake/iceberg"
)

func (d *doctor) icebergChecks() []check {
	if d.cfg.Iceberg == nil {
		return nil
	}
	return []check{{"iceberg", d.checkIceberg}}
}

// checkIceberg only reads, so it cannot show that the catalog will take a commit.
func (d *doctor) checkIceberg(ctx context.Context) Result {
	const fix = "Follow the error's advice, if it has any. " +
		"Otherwise correct the iceberg settings or the catalog's permissions; see docs/reference/iceberg.md."
	if !d.storeWorks {
		return skipped("the store failed its check")
	}
	states, err := iceberg.Inspect(ctx, *d.cfg.Iceberg)
	if err != nil {
		return failed(err, fix)
	}

	result := Result{Verdict: OK}
	var lines []string
	for _, state := range states {
		if state.Fault != "" {
			return failed(fmt.Errorf("%s: %s", state.Address, state.Fault), fix)
		}
		if state.Lag() > iceberg.LongLag {
			result.Verdict = Warning
			result.Fix = "Run the daemon with these settings. If it is already running, " +
				"its log says why the table is behind."
		}
		lines = append(lines, state.String())
		lines = append(lines, state.Notes...)
	}
	result.Detail = strings.Join(lines, "\n")
	return result
}
