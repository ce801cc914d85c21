package fleet

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"flashjudge/scenario"
)

const (
	// A try that runs out of time gets half as long again, as the network may only be slow.
	minTimeout, maxTimeout = 2 * time.Second, 40 * time.Second
	// electionTime allows for three JetStream leader elections, which take up to 9 s each.
	electionTime = 30 * time.Second

	// A cluster answers with these codes while it has no leader.
	codeClusterUnavailable, codeNotLeader jetstream.ErrorCode = 10008, 10009
)

// permanentError is a failure that another try would only repeat.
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

// retry repeats a JetStream step through a leader election, or a disconnection of up to patience.
func (l *client) retry(ctx context.Context, disconnectTimeout time.Duration, step func(context.Context) error) error {
	var failing, disconnected time.Duration
	for timeout := minTimeout; ; {
		started := time.Now()
		err := l.bulk.try(ctx, timeout, step)
		switch {
		case err == nil, errors.Is(err, errDenied), errors.As(err, new(permanentError)):
			return err
		case errors.Is(err, nats.ErrMaxPayload):
			return fmt.Errorf("the max_payload of NATS, %d bytes, is too small: %w", l.bulk.MaxPayload(), err)
		case l.bulk.IsClosed():
			return fmt.Errorf("the connection to NATS was closed: %w", errors.Join(err, l.bulk.LastError()))
		case time.Since(started) >= timeout:
			timeout += timeout / 2
			l.bulk.reconnectIfSilent()
		case l.bulk.IsConnected():
			failing += heartbeatInterval
		default:
			disconnected += heartbeatInterval
		}
		if timeout > maxTimeout || failing > electionTime || disconnected > disconnectTimeout || !scenario.Pause(ctx, heartbeatInterval) {
			return err
		}
	}
}
