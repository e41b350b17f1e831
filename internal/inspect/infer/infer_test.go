package infer

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"bronzed/internal/inspect/preview"
	"bronzed/router"
	"bronzed/schemas"
	"bronzed/test/harness/must"
)

func fileSample(text string) []router.Record {
	sample, _, _ := ReadFile(strings.NewReader(text))
	return sample
}

// inferred returns the YAML with single spaces, and the rows that the sample gives under it.
func inferred(t *testing.T, opts Options, sample []router.Record) (yaml, rows string) {
	t.Helper()
	if opts.Name == "" {
		opts.Name = "feed"
	}
	result, err := Contract(opts, sample)
	must.Succeed(t, err)
	must.Equal(t, "a second run", string(must.Get(Contract(opts, sample)).YAML), string(result.YAML))

	contract, r, err := newRouter(result.YAML)
	must.Succeed(t, err)
	for row := range preview.Rows(contract, r, sample) {
		if row.Reason != "" || len(row.Problems) > 0 {
			t.Errorf("%s%v under\n%s", row.Detail, row.Problems, result.YAML)
		}
		rows += string(must.Get(json.Marshal(row)))
	}
	return strings.Join(strings.Fields(string(result.YAML)), " "), rows
}

func event(op, before, after string) string {
	return fmt.Sprintf(`{"before":%s,"after":%s,"source":{"table":"orders"},"op":%q}`+"\n", before, after, op)
}

func TestFields(t *testing.T) {
	for _, tc := range []struct{ name, file, want string }{
		{"nested", `{"order":{"totalCents":5},"messageId":"a"}`,
			"order_total_cents, type: integer, path: order.totalCents}|message_id, type: string}"},
		{"names that clash", `{"a":{"b":1},"a_b":2,"userId":1,"user_id":2,"raw_json":1}`,
			"a_b_2, type: integer, path: a.b}|a_b, type: integer}|user_id_2, type: integer, path: user_id}|raw_json_2"},
		{"spellings of one key", `{"itemNo":1}` + "\n" + `{"item_no":"x"}`, "fields: - {name: item_no, type: string}"},
		{"odd names", `{"3D":1,"Größe":1,"色":1,"a.b":1,"+1":1,"-1":1,"":1,"null":1,"x\ny: #":1,"` +
			strings.Repeat("long_", 40) + `":1}`,
			`field_3d,|grosse,|field,|a_b, type: integer}|plus_1|minus_1|"null"|long_long`},
		{"lists", `{"a":["x",1],"b":[{"c":1}],"d":[true],"e":[],"f":[1,null,3]}`,
			"a, type: list|b, type: json|d, type: json|e, type: json|f, type: json"},
		{"mixed", `{"a":1,"b":1,"c":true,"d":{"x":1}}` + "\n" + `{"a":1.5,"b":"x","c":3,"d":"y"}`,
			"a, type: decimal|b, type: string|c, type: json|d, type: json"},
		{"text that looks like more", `{"a":"007","id":123456789012345678901,"v":"1.2.10","amount":"12.50"}`,
			"a, type: string|id, type: string|v, type: string|amount, type: decimal"},
		{"epochs", `{"ts":1773482400123,"created":1773482400,"order_id":1773482400,"n":1773482400}`,
			"ts, type: timestamp, unit: ms}|created, type: timestamp, unit: s}|" +
				"order_id, type: integer}|integer} # may be"},
		{"places", `{"a":0.123456789012,"b":1e300,"price":5}`,
			"a, type: decimal, scale: 18|b, type: float|price, type: decimal"},
		{"a day that is none", `{"a":"2026-02-28"}` + "\n" + `{"a":"2026-02-30"}`, "a, type: string"},
		{"a map", `{"n":{"x":1}}` + "\n" + `{"n":{"y":2}}` + "\n" + `{"n":{"z":2}}`, "n, type: json} # a map"},
		{"a map of people", strings.Repeat(`{"n":{"Ann Lee":"y","Bob Ray":"n"}}`+"\n", 3), "may be people's names"},
		{"one in a list", strings.Repeat(`{"n":[{"Ann Lee":"y","Bob Ray":"n"}]}`+"\n", 3), "may be people's names"},
		{"one in a string", strings.Repeat(`{"n":"{\"Ann Lee\":1,\"Bob Ray\":2}"}`+"\n", 3), "may be people's names"},
		{"a name in a list of names", `{"translated_names":[{"name":"Ann Lee"}]}`, "pii: text"},
		{"a map of one key", strings.Repeat(`{"n":{"al":1}}`+"\n"+`{"n":{"bo":1}}`+"\n"+`{"n":{"cy":1}}`+"\n", 9),
			"n, type: json} # a map"},
		{"a map in change events", event("u", `{"id":1,"n":{"x":1}}`, `{"id":1,"n":{"x":2}}`) +
			event("u", `{"id":2,"n":{"y":1}}`, `{"id":2,"n":{"y":2}}`), "n, type: json} # a map"},
		{"depth", `{"a":{"b":{"c":{"d":{"e":{"f":1}}}}}}`, "a_b_c_d_e, type: json"},
		{"always null", `{"a":1,"b":null,"email":null}`, "to add: b|email, type: string, pii: email"},
		{"a short subject", `{"bill_no":1,"cust_no":2,"cust_nm":"x"}`, "subject: [cust_no] # erase and export"},
		{"a subject where nothing is marked", `{"user_id":"a","n":1}`, "subject: [user_id]"},
		{"two subjects", `{"user_id":"a","anonymous_id":"b","email":"x"}`, "anonymous_id] # |by any of these"},
		{"CloudEvents", `{"specversion":"1.0","id":"1","source":"/s","type":"t","data":{"id":7,"sku":"a"}}`,
			"data_id, type: integer, path: data.id|{name: sku, type: string, path: data.sku"},

		{"a dialect", "Title\nday;net\n14.03.2026;1.234,50\n",
			`net, type: decimal|separator: ";" decimal: comma dates: dmy`},
		{"an unclear dialect", "day\tn\n01/02/2026\t1,234\n",
			"day, type: string} # dates whose|n, type: string} # numbers"},
		{"an assumed dialect", "a,n\nx,1.234\n", "# Check: points are taken|decimal: point"},
		{"a stray word", "a,n,\nx,kg,\ny,1,\nz,2,\n",
			"n, type: string} # most values are numbers or dates, but not all dialect"},
		{"cells", "a,b,c,d\nyes,NA,007,\"{\"\"x\"\":1}\"\nno,3,1,[]\n",
			"a, type: boolean|b, type: integer|c, type: string|d, type: json"},

		{"Debezium without a schema",
			event("c", "null", `{"id":1,"total":"ALK1","due_date":20526,"at":1773482400000000}`),
			"envelope: debezium key: id #|total, type: string} # may be a decimal|integer} # may be a date|unit: us"},
		{"a key that deletes show",
			event("c", "null", `{"a":1,"b":2,"c":"x"}`) + event("d", `{"a":1,"b":2,"c":""}`, "null"),
			"key: [a, b]"},
		{"MongoDB",
			event("c", "null", `"{\"_id\":{\"$oid\":\"5f\"},\"at\":{\"$date\":1773482400000},\"x\":{\"y\":1}}"`),
			"key: id|id, type: string, path: _id|at, type: timestamp|path: x.y"},
		{"the wrapper", wrapped(`"d":20526,"n":"ALK1"`),
			"{name: d, type: date} - {name: n, type: decimal} - {name: unsent, type: boolean}"},
		{"a payload in the wrapper", wrapped(`"d":20526,"n":"ALK1","payload":"x"`),
			"d, type: date, unit: days, path: payload.d|scale: 2, encoding: base64|extra: [schema]"},
	} {
		t.Run(tc.name, func(t *testing.T) {
			yaml, _ := inferred(t, Options{}, fileSample(tc.file))
			must.Contain(t, yaml, strings.Split(tc.want, "|")...)
		})
	}
}

func wrapped(members string) string {
	return `{"schema":{"type":"struct","fields":[{"field":"d","type":"int32","name":"io.debezium.time.Date"},` +
		`{"field":"n","type":"bytes","name":"org.apache.kafka.connect.data.Decimal","parameters":{"scale":"2"}},` +
		`{"field":"unsent","type":"boolean"}]},"payload":{` + members + `}}`
}

func TestPersonalValuesReachNeitherTheContractNorBronze(t *testing.T) {
	for _, tc := range []struct{ file, secret, kept string }{
		{`{"name":"Quenby","age":4,"os":{"name":"iOS"}}`, "Quenby", `"os_name":"iOS"`},
		{`{"email":"quenby@mail.example","notify":{"email":true}}`, "quenby", `"notify_email":true`},
		{`{"lines":[{"sku":"s1","recipient":{"name":"Quenby"}}]}`, "Quenby", `"sku":"s1"`},
		{`{"to":["quenby@mail.example"],"a":1}`, "quenby", `"to":["tok_`},
		{`{"note":"ask quenby@mail.example"}`, "quenby", `"note":"ask tok_`},
		{`{"location":"53.80071,-1.54911","place":"Leeds"}`, "53.8", `"place":"Leeds"`},
		{`{"attr":{"key":"surname","value":"Quenby"}}`, "Quenby", `"attr_key":"surname"`},
		{`{"attr":{"key":"colour","value":"red"}}`, "Quenby", `"attr_value":"red"`},
		{`{"note":"ask quenby@mail.example","phone":"1"}`, "quenby", `"note":"ask tok_`},
		{`{"line":"refused 203.0.113.9, twice"}`, "203.0", ""},
		{`{"x":[[{"y":"203.0.113.9"}]]}`, "203.0", ""},
		{`{"x":4111111111111111,"y":"DE89370400440532013000"}`, "41111|DE89", ""},
		{`{"scores":{"Orla Quenby":3}}`, "Quenby", ""},
		{`{"followers":{"quenby":3}}`, "quenby", ""},
		{`{"seen":{"203.0.113.9":3,"total":1,"other":2}}`, "203.0", ""},
		{`{"a":1,"b":2,"quenby@mail.example":3}`, "quenby", `"a":1`},
		{`{"by":{"u100001":{"birthday":"1990-07-09"}}}`, "1990-", ""},
		{`{"extra":"{\"last_name\":\"Quenby\"}"}`, "Quenby", ""},
		{`{"address":{"line1":"Invented Lane","country":"GB"}}`, "Invented", `"address_country":"GB"`},
		{`{"at":{"lat":53.80071,"lon":-1.54911},"p":{"coordinates":[53.80072,1]}}`, "53.8", ""},
		{event("d", `{"id":1,"surname":"Quenby"}`, "null"), "Quenby", `"id":1`},
		{`{"name":{"first":"Quenby","pet":"Orla"},"sku":"a"}`, "Quenby|Orla", ""},
		{`{"name":{"official_full":"Quenby"}}`, "Quenby", ""},
		{`{"customer":{"name":{"full":"Quenby","type":"legal"}}}`, "Quenby", `"customer_name_type":"legal"`},
		{`{"other_names":[{"last":"Quenby"}],"sku":"a"}`, "Quenby", ""},
		{`{"name":{"common":"Peru"},"capital":"Lima","nin":"Quenby"}`, "Quenby", `"name_common":"Peru"`},
		{`{"file":{"name":{"base":"a"}},"user":{"name":{"x":{"y":"Quenby"}}}}`, "Quenby", `"file_name_base":"a"`},
		{`{"shipping":{"line1":"Invented","line2":"Flat","carrier":"x"}}`, "Invented|Flat", `"shipping_carrier":"x"`},
		{`{"to":{"line1":"Invented","city":"Leeds"},"ad":{"line1":"Buy"}}`, "Invented", `"ad_line1":"Buy"`},
		{`{"specversion":"1.0","id":"1","source":"/s","type":"t","data_base64":"UXVlbmJ5"}`, "UXVl", ""},
		{"Nr;Nachname\n1;Quenby\n", "Quenby", ""},
	} {
		yaml, rows := inferred(t, Options{}, fileSample(tc.file))
		must.Contain(t, rows, tc.kept)
		for secret := range strings.SplitSeq(tc.secret, "|") {
			if strings.Contains(yaml+rows, secret) {
				t.Errorf("%s leaks in\n%s\n%s", secret, yaml, rows)
			}
		}
	}
}

func TestAPlaceholderWidensNoColumn(t *testing.T) {
	const placeholder = `"__debezium_unavailable_value"`
	const inBase64 = `"X19kZWJleml1bV91bmF2YWlsYWJsZV92YWx1ZQ=="`
	file := event("r", "null", `{"id":1,"bio":"x","tags":["a"],"f":1.5,"blob":"AAAA"}`) +
		event("c", "null", `{"id":2,"bio":`+placeholder+`,"tags":[`+placeholder+`],"f":"high"}`) +
		event("c", "null", `{"id":3,"blob":`+inBase64+`}`)
	c := must.Get(Contract(Options{Name: "feed"}, fileSample(file))).Contract
	must.Equal(t, "types", fmt.Sprint(c.Fields[1].Type, " ", c.Fields[2].Type), "string list")
	must.Equal(t, "a misfit beside a placeholder", c.Fields[3].Type, schemas.String)
	must.Equal(t, "bytes", c.Fields[4].Type, schemas.String)
}

func TestKeys(t *testing.T) {
	for _, tc := range []struct{ key, value, want string }{
		{"p1", `{"n":1,"parcel":"p1"}`, "key: parcel"},
		{"p1", `{"n":1}`, "key: kafka_key|kafka_key, type: string, path: $key}"},
		{"\x00\x00\x00\x07", `{"n":7}`, "key: n"},
		{"ann@mail.example", `{"n":1}`, "kafka_key, type: string, pii: email, path: $key}"},
		{`{"shop":1,"no":2}`, `{"no":2}`, "key: [shop, no]|path: $key.shop"},
		{"Struct{ref=2}", event("c", "null", `{"id":1,"ref":2}`), "key: ref fields"},
		{`{"schema":{"type":"struct"},"payload":{"ref":2}}`, event("c", "null", `{"id":1,"ref":2}`), "key: ref fields"},
		{"\xff\x00", `{"n":1}`, "# Check: no key"},
	} {
		sample := []router.Record{{Key: []byte(tc.key), Value: []byte(tc.value)}, {Key: []byte(tc.key)}}
		yaml, _ := inferred(t, Options{IsCompacted: true}, sample)
		must.Contain(t, yaml, strings.Split(tc.want, "|")...)
	}
}

func TestARegistrysSchemaComesFirst(t *testing.T) {
	declared := &Declared{Members: []Declared{
		{Name: "n", Type: schemas.Float},
		{Name: "note", Type: schemas.String, Tags: []string{"PII"}},
		{Name: "fee", Type: schemas.Decimal, Scale: new(12)},
		{Name: "x", Members: []Declared{{Name: "at", Type: schemas.Timestamp}}},
		{Name: "lines", Element: &Declared{Members: []Declared{
			{Name: "q", Type: schemas.Integer, Tags: []string{"SENSITIVE"}},
		}}},
	}}
	opts := Options{Topic: "shop.a-b", Format: schemas.FormatRegistry, Declared: declared}
	yaml, _ := inferred(t, opts, fileSample(`{"n":1}`))
	must.Contain(t, yaml, "topic: shop.a-b format: registry", "n, type: float", "note, type: string, pii: text",
		"scale: 12", "x_at, type: timestamp", "lines, type: json", `type: list, pii: text, path: "lines[].q"`)
}

func TestInfinityLeavesTheSchemasType(t *testing.T) {
	const kept = "} # the schema's type"
	yamlOf := func(opts Options, sample []router.Record) string {
		opts.Name = "feed"
		return strings.Join(strings.Fields(string(must.Get(Contract(opts, sample)).YAML)), " ")
	}
	must.Contain(t, yamlOf(Options{}, fileSample(wrapped(`"d":-2147472692`))), "d, type: date"+kept)

	opts := Options{Declared: &Declared{Members: []Declared{
		{Name: "at", Type: schemas.Timestamp}, {Name: "f", Type: schemas.Float},
	}}}
	sample := []router.Record{{Key: []byte(`{"at":"infinity"}`), Value: []byte(`{"at":"infinity","f":"Infinity"}`)}}
	must.Contain(t, yamlOf(opts, sample), "at, type: timestamp"+kept, "f, type: float"+kept)
	opts.IsCompacted = true
	must.Contain(t, yamlOf(opts, sample), "key: at", "at, type: string")
}

func TestSamplesThatGiveNoContract(t *testing.T) {
	var changing string
	for i := range 50 {
		changing += fmt.Sprintf(`{"k%d":1}`+"\n", i)
	}
	for file, want := range map[string]string{
		"":                                   "is empty",
		"\n \n":                              "is empty",
		"{}":                                 "is empty",
		"started\nstopped\n":                 "plain text",
		"Hello, said the cat.\nBye, it said": "plain text",
		"Quenby,1990-07-09\nLee,1991-01-01":  "without a header",
		"Ann,12 High St\nBob,3 Low Rd":       "without a header",
		"\x00\x01\x02\xff":                   "binary",
		"a;b\nK\xf6ln;1\n":                   "iconv",
		`[{"a":1}]`:                          "jq -c",
		"{\"a\":1}\nx\n{\"a\":2}\n[3]":       "no one shape: 2 of 4",
		"[{\"a\":1}]\n[{\"a\":2}]":           "a JSON list on each line",
		"[\"a\",\"b\"]\n[1,2]":               "a JSON list on each line",
		"[\n{\"a\":1}\n]":                    "is a JSON list",
		"up\n{\"a\":1}\nup\nup\ndown":        "among other text, in only 1 of 5",
		changing:                             "no one shape",
	} {
		_, err := Contract(Options{Name: "feed"}, fileSample(file))
		must.Contain(t, fmt.Sprint(err), want)
	}
}

func TestAFewBadMessagesAreCounted(t *testing.T) {
	result := must.Get(Contract(Options{Name: "feed"}, fileSample(strings.Repeat(`{"a":1}`+"\n", 9)+"Quenby\n{")))
	must.Contain(t, strings.Join(result.Doubts, "\n"), "2 of 11 messages are no JSON")
}

func TestTheColumnsAreBounded(t *testing.T) {
	row := map[string]any{}
	for i := range 60 {
		members := map[string]any{"text": "x"}
		for j := range 20 {
			members[fmt.Sprint("m", j)] = j
		}
		row[fmt.Sprint("k", i)] = members
	}
	yaml, _ := inferred(t, Options{}, fileSample(string(must.Get(json.Marshal(row)))))
	if n := strings.Count(yaml, "{name:"); n > flatColumns || n < flatColumns-21 {
		t.Errorf("there are %d columns", n)
	}
}

func TestAHugeMapIsStillSearched(t *testing.T) {
	var file string
	for i := range maxMembers + 1 {
		file += fmt.Sprintf(`{"m":{"k%d":{"n":1}}}`+"\n", i)
	}
	yaml, _ := inferred(t, Options{}, fileSample(file))
	must.Contain(t, yaml, "m, type: json}")
	for _, last := range []string{`{"m":{"z":{"surname":"Quenby"}}}`, `{"m":{"203.0.113.9":{"n":1}}}`} {
		yaml, _ = inferred(t, Options{}, fileSample(file+last))
		must.Contain(t, yaml, "m, type: string, pii: text")
	}
}

func TestAnySampleLandsUnderItsContract(t *testing.T) {
	keys := strings.Fields("a A a_b b name email email2 user os id _id ts price $key 1 payload schema lat a.b address")
	scalars := []any{
		nil, true, 1, 2.5, 1773482400, "", "x", "007", "NA", "2026-03-14", "1,5", "quenby@mail.example", "[1]",
	}
	dice := rand.New(rand.NewPCG(1, 2))
	var draw func(depth int) any
	object := func(depth int) map[string]any {
		members := map[string]any{}
		for range dice.IntN(5) {
			members[keys[dice.IntN(len(keys))]] = draw(depth + 1)
		}
		return members
	}
	draw = func(depth int) any {
		switch n := dice.IntN(4 + 3*depth); n {
		case 0, 1:
			return object(depth)
		case 2:
			return []any{draw(depth + 1), draw(depth + 1)}
		}
		return scalars[dice.IntN(len(scalars))]
	}

	for i := range 300 {
		var file string
		for range 1 + dice.IntN(3) {
			row := object(0)
			row["n"] = 1
			row["m"] = 1
			text := string(must.Get(json.Marshal(row))) + "\n"
			if i%4 == 0 {
				text = event("u", text[:len(text)-1], text[:len(text)-1])
			}
			file += text
		}
		t.Run(fmt.Sprint(i), func(t *testing.T) {
			t.Log(file)
			if _, rows := inferred(t, Options{}, fileSample(file)); strings.Contains(rows, "quenby") {
				t.Error(rows)
			}
		})
	}
}
