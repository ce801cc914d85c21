// Package redisurl turns a Redis URL into the options of a client.
package redisurl

import (
	"errors"
	"fmt"
	"net/url"
	"slices"
	"strings"

	"github.com/redis/rueidis"
)

// knownOptions are those that rueidis.ParseURL reads. It ignores others, so ?ssl=true would send
// the password without TLS.
var knownOptions = []string{
	"addr", "client_cache", "client_name", "db", "dial_timeout", "master_set", "max_retries", "protocol", "skip_verify", "write_timeout",
}

// Parse returns the options of a client for one Redis, which never sends a command twice. Its
// errors never quote the URL.
func Parse(raw string) (rueidis.ClientOption, error) {
	malformed := errors.New("the Redis URL is malformed: write redis://[:PASSWORD@]HOST:PORT[/DB], with any / ? # or % in the password percent-encoded")
	u, err := url.Parse(raw)
	// An @ after the host means that part of a password was taken for the host or the path.
	if err != nil || u.Hostname() == "" || strings.Contains(u.Path+u.RawQuery+u.Fragment, "@") {
		return rueidis.ClientOption{}, malformed
	}
	query, err := url.ParseQuery(u.RawQuery)
	if err != nil {
		return rueidis.ClientOption{}, malformed
	}
	for name := range query {
		if !slices.Contains(knownOptions, name) {
			return rueidis.ClientOption{}, fmt.Errorf("the Redis URL has an unknown option %q; for TLS, start it with rediss://", name)
		}
	}
	options, err := rueidis.ParseURL(raw)
	if err != nil {
		return options, malformed
	}
	options.DisableCache, options.DisableRetry, options.ForceSingleClient = true, true, true
	return options, nil
}
