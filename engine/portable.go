package engine

import (
	"context"
	"errors"
	"net"
	"os"
	"runtime"
	"sync"
	"sync/atomic"
	"time"

	"flashjudge/internal/machine"
)

// portableExecutor runs a client on a goroutine, with the standard library's connections.
type portableExecutor struct{ client *Client }

func (*portableExecutor) sleep(d time.Duration) { time.Sleep(d) }

// dial tries again if it timed out because the judge stalled. Nothing has been sent yet, so that is safe.
func (h *portableExecutor) dial(t *Target, deadline time.Duration) (socket, error) {
	e := h.client.engine
	for until := deadline; ; {
		// No connection idles long enough for keep-alive probes, which take four system calls to set up.
		dialer := net.Dialer{Deadline: e.Epoch.Add(until), KeepAlive: -1}
		conn, err := dialer.Dial("tcp", t.Addr.String())
		if err == nil {
			s := &portableSocket{TCPConn: conn.(*net.TCPConn), client: h.client}
			s.setDeadline(deadline)
			return s, nil
		}
		now := e.Now()
		if now < until {
			return nil, err
		}
		until = h.client.extendDeadline(deadline, now)
		if until <= now {
			return nil, err
		}
	}
}

type portableSocket struct {
	*net.TCPConn
	client   *Client
	deadline time.Duration // before any extension
	peeker   peeker
}

func (s *portableSocket) setDeadline(at time.Duration) {
	s.deadline = at
	s.expireAt(at)
}

// expireAt fails only if the socket is closed, which the next read or write reports.
func (s *portableSocket) expireAt(at time.Duration) { _ = s.SetDeadline(s.client.engine.Epoch.Add(at)) }

// extendDeadline adds the judge's stalls to the deadline, and reports whether any time is left.
func (s *portableSocket) extendDeadline() bool {
	now := s.client.engine.Now()
	until := s.client.extendDeadline(s.deadline, now)
	s.expireAt(until)
	return until > now
}

func (s *portableSocket) Read(b []byte) (int, error) {
	for {
		n, err := s.TCPConn.Read(b)
		if !errors.Is(err, os.ErrDeadlineExceeded) {
			return n, err
		}
		if s.extendDeadline() {
			continue
		}
		if s.isIdle() {
			return n, err
		}
		// A net.Conn that is past its deadline does not read what has already arrived.
		s.expireAt(s.client.engine.Now() + time.Millisecond)
	}
}

func (s *portableSocket) Write(b []byte) (sent int, err error) {
	for {
		n, err := s.TCPConn.Write(b[sent:])
		sent += n
		if !errors.Is(err, os.ErrDeadlineExceeded) || !s.extendDeadline() {
			return sent, err
		}
	}
}

func (*portableSocket) waitReadable() error { return nil }

func (s *portableSocket) isIdle() bool { return s.peeker.isIdle(s.TCPConn) }

func (s *portableSocket) Close() error {
	if e := s.client.engine; e.CloseNormally {
		if e.allowTimeWait() {
			return s.TCPConn.Close()
		}
		_ = s.CloseWrite() // fails only if the connection has already ended
	}
	_ = s.SetLinger(0) // if this fails, the port only stays in TIME_WAIT
	return s.TCPConn.Close()
}

// portableGroup gives each job a goroutine.
type portableGroup struct {
	engine *Engine
	jobs   sync.WaitGroup
	active atomic.Int64
	mu     sync.Mutex
	idle   []*Client
}

func (g *portableGroup) Go(job func(*Client)) {
	g.active.Add(1)
	g.jobs.Go(func() {
		c := g.take()
		job(c)
		c.releaseParser()
		g.mu.Lock()
		g.idle = append(g.idle, c)
		g.mu.Unlock()
		g.active.Add(-1)
	})
}

func (g *portableGroup) take() *Client {
	g.mu.Lock()
	defer g.mu.Unlock()
	if len(g.idle) == 0 {
		return g.engine.NewClient()
	}
	c := g.idle[len(g.idle)-1]
	g.idle = g.idle[:len(g.idle)-1]
	return c
}

func (g *portableGroup) Active() int { return int(g.active.Load()) }

func (*portableGroup) Sleep(ctx context.Context, d time.Duration) { sleep(ctx, &portableExecutor{}, d) }

// runPortable has no event loop to measure, so it estimates the busy fraction from the process's CPU time.
func (e *Engine) runPortable(n int, dispatch func(int, Group)) float64 {
	start, cpu, coreWait := e.Now(), machine.CPUTime(), machine.CoreWait()
	inParallel(n, func(i int) {
		g := &portableGroup{engine: e}
		dispatch(i, g)
		g.jobs.Wait()
		for _, c := range g.idle {
			c.Disconnect()
		}
	})
	return busyShare(e.Now()-start, machine.CPUTime()-cpu, machine.CoreWait()-coreWait, runtime.GOMAXPROCS(0), runtime.NumCPU())
}

// busyShare returns the share of a period in which a process was running or waiting for a core.
// threads is how many threads it may run at once, and cores is how many cores it may use.
func busyShare(period, cpu, coreWait time.Duration, threads, cores int) float64 {
	// On a busy machine even a nearly idle process waits for a core whenever it wakes, so waiting
	// counts only up to a multiple of the CPU time. Worse starvation is reported as stalls.
	const maxSlowdown = 4
	running := float64(cpu) / float64(period+1) / float64(min(threads, cores))
	runnable := float64(cpu+coreWait) / float64(period+1) / float64(threads)
	return min(1, max(running, min(runnable, maxSlowdown*running)))
}
