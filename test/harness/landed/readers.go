package landed

import (
	"bytes"
	"context"
	_ "embed"
	"errors"
	"fmt"
	"io"
	"os/exec"
	"reflect"
	"strings"
	"time"

	"github.com/apache/arrow/go/v17/arrow"
	"github.com/apache/arrow/go/v17/arrow/array"
	"github.com/apache/arrow/go/v17/arrow/ipc"

	"bronzed/internal/lake/files/readback"
	"bronzed/internal/lake/ledger"
	"bronzed/internal/lake/store"
	"bronzed/schemas"
)

//go:embed readers.py
var readersScript string

// CheckReaders checks that DuckDB, pyarrow and xitongsys/parquet-go read the same
// value in every column of every row. The stores must be on disk, and python
// must have the first two.
func (l *Lake) CheckReaders(ctx context.Context, python string) error {
	for _, file := range l.Stored() {
		if err := l.compareReaders(ctx, python, file); err != nil {
			return fmt.Errorf("%s: %w", file.Key, err)
		}
	}
	return nil
}

func (l *Lake) compareReaders(ctx context.Context, python string, file ledger.File) error {
	disk, ok := l.Stores.For(file.InVault).(*store.Disk)
	if !ok {
		return errors.New("the file is not on disk")
	}
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()

	var stderr bytes.Buffer
	cmd := exec.CommandContext(ctx, python, "-c", readersScript, disk.Path(file.Key))
	cmd.Stderr = &stderr
	stream, err := cmd.StdoutPipe()
	if err != nil {
		return err
	}
	if err := cmd.Start(); err != nil {
		return err
	}

	compareErr := l.compareRows(ctx, file, stream)
	if compareErr != nil {
		cancel() // the script may be blocked on rows that nobody will read
	}
	scriptErr := cmd.Wait()
	if err := errors.Join(compareErr, scriptErr); err != nil {
		return fmt.Errorf("%w\n%s", err, &stderr)
	}
	return nil
}

// compareRows compares a file with the Arrow stream that the script makes of it.
func (l *Lake) compareRows(ctx context.Context, file ledger.File, stream io.Reader) error {
	theirs, err := ipc.NewReader(stream)
	if err != nil {
		return err
	}

	var next, inBatch int // the next row of their current batch, and its number of rows
	err = l.EachRow(ctx, file, func(row readback.Row) error {
		if next == inBatch {
			if !theirs.Next() {
				return errors.New("pyarrow reads fewer rows than xitongsys")
			}
			next = 0
			inBatch = int(theirs.Record().NumRows())
		}
		for i, column := range theirs.Record().Columns() {
			if !reflect.DeepEqual(valueAt(column, next), row.Values[i]) {
				return fmt.Errorf("pyarrow and xitongsys differ in column %s at offset %v",
					row.Names[i], row.Get(schemas.OffsetColumn))
			}
		}
		next++
		return nil
	})
	if err != nil {
		return err
	}

	if next < inBatch || theirs.Next() {
		return errors.New("pyarrow reads more rows than xitongsys")
	}
	return nil
}

// valueAt returns a value in the form that readback gives.
func valueAt(column arrow.Array, i int) any {
	if column.IsNull(i) {
		return nil
	}
	switch c := column.(type) {
	case *array.Int32:
		return int64(c.Value(i))
	case *array.Timestamp:
		return c.Value(i).ToTime(arrow.Microsecond).Format(time.RFC3339Nano)
	case *array.Decimal128:
		// A sign, and zeros in front so that there is a digit before the point.
		scale := int(c.DataType().(arrow.DecimalType).GetScale()) //nolint:forcetypeassert // it is a decimal's array
		digits := fmt.Sprintf("%+0*d", scale+2, c.Value(i).BigInt())
		point := len(digits) - scale
		whole := strings.TrimPrefix(digits[:point], "+")
		fraction := strings.TrimRight(digits[point:], "0")
		if fraction == "" {
			return whole
		}
		return whole + "." + fraction
	case *array.List:
		list := []string{}
		start, end := c.ValueOffsets(i)
		for element := start; element < end; element++ {
			list = append(list, c.ListValues().ValueStr(int(element)))
		}
		return list
	}
	return column.GetOneForMarshal(i)
}
