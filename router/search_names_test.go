package router_test

import (
	"fmt"
	"strings"
	"testing"

	"bronzed/router"
	"bronzed/schemas"
	"bronzed/test/harness/must"
)

// checkMembers routes an object in which each «…» is sent as it stands, and must become that value's token.
// A number is written ‹…›, as its token has quotes.
func checkMembers(t *testing.T, contract string, cases ...string) {
	t.Helper()
	asSent := strings.NewReplacer("«", "", "»", "", "‹", "", "›", "")
	asStored := strings.NewReplacer("‹", `"«`, "›", `»"`)
	for _, members := range cases {
		t.Run(members, func(t *testing.T) {
			checkStored(t, contract, "{"+asSent.Replace(members)+"}", "{"+asStored.Replace(members)+"}")
		})
	}
}

func TestNamesThatArePersonal(t *testing.T) {
	checkMembers(t, orders,
		`"passport_id":"«X123»","drivers_license_id":"«D123»","ssn_id":"«S123»","address_id":"A123"`,
		`"government_id":"«G123»","personal_id":"«P123»"`,
		`"birthDateTime":"«1990-04-02T00:00»","dob_ts":‹639014400›,"born_at":"«1990-04-02»"`,
		`"dob_verified_at":"2026-01-01"`,
		`"full_name":"«Ann Lee»","repo":{"full_name":"studio/site"}`,
		`"cell":"«07700900123»","a":{"cell":"B7"},"b":{"cell":{"text":"Total"}}`,
		`"pass":"«tulip»","pw":"«tulip»","db_pass":"«tulip»","season_pass":"gold"`,
		`"github_token":"«ghp_abc»","next_page_token":"abc","input_tokens":1200,"time_to_first_token":0.53`,
	)
}

func TestAPersonOrAnAddressInOneValue(t *testing.T) {
	checkMembers(t, orders,
		`"customer":"«Ann Lee»","passengers":["«Ann Lee»","«李 安»"],"gift":{"shipTo":"«6 High St»"}`,
		`"customer":"cus_123","ship_to":"GB","guest":"not given","owner":"Data Platform","has_guest":"Not Yet"`,
		`"recipient":"«山田太郎»","patient":"«LEE,ANN»","name_of_customer":"«Ann Lee»"`,
		`"cost_per_customer":"Twelve Euros","paid_customer":"12.50 USD","told_customer":"2026-03-14 10:00:00 UTC"`,
	)
}

func TestTheNameBeforeAnAddress(t *testing.T) {
	checkMembers(t, orders,
		`"note":"«Ann Lee» <«ann@mail.example»>, «Jan van der Berg»<«jan@mail.example»>"`,
		`"note":"Cc: \"«Lee, Ann»\" <«ann@mail.example»>"`,
		`"note":"Thanks. «Dr. Zoë O'Neil-Lee» <«zoe@mail.example»> wrote"`,
		`"note":"write to «Ann» <«ann@mail.example»> or to <«bob@mail.example»>"`,
		`"note":"«Lee, Ann» <«ann@mail.example»>; \"«Lee, Ann»\"<«ann@mail.example»>"`,
		`"note":"«Ann d'Arcy» (Sales) <mailto:«ann@mail.example»>"`,
		`"note":"«=?UTF-8?Q?Ann_Lee?=» <«ann@mail.example»>"`,
		`"note":"sent to Paris, «Lee, Ann M.» <MAILTO:«ann@mail.example»>"`,
		`"note":"status: \"sent\", to: \"<«ann@mail.example»>\""`,
		`"note":"Ask Support at «ann@mail.example»"`,
	)
}

func TestAValueThatAPairOrAPathNames(t *testing.T) {
	checkMembers(t, orders,
		`"details":[["first_name","«Ann»"], [ "surname" , "«Lee»" ],["plan","gold"]]`,
		`"channels":["email","sms"],"rows":[["email","sent","today"]]`,
		`"details":[{"op":"replace","path":"/user/last_name","value":"«Lee»"},{"path":"/plan","value":"gold"}]`,
		`"diff":{"path":"/surname","oldValue":"«Quell»","newValue":"«Lee»"}`,
		`"hit":{"path":"/settings/phone","value":1234567.5}`,
		`"order":[["last_name","asc"],["surname","DESC"],["email","sms"],["first_name","last_name"]]`,
	)
}

func TestCoordinates(t *testing.T) {
	checkMembers(t, orders,
		`"long":‹-0.12776›,"lat":‹51.50735›`,
		`"long":1.2345,"short":1.2346`,
		`"position":"«51.5073,-0.1277»","a":{"position":[‹51.5073›, ‹-0.1277›]}`,
		`"position":12.345678,"a":{"position":{"lat":‹51.50735›,"long":‹-0.12776›}}`,
		`"latitudeE7":‹515073500›,"lng_e6":‹-127760›,"store":{"latitudeE7":515073500}`,
	)
}

func TestWhoseANameIs(t *testing.T) {
	checkMembers(t, orders,
		`"to":{"name":"«Ann Lee»","address":"«6 High St»"}`,
		`"to":{"name":"«Ann Lee»","card":"«4111111111111111»"}`,
		`"to":{"name":"«Ann Lee»","iban":"«DE89370400440532013000»"}`,
		`"to":{"name":"«Ann Lee»","age":30,"value":12}`,
		`"user":{"name":"«Ann Lee»","value":12}`,
		`"user":{"custom_fields":[{"key":"name","value":"«Ann Lee»"}]}`,
		`"to":{"name":"eth0","mac_address":null},"store":{"a":{"name":"Odeon","address":null}}`,
		`"name":"#1001","email":"«ann@mail.example»"`,
		`"client":{"name":"Chrome","version":"120.0"}`,
		`"client":{"name":"«Ann Lee»"}`,
		`"client":{"name":"«Ann Lee»","version":3}`,
		`"client":{"name":"«Ann Lee»","version":"3","age":30}`,
	)
	checkMembers(t, "{name: events, format: json}",
		`"name":"Signed up"`, `"name":"«Ann Lee»","age":30`, `"full_name":"«Ann Lee»"`)
}

func TestAWrapperKeepsWhatTheKeysAboveSay(t *testing.T) {
	checkMembers(t, orders,
		`"user":{"com.shop.Details":{"name":{"string":"«Ann Lee»"},"os":{"name":{"string":"iOS"}}}}`,
		`"users":{"array":[{"name":{"S":"«Ann Lee»"}}]}`,
		`"lat":{"double":‹51.50735›},"long":{"double":‹-0.12776›}`,
		`"order_id":{"string":"4111111111111111"},"home_address":{"country":{"string":"GBR"}}`,
		`"users":{"u123":{"name":"«Ann Lee»"}},"authors":{"byId":{"7":{"name":"«Ann Lee»"}}}`,
		`"customers":{"edges":[{"node":{"name":"«Ann Lee»"}}]}`,
		`"products":{"edges":[{"node":{"name":"Pen"}}],"p123":{"name":"Pen"}},"user":{"item1":{"name":"Pen"}}`,
	)
}

func TestAChangeEventsQueryIsSearchedInFull(t *testing.T) {
	checkMembers(t, "{name: orders, format: json, envelope: debezium, fields: [{name: id, type: integer}]}",
		`"op":"u","after":{"id":1},"source":{"query":"SET surname = '«Quell»', n = '«4111111111111111»'"}`)
}

func TestAChangeEventsTableSaysWhoseRowsItHas(t *testing.T) {
	c := contract(t, "{name: shop_cdc, format: json, envelope: debezium, fields: [{name: id, type: integer}]}")
	events := []string{
		`{"op":"u","before":{"name":"«Ann»"},"after":{"id":1,"name":"«Mira»"},"source":{"table":"customers"}}`,
		`{"op":"c","after":{"id":1,"name":"Pen"},"source":{"table":"products"}}`,
		`{"op":"c","after":"{\"id\":1,\"name\":\"«Mira»\"}","source":{"collection":"users"}}`,
		`{"schema":null,"payload":{"op":"c","after":{"id":1,"name":"«Mira»"},"source":{"table":"PATIENTS"}}}`,
		`{"op":"c","after":{"id":1,"name":"Pen"}}`,
	}
	var records []router.Record
	for i, event := range events {
		sent := strings.NewReplacer("«", "", "»", "").Replace(event)
		records = append(records, router.Record{Offset: int64(i), Value: []byte(sent)})
	}
	for i, r := range routeWith(t, c, router.Options{}, records...) {
		must.Equal(t, events[i], r.text(schemas.RawJSONColumn), withTokens(events[i]))
		must.Equal(t, "restored", string(restore(t, r).Value), string(records[i].Value))
	}
}

func TestWhatIsOnlyAboutAPersonalValueStays(t *testing.T) {
	checkMembers(t, orders,
		`"email_clicks":1200,"email_subject":"Spring sale","password_changed":"2026-01-01"`,
		`"secret_name":"db-prod","street_name":"«High St»"`,
		`"card":{"views":1200,"clicks":300,"number":‹4111111111111111›}`,
		`"email":{"opens":1200,"forwards":300,"to":"«ann»"}`,
	)
}

func TestAKeySaysWhatToSearchItsValueFor(t *testing.T) {
	checkMembers(t, orders,
		`"id_str":"4111111111111111","status_id_str":"4111111111111111"`,
		`"sku":"219-09-9999","employee_id":"«219-09-9999»"`,
		`"remote_host":"«3.15.22.8»","peer":"«8.8.4.4»","app":"3.15.22.8"`,
		`"agent_note":"«203.0.113.9»","build_log":"«203.0.113.9»"`,
		`"user_agent":"203.0.113.9","versionName":"203.0.113.9"`,
	)

	const fields = `
name: orders
format: json
fields:
  - {name: parcel, type: string, aliases: [tracking_id]}
  - {name: basket, type: string, path: cart.id}
  - {name: skus, type: list, path: "products[].sku"}
  - {name: app, type: string, path: [app.version, app.note]}
  - {name: buyer, type: string, path: who.ref}
  - {name: note, type: string}
  - {name: tags, type: list}
  - {name: amount, type: decimal}
  - {name: lat, type: float}
pii: {subject: [buyer]}
`
	checkMembers(t, fields,
		`"tracking_id":"4111111111111111"`,
		`"parcel":"«4111111111111111»"`,
		`"cart":{"id":"4111111111111111"},"products":[{"sku":"219-09-9999"}]`,
		`"app":{"version":"203.0.113.9","note":"«203.0.113.9»"}`,
		`"who":{"ref":"4111111111111111"},"lat":{"double":51.50735}`,
		`"note":‹4111111111111111›,"tags":[‹4111111111111111›,4111111111111112]`,
		`"tracking_id":4111111111111111,"amount":4111111111111111,"note":0.4111111111111111`,
	)
	r := routeOne(t, fields, `{"note":4111111111111111}`)
	must.Equal(t, "the column", r.text("note"), tokenOf("4111111111111111"))
}

func TestJSONInAKeyOrAHeaderIsSearchedByName(t *testing.T) {
	for _, tc := range []struct{ source, sent, header string }{
		{"orders", `{"user":{"name":"Ann Lee"}}`, `{"user":{"name":"«Ann Lee»"}}`},
		{"orders", `{"value":"2 May","key":"dob"}`, `{"value":"«2 May»","key":"dob"}`},
		{"orders", `{"name":"Ann Lee","age":30}`, `{"name":"«Ann Lee»","age":30}`},
		{"customers", `Struct{id=7,name=Ann Lee}`, `Struct{id=7,name=«Ann Lee»}`},
		{"orders", `{"os":{"name":"iOS"},"id":7}`, `{"os":{"name":"iOS"},"id":7}`},
	} {
		sent := []byte(tc.sent)
		record := router.Record{Key: sent, Value: []byte(`{}`), Headers: []router.Header{{Key: "meta", Value: sent}}}
		r := routeWith(t, contract(t, "{format: json, name: "+tc.source+"}"), router.Options{}, record)[0]

		key := tc.sent
		if tc.header != tc.sent {
			key = tokenOf(tc.sent)
		}
		must.Equal(t, tc.sent, r.text(schemas.KeyColumn), key)
		must.Equal(t, tc.sent, r.text(schemas.HeadersColumn),
			fmt.Sprintf(`[{"key":"meta","value":%q}]`, withTokens(tc.header)))
		must.Equal(t, "restored", fmt.Sprintf("%#v", restore(t, r)), fmt.Sprintf("%#v", record))
	}
}

func TestBrokenJSONIsSearchedByName(t *testing.T) {
	for _, tc := range []struct {
		source, message string
		inVault         bool
	}{
		{"orders", `{"x":NaN,"user":{"name":"Ann Lee"}}`, true},
		{"orders", `{"x":NaN,"user":{"name":"Ann Le`, true},
		{"orders", `{"name":"Ann Lee","age":30`, true},
		{"orders", `{"key":"dob","value":"2 May"`, true},
		{"orders", `{"x":NaN,"a":[{"value":"2 May","key":"dob"}]}`, true},
		{"orders", `{"x":NaN,"key":"dob","value":["2 May"]}`, true},
		{"orders", `{"x":NaN,"geo":[[-0.1277,51.5]]}`, true},
		{"orders", `{'user': {'name': 'Ann Lee'}}`, true},
		{"customers", `{"x":NaN,"name":"Ann Lee"}`, true},
		{"orders", `{"x":NaN,"user":{"id":7},"name":"Pen","os":{"name":"iOS"}}`, false},
	} {
		r := routeOne(t, "{format: json, name: "+tc.source+"}", tc.message)
		must.Equal(t, tc.message, fmt.Sprint(r.lane, r.inVault), fmt.Sprint(schemas.QuarantineLane, tc.inVault))
	}
}

func TestKeysWithTheSameTokenAreNumbered(t *testing.T) {
	checkStored(t, orders,
		`{"a":{"ann@mail.example":1,"ANN@mail.example":{"Ann@mail.example":2},"Ann@mail.example":3}}`,
		`{"a":{"«ann@mail.example»":1,"«ann@mail.example»~2":{"«ann@mail.example»":2},"«ann@mail.example»~3":3}}`)
}

func TestATokenInACodeStaysAToken(t *testing.T) {
	r := routeOne(t, "fan_interactions", fanEvent(`"region":"uk Ann@mail.example ｅｕ"`))
	must.Equal(t, "region", r.text("region"), withTokens("UK «ann@mail.example» EU"))
}

func TestALabelledValueIsTakenToItsEnd(t *testing.T) {
	checkMembers(t, orders,
		`"log":"password=«hunter#2secret» ok"`,
		`"log":"login(password=«a(b)cdef»)"`,
		`"url":"/in?password=«tulip»#top"`,
		`"log":"authorization=«Bearer abcd1234» sent"`,
		`"log":"{address=«Flat 2, 6 High St», id=3}"`,
		`"log":"map[user:map[first_name:«Ann» id:7]]"`,
		`"log":"{id:7 password:«hunter2secret»}"`,
		`"log":"{:password=>'«hunter2»'}"`,
		`"log":"forgot my password:tried twice"`,
	)
}

func TestWhatSparesLookalikesSparesNoPerson(t *testing.T) {
	checkMembers(t, orders,
		`"driver":{"name":"«Ann Quell»","version":"2.1"},"player":{"name":"«Ann Quell»","version":"1.20.4"}`,
		`"a":{"type":"ssn","value":‹219099999›},"b":{"type":"card","value":1250.5}`,
		`"log":"worker «5.45.67.89»; retry"`,
		`"log":"Mozilla/5.0 Safari/537.36 xff=«203.0.113.9»"`,
		`"log":"Mozilla/5.0 Safari/537.36 [«203.0.113.9»]"`,
		`"log":"Mozilla/5.0 Safari/537.36,«81.2.69.142»,GB"`,
		`"url":"pay?cardId=«4111111111111111»"`,
		`"design_token":"color-primary"`,
	)
}
