package reference

import (
	"bufio"
	"bytes"
	"errors"
	"io"
	"net/http"

	"github.com/valyala/fasthttp"

	"flashjudge/internal/wire"
)

// MaxRequest is the limit on a request, headers and body together. Real ones take about 250 bytes.
const MaxRequest = 16 << 10

const maxPooledBuffer = 1 << 20 // buffers that a long order list grew past this are let go

// inbox holds what a connection has sent and has not been answered.
type inbox struct {
	data         []byte
	fragmented   bool // the first request was seen incomplete
	sentContinue bool // and was told "100 Continue"
}

// exchange turns the bytes of one request into the bytes of its reply. It does no I/O, so both
// fronts use it.
type exchange struct {
	outcome

	source          source
	reader          *bufio.Reader
	request         fasthttp.Request
	uri             fasthttp.URI
	expectsContinue bool   // the request waits for "100 Continue"
	isHead          bool   // its method is HEAD
	allow           string // the Allow header of a 405
	date            dateCache
	call            Call
	loopHooks
}

// outcome tell a front what to do after exchange.run.
type outcome struct {
	out        []byte // what to send
	closeAfter bool   // close the connection once it is sent
	linger     bool   // the client may still be sending, so close with lingerClose
	handOff    bool   // only on an event loop: move the connection to the portable front instead
}

// source feeds the parser, and notes whether it wanted more than there was.
type source struct {
	rest      []byte
	exhausted bool
}

func (s *source) Read(p []byte) (int, error) {
	if len(s.rest) == 0 {
		s.exhausted = true
		return 0, io.EOF
	}
	n := copy(p, s.rest)
	s.rest = s.rest[n:]
	return n, nil
}

func newExchange() *exchange {
	x := new(exchange)
	x.reader = bufio.NewReaderSize(&x.source, MaxRequest)
	return x
}

// run answers the first request in the inbox and takes it out. It returns false and leaves the
// request there if it is not whole yet, or if it sets handOff. The caller then obeys x's results.
func (x *exchange) run(s *Server, in *inbox, node int) bool {
	c := &x.call
	if cap(x.out) > maxPooledBuffer {
		x.out, c.Reply = nil, nil
	}
	x.outcome = outcome{out: x.out[:0]}
	*c = Call{Node: node, Fragmented: in.fragmented, Reply: c.Reply[:0], loopHooks: x.loopHooks}
	size, status := x.parse(in.data[:min(len(in.data), MaxRequest)])
	var routed bool
	switch status {
	case http.StatusContinue:
		in.fragmented = true
		if !in.sentContinue && x.expectsContinue {
			in.sentContinue = true
			x.out = append(x.out, "HTTP/1.1 100 Continue\r\n\r\n"...)
		}
		return false
	case http.StatusOK:
		routed = x.route(s.steps)
		askedToClose := x.request.Header.ConnectionClose()
		x.closeAfter = askedToClose || !x.request.Header.IsHTTP11()
		x.linger = x.closeAfter && (!askedToClose || size < len(in.data))
	default:
		c.Fail(status)
		x.closeAfter, x.linger = true, true
	}
	// An event loop must not wait, either for the client to close or for the list of all orders.
	x.handOff = x.batch != nil && (x.linger || routed && c.Step == wire.Admin)
	if x.handOff {
		return false
	}
	*in = inbox{data: in.data[size:]}
	if routed {
		s.handle(c)
	}
	if c.HangUp {
		x.closeAfter, x.linger = true, false
		return true
	}
	if c.CloseAfter {
		x.closeAfter, x.linger = true, true
	}
	x.render()
	return true
}

// parse reads one request. It returns its size and 200 if it is valid, 100 if more bytes are needed,
// or else the status to reject it with.
func (x *exchange) parse(data []byte) (size, status int) {
	// This does not ask fasthttp for the method, as it clears the request after an error.
	fromMethod := bytes.TrimLeft(data, "\r\n")
	x.isHead = bytes.HasPrefix(fromMethod, []byte("HEAD "))
	header := &x.request.Header
	if err := x.read(data); err != nil {
		_, bufferFull := errors.AsType[*fasthttp.ErrSmallBuffer](err)
		switch {
		case errors.Is(err, fasthttp.ErrBodyTooLarge):
			return 0, http.StatusRequestEntityTooLarge
		case !x.source.exhausted && !bufferFull:
			return 0, http.StatusBadRequest
		case len(data) < MaxRequest:
			return 0, http.StatusContinue
		case !bytes.ContainsRune(fromMethod, '\n'):
			return 0, http.StatusRequestURITooLong
		}
		return 0, http.StatusRequestEntityTooLarge
	}
	if !header.IsHTTP11() && !bytes.HasPrefix(header.Protocol(), []byte("HTTP/1.")) {
		return 0, http.StatusHTTPVersionNotSupported
	}
	if err := x.uri.Parse(header.Host(), header.RequestURI()); err != nil {
		return 0, http.StatusBadRequest
	}
	return len(data) - len(x.source.rest) - x.reader.Buffered(), http.StatusOK
}

// read runs fasthttp's parser over data.
func (x *exchange) read(data []byte) error {
	x.source = source{rest: data}
	x.reader.Reset(&x.source)
	x.request.Reset()
	x.expectsContinue = false
	if err := x.request.Header.Read(x.reader); err != nil {
		return err
	}
	x.expectsContinue = x.request.MayContinue() // a failed read of the body clears the headers
	if err := x.request.ContinueReadBody(x.reader, MaxRequest, false); err != nil {
		return err
	}
	if x.source.exhausted { // fasthttp takes an end of input for the end of a chunked body's trailers
		return io.ErrUnexpectedEOF
	}
	return nil
}
