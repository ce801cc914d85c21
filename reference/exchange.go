package reference

import (
	"bufio"
	"bytes"
	"errors"
	"io"
	"net/http"
	"slices"
	"strconv"
	"time"

	"github.com/valyala/fasthttp"

	"flashjudge/api/contest"
	"flashjudge/history"
)

// MaxRequest is the limit on a request, headers and body together. Real ones take about 250 bytes.
const MaxRequest = 16 << 10

const maxPooledBuffer = 1 << 20 // a buffer that a long order list grew past this size is dropped

// inbox holds a connection's unanswered input.
type inbox struct {
	data         []byte
	fragmented   bool // the first request arrived incomplete
	sentContinue bool // it was answered with "100 Continue"
}

// exchange turns the bytes of one request into the bytes of its reply. It does no I/O, so both
// transports use it.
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

// outcome tells a transport what to do after exchange.run.
type outcome struct {
	out        []byte // what to send
	closeAfter bool   // close the connection once it is sent
	linger     bool   // the client may still be sending, so close with lingerClose
	handOff    bool   // only on an event loop: move the connection to a goroutine instead
}

// source feeds the parser, and records whether the parser read past the end of the input.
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

// run answers the first request in the inbox and removes it. It returns false and leaves the request there
// if it is incomplete, or needs a handOff. Either way, the caller must then act on x.outcome.
func (x *exchange) run(s *Server, in *inbox, node int) bool {
	c := &x.call
	if cap(x.out) > maxPooledBuffer {
		x.out, c.Reply = nil, nil
	}
	x.outcome = outcome{out: x.out[:0]}
	*c = Call{Node: node, Fragmented: in.fragmented, Reply: c.Reply[:0], server: s, header: &x.request.Header, loopHooks: x.loopHooks}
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
		routed = x.route()
		askedToClose := x.request.Header.ConnectionClose()
		x.closeAfter = askedToClose || !x.request.Header.IsHTTP11()
		x.linger = x.closeAfter && (!askedToClose || size < len(in.data))
	default:
		c.Fail(status)
		x.closeAfter, x.linger = true, true
	}
	// An event loop must not wait, either for the client to close or for the list of all orders.
	x.handOff = x.batch != nil && (x.linger || routed && c.Kind == history.ListAll)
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
	// Read the method directly, because fasthttp clears the request after an error.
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
	if x.source.exhausted { // fasthttp mistakes the end of the input for the end of a chunked body's trailers
		return io.ErrUnexpectedEOF
	}
	return nil
}

const chunkSize = 1000

// render writes the call's reply to x.out.
func (x *exchange) render() {
	c := &x.call
	out := append(AppendInt(x.out, "HTTP/1.1 ", c.Status), ' ')
	out = append(out, http.StatusText(c.Status)...)
	out = append(append(out, "\r\nDate: "...), x.date.now()...)
	if x.closeAfter {
		out = append(out, "\r\nConnection: close"...)
	}
	switch c.Status {
	case http.StatusNoContent:
		x.out = append(out, "\r\n\r\n"...)
		return
	case http.StatusUnauthorized:
		out = append(out, "\r\nWWW-Authenticate: "+contest.TokenHeader...)
	case http.StatusMethodNotAllowed:
		out = append(append(out, "\r\nAllow: "...), x.allow...)
	}
	out = append(append(out, "\r\nContent-Type: "...), c.ContentType...)
	if c.Chunked && !x.isHead && x.request.Header.IsHTTP11() {
		x.out = appendChunks(append(out, "\r\nTransfer-Encoding: chunked\r\n\r\n"...), c.Reply)
		return
	}
	out = AppendInt(out, "\r\nContent-Length: ", len(c.Reply))
	x.out = append(out, "\r\n\r\n"...)
	if !x.isHead {
		x.out = append(x.out, c.Reply...)
	}
}

func appendChunks(out, body []byte) []byte {
	for chunk := range slices.Chunk(body, chunkSize) {
		out = append(strconv.AppendInt(out, int64(len(chunk)), 16), "\r\n"...)
		out = append(append(out, chunk...), "\r\n"...)
	}
	return append(out, "0\r\n\r\n"...)
}

// dateCache formats the Date header at most once a second.
type dateCache struct {
	second int64
	text   []byte
}

func (d *dateCache) now() []byte {
	now := time.Now()
	if now.Unix() != d.second {
		d.second = now.Unix()
		d.text = fasthttp.AppendHTTPDate(d.text[:0], now)
	}
	return d.text
}
