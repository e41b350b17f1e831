package provision

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"bronzed/internal/models"
	"bronzed/internal/snowflake"
	"bronzed/warehouse"
)

// check returns every refusal. It comes before any task is suspended, so that a refused apply leaves them running.
func (u *upgrade) check(ctx context.Context) error {
	var faults []error
	var changing []models.Object
	for _, o := range u.wanted.Objects {
		live := u.relations[o.Name]
		if u.isOutdated(o) {
			faults = append(faults, u.checkChange(ctx, o, changing))
		}
		if u.isOutdated(o) || !live.Exists() {
			changing = append(changing, o)
		}
	}
	for _, graph := range u.wanted.Graphs {
		for _, task := range graph.Tasks {
			faults = append(faults, u.checkTaskOrigin(task.Name))
		}
		for _, table := range graph.WorkTables {
			if u.isOutdated(table) {
				faults = append(faults, u.checkOrigin(table.Name))
			}
		}
	}
	return errors.Join(faults...)
}

// checkChange is for an outdated object. Changing has the models that are to be made or changed before it.
func (u *upgrade) checkChange(ctx context.Context, o models.Object, changing []models.Object) error {
	if err := u.checkOrigin(o.Name); err != nil {
		return err
	}
	live := u.relations[o.Name]
	switch {
	case live.Type == "VIEW" || live.Type == "DYNAMIC TABLE":
		return u.checkPolicies(ctx, o)
	case live.Type != o.Type():
		return fmt.Errorf("%s is a %s, whose rows may be nowhere else, and the pack has a %s of that name; "+
			"rename one of them, and apply again", o.Name, strings.ToLower(live.Type), o.Kind)
	case u.applier.DryRun || o.Kind == models.SeedKind:
		return nil
	}

	columns, err := u.columnsOfSelect(ctx, o.WithInlined(changing))
	if snowflake.IsSQLError(err) { // the inlining may be at fault, so alterTable has the last word
		return nil
	}
	if err != nil {
		return err
	}
	_, _, err = u.compareColumns(ctx, o, columns)
	return err
}

// checkOrigin refuses an object without a comment, unless the first release, which wrote none, could have made it.
func (u *upgrade) checkOrigin(name warehouse.Name) error {
	if u.relations[name].Comment != "" || u.isOfFirstRelease(name) {
		return nil
	}
	return fmt.Errorf("the pack defines %s, but an object of that name exists, and bronzed did not make it. "+
		"Rename one of them, or set the object's comment. A comment of your own keeps it as it is, "+
		"and %s lets the pack manage it", name, warehouse.Literal(models.AdoptedComment))
}

// checkTaskOrigin refuses somebody else's task. Unlike a table, it cannot stay as it is inside the pack's graph.
func (u *upgrade) checkTaskOrigin(name warehouse.Name) error {
	live := u.tasks[name]
	isOurs := strings.HasPrefix(live.Comment, "bronzed") || live.Comment == "" && u.isOfFirstRelease(name)
	if !live.Exists() || isOurs {
		return nil
	}
	return fmt.Errorf("the pack defines the task %s, but a task of that name exists, and bronzed did not make it; "+
		"rename one of them",
		name)
}

func (u *upgrade) isOfFirstRelease(name warehouse.Name) bool {
	plan := u.applier.Plan
	return slices.Contains(plan.Models.Embedded().DefaultNames(plan.Environment.Prefix), name)
}

func (u *upgrade) checkPolicies(ctx context.Context, o models.Object) error {
	policies, err := u.session.Policies(ctx, o.Name, u.relations[o.Name].Type == "VIEW")
	if err := u.unlessEditionLacksIt(err); err != nil {
		return err
	}
	if len(policies) > 0 {
		return fmt.Errorf("%s has changed, and replacing it would lose the policy %s; "+
			"set masking policies through a tag, or unset the policy for this apply", o.Name, policies[0])
	}
	return nil
}
