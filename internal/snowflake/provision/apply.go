// Package provision brings a Snowflake environment up to the plan, and says how it is doing.
package provision

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"time"

	"bronzed/internal/snowflake"
	"bronzed/warehouse"
)

// Applier runs a plan.
type Applier struct {
	Plan    Plan
	Session *snowflake.Session
	// Out is told each step. In a dry run it gets the SQL instead, and nothing changes.
	Out    io.Writer
	DryRun bool
	// RenewPipes allows a pipe to be made anew for its settings, and not only for a new column.
	RenewPipes bool
	// Rebuild names the root tasks whose tables are to be emptied and filled again, whatever they hold.
	Rebuild []string
	// SubmitWithin and Poll are the loader's.
	SubmitWithin, Poll time.Duration

	progress *progress
}

// progress is what one call of Apply has met so far.
type progress struct {
	// ungranted has the grants that only the owner of a schema with managed access can make.
	ungranted []string
	// unprinted has the USE statements that a dry run prints before its next change.
	unprinted []string
	changes   int // the statements that were run or printed
}

// Apply makes what is absent, and brings the rest up to date. It can be cut short anywhere, and run again.
func (a Applier) Apply(ctx context.Context) error {
	if err := a.checkRebuild(); err != nil {
		return err
	}
	a.progress = &progress{}
	role, err := a.Session.Role(ctx)
	if err != nil {
		return err
	}

	// With the owner's role, an administrator has been here before.
	env := a.Plan.Environment
	if env.ObjectsOnly || role == env.Role(warehouse.Owner) {
		return a.withMissingPrerequisites(ctx, a.applyAsOwner(ctx))
	}
	if err := a.applyAccount(ctx); err != nil {
		return err
	}
	return a.applyObjects(ctx)
}

func (a Applier) applyAccount(ctx context.Context) error {
	env := a.Plan.Environment
	steps := a.Plan.AdminSteps()
	if env.Warehouse == "" { // one that the user has named may serve others too
		isOutdated, err := a.Session.IsWarehouseOutdated(ctx, env)
		if err != nil {
			return err
		}
		if isOutdated {
			steps = append(steps, env.AlterWarehouseStep())
		}
	}

	hasMonitor, err := a.Session.HasMonitor(ctx, env)
	if err != nil {
		return err
	}
	if hasMonitor {
		isOfMonitor := func(step warehouse.Step) bool { return step.About == env.MonitorStep().About }
		steps = slices.DeleteFunc(steps, isOfMonitor)
	}
	return a.ensure(ctx, steps...)
}

// applyAsOwner makes a schema that the user has named if no administrator has, which takes a right on its database.
func (a Applier) applyAsOwner(ctx context.Context) error {
	env := a.Plan.Environment
	if _, err := a.Session.Query(ctx, env.UseOwner()); err != nil {
		return err
	}
	for _, given := range env.GivenSchemas(a.Plan.contents()) {
		owner, exists, err := a.Session.SchemaOwner(ctx, given.Schema)
		if err != nil {
			return err
		}
		if exists && owner != warehouse.Identifier(env.Role(warehouse.Owner)) {
			continue
		}

		step := given.Step
		if exists {
			step.Statements = step.Statements[1:] // the grants, which an interrupt may have cut short
		}
		if err := a.ensure(ctx, step); err != nil {
			return err
		}
	}
	return a.applyObjects(ctx)
}

// withMissingPrerequisites adds to an error of access what an administrator has yet to run. The error may be nil.
func (a Applier) withMissingPrerequisites(ctx context.Context, err error) error {
	if !snowflake.IsAbsent(err) && !snowflake.IsDenied(err) {
		return err
	}
	const where = "`bronzed warehouse plan --for-admin` prints all that an administrator must run"
	found, checkErr := a.Session.CheckPrerequisites(ctx, a.Plan.AdminSteps())
	if checkErr != nil || len(found.Missing) == 0 {
		return fmt.Errorf("%w\n%s", err, where)
	}
	return fmt.Errorf("%w\n%s. This seems to be missing:\n%s", err, where, warehouse.Lines(found.Missing))
}

// applyObjects makes what is in the schemas.
func (a Applier) applyObjects(ctx context.Context) error {
	changes, err := a.survey(ctx)
	if err != nil {
		return err
	}
	// Columns come before a pipe that names them.
	if err := a.run(ctx, changes.alterations...); err != nil {
		return err
	}
	if err := a.applyLandings(ctx); err != nil {
		return err
	}
	if err := a.renewPipes(ctx, changes.outdatedPipes); err != nil {
		return err
	}
	if err := a.applyViews(ctx); err != nil {
		return err
	}
	if err := a.applyModels(ctx); err != nil {
		return err
	}

	if len(a.progress.ungranted) > 0 {
		return fmt.Errorf("all objects are created, but some grants are missing: in a schema with managed access, "+
			"only its owner can grant. Have that role run this, and apply again:\n%s",
			warehouse.Lines(a.progress.ungranted))
	}
	if a.progress.changes == 0 {
		a.note("Nothing needs to change.")
	}
	if a.DryRun {
		return nil
	}
	return a.checkBuckets(ctx)
}

func (a Applier) applyLandings(ctx context.Context) error {
	env := a.Plan.Environment
	if err := a.ensure(ctx, env.BronzeSteps(a.Plan.contents())...); err != nil {
		return err
	}
	for _, l := range a.Plan.landings() {
		if err := a.protectLanding(ctx, l); err != nil {
			return err
		}
	}
	return a.ensure(ctx, env.PipeSteps(a.Plan.contents())...)
}

// changes is how the objects that exist differ from the plan.
type changes struct {
	alterations   []warehouse.Step
	outdatedPipes []*renewal
}

func (c *changes) alter(about string, statements ...string) {
	c.alterations = append(c.alterations, warehouse.Step{About: about, Statements: statements})
}

// survey compares the landings with the plan. It changes nothing, and fails
// with every difference that Apply cannot mend.
func (a Applier) survey(ctx context.Context) (changes, error) {
	_, err := a.Session.Query(ctx, a.Plan.Environment.UseOwner())
	if a.DryRun && snowflake.IsAbsent(err) {
		return changes{}, nil // there is no role yet, so nothing that it owns
	}
	if err != nil {
		return changes{}, err
	}

	var found changes
	isOutdated, err := a.Session.IsFileFormatOutdated(ctx, a.Plan.Environment)
	if isOutdated {
		found.alterations = append(found.alterations, a.Plan.Environment.AlterFileFormatStep())
	}

	faults := []error{err}
	for _, l := range a.Plan.landings() {
		faults = append(faults, a.surveyTable(ctx, l, &found))
		faults = append(faults, a.surveyStage(ctx, l, &found))
		faults = append(faults, a.surveyPipe(ctx, l, &found))
	}
	return found, errors.Join(faults...)
}

func (a Applier) surveyTable(ctx context.Context, l warehouse.Landing, found *changes) error {
	missing, _, err := a.Session.MissingColumns(ctx, l)
	if len(missing) > 0 {
		var statements []string
		for _, column := range missing {
			statements = append(statements, l.AddColumn(column))
		}
		found.alter(fmt.Sprintf("New columns of %s: %s.", l.Table, snowflake.ListColumns(missing)), statements...)
	}
	return errors.Join(err, a.surveyRetention(ctx, l, found))
}

func (a Applier) surveyStage(ctx context.Context, l warehouse.Landing, found *changes) error {
	lacksIntegration, err := a.Session.CompareStage(ctx, l)
	if lacksIntegration {
		found.alter(fmt.Sprintf("Another storage integration for %s.", l.Stage), l.SetStorageIntegration()...)
	}
	return err
}

func (a Applier) surveyPipe(ctx context.Context, l warehouse.Landing, found *changes) error {
	pipe, err := a.Session.Pipe(ctx, l)
	if errors.Is(err, snowflake.ErrNoPipe) {
		return nil
	}
	if err != nil {
		return err
	}

	mismatch := cmp.Or(pipe.CheckFeed(l), pipe.CheckNotifications(l))
	// A setting may differ by mistake, so a person must ask for the pipe to follow it.
	if mismatch != nil && !a.RenewPipes {
		return mismatch
	}
	if mismatch != nil || !pipe.HasCopyOf(l) {
		outdated := &renewal{landing: l.WithColumnsOf(pipe.Definition), created: pipe.Created}
		found.outdatedPipes = append(found.outdatedPipes, outdated)
	} else if pipe.LacksErrorIntegration(l) {
		found.alter(fmt.Sprintf("Another error integration for %s.", l.Pipe), l.SetErrorIntegration())
	}
	return nil
}

func (a Applier) run(ctx context.Context, steps ...warehouse.Step) error {
	for _, step := range steps {
		a.progress.changes += len(step.Statements)
		if a.DryRun {
			if len(step.Statements) > 0 {
				step.Statements = slices.Concat(a.progress.unprinted, step.Statements)
				a.progress.unprinted = nil
			}
			a.say("%s", warehouse.Script([]warehouse.Step{step}))
			continue
		}

		headline, _, _ := strings.Cut(step.About, "\n")
		a.say("%s", headline)
		for _, statement := range step.Statements {
			if err := a.execute(ctx, statement); err != nil {
				return err
			}
		}
	}
	return nil
}

// execute goes on after a grant that an object's owner may not make, as in a schema with managed access.
func (a Applier) execute(ctx context.Context, statement string) error {
	_, err := a.Session.Query(ctx, statement)
	grant, isGrant := warehouse.ParseGrant(statement)
	if !isGrant || !grant.IsInSchema() || !snowflake.IsDenied(err) {
		return err
	}

	held, showErr := a.Session.GrantsOn(ctx, grant.On)
	if showErr != nil {
		return err
	}
	if !held.Include(grant) && !slices.Contains(a.progress.ungranted, statement) {
		a.progress.ungranted = append(a.progress.ungranted, statement)
	}
	return nil
}

// checkBuckets tries what is set up in the cloud's console, and prints what is left to do there.
func (a Applier) checkBuckets(ctx context.Context) error {
	for _, l := range a.Plan.landings() {
		if l.StageURL() == "" {
			continue
		}
		if _, err := a.Session.Query(ctx, l.TryStage()); err != nil {
			return fmt.Errorf("all objects are created, but Snowflake cannot read %s; run DESCRIBE INTEGRATION %s, "+
				"and give the cloud identity that it shows access to the bucket: %w",
				l.StageURL(), l.StorageIntegration(), err)
		}
		pipe, err := a.Session.Pipe(ctx, l)
		if err != nil {
			return err
		}
		if l.AutoIngest() {
			a.say("Make sure that the bucket sends notifications of new files under %s to %s",
				l.StageURL(), pipe.Channel)
		}
	}
	return nil
}

// note tells of something that changes nothing. In a dry run it is a comment.
func (a Applier) note(format string, args ...any) {
	text := fmt.Sprintf(format, args...)
	if a.DryRun {
		text = warehouse.Comment(text)
	}
	a.say("%s", text)
}

// say ignores a reader that has gone, which is no reason to stop half way.
func (a Applier) say(format string, args ...any) { _, _ = fmt.Fprintf(a.Out, format+"\n", args...) }
