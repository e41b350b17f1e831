package provision

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"bronzed/internal/models"
	"bronzed/internal/models/rates"
	"bronzed/internal/snowflake"
	"bronzed/internal/sys/words"
	"bronzed/warehouse"
)

// models says how silver and gold are doing.
func (s healthChecker) models(ctx context.Context, project models.Project, opts models.Options) []Health {
	watched := project.Watched()
	all := slices.Concat(
		s.streams(ctx, watched),
		s.tasks(ctx, watched),
		s.judgeEach(ctx, "dynamic table", watched.DynamicTables, func(row snowflake.Row) (state, detail string) {
			return s.judgeDynamicTable(row, slices.Contains(watched.Incremental, row["name"]))
		}),
	)

	if table, ok := project.RatesTable(); ok {
		all = append(all, s.rates(ctx, rates.Table{Name: table}, opts.DBT))
	}
	if table, ok := project.QualityTable(); ok {
		all = append(all, s.quality(ctx, table, project.CumulativeChecks())...)
	}
	return all
}

// A stream that nobody reads for 14 days loses its changes.
const staleWarning = 3 * 24 * time.Hour

func (s healthChecker) streams(ctx context.Context, watched models.Watched) []Health {
	return s.judgeEach(ctx, "stream", watched.Streams, func(row snowflake.Row) (state, detail string) {
		if strings.EqualFold(row["stale"], "true") {
			return "stale", watched.WhenStale[row["name"]]
		}
		deadline, err := time.Parse(time.RFC3339Nano, row["stale_after"])
		if err != nil {
			return OK, ""
		}

		left := deadline.Sub(s.now)
		if left < staleWarning {
			return "going stale", "nothing reads it; it loses its changes in " + words.Span(left)
		}
		return OK, "stale in " + words.Span(left) + ", if unread"
	})
}

const latestLoggedRuns = `SELECT task_name, state, error_code, query_id, completed_at FROM %s
QUALIFY ROW_NUMBER() OVER (PARTITION BY task_name ORDER BY completed_at DESC) = 1`

// The function knows a task by its bare name, which every environment shares.
const latestRunInHistory = `SELECT state, error_code, query_id, completed_time AS completed_at
FROM TABLE(%s(TASK_NAME => %s))
WHERE database_name = %s AND schema_name = %s AND completed_time IS NOT NULL AND state <> 'SKIPPED'
ORDER BY completed_time DESC LIMIT 1`

// tasks adds each task's latest run to its state. The error's message stays in Snowflake, as it may quote a value.
func (s healthChecker) tasks(ctx context.Context, watched models.Watched) []Health {
	latest := map[string]snowflake.Row{}
	var logHealth []Health
	if watched.RunLog != nil {
		runs, err := s.account.Query(ctx, fmt.Sprintf(latestLoggedRuns, watched.RunLog))
		if err != nil {
			logHealth = append(logHealth, unknown("run log", *watched.RunLog, err))
		}
		for _, run := range runs {
			latest[run["task_name"]] = run
		}
	}

	// If the finalizer fails, the log stops, and would show its last successes for ever.
	historyErrors := map[string]error{}
	for _, task := range watched.Unlogged {
		runs, err := s.account.Query(ctx, fmt.Sprintf(latestRunInHistory, watched.TaskHistory,
			warehouse.Literal(task.Object), warehouse.Literal(task.Database), warehouse.Literal(task.Schema)))
		historyErrors[task.Object] = err
		if len(runs) > 0 {
			latest[task.Object] = runs[0]
		}
	}

	all := s.judgeEach(ctx, "task", watched.Tasks, func(row snowflake.Row) (state, detail string) {
		return s.judgeTask(row, latest[row["name"]], historyErrors[row["name"]])
	})
	return append(all, logHealth...)
}

func (s healthChecker) judgeTask(task, run snowflake.Row, historyErr error) (state, detail string) {
	if !strings.EqualFold(task["state"], "started") {
		advice := strings.TrimSpace(task["last_suspended_reason"] + " `bronzed warehouse apply` resumes it")
		return strings.ToLower(task["state"]), advice
	}
	if historyErr != nil {
		return "unknown", "started, but its runs cannot be read: " + oneLine(historyErr)
	}
	if run == nil {
		return OK, "no run is logged"
	}

	when := s.ago(run["completed_at"])
	if strings.HasPrefix(run["state"], "FAILED") {
		return "failed", fmt.Sprintf("error %s in query %s, %s", run["error_code"], run["query_id"], when)
	}
	return OK, strings.ToLower(run["state"]) + " " + when
}

func (s healthChecker) judgeDynamicTable(row snowflake.Row, wantsIncremental bool) (state, detail string) {
	if strings.EqualFold(row["scheduling_state"], "SUSPENDED") {
		return "suspended", "see its refresh history; then ALTER DYNAMIC TABLE … RESUME"
	}
	asOf, err := time.Parse(time.RFC3339Nano, row["data_timestamp"])
	if err != nil {
		return "empty", "it has not been refreshed yet"
	}

	lag := s.now.Sub(asOf)
	detail = fmt.Sprintf("lag %s; target %s", words.Span(lag), row["target_lag"])
	if target := models.ParseLag(row["target_lag"]); target > 0 && lag > target {
		return "late", detail
	}
	if wantsIncremental && !strings.EqualFold(row["refresh_mode"], "INCREMENTAL") {
		return "not incremental", detail
	}
	return OK, detail
}

func (s healthChecker) rates(ctx context.Context, table rates.Table, ownedByDBT bool) Health {
	const kind = "rates"
	rows, err := s.account.Query(ctx, table.Summarise())
	if err != nil {
		return unknown(kind, table.Name, err)
	}
	summary := rows[0] // an aggregate has one

	fix := "run `bronzed warehouse rates FILE`"
	if ownedByDBT {
		fix = "run `bronzed warehouse rates FILE --dbt DIR`, and then `dbt build`"
	}
	health := Health{Kind: kind, Name: table.Name.String(), State: OK}
	switch {
	case summary["examples"] != "0":
		health.State = "examples"
		health.Detail = "money is converted at invented rates from 1900; " + fix
	case summary["currencies"] == "0" || summary["currencies"] == "1":
		health.Detail = "one currency at most; for others, " + fix
	default:
		health.Detail = fmt.Sprintf("%s currencies; the latest rate is from %s",
			summary["currencies"], dayOf(summary["latest"]))
	}
	return health
}

func (s healthChecker) quality(ctx context.Context, table warehouse.Name, cumulativeChecks []string) []Health {
	query := "SELECT check_name, table_name, failures FROM " + table.String() + " ORDER BY check_name"
	rows, err := s.account.Query(ctx, query)
	if err != nil {
		return []Health{unknown("quality", table, err)}
	}

	var all []Health
	for _, row := range rows {
		h := Health{Kind: "quality", Name: row["check_name"], Detail: row["failures"] + " in " + row["table_name"]}
		switch {
		case row["failures"] == "0":
			h.State = OK
		case slices.Contains(cumulativeChecks, h.Name):
			h.State = Noted
			h.Detail += ", including any that were corrected since"
		default:
			h.State = "failing"
		}
		all = append(all, h)
	}
	return all
}
