package iceberg

import (
	"bytes"
	"context"
	"errors"
	"fmt"

	"golang.org/x/sync/errgroup"

	"bronzed/internal/lake/store"
)

const requestsAtOnce = 8

func list(ctx context.Context, s store.Store, folder string) ([]store.Object, error) {
	var objects []store.Object
	for object, err := range s.List(ctx, folder) {
		if err != nil {
			return nil, fmt.Errorf("list %s: %w", folder, err)
		}
		objects = append(objects, object)
	}
	return objects, nil
}

func read(ctx context.Context, s store.Store, key string) ([]byte, error) {
	content, err := store.ReadAll(ctx, s, key)
	if err != nil {
		return nil, fmt.Errorf("read %s: %w", key, err)
	}
	return content, nil
}

// createUnlessThere takes a key that is taken for done: an SDK may have repeated a request whose answer was lost.
func createUnlessThere(ctx context.Context, s store.Store, key string, content []byte) error {
	err := s.Create(ctx, key, bytes.NewReader(content))
	if err != nil && !errors.Is(err, store.ErrExists) {
		return fmt.Errorf("create %s: %w", key, err)
	}
	return nil
}

// forEach calls do for several items at once, and returns when all calls have.
func forEach[T any](ctx context.Context, items []T, do func(ctx context.Context, i int, item T) error) error {
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(requestsAtOnce)
	for i, item := range items {
		group.Go(func() error {
			if err := ctx.Err(); err != nil {
				return err
			}
			return do(ctx, i, item)
		})
	}
	return group.Wait()
}
