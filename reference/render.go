package reference

import (
	"net/http"
	"slices"
	"strconv"
	"time"

	"github.com/valyala/fasthttp"

	"flashjudge/internal/wire"
)

const chunkSize = 1000

// render writes the call's reply to x.out.
func (x *exchange) render() {
	c := &x.call
	out := append(x.out, "HTTP/1.1 "...)
	out = append(strconv.AppendInt(out, int64(c.Status), 10), ' ')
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
		out = append(out, "\r\nWWW-Authenticate: "+wire.TokenHeader...)
	case http.StatusMethodNotAllowed:
		out = append(append(out, "\r\nAllow: "...), x.allow...)
	}
	out = append(append(out, "\r\nContent-Type: "...), c.ContentType...)
	if c.Chunked && !x.isHead && x.request.Header.IsHTTP11() {
		x.out = appendChunks(append(out, "\r\nTransfer-Encoding: chunked\r\n\r\n"...), c.Reply)
		return
	}
	out = strconv.AppendInt(append(out, "\r\nContent-Length: "...), int64(len(c.Reply)), 10)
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
		d.second, d.text = now.Unix(), fasthttp.AppendHTTPDate(d.text[:0], now)
	}
	return d.text
}
