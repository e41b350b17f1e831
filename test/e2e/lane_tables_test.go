package e2e

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kgo"

	"bronzed/test/harness/must"
)

const ordersContract = `
name: orders
format: json
envelope: debezium
key: id
fields:
  - {name: id, type: integer}
  - {name: customer, type: integer}
  - {name: channel, type: code}
  - {name: total, type: decimal, scale: 2}
  - {name: basket, type: json}
  - {name: email, type: string, pii: email}
lanes:
  - {name: web, when: {field: channel, in: [WEB]}, table: web_orders}
  - {name: shop}
pii: {subject: [customer]}
`

const (
	webOrders     = "DEV_RAW.SPE.WEB_ORDERS"
	shopOrders    = "DEV_RAW.SPE.ORDERS_SHOP"
	currentOrders = "DEV_RAW.SPE.ORDERS_CURRENT"
	ordersVault   = "DEV_SILVER.SECURE.ORDERS_VAULT"
)

func newOrdersAccount(t *testing.T, loader string) account {
	t.Helper()
	a := newAccount(newSite(t, "orders", ""), loader)
	a.Set("packs", "none")
	a.Set("schemas.dir", t.TempDir())
	a.writeOrdersContract()
	return a
}

// writeOrdersContract takes pairs of a text in the contract, and what to put in its place.
func (a account) writeOrdersContract(changes ...string) {
	path := filepath.Join(a.Settings["schemas.dir"], "orders.yaml")
	contract := strings.NewReplacer(changes...).Replace(ordersContract)
	must.Succeed(a.T, os.WriteFile(path, []byte(contract), 0o600))
}

// landOrders gives three customers an order each. Two move from the web to the shop, and a fourth is deleted.
func (a account) landOrders() {
	a.CreateTopic(a.Topic(), 1)
	client := a.NewClient()
	position := 0
	send := func(op string, id int, customer int64, channel, basket string) {
		position++
		const columns = `{"id":%d,"customer":%d,"channel":%q,"total":%d.25,"basket":%s,"email":"c%[2]d@mail.example"}`
		row := fmt.Sprintf(columns, id, customer, channel, position, basket)
		event := fmt.Sprintf(`{"op":%q,"before":%s,"after":%[2]s,"source":{"lsn":%d,"ts_ms":1000}}`, op, row, position)
		must.Succeed(a.T, client.ProduceSync(a.T.Context(), kgo.StringRecord(event)).FirstErr())
	}

	const unchanged = `"__debezium_unavailable_value"`
	send("c", 1, 7, "web", `{"items":1}`)
	send("c", 2, 9007199254740993, "web", `{"items":2}`)
	send("c", 3, 9007199254740992, "web", `{"items":3}`)
	send("c", 4, 8, "shop", `"text"`)
	send("u", 1, 7, "shop", unchanged)
	send("u", 2, 9007199254740993, "shop", unchanged)
	send("u", 3, 9007199254740992, "shop", unchanged)
	send("d", 4, 8, "shop", "null")

	a.Expect("warehouse apply", 0)
	a.Expect("run --until-caught-up", 0)
}

// expectOrders compares the view with what is wanted, and checks that the tables are as the ledger has them.
func (a account) expectOrders(want ...string) {
	a.T.Helper()
	rows := must.Get(a.Exec(a.T.Context(),
		"SELECT ID, TOTAL, BASKET:items::INTEGER AS ITEMS FROM "+currentOrders+" ORDER BY ID"))
	var got []string
	for _, row := range rows {
		got = append(got, row["ID"]+" "+row["TOTAL"]+" "+row["ITEMS"])
	}
	must.Equal(a.T, "the current orders", strings.Join(got, ", "), strings.Join(want, ", "))
	a.Expect("audit --deep --warehouse", 0)
}

func TestEachLaneLoadsIntoItsOwnTable(t *testing.T) {
	for _, loader := range []string{"put", "auto_ingest"} {
		t.Run(loader, func(t *testing.T) {
			t.Parallel()
			a := newOrdersAccount(t, loader)
			a.landOrders()
			a.expectOrders("1 5.25 1", "2 6.25 2", "3 7.25 3")
			for table, want := range map[string]string{webOrders: "L:web N:3", shopOrders: "L:shop N:5"} {
				got := a.sql("SELECT _LANE AS L, COUNT(*) AS N FROM " + table + " GROUP BY 1")
				must.Equal(t, table, got, "[map["+want+"]]")
			}
			a.Expect("doctor", 0, "ok +pipe +"+webOrders+"_PIPE", "ok +pipe +"+shopOrders+"_PIPE")
			a.Expect("warehouse status", 0, webOrders+"_PIPE +ok", shopOrders+"_PIPE +ok")
			a.Expect("warehouse diff", 0, "No difference in 4 tables")
			a.Expect("status", 0)

			// An erasure copies the others' rows to new files, and a replay loads those past the pipes.
			a.Expect("erase --yes --events --subject 7", 0, "2 bronze rows")
			a.expectOrders("2 6.25 2", "3 7.25 3")
			a.sql("TRUNCATE " + webOrders + "; TRUNCATE " + shopOrders)
			a.Expect("replay", 0)
			a.expectOrders("2 6.25 2", "3 7.25 3")

			got := a.queryModels("SELECT id, typeof(total) AS t, typeof(basket) AS b, basket->>'items' AS items " +
				"FROM raw.spe.orders_current JOIN (SELECT id FROM raw.spe.web_orders) USING (id) WHERE id = 2")
			must.Equal(t, "in the sandbox", got, "[map[b:JSON id:2 items:2 t:DECIMAL(38,2)]]")
		})
	}
}

func TestAnErasureByAnIntegerReachesExpiredRowsInEveryLanesTable(t *testing.T) {
	t.Parallel()
	a := newOrdersAccount(t, "snowpipe")
	a.landOrders()
	a.Expect("expire --yes --before 2999-01-01", 0)

	// As a float, this id would equal the next customer's.
	a.Expect("erase --yes --events --subject 9007199254740993", 0)
	a.expectOrders("1 5.25 1", "3 7.25 3")
	for table, want := range map[string]int{webOrders: 2, shopOrders: 4, ordersVault: 6} {
		must.Equal(t, table, a.sql("SELECT COUNT(*) AS N FROM "+table), fmt.Sprintf("[map[N:%d]]", want))
	}
}

func TestASourceMovesToLaneTablesAndThenRenamesALane(t *testing.T) {
	t.Parallel()
	a := newOrdersAccount(t, "snowpipe")
	a.writeOrdersContract(", table: web_orders", "")
	a.landOrders()

	a.writeOrdersContract()
	a.Expect("warehouse apply", 0, "Replace "+currentOrders)
	a.Expect("replay", 0)
	a.expectOrders("1 5.25 1", "2 6.25 2", "3 7.25 3")

	a.writeOrdersContract("{name: shop}", "{name: store}")
	a.Expect("warehouse apply", 0)
	a.Expect("replay", 1, "Put the lane shop back")

	a.writeOrdersContract("{name: shop}", "{name: shop, when: {field: channel, in: [NONE]}}\n  - {name: store}")
	a.Expect("replay --reroute --loader.take_over", 0)
	must.Equal(t, "the old lane", a.sql("SELECT COUNT(*) AS N FROM "+shopOrders), "[map[N:0]]")
	a.writeOrdersContract("{name: shop}", "{name: store}")
	a.expectOrders("1 5.25 1", "2 6.25 2", "3 7.25 3")
}

func TestApplyReplacesOnlyItsOwnCurrentViewAndKeepsTheGrants(t *testing.T) {
	t.Parallel()
	a := newOrdersAccount(t, "snowpipe")
	a.Expect("warehouse diff", 1, currentOrders+" +- +missing_table")
	a.Expect("warehouse apply", 0)
	a.sql("CREATE ROLE FINANCE; GRANT SELECT ON VIEW " + currentOrders + " TO ROLE FINANCE")
	if said := a.Expect("warehouse apply", 0); strings.Contains(said, "Replace") {
		t.Errorf("with nothing to change, apply said:\n%s", said)
	}

	a.writeOrdersContract("fields:", "fields:\n  - {name: note, type: string}")
	a.Expect("warehouse diff", 1, currentOrders+" +NOTE +missing_column")
	a.Expect("warehouse apply", 0, "(?s)New columns of .*Replace "+currentOrders)
	a.Expect("warehouse diff", 0)
	for _, role := range []string{"FINANCE", "DEV_BRONZED_ANALYST"} {
		must.Contain(t, a.sql("SHOW GRANTS TO ROLE "+role), currentOrders)
	}

	a.sql("USE ROLE DEV_BRONZED_OWNER; CREATE OR REPLACE VIEW " + currentOrders + " AS SELECT 1 AS MINE")
	a.Expect("warehouse apply", 0, currentOrders+" is left as it is")
	must.Equal(t, "the user's own view", a.sql("SELECT * FROM "+currentOrders), "[map[MINE:1]]")
}
