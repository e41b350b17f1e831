package provision

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"bronzed/internal/models"
	"bronzed/internal/sys/retry"
	"bronzed/warehouse"
)

// refill is what becomes of the rows of a graph's tables. From the first change to the last, the root's comment
// has it in place of the rows' version. So the next apply finishes a refill, even if its cause has gone.
type refill string

const (
	noRefill refill = ""
	// reread keeps the rows, and gives the tasks new streams, which start with all that their tables have.
	reread refill = "to be read again"
	// rebuild also empties the tables first.
	rebuild refill = "to be rebuilt"
	// forcedRebuild is that of --rebuild. It alone goes on where rows may be lost.
	forcedRebuild refill = "to be rebuilt as asked"
)

func (r refill) empties() bool { return r == rebuild || r == forcedRebuild }

// graphChange is how a task graph differs from the blueprint.
type graphChange struct {
	wanted    models.GraphOfTasks
	isChanged bool
	refill    refill
	why       string // of the refill
	// fault is set if the graph needs a refill that its pack does not allow. The graph is then left alone.
	fault error
}

// runTimeout is a little longer than Snowflake lets a task run by default.
const runTimeout = 65 * time.Minute

func (a Applier) checkRebuild() error {
	var roots []string
	if a.Plan.hasModels() && len(a.Rebuild) > 0 {
		wanted, err := a.Plan.project().Blueprint(a.Plan.Models.Options)
		if err != nil {
			return err
		}
		for _, graph := range wanted.Graphs {
			roots = append(roots, graph.Root().Name.Object)
		}
	}
	for _, name := range a.Rebuild {
		if !slices.Contains(roots, strings.ToUpper(name)) {
			return fmt.Errorf("--rebuild: %q is not among the plan's root tasks, which are %v", name, roots)
		}
	}
	return nil
}

func (u *upgrade) compareGraph(ctx context.Context, g models.GraphOfTasks) (graphChange, error) {
	mayHaveRun, err := u.mayHaveRun(ctx, g)
	if err != nil {
		return graphChange{}, err
	}
	change := u.chooseRefill(g, mayHaveRun)
	change.wanted = g
	change.isChanged = change.fault == nil && (change.refill != noRefill || u.differs(g))
	return change, nil
}

func (u *upgrade) chooseRefill(g models.GraphOfTasks, mayHaveRun bool) graphChange {
	root := g.Root().Name
	version := models.RowsVersionIn(u.tasks[root].Comment)
	exists := func(name warehouse.Name) bool { return u.relations[name].Exists() }
	isAsked := func(name string) bool { return strings.ToUpper(name) == root.Object }
	lost := slices.IndexFunc(g.Streams, u.hasLostChanges)
	absent := slices.IndexFunc(g.Streams, func(s models.Stream) bool { return !exists(s.Name) })

	var why string
	mayEmpty := g.IsRebuildable && u.canBeRebuilt(g)
	switch {
	case !u.tasks[root].Exists() && !slices.ContainsFunc(g.Tables, exists) && lost < 0:
		return graphChange{}
	case slices.ContainsFunc(u.applier.Rebuild, isAsked):
		return graphChange{refill: forcedRebuild, why: "--rebuild asks for it"}
	case refill(version) == forcedRebuild:
		return graphChange{refill: forcedRebuild, why: "an earlier apply left its rebuild unfinished"}
	case lost >= 0:
		why = fmt.Sprintf("the stream %s is stale, or is not the pack's", g.Streams[lost].Name)
	case refill(version) == rebuild:
		why = "an earlier apply began to fill them again"
	case version == "" || refill(version) == reread:
		why = "nothing shows that their rows are up to date"
		mayEmpty = false
	case version != g.RowsVersion:
		why = "a SELECT has changed"
	case u.lacksPart(g):
		why = "a table or a stream is missing"
	default:
		return graphChange{}
	}

	switch {
	case mayEmpty:
		return graphChange{refill: rebuild, why: why}
	case g.IsRepeatable:
		return graphChange{refill: reread, why: why}
	case lost >= 0 || refill(version) == rebuild:
		return graphChange{fault: refillFault(root, why)}
	case absent >= 0 && mayHaveRun:
		fault := refillFault(root, fmt.Sprintf("the stream %s is missing", g.Streams[absent].Name))
		return graphChange{fault: fmt.Errorf("%w; to keep them, give the stream its old name in the pack, "+
			"or create it yourself as the owner's role, without SHOW_INITIAL_ROWS", fault)}
	default:
		return graphChange{why: why}
	}
}

func refillFault(root warehouse.Name, why string) error {
	return fmt.Errorf("%s, and the tables of %s may hold rows that cannot be made again; "+
		"to empty them and fill them from what bronze has now, give --rebuild %s", why, root, root.Object)
}

// mayHaveRun is false after a first apply that was killed, which makes the tables, the streams and then the root.
// Without a root it looks for rows, as the root may have been renamed or dropped.
func (u *upgrade) mayHaveRun(ctx context.Context, g models.GraphOfTasks) (bool, error) {
	for _, table := range g.Tables {
		if !u.relations[table].Exists() {
			continue
		}
		if u.tasks[g.Root().Name].Exists() {
			return true, nil
		}
		rows, err := u.session.Query(ctx, "SELECT 1 FROM "+table.String()+" LIMIT 1")
		if err != nil || len(rows) > 0 {
			return len(rows) > 0, err
		}
	}
	return false, nil
}

func (u *upgrade) hasLostChanges(s models.Stream) bool {
	live := u.relations[s.Name]
	if !live.Exists() {
		return false
	}
	isAppendOnly := live.Row["mode"] == "APPEND_ONLY"
	return strings.EqualFold(live.Row["stale"], "true") || isAppendOnly != s.IsAppendOnly ||
		unquoted(live.Row["table_name"]) != unquoted(s.Table)
}

// canBeRebuilt is false if a landing table is younger than a table that is filled from it.
// It was then dropped or renamed, and may lack the rows of files that have expired.
func (u *upgrade) canBeRebuilt(g models.GraphOfTasks) bool {
	for _, name := range g.Tables {
		table := u.relations[name]
		isYounger := func(landing warehouse.Name) bool {
			return !u.relations[landing].Exists() || u.relations[landing].Created.After(table.Created)
		}
		if u.isTheUsers(table) || table.Exists() && slices.ContainsFunc(g.Landings, isYounger) {
			return false
		}
	}
	return true
}

func (u *upgrade) lacksPart(g models.GraphOfTasks) bool {
	names := slices.Clone(g.Tables)
	for _, s := range g.Streams {
		names = append(names, s.Name)
	}
	return slices.ContainsFunc(names, func(name warehouse.Name) bool { return !u.relations[name].Exists() })
}

func (u *upgrade) differs(g models.GraphOfTasks) bool {
	taskDiffers := func(task models.Task) bool {
		live := u.tasks[task.Name]
		return live.Comment != task.Comment || !strings.EqualFold(live.Row["state"], "started")
	}
	root := u.tasks[g.Root().Name]
	lacksIntegration := g.ErrorIntegration != "" && root.Row["error_integration"] != g.ErrorIntegration
	return lacksIntegration || u.lacksPart(g) ||
		slices.ContainsFunc(g.Tasks, taskDiffers) || slices.ContainsFunc(g.WorkTables, u.isOutdated)
}

func (u *upgrade) isOutdated(o models.Object) bool {
	live := u.relations[o.Name]
	return live.Exists() && live.Comment != o.Comment && !u.isTheUsers(live)
}

func (u *upgrade) isEmptied(table warehouse.Name) bool {
	return slices.ContainsFunc(u.graphs, func(c graphChange) bool {
		return c.refill.empties() && slices.Contains(c.wanted.Tables, table)
	})
}

// stop suspends a graph that is to change, and waits for its last run.
func (u *upgrade) stop(ctx context.Context, c graphChange) error {
	root := c.wanted.Root()
	if !c.isChanged || !u.tasks[root.Name].Exists() {
		return nil
	}
	step := c.wanted.SuspendStep()
	if c.refill != noRefill {
		step.Statements = append(step.Statements, root.SetRowsVersion(string(c.refill)))
	}
	if err := u.applier.run(ctx, step); err != nil {
		return err
	}
	if u.applier.DryRun {
		u.applier.note("Wait until no run of %s is under way.", root.Name)
		return nil
	}

	ctx, cancel := context.WithTimeout(ctx, runTimeout)
	defer cancel()
	for {
		isRunning, err := u.session.IsGraphRunning(ctx, root.Name)
		if err != nil || !isRunning {
			return err
		}
		u.applier.note("Waiting for a run of %s to end.", root.Name)
		if err := retry.Sleep(ctx, u.applier.Poll); err != nil {
			return fmt.Errorf("wait for a run of %s, which is now suspended; apply again to go on: %w", root.Name, err)
		}
	}
}

// restart changes a graph that has been stopped, and resumes it. The root's comment is written after the refill.
func (u *upgrade) restart(ctx context.Context, c graphChange) error {
	if c.fault != nil { // a stream made now would hide the fault from the next apply
		return nil //nolint:nilerr // the caller reports it, once the other graphs are done
	}
	g := c.wanted
	if err := u.refill(ctx, c); err != nil {
		return err
	}
	if err := u.applier.ensure(ctx, g.InputsStep()); err != nil {
		return err
	}
	if !c.isChanged {
		return nil
	}

	var steps []warehouse.Step
	for _, table := range g.WorkTables {
		if u.isOutdated(table) {
			about := fmt.Sprintf("Replace the work table %s.", table.Name)
			steps = append(steps, warehouse.Step{About: about, Statements: []string{table.Replace()}})
		}
	}
	for i, task := range g.Tasks {
		live := u.tasks[task.Name]
		if !live.Exists() {
			steps = append(steps, task.CreateStep())
		} else if live.Comment != task.Comment || i == 0 && c.refill != noRefill {
			steps = append(steps, task.AlterStep())
		}
	}
	if g.ErrorIntegration != "" {
		steps = append(steps, g.ErrorIntegrationStep())
	}
	steps = append(steps, g.ResumeStep())
	if c.refill.empties() {
		steps = append(steps, warehouse.Step{
			About:      "Fill the tables now, without waiting for the schedule.",
			Statements: []string{"EXECUTE TASK " + g.Root().Name.String()},
		})
	}
	return u.applier.run(ctx, steps...)
}

func (u *upgrade) refill(ctx context.Context, c graphChange) error {
	root := c.wanted.Root().Name
	if c.refill == noRefill {
		if c.why != "" && u.tasks[root].Exists() {
			u.applier.note("The tables of %s keep the rows that they have, though %s. "+
				"--rebuild %s would empty them and fill them again.", root, c.why, root.Object)
		}
		return nil
	}

	about := fmt.Sprintf("The tables of %s keep their rows, and its tasks read everything again, as %s.", root, c.why)
	var statements []string
	if c.refill.empties() {
		about = fmt.Sprintf("Empty the tables of %s, for its tasks to fill again, as %s.", root, c.why)
		for _, table := range c.wanted.Tables {
			statements = append(statements, "TRUNCATE TABLE "+table.String())
		}
	}
	for _, s := range c.wanted.Streams {
		statements = append(statements, s.Replace())
	}
	return u.do(ctx, about, statements...)
}
