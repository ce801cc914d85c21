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

// The faults. After the first two, the request has had no effect: no byte of it was sent, or it was a GET.
const (
	Exhausted Fault = iota + 1 // this machine ran out of ports, file handles or memory
	Unreached
	Timeout
	Reset   // closed before the reply began
	Cut     // closed within the reply
	Garbled // not valid HTTP
	TooLarge
	Compressed
)

const (
	// headerLimit bounds a reply's headers, and is the size of the read buffer.
	headerLimit = 16 << 10
	// framingFactor bounds the bytes read for a reply, as a multiple of its body's limit. A body
	// sent in chunks of one byte takes six times its size.
	framingFactor = 8
)

var errNoMemory = errors.New("the judge had no memory left for the reply's body")

// parser reads one reply. A client takes one only when its reply is there, so that a loop's
// thousand clients mostly pass round the same warm buffers.
type parser struct {
	reading
	buffer *bufio.Reader
	field  []byte // the header field being read
	header header
	body   bodyBuffer
	heads  heads
}

// reading is the part of a parser that starts anew with each reply.
type reading struct {
	client *Client
	from   io.Reader
	read   int   // bytes from the connection
	err    error // the connection's

	limit, size int // of the body
	unframed    bool
	// discarding is set once there was no memory for the body.
	discarding bool
	waited     time.Duration // for memory
}

var parsers = sync.Pool{New: func() any {
	p := new(parser)
	p.buffer = bufio.NewReaderSize(p, headerLimit)
	return p
}}

func (p *parser) Read(b []byte) (int, error) {
	if p.read > headerLimit+framingFactor*p.limit {
		p.err = errBodySize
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
	p.reading = reading{client: c, from: l.stream, limit: c.limit}
	p.buffer.Reset(p)
	_, _ = p.buffer.Peek(1) // p.err has any error, for the parser to meet again
	first, _ := p.buffer.Peek(p.buffer.Buffered())
	if status, body, known := p.heads.recall(first); known && p.err == nil && len(body) <= c.limit {
		r.End, r.Status, r.Body, r.BytesIn = c.engine.Now(), status, body, p.read
	} else {
		c.parse(p, first)
	}
	if c.engine.Targets[c.node].NoKeepAlive {
		l.close()
	}
	return r
}

// parse reads a reply, of which first has come so far.
func (c *Client) parse(p *parser, first []byte) {
	r, h := &c.reply, &p.header
	body, err := p.readReply()
	r.BytesIn = p.read
	if err != nil {
		fault, cause := p.diagnose(err)
		if fault == Reset && c.reused {
			c.dropped++
		}
		c.dropParser()
		c.fail(fault, cause)
		return
	}
	r.End, r.Status, r.Body, r.Unframed = c.engine.Now(), h.status, body, p.unframed
	if r.Status/100 == 3 {
		r.Location = h.location
	}
	switch {
	case p.err != nil || h.closes() || p.buffer.Buffered() > 0:
		c.links[c.node].close()
	case p.read == len(first) && r.Status/100 != 3 && !h.chunked:
		p.heads.remember(first, r.Status, r.Body)
	}
}

func (p *parser) readReply() ([]byte, error) {
	if err := p.readHeader(); err != nil {
		return nil, err
	}
	body, err := p.readBody()
	p.body.stopGrowing()
	switch {
	case err != nil:
		return nil, err
	case p.discarding:
		return nil, errNoMemory
	case p.header.coding != "" && len(body) > 0:
		return nil, errCompressed
	}
	return body, nil
}

// diagnose names the fault behind an error of readReply.
func (p *parser) diagnose(err error) (Fault, error) {
	switch {
	case errors.Is(err, errCompressed):
		return Compressed, fmt.Errorf("the body is compressed with %s, though the request said Accept-Encoding: identity", p.header.coding)
	case errors.Is(err, errBodySize):
		return TooLarge, fmt.Errorf("the reply is over the limit of %d bytes", p.limit)
	case errors.Is(err, errHeaderSize) || errors.Is(err, bufio.ErrBufferFull):
		return TooLarge, errHeaderSize
	case errors.Is(err, errNoMemory) && p.client.readOnly:
		return Exhausted, err
	case errors.Is(err, errNoMemory):
		return TooLarge, err // Exhausted would claim that the request had no effect
	case p.err == nil || !errors.Is(err, p.err) && !errors.Is(err, io.ErrUnexpectedEOF):
		return Garbled, err
	case p.read == 0:
		return faultOf(p.err, Reset), p.err
	}
	return faultOf(p.err, Cut), p.err
}

func (c *Client) dropParser() {
	if p := c.parser; p != nil {
		c.parser, c.reply.Body, c.reply.Location, p.client, p.from = nil, nil, nil, nil, nil
		p.body.release()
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
