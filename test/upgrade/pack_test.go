//go:build synctests

package upgrade

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"bronzed/internal/snowflake/provision"
	"bronzed/test/harness/must"
)

const loadDepots = "insert into {{ ref('depots') }} (depot) select depot from {{ object('new_scans') }};"

func newAccountWithPack(t *testing.T) *account {
	t.Helper()
	a := newAccount(t, settings{"packs": t.TempDir(), "snowflake.edition": "enterprise"})
	for path, text := range map[string]string{
		"pack.yaml": `name: post
task_graphs: [{root: load_depots, streams: [{name: new_scans, table: "{{ source('bronze', 'scans') }}"}]}]
models: {depots: {task: load_depots, holds_no_people: true}}`,
		"contracts/scans.yaml": "{name: scans, format: json, " +
			"fields: [{name: depot, type: string}, {name: weight, type: integer}]}",
		"tasks/load_depots.sql": loadDepots,
		"models/depots.sql":     "select depot from scans",
		"models/loads.sql":      "-- lag: 1 hour\nselect depot, weight from scans",
		"models/heavy.sql":      "select * from loads where weight > 9",
		"models/one.sql":        "select 1 as n",
		"checks/negative.sql":   "-- columns: weight number\nselect count(*) from loads where weight < 0",
	} {
		a.write(path, text)
	}
	a.apply()
	return a
}

func (a *account) write(path, text string) {
	path = filepath.Join(a.source.Settings["packs"], path)
	must.Succeed(a.t, os.MkdirAll(filepath.Dir(path), 0o700))
	must.Succeed(a.t, os.WriteFile(path, []byte(text), 0o600))
}

func (a *account) factsOf(object string) string { return strings.Join(a.describe()[object], "\n") }

func TestAReplacementKeepsGrantsTagsAndMetrics(t *testing.T) {
	inVirtualTime(t, func(t *testing.T) {
		a := newAccountWithPack(t)
		a.exec(`CREATE ROLE BI; GRANT SELECT ON DYNAMIC TABLE SILVER.POST.LOADS TO ROLE BI;
			ALTER DYNAMIC TABLE SILVER.POST.LOADS SET TAG SILVER.GOVERNANCE.PII = 'some';
			ALTER DYNAMIC TABLE SILVER.POST.LOADS MODIFY COLUMN DEPOT SET TAG SILVER.GOVERNANCE.PII = 'it''s'`)
		kept := []string{"grant SELECT to BI", "PII on () some", "PII on (DEPOT) it's", "NEGATIVE on (WEIGHT)"}

		a.write("models/loads.sql", "-- lag: 60 minutes\nselect depot, -- Where.\n  weight\nfrom scans")
		a.mustBeSettled()

		a.write("models/loads.sql", "-- lag: 1 hour\n-- refresh: full\nselect depot, weight from scans")
		done := a.applyWithKills()
		must.Contain(t, a.factsOf("DYNAMIC TABLE SILVER.POST.LOADS"), append(kept, "REFRESH_MODE = FULL")...)
		must.Contain(t, done.sql(), "REPLACE VIEW SILVER.POST.HEAVY")
		mustLack(t, done.sql(), "POST.ONE", "ALTER TASK")

		a.write("models/loads.sql", "select depot, weight from scans")
		a.write("checks/negative.sql", "-- columns: weight number\nselect count(*) from loads where weight < -1")
		a.applyWithKills()
		must.Contain(t, a.factsOf("VIEW SILVER.POST.LOADS"), kept...)
		must.Contain(t, a.factsOf("DATA METRIC FUNCTION SILVER.GOVERNANCE.NEGATIVE"), "< - 1")
		a.mustBeSettled()
	})
}

func TestAMaskThatWasTakenOffIsPutBack(t *testing.T) {
	inVirtualTime(t, func(t *testing.T) {
		a := newAccountWithPack(t)
		const alter = "ALTER TABLE SILVER.SECURE.SCANS_VAULT MODIFY COLUMN _KEY "
		a.exec(alter + "UNSET TAG SILVER.GOVERNANCE.PII")
		must.Equal(t, "the changes", a.apply().sql(), alter+"SET TAG SILVER.GOVERNANCE.PII = 'personal'")
	})
}

func TestWhatIsTheUsersIsLeft(t *testing.T) {
	inVirtualTime(t, func(t *testing.T) {
		a := newAccountWithPack(t)
		must.Succeed(t, os.Remove(filepath.Join(a.source.Settings["packs"], "models/one.sql")))
		a.exec("USE ROLE BRONZED_OWNER; CREATE VIEW SILVER.POST.MINE COMMENT = 'Mine.' AS SELECT 2 AS N")
		a.write("models/mine.sql", "select 3 as n")
		done := a.apply()
		must.Equal(t, "the changes", done.sql(), "")
		must.Contain(t, done.said, "view SILVER.POST.ONE is no longer in the plan", "SILVER.POST.MINE is left as it is")

		a.exec("ALTER VIEW SILVER.POST.HEAVY MODIFY COLUMN DEPOT SET MASKING POLICY SILVER.GOVERNANCE.MASK_TEXT")
		a.write("models/heavy.sql", "select * from loads")
		done = a.try(provision.Applier{}, nil)
		must.Equal(t, "the changes", done.sql(), "")
		must.Contain(t, done.err.Error(), "would lose the policy MASK_TEXT")
	})
}

func TestATasksTableKeepsItsRowsUnlessItsPackAllowsARebuild(t *testing.T) {
	inVirtualTime(t, func(t *testing.T) {
		a := newAccountWithPack(t)
		const depots = "SILVER.POST.DEPOTS"
		a.exec("INSERT INTO " + depots + " VALUES ('york')")

		a.write("models/depots.sql", "select depot, weight from scans")
		must.Contain(t, a.applyWithKills().said, "keep the rows that they have, though a SELECT has changed")
		must.Contain(t, a.factsOf("TABLE "+depots), "column WEIGHT NUMBER")

		must.Succeed(t, a.server.Expire(t.Context(), "SILVER.TASKS.NEW_SCANS"))
		must.Contain(t, a.try(provision.Applier{}, nil).err.Error(), "--rebuild LOAD_DEPOTS")
		a.write("models/depots.sql", "select depot, depot as weight from scans")
		must.Contain(t, a.try(provision.Applier{}, nil).err.Error(), "column WEIGHT of "+depots+" is NUMBER")
		must.Equal(t, "the rows", a.rowsIn(depots), "1")

		a.write("tasks/load_depots.sql", "-- rebuildable: yes\n"+loadDepots)
		a.applyWithKills()
		must.Equal(t, "the rows", a.rowsIn(depots), "0")
		must.Equal(t, "the differences", a.differencesFromNew(), "")
	})
}

func TestATableNeverGivesWayToAView(t *testing.T) {
	inVirtualTime(t, func(t *testing.T) {
		a := newAccountWithPack(t)
		a.write("models/one.csv", "n\n1\n")
		a.write("models/one.sql", "-- kind: seed\nselect n from {{ seed_rows() }}")
		a.apply()
		must.Succeed(t, os.Remove(filepath.Join(a.source.Settings["packs"], "models/one.csv")))
		a.write("models/one.sql", "select 1 as n")
		must.Contain(t, a.try(provision.Applier{}, nil).err.Error(), "SILVER.POST.ONE is a table")
	})
}

func TestAnInterruptedRebuildEmptiesNothingOverANewBronze(t *testing.T) {
	for heading, isRefused := range map[string]bool{"": true, "-- repeatable: yes\n": false} {
		t.Run(heading, func(t *testing.T) {
			inVirtualTime(t, func(t *testing.T) {
				a := newAccountWithPack(t)
				a.exec("INSERT INTO SILVER.POST.DEPOTS VALUES ('york')")
				a.write("tasks/load_depots.sql", heading+"-- rebuildable: yes\n"+loadDepots)
				a.write("models/depots.sql", "select upper(depot) as depot from scans")
				killed := a.try(provision.Applier{}, func(sql string) bool { return strings.Contains(sql, "rebuilt") })
				must.Equal(t, "the error", killed.err, errKilled)

				time.Sleep(time.Hour)
				a.write("models/depots.sql", "select depot from scans")
				a.source.Settings["snowflake.schemas.bronze"] = "lake.landing"
				a.source.Settings["snowflake.schemas.vault"] = "locked.people"
				done := a.try(provision.Applier{}, nil)
				must.Equal(t, fmt.Sprint("whether it is refused: ", done.err), done.err != nil, isRefused)
				must.Equal(t, "the rows", a.rowsIn("SILVER.POST.DEPOTS"), "1")
			})
		})
	}
}

func TestAMissingStreamShowsNoRowTwice(t *testing.T) {
	inVirtualTime(t, func(t *testing.T) {
		a := newAccountWithPack(t)
		a.exec("INSERT INTO SILVER.POST.DEPOTS VALUES ('york')")
		const dropStream = "DROP STREAM SILVER.TASKS.NEW_SCANS;"
		const dropTask = "ALTER TASK SILVER.TASKS.LOAD_DEPOTS SUSPEND; DROP TASK SILVER.TASKS.LOAD_DEPOTS"
		for _, drop := range []string{dropStream, dropTask} {
			a.exec(drop)
			done := a.try(provision.Applier{}, nil)
			must.Equal(t, "the changes after "+drop, done.sql(), "")
			must.Contain(t, fmt.Sprint(done.err), "NEW_SCANS is missing", "--rebuild LOAD_DEPOTS")
		}
		must.Succeed(t, a.try(provision.Applier{Rebuild: []string{"load_depots"}}, nil).err)
		a.mustBeSettled()

		// So a first apply leaves it, if it is killed before the streams.
		a.exec(dropStream + dropTask)
		a.applyWithKills()
		a.mustBeSettled()
	})
}

func TestAKillLeavesNoFutureGrantOnASecureModel(t *testing.T) {
	inVirtualTime(t, func(t *testing.T) {
		a := newAccountWithPack(t)
		a.exec("CREATE ROLE BI; GRANT SELECT ON FUTURE VIEWS IN SCHEMA SILVER.SECURE TO ROLE BI")
		a.write("models/silver/secure/keys.sql", "-- lag: 1 hour\nselect _key from scans_vault")
		a.apply()

		a.write("models/silver/secure/keys.sql", "select _key from scans_vault") // now a view
		a.write("models/silver/secure/senders.sql", "select _key from scans_vault")
		must.Contain(t, a.applyWithKills().sql(), "REVOKE")
		mustLack(t, a.factsOf("VIEW SILVER.SECURE.SENDERS"), "to BI")
		must.Contain(t, a.factsOf("VIEW SILVER.SECURE.KEYS"), "to BRONZED_PII_READER")
		mustLack(t, a.factsOf("VIEW SILVER.SECURE.KEYS"), "to BI")

		a.exec("GRANT SELECT ON VIEW SILVER.SECURE.SENDERS TO ROLE BI")
		a.mustBeSettled()
	})
}

func TestAnObjectWithoutACommentIsReplacedOnlyWhenHandedOver(t *testing.T) {
	inVirtualTime(t, func(t *testing.T) {
		a := newAccountWithPack(t)
		a.exec("USE ROLE BRONZED_OWNER; CREATE VIEW SILVER.POST.MINE AS SELECT 2 AS N")
		a.write("models/mine.sql", "select 3 as n")
		done := a.try(provision.Applier{}, nil)
		must.Equal(t, "the changes", done.sql(), "")
		must.Contain(t, fmt.Sprint(done.err), "SILVER.POST.MINE", "'bronzed model adopted'")

		a.exec("ALTER VIEW SILVER.POST.MINE SET COMMENT = 'bronzed model adopted'")
		must.Contain(t, a.apply().sql(), "REPLACE VIEW SILVER.POST.MINE")
	})
}

func TestSomebodyElsesTaskIsNotChanged(t *testing.T) {
	inVirtualTime(t, func(t *testing.T) {
		a := newAccountWithPack(t)
		a.exec("ALTER TASK SILVER.TASKS.LOAD_DEPOTS SUSPEND; ALTER TASK SILVER.TASKS.LOAD_DEPOTS SET COMMENT = 'mine'")
		done := a.try(provision.Applier{}, nil)
		must.Equal(t, "the changes", done.sql(), "")
		must.Contain(t, fmt.Sprint(done.err), "SILVER.TASKS.LOAD_DEPOTS", "did not make")
	})
}

func TestARefusalSuspendsNoTask(t *testing.T) {
	inVirtualTime(t, func(t *testing.T) {
		a := newAccountWithPack(t)
		a.exec("ALTER VIEW SILVER.POST.HEAVY MODIFY COLUMN DEPOT SET MASKING POLICY SILVER.GOVERNANCE.MASK_TEXT")
		a.write("models/heavy.sql", "select * from loads")
		a.write("tasks/load_depots.sql", loadDepots+loadDepots)
		// The new type comes through models that have yet to be changed or made.
		a.write("models/one.sql", "select weight as n from scans")
		a.write("models/two.sql", "select one.n from one")
		a.write("models/depots.sql", "select two.n as depot from two")

		done := a.try(provision.Applier{}, nil)
		must.Contain(t, fmt.Sprint(done.err), "would lose the policy", "column DEPOT of SILVER.POST.DEPOTS")
		mustLack(t, done.sql(), "ALTER", "VIEW")
	})
}
