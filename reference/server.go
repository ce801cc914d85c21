package reference

import (
	"context"
	"errors"
	"fmt"
	"net"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"
)

// ErrCrashed is what Serve returns when a fault stops the server.
var ErrCrashed = errors.New("a fault stopped the server")

const (
	defaultIdle = 2 * time.Minute // a connection that is silent or stuck this long is closed
	drainTime   = 2 * time.Second // how long a shutdown waits for replies under way
)

// Server is an open sale.
type Server struct {
	handle  Handler
	shop    *Shop
	prompt  bool          // the handler may run on an event loop
	idle    time.Duration // how long a connection may wait for its next request
	open    atomic.Int64  // connections
	stopped context.Context
	stop    context.CancelCauseFunc
}

func newServer() *Server {
	s := &Server{idle: defaultIdle}
	s.stopped, s.stop = context.WithCancelCause(context.Background())
	return s
}

// Serve answers on the listeners, each of which acts as a node, until ctx ends. It then closes
// them, finishes the replies under way and returns nil.
func (s *Server) Serve(ctx context.Context, listeners ...net.Listener) error {
	defer context.AfterFunc(ctx, func() { s.stop(nil) })()
	group, running := errgroup.WithContext(s.stopped)
	for node, listener := range listeners {
		group.Go(func() error { return s.serveConns(running, listener, node) })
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

// Cluster is a sale served inside this process.
type Cluster struct {
	URLs []string // one for each node
	// Close stops the nodes and releases the store.
	Close func()
}

// Start opens the sale and serves it on as many loopback ports as there are nodes. The context
// bounds only the opening.
func (s *Sale) Start(ctx context.Context, opts Options, nodes int) (*Cluster, error) {
	server, err := s.Open(ctx, opts)
	if err != nil {
		return nil, err
	}
	cluster := new(Cluster)
	var listeners []net.Listener
	for range nodes {
		var listener net.Listener
		if listener, err = Listen(ctx, "127.0.0.1:0"); err != nil {
			break
		}
		listeners = append(listeners, listener)
		cluster.URLs = append(cluster.URLs, "http://"+listener.Addr().String())
	}
	var serving errgroup.Group
	serving.Go(func() error { return server.Serve(context.WithoutCancel(ctx), listeners...) })
	cluster.Close = sync.OnceFunc(func() {
		server.stop(nil)
		_ = serving.Wait() // whoever used the nodes has already seen them fail
		server.Close()
	})
	if err != nil {
		cluster.Close()
		return nil, err
	}
	return cluster, nil
}

// Listen opens a listener for Serve.
func Listen(ctx context.Context, address string) (net.Listener, error) {
	// Keep-alive probes cost four system calls for each connection; the idle limit does their job.
	config := net.ListenConfig{KeepAlive: -1}
	config.SetMultipathTCP(false)
	listener, err := config.Listen(ctx, "tcp", address)
	if err != nil {
		return nil, fmt.Errorf("cannot listen on %s: %w", address, err)
	}
	return listener, nil
}
