package fleet

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"sync/atomic"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"flashjudge/internal/sleep"
)

// errDenied marks an operation that the NATS user's permissions or limits do not allow.
var errDenied = errors.New("NATS denied an operation")

// connection is a NATS connection that notices denied operations. The server reports a denial
// asynchronously and never answers the request, which would otherwise look like a timeout.
type connection struct {
	*nats.Conn
	denials atomic.Pointer[denials]
}

// denials is a context that the first denial cancels, with that denial as its cause.
type denials struct {
	context.Context
	add context.CancelCauseFunc
}

func (c *connection) connect(address string, options ...nats.Option) (err error) {
	c.clearDenial()
	c.Conn, err = nats.Connect(address, append(options, nats.ErrorHandler(func(_ *nats.Conn, _ *nats.Subscription, err error) {
		if errors.Is(err, nats.ErrPermissionViolation) || errors.Is(err, nats.ErrMaxSubscriptionsExceeded) {
			c.denials.Load().add(fmt.Errorf("%w (%w); docs/workers.md lists what the NATS user needs", errDenied, err))
		}
	}))...)
	return err
}

// denial returns the first denial since clearDenial, or nil.
func (c *connection) denial() error { return context.Cause(c.denials.Load()) }

// clearDenial lets the connection be used again after a denial.
func (c *connection) clearDenial() {
	ctx, cancel := context.WithCancelCause(context.Background())
	c.denials.Store(&denials{ctx, cancel})
}

// try runs step with a timeout. A denial ends it at once, and is returned in place of its result.
func (c *connection) try(ctx context.Context, timeout time.Duration, step func(context.Context) error) error {
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	stop := context.AfterFunc(c.denials.Load(), cancel)
	defer stop()
	err := step(ctx)
	return cmp.Or(c.denial(), err)
}

// reconnectIfSilent reconnects, to another server if there is one, unless this one answers a ping soon.
func (c *connection) reconnectIfSilent() {
	if errors.Is(c.FlushTimeout(minTimeout), nats.ErrTimeout) {
		_ = c.ForceReconnect() // it fails only if the connection is closed, which the next try reports
	}
}

const (
	// An attempt that times out gets 50% more time on the next, since the network may just be slow.
	minTimeout, maxTimeout = 2 * time.Second, 40 * time.Second
	// electionTime allows for three JetStream leader elections, which take up to 9 s each.
	electionTime = 30 * time.Second

	// A cluster answers with these codes while it has no leader.
	codeClusterUnavailable, codeNotLeader jetstream.ErrorCode = 10008, 10009
)

// permanentError is a failure that a retry would not fix.
type permanentError struct{ error }

func (e permanentError) Unwrap() error { return e.error }

// permanentIfRejected marks an error as permanent if JetStream considered the request and rejected it.
func permanentIfRejected(err error) error {
	var api *jetstream.APIError
	if errors.As(err, &api) && api.ErrorCode != codeClusterUnavailable && api.ErrorCode != codeNotLeader {
		return permanentError{err}
	}
	return err
}

// retry repeats a JetStream step through a leader election, or a disconnection of up to disconnectTimeout.
func (c *client) retry(ctx context.Context, disconnectTimeout time.Duration, step func(context.Context) error) error {
	var failing, disconnected time.Duration
	for timeout := minTimeout; ; {
		started := time.Now()
		err := c.bulk.try(ctx, timeout, step)
		switch {
		case err == nil, errors.Is(err, errDenied), errors.As(err, new(permanentError)):
			return err
		case errors.Is(err, nats.ErrMaxPayload):
			return fmt.Errorf("the max_payload of NATS, %d bytes, is too small: %w", c.bulk.MaxPayload(), err)
		case c.bulk.IsClosed():
			return fmt.Errorf("the connection to NATS was closed: %w", errors.Join(err, c.bulk.LastError()))
		case time.Since(started) >= timeout:
			timeout += timeout / 2
			c.bulk.reconnectIfSilent()
		case c.bulk.IsConnected():
			failing += heartbeatInterval
		default:
			disconnected += heartbeatInterval
		}
		if timeout > maxTimeout || failing > electionTime || disconnected > disconnectTimeout || !sleep.For(ctx, heartbeatInterval) {
			return err
		}
	}
}
