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

	host    string // the Host header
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
		host:     host,
	}
	t.headers = string(t.buildHeaders(nil, 0))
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

// appendHeaders ends the request line, and adds the default headers that every request has.
func (t *Target) appendHeaders(b []byte, omit DefaultHeaders) []byte {
	if omit&(HostHeader|UserAgent) == 0 {
		return append(b, t.headers...)
	}
	return t.buildHeaders(b, omit)
}

func (t *Target) buildHeaders(b []byte, omit DefaultHeaders) []byte {
	b = append(b, " HTTP/1.1\r\n"...)
	if omit&HostHeader == 0 {
		b = append(append(append(b, "Host: "...), t.host...), "\r\n"...)
	}
	if omit&UserAgent == 0 {
		b = append(b, "User-Agent: judge\r\n"...)
	}
	return append(b, "Accept-Encoding: identity\r\n"...)
}

// PublicURL returns the target's URL as its server sees it: with the Host header in place of the address.
func (t *Target) PublicURL() *url.URL { return &url.URL{Scheme: t.scheme, Host: t.host, Path: t.base} }

// ConnectHosts makes the URLs the engine's further hosts, and checks that each takes a connection. Of
// access, only the trust in certificates applies. Errors do not quote a URL, which may be a secret.
func (e *Engine) ConnectHosts(ctx context.Context, urls []string, access Access) error {
	hosts := make([]*Target, len(urls))
	for i, raw := range urls {
		parsed, err := ParseTargets([]string{raw}, Access{CA: access.CA, Insecure: access.Insecure})
		if err != nil {
			return &HostError{i + 1, "its URL or the CA file is not valid"}
		}
		hosts[i] = parsed[0]
		limited, cancel := context.WithTimeout(ctx, e.Timeout)
		conn, err := hosts[i].Connect(limited)
		cancel()
		if err != nil {
			return &HostError{i + 1, connectProblem(err)}
		}
		_ = conn.Close() // nothing was sent
	}
	e.Hosts = hosts
	return nil
}

// HostError says why a further host cannot be reached.
type HostError struct {
	Host    int // as in Request.Host
	Problem string
}

func (e *HostError) Error() string {
	return fmt.Sprintf("cannot connect to further host %d: %s", e.Host, e.Problem)
}

// connectProblem describes a failure to connect, without the address.
func connectProblem(err error) string {
	if lookup, ok := errors.AsType[*net.DNSError](err); ok {
		return lookup.Err
	}
	if dial, ok := errors.AsType[*net.OpError](err); ok {
		return dial.Err.Error()
	}
	return err.Error()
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
