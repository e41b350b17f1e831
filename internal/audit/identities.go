package audit

import (
	"fmt"
	"maps"
	"slices"

	"bronzed/schemas"
)

// laneCursor is a cursor that knows its lane.
type laneCursor struct {
	*cursor
	lane string
}

// checkIdentities merges the lanes of one range, and requires every record to
// be there as rows 0, 1, 2 and so on, each in one lane only.
func (b *batchReader) checkIdentities(rows *partitionRows) {
	var lanes []laneCursor
	for _, lane := range slices.Sorted(maps.Keys(rows.lanes)) {
		if lane != schemas.VaultLane {
			lanes = append(lanes, laneCursor{rows.lanes[lane].start(), lane})
		}
	}
	vault := rows.startVault()
	var records int64
	previous, previousLane := position{offset: -1}, ""
	for next := lowest(lanes); next != nil; next = lowest(lanes) {
		at, expected := next.position, position{previous.offset, previous.row + 1}
		if at.offset != previous.offset {
			records, expected = records+1, position{at.offset, 0}
		}
		if at == previous {
			b.rowFault(DoubledRow, rows, at, fmt.Sprintf("is in both lane %s and lane %s", previousLane, next.lane))
		} else if at != expected {
			b.rowFault(MissingRow, rows, expected, "is in no lane, though a later row of that record is")
		}
		if next.lane != schemas.QuarantineLane {
			b.passVaultRows(rows, vault, &at)
		}
		previous, previousLane = at, next.lane
		next.advance()
	}
	b.passVaultRows(rows, vault, nil)

	// Markers, aborted records and compaction take offsets, but are not counted as records.
	if records != rows.Records {
		offsets := offsetsOf(rows.Range)
		b.fault(subject{code: WrongRecords, partition: rows.Partition}, offsets, "entry %d counts %s in %s, and its files have %d",
			b.entry.Number, plural(rows.Records, "record", "records"), offsets, records)
	}
}

// lowest returns the lane whose row comes first, or nil if all are done.
func lowest(lanes []laneCursor) (first *laneCursor) {
	for i := range lanes {
		if c := &lanes[i]; !c.done && (first == nil || c.compare(first.position) < 0) {
			first = c
		}
	}
	return first
}

// passVaultRows moves past the vault rows up to a bronze row, or to the end.
// All but that bronze row's own have none.
func (b *batchReader) passVaultRows(rows *partitionRows, vault *cursor, bronze *position) {
	for ; !vault.done && (bronze == nil || vault.compare(*bronze) <= 0); vault.advance() {
		if bronze == nil || vault.position != *bronze {
			b.rowFault(UnpairedVault, rows, vault.position, "is in the vault, and in no bronze lane")
		}
	}
}

func (b *batchReader) rowFault(code Code, rows *partitionRows, at position, how string) {
	offsets := &Offsets{rows.Partition, at.offset, at.offset}
	b.fault(subject{code: code, partition: rows.Partition}, offsets, "row %d of %s, in entry %d, %s", at.row, offsets, b.entry.Number, how)
}
