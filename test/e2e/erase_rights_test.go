package e2e

import (
	"strings"
	"testing"

	"bronzed/test/harness/must"
	"bronzed/warehouse"
)

const (
	fanContacts = "DEV_SILVER.SECURE.DIM_FAN_PII_VAULT"
	fanChecks   = "DEV_SILVER.STG.STG_FAN_CONTACT_CHECKS"
	fanHub      = "DEV_SILVER.DATA_VAULT.HUB_FAN"
)

// verifiedFans returns some ids, and an address of each.
func (a account) verifiedFans() []map[string]string {
	return must.Get(a.Exec(a.T.Context(), "SELECT _SUBJECT AS ID, MIN(EMAIL) AS EMAIL FROM "+fanVault+
		" WHERE _SUBJECT LIKE 'fan%' AND EMAIL IS NOT NULL GROUP BY 1 ORDER BY 1 LIMIT 3"))
}

// addContact does a task's work, as the stand-in runs none.
func (a account) addContact(fan map[string]string) {
	a.sql("INSERT INTO " + fanContacts + " (FAN_ID, EMAIL) VALUES (" +
		warehouse.Literal(fan["ID"]) + ", " + warehouse.Literal(fan["EMAIL"]) + ")")
}

// addPrivacyOfficer makes a role that may change the landing tables, and sees none of the models.
func (a account) addPrivacyOfficer() {
	a.sql(`CREATE ROLE OFFICER; GRANT ROLE OFFICER TO USER ADMIN; GRANT ROLE DEV_BRONZED_LOADER TO ROLE OFFICER;
		GRANT SELECT, DELETE ON TABLE ` + fanTable + ` TO ROLE OFFICER;
		GRANT SELECT, DELETE ON TABLE ` + fanVault + ` TO ROLE OFFICER`)
}

func TestErasureDoesNotTakeAHiddenTableForAnAbsentOne(t *testing.T) {
	t.Parallel()
	a := newAccount(newSite(t, fans, ""), "snowpipe")
	a.Expect("warehouse apply --snowflake.data_vault", 0)
	must.Get(a.produce(t.Context(), 300, 0))
	a.Expect("run --until-caught-up", 0)
	id := a.verifiedFans()[0]["ID"]
	a.addContact(a.verifiedFans()[0])
	a.sql("INSERT INTO " + fanHub + " (FAN_KEY, FAN_ID) VALUES (MD5('" + id + "'), '" + id + "')")
	a.addPrivacyOfficer()
	erase := "erase --yes --events --subject " + id
	entries := len(a.Lake().Entries)

	a.Expect(erase+" --admin.role officer", 1, "DIM_FAN_PII_VAULT exists, but .*OFFICER")
	a.sql("GRANT SELECT, DELETE ON TABLE " + fanContacts + " TO ROLE OFFICER")
	a.Expect(erase+" --admin.role officer", 1, "HUB_FAN exists, but .*OFFICER")

	// A user who is not the owner cannot find out.
	a.sql("GRANT ROLE OFFICER TO USER DAEMON")
	asAdmin := a.Settings["admin.user"]
	a.Settings["admin.user"] = ""
	a.Expect(erase+" --admin.role officer", 1, "HUB_FAN does not exist, or .*OFFICER", "DEV_BRONZED_OWNER")
	a.Settings["admin.user"] = asAdmin

	if len(a.Lake().Entries) != entries {
		t.Error("a refused erasure has written to the ledger")
	}
	a.Expect(erase, 0)
	left := a.sql("SELECT FAN_ID FROM "+fanContacts) + a.sql("SELECT FAN_ID FROM "+fanHub)
	if strings.Contains(left, id) {
		t.Errorf("the fan is left: %s", left)
	}

	// Nor does the owner see a table that another role has made in its place.
	a.sql("DROP TABLE " + fanHub + "; CREATE TABLE " + fanHub + " (FAN_KEY TEXT, FAN_ID TEXT)")
	a.Expect(erase+" --admin.role dev_bronzed_owner", 1, "HUB_FAN does not exist, or .*yet .* exists")
}

func TestErasureNeedsNoSilver(t *testing.T) {
	t.Parallel()
	a := newAccount(newSite(t, fans, ""), "snowpipe")
	a.Expect("warehouse apply --only "+fans, 0)
	must.Get(a.produce(t.Context(), 300, 0))
	a.Expect("run --until-caught-up", 0)
	a.addPrivacyOfficer()
	people := a.verifiedFans()
	for i, role := range []string{"accountadmin", "dev_bronzed_owner", "officer"} {
		a.Expect("erase --yes --events --admin.role "+role+" --subject "+people[i]["ID"], 0, `Removed [1-9]`)
	}
	a.Expect("audit --warehouse", 0)
}

func TestTheErasureThatClosesAnotherTakesItsPeopleFromSilver(t *testing.T) {
	t.Parallel()
	a := newAccount(newSite(t, fans, ""), "snowpipe")
	a.landFans(300)
	people := a.verifiedFans()
	for _, person := range people {
		a.addContact(person)
	}
	a.addPrivacyOfficer()
	a.sql("GRANT SELECT ON TABLE " + fanContacts + " TO ROLE OFFICER")
	a.sql("GRANT USAGE ON SCHEMA DEV_SILVER.STG TO ROLE OFFICER")
	a.sql("GRANT SELECT ON TABLE " + fanChecks + " TO ROLE OFFICER")
	a.Expect("erase --yes --admin.role officer --subject "+people[0]["ID"], 1, "may be left in "+fanContacts)
	a.Expect("audit", 1, "unfinished_erasure")

	a.Expect("erase --yes --subject "+people[1]["ID"], 0)
	a.Expect("audit", 0)
	got := a.sql("SELECT FAN_ID FROM " + fanContacts)
	want := "[map[FAN_ID:" + people[2]["ID"] + "]]"
	if got != want {
		t.Errorf("the table has %s, want %s", got, want)
	}
}
