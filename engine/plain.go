package engine

import (
	"errors"
	"net"
	"os"
	"runtime"
	"sync"
	"sync/atomic"
	"time"

	"flashjudge/internal/machine"
)

// plainHost runs a client on a goroutine, with the standard library's connections.
type plainHost struct{ client *Client }

func (*plainHost) sleep(d time.Duration) { time.Sleep(d) }

// dial starts again if the judge's own stall used up the time, as nothing has been sent yet.
func (h *plainHost) dial(t *Target, deadline time.Duration) (socket, error) {
	e := h.client.engine
	for until := deadline; ; {
		// No connection idles long enough for keep-alive probes, which cost four calls to set up.
		dialer := net.Dialer{Deadline: e.Epoch.Add(until), KeepAlive: -1}
		conn, err := dialer.Dial("tcp", t.Addr.String())
		if err == nil {
			s := &plainSocket{TCPConn: conn.(*net.TCPConn), client: h.client}
			s.setDeadline(deadline)
			return s, nil
		}
		now := e.Now()
		if now < until {
			return nil, err
		}
		until = h.client.extend(deadline, now)
		if until <= now {
			return nil, err
		}
	}
}

type plainSocket struct {
	*net.TCPConn
	client   *Client
	deadline time.Duration // before any extension
	peeker   peeker
}

func (s *plainSocket) setDeadline(at time.Duration) {
	s.deadline = at
	s.expireAt(at)
}

// expireAt ignores the error: it can only be that the socket is closed, which the next call finds.
func (s *plainSocket) expireAt(at time.Duration) { _ = s.SetDeadline(s.client.engine.Epoch.Add(at)) }

// extendDeadline reports whether the judge's own stalls leave the request more time, and grants it.
func (s *plainSocket) extendDeadline() bool {
	now := s.client.engine.Now()
	until := s.client.extend(s.deadline, now)
	s.expireAt(until)
	return until > now
}

func (s *plainSocket) Read(b []byte) (int, error) {
	for {
		n, err := s.TCPConn.Read(b)
		if !errors.Is(err, os.ErrDeadlineExceeded) {
			return n, err
		}
		if s.extendDeadline() {
			continue
		}
		if s.quiet() {
			return n, err
		}
		// A net.Conn that is past its deadline does not read what has already arrived.
		s.expireAt(s.client.engine.Now() + time.Millisecond)
	}
}

func (s *plainSocket) Write(b []byte) (sent int, err error) {
	for {
		n, err := s.TCPConn.Write(b[sent:])
		sent += n
		if !errors.Is(err, os.ErrDeadlineExceeded) || !s.extendDeadline() {
			return sent, err
		}
	}
}

func (*plainSocket) await() error { return nil }

func (s *plainSocket) quiet() bool { return s.peeker.quiet(s.TCPConn) }

func (s *plainSocket) Close() error {
	if e := s.client.engine; e.CloseNormally {
		if e.mayHoldPort() {
			return s.TCPConn.Close()
		}
		_ = s.CloseWrite() // fails only if the connection has already ended
	}
	_ = s.SetLinger(0) // at worst the port lingers
	return s.TCPConn.Close()
}

// plainGroup gives each job a goroutine.
type plainGroup struct {
	engine *Engine
	jobs   sync.WaitGroup
	active atomic.Int64
	mu     sync.Mutex
	idle   []*Client
}

func (g *plainGroup) Go(job func(*Client)) {
	g.active.Add(1)
	g.jobs.Go(func() {
		c := g.take()
		job(c)
		c.dropParser()
		g.mu.Lock()
		g.idle = append(g.idle, c)
		g.mu.Unlock()
		g.active.Add(-1)
	})
}

func (g *plainGroup) take() *Client {
	g.mu.Lock()
	defer g.mu.Unlock()
	if len(g.idle) == 0 {
		return g.engine.NewClient()
	}
	c := g.idle[len(g.idle)-1]
	g.idle = g.idle[:len(g.idle)-1]
	return c
}

func (g *plainGroup) Active() int { return int(g.active.Load()) }

func (*plainGroup) Sleep(d time.Duration) { time.Sleep(d) }

// runPlain has no loop to time, so it works out how busy it was from the process's CPU time.
func (e *Engine) runPlain(n int, lead func(int, Group)) float64 {
	began, cpu, coreWait := e.Now(), machine.CPUTime(), machine.CoreWait()
	each(n, func(i int) {
		g := &plainGroup{engine: e}
		lead(i, g)
		g.jobs.Wait()
		for _, c := range g.idle {
			c.Hangup()
		}
	})
	return busyShare(e.Now()-began, machine.CPUTime()-cpu, machine.CoreWait()-coreWait, runtime.GOMAXPROCS(0), runtime.NumCPU())
}

// busyShare returns the share of a period in which a process was running or waiting for a core.
// It may run that many threads at once, on that many cores.
func busyShare(period, cpu, coreWait time.Duration, threads, cores int) float64 {
	// On a crowded machine even a nearly idle process waits for a core whenever it wakes. So waiting
	// only counts in proportion to the work done; a process that gets still less CPU has stalls.
	const maxSlowdown = 4
	running := float64(cpu) / float64(period+1) / float64(min(threads, cores))
	runnable := float64(cpu+coreWait) / float64(period+1) / float64(threads)
	return min(1, max(running, min(runnable, maxSlowdown*running)))
}
