package wire

import (
	"cmp"
	"context"
	"crypto/rsa"
	"errors"
	"fmt"
	"os"
	"strings"

	"bronzed/config"
	"bronzed/internal/snowflake"
	"bronzed/internal/snowflake/loader"
	"bronzed/warehouse"
)

// AsAdmin runs work in a session of whoever sets the warehouse up.
func (s *Setup) AsAdmin(ctx context.Context, work func(*snowflake.Session) error) error {
	login, err := s.adminLogin()
	if err != nil {
		return err
	}
	return login.WithSession(ctx, work)
}

// LogOut ends the session that a log-in by browser has kept for the whole process, if there is one.
func LogOut() { snowflake.CloseBrowserSessions() }

// adminLogin returns the log-in of whoever sets the warehouse up. Unless the settings say, that is the daemon's user.
func (s *Setup) adminLogin() (snowflake.Login, error) {
	admin := s.Settings.Admin
	who := admin.Identity
	section := "admin"
	if !who.IsGiven() {
		who = s.Settings.Snowflake.Identity
		section = "snowflake"
	}

	login, err := s.login(who, section)
	login.Role = warehouse.Identifier(s.adminRole())
	login.URL = cmp.Or(who.ConnectionURL, login.URL)
	if who.ConnectionWarehouse != "" {
		login.Warehouse = warehouse.Identifier(who.ConnectionWarehouse)
	}
	return login, wrongSettings(err)
}

// login returns that of a user, whose settings are in the given section.
func (s *Setup) login(who config.Identity, section string) (snowflake.Login, error) {
	login := snowflake.Login{
		Account:   s.Settings.Snowflake.Account,
		URL:       s.Settings.Snowflake.URL,
		User:      who.User,
		Warehouse: warehouse.Identifier(s.Environment().WarehouseName()),
		Transport: s.Overrides.SnowflakeTransport,
		Method:    methods[who.Method()],
		Provider:  strings.ToUpper(who.Provider),
	}
	if who.ConnectionRole != "" {
		login.Role = warehouse.Identifier(who.ConnectionRole)
	}
	if s.Settings.Loader.Kind == loader.KindPut {
		login.ScratchDir = s.Settings.Spool.Dir
	}

	var faults []error
	if login.Account == "" {
		faults = append(faults, errors.New("snowflake.account: give the account's identifier, such as myorg-myaccount"))
	}
	if login.User == "" && login.Method == snowflake.KeyPair {
		faults = append(faults, fmt.Errorf("%s.user: give the user to log in as, by its LOGIN_NAME", section))
	}

	var err error
	switch {
	case login.Method == snowflake.KeyPair:
		login.Key, err = privateKey(who, section)
	case who.TakesToken():
		login.Token, err = givenToken(who, section)
	case login.Method == snowflake.WorkloadIdentity && login.Provider == "":
		err = fmt.Errorf("%s.workload_identity_provider: give aws, azure, gcp or oidc", section)
	case login.Method == snowflake.WorkloadIdentity:
		login.Token = snowflake.CloudTokens(login.Provider)
	}
	return login, errors.Join(append(faults, err)...)
}

var methods = map[string]snowflake.Method{
	config.KeyPair:          snowflake.KeyPair,
	config.WorkloadIdentity: snowflake.WorkloadIdentity,
	config.OAuth:            snowflake.OAuth,
	config.AccessToken:      snowflake.AccessToken,
	config.Browser:          snowflake.Browser,
}

// givenToken checks the token that was there at the start. A file is read for each use, as something else renews it.
func givenToken(who config.Identity, section string) (snowflake.TokenSource, error) {
	if who.Token == nil {
		return nil, fmt.Errorf("%s.token: %s needs a token; set it, or name its file in %[1]s.token_file",
			section, who.Method())
	}
	first, err := parseToken(who.Token, section)
	if err != nil {
		return nil, err
	}

	return func(context.Context) (string, error) {
		if who.TokenFile == "" {
			return first, nil
		}
		content, err := os.ReadFile(who.TokenFile)
		if err != nil {
			return "", fmt.Errorf("%s.token: %w", section, err)
		}
		return parseToken(content, section)
	}, nil
}

func parseToken(content []byte, section string) (string, error) {
	words := strings.Fields(string(content))
	if len(words) != 1 {
		return "", fmt.Errorf("%s.token: it must be one token, and nothing else", section)
	}
	return words[0], nil
}

func privateKey(who config.Identity, section string) (*rsa.PrivateKey, error) {
	if who.PrivateKey == nil {
		return nil, fmt.Errorf("%s.private_key: give the user's key, or its file as %[1]s.private_key_file", section)
	}
	key, err := snowflake.ParseKey(who.PrivateKey, who.Passphrase)
	if err != nil {
		return nil, fmt.Errorf("%s.private_key: %w", section, err)
	}
	return key, nil
}
