package batcher

import (
	"bytes"
	"fmt"
	"io"
	"slices"
	"testing"

	"github.com/apache/arrow/go/v17/arrow/array"
	"github.com/apache/arrow/go/v17/arrow/memory"
	"github.com/apache/arrow/go/v17/parquet"
	"github.com/apache/arrow/go/v17/parquet/file"
	"github.com/apache/arrow/go/v17/parquet/metadata"
	"github.com/apache/arrow/go/v17/parquet/pqarrow"

	"bronzed/schemas"
	"bronzed/test/harness/effort"
	"bronzed/test/harness/must"
)

// writeLabels lands a row for each label, "" being NULL, and opens the file with arrow's own reader.
func (r *rig) writeLabels(labels []string) *file.Reader {
	batch := r.open()
	for part := range slices.Chunk(labels, 3000) {
		var messages []string
		for _, label := range part {
			messages = append(messages, fmt.Sprintf(`{"text":"a","label":%q}`, label))
		}
		r.check(r.add(batch, nil, messages...))
	}
	r.check(batch.Seal(SealAge))
	return must.Get(file.NewParquetReader(bytes.NewReader(must.Get(io.ReadAll(batch.Files[0].Reader())))))
}

func TestTextSurvivesEachWayOfEncodingIt(t *testing.T) {
	const rows, label = 100_000, 1
	onlyDictionary := []parquet.Encoding{parquet.Encodings.RLEDict}
	fellBack := []parquet.Encoding{parquet.Encodings.Plain, parquet.Encodings.RLEDict}
	for _, tc := range effort.Cases(3, []struct {
		name  string
		label func(row int) int // below 0 for NULL
		want  []parquet.Encoding
	}{
		{"only NULLs", func(int) int { return -1 }, []parquet.Encoding{parquet.Encodings.Plain}},
		{"pages of NULLs, then one value", func(row int) int { return row - rows + 1 }, onlyDictionary},
		{"runs of every length", func(row int) int { return row*row/3e6%3 - 1 }, onlyDictionary},
		{"as many as a byte can number", func(row int) int { return row % 256 }, onlyDictionary},
		{"one more, late", func(row int) int { return row % (256 + row/90_000) }, onlyDictionary},
		{"long runs past a byte", func(row int) int { return min(row/2, 300+row/1000) }, onlyDictionary},
		{"more than a dictionary holds", func(row int) int { return row / 2 }, fellBack},
		{"no repeats", func(row int) int { return row }, fellBack},
	}) {
		t.Run(tc.name, func(t *testing.T) {
			t.Parallel()
			labels := make([]string, rows)
			for row := range labels {
				if n := tc.label(row); n >= 0 {
					labels[row] = fmt.Sprint("L", n)
				}
			}
			r := newRig(t, 100e6, 250e6)
			reader := r.writeLabels(labels)
			column := must.Get(must.Get(pqarrow.NewFileReader(reader, pqarrow.ArrowReadProperties{},
				memory.DefaultAllocator)).ReadRowGroups(t.Context(), []int{label}, []int{0}))
			got := column.Column(0).Data().Chunk(0).(*array.String)
			for row, want := range labels {
				if got.Value(row) != want || got.IsNull(row) != (want == "") {
					t.Fatalf("row %d is %q, want %q", row, got.Value(row), want)
				}
			}
			var encodings []parquet.Encoding
			for _, stats := range must.Get(reader.MetaData().RowGroup(0).ColumnChunk(label)).EncodingStats() {
				if stats.PageType.String() == "DATA_PAGE" {
					encodings = append(encodings, stats.Encoding)
				}
			}
			if slices.Sort(encodings); !slices.Equal(encodings, tc.want) {
				t.Errorf("the pages are %v, want %v", encodings, tc.want)
			}
		})
	}
}

func TestEachRowGroupHasTheBoundsOfItsOwnOffsets(t *testing.T) {
	reader := newRig(t, 1e6, 2e6).writeLabels(make([]string, 20_000))
	column := reader.MetaData().Schema.ColumnIndexByName(schemas.OffsetColumn)
	first := int64(0)
	for g := range reader.NumRowGroups() {
		group := reader.MetaData().RowGroup(g)
		stats := must.Get(must.Get(group.ColumnChunk(column)).Statistics()).(*metadata.Int64Statistics)
		if last := first + group.NumRows() - 1; stats.Min() != first || stats.Max() != last || stats.NullCount() != 0 {
			t.Errorf("row group %d claims %d to %d, and has %d to %d", g, stats.Min(), stats.Max(), first, last)
		}
		first += group.NumRows()
	}
	if reader.NumRowGroups() < 3 {
		t.Errorf("there are only %d row groups", reader.NumRowGroups())
	}
}

func TestAColumnOfIDsTriesADictionaryOnlyInItsFirstRowGroup(t *testing.T) {
	const label = 1
	labels := make([]string, 40_000)
	for row := range labels {
		labels[row] = fmt.Sprint("L", row)
	}
	reader := newRig(t, 1e6, 13e6).writeLabels(labels)
	for g := range reader.NumRowGroups() {
		chunk := must.Get(reader.MetaData().RowGroup(g).ColumnChunk(label))
		must.Equal(t, fmt.Sprint("row group ", g, " has a dictionary"), chunk.HasDictionaryPage(), g == 0)
	}
	must.Equal(t, "there are several row groups", reader.NumRowGroups() > 2, true)

	table := must.Get(must.Get(pqarrow.NewFileReader(reader, pqarrow.ArrowReadProperties{},
		memory.DefaultAllocator)).ReadTable(t.Context()))
	got := table.Column(label).Data().Chunk(0).(*array.String)
	for row, want := range labels {
		must.Equal(t, "the label", got.Value(row), want)
	}
}
