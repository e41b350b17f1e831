package schemas

import (
	"crypto/sha256"
	"encoding/binary"
	"fmt"

	"github.com/apache/arrow/go/v17/arrow"
)

// A field id is at least firstFieldID, and below fieldIDLimit. Iceberg reserves the highest ids for itself.
const (
	firstFieldID = 1000
	fieldIDLimit = 1 << 30
)

// FieldID returns a column's Parquet field id. It follows from the name and the stored type alone, so processes
// with different contracts agree on it, and a column whose type changes is another column.
// Files hold these ids, so the recipe must never change.
func FieldID(column arrow.Field) int32 { return hashToFieldID(column.Name, column.Type) }

// ElementID returns the field id of a list column's element.
func ElementID(list arrow.Field) int32 { return hashToFieldID(list.Name+".element", list.Type) }

func hashToFieldID(path string, t arrow.DataType) int32 {
	sum := sha256.Sum256([]byte(path + " " + storedType(t)))
	return int32(firstFieldID + binary.BigEndian.Uint64(sum[:])%(fieldIDLimit-firstFieldID))
}

// storedType names a type as Iceberg does. Arrow's own names may change with its version,
// and that of a list differs once it has been read back from a file.
func storedType(t arrow.DataType) string {
	switch t := t.(type) {
	case *arrow.StringType:
		return "string"
	case *arrow.BinaryType:
		return "binary"
	case *arrow.BooleanType:
		return "boolean"
	case *arrow.Int32Type:
		return "int"
	case *arrow.Int64Type:
		return "long"
	case *arrow.Float64Type:
		return "double"
	case *arrow.Date32Type:
		return "date"
	case *arrow.TimestampType:
		return "timestamptz"
	case *arrow.Decimal128Type:
		return fmt.Sprintf("decimal(%d,%d)", t.Precision, t.Scale)
	case *arrow.ListType:
		return "list<" + storedType(t.Elem()) + ">"
	}
	return t.Name() // no lane has such a column
}

// checkFieldIDs refuses two columns of a lane that have one id, as a reader would take one for the other.
func (c *Contract) checkFieldIDs() faults {
	for _, lane := range c.lanes {
		owners := map[int32]string{}
		for _, column := range lane.Schema.Fields() {
			ids := []int32{FieldID(column)}
			if column.Type.ID() == arrow.LIST {
				ids = append(ids, ElementID(column))
			}
			for _, id := range ids {
				if other, isTaken := owners[id]; isTaken {
					return faults{fmt.Errorf("the columns %s and %s get the same Parquet field id, %d, by chance; "+
						"rename the newer field, and keep its key as an alias or a path", other, column.Name, id)}
				}
				owners[id] = column.Name
			}
		}
	}
	return nil
}
