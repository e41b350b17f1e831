//go:build synctests

package sim

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"bronzed/internal/repair/backfill"
	"bronzed/internal/repair/rewrite"
	"bronzed/internal/sandbox/standin"
	"bronzed/internal/snowflake/loader"
	"bronzed/schemas"
	"bronzed/test/harness/effort"
	"bronzed/test/harness/landed"
	"bronzed/test/harness/must"
	"bronzed/test/harness/standintest"
)

// The loaders have their default timing here, as the clock costs nothing.
const (
	poll      = 10 * time.Second
	loadDelay = 90 * time.Second
)

var (
	overdueAfter = effort.Size(time.Hour, 15*time.Minute)
	everyLoader  = []string{loader.KindSnowpipe, loader.KindAutoIngest, loader.KindPut}
)

// account is a world's Snowflake, set up as `warehouse apply` does.
type account struct {
	*world
	*standin.Server
	kind string
}

// withAccount runs a scenario in a world with a loader.
func withAccount(t *testing.T, kind string, seed uint64, scenario func(*account) error) {
	t.Helper()
	synctest.Test(t, func(t *testing.T) {
		a := &account{world: newWorld(t), kind: kind}
		a.account = a
		a.healWithin = time.Hour
		if kind == loader.KindPut {
			a.UseDisk()
		}
		a.Server = standintest.Start(a.Source, standintest.Options{
			Loader:      kind,
			Environment: "sim",
			Seed:        seed,
			LoadDelay:   loadDelay,
		})
		a.Set("loader.poll", poll)
		a.Set("loader.overdue_after", overdueAfter)

		err := a.Apply(t.Context(), a.Contract, nil)
		if err == nil {
			err = scenario(a)
		}
		if err != nil {
			t.Fatalf("%s, seed %d: %v", kind, seed, err)
		}
	})
}

func withEachLoader(t *testing.T, scenario func(*account) error) {
	t.Helper()
	for _, kind := range loadersFor(t) {
		t.Run(kind, func(t *testing.T) { withAccount(t, kind, 1, scenario) })
	}
}

// loadersFor returns them all. Under the race detector, the tests take turns with them.
func loadersFor(t *testing.T) []string {
	return effort.Size(everyLoader, everyLoader[len(t.Name())%len(everyLoader):][:1])
}

// healLostNotifications is heal, with the step that an operator takes when told of overdue files.
func (a *account) healLostNotifications() error {
	if a.kind == loader.KindAutoIngest {
		if _, err := backfill.Refill(a.T.Context(), a.repairs(nil), rewrite.Choice{}); err != nil {
			return err
		}
	}
	return a.healAfterADay()
}

// healAfterADay lets a copy that a dead process has left in a stage grow old enough to be removed.
func (a *account) healAfterADay() error {
	if a.kind == loader.KindPut {
		a.producer.Close() // whose timers would tick through the wait
		time.Sleep(24 * time.Hour)
	}
	return a.healAfterCompactions()
}

// column returns one column of a query's result.
func (a *account) column(query string) (values []string) {
	for _, row := range must.Get(a.Exec(a.T.Context(), query)) {
		for _, value := range row {
			values = append(values, value)
		}
	}
	slices.Sort(values)
	return values
}

// check demands each event once in each table, by what was sent; a receipt for
// each file; empty internal stages; and an audit that agrees.
func (a *account) check(lake *landed.Lake) error {
	var serials, addresses []string
	for serial := range a.sent {
		serials = append(serials, slices.Repeat([]string{fmt.Sprint(serial)}, a.lanesOf(serial)["main"])...)
		addresses = append(addresses, slices.Repeat([]string{addressOf(serial)}, a.lanesOf(serial)["vault"])...)
	}
	for query, want := range map[string][]string{
		"SELECT SERIAL FROM SIM_RAW.SPE.EVENTS":            serials,
		"SELECT EMAIL FROM SIM_SILVER.SECURE.EVENTS_VAULT": addresses,
	} {
		if got := a.column(query); !slices.Equal(got, slices.Sorted(slices.Values(want))) {
			return fmt.Errorf("%s gives %v, and %d events were sent", query, got, a.sent)
		}
	}
	if a.kind == loader.KindPut {
		if staged := a.column("LIST @SIM_SILVER.SECURE.EVENTS_VAULT_STAGE"); len(staged) > 0 {
			return fmt.Errorf("the vault's stage still holds %v", staged)
		}
	}
	receipts := a.receipts()
	for _, file := range lake.Files() {
		if _, found := receipts[file.Key]; found == (file.Lane == schemas.QuarantineLane) {
			return fmt.Errorf("it is %t that a receipt names %s", found, file.Key)
		}
	}
	if strings.Contains(a.Log(), "@mail.example") {
		return errors.New("the log has an e-mail address")
	}
	return a.AuditWarehouse().Err()
}

// receipts returns the evidence for each file that a receipt names.
func (a *account) receipts() map[string]string {
	evidence := map[string]string{}
	lake := a.Lake()
	for _, entry := range lake.Entries {
		if must.Get(lake.Ledger.HasReceipt(a.T.Context(), entry.Number)) {
			for _, load := range must.Get(lake.Ledger.Receipt(a.T.Context(), entry.Number)).Loads {
				evidence[load.Key] = load.Evidence
			}
		}
	}
	return evidence
}

// sendBatch sends events for every lane, and gives a running daemon time to publish them.
func (a *account) sendBatch() {
	for i := range 7 {
		a.send(i % partitions)
	}
	time.Sleep(2 * sessionTimeout)
}
