package main

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
)

func plan(t *testing.T, args string) result {
	t.Helper()
	return call(t, "", strings.Fields("warehouse plan "+args)...)
}

func TestThePlanNeedsNoSettingsAndReplacesNothing(t *testing.T) {
	sql := plan(t, "").expect(t, 0,
		"CREATE STAGE IF NOT EXISTS RAW.SPE.GLOBAL_BOX_OFFICE_STAGE;",
		"CREATE PIPE IF NOT EXISTS SILVER.SECURE.FAN_INTERACTIONS_STREAM_VAULT_PIPE\n",
		`PARSE_JSON($1:"raw_json"::`, "RAW_JSON VARIANT", `"CAST" ARRAY`).stdout
	creates := regexp.MustCompile(`(?m)^CREATE [A-Z ]*?(TABLE|STAGE|PIPE|STREAM|SCHEMA|DATABASE|ROLE) .*`)
	for _, create := range creates.FindAllString(sql, -1) {
		if !strings.Contains(create, " IF NOT EXISTS ") || strings.Contains(create, "REPLACE") {
			t.Errorf("the plan has: %s", create)
		}
	}
	for _, grant := range regexp.MustCompile(`GRANT [^;]*SELECT[^;]*SILVER\.SECURE[^;]*`).FindAllString(sql, -1) {
		if !strings.HasSuffix(grant, "TO ROLE BRONZED_PII_READER") {
			t.Errorf("the plan has: %s", grant)
		}
	}
}

func TestAnEnvironmentPrefixesEveryDatabaseAndRole(t *testing.T) {
	sql := plan(t, "--snowflake.environment dev").expect(t, 0, "DEV_RAW.SPE.", "DEV_BRONZED_LOADER",
		"DEV_BRONZED_WH").stdout
	unprefixed := regexp.MustCompile(`\b(RAW|SILVER|GOLD|GOVERNANCE)\.|[ ']BRONZED_(OWNER|LOADER|ANALYST|PII|WH)`)
	if bare := unprefixed.FindString(sql); bare != "" {
		t.Errorf("the plan has %s without its prefix", bare)
	}
}

func TestStagesFollowTheStores(t *testing.T) {
	const integration = " --snowflake.storage_integration lake --loader.kind auto_ingest"
	const notifications = "--snowflake.notifications news --snowflake.vault_notifications secrets"
	for args, want := range map[string][]string{
		`--store.url s3://lake/it's\here?region=x --vault.url s3://pii --snowflake.vault_storage_integration pii`: {
			`URL = 's3://lake/it''s\\here/bronze/box_office/'`,
			"URL = 's3://pii/vault/fan_interactions/'\n  STORAGE_INTEGRATION = PII", "AUTO_INGEST = TRUE\n",
		},
		"--store.url gs://lake --vault.url gs://pii --only box_office " + notifications: {
			"URL = 'gcs://lake/bronze/box_office/'", "URL = 'gcs://pii/vault/box_office/'", "INTEGRATION = 'NEWS'",
		},
		"--store.url azblob://lake/a?storage_account=acct --vault.url azblob://pii?storage_account=acct " +
			"--only box_office " + notifications: {
			"URL = 'azure://acct.blob.core.windows.net/lake/a/bronze/box_office/'",
		},
		"--store.url s3://lake --vault.url s3://pii --only box_office " +
			"--snowflake.notifications arn:aws:sns:eu-west-1:1:new": {
			"AWS_SNS_TOPIC = 'arn:aws:sns:eu-west-1:1:new'",
		},
	} {
		plan(t, args+integration).expect(t, 0, want...)
	}
}

func TestSettingsThatCannotWorkAreRefused(t *testing.T) {
	t.Setenv("AZURE_STORAGE_ACCOUNT", "")
	for args, want := range map[string]string{
		"--loader.kind snowpipe":                         "Snowflake cannot read the folder",
		"--loader.kind put --store.url s3://lake":        "uploads from a folder",
		"--loader.kind put --store.url ./data[1]":        "PUT cannot take",
		"--store.url s3://lake":                          "snowflake.storage_integration: set it to",
		"--store.url azblob://lake":                      "storage_account=NAME",
		"--snowflake.models none --snowflake.data_vault": "needs silver",
		"--only nothing":                                 `no contract is named "nothing"`,
		"--snowflake.warehouse w;drop":                   "only letters",
		"--loader.kind auto_ingest --only box_office --store.url gs://lake " +
			"--snowflake.storage_integration x": "snowflake.notifications: name",
	} {
		plan(t, args).expect(t, 2, want)
	}
	call(t, "", "run", "--source", "box_office", "--loader.kind", "put").expect(t, 2, "snowflake.account:",
		"snowflake.user:", "snowflake.private_key:")
	call(t, "", "warehouse", "apply", "--admin.user", "me").expect(t, 2, "snowflake.account:", "admin.private_key:")
}

func TestAContractsNamesStayNames(t *testing.T) {
	dir := t.TempDir()
	contract := "{name: orders, format: json, table: order, fields: [{name: select, type: string}]}"
	if err := os.WriteFile(filepath.Join(dir, "orders.yaml"), []byte(contract), 0o600); err != nil {
		t.Fatal(err)
	}
	plan(t, `--only orders --snowflake.user a"b@c.example --schemas.dir `+dir).expect(t, 0,
		`CREATE TABLE IF NOT EXISTS RAW.SPE."ORDER" (`, `"SELECT" VARCHAR`, `TO USER "A""B@C.EXAMPLE";`)
}
