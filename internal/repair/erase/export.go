package erase

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"time"
	"unicode/utf8"

	"bronzed/internal/lake/files/restore"
	"bronzed/internal/lake/ledger"
	"bronzed/internal/repair/rewrite"
	"bronzed/router"
	"bronzed/router/erasure"
	"bronzed/schemas"
)

// ExportedRow is a row of a person's, with its originals restored.
type ExportedRow struct {
	Source    string          `json:"source"`
	Stream    string          `json:"stream"`
	Partition int32           `json:"partition"`
	Offset    int64           `json:"offset"`
	Row       int64           `json:"row"`
	Lane      string          `json:"lane"`
	Sent      time.Time       `json:"timestamp,omitzero"`
	Key       string          `json:"key,omitempty"`
	KeyBytes  []byte          `json:"key_base64,omitempty"` // in place of a Key that is no text
	Headers   json.RawMessage `json:"headers,omitempty"`
	Record    json.RawMessage `json:"record,omitempty"`
	// A quarantined row has one of these in place of Record. It may be about other people too.
	Text  string `json:"quarantined_text,omitempty"`
	Bytes []byte `json:"quarantined_base64,omitempty"`
	// A quarantined row of a dump has its header too.
	HeaderText  string `json:"csv_header,omitempty"`
	HeaderBytes []byte `json:"csv_header_base64,omitempty"`
}

// Export gives out every stored row of the people, as Erase defines them. It changes
// no row, but unless it is a dry run it may store indexes.
func Export(
	ctx context.Context, sources []rewrite.Source, people People, dryRun bool, give func(ExportedRow) error,
) (Unreached, error) {
	cache, err := newRangeCache(sources[0].ScratchDir)
	if err != nil {
		return Unreached{}, fmt.Errorf("spool.dir: %w", err)
	}
	defer cache.close()

	var searches []*search
	for _, source := range sources {
		finder := newRowFinder(source, cache)
		finder.writesIndexes = !dryRun
		s, err := startExport(ctx, source, finder, people)
		if err != nil {
			return Unreached{}, inSource(source.Contract, err)
		}
		searches = append(searches, s)
	}
	if err := searchTogether(ctx, searches); err != nil {
		return Unreached{}, err
	}

	var all Unreached
	for _, s := range searches {
		unreached, err := s.export(ctx, give)
		if err != nil {
			return Unreached{}, inSource(s.source.Contract, err)
		}
		all.merge(unreached)
	}
	return all, nil
}

func startExport(ctx context.Context, source rewrite.Source, finder *rowFinder, people People) (*search, error) {
	reader, err := rewrite.OpenReader(ctx, source)
	if err != nil {
		return nil, err
	}
	s, err := newSearch(source, reader, finder, people)
	if err != nil {
		return nil, err
	}
	if _, err := s.recallErasures(ctx); err != nil {
		return nil, err
	}
	return s, s.catchUp(ctx)
}

func (s *search) export(ctx context.Context, give func(ExportedRow) error) (Unreached, error) {
	unreached := s.unreached()
	matcher := erasure.NewMatcher(s.asList(false))
	terms := s.termsToErase()
	matched := s.matched()
	for i, origin := range matched {
		s.source.ShowProgress("exporting", int64(i), int64(len(matched)))
		visit := func(row *restore.Row, evidence *erasure.Evidence) error {
			if evidence.ShowsOwners {
				evidence.IsOpen = false // an erasure must take such bytes whole, but a mention gives no right to them
			}
			scope := matcher.Match(placeOf(row), evidence)
			if scope.Personal {
				return s.giveRow(origin, row, give)
			}
			if !scope.Redaction.IsEmpty() {
				unreached.Mentions.add(row)
			}
			return nil
		}
		err := s.reader.View.Read(ctx, origin, func(batch ledger.BatchFiles) error {
			return s.finder.eachRow(ctx, batch, terms, matcher.Has, visit)
		})
		if err != nil {
			return Unreached{}, inEntry(origin, err)
		}
	}
	return unreached, nil
}

func (s *search) giveRow(origin *ledger.Entry, row *restore.Row, give func(ExportedRow) error) error {
	envelope := row.Own
	if row.Vault.Exists() {
		envelope = row.Vault
	}
	exported := ExportedRow{
		Source:    s.source.Contract.Name,
		Partition: row.Partition,
		Offset:    row.Offset,
		Row:       row.Row,
		Lane:      row.Own.File().Lane,
		Sent:      row.Own.Sent(),
		Headers:   envelope.Get(schemas.HeadersColumn),
	}
	if router.IsUndated(exported.Sent) {
		exported.Sent = time.Time{}
	}
	exported.Stream, _ = origin.RowStream()

	object, err := row.Object()
	if err != nil {
		return err
	}
	exported.Record = bytes.TrimPrefix(object, []byte("\ufeff"))
	exported.Key, exported.KeyBytes = textOrBytes(envelope.Get(schemas.KeyColumn))
	exported.Text, exported.Bytes = textOrBytes(row.Own.Get(schemas.PayloadColumn))
	exported.HeaderText, exported.HeaderBytes = textOrBytes(row.Own.Get(schemas.CSVHeaderColumn))
	return give(exported)
}

// textOrBytes keeps what is not UTF-8 out of a JSON string, which would spoil it.
func textOrBytes(value []byte) (string, []byte) {
	if utf8.Valid(value) {
		return string(value), nil
	}
	return "", value
}
