package store

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"strings"

	"bronzed/internal/retry"
)

// Prove checks that s refuses to create an object twice, on which all else
// rests. Some S3 look-alikes accept the condition and ignore it. It writes and
// deletes one object in folder.
func Prove(ctx context.Context, s Store, folder string) error {
	key := folder + "proof-" + rand.Text() + "/probe"
	if err := s.Create(ctx, key, strings.NewReader("first")); err != nil {
		return err
	}
	second := s.Create(ctx, key, strings.NewReader("second"))
	if second != nil && !errors.Is(second, ErrExists) {
		return second
	}
	content, err := ReadAll(ctx, s, key)
	if err != nil {
		return err
	}
	if err := s.Delete(ctx, key); err != nil {
		return err
	}
	if second == nil || string(content) != "first" {
		return retry.Final(fmt.Errorf("%w; exactly-once delivery needs conditional writes (If-None-Match), "+
			"so use a store or a version that has them", ErrOverwrites))
	}
	return nil
}

// ErrOverwrites is the fault of a store that does not enforce create-if-absent.
var ErrOverwrites = errors.New("the store let an existing object be overwritten")
