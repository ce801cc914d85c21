package flashjudge

import (
	"errors"
	"net"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"flashjudge/report"
)

// resetCounter is a listener that counts the reads that end in a connection reset.
type resetCounter struct {
	net.Listener
	resets atomic.Int64
}

type countedConn struct {
	net.Conn
	counter *resetCounter
}

func (l *resetCounter) Accept() (net.Conn, error) {
	conn, err := l.Listener.Accept()
	return countedConn{conn, l}, err
}

func (c countedConn) Read(b []byte) (int, error) {
	n, err := c.Conn.Read(b)
	if errors.Is(err, syscall.ECONNRESET) {
		c.counter.resets.Add(1)
	}
	return n, err
}

func TestCloseNormalSendsNoResets(t *testing.T) {
	t.Parallel()
	s := openShop(t)
	origin, err := url.Parse(s.url)
	if err != nil {
		t.Fatal(err)
	}
	front := httptest.NewUnstartedServer(httputil.NewSingleHostReverseProxy(origin))
	counter := &resetCounter{Listener: front.Listener}
	front.Listener = counter
	front.Start()
	defer front.Close()
	s.url = front.URL

	o := s.judge(t.Context(), t, Config{CloseNormally: true, Duration: 200 * time.Millisecond, Timeout: 30 * time.Second})
	o.want(t, report.ExitPassed)
	if n := counter.resets.Load(); n > 0 || !o.Settings.CloseNormally {
		t.Errorf("the server saw %d resets, with settings %+v", n, o.Settings)
	}
}
