package main

import (
	"encoding/hex"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"bronzed/internal/sandbox/standin"
	"bronzed/router/originals"
	"bronzed/test/harness/must"
)

const notesVault = "SILVER.SECURE.NOTES_VAULT"

// newExpiredLake has Lee's values everywhere, in rows that only Snowflake has. It also returns the others' addresses.
func newExpiredLake(t *testing.T, s shape) (l lake, account *standin.Server, kept []string) {
	l = newLakeWithTopic(t, "notes")
	account = l.useStandIn()
	t.Setenv("BRONZED_PACKS", "none")
	l.contract(s.yaml())
	call(t, "", "warehouse", "apply").expect(t, 0)

	records, kept := plant(s, rand.New(rand.NewPCG(1, 2)))
	l.produce(l.source, records...)
	l.do("run --until-caught-up")
	l.do("expire --yes --before 2999-01-01")

	before := strings.Join(vaultTableRows(t, account), "\n") // quarantine is not loaded
	return l, account, slices.DeleteFunc(kept, func(address string) bool { return !strings.Contains(before, address) })
}

// vaultTableRows returns them as text, with the keys and the headers decoded.
func vaultTableRows(t *testing.T, account *standin.Server) (rows []string) {
	for _, row := range must.Get(account.Exec(t.Context(), "SELECT * FROM "+notesVault)) {
		key := must.Get(hex.DecodeString(row["_KEY"]))
		headers := must.Get(originals.ParseHeaders([]byte(row["_HEADERS"])))
		rows = append(rows, fmt.Sprintf("%v %s %s", row, key, headers))
	}
	return rows
}

func wantLeeGoneFromSnowflake(t *testing.T, account *standin.Server, kept []string) {
	t.Helper()
	rows := vaultTableRows(t, account)
	for _, text := range slices.Concat(rows, account.Statements()) {
		must.Equal(t, "what is left", traceOfLee(text), "")
	}
	if len(kept) == 0 {
		t.Error("nobody else was in the table")
	}
	for _, address := range kept {
		must.Contain(t, strings.Join(rows, "\n"), address)
		if strings.Contains(strings.Join(account.Statements(), "\n"), address) {
			t.Errorf("a statement has %s", address)
		}
	}
}

func TestErasureLeavesNoTraceInTheRowsOfExpiredBatches(t *testing.T) {
	for _, name := range sortedKeys(shapes) {
		t.Run(name, func(t *testing.T) {
			l, account, kept := newExpiredLake(t, shapes[name])
			// Only Snowflake knows Lee's address, by which this file has to be found.
			mention := shapes[name].wrap(`"seats":1,"user":"kim","review":"` + leesAddress + `!"`)
			l.produce(l.source, record{value: mention})
			l.do("run --until-caught-up")

			said := l.do("erase --yes --subject lee --log.level debug", "addresses and numbers, and nothing else")
			l.wantNoTraceOfLee(said.stdout+said.stderr, nil)
			wantLeeGoneFromSnowflake(t, account, kept)
			l.do("audit --deep --warehouse")
		})
	}
}

func TestASecondErasureFinishesTheRowsOfExpiredBatches(t *testing.T) {
	l, account, kept := newExpiredLake(t, shapes["flat"])
	must.Get(account.Exec(t.Context(), `CREATE ROLE OFFICER; GRANT ROLE OFFICER TO USER ADMIN;
		GRANT ROLE BRONZED_LOADER TO ROLE OFFICER; GRANT SELECT, DELETE ON TABLE RAW.SPE.NOTES TO ROLE OFFICER;
		GRANT SELECT, DELETE ON TABLE `+notesVault+` TO ROLE OFFICER`))
	const erase = "erase --yes --events --admin.role officer --subject lee"

	// Lee's own rows go, and with them all that shows Lee's address and number.
	said := l.try(erase, "").expect(t, 1, "rows of expired batches", "Insufficient privileges", "run this again")
	must.Equal(t, "in the output", traceOfLee(said.stdout+said.stderr), "")

	must.Get(account.Exec(t.Context(), "GRANT UPDATE ON TABLE "+notesVault+" TO ROLE OFFICER"))
	l.do(erase)
	wantLeeGoneFromSnowflake(t, account, kept)
	l.do("audit --deep --warehouse")
}
