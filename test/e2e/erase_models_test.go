package e2e

import (
	"slices"
	"strings"
	"testing"

	"bronzed/test/harness/must"
)

const (
	verifiedEvents = "DEV_SILVER.STG.STG_FAN_VERIFIED"
	guestEvents    = "DEV_SILVER.STG.STG_FAN_GUEST"
	fanVersions    = "DEV_SILVER.DIMS.DIM_FANS_SCD2"
	lifetimeValue  = "DEV_GOLD.MARKETING.AGG_FAN_LIFETIME_VALUE"
)

// fillFanTables does enough of the tasks' work, as the stand-in runs none.
func (a account) fillFanTables() {
	const identity = "_STREAM, _PARTITION, _OFFSET, _ROW"
	a.sql("INSERT INTO " + verifiedEvents + " (FAN_ID, " + identity + ") " +
		"SELECT ID, " + identity + " FROM " + fanTable + " WHERE _LANE = 'verified'")
	a.sql("INSERT INTO " + guestEvents + " (" + identity + ") " +
		"SELECT " + identity + " FROM " + fanTable + " WHERE _LANE = 'guest'")
	a.sql("INSERT INTO " + fanVersions + " (FAN_ID) SELECT DISTINCT FAN_ID FROM " + verifiedEvents)
	for _, fan := range a.verifiedFans() {
		a.addContact(fan)
	}
}

// grantModels gives the officer what packs/studio/README.md lists, but for the refresh.
func (a account) grantModels() {
	for _, grant := range []string{
		"USAGE ON DATABASE DEV_GOLD",
		"USAGE ON SCHEMA DEV_GOLD.MARKETING",
		"USAGE ON SCHEMA DEV_SILVER.STG",
		"USAGE ON SCHEMA DEV_SILVER.DIMS",
		"USAGE ON SCHEMA DEV_SILVER.TASKS",
		"SELECT, UPDATE, DELETE ON TABLE " + fanContacts,
		"SELECT, UPDATE, DELETE ON TABLE " + fanChecks,
		"SELECT, DELETE ON TABLE " + verifiedEvents,
		"SELECT, DELETE ON TABLE " + guestEvents,
		"SELECT, DELETE ON TABLE " + fanVersions,
		"DELETE ON TABLE DEV_SILVER.TASKS.FANS_TO_VAULT",
		"DELETE ON TABLE DEV_SILVER.TASKS.EVENT_KEYS_TO_ROUTE",
		"SELECT ON DYNAMIC TABLE " + lifetimeValue,
	} {
		a.sql("GRANT " + grant + " TO ROLE OFFICER")
	}
}

func TestAnErasureReachesThePacksTablesWithoutItsTasks(t *testing.T) {
	t.Parallel()
	a := newAccount(newSite(t, fans, ""), "put")
	a.landFans(300)
	a.fillFanTables()
	a.sql("ALTER TASK DEV_SILVER.TASKS.ROUTE_FAN_EVENTS SUSPEND")
	a.sql("DROP STREAM DEV_SILVER.TASKS.FAN_EVENT_CHANGES") // which, like a stale one, cannot be read
	a.addPrivacyOfficer()
	a.grantModels()
	id := a.verifiedFans()[0]["ID"]
	erase := "erase --yes --events --admin.role officer --subject " + id

	a.sql("REVOKE DELETE ON TABLE " + fanVersions + " FROM ROLE OFFICER")
	a.Expect(erase, 1, "NOT complete", "may be left in "+verifiedEvents, "Insufficient privileges", "run this again")
	a.sql("GRANT DELETE ON TABLE " + fanVersions + " TO ROLE OFFICER")
	a.Expect(erase, 1, "may be left in "+lifetimeValue+" until it is refreshed", "run this again")
	a.Expect("audit", 1, "unfinished_erasure")

	a.sql("GRANT OPERATE ON DYNAMIC TABLE " + lifetimeValue + " TO ROLE OFFICER")
	before := len(a.Statements())
	a.Expect(erase, 0, "was complete")
	a.Expect("audit", 0)
	if !slices.Contains(a.Statements()[before:], "ALTER DYNAMIC TABLE "+lifetimeValue+" REFRESH") {
		t.Error("gold was not refreshed")
	}

	for _, table := range []string{verifiedEvents, fanVersions, fanContacts} {
		if strings.Contains(a.sql("SELECT FAN_ID FROM "+table), id) {
			t.Errorf("%s has the fan", table)
		}
	}
	for table, want := range map[string]string{
		verifiedEvents: "COUNT_IF(_LANE = 'verified')",
		guestEvents:    "COUNT_IF(_LANE = 'guest')",
		fanVersions:    "COUNT(DISTINCT IFF(_LANE = 'verified', ID, NULL))",
	} {
		must.Equal(t, table, a.sql("SELECT COUNT(*) AS N FROM "+table), a.sql("SELECT "+want+" AS N FROM "+fanTable))
	}
	must.Equal(t, "others' contacts", a.sql("SELECT COUNT(EMAIL) AS N FROM "+fanContacts), "[map[N:2]]")
}

func TestAnErasureRefusesARoleForWhichTheVaultIsMasked(t *testing.T) {
	t.Parallel()
	a := newAccount(newSite(t, fans, ""), "put")
	a.landFans(100)
	id := a.verifiedFans()[0]["ID"]
	a.sql("UPDATE " + fanVault + " SET _EDITS = '***'") // the stand-in applies no policy
	entries := len(a.Lake().Entries)

	a.Expect("erase --yes --subject "+id, 1, "masked", "DEV_BRONZED_PII_READER")
	must.Equal(t, "entries in the ledger", len(a.Lake().Entries), entries)
}
