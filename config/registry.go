package config

import (
	"errors"
	"slices"
	"strings"
)

// Registry is the Schema Registry, for a source whose format is registry.
type Registry struct {
	URLs     []string
	Username string
	Password Secret
	TLS      TLS // the scheme of a URL says whether it is used
}

var registryTable = []setting{
	define("registry.url", "",
		"`addresses` of one Schema Registry, comma-separated, for a source with format: registry",
		func(s *Settings) *[]string { return &s.Registry.URLs }, registryURLs),
	define("registry.username", "", "`user` or API key, for basic authentication",
		func(s *Settings) *string { return &s.Registry.Username }, anyText),
	fileOf("registry.password"),
	secret("?", define("registry.password", "", "that user's password",
		func(s *Settings) *Secret { return &s.Registry.Password }, anySecret)),
	define("registry.tls.ca_file", "", "`file` of the CA certificates to trust, in PEM (default: the system's)",
		func(s *Settings) *string { return &s.Registry.TLS.CAFile }, anyText),
	define("registry.tls.cert_file", "", "`file` of this client's certificate, in PEM, for mutual TLS",
		func(s *Settings) *string { return &s.Registry.TLS.CertFile }, anyText),
	define("registry.tls.key_file", "", "`file` of that certificate's key, in PEM",
		func(s *Settings) *string { return &s.Registry.TLS.KeyFile }, anyText),
}

func registryURLs(text string) ([]string, error) {
	addresses := splitList(text)
	for _, address := range addresses {
		if _, err := plainURL(address); err != nil {
			return nil, err
		}
	}
	return addresses, nil
}

func (r Registry) check() []error {
	var faults []error
	if (r.Username == "") != (r.Password == nil) {
		faults = append(faults, errors.New("set both registry.username and registry.password (or password_file), "+
			"or neither"))
	}
	if (r.TLS.CertFile == "") != (r.TLS.KeyFile == "") {
		faults = append(faults,
			errors.New("set both registry.tls.cert_file and registry.tls.key_file, or neither; "+
				"they may name the same file"))
	}
	isUnencrypted := func(address string) bool { return strings.HasPrefix(address, "http:") }
	if r.TLS != (TLS{}) && slices.ContainsFunc(r.URLs, isUnencrypted) {
		faults = append(faults, errors.New("registry.url starts with http://, yet registry.tls settings are given"))
	}
	return faults
}
