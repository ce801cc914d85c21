// Package engine sends HTTP/1.1 requests with as little CPU as possible, and reports the exact
// outcome of each. It never retries, follows redirects or pipelines.
//
// Client implements HTTP on top of either a net.Conn or, for load on Linux, a non-blocking socket
// whose reads yield to an epoll loop.
package engine

import (
	"context"
	"runtime"
	"sync"
	"time"

	"golang.org/x/time/rate"

	"flashjudge/engine/stall"
	"flashjudge/internal/machine"
)

// Engine creates clients for a set of targets. All of them time their requests with its clock.
type Engine struct {
	Targets []*Target
	// Hosts are further servers, such as a login service. They are not nodes, and get only the
	// requests that name them.
	Hosts []*Target
	// Timeout bounds a request that has no timeout of its own, connecting included. Time in which
	// the judge itself was stalled does not count.
	Timeout time.Duration
	// Portable makes Run use goroutines and net.Conn even where there is an epoll loop.
	Portable bool
	// Epoch is when the clock read zero.
	Epoch time.Time
	// CloseNormally ends connections with a FIN. Otherwise they are reset, which frees their ports at once.
	CloseNormally bool

	startMonitor, initCloseLimiter sync.Once
	stalls                         *stall.Monitor
	closeLimiter                   *rate.Limiter
}

// Now reads the clock that replies are timed with.
func (e *Engine) Now() time.Duration { return time.Since(e.Epoch) }

// NewClient returns a client for use on an ordinary goroutine.
func (e *Engine) NewClient() *Client {
	e.monitor() // it must be running before the first request
	p := new(portableExecutor)
	p.client = e.newClient(p)
	return p.client
}

// Group runs one core's share of a load. Only the function that Run passed it to may call its methods.
type Group interface {
	// Go starts a job on an idle client, which still has the connections of its previous job.
	Go(job func(*Client))
	// Active returns the number of running jobs.
	Active() int
	// Sleep pauses the caller for d, or until ctx ends. The jobs keep running.
	Sleep(ctx context.Context, d time.Duration)
}

// GroupCount returns how many groups should share a load of that many clients.
func GroupCount(clients int) int { return max(1, min(runtime.GOMAXPROCS(0), clients)) }

// Run calls dispatch once for each of n groups, and returns when every job has ended. busy is the
// fraction of that time in which the groups were working and not waiting for a server. Long stalls
// count as neither, because the judge was not running.
func (e *Engine) Run(n int, dispatch func(index int, g Group)) (busy float64, err error) {
	e.monitor()
	start := e.Now()
	if e.Portable {
		busy = e.runPortable(n, dispatch)
	} else {
		busy, err = e.runEventLoops(n, dispatch)
	}
	end := e.Now()
	stopped, _ := e.Stalls(start, end).Long().Total()
	return min(1, busy*float64(end-start)/float64(end-start-stopped+1)), err
}

// inParallel runs fn(0) to fn(n-1) concurrently, and waits for them.
func inParallel(n int, fn func(i int)) {
	var wg sync.WaitGroup
	for i := range n {
		wg.Go(func() { fn(i) })
	}
	wg.Wait()
}

// timeWait is how long a port stays in TIME_WAIT on Linux after a normal close.
const timeWait = time.Minute

// allowTimeWait reports whether one more connection may leave its port in TIME_WAIT. It keeps at most
// half of the local ports in that state, so that normal closes cannot use them all up.
//
// Other connections still send a FIN, so the server reads an ordinary end of file. A reset then
// frees the port.
func (e *Engine) allowTimeWait() bool {
	e.initCloseLimiter.Do(func() {
		quarter := machine.Ports() / 4
		e.closeLimiter = rate.NewLimiter(rate.Limit(float64(quarter)/timeWait.Seconds()), quarter)
	})
	return e.closeLimiter.Allow()
}
