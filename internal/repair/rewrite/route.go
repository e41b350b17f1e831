package rewrite

import (
	"context"
	"iter"

	"bronzed/batcher"
	"bronzed/internal/lake/ledger"
	"bronzed/internal/pipeline"
	"bronzed/internal/source/registry"
	"bronzed/router"
)

// RouteOptions are for the repairs that route records again.
type RouteOptions struct {
	Registry *registry.Client // for a source of that format

	// Neither of these can be undone.

	// AllowUnmarked lets values leave the vault, because the contract no longer sends them there.
	AllowUnmarked bool
	// AllowErasing lets a re-route drop rows that an earlier erasure covers under today's contract.
	AllowErasing bool
}

// routeEach runs a repair that routes the chosen batches again.
func routeEach(
	ctx context.Context, cfg Config, stage string, choice Choice, try func(*Attempt) error,
) (Changes, error) {
	job, err := OpenJob(ctx, cfg)
	if err != nil {
		return Changes{}, err
	}

	job.Expects = choice.hasFile
	err = job.Run(ctx, func() error {
		if err := job.RecordKey(ctx); err != nil {
			return err
		}
		return job.Reader.All(ctx, stage, choice, func(batch ledger.BatchFiles) error {
			return job.Rewrite(ctx, batch.Origin, try)
		})
	})
	return job.changes, err
}

// route takes the records of some files through the pipeline, into one batch, which it gives to commit.
func (a *Attempt) route(
	ctx context.Context,
	files []ledger.CommittedFile,
	opts RouteOptions,
	commit func(context.Context, *batcher.Batch) error,
) error {
	if len(files) == 0 {
		return ErrUnchanged
	}
	if err := a.checkStillPII(ctx, opts); err != nil {
		return err
	}
	routing, err := a.job.Routing(ctx, a.snapshot, a.Batch.Origin)
	if err != nil {
		return err
	}
	origin, err := a.prepare(ctx)
	if err != nil {
		return err
	}

	contract := a.job.source.Contract
	records := a.files.Records(ctx, contract, files)
	if contract.HasVault() && !opts.AllowUnmarked {
		replayer, err := router.NewReplayer(contract, routing)
		if err != nil {
			return err
		}
		records = withoutExposure(replayer, records)
	}

	cfg := pipeline.Config{Routing: routing, Registry: opts.Registry, Origin: origin, OneBatch: true, Ship: commit}
	return a.job.Feed(ctx, cfg, records, nil)
}

// Feed takes records through the daemon's own pipeline, with the job's contract and batcher.
// RangesOf, if given, says what offsets a chunk accounts for.
func (j *Job) Feed(
	ctx context.Context,
	cfg pipeline.Config,
	records iter.Seq2[router.Record, error],
	rangesOf func(pipeline.Chunk) []batcher.Range,
) error {
	ctx, abort := context.WithCancel(ctx)
	defer abort()
	cfg.Contract = j.source.Contract
	cfg.Batcher = j.batcher
	p, err := pipeline.Start(ctx, cfg)
	if err != nil {
		return err
	}
	defer p.Wait()
	defer abort() // before the wait, which it ends

	submit := func(chunk pipeline.Chunk) error {
		if rangesOf != nil {
			chunk.Ranges = rangesOf(chunk)
		}
		return p.Submit(chunk)
	}

	var chunk pipeline.Chunk
	for record, err := range records {
		if err != nil {
			return err
		}
		if chunk.Bytes >= pipeline.ChunkBytes {
			if err := submit(chunk); err != nil {
				return err
			}
			chunk = pipeline.Chunk{Records: make([]router.Record, 0, len(chunk.Records))}
		}
		chunk.Records = append(chunk.Records, record)
		chunk.Bytes += sizeOf(record)
	}

	if len(chunk.Records) > 0 {
		if err := submit(chunk); err != nil {
			return err
		}
	}
	return p.Flush(batcher.SealRewrite)
}

// sizeOf estimates the memory that a record takes.
func sizeOf(record router.Record) int {
	const (
		overhead      = 200
		bytesPerTyped = 24 // a slice, even for NULL
	)
	size := overhead + len(record.Key) + len(record.Value)
	for _, header := range record.Headers {
		size += len(header.Key) + len(header.Value)
	}
	if record.Provenance != nil && record.Provenance.Landed != nil {
		size += overhead + bytesPerTyped*len(record.Provenance.Landed.Typed)
	}
	for _, row := range record.StoredRows() {
		size += overhead + bytesPerTyped*len(row.Typed) + len(row.Object) + len(row.Payload) + len(row.CSVHeader)
	}
	return size
}
