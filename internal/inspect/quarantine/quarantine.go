// Package quarantine reads the rows that did not land.
package quarantine

import (
	"context"
	"errors"
	"fmt"
	"iter"
	"slices"
	"time"

	"bronzed/internal/lake/files/restore"
	"bronzed/internal/lake/ledger"
	"bronzed/internal/lake/store"
	"bronzed/schemas"
)

// Query chooses rows. Its zero value chooses all, without their content.
type Query struct {
	Reason, Field string
	Positions     []Position
	// Content asks for what was sent. From the vault, it takes RevealPII too.
	Content, RevealPII bool
}

// Position is where a message is in its topic.
type Position struct {
	Partition int64 `json:"partition"`
	Offset    int64 `json:"offset"`
}

func (p Position) String() string { return fmt.Sprintf("%d:%d", p.Partition, p.Offset) }

// ParsePosition reads PARTITION:OFFSET.
func ParsePosition(text string) (p Position, err error) {
	if _, err := fmt.Sscanf(text, "%d:%d", &p.Partition, &p.Offset); err != nil || p.String() != text {
		return p, fmt.Errorf("%q is not a position such as 0:1234", text)
	}
	return p, nil
}

// Row is a quarantined row. Only its Content can be personal.
type Row struct {
	Position
	Row      int64    `json:"row"`
	Stream   string   `json:"stream"`
	Ingested string   `json:"ingested_at"`
	Reason   string   `json:"reason"`
	Field    string   `json:"field,omitempty"`
	Detail   string   `json:"detail"`
	Content  *Content `json:"content,omitempty"`
}

// Content is what was sent. In JSON its bytes are base64, as they may be no text.
type Content struct {
	Payload    []byte `json:"payload"`
	Key        []byte `json:"key,omitempty"`
	Headers    string `json:"headers,omitempty"`
	CSVHeader  []byte `json:"csv_header,omitempty"`
	CSVDialect string `json:"csv_dialect,omitempty"`
}

// Reader reads the quarantine of one source.
type Reader struct {
	Stores     store.Pair
	Ledger     *ledger.Ledger
	ScratchDir string
}

// Rows yields the chosen rows, from the newest batch to the oldest.
func (r Reader) Rows(ctx context.Context, q Query) iter.Seq2[Row, error] {
	return func(yield func(Row, error) bool) {
		if err := r.each(ctx, q, yield); err != nil && !errors.Is(err, errStopped) {
			yield(Row{}, err)
		}
	}
}

var errStopped = errors.New("the caller has stopped")

func (r Reader) each(ctx context.Context, q Query, yield func(Row, error) bool) error {
	view := ledger.NewView(r.Ledger)
	last, err := view.Update(ctx)
	if err != nil {
		return err
	}
	if err := r.Ledger.CheckOpened(); err != nil {
		return err
	}

	files := restore.Reader{Stores: r.Stores, Ledger: r.Ledger, ScratchDir: r.ScratchDir, Cache: new(restore.Cache)}
	for end := last.Number; end > 0; {
		// Newest first, and so one block of the ledger at a time.
		start := (end-1)/ledger.CheckpointEvery*ledger.CheckpointEvery + 1
		var batches []ledger.BatchFiles
		for batch, err := range view.Batches(ctx, start, end, ledger.Narrowing{Quarantined: true}) {
			if err != nil {
				return err
			}
			batches = append(batches, batch)
		}

		for _, batch := range slices.Backward(batches) {
			if err := eachInBatch(ctx, view, files, q, batch, yield); err != nil {
				return err
			}
		}
		end = start - 1
	}
	return ctx.Err()
}

func eachInBatch(
	ctx context.Context,
	view *ledger.View,
	reader restore.Reader,
	q Query,
	batch ledger.BatchFiles,
	yield func(Row, error) bool,
) error {
	if len(batch.Select(ledger.File.IsQuarantine)) == 0 {
		return nil
	}
	origin, err := reader.Ledger.Entry(ctx, batch.Origin.Number) // a digest has no ranges
	if err != nil {
		return err
	}
	batch.Origin = origin
	if !q.mayBeIn(batch) {
		return nil
	}

	// The batch is read again if one of its files is removed meanwhile.
	isShown := map[identity]bool{}
	return view.Read(ctx, origin, func(batch ledger.BatchFiles) error {
		files := batch.Select(ledger.File.IsQuarantine)
		for i, file := range files {
			withContent := q.Content && (q.RevealPII || !file.File.InVault)
			for stored, err := range reader.Decoded(ctx, file) {
				if err != nil {
					return err
				}
				row := newRow(origin, stored, withContent)
				id := identity{position: row.Position, row: row.Row}
				if !q.chooses(row) || isShown[id] {
					continue
				}
				if i < len(files)-1 { // after the last file, nothing can be read again
					isShown[id] = true
				}
				if !yield(row, nil) {
					return errStopped
				}
			}
		}
		return nil
	})
}

type identity struct {
	position Position
	row      int64
}

// mayBeIn reports whether, by the ledger alone, a batch could have a row that the query chooses.
func (q Query) mayBeIn(files ledger.BatchFiles) bool {
	if q.Reason != "" && files.Quarantined()[q.Reason] <= 0 {
		return false
	}
	if len(q.Positions) == 0 {
		return true
	}

	for _, r := range files.Origin.Batch.Ranges {
		for _, p := range q.Positions {
			if p.Partition == int64(r.Partition) && p.Offset >= r.Start && p.Offset < r.End {
				return true
			}
		}
	}
	return false
}

func (q Query) chooses(row Row) bool {
	if q.Reason != "" && q.Reason != row.Reason {
		return false
	}
	if q.Field != "" && q.Field != row.Field {
		return false
	}
	return len(q.Positions) == 0 || slices.Contains(q.Positions, row.Position)
}

func newRow(origin *ledger.Entry, stored map[string]any, withContent bool) Row {
	stream, _ := origin.RowStream()
	row := Row{
		Position: Position{column[int64](stored, schemas.PartitionColumn), column[int64](stored, schemas.OffsetColumn)},
		Row:      column[int64](stored, schemas.RowColumn),
		Stream:   stream,
		Ingested: origin.Batch.Opened.UTC().Format(time.RFC3339Nano),
		Reason:   column[string](stored, schemas.ReasonColumn),
		Field:    column[string](stored, schemas.FieldColumn),
		Detail:   column[string](stored, schemas.DetailColumn),
	}
	if withContent {
		row.Content = &Content{
			Payload:    column[[]byte](stored, schemas.PayloadColumn),
			Key:        column[[]byte](stored, schemas.KeyColumn),
			Headers:    column[string](stored, schemas.HeadersColumn),
			CSVHeader:  column[[]byte](stored, schemas.CSVHeaderColumn),
			CSVDialect: column[string](stored, schemas.CSVDialectColumn),
		}
	}
	return row
}

// column returns the zero value for NULL.
func column[T any](stored map[string]any, name string) T {
	value, _ := stored[name].(T)
	return value
}
