package config

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"github.com/spf13/pflag"
)

func TestTLSIsOnOnceThereIsSomethingToProtect(t *testing.T) {
	for file, want := range map[string]bool{
		"kafka: {}":                                                    false,
		"kafka: {tls: {enabled: true}}":                                true,
		"kafka: {tls: {ca_file: ca.pem}}":                              true,
		"kafka: {sasl: {mechanism: aws-msk-iam}}":                      true,
		"kafka: {sasl: {mechanism: plain, username: a, password: b}}":  true,
		"kafka: {sasl: {mechanism: AWS_MSK_IAM}, tls: {enabled: off}}": false,
	} {
		if s, err := load(t, file, nil); err != nil || s.Kafka.TLS.Enabled != want {
			t.Errorf("%s: TLS is %v: %v", file, s.Kafka.TLS.Enabled, err)
		}
	}
}

func TestSecurityThatCannotWorkIsRefusedWithoutQuotingASecret(t *testing.T) {
	for settings, want := range map[string]string{
		"sasl: {mechanism: 'PlainLoginModule password=hunter2'}": "must be one of",
		"sasl: {mechanism: SCRAM-SHA-512, username: a}": "needs kafka.sasl.username, " +
			"and kafka.sasl.password",
		"sasl: {username: a, password: hunter2}": "the mechanism is NONE",
		"sasl: {mechanism: PLAIN, username: a, " +
			"password_file: hunter2}": "read the file that kafka.sasl.password_file names",
		"sasl: {token_file: t}":          "need OAUTHBEARER",
		"sasl: {mechanism: OAUTHBEARER}": "needs either",
		"sasl: {mechanism: OAUTHBEARER, token_file: t, client_secret: hunter2}":      "needs either",
		"sasl: {mechanism: OAUTHBEARER, client_id: a, client_secret: hunter2}":       "needs either",
		"sasl: {mechanism: OAUTHBEARER, token_url: 'http://example.invalid'}":        "must start with https://",
		"sasl: {mechanism: OAUTHBEARER, token_url: 'https://a:hunter2@idp.invalid'}": "no user or password",
		"sasl: {mechanism: OAUTHBEARER, token_file: t, extensions: auth=hunter2}":    "must be name=value pairs",
		"tls: {enabled: false, ca_file: ca.pem}":                                     "is false, yet",
		"tls: {enabled: maybe}":                                                      "auto, true, false",
		"tls: {cert_file: c.pem}":                                                    "set both",
		"instance_id: a/b":                                                           "may have only",
	} {
		s, err := load(t, "kafka: {"+settings+"}", nil)
		encoded, _ := json.Marshal(s)
		shown := fmt.Sprintf("%v %+v %s", err, s, encoded)
		if !strings.Contains(fmt.Sprint(err), want) || strings.Contains(shown, "hunter2") {
			t.Errorf("%s: got %s", settings, shown)
		}
	}
}

func TestASectionsSecretsHaveOnlyTheirFilesAsFlags(t *testing.T) {
	flags := pflag.NewFlagSet("test", pflag.ContinueOnError)
	AddFlags(flags, "kafka.sasl")
	for name, want := range map[string]bool{
		"kafka.sasl.password_file": true, "kafka.sasl.password": false, "kafka.sasl.client_secret": false,
	} {
		if got := flags.Lookup(name) != nil; got != want {
			t.Errorf("there is a flag %s: %v", name, got)
		}
	}
}
