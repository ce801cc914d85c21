// Package redisurl turns a Redis URL into the options of a client.
package redisurl

import (
	"errors"
	"net/url"
	"strings"

	"github.com/redis/rueidis"
)

// Parse returns the options of a client for one Redis, which never sends a command twice. Its
// errors never quote the URL.
func Parse(raw string) (rueidis.ClientOption, error) {
	malformed := errors.New("the Redis URL is malformed: write redis://[:PASSWORD@]HOST:PORT[/DB], with any / ? # or % in the password percent-encoded")
	u, err := url.Parse(raw)
	// An @ after the host means that part of a password was taken for the host or the path.
	if err != nil || u.Hostname() == "" || strings.Contains(u.Path+u.RawQuery+u.Fragment, "@") {
		return rueidis.ClientOption{}, malformed
	}
	options, err := rueidis.ParseURL(raw)
	if err != nil {
		return options, malformed
	}
	options.DisableCache, options.DisableRetry, options.ForceSingleClient = true, true, true
	return options, nil
}
