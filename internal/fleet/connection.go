package fleet

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"sync/atomic"
	"time"

	"github.com/nats-io/nats.go"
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
