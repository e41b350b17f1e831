package batcher

import (
	"bytes"
	"fmt"
	"io"
	"math/rand/v2"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/apache/arrow/go/v17/parquet"
	"github.com/apache/arrow/go/v17/parquet/file"

	"bronzed/router"
	"bronzed/test/harness/effort"
	"bronzed/test/harness/must"
)

// labelKinds makes labels, "" being NULL, that a segment has in each of its forms.
var labelKinds = map[string]func(random *rand.Rand) string{
	"NULLs":      func(*rand.Rand) string { return "" },
	"few":        func(random *rand.Rand) string { return strings.Repeat("L", random.IntN(20)) },
	"some":       func(random *rand.Rand) string { return fmt.Sprint("L", random.IntN(2000)) },
	"ids":        func(random *rand.Rand) string { return fmt.Sprintf("L%X", random.Uint32()) },
	"a page":     func(random *rand.Rand) string { return fmt.Sprintf("L%0200X", random.Uint32()) },
	"long, same": func(*rand.Rand) string { return strings.Repeat("Z", 200) },
}

// encodeSideBySide encodes each run of labels on a goroutine of its own, as workers do.
func (r *rig) encodeSideBySide(runs [][]string) []*Encoded {
	encoded := make([]*Encoded, len(runs))
	var workers sync.WaitGroup
	for i, labels := range runs {
		var records []router.Record
		for _, label := range labels {
			message := fmt.Appendf(nil, `{"text":"a","count":%d,"label":%q}`, r.offset, label)
			records = append(records, router.Record{Offset: r.offset, Value: message})
			r.offset++
		}
		workers.Go(func() {
			options := router.Options{TokenKey: make([]byte, 32), PortionBytes: r.batcher.PortionBytes()}
			encoded[i] = r.batcher.NewEncoded()
			for rows := range must.Get(router.New(r.contract, options)).Route(records) {
				encoded[i].Add(rows)
			}
			encoded[i].Finish()
		})
	}
	workers.Wait()
	return encoded
}

func TestSegmentsOfAnyKindsInAnyOrderGiveTheirRowsInOrder(t *testing.T) {
	kinds := []string{"NULLs", "few", "some", "ids", "a page", "long, same"}
	for seed := range effort.Size[uint64](12, 3) {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			t.Parallel()
			random := rand.New(rand.NewPCG(seed, 0))
			r := newRig(t, 100e6, 112e6) // with row groups of a few segments
			batch := r.open()
			var want []string
			for range 4 {
				runs := make([][]string, 4)
				for i := range runs {
					label := labelKinds[kinds[random.IntN(len(kinds))]]
					for range 1 + random.IntN(1800) {
						runs[i] = append(runs[i], label(random))
					}
				}
				for _, encoded := range r.encodeSideBySide(runs) {
					r.check(batch.Add(encoded))
					encoded.Release()
				}
				want = append(want, slices.Concat(runs...)...)
			}
			r.check(batch.Seal(SealAge))

			rows := r.readBack(batch.Files[0])
			must.Equal(t, "rows", len(rows), len(want))
			for i, row := range rows {
				label, _ := row["label"].(string)
				if label != want[i] || row["count"] != int64(i) {
					t.Fatalf("row %d has %q and %v, want %q", i, label, row["count"], want[i])
				}
			}
			checkOrderOfPages(t, batch.Files[0])
		})
	}
}

// checkOrderOfPages demands that no chunk goes back to its dictionary after a plain page.
func checkOrderOfPages(t *testing.T, f *File) {
	t.Helper()
	reader := must.Get(file.NewParquetReader(bytes.NewReader(must.Get(io.ReadAll(f.Reader())))))
	for group := range reader.NumRowGroups() {
		for column := range reader.MetaData().Schema.NumColumns() {
			hadPlain := false
			for pages := must.Get(reader.RowGroup(group).GetColumnPageReader(column)); pages.Next(); {
				if page, isData := pages.Page().(*file.DataPageV1); isData {
					isPlain := parquet.Encoding(page.Encoding()) == parquet.Encodings.Plain
					must.Equal(t, "a dictionary is used after a plain page", hadPlain && !isPlain, false)
					hadPlain = isPlain
				}
			}
		}
	}
}

func TestAWorkerCompressesTheBulkOfItsRowsItself(t *testing.T) {
	r := newRig(t, 100e6, 250e6)
	random := rand.New(rand.NewPCG(1, 0))
	labels := make([]string, 2000)
	for i := range labels {
		labels[i] = labelKinds["a page"](random)
	}

	var compressed, left int
	for _, c := range r.encodeSideBySide([][]string{labels})[0].segments[1].columns {
		compressed += c.compressed.uncompressed
		left += c.open.size()
	}
	if left > compressed/5 {
		t.Errorf("%d bytes are compressed, and %d are left to the batch", compressed, left)
	}
}
