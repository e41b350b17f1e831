package batcher

import (
	"bytes"
	"encoding/binary"
	"math"

	"github.com/apache/arrow/go/v17/arrow"
	"github.com/apache/arrow/go/v17/parquet"
	"github.com/apache/arrow/go/v17/parquet/metadata"

	"bronzed/router"
	"bronzed/schemas"
	"bronzed/schemas/personal"
)

// Statistics copy values into the footer, and from there into catalogues and caches
// that no erasure reaches. So a column that may be personal gets none.

// ownColumnHasStatistics judges the columns that bronzed adds to every row.
func ownColumnHasStatistics(lane schemas.Lane, name string) bool {
	switch name {
	case schemas.PartitionColumn, schemas.OffsetColumn, schemas.KafkaTimestampColumn:
		return true
	case schemas.SourceTimeColumn, schemas.IngestedAtColumn, schemas.RevisionColumn:
		return isBronze(lane)
	}
	return false
}

// fieldHasStatistics judges the other columns. The lane may be that of an old file, so the
// column must be fit both as it is stored and as today's contract has it.
func fieldHasStatistics(c *schemas.Contract, lane schemas.Lane, column arrow.Field) bool {
	index := c.FieldIndex(column.Name)
	if index < 0 || !isBronze(lane) || column.Type.ID() == arrow.LIST || schemas.IsJSON(column) {
		return false
	}
	field := &c.Fields[index]
	return field.Type != schemas.List && field.Type != schemas.JSON && !personal.IsField(c, field)
}

func isBronze(lane schemas.Lane) bool {
	return lane.Name != schemas.VaultLane && lane.Name != schemas.QuarantineLane
}

const (
	longestTextBound = 64
	decimalBytes     = 16
)

// mostBoundBytes is the most that a chunk's bounds take in the footer.
func mostBoundBytes(t parquet.Type) int64 {
	if t == parquet.Types.ByteArray {
		return 2 * longestTextBound
	}
	return 2 * decimalBytes // or a number's, which are there twice: older readers have fields of their own
}

// statistics are those of one column, in a segment or a row group.
type statistics struct {
	physical      parquet.Type
	values, nulls int

	// The column's type says which of these is in use. The bounds of texts come from the dictionary.
	integers interval[int64]
	floats   interval[float64]
	decimals struct{ least, most decimal }
}

// interval is empty while least is above most.
type interval[T int64 | float64] struct{ least, most T }

func (i *interval[T]) widen(other interval[T]) {
	i.least = min(i.least, other.least)
	i.most = max(i.most, other.most)
}

type decimal struct {
	high int64
	low  uint64
}

func (d decimal) isBelow(other decimal) bool {
	return d.high < other.high || d.high == other.high && d.low < other.low
}

func (d decimal) encode() []byte {
	return binary.BigEndian.AppendUint64(binary.BigEndian.AppendUint64(nil, uint64(d.high)), d.low)
}

// reset starts the statistics afresh. They may be nil.
func (s *statistics) reset() {
	if s == nil {
		return
	}
	*s = statistics{
		physical: s.physical,
		integers: interval[int64]{least: math.MaxInt64, most: math.MinInt64},
		floats:   interval[float64]{least: math.Inf(1), most: math.Inf(-1)},
	}
	s.decimals.least = decimal{high: math.MaxInt64, low: math.MaxUint64}
	s.decimals.most = decimal{high: math.MinInt64}
}

func (s *statistics) merge(other *statistics) {
	s.values += other.values
	s.nulls += other.nulls
	s.integers.widen(other.integers)
	s.floats.widen(other.floats)
	if other.decimals.least.isBelow(s.decimals.least) {
		s.decimals.least = other.decimals.least
	}
	if s.decimals.most.isBelow(other.decimals.most) {
		s.decimals.most = other.decimals.most
	}
}

// add counts in the values of so many rows.
func (s *statistics) add(from *column, rows int) {
	s.values += len(from.values)
	s.nulls += rows - len(from.values)
	switch s.physical {
	case parquet.Types.Int64, parquet.Types.Int32, parquet.Types.Boolean:
		s.addIntegers(from)
	case parquet.Types.Double:
		s.addFloats(from)
	case parquet.Types.FixedLenByteArray:
		s.addDecimals(from)
	}
}

func (s *statistics) addConstant(v int64, rows int) {
	s.values += rows
	s.integers = interval[int64]{least: v, most: v}
}

func (s *statistics) addIntegers(from *column) {
	least := s.integers.least
	most := s.integers.most
	for _, cell := range from.values {
		v := int64(binary.LittleEndian.Uint64(from.bytes[cell.Start:cell.End]))
		least = min(least, v)
		most = max(most, v)
	}
	s.integers = interval[int64]{least: least, most: most}
}

// addFloats passes over NaN, which Parquet forbids as a bound, and which min and max would spread.
func (s *statistics) addFloats(from *column) {
	for _, cell := range from.values {
		v := math.Float64frombits(binary.LittleEndian.Uint64(from.bytes[cell.Start:cell.End]))
		if v < s.floats.least {
			s.floats.least = v
		}
		if v > s.floats.most {
			s.floats.most = v
		}
	}
}

func (s *statistics) addDecimals(from *column) {
	for _, cell := range from.values {
		encoded := from.bytes[cell.Start:cell.End]
		v := decimal{high: int64(binary.BigEndian.Uint64(encoded)), low: binary.BigEndian.Uint64(encoded[8:])}
		if v.isBelow(s.decimals.least) {
			s.decimals.least = v
		}
		if s.decimals.most.isBelow(v) {
			s.decimals.most = v
		}
	}
}

// encode returns the statistics for the footer. Texts is the dictionary, or nil if that lacks some of the values.
// A chunk with values and no bounds gets no null count either: some readers would take it for all NULL.
func (s *statistics) encode(texts *dictionary) (encoded metadata.EncodedStatistics, ok bool) {
	encoded.SetNullCount(int64(s.nulls))
	if s.values == 0 {
		return encoded, true
	}

	least, most := s.bounds(texts)
	if least == nil {
		return encoded, false
	}
	encoded.SetMin(least)
	encoded.SetMax(most)
	// Signed fills the deprecated fields too, whose order of bytes is wrong for texts and decimals.
	encoded.Signed = s.physical != parquet.Types.ByteArray && s.physical != parquet.Types.FixedLenByteArray
	return encoded, true
}

// bounds returns the least and the greatest value in Parquet's PLAIN encoding, or nil.
func (s *statistics) bounds(texts *dictionary) (least, most []byte) {
	switch s.physical {
	case parquet.Types.ByteArray:
		return textBounds(texts)
	case parquet.Types.FixedLenByteArray:
		return s.decimals.least.encode(), s.decimals.most.encode()
	case parquet.Types.Double:
		return floatBounds(s.floats)
	}
	size := s.physical.ByteSize()
	return littleEndian(uint64(s.integers.least))[:size], littleEndian(uint64(s.integers.most))[:size]
}

func littleEndian(v uint64) []byte { return binary.LittleEndian.AppendUint64(nil, v) }

// floatBounds takes in both zeros if either is a bound, as Parquet asks.
func floatBounds(floats interval[float64]) (least, most []byte) {
	if floats.least > floats.most { // all are NaN
		return nil, nil
	}
	if floats.least == 0 {
		floats.least = math.Copysign(0, -1)
	}
	if floats.most == 0 {
		floats.most = 0
	}
	return littleEndian(math.Float64bits(floats.least)), littleEndian(math.Float64bits(floats.most))
}

func textBounds(texts *dictionary) (least, most []byte) {
	if texts == nil {
		return nil, nil
	}
	for i, e := range texts.entries {
		text := texts.page[e.start:e.end]
		if i == 0 || bytes.Compare(text, least) < 0 {
			least = text
		}
		if i == 0 || bytes.Compare(text, most) > 0 {
			most = text
		}
	}
	if !canBeBound(least) || !canBeBound(most) {
		return nil, nil
	}
	return bytes.Clone(least), bytes.Clone(most) // the dictionary's buffer serves the next row group
}

// canBeBound refuses a token, which stands for a personal value that was found in the column.
func canBeBound(text []byte) bool {
	return len(text) <= longestTextBound && !router.HasToken(text)
}
