package main

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"bronzed/test/harness"
	"bronzed/test/harness/must"
)

// withExamplePack has a copy of the example pack in its working folder, and no other pack.
func withExamplePack(t *testing.T) lake {
	t.Helper()
	example := os.DirFS(filepath.Join(harness.Root(), "packs", "shop"))
	l := newLake(t, "orders")
	must.Succeed(t, os.CopyFS("shop", example))
	t.Setenv("BRONZED_PACKS", "shop")
	return l
}

func TestTheExamplePackGoesFromItsPlanToAnErasure(t *testing.T) {
	l := withExamplePack(t)
	l.useStandIn()
	plan := call(t, "", "warehouse", "plan").expect(t, 0, "SILVER.SHOP.PAID_ORDERS").stdout
	if strings.Contains(plan, "FAN_") || strings.Contains(plan, "SILVER.TASKS") {
		t.Errorf("the plan has what the pack does not use:\n%s", plan)
	}

	call(t, "", "warehouse", "apply").expect(t, 0)
	call(t, "", "warehouse", "diff").expect(t, 0, "No difference in 8 tables")
	call(t, "", "warehouse", "status").expect(t, 0, "GOLD.SHOP.ORDERS_BY_DAY", "0 in paid_orders")

	l.do("import shop/sample.jsonl")
	l.do("erase --yes --events --subject bob", "Removed 2 vault rows")
}

func TestAPacksLineageFallsBackToTables(t *testing.T) {
	l := withExamplePack(t)
	for _, packs := range []string{"shop", "studio,shop"} {
		r := call(t, "", "lineage", "--impact", "orders.total", "--packs", packs).expect(t, 0, "paid: value")
		if r.stderr != "" || strings.Contains(r.stdout, "ORDERS_BY_DAY") {
			t.Errorf("with %s:\n%s%s", packs, r.stdout, r.stderr)
		}
	}

	l.write("shop/models/gold/shop/orders_by_day.sql", "select sum(total) as orders from orders")
	r := call(t, "", "lineage", "--impact", "orders.total").expect(t, 0, "ORDERS_BY_DAY", "orders: unknown")
	must.Contain(t, r.stderr, "shop/lineage.txt is stale", "bronzed-sandbox trace shop")
}

func TestDBTListsTheSourcesOfEveryPackAndThoseOfNone(t *testing.T) {
	l := withExamplePack(t)
	l.withSource("parcels").contract(parcelsContract)
	call(t, "", "warehouse", "dbt", "out", "--packs", "studio", "--packs", "./shop").expect(t, 0)
	must.Contain(
		t,
		string(must.Get(os.ReadFile("out/models/sources.yml"))),
		"identifier: PARCELS\n",
		"identifier: ORDERS\n",
		"identifier: ORDERS_VAULT\n",
		"identifier: GLOBAL_BOX_OFFICE\n",
	)
	call(t, "", "lineage", "--packs", "none,shop").expect(t, 2, "none cannot be combined with other packs")
}

func TestAnUntracedPackIsComparedAsFarAsItIsKnown(t *testing.T) {
	l := withExamplePack(t)
	l.useStandIn()
	must.Succeed(t, os.Remove("shop/lineage.txt"))
	l.write("shop/models/totals.sql", "-- lag: 1 hour\nselect avg(total) as mean from paid_orders")
	call(t, "", "warehouse", "diff").expect(t, 1, "SILVER.SHOP.PAID_ORDERS")

	call(t, "", "warehouse", "apply").expect(t, 0)
	call(t, "", "warehouse", "status").expect(t, 0, "SILVER.SHOP.TOTALS")
	r := call(t, "", "warehouse", "diff").expect(t, 0, "No difference in 9 tables")
	must.Contain(t, r.stderr, "shop/lineage.txt is missing")

	l.write("shop/models/totals.sql", "-- lag: 1 hour\nselect avg(total) as mean, 1 as added from paid_orders")
	call(t, "", "warehouse", "diff").expect(t, 1, "ADDED")
}

func TestDBTFollowsTheUsersNames(t *testing.T) {
	l := withExamplePack(t)
	l.write("bronzed.yaml", `snowflake:
  schemas: {bronze: lake.landing, vault: locked.people}
  roles: {analyst: lake_reader, pii_reader: dpo}
  rename: [gold=marts]`)
	l.write("shop/models/ids.sql", "select id from lake.landing.orders")
	call(t, "", "warehouse", "dbt", "out", "--config", "bronzed.yaml").expect(t, 0)
	for path, want := range map[string]string{
		"models/sources.yml":                      "schema: LANDING",
		"models/silver/shop/ids.sql":              "{{ source('bronze', 'orders') }}",
		"models/gold/shop/customer_value.sql":     "database='MARTS'",
		"models/silver/secure/order_contacts.sql": "database='LOCKED', schema='PEOPLE', **as_view(reader='DPO')",
		"macros/materializations.sql":             "reader='LAKE_READER'",
		"profiles.yml":                            `{path: "lake.duckdb"}, {path: "locked.duckdb"}`,
	} {
		must.Contain(t, string(must.Get(os.ReadFile(filepath.Join("out", path)))), want)
	}
}
