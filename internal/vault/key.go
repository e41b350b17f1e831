package vault

import (
	"context"
	"crypto/rand"
	"fmt"
	"log/slog"

	"bronzed/internal/lake/ledger"
	"bronzed/router"
	"bronzed/schemas"
)

// NewKey returns a random key to make tokens with. A salt is made the same way.
func NewKey() []byte {
	key := make([]byte, router.KeyBytes)
	_, _ = rand.Read(key) // never fails
	return key
}

// Fingerprint names a vault key without giving it away. The ledger records it, as a
// process with another key would give the same person other tokens.
// The empty Fingerprint stands for no key, and agrees with every ledger.
type Fingerprint string

// FingerprintOf returns a key's. It is empty if the contract needs no key, or the key is nil.
func FingerprintOf(contract *schemas.Contract, key []byte) Fingerprint {
	if !contract.HasVault() || key == nil {
		return ""
	}
	return Fingerprint(router.Fingerprint(key))
}

// IsUnrecorded reports whether there is a key, and the ledger has none as of an entry.
func (f Fingerprint) IsUnrecorded(last *ledger.Entry) bool {
	return f != "" && last.KeyFingerprint == ""
}

// Differs reports whether the ledger has another key as of an entry.
func (f Fingerprint) Differs(last *ledger.Entry) bool {
	return f != "" && last.KeyFingerprint != "" && last.KeyFingerprint != string(f)
}

// DescribeDifference names both keys, for a message.
func (f Fingerprint) DescribeDifference(last *ledger.Entry) string {
	return fmt.Sprintf("the ledger's tokens were made with the key of fingerprint %s, and vault.key has %s",
		last.KeyFingerprint, f)
}

// Check returns an error that says what to do if the key Differs.
func (f Fingerprint) Check(source string, last *ledger.Entry) error {
	if !f.Differs(last) {
		return nil
	}
	return fmt.Errorf("vault.key is not the key that made the ledger's tokens. Correct it. "+
		"If you changed it on purpose, first run: bronzed accept --source %s key",
		source)
}

// NewEntry returns an entry to follow last, from which on tokens are made with this key.
func (f Fingerprint) NewEntry(last *ledger.Entry, note string) *ledger.Entry {
	entry := last.Successor(ledger.KindKey)
	entry.KeyFingerprint = string(f)
	entry.Note = note
	return entry
}

// RecordKey writes a key to the ledger unless that has one, and then claims the vault.
// It is for a command that may make a source's first tokens. A daemon records its key as it reconciles.
func (v *Vault) RecordKey(ctx context.Context, log *slog.Logger, key Fingerprint) error {
	for {
		last, err := v.ledger.Last(ctx)
		if err != nil {
			return err
		}
		if !key.IsUnrecorded(last) {
			return v.Claim(ctx)
		}
		if _, err := v.ledger.Append(ctx, log, key.NewEntry(last, "the source now has a vault")); err != nil {
			return err
		}
	}
}
