package engine

import (
	"errors"
	"io"
	"net"
	"net/http"
	"testing"
	"time"

	"golang.org/x/time/rate"

	"flashjudge/engine/stall"
)

// Each case backdates the request to before a stall, as if the judge had just resumed.
func TestStallAtAnyPointOfARequestIsNoTimeout(t *testing.T) {
	const stalled = time.Hour
	url := startScriptedServer(t, func(w net.Conn, _ *http.Request) bool {
		time.Sleep(20 * time.Millisecond)
		return send(w, hello)
	})
	// The body is too large for the socket's buffer, so that writing has to wait.
	req := &Request{Method: "POST", Path: []byte("/"), Body: make([]byte, 8<<20), Limit: 9}
	for name, sent := range map[string]func(*Client) int{
		"connecting": nil,
		"writing":    func(*Client) int { return 1 },
		"reading":    func(c *Client) int { return len(c.out) },
	} {
		e := newEngine(t, Access{}, url)
		e.Epoch = e.Epoch.Add(-2 * stalled)
		onBothEngines(t, e, func(t *testing.T, c *Client) {
			c.begin(0, req)
			if sent != nil {
				c.send(sent(c))
			}
			c.reply.Start -= stalled
			e.monitor().Heartbeat(c.reply.Start, e.Now())
			if sent == nil {
				c.send(len(c.out))
			} else if err := c.write(&c.conns[0], len(c.out)); err != nil {
				t.Errorf("%s: %v", name, err)
			}
			if r := c.Await(); r.Failure != 0 {
				t.Errorf("%s: %v", name, r.Err)
			}
		})
	}
}

func TestLongStallIsNotBusyTime(t *testing.T) {
	e := &Engine{Epoch: time.Now()}
	busy, err := e.Run(1, func(_ int, g Group) {
		time.Sleep(stall.MinLong) // the whole loop stands still
		g.Sleep(t.Context(), stall.MinLong/2)
	})
	if err != nil || busy > 0.5 {
		t.Errorf("busy %.2f, %v", busy, err)
	}
}

func TestBusyShareUsesTheAvailableCores(t *testing.T) {
	const ms = time.Millisecond
	for name, c := range map[string]struct {
		cpu, coreWait  time.Duration
		threads, cores int
		saturated      bool
	}{
		"two threads on one core":       {980 * ms, 0, 2, 1, true},
		"and that core is shared":       {400 * ms, 1550 * ms, 2, 1, true},
		"one core of two":               {980 * ms, 0, 2, 2, false},
		"nearly idle on a busy machine": {100 * ms, 1900 * ms, 2, 2, false},
	} {
		if busy := busyShare(time.Second, c.cpu, c.coreWait, c.threads, c.cores); busy > 0.9 != c.saturated {
			t.Errorf("%s: busy %.2f", name, busy)
		}
	}
}

func TestServerSeesHowConnectionsAreClosed(t *testing.T) {
	ended := make(chan error)
	url := startScriptedServer(t, func(w net.Conn, _ *http.Request) bool {
		send(w, hello)
		_, err := w.Read(make([]byte, 1))
		ended <- err
		return false
	})
	for name, c := range map[string]struct{ normally, portsLow bool }{"reset": {}, "normal": {true, false}, "few ports left": {true, true}} {
		e := newEngine(t, Access{}, url)
		e.CloseNormally = c.normally
		if c.portsLow {
			e.initCloseLimiter.Do(func() { e.closeLimiter = rate.NewLimiter(0, 0) })
		}
		onBothEngines(t, e, func(t *testing.T, client *Client) {
			for range 3 {
				if r := client.Do(0, get("/")); r.Failure != 0 {
					t.Errorf("%s: %v", name, r.Err)
					return
				}
				client.Disconnect()
				if err := <-ended; errors.Is(err, io.EOF) != c.normally {
					t.Errorf("%s: the server read %v", name, err)
				}
			}
		})
	}
}
