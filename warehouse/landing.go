package warehouse

import (
	"cmp"
	"fmt"
	"strings"
	"time"

	"bronzed/schemas"
)

// Landing is a table that files are loaded into, with what it takes to load it.
// A source has one for bronze and, if it has PII, one for its vault. Quarantine
// stays in the stores.
type Landing struct {
	Table, Stage, Pipe Name
	// FileCountsView is a view of the table's rows counted by file. With it the daemon
	// can check loads, and yet read no row.
	FileCountsView Name
	// Folder is the part of a store that the stage stands for. It ends in a slash.
	Folder string
	// InVault is true for a vault.
	InVault bool
	Columns []Column

	env    Environment
	bucket Bucket
}

// Landings returns a source's landings, bronze first.
func (e Environment) Landings(c *schemas.Contract) []Landing {
	landings := []Landing{{
		Table: e.bronze(c.Table), FileCountsView: e.loads(c.Table + "_FILES"), Folder: "bronze/" + c.Name + "/",
		Columns: columnsOf(c.Lanes()[0]), bucket: e.Store,
	}}
	for _, lane := range c.Lanes() {
		if lane.Name == schemas.VaultLane {
			landings = append(landings, Landing{
				Table: e.secure(c.Table + "_VAULT"), FileCountsView: e.loads(c.Table + "_FILES_VAULT"), Folder: "vault/" + c.Name + "/",
				InVault: true, Columns: columnsOf(lane), bucket: e.Vault,
			})
		}
	}
	for i := range landings {
		l := &landings[i]
		l.env, l.Stage, l.Pipe = e, l.Table.withSuffix("_STAGE"), l.Table.withSuffix("_PIPE")
	}
	return landings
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

// PipeIntegrations returns where the pipe reports failures, and where it hears of files. Either may be "".
func (l Landing) PipeIntegrations() (errors, notifications string) {
	if l.InVault { // a report may quote a row
		return "", l.bucket.Notifications
	}
	return l.env.ErrorIntegration, l.bucket.Notifications
}

// PipeComment says where the pipe's files are.
func (l Landing) PipeComment() string {
	return "bronzed loads from " + cmp.Or(l.StageURL(), "an internal stage")
}

// TryStage returns a statement that fails unless Snowflake can read the bucket.
func (l Landing) TryStage() string { return "LIST @" + l.Stage.String() + "/no-such-folder/" }

func (l Landing) create() []string {
	stage := "CREATE STAGE IF NOT EXISTS " + l.Stage.String()
	if url := l.StageURL(); url != "" {
		stage += "\n  URL = " + Literal(url)
	}
	if l.bucket.StorageIntegration != "" {
		stage += "\n  STORAGE_INTEGRATION = " + Identifier(l.bucket.StorageIntegration)
	}
	kind, reader := "TABLE", Analyst
	if l.InVault {
		kind, reader = "TRANSIENT TABLE", PIIReader
	}
	return append([]string{
		stage,
		fmt.Sprintf("CREATE %s IF NOT EXISTS %s (\n  %s\n)", kind, l.Table, eachColumn(l.Columns, ",\n  ", Column.definition)),
		l.env.grant("SELECT", "TABLE "+l.Table.String(), reader),
		fmt.Sprintf("CREATE SECURE VIEW IF NOT EXISTS %s AS\nSELECT _SOURCE_FILE, COUNT(*) AS ROW_COUNT FROM %s GROUP BY _SOURCE_FILE", l.FileCountsView, l.Table),
	}, l.CreatePipe()...)
}

// Privilege is a right to do one thing with one object.
type Privilege struct {
	Name, Kind string
	On         Name
}

// LoaderPrivileges returns what the daemon needs of the landing's own objects.
func (l Landing) LoaderPrivileges() []Privilege {
	needs := []Privilege{
		{"MONITOR", "PIPE", l.Pipe}, {"SELECT", "VIEW", l.FileCountsView},
		{"REFERENCES", "TABLE", l.Table}, // shows the columns, and no row
	}
	if !l.AutoIngest() {
		needs = append(needs, Privilege{"OPERATE", "PIPE", l.Pipe})
	}
	if l.StageURL() == "" {
		needs = append(needs, Privilege{"READ", "STAGE", l.Stage}, Privilege{"WRITE", "STAGE", l.Stage})
	}
	return needs
}

// Grant returns the statement that gives the daemon a privilege.
func (l Landing) Grant(p Privilege) string {
	return l.env.grant(p.Name, p.Kind+" "+p.On.String(), Loader)
}

// CreatePipe returns the statements that make the pipe, unless it exists, and let the daemon load through it.
func (l Landing) CreatePipe() []string {
	var options string
	if l.env.AutoIngest {
		options += "\n  AUTO_INGEST = TRUE"
	}
	if integration, _ := l.PipeIntegrations(); integration != "" {
		options += "\n  ERROR_INTEGRATION = " + Identifier(integration)
	}
	if l.bucket.notifiesThroughSNS() {
		options += "\n  AWS_SNS_TOPIC = " + Literal(l.bucket.Notifications)
	} else if l.bucket.Notifications != "" {
		options += "\n  INTEGRATION = " + Literal(l.bucket.Notifications)
	}
	options += "\n  COMMENT = " + Literal(l.PipeComment())
	statements := []string{fmt.Sprintf("CREATE PIPE IF NOT EXISTS %s%s AS\n%s", l.Pipe, options, l.copyInto())}
	for _, privilege := range l.LoaderPrivileges() {
		statements = append(statements, l.Grant(privilege))
	}
	return statements
}

func (l Landing) copyInto() string {
	return fmt.Sprintf(`COPY INTO %s (
  %s
)
FROM (
  SELECT
    %s
  FROM @%s
)
FILE_FORMAT = (FORMAT_NAME = %s)`, l.Table,
		eachColumn(l.Columns, ",\n  ", func(c Column) string { return Identifier(c.Name) }),
		eachColumn(l.Columns, ",\n    ", func(c Column) string { return c.value }),
		l.Stage, Literal(l.env.fileFormat().String()))
}

func (b Bucket) notifiesThroughSNS() bool { return strings.HasPrefix(b.Notifications, "arn:") }

// AddColumn returns the statement that adds a column to the table.
func (l Landing) AddColumn(c Column) string {
	return fmt.Sprintf("ALTER TABLE %s ADD COLUMN IF NOT EXISTS %s", l.Table, c.definition())
}

// PausePipe returns the statement that pauses the pipe, or lets it run.
func (l Landing) PausePipe(paused bool) string {
	return fmt.Sprintf("ALTER PIPE %s SET PIPE_EXECUTION_PAUSED = %s", l.Pipe, strings.ToUpper(fmt.Sprint(paused)))
}

// DropPipe returns the statement that drops the pipe, with its queue and its memory of files.
func (l Landing) DropPipe() string { return "DROP PIPE IF EXISTS " + l.Pipe.String() }

// RefreshSince returns the statement that queues the files staged after a time.
func (l Landing) RefreshSince(t time.Time) string {
	return fmt.Sprintf("ALTER PIPE %s REFRESH MODIFIED_AFTER = %s", l.Pipe, Literal(t.UTC().Format(time.RFC3339)))
}

// RefreshFile returns the statement that queues one file, unless the pipe has seen it.
func (l Landing) RefreshFile(path string) string {
	return fmt.Sprintf("ALTER PIPE %s REFRESH PREFIX = %s", l.Pipe, Literal(path))
}
