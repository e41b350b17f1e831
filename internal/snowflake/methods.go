package snowflake

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/golang-jwt/jwt/v5"
	"github.com/snowflakedb/gosnowflake"

	_ "bronzed/internal/snowflake/quiet" // before the driver
	"bronzed/warehouse"
)

// Method is a way to log in.
type Method int

// The methods. All but Browser serve for both SQL and REST.
const (
	KeyPair Method = iota
	WorkloadIdentity
	OAuth
	AccessToken // a programmatic one
	Browser
)

// TokenSource returns the token that is good now. It is called for each use.
type TokenSource func(context.Context) (string, error)

var methods = map[Method]struct {
	name       string
	driverType gosnowflake.AuthType
	restType   string
	hint       string // for when Snowflake refuses the log-in
}{
	KeyPair: {
		name:       "a key pair",
		driverType: gosnowflake.AuthTypeJwt,
		restType:   "KEYPAIR_JWT",
		hint: "check snowflake.account, the user's public key and this machine's clock; " +
			"the user must be given by its LOGIN_NAME, which may differ from its name",
	},
	WorkloadIdentity: {
		name:       "a workload identity",
		driverType: gosnowflake.AuthTypeWorkloadIdentityFederation,
		restType:   "WORKLOAD_IDENTITY_FEDERATION",
		hint: "check that the token has not expired, that its audience is " + audience +
			", and that the user's WORKLOAD_IDENTITY names this workload",
	},
	OAuth: {
		name:       "an OAuth token",
		driverType: gosnowflake.AuthTypeOAuth,
		restType:   "OAUTH",
		hint: "check that the token has not expired, that it is for this user and role, " +
			"and that the account has a security integration for its issuer",
	},
	AccessToken: {
		name:       "a programmatic access token",
		driverType: gosnowflake.AuthTypePat,
		restType:   "PROGRAMMATIC_ACCESS_TOKEN",
		hint: "check that the token has not expired, that it is for this user and role, " +
			"and that the user has a network policy that allows this machine",
	},
	Browser: {
		name:       "a browser",
		driverType: gosnowflake.AuthTypeExternalBrowser,
		hint:       "check that the account has single sign-on, and that admin.user is the LOGIN_NAME of who signs in",
	},
}

// Who says who logs in and how, such as "BRONZED with a key pair".
func (l Login) Who() string { return cmp.Or(l.User, "a user") + " with " + methods[l.Method].name }

func (l Login) asksCloud() bool { return l.Method == WorkloadIdentity && l.Provider != "OIDC" }

func (l Login) restToken(ctx context.Context) (string, error) {
	switch l.Method {
	case KeyPair:
		return l.signToken()
	case Browser:
		return "", errors.New("a log-in by browser gives no token for Snowpipe's REST API")
	default:
		return l.Token(ctx)
	}
}

// restHint says what to do about a 401.
func (l Login) restHint() string {
	hint := methods[l.Method].hint
	switch {
	case l.Method == OAuth || l.Method == AccessToken:
		return hint + "; if the token works for SQL but not here, use a key pair or a workload identity, " +
			"the only methods that Snowflake documents for Snowpipe"
	case l.Provider == "AWS":
		return hint + ", with the ISSUER of the AWS account as well as the ARN"
	default:
		return hint
	}
}

// explain makes the error of a log-in that has failed. It leaves the token out, in case an answer has quoted it.
func (l Login) explain(err error, token string) error {
	const firstOfTheLogin = 390000
	var hint string
	if failure, ok := errors.AsType[*gosnowflake.SnowflakeError](err); ok {
		clean := *failure
		clean.Message = withhold(failure.Message, token)
		if failure.Number == gosnowflake.ErrFailedToParseResponse {
			clean.Message = "the browser's answer is not as expected"
			clean.MessageArgs = nil // all of that answer, with its cookies
		}
		err = &clean

		const roleNotGranted, roleAbsent = 390186, 390189 // these say enough
		if failure.Number >= firstOfTheLogin && failure.Number != roleNotGranted && failure.Number != roleAbsent {
			hint = " (" + methods[l.Method].hint + ")"
		}
	}
	return fmt.Errorf("log in to %s as %s: %w%s", l.Address(), l.Who(), err, hint)
}

func withhold(text, token string) string {
	if token == "" {
		return text
	}
	return strings.ReplaceAll(text, token, "[secret]")
}

// Advice says how to have Snowflake accept the daemon's log-in, with the SQL for that if there is any.
func (l Login) Advice(ctx context.Context) string {
	const makeUser = "`bronzed warehouse apply` makes snowflake.user if it is absent.\n"
	user := "<user>"
	if l.User != "" {
		user = warehouse.Identifier(l.User)
	}

	switch l.Method {
	case KeyPair:
		return fmt.Sprintf("%sDESCRIBE USER must show the LOGIN_NAME %s, and the fingerprint %s. To set the key:\n"+
			"ALTER USER %s SET RSA_PUBLIC_KEY = %s;",
			makeUser, l.User, l.Fingerprint(), user, warehouse.Literal(PublicKey(l.Key)))
	case WorkloadIdentity:
		return fmt.Sprintf("%sIt must trust this workload:\nALTER USER %s SET WORKLOAD_IDENTITY = (TYPE = %s %s);",
			makeUser, user, l.Provider, l.workloadProperties(ctx))
	case AccessToken:
		return fmt.Sprintf("%sThis shows whether its token has expired:\n"+
			"SHOW USER PROGRAMMATIC ACCESS TOKENS FOR USER %s;", makeUser, user)
	default:
		return makeUser + "Renew the token. It must allow the user's default role."
	}
}

// workloadProperties returns what identifies the workload, or placeholders for that.
func (l Login) workloadProperties(ctx context.Context) string {
	switch l.Provider {
	case "AWS":
		return "ARN = '<role ARN>' ISSUER = '<issuer URL of the AWS account>'"
	case "AZURE":
		return "ISSUER = 'https://login.microsoftonline.com/<tenant id>/v2.0' SUBJECT = '<object id of the identity>'"
	case "GCP":
		return "SUBJECT = '<unique id of the service account>'"
	}

	var claims jwt.RegisteredClaims
	if token, err := l.Token(ctx); err == nil {
		_, _, _ = jwt.NewParser().ParseUnverified(token, &claims) // a damaged token leaves the placeholders
	}
	return "ISSUER = " + warehouse.Literal(cmp.Or(claims.Issuer, "<issuer>")) +
		" SUBJECT = " + warehouse.Literal(cmp.Or(claims.Subject, "<subject>"))
}
