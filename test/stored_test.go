package test

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"testing"

	"bronzed/internal/inspect/audit"
	"bronzed/internal/lake/files/readback"
	"bronzed/internal/lake/ledger"
	"bronzed/internal/repair/rewrite"
	"bronzed/internal/vault"
	"bronzed/packs/studio"
	"bronzed/router"
	"bronzed/router/erasure"
	"bronzed/router/originals"
	"bronzed/router/reject"
	"bronzed/schemas"
	"bronzed/test/harness"
	"bronzed/test/harness/landed"
	"bronzed/test/harness/must"
)

// Each folder testdata/format-N holds what a release stored: a contract, both stores,
// and in sent.json the messages that they came from. They are never rewritten,
// and every later release must open them whole.
func TestEveryStoredFormatStillOpens(t *testing.T) {
	for version := 1; version <= ledger.FormatVersion; version++ {
		dir := filepath.Join("testdata", fmt.Sprint("format-", version))
		contract := must.Get(must.Get(studio.Catalog(dir)).Source("sample"))
		stores := landed.DiskStores(dir)
		lake := must.Get(landed.Read(t.Context(), stores, contract.Name))
		if err := lake.Audit(t.Context()); err != nil {
			t.Error(err)
		}

		var sent map[string]string // by offset
		if err := json.Unmarshal(must.Get(os.ReadFile(dir+"/sent.json")), &sent); err != nil {
			t.Fatal(err)
		}
		if got := restoreAll(t, lake, contract); !reflect.DeepEqual(got, sent) {
			t.Errorf("format %d restores to\n%q\nwant\n%q", version, got, sent)
		}
	}
}

func copyOfSample(t *testing.T, version int) *harness.Source {
	t.Helper()
	source := harness.NewSource(t, "sample", "127.0.0.1:1")
	must.Succeed(t, os.CopyFS(source.Dir, os.DirFS(filepath.Join("testdata", fmt.Sprint("format-", version)))))
	source.Contract = must.Get(must.Get(studio.Catalog(source.Dir)).Source("sample"))
	return source
}

// The third sample has merged files, a split, a re-route of the pieces, and an Iceberg table with kept files.
func TestAStoredIcebergTableStillOpens(t *testing.T) {
	source := copyOfSample(t, 3)
	source.Set("iceberg.catalog", "store")
	cfg := must.Get(source.Setup("audit", nil).Audit(t.Context(), false))
	cfg.Ends = nil
	report := must.Get(audit.Run(t.Context(), cfg))

	must.Succeed(t, report.Err())
	must.Equal(t, "rows in the table", report.Iceberg[0].Rows, report.Rows["first"]+report.Rows["rest"])
	must.Equal(t, "merged and kept files", [2]int64{report.MergedFiles, report.KeptFiles}, [2]int64{3, 6})
}

func TestTheEarlierFormatsCanBeCompacted(t *testing.T) {
	for version := 1; version <= 2; version++ {
		source := copyOfSample(t, version)
		before := restoreAll(t, source.Lake(), source.Contract)

		done := must.Get(rewrite.Compact(t.Context(), source.Repair(source.Setup("compact", nil))))
		lake := source.Lake()
		must.Succeed(t, lake.Audit(t.Context()))
		if after := restoreAll(t, lake, source.Contract); !reflect.DeepEqual(after, before) {
			t.Errorf("format %d restores to\n%q\nwant\n%q", version, after, before)
		}
		must.Equal(t, fmt.Sprintf("the format after %+v", done), source.LastEntry().Format, 3)
	}
}

// A change to how the hashes are made would let erased people back in.
func TestAStoredSuppressionStillHolds(t *testing.T) {
	const dir = "testdata/format-2"
	contract := must.Get(must.Get(studio.Catalog(dir)).Source("sample"))
	stores := landed.DiskStores(dir)
	l := ledger.New(stores.Main, contract.Name)
	erased := must.Get(vault.New(stores, l, true).Suppressions(t.Context(), must.Get(l.Last(t.Context()))))

	m := erasure.NewMatcher(erased.ForBatch(nil))
	for name, want := range map[erasure.Name]bool{
		{Kind: erasure.ID, Value: "5"}:                   true,
		{Kind: erasure.Email, Value: "eve@mail.example"}: true,
		{Kind: erasure.ID, Value: "4"}:                   false,
	} {
		row := erasure.Evidence{Mentions: []erasure.Name{name}, IsOpen: true}
		if got := m.Match(erasure.Place{}, &row); got.Events != want {
			t.Errorf("%v gives %+v", name, got)
		}
	}
}

// restoreAll also routes each message again, and demands the tokens that were stored.
func restoreAll(t *testing.T, lake *landed.Lake, contract *schemas.Contract) map[string]string {
	t.Helper()
	rows := map[string]map[string]any{}
	vaultRows := map[string]map[string]any{}
	for _, file := range lake.Files() {
		into := map[bool]map[string]map[string]any{false: rows, true: vaultRows}[file.Lane == schemas.VaultLane]
		err := lake.EachRow(t.Context(), file, func(row readback.Row) error {
			into[fmt.Sprint(row.Get(schemas.OffsetColumn))] = row.Map()
			return nil
		})
		if err != nil {
			t.Fatal(err)
		}
	}

	r := must.Get(router.New(contract, router.Options{TokenKey: make([]byte, 32)}))
	restored := map[string]string{}
	for offset, row := range rows {
		if row[schemas.ReasonColumn] == reject.Erased {
			continue
		}
		if payload, quarantined := row[schemas.PayloadColumn].([]byte); quarantined {
			restored[offset] = string(payload)
			continue
		}
		message := []byte(row[schemas.RawJSONColumn].(string))
		if vaulted := vaultRows[offset]; vaulted != nil {
			column := func(name string) []byte { return []byte(vaulted[name].(string)) }
			var err error
			message, _, err = originals.RestoreStored(message, column(schemas.EditsColumn), column)
			must.Succeed(t, err)
		}
		restored[offset] = string(message)
		for again := range r.Route([]router.Record{{Value: message}}) {
			lane := slices.IndexFunc(contract.Lanes(), func(l schemas.Lane) bool {
				return l.Name == row[schemas.LaneColumn]
			})
			got := contract.Lanes()[lane].Decode(&again.Lanes[lane])[0]
			for _, field := range append(contract.Fields, schemas.Field{Name: schemas.RawJSONColumn}) {
				if !reflect.DeepEqual(got[field.Name], row[field.Name]) {
					t.Errorf("offset %s: %s was stored as %v, and would now be %v", offset, field.Name, row[field.Name],
						got[field.Name])
				}
			}
		}
	}
	return restored
}
