package doctor

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"bronzed/internal/snowflake"
	"bronzed/internal/snowflake/landing"
	"bronzed/warehouse"
)

const applyFix = "Run `bronzed warehouse apply` with these settings."

func (d *doctor) snowflakeChecks() []check {
	if len(d.cfg.Landings) == 0 {
		return []check{{"snowflake", func(context.Context) Result { return skipped("loader.kind is none") }}}
	}

	checks := []check{{"log-in", d.checkLogin}}
	if d.cfg.Prerequisites != nil {
		checks = append(checks, check{"account", d.checkAccount})
	}
	checks = append(checks, check{"grants", d.loggedIn(d.checkGrants)})
	for _, l := range d.cfg.Landings {
		checks = append(checks,
			check{"pipe", d.loggedIn(func(ctx context.Context) Result { return d.checkPipe(ctx, l) })},
			check{"columns", d.loggedIn(func(ctx context.Context) Result { return d.checkColumns(ctx, l) })})
		if l.InVault {
			checks = append(checks,
				check{"privacy", d.loggedIn(func(ctx context.Context) Result { return d.checkPrivacy(ctx, l) })})
		}
	}

	return append(checks, check{name: "backlog", run: d.loggedIn(d.checkBacklog)}, check{
		name: "warehouse",
		run:  d.loggedIn(d.checkWarehouse),
	})
}

func (d *doctor) loggedIn(run func(context.Context) Result) func(context.Context) Result {
	return func(ctx context.Context) Result {
		if d.session == nil {
			return skipped("there is no usable Snowflake session")
		}
		return run(ctx)
	}
}

func (d *doctor) checkLogin(ctx context.Context) Result {
	var session *snowflake.Session
	err := d.reach("snowflake", func() (err error) {
		session, err = d.cfg.Login.Connect(ctx)
		return err
	})
	if err != nil {
		return failed(err, d.cfg.Login.Advice(ctx))
	}

	d.session = session
	d.lacksVault = d.isVaultUnmade(ctx)
	return ok("logged in to %s as %s", d.cfg.Login.Address(), d.cfg.Login.Who())
}

// isVaultUnmade reports whether Snowflake lacks the vault of a source that marks no PII. Such a source
// works without it. Any other error is left to the check of the pipe.
func (d *doctor) isVaultUnmade(ctx context.Context) bool {
	i := slices.IndexFunc(d.cfg.Landings, func(l warehouse.Landing) bool { return l.InVault })
	if i < 0 || d.cfg.Daemon.Contract.MarksPII() {
		return false
	}
	_, err := d.session.Pipe(ctx, d.cfg.Landings[i])
	return errors.Is(err, snowflake.ErrNoPipe)
}

// neededLandings leaves out a vault that is not made yet.
func (d *doctor) neededLandings() []warehouse.Landing {
	isUnmade := func(l warehouse.Landing) bool { return l.InVault && d.lacksVault }
	return slices.DeleteFunc(slices.Clone(d.cfg.Landings), isUnmade)
}

func (d *doctor) checkGrants(ctx context.Context) Result {
	role, err := d.session.Role(ctx)
	if err != nil {
		return failed(err, applyFix)
	}
	env := d.cfg.Environment
	loaderRole := env.Role(warehouse.Loader)
	if role != loaderRole && strings.HasSuffix(role, strings.TrimPrefix(loaderRole, env.Prefix)) {
		d.session.Close()
		d.session = nil // every other check would fail, and blame something else
		return failed(fmt.Errorf("the user's default role is %s, which belongs to another environment", role),
			"Give each environment its own snowflake.user, and run `bronzed warehouse apply`.")
	}
	if role != loaderRole {
		return Result{
			Verdict: Warning,
			Detail: fmt.Sprintf(
				"the user's default role is %s, not %s: it may allow too little, or too much",
				role,
				loaderRole,
			),
			Fix: fmt.Sprintf("Give the daemon a user of its own, or run: ALTER USER %s SET DEFAULT_ROLE = %s;",
				userOf(d.cfg.Login), warehouse.Identifier(loaderRole)),
		}
	}

	held, err := d.session.Privileges(ctx, role)
	if err != nil {
		return failed(err, applyFix)
	}

	var grants []string
	for _, l := range d.neededLandings() {
		for _, p := range l.LoaderPrivileges() {
			if !held[p.Name+" "+p.On.String()] {
				grants = append(grants, l.Grant(p))
			}
		}
	}

	if len(grants) > 0 {
		return failed(fmt.Errorf("%s lacks privileges", role), applyFix+" It runs:\n"+warehouse.Lines(grants))
	}
	return ok("%s has what the loader needs", role)
}

func (d *doctor) checkPipe(ctx context.Context, l warehouse.Landing) Result {
	if l.InVault && d.lacksVault {
		return Result{
			Verdict: Warning,
			Detail:  l.Pipe.String() + " does not exist, or is hidden from the role, so the vault's files wait",
			Fix:     applyFix,
		}
	}
	if err := d.session.CheckPipe(ctx, l); err != nil {
		return failed(err, "")
	}

	status, err := d.session.PipeStatus(ctx, l.Pipe)
	if err != nil {
		return failed(err, applyFix)
	}

	switch {
	case status.State == snowflake.PipePaused:
		return failed(fmt.Errorf("%s is paused; files pending: %d", l.Pipe, status.PendingFiles),
			"Unless `bronzed warehouse apply` is changing it now, run: "+l.SetPipePaused(false)+";")
	case status.State != snowflake.PipeRunning:
		return failed(
			fmt.Errorf("%s is %s", l.Pipe, status.State),
			"SYSTEM$PIPE_STATUS has the cause. If its stage or table was dropped, drop the pipe too, "+
				"and run `bronzed warehouse apply`.",
		)
	}

	// REST has its own token, and may take another way through a proxy.
	if _, err := d.cfg.Login.InsertReport(ctx, l.Pipe, ""); err != nil {
		return failed(err, applyFix)
	}
	return ok("%s is running, and answers by REST; files pending: %d", l.Pipe, status.PendingFiles)
}

func (d *doctor) checkColumns(ctx context.Context, l warehouse.Landing) Result {
	if l.InVault && d.lacksVault {
		return skipped("the vault's table is not set up")
	}
	missing, found, err := d.session.MissingColumns(ctx, l)
	if err != nil {
		return failed(err, "")
	}

	switch {
	case !found:
		return failed(errors.New(l.Table.String()+" does not exist, or the role has no privilege on it"), applyFix)
	case len(missing) > 0:
		return failed(fmt.Errorf("%s lacks %s", l.Table, snowflake.ListColumns(missing)), applyFix)
	}
	return ok("%s has the contract's columns", l.Table)
}

func (d *doctor) checkBacklog(ctx context.Context) Result {
	if !d.storeWorks || d.vaultFails {
		return skipped("the store or the vault failed its check")
	}
	if err := d.cfg.Daemon.Shipper.CheckWaiting(ctx); err != nil {
		return failed(fmt.Errorf("files wait in pending/: %w", err), "")
	}
	return ok("no file is held back from its pipe")
}

func (d *doctor) checkWarehouse(ctx context.Context) Result {
	if _, err := landing.CountRows(ctx, d.session, d.neededLandings(), "no such file"); err != nil {
		return failed(
			err,
			"The loader needs snowflake.warehouse to count rows after a restart. "+
				"Check that this warehouse can resume. "+applyFix,
		)
	}
	return ok("%s can count each table's rows", d.cfg.Login.Warehouse)
}

// userOf returns the user as SQL. With a token, the settings need not name one.
func userOf(login snowflake.Login) string {
	if login.User == "" {
		return "<user>"
	}
	return warehouse.Identifier(login.User)
}
