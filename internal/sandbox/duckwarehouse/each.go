package duckwarehouse

import "context"

// Each runs one SELECT, and gives out each row as it comes: by column name, without its NULLs.
func (w Warehouse) Each(ctx context.Context, query string, visit func(row map[string]string) error) error {
	return w.Query(ctx, query, &visitor{visit: visit})
}

// visitor is Rows that keeps none.
type visitor struct {
	Rows
	visit func(map[string]string) error
}

func (v *visitor) Row(cells []*string) error {
	v.All = v.All[:0]
	if err := v.Rows.Row(cells); err != nil {
		return err
	}
	return v.visit(v.All[0])
}
