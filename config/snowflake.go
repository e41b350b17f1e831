package config

import (
	"fmt"
	"regexp"
	"strings"
	"time"
)

// Loader is how files get into Snowflake, and its timing.
type Loader struct {
	Kind                                   string
	Poll, OverdueAfter, SubmitWithin, Wait time.Duration
	TakeOver                               bool
}

// MaxSubmitWithin is the highest value of loader.submit_within, and its default. On a real account,
// `warehouse apply` pauses a pipe for longer than this, whatever its own setting is.
const MaxSubmitWithin = 2 * time.Minute

// Snowflake is the account, the daemon's user, and the environment in it. Names are as Snowflake stores them.
type Snowflake struct {
	Account, URL                                string
	Identity                                    Identity
	Prefix, Warehouse                           string
	StorageIntegration, VaultStorageIntegration string
	Notifications, VaultNotifications           string
	ErrorIntegration                            string
	Models, Edition                             string
	DataVault                                   bool

	Names                 Names
	Provision, Generation string
	CreditQuota           int
	Freshness             time.Duration

	// SandboxRatesFile stands in, in the sandbox, for the account's table of exchange rates.
	SandboxRatesFile string
}

var snowflakeTable = []setting{
	define("loader.kind", "none", "`kind` of loader that gets files into Snowflake: none, snowpipe, auto_ingest or put",
		func(s *Settings) *string { return &s.Loader.Kind }, oneOf("none", "snowpipe", "auto_ingest", "put")),
	define("loader.poll", "10s", "`time` between polls of a pipe, while files wait to be loaded",
		func(s *Settings) *time.Duration { return &s.Loader.Poll }, duration(10*time.Millisecond, time.Hour)),
	define("loader.overdue_after", "1h", "`time` after which a file that is not loaded is overdue",
		func(s *Settings) *time.Duration { return &s.Loader.OverdueAfter }, duration(time.Second, 7*24*time.Hour)),
	define("loader.submit_within", "2m",
		"`time` for which a check that a table has no rows from a file stays valid",
		func(s *Settings) *time.Duration { return &s.Loader.SubmitWithin }, duration(time.Second, MaxSubmitWithin)),
	define("loader.wait", "10m", "`time` for which --until-caught-up, an import or a repair waits for loads",
		func(s *Settings) *time.Duration { return &s.Loader.Wait }, duration(0, 7*24*time.Hour)),
	toggle("loader.take_over", "also load the waiting batches that were meant for another account or environment",
		func(s *Settings) *bool { return &s.Loader.TakeOver }),

	define("snowflake.environment", "", "`prefix` for the names of databases and roles, such as dev for DEV_RAW",
		func(s *Settings) *string { return &s.Snowflake.Prefix }, prefix),
	define("snowflake.warehouse", "", "virtual `warehouse` for queries (default: the environment's BRONZED_WH)",
		func(s *Settings) *string { return &s.Snowflake.Warehouse }, identifier),
	define("snowflake.warehouse_generation", "1", "`generation` of a warehouse that the plan makes: 1 or 2",
		func(s *Settings) *string { return &s.Snowflake.Generation }, oneOf("1", "2")),
	define("snowflake.credit_quota", "", "`credits` a month after which a resource monitor suspends the warehouse",
		func(s *Settings) *int { return &s.Snowflake.CreditQuota }, optional(count(1, 1_000_000))),
	define("snowflake.provision", "all",
		"`what` apply makes: all, or objects to leave roles, databases and the warehouse to an administrator",
		func(s *Settings) *string { return &s.Snowflake.Provision }, oneOf("all", "objects")),
	define("snowflake.schemas.bronze", "", "`database.schema` of the bronze tables (default: RAW.SPE)",
		func(s *Settings) *[]string { return &s.Snowflake.Names.Bronze }, schemaName),
	define("snowflake.schemas.vault", "", "`database.schema` of personal data (default: SILVER.SECURE)",
		func(s *Settings) *[]string { return &s.Snowflake.Names.Vault }, schemaName),
	define("snowflake.schemas.loads", "", "`database.schema` of the views that count rows (default: RAW.LOADS)",
		func(s *Settings) *[]string { return &s.Snowflake.Names.Loads }, schemaName),
	list(define("snowflake.rename", "",
		"`old=new` names of a pack's databases and schemas, such as gold=marts,silver.stg=lake.staging",
		func(s *Settings) *[]Rename { return &s.Snowflake.Names.Renames }, renames)),
	define("snowflake.roles.owner", "", "`role` that owns the objects (default: BRONZED_OWNER)",
		func(s *Settings) *string { return &s.Snowflake.Names.Owner }, identifier),
	define("snowflake.roles.loader", "", "daemon's `role` (default: BRONZED_LOADER)",
		func(s *Settings) *string { return &s.Snowflake.Names.Loader }, identifier),
	define("snowflake.roles.analyst", "", "`role` that reads all but personal data (default: BRONZED_ANALYST)",
		func(s *Settings) *string { return &s.Snowflake.Names.Analyst }, identifier),
	define("snowflake.roles.pii_reader", "", "`role` that reads personal data too (default: BRONZED_PII_READER)",
		func(s *Settings) *string { return &s.Snowflake.Names.PIIReader }, identifier),
	define("snowflake.storage_integration", "", "`integration` with which Snowflake reads store.url",
		func(s *Settings) *string { return &s.Snowflake.StorageIntegration }, objectName),
	define("snowflake.vault_storage_integration", "",
		"`integration` with which Snowflake reads vault.url (default: the store's)",
		func(s *Settings) *string { return &s.Snowflake.VaultStorageIntegration }, objectName),
	define("snowflake.notifications", "",
		"for auto_ingest, the store's notification `integration`, or an SNS topic's ARN",
		func(s *Settings) *string { return &s.Snowflake.Notifications }, notifications),
	define("snowflake.vault_notifications", "", "`integration` or ARN for the vault's notifications",
		func(s *Settings) *string { return &s.Snowflake.VaultNotifications }, notifications),
	define("snowflake.error_integration", "", "`integration` that Snowflake notifies of failed loads and tasks",
		func(s *Settings) *string { return &s.Snowflake.ErrorIntegration }, objectName),
	define("snowflake.models", "bronzed",
		"`who` makes silver and gold: bronzed, dbt (all but the tasks' tables) or none",
		func(s *Settings) *string { return &s.Snowflake.Models }, oneOf("bronzed", "dbt", "none")),
	define("snowflake.freshness", "",
		"`time` by which silver and gold may lag, such as 1h (default: each model's lag, and tasks every minute)",
		func(s *Settings) *time.Duration { return &s.Snowflake.Freshness }, optional(freshness)),
	define("snowflake.edition", "standard",
		"`edition`: standard, or enterprise to add masking and data metric functions",
		func(s *Settings) *string { return &s.Snowflake.Edition }, oneOf("standard", "enterprise")),
	toggle("snowflake.data_vault", "add a Data Vault, with point-in-time tables and a mart, to silver and gold",
		func(s *Settings) *bool { return &s.Snowflake.DataVault }),

	define("rates", "", "`file` of exchange rates for the sandbox's silver and gold: our CSV, or the ECB's history",
		func(s *Settings) *string { return &s.Snowflake.SandboxRatesFile }, anyText),
}

var (
	legalName     = regexp.MustCompile(`^([A-Za-z_][A-Za-z0-9_$]{0,254})?$`)
	legalPrefix   = regexp.MustCompile(`^[A-Za-z][A-Za-z0-9_]{0,63}$`)
	legalSNSTopic = regexp.MustCompile(`^arn:[a-z-]+:sns:[a-z0-9-]+:\d+:[\w-]+$`)
)

func objectName(text string) (string, error) {
	if !legalName.MatchString(text) {
		return "", fmt.Errorf("%q must start with a letter, and hold only letters, digits, _ and $", text)
	}
	return strings.ToUpper(text), nil
}

func freshness(text string) (time.Duration, error) {
	lag, err := duration(time.Minute, 24*time.Hour)(text)
	if err != nil || lag%time.Minute != 0 {
		return 0, fmt.Errorf("%q is not a whole number of minutes from 1m to 24h, with its unit, such as 5m", text)
	}
	return lag, nil
}

func prefix(text string) (string, error) {
	if text == "" {
		return "", nil
	}
	if !legalPrefix.MatchString(text) {
		return "", fmt.Errorf("%q must start with a letter, and hold up to 64 letters, digits and _", text)
	}
	return strings.ToUpper(strings.TrimSuffix(text, "_")) + "_", nil
}

func notifications(text string) (string, error) {
	if !strings.HasPrefix(text, "arn:") {
		return objectName(text)
	}
	if !legalSNSTopic.MatchString(text) {
		return "", fmt.Errorf("%q is not the ARN of an SNS topic", text)
	}
	return text, nil
}

// IsStandIn reports whether the account is an imitation on this machine, which can read its folders.
func (s Snowflake) IsStandIn() bool { return strings.HasPrefix(s.URL, "http://") }
