package auth

import (
	"bytes"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"

	"bronzed/config"
)

// NewTLS reads the files that the settings of a section, such as kafka.tls, name.
func NewTLS(section string, s config.TLS) (*tls.Config, error) {
	settings := &tls.Config{MinVersion: tls.VersionTLS12, ServerName: s.ServerName}
	var caFault, pairFault error
	if s.CAFile != "" {
		settings.RootCAs, caFault = readAuthorities(section, s.CAFile)
	}
	if s.CertFile != "" && s.KeyFile != "" {
		// Read for each connection, so that a renewed certificate needs no restart.
		settings.GetClientCertificate = func(*tls.CertificateRequestInfo) (*tls.Certificate, error) {
			return readPair(section, s)
		}
		_, pairFault = readPair(section, s)
	}
	return settings, errors.Join(caFault, pairFault)
}

func readAuthorities(section, path string) (*x509.CertPool, error) {
	content, err := readFile(section+".ca_file", path)
	if err != nil {
		return nil, err
	}
	pool := x509.NewCertPool()
	if !pool.AppendCertsFromPEM(content) {
		return nil, errors.New(section + ".ca_file: it holds no certificate in PEM; " +
			"docs/reference/kafka.md shows how to convert a Java trust store")
	}
	return pool, nil
}

func readPair(section string, s config.TLS) (*tls.Certificate, error) {
	certificate, certificateFault := readFile(section+".cert_file", s.CertFile)
	key, keyFault := readFile(section+".key_file", s.KeyFile)
	if err := errors.Join(certificateFault, keyFault); err != nil {
		return nil, err
	}

	pair, err := tls.X509KeyPair(certificate, key)
	if err == nil {
		return &pair, nil
	}
	if bytes.Contains(key, []byte("ENCRYPTED")) {
		return nil, errors.New(section + ".key_file: the key is encrypted; `openssl pkey -in FILE` prints it decrypted")
	}
	return nil, fmt.Errorf("%s.cert_file and %[1]s.key_file are not a certificate and its key, in PEM: %w",
		section, err)
}
