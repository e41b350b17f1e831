package router_test

import (
	"fmt"
	"strings"
	"testing"

	"bronzed/router"
	"bronzed/schemas"
	"bronzed/test/harness/must"
)

const everyType = `
name: probe
format: json
fields:
  - {name: text, type: string, aliases: [label, caption]}
  - {name: code, type: code}
  - {name: count, type: integer}
  - {name: score, type: float}
  - {name: money, type: decimal}
  - {name: flag, type: boolean}
  - {name: day, type: date}
  - {name: at, type: timestamp}
  - {name: tags, type: list}
`

func TestTypedColumns(t *testing.T) {
	const problem, null = "problem", "<nil>"
	for field, cases := range map[string]map[string]string{
		"text": {`"a\u00e9\n b"`: "aé\n b", `" 007 "`: "007", `1.10`: "1.10", `""`: null, `null`: null, `true`: problem,
			`{}`: problem, `["a"]`: problem},
		"code": {`" eur\u00a0"`: "EUR", `"é"`: "É", `"ｅｕｒ"`: "EUR", `7`: "7"},
		"count": {
			`120`: "120", `"120"`: "120", `120.0`: "120", `1.2e2`: "120", `"1,234,567"`: "1234567", `"N/A"`: null,
			`9223372036854775807`: "9223372036854775807", `-9223372036854775808`: "-9223372036854775808",
			`9223372036854775808`: problem, `1.5`: problem, `"2h"`: problem, `true`: problem,
		},
		"score": {`-0.25`: "-0.25", `"7,5"`: "7.5", `"1e999"`: problem, `"NaN"`: problem, `"Inf"`: problem,
			`"0x10"`: problem, `"50%"`: problem},
		"money": {
			`9007199254740993.01`: "9007199254740993.01", `-0.000000001`: "-0.000000001", `1E+3`: "1000",
			`25e-1`: "2.5", `-0`: "0",
			`0.30000000000000004`: "0.3", `0.0000000005`: "0.000000001", `-0.0000000015`: "-0.000000002",
			`1e-999999999999`: "0", `0e999999999`: "0",
			`99999999999999999999999999999.999999999`: "99999999999999999999999999999.999999999", `"1.234"`: "1.234",
			`"$1,234.50"`: "1234.5",
			`99999999999999999999999999999.9999999995`: problem, `1e29`: problem, `1e308`: problem,
			`"1,234"`: problem, `"1e999999999999"`: problem,
			`"ALK1"`: problem, `"EUR1"`: problem, `"ALK12345"`: problem, `"R+12"`: problem,
			`"12345USD"`: "12345", `"USD12345"`: "12345",
			`"EUR 1"`: "1", `"EUR12"`: "12", `"1e10"`: "10000000000",
		},
		"flag": {`true`: "true", `"No"`: "false", `1`: "true", `2`: problem},
		"day": {
			`"2026-03-14"`: "2026-03-14", `"2026-03-14T23:30:00-08:00"`: "2026-03-14", `"1939-12-15"`: "1939-12-15",
			`"1969-12-31 23:00"`: "1969-12-31",
			`20260314`:           "2026-03-14", `1773482400`: "2026-03-14", `"14/03/2026"`: "2026-03-14",
			`"03/04/2026"`: problem,
			`2026`:         problem, `"2026-02-29"`: problem,
		},
		"at": {
			`"2026-03-14T19:00:00+09:00"`: "2026-03-14T10:00:00Z", `"2026-03-14 04:30:00-0530"`: "2026-03-14T10:00:00Z",
			`"2026-03-14"`:                   "2026-03-14T00:00:00Z",
			`"2026-03-14t10:00:00.1234567z"`: "2026-03-14T10:00:00.123456Z",
			`"20260314T100000Z"`:             "2026-03-14T10:00:00Z", `20260314100000`: "2026-03-14T10:00:00Z",
			`"Sat, 14 Mar 2026 10:00:00 GMT"`: "2026-03-14T10:00:00Z", `"3/14/2026 12:05 AM"`: "2026-03-14T00:05:00Z",
			`"2026-03-14 11:00:00 +0100 CET"`: "2026-03-14T10:00:00Z",
			`1773482400`:                      "2026-03-14T10:00:00Z", `"1773482400123"`: "2026-03-14T10:00:00.123Z",
			`1773482400123456`:    "2026-03-14T10:00:00.123456Z",
			`1773482400123456000`: "2026-03-14T10:00:00.123456Z", `1773482400.25`: "2026-03-14T10:00:00.25Z",
			`1.7734824e9`:                            "2026-03-14T10:00:00Z",
			`"2026-03-14T10:00Z[UTC]"`:               "2026-03-14T10:00:00Z",
			`"2026-03-14T11:00+01:00[Europe/Paris]"`: "2026-03-14T10:00:00Z",
			`"Sat Mar 14 10:00:00 UTC 2026"`:         "2026-03-14T10:00:00Z",
			`"Sat Mar 14 11:00:00 GMT+01:00 2026"`:   "2026-03-14T10:00:00Z",
			`"Wed Mar  4 10:00:00 2026"`:             "2026-03-04T10:00:00Z",
			`"Sat Mar 14 05:00:00 -0500 2026"`:       "2026-03-14T10:00:00Z",
			`"Sat Mar 14 10:00:00 CST 2026"`:         problem, `"2026-03-14T10:00:00[Europe/Paris]"`: problem,
			`"2026-03-14 10:00:00 CST"`: problem, `"2026-03-14T25:00:00Z"`: problem,
			`0`: problem, `20260314100000123`: problem, `"2.02603E+13"`: problem,
			`-1773482400`: problem, `1e30`: problem, `"+1773482400"`: problem,
		},
		"tags": {`["a", " b ", null, 3]`: "[a b 3]", `"a, b"`: "[a, b]", `[]`: "[]", `""`: null, `[["a"]]`: problem,
			`["a",{}]`: problem, `{}`: problem},
	} {
		for sent, want := range cases {
			r := routeOne(t, everyType, fmt.Sprintf(`{%q: %s}`, field, sent))
			got := r.text(field)
			if r.text(schemas.ProblemsColumn) == "["+field+"]" && got == null {
				got = problem
			}
			must.Equal(t, field+" from "+sent, got, want)
		}
	}
}

func TestWhichKeyFillsAColumn(t *testing.T) {
	for _, tc := range []struct{ name, sent, want string }{
		{"any case and punctuation", `{" TE-xt":"a"}`, "a <nil>"},
		{"an escaped key", `{"\u0074ext":"a"}`, "a <nil>"},
		{"the exact name beats another spelling", `{"Text":"b","text":"a"}`, "a <nil>"},
		{"the name beats an alias", `{"label":"b","TEXT":"a","caption":"c"}`, "a <nil>"},
		{"aliases count in their order", `{"caption":"b","label":"a"}`, "a <nil>"},
		{"null gives way", `{"text":null,"caption":"a"}`, "a <nil>"},
		{"an empty value borrows from no other", `{"text":"","caption":"a"}`, "<nil> <nil>"},
		{"a unit makes another name", `{"text %":"a"}`, "<nil> <nil>"},
		{"equal claims that agree", `{"Text":"a","TEXT":"a"}`, "a <nil>"},
		{"equal claims that differ are a problem", `{"Text":"a","TEXT":"b"}`, "<nil> [text]"},
		{"a nested key fills nothing", `{"inner":{"text":"a"}}`, "<nil> <nil>"},
	} {
		must.Equal(t, tc.name, summary(route(t, everyType, tc.sent), "text", schemas.ProblemsColumn), tc.want)
	}
}

func TestQuarantineKeepsTheMessageAndNamesTheCause(t *testing.T) {
	for _, tc := range []struct{ sent, reason, detail string }{
		{``, "empty", "empty"},
		{`{"event_time":`, "malformed_json", "ends after 14 bytes"},
		{fanEvent(`"a":01`), "malformed_json", "at byte 42"},
		{fanEvent(`"a":1`) + `{}`, "malformed_json", "the end of the message"},
		{`[{"event_time":1773482400}]`, "not_an_object", "one object a message"},
		{fanEvent(`"s":"\ud800"`), "bad_encoding", "surrogate"},
		{fanEvent("\"s\":\"\xff\""), "bad_encoding", "UTF-8"},
		{fanEvent(`"region":"a","r\u0065gion":"b"`), "duplicate_key", "region"},
		{fanEvent(`"device":{"a":1,"y":{"a":1},"a":2}`), "duplicate_key", "key 3"},
		{fanEvent(`"d":` + strings.Repeat("[", 128) + strings.Repeat("]", 128)), "too_deep", "limits.nesting"},
		{`{"region":"UK"}`, "missing_field", "event_time is required"},
		{`{"event_time":"ann@mail.example"}`, "invalid_field", "event_time is not a date"},
		{`{"event_time":"03/04/2026"}`, "ambiguous_field", "dialect.dates"},
		{fanEvent(`"account_type":"VERIFIED_LINKED","id":" "`), "missing_field", "id is required in lane verified"},
	} {
		r := routeOne(t, "fan_interactions", tc.sent)
		must.Equal(t, tc.sent, summary([]row{r}), "!"+tc.reason)
		must.Equal(t, "payload", r.text(schemas.PayloadColumn), tc.sent)
		if detail := r.text(schemas.DetailColumn); !strings.Contains(detail, tc.detail) ||
			strings.Contains(detail, "mail.example") {
			t.Errorf("%s: the detail is %q, want %q in it and nothing personal", tc.sent, detail, tc.detail)
		}
	}
}

func TestLimitsAreExact(t *testing.T) {
	deep, long := `{"a":[[1]]}`, `{"text":"0123456789"}`
	for _, tc := range []struct {
		limits     router.Limits
		sent, want string
	}{
		{router.Limits{Nesting: 3}, deep, "<nil>"},
		{router.Limits{Nesting: 2}, deep, "!too_deep"},
		{router.Limits{MessageBytes: len(long)}, long, "0123456789"},
		{router.Limits{MessageBytes: len(long) - 1}, long, "!too_large"},
		{router.Limits{RowBytes: len(long)}, long, "0123456789"},
		{router.Limits{RowBytes: len(long) - 1}, long, "!too_large"},
	} {
		rows := routeWith(t, contract(t, everyType), router.Options{Limits: tc.limits},
			router.Record{Value: []byte(tc.sent)})
		must.Equal(t, fmt.Sprintf("%+v", tc.limits), summary(rows, "text"), tc.want)
	}

	// Tokens are longer than what they hide, and it is the stored row that must fit.
	grows := fanEvent(`"ip":"::1"`)
	rows := routeWith(t, contract(t, "fan_interactions"), router.Options{Limits: router.Limits{RowBytes: len(grows)}},
		router.Record{Value: []byte(grows)})
	must.Equal(t, "a row that grows past the limit", summary(rows), "!too_large")
}

func TestTombstoneIsARow(t *testing.T) {
	for key, want := range map[string]string{
		"tt1": "tt1 true <nil> <nil>", `"tt1"`: "tt1 true <nil> <nil>", "": "<nil> true <nil> <nil>",
		"\xff": "<nil> true <nil> [imdb_id]",
	} {
		rows := routeWith(t, contract(t, "title_metadata"), router.Options{}, router.Record{Key: []byte(key)})
		must.Equal(t, "key "+key,
			summary(rows, "imdb_id", schemas.TombstoneColumn, schemas.RawJSONColumn, schemas.ProblemsColumn), want)
	}
}

func TestNoRecordLeavesATraceOnTheNext(t *testing.T) {
	full := `{"event_time":1773482400,"id":"f1","account_type":"VERIFIED_LINKED",` +
		`"email":"ann@mail.example","amount":"x"}`
	rows := routeWith(t, contract(t, "fan_interactions"), router.Options{},
		router.Record{Offset: 0, Value: []byte(full), Key: []byte("k"),
			Headers: []router.Header{{Key: "traceparent", Value: []byte("t")}}},
		router.Record{Offset: 1, Value: []byte(full[:70])},
		router.Record{Offset: 2, Value: []byte(`{"event_time":1773482400}`)},
		router.Record{Offset: 3, Value: []byte(full)},
		router.Record{Offset: 4, Key: []byte("k")})
	must.Equal(t, "the bare event", summary(rows[2:3], "id", "email", schemas.ProblemsColumn, schemas.KeyColumn,
		schemas.HeadersColumn), "<nil> <nil> <nil> <nil> <nil>")
	must.Equal(t, "it needs no vault row", rows[2].vault == nil, true)
	must.Equal(t, "the tombstone's vault row", fmt.Sprintf("%v %v %s", rows[4].vault["email"],
		rows[4].vault[schemas.SubjectColumn], rows[4].vault[schemas.KeyColumn]), "<nil> <nil> k")
}
