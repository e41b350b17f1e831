package main

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"bronzed/test/harness/must"
)

// withContract returns the flags for one contract, orders, with some further keys.
func withContract(t *testing.T, keys string) string {
	t.Helper()
	dir := t.TempDir()
	contract := "{name: orders, format: json, fields: [{name: id, type: string}], " + keys + "}"
	must.Succeed(t, os.WriteFile(filepath.Join(dir, "orders.yaml"), []byte(contract), 0o600))
	return " --schemas.dir " + dir
}

func TestThePlanMakesOnlyWhatIsUsed(t *testing.T) {
	for args, unused := range map[string]string{
		"--packs none" + withContract(t, "pii: none"): `SILVER|GOLD|PII_READER|EXECUTE TASK`,
		"--packs none" + withContract(t, ""):          `GOLD|GOVERNANCE|EXECUTE TASK`,
		"--snowflake.models none":                     `GOLD|GOVERNANCE|EXECUTE TASK`,
		"--snowflake.provision objects":               `CREATE (ROLE|DATABASE|WAREHOUSE|USER)|ON ACCOUNT`,
		"--for-admin":                                 `CREATE (TABLE|PIPE|TASK) IF`,
		"--snowflake.rename gold=marts,governance.metrics=marts.quality,raw=lake": `\b(GOLD|GOVERNANCE|RAW)\b`,
	} {
		sql := plan(t, args).expect(t, 0, "GRANT USAGE").stdout
		if found := regexp.MustCompile(unused).FindString(sql); found != "" {
			t.Errorf("with %s, the plan has %s", args, found)
		}
	}
}

func TestThePrefixStartsTheUsersDatabasesAndRolesToo(t *testing.T) {
	args := "--snowflake.environment dev --snowflake.schemas.bronze lake.landing --snowflake.roles.analyst reader " +
		"--snowflake.warehouse shared --only orders"
	for keys, table := range map[string]string{
		"":                   "DEV_LAKE.LANDING.ORDERS",
		"schema: sales":      "DEV_LAKE.SALES.ORDERS",
		"schema: shop.sales": "DEV_SHOP.SALES.ORDERS",
	} {
		plan(t, args+withContract(t, keys)).expect(t, 0, "GRANT SELECT ON TABLE "+table+" TO ROLE DEV_READER;",
			"WAREHOUSE IF NOT EXISTS SHARED\n", "DEV_SILVER.SECURE.ORDERS_VAULT")
	}
}

func TestNamesThatCannotWorkOrWouldOpenTheVaultAreRefused(t *testing.T) {
	const opens = "open that to the analyst"
	for args, want := range map[string]string{
		"--snowflake.schemas.vault raw.spe":                             opens,
		"--snowflake.schemas.bronze silver.secure":                      opens,
		"--snowflake.schemas.vault silver.dims":                         opens,
		"--snowflake.rename silver.tasks=silver.secure":                 opens,
		"--only box_office" + withContract(t, "schema: silver.secure"):  opens,
		"--snowflake.roles.analyst x --snowflake.roles.pii_reader X":    "a role of its own",
		"--snowflake.roles.loader bronzed_analyst":                      "a role of its own",
		"--snowflake.roles.pii_reader public":                           "one of Snowflake's own",
		"--snowflake.schemas.bronze landing":                            "a database and a schema",
		`--snowflake.schemas.bronze a."b`:                               "is not a name",
		`--snowflake.schemas.bronze a."b$$c"`:                           "must not have $$",
		"--snowflake.rename gold=a.b":                                   "must be like",
		"--snowflake.rename gold=a --snowflake.rename gold=b":           "has already renamed",
		"--snowflake.rename glod=marts":                                 "no database GLOD",
		"--snowflake.rename gold.sales=a.b":                             "no schema GOLD.SALES",
		"--snowflake.rename raw.spe=a.b --snowflake.schemas.bronze c.d": "snowflake.schemas already",
		withContract(t, "schema: a.b.c"):                                "must be like sales",
		withContract(t, "schema: loads, table: marketing_spend_files"):  "two objects would be named",
	} {
		plan(t, args).expect(t, 2, want)
	}
	run := "run --source box_office --loader.kind put --http.listen off --snowflake.schemas.vault raw.spe"
	call(t, "", strings.Fields(run)...).expect(t, 2, opens)
}

func TestAStageIsSpeltForItsCloud(t *testing.T) {
	for _, variable := range []string{"AWS_REGION", "AWS_DEFAULT_REGION", "AZURE_STORAGE_DOMAIN"} {
		t.Setenv(variable, "")
	}
	const args = "--only box_office --snowflake.storage_integration lake --store.url "
	for location, want := range map[string]string{
		"s3://lake?region=us-gov-west-1":                             "s3gov://lake/",
		"s3://lake?region=cn-north-1":                                "s3china://lake/",
		"s3://lake?endpoint=https://s3-fips.us-east-1.amazonaws.com": "s3://lake/",
		"azblob://lake?storage_account=a&domain=blob.example.cn":     "azure://a.blob.example.cn/lake/",
	} {
		plan(t, args+location).expect(t, 0, "URL = '"+want+"bronze/box_office/'")
	}
	plan(t, args+"s3://lake?endpoint=https://s3.example.com").expect(t, 2, "S3-compatible store")
}

func TestNamesComeFromAFileOfSettings(t *testing.T) {
	path := filepath.Join(t.TempDir(), "bronzed.yaml")
	must.Succeed(t, os.WriteFile(path, []byte(`
snowflake:
  provision: objects
  schemas: {bronze: lake.landing, vault: locked.people, loads: lake.bookkeeping}
  roles: {owner: lake_owner, loader: lake_writer, analyst: lake_reader, pii_reader: dpo}
  rename: ['gold="a,b=c"', silver.stg = lake.staging]
`), 0o600))
	plan(t, "--config "+path).expect(t, 0, "USE ROLE LAKE_OWNER;", "LAKE.LANDING.GLOBAL_BOX_OFFICE ", "TO ROLE DPO;",
		`"a,b=c".MARKETING.`, "LAKE.STAGING.STG_")
}
