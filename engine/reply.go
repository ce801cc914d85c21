package engine

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"iter"
	"os"
	"slices"
	"sync"
	"syscall"
	"time"
)

// Reply is the outcome of a request.
type Reply struct {
	Start, End        time.Duration
	BytesIn, BytesOut int
	// Failure is zero if a complete reply arrived. Otherwise Err has the detail.
	Failure Failure
	Err     error

	Status   int
	Body     []byte
	Location []byte // of a redirect
	// Trailing is what came after the reply's end, as far as it had arrived.
	Trailing []byte
	// Header has a line "Name:value\n" for each header field, if the request asked for it.
	Header []byte
	// CloseDelimited is set if the body ended only because the connection closed, so it may be truncated.
	CloseDelimited bool
}

// HeaderValues returns the value of each header field of that name, in any letter case.
func (r *Reply) HeaderValues(name string) iter.Seq[[]byte] {
	return func(yield func([]byte) bool) {
		for rest := r.Header; len(rest) > len(name); {
			end := bytes.IndexByte(rest, '\n')
			if end < 0 {
				return
			}
			if end > len(name) && rest[len(name)] == ':' && equalFold(rest[:len(name)], name) && !yield(rest[len(name)+1:end]) {
				return
			}
			rest = rest[end+1:]
		}
	}
}

// Failure says why no complete reply arrived.
type Failure uint8

// After the first two of these, the request has had no effect: no byte of it was sent, or it was a GET.
const (
	LocalLimit  Failure = iota + 1 // this machine ran out of ports, file handles or memory
	Unreachable                    // the connection or the TLS handshake failed
	Timeout                        // the deadline passed
	Reset                          // the connection closed before the reply began
	Truncated                      // the connection closed in the middle of the reply
	Malformed                      // the reply is not valid HTTP
	TooLarge                       // the headers or the body are over their limit
	Compressed                     // the body is compressed, which the request did not allow
)

const (
	// maxHeaderSize bounds a reply's headers, and is the size of the read buffer.
	maxHeaderSize = 16 << 10
	// framingFactor bounds the bytes read for a reply, as a multiple of its body's limit. A body
	// sent in chunks of one byte takes six times its size.
	framingFactor = 8
)

var errNoMemory = errors.New("the judge had no memory left for the reply's body")

// parser reads one reply. A client takes one from the pool only once its reply has arrived, so
// the clients of a loop share a few buffers that stay in the CPU's cache.
type parser struct {
	replyState
	buffer *bufio.Reader
	field  []byte // the header field being read
	header header
	body   bodyBuffer
	cache  headerCache
}

// replyState is the part of a parser that is reset for each reply.
type replyState struct {
	client *Client
	from   io.Reader
	read   int   // bytes from the connection
	err    error // the connection's

	limit, size    int // of the body
	closeDelimited bool
	// discarding is set once there was no memory for the body.
	discarding bool
	waited     time.Duration // for memory
}

var parsers = sync.Pool{New: func() any {
	p := new(parser)
	p.buffer = bufio.NewReaderSize(p, maxHeaderSize)
	return p
}}

func (p *parser) Read(b []byte) (int, error) {
	if p.read > maxHeaderSize+framingFactor*p.limit {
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
	r := &c.reply
	conn := c.conn
	if r.Failure != 0 {
		return r
	}
	if err := conn.raw.waitReadable(); err != nil {
		c.fail(Timeout, err)
		return r
	}
	p := parsers.Get().(*parser)
	c.parser = p
	p.replyState = replyState{client: c, from: conn.stream, limit: c.maxBody}
	p.buffer.Reset(p)
	_, _ = p.buffer.Peek(1) // an error is kept in p.err, and the next read returns it
	first, _ := p.buffer.Peek(p.buffer.Buffered())
	if seen, body := p.cache.lookup(first, c.wantHeader); seen != nil && p.err == nil && len(body) <= c.maxBody {
		r.End = c.engine.Now()
		r.Status, r.Body = seen.status, body
		r.Header = seen.fields
		r.BytesIn = p.read
	} else {
		c.parse(p, first)
	}
	if c.target.NoKeepAlive {
		conn.close()
	}
	return r
}

// parse reads a reply. first is the part that has already arrived.
func (c *Client) parse(p *parser, first []byte) {
	r, h := &c.reply, &p.header
	body, err := p.readReply()
	r.BytesIn = p.read
	if err != nil {
		failure, cause := p.classify(err)
		if failure == Reset && c.reused {
			c.dropped++
		}
		c.releaseParser()
		c.fail(failure, cause)
		return
	}
	r.End = c.engine.Now()
	r.Status, r.Body = h.status, body
	r.Header = h.fields
	r.CloseDelimited = p.closeDelimited
	r.Trailing, _ = p.buffer.Peek(p.buffer.Buffered()) // cannot fail: the bytes are buffered
	if r.Status/100 == 3 {
		r.Location = h.location
	}
	switch {
	case p.err != nil || h.closesConnection() || len(r.Trailing) > 0:
		c.conn.close()
	case p.read == len(first) && r.Status/100 != 3 && !h.chunked:
		p.cache.store(first, r)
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

// classify turns an error of readReply into a Failure and its detail.
func (p *parser) classify(err error) (Failure, error) {
	switch {
	case errors.Is(err, errCompressed):
		return Compressed, fmt.Errorf("the body is compressed with %s, though the request said Accept-Encoding: identity", p.header.coding)
	case errors.Is(err, errBodySize):
		return TooLarge, fmt.Errorf("the reply is over the limit of %d bytes", p.limit)
	case errors.Is(err, errHeaderSize) || errors.Is(err, bufio.ErrBufferFull):
		return TooLarge, errHeaderSize
	case errors.Is(err, errNoMemory) && p.client.readOnly:
		return LocalLimit, err
	case errors.Is(err, errNoMemory):
		return TooLarge, err // LocalLimit would claim that the request had no effect
	case p.err == nil || !errors.Is(err, p.err) && !errors.Is(err, io.ErrUnexpectedEOF):
		return Malformed, err
	case p.read == 0:
		return failureOf(p.err, Reset), p.err
	}
	return failureOf(p.err, Truncated), p.err
}

func (c *Client) releaseParser() {
	if p := c.parser; p != nil {
		c.parser = nil
		c.reply.Body, c.reply.Location, c.reply.Header, c.reply.Trailing = nil, nil, nil, nil
		p.replyState = replyState{}
		p.body.release()
		parsers.Put(p)
	}
}

func failureOf(err error, otherwise Failure) Failure {
	if errors.Is(err, os.ErrDeadlineExceeded) {
		return Timeout
	}
	return otherwise
}

// localLimitErrors ends with Winsock's numbers for EMFILE, EADDRINUSE, EADDRNOTAVAIL and ENOBUFS.
var localLimitErrors = []syscall.Errno{syscall.EMFILE, syscall.ENFILE, syscall.EADDRINUSE, syscall.EADDRNOTAVAIL,
	syscall.ENOBUFS, syscall.ENOMEM, syscall.ENOSPC, 10024, 10048, 10049, 10055}

// IsLocalLimit reports whether a failure to connect was caused by a resource limit of this machine.
func IsLocalLimit(err error) bool {
	var errno syscall.Errno
	return errors.As(err, &errno) && slices.Contains(localLimitErrors, errno)
}
