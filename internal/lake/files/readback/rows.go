package readback

import (
	"errors"
	"fmt"
	"iter"
	"slices"
	"time"

	"github.com/xitongsys/parquet-go/common"
	"github.com/xitongsys/parquet-go/parquet"
	"github.com/xitongsys/parquet-go/reader"

	"bronzed/schemas"
)

// Row is valid until the next is read. Its values are as schemas.Lane.Decode
// gives them: nil, int64, float64, bool, string, []string or []byte.
type Row struct {
	Names  []string
	Values []any
}

// Get returns a column's value, or nil.
func (r Row) Get(name string) any {
	i := slices.Index(r.Names, name)
	if i < 0 {
		return nil
	}
	return r.Values[i]
}

// Map returns a copy of the row.
func (r Row) Map() map[string]any {
	columns := make(map[string]any, len(r.Names))
	for i, name := range r.Names {
		columns[name] = r.Values[i]
	}
	return columns
}

// Rows are decoded this many at a time.
const rowsAtOnce = 512

// Rows yields the named columns of each row, or all columns if none is named.
// It holds one row group of them in memory, compressed.
func (f *File) Rows(names ...string) iter.Seq2[Row, error] {
	if f.merged != nil {
		return f.merged.partRows(f.part, names)
	}
	return func(yield func(Row, error) bool) {
		d := decoder{file: f, names: names}
		if err := d.guard(func() error { return d.open(0) }); err != nil {
			yield(Row{}, err)
			return
		}
		d.yieldRows(d.reader.GetNumRows(), yield)
	}
}

// decoder goes forward through a file.
type decoder struct {
	file  *File
	names []string // of the chosen columns, or none for all

	reader      *reader.ParquetReader
	columns     []*column
	groupStarts []int64
	next        int64 // the row that it has reached
}

// yieldRows yields the next rows, and reports whether it got through them all.
func (d *decoder) yieldRows(count int64, yield func(Row, error) bool) bool {
	row := Row{Values: make([]any, len(d.columns))}
	for _, c := range d.columns {
		row.Names = append(row.Names, c.name)
	}
	for left := count; left > 0; left -= rowsAtOnce {
		n := int(min(left, rowsAtOnce))
		if err := d.guard(func() error { return d.read(n) }); err != nil {
			yield(Row{}, err)
			return false
		}
		for i := range n {
			for j, c := range d.columns {
				row.Values[j] = c.values[i]
			}
			if !yield(row, nil) {
				return false
			}
		}
	}
	return true
}

// groupStart returns the first row of the row group that has a given one.
func (d *decoder) groupStart(row int64) int64 {
	after, _ := slices.BinarySearch(d.groupStarts, row+1)
	return d.groupStarts[after-1]
}

func (d *decoder) skipTo(row int64) error {
	for d.next < row {
		rows := min(row-d.next, rowsAtOnce)
		for _, c := range d.columns {
			if _, _, _, err := d.reader.ReadColumnByPath(c.path, rows); err != nil {
				return fmt.Errorf("column %s does not decode", c.name)
			}
		}
		d.next += rows
	}
	return nil
}

type column struct {
	name, path string
	isList     bool
	element    *parquet.SchemaElement
	values     []any
}

// guard turns the library's panics into an error that quotes no value, and reports any failure as damage.
func (d *decoder) guard(step func() error) (err error) {
	defer func() {
		if recover() != nil {
			err = errors.New("its pages do not decode")
		}
		if err != nil {
			err = fmt.Errorf("%s is %w: %w", d.file.key, ErrDamaged, err)
		}
	}()
	return step()
}

// open starts at the row group that has a given row.
func (d *decoder) open(row int64) (err error) {
	d.reader, err = reader.NewParquetColumnReader(cursor{d.file.Content()}, 1)
	if err != nil {
		return errors.New("its footer does not decode")
	}

	var start int64
	for _, group := range d.reader.Footer.RowGroups {
		d.groupStarts = append(d.groupStarts, start)
		start += group.NumRows
	}
	if row > 0 {
		d.next = d.groupStart(row)
		d.reader.Footer.RowGroups = d.reader.Footer.RowGroups[slices.Index(d.groupStarts, d.next):]
	}
	return d.chooseColumns()
}

func (d *decoder) chooseColumns() error {
	schema := d.reader.SchemaHandler
	for _, internal := range schema.ValueColumns {
		path := common.StrToPath(schema.InPathToExPath[internal])
		d.columns = append(d.columns, &column{
			name:    path[1],
			path:    internal,
			isList:  len(path) > 2,
			element: schema.SchemaElements[schema.MapIndex[internal]],
		})
	}
	if len(d.names) == 0 {
		return nil
	}
	all := d.columns
	d.columns = nil
	for _, name := range d.names {
		i := slices.IndexFunc(all, func(c *column) bool { return c.name == name })
		if i < 0 {
			return fmt.Errorf("it has no column %s", name)
		}
		d.columns = append(d.columns, all[i])
	}
	return nil
}

func (d *decoder) read(rows int) error {
	d.next += int64(rows)
	for _, c := range d.columns {
		values, repeated, defined, err := d.reader.ReadColumnByPath(c.path, int64(rows))
		c.values = c.values[:0]
		for i, value := range values {
			element, _ := value.(string)
			switch {
			case !c.isList || defined[i] == 0:
				c.values = append(c.values, c.convert(value))
			case defined[i] == 1:
				c.values = append(c.values, []string{})
			case value == nil:
				return fmt.Errorf("column %s has a NULL in a list", c.name)
			case repeated[i] == 0:
				c.values = append(c.values, []string{element})
			default:
				list, _ := c.values[len(c.values)-1].([]string)
				c.values[len(c.values)-1] = append(list, element)
			}
		}
		// The library answers most failures with too few values.
		if err != nil || len(c.values) != rows {
			return fmt.Errorf("column %s does not decode to as many rows as the footer counts", c.name)
		}
	}
	return nil
}

func (c *column) convert(value any) any {
	logical := c.element.GetLogicalType()
	switch v := value.(type) {
	case int32:
		if logical != nil && logical.IsSetDATE() {
			return time.Unix(int64(v)*24*60*60, 0).UTC().Format(time.DateOnly)
		}
		return int64(v)
	case int64:
		if logical != nil && logical.IsSetTIMESTAMP() {
			return time.UnixMicro(v).UTC().Format(time.RFC3339Nano)
		}
	case string:
		if logical == nil {
			return []byte(v)
		}
		if logical.IsSetDECIMAL() { // the library's own helper is wrong below 1
			return schemas.DecimalString([]byte(v), int(logical.DECIMAL.Scale))
		}
	}
	return value
}
