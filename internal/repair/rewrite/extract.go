package rewrite

import (
	"context"
	"io"
	"time"

	"bronzed/batcher"
	"bronzed/internal/lake/ledger"
	"bronzed/schemas"
)

// Extract gives use a Parquet file that has just some parts of one merged file. It stores nothing.
func (j *Job) Extract(ctx context.Context, parts []ledger.CommittedFile, use func(io.Reader) error) error {
	batch := j.batcher.Open(batcher.Origin{}, time.Now())
	defer batch.Close()

	var to *batcher.MergedFile
	copyPart := func(part ledger.CommittedFile) error {
		from, err := j.Reader.Files.Open(ctx, part)
		if err != nil {
			return err
		}
		defer from.Close()

		if to == nil {
			to, err = batch.StartMerged(from.Lane, false)
			if err != nil {
				return err
			}
		}
		put := func(_ string, block *schemas.Block) error { return to.Add(block) }
		return from.Move(ctx, j.source.Contract, j.batcher.PortionBytes(), put)
	}
	for _, part := range parts {
		if err := copyPart(part); err != nil {
			return err
		}
	}

	file, err := to.Finish()
	if err != nil {
		return err
	}
	return use(file.Reader())
}
