// Package landing does what the loader and the repairs do to a source's landing tables, past the pipes:
// it counts, deletes and copies the rows of files. Only the administrator's session may delete or copy.
package landing

import (
	"context"
	"errors"
	"fmt"
	"iter"
	"slices"
	"strconv"

	"bronzed/internal/lake/ledger"
	"bronzed/internal/lake/store"
	"bronzed/internal/snowflake"
	"bronzed/warehouse"
)

const (
	// maxKeysPerQuery bounds the list in a count's WHERE clause.
	maxKeysPerQuery = 1000
	// maxFilesPerStatement keeps a transaction to some minutes.
	maxFilesPerStatement = 100
)

// CountRows counts tables' rows by the key of the file that they came from:
// for the given keys, or with none for all. It needs a running warehouse.
func CountRows(
	ctx context.Context, session *snowflake.Session, tables []warehouse.Landing, keys ...string,
) (map[string]int64, error) {
	var filters []string
	for some := range slices.Chunk(keys, maxKeysPerQuery) {
		filters = append(filters, "\nWHERE _SOURCE_FILE IN "+warehouse.LiteralList(some))
	}
	if len(keys) == 0 {
		filters = []string{""}
	}

	counts := map[string]int64{}
	add := func(row snowflake.Row) error {
		rows, err := strconv.ParseInt(row["row_count"], 10, 64)
		counts[row["_source_file"]] += rows
		return err
	}
	for _, table := range tables {
		for _, filter := range filters {
			query := "SELECT _SOURCE_FILE, ROW_COUNT FROM " + table.FileCountsView.String() + filter
			if err := session.Each(ctx, query, add); err != nil {
				return nil, err
			}
		}
	}
	return counts, nil
}

// CountRowsAs is CountRows in a session of its own, for an audit. A vault's table that is not made yet has no rows.
func CountRowsAs(
	ctx context.Context, login snowflake.Login, tables []warehouse.Landing, keys ...string,
) (map[string]int64, error) {
	session, err := login.Connect(ctx)
	if err != nil {
		return nil, err
	}
	defer session.Close()

	counts := map[string]int64{}
	for _, table := range tables {
		some, err := CountRows(ctx, session, []warehouse.Landing{table}, keys...)
		if table.InVault && snowflake.IsAbsent(err) {
			continue
		}
		if err != nil {
			return nil, err
		}
		for key, rows := range some {
			counts[key] += rows
		}
	}
	return counts, nil
}

// Group is files of one table, few enough for one statement.
type Group struct {
	Landing warehouse.Landing
	Files   []ledger.File
}

// ByTable yields files in groups. If some belong in no table, it ends with an error, after all the others.
func ByTable(tables []warehouse.Landing, files []ledger.File) iter.Seq2[Group, error] {
	return func(yield func(Group, error) bool) {
		rest := slices.Clone(files)
		for _, table := range tables {
			belongs := func(file ledger.File) bool {
				_, ok := table.Path(file.Key)
				return ok
			}
			own := slices.DeleteFunc(slices.Clone(rest), func(file ledger.File) bool { return !belongs(file) })
			rest = slices.DeleteFunc(rest, belongs)

			for some := range slices.Chunk(own, maxFilesPerStatement) {
				if !yield(Group{Landing: table, Files: some}, nil) {
					return
				}
			}
		}

		if len(rest) > 0 {
			yield(Group{}, NoTableError(rest[0]))
		}
	}
}

// TableOf returns the table that a file belongs in.
func TableOf(tables []warehouse.Landing, file ledger.File) (warehouse.Landing, error) {
	for _, table := range tables {
		if _, belongs := table.Path(file.Key); belongs {
			return table, nil
		}
	}
	return warehouse.Landing{}, NoTableError(file)
}

// NoTableError says what to do about a file whose table has left the contract.
func NoTableError(file ledger.File) error {
	if file.InVault {
		return fmt.Errorf("the contract has no table for %s any more; put its PII fields back", file.Key)
	}
	return fmt.Errorf("the contract has no table for %s any more. Put the lane %s back, "+
		"with a `when` that matches no row, and keep it until `bronzed replay --reroute` has moved its rows",
		file.Key, file.Lane)
}

func (g Group) keys() []string {
	keys := make([]string, len(g.Files))
	for i, file := range g.Files {
		keys[i] = file.Key
	}
	return keys
}

// paths returns what the stage calls the files.
func (g Group) paths() []string {
	paths := make([]string, len(g.Files))
	for i, file := range g.Files {
		paths[i], _ = g.Landing.Path(file.Key)
	}
	return paths
}

// DeleteRows deletes files' rows, and any copy of the files in an internal stage.
func DeleteRows(
	ctx context.Context, session *snowflake.Session, tables []warehouse.Landing, files []ledger.File,
) error {
	for group, err := range ByTable(tables, files) {
		if err != nil {
			return err
		}
		if _, err := session.Query(ctx, group.Landing.DeleteRowsOfFiles(group.keys())); err != nil {
			return err
		}
		if err := unstage(ctx, session, group); err != nil {
			return err
		}
	}
	return nil
}

// Copy loads files with COPY, in place of any rows that their table has of them, and checks the counts.
func Copy(ctx context.Context, session *snowflake.Session, stores store.Pair, group Group) error {
	if err := stage(ctx, session, stores, group); err != nil {
		return err
	}
	copyErr := copyFrom(ctx, session, group, group.Landing.Stage, group.paths())
	unstageErr := unstage(ctx, session, group) // after a failure too
	return errors.Join(copyErr, unstageErr)
}

// CopyUpload is Copy from one local Parquet file that has the rows of all the group's files.
// It goes through a temporary stage, which Snowflake drops with the session.
func CopyUpload(ctx context.Context, session *snowflake.Session, group Group, from *store.Disk, name string) error {
	temporary, create, drop := group.Landing.TemporaryStage()
	if _, err := session.Query(ctx, create); err != nil {
		return err
	}

	err := session.Put(ctx, from, name, temporary, name)
	if err == nil {
		err = copyFrom(ctx, session, group, temporary, []string{name})
	}
	_, dropErr := session.Query(ctx, drop)
	return errors.Join(err, dropErr)
}

func copyFrom(ctx context.Context, session *snowflake.Session, group Group, from warehouse.Name, paths []string) error {
	table := group.Landing
	pipe, err := session.Pipe(ctx, table)
	if err != nil {
		return err
	}

	// The DELETE mends a partial or doubled load, and its lock makes a second replay wait.
	err = session.Transact(ctx,
		table.DeleteRowsOfFiles(group.keys()),
		table.WithColumnsOf(pipe.Definition).CopyFiles(from, paths))
	if table.InVault {
		err = snowflake.RedactError(err)
	}
	if err != nil {
		return fmt.Errorf("load %s: %w", table.Table, err)
	}

	counts, err := CountRows(ctx, session, []warehouse.Landing{table}, group.keys()...)
	if err != nil {
		return err
	}
	for _, file := range group.Files {
		if counts[file.Key] != file.Rows {
			return fmt.Errorf("after loading %s, its table has %d of its %d rows",
				file.Key, counts[file.Key], file.Rows)
		}
	}
	return nil
}

// stage uploads the files, if the stage is an internal one.
func stage(ctx context.Context, session *snowflake.Session, stores store.Pair, group Group) error {
	if group.Landing.StageURL() != "" {
		return nil
	}
	paths := group.paths()
	for i, file := range group.Files {
		if err := session.Put(ctx, stores.For(file.InVault), file.Key, group.Landing.Stage, paths[i]); err != nil {
			return err
		}
	}
	return nil
}

// unstage removes the files' copies, if the stage is an internal one.
func unstage(ctx context.Context, session *snowflake.Session, group Group) error {
	if group.Landing.StageURL() != "" {
		return nil
	}
	for _, staged := range group.paths() {
		if err := session.Remove(ctx, group.Landing.Stage, staged); err != nil {
			return err
		}
	}
	return nil
}
