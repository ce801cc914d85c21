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

	"golang.org/x/time/rate"

	"flashjudge/engine/stall"
)

// Engine makes clients for a set of targets, and keeps their clock.
type Engine struct {
	Targets []*Target
	// Timeout bounds a request that has no timeout of its own, connecting included. Time in which
	// the judge itself was stalled does not count.
	Timeout time.Duration
	// Portable makes Run use goroutines and net.Conn even where there is an epoll loop.
	Portable bool
	// Epoch is when the clock read zero.
	Epoch time.Time
	// CloseNormally ends connections with a FIN. Otherwise they are reset, which frees their ports at once.
	CloseNormally bool

	startMonitor, countPorts sync.Once
	stalls                   *stall.Monitor
	normalCloses             *rate.Limiter
}

// Now reads the clock that replies are timed with.
func (e *Engine) Now() time.Duration { return time.Since(e.Epoch) }

// NewClient returns a client for use on an ordinary goroutine.
func (e *Engine) NewClient() *Client {
	e.monitor() // it must be running before the first request
	host := new(plainHost)
	host.client = e.newClient(host)
	return host.client
}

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
// share of that time in which the groups were working and not waiting for a server. Long stalls
// are left out of both, as a judge that was stopped was neither busy nor idle.
func (e *Engine) Run(n int, lead func(index int, g Group)) (busy float64, err error) {
	e.monitor()
	began := e.Now()
	if e.Portable {
		busy = e.runPlain(n, lead)
	} else {
		busy, err = e.runTuned(n, lead)
	}
	end := e.Now()
	stopped, _ := e.Stalls(began, end).Long().Total()
	return min(1, busy*float64(end-began)/float64(end-began-stopped+1)), err
}

// each runs fn(0) to fn(n-1) at once, and waits for them.
func each(n int, fn func(i int)) {
	var wg sync.WaitGroup
	for i := range n {
		wg.Go(func() { fn(i) })
	}
	wg.Wait()
}
