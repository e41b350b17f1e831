package vault

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"time"

	"bronzed/internal/lake/ledger"
	"bronzed/internal/lake/store"
	"bronzed/internal/sys/bloom"
)

// A file's index is a Bloom filter of the people whom it names. It is only a cache: a search reads a file
// that has none. It shows nothing that its file does not, and is deleted with it.

// ErrNoIndex means that a file has no index that can be used, and must be read.
var ErrNoIndex = errors.New("the file has no index")

// WriteIndex stores the index of a whole stored file, unless it has one.
//
// An erasure deletes a file and then its index. Had this process stalled until after that, its
// index would still show the people. So it takes the index back unless the file is still there.
func (v *Vault) WriteIndex(ctx context.Context, stored ledger.CommittedFile, filter []byte) error {
	err := v.stores.Vault.Create(ctx, v.ledger.IndexKey(stored.File), bytes.NewReader(filter))
	if errors.Is(err, store.ErrExists) {
		err = nil // it may be this very one, whose answer was lost
	}

	// A stop must not come between the two.
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), 10*time.Second)
	defer cancel()
	isStored, lookErr := v.isStored(ctx, stored)
	if isStored {
		return err
	}
	if purgeErr := v.PurgeIndex(ctx, stored.File); purgeErr != nil {
		return errors.Join(err, fmt.Errorf("deleting the index of a file that may be gone failed: %w", purgeErr))
	}
	return errors.Join(err, lookErr)
}

func (v *Vault) isStored(ctx context.Context, file ledger.CommittedFile) (bool, error) {
	for _, key := range v.ledger.KeysOf(file) {
		exists, err := store.Exists(ctx, v.stores.For(file.File.InVault), key)
		if exists || err != nil {
			return exists, err
		}
	}
	return false, nil
}

// DeleteIndex removes a file's index, if it has one.
func (v *Vault) DeleteIndex(ctx context.Context, file ledger.File) error {
	if !v.isInUse() {
		return nil
	}
	return v.stores.Vault.Delete(ctx, v.ledger.IndexKey(file))
}

// PurgeIndex is DeleteIndex, and also removes what a versioned bucket keeps of it.
func (v *Vault) PurgeIndex(ctx context.Context, file ledger.File) error {
	return v.purge(ctx, v.ledger.IndexKey(file))
}

func (v *Vault) purge(ctx context.Context, key string) error {
	if err := v.stores.Vault.Delete(ctx, key); err != nil {
		return fmt.Errorf("delete %s: %w", key, err)
	}
	return v.stores.Vault.DeleteVersions(ctx, key)
}

// MayHold is false if a file has none of the terms. Its index must have been made to the recipe.
func (v *Vault) MayHold(ctx context.Context, file ledger.File, recipe uint64, terms []uint64) (bool, error) {
	mayHold, err := v.probe(ctx, v.ledger.IndexKey(file), recipe, terms)
	if errors.Is(err, store.ErrNotFound) || errors.Is(err, bloom.ErrDamaged) {
		return false, ErrNoIndex
	}
	return mayHold, err
}

func (v *Vault) probe(ctx context.Context, key string, recipe uint64, terms []uint64) (bool, error) {
	start, err := v.stores.Vault.ReadRange(ctx, key, 0, bloom.HeaderBytes)
	if err != nil {
		return false, err
	}
	header, err := bloom.ParseHeader(start)
	if err != nil {
		return false, err
	}
	if header.Label != recipe {
		return false, ErrNoIndex
	}

	// A request costs about as much as this many more bytes do.
	const requestBytes = 4096
	const fewTerms = 16
	var whole []byte
	if len(terms) > fewTerms && header.Bytes() < int64(len(terms))*requestBytes {
		whole, err = v.stores.Vault.ReadRange(ctx, key, 0, header.Bytes())
		if err != nil {
			return false, err
		}
	}

	for _, term := range terms {
		at := header.BlockAt(term)
		block := whole[min(at, int64(len(whole))):]
		if whole == nil {
			block, err = v.stores.Vault.ReadRange(ctx, key, at, int64(bloom.BlockBytes))
			if err != nil {
				return false, err
			}
		}
		if mayHold, err := header.MayHold(term, block); mayHold || err != nil {
			return mayHold, err
		}
	}
	return false, nil
}
