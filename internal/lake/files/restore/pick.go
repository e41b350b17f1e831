package restore

import (
	"context"
	"errors"
	"iter"
	"maps"

	"bronzed/internal/lake/ledger"
	"bronzed/schemas"
)

// Pick returns those of a few rows that are in a file, each by all its columns. It reads as Search does.
func (r Reader) Pick(
	ctx context.Context, held ledger.CommittedFile, wanted map[Identity]bool,
) (map[Identity]map[string]any, error) {
	f, err := r.openRanged(ctx, held)
	if err != nil {
		return nil, err
	}
	defer f.Close()

	identityAt := f.indices(identityColumns)[0]
	picked := map[Identity]map[string]any{}
	err = f.eachRow(ctx, firstIndices(f.Lane.BlockColumns), OffsetsOf(maps.Keys(wanted)), func(cells []cell) error {
		if id := identityIn(cells[identityAt:]); wanted[id] {
			picked[id] = f.decodeRow(cells)
		}
		return nil
	})
	return picked, err
}

// Decoded yields each row of a file by its columns before the stamp, as schemas.Lane.Decode gives them.
func (r Reader) Decoded(ctx context.Context, held ledger.CommittedFile) iter.Seq2[map[string]any, error] {
	return func(yield func(map[string]any, error) bool) {
		f, err := r.Open(ctx, held)
		if err != nil {
			yield(nil, err)
			return
		}
		defer f.Close()

		err = f.eachRow(ctx, firstIndices(f.Lane.BlockColumns), nil, func(cells []cell) error {
			if !yield(f.decodeRow(cells), nil) {
				return errEnough
			}
			return nil
		})
		if err != nil && !errors.Is(err, errEnough) {
			yield(nil, err)
		}
	}
}

func (f *File) decodeRow(cells []cell) map[string]any {
	block := new(schemas.Block)
	row := block.NewRow(len(cells))
	for i := range cells {
		row[i] = cells[i].copyTo(block)
	}
	return f.Lane.Decode(block)[0]
}
