package provision

import (
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"bronzed/internal/snowflake"
	"bronzed/warehouse"
)

// Account is what Status asks of a session.
type Account interface {
	Query(ctx context.Context, statement string) ([]snowflake.Row, error)
	PipeStatus(ctx context.Context, pipe warehouse.Name) (snowflake.PipeStatus, error)
}

// Health is the state of one object, or the result of one quality check.
type Health struct {
	Kind   string `json:"kind"`
	Name   string `json:"name"`
	State  string `json:"state"` // OK, or what is wrong
	Detail string `json:"detail"`
}

// The states that need no attention.
const (
	OK = "ok"
	// Noted is for faults that were once sent, and that nothing can take back.
	Noted = "noted"
)

// NeedsAttention reports whether there is something to mend.
func (h Health) NeedsAttention() bool { return h.State != OK && h.State != Noted }

// A stream that nobody reads for 14 days loses its changes.
const staleWarning = 3 * 24 * time.Hour

// Status says how all that the plan makes is doing. What cannot be asked is
// reported as unknown, so that one fault hides no other.
func (p Plan) Status(ctx context.Context, account Account) []Health {
	s := healthChecker{account, time.Now()}
	var all []Health
	for _, l := range p.landings() {
		all = append(all, s.pipe(ctx, l.Pipe))
	}
	if p.Models == nil {
		return all
	}
	watched := p.Environment.Watched()
	all = append(all, s.shown(ctx, "stream", watched.Streams, s.stream)...)
	all = append(all, s.tasks(ctx, watched)...)
	all = append(all, s.shown(ctx, "dynamic table", watched.DynamicTables, s.dynamicTable)...)
	return append(all, s.quality(ctx, watched)...)
}

type healthChecker struct {
	Account
	now time.Time
}

func unknown(kind string, name warehouse.Name, err error) Health {
	if snowflake.IsAbsent(err) {
		return absent(kind, name)
	}
	return Health{kind, name.String(), "unknown", oneLine(err)}
}

func oneLine(err error) string { return strings.Join(strings.Fields(err.Error()), " ") }

func absent(kind string, name warehouse.Name) Health {
	return Health{kind, name.String(), "absent", "run `bronzed warehouse apply`"}
}

func (s healthChecker) pipe(ctx context.Context, name warehouse.Name) Health {
	status, err := s.PipeStatus(ctx, name)
	if err != nil {
		return unknown("pipe", name, err)
	}
	h := Health{"pipe", name.String(), OK, fmt.Sprintf("%d pending", status.PendingFiles)}
	if status.LastIngested != "" {
		h.Detail += "; last load " + s.ago(status.LastIngested)
	}
	if status.State != snowflake.PipeRunning {
		h.State = strings.ToLower(status.State)
	}
	return h
}

// shown judges objects by their lines in SHOW, with one question for each database.
func (s healthChecker) shown(ctx context.Context, kind string, names []warehouse.Name, judge func(snowflake.Row) (state, detail string)) []Health {
	rows, faults := map[warehouse.Name]snowflake.Row{}, map[string]error{}
	var all []Health
	for _, name := range names {
		if _, asked := faults[name.Database]; !asked {
			listed, err := s.Query(ctx, "SHOW "+strings.ToUpper(kind)+"S IN DATABASE "+warehouse.Identifier(name.Database))
			faults[name.Database] = err
			for _, row := range listed {
				rows[warehouse.Name{Database: name.Database, Schema: row["schema_name"], Object: row["name"]}] = row
			}
		}
		switch err := faults[name.Database]; {
		case err != nil:
			all = append(all, unknown(kind, name, err))
		case rows[name] == nil:
			all = append(all, absent(kind, name))
		default:
			state, detail := judge(rows[name])
			all = append(all, Health{kind, name.String(), state, detail})
		}
	}
	return all
}

func (s healthChecker) stream(row snowflake.Row) (state, detail string) {
	deadline, err := time.Parse(time.RFC3339Nano, row["stale_after"])
	switch left := deadline.Sub(s.now); {
	case strings.EqualFold(row["stale"], "true") && strings.HasSuffix(row["name"], "_FOR_DATA_VAULT"):
		return "stale", "suspend LOAD_DATA_VAULT, drop this stream, and run `bronzed warehouse apply`"
	case strings.EqualFold(row["stale"], "true"):
		// A new stream alone would bring back the lost inserts, and leave an erased fan in the dimensions.
		return "stale", "suspend the root task, drop all the streams, truncate the four fan tables, and run `bronzed warehouse apply`"
	case err != nil:
		return OK, ""
	case left < staleWarning:
		return "going stale", "nothing reads it; it loses its changes in " + rounded(left)
	default:
		return OK, "stale in " + rounded(left) + ", if unread"
	}
}

// The function knows a task by its bare name, which every environment shares.
const latestRun = `SELECT state, error_code, query_id, completed_time AS completed_at
FROM TABLE(%s(TASK_NAME => %s))
WHERE database_name = %s AND schema_name = %s AND completed_time IS NOT NULL AND state <> 'SKIPPED'
ORDER BY completed_time DESC LIMIT 1`

// tasks adds each task's latest run to its state. The error's message stays in Snowflake, as it may quote a value.
func (s healthChecker) tasks(ctx context.Context, watched warehouse.Watched) []Health {
	runs, err := s.Query(ctx, "SELECT task_name, state, error_code, query_id, completed_at FROM "+watched.RunLog.String()+
		"\nQUALIFY ROW_NUMBER() OVER (PARTITION BY task_name ORDER BY completed_at DESC) = 1")
	latest := map[string]snowflake.Row{}
	for _, run := range runs {
		latest[run["task_name"]] = run
	}
	// If the finalizer fails, the log stops, and would show its last successes for ever.
	historyFaults := map[string]error{}
	for _, task := range watched.Unlogged {
		ownRuns, err := s.Query(ctx, fmt.Sprintf(latestRun, watched.TaskHistory,
			warehouse.Literal(task.Object), warehouse.Literal(task.Database), warehouse.Literal(task.Schema)))
		if historyFaults[task.Object] = err; len(ownRuns) > 0 {
			latest[task.Object] = ownRuns[0]
		}
	}
	all := s.shown(ctx, "task", watched.Tasks, func(row snowflake.Row) (state, detail string) {
		run, historyErr := latest[row["name"]], historyFaults[row["name"]]
		switch {
		case !strings.EqualFold(row["state"], "started"):
			return strings.ToLower(row["state"]), strings.TrimSpace(row["last_suspended_reason"] + " `bronzed warehouse apply` resumes it")
		case historyErr != nil:
			return "unknown", "started, but its runs cannot be read: " + oneLine(historyErr)
		case run == nil:
			return OK, "no run is logged"
		case strings.HasPrefix(run["state"], "FAILED"):
			return "failed", fmt.Sprintf("error %s in query %s, %s", run["error_code"], run["query_id"], s.ago(run["completed_at"]))
		}
		return OK, strings.ToLower(run["state"]) + " " + s.ago(run["completed_at"])
	})
	if err != nil {
		all = append(all, unknown("run log", watched.RunLog, err))
	}
	return all
}

func (s healthChecker) dynamicTable(row snowflake.Row) (state, detail string) {
	asOf, err := time.Parse(time.RFC3339Nano, row["data_timestamp"])
	lag := s.now.Sub(asOf)
	detail = fmt.Sprintf("lag %s; target %s", rounded(lag), row["target_lag"])
	target, isTimed := parseLag(row["target_lag"])
	switch {
	case strings.EqualFold(row["scheduling_state"], "SUSPENDED"):
		return "suspended", "see its refresh history; then ALTER DYNAMIC TABLE … RESUME"
	case err != nil:
		return "empty", "it has not been refreshed yet"
	case isTimed && lag > target:
		return "late", detail
	case !strings.EqualFold(row["refresh_mode"], "INCREMENTAL"):
		return "not incremental", detail
	}
	return OK, detail
}

// parseLag reads "5 minutes". DOWNSTREAM is no time.
func parseLag(text string) (lag time.Duration, ok bool) {
	number, unit, _ := strings.Cut(strings.ToLower(text), " ")
	count, err := strconv.Atoi(number)
	units := map[string]time.Duration{"second": time.Second, "minute": time.Minute, "hour": time.Hour, "day": 24 * time.Hour}
	lag = time.Duration(count) * units[strings.TrimSuffix(unit, "s")]
	return lag, err == nil && lag > 0
}

func (s healthChecker) quality(ctx context.Context, watched warehouse.Watched) []Health {
	rows, err := s.Query(ctx, "SELECT check_name, table_name, failures FROM "+watched.Quality.String()+" ORDER BY check_name")
	if err != nil {
		return []Health{unknown("quality", watched.Quality, err)}
	}
	var all []Health
	for _, row := range rows {
		h := Health{"quality", row["check_name"], OK, row["failures"] + " in " + row["table_name"]}
		switch {
		case row["failures"] == "0":
		case slices.Contains(watched.CumulativeChecks, h.Name):
			h.State, h.Detail = Noted, h.Detail+", corrected or not"
		default:
			h.State = "failing"
		}
		all = append(all, h)
	}
	return all
}

func (s healthChecker) ago(text string) string {
	then, err := time.Parse(time.RFC3339Nano, text)
	if err != nil {
		return "at " + text
	}
	return rounded(s.now.Sub(then)) + " ago"
}

func rounded(d time.Duration) string {
	if d >= 48*time.Hour {
		return fmt.Sprintf("%.0f days", d.Hours()/24)
	}
	return max(d, 0).Round(time.Second).String()
}
