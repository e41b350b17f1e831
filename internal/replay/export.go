package replay

import (
	"bytes"
	"context"
	"encoding/json"
	"slices"
	"time"
	"unicode/utf8"

	"bronzed/internal/ledger"
	"bronzed/internal/restore"
	"bronzed/router"
	"bronzed/schemas"
)

// ExportedRow is a row of a person's, with its originals restored.
type ExportedRow struct {
	Stream    string          `json:"stream"`
	Partition int32           `json:"partition"`
	Offset    int64           `json:"offset"`
	Row       int64           `json:"row"`
	Lane      string          `json:"lane"`
	Sent      time.Time       `json:"timestamp,omitzero"`
	Key       string          `json:"key,omitempty"`
	Headers   json.RawMessage `json:"headers,omitempty"`
	Record    json.RawMessage `json:"record,omitempty"`
	// A quarantined row has one of these in place of Record. It may be about other people too.
	Text  string `json:"quarantined_text,omitempty"`
	Bytes []byte `json:"quarantined_base64,omitempty"`
}

// Export gives out every stored row of the people, as Erase defines them.
func (c Config) Export(ctx context.Context, people People, give func(ExportedRow) error) (Unreached, error) {
	j, err := c.newJobOnLedger(ctx)
	if err != nil {
		return Unreached{}, err
	}
	s, err := j.newSearch(people, router.NewKey())
	if err != nil {
		return Unreached{}, err
	}
	if err := s.run(ctx, j.view.Last().Number, func(ledger.Holding) (judge, error) { return s.judge(false), nil }); err != nil {
		return Unreached{}, err
	}
	judge := s.judge(false)
	columns := func(lane schemas.Lane) []string {
		return slices.Compact(slices.Sorted(slices.Values(slices.Concat(s.columns(lane), restore.RecordColumns(c.Contract)(lane)))))
	}
	err = s.eachMatch(ctx, "exporting", func(origin *ledger.Entry) error {
		return s.read(ctx, origin, func(h ledger.Holding) error {
			for row, err := range s.reader.Rows(ctx, h.Files, columns) {
				if err == nil && judge.of(row, s.sight(row.Get, row.Vault.Get)).Personal {
					err = giveRow(origin, row, give)
				}
				if err != nil {
					return err
				}
			}
			return nil
		})
	})
	return s.unreached(), err
}

func giveRow(origin *ledger.Entry, row *restore.Row, give func(ExportedRow) error) error {
	envelope := row.Cells
	if row.Vault.Exists() {
		envelope = row.Vault
	}
	held := ExportedRow{
		Partition: row.Partition, Offset: row.Offset, Row: row.Row, Lane: row.File().Lane,
		Sent: row.Sent(), Key: string(envelope.Get(schemas.KeyColumn)), Headers: envelope.Get(schemas.HeadersColumn),
	}
	held.Stream, _ = origin.RowStream()
	object, err := row.Object()
	if err != nil {
		return err
	}
	held.Record = bytes.TrimPrefix(object, []byte("\ufeff"))
	if payload := row.Get(schemas.PayloadColumn); utf8.Valid(payload) {
		held.Text = string(payload)
	} else {
		held.Bytes = payload
	}
	return give(held)
}
