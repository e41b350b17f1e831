//go:build synctests

package upgrade

import (
	"strings"
	"testing"
	"time"

	"bronzed/internal/snowflake/provision"
	"bronzed/test/harness/must"
	"bronzed/warehouse"
)

const (
	staging = "SILVER.STG.STG_FAN_VERIFIED"
	hub     = "SILVER.DATA_VAULT.HUB_FAN"
	rates   = "SILVER.REFERENCE.CURRENCY_RATES"
)

// addFan adds one that bronze does not have.
func (a *account) addFan() {
	a.exec("INSERT INTO " + staging + " (FAN_ID) VALUES ('ann'); INSERT INTO " + hub + " (FAN_ID) VALUES ('ann')")
}

func TestTheFirstReleaseIsUpgradedThroughAKillAtEachStatement(t *testing.T) {
	inVirtualTime(t, func(t *testing.T) {
		a := newAccountOfFirstRelease(t)
		a.addFan()
		a.exec("INSERT INTO " + rates + " VALUES ('CHF', '2026-01-01', 1.1)")
		ratesBefore := a.rowsIn(rates)

		dry := a.try(provision.Applier{DryRun: true}, nil)
		must.Succeed(t, dry.err)
		must.Equal(t, "the changes of a dry run", dry.sql(), "")
		must.Contain(t, dry.said, "CREATE OR REPLACE DYNAMIC TABLE SILVER.DIMS.DIM_TITLES_SCD1",
			"OR SYSTEM$STREAM_HAS_DATA('SILVER.SECURE.VAULT_CHANGES_FOR_CHECKS')")
		mustLack(t, dry.said, "CREATE DATABASE", "CREATE TABLE IF NOT EXISTS RAW.SPE.GLOBAL_BOX_OFFICE ")

		done := a.applyWithKills()
		mustLack(t, done.sql(), "TRUNCATE")
		must.Equal(t, "the rows", a.rowsIn(staging)+a.rowsIn(hub)+a.rowsIn(rates), "11"+ratesBefore)
		must.Equal(t, "the streams that start again", strings.Count(done.sql(), "CREATE OR REPLACE STREAM"), 8)
		a.mustBeSettled()

		// The rates are the user's. `warehouse rates` gives them more places.
		must.Equal(t, "the differences", a.differencesFromNew(),
			"+ TABLE "+rates+": column USD_RATE NUMBER(18,9)\n- TABLE "+rates+": column USD_RATE NUMBER(21,12)")
	})
}

func TestAnUnchangedAccountIsLeftAlone(t *testing.T) {
	for name, given := range map[string]settings{
		"dbt": {"snowflake.models": "dbt", "snowflake.credit_quota": "50", "snowflake.error_integration": "lake"},
		"own names": {
			"snowflake.provision":      "objects",
			"snowflake.edition":        "enterprise",
			"snowflake.warehouse":      "ingest_wh",
			"snowflake.schemas.bronze": `"My Lake".landing`,
			"snowflake.schemas.vault":  "locked.people",
			"snowflake.rename":         "gold=marts,silver.tasks=ops.jobs",
			"snowflake.roles.owner":    "lake_owner",
		},
	} {
		t.Run(name, func(t *testing.T) {
			inVirtualTime(t, func(t *testing.T) {
				a := newAccount(t, given)
				a.apply()
				a.mustBeSettled()

				a.source.Settings["snowflake.freshness"] = "2h"
				must.Contain(t, a.apply().sql(), "SCHEDULE = '120 MINUTE'")
				a.mustBeSettled()
			})
		})
	}
}

func TestThePrintedPlanLeavesApplyNothingToDo(t *testing.T) {
	inVirtualTime(t, func(t *testing.T) {
		a := newAccount(t, settings{"snowflake.data_vault": "true"})
		a.runScript(warehouse.Script(must.Get(must.Get(a.source.SetupRun("plan", nil).Plan()).Steps())))
		a.mustBeSettled()
	})
}

func TestLagsAndTheWarehouseAreAlteredInPlace(t *testing.T) {
	inVirtualTime(t, func(t *testing.T) {
		a := newAccount(t, nil)
		a.apply()
		a.source.Settings["snowflake.warehouse"] = "other_wh"
		for _, freshness := range []string{"90m", "2m", ""} {
			a.source.Settings["snowflake.freshness"] = freshness
			done := a.apply()
			must.Contain(t, done.sql(), "ALTER DYNAMIC TABLE SILVER.DIMS.DIM_TITLES_SCD1 SET TARGET_LAG")
			mustLack(t, done.sql(), "OR REPLACE", "TRUNCATE")
		}
		a.exec("DROP WAREHOUSE BRONZED_WH")
		must.Equal(t, "the differences", a.differencesFromNew(), "")
	})
}

func TestAStaleStreamRebuildsOnlyWhatBronzeCanGiveAgain(t *testing.T) {
	inVirtualTime(t, func(t *testing.T) {
		a := newAccount(t, settings{"snowflake.data_vault": "true"})
		a.apply()
		a.addFan()
		must.Succeed(t, a.server.Expire(t.Context(), "SILVER.TASKS.NEW_FAN_EVENTS"))
		must.Succeed(t, a.server.Expire(t.Context(), "SILVER.TASKS.FAN_CHANGES_FOR_DATA_VAULT"))

		done := a.applyWithKills()
		must.Equal(t, "the streams replaced", strings.Count(done.sql(), "CREATE OR REPLACE STREAM"), 8)
		must.Equal(t, "the rows in staging and the hub", a.rowsIn(staging)+a.rowsIn(hub), "01")
		a.mustBeSettled()

		// A bronze table that was made anew may lack the rows of expired files.
		a.addFan()
		time.Sleep(time.Hour)
		a.exec("DROP TABLE RAW.SPE.FAN_INTERACTIONS_STREAM")
		must.Contain(t, a.apply().sql(), "CREATE OR REPLACE STREAM SILVER.TASKS.NEW_FAN_EVENTS")
		must.Equal(t, "the rows in staging and the hub", a.rowsIn(staging)+a.rowsIn(hub), "12")

		must.Succeed(t, a.try(provision.Applier{Rebuild: []string{"load_data_vault"}}, nil).err)
		must.Equal(t, "the rows in staging and the hub", a.rowsIn(staging)+a.rowsIn(hub), "10")
		must.Contain(t, a.try(provision.Applier{Rebuild: []string{"hub"}}, nil).err.Error(), "LOAD_DATA_VAULT")
	})
}

func TestAChangeWaitsForARunThatHasBegun(t *testing.T) {
	inVirtualTime(t, func(t *testing.T) {
		a := newAccount(t, nil)
		a.apply()
		a.exec("EXECUTE TASK SILVER.TASKS.ROUTE_FAN_EVENTS")
		start := time.Now()
		a.try(provision.Applier{Rebuild: []string{"route_fan_events"}}, func(statement string) bool {
			return strings.HasPrefix(statement, "TRUNCATE")
		})
		if waited := time.Since(start); waited < time.Minute {
			t.Errorf("a table was emptied %s into a run of a minute", waited)
		}
		must.Contain(t, a.apply().said, "an earlier apply left its rebuild unfinished")
	})
}
