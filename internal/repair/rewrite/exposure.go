package rewrite

import (
	"context"
	"errors"
	"fmt"
	"iter"
	"slices"
	"strings"

	"bronzed/internal/lake/ledger"
	"bronzed/router"
	"bronzed/schemas"
)

// The checks in this file keep a stale or forgotten contract from emptying the vault into the main store.

// checkStillPII refuses a contract that no longer marks as PII what the batch has in the vault.
// It goes by the ledger and the vault's columns, which is all the evidence that a redrive has.
func (a *Attempt) checkStillPII(ctx context.Context, opts RouteOptions) error {
	contract := a.job.source.Contract
	inVault := a.Batch.Select(func(f ledger.File) bool { return f.InVault })
	if len(inVault) > 0 && !contract.HasVault() {
		return errors.New("it has personal data in the vault, and the contract now has `pii: none`, " +
			"so that would land in the main store. Check schemas.dir. If that is intended, give `pii: none` " +
			"only to the fields that need it, and re-route with --allow-unmarked")
	}
	if opts.AllowUnmarked {
		return nil
	}

	// Under a contract that marks PII, bytes go to the vault's quarantine whatever is found in them.
	if len(inVault) > 0 && !contract.MarksPII() && !lastRouted(a.Batch).Batch.OnlyFindings {
		return errors.New("it has personal data in the vault, and the contract marks no field as PII any more, " +
			"so that could land in the main store. Check schemas.dir. " +
			"If that is intended, re-route with --allow-unmarked")
	}

	for _, committed := range a.Batch.Select(func(f ledger.File) bool { return f.Lane == schemas.VaultLane }) {
		file, err := a.files.Open(ctx, committed)
		if err != nil {
			return err
		}
		if err := file.Close(); err != nil {
			return err
		}

		// The contract's columns come before _subject.
		schema := file.Lane.Schema
		subject := schema.FieldIndices(schemas.SubjectColumn)[0]
		for _, column := range schema.Fields()[:subject] {
			field := contract.FieldIndex(column.Name)
			isMarked := field >= 0 && contract.Fields[field].PII != "" || contract.Match(column.Name).PII != ""
			if !isMarked {
				return fmt.Errorf("the vault holds its field %s, but the contract does not mark that field as PII, "+
					"so its values could land in the main store. Check schemas.dir. If that is intended, "+
					"re-route with --allow-unmarked",
					column.Name)
			}
		}
	}
	return nil
}

// withoutExposure passes records on until one has a value that would leave the vault. Then it
// ends with an error. It reads on first, so that nobody allows more than the error has named.
func withoutExposure(r router.Replayer, records iter.Seq2[router.Record, error]) iter.Seq2[router.Record, error] {
	return func(yield func(router.Record, error) bool) {
		var found exposures
		for record, err := range records {
			if err != nil {
				yield(record, err)
				return
			}
			found.add(&record, r.Exposures(&record))
			if len(found.places) == 0 && !yield(record, nil) {
				return
			}
		}
		if len(found.places) > 0 {
			yield(router.Record{}, found.asError())
		}
	}
}

// exposures gathers the places in a batch's records whose values would leave the vault.
type exposures struct {
	places  []string
	hasMore bool
	first   string // partition:offset
}

func (e *exposures) add(record *router.Record, places []string) {
	const maxNamed = 25
	for _, place := range places {
		if e.first == "" {
			e.first = fmt.Sprintf("%d:%d", record.Partition, record.Offset)
		}
		if slices.Contains(e.places, place) {
			continue
		}
		if len(e.places) < maxNamed {
			e.places = append(e.places, place)
		} else {
			e.hasMore = true
		}
	}
}

func (e *exposures) asError() error {
	places := strings.Join(e.places, ", ")
	if e.hasMore {
		places += ", and more"
	}
	return fmt.Errorf("under this contract, values would leave the vault and land in the clear: those of %s. "+
		"The first is at %s. Check schemas.dir. "+
		"If that is intended, re-route with --allow-unmarked", places, e.first)
}
