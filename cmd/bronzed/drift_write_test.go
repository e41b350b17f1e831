package main

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"bronzed/test/harness/must"
)

func (l lake) contractText() string {
	return string(must.Get(os.ReadFile(filepath.Join(os.Getenv("BRONZED_SCHEMAS_DIR"), l.source+".yaml"))))
}

func TestWriteAddsWhatTheStoredValuesShow(t *testing.T) {
	const top = `# Ours.
name: notes
format: json
fields:
    - {name: who, type: string, pii: text, path: traits.name}  # kept
    - name: skus
      type: list
      path: cart[].sku
`
	const bottom = "\n# Expected.\nextra: [colour]\n"
	l := newLake(t, "notes")
	l.contract(top + bottom)
	l.do("import " + l.write("a.jsonl", `{"traits":{"name":"Ann","plan":"pro"},"cart":[{"sku":"a","size":"M"}],`+
		`"seen_at":1773482400123,"reply":"quenby@mail.example","geo":{"city":"Leeds","ip":"203.0.113.9"},`+
		`"lines":[{"n":1}]}`))

	advised := l.try("drift", "").expect(t, 1).stdout
	r := l.do("drift --write", "Added 7 fields", "This exposes", "seen_at", "--allow-unmarked", "No drift")
	added, isAtEnd := strings.CutSuffix(strings.TrimPrefix(l.contractText(), top), bottom)
	must.Equal(t, "the layout is kept", isAtEnd, true)
	must.Contain(t, added, "    - {name: traits_plan, type: string, path: traits.plan}\n",
		`{name: cart_size, type: list, path: "cart[].size"}`, "{name: seen_at, type: timestamp, unit: ms}",
		"{name: reply, type: string, pii: email,", "pii: ip, path: geo.ip}", "{name: lines, type: json}")
	for line := range strings.Lines(added) {
		must.Contain(t, advised, strings.TrimSpace(line))
	}
	if strings.Contains(advised+r.stdout+added, "quenby") {
		t.Error("a value is quoted")
	}

	l.do("drift --write", "Added no field", "No drift")
	l.do("replay --reroute --allow-unmarked")
	must.Equal(t, "the row", l.rows("traits_plan", "geo_city")[0], "main 1.0 pro Leeds")
}

func TestWriteKeepsEachLayout(t *testing.T) {
	const a, b = "{name: a, type: code, known: [A]}", "{name: b, type: integer}"
	for before, after := range map[string]string{
		"{name: notes, format: json, fields: [" + a + "]}":      "[" + a + ", " + b + "]}",
		"name: notes\nformat: json\nfields: [" + a + ", # x\n]": b,
		"name: notes\r\nformat: json\r\nfields:\r\n- " + a:      a + "\r\n- " + b,
	} {
		l := newLake(t, "notes")
		l.contract(before)
		l.do("import " + l.write("a.jsonl", `{"b":1}`))
		l.do("drift --write")
		must.Contain(t, l.contractText(), after)
	}
}

func TestWriteInfersFromTheCellsOfADump(t *testing.T) {
	l := newLake(t, "notes")
	l.contract("name: notes\nformat: csv\nfields:\n- {name: a, type: string}\n")
	l.do("import " + l.write("a.csv", "a;Net sales;Store\nx;1.234,50;007\n"))
	l.do("drift --write", "{name: net_sales, type: decimal}", "{name: store, type: string}")
}

func TestWriteMakesNoBreakingChange(t *testing.T) {
	l := newLake(t, "notes")
	l.contract("name: notes\nformat: json\nfields:\n- {name: a, type: string}\n")
	l.do("import " + l.write("a.jsonl", `{"b":1,"email":"ann@mail.example"}`))
	l.try("drift --write", "").expect(t, 1, "Added 1 field", "Left out email: it looks personal", "pii: email")
	if strings.Contains(l.contractText(), "email") {
		t.Error(l.contractText())
	}
}

func TestWithoutTheVaultDriftAdvisesAndDoesNotWrite(t *testing.T) {
	const contract = "name: notes\nformat: json\nfields:\n- {name: phone, type: string, pii: phone}\n"
	l := newLake(t, "notes")
	l.contract(contract)
	l.do("import " + l.write("a.jsonl", `{"sent_at":1773482400,"email":"ann@mail.example"}`))
	elsewhere := " --vault.url " + t.TempDir()
	l.try("drift"+elsewhere, "").expect(t, 1, "goes by their names", "sent_at, type: timestamp", "pii: email")
	l.try("drift --write"+elsewhere, "").expect(t, 1, "read the rows")
	must.Equal(t, "the contract", l.contractText(), contract)
}

func TestAnEmbeddedContractHasNoFileToWrite(t *testing.T) {
	newLake(t, "fan_interactions").try("drift --write", "").expect(t, 2, "copy it there")
}

func TestDriftPassesItsSettingsToTheCommandsThatItAdvises(t *testing.T) {
	l := newLake(t, "notes")
	l.contract("name: notes\nformat: json\nfields:\n- {name: a, type: string}\n")
	l.do("import " + l.write("a.jsonl", `{"b":1}`))
	l.write("it's.yaml", "{}")
	dir := " --schemas.dir " + os.Getenv("BRONZED_SCHEMAS_DIR")
	quoted := ` --config 'it'\''s.yaml'` + dir + "`"
	want := []string{"`bronzed warehouse apply" + quoted, "`bronzed replay --reroute --source notes" + quoted}

	if said := l.try("drift", "").expect(t, 1, "replay --reroute").stdout; strings.Contains(said, "warehouse apply") {
		t.Errorf("with no loader, it advises on Snowflake:\n%s", said)
	}

	t.Setenv("BRONZED_LOADER_KIND", "snowpipe")
	l.try("drift --since 2d --config it's.yaml"+dir, "").expect(t, 1, want...)
	l.do("drift --write --config it's.yaml"+dir, want...)
	t.Setenv("BRONZED_LOADER_KIND", "none")
	l.do("replay --reroute --config it's.yaml" + dir)
}
