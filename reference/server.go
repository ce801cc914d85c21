package reference

import (
	"context"
	"errors"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"

	"flashjudge/internal/wire"
)

// ErrCrashed is what Serve returns when a fault stops the server.
var ErrCrashed = errors.New("a fault stopped the server")

const (
	defaultIdleTimeout = 2 * time.Minute  // a connection that is silent or stuck this long is closed
	drainTimeout       = 2 * time.Second  // how long a shutdown waits for replies under way
	lingerTimeout      = 10 * time.Second // how long a closing connection waits for the client to stop sending
)

// Server is an open sale.
type Server struct {
	handle        Handler
	steps         []wire.Step // the endpoints that handle serves
	shop          *Shop
	useEventLoops bool          // the handler may run on an event loop
	idleTimeout   time.Duration // how long a connection may wait for its next request
	openConns     atomic.Int64  // connections
	stopped       context.Context
	stop          context.CancelCauseFunc
}

func newServer() *Server {
	s := &Server{idleTimeout: defaultIdleTimeout}
	s.stopped, s.stop = context.WithCancelCause(context.Background())
	return s
}

// Serve answers on the listeners, each of which acts as a node, until ctx ends. It then closes
// them, finishes the replies under way and returns nil.
func (s *Server) Serve(ctx context.Context, listeners Listeners) error {
	defer context.AfterFunc(ctx, func() { s.stop(nil) })()
	group, running := errgroup.WithContext(s.stopped)
	serve := s.serveConns
	if s.useEventLoops {
		serve = s.serveLoops
	}
	for node, listener := range listeners {
		group.Go(func() error { return serve(running, listener, node) })
	}
	if err := group.Wait(); err != nil {
		return err
	}
	if cause := context.Cause(s.stopped); errors.Is(cause, ErrCrashed) {
		return cause
	}
	return nil
}

// Close releases the store. Call it once Serve has returned.
func (s *Server) Close() {
	if s.shop.Close != nil {
		s.shop.Close()
	}
}
