package schemas_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"bronzed/packs/studio"
	"bronzed/schemas"
	"bronzed/test/harness/must"
)

func TestEmbeddedContracts(t *testing.T) {
	catalog, err := studio.Catalog("")
	if err != nil {
		t.Fatal(err)
	}
	var got []string
	for _, name := range catalog.Names() {
		line := name + " " + catalog[name].Table
		for _, lane := range catalog[name].Lanes() {
			line += " " + lane.Name + map[bool]string{true: "*"}[lane.InVault]
		}
		got = append(got, line)
	}
	const want = `box_office GLOBAL_BOX_OFFICE main vault* quarantine* quarantine
fan_interactions FAN_INTERACTIONS_STREAM verified guest vault* quarantine*
marketing_spend MARKETING_SPEND main vault* quarantine* quarantine
title_metadata TITLE_METADATA_CATALOG main vault* quarantine* quarantine`
	if strings.Join(got, "\n") != want {
		t.Errorf("got:\n%s\nwant:\n%s", strings.Join(got, "\n"), want)
	}
}

var faultyContracts = []struct{ text, want string }{
	{``, "empty"},
	{`{name: a, format: json, feilds: []}`, "feilds"},
	{"name: a\nformat: csv\n---\nname: b\n", "more than one"},
	{`{name: ../a, format: json}`, `name "../a"`},
	{`{name: a, format: xml}`, `format is "xml"`},
	{`{name: a, format: json, table: "x;y"}`, "table"},
	{`{name: a, format: json, key: id}`, `key names "id"`},

	{`{name: a, format: json, fields: [{name: _row, type: string}]}`, `field "_row"`},
	{`{name: a, format: json, fields: [{name: raw_json, type: string}]}`, "has that column already"},
	{
		`{name: a, format: json, fields: [{name: f5006, type: string}, {name: f36581, type: string}]}`,
		"f5006 and f36581 get the same Parquet field id",
	},
	{`{name: a, format: json, fields: [{name: x, type: money}]}`, `type is "money"`},
	{`{name: a, format: json, fields: [{name: x, type: integer, pii: phone}]}`, "must be string"},
	{`{name: a, format: json, fields: [{name: x, type: string, pii: true}]}`, `pii is "true"`},
	{`{name: a, format: json, fields: [{name: a_b, type: code}, {name: ab, type: code}]}`, "both answer to"},
	{`{name: a, format: json, fields: [{name: x, type: code, aliases: ["*_x"]}]}`, "alias of a PII field"},
	{`{name: a, format: json, fields: [{name: x, type: code, known: [lower]}]}`, "upper-case"},
	{`{name: a, format: json, fields: [{name: x, type: code, required_in: [gold]}]}`, "not among the lanes"},
	{`{name: a, format: json, lanes: [{name: vault}]}`, "taken"},
	{`{name: a, format: json, lanes: [{name: x}, {name: y}]}`, "needs a `when`"},
	{`{name: a, format: json, lanes: [{name: x, when: {field: f, in: [A]}}, {name: y}]}`, "not among the fields"},
	{`{name: a, format: json, pii: {tokenise_undeclared: true}}`, "need a field that is marked pii"},
	{`{name: a, format: csv, dialect: {legacy_encoding: koi8-r}}`, "set `encoding` under `producers`"},
	{
		`{name: a, format: csv, producers: [{key: k, dialect: {legacy_encoding: koi8-r}}]}`,
		"set `encoding` under `producers`",
	},
	{`{name: a, format: csv, fields: [{name: x, type: string, separator: ","}]}`, "only for a list"},
	{`{name: a, format: csv, fields: [{name: x, type: integer, unit: ms}]}`, "only for a date or a timestamp"},
	{`{name: a, format: csv, fields: [{name: x, type: date, unit: weeks}]}`, `unit is "weeks"`},
	{`{name: a, format: json, topic: "shop.*"}`, "one topic's name"},
	{`{name: a, format: csv, envelope: debezium}`, "no envelope"},
	{`{name: a, format: json, key: [x, x], fields: [{name: x, type: code}]}`, "x twice"},
	{`{name: a, format: json, key: x, fields: [{name: x, type: code, default: A}]}`, "has a default"},
	{`{name: a, format: json, fields: [{name: x, type: string, aliases: [traits.name]}]}`, "`path: traits.name`"},
	{`{name: a, format: json, fields: [{name: x, type: string, path: a.b, aliases: [c]}]}`, "not under aliases"},
	{`{name: a, format: json, fields: [{name: x, type: string, path: a..b}]}`, "write it like"},
	{`{name: a, format: json, fields: [{name: x, type: string, path: $.a}]}`, "leave out the $"},
	{`{name: a, format: json, fields: [{name: x, type: string, path: $headers}]}`, "name one header"},
	{`{name: a, format: json, fields: [{name: x, type: string, path: $event.op}]}`, "with an envelope"},
	{`{name: a, format: json, fields: [{name: x, type: string, path: "a[].b"}]}`, "must be list or json"},
	{`{name: a, format: json, fields: [{name: x, type: code, path: a}, {name: x, type: code, path: b}]}`, "two fields"},
	{
		`{name: a, format: json, fields: [{name: p, type: string, pii: text}, {name: x, type: code, path: p.b}]}`,
		"inside",
	},
	{
		`{name: a, format: json, fields: [{name: p, type: string, pii: text}, {name: x, type: code, path: a.p}]}`,
		"marks",
	},
	{
		`{name: a, format: json, fields: [{name: p, type: string, pii: text, path: $key},
			{name: x, type: code, path: $key.a}]}`,
		"marks",
	},
	{`{name: a, format: json, fields: [{name: x, type: float, scale: 2}]}`, "only for a decimal"},
	{`{name: a, format: json, fields: [{name: x, type: decimal, scale: 38}]}`, "from 0 to 37"},
	{`{name: a, format: json, fields: [{name: x, type: decimal, encoding: base64}]}`, "scale too"},
	{`{name: a, format: json, fields: [{name: x, type: code, required: true, default: A}]}`, "no default"},
	{`{name: a, format: csv, dialect: {encoding: klingon}}`, "not an encoding"},
	{`{name: a, format: csv, producers: [{header: from, dialect: {dates: dmy}}]}`, "a header and its value"},
	{`{name: a, format: csv, producers: [{key: k, dialect: {dates: "dd/mm/yyyy", separator: ";;"}}]}`, "dialect.dates"},
}

func TestAFaultyContractSaysWhatIsWrong(t *testing.T) {
	for _, tc := range faultyContracts {
		if _, err := schemas.Parse([]byte(tc.text)); err == nil || !strings.Contains(err.Error(), tc.want) {
			t.Errorf("%s: got %v, want %q", tc.text, err, tc.want)
		}
	}
}

func TestAPathIsWrittenAsItIsRead(t *testing.T) {
	for _, text := range []string{
		"a", "a.b c[0][].d", `a["b.c"]`, `["$key"].x`, `[""]`, "$email",
		"$key", "$key.a", `$headers["a.b"]`, "$event.op",
	} {
		must.Equal(t, "the path", must.Get(schemas.ParsePath(text)).String(), text)
	}
}

func folder(t *testing.T, files map[string]string) string {
	t.Helper()
	dir := t.TempDir()
	for name, content := range files {
		if err := os.WriteFile(filepath.Join(dir, name), []byte(content), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	return dir
}

func TestAFolderAddsAndReplaces(t *testing.T) {
	catalog, err := studio.Catalog(folder(t, map[string]string{
		"new.yml":   "\ufeffname: extra\r\nformat: csv\r\n",
		"mine.yaml": "{name: box_office, format: json}",
		"README.md": "no contract",
	}))
	if err != nil || len(catalog) != 5 || catalog["box_office"].Format != schemas.FormatJSON ||
		catalog["extra"].Table != "EXTRA" {
		t.Errorf("got %v, %v", catalog.Names(), err)
	}
}

func TestAnExtensionMayBeInAnyCase(t *testing.T) {
	catalog, err := studio.Catalog(folder(t, map[string]string{
		"A.YAML": "{name: a, format: csv}", "b.Yml": "{name: b, format: csv}",
	}))
	if err != nil || catalog["a"] == nil || catalog["b"] == nil {
		t.Errorf("got %v, %v", catalog.Names(), err)
	}
}

func TestAFolderReportsEveryFault(t *testing.T) {
	for want, files := range map[string]map[string]string{
		`a.yaml: name "A"|a.yaml: format is ""|b.yaml: the contract is empty`: {"a.yaml": "name: A", "b.yaml": ""},
		"is also named":      {"a.yaml": "{name: a, format: csv}", "b.yaml": "{name: a, format: csv}"},
		"both land in table": {"a.yaml": "{name: a, format: csv, table: marketing_spend}"},
	} {
		_, err := studio.Catalog(folder(t, files))
		for part := range strings.SplitSeq(want, "|") {
			if !strings.Contains(fmt.Sprint(err), part) {
				t.Errorf("got %v, want %q", err, part)
			}
		}
	}
}

func TestWhichNamesArePersonal(t *testing.T) {
	catalog, err := studio.Catalog("")
	if err != nil {
		t.Fatal(err)
	}
	for want, names := range map[schemas.PII]string{
		schemas.PIIEmail: "email,EMAIL,e-mail,eMail,EMAİL,emailAddress,email2,work_email,WORK E-MAIL," +
			"friendEmail,backup_email_2,user.email",
		schemas.PIIPhone: "phone,Mobile,homePhone,phone_2,Phone Number,phone_no,phoneNum," +
			"contactMobile,phone_home,homephone,billing_tel,Phone #,$phone,billing_phone_number",
		schemas.PIIIP: "ip,IP,clientIP,ClientIPAddress,ip_address,X-Forwarded-For," +
			"ips,clientip,client_ip_addr,x-real-ip",
		"": "zip,is_mobile,membership,voicemail,email_verified,microphone,hotel,,#2",
	} {
		for name := range strings.SplitSeq(names, ",") {
			if got := catalog["fan_interactions"].Match(name).PII; got != want {
				t.Errorf("%q is %q, want %q", name, got, want)
			}
		}
	}
}
