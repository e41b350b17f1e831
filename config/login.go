package config

import (
	"cmp"
	"errors"
	"fmt"
	"net/url"
	"os"
	"regexp"
	"slices"
	"strings"
	"unicode"

	"github.com/spf13/pflag"
	"github.com/spf13/viper"
)

// The methods of logging in, as Snowflake's own clients name them.
const (
	KeyPair          = "snowflake_jwt"
	WorkloadIdentity = "workload_identity"
	OAuth            = "oauth"
	AccessToken      = "programmatic_access_token"
	Browser          = "externalbrowser"
)

// OIDC is the provider of a workload identity whose token is given. The others are clouds, which are asked for one.
const OIDC = "oidc"

// Identity is a user, and how it logs in.
type Identity struct {
	User          string
	Authenticator string // "" unless it is given; see Method
	Provider      string // of a workload identity

	PrivateKey, Passphrase Secret // the key is in PEM

	Token     Secret
	TokenFile string // has the latest token, if Token came from a file that can be read again

	// Connection names the entry of connections.toml that has filled in what the settings left open.
	Connection     string
	ConnectionRole string
	// Only the administrator's connection gives these. Where they are "", those of Snowflake count.
	ConnectionURL, ConnectionWarehouse string
}

// Method returns how the user logs in.
func (i Identity) Method() string { return cmp.Or(i.Authenticator, KeyPair) }

// TakesToken reports whether the method needs a token from the settings.
func (i Identity) TakesToken() bool {
	method := i.Method()
	return method == OAuth || method == AccessToken || (method == WorkloadIdentity && i.Provider == OIDC)
}

// IsGiven reports whether the settings say who logs in. A token or a browser can tell that with no user's name.
func (i Identity) IsGiven() bool { return i.User != "" || i.Authenticator != "" || i.Connection != "" }

// Admin is who sets the warehouse up. Unless its identity is given, that is the daemon's.
type Admin struct {
	Identity Identity
	Role     string // "" for the default
}

var loginTable = slices.Concat(
	[]setting{
		define("snowflake.account", "", "account's `identifier`, such as myorg-myaccount",
			func(s *Settings) *string { return &s.Snowflake.Account }, accountIdentifier),
		define("snowflake.url", "", "account's `address`, if it does not follow from the identifier",
			func(s *Settings) *string { return &s.Snowflake.URL }, accountURL),
		define("snowflake.user", "", "daemon's `user`",
			func(s *Settings) *string { return &s.Snowflake.Identity.User }, userName),
	},
	identityTable("snowflake", "workload_identity, oauth or programmatic_access_token",
		func(s *Settings) *Identity { return &s.Snowflake.Identity }),
	[]setting{
		define("admin.user", "", "`user` who sets the warehouse up (default: snowflake.user)",
			func(s *Settings) *string { return &s.Admin.Identity.User }, userName),
		define("admin.role", "",
			"that user's `role` (default: ACCOUNTADMIN, or the owner's if snowflake.provision is objects)",
			func(s *Settings) *string { return &s.Admin.Role }, identifier),
	},
	identityTable("admin", "externalbrowser, workload_identity, oauth or programmatic_access_token",
		func(s *Settings) *Identity { return &s.Admin.Identity }),
)

// identityTable returns the settings with which a section's user logs in.
func identityTable(section, otherMethods string, of func(*Settings) *Identity) []setting {
	return []setting{
		define(section+".connection", "", "`name` in Snowflake's connections.toml that fills in the log-in",
			func(s *Settings) *string { return &of(s).Connection }, anyText),
		define(section+".authenticator", "", "`method` of logging in, if not by key pair: "+otherMethods,
			func(s *Settings) *string { return &of(s).Authenticator }, authenticator),
		fileOf(section + ".private_key"),
		secret("", define(section+".private_key", "", "user's key, in PEM",
			func(s *Settings) *Secret { return &of(s).PrivateKey }, anySecret)),
		fileOf(section + ".passphrase"),
		secret("", define(section+".passphrase", "", "passphrase of an encrypted key",
			func(s *Settings) *Secret { return &of(s).Passphrase }, anySecret)),
		define(section+".workload_identity_provider", "", "`provider` of a workload identity: aws, azure, gcp or oidc",
			func(s *Settings) *string { return &of(s).Provider }, identityProvider),
		define(section+".token_file", "", "`file` that holds "+section+".token, and is read for each use",
			func(s *Settings) *string { return &of(s).TokenFile }, anyText),
		secret("", define(section+".token", "", "OAuth, programmatic access or OIDC token",
			func(s *Settings) *Secret { return &of(s).Token }, anySecret)),
	}
}

// finishLogins fills in what the named connections give, and refuses what does not suit a method.
func (s *Settings) finishLogins(v *viper.Viper, flags *pflag.FlagSet) []error {
	daemon := &s.Snowflake.Identity
	admin := &s.Admin.Identity
	for key, who := range map[string]*Identity{"snowflake.token": daemon, "admin.token": admin} {
		isOverruled := originOf(key, v, flags) > originOf(key+"_file", v, flags)
		if isOverruled || !isRegularFile(who.TokenFile) {
			who.TokenFile = ""
		}
	}

	if err := s.useConnections(); err != nil {
		return []error{err} // the methods are unknown, so nothing can be said of what suits them
	}
	faults := slices.Concat(daemon.findUnsuited("snowflake"), admin.findUnsuited("admin"))
	if daemon.Method() == Browser {
		faults = append(faults, fmt.Errorf("snowflake.authenticator: %s needs a person at a browser, so a daemon "+
			"cannot use it; for commands such as `warehouse apply`, give it as admin.authenticator or admin.connection",
			Browser))
	}
	return faults
}

// isRegularFile is false for a pipe, which gives its content only once.
func isRegularFile(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.Mode().IsRegular()
}

// findUnsuited names the settings that the method has no use for. What it lacks matters only to those who log in.
func (i Identity) findUnsuited(section string) (faults []error) {
	method := i.Method()
	refuse := func(key, usedBy string) {
		faults = append(faults, fmt.Errorf("%s.%s: this setting is only for %s, but %[1]s.authenticator is %[4]s",
			section, key, usedBy, method))
	}

	if i.PrivateKey != nil && method != KeyPair {
		refuse("private_key", KeyPair)
	}
	if i.Passphrase != nil && method != KeyPair {
		refuse("passphrase", KeyPair)
	}
	if i.Provider != "" && method != WorkloadIdentity {
		refuse("workload_identity_provider", WorkloadIdentity)
	}
	if (i.Token != nil || i.TokenFile != "") && !i.TakesToken() {
		refuse("token", fmt.Sprintf("%s, %s or the provider %s", OAuth, AccessToken, OIDC))
	}
	return faults
}

var (
	authenticator    = oneOfInAnyCase(KeyPair, WorkloadIdentity, OAuth, AccessToken, Browser)
	identityProvider = oneOfInAnyCase("aws", "azure", "gcp", OIDC)
)

// oneOfInAnyCase also allows no text. Its error does not quote the text, which may be a token in the wrong place.
func oneOfInAnyCase(choices ...string) func(string) (string, error) {
	return optional(func(text string) (string, error) {
		choice := strings.ToLower(text)
		if !slices.Contains(choices, choice) {
			return "", fmt.Errorf("must be one of: %s", strings.Join(choices, ", "))
		}
		return choice, nil
	})
}

var legalAccount = regexp.MustCompile(`^([A-Za-z0-9][\w-]*(\.[\w-]+)*)?$`)

// userName allows more than other names do, as many are e-mail addresses.
func userName(text string) (string, error) {
	if strings.ContainsFunc(text, unicode.IsControl) {
		return "", errors.New("must be one line")
	}
	return strings.ToUpper(text), nil
}

// accountIdentifier also takes the account's address, which is what people have at hand.
func accountIdentifier(text string) (string, error) {
	name := strings.TrimPrefix(text, "https://")
	name = strings.TrimSuffix(name, "/")
	name = strings.TrimSuffix(name, ".snowflakecomputing.com")
	if !legalAccount.MatchString(name) {
		// The error does not quote the text, which may be a connection string with a password.
		return "", errors.New("must be an account's identifier, such as myorg-myaccount or ab12345.eu-west-1")
	}
	return name, nil
}

func accountURL(text string) (string, error) {
	if text == "" {
		return "", nil
	}
	u, err := url.Parse(text)
	if err != nil || !isOnlyHost(u) {
		return "", errors.New("must be https://host or https://host:port, and no more")
	}
	if !isHTTPSOrLoopback(u) {
		return "", errors.New("must start with https://, unless it is a stand-in on this machine")
	}
	return text, nil
}

// isOnlyHost reports whether a URL has a host, and no user, path, query or fragment.
func isOnlyHost(u *url.URL) bool {
	hasPath := strings.Trim(u.Path, "/") != ""
	return u.Hostname() != "" && u.User == nil && !hasPath && u.RawQuery == "" && u.Fragment == ""
}
