package engine

import (
	"crypto/tls"
	"errors"
	"net"
	"os"
	"strconv"
	"time"
)

// host is where a client runs: on a goroutine, or on an epoll loop.
type host interface {
	dial(t *Target, deadline time.Duration) (socket, error)
	sleep(d time.Duration)
}

// socket is a TCP connection. Close resets it, which leaves no port in TIME_WAIT.
type socket interface {
	net.Conn
	setDeadline(at time.Duration)
	// await may wait until a read would not block.
	await() error
	// quiet reports, cheaply, that nothing has arrived and the peer has not closed.
	quiet() bool
}

// link is a connection to one node.
type link struct {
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
}

// Hold says how much of a staged request waits for Release.
type Hold int

// The ways to stage a request.
const (
	HoldAll Hold = iota
	HoldLastByte
)

// Client sends one request at a time, on one connection for each node.
type Client struct {
	engine  *Engine
	host    host
	links   []link
	dropped int

	// The request under way.
	node     int
	out      []byte
	sent     int
	limit    int
	timeout  time.Duration
	readOnly bool // it is a GET
	reused   bool // it went out on a kept connection
	reply    Reply
	parser   *parser
}

func (e *Engine) newClient(h host) *Client {
	return &Client{engine: e, host: h, links: make([]link, len(e.Targets))}
}

// Do sends a request to a node. The reply is valid until the client's next call.
func (c *Client) Do(node int, req *Request) *Reply {
	c.begin(node, req)
	c.send(len(c.out))
	return c.Await()
}

// Stage connects, and sends what is not held back. Release and Await must follow.
func (c *Client) Stage(node int, req *Request, hold Hold) {
	c.begin(node, req)
	if hold == HoldLastByte {
		c.send(len(c.out) - 1)
	} else {
		c.send(0)
	}
}

// Release sends the rest of a staged request, and starts its clock anew.
func (c *Client) Release() {
	if c.reply.Fault != 0 {
		return
	}
	c.reply.Start = c.engine.Now()
	l := &c.links[c.node]
	if c.sent == 0 {
		c.send(len(c.out))
	} else if c.stale(l) {
		// The server gave up on the half that it had, and what it said then is no answer to the whole.
		c.fail(Reset, errors.New("the server would not wait for the request's last byte"))
	} else if err := c.write(l, len(c.out)); err != nil {
		c.fail(faultOf(err, Reset), err)
	}
}

// Sleep pauses the client's job.
func (c *Client) Sleep(d time.Duration) {
	c.dropParser()
	c.host.sleep(d)
}

// Connected reports whether the client holds a connection to the node that is still open.
func (c *Client) Connected(node int) bool {
	l := &c.links[node]
	return l.raw != nil && !c.stale(l)
}

// Dropped counts the connections that the server closed between two requests, without having
// announced that in its reply.
func (c *Client) Dropped() int { return c.dropped }

// Hangup closes the client's connections. It can go on to make new ones.
func (c *Client) Hangup() {
	c.dropParser()
	for i := range c.links {
		c.links[i].close()
	}
}

func (c *Client) begin(node int, req *Request) {
	c.dropParser()
	c.node, c.sent, c.limit, c.timeout = node, 0, req.Limit, req.Timeout
	c.readOnly = req.Method == "GET"
	if c.timeout == 0 {
		c.timeout = c.engine.Timeout
	}
	t := c.engine.Targets[node]
	b := append(append(c.out[:0], req.Method...), ' ')
	b = append(append(b, t.base...), req.Path...)
	b = append(append(b, t.headers...), req.Header...)
	if !c.readOnly && req.Method != "DELETE" {
		b = append(b, "Content-Type: application/json\r\nContent-Length: "...)
		b = append(strconv.AppendInt(b, int64(len(req.Body)), 10), "\r\n"...)
	}
	c.out = append(append(b, "\r\n"...), req.Body...)
	c.reply = Reply{Start: c.engine.Now()}
}

// send writes the request's first n bytes. A kept connection that turns out to be dead before it
// took any is replaced, since the server has then seen nothing.
func (c *Client) send(n int) {
	l := &c.links[c.node]
	c.reused = c.Connected(c.node)
	if c.reused {
		err := c.write(l, n)
		if err == nil {
			return
		}
		if c.sent > 0 {
			c.fail(faultOf(err, Reset), err)
			return
		}
	}
	if l.raw != nil {
		c.dropped++
	}
	c.reused = false
	l.close()
	err := c.connect(l)
	if err == nil {
		err = c.write(l, n)
	}
	switch {
	case err == nil:
	case c.sent > 0:
		c.fail(faultOf(err, Reset), err)
	case OwnLimit(err):
		c.fail(Exhausted, err)
	default:
		c.fail(Unreached, err)
	}
}

func (c *Client) connect(l *link) error {
	t := c.engine.Targets[c.node]
	raw, err := c.host.dial(t, c.reply.Start+c.timeout)
	if err != nil {
		return err
	}
	l.raw, l.stream = raw, raw
	if t.TLS == nil {
		return nil
	}
	secure := tls.Client(raw, t.TLS)
	l.stream = secure
	return secure.Handshake()
}

func (c *Client) write(l *link, upTo int) error {
	l.raw.setDeadline(c.reply.Start + c.timeout)
	if upTo == c.sent {
		return nil
	}
	n, err := l.stream.Write(c.out[c.sent:upTo])
	c.sent += n
	c.reply.BytesOut = c.sent
	return err
}

// stale reports whether the server closed an idle connection, or wrote to it. What arrived may
// only be a TLS session ticket, so a short read decides.
func (c *Client) stale(l *link) bool {
	if l.raw.quiet() {
		return false
	}
	l.raw.setDeadline(c.engine.Now() + time.Millisecond)
	_, err := l.stream.Read(make([]byte, 1))
	return !errors.Is(err, os.ErrDeadlineExceeded)
}

func (c *Client) fail(f Fault, err error) {
	c.reply.Fault, c.reply.Err, c.reply.End = f, err, c.engine.Now()
	c.links[c.node].close()
}

func (l *link) close() {
	if l.raw != nil {
		_ = l.raw.Close() // nothing is left to flush
		*l = link{}
	}
}
