package router

import (
	"crypto/rand"

	"bronzed/router/internal/pii"
)

const keyBytes = 32

// NewKey returns a random key to make tokens with.
func NewKey() []byte {
	key := make([]byte, keyBytes)
	_, _ = rand.Read(key) // never fails
	return key
}

// Fingerprint names a key without giving it away.
func Fingerprint(key []byte) string { return pii.Fingerprint(key) }
