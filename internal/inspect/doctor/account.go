package doctor

import (
	"context"
	"fmt"
	"slices"

	"bronzed/internal/snowflake"
	"bronzed/warehouse"
)

// Prerequisites is what an administrator must have run, as `warehouse apply` does not.
type Prerequisites struct {
	Steps []warehouse.Step
	User  warehouse.Step // the one among them that makes the daemon's user
	// Admin is who runs apply, and so sees more of the account than the daemon. It may be nil.
	Admin *snowflake.Login
}

const adminFix = "Have an administrator run what `bronzed warehouse plan --for-admin` prints."

func (d *doctor) checkAccount(ctx context.Context) Result {
	found, err := d.findMissing(ctx)
	if err != nil {
		return failed(err, adminFix)
	}

	// Whether the daemon's user is set up shows in its own session.
	isUserReady := false
	if d.session != nil {
		role, err := d.session.Role(ctx)
		isUserReady = err == nil && role == d.cfg.Environment.Role(warehouse.Loader)
	}
	user := d.cfg.Prerequisites.User.Statements
	found.Unchecked -= len(user)
	if !isUserReady {
		found.Missing = slices.Concat(found.Missing, user)
	}

	unchecked := ""
	if found.Unchecked > 0 {
		unchecked = fmt.Sprintf("; the role %s cannot check %d of the statements", found.Role, found.Unchecked)
	}
	if found.Unchecked > 0 && d.cfg.Prerequisites.Admin == nil {
		unchecked += "; set admin.user to check more"
	}
	if len(found.Missing) == 0 {
		return ok("none of the administrator's statements is missing%s", unchecked)
	}

	result := Result{
		Verdict: Failed,
		Detail:  fmt.Sprintf("%d of the administrator's statements seem missing%s", len(found.Missing), unchecked),
		Fix:     "Have an administrator run:\n" + warehouse.Lines(found.Missing),
	}
	if isUserReady && !found.IsLockedOut {
		result.Verdict = Warning
		result.Fix = "Unless the roles inherit these privileges, have an administrator run:\n" +
			warehouse.Lines(found.Missing)
	}
	return result
}

func (d *doctor) findMissing(ctx context.Context) (found snowflake.Prerequisites, err error) {
	check := func(session *snowflake.Session) (err error) {
		found, err = session.CheckPrerequisites(ctx, d.cfg.Prerequisites.Steps)
		return err
	}

	admin := d.cfg.Prerequisites.Admin
	switch {
	case admin != nil:
		err = d.reach("snowflake", func() error { return admin.WithSession(ctx, check) })
	case d.session != nil:
		err = check(d.session)
	default:
		err = fmt.Errorf("%s cannot log in, so the account may not be set up at all", d.cfg.Login.User)
	}
	return found, err
}

// checkPrivacy looks at a vault's table, which may be in a schema that bronzed did not make.
func (d *doctor) checkPrivacy(ctx context.Context, l warehouse.Landing) Result {
	retention, exists, err := d.session.Retention(ctx, l.Table)
	if err != nil {
		return failed(err, applyFix)
	}
	if !exists {
		return skipped("the vault's table was not found")
	}
	if retention.FailSafe || retention.TimeTravel {
		return failed(fmt.Errorf("%s keeps erased rows in Time Travel or Fail-safe", l.Table), applyFix)
	}

	held, err := d.session.GrantsOn(ctx, "TABLE "+l.Table.String())
	if err != nil {
		return failed(err, applyFix)
	}
	open := held.ToAnalyst(d.cfg.Environment)
	if len(open) > 0 {
		fix := applyFix + " It runs:\n" + warehouse.Lines(open.Revokes())
		return failed(fmt.Errorf("the analyst role has access to %s, which holds personal data", l.Table), fix)
	}
	return ok("%s keeps no history, and the analyst role has no grant on it", l.Table)
}
