package warehouse

import (
	"fmt"
	"strings"

	"bronzed/schemas"
)

// Step is statements that belong together. Running them again changes nothing.
type Step struct {
	About      string
	Statements []string // without the closing semicolon
}

// Script returns steps as SQL for a person to review and run.
func Script(steps []Step) string {
	var script strings.Builder
	for i, step := range steps {
		if i > 0 {
			script.WriteString("\n")
		}
		script.WriteString(comment(step.About))
		for _, statement := range step.Statements {
			script.WriteString(statement + ";\n")
		}
	}
	return script.String()
}

func comment(text string) string {
	var lines strings.Builder
	for line := range strings.Lines(text) {
		lines.WriteString(strings.TrimSpace("-- "+line) + "\n")
	}
	return lines.String()
}

// AccountStep makes what only an administrator can: roles, databases, the
// virtual warehouse and the daemon's user.
func (e Environment) AccountStep() Step {
	var sql []string
	for _, role := range []Role{Owner, Loader, Analyst, PIIReader} {
		sql = append(sql, "CREATE ROLE IF NOT EXISTS "+Identifier(e.Role(role)))
	}
	sql = append(sql,
		// Not to SYSADMIN, as is usual: an owner can read the secure schema.
		fmt.Sprintf("GRANT ROLE %s TO ROLE ACCOUNTADMIN", Identifier(e.Role(Owner))),
		fmt.Sprintf("GRANT ROLE %s TO ROLE %s", Identifier(e.Role(Analyst)), Identifier(e.Role(PIIReader))))

	compute := Identifier(e.WarehouseName())
	sql = append(sql, "CREATE WAREHOUSE IF NOT EXISTS "+compute+
		"\n  WAREHOUSE_SIZE = XSMALL AUTO_SUSPEND = 60 AUTO_RESUME = TRUE INITIALLY_SUSPENDED = TRUE")
	for _, role := range []Role{Owner, Loader, Analyst} {
		sql = append(sql, e.grant("USAGE", "WAREHOUSE "+compute, role))
	}
	for _, database := range append([]string{"RAW"}, sqlLibrary.databases()...) {
		// A database of this name may be someone else's, so its ownership stays.
		on := "DATABASE " + Identifier(e.Prefix+database)
		sql = append(sql, "CREATE DATABASE IF NOT EXISTS "+Identifier(e.Prefix+database),
			e.grant("USAGE, CREATE SCHEMA", on, Owner), e.grant("USAGE", on, Analyst))
		if database == "RAW" || database == "SILVER" { // where files land
			sql = append(sql, e.grant("USAGE", on, Loader))
		}
	}
	sql = append(sql, e.grant("EXECUTE TASK", "ACCOUNT", Owner))
	for _, integration := range e.integrations() {
		sql = append(sql, e.grant("USAGE", "INTEGRATION "+Identifier(integration), Owner))
	}
	return Step{"Roles, databases and compute. This step needs an administrator, such as ACCOUNTADMIN.", append(sql, e.createUser()...)}
}

func (e Environment) integrations() []string {
	var names []string
	seen := map[string]bool{"": true}
	for _, name := range []string{
		e.Store.StorageIntegration, e.Vault.StorageIntegration, e.Store.Notifications, e.Vault.Notifications, e.ErrorIntegration,
	} {
		if !seen[name] && !(Bucket{Notifications: name}).notifiesThroughSNS() {
			names, seen[name] = append(names, name), true
		}
	}
	return names
}

func (e Environment) createUser() []string {
	if e.User == "" {
		return nil
	}
	user, role := Identifier(e.User), Identifier(e.Role(Loader))
	// Snowpipe's REST calls use the default role, and can ask for no other.
	create := fmt.Sprintf("CREATE USER IF NOT EXISTS %s TYPE = SERVICE DEFAULT_ROLE = %s", user, role)
	if e.PublicKey != "" {
		create += "\n  RSA_PUBLIC_KEY = " + Literal(e.PublicKey)
	}
	return []string{create, fmt.Sprintf("GRANT ROLE %s TO USER %s", role, user)}
}

// BronzeSteps make all that loading the sources takes, after AccountStep.
func (e Environment) BronzeSteps(catalog schemas.Catalog) []Step {
	bronze, loads, secure := e.bronze("").schema(), e.loads("").schema(), e.secure("").schema()
	steps := []Step{{"Schemas, and the file format. The owner's role makes everything from here on.", []string{
		e.UseOwner(),
		"CREATE SCHEMA IF NOT EXISTS " + bronze,
		"CREATE SCHEMA IF NOT EXISTS " + loads,
		// No Time Travel and no Fail-safe: what is erased here is gone.
		"CREATE TRANSIENT SCHEMA IF NOT EXISTS " + secure + " WITH MANAGED ACCESS DATA_RETENTION_TIME_IN_DAYS = 0",
		e.grant("USAGE", "SCHEMA "+bronze, Loader),
		e.grant("USAGE", "SCHEMA "+bronze, Analyst),
		e.grant("USAGE", "SCHEMA "+loads, Loader),
		e.grant("USAGE", "SCHEMA "+secure, Loader),
		e.grant("USAGE", "SCHEMA "+secure, PIIReader),
		"CREATE FILE FORMAT IF NOT EXISTS " + e.fileFormat().String() + "\n  TYPE = PARQUET USE_VECTORIZED_SCANNER = TRUE NULL_IF = ()",
	}}}
	for _, source := range catalog.Names() {
		for _, l := range e.Landings(catalog[source]) {
			about := "Bronze for " + source + "."
			if l.InVault {
				about = "The vault of " + source + ": personal data."
			}
			steps = append(steps, Step{about, l.create()})
		}
	}
	return steps
}

// UseOwner returns the statement that switches a session to the owner's role.
func (e Environment) UseOwner() string { return "USE ROLE " + Identifier(e.Role(Owner)) }

func (e Environment) fileFormat() Name { return e.bronze("BRONZED_PARQUET") }
