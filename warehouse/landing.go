package warehouse

import (
	"fmt"
	"strings"

	"github.com/apache/arrow/go/v17/arrow"

	"bronzed/internal/lake/ledger"
	"bronzed/schemas"
)

// Landing is a table that files are loaded into, with what it takes to load it.
// A source has one for bronze, or one for each bronze lane, and one for its
// vault, if it has one. Quarantine stays in the stores.
type Landing struct {
	Table, Stage, Pipe Name
	// FileCountsView is a view of the table's rows counted by file. With it the daemon
	// can check loads, and yet read no row.
	FileCountsView Name
	// Folder is the part of a store that the stage stands for. It ends in a slash.
	Folder string
	// Lane is the bronze lane that has the table to itself, or "".
	Lane string
	// InVault is true for a vault.
	InVault bool
	Columns []Column
	// Schema is that of the files which the contract makes for the table.
	Schema *arrow.Schema

	env           Environment
	bucket        Bucket
	contractTable string
}

// Landings returns a source's landings: those of bronze, and then the vault's if it has one.
func (e Environment) Landings(c *schemas.Contract) []Landing {
	landings := e.BronzeLandings(c)
	for _, lane := range c.Lanes() {
		if lane.Name == schemas.VaultLane {
			landings = append(landings, e.vaultLanding(c, lane))
		}
	}
	return landings
}

// BronzeLandings returns the one that a source's lanes share, or one for each lane. All have the same columns.
func (e Environment) BronzeLandings(c *schemas.Contract) []Landing {
	if !c.HasLaneTables() {
		return []Landing{e.bronzeLanding(c, c.Table)}
	}

	var landings []Landing
	for _, rule := range c.Rules {
		l := e.bronzeLanding(c, rule.Table)
		l.Lane = rule.Name
		l.Folder = ledger.LaneFolder(c.Name, rule.Name)
		landings = append(landings, l)
	}
	return landings
}

func (e Environment) bronzeLanding(c *schemas.Contract, object string) Landing {
	lane := c.Lanes()[0]
	table := e.bronze(c, object)
	return Landing{
		Table:          table,
		Stage:          table.withSuffix("_STAGE"),
		Pipe:           table.withSuffix("_PIPE"),
		FileCountsView: e.fileCountsView(table, BronzeSchema, object+"_FILES"),
		Folder:         ledger.BronzeFolder(c.Name),
		Columns:        columnsOf(lane),
		Schema:         lane.Schema,
		env:            e,
		bucket:         e.Store,
		contractTable:  c.Table,
	}
}

func (e Environment) vaultTable(c *schemas.Contract) Name { return e.Secure(c.Table + "_VAULT") }

func (e Environment) vaultLanding(c *schemas.Contract, lane schemas.Lane) Landing {
	table := e.vaultTable(c)
	return Landing{
		Table:          table,
		Stage:          table.withSuffix("_STAGE"),
		Pipe:           table.withSuffix("_PIPE"),
		FileCountsView: e.fileCountsView(table, VaultSchema, c.Table+"_FILES_VAULT"),
		Folder:         ledger.VaultFolder(c.Name),
		InVault:        true,
		Columns:        columnsOf(lane),
		Schema:         lane.Schema,
		env:            e,
		bucket:         e.Vault,
	}
}

// fileCountsView adds a table's schema to the view's name, unless it is the default one. After a
// rename, a view of the old name would still count the old table, and vouch for rows that the new one lacks.
func (e Environment) fileCountsView(table Name, byDefault Schema, view string) Name {
	if table.Place() != e.withDefaultNames().schema(byDefault) {
		view = table.Database + "__" + table.Schema + "__" + view
	}
	return e.in(LoadsSchema, view)
}

// TakesLane reports whether a lane's files belong in this table. A table
// that the bronze lanes share also takes those that only an older contract had.
func (l Landing) TakesLane(lane string) bool {
	switch lane {
	case schemas.QuarantineLane:
		return false
	case schemas.VaultLane:
		return l.InVault
	}
	return !l.InVault && (l.Lane == "" || l.Lane == lane)
}

// Path returns what the pipe calls a stored file, if that belongs in this table.
func (l Landing) Path(key string) (path string, belongs bool) {
	return strings.CutPrefix(key, l.Folder)
}

// StageURL returns where the stage points, or "" for an internal one.
func (l Landing) StageURL() string {
	if l.bucket.URL == "" {
		return ""
	}
	return l.bucket.URL + l.Folder
}

// AutoIngest reports whether the bucket notifies the pipe.
func (l Landing) AutoIngest() bool { return l.env.AutoIngest }

// StorageIntegration returns the stage's, if it has one.
func (l Landing) StorageIntegration() string { return l.bucket.StorageIntegration }

// TryStage returns a statement that fails unless Snowflake can read the bucket.
func (l Landing) TryStage() string { return tryStage(l.Stage) }

func tryStage(stage Name) string { return "LIST " + stageReference(stage, "/no-such-folder/") }

// stageReference is in single quotes if the name is in double ones, as Snowflake demands.
func stageReference(stage Name, path string) string {
	reference := "@" + stage.String() + path
	if strings.Contains(reference, `"`) {
		return Literal(reference)
	}
	return reference
}

func (l Landing) stageOptions() string {
	var options string
	if l.StageURL() != "" {
		options += "\n  URL = " + Literal(l.StageURL())
	}
	if l.bucket.StorageIntegration != "" {
		options += "\n  STORAGE_INTEGRATION = " + Identifier(l.bucket.StorageIntegration)
	}
	return options
}

// SetStorageIntegration returns the statements that give the stage its integration. They try
// that on another stage first, as a pipe never loads a file again that it could not read.
func (l Landing) SetStorageIntegration() []string {
	trial := l.Stage.withSuffix("_TRIAL")
	return []string{
		"CREATE OR REPLACE TEMPORARY STAGE " + trial.String() + l.stageOptions(),
		tryStage(trial),
		"DROP STAGE " + trial.String(),
		"ALTER STAGE " + l.Stage.String() + " SET STORAGE_INTEGRATION = " + Identifier(l.bucket.StorageIntegration),
	}
}

// create returns the statements that make the stage, the table and the view.
func (l Landing) create() []string {
	stage := "CREATE STAGE IF NOT EXISTS " + l.Stage.String() + l.stageOptions()

	kind := "TABLE"
	options := ""
	reader := Analyst
	if l.InVault {
		kind = "TRANSIENT TABLE"
		options = " " + noTimeTravel // whatever its schema has
		reader = PIIReader
	}
	columns := joinColumns(l.Columns, ",\n  ", Column.definition)
	table := fmt.Sprintf("CREATE %s IF NOT EXISTS %s (\n  %s\n)%s", kind, l.Table, columns, options)

	view := fmt.Sprintf("CREATE SECURE VIEW IF NOT EXISTS %s AS\n"+
		"SELECT _SOURCE_FILE, COUNT(*) AS ROW_COUNT FROM %s GROUP BY _SOURCE_FILE", l.FileCountsView, l.Table)

	return []string{stage, table, l.env.Grant("SELECT", "TABLE "+l.Table.String(), reader), view}
}

// Privilege is a right to do one thing with one object.
type Privilege struct {
	Name, Kind string
	On         Name
}

// LoaderPrivileges returns what the daemon needs of the landing's own objects.
func (l Landing) LoaderPrivileges() []Privilege {
	needs := []Privilege{
		{Name: "MONITOR", Kind: "PIPE", On: l.Pipe},
		{Name: "SELECT", Kind: "VIEW", On: l.FileCountsView},
		{Name: "REFERENCES", Kind: "TABLE", On: l.Table}, // shows the columns, and no row
	}
	if !l.AutoIngest() {
		needs = append(needs, Privilege{Name: "OPERATE", Kind: "PIPE", On: l.Pipe})
	}
	if l.StageURL() == "" {
		needs = append(needs,
			Privilege{Name: "READ", Kind: "STAGE", On: l.Stage},
			Privilege{Name: "WRITE", Kind: "STAGE", On: l.Stage})
	}
	return needs
}

// Grant returns the statement that gives the daemon a privilege.
func (l Landing) Grant(p Privilege) string {
	return l.env.Grant(p.Name, p.Kind+" "+p.On.String(), Loader)
}

// AddColumn returns the statement that adds a column to the table.
func (l Landing) AddColumn(c Column) string {
	return fmt.Sprintf("ALTER TABLE %s ADD COLUMN IF NOT EXISTS %s", l.Table, c.definition())
}

// DeleteRowsOfFiles returns the statement that deletes the rows of the files with these keys.
func (l Landing) DeleteRowsOfFiles(keys []string) string {
	return fmt.Sprintf("DELETE FROM %s\nWHERE _SOURCE_FILE IN %s", l.Table, LiteralList(keys))
}

// CopyFiles returns the statement that loads up to 1,000 files of a stage, whatever the pipe and the table remember.
func (l Landing) CopyFiles(from Name, paths []string) string {
	l.Stage = from
	return l.copyInto() + "\nFILES = " + LiteralList(paths) + " FORCE = TRUE"
}

// TemporaryStage returns an internal stage for files that are in no store, and the statements that make and drop it.
func (l Landing) TemporaryStage() (stage Name, create, drop string) {
	stage = l.Stage.withSuffix("_UPLOAD")
	return stage, "CREATE OR REPLACE TEMPORARY STAGE " + stage.String(), "DROP STAGE IF EXISTS " + stage.String()
}
