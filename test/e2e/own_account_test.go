package e2e

import (
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"bronzed/config"
	"bronzed/internal/snowflake"
	"bronzed/test/harness/must"
	"bronzed/test/harness/standintest"
)

const ownSettings = `
packs: none
snowflake:
  provision: objects
  warehouse: ingest_wh
  schemas: {bronze: lake.landing, vault: locked.people, loads: lake.bookkeeping}
  roles: {owner: lake_owner, loader: lake_writer, analyst: lake_reader, pii_reader: dpo}
`

const ownVault = "LOCKED.PEOPLE.ORDERS_VAULT"

// newOwnAccount has a file of settings, and a user ENGINEER to run apply, who has no role yet.
func newOwnAccount(t *testing.T, loader, settings string) account {
	t.Helper()
	a := newOrdersAccount(t, loader)
	a.useSettings(settings)
	return a
}

func (a account) useSettings(settings string) {
	path := filepath.Join(a.T.TempDir(), "bronzed.yaml")
	must.Succeed(a.T, os.WriteFile(path, []byte(settings), 0o600))
	delete(a.Settings, "snowflake.environment")
	maps.Copy(a.Settings, config.GivenInFile(path))

	a.sql("CREATE USER ENGINEER RSA_PUBLIC_KEY = '" + snowflake.PublicKey(standintest.DaemonKey()) + "'")
	a.Settings["admin.user"] = "engineer"
	a.Settings["admin.private_key"] = a.Settings["snowflake.private_key"]
	a.Settings["admin.passphrase"] = a.Settings["snowflake.passphrase"]
}

// addOthersSchemas makes those of ownSettings, as a role that bronzed never gets.
func (a account) addOthersSchemas(vaultOptions string) {
	a.sql(`CREATE ROLE DBA; GRANT ROLE DBA TO ROLE SYSADMIN; GRANT CREATE DATABASE ON ACCOUNT TO ROLE DBA;
		USE ROLE DBA; CREATE DATABASE LAKE; CREATE DATABASE LOCKED DATA_RETENTION_TIME_IN_DAYS = 30;
		CREATE SCHEMA LAKE.LANDING; CREATE SCHEMA LAKE.BOOKKEEPING; CREATE SCHEMA LOCKED.PEOPLE ` + vaultOptions)
}

func (a account) runAdminsStatements() { a.sql(a.Expect("warehouse plan --for-admin", 0)) }

// runStatementsIn runs those that a message ends with.
func (a account) runStatementsIn(message string) {
	statements := regexp.MustCompile(`(?m)^ *(GRANT|REVOKE|CREATE) .*;$`).FindAllString(message, -1)
	a.sql(strings.Join(statements, "\n"))
}

func (a account) expectRows(role, table string, want int) {
	a.T.Helper()
	got := a.sql("USE ROLE " + role + "; SELECT COUNT(*) AS N FROM " + table)
	must.Equal(a.T, table+" for "+role, got, fmt.Sprintf("[map[N:%d]]", want))
}

func (a account) expectVaultHidden(role string) {
	a.T.Helper()
	if _, err := a.Exec(a.T.Context(), "USE ROLE "+role+"; SELECT * FROM "+ownVault); err == nil {
		a.T.Errorf("%s can read %s", role, ownVault)
	}
}

func (a account) expectNoHistory(schema, table string) {
	a.T.Helper()
	shown := a.sql("USE ROLE LAKE_OWNER; SHOW TABLES LIKE '" + table + "' IN SCHEMA " + schema)
	must.Contain(a.T, shown, "kind:TRANSIENT")
	must.Contain(a.T, shown, "retention_time:0")
}

func TestFromNothingToAnErasureWithNoRightOnTheAccount(t *testing.T) {
	t.Parallel()
	a := newOwnAccount(t, "put", ownSettings)
	a.Expect("doctor", 1, `failed +account .*\n +Fix: .*plan --for-admin`)
	a.runAdminsStatements()
	if held := a.sql("SHOW GRANTS TO ROLE LAKE_OWNER"); strings.Contains(held, "granted_on:ACCOUNT") {
		t.Errorf("the owner has %s", held)
	}

	a.landOrders()
	a.Expect("doctor", 0, "ok +account", "ok +grants", "ok +privacy")
	a.Expect("audit --deep --warehouse", 0, `In Snowflake: 16 rows`)
	a.Expect("warehouse diff", 0)
	a.Expect("warehouse status", 0)
	a.expectRows("LAKE_READER", "LAKE.LANDING.ORDERS_CURRENT", 3)
	a.expectRows("DPO", ownVault, 8)
	a.expectVaultHidden("LAKE_READER")
	a.expectVaultHidden("LAKE_WRITER")

	a.Expect("erase --yes --events --subject 7", 0)
	a.expectRows("DPO", ownVault, 6)
	a.expectRows("LAKE_READER", "LAKE.LANDING.ORDERS_CURRENT", 2)
	a.Expect("audit --deep --warehouse", 0)

	defaults := regexp.MustCompile(`\b(RAW|SILVER|GOLD)\b|BRONZED_(OWNER|LOADER|ANALYST|PII|WH)|ACCOUNT`)
	sent := strings.Join(a.Statements(), "\n") + a.Expect("warehouse plan", 0)
	if found := defaults.FindString(sent); found != "" {
		t.Errorf("a statement has %s", found)
	}
}

func TestTheVaultIsProtectedInSomeoneElsesSchema(t *testing.T) {
	t.Parallel()
	a := newOwnAccount(t, "put", ownSettings)
	a.addOthersSchemas("")
	a.runAdminsStatements()
	a.sql(`CREATE ROLE READ_ALL; GRANT ROLE READ_ALL TO ROLE LAKE_READER;
		GRANT USAGE ON DATABASE LOCKED TO ROLE READ_ALL; GRANT USAGE ON SCHEMA LOCKED.PEOPLE TO ROLE READ_ALL;
		GRANT SELECT ON FUTURE TABLES IN DATABASE LOCKED TO ROLE READ_ALL;
		GRANT READ, WRITE ON FUTURE STAGES IN DATABASE LOCKED TO ROLE READ_ALL`)

	a.sql("USE ROLE LAKE_OWNER; CREATE TABLE " + ownVault + " (ID INTEGER)")
	a.Expect("warehouse apply", 1, "is not transient")
	a.sql("USE ROLE LAKE_OWNER; DROP TABLE " + ownVault)

	a.landOrders()
	a.expectNoHistory("LOCKED.PEOPLE", "ORDERS_VAULT")
	a.expectVaultHidden("LAKE_READER")
	if held := a.sql("SHOW GRANTS TO ROLE READ_ALL"); strings.Contains(held, "ORDERS_VAULT") {
		t.Errorf("a role that the analyst inherits has %s", held)
	}

	// What is granted later is meant, unless it is to the analyst.
	a.sql("CREATE ROLE AUDITOR; GRANT SELECT ON TABLE " + ownVault + " TO ROLE AUDITOR")
	a.sql("GRANT SELECT ON TABLE " + ownVault + " TO ROLE LAKE_READER")
	a.Expect("doctor", 1, "failed +privacy .*the analyst role has access")
	a.sql("USE ROLE LAKE_OWNER; ALTER TABLE " + ownVault + " SET DATA_RETENTION_TIME_IN_DAYS = 1")
	a.Expect("doctor", 1, "failed +privacy .*Time Travel")
	a.Expect("warehouse apply", 0)
	a.expectVaultHidden("LAKE_READER")
	a.expectNoHistory("LOCKED.PEOPLE", "ORDERS_VAULT")
	must.Contain(t, a.sql("SHOW GRANTS TO ROLE AUDITOR"), ownVault)
}

func TestApplyNamesWhatOnlyTheOwnerOfAManagedSchemaCanRun(t *testing.T) {
	t.Parallel()
	a := newOwnAccount(t, "put", ownSettings)
	a.addOthersSchemas("WITH MANAGED ACCESS")
	a.runAdminsStatements()
	a.sql("GRANT SELECT ON FUTURE TABLES IN SCHEMA LOCKED.PEOPLE TO ROLE LAKE_READER")

	refusal := a.Expect("warehouse apply", 1, "open to other roles")
	must.Equal(t, "the pipes of an open vault", a.sql("USE ROLE LAKE_OWNER; SHOW PIPES IN DATABASE LOCKED"), "[]")
	a.runStatementsIn(refusal)
	a.runStatementsIn(a.Expect("warehouse apply", 1, "managed access"))
	a.landOrders()
	a.expectRows("DPO", ownVault, 8)
}

func TestApplyMakesAnAbsentSchemaWhereItMay(t *testing.T) {
	t.Parallel()
	a := newOwnAccount(t, "put", ownSettings)
	a.runAdminsStatements()
	a.sql("DROP SCHEMA LOCKED.PEOPLE")
	a.Expect("warehouse apply", 1, `seems to be missing:\s+CREATE TRANSIENT SCHEMA IF NOT EXISTS LOCKED.PEOPLE`)
	a.sql("GRANT CREATE SCHEMA ON DATABASE LOCKED TO ROLE LAKE_OWNER")
	a.Expect("warehouse apply", 0)
	a.expectRows("DPO", ownVault, 0)
}

func TestTheDoctorNamesTheAdministratorsMissingStatements(t *testing.T) {
	t.Parallel()
	a := newOwnAccount(t, "snowpipe", ownSettings)
	a.runAdminsStatements()
	a.landOrders()

	for damage, status := range map[string]int{
		"REVOKE USAGE ON INTEGRATION LAKE FROM ROLE LAKE_OWNER":          1,
		"REVOKE CREATE PIPE ON SCHEMA LAKE.LANDING FROM ROLE LAKE_OWNER": 0,
		"REVOKE USAGE ON DATABASE LOCKED FROM ROLE LAKE_WRITER":          1,
		"REVOKE ROLE LAKE_WRITER FROM USER DAEMON":                       1,
	} {
		a.sql(damage)
		said := a.Expect("doctor", status, `(failed|warning) +account`)
		_, said, _ = strings.Cut(said, " account ")
		said, _, _ = strings.Cut(said, " grants ")
		a.sql(strings.Join(regexp.MustCompile(`(?m)^ *GRANT .*;$`).FindAllString(said, -1), "\n"))
		a.Expect("doctor", 0, "ok +account")
	}

	// The daemon's own role sees most of it.
	a.Settings["admin.user"] = ""
	a.sql("REVOKE USAGE ON SCHEMA LOCKED.PEOPLE FROM ROLE DPO")
	a.Expect("doctor", 0, `warning +account +1 of .*\n.*\n +GRANT USAGE ON SCHEMA LOCKED.PEOPLE TO ROLE DPO;`)
}

func TestQuotedNamesStayNames(t *testing.T) {
	t.Parallel()
	a := newOwnAccount(t, "put", `
packs: none
snowflake:
  provision: objects
  warehouse: '"Ingest wh"'
  schemas: {bronze: '"My.Lake".landing', vault: 'locked."it''s ""people""; --"', loads: '"My.Lake"."select"'}
  roles: {owner: '"Lake owner"', loader: '"lake-writer"', analyst: '"Reader"', pii_reader: '"d.p.o"'}
`)
	a.writeOrdersContract("key: id", "key: id\nschema: '\"Sales EU\"'")
	a.runAdminsStatements()
	a.landOrders()
	a.Expect("doctor", 0, "ok +account", "ok +grants")
	a.Expect("erase --yes --events --subject 7", 0)
	a.Expect("audit --warehouse", 0)
	a.expectRows(`"Reader"`, `"My.Lake"."Sales EU".ORDERS_CURRENT`, 2)
	a.expectRows(`"d.p.o"`, `LOCKED."it's ""people""; --".ORDERS_VAULT`, 6)
	if said := a.Expect("warehouse apply", 0); strings.Contains(said, "anew") {
		t.Errorf("with nothing to change, apply said:\n%s", said)
	}
}

func TestAPackIsMadeAndErasedUnderOtherNames(t *testing.T) {
	t.Parallel()
	a := newAccount(newSite(t, fans, ""), "snowpipe")
	a.useSettings(strings.Replace(ownSettings, "packs: none", "", 1) +
		"  rename: [silver=refined, gold=marts, governance.metrics=lake.quality, silver.tasks=lake.jobs]\n")
	a.addOthersSchemas("")
	a.runAdminsStatements()
	a.sql("GRANT SELECT ON FUTURE TABLES IN DATABASE LOCKED TO ROLE LAKE_READER")
	a.landFans(300)
	a.Expect("warehouse diff", 0)

	const contacts = "LOCKED.PEOPLE.DIM_FAN_PII_VAULT"
	a.expectNoHistory("LOCKED.PEOPLE", "DIM_FAN_PII_VAULT")
	if held := a.sql("SHOW GRANTS TO ROLE LAKE_READER"); strings.Contains(held, "LOCKED") {
		t.Errorf("the analyst has %s", held)
	}

	id := must.Get(a.Exec(t.Context(), "USE ROLE DPO; SELECT MIN(_SUBJECT) AS ID "+
		"FROM LOCKED.PEOPLE.FAN_INTERACTIONS_STREAM_VAULT WHERE _SUBJECT LIKE 'fan%'"))[0]["ID"]
	a.sql("USE ROLE LAKE_OWNER; INSERT INTO " + contacts + " (FAN_ID) VALUES ('" + id + "')")
	a.Expect("erase --yes --events --subject "+id, 0)
	a.expectRows("DPO", contacts, 0)
	defaults := regexp.MustCompile(`\b(RAW|SILVER|GOLD|GOVERNANCE)\.\w+\.\w+`)
	for _, found := range defaults.FindAllString(strings.Join(a.Statements(), "\n"), -1) {
		t.Errorf("a statement has %s", found)
	}
}

func TestApplyAltersWhatItCanInPlace(t *testing.T) {
	t.Parallel()
	a := newOrdersAccount(t, "snowpipe")
	// As the first release made them.
	a.sql(`CREATE ROLE DEV_BRONZED_OWNER; GRANT ROLE DEV_BRONZED_OWNER TO ROLE ACCOUNTADMIN;
		CREATE WAREHOUSE DEV_BRONZED_WH WAREHOUSE_SIZE = XSMALL; CREATE DATABASE DEV_RAW;
		GRANT USAGE, CREATE SCHEMA ON DATABASE DEV_RAW TO ROLE DEV_BRONZED_OWNER;
		USE ROLE DEV_BRONZED_OWNER; CREATE SCHEMA DEV_RAW.SPE;
		CREATE FILE FORMAT DEV_RAW.SPE.BRONZED_PARQUET TYPE = PARQUET USE_VECTORIZED_SCANNER = TRUE NULL_IF = ()`)
	a.Expect("warehouse apply --snowflake.storage_integration=", 0)
	must.Contain(t, a.sql("SHOW FILE FORMATS IN DATABASE DEV_RAW"), `"BINARY_AS_TEXT":false`)
	must.Contain(t, a.sql("SHOW FILE FORMATS IN DATABASE DEV_RAW"), `"USE_LOGICAL_TYPE":true`)
	must.Contain(t, a.sql("SHOW WAREHOUSES"), "enable_query_acceleration:false generation:1")

	a.Expect("warehouse apply --snowflake.error_integration lake --snowflake.credit_quota 40", 0)
	a.Expect("warehouse apply --snowflake.credit_quota 50", 0)
	must.Contain(t, a.sql("SHOW STAGES IN DATABASE DEV_RAW"), "storage_integration:LAKE")
	must.Contain(t, a.sql("SHOW PIPES IN DATABASE DEV_RAW"), "error_integration:LAKE")
	must.Contain(t, a.sql("SHOW WAREHOUSES"), "resource_monitor:DEV_BRONZED_WH_MONITOR")
	must.Contain(t, a.sql("SHOW RESOURCE MONITORS"), "credit_quota:50")
	if sent := strings.Join(a.Statements(), "\n"); strings.Contains(sent, "DROP PIPE") {
		t.Error("a pipe was dropped")
	}
}
