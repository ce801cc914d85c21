package dataset_test

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"flashjudge/dataset"
	"flashjudge/internal/testenv"
)

const (
	encrypted = "connected with TLS"
	plaintext = "connected without TLS"
)

// expectConnection connects to source. want is encrypted, plaintext or part of an error.
func expectConnection(t *testing.T, source, want string) {
	t.Helper()
	_, options, _ := strings.Cut(source, "?")
	db, err := dataset.OpenMySQL(t.Context(), source)
	if err != nil {
		if !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", options, err, want)
		}
		return
	}
	defer db.Close()
	var name, cipher string
	must(t, db.QueryRow("SHOW SESSION STATUS LIKE 'Ssl_cipher'").Scan(&name, &cipher))
	got := encrypted
	if cipher == "" {
		got = plaintext
	}
	if got != want {
		t.Errorf("%s: %s, want %q", options, got, want)
	}
}

// selfSigned writes a certificate for host and its key, and returns their paths.
func selfSigned(t *testing.T, host string) (certFile, keyFile string) {
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	must(t, err)
	template := &x509.Certificate{Subject: pkix.Name{CommonName: host}, DNSNames: []string{host}, NotAfter: time.Now().Add(time.Hour)}
	cert, err := x509.CreateCertificate(rand.Reader, template, template, key.Public(), key)
	must(t, err)
	keyBytes, err := x509.MarshalPKCS8PrivateKey(key)
	must(t, err)
	write := func(kind string, data []byte) string {
		path := filepath.Join(t.TempDir(), "file.pem")
		must(t, os.WriteFile(path, pem.EncodeToMemory(&pem.Block{Type: kind, Bytes: data}), 0o600))
		return path
	}
	return write("CERTIFICATE", cert), write("PRIVATE KEY", keyBytes)
}

func TestSSLModes(t *testing.T) {
	t.Parallel()
	cert, key := selfSigned(t, "localhost")
	otherCert, _ := selfSigned(t, "localhost")
	server := testenv.MariaDB(t, "--ssl-cert="+cert, "--ssl-key="+key)
	rightCA, wrongCA := "ssl-ca="+url.QueryEscape(cert), "ssl-ca="+url.QueryEscape(otherCert)
	for options, want := range map[string]string{
		"":                                    plaintext,
		"tls=skip-verify":                     encrypted,
		"ssl-mode=DISABLED":                   plaintext,
		"ssl-mode=PREFERRED":                  encrypted,
		"ssl-mode=REQUIRED":                   encrypted,
		"ssl-mode=required":                   encrypted,
		"ssl-mode=VERIFY_CA&" + rightCA:       encrypted,
		"ssl-mode=VERIFY_CA&" + wrongCA:       "unknown authority",
		rightCA:                               encrypted,
		wrongCA:                               "unknown authority",
		"ssl-mode=VERIFY_IDENTITY&" + rightCA: "certificate for 127.0.0.1",
	} {
		expectConnection(t, server.URL+"?"+options, want)
	}
	byName := strings.Replace(server.URL, "127.0.0.1", "localhost", 1) + "?ssl-mode=VERIFY_IDENTITY"
	expectConnection(t, byName+"&"+rightCA, encrypted)
	expectConnection(t, byName+"&"+wrongCA, "unknown authority")
	expectConnection(t, byName, "failed to verify certificate")
}

func TestBadURLOptionsFailBeforeConnecting(t *testing.T) {
	for options, want := range map[string]string{
		"sslmode=require":                         `unknown option "sslmode"`,
		"autocommit=0":                            `unknown option "autocommit"`,
		"strict=true":                             `unknown option "strict"`,
		"password=s3cret":                         `unknown option "password"`,
		"ssl-mode=REQUIRED;timeout=1s":            "joined by &",
		"ssl-mode=REQUIRED&ssl-mode=DISABLED":     "more than once",
		"ssl-mode=ON":                             "VERIFY_IDENTITY",
		"ssl-mode=":                               "VERIFY_IDENTITY",
		"ssl-mode=REQUIRED&tls=false":             "not both",
		"ssl-mode=VERIFY_CA":                      "needs ssl-ca",
		"ssl-mode=REQUIRED&ssl-ca=ca.pem":         "does not check",
		"ssl-mode=VERIFY_CA&ssl-ca=absent.pem":    "absent.pem",
		"ssl-mode=VERIFY_CA&ssl-ca=mysql_test.go": "no PEM certificate",
	} {
		t.Run(options, func(t *testing.T) {
			_, err := dataset.MySQLConfig("mysql://root:s3cret@127.0.0.1/eleme?" + options)
			if err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "s3cret") {
				t.Errorf("got %v, want %q", err, want)
			}
		})
	}
}
