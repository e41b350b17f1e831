package erase

import (
	"context"
	"fmt"
	"slices"

	"bronzed/internal/models"
	"bronzed/internal/snowflake"
	"bronzed/warehouse"
)

// modelTable is a table of a pack that the account may lack. Its fields are those of models.Erasure.
type modelTable struct {
	kind               string // as DESCRIBE takes it
	name               warehouse.Name
	madeWith           []warehouse.Name
	inEnabledDataVault bool
}

func tableOf(erasure models.Erasure) modelTable {
	return modelTable{
		kind:               "TABLE",
		name:               erasure.Table,
		madeWith:           erasure.MadeWith,
		inEnabledDataVault: erasure.InEnabledDataVault,
	}
}

// hasTable returns false only if the table is surely absent. Snowflake gives one error for a table
// that does not exist and for one that is hidden from the role, so that error decides nothing.
func (e *eraser) hasTable(ctx context.Context, session *snowflake.Session, table modelTable) (bool, error) {
	visible, err := canSee(ctx, session, table.kind, table.name)
	if err != nil || visible {
		return visible, err
	}
	role, err := session.Role(ctx)
	if err != nil {
		return false, err
	}
	// In a session of its own, as it changes the role.
	return false, e.cfg.Warehouse.Admin.WithSession(ctx, func(other *snowflake.Session) error {
		return e.confirmAbsent(ctx, other, table, role)
	})
}

// confirmAbsent asks as the owner's role, which makes every model.
func (e *eraser) confirmAbsent(
	ctx context.Context, session *snowflake.Session, table modelTable, role string,
) error {
	owner := e.cfg.Warehouse.Environment.Role(warehouse.Owner)
	doubt := fmt.Sprintf("%s does not exist, or is hidden from the role %s", table.name, role)
	if _, err := session.Query(ctx, e.cfg.Warehouse.Environment.UseOwner()); err != nil {
		return fmt.Errorf("%s; only the role %s can tell which, so grant that to admin.user: %w", doubt, owner, err)
	}
	visible, err := canSee(ctx, session, table.kind, table.name)
	if err != nil {
		return err
	}
	if visible {
		return fmt.Errorf("%s exists, but is hidden from the role %s, so the people would stay in it; "+
			"set admin.role to %s", table.name, role, owner)
	}

	if err := e.checkOwnerHasAccess(ctx, session, table.name); err != nil {
		return fmt.Errorf("%s; the role %s cannot tell which, so run `bronzed warehouse apply`: %w", doubt, owner, err)
	}

	// The owner does not see a table that was handed to another role, either.
	remedy := fmt.Sprintf("give it back to the role %s, or make it with `bronzed warehouse apply`", owner)
	if table.inEnabledDataVault {
		return fmt.Errorf("%s, yet snowflake.data_vault is set; unset that setting, %s", doubt, remedy)
	}
	for _, other := range table.madeWith {
		visible, err := canSee(ctx, session, "TABLE", other)
		if err != nil {
			return err
		}
		if visible {
			return fmt.Errorf("%s, yet %s exists, and the two are created together; %s", doubt, other, remedy)
		}
	}
	return nil
}

// checkOwnerHasAccess fails if the owner may have lost its rights on the database of a table that it cannot see.
func (e *eraser) checkOwnerHasAccess(ctx context.Context, session *snowflake.Session, table warehouse.Name) error {
	if e.planMakes(table.Database) {
		if _, err := session.Query(ctx, "SHOW SCHEMAS IN DATABASE "+warehouse.Identifier(table.Database)); err != nil {
			return err
		}
	}

	// Any other database need not exist. Then only the owner's grants can show a table from earlier settings.
	held, err := session.Privileges(ctx, e.cfg.Warehouse.Environment.Role(warehouse.Owner))
	if err != nil {
		return err
	}
	if held["OWNERSHIP "+table.String()] {
		return fmt.Errorf("it owns such a table, and lacks USAGE on %s or on its database", table.QualifiedSchema())
	}
	return nil
}

// planMakes reports whether `warehouse apply` gives the owner a database, under these settings.
func (e *eraser) planMakes(database string) bool {
	var names []warehouse.Name
	for _, l := range e.cfg.Warehouse.Landings {
		names = append(names, l.Table)
	}
	if !e.opts.PlanLacksModels {
		names = append(names, e.project(e.opts.Pack).ModelNames()...)
	}
	return slices.ContainsFunc(names, func(name warehouse.Name) bool { return name.Database == database })
}

func canSee(ctx context.Context, session *snowflake.Session, kind string, table warehouse.Name) (bool, error) {
	_, err := session.Query(ctx, "DESCRIBE "+kind+" "+table.String())
	if snowflake.IsAbsent(err) {
		return false, nil
	}
	return err == nil, err
}
