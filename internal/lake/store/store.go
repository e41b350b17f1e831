// Package store is where files and the ledger are kept for good.
package store

import (
	"bytes"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"iter"
	"strings"
	"time"

	"bronzed/internal/sys/retry"
)

// The errors that callers act on. Any other leaves the outcome unknown: the
// request may have taken effect, or may yet.
var (
	ErrExists   = errors.New("already exists")
	ErrNotFound = errors.New("not found")
)

// The refusals of DeleteVersions, which no retry overcomes. The error around them says what a person must do.
var (
	ErrDenied   = errors.New("not permitted")
	ErrRetained = errors.New("locked by a retention period or a hold")
)

// Store holds objects under keys such as "a/b/c". An object appears whole or
// not at all, and once a call has returned, every later call sees its effect.
type Store interface {
	// String says where the store is, for messages.
	String() string
	// Create stores content under key, unless that is taken: ErrExists. Of
	// racing creates, one wins. If content fails, nothing is stored.
	// Content should have a method Size, as bytes.Reader has, or its upload counts against no limit of memory.
	Create(ctx context.Context, key string, content io.Reader) error
	// Read returns an object's content, or ErrNotFound.
	Read(ctx context.Context, key string) (io.ReadCloser, error)
	// ReadRange returns length bytes of an object from offset on, or ErrNotFound.
	// It returns fewer, or none, only if the object ends first. Length must be positive.
	ReadRange(ctx context.Context, key string, offset, length int64) ([]byte, error)
	// Stat describes an object, or returns ErrNotFound.
	Stat(ctx context.Context, key string) (Object, error)
	// Copy duplicates an object, or returns ErrNotFound. If to exists, it must have the same content.
	Copy(ctx context.Context, from, to string) error
	// Delete removes an object. One that is absent is no error.
	Delete(ctx context.Context, key string) error
	// DeleteVersions removes what a versioned bucket keeps of exactly this key: old
	// versions, snapshots and delete markers. A live object stays, so call Delete
	// first. A committed file has had two keys, the pending and the final one.
	// It may be repeated, and does nothing where there are no versions.
	// It cannot reach what soft delete or replication keeps.
	DeleteVersions(ctx context.Context, key string) error
	// List yields the objects below a folder such as "a/b/", in no promised order.
	List(ctx context.Context, folder string) iter.Seq2[Object, error]
}

// Object describes a stored object.
type Object struct {
	Key      string
	Size     int64
	Modified time.Time
}

// Pair is a source's two stores.
type Pair struct {
	Main, Vault Store
}

// For returns the vault, or the main store.
func (p Pair) For(inVault bool) Store {
	if inVault {
		return p.Vault
	}
	return p.Main
}

// ReadAll returns a small object's content.
func ReadAll(ctx context.Context, s Store, key string) ([]byte, error) {
	content, err := s.Read(ctx, key)
	if err != nil {
		return nil, err
	}
	defer content.Close()
	return io.ReadAll(content)
}

// Exists reports whether there is an object under key.
func Exists(ctx context.Context, s Store, key string) (bool, error) {
	_, err := s.Stat(ctx, key)
	if errors.Is(err, ErrNotFound) {
		return false, nil
	}
	return err == nil, err
}

// replacer is a Store that can overwrite a small object in one step.
type replacer interface {
	Replace(ctx context.Context, key string, content []byte) error
}

// Replace overwrites a small object. It is only for hints to other programs, on which nothing of bronzed rests.
// In a store that is no replacer, the object is absent for a moment.
func Replace(ctx context.Context, s Store, key string, content []byte) error {
	if r, ok := s.(replacer); ok {
		return r.Replace(ctx, key, content)
	}
	if err := s.Delete(ctx, key); err != nil {
		return err
	}
	if err := s.Create(ctx, key, bytes.NewReader(content)); !errors.Is(err, ErrExists) {
		return err
	}
	return nil // as if the other writer had come later
}

// ErrOverwrites is the fault of a store that does not enforce create-if-absent.
var ErrOverwrites = errors.New("the store let an existing object be overwritten")

// Prove checks that s refuses to create an object twice, on which all else
// rests. Some S3 look-alikes accept the condition and ignore it. The object
// stays: were it ever deleted, a process proving at that moment would be misled.
func Prove(ctx context.Context, s Store, key string) error {
	const notice = "bronzed tries to overwrite this at each start, to see that it cannot.\n"
	err := s.Create(ctx, key, strings.NewReader(notice))
	if err != nil && !errors.Is(err, ErrExists) {
		return err
	}

	intruder := rand.Text()
	refusal := s.Create(ctx, key, strings.NewReader(intruder))
	if refusal != nil && !errors.Is(refusal, ErrExists) {
		return refusal
	}

	content, err := ReadAll(ctx, s, key)
	if err != nil {
		return err
	}
	if refusal == nil || string(content) == intruder {
		return retry.Final(fmt.Errorf("%w; exactly-once delivery needs conditional writes (If-None-Match), "+
			"so use a store or a version that has them", ErrOverwrites))
	}
	return nil
}
