package snowflake

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"bronzed/warehouse"
)

// Pipe is how a pipe was made.
type Pipe struct {
	Created    string
	Definition string // its COPY statement
	// Channel is where its notifications arrive, if it takes any.
	Channel string
	row     Row
}

// ErrNoPipe means that a pipe is absent, or hidden from the role.
var ErrNoPipe = errors.New("does not exist, or the role has no privilege on it; run `bronzed warehouse apply`")

// Pipe describes a landing's pipe.
func (s *Session) Pipe(ctx context.Context, l warehouse.Landing) (Pipe, error) {
	row, err := s.show(ctx, "PIPES", l.Pipe)
	if err != nil {
		return Pipe{}, err
	}
	if row == nil {
		return Pipe{}, fmt.Errorf("%s %w", l.Pipe, ErrNoPipe)
	}

	return Pipe{
		Created:    row["created_on"],
		Definition: row["definition"],
		Channel:    cmp.Or(row["notification_channel"], row["integration"]),
		row:        row,
	}, nil
}

// CheckFeed returns nil if the pipe gets its files where and how the landing says.
func (p Pipe) CheckFeed(l warehouse.Landing) error {
	// The daemon's role cannot see a stage on a bucket, so the pipe's comment says where that is.
	comment := p.row["comment"]
	if comment != l.PipeComment() {
		return fmt.Errorf("%s has the comment %q, but these settings expect %q, "+
			"so it seems to be for another loader or location; correct loader.kind or the store's URL",
			l.Pipe, comment, l.PipeComment())
	}

	isNotified := p.Channel != ""
	if isNotified != l.AutoIngest() {
		return fmt.Errorf("%s has AUTO_INGEST = %t, which does not suit loader.kind; "+
			"correct that, or run `bronzed warehouse apply --renew-pipes`", l.Pipe, isNotified)
	}
	return nil
}

// ErrOtherType means that a file's column has another type than its table's. No apply mends that.
var ErrOtherType = errors.New("a column cannot change its type")

// CheckFit returns nil if a COPY with these casts loads each of a file's columns as it is.
func CheckFit(l warehouse.Landing, casts warehouse.Casts, columns []warehouse.Column) error {
	dropped, changed := casts.Misfits(columns)
	if len(changed) > 0 {
		column := changed[0]
		return fmt.Errorf("%s casts %s to %s, and the files have %s; %w, so give the field a new name, "+
			"with the old one as an alias, and run `bronzed warehouse apply` and `bronzed replay --failed --reroute`",
			l.Pipe, column.Name, casts[column.Name], column.Type, ErrOtherType)
	}
	if len(dropped) > 0 {
		return fmt.Errorf("%s does not load %s; run `bronzed warehouse apply` with a contract that has it",
			l.Pipe, ListColumns(dropped))
	}
	return nil
}

// HasCopyOf reports whether the pipe has the landing's names, and loads its every column with just its type.
func (p Pipe) HasCopyOf(l warehouse.Landing) bool {
	if !l.HasNamesOf(p.Definition) {
		return false
	}
	live := warehouse.CastsOf(p.Definition)
	for column, cast := range l.Casts() {
		if live[column] != cast {
			return false
		}
	}
	return true
}

// CheckNotifications returns nil if the pipe hears of files where the landing says.
func (p Pipe) CheckNotifications(l warehouse.Landing) error {
	_, want := l.PipeIntegrations()
	if want != "" && p.row["integration"] != want && p.row["notification_channel"] != want {
		return fmt.Errorf("%s gets its notifications from another integration or SNS topic than the settings name; "+
			"correct the settings, or run `bronzed warehouse apply --renew-pipes`", l.Pipe)
	}
	return nil
}

// LacksErrorIntegration reports whether the landing names one that the pipe does not have.
func (p Pipe) LacksErrorIntegration(l warehouse.Landing) bool {
	want, _ := l.PipeIntegrations()
	return want != "" && p.row["error_integration"] != want
}

// CheckPipe returns nil if a daemon could load the landing's files.
func (s *Session) CheckPipe(ctx context.Context, l warehouse.Landing) error {
	pipe, err := s.Pipe(ctx, l)
	if err != nil {
		return err
	}
	if err := pipe.CheckFeed(l); err != nil {
		return err
	}
	return CheckFit(l, warehouse.CastsOf(pipe.Definition), warehouse.FileColumns(l.Schema))
}

// ListColumns lists columns for a message.
func ListColumns(columns []warehouse.Column) string {
	return strings.Join(warehouse.FileColumnNames(columns), ", ")
}

// ColumnDifference is a column that is not as wanted. On the side that lacks it, it is the zero value.
type ColumnDifference struct{ Want, Live warehouse.Column }

// CompareColumns returns how the live columns of a table or a view differ from those given.
func (s *Session) CompareColumns(
	ctx context.Context, table warehouse.Layout,
) (differences []ColumnDifference, err error) {
	rows, err := s.Query(ctx, "DESCRIBE TABLE "+table.Name.String())
	if err != nil {
		return nil, err
	}
	live := func(row Row) warehouse.Column { return warehouse.Column{Name: row["name"], Type: row["type"]} }
	for _, want := range table.Columns {
		i := slices.IndexFunc(rows, func(row Row) bool { return row["name"] == want.Name })
		if i < 0 {
			differences = append(differences, ColumnDifference{Want: want})
			continue
		}
		if !want.HasType(rows[i]["type"]) {
			differences = append(differences, ColumnDifference{Want: want, Live: live(rows[i])})
		}
		rows = slices.Delete(rows, i, i+1)
	}
	for _, row := range rows {
		differences = append(differences, ColumnDifference{Live: live(row)})
	}
	return differences, nil
}

// MissingColumns returns those that a landing's table lacks. A column of another type is an error.
func (s *Session) MissingColumns(
	ctx context.Context, l warehouse.Landing,
) (missing []warehouse.Column, found bool, err error) {
	differences, err := s.CompareColumns(ctx, warehouse.Layout{Name: l.Table, Columns: l.Columns})
	if IsAbsent(err) {
		return nil, false, nil
	}
	if err != nil {
		return nil, false, err
	}

	for _, d := range differences {
		if d.Live.Name == "" {
			missing = append(missing, d.Want)
		} else if d.Want.Name != "" {
			err = errors.Join(err, fmt.Errorf("column %s of %s is %s, and the contract needs %s; "+
				"a column keeps its type, so give the field a new name, with the old one as an alias",
				d.Want.Name, l.Table, d.Live.Type, d.Want.Type))
		}
	}
	return missing, true, err
}

// CompareStage reports whether a landing's stage exists, and lacks the storage
// integration that the settings name. A stage that is somewhere else is an error.
func (s *Session) CompareStage(ctx context.Context, l warehouse.Landing) (lacksIntegration bool, err error) {
	stage, err := s.show(ctx, "STAGES", l.Stage)
	if err != nil || stage == nil {
		return false, err
	}

	if stage["url"] != l.StageURL() {
		return false, fmt.Errorf("%s is %s, and the settings want it %s; correct loader.kind or the store's URL. "+
			"To move it, wait for every receipt, stop the daemons, and drop the pipe and the stage first",
			l.Stage, describeStageURL(stage["url"]), describeStageURL(l.StageURL()))
	}
	want := l.StorageIntegration()
	return want != "" && stage["storage_integration"] != want, nil
}

// IsFileFormatOutdated reports whether the environment's file format exists, and has other options than a new one.
func (s *Session) IsFileFormatOutdated(ctx context.Context, env warehouse.Environment) (bool, error) {
	format, err := s.show(ctx, "FILE FORMATS", env.FileFormat())
	if err != nil || format == nil {
		return false, err
	}

	var options map[string]any
	if err := json.Unmarshal([]byte(format["format_options"]), &options); err != nil {
		return false, fmt.Errorf("read the options of %s: %w", env.FileFormat(), err)
	}
	for name, want := range warehouse.FileFormatSwitches {
		if options[name] != want {
			return true, nil
		}
	}
	return false, nil
}

// IsWarehouseOutdated reports whether the environment's warehouse exists, and has other options than a new one.
func (s *Session) IsWarehouseOutdated(ctx context.Context, env warehouse.Environment) (bool, error) {
	row, err := s.showInAccount(ctx, "WAREHOUSES", env.WarehouseName())
	if err != nil || row == nil {
		return false, err
	}
	return row["generation"] != env.WarehouseGeneration() || row["enable_query_acceleration"] != "false", nil
}

// HasMonitor reports whether the environment's warehouse has its resource monitor, with the quota of the settings.
func (s *Session) HasMonitor(ctx context.Context, env warehouse.Environment) (bool, error) {
	if env.CreditQuota == 0 {
		return false, nil
	}
	row, err := s.showInAccount(ctx, "WAREHOUSES", env.WarehouseName())
	if err != nil || row["resource_monitor"] != env.MonitorName() {
		return false, err
	}
	row, err = s.showInAccount(ctx, "RESOURCE MONITORS", env.MonitorName())
	quota, _, _ := strings.Cut(row["credit_quota"], ".")
	return quota == strconv.Itoa(env.CreditQuota), err
}

func describeStageURL(url string) string {
	if url == "" {
		return "internal"
	}
	return "at " + url
}
