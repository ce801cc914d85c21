package engine

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"sync"
	"syscall"
	"time"

	"github.com/valyala/fasthttp"
)

// Reply is what became of a request.
type Reply struct {
	Start, End        time.Duration
	BytesIn, BytesOut int
	// Fault is zero if a whole reply came; otherwise Err has the detail.
	Fault Fault
	Err   error

	Status   int
	Body     []byte
	Location []byte // of a redirect
	// Unframed says that only the connection's end marked the body's, so it may have been cut.
	Unframed bool
}

// Fault says why no whole reply came.
type Fault uint8

// The faults. After the first two, no byte of the request had been sent.
const (
	Exhausted Fault = iota + 1 // this machine ran out of ports, file handles or buffers
	Unreached
	Timeout
	Reset // closed before the reply began
	Cut   // closed within the reply
	Garbled
	TooLarge
)

const (
	// headerLimit bounds a reply's headers, which must fit the read buffer.
	headerLimit = 16 << 10
	// framingFactor bounds the bytes read for a reply, as a multiple of its body's limit. A body
	// sent in chunks of one byte takes six times its size.
	framingFactor = 8
)

var errEndless = errors.New("the reply does not end")

// parser reads one reply. A client takes one only when its reply is there, so that a loop's
// thousand clients mostly pass round the same warm buffers.
type parser struct {
	from   io.Reader
	budget int
	read   int
	err    error // the connection's, which fasthttp does not always pass on
	buffer *bufio.Reader
	resp   fasthttp.Response
	heads  heads
}

var parsers = sync.Pool{New: func() any {
	p := new(parser)
	p.buffer = bufio.NewReaderSize(p, headerLimit)
	return p
}}

func (p *parser) Read(b []byte) (int, error) {
	if p.read > p.budget {
		p.err = errEndless
	}
	if p.err != nil {
		return 0, p.err
	}
	n, err := p.from.Read(b)
	p.read += n
	p.err = err
	return n, err
}

// Await reads the reply to the request that was sent.
func (c *Client) Await() *Reply {
	r, l := &c.reply, &c.links[c.node]
	if r.Fault != 0 {
		return r
	}
	if err := l.raw.await(); err != nil {
		c.fail(Timeout, err)
		return r
	}
	p := parsers.Get().(*parser)
	c.parser = p
	p.from, p.budget, p.read, p.err = l.stream, headerLimit+framingFactor*c.limit, 0, nil
	p.buffer.Reset(p)
	_, _ = p.buffer.Peek(1) // p.err has any error, for the parser to meet again
	first, _ := p.buffer.Peek(p.buffer.Buffered())
	if status, body, known := p.heads.recall(first); known && p.err == nil && len(body) <= c.limit {
		r.End, r.Status, r.Body, r.BytesIn = c.engine.Now(), status, body, p.read
		return r
	}
	c.parse(p, first)
	return r
}

// parse reads a reply, of which first has come so far.
func (c *Client) parse(p *parser, first []byte) {
	r := &c.reply
	err := p.resp.ReadLimitBody(p.buffer, c.limit)
	r.BytesIn = p.read
	if err != nil {
		c.fail(p.diagnose(err, c.limit))
		return
	}
	r.End, r.Status, r.Body, r.Unframed = c.engine.Now(), p.resp.StatusCode(), p.resp.Body(), p.err != nil
	if r.Status/100 == 3 {
		r.Location = p.resp.Header.Peek(fasthttp.HeaderLocation)
	}
	switch {
	case p.err != nil || p.resp.ConnectionClose() || p.buffer.Buffered() > 0 || r.Status < 200:
		c.links[c.node].close()
	case p.read == len(first) && r.Status/100 != 3:
		p.heads.remember(first, r.Status, r.Body)
	}
}

func (p *parser) diagnose(err error, limit int) (Fault, error) {
	var headers *fasthttp.ErrSmallBuffer
	switch {
	case errors.Is(err, fasthttp.ErrBodyTooLarge) || errors.Is(p.err, errEndless):
		return TooLarge, fmt.Errorf("the reply is over the limit of %d bytes", limit)
	case errors.As(err, &headers):
		return TooLarge, fmt.Errorf("the reply's headers are over the limit of %d bytes", headerLimit)
	case p.err == nil:
		return Garbled, err
	case p.read == 0:
		return faultOf(p.err, Reset), p.err
	}
	return faultOf(p.err, Cut), p.err
}

func (c *Client) dropParser() {
	if p := c.parser; p != nil {
		c.parser, c.reply.Body, c.reply.Location, p.from = nil, nil, nil, nil
		parsers.Put(p)
	}
}

func faultOf(err error, otherwise Fault) Fault {
	if errors.Is(err, os.ErrDeadlineExceeded) {
		return Timeout
	}
	return otherwise
}

// ownLimits ends with Winsock's numbers for EMFILE, EADDRINUSE, EADDRNOTAVAIL and ENOBUFS.
var ownLimits = []syscall.Errno{syscall.EMFILE, syscall.ENFILE, syscall.EADDRINUSE, syscall.EADDRNOTAVAIL,
	syscall.ENOBUFS, syscall.ENOMEM, syscall.ENOSPC, 10024, 10048, 10049, 10055}

// OwnLimit reports whether a failure to connect is this machine's, and not the server's.
func OwnLimit(err error) bool {
	var errno syscall.Errno
	return errors.As(err, &errno) && slices.Contains(ownLimits, errno)
}
