//go:build synctests

package sim

import (
	"errors"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"bronzed/internal/inspect/audit"
	"bronzed/internal/sandbox/standin"
	"bronzed/internal/snowflake"
	"bronzed/internal/snowflake/loader"
	"bronzed/test/harness"
	"bronzed/test/harness/faulty"
)

// isOfLoading tells the calls of the commit's last step.
func isOfLoading(call faulty.Call) bool {
	return call.Method == "HTTP" || call.Method == "Delete" ||
		call.Method == "Create" && strings.Contains(call.Key, "/receipts/")
}

// Dying before a call is dying after the one before it, so this covers both.
func TestDeathAfterEachStepOfLoading(t *testing.T) {
	for _, kind := range loadersFor(t) {
		t.Run(kind, func(t *testing.T) {
			t.Parallel()
			var hits []string
			for n := int64(1); n == 1 || hits[len(hits)-1] != ""; n++ {
				withAccount(t, kind, 1, func(a *account) error {
					hits = append(hits, a.dieAtStep(n))
					return a.heal()
				})
			}
			for step, want := range map[string]bool{
				"login-request": true, "query-request": true, "insertFiles": kind != loader.KindAutoIngest,
				"insertReport": true, "/receipts/": true, "draft.json": true,
			} {
				if was := strings.Contains(strings.Join(hits, " "), step); was != want {
					t.Errorf("it is %t that a process died at %s; the steps were %v", was, step, hits)
				}
			}
		})
	}
}

// dieAtStep returns the call after which the daemon died, or "" if it made fewer.
func (a *account) dieAtStep(n int64) string {
	var steps atomic.Int64
	var last, hit atomic.Value
	a.sendBatch()
	_ = a.start("victim", true, func(p *harness.Process, call faulty.Call) error {
		// Of a run of polls, one stands for all.
		if isOfLoading(call) && (last.Swap(call.Key) != "insertReport" || call.Key != "insertReport") &&
			steps.Add(1) == n {
			hit.Store(call.Key)
			defer p.Kill()
		}
		return call.Do()
	}).Wait()
	key, _ := hit.Load().(string)
	return key
}

func TestLoadingThroughAStorm(t *testing.T) {
	for _, kind := range loadersFor(t) {
		t.Run(kind, func(t *testing.T) {
			t.Parallel()
			refusals := map[string]bool{}
			for seed := range uint64(max(1, *schedules/50)) {
				withAccount(t, kind, seed, func(a *account) error {
					a.storm(rand.New(rand.NewPCG(seed, 5)))
					for call := range a.Calls() {
						refusals[call[strings.LastIndex(call, " ")+1:]] = true
					}
					return a.healLostNotifications()
				})
			}
			if !refusals["401"] || !refusals["429"] || !refusals["500"] || refusals["telemetry"] {
				t.Errorf("the calls and refusals were %v", refusals)
			}
		})
	}
}

// storm runs two daemons, and kills one now and then, while Snowflake misbehaves.
// They also compact, and keep an Iceberg table.
func (a *account) storm(dice *rand.Rand) {
	a.Set("compaction.every", time.Minute)
	a.Set("iceberg.catalog", "store")
	a.Set("iceberg.grace", 20*time.Second)
	daemons := []*harness.Process{a.run("a"), a.run("b")}
	for round := range 12 {
		a.SetFaults(standin.Faults{
			Rate: 0.3, Down: dice.IntN(6) == 0, Stalled: dice.IntN(6) == 0, LoseReports: dice.IntN(3) == 0,
			LoseNotifications: dice.IntN(6) == 0,
		})
		a.sendBatch()
		time.Sleep(time.Duration(dice.IntN(90)) * time.Second)
		if i := dice.IntN(4); i < len(daemons) {
			crash(daemons[i])
			daemons[i] = a.run(fmt.Sprint("restarted-", round))
		}
	}
	a.SetFaults(standin.Faults{})
	for _, p := range daemons {
		if err := p.TryStop(); err != nil {
			a.T.Errorf("a daemon failed: %v", err)
		}
	}
}

func TestAnOutageStopsNoIngestion(t *testing.T) {
	withEachLoader(t, func(a *account) error {
		a.SetFaults(standin.Faults{Down: true})
		p := a.run("daemon")
		for range 5 {
			a.sendBatch()
		}
		stopped := time.Now()
		if err := p.TryStop(); err != nil || time.Since(stopped) > 30*time.Second {
			return fmt.Errorf("stopping took %s: %w", time.Since(stopped), err)
		}
		rows := a.Lake().RowCounts()
		receipts := a.receipts()
		if rows["main"] != 30 || len(receipts) > 0 {
			return fmt.Errorf("in the outage, rows are %v and receipts %v", rows, receipts)
		}
		a.SetFaults(standin.Faults{})
		return a.heal()
	})
}

func (a *account) healWithEvidence(want string) error {
	if err := a.heal(); err != nil {
		return err
	}
	if got := slices.Compact(slices.Collect(maps.Values(a.receipts()))); !slices.Equal(got, []string{want}) {
		return fmt.Errorf("the receipts rest on %v, want %s", got, want)
	}
	return nil
}

// A warehouse costs by the minute, so a load that goes well must not wake it.
func TestAHealthyLoadRestsOnTheReportAlone(t *testing.T) {
	withEachLoader(t, func(a *account) error {
		p := a.run("healthy")
		defer crash(p)
		a.sendBatch()
		time.Sleep(loadDelay + 2*poll)
		sql := strings.Join(a.Statements(), "\n")
		if strings.Contains(sql, "SELECT _SOURCE_FILE, ROW_COUNT") || a.Calls()["loadHistoryScan"] > 0 {
			return fmt.Errorf("it looked in a table or the history: %v", a.Calls())
		}
		return a.healWithEvidence("report")
	})
}

// dieUnconfirmed leaves a batch that is loaded, and has no receipt.
func (a *account) dieUnconfirmed() {
	a.sendBatch()
	_ = a.start("victim", true, func(p *harness.Process, call faulty.Call) error {
		if call.Method == "Create" && strings.Contains(call.Key, "/receipts/") {
			p.Kill()
			return harness.ErrKilled
		}
		return call.Do()
	}).Wait()
}

func TestARestartFindsTheLoad(t *testing.T) {
	for away, evidence := range map[time.Duration]string{
		time.Minute:         "report",
		time.Hour:           "history",
		15 * 24 * time.Hour: "table", // by when the pipe would load the file again
	} {
		t.Run(evidence, func(t *testing.T) {
			withEachLoader(t, func(a *account) error {
				a.dieUnconfirmed()
				a.producer.Close() // whose timers would tick through the wait
				time.Sleep(away)
				return a.healWithEvidence(evidence)
			})
		})
	}
}

func TestQueuedForHoursIsOverdueAndNotFailed(t *testing.T) {
	withAccount(t, loader.KindSnowpipe, 1, func(a *account) error {
		a.SetFaults(standin.Faults{Stalled: true})
		p := a.run("daemon")
		a.sendBatch()
		if report := a.AuditWarehouse(); !report.Passed || report.Warehouse.Waiting != 2 {
			return fmt.Errorf("files on their way give: %s", report)
		}
		time.Sleep(overdueAfter + time.Minute)
		backlog := p.Shipper.Backlog()
		report := a.AuditWarehouse()
		if backlog.Overdue != 2 || backlog.Failed != 0 || strings.Contains(a.Log(), "level=ERROR") ||
			report.Findings[0].Code != audit.OverdueLoad {
			return fmt.Errorf("the backlog is %+v, and the audit: %s", backlog, report)
		}
		if refused := a.Calls()["loadHistoryScan 429"]; refused > 0 {
			return fmt.Errorf("the history's rate limit was hit %d times", refused)
		}
		crash(p)
		a.SetFaults(standin.Faults{})
		return a.heal()
	})
}

func TestALostNotificationIsMadeUpFor(t *testing.T) {
	withAccount(t, loader.KindAutoIngest, 1, func(a *account) error {
		a.SetFaults(standin.Faults{LoseNotifications: true})
		p := a.run("daemon")
		a.sendBatch()
		time.Sleep(overdueAfter + time.Minute)
		crash(p)
		if !strings.Contains(a.Log(), "if its notification was lost, `bronzed replay`") ||
			strings.Contains(a.Log(), "loading failed") {
			return errors.New("the daemon must say what to do, and try nothing that it may not")
		}
		return a.healLostNotifications()
	})
}

// A forgotten --config is enough for that.
func TestARunWithOtherSettingsWritesNoBacklogOff(t *testing.T) {
	withAccount(t, loader.KindSnowpipe, 1, func(a *account) error {
		a.SetFaults(standin.Faults{Down: true})
		p := a.run("first")
		a.sendBatch()
		crash(p)
		a.SetFaults(standin.Faults{})

		a.Set("loader.kind", "none")
		p = a.run("forgetful")
		time.Sleep(time.Minute)
		crash(p)
		a.Set("loader.kind", a.kind)
		if !strings.Contains(a.Log(), "was written for TEST-ONE/SIM_RAW.SPE.EVENTS") {
			return errors.New("it gave no warning")
		}
		return a.heal()
	})
}

func TestNewFilesNeedNoWarehouseThoughOldOnesDo(t *testing.T) {
	withAccount(t, loader.KindSnowpipe, 1, func(a *account) error {
		a.SetFaults(standin.Faults{Down: true})
		p := a.run("daemon")
		a.sendBatch()
		time.Sleep(10 * time.Minute)
		a.column("REVOKE USAGE ON WAREHOUSE SIM_BRONZED_WH FROM ROLE SIM_BRONZED_LOADER")
		a.SetFaults(standin.Faults{})
		time.Sleep(10 * time.Minute)
		a.sendBatch()
		time.Sleep(2 * loadDelay)
		crash(p)
		if len(a.receipts()) != 2 {
			return fmt.Errorf("want receipts for the second batch's two files, got %v", a.receipts())
		}
		a.column("GRANT USAGE ON WAREHOUSE SIM_BRONZED_WH TO ROLE SIM_BRONZED_LOADER")
		return a.heal()
	})
}

func TestAFailedLoadIsAnAlertAndNoReceipt(t *testing.T) {
	for _, status := range []string{"LOAD_FAILED", "PARTIALLY_LOADED"} {
		t.Run(status, func(t *testing.T) {
			withEachLoader(t, func(a *account) error {
				a.SetFaults(standin.Faults{Load: func(path string) (string, string) {
					if strings.HasPrefix(path, "main/") {
						return status, "Numeric value 'tok_x' is not recognized"
					}
					return status, "String 'fan0@mail.example' is too long"
				}})
				a.sendBatch()
				for range 2 { // the second run must come to the same
					if err := a.heal(); err == nil || !strings.Contains(err.Error(), "failed to load (2)") {
						return fmt.Errorf("the run ended with: %w", err)
					}
					time.Sleep(time.Hour)
				}
				log := a.Log()
				if strings.Count(log, "tok_x") != 2 || !strings.Contains(log, "withheld") ||
					strings.Contains(log, "@mail") || len(a.receipts()) > 0 {
					return errors.New("want bronze's reason in the log and not the vault's, and no receipt")
				}
				if rows := len(a.column("SELECT SERIAL FROM SIM_RAW.SPE.EVENTS")); rows > 3 {
					return fmt.Errorf("a second try has added rows: there are %d", rows)
				}
				return nil
			})
		})
	}
}

func TestTheAuditFindsEachWrongLoad(t *testing.T) {
	const bronze = "SIM_RAW.SPE.EVENTS"
	for want, damage := range map[audit.Code]string{
		audit.MissingLoad: "TRUNCATE TABLE SIM_SILVER.SECURE.EVENTS_VAULT",
		audit.PartialLoad: "DELETE FROM " + bronze + " WHERE SERIAL = 3",
		audit.DoubledLoad: "INSERT INTO " + bronze + " SELECT * FROM " + bronze,
		audit.ForeignLoad: "INSERT INTO " + bronze + " (_SOURCE_FILE) VALUES ('someone@mail.example')",
	} {
		withAccount(t, loader.KindSnowpipe, 1, func(a *account) error {
			a.sendBatch()
			if err := a.heal(); err != nil {
				return err
			}
			a.column(damage)
			report := a.AuditWarehouse()
			if len(report.Findings) != 1 || report.Findings[0].Code != want ||
				strings.Contains(report.String(), "@mail") {
				return fmt.Errorf("want %s alone, got: %s", want, report)
			}
			return nil
		})
	}
}

// The copy may be of the vault, and nobody is left who knows of it.
func TestACopyThatADeadProcessStagedLateIsRemoved(t *testing.T) {
	withAccount(t, loader.KindPut, 1, func(a *account) error {
		if err := a.landOneBatch(); err != nil {
			return err
		}
		tables := a.repairs(nil).Warehouse
		vault := tables.Landings[1]
		err := tables.Admin.WithSession(a.T.Context(), func(session *snowflake.Session) (err error) {
			for _, file := range a.Lake().Files() {
				if path, belongs := vault.Path(file.Key); belongs {
					err = session.Put(a.T.Context(), a.Stores.Vault, file.Key, vault.Stage, path)
				}
			}
			return err
		})
		if err != nil {
			return err
		}
		if err := a.heal(); err == nil || !strings.Contains(err.Error(), "stage still holds") {
			return fmt.Errorf("a young copy may be a replay's, and must stay: %w", err)
		}
		return a.healAfterADay()
	})
}
