package engine

import (
	"net"
	"runtime"
	"sync"
	"sync/atomic"
	"time"

	"flashjudge/internal/machine"
)

// plainHost runs a client on a goroutine, with the standard library's connections.
type plainHost struct{ engine *Engine }

func (plainHost) sleep(d time.Duration) { time.Sleep(d) }

func (h plainHost) dial(t *Target, deadline time.Duration) (socket, error) {
	// No connection idles long enough for keep-alive probes, which cost four calls to set up.
	dialer := net.Dialer{Deadline: h.engine.Epoch.Add(deadline), KeepAlive: -1}
	conn, err := dialer.Dial("tcp", t.Addr.String())
	if err != nil {
		return nil, err
	}
	s := &plainSocket{TCPConn: conn.(*net.TCPConn), engine: h.engine}
	s.setDeadline(deadline)
	return s, nil
}

type plainSocket struct {
	*net.TCPConn
	engine *Engine
	peeker peeker
}

// setDeadline ignores the error: it can only be that the socket is closed, which the next call finds.
func (s *plainSocket) setDeadline(at time.Duration) { _ = s.SetDeadline(s.engine.Epoch.Add(at)) }

func (*plainSocket) await() error { return nil }

func (s *plainSocket) quiet() bool { return s.peeker.quiet(s.TCPConn) }

func (s *plainSocket) Close() error {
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

// runPlain has no loop to time, so busy is the share of its cores that the process used.
func (e *Engine) runPlain(n int, lead func(int, Group)) float64 {
	began, cpu := e.Now(), machine.CPUTime()
	each(n, func(i int) {
		g := &plainGroup{engine: e}
		lead(i, g)
		g.jobs.Wait()
		for _, c := range g.idle {
			c.Hangup()
		}
	})
	available := (e.Now() - began) * time.Duration(runtime.GOMAXPROCS(0))
	return min(1, float64(machine.CPUTime()-cpu)/float64(available+1))
}
