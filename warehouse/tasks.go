package warehouse

import (
	"fmt"
	"slices"
	"strings"
)

// taskGraph is a scheduled task and those that follow it. Each one's statements are in the file of its name, in sql/tasks.
type taskGraph struct {
	root      string
	children  []string
	finalizer string // writes the run log, if the graph has one
	// Each stream has one reader, which takes from it in the transaction that does
	// the work. So a task that fails loses nothing, whatever the others did.
	streams    []stream
	workTables []workTable
}

type stream struct {
	name, on           string
	appendOnly, secure bool
}

// workTable holds a task's to-do list while it runs.
type workTable struct{ name, definition string }

const finalTask = "log_fan_run"

var fanGraph = taskGraph{
	root: "route_fan_events", children: []string{"version_fans", "vault_fans"}, finalizer: finalTask,
	streams: []stream{
		{name: "new_fan_events", on: "{{ source('bronze', 'fan_interactions') }}", appendOnly: true},
		// These must show deletes: an erasure brings no new row, and an event that leaves changes its fan.
		{name: "fan_event_changes", on: "{{ source('bronze', 'fan_interactions') }}"},
		{name: "verified_changes_for_versions", on: "{{ ref('stg_fan_verified') }}"},
		{name: "verified_changes_for_vault", on: "{{ ref('stg_fan_verified') }}"},
		{name: "vault_changes", on: "{{ source('vault', 'fan_interactions') }}", secure: true},
	},
	workTables: []workTable{{"event_keys_to_route", "(event_key VARCHAR)"}, {"fans_to_vault", "(fan_id VARCHAR)"}},
}

func (e Environment) taskGraphs() []taskGraph {
	if e.DataVault {
		return []taskGraph{fanGraph, dataVaultGraph}
	}
	return []taskGraph{fanGraph}
}

// tasks returns the root first.
func (g taskGraph) tasks() []string {
	tasks := append([]string{g.root}, g.children...)
	if g.finalizer != "" {
		tasks = append(tasks, g.finalizer)
	}
	return tasks
}

const runLogColumns = `(
  run_id VARCHAR, task_name VARCHAR, state VARCHAR, error_code VARCHAR, query_id VARCHAR,
  started_at TIMESTAMP_LTZ, completed_at TIMESTAMP_LTZ
)`

func (e Environment) inTasks(object string) Name {
	return e.name("SILVER", "TASKS", strings.ToUpper(object))
}

// taskObjects returns what a task's file can name with object().
func (e Environment) taskObjects() map[string]Name {
	objects := map[string]Name{
		"run_log":      e.inTasks("run_log"),
		"task_history": e.name("SILVER", "INFORMATION_SCHEMA", "TASK_HISTORY"),
	}
	for _, g := range e.taskGraphs() {
		for _, s := range g.streams {
			if objects[s.name] = e.inTasks(s.name); s.secure {
				objects[s.name] = e.secure(strings.ToUpper(s.name))
			}
		}
		for _, t := range g.workTables {
			objects[t.name] = e.inTasks(t.name)
		}
	}
	return objects
}

func (r renderer) taskSteps(g taskGraph) ([]Step, error) {
	e, root := r.env, r.env.inTasks(g.root).String()
	inputs, err := r.streamsStep(g)
	if err != nil {
		return nil, err
	}
	steps := []Step{inputs, {"A task graph can be changed only while its root is suspended.", []string{"ALTER TASK IF EXISTS " + root + " SUSPEND"}}}

	var resume []string
	for _, task := range g.tasks() {
		file := sqlLibrary.tasks[task]
		body, err := r.render(file, file.body, nil)
		if err != nil {
			return nil, err
		}
		if task != g.finalizer {
			body = "BEGIN TRANSACTION;\n\n" + body + "\n\nCOMMIT;"
		}
		steps = append(steps, Step{file.about, []string{fmt.Sprintf("CREATE TASK IF NOT EXISTS %s\n  WAREHOUSE = %s\n  %s\nAS %s",
			e.inTasks(task), Identifier(e.WarehouseName()), e.trigger(g, task), block(body, task != g.finalizer))}})
		resume = append(resume, "ALTER TASK "+e.inTasks(task).String()+" RESUME")
	}
	if e.ErrorIntegration != "" {
		steps = append(steps, Step{"The root reports a failure of any task in the graph.", []string{
			"ALTER TASK " + root + " SET ERROR_INTEGRATION = " + Identifier(e.ErrorIntegration),
		}})
	}
	slices.Reverse(resume)
	return append(steps, Step{"Start the graph, the root last.", resume}), nil
}

func (r renderer) streamsStep(g taskGraph) (Step, error) {
	objects := r.env.taskObjects()
	about, sql := "The task's work table and streams.", []string{}
	if runLog := objects["run_log"].String(); g.finalizer != "" {
		about = "The tasks' log, work tables and streams."
		sql = append(sql, "CREATE TABLE IF NOT EXISTS "+runLog+" "+runLogColumns, r.env.grant("SELECT", "TABLE "+runLog, Analyst))
	}
	for _, t := range g.workTables {
		definition, err := r.render(sqlFile{path: t.name}, t.definition, nil)
		if err != nil {
			return Step{}, err
		}
		sql = append(sql, fmt.Sprintf("CREATE TRANSIENT TABLE IF NOT EXISTS %s %s", objects[t.name], definition))
	}
	for _, s := range g.streams {
		table, err := r.render(sqlFile{path: s.name}, s.on, nil)
		if err != nil {
			return Step{}, err
		}
		if s.appendOnly {
			table += " APPEND_ONLY = TRUE"
		}
		sql = append(sql, fmt.Sprintf("CREATE STREAM IF NOT EXISTS %s\n  ON TABLE %s SHOW_INITIAL_ROWS = TRUE", objects[s.name], table))
	}
	return Step{about + " A new stream starts with the rows that its table has.", sql}, nil
}

// trigger says when a task runs. The root wakes for any stream, so that a child
// that failed runs again without waiting for another event.
func (e Environment) trigger(g taskGraph, task string) string {
	switch task {
	case g.root:
		var conditions []string
		for _, s := range g.streams {
			conditions = append(conditions, "SYSTEM$STREAM_HAS_DATA("+Literal(e.taskObjects()[s.name].String())+")")
		}
		return "SCHEDULE = '1 MINUTE'\n  WHEN " + strings.Join(conditions, "\n    OR ")
	case g.finalizer:
		return "FINALIZE = " + e.inTasks(g.root).String()
	}
	return "AFTER " + e.inTasks(g.root).String()
}

// block makes one statement of several, in the form that every client can send.
func block(statements string, rollBackOnError bool) string {
	var handler string
	if rollBackOnError {
		handler = "EXCEPTION\n    WHEN OTHER THEN\n        ROLLBACK;\n        RAISE;\n"
	}
	return "EXECUTE IMMEDIATE $$\nBEGIN\n    " + indentRest(statements, "    ") + "\n" + handler + "END;\n$$"
}
