package landing

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/apache/arrow/go/v17/arrow"

	"bronzed/internal/lake/files/footer"
	"bronzed/internal/lake/ledger"
	"bronzed/internal/lake/store"
	"bronzed/schemas"
	"bronzed/warehouse"
)

// StoredColumns returns the columns of a committed file that its table must get. The file's entry
// lists them, unless it was written with no loader or lacks the types. Then the file's footer does.
func StoredColumns(
	ctx context.Context, stores store.Pair, l *ledger.Ledger, table warehouse.Landing, committed ledger.CommittedFile,
) ([]warehouse.Column, error) {
	target := committed.Writer.Batch.Target
	if columns, ok := ListedColumns(target, table); ok {
		return columns, nil
	}

	file, entryID := committed.Stored()
	schema, err := footer.ReadSchema(file.Bytes, func() (io.ReadCloser, error) {
		in := stores.For(file.InVault)
		// The pending copy is made first and deleted last, so in this order a file is never missed.
		content, err := in.Read(ctx, l.PendingKey(entryID, file))
		if errors.Is(err, store.ErrNotFound) {
			return in.Read(ctx, file.Key)
		}
		return content, err
	})
	if err != nil {
		return nil, fmt.Errorf("read the columns of %s: %w", file.Key, err)
	}

	wanted := fieldNames(table)
	if target != nil {
		wanted = append(wanted, target.Fields[table.Table.Object]...)
	}
	return columnsNamed(schema, wanted), nil
}

// ListedColumns returns the columns that an entry's target lists for one table, if it lists them with their types.
func ListedColumns(target *ledger.Target, table warehouse.Landing) (columns []warehouse.Column, ok bool) {
	if target == nil {
		return nil, false
	}
	names := target.Fields[table.Table.Object]
	types, ok := target.Types[table.Table.Object]
	if !ok || len(types) != len(names) {
		return nil, false
	}

	for i, name := range names {
		columns = append(columns, warehouse.Column{Name: name, Type: types[i]})
	}
	return columns, true
}

// ContractColumns returns the columns of a file's schema that today's contract gives the table.
func ContractColumns(table warehouse.Landing, schema *arrow.Schema) []warehouse.Column {
	return columnsNamed(schema, fieldNames(table))
}

// fieldNames leaves out bronzed's own columns, which no contract changes. A vault's table may have no
// other. Then _edits stands for them, so that a pipe which does not exist is not taken to fit.
func fieldNames(table warehouse.Landing) []string {
	isOurs := func(name string) bool { return strings.HasPrefix(name, "_") }
	names := slices.DeleteFunc(warehouse.FileColumnNames(table.Columns), isOurs)
	if len(names) == 0 {
		return []string{strings.ToUpper(schemas.EditsColumn)}
	}
	return names
}

// columnsNamed skips an old file's other columns. They have left the contract, and no pipe needs to load them.
func columnsNamed(schema *arrow.Schema, names []string) []warehouse.Column {
	isUnwanted := func(c warehouse.Column) bool { return !slices.Contains(names, c.Name) }
	return slices.DeleteFunc(warehouse.FileColumns(schema), isUnwanted)
}
