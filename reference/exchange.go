package reference

import (
	"bufio"
	"bytes"
	"errors"
	"io"
	"net/http"
	"slices"
	"strconv"

	"github.com/valyala/fasthttp"

	"flashjudge/internal/wire"
)

// MaxRequest is the limit on a request, headers and body together. Real ones take about 250 bytes.
const MaxRequest = 16 << 10

const (
	chunkSize = 1000
	maxKept   = 1 << 20 // buffers that a long order list grew past this are let go
)

// inbox holds what a connection has sent and has not been answered.
type inbox struct {
	data      []byte
	split     bool // the first request was seen incomplete
	continued bool // and was told "100 Continue"
}

// exchange turns the bytes of one request into the bytes of its reply. It does no I/O, so both
// fronts use it.
type exchange struct {
	out  []byte // what to send
	last bool   // close the connection once it is sent

	source  source
	reader  *bufio.Reader
	request fasthttp.Request
	expects bool // the request waits for "100 Continue"
	call    Call
	onLoop
}

// source feeds the parser, and notes whether it wanted more than there was.
type source struct {
	rest    []byte
	starved bool
}

func (s *source) Read(p []byte) (int, error) {
	if len(s.rest) == 0 {
		s.starved = true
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

// run answers the first request in the inbox and takes it out. It returns false if that request is
// not whole yet. Either way the caller then obeys out and last.
func (x *exchange) run(handle Handler, in *inbox, node int) bool {
	c := &x.call
	if cap(x.out) > maxKept {
		x.out, c.Reply = nil, nil
	}
	x.out, x.last = x.out[:0], false
	*c = Call{Node: node, Split: in.split, Reply: c.Reply[:0], onLoop: x.onLoop}
	size, err := x.parse(in.data[:min(len(in.data), MaxRequest)])
	switch {
	case err == nil:
		*in = inbox{data: in.data[size:]}
		x.last = x.request.Header.ConnectionClose() || !x.request.Header.IsHTTP11()
		if x.route() {
			handle(c)
		}
	case errors.Is(err, fasthttp.ErrBodyTooLarge), len(in.data) >= MaxRequest:
		x.last = true
		c.Fail(http.StatusRequestEntityTooLarge)
	case x.source.starved:
		in.split = true
		if !in.continued && x.expects {
			in.continued = true
			x.out = append(x.out, "HTTP/1.1 100 Continue\r\n\r\n"...)
		}
		return false
	default:
		x.last = true
		c.Fail(http.StatusBadRequest)
	}
	x.render()
	return true
}

// parse reads one request and returns its size.
func (x *exchange) parse(data []byte) (int, error) {
	x.source = source{rest: data}
	x.reader.Reset(&x.source)
	x.request.Reset()
	x.expects = false
	if err := x.request.Header.Read(x.reader); err != nil {
		return 0, err
	}
	x.expects = x.request.MayContinue() // a failed read of the body clears the headers
	if err := x.request.ContinueReadBody(x.reader, MaxRequest, false); err != nil {
		return 0, err
	}
	if x.source.starved { // fasthttp takes an end of input for the end of a chunked body's trailers
		return 0, io.ErrUnexpectedEOF
	}
	return len(data) - len(x.source.rest) - x.reader.Buffered(), nil
}

// route fills in the call, or fails it and returns false.
func (x *exchange) route() bool {
	c, header, uri := &x.call, &x.request.Header, x.request.URI()
	var found bool
	if c.Step, c.ID, found = findStep(header.Method(), uri.Path()); !found {
		c.Fail(http.StatusNotFound)
		return false
	}
	if c.Token = uri.QueryArgs().Peek(wire.TokenParam); len(c.Token) == 0 {
		c.Token = header.Peek(wire.TokenHeader)
	}
	if c.Step == wire.Map {
		c.Accept = header.Peek(fasthttp.HeaderAccept)
	}
	c.Body = x.request.Body()
	c.Succeed()
	return true
}

func findStep(method, path []byte) (step wire.Step, id []byte, found bool) {
	for step := range wire.StepCount {
		e := step.Endpoint()
		if e.Method != string(method) {
			continue
		}
		rest, ok := bytes.CutPrefix(path, []byte(e.Path))
		if !ok {
			continue
		}
		id, ok := bytes.CutSuffix(rest, []byte(e.Suffix))
		if takesID := e.Path[len(e.Path)-1] == '/'; ok && (takesID || len(id) == 0) {
			return step, id, true
		}
	}
	return 0, nil, false
}

func (x *exchange) render() {
	c := &x.call
	x.last = x.last || c.Last || c.HangUp
	if c.HangUp {
		return
	}
	out := append(x.out, "HTTP/1.1 "...)
	out = append(strconv.AppendInt(out, int64(c.Status), 10), ' ')
	out = append(out, http.StatusText(c.Status)...)
	if x.last {
		out = append(out, "\r\nConnection: close"...)
	}
	if c.Status == http.StatusNoContent {
		x.out = append(out, "\r\n\r\n"...)
		return
	}
	out = append(append(out, "\r\nContent-Type: "...), c.ContentType...)
	if c.Chunked && x.request.Header.IsHTTP11() {
		x.out = appendChunks(append(out, "\r\nTransfer-Encoding: chunked\r\n\r\n"...), c.Reply)
		return
	}
	out = strconv.AppendInt(append(out, "\r\nContent-Length: "...), int64(len(c.Reply)), 10)
	x.out = append(out, "\r\n\r\n"...)
	if !x.request.Header.IsHead() {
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
