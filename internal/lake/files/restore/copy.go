package restore

import (
	"context"
	"errors"
	"iter"

	"bronzed/internal/lake/files/spill"
	"bronzed/schemas"
)

// Identity is a row's, within its stream.
type Identity struct {
	Partition int32
	spill.Position
}

var identityColumns = []string{schemas.PartitionColumn, schemas.OffsetColumn, schemas.RowColumn}

func identityIn(cells []cell) Identity {
	return Identity{
		Partition: int32(cells[0].int()),
		Position:  spill.Position{Offset: cells[1].int(), Row: cells[2].int()},
	}
}

var errEnough = errors.New("the caller has stopped")

// Change is what becomes of a row as it is copied. The zero value is nothing.
type Change struct {
	Drop bool
	// Edit is given the row's columns of text and bytes, and returns new values for some of them.
	Edit func(Cells) (map[string][]byte, error)
}

// Copy yields the file's rows as they are, but for the changes, in
// blocks of about the given size. A block is valid until the next.
func (f *File) Copy(
	ctx context.Context, changes map[Identity]Change, blockBytes int,
) iter.Seq2[*schemas.Block, error] {
	return func(yield func(*schemas.Block, error) bool) {
		identityAt := f.indices(identityColumns)[0]
		block := new(schemas.Block)
		err := f.eachRow(ctx, firstIndices(f.Lane.BlockColumns), nil, func(cells []cell) error {
			change := changes[identityIn(cells[identityAt:])]
			if change.Drop {
				return nil
			}
			if err := f.copyRow(block, cells, change); err != nil {
				return err
			}
			if block.Size() < blockBytes {
				return nil
			}
			if !yield(block, nil) {
				return errEnough
			}
			block.Reset()
			return nil
		})
		if !errors.Is(err, errEnough) {
			yield(block, err)
		}
	}
}

func (f *File) copyRow(block *schemas.Block, cells []cell, change Change) (err error) {
	var edited map[string][]byte
	if change.Edit != nil {
		from := &source{schema: f.Lane.Schema}
		for i := range cells {
			from.names = append(from.names, f.Lane.Schema.Field(i).Name)
		}
		var stored Cells
		decodeCells(&stored, from, appendCells(nil, cells))
		edited, err = change.Edit(stored)
		if err != nil {
			return err
		}
	}

	row := block.NewRow(len(cells))
	for i := range cells {
		if edited != nil {
			if value, isEdited := edited[f.Lane.Schema.Field(i).Name]; isEdited {
				row[i] = block.PutBytes(value)
				continue
			}
		}
		row[i] = cells[i].copyTo(block)
	}
	return nil
}
