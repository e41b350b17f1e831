package audit_test

import (
	"os"
	"path/filepath"
	"testing"
	"time"

	"bronzed/internal/inspect/audit"
	"bronzed/internal/lake/iceberg"
	"bronzed/internal/lake/ledger"
	"bronzed/schemas"
	"bronzed/test/harness/must"
)

func (l *lake) tables() *iceberg.Config {
	return &iceberg.Config{
		Stores:   l.stores(),
		Ledger:   ledger.New(l.main, l.contract.Name),
		Catalog:  iceberg.NewStoreCatalog(l.main),
		Root:     "file:///lake/",
		Contract: l.contract,
		Log:      quiet,
	}
}

// followedLake has entries 1 and 2, and a table of them.
func followedLake(t *testing.T) *lake {
	l := openLake(t, exemptSource)
	l.land(l.records(`{}`, `{}`))
	must.Get(iceberg.NewFollower(*l.tables()).Follow(t.Context(), time.Hour))
	return l
}

func (l *lake) auditTables() *audit.Report { return l.audit(audit.Config{Iceberg: l.tables()}) }

func TestATableMayLagButNotForLong(t *testing.T) {
	l := followedLake(t)
	wantText(t, l.auditTables(), "In Iceberg: file:///lake/iceberg/copy/copy, up to date: 2 rows in 1 file at entry 2")

	l.land(l.records(`{}`))
	report := l.auditTables()
	wantCodes(t, report)
	wantText(t, report, " behind: 2 rows")

	l.editEntry(3, func(e *ledger.Entry) { e.Time = e.Time.Add(-2 * iceberg.LongLag) })
	wantCodes(t, l.auditTables(), audit.IcebergBehind)
}

func TestATableThatDiffersFromTheLedger(t *testing.T) {
	t.Run("in a file's rows", func(t *testing.T) {
		l := followedLake(t)
		l.editEntry(2, func(e *ledger.Entry) { e.Batch.Files[0].Rows++ })
		wantText(t, l.auditTables(), string(audit.IcebergDiffers), "2 rows and", "but the ledger says 3 and")
	})

	t.Run("in a file's name", func(t *testing.T) {
		l := followedLake(t)
		l.settle()
		file := l.entry(2).Batch.Files[0]
		l.editEntry(2, func(e *ledger.Entry) { e.Batch.Files[0].Key += "2" })
		must.Succeed(t, os.Rename(l.path(file), l.path(file)+"2"))
		wantText(t, l.auditTables(), "lacks "+file.Key+"2", "has "+file.Key+" twice, or should not have it")
	})

	t.Run("in a file that is deleted since", func(t *testing.T) {
		l := followedLake(t)
		l.settle()
		file := l.entry(2).Batch.Files[0]
		l.event(ledger.KindRewrite, func(e *ledger.Entry) {
			e.Batch = new(ledger.Batch)
			e.Rewrite = &ledger.Rewrite{Cause: ledger.CauseExpire, Retired: []ledger.File{file}}
		})
		must.Succeed(t, os.Remove(l.path(file)))
		report := l.auditTables()
		wantCodes(t, report, audit.IcebergBehind)
		wantText(t, report, "which entry 3 has deleted")
	})

	t.Run("in a lost manifest", func(t *testing.T) {
		l := followedLake(t)
		manifests := must.Get(filepath.Glob(l.main.Path("iceberg/copy/copy/metadata/*.avro")))
		must.Succeed(t, os.Remove(manifests[0]))
		wantCodes(t, l.auditTables(), audit.IcebergUnreadable)
	})
}

func TestRowsOfALaneThatNoTableTakes(t *testing.T) {
	l := openLake(t, exemptSource)
	file := l.land(l.records(`{}`, `{}`)).Batch.Files[0]
	l.settle()
	tables := l.tables()
	tables.Contract = must.Get(schemas.Parse([]byte(
		`{name: copy, format: json, pii: none, fields: [{name: n, type: code}], lanes: [{name: renamed, table: one}]}`,
	)))
	report := l.audit(audit.Config{Iceberg: tables})
	wantCodes(t, report, audit.IcebergNoTable)
	wantText(t, report, "the lane main, which has 2 rows", "replay --reroute")

	l.event(ledger.KindRewrite, func(e *ledger.Entry) {
		e.Batch = new(ledger.Batch)
		e.Rewrite = &ledger.Rewrite{Cause: ledger.CauseExpire, Retired: []ledger.File{file}}
	})
	must.Succeed(t, os.Remove(l.path(file)))
	wantCodes(t, l.audit(audit.Config{Iceberg: tables}))
}
