package config

import (
	"encoding/pem"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func useConnectionsFile(t *testing.T, content string) (path string) {
	t.Helper()
	path = write(t, "connections.toml", content)
	t.Setenv("SNOWFLAKE_HOME", filepath.Dir(path))
	return path
}

// logins prints all that the settings say of logging in, without what is empty.
func logins(s *Settings) string {
	who := func(i Identity) string {
		return fmt.Sprintln(i.User, i.Method(), i.Provider, string(i.PrivateKey), string(i.Passphrase), string(i.Token),
			filepath.Base("/"+i.TokenFile), i.ConnectionRole, i.ConnectionURL, i.ConnectionWarehouse)
	}
	all := fmt.Sprintln(s.Snowflake.Account, s.Snowflake.URL, s.Snowflake.Warehouse,
		"|", who(s.Snowflake.Identity), "|", who(s.Admin.Identity), "|", s.Admin.Role)
	return strings.ReplaceAll(strings.Join(strings.Fields(all), " "), " / ", " ")
}

func TestAConnectionFillsInWhatTheSettingsLeaveOpen(t *testing.T) {
	useConnectionsFile(t, fmt.Sprintf(`
[default]
account = "never-read"
[daemon]
account = "org-one"
user = "svc"
role = "loader"
warehouse = "ingest"
host = "one.example"
port = 8443
private_key_file = %q
private_key_file_pwd = "sesame"
[me]
account = "ORG.ONE"
userName = "me@example.com"
authenticator = "EXTERNALBROWSER"
role = "sysadmin"
warehouse = "mine"
host = "people.example"
[pod]
account = "ab123"
region = "eu-west-1"
role = "<none selected>"
authenticator = "WORKLOAD_IDENTITY"
workload_identity_provider = "OIDC"
token_file_path = %q
[pat]
authenticator = "programmatic_access_token"
password = "pat"
`, write(t, "key", "KEY\n"), write(t, "token", "oidc\n")))

	for name, c := range map[string]struct{ file, want string }{
		"none is named": {"", "| snowflake_jwt | snowflake_jwt |"},
		"the daemon's serves the administrator too": {"snowflake.connection: daemon",
			"org-one https://one.example:8443 INGEST | SVC snowflake_jwt KEY sesame LOADER | snowflake_jwt | LOADER"},
		"one for each": {"{snowflake.connection: daemon, admin.connection: me}",
			"org-one https://one.example:8443 INGEST | SVC snowflake_jwt KEY sesame LOADER | " +
				"ME@EXAMPLE.COM externalbrowser SYSADMIN https://people.example MINE | SYSADMIN"},
		"a person's warehouse is not the plan's": {"admin.connection: me",
			"ORG.ONE https://people.example | snowflake_jwt | " +
				"ME@EXAMPLE.COM externalbrowser SYSADMIN https://people.example MINE | SYSADMIN"},
		"the settings win": {"{snowflake: {url: 'https://proxy', warehouse: w}, " +
			"admin: {connection: me, user: u, role: r, private_key: K}}",
			"ORG.ONE https://proxy W | snowflake_jwt | U snowflake_jwt K SYSADMIN | R"},
		"another account has another host": {"snowflake: {connection: daemon, account: org-two}",
			"org-two INGEST | SVC snowflake_jwt KEY sesame LOADER | snowflake_jwt | LOADER"},
		"a token's file": {"snowflake.connection: pod",
			"ab123.eu-west-1 | workload_identity oidc oidc token | snowflake_jwt |"},
		"a cloud takes no token": {"snowflake: {connection: pod, workload_identity_provider: gcp}",
			"ab123.eu-west-1 | workload_identity gcp | snowflake_jwt |"},
		"nor does another method": {"snowflake: {connection: pod, authenticator: oauth}",
			"ab123.eu-west-1 | oauth | snowflake_jwt |"},
		"an access token as the password": {"snowflake.connection: pat",
			"| programmatic_access_token pat | snowflake_jwt |"},
	} {
		s, err := load(t, c.file, nil)
		if got := logins(s); got != c.want || err != nil {
			t.Errorf("%s: %v\ngot  %s\nwant %s", name, err, got, c.want)
		}
	}
}

func TestAConnectionMayHoldItsKey(t *testing.T) {
	inPEM := string(pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: []byte{0xfb, 0xff}}))
	for _, text := range []string{inPEM, "+/8=", "-_8="} {
		useConnectionsFile(t, fmt.Sprintf("[c]\nprivate_key = %q", text))
		s, err := load(t, "snowflake.connection: c", nil)
		got := string(s.Snowflake.Identity.PrivateKey)
		if strings.TrimSpace(got) != strings.TrimSpace(inPEM) || err != nil {
			t.Errorf("%q gives %q: %v", text, got, err)
		}
	}
}

func TestConnectionsAreReadOnlyIfOneIsNamedAndNobodyElseCanWriteThem(t *testing.T) {
	path := useConnectionsFile(t, "[c]")
	if err := os.Chmod(path, 0o666); err != nil {
		t.Fatal(err)
	}
	t.Setenv("SNOWFLAKE_DEFAULT_CONNECTION_NAME", "c")
	if _, err := load(t, "", nil); err != nil {
		t.Error(err)
	}
	if _, err := load(t, "admin.connection: c", nil); !strings.Contains(fmt.Sprint(err), "users can write") {
		t.Errorf("got %v", err)
	}
}

func TestAWrongLoginIsRefusedAndNoSecretQuoted(t *testing.T) {
	const named = "snowflake.connection: c"
	for _, c := range []struct{ file, connections, want string }{
		{"snowflake.token: hunter2", "", "snowflake.token: this setting is only for oauth"},
		{"admin: {authenticator: oauth, private_key: hunter2}", "",
			"admin.private_key: this setting is only for snowflake_jwt"},
		{"admin: {authenticator: externalbrowser, passphrase: hunter2}", "",
			"admin.passphrase: this setting is only for"},
		{"snowflake.workload_identity_provider: aws", "", "provider: this setting is only for workload_identity"},
		{"snowflake: {authenticator: workload_identity, workload_identity_provider: aws, token: hunter2}", "",
			"snowflake.token: this setting is only for"},
		{"snowflake.authenticator: hunter2", "", "must be one of"},
		{"snowflake: {authenticator: oauth, token_file: hunter2}", "", "no such file"},
		{"snowflake.authenticator: externalbrowser", "", "a daemon cannot use it"},
		{named, "[c]\nauthenticator = 'externalbrowser'", "a daemon cannot use it"},
		{named, "[c]\npassword = 'hunter2'", "with a password"},
		{named, "[c]\npassword = hunter2", "near line 2"},
		{named, "[c]\nauthenticator = 'https://hunter2.example'", "must be one of"},
		{named, "[c]\nprivate_key_file = 'hunter2'", "no such file"},
		{named, "[c]\nprotocol = 'http'\nhost = 'far.example'", "must start with https"},
		{named, "[c]\nauthenticator = 'workload_identity'\nworkload_identity_impersonation_path = ['a']", "supported"},
		{"snowflake.connection: me:hunter2@org", "[c]", `it has ["c"]`},
		{"{snowflake.connection: c, admin.connection: d}", "c.account = 'org-one'\nd.account = 'org-two'",
			"its account is org-two"},
	} {
		useConnectionsFile(t, c.connections)
		_, err := load(t, c.file, nil)
		if !strings.Contains(fmt.Sprint(err), c.want) || strings.Contains(fmt.Sprint(err), "hunter2") {
			t.Errorf("%s with %q: got %v, want %q", c.file, c.connections, err, c.want)
		}
	}
}

func TestATokenThatOverrulesAFileIsNotReplacedByIt(t *testing.T) {
	file := "snowflake: {authenticator: oauth, token_file: " + write(t, "token", "old") + "}"
	s, err := load(t, file, map[string]string{"snowflake.token": "new"})
	if got := logins(s); got != "| oauth new | snowflake_jwt |" || err != nil {
		t.Errorf("got %s: %v", got, err)
	}
}
