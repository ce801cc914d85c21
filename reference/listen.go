package reference

import (
	"context"
	"fmt"
	"net"
	"slices"
	"sync"
)

// Listeners are the nodes of one server.
type Listeners []net.Listener

// Listen opens a listener on each address, or none.
func Listen(ctx context.Context, addresses ...string) (Listeners, error) {
	// Keep-alive probes cost four system calls for each connection; the idle limit does their job.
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

// URLs returns where the nodes are.
func (ls Listeners) URLs() []string {
	urls := make([]string, len(ls))
	for i, listener := range ls {
		urls[i] = "http://" + listener.Addr().String()
	}
	return urls
}

// Close closes those that are still open.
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

// Start opens the sale and serves it on as many loopback ports as there are nodes. The context
// bounds only the opening.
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
	serving.Go(func() { _ = server.Serve(ctx, listeners) }) // whoever uses the nodes sees them fail
	return &Cluster{URLs: listeners.URLs(), Close: sync.OnceFunc(func() {
		stop()
		serving.Wait()
		server.Close()
	})}, nil
}
