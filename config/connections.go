package config

import (
	"cmp"
	"encoding/base64"
	"encoding/pem"
	"errors"
	"fmt"
	"maps"
	"net"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/pelletier/go-toml/v2"
)

// connection is an entry of Snowflake's connections.toml. The driver can read that file only to log in at once,
// as the one entry that a variable names. It tells nobody what it found, and knows no key in a file.
type connection map[string]any

// useConnections fills in what the settings leave open from the connections that they name.
func (s *Settings) useConnections() error {
	own := s.Snowflake
	daemon, daemonFault := s.Snowflake.Identity.useConnection(own)
	admin, adminFault := s.Admin.Identity.useConnection(own)
	err := errors.Join(inSetting("snowflake.connection", daemonFault), inSetting("admin.connection", adminFault))
	if err != nil {
		return err
	}

	// Otherwise an erasure could find nobody in one account, while the rows are in the other.
	if daemon.account != "" && admin.account != "" && !isSameAccount(daemon.account, admin.account) {
		return fmt.Errorf("admin.connection: its account is %s, but the account of snowflake.connection is %s; "+
			"if both names mean the same account, set snowflake.account", admin.account, daemon.account)
	}
	s.Snowflake.Account = cmp.Or(daemon.account, admin.account)
	s.Snowflake.URL = daemon.url
	if daemon.account == "" {
		s.Snowflake.URL = cmp.Or(daemon.url, admin.url)
	}
	if own.URL == "" {
		s.Admin.Identity.ConnectionURL = admin.url
	}

	// The plan names the daemon's warehouse, so that must not depend on who applies it.
	s.Snowflake.Warehouse = daemon.warehouse
	if own.Warehouse == "" {
		s.Admin.Identity.ConnectionWarehouse = admin.warehouse
	}

	if s.Admin.Identity.IsGiven() {
		s.Admin.Role = cmp.Or(s.Admin.Role, s.Admin.Identity.ConnectionRole)
	} else {
		s.Admin.Role = cmp.Or(s.Admin.Role, s.Snowflake.Identity.ConnectionRole)
	}
	return nil
}

func inSetting(key string, err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("%s: %w", key, err)
}

// place is where a user works.
type place struct{ account, url, warehouse string }

// useConnection completes the identity. It returns the place that the settings give, completed likewise.
func (i *Identity) useConnection(own Snowflake) (place, error) {
	where := place{account: own.Account, url: own.URL, warehouse: own.Warehouse}
	if i.Connection == "" {
		return where, nil
	}
	c, err := readConnection(i.Connection)
	if err != nil {
		return where, err
	}

	err = errors.Join(
		c.fillPlace(&where),
		fill(&i.User, "user", c.get("user", "username"), userName),
		fill(&i.ConnectionRole, "role", c.get("role"), identifier),
		c.fillCredentials(i),
	)
	return where, err
}

// fill parses a connection's text into a field, unless the settings have given that a value.
func fill(field *string, key, text string, parse func(string) (string, error)) (err error) {
	if *field == "" {
		*field, err = parse(text)
	}
	return inSetting(key, err)
}

func (c connection) fillPlace(where *place) error {
	account := c.get("account")
	region := c.get("region")
	if region != "" && region != "us-west-2" && !strings.Contains(account, ".") { // that region has no suffix
		account += "." + region
	}

	// If the settings choose another account, the connection's host would lead to the wrong one.
	var address string
	hostSuits := account == "" || where.account == "" || isSameAccount(account, where.account)
	if host := c.get("host"); host != "" && hostSuits {
		if port := c.get("port"); port != "" {
			host = net.JoinHostPort(host, port)
		}
		address = cmp.Or(c.get("protocol"), "https") + "://" + host
	}

	return errors.Join(
		fill(&where.account, "account", account, accountIdentifier),
		fill(&where.url, "host", address, accountURL),
		fill(&where.warehouse, "warehouse", c.get("warehouse"), identifier),
	)
}

// isSameAccount allows for the spellings of one identifier. It cannot match a locator with a name.
func isSameAccount(a, b string) bool {
	hyphens := strings.NewReplacer(".privatelink", "", ".", "-", "_", "-")
	return hyphens.Replace(strings.ToLower(a)) == hyphens.Replace(strings.ToLower(b))
}

// fillCredentials takes only those of the method that counts, which the settings may have chosen.
func (c connection) fillCredentials(who *Identity) error {
	method := strings.ToLower(c.get("authenticator"))
	if method == "" && c.get("private_key_file", "private_key_path", "private_key_raw", "private_key") != "" {
		method = KeyPair
	}
	if who.Authenticator == "" && who.PrivateKey != nil {
		who.Authenticator = KeyPair
	}
	if who.Authenticator == "" && (method == "snowflake" || (method == "" && c.get("password") != "")) {
		return fmt.Errorf("it logs in with a password, which bronzed does not support; "+
			"if the password is an access token, set authenticator to %s", AccessToken)
	}
	if err := fill(&who.Authenticator, "authenticator", method, authenticator); err != nil {
		return err
	}

	if who.Method() == KeyPair {
		return c.fillKey(who)
	}
	if who.Method() == WorkloadIdentity {
		if err := c.fillProvider(who); err != nil {
			return err
		}
	}
	isForThisMethod := method == "" || method == who.Method() || (method == "snowflake" && who.Method() == AccessToken)
	if who.TakesToken() && isForThisMethod {
		return c.fillToken(who)
	}
	return nil
}

func (c connection) fillProvider(who *Identity) error {
	// To pass over these would be to log in as somebody else.
	for _, key := range []string{"workload_identity_impersonation_path", "workload_identity_entra_resource"} {
		if c.get(key) != "" {
			return fmt.Errorf("%s is not supported", key)
		}
	}
	const key = "workload_identity_provider"
	return fill(&who.Provider, key, c.get(key), identityProvider)
}

func (c connection) fillKey(who *Identity) (err error) {
	if who.Passphrase == nil {
		who.Passphrase, _ = anySecret(c.get("private_key_file_pwd", "private_key_passphrase"))
	}
	if who.PrivateKey != nil {
		return nil
	}
	if path := c.get("private_key_file", "private_key_path"); path != "" {
		who.PrivateKey, err = readSecret("private_key_file", expandHome(path))
		return err
	}

	// Some clients take PEM here, and others only the key's bytes, in either alphabet of base64.
	text := c.get("private_key_raw", "private_key")
	der, err := base64.StdEncoding.DecodeString(strings.NewReplacer("-", "+", "_", "/").Replace(text))
	if err == nil && len(der) > 0 {
		text = string(pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: der}))
	}
	who.PrivateKey, err = anySecret(text)
	return err
}

func (c connection) fillToken(who *Identity) (err error) {
	if who.Token != nil || who.TokenFile != "" {
		return nil
	}
	if path := expandHome(c.get("token_file_path")); path != "" {
		if isRegularFile(path) {
			who.TokenFile = path
		}
		who.Token, err = readSecret("token_file_path", path)
		return err
	}

	text := c.get("token")
	if who.Method() == AccessToken {
		text = cmp.Or(text, c.get("password"))
	}
	who.Token, err = anySecret(text)
	return err
}

// get returns the text of the first of the keys that has any. Like the driver, it ignores their case and underscores.
func (c connection) get(keys ...string) string {
	for _, wanted := range keys {
		for _, key := range slices.Sorted(maps.Keys(c)) {
			text := strings.TrimSpace(fmt.Sprint(c[key]))
			isWanted := strings.EqualFold(strings.ReplaceAll(key, "_", ""), strings.ReplaceAll(wanted, "_", ""))
			if isWanted && text != "" && text != "<none selected>" { // as Snowsight writes an entry
				return text
			}
		}
	}
	return ""
}

func expandHome(path string) string {
	rest, isInHome := strings.CutPrefix(path, "~/")
	home, err := os.UserHomeDir()
	if !isInHome || err != nil {
		return path
	}
	return filepath.Join(home, rest)
}

// connectionsPath looks where Snowflake's own clients do.
func connectionsPath() string {
	dir := expandHome(os.Getenv("SNOWFLAKE_HOME"))
	if dir == "" {
		dir = expandHome("~/.snowflake")
		_, absent := os.Stat(dir)
		if configDir, err := os.UserConfigDir(); absent != nil && err == nil {
			dir = filepath.Join(configDir, "snowflake")
		}
	}
	return filepath.Join(dir, "connections.toml")
}

// readConnection quotes neither the file nor the name, which may be a connection string with a password.
func readConnection(name string) (connection, error) {
	path := connectionsPath()
	info, err := os.Stat(path)
	if err != nil {
		return nil, fmt.Errorf("%w; if the file is in another folder, set SNOWFLAKE_HOME to that folder", err)
	}
	if info.Mode().Perm()&0o022 != 0 {
		return nil, fmt.Errorf("other users can write to %s, so they could redirect the log-in to another server; "+
			"run chmod 600 on it",
			path)
	}
	content, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}

	var entries map[string]any
	err = toml.Unmarshal(content, &entries)
	if failure, ok := errors.AsType[*toml.DecodeError](err); ok {
		line, _ := failure.Position()
		return nil, fmt.Errorf("%s is not well formed near line %d", path, line)
	}
	if err != nil {
		return nil, fmt.Errorf("%s is not well formed", path)
	}

	entry, found := entries[name].(map[string]any)
	if !found {
		return nil, fmt.Errorf("%s has no connection of that name; it has %q", path, slices.Sorted(maps.Keys(entries)))
	}
	return entry, nil
}
