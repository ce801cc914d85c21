package reference

import (
	"context"
	"fmt"
	"strings"
	"time"

	"github.com/redis/rueidis"

	"flashjudge/internal/redisurl"
)

const (
	// StoreTimeout is how long a request waits for a store before it gets 503.
	StoreTimeout = 2 * time.Second
	// redisStartupTimeout is how long a starting node waits for Redis, which may be starting too.
	redisStartupTimeout = 10 * time.Second
)

// DialRedis connects to a redis:// URL. The client reconnects by itself, and never sends a command
// twice.
func DialRedis(ctx context.Context, url string) (rueidis.Client, error) {
	return DialRedisTimeout(ctx, url, StoreTimeout)
}

// DialRedisTimeout is DialRedis with another limit on the wait for a reply. Commands that may take
// longer than StoreTimeout need such a client of their own: rueidis caps every wait at the client's
// limit, and when a command that is not pipelined times out, so do all those behind it.
func DialRedisTimeout(ctx context.Context, url string, timeout time.Duration) (rueidis.Client, error) {
	option, err := redisurl.Parse(url)
	if err != nil {
		return nil, err
	}
	option.PipelineMultiplex = -1 // one connection makes the largest batches
	option.Dialer.Timeout = timeout
	option.ConnWriteTimeout = timeout
	// A client for slow commands is mostly idle, and only in pipelining mode does it notice at once
	// that Redis has closed the connection.
	option.AlwaysPipelining = timeout > StoreTimeout
	for deadline := time.Now().Add(redisStartupTimeout); ; {
		client, err := rueidis.NewClient(option)
		if err == nil {
			return client, nil
		}
		if client != nil {
			client.Close()
		}
		reply, answered := rueidis.IsRedisErr(err)
		if answered && !reply.IsLoading() || time.Now().After(deadline) {
			return nil, fmt.Errorf("cannot use Redis at %s: %w; start it, or correct --store",
				strings.Join(option.InitAddress, ", "), err)
		}
		select {
		case <-ctx.Done():
			return nil, ctx.Err()
		case <-time.After(100 * time.Millisecond):
		}
	}
}
