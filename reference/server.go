package reference

import (
	"context"
	"errors"
	"fmt"
	"net"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"
)

// ErrCrashed is what Serve returns when a fault stops the server.
var ErrCrashed = errors.New("a fault stopped the server")

const (
	defaultIdleTimeout = 2 * time.Minute  // a connection that is idle or stuck this long is closed
	drainTimeout       = 2 * time.Second  // how long a shutdown waits for replies in progress
	lingerTimeout      = 10 * time.Second // how long a closing connection waits for the client to stop sending
)

// Server serves one sale. Scenario.Open creates it.
type Server struct {
	handle        Handler
	api           *apiTable
	shop          *Shop
	useEventLoops bool          // the handler may run on an event loop
	idleTimeout   time.Duration // how long a connection may wait for its next request
	openConns     atomic.Int64  // on the goroutine transport
	stopped       context.Context
	stop          context.CancelCauseFunc
}

// Serve answers on the listeners, each of which acts as a node, until ctx ends. It then closes
// them, finishes the replies in progress and returns nil.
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

// Listeners are the nodes of one server.
type Listeners []net.Listener

// Listen opens a listener on each address. If one fails, it closes the others.
func Listen(ctx context.Context, addresses ...string) (Listeners, error) {
	// TCP keep-alive costs four system calls for each connection, and the idle timeout does the same job.
	config := net.ListenConfig{KeepAlive: -1}
	config.SetMultipathTCP(false)
	var listeners Listeners
	for _, address := range addresses {
		listener, err := config.Listen(ctx, "tcp", address)
		if err != nil {
			listeners.Close()
			return nil, fmt.Errorf("%w; give --listen a free HOST:PORT", err)
		}
		listeners = append(listeners, listener)
	}
	return listeners, nil
}

// URLs returns the URL of each node.
func (ls Listeners) URLs() []string {
	urls := make([]string, len(ls))
	for i, listener := range ls {
		urls[i] = "http://" + listener.Addr().String()
	}
	return urls
}

// Close closes the listeners.
func (ls Listeners) Close() {
	for _, listener := range ls {
		_ = listener.Close()
	}
}

// Cluster is a sale served inside this process.
type Cluster struct {
	URLs []string // one for each node
	// Close stops the nodes and releases the store.
	Close func()
}

// Start opens the sale and serves it on one loopback port for each node. ctx applies only to the opening.
func (s *Scenario) Start(ctx context.Context, opts Options, nodes int) (*Cluster, error) {
	listeners, err := Listen(ctx, slices.Repeat([]string{"127.0.0.1:0"}, nodes)...)
	if err != nil {
		return nil, err
	}
	server, err := s.Open(ctx, opts)
	if err != nil {
		listeners.Close()
		return nil, err
	}
	ctx, stop := context.WithCancel(context.WithoutCancel(ctx))
	var serving sync.WaitGroup
	serving.Go(func() { _ = server.Serve(ctx, listeners) }) // clients see any failure
	return &Cluster{URLs: listeners.URLs(), Close: sync.OnceFunc(func() {
		stop()
		serving.Wait()
		server.Close()
	})}, nil
}
