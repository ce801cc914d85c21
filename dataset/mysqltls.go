package dataset

import (
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"net/url"
	"os"
	"strings"

	"github.com/go-sql-driver/mysql"
)

// The TLS options of MySQL's own clients. The driver does not know them.
const (
	sslModeOption = "ssl-mode"
	sslCAOption   = "ssl-ca"
)

// applySSLMode sets up TLS from ssl-mode and ssl-ca, if the URL has either.
func applySSLMode(cfg *mysql.Config, options url.Values) error {
	mode := strings.ToUpper(options.Get(sslModeOption))
	caFile := options.Get(sslCAOption)
	if !options.Has(sslModeOption) {
		if !options.Has(sslCAOption) {
			return nil
		}
		mode = "VERIFY_CA" // as in MySQL's clients
	}
	if options.Has("tls") {
		return errors.New("give tls or the ssl- options, not both")
	}
	cfg.AllowFallbackToPlaintext = mode == "PREFERRED"
	switch mode {
	case "DISABLED", "PREFERRED", "REQUIRED":
		if caFile != "" {
			return fmt.Errorf("ssl-mode=%s does not check the server against ssl-ca; use VERIFY_CA or VERIFY_IDENTITY", mode)
		}
		if mode != "DISABLED" {
			cfg.TLS = &tls.Config{InsecureSkipVerify: true}
		}
		return nil
	case "VERIFY_CA":
		if caFile == "" {
			return errors.New("ssl-mode=VERIFY_CA needs ssl-ca=FILE")
		}
		roots, err := readRoots(caFile)
		// Go's own check includes the host name, so it is replaced.
		cfg.TLS = &tls.Config{InsecureSkipVerify: true, VerifyConnection: verifyChain(roots)}
		return err
	case "VERIFY_IDENTITY":
		roots, err := readRoots(caFile)
		cfg.TLS = &tls.Config{RootCAs: roots} // the driver fills in the host name
		return err
	}
	return errors.New("ssl-mode must be DISABLED, PREFERRED, REQUIRED, VERIFY_CA or VERIFY_IDENTITY")
}

// readRoots reads a PEM file of certificates. With no path it returns nil, which means the system's.
func readRoots(path string) (*x509.CertPool, error) {
	if path == "" {
		return nil, nil
	}
	pem, err := os.ReadFile(path)
	if err != nil {
		return nil, fmt.Errorf("ssl-ca: %w", err)
	}
	roots := x509.NewCertPool()
	if !roots.AppendCertsFromPEM(pem) {
		return nil, fmt.Errorf("ssl-ca: %s has no PEM certificate", path)
	}
	return roots, nil
}

// verifyChain accepts a server whose certificate leads to one of the roots, whatever host it names.
func verifyChain(roots *x509.CertPool) func(tls.ConnectionState) error {
	return func(state tls.ConnectionState) error {
		options := x509.VerifyOptions{Roots: roots, Intermediates: x509.NewCertPool()}
		for _, cert := range state.PeerCertificates[1:] {
			options.Intermediates.AddCert(cert)
		}
		_, err := state.PeerCertificates[0].Verify(options)
		return err
	}
}
