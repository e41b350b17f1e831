package e2e

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kgo"

	"bronzed/test/harness"
	"bronzed/test/harness/must"
)

const (
	notesContract = "name: notes\nformat: json\nfields: [{name: note, type: string, required: true}]\n"
	notesTable    = "DEV_RAW.SPE.NOTES"
	notesVault    = "DEV_SILVER.SECURE.NOTES_VAULT"
)

// newNotesAccount has a source that marks no PII, and only its bronze table, as an upgrade leaves it.
func newNotesAccount(t *testing.T, loader string) account {
	t.Helper()
	a := newAccount(newSite(t, "notes", ""), loader)
	a.Set("packs", "none")
	a.Set("schemas.dir", t.TempDir())
	a.Set("batch.max_age", "1s")
	a.CreateTopic(a.Topic(), 1)

	path := filepath.Join(a.Settings["schemas.dir"], "notes.yaml")
	must.Succeed(t, os.WriteFile(path, []byte(notesContract+"pii: none\n"), 0o600))
	a.Expect("warehouse apply", 0)
	must.Succeed(t, os.WriteFile(path, []byte(notesContract), 0o600))
	return a
}

func (a account) sendNotes(messages ...string) {
	client := a.NewClient()
	for _, message := range messages {
		must.Succeed(a.T, client.ProduceSync(a.T.Context(), kgo.StringRecord(message)).FirstErr())
	}
}

func (a account) awaitRows(table string, rows int) {
	a.T.Helper()
	harness.Eventually(a.T, fmt.Sprint(table, " has ", rows, " rows"), func() bool {
		return a.sql("SELECT COUNT(*) AS N FROM "+table) == fmt.Sprintf("[map[N:%d]]", rows)
	})
}

func TestOnlyTheVaultsFilesWaitForItsTable(t *testing.T) {
	for _, loader := range []string{"put", "snowpipe", "auto_ingest"} {
		t.Run(loader, func(t *testing.T) {
			t.Parallel()
			a := newNotesAccount(t, loader)
			a.sendNotes(`{"note":"plain"}`, `{"other":"plain"}`, `{"other":"ask quenby@mail.example"}`)
			a.Expect("run --until-caught-up", 0)
			a.awaitRows(notesTable, 1)

			a.sendNotes(`{"note":"ask quenby@mail.example"}`)
			a.Expect("run --until-caught-up --loader.wait 3s", 1, "the vault's files wait", "warehouse apply")

			// Another process takes the waiting batch over, and loads a later one past it.
			a.StartProgram("run")
			a.awaitRows(notesTable, 2)
			a.sendNotes(`{"note":"later"}`)
			a.awaitRows(notesTable, 3)
			a.Expect("doctor", 1, "warning +pipe +"+notesVault+"_PIPE .*the vault's files wait", "ok +grants")
			a.Expect("audit --deep --warehouse", 0, `In Snowflake: \d rows`)
			a.Expect("status --loader.overdue_after 1s", 1, "`bronzed warehouse apply` creates the table")

			a.Expect("warehouse apply", 0)
			a.awaitRows(notesVault, 1)
			harness.Eventually(t, "each batch has its receipt", func() bool {
				return len(must.Get(a.Lake().Pending(t.Context()))) == 0
			})
			a.Expect("doctor", 0)
			a.Expect("audit --deep --warehouse", 0, "In Snowflake: 4 rows of 4 files; 0 files on the way")
			if strings.Contains(a.sql("SELECT * FROM "+notesTable)+a.Log(), "quenby") {
				t.Error("bronze or the log has the address")
			}

			offsets := a.queryModels("SELECT (SELECT list(_offset) FROM raw.spe.notes_quarantine) AS main, " +
				"(SELECT list(_offset) FROM silver.secure.notes_vault_quarantine) AS vault")
			must.Equal(t, "the sandbox's quarantines", offsets, "[map[main:[1] vault:[2]]]")
		})
	}
}
