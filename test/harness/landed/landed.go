// Package landed reads back what a ledger has published, for tests and
// benchmarks to compare with what was sent.
package landed

import (
	"context"
	"errors"
	"fmt"
	"iter"
	"os"
	"path/filepath"
	"slices"

	"bronzed/internal/inspect/audit"
	"bronzed/internal/lake/files/readback"
	"bronzed/internal/lake/ledger"
	"bronzed/internal/lake/store"
	"bronzed/packs/studio/generate"
	"bronzed/schemas"
)

// Lake is a source's stores, as of one ledger entry.
type Lake struct {
	Stores  store.Pair
	Ledger  *ledger.Ledger
	Entries []*ledger.Entry
	view    *ledger.View
	// committed has each file that a batch or a rewrite has added, by its key.
	committed map[string]ledger.CommittedFile
	cache     readback.Cache
}

// DiskStores returns the stores in the folders store and vault of dir.
func DiskStores(dir string) store.Pair {
	return store.Pair{
		Main:  store.NewDisk(filepath.Join(dir, "store"), false),
		Vault: store.NewDisk(filepath.Join(dir, "vault"), true),
	}
}

// Read reads a source's whole ledger.
func Read(ctx context.Context, stores store.Pair, source string) (*Lake, error) {
	lake := &Lake{Stores: stores, Ledger: ledger.New(stores.Main, source)}
	lake.committed = map[string]ledger.CommittedFile{}
	lake.view = ledger.NewView(lake.Ledger)
	last, err := lake.view.Update(ctx)
	if err != nil {
		return nil, err
	}
	for entry, err := range lake.Ledger.Entries(ctx, 1, last.Number) {
		if err != nil {
			return nil, err
		}
		lake.Entries = append(lake.Entries, entry)
		if entry.Batch == nil {
			continue
		}
		for _, file := range entry.Batch.Files {
			lake.committed[file.Key] = lake.view.Locate(file, entry)
		}
	}
	return lake, nil
}

// Files yields each file that is not retired, merged or not, with its batch.
func (l *Lake) Files() iter.Seq2[*ledger.Batch, ledger.File] {
	return func(yield func(*ledger.Batch, ledger.File) bool) {
		for _, entry := range l.Entries {
			if entry.Batch == nil {
				continue
			}
			for _, file := range entry.Batch.Files {
				if l.view.RetiredBy(file.Key) != nil {
					continue
				}
				if !yield(entry.Batch, file) {
					return
				}
			}
		}
	}
}

// RowCounts returns the ledger's rows by lane.
func (l *Lake) RowCounts() map[string]int64 {
	counts := map[string]int64{}
	for _, file := range l.Files() {
		counts[file.Lane] += file.Rows
	}
	return counts
}

// EachRow decodes the named columns, or all, of every row of a file.
func (l *Lake) EachRow(
	ctx context.Context, file ledger.File, visit func(readback.Row) error, columns ...string,
) error {
	opened, err := l.open(ctx, file)
	if err != nil {
		return err
	}
	defer opened.Close()
	for row, err := range opened.Rows(columns...) {
		if err != nil {
			return err
		}
		if err := visit(row); err != nil {
			return err
		}
	}
	return nil
}

func (l *Lake) open(ctx context.Context, file ledger.File) (*readback.File, error) {
	if part := l.committed[file.Key]; part.In != nil {
		return readback.OpenCommitted(ctx, l.Stores, l.Ledger, part, os.TempDir(), &l.cache)
	}
	return readback.Open(ctx, l.Stores, file, os.TempDir())
}

// Stored returns the files that are in the stores: the merged ones, and those that are in none.
func (l *Lake) Stored() (files []ledger.File) {
	for _, merged := range l.view.Merged() {
		files = append(files, merged.File)
	}
	for _, file := range l.Files() {
		if l.committed[file.Key].In == nil {
			files = append(files, file)
		}
	}
	return files
}

// CheckOnce checks, from the files alone, that each of a stream's offsets below
// ends is in exactly one bronze or quarantine row, and that each bronze row has
// exactly one vault row. That holds for generated fan events.
func (l *Lake) CheckOnce(ctx context.Context, ends map[int32]int64) error {
	seen := map[int64][]rowsOfRecord{} // by partition and offset
	for partition, end := range ends {
		seen[int64(partition)] = make([]rowsOfRecord, end)
	}

	for _, file := range l.Files() {
		count := func(row readback.Row) error {
			partition, _ := row.Values[0].(int64)
			offset, _ := row.Values[1].(int64)
			wasSent := offset < int64(len(seen[partition]))
			if !wasSent || seen[partition][offset].add(file.Lane) > 1 {
				return fmt.Errorf("%s has offset %d of partition %d, which is doubled or was never sent",
					file.Key, offset, partition)
			}
			return nil
		}
		if err := l.EachRow(ctx, file, count, schemas.PartitionColumn, schemas.OffsetColumn); err != nil {
			return err
		}
	}

	landed := rowsOfRecord{bronze: 1, vault: 1}
	quarantined := rowsOfRecord{quarantine: 1}
	for partition, offsets := range seen {
		for offset, rows := range offsets {
			if rows != landed && rows != quarantined {
				return fmt.Errorf("offset %d of partition %d has %d bronze, %d vault and %d quarantine rows",
					offset, partition, rows.bronze, rows.vault, rows.quarantine)
			}
		}
	}
	return nil
}

// rowsOfRecord counts the rows that one record has become.
type rowsOfRecord struct{ bronze, vault, quarantine uint8 }

// add counts a row of a lane, and returns how many of its kind there now are.
func (r *rowsOfRecord) add(lane string) uint8 {
	switch lane {
	case schemas.VaultLane:
		r.vault++
		return r.vault
	case schemas.QuarantineLane:
		r.quarantine++
		return r.quarantine
	default:
		r.bronze++
		return r.bronze
	}
}

// CheckNothingPersonal decodes every value in the main store, and looks for
// anything personal that the generator makes.
func (l *Lake) CheckNothingPersonal(ctx context.Context) error {
	for _, file := range l.Files() {
		if file.InVault {
			continue
		}
		err := l.EachRow(ctx, file, func(row readback.Row) error {
			for i, value := range row.Values {
				if hasPersonal(value) {
					return fmt.Errorf("%s has a personal value in column %s", file.Key, row.Names[i])
				}
			}
			return nil
		})
		if err != nil {
			return err
		}
	}
	for object, err := range l.Stores.Main.List(ctx, "ledger/") {
		if err != nil {
			return err
		}
		text, err := store.ReadAll(ctx, l.Stores.Main, object.Key)
		if err != nil {
			return fmt.Errorf("read %s: %w", object.Key, err)
		}
		if hasPersonal(text) {
			return fmt.Errorf("%s has a personal value", object.Key)
		}
	}
	return nil
}

func hasPersonal(value any) bool {
	switch v := value.(type) {
	case []byte:
		return generate.FindPersonal(v) != nil
	case string:
		return hasPersonal([]byte(v))
	case []string:
		return hasPersonal(fmt.Append(nil, v))
	}
	return false
}

// Pending lists what is in pending/ in either store.
func (l *Lake) Pending(ctx context.Context) (keys []string, err error) {
	for _, in := range []store.Store{l.Stores.Main, l.Stores.Vault} {
		for object, err := range in.List(ctx, l.Ledger.PendingFolder()) {
			if err != nil {
				return nil, err
			}
			keys = append(keys, object.Key)
		}
	}
	return keys, nil
}

// Audit runs a deep audit, and returns its findings as an error, but for the expected kinds.
func (l *Lake) Audit(ctx context.Context, expected ...audit.Code) error {
	cfg := audit.Config{Stores: l.Stores, Ledger: l.Ledger, Deep: true, ScratchDir: os.TempDir()}
	report, err := audit.Run(ctx, cfg)
	if err != nil {
		return err
	}

	// No test sends tokens, so only an erasure may leave one without its vault row.
	var faults []error
	last := l.view.Last()
	hasErasure := last.LastSuppression != 0 || last.Suppression != nil
	if report.UnvaultedTokens > 0 && !hasErasure {
		faults = append(faults, fmt.Errorf("audit: %d rows have a token and no vault row", report.UnvaultedTokens))
	}

	for _, finding := range report.Findings {
		if !slices.Contains(expected, finding.Code) {
			faults = append(faults, fmt.Errorf("audit: %s; %s", finding, finding.Remedy))
		}
	}
	return errors.Join(faults...)
}
