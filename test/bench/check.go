package main

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"os/exec"
	"path/filepath"
	"strings"

	"bronzed/batcher"
	"bronzed/internal/sandbox/generate"
	"bronzed/internal/store"
	"bronzed/schemas"
	"bronzed/test/landed"
)

// check fails unless what was measured was the whole job, done right.
func (b *bench) check(ctx context.Context, ends map[int32]int64, logs []byte, deep bool) error {
	stores := store.Pair{Main: store.NewDisk(filepath.Join(b.dir, "store"), false), Vault: store.NewDisk(filepath.Join(b.dir, "vault"), true)}
	lake, err := landed.Read(ctx, stores, source)
	if err != nil {
		return err
	}
	if err := b.checkSizes(lake); err != nil {
		return err
	}
	if counts := lake.RowCounts(); !maps.Equal(counts, b.sent.Rows) {
		return fmt.Errorf("the ledger has rows %v, and the generator expects %v", counts, b.sent.Rows)
	}
	if err := lake.CheckOnce(ctx, ends); err != nil {
		return err
	}
	fmt.Printf("ok: each event is in one bronze and one vault row, or in quarantine: %v\n", b.sent.Rows)

	if _, err := measure(b.daemon(ctx)); err != nil {
		return err
	}
	if last, err := lake.Ledger.Last(ctx); err != nil || last.Number != int64(len(lake.Entries)) {
		return errors.Join(err, errors.New("a second run added to the ledger"))
	}
	fmt.Println("ok: a second run adds nothing")

	if generate.FindPersonal(logs) != nil {
		return errors.New("the log has a personal value")
	}
	if !deep {
		return nil
	}
	if err := lake.CheckNothingPersonal(ctx); err != nil {
		return err
	}
	fmt.Println("ok: nothing personal is in the main store or the log")
	python, err := exec.CommandContext(ctx, "scripts/tool.sh", "python").Output()
	if err != nil {
		return fmt.Errorf("install pyarrow and DuckDB with scripts/tool.sh python: %w", err)
	}
	if err := lake.CheckReaders(ctx, strings.TrimSpace(string(python))); err != nil {
		return err
	}
	fmt.Println("ok: DuckDB, pyarrow and xitongsys/parquet-go read the same values")
	return nil
}

func (b *bench) checkSizes(lake *landed.Lake) error {
	const minSize, maxSize = 100e6, 250e6
	var total, inRange int64
	fmt.Println()
	for batch, file := range lake.Files() {
		fmt.Printf("%-10s %6.1f MB  sealed by %s\n", file.Lane, float64(file.Bytes)/1e6, batch.SealReason)
		mayBeSmall := file.Lane == schemas.QuarantineLane || batch.SealReason != string(batcher.Size)
		if file.Bytes > maxSize || file.Bytes < minSize && !mayBeSmall {
			return fmt.Errorf("%s has %d bytes", file.Key, file.Bytes)
		}
		if total += file.Bytes; file.Bytes >= minSize {
			inRange += file.Bytes
		}
	}
	fmt.Printf("\nok: %.0f MB written, %.0f%% of the input; %.0f%% of it in files of 100-250 MB\n",
		float64(total)/1e6, 100*float64(total)/float64(b.sent.Bytes), 100*float64(inRange)/float64(total))
	return nil
}
