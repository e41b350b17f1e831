//go:build synctests

package sim

import (
	"errors"
	"fmt"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"bronzed/internal/inspect/audit"
	"bronzed/internal/repair/backfill"
	"bronzed/internal/repair/rewrite"
	"bronzed/internal/sandbox/standin"
	"bronzed/internal/snowflake/loader"
	"bronzed/test/harness"
	"bronzed/test/harness/effort"
	"bronzed/test/harness/faulty"
)

func (a *account) refill() (backfill.Refilled, error) {
	return backfill.Refill(a.T.Context(), a.repairs(nil), rewrite.Choice{})
}

func TestEachRepairReachesTheTables(t *testing.T) {
	withEachLoader(t, func(a *account) error {
		if err := a.landOneBatch(); err != nil {
			return err
		}

		for _, command := range []string{"import", "erase", "redrive", "reroute", "erase events"} {
			if err := everyRepair[command](a.world)(a.T.Context(), a.repairs(nil)); err != nil {
				return fmt.Errorf("%s: %w", command, err)
			}
			if err := a.world.check(); err != nil {
				return fmt.Errorf("%s: %w", command, err)
			}
		}
		return nil
	})
}

func TestAnErasureCanDieAfterEachRequest(t *testing.T) {
	var lastKey atomic.Value
	isRequest := func(call faulty.Call) bool {
		return call.Method == "HTTP" && (lastKey.Swap(call.Key) != "insertReport" || call.Key != "insertReport")
	}
	hit := "first"
	for n := int64(1); hit != ""; n += effort.Size[int64](1, 8) {
		withAccount(t, loader.KindSnowpipe, 1, func(a *account) (err error) {
			if err := a.landOneBatch(); err != nil {
				return err
			}

			hit, err = a.faultInRepair(a.erase(true, 1), isRequest, n,
				stepFaults["is the last before the process dies"])
			return err
		})
	}
}

// A daemon may delete no row, so it must write no receipt that says that they are gone.
func TestADaemonLeavesARewritesOldRowsToReplay(t *testing.T) {
	withAccount(t, loader.KindSnowpipe, 1, func(a *account) error {
		if err := a.landOneBatch(); err != nil {
			return err
		}
		_ = a.attempt(a.erase(false, 1), func(p *harness.Process, call faulty.Call) error {
			if call.Method == "Copy" {
				p.Kill()
			}
			return call.Do()
		}).Wait()
		p := a.run("daemon")
		time.Sleep(overdueAfter + time.Minute)
		crash(p)
		report := a.AuditWarehouse()
		if len(report.Findings) != 2 || report.Findings[1].Code != audit.RetiredLoad ||
			!strings.Contains(a.Log(), "run `bronzed replay`") {
			return fmt.Errorf("nothing says what is left to do: %s", report)
		}
		_, err := a.refill()
		report = a.AuditWarehouse()
		if err != nil || len(report.Findings) != 1 || report.Findings[0].Code != audit.OpenErasure {
			return fmt.Errorf("after replay, only the erasure's receipt should be lacking: %s: %w", report, err)
		}
		return errors.Join(a.erase(false, 1)(a.T.Context(), a.repairs(nil)), a.world.check())
	})
}

func TestReplayMendsTheTablesAndThenChangesNothing(t *testing.T) {
	const bronze = "SIM_RAW.SPE.EVENTS"
	withEachLoader(t, func(a *account) error {
		if err := errors.Join(a.landOneBatch(), a.landOneBatch()); err != nil {
			return err
		}
		for damage, files := range map[string]int{
			"DELETE FROM " + bronze + " WHERE SERIAL = 3":        1,
			"INSERT INTO " + bronze + " SELECT * FROM " + bronze: 2,
			"DROP DATABASE SIM_RAW; DROP DATABASE SIM_SILVER":    4,
			"TRUNCATE TABLE SIM_SILVER.SECURE.EVENTS_VAULT":      2, // whose pipe remembers them all
		} {
			a.column(damage)
			if err := a.Apply(a.T.Context(), a.Contract, nil); err != nil {
				return err
			}
			for _, want := range []int{files, 0} {
				if got, err := a.refill(); err != nil || got.Loaded != want || got.Present != 4-want {
					return fmt.Errorf("after %s, replay did %+v, and should load %d: %w", damage, got, want, err)
				}
			}
			if err := a.world.check(); err != nil {
				return fmt.Errorf("after %s: %w", damage, err)
			}
		}
		return nil
	})
}

func TestFillingAnotherEnvironmentTakesNothingFromTheFirst(t *testing.T) {
	withAccount(t, loader.KindSnowpipe, 1, func(a *account) error {
		a.SetFaults(standin.Faults{Down: true})
		p := a.run("first")
		a.sendBatch()
		crash(p)
		a.SetFaults(standin.Faults{})

		a.Set("snowflake.environment", "new")
		if err := a.Apply(a.T.Context(), a.Contract, nil); err != nil {
			return err
		}
		_, err := a.refill()
		if err != nil || len(a.column("SELECT SERIAL FROM NEW_RAW.SPE.EVENTS")) != 6 || len(a.receipts()) > 0 {
			return fmt.Errorf("the new one must have the rows, and the batch no receipt: %w", err)
		}
		_, err = rewrite.Reroute(a.T.Context(), a.repairs(nil), rewrite.Choice{}, rewrite.RerouteOptions{})
		if err == nil || !strings.Contains(err.Error(), "was written for TEST-ONE/SIM_RAW") {
			return fmt.Errorf("a rewrite under the new one's settings gave: %w", err)
		}
		a.Set("snowflake.environment", "sim")
		return a.heal()
	})
}

func TestFailedFilesAreReloadedUnderNewNames(t *testing.T) {
	for _, reroute := range []bool{false, true} {
		withEachLoader(t, func(a *account) error {
			a.SetFaults(standin.Faults{Load: func(path string) (string, string) {
				return map[bool]string{true: "PARTIALLY_LOADED"}[strings.HasPrefix(path, "main/")], "no room"
			}})
			if err := a.landOneBatch(); err == nil {
				return errors.New("the load did not fail")
			}
			_, err := rewrite.Reroute(a.T.Context(), a.repairs(nil), rewrite.Choice{}, rewrite.RerouteOptions{})
			if err == nil || !strings.Contains(err.Error(), "--failed") {
				return fmt.Errorf("a re-route over a failed load gave: %w", err)
			}
			// By then the pipe's report has forgotten the failure, and only its history has it.
			time.Sleep(15 * time.Minute)
			dryRun := a.repairs(nil)
			dryRun.DryRun = true
			changes, err := rewrite.Reload(a.T.Context(), dryRun, rewrite.Choice{},
				rewrite.ReloadOptions{Reroute: reroute})
			if err != nil || changes.Batches != 1 {
				return fmt.Errorf("a dry run found %+v: %w", changes, err)
			}
			// The first reload fails too.
			_, err = rewrite.Reload(a.T.Context(), a.repairs(nil), rewrite.Choice{},
				rewrite.ReloadOptions{Reroute: reroute})
			if err == nil {
				return errors.New("the second load did not fail")
			}
			a.SetFaults(standin.Faults{})
			changes, err = rewrite.Reload(a.T.Context(), a.repairs(nil), rewrite.Choice{},
				rewrite.ReloadOptions{Reroute: reroute})
			a.redriven = reroute
			if err != nil || !reroute && changes.FilesRetired != 1 {
				return fmt.Errorf("the reload did %+v: %w", changes, err)
			}
			return a.heal()
		})
	}
}

func TestExpiryLeavesTheTablesAndErasureStillReachesThem(t *testing.T) {
	withAccount(t, loader.KindSnowpipe, 1, func(a *account) error {
		if err := a.landOneBatch(); err != nil {
			return err
		}
		changes, err := rewrite.Expire(a.T.Context(), a.repairs(nil), time.Now(), yes)
		if err != nil || changes.FilesRetired != 3 {
			return fmt.Errorf("expired %+v: %w", changes, err)
		}
		if _, err := a.refill(); err != nil {
			return err
		}
		err = errors.Join(a.account.check(a.Lake()), a.erase(false, 1)(a.T.Context(), a.repairs(nil)),
			a.erase(true, 2)(a.T.Context(), a.repairs(nil)))
		if err != nil {
			return err
		}
		return a.account.check(a.Lake())
	})
}

// Only the warehouse has the rows of expired files, and there people are found by name alone.
func TestAnErasureDoesNotCloseALargerOneThatWasKilled(t *testing.T) {
	withAccount(t, loader.KindSnowpipe, 1, func(a *account) error {
		if err := a.landOneBatch(); err != nil {
			return err
		}
		if _, err := rewrite.Expire(a.T.Context(), a.repairs(nil), time.Now(), yes); err != nil {
			return err
		}
		fewerPeople := a.erase(true, 1)
		fewerRows := a.erase(false, 1, 2)
		whole := a.erase(true, 1, 2)
		_ = a.attempt(whole, func(p *harness.Process, call faulty.Call) error {
			if call.Method == "Create" && strings.Contains(call.Key, "/entries/") {
				defer p.Kill()
			}
			return call.Do()
		}).Wait()
		for _, smaller := range []repair{fewerPeople, fewerRows} {
			if err := smaller(a.T.Context(), a.repairs(nil)); err != nil {
				return err
			}
			if report := a.AuditWarehouse(); len(report.Findings) != 1 || report.Findings[0].Code != audit.OpenErasure {
				return fmt.Errorf("the first erasure must stay open: %s", report)
			}
		}
		return errors.Join(whole(a.T.Context(), a.repairs(nil)), a.account.check(a.Lake()))
	})
}

func TestAnErasureThatDoesNotWaitForTheTablesIsNotFinished(t *testing.T) {
	withAccount(t, loader.KindSnowpipe, 1, func(a *account) error {
		if err := a.landOneBatch(); err != nil {
			return err
		}
		erase := a.erase(false, 1)
		hasty := a.repairs(nil)
		hasty.LoadTimeout = 0
		if err := erase(a.T.Context(), hasty); err == nil || !strings.Contains(err.Error(), "still in Snowflake") {
			return fmt.Errorf("it ended with: %w", err)
		}
		return errors.Join(erase(a.T.Context(), a.repairs(nil)), a.world.check())
	})
}

func TestAnImportWithoutAPipeGivesUpAfterItsWait(t *testing.T) {
	t.Parallel()
	withAccount(t, loader.KindPut, 1, func(a *account) error {
		a.Settings["snowflake.schemas.bronze"] = "not.applied"
		cfg := a.repairs(nil)
		cfg.LoadTimeout = 2 * time.Second

		start := time.Now()
		err := everyRepair["import"](a.world)(a.T.Context(), cfg)
		took := time.Since(start)
		if took > 5*time.Second || !strings.Contains(fmt.Sprint(err), "bronzed warehouse apply") {
			return fmt.Errorf("after %s it ended with: %w", took, err)
		}
		return nil
	})
}
