package engine

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"net"
	"os"
	"strconv"
	"time"
)

// executor is where a client runs: on a goroutine, or on an epoll loop.
type executor interface {
	dial(t *Target, deadline time.Duration) (socket, error)
	sleep(d time.Duration)
}

// socket is a TCP connection. Close resets it, which leaves no port in TIME_WAIT.
type socket interface {
	net.Conn
	setDeadline(at time.Duration)
	// waitReadable waits until a read would not block. It may return at once if Read does the waiting.
	waitReadable() error
	// isIdle reports, cheaply, that nothing has arrived and the peer has not closed.
	isIdle() bool
}

// connection is a client's connection to one node.
type connection struct {
	raw    socket
	stream net.Conn // raw, or TLS over it
}

// Request is a request to send.
type Request struct {
	Method string
	Path   []byte // escaped, with any query, after the target's base path
	Header []byte // whole lines
	Body   []byte
	// Limit is the largest reply body to accept.
	Limit int
	// Timeout replaces the engine's, if set.
	Timeout time.Duration

	// Host, if set, sends the request to Engine.Hosts[Host-1] and not to the node.
	Host int
	// FromRoot leaves out the target's base path.
	FromRoot bool
	// Omit names the default headers to leave out. Header may then have its own.
	Omit DefaultHeaders
	// WantHeader asks for Reply.Header.
	WantHeader bool
	// MayChangeState says that even a GET may have an effect, so a lost reply never counts as unsent.
	MayChangeState bool
}

// DefaultHeaders is a set of the headers that a client adds to requests.
type DefaultHeaders uint8

// The default headers that a request may omit.
const (
	ContentType DefaultHeaders = 1 << iota // application/json
	UserAgent
	HostHeader
)

// Withhold says how much of a request Prepare leaves for Release to send.
type Withhold int

// The parts of a request that Prepare can withhold.
const (
	WithholdAll Withhold = iota
	WithholdLastByte
)

// Client sends one request at a time, on one connection for each node.
type Client struct {
	engine   *Engine
	executor executor
	conns    []connection // for each node, and then for each further host
	dropped  int

	// The current request.
	target     *Target
	conn       *connection
	out        []byte
	sent       int
	maxBody    int
	timeout    time.Duration
	readOnly   bool // it is a GET that changes nothing
	reused     bool // it was sent on a keep-alive connection
	wantHeader bool
	reply      Reply
	parser     *parser
}

func (e *Engine) newClient(on executor) *Client {
	return &Client{engine: e, executor: on, conns: make([]connection, len(e.Targets))}
}

// Do sends a request to a node. The reply is valid until the client's next call.
func (c *Client) Do(node int, req *Request) *Reply {
	c.begin(node, req)
	c.send(len(c.out))
	return c.Await()
}

// Prepare connects, and sends the part that is not withheld. Release and Await must follow.
func (c *Client) Prepare(node int, req *Request, withhold Withhold) {
	c.begin(node, req)
	if withhold == WithholdLastByte {
		c.send(len(c.out) - 1)
	} else {
		c.send(0)
	}
}

// Release sends the rest of a prepared request, and resets its start time.
func (c *Client) Release() {
	if c.reply.Failure != 0 {
		return
	}
	c.reply.Start = c.engine.Now()
	conn := c.conn
	if c.sent == 0 {
		c.send(len(c.out))
	} else if c.isStale(conn) {
		// The server timed out on the partial request. Anything that it sent is not a reply to the whole one.
		c.fail(Reset, errors.New("the server closed the connection or replied before the request's last byte"))
	} else if err := c.write(conn, len(c.out)); err != nil {
		c.fail(failureOf(err, Reset), err)
	}
}

// Sleep pauses the client's job for d, or until ctx ends.
func (c *Client) Sleep(ctx context.Context, d time.Duration) {
	c.releaseParser()
	sleep(ctx, c.executor, d)
}

// sleep pauses in short steps, because an epoll loop cannot wait on a context's channel.
func sleep(ctx context.Context, on executor, d time.Duration) {
	const maxStep = 50 * time.Millisecond
	end := time.Now().Add(d)
	for {
		on.sleep(min(d, maxStep))
		d = time.Until(end)
		if d <= 0 || ctx.Err() != nil {
			return
		}
	}
}

// Connected reports whether the client has an open connection to the node.
func (c *Client) Connected(node int) bool { return c.isOpen(&c.conns[node]) }

func (c *Client) isOpen(conn *connection) bool { return conn.raw != nil && !c.isStale(conn) }

// Dropped counts the connections that the server closed between two requests, without
// sending "Connection: close".
func (c *Client) Dropped() int { return c.dropped }

// Disconnect closes the client's connections. The next request opens a new one.
func (c *Client) Disconnect() {
	c.releaseParser()
	for i := range c.conns {
		c.conns[i].close()
	}
}

func (c *Client) begin(node int, req *Request) {
	c.releaseParser()
	c.route(node, req.Host)
	c.sent = 0
	c.maxBody = req.Limit
	c.timeout = cmp.Or(req.Timeout, c.engine.Timeout)
	c.readOnly = req.Method == "GET" && !req.MayChangeState
	c.wantHeader = req.WantHeader
	b := append(append(c.out[:0], req.Method...), ' ')
	if !req.FromRoot {
		b = append(b, c.target.base...)
	}
	b = c.target.appendHeaders(append(b, req.Path...), req.Omit)
	b = append(b, req.Header...)
	if len(req.Body) > 0 || req.Method != "GET" && req.Method != "DELETE" {
		if req.Omit&ContentType == 0 {
			b = append(b, "Content-Type: application/json\r\n"...)
		}
		b = append(b, "Content-Length: "...)
		b = append(strconv.AppendInt(b, int64(len(req.Body)), 10), "\r\n"...)
	}
	c.out = append(append(b, "\r\n"...), req.Body...)
	c.reply = Reply{Start: c.engine.Now()}
}

// route chooses the target and the connection of the next request.
func (c *Client) route(node, host int) {
	e := c.engine
	if host == 0 {
		c.target, c.conn = e.Targets[node], &c.conns[node]
		return
	}
	i := len(e.Targets) + host - 1
	for len(c.conns) <= i {
		c.conns = append(c.conns, connection{})
	}
	c.target, c.conn = e.Hosts[host-1], &c.conns[i]
}

// send writes the request's first n bytes. If a keep-alive connection fails before any byte is
// written, send reconnects. That is not a retry, because the server has seen nothing.
func (c *Client) send(n int) {
	conn := c.conn
	var err error
	c.reused = c.isOpen(conn)
	if c.reused {
		err = c.write(conn, n)
	}
	if !c.reused || err != nil && c.sent == 0 {
		if err = c.reconnect(conn); err == nil {
			err = c.write(conn, n)
		}
	}
	switch {
	case err == nil:
	case c.sent > 0:
		c.fail(failureOf(err, Reset), err)
	case IsLocalLimit(err):
		c.fail(LocalLimit, err)
	default:
		c.fail(Unreachable, err)
	}
}

func (c *Client) reconnect(conn *connection) error {
	if conn.raw != nil {
		c.dropped++
		conn.close()
	}
	c.reused = false
	t := c.target
	raw, err := c.executor.dial(t, c.reply.Start+c.timeout)
	if err != nil {
		return err
	}
	conn.raw, conn.stream = raw, raw
	if t.TLS == nil {
		return nil
	}
	secure := tls.Client(raw, t.TLS)
	conn.stream = secure
	return secure.Handshake()
}

func (c *Client) write(conn *connection, upTo int) error {
	conn.raw.setDeadline(c.reply.Start + c.timeout)
	if upTo == c.sent {
		return nil
	}
	n, err := conn.stream.Write(c.out[c.sent:upTo])
	c.sent += n
	c.reply.BytesOut = c.sent
	return err
}

// isStale reports whether the server closed an idle connection, or wrote to it. What arrived may
// only be a TLS session ticket, so a short read decides.
func (c *Client) isStale(conn *connection) bool {
	if conn.raw.isIdle() {
		return false
	}
	conn.raw.setDeadline(c.engine.Now() + time.Millisecond)
	_, err := conn.stream.Read(make([]byte, 1))
	return !errors.Is(err, os.ErrDeadlineExceeded)
}

func (c *Client) fail(f Failure, err error) {
	c.reply.Failure, c.reply.Err = f, err
	c.reply.End = c.engine.Now()
	c.conn.close()
}

func (conn *connection) close() {
	if conn.raw != nil {
		_ = conn.raw.Close() // nothing is left to flush
		*conn = connection{}
	}
}
