package config

import (
	"errors"
	"fmt"
	"net/url"
	"regexp"
	"strings"
	"time"
)

// Kafka is the cluster, the topic, and this process's place in its group.
type Kafka struct {
	Brokers           []string
	Topic, Group      string
	StartFrom         string
	SessionTimeout    time.Duration
	Rack, InstanceID  string
	TLS               TLS
	SASL              SASL
	HasDefaultBrokers bool // nobody gave them

	givenTopic, givenGroup string // empty if they are left to follow the source
}

// TLS is how connections are encrypted. Its files are in PEM.
type TLS struct {
	Enabled                   bool
	CAFile, CertFile, KeyFile string
	ServerName                string

	disabled bool // kafka.tls.enabled is false, as opposed to auto
}

// SASL is how bronzed logs in to Kafka.
type SASL struct {
	Mechanism string // one of the constants below
	Username  string
	Password  Secret

	TokenFile, TokenURL string
	ClientID, Scope     string
	ClientSecret        Secret
	Extensions          map[string]string
}

// The mechanisms, as Kafka spells them.
const (
	NoSASL      = "NONE"
	Plain       = "PLAIN"
	ScramSHA256 = "SCRAM-SHA-256"
	ScramSHA512 = "SCRAM-SHA-512"
	OAuthBearer = "OAUTHBEARER"
	AWSMSKIAM   = "AWS_MSK_IAM"
)

var kafkaTable = []setting{
	define("kafka.brokers", "localhost:9092", "`addresses` of brokers, comma-separated",
		func(s *Settings) *[]string { return &s.Kafka.Brokers }, brokers),
	define("kafka.topic", "", "`topic` to read (default: the contract's topic, or else the source's name)",
		func(s *Settings) *string { return &s.Kafka.givenTopic }, topicName),
	define("kafka.group", "", "consumer `group` (default: bronzed-{source})",
		func(s *Settings) *string { return &s.Kafka.givenGroup }, anyText),
	define("kafka.start_from", "earliest",
		"`where` a new ledger starts: earliest, latest, a time, group:<name> or offsets:<file>",
		func(s *Settings) *string { return &s.Kafka.StartFrom }, anyText),
	define("kafka.session_timeout", "45s", "`time` after which an unresponsive member loses its partitions",
		func(s *Settings) *time.Duration { return &s.Kafka.SessionTimeout }, duration(time.Second, time.Hour)),
	define("kafka.rack", "", "this process's `rack` or zone, to fetch from a replica there",
		func(s *Settings) *string { return &s.Kafka.Rack }, anyText),
	define("kafka.instance_id", "",
		"`name` of this process as a static member, which keeps its partitions over a restart",
		func(s *Settings) *string { return &s.Kafka.InstanceID }, instanceID),

	{
		key:         "kafka.tls.enabled",
		defaultText: "auto",
		help: "`whether` to use TLS: true, false, or auto, " +
			"which does if any kafka.tls or kafka.sasl setting is given",
		set: chooseTLS,
	},
	define("kafka.tls.ca_file", "", "`file` of the CA certificates to trust, in PEM (default: the system's)",
		func(s *Settings) *string { return &s.Kafka.TLS.CAFile }, anyText),
	define("kafka.tls.cert_file", "", "`file` of this client's certificate, in PEM, for mutual TLS",
		func(s *Settings) *string { return &s.Kafka.TLS.CertFile }, anyText),
	define("kafka.tls.key_file", "", "`file` of that certificate's key, in PEM",
		func(s *Settings) *string { return &s.Kafka.TLS.KeyFile }, anyText),
	define("kafka.tls.server_name", "", "`name` to expect in the brokers' certificates (default: each broker's host)",
		func(s *Settings) *string { return &s.Kafka.TLS.ServerName }, anyText),

	define("kafka.sasl.mechanism", "none",
		"`mechanism`: none, PLAIN, SCRAM-SHA-256, SCRAM-SHA-512, OAUTHBEARER or AWS_MSK_IAM",
		func(s *Settings) *string { return &s.Kafka.SASL.Mechanism }, mechanism),
	define("kafka.sasl.username", "", "`user`, for PLAIN and SCRAM",
		func(s *Settings) *string { return &s.Kafka.SASL.Username }, anyText),
	fileOf("kafka.sasl.password"),
	secret("?", define("kafka.sasl.password", "", "that user's password",
		func(s *Settings) *Secret { return &s.Kafka.SASL.Password }, anySecret)),
	define("kafka.sasl.token_file", "", "`file` of an OAUTHBEARER token, read again for each log-in",
		func(s *Settings) *string { return &s.Kafka.SASL.TokenFile }, anyText),
	define("kafka.sasl.token_url", "", "`address` that gives OAUTHBEARER tokens for client credentials",
		func(s *Settings) *string { return &s.Kafka.SASL.TokenURL }, tokenURL),
	define("kafka.sasl.client_id", "", "client's `id` at that address",
		func(s *Settings) *string { return &s.Kafka.SASL.ClientID }, anyText),
	fileOf("kafka.sasl.client_secret"),
	secret("?", define("kafka.sasl.client_secret", "", "that client's secret",
		func(s *Settings) *Secret { return &s.Kafka.SASL.ClientSecret }, anySecret)),
	define("kafka.sasl.scope", "", "`scopes` to ask for, separated by spaces",
		func(s *Settings) *string { return &s.Kafka.SASL.Scope }, anyText),
	define("kafka.sasl.extensions", "", "OAUTHBEARER `extensions`, as name=value, comma-separated",
		func(s *Settings) *map[string]string { return &s.Kafka.SASL.Extensions }, extensions),
}

func chooseTLS(s *Settings, text string) error {
	if text == "auto" {
		return nil
	}
	enabled, err := boolean(text)
	if err != nil {
		return fmt.Errorf("%q is not one of: auto, true, false", text)
	}
	s.Kafka.TLS.Enabled = enabled
	s.Kafka.TLS.disabled = !enabled
	return nil
}

func mechanism(text string) (string, error) {
	choices := []string{NoSASL, Plain, ScramSHA256, ScramSHA512, OAuthBearer, AWSMSKIAM}
	for _, choice := range choices {
		if strings.EqualFold(strings.ReplaceAll(text, "_", "-"), strings.ReplaceAll(choice, "_", "-")) {
			return choice, nil
		}
	}
	// The error does not quote the text, which may be a JAAS line with its password.
	return "", fmt.Errorf("must be one of: %s", strings.Join(choices, ", "))
}

func instanceID(text string) (string, error) {
	if !legalTopic.MatchString(text) { // Kafka has one rule for both
		return "", fmt.Errorf("%q may have only letters, digits, '.', '_' and '-'", text)
	}
	return text, nil
}

func tokenURL(text string) (string, error) {
	if text == "" {
		return "", nil
	}
	u, err := url.Parse(text)
	if err != nil || u.User != nil || u.Hostname() == "" {
		return "", errors.New("must be a URL, with no user or password in it")
	}
	if !isHTTPSOrLoopback(u) {
		return "", errors.New("must start with https://, unless it is on this machine, " +
			"as the client's secret is sent there")
	}
	return text, nil
}

var legalExtension = regexp.MustCompile(`^([A-Za-z]+)=([ -~]+)$`)

func extensions(text string) (map[string]string, error) {
	pairs := map[string]string{}
	for pair := range strings.FieldsFuncSeq(text, func(r rune) bool { return r == ',' }) {
		parts := legalExtension.FindStringSubmatch(strings.TrimSpace(pair))
		if parts == nil || parts[1] == "auth" {
			return nil, errors.New("must be name=value pairs, such as logicalCluster=lkc-1,identityPoolId=pool-1")
		}
		pairs[parts[1]] = parts[2]
	}
	return pairs, nil
}

// finishSecurity decides whether TLS is used, and returns the faults of the TLS and SASL settings.
// Any such setting turns TLS on unless it is disabled, so that no oversight sends a credential in the clear.
func (s *Settings) finishSecurity() []error {
	tls := &s.Kafka.TLS
	hasTLSSettings := tls.CAFile != "" || tls.CertFile != "" || tls.KeyFile != "" || tls.ServerName != ""
	hasSASL := s.Kafka.SASL.Mechanism != NoSASL
	if !tls.disabled && (hasTLSSettings || hasSASL) {
		tls.Enabled = true
	}

	var faults []error
	if tls.disabled && hasTLSSettings {
		faults = append(faults, errors.New("kafka.tls.enabled is false, yet other kafka.tls settings are given"))
	}
	if (tls.CertFile == "") != (tls.KeyFile == "") {
		faults = append(faults,
			errors.New("set both kafka.tls.cert_file and kafka.tls.key_file, or neither; they may name the same file"))
	}
	if err := s.Kafka.SASL.check(); err != nil {
		faults = append(faults, err)
	}
	return faults
}

// check refuses credentials that the mechanism lacks, or has no use for.
func (s SASL) check() error {
	usesPassword := s.Mechanism == Plain || s.Mechanism == ScramSHA256 || s.Mechanism == ScramSHA512
	if usesPassword && (s.Username == "" || s.Password == nil) {
		return fmt.Errorf("kafka.sasl.mechanism: %s needs kafka.sasl.username, "+
			"and kafka.sasl.password or kafka.sasl.password_file",
			s.Mechanism)
	}
	if !usesPassword && (s.Username != "" || s.Password != nil) {
		return fmt.Errorf("kafka.sasl.mechanism: a user name and password need PLAIN, %s or %s, "+
			"but the mechanism is %s",
			ScramSHA256, ScramSHA512, s.Mechanism)
	}

	hasTokenFile := s.TokenFile != ""
	hasClientSettings := s.TokenURL != "" || s.ClientID != "" || s.Scope != "" || s.ClientSecret != nil
	if s.Mechanism != OAuthBearer {
		if hasClientSettings || hasTokenFile || len(s.Extensions) > 0 {
			return fmt.Errorf("kafka.sasl.mechanism: the token, client, scope and extensions settings need %s, "+
				"but the mechanism is %s",
				OAuthBearer, s.Mechanism)
		}
		return nil
	}

	if hasTokenFile && !hasClientSettings {
		return nil
	}
	hasWholeClient := s.TokenURL != "" && s.ClientID != "" && s.ClientSecret != nil
	if hasWholeClient && !hasTokenFile {
		return nil
	}
	return fmt.Errorf("kafka.sasl.mechanism: %s needs either kafka.sasl.token_file, "+
		"or kafka.sasl.token_url with client_id and client_secret", OAuthBearer)
}
