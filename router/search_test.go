package router_test

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"
	"time"

	"bronzed/router"
	"bronzed/schemas"
	"bronzed/test/harness/must"
)

// orders marks no PII.
const orders = `
name: orders
format: json
key: code
fields:
  - {name: code, type: string}
  - {name: note, type: string}
  - {name: parent_id, type: string}
  - {name: app_version, type: string}
  - {name: address, type: string}
  - {name: amount, type: decimal}
  - {name: details, type: json}
  - {name: press_contact, type: string, pii: none}
  - {name: trace, type: string, path: $headers.x-real-ip, pii: none}
`

// checkStored routes an object, and compares its raw_json with one in which «…» stands for a token.
func checkStored(t *testing.T, contract, sent, want string) row {
	t.Helper()
	r := routeOne(t, contract, sent)
	must.Equal(t, sent, r.text(schemas.RawJSONColumn), withTokens(want))
	must.Equal(t, sent+" has a vault row", r.vault != nil, sent != want)
	must.Equal(t, "restored", string(restore(t, r).Value), sent)
	return r
}

func checkNote(t *testing.T, contract, sent, want string) {
	t.Helper()
	asObject := func(note string) string {
		return `{"note":"` + strings.NewReplacer(`\`, `\\`, `"`, `\"`, "\n", `\n`).Replace(note) + `"}`
	}
	checkStored(t, contract, asObject(sent), asObject(want))
}

func TestValuesAreFoundInText(t *testing.T) {
	for _, tc := range [][2]string{
		{"charged 4111 1111 1111 1111 12/27", "charged «4111111111111111» 12/27"},
		{"4111-1111-1111-1111, 378282246310005.", "«4111111111111111», «378282246310005»."},
		{"3782 822463 10005", "«378282246310005»"},
		{"4111 1111 1111 1111 5555 5555 5555 4444", "«4111111111111111» «5555555555554444»"},
		{"my card no 4222222222222", "my card no «4222222222222»"},
		{"/pay?n=4111%201111%201111%201111&m=4111+1111+1111+1111", "/pay?n=«4111111111111111»&m=«4111111111111111»"},
		{"４１１１\u00a0１１１１\u00a0１１１１\u00a0１１１１", "«4111111111111111»"},

		{"to GB82 WEST 1234 5698 7654 32 now", "to «GB82WEST12345698765432» now"},
		{"(de89370400440532013000)", "(«DE89370400440532013000»)"},

		{"203.0.113.9:443 and [2001:DB8:0::77]:80.", "«203.0.113.9»:443 and [«2001:db8::77»]:80."},
		{"http://198.51.100.7/a, src: /192.0.2.44", "http://«198.51.100.7»/a, src: /«192.0.2.44»"},
		{"from 8.8.4.4 or ::ffff:192.0.2.7", "from «8.8.4.4» or ::ffff:«192.0.2.7»"},
		{`"Mozilla/5.0 Chrome/120.0.1.12" 203.0.113.9`, `"Mozilla/5.0 Chrome/120.0.1.12" «203.0.113.9»`},
		{"44c:850b:6f06:b056:8339:56e7:92d0:5b50", "«44c:850b:6f06:b056:8339:56e7:92d0:5b50»"},
		{"u=2001%3Adb8%3A%3A77", "u=«2001:db8::77»"},

		{"219-09-9999, SSN: 219099999", "«219-09-9999», SSN: «219-09-9999»"},

		{"(202) 555-0143 or 202.555.0143x12", "«2025550143» or «2025550143»"},
		{"1-202-555-0143; 001-202-555-0143", "«12025550143»; «0012025550143»"},
		{"(202 555 0143)", "(«2025550143»)"},
		{"020 7946 0018, (0161) 496 0000, 07700 900123", "«02079460018», «01614960000», «07700900123»"},
		{"call me on 9472 7916", "call me on «94727916»"},
		{"416 60 039 office\n", "«41660039» office\n"},

		{"tom&mira@mail.example, tom&amp;mira@mail.example", "«tom&mira@mail.example», «tom&mira@mail.example»"},
		{"?a=1&mira@mail.example", "?a=1&«mira@mail.example»"},
		{"mira&#64;mail&#x2e;example mira&amp;#64;mail.example", "«mira@mail.example» «mira@mail.example»"},
		{"&lt;mira&commat;mail.example&gt;", "&lt;«mira@mail.example»&gt;"},
		{"?next=%2Fme%3Fu%3Dmira%2540mail.example", "?next=%2Fme%3Fu%3D«mira@mail.example»"},
		{"hi%20mira@mail.example 50%dave@mail.example", "hi%20«mira@mail.example» 50%«dave@mail.example»"},

		{"/in?first_name=Mira&page=2&password=tulip", "/in?first_name=«Mira»&page=2&password=«tulip»"},
		{`INFO {'surname': 'Quell Horst', 'n': 1`, `INFO {'surname': '«Quell Horst»', 'n': 1`},
	} {
		checkNote(t, orders, tc[0], tc[1])
	}
}

func TestLabelledValuesAreFoundWhole(t *testing.T) {
	for _, tc := range [][2]string{
		{"?first_name=Ann%20Marie&address=6%20High%20St", "?first_name=«Ann Marie»&address=«6 High St»"},
		{"?address=6+High+St,+Leeds&u=ann%40mail.example", "?address=«6 High St, Leeds»&u=«ann@mail.example»"},
		{"?first_name=Ann+Marie ok", "?first_name=«Ann Marie» ok"},
		{"?password=a%23b%26c&surname=O%27Hara#top", "?password=«a#b&c»&surname=«O'Hara»#top"},
		{"?next=%2Fin%3Fpassword%3Dtulip%26page%3D2", "?next=%2Fin%3Fpassword%3D«tulip»%26page%3D2"},
		{"?dob=1990-04-02&amp;page=2", "?dob=«1990-04-02»&amp;page=2"},
		{"'password': 'x@y.zz 123'", "'password': '«x@y.zz»«123»'"},
		{"?password=12!x@y.zz!34&a=1", "?password=«12!»«x@y.zz»«!34»&a=1"},
		{`x "password":"a\"bc" y`, `x "password":"` + tokenOf(`a"bc`) + `" y`},
		{"SET surname='O''Hara', n='' surname=O'Hara", "SET surname='«O''Hara»', n='' surname=«O'Hara»"},
		{"password = tulip and 'dob' => '2 May'", "password = «tulip» and 'dob' => '«2 May»'"},
		{"password=" + strings.Repeat("x", 3000) + " ok", "password=«" + strings.Repeat("x", 3000) + "» ok"},

		{`INFO {"user":{"name":"Ann Lee"},"name":"Pen"} ok`, `INFO {"user":{"name":"«Ann Lee»"},"name":"Pen"} ok`},
		{`[INFO] [{"value":"2 May","key":"dob"}]`, `[INFO] [{"value":"«2 May»","key":"dob"}]`},
		{`INFO {"nicknames":["Annie", "Mimi"]}`, `INFO {"nicknames":["«Annie»", "«Mimi»"]}`},
		{`user={name=Ann Lee, os={name=iOS}}`, `user={name=«Ann Lee», os={name=iOS}}`},
		{`got { user: { name: 'Ann Lee' } }`, `got { user: { name: '«Ann Lee»' } }`},
	} {
		checkNote(t, orders, tc[0], tc[1])
	}
}

func TestNumbersAreFoundBesideOthers(t *testing.T) {
	for _, tc := range [][2]string{
		{`3.15.22.8 - - "GET /"`, `«3.15.22.8» - - "GET /"`},
		{"timeout 3.15.22.8, Blocked 8.8.4.4, 8.8.4.4:53", "timeout «3.15.22.8», Blocked «8.8.4.4», «8.8.4.4»:53"},
		{"Mozilla/5.0 (X11) Firefox/120.0 203.0.113.9", "Mozilla/5.0 (X11) Firefox/120.0 «203.0.113.9»"},
		{"Mozilla/5.0 (X11), seen at 203.0.113.9", "Mozilla/5.0 (X11), seen at «203.0.113.9»"},
		{"203.0.113.9.51234 > 198.51.100.7.443:", "«203.0.113.9».51234 > «198.51.100.7».443:"},
		{"tcp/203.0.113.9, tcp/ip 203.0.113.9", "tcp/«203.0.113.9», tcp/ip «203.0.113.9»"},
		{"on Android 203.0.113.9", "on Android «203.0.113.9»"},

		{"07700 900123 2pm", "«07700900123» 2pm"},
		{"room 12 020 7946 0018 9 to 5", "room 12 «02079460018» 9 to 5"},
		{"call 202 555 0143 24 hours, 202 555 0143 9:30", "call «2025550143» 24 hours, «2025550143» 9:30"},
		{"(202)5550143, 1 (202) 5550143", "«2025550143», «12025550143»"},
		{"text me on 9472 7916", "text me on «94727916»"},

		{"4111111111111111/12/27, 4111-1111-1111-1111-12-27", "«4111111111111111»/12/27, «4111111111111111»-12-27"},
		{"4111 1111 1111 1111 24 hours", "«4111111111111111» 24 hours"},
		{"card 41111111 11111111 24 hours", "card «4111111111111111» 24 hours"},
		{"7,4111111111111111,x /pay/4111111111111111", "7,«4111111111111111»,x /pay/«4111111111111111»"},
		{"30569309025904 ?card=30569309025904", "«30569309025904» ?card=«30569309025904»"},
	} {
		checkNote(t, orders, tc[0], tc[1])
	}
}

func TestWhatOnlyLooksPersonalStays(t *testing.T) {
	for _, text := range []string{
		"4111 1111 1111 1112", "0.4111111111111111", "ORD-4111111111111111", "4111111111111111a", "4222222222222",
		"1000 4111 1111 1111 1111", "1773482400000", "1773482400000008",
		"GB82 WEST 1234 5698 7654 33", "XX82WEST12345698765432",
		"Chrome/120.0.0.0", "UP.Browser/16.2.3.3", "v203.0.113.9", "version 11.20.3.400", "8.4.1.2", "1.3.6.1.4.1",
		"Mozilla/5.0 (iPhone) Instagram 123.1.21.114", "127.0.0.1", "255.255.255.252", "203.0.113.256", "10.0.0.0/8",
		"12:30:45", "00:1b:44:ff:fe:11:3a:b7", "std::vector", "dead::beef", "2026-03-14T10:00:00",
		"000-12-3456", "219099999", "1-219-09-9999",
		"2025550143", "call 2025550143", "2 025 550 143", "1,234,567.89", "call on 2026-03-14", "call at 14.03.2026",
		"100 202 555 0143 7", "box office 1 234 567", "1 234 567 mobile users", "Windows Phone 8.0.10517.0",
		"030 901820", "978-0-306-40615-7", "123-456-7890",
		"?login=1&mobile=true&phone=iPhone&name=spring", "R&D; 100% sure",
		"phone= page=2", "WHERE email = ? AND zip = $2", `INFO {"client":{"name":"Chrome","version":"120"}}`,
		"https://shop.example/p/30569309025904", "/p?item=30569309025904", "/p?order_id=4111111111111111",
		"pi is 3,4111111111111111", "4111111111111111/99",
		"message 1234-5678", "reach 1 000 000 000", "called 1 234 567 times", "text 123 456 789",
		"Android 13.1.2.5", "iOS 17.4.1.2", "Player 3.15.22.8", "upgraded to 8.4.1.2", "11.22.33.44.55",
		"UCWEB/2.0(BlackBerry; U; 9.49.0.77; en-us)",
	} {
		checkNote(t, orders, text, text)
	}
}

func TestPhoneRegions(t *testing.T) {
	const sent = "030 901820, 202-555-0143, ring 9472 7916"
	checkNote(t, orders+"pii: {phone_regions: [DE]}", sent, "«030901820», 202-555-0143, ring «94727916»")
	checkNote(t, orders+"pii: {phone_regions: []}", sent, sent)
}

func TestValuesAreFoundByName(t *testing.T) {
	for _, tc := range [][2]string{
		{`"lastName":"Quell","zip":10115,"ssn":null`, `"lastName":"«Quell»","zip":"«10115»","ssn":null`},
		{`"a":[{"b":{"date_of_birth":"1990-04-02"}}]`, `"a":[{"b":{"date_of_birth":"«1990-04-02»"}}]`},
		{`"user":{"name":"Mira","os":{"name":"iOS"}}`, `"user":{"name":"«Mira»","os":{"name":"iOS"}}`},
		{`"customers":[{"name":{"first":"Mira"}}]`, `"customers":[{"name":{"first":"«Mira»"}}]`},
		{`"to":{"name":"Mira","age":30},"x":{"name":"Pixel"}`, `"to":{"name":"«Mira»","age":30},"x":{"name":"Pixel"}`},
		{`"billing_address":{"l":"12 Alder","country":"GB"}`, `"billing_address":{"l":"«12 Alder»","country":"GB"}`},
		{`"fax":["07700 900123",7700900124]`, `"fax":["«07700900123»","«7700900124»"]`},
		{`"username":"Ann@Mail.example"`, `"username":"«ann@mail.example»"`},
		{`"reply_to":"Ann Lee <ann@mail.example>"`, `"reply_to":"«Ann Lee <»«ann@mail.example»>"`},
		{`"lat":51.50735,"lon":-0.12,"geo":[-0.1277,51.5]`, `"lat":"«51.50735»","lon":-0.12,"geo":["«-0.1277»",51.5]`},
		{`"location":"51.5073,-0.1277"`, `"location":"«51.5073,-0.1277»"`},
		{`"visits":{"203.0.113.9":1}`, `"visits":{"«203.0.113.9»":1}`},

		{`"a":[{"key":"dob","value":"2 May"}]`, `"a":[{"key":"dob","value":"«2 May»"}]`},
		{`"a":{"value":{"s":"Mira"},"name":"user.name"}`, `"a":{"value":{"s":"«Mira»"},"name":"user.name"}`},

		{
			`"a":"{\"user\":{\"name\":\"Mira\"},\"pin\":1234}"`,
			`"a":"{\"user\":{\"name\":\"«Mira»\"},\"pin\":\"«1234»\"}"`,
		},
		{`"a":"[\"{\\\"dob\\\":\\\"2 May\\\"}\"]"`, `"a":"[\"{\\\"dob\\\":\\\"«2 May»\\\"}\"]"`},
		{`"a":"{\"n\":1,\"surname\":\"Quel"`, `"a":"{\"n\":1,\"surname\":\"«Quel»"`},
	} {
		checkStored(t, orders, "{"+tc[0]+"}", "{"+tc[1]+"}")
		// The same holds under a key that a source with PII expects.
		checkStored(t, "fan_interactions", fanEvent(`"device":{`+tc[0]+"}"), fanEvent(`"device":{`+tc[1]+"}"))
	}

	for _, members := range []string{
		`"campaign":{"name":"Spring"},"email_verified":"2026-01-01","mobile":true,"phone":"Pixel 9"`,
		`"store":{"lat":51.50735},"location":"Leeds"`,
		`"a":[{"key":"colour","value":"red"},{"type":"card","value":12.50}]`,
	} {
		checkStored(t, orders, "{"+members+"}", "{"+members+"}")
	}
}

func TestADeclaredFieldIsSearchedByValueOnly(t *testing.T) {
	for _, tc := range [][3]string{
		{`"address":"12 Alder Row"`, `"address":"12 Alder Row"`, "address"},
		{`"address":"ring 020 7946 0018"`, `"address":"ring «02079460018»"`, "address"},
		{`"code":"4111111111111111"`, `"code":"4111111111111111"`, "code"},
		{`"parent_id":"202-555-0143"`, `"parent_id":"202-555-0143"`, "parent_id"},
		{`"parent_id":"219-09-9999"`, `"parent_id":"«219-09-9999»"`, "parent_id"},
		{`"app_version":"203.0.113.9"`, `"app_version":"203.0.113.9"`, "app_version"},
		{`"press_contact":"press@studio.example"`, `"press_contact":"press@studio.example"`, "press_contact"},
	} {
		r := checkStored(t, orders, "{"+tc[0]+"}", "{"+tc[1]+"}")
		must.Equal(t, "the column", fmt.Sprintf("%q:%q", tc[2], r.text(tc[2])), withTokens(tc[1]))
	}

	for _, amount := range []string{"+253456789", "4111111111111111"} {
		sent := `{"amount":"` + amount + `"}`
		must.Equal(t, sent, checkStored(t, orders, sent, sent).text("amount"), strings.TrimPrefix(amount, "+"))
	}
	const review = "a review in the wrong column, so please ring "
	checkStored(t, orders, `{"amount":"`+review+`020 7946 0018"}`, `{"amount":"`+review+`«02079460018»"}`)

	r := checkStored(t, orders, `{"details":"{\"dob\":\"2 May\"}"}`, `{"details":"{\"dob\":\"«2 May»\"}"}`)
	must.Equal(t, "a json field", r.text("details"), withTokens(`{"dob":"«2 May»"}`))
}

func TestKeysAndHeadersOfASourceThatMarksNothing(t *testing.T) {
	header := func(key, value string) []router.Header { return []router.Header{{Key: key, Value: []byte(value)}} }
	for _, tc := range []struct {
		record router.Record
		want   string
	}{
		{router.Record{Key: []byte("4111111111111111")}, `4111111111111111 <nil>`},
		{router.Record{Key: []byte("Ann@mail.example")}, `«ann@mail.example» <nil>`},
		{router.Record{Key: []byte(`{"surname":"Quell"}`)}, `«{"surname":"Quell"}» <nil>`},
		{router.Record{Headers: header("source", "web")}, `<nil> [{"key":"source","value":"web"}]`},
		{router.Record{Headers: header("x-real-ip", "192.0.2.7")}, `<nil> [{"key":"x-real-ip","value":"192.0.2.7"}]`},
		{router.Record{Headers: header("Cookie", "a=b")}, `<nil> [{"key":"Cookie","value":"«a=b»"}]`},
		{router.Record{Headers: header("via", "192.0.2.7")}, `<nil> [{"key":"via","value":"«192.0.2.7»"}]`},
		{router.Record{Headers: header("ann@mail.example", "1")}, `<nil> [{"key":"«ann@mail.example»","value":"1"}]`},
	} {
		tc.record.Value = []byte(`{}`)
		r := routeWith(t, contract(t, orders), router.Options{}, tc.record)[0]
		must.Equal(t, "stored", summary([]row{r}, schemas.KeyColumn, schemas.HeadersColumn), withTokens(tc.want))
		must.Equal(t, tc.want+" has a vault row", r.vault != nil, strings.Contains(tc.want, "«"))
		must.Equal(t, "restored", fmt.Sprintf("%#v", restore(t, r)), fmt.Sprintf("%#v", tc.record))
	}
}

func TestOnlyQuarantinedBytesWithAFindingGoToTheVault(t *testing.T) {
	const columns = "theater_id,title_id,local_gross,currency,show_date"
	for _, tc := range []struct {
		source, message string
		inVault         bool
	}{
		{"title_metadata", `{"title":`, false},
		{"title_metadata", "\ufeff" + `{"title":"Secret Street"}`, false},
		{"title_metadata", `{"title":"by ann@mail.example"}`, true},
		{"title_metadata", `{"a":{"user":{"name":"Mira"}},`, true},
		{"title_metadata", `[{"key":"dob","value":"2 May"}]`, true},
		{"title_metadata", "\xff\xfec\x00a\x00r\x00d\x00 \x004\x002\x002\x002\x00" + strings.Repeat("2\x00", 9), true},
		{"box_office", columns + "\nSecret Street,tt1,x,USD,2026-03-14\n", false},
		{"box_office", columns + "\nring 020 7946 0018,tt1,x,USD,2026-03-14\n", true},
		{"box_office", columns + ",manager_name\nA,tt1,x,USD,2026-03-14,Mira\n", true},
		{"box_office", "theater_id;surname\nA;Quell\n", true},
	} {
		rows := route(t, tc.source, tc.message)
		r := rows[len(rows)-1]
		must.Equal(t, tc.message, fmt.Sprint(r.lane, r.inVault), fmt.Sprint(schemas.QuarantineLane, tc.inVault))
	}

	keyed := router.Record{Key: []byte("ann@mail.example"), Value: []byte(`{`)}
	must.Equal(t, "by its key", routeWith(t, contract(t, orders), router.Options{}, keyed)[0].inVault, true)
}

func TestAByteOrderMarkIsNoFinding(t *testing.T) {
	must.Equal(t, "has a vault row", routeOne(t, orders, "\ufeff{}").vault != nil, false)
}

func TestASourceCanOptOut(t *testing.T) {
	c := contract(t, orders+"pii: none")
	if _, err := router.New(c, router.Options{}); err != nil {
		t.Fatalf("without a key: %v", err)
	}
	const sent = `{"note":"ann@mail.example","surname":"Quell"}`
	checkStored(t, orders+"pii: none", sent, sent)
}

func TestAChangeEventIsSearchedButForItsEnvelope(t *testing.T) {
	const changes = "{name: users, format: json, envelope: debezium, fields: [{name: id, type: integer}]}"
	event := func(before, after, query string) string {
		return fmt.Sprintf(`{"op":"u","before":{"name":"%s"},"after":{"id":1,"name":"%s"},`+
			`"source":{"name":"db","host":"203.0.113.9","query":"SET ssn='%s'"}}`, before, after, query)
	}
	checkStored(t, changes, event("Ann", "Mira", "219099999"), event("«Ann»", "«Mira»", "«219099999»"))
}

// An undeclared value has one token, which must not depend on what else the search has learnt to read.
func TestAnUndeclaredValueKeepsItsToken(t *testing.T) {
	values := []string{"(202) 555-0143", "Tom&Mira@mail.example", "Mira&#64;mail.example", "M%2540mail.example"}
	for _, value := range values {
		checkStored(t, "fan_interactions", fanEvent(`"x":"`+value+`"`), fanEvent(`"x":"«`+value+`»"`))
	}
}

// Each of these would take minutes if the work grew with the square of the size.
func TestTheSearchIsLinear(t *testing.T) {
	const repeats = 100_000
	var manyNames strings.Builder
	for i := range repeats / 2 {
		fmt.Fprintf(&manyNames, `"name%d":"x",`, i)
	}
	start := time.Now()
	routeOne(t, orders, `{"a":{`+manyNames.String()+`"z":1}}`)
	for _, part := range []string{"v=", "{v=", "{k:dob,v:'x", "[", "dob:[", " =", "1.1.", "{name=a,", "1 "} {
		routeOne(t, orders, `{"note":"{`+strings.Repeat(part, repeats)+`"}`)
	}
	if took := time.Since(start); took > time.Minute {
		t.Errorf("it took %v", took)
	}
}

// Whatever stands around a value, the row is valid JSON and gives back what was sent.
func TestAnyMixtureOfFindingsIsRestored(t *testing.T) {
	parts := []string{
		"4111 1111 1111 1111",
		"GB82 WEST 1234 5698 7654 32",
		"203.0.113.9",
		"2001:db8::77",
		"219-09-9999",
		"(202)",
		"555-0143",
		"020 7946 0018",
		"+44 7700 900123",
		"ann",
		"@",
		"&#64;",
		"&amp;",
		"%2540",
		"%20",
		"%",
		"&",
		";",
		"mail.example",
		"call ",
		"password=",
		"?name = ",
		`"value":`,
		`"key":"dob",`,
		",",
		"]",
		"+",
		`"dob":`,
		`"`,
		`'`,
		"{",
		"}",
		"[",
		`\`,
		`\u0040`,
		" ",
		"-",
		".",
		"(",
		"x1",
		"é",
		"＠",
		"\u200b",
		"\n",
		"Mozilla/",
		"0",
		"1",
	}
	random := rand.New(rand.NewPCG(20, 20))
	var records []router.Record
	for i := range 20_000 {
		var text strings.Builder
		for range 1 + random.IntN(8) {
			text.WriteString(parts[random.IntN(len(parts))])
		}
		key := []string{"note", "address", "surname", "details", "phone"}[i%5]
		message := must.Get(json.Marshal(map[string]string{key: text.String()}))
		records = append(records, router.Record{Offset: int64(i), Value: message})
	}

	for i, r := range routeWith(t, contract(t, orders), router.Options{}, records...) {
		raw := r.text(schemas.RawJSONColumn)
		if !json.Valid([]byte(raw)) || string(restore(t, r).Value) != string(records[i].Value) {
			t.Fatalf("%s was stored as %s", records[i].Value, raw)
		}
	}
}

func TestATextThatWasCleanUnderOneKeyIsSearchedAgainUnderAnother(t *testing.T) {
	const card = "4111 1111 1111 1111" // which an id may pass for by chance
	c := contract(
		t,
		`{name: orders, format: json, fields: [{name: order_id, type: string}, {name: note, type: string}]}`,
	)
	message := router.Record{Value: []byte(`{"order_id":"` + card + `","note":"` + card + `"}`)}
	again := message
	again.Offset++

	for _, row := range routeWith(t, c, router.Options{}, message, again) {
		if row.text("order_id") != card || !strings.HasPrefix(row.text("note"), "tok_") {
			t.Errorf("the id is %q, and the note is %q", row.text("order_id"), row.text("note"))
		}
	}
}
