package drift

import (
	"bytes"
	"context"
	"slices"

	"bronzed/internal/inspect/infer"
	"bronzed/internal/lake/files/restore"
	"bronzed/internal/lake/ledger"
	"bronzed/schemas"
	"bronzed/schemas/personal"
)

// These bound the rows that new fields are inferred from.
const (
	rowsPerKeyAndBatch = 1000
	maxSampleBytes     = 32 << 20
)

// undeclared returns the undeclared keys that have a name, in the order in which they came.
func (s *Survey) undeclared() (strays []schemas.Stray) {
	for _, stray := range s.total.Strays {
		if stray.Kind == schemas.Undeclared && stray.Name != "" {
			strays = append(strays, stray)
		}
	}
	return strays
}

// HasNewKeys reports whether ReadValues has anything to read.
func (s *Survey) HasNewKeys() bool { return len(s.undeclared()) > 0 }

// ReadValues restores rows that have the undeclared keys, from the first and the last batch of each.
// Without them, the advice on a key goes by its name and the census.
func (s *Survey) ReadValues(ctx context.Context, files restore.Reader) error {
	files.Cache = new(restore.Cache)
	view := ledger.NewViewSince(files.Ledger, s.entries.first)
	if _, err := view.Update(ctx); err != nil {
		return err
	}

	var entries []int64
	for _, stray := range s.undeclared() {
		seen := s.seen[idOf(stray)]
		entries = append(entries, seen.first.Entry, seen.lastEntry)
	}
	slices.Sort(entries)
	entries = slices.Compact(entries)

	var rows [][]byte
	for _, entry := range entries {
		origin, err := files.Ledger.Entry(ctx, entry)
		if err != nil {
			return err
		}
		var more [][]byte
		err = view.Read(ctx, origin, func(batch ledger.BatchFiles) (err error) {
			more, err = s.readBatch(ctx, files, batch, maxSampleBytes/len(entries))
			return err
		})
		if err != nil {
			return err
		}
		rows = append(rows, more...)
	}
	s.rows = rows
	return nil
}

func (s *Survey) readBatch(
	ctx context.Context, files restore.Reader, batch ledger.BatchFiles, maxBytes int,
) (rows [][]byte, err error) {
	strays := s.undeclared()
	found := make([]int, len(strays))
	hasTagged := make([]bool, len(strays))
	var quotedKeys, taggedKeys [][]byte
	for _, stray := range strays {
		key := `"` + s.contract.PathOf(stray.Name).LastKey()
		quotedKeys = append(quotedKeys, []byte(key))
		taggedKeys = append(taggedKeys, []byte(personal.SpellTagged(key)))
	}
	isRegistry := s.contract.Format == schemas.FormatRegistry

	size := 0
	for row, err := range files.Rows(ctx, batch.Files, restore.RecordColumns(s.contract)) {
		if err != nil {
			return nil, err
		}
		object, err := row.Object()
		if err != nil {
			return nil, err
		}
		if row.Own.File().IsQuarantine() {
			object = row.Own.Get(schemas.PayloadColumn)
		}

		isWanted := false
		for i, stray := range strays {
			// A key with escapes in it is found only in the row that the census names.
			isFirst := row.Row == 0 && row.Partition == stray.Partition && row.Offset == stray.Offset
			mayHaveRoom := found[i] < rowsPerKeyAndBatch && (size < maxBytes || found[i] == 0)
			// One row with a tag settles that the key is personal, however many came before it without.
			isTagged := isRegistry && !hasTagged[i] && bytes.Contains(object, taggedKeys[i])
			hasTagged[i] = hasTagged[i] || isTagged
			if isFirst || isTagged || mayHaveRoom && bytes.Contains(object, quotedKeys[i]) {
				found[i]++
				isWanted = true
			}
		}
		if isWanted {
			rows = append(rows, object)
			size += len(object)
		}
	}
	return rows, nil
}

// additions returns the fields for the undeclared keys, by name.
func (s *Survey) additions() (map[string]infer.Addition, error) {
	var keys []infer.Key
	for _, stray := range s.undeclared() {
		keys = append(keys, infer.Key{Name: stray.Name, SentAs: stray.SentAs})
	}
	if len(keys) == 0 {
		return map[string]infer.Addition{}, nil
	}
	return infer.Additions(s.contract, keys, s.rows)
}
