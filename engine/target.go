package engine

import (
	"cmp"
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"net/url"
	"strconv"
	"strings"
)

// MaxTargets is the most nodes that one run can judge.
const MaxTargets = 250

// Target is a node to send requests to.
type Target struct {
	URL string
	// Addr is the resolved address. Requests go there, so that no request waits for a name lookup.
	Addr netip.AddrPort
	// TLS is nil for plain HTTP.
	TLS *tls.Config
	// NoKeepAlive gives each request a connection of its own.
	NoKeepAlive bool

	scheme, hostname, port string

	base    string // the path before every endpoint, with no trailing slash
	headers string // the end of the request line, and the headers of every request
}

// Access holds the connection settings that a target's URL cannot express.
type Access struct {
	Host       string `json:"host,omitempty"`        // the Host header
	ServerName string `json:"server_name,omitempty"` // the name that the certificate must have
	CA         []byte `json:"ca,omitempty"`          // PEM certificates to trust in place of the system's
	Insecure   bool   `json:"insecure,omitempty"`    // accept any certificate
}

// ParseTargets checks and prepares the URLs of nodes. It opens no connection.
func ParseTargets(urls []string, access Access) ([]*Target, error) {
	if len(urls) == 0 || len(urls) > MaxTargets {
		return nil, fmt.Errorf("give 1 to %d targets, such as http://127.0.0.1:8080", MaxTargets)
	}
	if strings.ContainsFunc(access.Host, func(r rune) bool { return r <= ' ' || r > '~' }) {
		return nil, fmt.Errorf("%q cannot be a Host header: give a name such as shop.example.com", access.Host)
	}
	var roots *x509.CertPool
	if access.CA != nil {
		roots = x509.NewCertPool()
		if !roots.AppendCertsFromPEM(access.CA) {
			return nil, errors.New("the CA file holds no PEM certificate")
		}
	}
	targets := make([]*Target, len(urls))
	for i, raw := range urls {
		u, err := parseURL(strings.TrimSpace(raw))
		if err != nil {
			return nil, fmt.Errorf("target %d %w; write it as http://HOST:PORT", i+1, err)
		}
		targets[i] = newTarget(u, access, roots)
	}
	return targets, nil
}

// parseURL quotes the URL only once it is known to hold no secret.
func parseURL(raw string) (*url.URL, error) {
	switch {
	case raw == "":
		return nil, errors.New("is empty")
	case strings.ContainsAny(raw, "@?#"):
		return nil, errors.New("has a user, a query or a fragment")
	}
	u, err := url.Parse(raw)
	if err != nil || u.Hostname() == "" || (u.Scheme != "http" && u.Scheme != "https") {
		return nil, fmt.Errorf("(%q) is not an HTTP or HTTPS URL", raw)
	}
	if port, err := strconv.ParseUint(u.Port(), 10, 16); u.Port() != "" && (err != nil || port == 0) {
		return nil, fmt.Errorf("(%q) has a port outside 1 to 65535", raw)
	}
	return u, nil
}

var defaultPorts = map[string]string{"http": "80", "https": "443"}

func newTarget(u *url.URL, access Access, roots *x509.CertPool) *Target {
	host := cmp.Or(access.Host, u.Host)
	base := strings.TrimRight(u.EscapedPath(), "/")
	t := &Target{
		URL:      u.Scheme + "://" + u.Host + base,
		scheme:   u.Scheme,
		hostname: u.Hostname(),
		port:     cmp.Or(u.Port(), defaultPorts[u.Scheme]),
		base:     base,
		headers:  " HTTP/1.1\r\nHost: " + host + "\r\nUser-Agent: judge\r\nAccept-Encoding: identity\r\n",
	}
	if u.Scheme == "https" {
		t.TLS = &tls.Config{
			ServerName:         cmp.Or(access.ServerName, (&url.URL{Host: host}).Hostname()),
			RootCAs:            roots,
			InsecureSkipVerify: access.Insecure, //nolint:gosec // only when the user asks
			NextProtos:         []string{"http/1.1"},
		}
	}
	return t
}

// Connect connects to Addr. If that is not known yet, it tries each address of the name and keeps
// the one that answered. It must succeed before a client uses the target.
func (t *Target) Connect(ctx context.Context) (net.Conn, error) {
	address := net.JoinHostPort(t.hostname, t.port)
	if t.Addr.IsValid() {
		address = t.Addr.String()
	}
	conn, err := (&net.Dialer{}).DialContext(ctx, "tcp", address)
	if err != nil {
		return nil, err
	}
	addr := conn.RemoteAddr().(*net.TCPAddr).AddrPort()
	t.Addr = netip.AddrPortFrom(addr.Addr().Unmap(), addr.Port())
	return conn, nil
}
