package audit

import (
	"bytes"
	"encoding/json"
	"fmt"
	"maps"
	"slices"

	"bronzed/internal/lake/files/readback"
	"bronzed/internal/lake/files/spill"
	"bronzed/internal/lake/ledger"
	"bronzed/internal/sys/words"
	"bronzed/router"
	"bronzed/router/originals"
	"bronzed/schemas"
)

// checkIdentities merges the lanes of one range, and requires every record to
// be there as rows 0, 1, 2 and so on, each in one lane only.
func (b *batchReader) checkIdentities(rows *partitionRows) {
	var runs []*spill.Run
	var laneOf []string
	for _, lane := range slices.Sorted(maps.Keys(rows.lanes)) {
		if lane == schemas.VaultLane {
			continue
		}
		for _, run := range rows.lanes[lane] {
			runs = append(runs, run)
			laneOf = append(laneOf, lane)
		}
	}

	vault := rows.startVault()
	var records int64
	previous := spill.Position{Offset: -1}
	previousLane := ""
	for next := spill.Merge(runs...); !next.Done; next.Advance() {
		at := next.Position
		lane := laneOf[next.Run]
		expected := spill.Position{Offset: previous.Offset, Row: previous.Row + 1}
		if at.Offset != previous.Offset {
			records++
			expected = spill.Position{Offset: at.Offset}
		}
		if at == previous {
			b.rowFault(DoubledRow, rows, at, fmt.Sprintf("is in both lane %s and lane %s", previousLane, lane))
		} else if at != expected {
			b.rowFault(MissingRow, rows, expected, "is missing from every lane, "+
				"though a later row of that record is stored")
		}
		if lane != schemas.QuarantineLane {
			b.passVaultRows(rows, vault, &at)
		}

		previous = at
		previousLane = lane
	}

	b.passVaultRows(rows, vault, nil)

	// Markers, aborted records and compaction take offsets, but are not counted as records.
	if records != rows.Records {
		offsets := offsetsOf(rows.Range)
		b.fault(
			findingKey{code: WrongRecords, partition: rows.Partition},
			offsets,
			"entry %d counts %s in %s, and its files have %d",
			b.seen.entry.Number,
			words.Plural(rows.Records, "record", "records"),
			offsets,
			records,
		)
	}
}

// passVaultRows advances the vault's cursor past a bronze row or, if that is nil, to the end.
// Any other vault row that it passes has no bronze row, and is reported.
func (b *batchReader) passVaultRows(rows *partitionRows, vault *spill.Cursor, bronze *spill.Position) {
	paired := false
	for ; !vault.Done && (bronze == nil || vault.Compare(*bronze) <= 0); vault.Advance() {
		switch {
		case bronze == nil || vault.Position != *bronze:
			b.rowFault(UnpairedVault, rows, vault.Position, "is in the vault, and in no bronze lane")
		case paired:
			b.rowFault(DoubledRow, rows, vault.Position, "is in the vault twice")
		default:
			paired = true
		}
	}
}

func (b *batchReader) rowFault(code Code, rows *partitionRows, at spill.Position, how string) {
	offsets := &Offsets{Partition: rows.Partition, First: at.Offset, Last: at.Offset}
	b.fault(
		findingKey{code: code, partition: rows.Partition},
		offsets,
		"row %d of %s, in entry %d, %s",
		at.Row,
		offsets,
		b.seen.entry.Number,
		how,
	)
}

// appendOriginals keeps what pairing needs of a vault row: the names of its PII
// columns that have a value, each between commas, then a newline and its _edits.
func appendOriginals(dst []byte, row readback.Row) []byte {
	dst = append(dst, ',')
	for i, name := range row.Names {
		if name == schemas.SubjectColumn {
			break // the PII columns come first
		}
		if row.Values[i] != nil {
			dst = append(dst, name...)
			dst = append(dst, ',')
		}
	}

	edits, _ := row.Get(schemas.EditsColumn).(string)
	dst = append(dst, '\n')
	return append(dst, edits...)
}

// startVault returns a cursor on the range's vault rows, of which there may be none.
func (p *partitionRows) startVault() *spill.Cursor { return spill.Merge(p.lanes[schemas.VaultLane]...) }

// checkPair checks that a bronze row's vault row restores it. A missing vault row is no fault,
// even if the row has tokens, since tokens that a producer sends stay as they are.
func (b *batchReader) checkPair(file ledger.CommittedFile, rows *partitionRows, at spill.Position, row readback.Row) {
	if b.seen.entry.KeyFingerprint == "" && rows.lanes[schemas.VaultLane] == nil {
		return
	}
	if rows.vault[file.File.Lane] == nil {
		rows.vault[file.File.Lane] = rows.startVault()
	}

	rawJSON, _ := row.Get(schemas.RawJSONColumn).(string)
	vault := rows.vault[file.File.Lane]
	if !vault.Seek(at) {
		key, _ := row.Get(schemas.KeyColumn).([]byte)
		if !b.partial && (router.HasToken([]byte(rawJSON)) || router.HasToken(key)) {
			b.seen.unvaultedTokens++
		}
		return
	}
	if !restores([]byte(rawJSON), vault.Payload) {
		offsets := &Offsets{Partition: rows.Partition, First: at.Offset, Last: at.Offset}
		b.fileFault(
			UnpairedVault,
			file,
			offsets,
			"has row %d of %s, whose original message cannot be restored from its vault row",
			at.Row,
			offsets,
		)
	}
}

// restores reports whether a bronze and a vault row give back JSON. A PII column
// only ever fills the inside of a string, so any text can stand in for its value.
func restores(rawJSON, vaulted []byte) bool {
	filled, edits, _ := bytes.Cut(vaulted, []byte("\n"))
	sent, _, err := originals.RestoreStored(rawJSON, edits, func(name string) []byte {
		if bytes.Contains(filled, []byte(","+name+",")) {
			return []byte("value")
		}
		return nil
	})
	isTombstone := len(rawJSON) == 0 && len(sent) == 0
	return err == nil && (isTombstone || json.Valid(bytes.TrimPrefix(sent, []byte("\uFEFF"))))
}
