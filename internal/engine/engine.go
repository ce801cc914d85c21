// Package engine sends HTTP/1.1 requests at the lowest cost that it can, and says exactly what
// became of each. It never retries, redirects or pipelines.
//
// One Client does the HTTP. Under it lies either a plain net.Conn or, for load on Linux, a socket
// whose reads yield to an epoll loop.
package engine

import (
	"runtime"
	"sync"
	"time"
)

// Engine makes clients for a set of targets, and keeps their clock.
type Engine struct {
	Targets []*Target
	// Timeout bounds a request that has no timeout of its own, connecting included.
	Timeout time.Duration
	// Portable makes Run use goroutines and net.Conn even where there is an epoll loop.
	Portable bool
	// Epoch is when the clock read zero.
	Epoch time.Time
}

// Now reads the clock that replies are timed with.
func (e *Engine) Now() time.Duration { return time.Since(e.Epoch) }

// NewClient returns a client for use on an ordinary goroutine.
func (e *Engine) NewClient() *Client { return e.newClient(plainHost{e}) }

// Group is one core's share of a load. Its methods are for the function that Run gave it to.
type Group interface {
	// Go starts a job on an idle client, whose connections are as its last job left them.
	Go(job func(*Client))
	// Active returns the number of jobs under way.
	Active() int
	// Sleep pauses the caller while the jobs go on.
	Sleep(d time.Duration)
}

// Groups returns how many groups should share a load of that many clients.
func Groups(clients int) int { return max(1, min(runtime.GOMAXPROCS(0), clients)) }

// Run calls lead once for each of n groups, and returns when every job has ended. It reports the
// share of that time in which the groups were working and not waiting for a server.
func (e *Engine) Run(n int, lead func(index int, g Group)) (busy float64, err error) {
	if e.Portable {
		return e.runPlain(n, lead), nil
	}
	return e.runTuned(n, lead)
}

// each runs fn(0) to fn(n-1) at once, and waits for them.
func each(n int, fn func(i int)) {
	var wg sync.WaitGroup
	for i := range n {
		wg.Go(func() { fn(i) })
	}
	wg.Wait()
}
