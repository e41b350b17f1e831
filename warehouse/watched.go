package warehouse

// Watched names what keeps silver and gold fresh, and what says whether it does.
type Watched struct {
	Streams       []Name
	Tasks         []Name // the root first
	DynamicTables []Name
	// RunLog has the columns run_id, task_name, state, error_code, query_id, started_at and completed_at.
	RunLog Name
	// Quality has the columns check_name, table_name and failures.
	Quality Name
	// CumulativeChecks are the checks that count all of history, which no correction brings back to 0.
	CumulativeChecks []string
	// TaskHistory is the table function that has the runs of the Unlogged tasks.
	TaskHistory Name
	// Unlogged are the tasks that RunLog lacks: the finalizer that writes it, and then the Data Vault's.
	Unlogged []Name
}

// Watched returns the environment's, whether bronzed or dbt makes them.
func (e Environment) Watched() Watched {
	objects := e.taskObjects()
	w := Watched{
		RunLog: objects["run_log"], Quality: e.governance("QUALITY_CHECKS"),
		TaskHistory: objects["task_history"],
	}
	for _, c := range sqlLibrary.checks {
		if c.setting("clears") == "never" {
			w.CumulativeChecks = append(w.CumulativeChecks, c.name)
		}
	}
	for _, g := range e.taskGraphs() {
		for _, s := range g.streams {
			w.Streams = append(w.Streams, objects[s.name])
		}
		for _, task := range g.tasks() {
			if w.Tasks = append(w.Tasks, e.inTasks(task)); task == g.finalizer || g.finalizer == "" {
				w.Unlogged = append(w.Unlogged, e.inTasks(task))
			}
		}
	}
	for _, m := range e.models() {
		if m.kind == dynamicKind {
			w.DynamicTables = append(w.DynamicTables, e.nameOf(m))
		}
	}
	return w
}
