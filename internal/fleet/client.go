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
	// URL may list several servers, with commas between them.
	URL string
	// Credentials and CA are files that a user's own cluster may call for.
	Credentials, CA string
	// Domain is the JetStream domain that has the object store. Empty means the server's own.
	Domain string
}

// parseURLs returns the URLs fit to print, and whether the cluster has logins of its own.
func (c Cluster) parseURLs() (displayURL string, hasLogin bool, err error) {
	var all []string
	for raw := range strings.SplitSeq(c.URL, ",") {
		u, err := url.Parse(strings.TrimSpace(raw))
		if err != nil || u.Hostname() == "" || u.Scheme != "nats" && u.Scheme != "tls" {
			return "", false, errors.New("write the address of NATS as nats://HOST:PORT or tls://HOST:PORT")
		}
		all, hasLogin = append(all, u.Scheme+"://"+u.Host), hasLogin || u.User != nil
	}
	return strings.Join(all, ","), hasLogin || c.Credentials != "", nil
}

// options returns an error if a file or the domain is unfit, which no retrying would cure.
func (c Cluster) options() (options []nats.Option, err error) {
	if strings.ContainsAny(c.Domain, ".*> \t\r\n") {
		return nil, errors.New("--nats-domain is one word, with no dot, space or wildcard")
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

// client is a process's place in a fleet. Files have a connection of their own, so that on a slow
// network no beat waits behind one.
type client struct {
	keys          *Keys
	control, bulk connection
	jetStream     jetstream.JetStream
}

func (c Cluster) dial(keys *Keys, options ...nats.Option) (l *client, err error) {
	options = append([]nats.Option{
		nats.Name("judge"), nats.MaxReconnects(-1), nats.ReconnectWait(heartbeatInterval), nats.ReconnectJitter(heartbeatInterval, heartbeatInterval),
		nats.ReconnectBufSize(-1),             // a beat that had to wait is out of date
		nats.FlusherTimeout(10 * time.Second), // a write to a frozen server blocks the whole connection
	}, options...)
	l = &client{keys: keys}
	if err = l.control.connect(c.URL, append(options, nats.PingInterval(time.Second))...); err == nil {
		err = l.bulk.connect(c.URL, append(options, nats.PingInterval(10*time.Second))...)
	}
	if err == nil && c.Domain != "" {
		l.jetStream, err = jetstream.NewWithDomain(l.bulk.Conn, c.Domain)
	} else if err == nil {
		l.jetStream, err = jetstream.New(l.bulk.Conn)
	}
	if err != nil {
		l.close()
		return nil, err
	}
	return l, nil
}

// loginOption answers the embedded server's challenge, which tells an impostor nothing of use.
func (k *Keys) loginOption() nats.Option { return nats.Nkey(k.user, k.login.Sign) }

func (l *client) subject() string {
	return fmt.Sprintf("judge.%s.beat", strings.TrimPrefix(l.keys.name, "judge-"))
}

func (l *client) close() {
	l.control.Close()
	l.bulk.Close()
}
