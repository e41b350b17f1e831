package iceberg

import (
	"cmp"
	"context"
	"encoding/binary"
	"slices"
	"strings"
	"time"

	"github.com/apache/arrow/go/v17/arrow"
	spec "github.com/apache/iceberg-go"

	"bronzed/internal/lake/ledger"
	"bronzed/schemas"
)

// A field that has had several types has a column for each. This file gives the field's plain name to the one with
// the newest rows. It goes by the manifests alone, so followers with different contracts come to the same answer.

// settleTime is how old a type's newest row must be before the type loses the plain name. Daemons with two
// contracts both land rows during a rolling deploy, and a row shows up to a batch's age after its ingestion.
func (c Config) settleTime() time.Duration { return 10*time.Minute + 2*c.BatchAge }

// rename has the indexes of two columns of one field.
type rename struct{ holder, newest int }

// renameColumns makes no request if each field has had one type, or if the snapshot is the one that it saw last.
func (t *table) renameColumns(ctx context.Context, keep time.Duration) error {
	if t.version == nil {
		return nil
	}
	renames, err := t.dueRenames(ctx, time.Now())
	if isLost(err) {
		return cmp.Or(t.suspectDamage(ctx), err)
	}
	if err != nil || len(renames) == 0 {
		return err
	}
	if !t.isCurrent {
		return errChanged // it may have, and follow loads it
	}

	columns := slices.Clone(t.version.metadata.columns())
	for _, r := range renames {
		columns[r.newest].Name = columns[r.holder].Name
		columns[r.holder].Name = formerName(columns, columns[r.holder])
	}
	if err := t.setColumns(ctx, columns); err != nil {
		return err
	}
	return t.commitSnapshot(ctx, keep) // some readers take the schema from the snapshot
}

// dueRenames returns those that the current snapshot calls for at some time.
func (t *table) dueRenames(ctx context.Context, at time.Time) ([]rename, error) {
	m := t.version.metadata
	columns := m.columns()
	if m.current() == nil || len(formerColumns(columns)) == 0 {
		return nil, nil
	}
	if err := t.readAges(ctx); err != nil {
		return nil, err
	}

	plainNames := make([]string, len(columns))
	for i, column := range columns {
		plainNames[i] = plainName(column)
	}
	lastRow := func(i int) time.Time { return t.ages.ofSnapshot[leafID(columns[i])] }

	var renames []rename
	for holder, column := range columns {
		if column.Name != plainNames[holder] || at.Sub(lastRow(holder)) <= t.config.settleTime() {
			continue
		}
		newest := holder
		for i, name := range plainNames {
			if name == column.Name && lastRow(i).After(lastRow(newest)) {
				newest = i
			}
		}
		if newest != holder {
			renames = append(renames, rename{holder: holder, newest: newest})
		}
	}
	return renames, nil
}

// lastRows has the time of ingestion of the newest row that has a column, by the column's leafID.
type lastRows map[int]time.Time

func (l lastRows) raise(id int, ingested time.Time) {
	if ingested.After(l[id]) {
		l[id] = ingested
	}
}

// columnAges is what readAges has found. Manifests never change, so each is read once.
type columnAges struct {
	snapshotID int64
	ofSnapshot lastRows
	ofManifest map[string]lastRows
}

func (t *table) readAges(ctx context.Context) error {
	current := t.version.metadata.current()
	if t.ages.snapshotID == current.ID {
		return nil
	}
	manifests, err := t.readManifestList(ctx, current)
	if err != nil {
		return err
	}

	next := columnAges{snapshotID: current.ID, ofSnapshot: lastRows{}, ofManifest: map[string]lastRows{}}
	for _, manifest := range manifests {
		found, isRead := t.ages.ofManifest[manifest.FilePath()]
		hasFutureRows := false
		if !isRead {
			found, hasFutureRows, err = t.readLastRows(ctx, manifest)
			if err != nil {
				return err
			}
		}
		if hasFutureRows {
			next.snapshotID = 0 // what they count as changes with the time, and followers must agree
		} else {
			next.ofManifest[manifest.FilePath()] = found
		}
		for id, ingested := range found {
			next.ofSnapshot.raise(id, ingested)
		}
	}
	t.ages = next
	return nil
}

func (t *table) readLastRows(
	ctx context.Context, manifest spec.ManifestFile,
) (found lastRows, hasFutureRows bool, err error) {
	content, err := t.readManifest(ctx, manifest)
	if err != nil {
		return nil, false, err
	}
	found = lastRows{}
	err = content.forEachFile(func(entry spec.ManifestEntry) error {
		file := entry.DataFile()
		hasFutureRows = hasFutureRows || isFarAhead(statedLastIngested(file))
		ingested := lastIngested(file)
		for id := range file.ValueCounts() {
			found.raise(id, ingested)
		}
		for id := range file.ColumnSizes() {
			found.raise(id, ingested)
		}
		return nil
	})
	return found, hasFutureRows, err
}

var ingestedAtID = int(schemas.FieldID(arrow.Field{Name: schemas.IngestedAtColumn, Type: &arrow.TimestampType{}}))

// lastIngested returns the time of a file's newest row. A row from a clock that was far
// ahead would pass for the newest until its date came, so then the file's oldest counts.
func lastIngested(file spec.DataFile) time.Time {
	for _, ingested := range []time.Time{statedLastIngested(file), ledger.File{Key: file.FilePath()}.Opened()} {
		if !isFarAhead(ingested) {
			return ingested
		}
	}
	return time.Unix(0, 0)
}

func isFarAhead(ingested time.Time) bool { return time.Until(ingested) > 48*time.Hour }

// statedLastIngested goes by the file's statistics. Its name, which for a
// merged file has the time of its oldest row, serves only if it has none.
func statedLastIngested(file spec.DataFile) time.Time {
	const timestampBytes = 8
	bound := file.UpperBoundValues()[ingestedAtID]
	if len(bound) != timestampBytes {
		return ledger.File{Key: file.FilePath()}.Opened()
	}
	return time.UnixMicro(int64(binary.LittleEndian.Uint64(bound)))
}

// plainName undoes formerName. It checks the field id, since a contract's own field may be called seat__long.
func plainName(column spec.NestedField) string {
	name := column.Name
	for {
		end := strings.LastIndex(name, typeSuffix(column))
		if end < 0 {
			return column.Name
		}
		name = name[:end]
		if int(schemas.FieldID(arrow.Field{Name: name, Type: arrowTypeOf(column.Type)})) == column.ID {
			return name
		}
	}
}

// arrowTypeOf undoes columnsOf, as far as a field id depends on the type.
func arrowTypeOf(t spec.Type) arrow.DataType {
	switch t := t.(type) {
	case *spec.ListType:
		return arrow.ListOf(arrowTypeOf(t.Element))
	case spec.DecimalType:
		return &arrow.Decimal128Type{Precision: int32(t.Precision()), Scale: int32(t.Scale())}
	}
	at := slices.IndexFunc(primitives, func(p primitive) bool { return p.inTable.Equals(t) })
	if at < 0 {
		return arrow.Null
	}
	return primitives[at].inFile
}
