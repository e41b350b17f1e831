package batcher

import (
	"strings"
	"sync/atomic"

	"github.com/apache/arrow/go/v17/arrow"
	"github.com/apache/arrow/go/v17/parquet"
	"github.com/apache/arrow/go/v17/parquet/compress"
	"github.com/apache/arrow/go/v17/parquet/metadata"
	"github.com/apache/arrow/go/v17/parquet/pqarrow"
	"github.com/apache/arrow/go/v17/parquet/schema"

	"bronzed/schemas"
)

// format is how a lane's files are encoded: version 1 pages, plain or with a
// dictionary, which is what Snowflake is surest to read.
type format struct {
	lane    schemas.Lane
	parquet *schema.Schema

	hasStatistics         []bool // for each column
	columnsWithStatistics int64

	// fewRepeats is set for a column once a dictionary has filled with few repeats, as one of ids does.
	// Segments then try no dictionary for it, until the lane's file is cut.
	// It is only a hint: any segment fits any file.
	fewRepeats []atomic.Bool

	// The limits of what a row group adds to the footer, its least and greatest values aside.
	// Arrow gives the true size only when the file is finished.
	leastFooter, mostFooter int64
	// mostBoundBytes is the most that those values add.
	mostBoundBytes int64
	// groupOverhead is what a row group takes for page headers and the stamp.
	groupOverhead int64
}

var properties = parquet.NewWriterProperties(
	parquet.WithRootRepetition(parquet.Repetitions.Required),
	parquet.WithCompression(compress.Codecs.Zstd),
)

// Sizes in bytes, from the fields that Parquet's Thrift structures have.
const (
	leastChunkMetadata = 33
	mostChunkMetadata  = 78
	mostStatistics     = 22 // without the values
	pageHeaders        = 150
	stampBytes         = 1000
)

// footerNotes lists the columns of json fields. They are stored as text, as raw_json is: a reader
// may parse a column of Parquet's JSON type by itself, and the pipe would then parse it twice.
func (f *format) footerNotes() metadata.KeyValueMetadata {
	var names []string
	for _, field := range f.lane.Schema.Fields() {
		if schemas.IsJSON(field) {
			names = append(names, field.Name)
		}
	}
	if len(names) == 0 {
		return nil
	}
	return metadata.KeyValueMetadata{{Key: schemas.JSONColumnsNote, Value: new(strings.Join(names, ","))}}
}

// formatOf returns the format of a lane that need not be the contract's.
// The contract says which fields get statistics.
func (b *Batcher) formatOf(lane schemas.Lane) (*format, error) {
	f, err := newFormat(lane)
	if err != nil {
		return nil, err
	}
	for i, column := range lane.Schema.Fields() {
		if fieldHasStatistics(b.contract, lane, column) {
			f.giveStatistics(i)
		}
	}
	return f, nil
}

// newFormat returns a format in which no field has statistics.
func newFormat(lane schemas.Lane) (*format, error) {
	converted, err := parquetSchema(lane.Schema)
	if err != nil {
		return nil, err
	}
	f := &format{
		lane:          lane,
		parquet:       converted,
		hasStatistics: make([]bool, converted.NumColumns()),
		fewRepeats:    make([]atomic.Bool, converted.NumColumns()),
		groupOverhead: stampBytes,
	}
	for i := range converted.NumColumns() {
		name := converted.Column(i).Path()
		if ownColumnHasStatistics(lane, name) {
			f.giveStatistics(i)
		}
		f.leastFooter += leastChunkMetadata + int64(len(name))
		f.mostFooter += mostChunkMetadata + int64(len(name))
		f.groupOverhead += pageHeaders
	}
	return f, nil
}

func (f *format) giveStatistics(column int) {
	f.hasStatistics[column] = true
	f.columnsWithStatistics++
	f.mostFooter += mostStatistics
	f.mostBoundBytes += mostBoundBytes(f.parquet.Column(column).PhysicalType())
}

// forgetRepeats lets the lane's next file try its dictionaries afresh.
func (f *format) forgetRepeats() {
	for i := range f.fewRepeats {
		f.fewRepeats[i].Store(false)
	}
}

// newStatistics returns nil for a column that has none.
func (f *format) newStatistics(column int) *statistics {
	if !f.hasStatistics[column] {
		return nil
	}
	s := &statistics{physical: f.parquet.Column(column).PhysicalType()}
	s.reset()
	return s
}

// parquetSchema converts a lane's schema, and adds the field ids. Arrow's conversion would drop those of lists.
func parquetSchema(columns *arrow.Schema) (*schema.Schema, error) {
	converted, err := pqarrow.ToParquet(columns, properties, pqarrow.DefaultWriterProps())
	if err != nil {
		return nil, err
	}
	root := converted.Root()

	nodes := make(schema.FieldList, columns.NumFields())
	for i, field := range columns.Fields() {
		nodes[i], err = nodeWithIDs(field, root.Field(i).RepetitionType(), converted.Column(i))
		if err != nil {
			return nil, err
		}
	}
	root, err = schema.NewGroupNode(root.Name(), root.RepetitionType(), nodes, root.FieldID())
	if err != nil {
		return nil, err
	}
	return schema.NewSchema(root), nil
}

// nodeWithIDs returns a column's node. Leaf holds its values, or its elements if it is a list.
func nodeWithIDs(field arrow.Field, repetition parquet.Repetition, leaf *schema.Column) (schema.Node, error) {
	if field.Type.ID() != arrow.LIST {
		return leafWithID(leaf, schemas.FieldID(field))
	}
	element, err := leafWithID(leaf, schemas.ElementID(field))
	if err != nil {
		return nil, err
	}
	return schema.ListOfWithName(field.Name, element, repetition, schemas.FieldID(field))
}

func leafWithID(leaf *schema.Column, id int32) (schema.Node, error) {
	return schema.NewPrimitiveNodeLogical(
		leaf.Name(), leaf.SchemaNode().RepetitionType(), leaf.LogicalType(), leaf.PhysicalType(), leaf.TypeLength(), id)
}
