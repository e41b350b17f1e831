package vault

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"

	"bronzed/internal/lake/ledger"
	"bronzed/internal/lake/store"
	"bronzed/internal/sys/retry"
	"bronzed/router/erasure"
)

// Suppressions is the people who are erased as of an entry. The zero value is nobody.
type Suppressions struct {
	salt    []byte
	entries []*ledger.Entry // the latest first
}

// Suppressions reads them from the ledger.
func (v *Vault) Suppressions(ctx context.Context, last *ledger.Entry) (Suppressions, error) {
	var s Suppressions
	for entry, err := range v.ledger.Suppressions(ctx, last) {
		if err != nil {
			return Suppressions{}, err
		}
		if entry.Suppression == nil {
			err := fmt.Errorf("the ledger is damaged: entry %d should record an erasure, but does not; "+
				"run `bronzed audit`", entry.Number)
			return Suppressions{}, retry.Final(err)
		}
		s.entries = append(s.entries, entry)
	}
	if len(s.entries) == 0 {
		return s, nil
	}

	var err error
	s.salt, err = v.readSalt(ctx)
	return s, err
}

// ForStream returns the list that holds for the records of a stream, or nil if nobody is erased.
func (s Suppressions) ForStream(stream ledger.Stream) *erasure.List {
	return s.list(func(entry *ledger.Entry) erasure.Horizon {
		return erasure.Horizon{Time: entry.Time, Ends: entry.EndsIn(stream)}
	})
}

// ForBatch is ForStream for the rows that an entry first landed, or with nil for those of a new import. For an import
// it covers records of any time, as a dump's date says when it was made, not when what is in it happened.
func (s Suppressions) ForBatch(origin *ledger.Entry) *erasure.List {
	if origin != nil && origin.Rewrite == nil {
		return s.ForStream(origin.Stream)
	}
	return s.list(func(*ledger.Entry) erasure.Horizon { return erasure.AllTime })
}

func (s Suppressions) list(horizonOf func(*ledger.Entry) erasure.Horizon) *erasure.List {
	if len(s.entries) == 0 {
		return nil
	}
	list := erasure.NewList(s.salt)
	for _, entry := range s.entries {
		list.Add(erasure.Entry{
			Hashes:  entry.Suppression.Hashes,
			Values:  entry.Suppression.Values,
			Events:  entry.Suppression.Events,
			Horizon: horizonOf(entry),
		})
	}
	return list
}

func (v *Vault) readSalt(ctx context.Context) ([]byte, error) {
	key := v.ledger.SaltKey()
	salt, err := store.ReadAll(ctx, v.stores.Vault, key)
	if errors.Is(err, store.ErrNotFound) {
		return nil, retry.Final(fmt.Errorf("%s is missing from %s; "+
			"without it, people who were erased would come back, so restore it", key, v.stores.Vault))
	}
	return salt, err
}

// Salt returns what the suppressions' hashes are made with. The first call for a source creates it.
// It fails if the salt was lost: under a new one, the earlier hashes would match nobody.
func (v *Vault) Salt(ctx context.Context) ([]byte, error) {
	last, err := v.ledger.Last(ctx)
	if err != nil {
		return nil, err
	}
	for _, err := range v.ledger.Suppressions(ctx, last) {
		if err != nil {
			return nil, err
		}
		return v.readSalt(ctx)
	}

	key := v.ledger.SaltKey()
	err = v.stores.Vault.Create(ctx, key, bytes.NewReader(NewKey()))
	if err != nil && !errors.Is(err, store.ErrExists) {
		return nil, fmt.Errorf("create %s: %w", key, err)
	}
	return store.ReadAll(ctx, v.stores.Vault, key)
}

// WriteErasureTerms keeps what the erasure that began at an entry looks for, so that another run can finish it.
func (v *Vault) WriteErasureTerms(ctx context.Context, number int64, terms []uint64) error {
	content, err := json.Marshal(terms)
	if err != nil {
		return err
	}
	key := v.ledger.ErasureTermsKey(number)
	if err := v.stores.Vault.Create(
		ctx,
		key,
		bytes.NewReader(content),
	); err != nil &&
		!errors.Is(err, store.ErrExists) {
		return fmt.Errorf("create %s: %w", key, err)
	}
	return nil
}

// ErasureTerms returns them. If they were never written, or are deleted, the error wraps store.ErrNotFound.
func (v *Vault) ErasureTerms(ctx context.Context, number int64) (terms []uint64, err error) {
	key := v.ledger.ErasureTermsKey(number)
	content, err := store.ReadAll(ctx, v.stores.Vault, key)
	if err != nil {
		return nil, fmt.Errorf("read %s: %w", key, err)
	}
	if json.Unmarshal(content, &terms) != nil {
		return nil, fmt.Errorf("%s is damaged; delete it, and run this again", key)
	}
	return terms, nil
}

// DeleteErasureTerms must come before the erasure's receipt, as a guess can be tested against them.
func (v *Vault) DeleteErasureTerms(ctx context.Context, number int64) error {
	return v.purge(ctx, v.ledger.ErasureTermsKey(number))
}
