package router_test

import (
	"bytes"
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/go-json-experiment/json/jsontext"

	"bronzed/router"
	"bronzed/schemas"
)

func contracts(f *testing.F, namesOrTexts ...string) (all []*schemas.Contract) {
	for _, c := range namesOrTexts {
		all = append(all, contract(f, c))
	}
	return all
}

// fuzzedRecord copies its bytes, and has the key in two headers too.
func fuzzedRecord(value, key []byte) router.Record {
	record := router.Record{Value: append([]byte{}, value...), Key: append([]byte{}, key...)}
	record.Headers = []router.Header{{Key: "traceparent", Value: record.Key}, {Key: "from", Value: record.Key}}
	return record
}

func FuzzFormats(f *testing.F) {
	p := planter{rand.New(rand.NewPCG(5, 6))}
	for _, seed := range []string{
		fanEvent(p.members(0)), fanEvent(p.members(0)), clean, rowA, "sep=;\nplan;email\na;\"b\r\"\"\"\n",
		"\xff\xfea\x00,\x00\n\x00\x00\xd8",
		header + "A,t,\"(1.234,5e1 €)\",x,14. März 26 1:02 PM +01\n", "\ufeff {}",
		`{"text":1,"tags":[1,"a"],"at":"20260314T1000","money":"1'000.5","count":1e2}`,
	} {
		f.Add([]byte(seed), []byte("ann@mail.example"))
	}
	all := contracts(f, "fan_interactions", "box_office", everyType, subscribers)

	f.Fuzz(func(t *testing.T, value, key []byte) {
		record := fuzzedRecord(value, key)
		for _, c := range all {
			rows := checkInvariants(t, c, record)
			if c.Name != "probe" {
				continue
			}
			// The scanner is our own, so a library decides what is JSON.
			object := jsontext.Value(bytes.TrimPrefix(value, []byte("\ufeff")))
			isLoadable := object.IsValid() && object.Kind() == '{'
			hasLanded := rows[0].lane != schemas.QuarantineLane
			if hasLanded != isLoadable && rows[0].text(schemas.ReasonColumn) != "too_deep" {
				t.Fatalf("%q: landed is %v (%v), but jsontext says %v", value, hasLanded,
					rows[0].columns[schemas.DetailColumn], isLoadable)
			}
		}
		checkInvariants(t, all[3], router.Record{Key: record.Key})
	})
}

func FuzzPathsAndEnvelopes(f *testing.F) {
	const (
		customer = `{"id":1,"city":"York","tier":"gold","name":"Ann"}`
		click    = `{"traits":{"id":7,"name":"Ann"},"cart":[{"sku":"a"}],"party":[{"name":"Bob"},1],"context":{"os":1}}`
		schema   = `{"type":"struct","fields":[{"field":"id","type":"bytes",` +
			`"name":"org.apache.kafka.connect.data.Decimal","parameters":{"scale":"0"}}]}`
	)
	for _, seed := range [][]byte{
		[]byte(click),
		fmt.Appendf(nil, `{"traits":%q}`, `{"id":7,"name":"Ann"}`),
		fmt.Appendf(nil, `{"schema":%s,"payload":%s}`, schema, click),
		changeEvent("u", customer, customer),
		changeEvent("d", `{"id":1}`, "null"),
		changeEvent("c", "null", fmt.Sprintf("%q", `{"_id":{"$oid":"5f"},"name":"Ann","at":{"$date":1}}`)),
		fmt.Appendf(nil, `{"schema":%s,"payload":%s}`, schema, changeEvent("c", "null", customer)),
	} {
		f.Add(seed, []byte(`{"id":1}`))
		f.Add(seed, fmt.Appendf(nil, `{"schema":%s,"payload":{"id":"AQ=="}}`, schema))
	}
	all := contracts(f, clicks, customers, documents)

	f.Fuzz(func(t *testing.T, value, key []byte) {
		record := fuzzedRecord(value, key)
		for _, c := range all {
			checkInvariants(t, c, record)
			checkInvariants(t, c, router.Record{Key: record.Key})
		}
	})
}

// An address that stands between spaces is found, whatever text is around it and whatever its key is.
func FuzzDetection(f *testing.F) {
	for _, seed := range [][3]string{
		{"note", "call +44 7700 900456 or", "from 192.0.2.7"},
		{"details", "4111 1111 1111 1111", "GB82 WEST 1234 5698 7654 32"},
		{"surname", `{"a":"`, `"}`},
		{"url", "https://shop.example/?to=a%40b.example&", "078-05-1120 2001:db8::1"},
	} {
		f.Add(seed[0], seed[1], seed[2])
	}
	c := contract(f, strings.ReplaceAll(orders, ", pii: none", ""))

	f.Fuzz(func(t *testing.T, name, before, after string) {
		const mailbox = "quenby"
		if strings.Contains(strings.ToLower(name+before+after), mailbox) {
			return
		}
		text := before + " " + mailbox + "@mail.example " + after
		quote := func(text string) []byte {
			quoted, _ := jsontext.AppendQuote(nil, text) // it mends invalid UTF-8, and says so
			return quoted
		}
		value := fmt.Appendf(nil, `{%s:%s,"details":[{%[1]s:%[2]s}]}`, quote(name), quote(text))

		for _, r := range checkInvariants(t, c, fuzzedRecord(value, []byte(text))) {
			if stored := fmt.Sprintf("%s", r.columns); r.lane != schemas.QuarantineLane &&
				strings.Contains(strings.ToLower(stored), mailbox) {
				t.Fatalf("%s was stored as %s", value, stored)
			}
		}
	})
}
