package fleet

import (
	"errors"
	"fmt"
	"net/url"
	"strings"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
)

// Cluster says how to reach NATS.
type Cluster struct {
	URL         string // one or more, separated by commas
	Credentials string // the path of a .creds or NKey seed file; optional
	CA          string // the path of trusted certificates; optional
	Domain      string // the JetStream domain of the object store; empty for the server's own
}

// parseURLs returns the URLs without their passwords, and whether the user supplied a login.
func (c Cluster) parseURLs() (displayURL string, hasLogin bool, err error) {
	var all []string
	for raw := range strings.SplitSeq(c.URL, ",") {
		u, err := url.Parse(strings.TrimSpace(raw))
		if err != nil || u.Hostname() == "" || u.Scheme != "nats" && u.Scheme != "tls" {
			return "", false, errors.New("write the address of NATS as nats://HOST:PORT or tls://HOST:PORT")
		}
		all = append(all, u.Scheme+"://"+u.Host)
		hasLogin = hasLogin || u.User != nil
	}
	return strings.Join(all, ","), hasLogin || c.Credentials != "", nil
}

// options validates the files and the domain, so that such mistakes are reported instead of retried.
func (c Cluster) options() (options []nats.Option, err error) {
	if strings.ContainsAny(c.Domain, ".*> \t\r\n") {
		return nil, errors.New("--nats-domain is one word and must not contain a dot, space or wildcard")
	}
	if c.Credentials != "" {
		login, err := credentialsOption(c.Credentials)
		if err != nil {
			return nil, err
		}
		options = append(options, login)
	}
	if c.CA != "" {
		options = append(options, nats.RootCAs(c.CA))
	}
	for _, option := range options {
		err = errors.Join(err, option(new(nats.Options)))
	}
	return options, err
}

// client is a process's connections to NATS. Files use their own connection, so that on a slow network no
// heartbeat waits behind one.
type client struct {
	keys          *Keys
	control, bulk connection
	jetStream     jetstream.JetStream
}

func (c Cluster) dial(keys *Keys, options ...nats.Option) (nc *client, err error) {
	options = append([]nats.Option{
		nats.Name("judge"), nats.MaxReconnects(-1), nats.ReconnectWait(heartbeatInterval), nats.ReconnectJitter(heartbeatInterval, heartbeatInterval),
		nats.ReconnectBufSize(-1),             // a buffered heartbeat would be stale
		nats.FlusherTimeout(10 * time.Second), // a write to a frozen server blocks the whole connection
	}, options...)
	nc = &client{keys: keys}
	if err = nc.control.connect(c.URL, append(options, nats.PingInterval(time.Second))...); err == nil {
		err = nc.bulk.connect(c.URL, append(options, nats.PingInterval(10*time.Second))...)
	}
	if err == nil && c.Domain != "" {
		nc.jetStream, err = jetstream.NewWithDomain(nc.bulk.Conn, c.Domain)
	} else if err == nil {
		nc.jetStream, err = jetstream.New(nc.bulk.Conn)
	}
	if err != nil {
		nc.close()
		return nil, err
	}
	return nc, nil
}

// loginOption logs in to the embedded server by signing its challenge, which reveals nothing to a fake
// server.
func (k *Keys) loginOption() nats.Option { return nats.Nkey(k.user, k.login.Sign) }

func (c *client) subject() string {
	return fmt.Sprintf("judge.%s.beat", strings.TrimPrefix(c.keys.name, "judge-"))
}

func (c *client) close() {
	c.control.Close()
	c.bulk.Close()
}
