package batcher

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"io"
	"math"
	"strings"
	"testing"

	"github.com/apache/arrow/go/v17/arrow"
	"github.com/apache/arrow/go/v17/parquet/file"
	"github.com/apache/arrow/go/v17/parquet/metadata"

	"bronzed/internal/lake/files/footer"
	"bronzed/schemas"
	"bronzed/test/harness/must"
)

func footerOf(f *File) *metadata.FileMetaData {
	return must.Get(file.NewParquetReader(bytes.NewReader(must.Get(io.ReadAll(f.Reader()))))).MetaData()
}

// copyBlock writes a file of one block under a contract, and returns its footer.
func copyBlock(t *testing.T, c *schemas.Contract, lane schemas.Lane, block *schemas.Block) *metadata.FileMetaData {
	t.Helper()
	batcher := must.Get(New(c, Options{SpoolDir: t.TempDir(), MinSize: 100e6, MaxSize: 250e6}))
	batch := batcher.Open(Origin{Revision: 3}, opened)
	defer batch.Close()
	must.Succeed(t, batch.CopyLane(lane, func(yield func(*schemas.Block, error) bool) { yield(block, nil) }))
	must.Succeed(t, batch.Seal(SealRewrite))
	return footerOf(batch.Files[0])
}

// addRow adds a row with a number in each required column, and NULL in the others.
func addRow(block *schemas.Block, lane schemas.Lane, number int64) []schemas.Cell {
	row := block.NewRow(lane.BlockColumns)
	for i := range row {
		if !lane.Schema.Field(i).Nullable {
			row[i] = block.PutInt(number)
		}
	}
	return row
}

func columnsWithStatistics(t *testing.T, c *schemas.Contract, lane schemas.Lane) string {
	t.Helper()
	block := new(schemas.Block)
	addRow(block, lane, 0)
	var names []string
	for _, chunk := range copyBlock(t, c, lane, block).RowGroups[0].Columns {
		if chunk.MetaData.Statistics != nil {
			names = append(names, chunk.MetaData.PathInSchema[0])
		}
	}
	return strings.Join(names, " ")
}

func TestOnlyImpersonalColumnsHaveStatistics(t *testing.T) {
	c := must.Get(schemas.Parse([]byte(`
name: orders
format: json
envelope: debezium
pii: {subject: [who]}
fields:
  - {name: total, type: decimal}
  - {name: title_id, type: string}
  - {name: item, type: string, path: product.name}
  - {name: who, type: integer}
  - {name: marked, type: string, pii: text}
  - {name: birth_date, type: date}
  - {name: salary, type: integer, pii: none}
  - {name: latitude, type: float}
  - {name: name, type: string}
  - {name: customer_id, type: integer}
  - {name: created_by, type: string}
  - {name: aliased, type: date, aliases: [dob]}
  - {name: floor, type: integer, path: address.floor}
  - {name: whose, type: integer, path: user.id}
  - {name: tags, type: list}
  - {name: details, type: json}
`)))
	const ofEveryLane = "_partition _offset _kafka_timestamp"
	for _, lane := range c.Lanes() {
		want := ofEveryLane
		if lane.Name == "main" {
			want = "total title_id item _source_timestamp " + ofEveryLane + " _revision _ingested_at"
		}
		must.Equal(t, lane.Name, columnsWithStatistics(t, c, lane), want)
	}

	today := must.Get(schemas.Parse([]byte(`{name: customers, format: json, key: total, fields: [
		{name: total, type: decimal}, {name: item, type: string, pii: text}, {name: floor, type: integer},
		{name: tags, type: string}, {name: details, type: string}]}`)))
	must.Equal(t, "an old file", columnsWithStatistics(t, today, c.Lanes()[0]),
		"floor _source_timestamp "+ofEveryLane+" _revision _ingested_at")
}

func TestBoundsOfFloatsAndTexts(t *testing.T) {
	nan := math.NaN()
	minusZero := math.Copysign(0, -1)
	longest := strings.Repeat("z", longestTextBound)
	var many []any
	for i := range math.MaxInt16 {
		many = append(many, fmt.Sprint(i))
	}
	for _, tc := range []struct {
		name      string
		fieldType schemas.Type
		values    []any
		want      string
	}{
		{"NaN is passed over", schemas.Float, []any{nan, 2.5, nil, -1.0, nan}, "-1 to 2.5, 1 NULL"},
		{"NaN alone has no bounds", schemas.Float, []any{nan, nil}, "none"},
		{"a zero stands for both", schemas.Float, []any{0.0}, "-0 to 0, 0 NULL"},
		{"so does a negative one", schemas.Float, []any{minusZero}, "-0 to 0, 0 NULL"},
		{"infinity is a bound", schemas.Float, []any{math.Inf(1)}, "+Inf to +Inf, 0 NULL"},
		{"NULLs alone are counted", schemas.String, []any{nil, nil}, "2 NULL"},
		{"bytes are unsigned", schemas.String, []any{"b", "é", "", nil}, `"" to "é", 1 NULL`},
		{"the longest bound", schemas.String, []any{"a", "b" + longest, longest}, `"a" to "` + longest + `", 0 NULL`},
		{"a bound that is too long", schemas.String, []any{"a", longest + "z"}, "none"},
		{"a token", schemas.String, []any{"a", "tok_01234567_" + strings.Repeat("0", 32)}, "none"},
		{"more than a dictionary holds", schemas.String, many, "none"},
	} {
		t.Run(tc.name, func(t *testing.T) {
			c := must.Get(schemas.Parse(
				fmt.Appendf(nil, `{name: s, format: json, fields: [{name: a, type: %s}]}`, tc.fieldType)))
			lane := c.Lanes()[0]
			block := new(schemas.Block)
			for _, value := range tc.values {
				row := addRow(block, lane, 0)
				switch v := value.(type) {
				case float64:
					row[0] = block.PutFloat(v)
				case string:
					row[0] = block.PutBytes([]byte(v))
				}
			}

			show := func(bound []byte) string {
				if tc.fieldType == schemas.Float {
					return fmt.Sprint(math.Float64frombits(binary.LittleEndian.Uint64(bound)))
				}
				return fmt.Sprintf("%q", bound)
			}
			got := "none"
			if s := copyBlock(t, c, lane, block).RowGroups[0].Columns[0].MetaData.Statistics; s != nil {
				got = fmt.Sprint(*s.NullCount, " NULL")
				if s.IsSetMinValue() {
					got = show(s.MinValue) + " to " + show(s.MaxValue) + ", " + got
				}
			}
			must.Equal(t, "the statistics", got, tc.want)
		})
	}
}

func TestTheStampHasBoundsAsAConstantAndFromBlocks(t *testing.T) {
	c := must.Get(schemas.Parse([]byte(`{name: s, format: json}`)))
	bounds := func(lane schemas.Lane, name string) [2]int64 {
		block := new(schemas.Block)
		addRow(block, lane, 1)
		addRow(block, lane, 0)
		stored := copyBlock(t, c, lane, block)
		chunk := must.Get(stored.RowGroup(0).ColumnChunk(stored.Schema.ColumnIndexByName(name)))
		stats := must.Get(chunk.Statistics()).(*metadata.Int64Statistics)
		return [2]int64{stats.Min(), stats.Max()}
	}

	lane := c.Lanes()[0]
	must.Equal(t, "a constant time", bounds(lane, schemas.IngestedAtColumn),
		[2]int64{opened.UnixMicro(), opened.UnixMicro()})
	must.Equal(t, "a constant revision", bounds(lane, schemas.RevisionColumn), [2]int64{3, 3})
	lane.BlockColumns = lane.Schema.NumFields()
	must.Equal(t, "times from blocks", bounds(lane, schemas.IngestedAtColumn), [2]int64{0, 1})
}

func TestAFileThatIsCopiedKeepsItsFieldIDs(t *testing.T) {
	c := must.Get(schemas.Parse([]byte(contractYAML)))
	for _, lane := range c.Lanes() {
		block := new(schemas.Block)
		addRow(block, lane, 0)
		for i, read := range must.Get(footer.LaneSchema(copyBlock(t, c, lane, block))).Fields() {
			written := lane.Schema.Field(i)
			must.Equal(t, written.Name, schemas.FieldID(read), schemas.FieldID(written))
			if written.Type.ID() == arrow.LIST {
				must.Equal(t, "its element", schemas.ElementID(read), schemas.ElementID(written))
			}
		}
	}
}

func TestTheLongestBoundsKeepAFileWithinItsEstimates(t *testing.T) {
	var fields []string
	for i := range 50 {
		fields = append(fields, fmt.Sprintf("{name: f%d, type: string}", i))
	}
	c := must.Get(schemas.Parse([]byte(`{name: s, format: json, fields: [` + strings.Join(fields, ",") + `]}`)))
	batch := must.Get(New(c, Options{SpoolDir: t.TempDir(), MinSize: 100e6, MaxSize: 250e6})).Open(Origin{}, opened)
	defer batch.Close()
	lane := batch.lanes[0]
	block := new(schemas.Block)
	row := addRow(block, lane.format.lane, 0)
	for i := range fields {
		row[i] = block.PutBytes(bytes.Repeat([]byte("z"), longestTextBound))
	}

	must.Succeed(t, lane.startFile())
	var most int64
	for range 100 {
		most = lane.open.sizeAtMost(int64(block.Size()))
		must.Succeed(t, lane.addBlock(block))
		must.Succeed(t, lane.open.closeRowGroup())
	}
	least := lane.open.sizeAtLeast()
	must.Succeed(t, batch.Seal(SealAge))
	if size := batch.Files[0].Bytes; size < least || size > most {
		t.Errorf("the file has %d bytes, and was to have from %d to %d", size, least, most)
	}
}
